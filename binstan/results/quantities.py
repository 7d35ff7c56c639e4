"""The quantities that options ask for, under the names that summaries give them."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise
from typing import Protocol

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.names import Name, relative
from binstan.common.options import ReportOptions
from binstan.common.spelling import option
from binstan.distributions import Distribution, Scaled
from binstan.distributions.named import evaluate

Quantity = Callable[[Distribution], Array]
# The options that ask for a quantity. `summary` and `predict` take them as keywords too.
QUANTITY_OPTIONS = (
    *("theil", "quantile", "share_below", "share_above", "top_share"),
    *("mean_between", "layer", "tvar", "poverty_gap", "quantile_ratio"),
)
USUAL: dict[str, Quantity] = {
    name: partial(evaluate, Name(name)) for name in ("mean", "median", "sd", "gini")
}
Columns = Mapping[str, float] | None  # a table's own thresholds


class ValueKind(Protocol):
    """What decides which quantities there are: a Distribution has it."""

    @property
    def discrete(self) -> bool: ...

    @property
    def signed(self) -> bool: ...


def require_positive(values: ValueKind, what: str) -> None:
    if values.signed:
        raise InputError(
            f"{what} needs values that cannot be negative. Choose a positive {option('family')}, "
            f"or give {option('truncate_below', 0)}."
        )


def requested(
    options: ReportOptions, values: ValueKind, columns: Columns = None
) -> dict[str, Quantity]:
    has_gini = not (values.signed or values.discrete)
    usual = {name: of for name, of in USUAL.items() if name != "gini" or has_gini}
    return usual | extras(options, values, columns)


def shares_between(edges: list[float]) -> dict[str, Quantity]:
    """Under the names of the counts that they become."""
    names = [Name("count", bounds) for bounds in pairwise(edges)]
    return {str(name): partial(evaluate, name) for name in names}


def scaled(quantity: Quantity, factor: float) -> Quantity:
    return lambda values: quantity(Scaled(values, factor))


def bottom_share(share: float) -> Quantity:
    return partial(evaluate, Name("bottom_share", (share,)))


def extras(
    options: ReportOptions, values: ValueKind, columns: Columns = None
) -> dict[str, Quantity]:
    if options.theil or options.top_share:
        require_positive(values, option("theil", True) if options.theil else option("top_share"))
    if any(math.isinf(low) for low, _ in options.layer):
        raise InputError(f"{option('layer')} needs a finite lower end, where it starts to pay.")
    return {row: partial(evaluate, name) for row, name in asked(options, columns).items()}


def asked(options: ReportOptions, columns: Columns = None) -> dict[str, Name]:
    """What each further row of a summary is, for a table with these columns."""
    found = {"theil": Name("theil")} if options.theil else {}
    for keyword in QUANTITY_OPTIONS[1:]:
        kind = "q" if keyword == "quantile" else keyword
        for value in getattr(options, keyword):
            row = ""
            if not isinstance(value, str):
                name = Name(kind, value if isinstance(value, tuple) else (value,))
            elif line := relative(value):
                name = Name(kind, line[:1], line[1])
            elif columns and value in columns:
                row, name = f"{kind}_{value}", Name(kind, (columns[value],))
            else:
                raise InputError(
                    f"{option(keyword, value)} is no number, no multiple such as 0.6*median, and "
                    f"no column of this table. Read the column with {option('keep', value)}."
                )
            if kind == "poverty_gap" and name.numbers[0] <= 0:
                raise InputError(f"{option(keyword, value)} needs a poverty line above zero.")
            found[row or str(name)] = name
    return found
