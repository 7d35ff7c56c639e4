"""Which way a table lies, and which column or row holds its bins."""

import math
from itertools import pairwise

import numpy as np

from binstan.errors import InputError
from binstan.tables.across import across
from binstan.tables.down import down
from binstan.tables.grid import TOP, Grid, is_gap, sample
from binstan.tables.headers import Header, locate, role_in, says, shorten, words_for
from binstan.tables.labels import is_open_end
from binstan.tables.layout import Layout, Request
from binstan.tables.meanings import Meanings, spoken
from binstan.tables.numbers import Ints, cell_number
from binstan.tables.spans import Span


def find_layout(request: Request) -> Layout:
    grid, options, meanings, covariates = request
    rows = sample(grid.select(options.rows) & (grid.fill > 0))
    named = request.value("bins")
    if [name.lower() for name in named] == ["across"]:
        return across(request, _label_row(request, insist=True) or 0, [])
    if named:
        columns = locate(grid, named) or top_header(grid).find("bins", named)
        if len(columns) > 2:
            return across(request, _label_row(request, insist=True) or 0, columns)
        return down(request, columns)

    spoken_for = [*covariates, *request.setting_columns().values()]
    spoken_for += [name for option in ("by", "count", "weights") for name in request.value(option)]
    taken = locate(grid, spoken_for)
    free = [column for column in range(len(grid.columns)) if column not in taken]
    texts = {column: grid.columns[column].distinct(rows) for column in free}
    scores = {column: _score(meanings, texts[column]) for column in free}
    labelled = [column for column in free if scores[column] >= 3]
    if bounds := _named_bounds(request, rows, free, labelled):
        return down(request, bounds)
    label_row = _label_row(request, insist=False)
    if label_row is not None and not request.value("count"):
        if not labelled:
            return across(request, label_row, [])
        raise InputError(
            f"There are bins both across row {grid.number(label_row)} and down column "
            f"{labelled[0] + 1}. Choose with --bins across or --bins {labelled[0] + 1}."
        )
    best = max(scores.values(), default=0)
    found = [column for column in free if scores[column] == best]
    if best >= 3 and len(found) > 1:
        raise InputError(
            f"Several columns hold bins: {top_header(grid).listing(found)}. Choose with --bins."
        )
    if best:
        return down(request, found[:1])
    return down(request, _numbers_as_bins(request, rows, free))


def top_header(grid: Grid) -> Header:
    """The likely header, for messages and hints: the first row that is as full as any."""
    row = (
        grid.names - 1
        if grid.names
        else int(np.argmax(grid.fill[:TOP] >= grid.fill.max() - (grid.fill.max() > 2)))
    )
    numeric = [column.numeric[row] for column in grid.columns if column.filled[row]]
    return Header(grid, [] if all(numeric) and not grid.names else [row], [])


def _ranges(meanings: Meanings, texts: list[str]) -> tuple[int, int, int]:
    """How many of the texts are ranges, single values with words, and bare numbers."""
    ranges = worded = bare = 0
    for text, meaning in zip(texts, meanings.together(texts), strict=True):
        if isinstance(meaning, Span):
            is_bare = not math.isnan(cell_number(text)) and not meanings.given(text)
            ranges += not meaning.single
            worded += meaning.single and not is_bare
            bare += is_bare
    return ranges, worded, bare


def _score(meanings: Meanings, texts: list[str]) -> int:
    """How surely a column holds labels, from 0 to 4."""
    ranges, worded, bare = _ranges(meanings, texts)
    found = [meanings.either(text) for text in texts]
    if meanings.is_codebook:  # Any column of small numbers has some of the codes.
        coded = sum(bool(meanings.given(text)) for text in texts)
        strays = sum(cell_number(text) >= 0 for text in texts) - coded
        if coded:
            return 0 if strays > coded else 3 if strays > 0 else 4
    dates = sum(x == "date" and text[-1:].isalpha() for text, x in zip(texts, found, strict=True))
    if ranges > 1 and 3 * (ranges + worded) >= bare:
        return 3
    if ranges and (bare < 3 or _are_steps(texts) or not all(map(is_gap, _open(texts, found)))):
        return 2 if ranges + worded + bare + dates > 1 else 1
    return 1 if worded > 1 or dates > 1 else 0


def _open(texts: list[str], found: list[object]) -> list[str]:
    return [t for t, x in zip(texts, found, strict=True) if isinstance(x, Span) and not x.single]


def _are_steps(texts: list[str]) -> bool:
    """Whether the bare numbers go up by ones, or by doubling as dilutions do."""
    numbers = sorted({x for x in map(cell_number, texts) if not math.isnan(x)})
    pairs = list(pairwise(numbers))
    return bool(pairs) and (
        all(b - a == 1 for a, b in pairs) or all(1.9 * a <= b <= 2.1 * a for a, b in pairs)
    )


def _label_row(request: Request, insist: bool) -> int | None:
    """The row of bin labels that has counts beneath it."""
    grid, options, meanings, _ = request
    chosen = np.flatnonzero(grid.select(options.rows))
    first = int(chosen[0]) if options.rows is not None else 0
    top = range(first, min(first + TOP, grid.height - 1))
    bare_row = None
    for row in [*range(first - 1, max(first - TOP, 0) - 1, -1), *top]:
        cells = grid.row(row)
        if grid.fill[row] < 2 or (grid.names and row >= grid.names + 2 and not insist):
            continue
        below = slice(row + 1, row + 21)
        over_numbers = [
            cell
            for cell, column in zip(cells, grid.columns, strict=True)
            if cell and _holds_numbers(column.take(below).texts, meanings)
        ]
        texts = list(dict.fromkeys(over_numbers))
        ranges, worded, bare = _ranges(meanings, texts)
        marks = sum(map(is_gap, _open(texts, list(map(meanings.either, texts)))))
        if ranges - marks > 1 or (ranges > marks and worded):
            return row
        if ranges and (marks < ranges > 1 or (_are_steps(texts) and _starts_table(grid, row))):
            return row
        if bare + worded + ranges > 1 and bare_row is None and _starts_table(grid, row):
            bare_row = row
            from_zero = "0" in texts and bare > 2 and _are_steps(texts)
            first_is_text = not grid.columns[0].numeric[below].any()
            if (from_zero or options.edges) and (first_is_text or (grid.names and from_zero)):
                return row
    if insist and bare_row is None:
        raise InputError("--bins: no row has bin labels with counts beneath. Check the labels.")
    return bare_row if insist else None


def _starts_table(grid: Grid, row: int) -> bool:
    return row < grid.names or bool((grid.fill[:row] < grid.fill[row] - (grid.fill[row] > 3)).all())


def _holds_numbers(texts: list[str], meanings: Meanings) -> bool:
    numbers = sum(not math.isnan(cell_number(text)) for text in texts)
    other = [text for text in texts if not is_gap(text) and math.isnan(cell_number(text))]
    return numbers >= len(other) and (numbers > 0 or any(texts)) and len(texts) > len(other)


def _named_bounds(request: Request, rows: Ints, free: list[int], labelled: list[int]) -> list[int]:
    """Two columns headed lower and upper, unless they are a confidence interval of the counts."""
    grid = request.grid
    for row in range(min(TOP, grid.height)):
        ends: list[dict[str, int]] = [{}, {}]
        for column in free if grid.fill[row] > 1 else ():
            cell = grid.columns[column][row]
            for side, topic in zip(ends, ("lower", "upper"), strict=True):
                if len(cell) < 40 and says(cell, topic) and not says(cell, "percent", "statistic"):
                    rest = words_for(topic, "bound").sub("", spoken(cell)).strip()
                    side.setdefault("" if rest == spoken(cell) else rest, column)
        for rest in [rest for rest in ends[0] if rest in ends[1]]:
            pair = [ends[0][rest], ends[1][rest]]
            below = rows[rows > row]
            cells = [text for column in pair for text in grid.columns[column].distinct(below)]
            numbers = sum(cell_number(x) == cell_number(x) or is_open_end(x) for x in cells)
            if pair[0] != pair[1] and 2 * numbers >= sum(map(bool, cells)):
                if not labelled or _agree(request, below, labelled[0], pair[0]):
                    return pair
    return []


def _agree(request: Request, rows: Ints, labels: int, lower: int) -> bool:
    columns = request.grid.columns
    pairs = [
        (request.meanings.either(columns[labels][i]), cell_number(columns[lower][i])) for i in rows
    ]
    near = [abs(span.low - low) <= 1 for span, low in pairs if isinstance(span, Span)]
    return 2 * sum(near) >= len(near)


def _numbers_as_bins(request: Request, rows: Ints, free: list[int]) -> list[int]:
    """With no labels anywhere, the column of bare numbers that stands for the bins."""
    grid, options = request.grid, request.options
    header = top_header(grid)
    rows = rows[np.any([column.numeric[rows] for column in grid.columns], axis=0)]
    if not len(rows):
        raise InputError(
            "The table is empty: it has no numbers and no bin labels. If the labels are words, "
            "say what each means with --label 'LABEL=2-50'."
        )
    used = [column for column in free if grid.columns[column].filled[rows].any()]
    numeric = [column for column in used if grid.columns[column].numeric[rows].mean() > 0.5]
    for low, high in pairwise(numeric[:3]):
        gaps = grid.columns[low].numbers()[rows[1:]] - grid.columns[high].numbers()[rows[:-1]]
        widths = (grid.columns[high].numbers() - grid.columns[low].numbers())[rows[:-1]]
        if len(used) > 2 and len(gaps) > 1 and ((gaps >= 0) & (gaps <= 1) & (widths >= 0)).all():
            if widths.any():
                return [low, high]

    def is_id(column: int) -> bool:
        counts_up = (np.diff(grid.columns[column].numbers()[rows[:300]]) == 1).all()
        return says(header.name(column), "key") or (counts_up and not header.name(column))

    values = [column for column in numeric if role_in(header.name(column)) in ("", "value")]
    measures = [column for column in numeric if column not in values]
    counted = bool(request.value("count") or options.edges) or any(
        role_in(header.name(column)) in ("count", "counted", "percent") for column in measures
    )
    proper = [column for column in values if not is_id(column)]
    rest = [column for column in used if not is_id(column)]
    if options.edges and numeric:
        return (proper if says(header.name(numeric[0]), "key") else numeric)[:1] or numeric[:1]
    if len(proper) == 2 and role_in(header.name(proper[1])) == "value" and not counted:
        return proper[:1]
    if counted and len(proper or values) == 1:
        return proper or values
    if len(used) == 1 or (len(rest) == 1 and rest[0] in numeric and header.name(rest[0])):
        if not (says(header.name(rest[0] if rest else used[0]), "count") and len(used) > 1):
            return rest or used
    first = grid.columns[numeric[0]].numbers()[rows] if numeric else np.array([np.nan])
    tally = numeric[:1] == used[:1] and np.nanmin(first) == 0 and np.nanmax(first) < 3 * len(rows)
    if tally and len(numeric) > 1 and not says(header.name(numeric[0]), "key"):
        if len(set(first.tolist())) == len(first) and (
            header.name(numeric[0]) or len(numeric) == 2
        ):
            return numeric[:1]
    words = [column for column in used if column not in numeric]
    example = grid.columns[words[0]].distinct(rows)[:3] if words else []
    raise InputError(
        f"No column has bin labels that can be read. The columns are {header.listing(used)}. "
        "Name the column of values with --bins, and the counts with --count (none, if each row "
        "is one observation). Add --edges upper or --edges lower if each value is the end of a bin."
        + (f" Or say what {shorten(list(map(repr, example)))} mean, with --label." if words else "")
    )
