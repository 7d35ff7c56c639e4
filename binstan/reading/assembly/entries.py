"""The distinct labels of a layout, read with the file's decimal mark and put in order."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from binstan.common.errors import Location
from binstan.reading.grid import Column, combine, first_rows, is_gap
from binstan.reading.labels.headings import says
from binstan.reading.labels.meanings import Meaning, role_of
from binstan.reading.labels.shorthand import decades
from binstan.reading.layout.body import bound
from binstan.reading.layout.roles import Layout
from binstan.reading.numerals import doubt, is_number, shown_marks
from binstan.reading.options import ReadOptions
from binstan.reading.request import Request
from binstan.tables.numbers import Ints, plain
from binstan.tables.spans import Span, name_bounds, span_of_bounds


class Entry(NamedTuple):
    text: str
    meaning: Meaning
    # Whether `label` gave the meaning, so that it may join another label's bin.
    mapped: bool = False


def decimal_marks(layout: Layout, columns: Iterable[int]) -> tuple[str, str]:
    """The decimal mark of the labels, and that of the numbers in these columns."""
    grid, options, meanings = layout.request[:3]
    if options.decimal:
        return options.decimal, options.decimal
    cells = [grid.columns[column].distinct(layout.rows) for column in columns]
    shown, doubtful = shown_marks(
        x for nearby in cells for x in nearby if not x.isdecimal() and is_number(x)
    )
    labels = [text for text in layout.texts() if not meanings.given(text)]
    shares = all(x.measure == "percentages" for x in layout.counts)
    has_points = grid.separator == "," or len(grid.columns) == 1
    spans = {x: span for x in labels if isinstance(span := meanings.either(x), Span)}
    hints = {span.decimal for span in spans.values()} - {"", "proven"}
    worded = [text for text, span in spans.items() if span.decimal != "proven"]
    in_labels, doubtful_label = shown_marks(worded)
    if doubtful_label and not in_labels:  # 500-1.000 runs upwards under one mark only.
        fits = {x for x in ".," if all(isinstance(meanings.of(text, x), Span) for text in worded)}
        in_labels = fits if len(fits) == 1 else set()

    def settle(number: str, nearby: set[str], other: set[str], texts: list[str]) -> str:
        # Words only ever confirm thousands: "1.000 to 2.000" may be a careless translation.
        as_thousands = "," if "." in number else "."
        hinted = hints if hints == {as_thousands} else set()
        usual = {"."} if "," in number and grid.separator != ";" and "," not in hints else set()
        if (
            "." in number
            and has_points
            and (_are_fractions(texts) or (shares and texts is not labels))
        ):
            usual = {"."}
        for marks in (
            (nearby, hinted, other, usual) if texts is labels else (nearby, other, hinted, usual)
        ):
            if len(marks) == 1 or not number:
                return min(marks or {"."})
        raise doubt(number, _place_of(layout, number))

    return (
        settle(doubtful_label, in_labels, shown if grid.separator else set(), labels),
        settle(
            doubtful,
            shown if grid.separator else set(),
            in_labels,
            next((x for x in cells if doubtful in "".join(x)), []),
        ),
    )


def _are_fractions(texts: list[str]) -> bool:
    """Whether these look like 50.819 and 23.407, rather than 1.200 and 850, or 1.000 and 2.000."""
    numbers = [text for text in texts if not is_gap(text) and role_of(text) == "unknown"]
    pointed = all(text in ("0", "100") or ("." in text and is_number(text)) for text in numbers)
    return pointed and not all(text.endswith("0") for text in numbers)


def _place_of(layout: Layout, number: str) -> Location:
    grid = layout.request.grid
    for index, column in enumerate(grid.columns):
        for row in layout.rows[column.where(lambda text: number in text)[layout.rows]][:1]:
            return Location(grid.number(row), layout.header.show(index))
    return Location(grid.number(max(layout.header.rows, default=0)))


def read_entries(layout: Layout, decimal: str) -> tuple[list[Entry], Ints, Ints]:
    """The entries, bins first and by edge; the entry of each label; those of a full codebook.

    A label is a row's where bins run down, and a column's where they run across.
    """
    request, meanings = layout.request, layout.request.meanings
    listed: list[str] = []
    if len(layout.bins) == 2:
        codes = combine(*(column.codes for column in layout.bins))
        lower, upper = layout.bins
        entries = [_of_bounds(request, lower[i], upper[i], decimal) for i in first_rows(codes)]
    else:
        labels = [x.label for x in layout.counts]
        column = layout.bins[0] if layout.bins else Column.of(np.arange(len(labels)), labels)
        listed = [*column.declared, *meanings.codebook()] if layout.respondents else []
        codes, texts = column.codes, column.texts + listed
        distinct = list(dict.fromkeys(texts))
        spelled = distinct
        if says(layout.variable, "age", "decade"):  # Elsewhere "20s" is twenty seconds.
            spelled = [x if meanings.given(x) else decades(x) for x in distinct]
        found = dict(zip(distinct, meanings.together(spelled, decimal), strict=True))
        found |= _open_ends(found, request.options)
        entries = [_of_label(text, found[text], meanings.given) for text in texts]
        entries = (
            entries if layout.respondents and not request.options.edges else _dilutions(entries)
        )
    named = set(map(str.casefold, request.setting_columns().values()))  # As a row for the mean is.
    rows = {x for x in entries if x.meaning == "unknown" and x.text.casefold() in named}
    entries = [Entry(x.text, "statistic") if x in rows else x for x in entries]
    ordered = sorted(set(entries), key=in_order)
    rank = {entry: index for index, entry in enumerate(ordered)}
    ranks = np.array([rank[entry] for entry in entries], dtype=np.intp)
    return ordered, ranks[codes], ranks[len(ranks) - len(listed) :]


def _open_ends(found: dict[str, Meaning], options: ReadOptions) -> dict[str, Meaning]:
    """The "More" of a spreadsheet's histogram and the "pan" under sieves hold what is left."""
    spans = [x for x in found.values() if isinstance(x, Span)]
    rests: dict[Meaning, Meaning] = {}
    if not spans or not {"rest above", "rest below"} & set(found.values()):
        return {}
    top, bottom = max(spans, key=lambda x: x.high), min(spans, key=lambda x: x.low)
    # Without edges, blank bins at the top may be part of the rest, so where it starts is unknown.
    if top.high < math.inf and (
        options.edges == "upper" or not (options.edges or options.blanks == "zero")
    ):
        rests["rest above"] = Span(top.high, math.inf, not top.high_out, unit=top.unit)
    if bottom.low > -math.inf and options.edges == "lower":
        rests["rest below"] = Span(-math.inf, bottom.low, high_out=True, unit=bottom.unit)
    return {text: rests[meaning] for text, meaning in found.items() if meaning in rests}


def _dilutions(entries: list[Entry]) -> list[Entry]:
    """In a series of doublings, 0.03 and 0.032 are two roundings of 1/32, and so are one bin."""
    ends = {
        x: x.meaning.high for x in entries if isinstance(x.meaning, Span) and x.meaning.high < 1
    }
    steps: dict[int, list[Entry]] = {}
    for entry, end in ends.items():
        half_steps = 2 * math.log2(end) if end > 0 else math.nan
        if end and not abs(half_steps - np.round(half_steps)) < 0.2:
            return entries
        steps.setdefault(round(half_steps) if end else 1, []).append(entry)
    twins: dict[Entry, Entry] = {}
    for same_step in [
        x for x in steps.values() if len({ends[y] for y in x}) > 1 and len(steps) > 2
    ]:
        widest, last = min(same_step, key=in_order).meaning, max(same_step, key=ends.__getitem__)
        assert isinstance(widest, Span)
        span = widest._replace(low=ends[last] if widest.single else widest.low, high=ends[last])
        twins |= dict.fromkeys(
            same_step, Entry(" or ".join(sorted(x.text for x in same_step)), span, True)
        )
    return [twins.get(entry, entry) for entry in entries]


def _of_label(
    text: str, meaning: Meaning, given: Callable[[str], tuple[str, Meaning] | None]
) -> Entry:
    if mapped := given(text):
        return Entry(*mapped, mapped=True)
    if isinstance(meaning, Span) and meaning.single and not meaning.unit and is_number(text):
        return Entry(plain(meaning.low), meaning)  # 1.0 and 1 are one value.
    return Entry(text, meaning)


def _of_bounds(request: Request, lower: str, upper: str, decimal: str) -> Entry:
    low, high = bound(lower, -math.inf, decimal), bound(upper, math.inf, decimal)
    text = lower or upper
    if math.isnan(low) or math.isnan(high):
        text = lower if math.isnan(low) else upper
    elif math.isfinite(low) or math.isfinite(high) or "inf" in (lower + upper).lower():
        text = name_bounds(low, high)
        if not request.meanings.given(text):
            return Entry(text, span_of_bounds(low, high))
    if given := request.meanings.given(text):
        return Entry(*given, mapped=True)
    return Entry(text, "unknown" if text == "#N/A" else role_of(text))


def in_order(entry: Entry) -> tuple[object, ...]:
    span = entry.meaning
    if isinstance(span, Span):
        return 0, span.low, span.high, span.low_out, not span.high_out, entry.mapped, entry.text
    return 1, span, entry.text, entry.mapped
