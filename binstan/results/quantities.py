"""The quantities that options ask for, under the names that summaries give them."""

import math
from collections.abc import Callable
from typing import Any

from binstan.arrays import Array
from binstan.distributions import Distribution
from binstan.errors import InputError
from binstan.families import Bins
from binstan.options import FitOptions

Quantity = Callable[[Distribution], Array]
# The options that ask for a quantity. `summary` and `predict` take them as keywords too.
QUANTITY_OPTIONS = (
    *("quantile", "share_below", "share_above", "top_share"),
    *("mean_between", "layer", "tvar", "theil"),
)


def require_positive(bins: Bins, what: str) -> None:
    if bins.start + 0.5 * bins.discrete < 0:
        raise InputError(
            f"{what} needs values that cannot be negative. Choose a positive --family, or give "
            "--truncate-below 0."
        )


def requested(options: FitOptions, bins: Bins) -> dict[str, Quantity]:
    found: dict[str, Quantity] = {
        "mean": lambda d: d.mean,
        "median": lambda d: d.quantile(0.5),
        "sd": lambda d: d.sd(),
    }
    if bins.start >= 0 and not bins.discrete:
        found["gini"] = lambda d: d.gini()
    return found | extras(options, bins)


def extras(options: FitOptions, bins: Bins) -> dict[str, Quantity]:
    found: dict[str, Quantity] = {}

    def add(prefix: str, values: list[Any], quantity: Callable[..., Array]) -> None:
        for value in values:
            numbers = value if isinstance(value, tuple) else (value,)
            name = prefix + "_".join(f"{number:.12g}" for number in numbers)
            found[name] = _at(quantity, numbers)

    if options.theil or options.top_share:
        require_positive(bins, "--theil" if options.theil else "--top-share")
    if any(math.isinf(low) for low, _ in options.layer):
        raise InputError("--layer LOW:HIGH needs a finite LOW, where the layer starts to pay.")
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
