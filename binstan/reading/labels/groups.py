"""Labels of quantiles and of the groups between them: P90, 3rd decile, lowest 20%."""

import re
from functools import lru_cache
from typing import NamedTuple

from binstan.common.names import Name
from binstan.reading.words import AGENCIES

PARTS = {"quartile": 4, "quintile": 5, "decile": 10, "ventile": 20, "percentile": 100}
_SHORT = {"d": 10, "qu": 5, "p": 100, "centile": 100, "pct": 100, "pctl": 100, "pctile": 100}
_ORDINALS = [
    "first",
    "second",
    "third",
    "fourth",
    "fifth",
    "sixth",
    "seventh",
    "eighth",
    "ninth",
    "tenth",
]
_LOW, _HIGH = "lowest|bottom|poorest", "highest|top|richest"
_WORD = "|".join([*_ORDINALS, _LOW, _HIGH, "middle"])
_RANK = _WORD + r"|\d+(?:\.\d+)?(?:st|nd|rd|th)?"
_PART = "|".join([*PARTS, "centile"])
_FORMS = [
    re.compile(rf"\b(?P<rank>{_RANK}) (?P<part>{_PART}|fifth|tenth)\b"),
    re.compile(rf"\b(?P<rank>{_WORD}) (?P<size>[\d.]+) ?(?:%|perc)"),
    re.compile(rf"\b(?P<part>{_PART}) ?(?P<rank>\d+(?:\.\d+)?)\b"),
    re.compile(r"(?:^| )(?P<part>pct|pctl|pctile|p) ?(?P<rank>\d\d?(?:\.\d+)?)$"),
    re.compile(r"^(?P<part>d|qu) ?(?P<rank>\d\d?(?:\.\d+)?)$"),
]
_CODES = {
    code: name
    for agency in AGENCIES.values()
    for code, name in (agency.get("figures", {}) | agency.get("summaries", {})).items()
}


class Group(NamedTuple):
    """The people between two quantiles. Its number may be their limit, share or mean."""

    low: float
    high: float


def figure_coded(text: str) -> Name | None:
    """Return what an agency's code stands for. A letter marks one group of people: B19013A."""
    code = re.sub(r"[A-I]?(_\d+)E?$", r"\1E", text.upper())
    return Name.parsed(_CODES[code]) if code in _CODES else None


@lru_cache(maxsize=4096)
def figure_label(text: str, parts: int = 0) -> Name | Group | None:
    """`parts` is how many groups a heading speaks of: 10 for deciles, and 1 for quantiles."""
    if len(text) > 120:
        return None
    words = " ".join(text.casefold().replace("_", " ").replace(" / ", " ").split())
    words = re.sub(r"(?<=\d),(?=\d)", ".", words)
    if match := re.search(r"\b(lower|upper) (quartile|quintile|decile)\b(?! \d)", words):
        share = 1 / PARTS[match[2]]
        return Name("q", (share if match[1] == "lower" else 1 - share,))
    if name := figure_coded(text) or Name.parsed(text.casefold()):
        return None if name.kind == "total" else name
    match = re.fullmatch(r"(?:[a-z] )?(median|mean|average|gini)(?: [a-z ]+)?", words)
    if match and not re.search(
        rf"{_PART}|{_LOW}|{_HIGH}|error|margin|\bse\b|moe|age|size", words[7:]
    ):
        return Name(match[1].replace("average", "mean"))
    for match in filter(None, (form.search(words) for form in _FORMS)):
        if size := match.groupdict().get("size"):
            return _group(match["rank"], 100 / float(size), False) if float(size) else None
        count = (PARTS | _SHORT | {"fifth": 5, "tenth": 10})[match["part"]]
        return _group(match["rank"], count, count == 100)
    if parts and (match := re.fullmatch(rf"q? ?({_RANK}) ?(%?)", words)):
        if parts == 1 and re.fullmatch(r"q[1-4]", words):
            parts = PARTS["quartile"]
        is_level = bool(match[2]) or parts in (1, 100)
        is_fraction = parts == 1 and not match[2] and match[1].startswith("0.")
        return _group(match[1], 1 if is_fraction else 100 if is_level else parts, is_level)
    return None


def _group(rank: str, count: float, is_level: bool) -> Name | Group | None:
    ranks = dict.fromkeys(_LOW.split("|"), 1.0) | dict.fromkeys(_HIGH.split("|"), count)
    ranks |= {word: k + 1 for k, word in enumerate(_ORDINALS)} | {"middle": (count + 1) / 2}
    place = ranks.get(rank) or float(rank.rstrip("stndrh"))
    low, high = round((place - 1) / count, 10), round(place / count, 10)
    if is_level:
        return Name("q", (high,)) if 0 < high < 1 else None
    return Group(low, high) if low >= 0 and high <= 1 else None
