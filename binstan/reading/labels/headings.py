"""What the words of a heading say that its column holds."""

import re
from collections.abc import Collection, Iterable
from functools import cache, lru_cache

from binstan.reading.labels.grammar import unit_named
from binstan.reading.labels.meanings import spoken
from binstan.reading.words import in_any_language

# In order of precedence: "cumulative percent" is cumulative, and "percent of people" a percentage.
_ROLES = ("cumulative", "statistic", "margin", "error", "percent", "mass", "count", "counted")
LEVEL = re.compile(
    r"(?<![\d.])(8[05]|9[0589](?:\.\d)?)(?!\d) ?(?:%|percent|pct)?(?: ?c[il]\b| conf.*)?", re.I
)
_SAMPLE_SIZE = re.compile(r"\b(?:n ?=|base:) ?(\d+(?:[,. ]\d{3})*)", re.I)
_SLASH_OF_RATE = re.compile(r"(?<=[^\W\d])/(?=100)")  # as in "Cases/100k"
COUNT_ROLES = ("count", "counted", "value")


@cache
def words_for(*topics: str) -> re.Pattern[str]:
    topics += ("id",) * ("key" in topics)  # Every identifier is a key.
    topics += ("amount",) * ("statistic" in topics)
    return re.compile(rf"(?<!\S)(?:{in_any_language('headers', *topics)})(?!\S)")


@lru_cache(maxsize=2**16)
def says(text: str, *topics: str) -> bool:
    return bool(words_for(*topics).search(spoken(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))))


def is_only(text: str, *topics: str) -> bool:
    """Whether a heading is one of these words and nothing more."""
    return bool(words_for(*topics).fullmatch(spoken(text)))


def without_level(text: str) -> str:
    """The heading of a margin, without "95% CI": that is no percentage, and no statistic."""
    return LEVEL.sub(" ", text) if says(text, "margin") else text


@lru_cache(maxsize=2**15)
def role_in(text: str) -> str:
    text = _SLASH_OF_RATE.sub(" per ", without_level(text)).replace("‰", " per 1000")
    return next((role for role in (*_ROLES, "value") if says(text, role)), "")


def sample_size_in(heading: str) -> float:
    """Return the one size that a text such as "Men (n=250)" states, or zero."""
    sizes = {re.sub(r"\D", "", x) for x in _SAMPLE_SIZE.findall(heading)}
    return float(sizes.pop()) if len(sizes) == 1 else 0.0


def is_measure(part: str) -> bool:
    """Whether part of a heading only says what kind of number follows, as "Estimate" does."""
    words = spoken(without_level(part))
    rest = words_for("count", "value", "margin", "error", "percent").sub("", words)
    return rest != words and (not rest.strip() or rest.split()[0] in ("of", "der"))


def is_amount(heading: str) -> bool:
    return says(heading, "amount") and not says(heading, "percent", "margin", "error", "cumulative")


def is_unit_row(cells: Iterable[str]) -> bool:
    """Whether a row only says what the columns are counted or measured in."""
    return all(
        unit_named(cell)
        or re.fullmatch(r"[(\[][^()\[\]]+[)\]]", cell)
        or _SAMPLE_SIZE.fullmatch(cell)
        or is_only(cell, "unit", "counted", "percent", "thousands")
        or is_measure(cell)
        for cell in cells
        if cell
    )


def without_marks(heading: str, footnotes: Collection[str]) -> str:
    """Return a heading without the marks of footnotes. One bare number must be such a note's."""
    heading = re.sub(r" ?(?:(?<!m)[¹²³⁴-⁹]+\)?|[*†]+|[(\[]\d[)\]])$", "", heading)
    match = re.search(r"(?<=[^\W\d_]|\))((?:,? ?\d\d?\b)+)$", heading)
    marks = re.findall(r"\d+", match[1]) if match else []
    are_marks = len(marks) > 1 or all(mark in footnotes for mark in marks)
    return heading[: match.start()] if match and are_marks else heading


def unit_in(heading: str) -> str:
    """The unit that a heading names: "Wait (min)", "upper_ms", "Age in months" or just "Age"."""
    match = re.search(r"(?:[(\[_]|\bin |/ |, )([^\s()\[\]_]+)[)\]]?$", heading)
    unit = unit_named(match[1]) if match else ""
    unit = unit or unit_named(heading) * bool(re.fullmatch(r"\w{4,}s", heading))  # "Minutes"
    if unit == "%" or heading.lower().endswith(("_min", "_year")):  # Shares, a bound, a date.
        unit = ""
    return unit or ("years" if says(heading, "age") else "")
