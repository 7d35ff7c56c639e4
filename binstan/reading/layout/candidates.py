"""For a file without labels: the readings that its numbers allow, the likeliest first."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from binstan.common.errors import InputError, Remedy
from binstan.common.spelling import option, spelled
from binstan.reading import sense
from binstan.reading.grid import letters
from binstan.reading.labels.headings import says
from binstan.reading.layout.headers import header_of, heading_rows
from binstan.reading.numerals import cell_number, is_number
from binstan.reading.problems import RUNNING_TOTALS
from binstan.reading.request import Request
from binstan.tables.edges import class_width
from binstan.tables.numbers import Floats, Ints, plain

ROWS_SHOWN, COLUMNS_SHOWN, LONGEST_SHOWN = 5, 6, 16
_EXACT = "if each number is one value"
_WHEN = {
    "upper": "if each number ends a bin",
    "lower": "if each number starts a bin",
    "middle": "if each number is the middle of a bin",
}


def no_bins(request: Request, rows: Ints, free: list[int]) -> InputError:
    """Return the error of a file in whose `free` columns no bins were found."""
    if not len(rows):
        return InputError("The table is empty: it has only headings.")
    numeric = [i for i in request.blocks.numeric if i in free]
    rows = rows[request.grid.has_number[rows]]
    across, down = list(_across(request, rows, numeric)), list(_down(request, rows, numeric))
    remedies = across + down if header_of(request).rows else down or across
    bins = letters(next((i for i in free if i not in numeric), min(free, default=0)))
    count = letters(numeric[-1]) if numeric[-1:] > [0] else "none"
    example = spelled({"bins": bins, "count": count})
    lines = [_preview(request), f"Name the columns of the bins and the counts, as in {example}."]
    if len(numeric) < len(free):
        lines[-1] += f" If the bins are words, say what each means with {option('label')}."
    cause = "No column or row has bin labels that can be read."
    return InputError(cause, *remedies, shown="\n".join(lines))


def _preview(request: Request) -> str:
    """Return the last heading and the start of the body, with their numbers and letters."""
    grid, blocks = request.grid, request.blocks
    rows = [*blocks.head[-2:], *blocks.body[:ROWS_SHOWN]][:ROWS_SHOWN]
    used = [i for i, x in enumerate(grid.columns) if x.filled[rows].any()][:COLUMNS_SHOWN]
    table = [["", *map(letters, used)]]
    for row in rows:
        cells = (" ".join(grid.columns[i][row].split())[:LONGEST_SHOWN] for i in used)
        table.append([str(grid.number(row) if row >= grid.names else ""), *cells])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)
    return "\n".join(f"  {line}" for line in lines)


def _across(request: Request, rows: Ints, numeric: list[int]) -> Iterator[Remedy]:
    """Headings that are bare numbers, or that each hold the level of a quantile."""
    columns = request.grid.columns
    for row in heading_rows(request)[-1:]:
        found = {i: re.findall(r"\d+(?:[.,]\d+)?", columns[i][row]) for i in numeric}
        marked = {i: cell_number(x[-1]) for i, x in found.items() if x}
        if not (rows > row).any():
            return
        values = {i: columns[i].numbers()[rows[rows > row][0]] for i in marked}
        if sense.are_quantiles(
            levels := np.array([*marked.values()]), np.array([*values.values()])
        ):
            yield _quantiles(levels, [letters(i) for i in marked])
        bare = [i for i in marked if is_number(columns[i][row])]
        texts, counts = [columns[i][row] for i in bare], np.array([values[i] for i in bare])
        numbers = sense.first_run(texts)
        # A row that is like the next is data, and no headings.
        if sense.are_edges(texts) and not np.allclose(numbers, counts[: len(numbers)], rtol=0.6):
            named = {"bins": f"{letters(bare[0])}:{letters(bare[-1])}"}
            yield from _ends(numbers, counts[: len(numbers)], "", named, named)


def _down(request: Request, rows: Ints, numeric: list[int]) -> Iterator[Remedy]:
    """The first column of numbers that is no key; or, of just two, either."""
    columns, header = request.grid.columns, header_of(request)
    texts = {i: [columns[i][row] for row in rows] for i in numeric}
    given = header.mentioned(request.value("count"))
    usable = [i for i in numeric if not _is_key(header.name(i), texts[i])]
    others = [x for i, x in enumerate(columns) if i not in (*usable, *given)]
    is_named = any(len(x.distinct(rows)) == len(rows) for x in others)
    # Beside names or other edges, 1, 2, 3 only number the rows.
    if usable and sense.is_index(sense.first_run(texts[usable[0]]), fewest=2):
        has_edges = len(usable) > 2 and sense.are_edges(texts[usable[1]], fewest=5)
        is_index = len(usable) > 2 and not header.name(usable[0])
        usable = usable[1:] if is_named or has_edges or is_index else usable
    counted = given or usable
    fewest = 5 if is_named else 3  # A few counts may run in order by chance.
    tried = usable[: 2 if len(usable) == 2 else 1]
    if len(tried) == 2 and _are_counts_first(*(texts[i] for i in tried)):
        tried.reverse()
    for at in tried:
        beside = next((i for i in counted if i != at), None)
        is_counts = header.role(at) in ("count", "counted")
        if beside is None or is_counts:
            continue
        numbers, named = sense.first_run(texts[at]), {"bins": header.spelled([at])}
        # Values that are named alone may be read as raw ones, each row counting once.
        is_lone = len(usable) == 2 and not given and not header.role(beside)
        exact = named | ({"count": header.spelled([beside])} if is_lone else {})
        if not sense.are_edges(texts[at], fewest):
            if not is_named and len(numbers) > 5 and 0 < class_width(np.sort(numbers)) <= 1:
                yield Remedy(exact, _EXACT)  # a tally, whose rows may come in any order
                return
            continue
        first = np.sort(rows[np.unique(columns[at].codes[rows], return_index=True)[1]])
        first = first[columns[at].numeric[first]][: len(numbers)]
        values = columns[beside].numbers()[first]
        if (values[:-1] == numbers[1:]).mean() > 0.6:
            yield Remedy({"bins": header.spelled([at, beside])}, "if those are the bounds")
            return
        if at < beside and sense.are_quantiles(numbers, values):
            yield _quantiles(numbers, [columns[at][row] for row in first])
        yield from _ends(numbers, values, header.name(at), {} if at == numeric[0] else named, exact)
        return


def _are_counts_first(first: list[str], second: list[str]) -> bool:
    """Whether a tally is sorted by its counts, which are then in order as edges would be."""
    counts, values = sense.first_run(first), np.sort(sense.first_run(second))
    is_even = len(values) == len(second) > 3 and class_width(values) > 0
    return is_even and not (counts % 1).any() and sense.are_erratic(counts)


def _is_key(heading: str, texts: list[str]) -> bool:
    return says(heading, "id") or sense.are_years(texts) or len(sense.first_run(texts)) == 1


def _quantiles(levels: Floats, names: Sequence[str]) -> Remedy:
    named = zip(sense.as_fractions(levels).round(10), names, strict=True)
    pairs = [f"{plain(p)}={name}" for p, name in named if 0 < p < 1]
    return Remedy({"quantiles": ",".join(pairs)}, "if those are the levels of quantiles")


def _ends(
    numbers: Floats, counts: Floats, heading: str, where: dict[str, Any], exact: dict[str, Any]
) -> Iterator[Remedy]:
    """Which part of its bin each number may be. The options `exact` read them as values."""
    counts, numbers = counts[np.argsort(numbers)], np.sort(numbers)
    if len(counts) > 3 and (np.diff(counts) >= 0).all():
        yield Remedy(where | {"edges": "upper", "cumulative": True}, RUNNING_TOTALS.when)
    elif len(counts) > 5 and (np.diff(counts) <= 0).all() and counts[1] > 0.9 * counts[0]:
        yield Remedy(where | {"edges": "lower", "cumulative": True}, RUNNING_TOTALS.when)
    ends, width = [end for end in _WHEN if says(heading, end)], class_width(numbers)
    is_tally = sense.are_erratic(numbers) and 1 in counts  # of the values that happened to occur
    if not ends and (is_tally or (width == 1 and numbers[0] % 1 == 0)):
        yield Remedy(exact, _EXACT)
    # A reading is unlikely if it puts counts under zero, or the most in an open bin. An empty class
    # at one end is there to close the table.
    doubt = {
        "upper": 2 * (counts[0] != 0 and (numbers[0] == 0 or counts.argmax() == 0)),
        "lower": 2 * (counts.argmax() == len(counts) - 1) - 0.5 * (counts[-1] == 0 != counts[0]),
        "middle": 3 if not width else -1 if sense.are_middles(numbers) else 1,
    }
    for end in ends or sorted(doubt, key=doubt.__getitem__)[:2]:
        yield Remedy(where | {"edges": end}, _WHEN[end])
        if doubt[end] == -1:
            yield Remedy(exact, _EXACT)
