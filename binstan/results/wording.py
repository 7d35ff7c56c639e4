"""Quantities in words, for plots and reports."""

import re

from binstan.tables.numbers import show
from binstan.tables.units import CURRENCIES

_WORDS = {"sd": "standard deviation", "gini": "Gini coefficient", "theil": "Theil index"}
_RANGES = {
    "share_below": "share below {}",
    "share_above": "share above {}",
    "mean_between": "mean from {} to {}",
    "count": "count from {} to under {}",
    "layer": "cost per value of the layer from {} to {}",
}
_NUMBER = r"-?(?:inf|[\d.]+(?:e[+-]\d+)?)"


def spoken(name: str) -> str:
    """`q0.9` is the 90th percentile. A parameter keeps its name."""
    kind, numbers = _parts(name)
    if kind in _RANGES and len(numbers) == _RANGES[kind].count("{}"):
        return _RANGES[kind].format(*map(show, numbers))
    if kind in ("q", "tvar") and numbers:
        return ("mean beyond the " if kind == "tvar" else "") + _percentile(numbers[0])
    if kind == "top_share" and numbers:
        return f"share of the total held by the top {numbers[0] * 100:.10g}%"
    return _WORDS.get(name, name)


def has_units(name: str) -> bool:
    """Whether the quantity is in the units of the table's values."""
    return _parts(name)[0] in ("mean", "median", "sd", "q", "tvar", "mean_between", "layer")


def is_share(name: str) -> bool:
    return _parts(name)[0] in ("share_below", "share_above", "top_share")


def with_unit(number: str, unit: str) -> str:
    if unit in CURRENCIES:
        return f"-{unit}{number[1:]}" if number.startswith("-") else unit + number
    return number + unit if unit in ("", "%", "°") else f"{number} {unit}"


def _parts(name: str) -> tuple[str, list[float]]:
    match = re.fullmatch(rf"(q(?=0\.|\de-)|[a-z_]+?_)({_NUMBER})(?:_({_NUMBER}))?", name)
    if not match:
        return ("" if name == "q" else name), []
    return match[1].rstrip("_"), [float(text) for text in match.groups()[1:] if text]


def _percentile(p: float) -> str:
    level = f"{p * 100:.10g}"
    endings = {} if level[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}
    return f"{level}{endings.get(level[-1], 'th')} percentile"
