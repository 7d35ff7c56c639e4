"""Quantities in words, for plots and reports."""

import re

from binstan.common.names import SHARES, WITH_UNITS, Name
from binstan.tables.numbers import show
from binstan.tables.units import CURRENCIES

_WORDS = {"sd": "standard deviation", "gini": "Gini coefficient", "theil": "Theil index"}
_WORDS |= {"correlation": "correlation coefficient", "rank_correlation": "rank correlation"}
_WORDS |= {"slope": "slope of y on x", "elasticity": "elasticity of y in x"}
_OF_PAIRS = re.compile(r"(x|y|ratio)_([^|]+)(?:\|([xy])=(.+))?")
_RANGES = {
    "share_below": "share below {}",
    "share_above": "share above {}",
    "mean_between": "mean from {} to {}",
    "count": "count from {} to under {}",
    "layer": "cost per value of the layer from {} to {}",
    "poverty_gap": "poverty gap at {}",
}


def spoken(name: str) -> str:
    """`q0.9` is the 90th percentile. A parameter keeps its name."""
    if match := _OF_PAIRS.fullmatch(name):
        inner = re.sub("^(above|below)", r"share_\1", match[2])
        where = f" where {match[3]} is {match[4].replace(':', ' to ')}" if match[3] else ""
        if Name.parsed(inner):
            return f"{spoken(inner)} of {match[1].replace('ratio', 'y / x')}{where}"
    kind, numbers, of = _parts(name)
    if of:
        return _RANGES[kind].format(f"{numbers[0] * 100:.10g}% of the {spoken(of)}")
    if kind in _RANGES:
        return _RANGES[kind].format(*map(show, numbers))
    if kind in ("q", "tvar", "quantile_ratio"):
        return "mean beyond the " * (kind == "tvar") + " over the ".join(map(_percentile, numbers))
    if kind == "top_share":
        return f"share of the total held by the top {numbers[0] * 100:.10g}%"
    return _WORDS.get(name, name)


def has_units(name: str) -> bool:
    """Whether the quantity is in the units of the table's values."""
    return _parts(name).kind in WITH_UNITS


def is_share(name: str) -> bool:
    return name.startswith(tuple(f"{kind}_" for kind in SHARES))  # a column may follow


def with_unit(number: str, unit: str) -> str:
    if unit in CURRENCIES:
        return f"-{unit}{number[1:]}" if number.startswith("-") else unit + number
    return number + unit if unit in ("", "%", "°") else f"{number} {unit}"


def _parts(name: str) -> Name:
    return Name.parsed(name) or Name("")


def _percentile(p: float) -> str:
    level = f"{p * 100:.10g}"
    endings = {} if level[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}
    return f"{level}{endings.get(level[-1], 'th')} percentile"
