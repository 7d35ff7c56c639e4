"""The distinct labels of a layout, read with the file's decimal mark and put in order."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from binstan.reading.grid import Column, combine, first_rows
from binstan.reading.labels.meanings import Meaning, role_of
from binstan.reading.layout.body import bound
from binstan.reading.layout.roles import Layout
from binstan.reading.numerals import doubt, is_number, shown_marks
from binstan.reading.request import Request
from binstan.tables.numbers import Ints, plain
from binstan.tables.spans import Span, name_bounds, span_of_bounds


class Entry(NamedTuple):
    text: str
    meaning: Meaning
    # Whether `--label` gave the meaning, so that it may join another label's bin.
    mapped: bool = False


def decimal_marks(layout: Layout, columns: Iterable[int]) -> tuple[str, str]:
    """The decimal mark of the labels, and that of the numbers in these columns."""
    grid, options, meanings, _ = layout.request
    if options.decimal:
        return options.decimal, options.decimal
    cells = [text for column in columns for text in grid.columns[column].distinct(layout.rows)]
    shown, doubtful = shown_marks(x for x in cells if not x.isdecimal() and is_number(x))
    labels = [text for column in layout.bins for text in column.texts]
    labels = [
        text for text in labels or [x.label for x in layout.counts] if not meanings.given(text)
    ]
    spans = {x: span for x in labels if isinstance(span := meanings.either(x), Span)}
    hints = {span.decimal for span in spans.values()} - {"", "proven"}
    worded = [text for text, span in spans.items() if span.decimal != "proven"]
    in_labels, doubtful_label = shown_marks(worded)
    if doubtful_label and not in_labels:  # 500-1.000 runs upwards under one mark only.
        fits = {x for x in ".," if all(isinstance(meanings.of(text, x), Span) for text in worded)}
        in_labels = fits if len(fits) == 1 else set()

    def settle(number: str, own: set[str], other: set[str], hint_first: bool) -> str:
        # Words only ever confirm thousands: "1.000 to 2.000" may be a careless translation.
        as_thousands = "," if "." in number else "."
        hinted = hints if hints == {as_thousands} else set()
        usual = {"."} if "," in number and grid.separator != ";" and "," not in hints else set()
        for marks in (own, hinted, other, usual) if hint_first else (own, other, hinted, usual):
            if len(marks) == 1 or not number:
                return min(marks or {"."})
        raise doubt(number, _place_of(layout, number))

    return (
        settle(doubtful_label, in_labels, shown if grid.separator else set(), True),
        settle(doubtful, shown if grid.separator else set(), in_labels, False),
    )


def _place_of(layout: Layout, number: str) -> str:
    grid = layout.request.grid
    for index, column in enumerate(grid.columns):
        for row in layout.rows[column.where(lambda text: number in text)[layout.rows]][:1]:
            return f"Row {grid.number(row)}, column {layout.header.show(index)}"
    return "In the header"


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
        found = dict(zip(distinct, meanings.together(distinct, decimal), strict=True))
        found |= _open_ends(found, request.options.edges)
        entries = [_of_label(text, found[text], meanings.given) for text in texts]
    named = set(map(str.casefold, request.setting_columns().values()))  # As a row for the mean is.
    rows = {x for x in entries if x.meaning == "unknown" and x.text.casefold() in named}
    entries = [Entry(x.text, "statistic") if x in rows else x for x in entries]
    ordered = sorted(set(entries), key=_order)
    rank = {entry: index for index, entry in enumerate(ordered)}
    ranks = np.array([rank[entry] for entry in entries], dtype=np.intp)
    return ordered, ranks[codes], ranks[len(ranks) - len(listed) :]


def _open_ends(found: dict[str, Meaning], edges: str | None) -> dict[str, Meaning]:
    """The "More" of a spreadsheet's histogram and the "pan" under sieves hold what is left."""
    values = [x.low for x in found.values() if isinstance(x, Span) and x.single]
    if not values or edges not in ("upper", "lower"):
        return {}
    rest = Span(max(values), math.inf) if edges == "upper" else Span(-math.inf, min(values))
    return {text: rest for text, meaning in found.items() if meaning == "rest"}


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
        return Entry(name_bounds(low, high), span_of_bounds(low, high))
    if given := request.meanings.given(text):
        return Entry(*given, mapped=True)
    return Entry(text, "unknown" if (role := role_of(text)) == "rest" else role)


def _order(entry: Entry) -> tuple[object, ...]:
    span = entry.meaning
    if isinstance(span, Span):
        return 0, span.low, span.high, span.low_out, not span.high_out, entry.mapped, entry.text
    return 1, span, entry.text, entry.mapped
