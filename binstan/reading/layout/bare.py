"""Bins given as bare numbers: two columns of bounds, or one of values."""

from itertools import pairwise

import numpy as np

from binstan.common.errors import InputError, Remedy
from binstan.common.spelling import option
from binstan.reading import sense
from binstan.reading.grid import Grid, combine, is_gap
from binstan.reading.labels.grammar import is_open_end
from binstan.reading.labels.headings import is_only, says, words_for
from binstan.reading.labels.meanings import role_of, spoken
from binstan.reading.layout.headers import Header, header_of
from binstan.reading.numerals import cell_number, is_number, is_padded
from binstan.reading.request import Request
from binstan.tables.numbers import Ints
from binstan.tables.spans import Span


def named_bounds(request: Request, rows: Ints, free: list[int], labelled: list[int]) -> list[int]:
    """Two columns headed lower and upper, unless they are extremes or the counts' interval."""
    grid = request.grid
    for row in header_of(request).rows:
        lowers, uppers = (_headed(grid, row, free, end) for end in ("lower", "upper"))
        for pair in [
            [lowers[x], uppers[x]] for x in lowers if uppers.get(x, lowers[x]) != lowers[x]
        ]:
            below = rows[rows > row]
            cells = [text for i in pair for text in grid.columns[i].distinct(below)]
            cells = [text for text in cells if not is_gap(text)]
            numeric = 2 * sum(is_number(x) or is_open_end(x) for x in cells) >= len(cells) > 0
            agree = not labelled or _agree(request, below, labelled[0], pair[0])
            if numeric and agree and not _are_extremes(grid, row, below, pair):
                return [] if _later_header(grid, row, below) else pair
    return []


def _later_header(grid: Grid, row: int, rows: Ints) -> int | None:
    """A header of another width, after this one's numbers, that most of the rows lie under."""
    is_over_numbers = ~grid.has_number[:-1] & grid.has_number[1:] & (np.diff(grid.fill) == 0)
    later = np.flatnonzero(is_over_numbers & (grid.fill[1:] > 1))
    later = later[later > rows.min(initial=grid.height)]
    end = int(later[grid.fill[later] != grid.fill[row]].min(initial=grid.height))
    return end if 2 * (rows > end).sum() > len(rows) else None


def _are_extremes(grid: Grid, row: int, below: Ints, pair: list[int]) -> bool:
    """A minimum and a maximum stand beside other statistics, and most of their ranges overlap."""
    if not any(says(x, "statistic") for x in grid.row(row)):
        return False
    ranges = np.unique(np.transpose([grid.columns[i].numbers()[below] for i in pair]), axis=0)
    low, high = ranges[np.isfinite(ranges).all(axis=1)].T
    middle = np.median((low + high) / 2) if len(low) else np.nan
    return bool(2 * ((low < middle) & (middle < high)).sum() > len(low))


def _headed(grid: Grid, row: int, columns: list[int], end: str) -> dict[str, int]:
    """Columns headed as this end of a bin, by the rest of the heading: "age" for age_min."""
    found: dict[str, int] = {}
    for column in columns:
        cell = grid.columns[column][row]
        if len(cell) < 40 and says(cell, end) and not says(cell, "percent", "statistic"):
            rest = words_for(end, "bound").sub("", spoken(cell)).strip()
            found.setdefault("" if rest == spoken(cell) else rest, column)
    return found


def _agree(request: Request, rows: Ints, labels: int, lower: int) -> bool:
    columns = request.grid.columns
    spans = [request.meanings.either(columns[labels][row]) for row in rows]
    near = [
        abs(span.low - cell_number(columns[lower][row])) <= 1
        for span, row in zip(spans, rows, strict=True)
        if isinstance(span, Span)
    ]
    return 2 * sum(near) >= len(near)


def numbers_as_bins(request: Request, rows: Ints, free: list[int]) -> list[int]:
    """With no labels anywhere, the column or two that stand for the bins; none in doubt."""
    grid, header = request.grid, header_of(request)
    rows = rows[grid.has_number[rows] & ~np.isin(rows, header.rows)]
    if not len(rows):
        return []
    if header.rows and (later := _later_header(grid, header.rows[0], rows)):
        raise InputError(
            f"Row {grid.number(later)} starts a table with other columns.",
            Remedy({"rows": f"{grid.number(later)}-"}, "to read that one"),
            hint=f"{option('rows')} chooses any others.",
        )
    used = [i for i in free if grid.columns[i].filled[rows].any()]
    lone_heading = rows[0] and grid.fill[rows[0] - 1] == 1 < len(used)
    whole = all(x.isdigit() for i in used for x in grid.columns[i].distinct(rows) if x)
    if lone_heading and whole and grid.separator == "," and not request.options.separator:
        raise InputError(
            f"Row {grid.number(rows[0])} has more cells than its heading.",
            Remedy({"separator": "tab"}, "if the commas are inside numbers"),
            Remedy({"separator": ","}, "if they part columns"),
        )
    if at_most := [i for i in used[:-1] if is_only(header.name(i), "at most")]:
        return at_most[:1]
    numeric = [i for i in used if grid.columns[i].numeric[rows].mean() > 0.5]
    words = [i for i in used if i not in numeric]
    for low, high in pairwise(numeric[:3]):
        if len(used) > 2 and _are_bounds(*(grid.columns[i].numbers()[rows] for i in (low, high))):
            return [low, high]
    found = _values(request, header, rows, numeric, words) if numeric else []
    if not found or len(numeric) == 1 or request.options.edges or request.options.cumulative:
        return found
    cells = grid.columns[found[0]]
    if any(role_of(x) == "rest above" for x in cells.distinct(rows) if not is_number(x)):
        return found  # A last row "More" says that each number ends a bin.
    run = sense.first_run([cells[row] for row in rows])
    beside = grid.columns[numeric[-1]].numbers()[rows]
    are_levels = len(run) == len(beside) > 3 and run.max() < 1 and sense.are_quantiles(run, beside)
    return [] if are_levels or (sense.direction(run) and sense.name_classes(run)) else found


def _are_bounds(low: np.ndarray, high: np.ndarray) -> bool:
    """Whether each row starts where the one before it ends."""
    gaps, widths = low[1:] - high[:-1], (high - low)[:-1]
    return bool(
        len(gaps) > 1 and widths.any() and ((gaps >= 0) & (gaps <= 1) & (widths >= 0)).all()
    )


def _are_crossed(columns: list[Ints]) -> bool:
    """Whether there is one row for each combination of keys, as in a table of counts."""
    repeating = [x for x in columns if 1 < len(np.unique(x)) < len(x)]
    return len(repeating) > 1 and combine(*repeating).max() + 1 == len(repeating[0])


def _values(
    request: Request, header: Header, rows: Ints, numeric: list[int], words: list[int]
) -> list[int]:
    columns = request.grid.columns
    # An identifier is never what was measured.
    ids = [i for i in numeric if says(header.name(i), "id") or is_padded(columns[i].distinct(rows))]
    if not (numeric := [i for i in numeric if i not in ids or header.role(i)]):
        return []
    keys = [i for i in numeric if says(header.name(i), "key")]
    unheaded = [i for i in numeric if not header.name(i)]
    index = [i for i in unheaded if sense.is_index(columns[i].numbers()[rows[:300]], fewest=1)]
    if request.options.edges or request.options.cumulative:
        counted = [i for i in numeric if is_only(header.name(i), "count", "counted", "percent")]
        found = [i for i in numeric if i not in keys + counted]
        is_distinct = len(columns[numeric[0]].distinct(rows)) == len(rows)
        if is_distinct and numeric[0] in keys and len(found) > 1 and not counted:
            return []  # Its heading says that it names tables, but its cells could be the edges.
        # Rows may come in any order. But where each has a name, only an order shows edges.
        at = (found or numeric)[0]
        is_named = any(len(columns[i].distinct(rows)) == len(rows) for i in words)
        cells = [columns[at][row] for row in rows]
        return [at] * (sense.are_edges(cells) if is_named else not sense.are_years(cells))
    if any(says(header.name(i), "lower", "upper") for i in numeric[:-1]):
        return []  # Which end of its bin each number is, only `edges` can say.
    crossed = _are_crossed([columns[i].codes[rows] for i in ids + words])
    if len(numeric) == 1 and not words and not crossed:
        return [] if ids and header.role(numeric[0]) in ("count", "counted") else numeric
    rest = [i for i in numeric if i not in keys + index]
    counts = [i for i in rest if header.role(i) in ("count", "counted", "percent", "cumulative")]
    values = [i for i in rest if header.role(i) in ("", "value")]
    first = columns[numeric[0]].numbers()[rows]
    is_tally = np.nanmin(first) == 0 and len(set(first)) == len(first) > np.nanmax(first) / 3
    if counts or request.value("count"):
        if any(len(set(columns[i].distinct(rows)) - {""}) == len(rows) > 1 for i in words):
            return []  # The numbers may only be codes for these words.
        if is_tally and not values and counts[:1] == numeric[:1] and not words:
            # "Number of accidents", then "Number of drivers".
            values = counts[:1] if len(counts) > 1 or request.value("count") else []
        values = values or [i for i in keys + index if not says(header.name(i), "period")]
        return values if len(values) == 1 else []
    if len(values) == 2 and header.role(values[1]) == "value":
        return values[:1]
    # Text that repeats, or that is headed as a name, cannot be the labels of these numbers.
    if len(rest) == 1 and header.name(rest[0]) and not crossed:
        labels = [i for i in words if 2 * len(columns[i].distinct(rows)) > len(rows)]
        if all(says(header.name(i), "key") for i in labels):
            return rest
    alone = len(numeric) == 2 or bool(header.name(numeric[0]))
    usable = len(numeric) > 1 and numeric[0] < min(words, default=np.inf) and numeric[0] not in keys
    return numeric[:1] if is_tally and alone and usable else []
