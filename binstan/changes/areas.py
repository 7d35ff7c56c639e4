"""Whether the two tables of a pair are of one area at two times, as far as their names say."""

import re
from pathlib import Path

from binstan.common.geoids import area_code
from binstan.common.periods import YEAR

_DATE = re.compile(rf"{YEAR.pattern}(?:[-_]\d\d(?!\d))*")
_NO_GROUP = re.compile(  # words of a file's name for a time or a source
    r"before|after|old|new|first|second|earlier|later|pre|post|baseline|follow|up|followup"
    r"|(?:wave|round|year|fy|q|t)\d*|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
    r"|acs\d?|census|data|download|export|table"
)


def is_one_area(keys: tuple[str, str], files: tuple[str, str], is_rescaled: bool) -> bool:
    """Something must speak for it, and nothing against: men.csv and women.csv have the same keys.

    Args:
        keys: Of the two tables; empty where a file has just one.
        files: From which they were read; empty where that is not known.
        is_rescaled: Whether the first is adjusted for prices.
    """
    first, second = (_timeless(" ".join(map(area_code, key.split(" / ")))) for key in keys)
    if first != second:
        return False
    if not all(files) or files[0] == files[1]:
        return any(keys) or is_rescaled
    # Files of one name are told apart by their folders.
    paths = [Path(file) for file in files]
    names = [x.parent.name if paths[0].stem == paths[1].stem else x.stem for x in paths]
    return _timeless(names[0], _NO_GROUP) == _timeless(names[1], _NO_GROUP)


def _timeless(name: str, times: re.Pattern[str] = YEAR) -> list[str]:
    words = re.findall(r"[^\W_]+", _DATE.sub(" ", name.casefold()))
    return [word for word in words if not times.fullmatch(word)]
