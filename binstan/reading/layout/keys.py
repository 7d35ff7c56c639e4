"""The columns that say which table a row belongs to."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from binstan.reading.grid import Column, Grid, combine
from binstan.tables.numbers import Floats, Ints

Clashes = Callable[[Ints], int]


def overlaps(codes: Ints, low: Floats, high: Floats) -> Clashes:
    """A count of the rows that repeat or overlap another of their group.

    `low` and `high` are by code, and NaN for a label that is no bin.
    """
    order = np.lexsort((high, low))
    low, high, size = low[order], high[order], len(order)
    ranks = np.argsort(order)[codes]
    bins = ~np.isnan(low[ranks])

    def count(groups: Ints) -> int:
        group, rank = np.divmod(np.sort(groups[bins] * size + ranks[bins]), size)
        a, b = rank[:-1], rank[1:]
        return int(((group[1:] == group[:-1]) & ((a == b) | (low[b] < high[a]))).sum())

    return count


def repeats(groups: Ints) -> int:
    return len(groups) - int(combine(groups).max(initial=-1)) - 1


def find_keys(
    tiers: Sequence[dict[int, Column]], clashes: Clashes, rows: int, most: float
) -> tuple[list[int], int]:
    """The fewest columns that part the rows into at most `most` tables, and the clashes left.

    Earlier tiers are used up first. Of two columns that part alike, a name beats a code.
    """
    groups = np.zeros(rows, dtype=np.intp)
    left, chosen = clashes(groups), {}
    for tier in tiers:
        columns = {
            index: filled_down(x) for index, x in tier.items() if 1 < len(x.texts) <= most + 2
        }
        while left and columns:
            finer = {index: combine(groups, column.codes) for index, column in columns.items()}
            tried = {index: clashes(x) for index, x in finer.items() if x.max() < most}
            columns = {index: columns[index] for index in tried if tried[index] < left}
            if columns:
                best = min(columns, key=lambda index: (tried[index], code_likeness(tier[index])))
                groups, left, chosen[best] = finer[best], tried[best], columns.pop(best)
    for index in list(chosen)[:-1]:
        others = [column.codes for other, column in chosen.items() if other != index]
        if clashes(combine(*others)) <= left:
            del chosen[index]
    return sorted(chosen), left


def code_likeness(column: Column) -> tuple[bool, bool]:
    text = "".join(column.texts[:200])
    return "" in column.texts, sum(map(str.islower, text)) <= sum(map(str.isdigit, text))


def filled_down(column: Column) -> Column:
    """A key written only in the first row of its block, as in merged cells, for every row."""
    filled = column.filled
    if filled.all() or not filled[0]:
        return column
    codes = column.codes
    if (filled[1:] & filled[:-1] & (codes[1:] == codes[:-1])).any():
        return column  # Names repeat, so a blank is a key of its own.
    return column.take(np.maximum.accumulate(np.where(filled, np.arange(len(filled)), 0)))


def with_outer_labels(grid: Grid, at: int) -> Grid:
    """A label written once over several rows of the next column, as "0-4" is over the sexes."""
    if at + 2 >= len(grid.columns):
        return grid
    labels, inner = grid.columns[at : at + 2]
    is_data = np.any([column.numeric for column in grid.columns[at + 2 :][:20]], axis=0)
    rows = np.flatnonzero(is_data & inner.filled & ~inner.numeric)
    starts, ends = rows[labels.filled[rows]], rows[~labels.filled[rows]]
    is_nested = len(ends) >= len(starts) > 1 and starts[0] < ends[0]
    if (
        not is_nested
        or len({*inner.codes[starts]}) > 1
        or inner.codes[starts[0]] in inner.codes[ends]
    ):
        return grid
    codes = labels.codes.copy()
    codes[ends] = codes[starts[np.searchsorted(starts, ends) - 1]]
    columns = [*grid.columns[:at], Column(codes, labels.texts), *grid.columns[at + 1 :]]
    return replace(grid, columns=columns)
