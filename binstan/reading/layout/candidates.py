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
from binstan.reading.request import Request
from binstan.tables.numbers import Floats, Ints, plain

ROWS_SHOWN, COLUMNS_SHOWN, LONGEST_SHOWN = 5, 6, 16
_WHEN = {
    "upper": "if each number ends a bin",
    "lower": "if each number starts a bin",
    "middle": "if each number is the middle of a bin",
}


def no_bins(request: Request, rows: Ints, free: list[int]) -> InputError:
    """Return the error of a file in whose `free` columns no bins were found."""
    numeric = [i for i in request.blocks.numeric if i in free]
    rows = rows[request.grid.has_number[rows]]
    remedies = [*_across(request, rows, numeric), *_down(request, rows, numeric)]
    bins = letters(next((i for i in free if i not in numeric), min(free, default=0)))
    count = letters(numeric[-1]) if numeric[-1:] > [0] else "none"
    example = spelled({"bins": bins, "count": count})
    lines = [first_rows(request), f"Name the columns of the bins and the counts, as in {example}."]
    if len(numeric) < len(free):
        lines[-1] += f" If the bins are words, say what each means with {option('label')}."
    cause = "No column or row has bin labels that can be read."
    return InputError(
        cause if len(request.blocks.body) else "The table is empty: it has only headings.",
        *remedies,
        shown="\n".join(lines),
    )


def first_rows(request: Request) -> str:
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
        below = rows[rows > row]
        found = {i: re.findall(r"\d+(?:[.,]\d+)?", columns[i][row]) for i in numeric}
        marked = {i: x[-1] for i, x in found.items() if x}
        if not len(below) or len(marked) < 3:
            return
        numbers = np.array([cell_number(text) for text in marked.values()])
        values = np.array([columns[i].numbers()[below[0]] for i in marked])
        if _are_quantiles(numbers, values):
            yield _quantiles(numbers, [letters(i) for i in marked])
        bare = [i for i in marked if is_number(columns[i][row])]
        if sense.are_edges(texts := [columns[i][row] for i in bare]):
            named = {"bins": f"{letters(bare[0])}:{letters(bare[-1])}"}
            values = np.array([columns[i].numbers()[below[0]] for i in bare])
            yield from _ends(sense.first_run(texts), values, "", named, named)


def _down(request: Request, rows: Ints, numeric: list[int]) -> Iterator[Remedy]:
    """The first column of numbers that is no key; or, of just two, either."""
    columns, header = request.grid.columns, header_of(request)
    texts = {i: [columns[i][row] for row in rows] for i in numeric}
    words = [x for i, x in enumerate(columns) if i not in request.blocks.numeric]
    # Where each row has a name, a few counts may run in order by chance.
    fewest = 5 if any(len(x.distinct(rows)) == len(rows) for x in words) else 3
    is_key = {i: says(header.name(i), "id") or sense.are_years(texts[i]) for i in numeric}
    is_key |= {i: True for i in numeric if len(sense.first_run(texts[i])) == 1}
    usable = [i for i in numeric if not is_key[i]]
    if len(usable) > 2 and not header.name(usable[0]):  # An index only numbers the rows.
        usable = usable[int((np.diff(columns[usable[0]].numbers()[rows[:50]]) == 1).all()) :]
    for at in usable[: 2 if len(usable) == 2 else 1] if len(usable) > 1 else ():
        if not sense.are_edges(texts[at], fewest) or header.role(at) in ("count", "counted"):
            continue
        numbers, beside = sense.first_run(texts[at]), next(i for i in usable if i != at)
        first = rows[np.unique(columns[at].codes[rows], return_index=True)[1]]
        first = np.sort(first[columns[at].numeric[first]])[: len(numbers)]
        values, named = columns[beside].numbers()[first], {"bins": header.spelled([at])}
        if at < beside and _are_quantiles(numbers, values):
            yield _quantiles(numbers, [columns[at][row] for row in first])
            yield Remedy({"edges": "upper", "cumulative": True}, "if the counts are running totals")
        else:
            where = {} if at == numeric[0] else named
            yield from _ends(numbers, values, header.name(at), where, named)
        return


def _are_quantiles(levels: Floats, values: Floats) -> bool:
    return sense.are_levels(levels) and sense.direction(values) == sense.direction(levels)


def _quantiles(levels: Floats, names: Sequence[str]) -> Remedy:
    fractions = levels / (1 if levels.max() < 1 else 100)
    pairs = [f"{plain(round(p, 10))}={name}" for p, name in zip(fractions, names, strict=True)]
    return Remedy({"quantiles": ",".join(pairs)}, "if those are the levels of quantiles")


def _ends(
    numbers: Floats, counts: Floats, heading: str, where: dict[str, Any], exact: dict[str, Any]
) -> Iterator[Remedy]:
    """Which part of its bin each number may be. The options `exact` read them as values."""
    order = np.argsort(numbers)
    numbers, counts = numbers[order], np.nan_to_num(counts[: len(order)][order])
    step = np.diff(numbers).min()
    is_even = np.allclose(np.diff(numbers), step, rtol=0.01)
    is_halfway = is_even and np.isclose(numbers[0] / step % 1, 0.5)
    ends = [end for end in _WHEN if says(heading, end)]
    if not ends and is_even and step == 1 and numbers[0] % 1 == 0:
        yield Remedy(exact, "if each number is one value")
    # Little lies under zero, and an empty class at one end is there only to close the table.
    starts = (numbers[0] == 0 or counts[-1] == 0) and counts[0] > 0
    likeliest = ["middle"] if is_halfway else []
    likeliest += ["lower", "upper"] if starts else ["upper", "lower"]
    yield from (Remedy(where | {"edges": end}, _WHEN[end]) for end in ends or likeliest)
