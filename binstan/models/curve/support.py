"""Which of a table's rows the curve describes, and between which limits."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from binstan.arrays import Array
from binstan.bins import Bins
from binstan.errors import InputError
from binstan.models.support import free_bins, has_negative_values, is_discrete
from binstan.options import ModelOptions
from binstan.tables import Table

INF = np.inf
# More than this below zero is the lower tail of signed values, and not a few losses.
MOST_LOSS_ROWS, MOST_LOSSES = 3, 0.2


class Support(NamedTuple):
    bins: Bins
    is_own: Array  # whether each bin has a share of its own: a point mass, or losses
    low: float  # the limits of the rest
    high: float


def support_of(table: Table, options: ModelOptions) -> Support:
    """A closed end of the table is a limit. A tally of single values has none above."""
    discrete = is_discrete(table, options)
    means = np.full(len(table.counts), np.nan) if table.bin_means is None else table.bin_means
    is_loss = (table.lower == -INF) & (means < 0) & (table.counts > 0)
    signed = not discrete and (has_negative_values(table) or is_loss.any())
    bins = free_bins(table, discrete, options, signed)
    if ((bins.lower == bins.start) & (bins.upper == INF))[bins.counts > 0].all() and len(bins) == 1:
        raise InputError("The table's one bin holds every possible value, so it says nothing.")
    is_single = bins.upper - bins.lower == discrete
    is_loss = _losses(bins, is_loss[bins.rows])
    is_zero = is_single & (bins.upper == 0.5) & (len(bins) > 1) & (not bins.overlap) & discrete
    is_own = bins.is_atom | is_loss | is_zero
    low, high = bins.upper[is_loss | is_zero].max(initial=bins.start), bins.end
    if (rest := np.flatnonzero(~is_own)).size:
        lowest, highest = rest[bins.lower[rest].argmin()], rest[bins.upper[rest].argmax()]
        if not is_single[lowest] and options.truncate_below is None:
            low = max(low, bins.lower[lowest])
        elif discrete:  # a tally that starts above zero has none
            low = max(low, min(bins.lower[lowest], 0.5))
        if not is_single[highest] and high == INF:
            high = bins.upper[highest]
    start, end = bins.lower[is_own].min(initial=low), bins.upper[is_own].max(initial=high)
    return Support(
        replace(bins, start=float(start), end=float(end)), is_own, float(low), float(high)
    )


def _losses(bins: Bins, has_negative_mean: Array) -> Array:
    below = (bins.upper <= 0) & (bins.lower < bins.upper) | has_negative_mean
    is_few = below.sum() <= MOST_LOSS_ROWS and bins.counts[below].sum() < MOST_LOSSES * bins.n
    is_apart = (bins.lower[~below] >= bins.upper[below].max(initial=-INF)).all()
    return np.asarray(
        below & (is_few and is_apart and not bins.taken(np.flatnonzero(below)).overlap)
    )
