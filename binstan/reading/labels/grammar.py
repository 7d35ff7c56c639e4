"""The grammar of labels: from "$10k to less than $20k" to a Span."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from binstan.reading.labels.shorthand import spell_out
from binstan.reading.numerals import NUMERAL, cell_number, numeral
from binstan.reading.words import LANGUAGES, SIGNS, Data
from binstan.tables.numbers import rounded
from binstan.tables.spans import Span
from binstan.tables.units import CURRENCIES, UNITS, ratio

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
    converted: bool = False

    def to(self, unit: str) -> "_Number":
        factor = self.scale * (ratio(self.unit, unit) or 1)
        return _Number(rounded(self.value * factor), self.step * factor, 1.0, unit, True)


@dataclass
class _Vocabulary:
    words: dict[str, _Word]
    marker: re.Pattern[str]  # Finds the words that the language adds to English.

    @cached_property
    def tokens(self) -> re.Pattern[str]:
        return re.compile(rf"({_CLOCK})|({NUMERAL})|{_any_of(self.words)}|{_LETTER}+|\S")


def _words(language: Data) -> Iterator[tuple[str, _Word]]:
    for kind, phrases in language["grammar"].items():
        yield from ((x, _Word(kind, decimal=language["decimal"])) for x in phrases.split("|"))
    for unit, phrases in language["units"].items():
        yield from ((x, _Word("unit", unit=unit)) for x in phrases.split("|"))
    for number, phrases in enumerate(language["numbers"]):
        yield from ((x, _Word("N", number)) for x in phrases.split("|"))
    for scale, phrases in language["scales"].items():
        yield from ((x, _Word("scale", float(scale))) for x in phrases.split("|"))


def _any_of(phrases: Iterable[str]) -> str:
    """The longest that does not end inside a word."""
    longest_first = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
    return f"(?:{longest_first})(?!(?<={_LETTER}){_LETTER})"


@cache
def _vocabularies() -> list[_Vocabulary]:
    """English, then each other language over it: "a" is nothing in one and "to" in another."""
    english = {
        **dict(_words(LANGUAGES["en"])),
        **{sign: _Word(kind) for sign, kind in SIGNS.items()},
        **{unit: _Word("unit", unit=unit, decimal=CURRENCIES.get(unit, "")) for unit in UNITS},
        **{word: _Word("N", math.inf) for word in ("inf", "infinity", "∞")},
    }
    found = []
    for of_language in [{}, *(dict(_words(x)) for code, x in LANGUAGES.items() if code != "en")]:
        marker = re.compile(f"(?<!{_LETTER}){_any_of(of_language)}" if of_language else "")
        found.append(_Vocabulary(english | of_language, marker))
    return found


_LETTER = r"[^\W\d]"
_CLOCK = r"\d\d?:[0-5]\d(?::[0-5]\d)?(?!\d)"
_BRACKETS = re.compile(r"([(\[\]])([^()\[\]]+[,;][^()\[\]]+)([)\]\[])(.*)")
_ENUMERATOR = re.compile(r"^(?:\(?(?:[a-z]|\d{1,2})(?:[.):]| ?=) |[a-z][.)](?=\D))")
_ASIDE = re.compile(r" ?(?:[(\[]([^()\[\]]*)[)\]]|[*†]+| \d\))$")
# A code or row number before the bin: "1 (0-4)" and "2 [10,20)".
_CODED = re.compile(r"\d{1,2} ([(\[](?:.*\d.*[-,;].*\d.*|.*inf.*|[<>≤≥].*|.*\d\+)[)\]])")
_DASHES = str.maketrans("‐‑‒–—−’′“”", "------''\"\"")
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
    # These quotes keep spreadsheets from making dates.
    text = re.sub(r"""^="(.*)"$|^'(.*?)'?$""", r"\1\2", text)
    text = unicodedata.normalize("NFKC", text).lower().translate(_DASHES).replace(" & ", " and ")
    if len(re.findall(NUMERAL, text)) == 1:  # The hyphens of "4-or-more-person" are no range.
        text = re.sub(rf"(?<=\w)-(?!inf)(?={_LETTER})", " ", text)
    return " ".join(re.sub(r"(\dk?)_(?=\d)", r"\1-", text).replace("_", " ").split()).strip(":")


def parse_label(text: str, decimal: str = ".") -> Span | None:
    """What a label says, or None if the grammar cannot read it."""
    if len(text) > MAX_LABEL:
        return None
    unsure = None
    for wording in _wordings(spell_out(tidy(text))):
        for language in [x for x in _vocabularies() if x.marker.search(wording)]:
            span = _brackets(wording, decimal, language) or _phrase(wording, decimal, language)
            if span and not span.words:
                return span
            if span and (not unsure or len(span.words) < len(unsure.words)):
                unsure = span
    return unsure


def _wordings(text: str) -> Iterator[str]:
    """The label, then the label without what may be ornament."""
    if coded := _CODED.fullmatch(text):
        yield coded[1]
    for wording in dict.fromkeys([_ENUMERATOR.sub("", text), text]):
        yield wording
        if aside := _ASIDE.search(wording):
            yield wording[: aside.start()]
    parts = [x for x in re.split(r": |; | \| ", text) if re.search(r"\d", x)]
    inner = parts[0] if len(parts) == 1 and parts[0] != text else text.partition(": ")[2]
    inner = aside[1] if aside and aside[1] else inner
    if re.search(r"\d", inner) and math.isnan(cell_number(inner)):
        yield inner


def _brackets(text: str, decimal: str, language: _Vocabulary) -> Span | None:
    if not (match := _BRACKETS.fullmatch(text)) or re.search(r"[\d(\[]", match[4]):
        return None
    inside = match[2]
    sign = ";" if ";" in inside else ", " if ", " in inside else ","
    readings = []
    for cut in re.finditer(sign, inside):
        sides = (inside[: cut.start()], inside[cut.end() :])
        if sign == "," and re.match(r"0\d", sides[1]):
            continue
        low, high = (_scan(side, decimal if sign == ";" else ".", language) for side in sides)
        if low and high and low[0] == high[0] == "N" and not (low[2].words or high[2].words):
            about = _scan(match[4], decimal, language) if match[4] else low
            span = (about or low)[2]._replace(decimal="" if sign == ";" else "proven")
            ends = low[1][0], high[1][0]
            readings.append(_between(*ends, span, match[1] != "[", match[3] != "]"))
    valid = [span for span in readings if span]
    return valid[0] if len(valid) == 1 else None


def _scan(text: str, decimal: str, language: _Vocabulary) -> tuple[str, list[_Number], Span] | None:
    """A label's shape, such as "N to below N", its numbers, and a Span with its unit and words."""
    if re.fullmatch(rf"{_LETTER}[^\d(]*\(\W?[\d ,.']+s?\W?\)", text):
        return None  # "Age (2021)" and "Income ($000)" are headings.
    shape: list[str] = []
    numbers: list[_Number] = []
    words, unit, mark, sign, preamble = set(), "", "", 1.0, False
    previous = _Word("other")
    for match in language.tokens.finditer(re.sub(r"[()]", " ", text)):
        token, after_number = match[0], shape[-1:] == ["N"]
        word = language.words.get(token, _Word("N" if match[2] else "other"))
        if word.kind != "filler" and (not mark or word.kind != "unit"):
            mark = word.decimal or mark
        # In "-10 a -5", the word between them shows that the second dash is a sign too.
        is_sign = not after_number or (numbers[-1].value < 0 and previous.kind == "filler")
        previous = word
        if token == "-" and is_sign and re.match(r"[$£€]?[\d.i∞]", text[match.end() :]):
            sign = -1.0
        elif match[1]:
            parts = [int(x) / 60**i for i, x in enumerate(token.split(":"))]
            numbers.append(_Number(rounded(sum(parts)), 60.0 ** (1 - len(parts)), 1, "hours", True))
            shape.append("N")
            unit = unit or "hours"
        elif word.kind == "N":
            if not (read := numeral(token, decimal) if match[2] else (word.value, 1.0)):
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
            elif unit not in ("", word.unit) and not ratio(unit, word.unit):
                return None
            unit = unit or word.unit
            preamble |= not numbers and unit not in CURRENCIES
            if after_number and not numbers[-1].unit:
                numbers[-1] = numbers[-1]._replace(unit=word.unit)
                if shape[-2:] == ["N", "N"] and (ratio(numbers[-2].unit, word.unit) or 0) > 1:
                    rest = numbers.pop()  # The 6 inches of "5 ft 6 in".
                    numbers[-1] = rest._replace(value=numbers[-1].to(rest.unit).value + rest.value)
                    unit = word.unit
                    shape.pop()
        elif word.kind in ("other", "scale"):
            if not token.isalpha() or token in ("minus", "negative"):
                return None
            words.add(stem(token))
            preamble |= not numbers
        elif word.kind != "filler" and not (token == "+" and not after_number):
            shape.append(word.kind)
    if words and shape[-1:] in (["or"], ["and"]):
        if text.endswith("er"):  # "5 or bigger" is open, at an end that is not known.
            return None
        shape.pop()  # "1 car or van"
    if preamble and shape == ["N"]:
        return None  # "Wave 2" and "Day 3" name something.
    return " ".join(shape), numbers, Span(0, 0, unit=unit, words=frozenset(words), decimal=mark)


def stem(word: str) -> str:
    return word.removesuffix("s")[:4]


def _phrase(text: str, decimal: str, language: _Vocabulary) -> Span | None:
    if not (scanned := _scan(text, decimal, language)):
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
    if low.unit == high.unit == "hours" and high.converted and high.value == 0:
        high = high._replace(value=24)  # Midnight.
    if low.scale == 1 and low.value <= high.value:  # $10-20k, but not 500-1K.
        low = low._replace(scale=high.scale)
    if match["loss"]:
        low = _Number(-math.inf, 1)
    low_out = "above" in (match["start"] or "") or match["link"] == "below "
    return _between(low, high, span, low_out, match["end"] == "below ")


def _between(low: _Number, high: _Number, span: Span, low_out: bool, high_out: bool) -> Span | None:
    if (factor := ratio(low.unit, high.unit)) and factor != 1:
        low, high = (x.to(high.unit if factor > 1 else low.unit) for x in (low, high))
        span = span._replace(unit=low.unit)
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
        converted=low.converted or high.converted,
    )


def is_open_end(text: str) -> bool:
    """Whether a cell in a column of bounds says "no bound", as inf and "or more" do."""
    word = _look_up(tidy(text).lstrip("+-") or text)
    return word.value == math.inf or word.kind in ("or_more", "below", "at_most")


def unit_named(text: str) -> str:
    """The unit that a word such as "mins" stands for, if any."""
    return _look_up(tidy(text)).unit


def starts_with_noun(text: str) -> bool:
    """Whether a label opens as "Population 16+" does, and "Under 16" does not."""
    firsts = [(x, x.tokens.match(tidy(text))) for x in _vocabularies()]
    words = [language.words.get(match[0]) for language, match in firsts if match]
    return text[:1].isalpha() and all(not word or word.kind == "filler" for word in words)


def _look_up(phrase: str) -> _Word:
    return next((x.words[phrase] for x in _vocabularies() if phrase in x.words), _Word("other"))
