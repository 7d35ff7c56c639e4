"""What each label of a file means: a bin, or a reason why it is not one."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Literal

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.labels.grammar import MAX_LABEL, parse_label, stem, tidy
from binstan.reading.labels.shorthand import in_company
from binstan.reading.numerals import cell_number, typed
from binstan.reading.options import ReadOptions, listed
from binstan.reading.words import BLANKS, FORMULA_ERROR, LANGUAGES, NO_NUMBER, in_any_language
from binstan.tables.numbers import plain
from binstan.tables.spans import Span, name_bounds, span_of_bounds

Role = Literal[
    "total",
    "statistic",
    "non-answer",
    "note",
    "ignored",
    "date",
    "rest above",
    "rest below",
    "unknown",
]
Meaning = Span | Role

_ROLES: tuple[Role, ...] = ("non-answer", "note", "total", "statistic", "rest above", "rest below")
_MONTHS = {
    name: number
    for language in LANGUAGES.values()
    for number, names in enumerate(language["months"], 1)
    for name in names.split("|")
}
_MONTH = rf"({'|'.join(_MONTHS)})\.?"
_DATE = re.compile(
    rf"(\d\d?)\.?[- /]{_MONTH}(?:[- /]\d+)?|{_MONTH}[- /](\d\d?)|"
    r"\d{4}-\d\d-\d\d(?:[ t].*)?|\d\d?([/.])\d\d?\5(?:\d\d){1,2}"
)
# A bin, then what kind of number it has, as in "0 to 10000 euro - Amount".
WITH_KIND = re.compile(
    rf"(.*\d.*?)(?: [-–]|[:,;]) ((?:{in_any_language('headers', 'count', 'amount')})(?: \D*)?)",
    re.I,
)


@cache
def _pattern(role: str) -> re.Pattern[str]:
    return re.compile(in_any_language("roles", role))


def spoken(text: str) -> str:
    """Only the words of a text, in lower case."""
    return " ".join(re.findall(r"[^\W_]+|%", text.casefold()))


def role_of(text: str) -> Role:
    """Why a text that is no bin is in the table."""
    text = tidy(text[:MAX_LABEL])
    words = spoken(re.sub(r"^-?\d+\W+(?=[a-z])| ?[(\[]\d[)\]]$", "", text))
    if text in BLANKS or text == ".":
        return "non-answer"
    if FORMULA_ERROR.fullmatch(text):
        return "unknown"
    if text.lstrip("+-") in ("inf", "infinity", "∞"):
        return "rest below" if text[0] == "-" else "rest above"
    if _DATE.fullmatch(text):
        return "date"
    if text.startswith(("©", "#")):
        return "note"
    return next((role for role in _ROLES if _pattern(role).fullmatch(words)), "unknown")


def says_no_bound(text: str) -> bool:
    return bool(_pattern("no bound").fullmatch(spoken(text)))


def undo_date(text: str) -> str:
    """The range that a spreadsheet most likely made this date from."""
    if (match := _DATE.fullmatch(tidy(text))) and (month := match[2] or match[3]):
        low, high = sorted([_MONTHS[month], int(match[1] or match[4])])
        return f"{low}-{high}"
    if match := re.match(r"(\d{4})-(\d\d)-(\d\d)", text):
        year, number, day = map(int, match.groups())
        # 5-9 becomes a day of the current year, but 2-50 becomes 1 February 1950.
        low, high = sorted([number, year % 100 if day == 1 and year < 2000 else day])
        return f"{low}-{high}"
    return "LOW-HIGH"


def _read(text: str, decimal: str) -> Meaning:
    if NO_NUMBER.fullmatch(text):
        return "non-answer"
    if len(text) > MAX_LABEL:
        return role_of(text)
    is_bare = text[-1:].isdigit() and text[0] not in "$£€±"
    if is_bare and math.isfinite(x := cell_number(text, decimal)):
        return span_of_bounds(x, x)
    if match := WITH_KIND.fullmatch(text):
        return _read(match[1], decimal)
    role = role_of(text)
    span = parse_label(text, decimal)
    # "Median (2016-2020)" is no bin, but "Below average (0-4)" is.
    is_range = span and not (span.single or _starts_with_role(text))
    if span and (role == "unknown" or (role == "statistic" and is_range)):
        return span
    if role == "unknown":
        words = spoken(tidy(text))
        if _pattern("no income").fullmatch(words):
            return Span(-math.inf, 0)
        if _pattern("loss").fullmatch(words):
            return Span(-math.inf, 0, high_out=True)
        if match := _pattern("none of").fullmatch(words):
            return Span(0, 0, words=frozenset([stem(match[match.lastindex or 0])]))
    return role


def _starts_with_role(text: str) -> bool:
    return role_of(tidy(text).split()[0]) != "unknown"


def key_of(text: str) -> str:
    """Spellings that are the same label to `label` and `ignore`."""
    number = cell_number(text)
    return tidy(text) if math.isnan(number) else plain(number)


class Meanings:
    """The grammar, with an agency's codes and the user's `label` and `ignore` on top.

    `codes` gives the words that stand for each regular expression. A code's label may follow it.
    """

    def __init__(self, options: ReadOptions, codes: Mapping[str, str] | None = None) -> None:
        self._codes = codes or {}
        self._ignored = set(map(key_of, listed(options.ignore)))
        self._given = {
            key_of(label): _target(label, meaning, options.decimal or ".")
            for label, meaning in _pairs(options.label)
        }
        # With a codebook, a number that it lacks is an unknown code rather than a value.
        self.is_codebook = sum(not math.isnan(cell_number(key)) for key in self._given) > 1
        self._known: dict[tuple[str, str], Meaning] = {}

    def given(self, text: str) -> tuple[str, Meaning] | None:
        """The label and meaning that the options give a text."""
        if not (self._ignored or self._given):
            return None
        key = key_of(text)
        return (text, "ignored") if key in self._ignored else self._given.get(key)

    def codebook(self) -> list[str]:
        return list(self._given) if self.is_codebook else []

    def of(self, text: str, decimal: str = ".") -> Meaning:
        if (text, decimal) not in self._known:
            if given := self.given(text):
                meaning = given[1]
            elif self.is_codebook and not math.isnan(cell_number(text)):
                meaning = "unknown"
            else:
                matches = (
                    (re.fullmatch(f"(?:{code})(?::.*)?", text), x)
                    for code, x in self._codes.items()
                )
                meaning = _read(next((m.expand(x) for m, x in matches if m), text), decimal)
            self._known[text, decimal] = meaning
        return self._known[text, decimal]

    def either(self, text: str) -> Meaning:
        """The meaning while the decimal mark is not yet known."""
        meaning = self.of(text)
        return self.of(text, ",") if meaning == "unknown" else meaning

    def together(self, texts: Sequence[str], decimal: str | None = None) -> list[Meaning]:
        """Meanings of one column's labels. A strange word in only one of them may be anything."""
        company = " ".join(text[:MAX_LABEL] for text in texts[:200])
        texts = [x if x[-1:].isdigit() or self.given(x) else in_company(x, company) for x in texts]
        found = [self.of(text, decimal) if decimal else self.either(text) for text in texts]
        found = _signs_as_open_ends(texts, found)
        worded = [span for span in found if isinstance(span, Span) and span.words]
        uses = Counter(word for span in worded for word in span.words)
        lone = {span for span in worded if min(uses[word] for word in span.words) < 2}
        spans = [span for span in found[:200] if isinstance(span, Span)] if lone else []
        lone = {span for span in lone if not _fits_among(span, spans)}
        return ["unknown" if meaning in lone else meaning for meaning in found] if lone else found


def _fits_among(span: Span, spans: list[Span]) -> bool:
    """Whether a range adjoins the plain labels and overlaps none, as "1-99 kr" does "100-199"."""
    gaps = [max(x.low - span.high, span.low - x.high) for x in spans if not x.words]
    return not span.single and 0 <= min(gaps, default=-1) <= span.high_step


def _signs_as_open_ends(texts: Sequence[str], found: list[Meaning]) -> list[Meaning]:
    """Before 21-34, "-20" is up to 20; and after 50-59, "+60" is 60 and up."""
    signed = [i for i, text in enumerate(texts) if text.startswith(("-", "–", "+"))]
    for index in signed if len(signed) <= 3 else ():
        span = found[index]
        others = [x for i, x in enumerate(found) if isinstance(x, Span) and i not in signed]
        if not (isinstance(span, Span) and span.single) or all(x.single for x in others):
            continue
        if span.low < 0 and 0 <= min(x.low for x in others) + span.low <= span.low_step:
            found[index] = span._replace(low=-math.inf, high=-span.low)
        elif span.low > 0 and 0 <= span.low - max(x.high for x in others) <= span.low_step:
            found[index] = span._replace(high=math.inf)
    return found


def _pairs(given: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(given, dict):
        for label, meaning in given.items():
            yield typed(label) if isinstance(label, float) else str(label), meaning
        return
    for item in listed(given):
        # The "=" that parts the two is the first that is not the end of <= or >=.
        if not (match := re.fullmatch(r"(.*?)(?<![<>])=(.+)", item)):
            raise InputError(f"{option('label')} {item!r} must have the form 'LABEL=2-50'.")
        yield match[1].strip(), match[2].strip()


def _target(label: str, meaning: Any, decimal: str) -> tuple[str, Meaning]:
    if isinstance(meaning, list) and len(meaning) == 2:
        low, high = (
            end * math.inf if bound is None or math.isnan(bound) else bound
            for end, bound in zip((-1, 1), meaning, strict=True)
        )
        if low <= high and low < math.inf and high > -math.inf:
            return name_bounds(low, high), span_of_bounds(low, high)
    elif not isinstance(meaning, list):
        text = meaning if isinstance(meaning, str) else typed(meaning)
        found = _read(text, decimal)
        if isinstance(found, Span) or found in ("non-answer", "total", "statistic"):
            return text, found
    raise InputError(
        f"{option('label')} cannot read {meaning!r}, the meaning of {label!r}. Write a bin such as "
        f"2-50, 0, <10 or 5+, or leave the label out with {option('ignore', label)}."
    )
