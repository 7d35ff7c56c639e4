"""The usual table of a set, and the one way in which all its tables are read."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from binstan.common.errors import InputError, OptionError
from binstan.common.options import ModelOptions
from binstan.common.spelling import option
from binstan.models.curve.borrowed import Frame
from binstan.models.curve.support import Support, support_of
from binstan.models.readings import cliff, sole_reading
from binstan.tables import Table

NOBODY = 1e-6  # the sample size of a table that is only predicted
ROW_FIELDS = "lower", "upper", "labels", "unit", "variable", "first", "last", "closed", "form"


def usual_of(tables: Iterable[Table], options: ModelOptions) -> tuple[Table, Frame]:
    """Return the sum of the tables with the commonest rows, and the frame of them all."""
    sums, times, faults = dict[bytes, Table](), Counter[bytes](), []
    for table in tables:
        try:
            require_own_counts(table)
            rows = table.lower.tobytes() + table.upper.tobytes()
            counts = table.sample_counts() + (sums[rows].counts if rows in sums else 0)
            fields = {name: getattr(sums.get(rows, table), name) for name in (*ROW_FIELDS, "name")}
            sums[rows] = Table(**fields, counts=counts, n=float(counts.sum()))
            times[rows] += 1
        except InputError as error:
            faults.append(error)
    supports: dict[bytes, Support] = {}
    for rows, table in sums.items():
        try:
            supports[rows] = support_of(table, options, sole_reading(table, options))
        except OptionError:
            raise
        except InputError as error:
            faults.append(error)
    if not supports:
        raise InputError(f"No table can be pooled. {faults[0] if faults else 'None has counts.'}")
    _require_alike([(sums[rows], support) for rows, support in supports.items()])
    commonest, every = max(supports, key=times.__getitem__), supports.values()
    reading = supports[commonest].kind, supports[commonest].bins.discrete
    limits = min(x.low for x in every), max(x.high for x in every)
    edge, is_limit = cliff(sums[commonest])
    floor = edge if is_limit > 0.5 else -math.inf
    return sums[commonest], Frame(*reading, any(x.signed for x in every), *limits, floor)


def blank(usual: Table, key: str, title: str = "") -> Table:
    """Return what stands for a table whose counts are not known."""
    return replace(usual, name=key, title=title, n=NOBODY)


def require_own_counts(table: Table) -> None:
    if table.parts or table.measure == "groups":
        raise InputError("It has no bins of its own.")


def _require_alike(tables: list[tuple[Table, Support]]) -> None:
    if len(kinds := {support.bins.discrete: table.name for table, support in tables}) > 1:
        raise InputError(
            f"{kinds[True]!r} holds counts and {kinds[False]!r} measurements, which cannot be "
            f"pooled. If they are alike, give {option('discrete', True)} or "
            f"{option('continuous', True)}."
        )
    if len(units := {table.unit: table.name for table, _ in tables if table.unit}) > 1:
        found = " and ".join(f"{unit} ({name})" for unit, name in units.items())
        raise InputError(f"Tables in {found} cannot be pooled. Bring them to one unit first.")
