"""Which way a table lies, and which column or row holds its bins."""

import dataclasses
import math
from collections.abc import Collection
from itertools import pairwise

import numpy as np

from binstan.common.errors import InputError, Remedy
from binstan.common.spelling import option
from binstan.reading import sense
from binstan.reading.grid import is_gap, some_of
from binstan.reading.labels.headings import is_only
from binstan.reading.labels.meanings import Meaning, Meanings
from binstan.reading.layout.across import across
from binstan.reading.layout.bare import named_bounds, numbers_as_bins
from binstan.reading.layout.candidates import no_bins
from binstan.reading.layout.down import down
from binstan.reading.layout.headers import header_of, heading_rows, locate
from binstan.reading.layout.roles import Layout
from binstan.reading.numerals import cell_number, is_number
from binstan.reading.request import Request
from binstan.tables.numbers import Ints
from binstan.tables.spans import Span


def find_layout(request: Request) -> Layout:
    layout = _orient(request)
    if request.options.edges or layout.respondents or not (edges := _implied_edges(layout)):
        return layout
    options = request.options.model_copy(update={"edges": edges})
    remarks = (*layout.remarks, f"Each number is read as the {edges} end of its bin.")
    return dataclasses.replace(layout, request=request._replace(options=options), remarks=remarks)


def _implied_edges(layout: Layout) -> str | None:
    """Numbers under the heading "le", or followed by "More", end their bins."""
    if is_only(layout.variable, "at most"):
        return "upper"
    words = [layout.request.meanings.either(x) for x in layout.texts() if not is_number(x)]
    if len(layout.bins) > 1 or any(isinstance(meaning, Span) for meaning in words):
        return None
    return "upper" if "rest above" in words else "lower" if "rest below" in words else None


def _orient(request: Request) -> Layout:
    grid, meanings, covariates = request.grid, request.meanings, request.covariates
    for name in [x for x in covariates if x != "group" and not locate(request, x)][:1]:
        listing = header_of(request).listing(range(len(grid.columns)))
        raise InputError(f"There is no column {name!r}. The columns are {listing}.")
    rows = some_of(request.blocks.body)
    named = request.value("bins")
    if coded := [i for i, heading in grid.about.headings.items() if heading.label]:
        chosen = [] if named in ([], ["across"]) else header_of(request).find("bins", named)
        return across(request, grid.about.code_row, [i for i in coded if i in chosen] or coded)
    if [name.lower() for name in named] == ["across"]:
        return across(request, _label_row(request, insist=True) or 0, [])
    if named:
        columns = locate(request, named) or header_of(request).find("bins", named)
        if len(columns) > 2:
            return across(request, _label_row(request, insist=True, among={*columns}) or 0, columns)
        return down(request, columns)

    roles = ("by", "count", "weights", "strata", "cluster")
    given = [name for role in roles for name in request.value(role)]
    settings = locate(request, [*request.setting_columns().values()])  # or they name rows
    taken = locate(request, [*covariates, *given, *request.constants])
    taken += [
        column for column in settings if 2 * grid.columns[column].numeric[rows].sum() > len(rows)
    ]
    free = [column for column in range(len(grid.columns)) if column not in taken]
    _require_other_outcome(request, rows, free)
    texts = {column: grid.columns[column].distinct(rows) for column in free}
    scores = {column: _score(meanings, texts[column]) for column in free}
    labelled = [column for column in free if scores[column] >= 3]
    if bounds := named_bounds(request, rows, free, labelled):
        return down(request, bounds)
    label_row = _label_row(request, insist=False)
    if label_row is not None and not request.value("count"):
        if not labelled:
            return across(request, label_row, [])
        raise InputError(
            f"There are bins both across row {grid.number(label_row)} and down column "
            f"{labelled[0] + 1}.",
            Remedy({"bins": "across"}),
            Remedy({"bins": labelled[0] + 1}),
        )
    best = max(scores.values(), default=0)
    found = [column for column in free if scores[column] == best]
    header = header_of(request)
    if len(found) > 1:  # A "Period" of 2010-2014 names a table.
        found = [i for i in found if not is_only(header.name(i), "period")] or found
    if best >= 3 and len(found) > 1 == len({header.name(i) for i in found} - {""}):
        raise InputError(
            f"Columns {header.listing(found)} hold bins under one heading, as when a table is "
            "printed in panels. Move the panels under one another, or choose one with "
            f"{option('bins')}."
        )
    if best >= 3 and len(found) > 1:
        raise InputError(
            f"Several columns hold bins: {header.listing(found)}. Choose with {option('bins')}.",
            *(Remedy({"bins": header.spelled([i])}) for i in found),
        )
    if best < 3 and grid.about.problem:
        raise InputError(grid.about.problem)
    if not best and not request.value("count") and (row := _row_of_values(request)) is not None:
        return across(request, row, [])
    if best:
        return down(request, found[:1])
    if bins := numbers_as_bins(request, rows, free):
        return down(request, bins)
    raise no_bins(request, rows, free)


def _require_other_outcome(request: Request, rows: Ints, free: list[int]) -> None:
    """If only a covariate holds bins, to pick among columns of numbers would be a guess."""
    grid, meanings, covariates = request.grid, request.meanings, request.covariates
    binned = [
        name
        for name in covariates
        for column in locate(request, name)
        if _score(meanings, grid.columns[column].distinct(rows)) >= 3
    ]
    is_last = len(free) == 1 and not meanings.is_codebook
    if not binned or is_last or _label_row(request, insist=False) is not None:
        return
    labelled = any(_score(meanings, grid.columns[i].distinct(rows)) >= 3 for i in free)
    if not (labelled or named_bounds(request, rows, free, [])):
        raise InputError(
            f"Only the covariate {binned[0]!r} holds bins. If it is the outcome, leave it out of "
            f"the formula; if not, name the outcome with {option('bins')}."
        )


def _ranges(meanings: Meanings, texts: list[str]) -> tuple[int, int, int]:
    """How many of the texts are ranges, single values with words, and bare numbers."""
    ranges = worded = bare = 0
    for text, meaning in zip(texts, meanings.together(texts), strict=True):
        if isinstance(meaning, Span):
            is_bare = is_number(text) and not meanings.given(text)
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
    dated = [text for text, x in zip(texts, found, strict=True) if x == "date"]
    dates = len(dated) * any(text[-1].isalpha() for text in dated)  # Jan-20, Feb-20 are months.
    if ranges > 1 and 3 * (ranges + worded) >= bare:
        return 3
    if ranges and (bare < 3 or _are_steps(texts) or not all(map(is_gap, _open(texts, found)))):
        return 2 if ranges + worded + bare + dates > 1 else 1
    return 1 if worded > 1 or dates > 1 else 0


def _open(texts: list[str], found: list[Meaning]) -> list[str]:
    return [t for t, x in zip(texts, found, strict=True) if isinstance(x, Span) and not x.single]


def _are_steps(texts: list[str]) -> bool:
    """Whether the bare numbers go up by ones, or by doubling as dilutions do."""
    numbers = sorted({x for x in map(cell_number, texts) if not math.isnan(x)})
    pairs = list(pairwise(numbers))
    return bool(pairs) and (
        all(b - a == 1 for a, b in pairs) or all(1.9 * a <= b <= 2.1 * a for a, b in pairs)
    )


def _label_row(request: Request, insist: bool, among: Collection[int] = ()) -> int | None:
    """The row of bin labels that has counts beneath it, in some columns if those are named."""
    grid, options, meanings, blocks = request[:4]
    columns = [grid.columns[i] for i in among or blocks.numeric]
    rows, bare_row = heading_rows(request), None
    for row in rows if options.rows is None else rows[::-1]:
        if not (blocks.body[-1:] > row).any():
            continue
        texts = list(dict.fromkeys(filter(None, (column[row] for column in columns))))
        ranges, worded, bare = _ranges(meanings, texts)
        marks = sum(map(is_gap, _open(texts, list(map(meanings.either, texts)))))
        if ranges > 1 and _is_over_labels(request, row):
            continue
        in_series = marks > 1 or _are_steps(texts)  # A file has one mark for small counts.
        if ranges - marks > 1 or (ranges > marks and worded) or marks < ranges > 1:
            return row
        if ranges and in_series:
            return row
        if bare + worded + ranges > 1:
            bare_row = row
            from_zero = "0" in texts and bare > 2 and _are_steps(texts)
            are_edges = from_zero or (options.edges and sense.are_edges(texts, fewest=2))
            if are_edges and (0 not in blocks.numeric or (grid.names and from_zero)):
                return row
    if insist and bare_row is None:
        raise InputError(
            f"{option('bins')}: no row has bin labels with counts beneath. Check the labels."
        )
    return bare_row if insist else None


def _is_over_labels(request: Request, row: int) -> bool:
    """Whether the next row repeats a set of bins under each of this one's."""
    cells = [x for x in request.grid.row(row + 1)[1:] if x and not is_gap(x)]
    ranges, _, bare = _ranges(request.meanings, cells)
    return not bare and ranges > len({*cells}) > 1


def _row_of_values(request: Request) -> int | None:
    """A header such as "1 bedroom", "2 bedrooms", which are bins only if no column has any."""
    columns = [request.grid.columns[i] for i in request.blocks.numeric]
    for row in request.blocks.head if len(request.blocks.body) else ():
        spans = [request.meanings.either(column[row]) for column in columns]
        pairs = zip(spans, (x.numbers()[request.blocks.body[0]] for x in columns), strict=True)
        values = np.array([(x.low, count) for x, count in pairs if isinstance(x, Span)])
        worded = _ranges(request.meanings, [column[row] for column in columns])[1]
        if worded > 1 and not sense.are_quantiles(*values.T):
            return row
    return None
