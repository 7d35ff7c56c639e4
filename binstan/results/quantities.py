"""The quantities that options ask for, under the names that summaries give them."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, Protocol

from binstan.arrays import Array
from binstan.distributions import Distribution
from binstan.errors import InputError
from binstan.options import ReportOptions
from binstan.spelling import option

Quantity = Callable[[Distribution], Array]
# The options that ask for a quantity. `summary` and `predict` take them as keywords too.
QUANTITY_OPTIONS = (
    *("quantile", "share_below", "share_above", "top_share"),
    *("mean_between", "layer", "tvar", "theil"),
)
USUAL: dict[str, Quantity] = {
    "mean": lambda d: d.mean,
    "median": lambda d: d.quantile(0.5),
    "sd": lambda d: d.sd(),
    "gini": lambda d: d.gini(),
}


class Values(Protocol):
    """What decides which quantities there are: a Distribution has it."""

    @property
    def discrete(self) -> bool: ...

    @property
    def signed(self) -> bool: ...


def require_positive(values: Values, what: str) -> None:
    if values.signed:
        raise InputError(
            f"{what} needs values that cannot be negative. Choose a positive {option('family')}, "
            f"or give {option('truncate_below', 0)}."
        )


def requested(options: ReportOptions, values: Values) -> dict[str, Quantity]:
    has_gini = not (values.signed or values.discrete)
    return {n: q for n, q in USUAL.items() if n != "gini" or has_gini} | extras(options, values)


def counts_between(edges: list[float], total: float) -> dict[str, Quantity]:
    def count(d: Distribution, low: float, high: float) -> Array:
        return total * d.prob(d.just_under(low), d.just_under(high))

    return {f"count_{a:.12g}_{b:.12g}": _at(count, (a, b)) for a, b in pairwise(edges)}


def bottom_share(share: float) -> Quantity:
    return lambda d: 1 - d.top_share(1 - share)


def extras(options: ReportOptions, values: Values) -> dict[str, Quantity]:
    found: dict[str, Quantity] = {}

    def add(prefix: str, asked: list[Any], quantity: Callable[..., Array]) -> None:
        for value in asked:
            numbers = value if isinstance(value, tuple) else (value,)
            name = prefix + "_".join(f"{number:.12g}" for number in numbers)
            found[name] = _at(quantity, numbers)

    if options.theil or options.top_share:
        require_positive(values, option("theil", True) if options.theil else option("top_share"))
    if any(math.isinf(low) for low, _ in options.layer):
        raise InputError(f"{option('layer')} needs a finite lower end, where it starts to pay.")
    if options.theil:
        found["theil"] = lambda d: d.theil()
    add("q", options.quantile, lambda d, p: d.quantile(p))
    add("share_below_", options.share_below, lambda d, x: d.share_below(x))
    add("share_above_", options.share_above, lambda d, x: d.prob(x, math.inf))
    add("top_share_", options.top_share, lambda d, share: d.top_share(share))
    add("mean_between_", options.mean_between, lambda d, a, b: d.mean_between(a, b))
    add("layer_", options.layer, lambda d, a, b: d.layer(a, b))
    add("tvar_", options.tvar, lambda d, p: d.total_above(p) / (1 - p))
    return found


def _at(quantity: Callable[..., Array], numbers: tuple[float, ...]) -> Quantity:
    return lambda d: quantity(d, *numbers)
