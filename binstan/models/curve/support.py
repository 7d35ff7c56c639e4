"""Which of a table's rows the curve describes, and between which limits."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.options import Kind, ModelOptions
from binstan.models import kinds
from binstan.models.support import free_bins, has_negative_values, is_discrete
from binstan.tables import Table, integers
from binstan.tables.bins import Bins

INF = np.inf
LIFESPAN = 110.0  # years; people's ages end here, or five years after the table's last edge
MONEY = ("income", "money", "size")
NEGLIGIBLE = 0.1  # of the values, that a normal through the first two edges would put under zero


class Support(NamedTuple):
    bins: Bins
    is_pile: Array  # whether each bin has a share of its own: a point mass, or losses
    low: float  # the limits of the rest
    high: float
    kind: Kind | None
    are_people: bool  # whose ages these are
    signed: bool  # whether an open bottom reaches under zero


def support_of(table: Table, options: ModelOptions, signed: bool | None = None) -> Support:
    """A closed end of the table is a limit. A tally of single values has none above."""
    kind = options.kind or kinds.kind_in_words(table)
    discrete = is_discrete(table, options) or (
        not (options.continuous or options.family or kind) and integers.are_whole_labels(table)
    )
    means = np.full(len(table.counts), np.nan) if table.bin_means is None else table.bin_means
    is_loss = (table.lower == -INF) & (means < 0) & (table.counts > 0)
    is_positive = bool(kind or table.unit or options.family) or _fades_before_zero(table)
    if signed is None:
        signed = not discrete and bool(
            has_negative_values(table) or is_loss.any() or not is_positive
        )
    bins = free_bins(table, discrete, options, signed)
    if ((bins.lower == bins.start) & (bins.upper == INF))[bins.counts > 0].all() and len(bins) == 1:
        raise InputError("The table's one bin holds every possible value, so it says nothing.")
    is_single = bins.upper - bins.lower == discrete
    is_loss = _losses(bins, is_loss[bins.rows], kind in MONEY)
    is_zero = is_single & (bins.upper == 0.5) & (len(bins) > 1) & (not bins.overlap) & discrete
    is_pile = bins.is_atom | is_loss | is_zero
    low, high = bins.upper[is_loss | is_zero].max(initial=bins.start), bins.end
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
    return Support(bins, is_pile, float(low), float(high), kind, are_people, signed)


def _fades_before_zero(table: Table) -> bool:
    """Whether an open bottom may as well start at zero."""
    edges, reached = table.upper[:2], table.counts.cumsum()[:2] / table.counts.sum()
    if table.lower.min() > -INF or len(edges) < 2 or not 0 < edges[0] < edges[1] < INF:
        return True
    z = special.ndtri(reached)
    return not special.ndtr(z[0] - edges[0] * (z[1] - z[0]) / (edges[1] - edges[0])) > NEGLIGIBLE


def _losses(bins: Bins, has_negative_mean: Array, is_money: bool) -> Array:
    """Money whose table puts all that is under zero into one bin."""
    below = ((bins.upper <= 0) & (bins.lower < bins.upper) & is_money) | has_negative_mean
    is_apart = (bins.lower[~below] >= bins.upper[below].max(initial=-INF)).all()
    return np.asarray(below & (below.sum() == 1 and is_apart and bins.counts[~below].any()))
