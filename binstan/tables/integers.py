"""A table read as whole numbers, for count families."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.tables.numbers import Floats
from binstan.tables.units import MEASURED

if TYPE_CHECKING:
    from binstan.tables.table import Table

WIDE = 100  # whole numbers: in wider bins, half a unit is lost


def bounds(table: Table) -> tuple[Floats, Floats]:
    """Inclusive bounds: from the labels where they say, and otherwise from `closed`."""
    first, last = _stated(table)
    if table.closed:
        shift = float(table.closed == "right")
        first = np.where(np.isnan(first), table.lower + shift, first)
        last = np.where(np.isnan(last), table.upper + shift - 1, last)
    undecided = np.isnan(first) | np.isnan(last)
    start, end = np.where(undecided, table.lower, first), np.where(undecided, table.upper, last)
    for row in np.flatnonzero((start != np.floor(start)) | (end != np.floor(end)))[:1]:
        raise InputError(
            f"The bin '{table.labels[row]}' has an edge that is not a whole number, so it cannot "
            "hold counts. Choose a continuous family."
        )
    for row in np.flatnonzero(undecided)[:1]:
        raise InputError(
            f"The bin '{table.labels[row]}' shares an edge with another, and for counts it matters "
            f"which holds that number. Give {option('closed', 'left')} if bins hold their lower "
            f"edge, or {option('closed', 'right')} if they hold their upper edge. "
            f"For measurements, give {option('continuous', True)} or a continuous family."
        )
    for row in np.flatnonzero(first > last)[:1]:
        raise InputError(
            f"The bin '{table.labels[row]}' holds no whole number. Choose a continuous family."
        )
    return first, last


def _stated(table: Table) -> tuple[Floats, Floats]:
    if table.first is not None and table.last is not None:
        return table.first, table.last
    return literal(table.lower, table.upper, table.closed is not None)


def literal(lower: Floats, upper: Floats, half_open: bool) -> tuple[Floats, Floats]:
    """Explicit bounds are inclusive, unless they share an edge: then NaN, for `closed` to fill."""
    wide = lower < upper
    shared = np.isin(lower[wide], upper).any() or np.isin(upper[wide], lower).any()
    if not (shared or half_open):
        return lower, upper
    return (
        np.where(wide & np.isfinite(lower), np.nan, lower),
        np.where(wide & np.isfinite(upper), np.nan, upper),
    )


def look_like_counts(table: Table) -> bool:
    if table.unit in MEASURED or table.form == "half-open":
        return False
    try:
        first, last = bounds(table)
    except InputError:
        return False
    if (last < 0).any() or (first[np.isfinite(first)] < 0).any():
        return False
    if (table.lower == table.upper).all():
        # Rounded measurements are whole too, but they are large, or rarely tie, or keep off zero.
        if len(first) > 2 and not (first % 5).any():
            return False
        ties = table.counts.sum() >= 2 * len(np.unique(first))
        return bool(last.max() <= 50 or (last.max() <= 1000 and ties and first.min() <= 50))
    if not (last[last > 0] - first[last > 0] < WIDE).any():  # amounts, with a row of zeros
        return False
    # "Under 1" is also how measurements start, so an open bottom must be written as "0 or less".
    # Nor does "over 1, up to 2" name a single value.
    is_worded = (table.lower == table.upper) | (table.upper != last) | bool(table.closed)
    single = ((first == last) & is_worded) | ((last == 0) & (table.upper == 0))
    # Among explicit bounds, one value inside another row's range is an exact measurement.
    starts, ends = np.unique(np.column_stack([first, last]), axis=0).T
    return bool(single.any() and (table.first is not None or (starts[1:] > ends[:-1]).all()))


def has_narrow_whole_bins(table: Table) -> bool:
    """Whether the edges are whole numbers from zero up, and so near that half a unit matters."""
    edges = np.append(table.lower, table.upper)
    edges = edges[np.isfinite(edges)]
    widths = table.upper - table.lower
    is_whole = ((edges % 1 == 0) & (edges >= 0)).all()
    return bool(is_whole and ((widths > 1) & (widths <= WIDE)).any())


def are_whole_labels(table: Table) -> bool:
    """Whether ranges such as 1-10, 11-20 name their own first and last numbers, and few."""
    if table.first is None or table.last is None or table.closed:
        return False
    ends = np.append(table.first, table.last)
    ends = ends[~np.isinf(ends)]
    sizes = table.last - np.maximum(table.first, 0) + 1
    is_narrow = np.isfinite(table.first) & (sizes >= 1) & (sizes <= WIDE) & (table.last > 0)
    return bool(is_narrow.any() and (sizes >= 1).all() and ((ends % 1 == 0) & (ends >= 0)).all())
