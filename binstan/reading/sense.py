"""Whether a reading makes sense. What binstan guesses, and what it suggests, must pass.

Edges run in order, and are no years, codes or counts. No bin that holds counts is dropped, and no
percentage becomes a count. These go by what the numbers are, whatever their headings say.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from binstan.common.periods import YEAR
from binstan.reading.labels.grammar import parse_label
from binstan.reading.labels.meanings import role_of
from binstan.reading.numerals import cell_number, is_number, is_padded
from binstan.tables import sizes
from binstan.tables.edges import class_width
from binstan.tables.numbers import Floats
from binstan.tables.table import Reason, Table


def first_run(texts: Sequence[str]) -> Floats:
    """Return the numbers of a column or row until one comes back, as in a second table."""
    numbers = np.array([cell_number(text) for text in texts if is_number(text)])
    numbers = numbers[np.diff(numbers, prepend=np.nan) != 0]
    firsts = np.sort(np.unique(numbers, return_index=True)[1])
    return numbers[firsts[firsts == np.arange(len(firsts))]]


def direction(numbers: Floats) -> int:
    """Return 1 if they rise throughout, -1 if they fall, and otherwise 0."""
    signs = {*np.sign(np.diff(numbers[~np.isnan(numbers)]))}
    return int(signs.pop()) if len(signs) == 1 else 0


def are_edges(texts: Sequence[str], fewest: int = 3) -> bool:
    """Return whether these cells, in the file's order, could be one end or the middle of bins."""
    run = first_run(texts)
    are_names = are_years(texts) or is_padded(texts)
    return len(run) >= fewest and bool(direction(run)) and not are_names and _are_chosen(run)


def _are_chosen(numbers: Floats) -> bool:
    """Edges are round, or in equal steps or ratios. Measurements that were sorted are neither."""
    is_round = np.mean([float(f"{x:.4g}") == x for x in numbers]) > 0.5
    steps = np.diff(numbers), np.diff(np.log(np.abs(numbers[numbers != 0])))
    return bool(is_round or any(len(x) > 1 and np.allclose(x, x[0], rtol=0.05) for x in steps))


def are_middles(numbers: Floats) -> bool:
    """Return whether they lie halfway between the multiples of their step, as 12.5 and 17.5 do."""
    width = class_width(np.sort(numbers)) if len(numbers) > 2 else 0
    return bool(width and np.isclose(numbers.min() / width % 1, 0.5))


def name_classes(numbers: Floats) -> bool:
    """Return whether they seem to stand for classes, as 0, 100, 200 do and 0, 1, 2 do not."""
    width = class_width(np.sort(numbers)) if len(numbers) > 4 else 0
    return are_middles(numbers) or bool(width and not np.isclose(width, 1))


def are_erratic(numbers: Floats) -> bool:
    """Return whether their steps both widen and narrow, as those of chosen edges seldom do."""
    changes = np.diff(np.sort(numbers), 2).round(10)
    return bool((changes > 0).any() and (changes < 0).any())


def is_index(numbers: Floats, fewest: int = 3) -> bool:
    """Return whether they go up by ones, as the numbers of rows do."""
    return len(numbers) >= fewest and bool((np.diff(numbers) == 1).all())


def are_years(texts: Sequence[str]) -> bool:
    """Return whether every number among these cells is a year."""
    return all(YEAR.fullmatch(f"{cell_number(x):g}") for x in texts if is_number(x))


def as_fractions(levels: Floats) -> Floats:
    """Return the levels of quantiles from 0 to 1, whether or not they were in percent."""
    return levels / (1 if levels.max() <= 1 else 100)


def are_quantiles(levels: Floats, values: Floats) -> bool:
    """Return whether these could be quantiles, with their levels as fractions or in percent."""
    if len(levels) < 3 or not direction(levels) or direction(values) != direction(levels):
        return False
    low, high = np.sort(as_fractions(levels))[[0, -1]]
    return bool(0 <= low <= 0.5 and 0.75 <= high <= 1)


def keeps_counts(table: Table, added: Mapping[str, Any]) -> bool:
    """Return whether a table that these further options give still has the file's counts."""
    ignored = [x for x in table.left_out if x.reason is Reason.IGNORED and "ignore" in added]
    if any(row.count and _is_lost_bin(row.label, table) for row in ignored):
        return False
    are_shares = table.measure == "counts" and sizes.are_shares(table.counts.sum(), table.counts)
    # A total that the bins miss shows that they are percentages, or that other options lost some.
    if any(role_of(row.label) == "total" for row in ignored) and (are_shares or len(added) > 1):
        return False
    is_raw = added.get("count") == "none" and (table.lower == table.upper).mean() > 0.5
    is_guessed = "count" in added or (table.counts % 1).any()
    counts = table.counts[table.counts > 0] if added.get("count") == "none" else table.counts
    are_alike = is_guessed and table.measure == "counts" and not np.ptp(counts)  # as a key is
    return len(table.counts) > 1 and (is_raw or not are_alike)


def _is_lost_bin(label: str, table: Table) -> bool:
    """Unlike a subtotal, which the other bins cover, or a lone code."""
    if (span := parse_label(label)) and (is_number(label) or not span.single):
        is_inside = (table.lower < span.high) & (span.low < table.upper) & (table.counts > 0)
        return not span.single and is_inside.sum() < 2
    has_number = re.search(r"\d(?!\)$)|\binf\b", label, re.I)  # other than a footnote's "2)"
    is_under_limit = re.match(r"<|(?:n\.?d\.?|bdl)$", label, re.I)  # of detection
    return bool(has_number or is_under_limit)
