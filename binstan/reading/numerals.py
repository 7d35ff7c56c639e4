"""Numbers as people write them: 1,234.5 and 1.234,5 and 1 234."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from binstan.common.errors import InputError, Location, Remedy
from binstan.reading.words import NO_NUMBER

# Digits with any marks inside them; `numeral` decides whether the marks make sense.
NUMERAL = r"(?:\d{1,3}(?:[ ']\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+)(?:e[-+]?\d{1,3})?"
_NUMERAL = re.compile(NUMERAL)
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_USUAL = re.compile(r"-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))")  # A shortcut for most fractions.
_WITH_MARK = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d+)?(?:e[-+]?\d+)?"),
    ",": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?(?:e[-+]?\d+)?"),
}
# Agencies flag a number as a break in series, estimated, provisional, unreliable and so on.
_FLAG = r" ?\*+| ?\[\w\]| ?\([bdepur]\)| [bdefpu]{1,4}| (?!in$)(?=\w)b?d?e?f?i?n?p?r?u?"
_CELL = re.compile(rf"(?:±|\+/-)? ?([-+]?)[$€£¥₹]? ?(-?)({NUMERAL})\.? ?[%$€£]?(?:{_FLAG})?")
_PLAIN_SIGNS = str.maketrans("\u2212\u2019\u00a0\u202f\u2009", "-'   ")


@lru_cache(maxsize=4096)
def _marks(text: str) -> tuple[str, ...]:
    """The decimal marks under which a numeral is well formed."""
    return tuple(mark for mark, form in _WITH_MARK.items() if form.fullmatch(text))


def numeral(text: str, decimal: str) -> tuple[float, float] | None:
    """A numeral's value and the place value of its last digit. `decimal` settles only 1.000."""
    text = text.replace(" ", "").replace("'", "")
    marks = _marks(text)
    if not marks:
        return None
    mark = decimal if decimal in marks else marks[0]
    plain = text.replace("," if mark == "." else ".", "").replace(",", ".")
    digits, _, exponent = plain.partition("e")
    place = float(f"1e{-len(digits.partition('.')[2])}")
    return float(plain), min(place, 1.0) if not exponent else 0.0


def cell_number(text: str, decimal: str = ".") -> float:
    """The number in a cell, or NaN."""
    if len(text) > 300 or (text[:1] == "-" and NO_NUMBER.fullmatch(text)):
        return math.nan
    if text.isdecimal() or _USUAL.fullmatch(text):
        return float(text)
    match = _CELL.fullmatch(text.translate(_PLAIN_SIGNS).lower())
    if not match or not (read := numeral(match[3], decimal)) or math.isinf(read[0]):
        return math.nan
    return -read[0] if "-" in (match[1], match[2]) else read[0]


def is_number(text: str) -> bool:
    return not math.isnan(cell_number(text))


def is_padded(texts: Iterable[str]) -> bool:
    """Whether some number has a leading zero, as codes such as 01001 do."""
    return any(len(text) > 1 and text.isdigit() and text[0] == "0" for text in texts)


def shown_marks(texts: Iterable[str]) -> tuple[set[str], str]:
    """The decimal marks that some numeral proves, and one numeral that could go either way."""
    proven: set[str] = set()
    doubtful = ""
    for text in texts:
        if _USUAL.fullmatch(text):
            proven.add(".")
        elif "." in text or "," in text:
            for found in _NUMERAL.findall(text.translate(_PLAIN_SIGNS).lower()):
                if _EITHER.fullmatch(found):
                    doubtful = doubtful if "." in doubtful else found
                elif "." in found or "," in found:
                    marks = _marks(found.replace(" ", "").replace("'", ""))
                    proven.update(marks[:1] if len(marks) == 1 else ())
    return proven, doubtful


def likely_mark(texts: Iterable[str]) -> str:
    """Return the decimal mark of numbers that were written together: a comma only if proven."""
    return "," if shown_marks(texts)[0] == {","} else "."


def doubt(text: str, place: Location) -> InputError:
    whole, fraction = re.sub("[.,]", "", text), f"{float(text.replace(',', '.')):g}"
    mark, other = (".", ",") if "." in text else (",", ".")
    return InputError(
        f"the file does not show whether {text} is {whole} or {fraction}.",
        Remedy({"decimal": other}, "for the first"),
        Remedy({"decimal": mark}, "for the second"),
        at=place,
    )


def typed(value: "float | np.floating") -> str:
    """A number that came as a number, written so that 1.234 cannot be taken for 1234."""
    text = "" if value != value else str(value).removesuffix(".0")
    return text + "0" if _EITHER.fullmatch(text.lstrip("-")) else text
