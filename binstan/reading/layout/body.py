"""In a table whose bins run down: which rows of its body are data, and which are titles."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np

from binstan.reading.blocks import PERIOD
from binstan.reading.grid import (
    MAX_LABELS,
    Column,
    Grid,
    combine,
    first_rows,
    limit,
)
from binstan.reading.labels.grammar import is_open_end
from binstan.reading.labels.meanings import Meanings, role_of, says_no_bound
from binstan.reading.numerals import cell_number, is_number
from binstan.reading.words import BLANKS
from binstan.tables.numbers import Flags, Floats, Ints
from binstan.tables.spans import Span


class Labels(NamedTuple):
    """A first reading of the bins of every row. `low` and `high` are by code, NaN if no bin."""

    codes: Ints
    low: Floats
    high: Floats

    @property
    def is_bin(self) -> Flags:
        return ~np.isnan(self.low)[self.codes]


def first_reading(columns: list[Column], meanings: Meanings) -> Labels:
    if len(columns) == 1:
        worded = (x for x in columns[0].texts if not is_number(x))
        limit(sum(1 for _ in islice(worded, MAX_LABELS + 1)), MAX_LABELS, "distinct labels")
        found = meanings.together(columns[0].texts)
        ends = [(x.low, x.high) if isinstance(x, Span) else (np.nan, np.nan) for x in found]
        return Labels(columns[0].codes, *np.array(ends).T)
    codes = combine(*(column.codes for column in columns))
    rows = first_rows(codes)
    low, high = (
        np.array([bound(column[row], end) for row in rows])
        for column, end in zip(columns, (-np.inf, np.inf), strict=True)
    )
    blank = np.array([all(x[row].lower() in BLANKS for x in columns) for row in rows])
    return Labels(codes, np.where(np.isnan(high) | blank, np.nan, low), high)


def bound(text: str, open_end: float, decimal: str = ".") -> float:
    """A cell in a column of bounds; NaN if it cannot be one."""
    number = cell_number(text, decimal)
    if number == number:
        return number
    if re.fullmatch("[$£€] ?-", text):  # Zero, in a spreadsheet's accounting format.
        return 0.0
    if text.startswith("#"):  # Whatever a broken formula stood for, it was not an open end.
        return np.nan
    if says_no_bound(text):
        return open_end
    if text.lower().lstrip("+-").startswith("inf") and is_open_end(text):
        return -np.inf if text.startswith("-") else np.inf
    return open_end if text.lower() in BLANKS or text == "." or is_open_end(text) else np.nan


def counted_rows(grid: Grid, rows: Ints, is_bin: Flags, labels: Column, counts: list[int]) -> Flags:
    """Which rows are data, where the counts are in these columns."""
    cells = [grid.columns[column] for column in counts]
    number = np.any([column.numeric[rows] for column in cells], axis=0)
    gaps = np.all([column.gap[rows] for column in cells], axis=0)
    # A suppressed count under an unknown label is kept, so that it is listed as left out.
    marked = gaps & ~number & ~labels.gap[rows] & (rows <= rows[number].max(initial=-1) + 1)
    for index in np.flatnonzero(marked & ~is_bin[rows]):
        marked[index] = any(column[rows[index]].lower() not in BLANKS for column in cells)
    return number | is_bin[rows] | marked


def respondent_rows(grid: Grid, rows: Ints) -> Ints:
    """The rows that are respondents: all but the totals and statistics at the end."""
    first, end = grid.columns[0], len(rows)
    while end > 1 and (text := first[rows[end - 1]]) and role_of(text) in ("total", "statistic"):
        if first.codes[rows[end - 1]] in first.codes[rows[: end - 1][-50:]]:
            break
        end -= 1
    return rows[:end]


def sections(grid: Grid, rows: Ints, is_bin: Flags, labels: Labels) -> list[list[Column]]:
    """For tables stacked under titles, the ways to name each row's table, the shortest first."""
    free = np.ones(grid.height, dtype=bool)
    free[rows] = False
    # A title may be a code and a name; one that comes back over each block is a heading.
    pairs = np.flatnonzero(
        free & (grid.fill == 2) & (2 * grid.fill < np.median(grid.fill[rows]) + 1)
    )
    texts = [" ".join(filter(None, grid.row(row))) for row in pairs]
    times = Counter(texts)
    is_title = grid.fill == 1
    is_title[pairs] = [times[text] == 1 for text in texts]
    titles = np.flatnonzero(free & is_title & ~is_bin)
    under = np.searchsorted(titles, rows) - 1
    if not len(titles) or under[is_bin[rows]].min(initial=0) < 0:
        return []
    low, high = np.full(len(titles), np.inf), np.full(len(titles), -np.inf)
    np.minimum.at(low, under[is_bin[rows]], labels.low[labels.codes[rows[is_bin[rows]]]])
    np.maximum.at(high, under[is_bin[rows]], labels.high[labels.codes[rows[is_bin[rows]]]])
    used, names = set(under.tolist()), []
    outer = inner = pending = ""
    start = end = np.nan
    for index, row in enumerate(titles):
        text = " ".join(filter(None, grid.row(row)))
        if index not in used:  # A title over further titles.
            pending = text
        elif pending or not inner or _overlap((start, end), (low[index], high[index])):
            outer, inner, pending = pending or outer, text, ""
            start, end = low[index], high[index]
        else:  # Its bins go on from those above, so it is a subheading within their table.
            start, end = min(start, low[index]), max(end, high[index])
        names.append((outer, inner))
    first, second = (
        Column.of(under.clip(0), x).take(slice(None)) for x in zip(*names, strict=True)
    )
    return [[second], [first], [first, second]]


def _overlap(a: tuple[float, float], b: tuple[float, float]) -> bool:
    return a[0] == b[0] or a[1] == b[1] or max(a[0], b[0]) < min(a[1], b[1])


def years_as_titles(grid: Grid, labels: Column, is_bin: Flags) -> list[int]:
    """Rows that only read as bins, as "2021" does over a block of other labels."""
    full = np.flatnonzero(is_bin & (grid.fill > 1))
    if not full.size or PERIOD.fullmatch(labels[full[-1]]):
        return []
    alone = np.flatnonzero(is_bin & (grid.fill == 1)).tolist()
    return [row for row in alone if PERIOD.fullmatch(labels[row])]


def subtotal_sections(labels: Column, is_bin: Flags) -> tuple[Column, Flags] | None:
    """For blocks that start with a subtotal, as in "Male:", each row's block and the starts."""
    heads = labels.where(lambda text: role_of(text) == "unknown") & ~is_bin
    heads &= np.append(is_bin[1:], False)
    names = [labels[row].rstrip(":") for row in np.flatnonzero(heads)]
    codes = np.cumsum(heads)
    if len(set(names)) < 2 or not codes[is_bin].all():
        return None
    return Column.of(codes, ["", *names]).take(slice(None)), heads
