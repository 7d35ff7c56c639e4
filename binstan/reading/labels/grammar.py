"""The grammar of labels: from "$10k to less than $20k" to a Span."""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from binstan.reading.numerals import NUMERAL, cell_number, numeral
from binstan.reading.words import LANGUAGES, SIGNS, Language
from binstan.tables.numbers import rounded
from binstan.tables.spans import Span
from binstan.tables.units import CURRENCIES, SYMBOLS

MAX_LABEL = 160


class _Word(NamedTuple):
    kind: str
    value: float = 0.0
    unit: str = ""
    decimal: str = ""


class _Number(NamedTuple):
    value: float
    step: float
    scale: float = 1.0
    unit: str = ""


def _vocabulary(language: Language) -> Iterator[tuple[str, _Word]]:
    mark = language["decimal"]
    for kind, phrases in language["grammar"].items():
        yield from ((phrase, _Word(kind, decimal=mark)) for phrase in phrases.split("|"))
    for unit, phrases in language["units"].items():
        yield from ((phrase, _Word("unit", unit=unit)) for phrase in phrases.split("|"))
    for kind, items in (
        ("N", enumerate(language["numbers"])),
        ("scale", language["scales"].items()),
    ):
        yield from ((x, _Word(kind, float(n))) for n, words in items for x in words.split("|"))


_WORDS = {
    **{phrase: word for language in LANGUAGES for phrase, word in _vocabulary(language)},
    **{sign: _Word(kind) for sign, kind in SIGNS.items()},
    **{unit: _Word("unit", unit=unit) for unit in SYMBOLS},
    **{sign: _Word("unit", unit=sign, decimal=mark) for sign, mark in CURRENCIES.items()},
    **{word: _Word("N", math.inf) for word in ("inf", "infinity", "∞")},
}
_LETTER = r"[^\W\d]"
_PHRASES = "|".join(
    re.escape(phrase) + (f"(?!{_LETTER})" if phrase[-1].isalpha() else "")
    for phrase in sorted(_WORDS, key=len, reverse=True)
)
_TOKEN = re.compile(rf"({NUMERAL})|{_PHRASES}|{_LETTER}+|\S")
_BRACKETS = re.compile(r"([(\[\]])([^()\[\]]+[,;][^()\[\]]+)([)\]\[])(.*)")
_ENUMERATOR = re.compile(r"^(?:\(?(?:[a-z]|\d{1,2})(?:[.):]| ?=) |[a-z][.)](?=\D))")
_ASIDE = re.compile(r" ?(?:[(\[]([^()\[\]]*)[)\]]|[*†]+| \d\))$")
# A code or row number before the bin: "1 (0-4)" and "2 [10,20)".
_CODED = re.compile(r"\d{1,2} ([(\[](?:.*\d.*[-,;].*\d.*|.*inf.*|[<>≤≥].*|.*\d\+)[)\]])")
_DASHES = str.maketrans("‐‑‒–—−’", "------'")
_RANGE = re.compile(
    r"(?P<start>from |(?:from )?above |at_least )?N (?:or_more )?"
    r"(?P<link>to |and |or |below (?=below|at_most)|at_most (?=below|at_most))?"
    r"(?P<end>below |at_most )?N(?P<loss> or_loss)?"
)
# One number: whether the bin lies above it, and whether the number itself is left out.
_OPEN = {
    "below N": (False, True), "to below N": (False, True), "at_most N": (False, False),
    "to N": (False, False), "N or_less": (False, False), "below N or_loss": (False, True),
    "above N": (True, True), "at_least N": (True, False), "N or_more": (True, False),
    "from N": (True, False), "from N or_more": (True, False), "N to": (True, False),
}  # fmt: skip


def tidy(text: str) -> str:
    """Lower case and plain signs, without footnote digits or a Census prefix."""
    text = re.sub(r"(?<!m)[¹²³⁰⁴-⁹]+\)?", "", text.rpartition("!!")[2])
    text = re.sub(r'^="(.*)"$', r"\1", text)  # How spreadsheets are kept from making dates.
    text = unicodedata.normalize("NFKC", text).lower().translate(_DASHES)
    if len(re.findall(NUMERAL, text)) == 1:  # The hyphens of "4-or-more-person" are no range.
        text = re.sub(rf"(?<=\w)-(?!inf)(?={_LETTER})", " ", text)
    return " ".join(re.sub(r"(\dk?)_(?=\d)", r"\1-", text).replace("_", " ").split()).strip(":'")


def parse_label(text: str, decimal: str = ".") -> Span | None:
    """What a label says, or None if the grammar cannot read it."""
    if len(text) > MAX_LABEL:
        return None
    unsure = None
    for wording in _wordings(tidy(text)):
        span = _brackets(wording, decimal) or _phrase(wording, decimal)
        if span and not span.words:
            return span
        unsure = span if span and (not unsure or span.words < unsure.words) else unsure
    return unsure


def _wordings(text: str) -> Iterator[str]:
    """The label, then the label without what may be ornament."""
    if coded := _CODED.fullmatch(text):
        yield coded[1]
    for wording in dict.fromkeys([_ENUMERATOR.sub("", text), text]):
        yield wording
        if aside := _ASIDE.search(wording):
            yield wording[: aside.start()]
    inner = aside[1] if aside and aside[1] else text.partition(": ")[2]
    if re.search(r"\d", inner) and math.isnan(cell_number(inner)):
        yield inner


def _brackets(text: str, decimal: str) -> Span | None:
    if not (match := _BRACKETS.fullmatch(text)) or re.search(r"[\d(\[]", match[4]):
        return None
    inside = match[2]
    sign = ";" if ";" in inside else ", " if ", " in inside else ","
    readings = []
    for cut in re.finditer(sign, inside):
        sides = (inside[: cut.start()], inside[cut.end() :])
        if sign == "," and re.match(r"0\d", sides[1]):
            continue
        low, high = (_scan(side, decimal if sign == ";" else ".") for side in sides)
        if low and high and low[0] == high[0] == "N" and not (low[2].words or high[2].words):
            about = _scan(match[4], decimal) if match[4] else low
            span = (about or low)[2]._replace(decimal="" if sign == ";" else "proven")
            ends = low[1][0], high[1][0]
            readings.append(_between(*ends, span, match[1] != "[", match[3] != "]"))
    valid = [span for span in readings if span]
    return valid[0] if len(valid) == 1 else None


def _scan(text: str, decimal: str) -> tuple[str, list[_Number], Span] | None:
    """A label's shape, such as "N to below N", its numbers, and a Span with its unit and words."""
    shape: list[str] = []
    numbers: list[_Number] = []
    words, unit, mark, sign, preamble = set(), "", "", 1.0, False
    for match in _TOKEN.finditer(re.sub(r"[()]", " ", text)):
        token, after_number = match[0], shape[-1:] == ["N"]
        word = _WORDS.get(token, _Word("N" if match[1] else "other"))
        if token in ("m", "b") and after_number and re.search("[$£€]", text):
            word = _Word("scale", 1e6 if token == "m" else 1e9)
        if word.kind != "filler" and (not mark or word.kind != "unit"):
            mark = word.decimal or mark
        if token == "-" and not after_number and re.match(r"[$£€]?[\d.i∞]", text[match.end() :]):
            sign = -1.0
        elif word.kind == "N":
            if not (read := numeral(token, decimal) if match[1] else (word.value, 1.0)):
                return None
            numbers.append(_Number(sign * read[0], read[1]))
            shape.append("N")
            sign = 1.0
        elif word.kind == "scale" and after_number:
            numbers[-1] = numbers[-1]._replace(scale=word.value)
        elif word.kind == "unit":
            if unit and unit != word.unit and not (after_number and not numbers[-1].unit):
                words.add(word.unit)  # The second unit of "hours a week".
            elif unit in CURRENCIES and word.unit not in CURRENCIES:
                continue
            elif unit not in ("", word.unit):
                return None  # "6 months to 1 year"
            unit = unit or word.unit
            preamble |= not numbers and unit not in CURRENCIES
            if after_number:
                numbers[-1] = numbers[-1]._replace(unit=unit)
        elif word.kind in ("other", "scale"):
            if not token.isalpha():
                return None
            words.add(stem(token))
            preamble |= not numbers
        elif word.kind != "filler" and not (token == "+" and not numbers):
            shape.append(word.kind)
    if words and shape[-1:] in (["or"], ["and"]):
        shape.pop()  # "1 car or van"
    if preamble and shape == ["N"]:
        return None  # "Wave 2" and "Day 3" name something.
    return " ".join(shape), numbers, Span(0, 0, unit=unit, words=frozenset(words), decimal=mark)


def stem(word: str) -> str:
    return word.removesuffix("s")[:4]


def _phrase(text: str, decimal: str) -> Span | None:
    if not (scanned := _scan(text, decimal)):
        return None
    shape, numbers, span = scanned
    if shape == "N":
        return _between(numbers[0], numbers[0], span, False, False)
    if shape in _OPEN:
        above, out = _OPEN[shape]
        if above:
            return _between(numbers[0], _Number(math.inf, 1), span, out, False)
        return _between(_Number(-math.inf, 1), numbers[0], span, False, out)
    if not (match := _RANGE.fullmatch(shape)) or not (match["link"] or match["end"]):
        return None
    low, high = numbers
    listing = match["link"] in ("or ", "and ") and not (match["start"] or match["end"])
    if listing and high.value - low.value != 1:
        return None
    if low.scale == 1 and low.value <= high.value:  # $10-20k, but not 500-1K.
        low = low._replace(scale=high.scale)
    if match["loss"]:
        low = _Number(-math.inf, 1)
    low_out = "above" in (match["start"] or "") or match["link"] == "below "
    return _between(low, high, span, low_out, match["end"] == "below ")


def _between(low: _Number, high: _Number, span: Span, low_out: bool, high_out: bool) -> Span | None:
    start, end = (x.value if x.scale == 1 else rounded(x.value * x.scale) for x in (low, high))
    if start > end or (start == end and (low_out or high_out or math.isinf(start))):
        return None
    return span._replace(
        low=start,
        high=end,
        low_out=low_out and math.isfinite(start),
        high_out=high_out and math.isfinite(end),
        low_step=low.step * low.scale,
        high_step=high.step * high.scale,
    )


def is_open_end(text: str) -> bool:
    """Whether a cell in a column of bounds says "no bound", as inf and "or more" do."""
    word = _WORDS.get(tidy(text).lstrip("+-") or text)
    return bool(word and (word.value == math.inf or word.kind in ("or_more", "below", "at_most")))
