"""The years in the keys of tables and the names of files."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from binstan.common.errors import InputError

YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
# As 2015-2019 or 2015-19; but 2008-12 is a month
_RANGE = re.compile(rf"({YEAR.pattern})\s*(?:[-–_]|to)\s*({YEAR.pattern}|(?:1[3-9]|[2-9]\d)(?!\d))")
# As in acs5, ACSDT5Y2019, ACS_17_5YR and "ACS 5-Year"
_SPAN = re.compile(r"acs[-_ ]?([35])(?!\d)|acs.*?(?<!\d)([35])[-_ ]?y", re.I)
_SHORT_YEAR = re.compile(r"ACS_(\d\d)_")
# A time of download, and a table's number such as S1901
_NO_YEAR = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+|(?<![A-Za-z])S\d{4}")
Period = tuple[int, int]  # its first and last years


def year_of_file(name: str) -> str:
    """Return the data's year in a file's name, or nothing. A whole date may be a download's."""
    name = _NO_YEAR.sub(" ", name)
    undated = re.sub(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)", " ", name)
    short = [f"20{x}" for x in _SHORT_YEAR.findall(name)]
    return str((YEAR.findall(undated) or short or YEAR.findall(name) or [""])[-1])


def years_and_areas(keys: Collection[str]) -> dict[str, tuple[str, str]]:
    """Return each key's year and the rest of it; nothing, unless every key has one year."""
    found = {}
    for key in keys:
        parts = key.split(" / ")
        if len(years := [*filter(YEAR.fullmatch, parts)]) != 1:
            return {}
        found[key] = years[0], " / ".join(part for part in parts if part not in years)
    return found


def require_no_overlap(tables: Iterable[tuple[str, str]]) -> None:
    """Refuse tables of one area whose periods overlap, since they share their answers.

    Args:
        tables: The key of each table, and the name of its file.
    """
    areas = defaultdict[str, set[Period]](set)
    for key, file in tables:
        if period := _period(key, Path(file).name):
            dateless = [x for x in key.split(" / ") if not (YEAR.fullmatch(x) or _RANGE.search(x))]
            areas[" / ".join(dateless)].add(period)
    for periods in areas.values():
        kept: list[Period] = []
        for period in sorted(periods, key=lambda x: (-x[1], x[0])):
            kept += [period] if not kept or period[1] < kept[-1][0] else []
        if len(kept) < len(periods):
            keep = f"Keep only {_listed(kept)}" if len(kept) > 1 else "Use periods that lie apart"
            raise InputError(
                f"The periods {_listed(periods)} overlap, so their tables share answers and "
                f"changes would seem surer than they are. {keep}, or use one-year tables."
            )


def _period(key: str, file: str) -> Period | None:
    """A range of three or five years; or a year, with the span that the file's name gives it."""
    span = int(match[1] or match[2]) if (match := _SPAN.search(f"{file} {key}")) else 1
    in_file = [] if YEAR.search(key) else _RANGE.findall(_NO_YEAR.sub(" ", file))
    for first, last in _RANGE.findall(key) or in_file:
        if (later := (int(last) - int(first)) % 100) in (2, 4):
            return int(first), int(first) + later
    years = [*filter(YEAR.fullmatch, key.split(" / ")), *filter(None, [year_of_file(file)])]
    return (int(years[0]) - span + 1, int(years[0])) if years else None


def _listed(periods: Iterable[Period]) -> str:
    return ", ".join(f"{a}-{b}" if a < b else str(a) for a, b in sorted(periods))
