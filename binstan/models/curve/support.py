"""Which of a table's rows the curve describes, and between which limits."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.options import Kind, ModelOptions
from binstan.models import kinds
from binstan.models.readings import Reading, loss_rows
from binstan.models.support import free_bins
from binstan.tables import Table
from binstan.tables.bins import Bins

INF = np.inf
LIFESPAN = 110.0  # years; people's ages end here, or five years after the table's last edge


class Support(NamedTuple):
    bins: Bins
    is_pile: Array  # whether each bin has a share of its own: a point mass, or a row under a limit
    low: float  # the limits of the rest
    high: float
    kind: Kind | None
    are_people: bool  # whose ages these are
    signed: bool  # whether an open bottom reaches under zero


def support_of(table: Table, options: ModelOptions, reading: Reading) -> Support:
    """A closed end of the table is a limit. A tally of single values has none above."""
    kind, discrete = options.kind or kinds.kind_in_words(table), reading.discrete
    bins = free_bins(table, discrete, options, reading.signed)
    if ((bins.lower == bins.start) & (bins.upper == INF))[bins.counts > 0].all() and len(bins) == 1:
        raise InputError("The table's one bin holds every possible value, so it says nothing.")
    is_single = bins.upper - bins.lower == discrete
    is_under = (loss_rows(table) & reading.has_losses) | (table.lower < reading.floor)
    is_under = is_under[bins.rows] & (bins.lower < bins.upper)
    is_pile = bins.is_atom | is_under
    low, high = bins.upper[is_under].max(initial=bins.start), bins.end
    # A last count that stands alone after a range is the most there can be, as 30 days of 30 are.
    if discrete and bins.is_partition and is_single[-2:].tolist() == [False, True]:
        is_pile[-1], high = True, bins.lower[-1]
    if (rest := np.flatnonzero(~is_pile)).size:
        lowest, highest = rest[bins.lower[rest].argmin()], rest[bins.upper[rest].argmax()]
        if not is_single[lowest] and options.truncate_below is None:
            low = max(low, bins.lower[lowest])
        elif discrete:  # a tally that starts above zero has none
            low = max(low, min(bins.lower[lowest], 0.5))
        if not is_single[highest] and high == INF:
            high = bins.upper[highest]
    start, end = bins.lower[is_pile].min(initial=low), bins.upper[is_pile].max(initial=high)
    if are_people := kind == "age" and low > -INF and kinds.could_be_people(table):
        high = min(high, max(LIFESPAN, bins.lower[bins.counts > 0].max() + 5) + 0.5 * discrete)
    bins = replace(bins, start=float(start), end=float(end))
    return Support(bins, is_pile, float(low), float(high), kind, are_people, reading.signed)
