"""Several tables as one: tracts as a neighbourhood, or men and women as people."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.tables import sizes
from binstan.tables.numbers import Floats, Ints, pooled_means, sums

if TYPE_CHECKING:
    from binstan.tables.table import LeftOut, Table

APART = (
    "The tables that were added differ in their bins or known figures, so each of {} populations "
    "is fitted alone, and they are joined at their own sizes."
)


def added(tables: Sequence[Table], weights: Sequence[float] | None = None) -> Table:
    """Counts add where the bins agree. Tables that cannot be added so stay apart, as `parts`."""
    _require_alike(tables)
    groups: list[list[Table]] = []
    for table, weight in zip(tables, weights or [1.0] * len(tables), strict=True):
        for part in table.parts or [table]:
            part = _at_own_size(part, weight)
            if home := next((group for group in groups if _belongs(part, group)), None):
                home.append(part)
            else:
                groups.append([part])
    parts = [group[0] if len(group) == 1 else _summed(group) for group in groups]
    whole = parts[0]
    if len(parts) > 1:
        bare = {"mean": None, "mean_se": None, "bin_means": None, "known": ()}
        whole = _summed([dataclasses.replace(part, **bare) for part in parts])  # type: ignore[arg-type]
        remarks = (*whole.remarks, APART.format(len(parts)))
        whole = dataclasses.replace(whole, parts=tuple(parts), remarks=remarks)
    name, title = (_joined([getattr(x, field) for x in tables]) for field in ("name", "title"))
    return dataclasses.replace(whole, name=name, title=title)


def _require_alike(tables: Sequence[Table]) -> None:
    units = {table.unit: table.name for table in tables if table.unit}
    if len(units) > 1:
        found = " and ".join(f"{unit} ({name})" if name else unit for unit, name in units.items())
        raise InputError(f"Tables in {found} cannot be added. Bring them to one unit first.")


def _at_own_size(table: Table, weight: float) -> Table:
    """With counts of the population, times the weight. The sample behind them stays the same."""
    if table.measure == "groups":
        raise InputError("A table of shares alone has no counts to add. Fit it by itself.")
    if (size := table.population) is None and (size := table.n) is None:
        raise InputError(
            f"{table.name or 'A table'} holds percentages, which do not say how much of the sum it "
            f"is. Give its size with {option('n')} (a number or a column)."
        )
    factor, changes = weight * size / table.counts.sum(), dict[str, Any]()
    if table.measure == "percentages":
        changes["measure"] = "weights"
    elif factor == 1:
        return table
    if table.n is None and table.is_sample and table.errors is None:
        changes["n"] = float(table.counts.sum())
    if table.errors is not None:
        changes |= {"errors": table.errors * factor, "total_se": (table.total_se or 0) * factor}
        changes["zero_errors"] = _zero_errors(table) * factor
    return dataclasses.replace(
        table,
        counts=table.counts * factor,
        left_out=tuple(x._replace(count=(x.count or 0) * factor) for x in table.uncounted),
        known=tuple(
            x._replace(value=x.value * factor) if x.quantity.kind == "count" else x
            for x in table.known
        ),
        **changes,
    )


def _belongs(table: Table, group: list[Table]) -> bool:
    """Whether its counts can be added to theirs with nothing lost. Medians, say, do not add."""
    first = group[0]
    if table.known or first.known or table.closed != first.closed:
        return False
    if any(
        (getattr(table, x) is None) != (getattr(first, x) is None) for x in ("mean", "bin_means")
    ):
        return False
    if np.array_equal(table.lower, first.lower) and np.array_equal(table.upper, first.upper):
        return True
    bounds, _ = _union([*group, table])
    return not (bounds[1:, 0] < bounds[:-1, 1]).any()


def _union(tables: Sequence[Table]) -> tuple[Floats, Ints]:
    """The distinct bins in order, and the place among them of each table's rows."""
    rows = np.vstack([np.column_stack([x.lower, x.upper]) for x in tables])
    bounds, slots = np.unique(rows, axis=0, return_inverse=True)
    return bounds, slots.ravel()


def _summed(tables: Sequence[Table]) -> Table:
    def stacked(field: str) -> Any:
        values = [getattr(table, field) for table in tables]
        return None if any(x is None for x in values) else np.hstack(values)

    (bounds, slots), each = _union(tables), stacked("counts")
    counts, first = sums(slots, each), np.unique(slots, return_index=True)[1]
    totals = np.array([table.counts.sum() for table in tables])
    fields: dict[str, Any] = {"lower": bounds[:, 0], "upper": bounds[:, 1], "counts": counts}
    fields |= {x: None if (y := stacked(x)) is None else y[first] for x in ("first", "last")}
    fields |= {"labels": tuple(stacked("labels")[first].tolist()), "total_se": None}
    fields |= {"errors": None, "zero_errors": None}
    if (means := stacked("bin_means")) is not None:
        fields["bin_means"] = pooled_means(slots, means, each, len(counts))
    if (means := stacked("mean")) is not None:
        se = float(np.linalg.norm(totals * [table.mean_se or 0 for table in tables]) / totals.sum())
        fields |= {"mean": float(totals @ means / totals.sum()), "mean_se": se or None}
    fields |= _sample(tables, totals)
    if any(table.total_se is not None for table in tables):
        fields["total_se"] = float(np.linalg.norm([table.total_se or 0 for table in tables]))
    if (errors := stacked("errors")) is not None:
        errors = np.where(each > 0, errors, np.nan_to_num(errors))
        fields |= _margins(errors, np.hstack([_zero_errors(x) for x in tables]), slots)
        is_partition = not (bounds[1:, 0] < bounds[:-1, 1]).any()
        is_given = any((x.n or x.deff) and not x.deff_source for x in tables)  # by the user
        if is_partition and not is_given:
            fields |= sizes.from_margins(counts, fields["errors"], "the combined margins of error")
    # What was said of one table's total is not so of the sum.
    remarks = dict.fromkeys(x for table in tables for x in table.remarks if x not in table.checked)
    return dataclasses.replace(
        tables[0],
        **fields,
        unit=max(table.unit for table in tables),
        measure="counts" if all(x.measure == "counts" for x in tables) else "weights",
        remarks=tuple(remarks),
        checked=(),
        survey=None,
        left_out=_left_out(tables),
        columns={
            name: value
            for name, value in tables[0].columns.items()
            if all(table.columns.get(name) == value for table in tables)
        },
    )


def _zero_errors(table: Table) -> Floats:
    assert table.errors is not None
    of_zeros = np.where(table.counts == 0, np.nan_to_num(table.errors), 0)
    return of_zeros if table.zero_errors is None else table.zero_errors


def _margins(errors: Floats, of_zeros: Floats, slots: Ints) -> dict[str, Floats]:
    """The Census Bureau's rule: the root of the sum of squares, where of the estimates that are
    zero only the largest margin counts. A sum keeps that one apart, for any further sum."""
    largest = np.zeros(slots.max() + 1)
    np.maximum.at(largest, slots, of_zeros)
    variance = sums(slots, (errors**2 - of_zeros**2).clip(0)) + largest**2
    return {"errors": np.sqrt(variance), "zero_errors": largest}


def _sample(tables: Sequence[Table], totals: Floats) -> dict[str, Any]:
    """The size of a sample whose strata are the tables: Kish's, for their unequal weights."""
    is_plain = all(table.n is None and table.deff is None for table in tables)
    lacking = [table for table in tables if table.n is None and not table.is_sample]
    if is_plain or len(lacking) == len(tables):
        return {"n": None, "deff": None, "deff_source": ""}
    # This refuses a table that lacks a size, when the others have one.
    effective = (
        totals.sum() ** 2 / (totals**2 / [table.sample_counts().sum() for table in tables]).sum()
    )
    n = float(sum(table.n or table.counts.sum() for table in tables))
    if np.isclose(n, effective):
        return {"n": n, "deff": None, "deff_source": ""}
    return {"n": n, "deff": float(n / effective), "deff_source": "the tables that were added"}


def _left_out(tables: Sequence[Table]) -> tuple[LeftOut, ...]:
    found: dict[tuple[str, str], LeftOut] = {}
    for row in (row for table in tables for row in table.uncounted):
        before = found.get((row.label, row.reason), row._replace(count=0.0))
        found[row.label, row.reason] = row._replace(count=(before.count or 0) + (row.count or 0))
    return tuple(found.values())


def _joined(names: list[str]) -> str:
    joined = " + ".join(dict.fromkeys(filter(None, names)))
    return joined if len(joined) <= 100 else f"{joined[:97].removesuffix('...')}..."
