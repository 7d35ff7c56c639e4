"""Each quantity of a distribution, by its name."""

from collections.abc import Callable

from binstan.common.arrays import Array
from binstan.common.names import Name
from binstan.distributions.base import INF, Distribution


def _group_total(d: Distribution, low: float, high: float) -> Array:
    return (d.total_above(low) if low > 0 else d.mean) - (d.total_above(high) if high < 1 else 0)


FORMULAS: dict[str, Callable[..., Array]] = {
    "mean": lambda d: d.mean,
    "median": lambda d: d.quantile(0.5),
    "sd": lambda d: d.sd(),
    "gini": lambda d: d.gini(),
    "theil": lambda d: d.theil(),
    "q": lambda d, p: d.quantile(p),
    "share_below": lambda d, x: d.share_below(x),
    "share_above": lambda d, x: d.prob(x, INF),
    "poverty_gap": lambda d, x: d.prob(-INF, x) - d.moment(1, -INF, x) / x,
    "top_share": lambda d, share: d.top_share(share),
    "bottom_share": lambda d, share: 1 - d.top_share(1 - share),
    "group_share": lambda d, a, b: _group_total(d, a, b) / d.mean,
    "group_mean": lambda d, a, b: _group_total(d, a, b) / (b - a),
    "mean_between": lambda d, a, b: d.mean_between(a, b),
    "layer": lambda d, a, b: d.layer(a, b),
    "tvar": lambda d, p: d.total_above(p) / (1 - p),
    "quantile_ratio": lambda d, a, b: d.quantile(a) / d.quantile(b),
    "count": lambda d, a, b: d.prob(d.just_under(a), d.just_under(b)),  # as a share of all
}


def evaluate(name: Name, distribution: Distribution) -> Array:
    """One row a draw. A threshold that follows the fit is each draw's own."""
    base = Name.parsed(name.of)
    unit = evaluate(base, distribution) if base else 1.0
    return FORMULAS[name.kind](distribution, *(number * unit for number in name.numbers))
