"""In a table whose bins run down: which rows are header, data, section titles or footnotes."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np

from binstan.common.errors import InputError
from binstan.reading.grid import (
    MAX_LABELS,
    Column,
    Grid,
    combine,
    first_rows,
    is_gap,
    limit,
    sample,
)
from binstan.reading.labels.grammar import is_open_end, starts_with_noun
from binstan.reading.labels.meanings import Meanings, role_of, says_no_bound
from binstan.reading.layout.headers import Header
from binstan.reading.numerals import cell_number, is_number
from binstan.reading.request import Request
from binstan.reading.words import BLANKS
from binstan.tables.numbers import Flags, Floats, Ints
from binstan.tables.spans import Span

_PERIOD = re.compile(r"(?:19|20)\d\d(?: ?[-/–] ?(?:19|20)?\d\d)?")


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


class Body(NamedTuple):
    header: Header
    # Every row after the header that is not blank and that `rows` allows.
    rows: Ints
    numeric: list[int]


def find_body(request: Request, bins: list[int], is_bin: Flags) -> Body:
    grid = request.grid
    allowed = grid.select(request.options.rows)
    labels = grid.columns[bins[0]]
    others = [column for column in range(len(grid.columns)) if column not in bins]
    rows = sample(is_bin & allowed)
    if not len(rows):  # Go on, so that the error names a label.
        rows = sample(allowed & labels.filled & (grid.fill >= np.median(grid.fill[allowed])))[1:]
    if not len(rows):
        raise InputError("The table is empty: there is no bin under the header.")
    numeric = [column for column in others if _is_numeric(grid.columns[column].take(rows))]
    has_number = np.any([grid.columns[column].numeric[rows] for column in numeric], axis=0)
    first = int(rows[np.argmax(has_number)] if numeric else rows[0])
    above = [row for row in range(max(first - 5000, 0), first) if grid.fill[row]]
    candidates = [row for row in above if not is_bin[row]]
    if numeric:
        end, numbering = _header_over_numbers(grid, candidates, labels, numeric)
    else:
        end, numbering = _header_over_text(grid, candidates, labels, int(grid.fill[first])), None
    end = max(end, grid.names - 1)
    heading = [row for row in above if row <= end and row != numbering]
    allowed[: end + 1] = False
    keep = allowed if grid.names and len(grid.columns) == 1 else allowed & (grid.fill > 0)
    return Body(Header(grid, heading, numeric), np.flatnonzero(keep), numeric)


def _is_numeric(column: Column) -> bool:
    return bool(column.numeric.any() and 2 * column.numeric.sum() >= (~column.gap).sum())


def _header_over_numbers(
    grid: Grid, rows: list[int], labels: Column, numeric: list[int]
) -> tuple[int, int | None]:
    """The header's last row, and any row of it that only numbers the columns."""
    end, numbering, complete = -1, None, False
    for row in rows:
        cells = [grid.columns[column][row] for column in numeric]
        values = [x for x in map(cell_number, cells) if x == x]
        words = [x for x in cells if x.lower() not in BLANKS and np.isnan(cell_number(x))]
        role = role_of(labels[row]) if labels[row] else "unknown"
        if role in ("total", "non-answer") and end >= 0 and (values or complete):
            continue
        distinct = len(set(values)) == len(values) == len(cells) - len(words)
        years = distinct and all(1900 <= x <= 2100 and x % 1 == 0 for x in values)
        counts_up = len(values) > 1 and values == list(
            range(int(values[0] != 0), len(values) + int(values[0] != 0))
        )
        if any(any(map(str.isalpha, x)) or x == "%" for x in words) and (
            years or len(words) >= len(values)
        ):
            end, complete = row, len(set(cells) - {""}) == len(cells)
        elif values and ((years and not complete) or (counts_up and end < 0)):
            end, complete = row, True
        elif counts_up and len(values) > 2 and not labels[row]:
            end = numbering = row
    return end, numbering


def _header_over_text(grid: Grid, rows: list[int], labels: Column, fill: int) -> int:
    """With only text beneath, the header is the first full row that does not read like a title."""
    rows = [row for row in rows if labels[row] and role_of(labels[row]) != "non-answer"]
    blank = np.flatnonzero(grid.fill[: max(rows, default=0)] == 0)
    rows = [row for row in rows if row > blank.max(initial=-1)]
    once = [row for row in rows if (labels.codes == labels.codes[row]).sum() == 1] or rows[:1]
    full = [row for row in once if grid.fill[row] >= fill]
    plain = [
        row for row in full if fill > 1 or not (labels[row].count(" ") > 1 or ":" in labels[row])
    ]
    return plain[0] if plain else (full or once or [-1])[-1]


def counted_rows(grid: Grid, rows: Ints, is_bin: Flags, labels: Column, counts: list[int]) -> Flags:
    """Which rows are data, where the counts are in these columns."""
    cells = [grid.columns[column] for column in counts]
    number = np.any([column.numeric[rows] for column in cells], axis=0)
    gaps = np.all([column.gap[rows] for column in cells], axis=0)
    footnote = (rows > rows[number].max(initial=-1)) & labels.numeric[rows] & ~gaps
    for index in np.flatnonzero(footnote):  # Such as: 1,"Estimates are final."
        footnote[index] = any(" " in column[rows[index]] for column in cells)
    # A suppressed count under an unknown label is kept, so that it is listed as left out.
    marked = gaps & ~number & ~labels.gap[rows] & (rows <= rows[number].max(initial=-1) + 1)
    for index in np.flatnonzero(marked & ~is_bin[rows]):
        marked[index] = any(column[rows[index]].lower() not in BLANKS for column in cells)
    return number | (is_bin[rows] & ~footnote) | marked


def respondent_rows(grid: Grid, rows: Ints, is_bin: Flags) -> Flags:
    """Which rows are respondents: all but the footnotes and totals at the end."""
    keep = np.ones(len(rows), dtype=bool)
    apart = np.flatnonzero(np.diff(rows) > 1)
    for index in range(len(rows) - 1, 0, -1):
        row = rows[index]
        first = grid.columns[0]
        role = role_of(first[row]) if first[row] else "unknown"
        is_new = first.codes[row] not in first.codes[:row][-50:]
        summary = is_new and role in ("total", "statistic", "note")
        alone = grid.fill[row] == 1 and first.filled[row] and not is_bin[row]
        prose = first[row].count(" ") > 2 and (len(grid.columns) > 1 or (apart < index).any())
        if not (summary or (alone and prose)):
            break
        keep[index] = False
    return keep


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


def headings_like_bins(request: Request, bins: list[int], is_bin: Flags) -> list[int]:
    """Rows that only read as bins: "2021" over a block, or "Age 16+" over "Workers" or "2022"."""
    grid, labels = request.grid, request.grid.columns[bins[0]]
    alone = np.flatnonzero(is_bin & (grid.fill == 1))
    if len(bins) > 1 or not (full := np.flatnonzero(is_bin & (grid.fill > 1))).size:
        return []
    by_year = _PERIOD.fullmatch(labels[full[-1]])
    rows = [row for row in alone.tolist() if not by_year and _PERIOD.fullmatch(labels[row])]
    top, below = int(full[0]), full[1:50]
    counts = [x[top] for x in grid.columns[bins[0] + 1 :] if x.numeric[below].any()]
    worded = all(x.isalpha() or not (is_number(x) or is_gap(x)) for x in counts)
    named = worded or all(map(_PERIOD.fullmatch, counts))
    word = labels[top].partition(" ")[0]
    is_own = starts_with_noun(labels[top]) and not any(word in labels[row] for row in below)
    is_own |= worded and not by_year and bool(_PERIOD.fullmatch(labels[top]))
    is_first = not (grid.fill[:top] >= grid.fill[top]).any()
    return rows + [top] * bool(counts and named and is_own and is_first)


def subtotal_sections(labels: Column, is_bin: Flags) -> tuple[Column, Flags] | None:
    """For blocks that start with a subtotal, as in "Male:", each row's block and the starts."""
    heads = labels.where(lambda text: role_of(text) == "unknown") & ~is_bin
    heads &= np.append(is_bin[1:], False)
    names = [labels[row].rstrip(":") for row in np.flatnonzero(heads)]
    codes = np.cumsum(heads)
    if len(set(names)) < 2 or not codes[is_bin].all():
        return None
    return Column.of(codes, ["", *names]).take(slice(None)), heads
