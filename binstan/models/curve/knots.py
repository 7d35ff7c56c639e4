"""Where the curve is tied to a table: its limits, and the knots between them."""

import numpy as np
from scipy import special

from binstan.common.arrays import Array, ranks
from binstan.models.curve.links import Link
from binstan.tables.bins import Bins

# A table keeps every edge up to 2 sqrt(n) cells, within the first two limits, and otherwise up to
# the third. Overlapping rows cannot tell narrow cells apart, so past the first they get the last.
FEW_CELLS, MOST_CELLS, MERGED_CELLS, OVERLAPPING_CELLS = 32, 128, 64, 18
PSEUDOCOUNT = 0.3  # in each cell of the pilot, so that none is empty


def knots_of(rows: Bins, low: float, high: float, kept: Array, fine: bool) -> Array:
    """The edges of the rows that hold counts; of very many, those that say the most."""
    ranges = rows.taken(np.flatnonzero(~rows.exact))
    between = _around(np.unique(rows.lower[rows.exact]), low)
    edges = np.unique([*ranges.lower, *ranges.upper, *between, *kept])
    edges = edges[(edges > low) & (edges < high)]
    if not edges.size:  # then the prior alone decides
        ends = [x for x in (low, high) if np.isfinite(x)]
        inward = max(np.abs(ends).max(initial=0), 1) * (np.isinf(high) - np.isinf(low) * 1.0)
        return np.array([np.mean(ends or 0) + inward])
    most = MOST_CELLS if fine else int(np.clip(2 * rows.n**0.5, FEW_CELLS, MOST_CELLS))
    if len(edges) < (FEW_CELLS if rows.overlap else most):
        return edges
    most = OVERLAPPING_CELLS if rows.overlap else min(most, MERGED_CELLS)
    shares = smoothed_shares(*cells_held(rows, edges), rows.counts, len(edges) + 1, 0)
    z, reached = normal_scores(shares), rows.n * shares.cumsum()[:-1]
    t = Link.of(low, high, edges, z)(edges)
    return edges[_thinned(z / np.ptp(z) + t / np.ptp(t), reached, np.isin(edges, kept), most - 1)]


def cells_held(rows: Bins, knots: Array) -> tuple[Array, Array]:
    """Each row's first and last cell. An end between two knots goes to the nearer."""
    first = np.searchsorted(knots, rows.lower, "right")
    last = np.searchsorted(knots, rows.upper)
    first = np.where(rows.lower == rows.upper, last, first)
    middles = np.pad((knots[1:] + knots[:-1]) / 2, 1, constant_values=(np.inf, -np.inf))
    later, earlier = first + (rows.lower > middles[first]), last - (rows.upper < middles[last])
    is_wide = (later <= earlier) & (first < last)
    return np.where(is_wide, later, first), np.where(is_wide, earlier, last)


def smoothed_shares(first: Array, last: Array, counts: Array, cells: int, rounds: int) -> Array:
    """Turnbull's self-consistent shares of the cells, after this many rounds from even ones."""
    shares = np.full(cells, 1 / cells)
    for _ in range(1 + rounds * bool((first < last).any())):
        reached = shares.cumsum()
        rates = counts / (shares[first] + (reached[last] - reached[first]))
        wide = np.where(first < last, rates, 0)
        steps = np.bincount(first, wide, cells + 1) - np.bincount(last + 1, wide, cells + 1)
        rates = np.bincount(first, rates - wide, cells) + steps.cumsum()[:-1].clip(0)
        shares = shares * rates + PSEUDOCOUNT * min(MOST_CELLS / cells, 1)
        shares /= shares.sum()
    return shares


def excess_zeros(shares: Array, knots: Array) -> float:
    """Roughly the share of zeros beyond those that the next two cells of counts suggest."""
    first, second = shares[1:3] / np.diff(knots[:3])
    return float(max(shares[0] - first * max(first / second, 1) ** 2, 0.02 * shares[0]))


def normal_scores(shares: Array) -> Array:
    """Of the edges between cells with these shares, accurate in both tails."""
    below, above = shares.cumsum(-1)[..., :-1], shares[..., ::-1].cumsum(-1)[..., -2::-1]
    return np.where(below < above, special.ndtri(below), -special.ndtri(above))


def scores_of_ranks(values: Array) -> Array:
    """Normal scores, down each column."""
    return np.asarray(special.ndtri((ranks(values) + 0.5) / len(values)))


def _around(values: Array, low: float) -> Array:
    """Cuts halfway between raw values, and as far beyond the least and the greatest."""
    if not values.size:
        return values
    gaps = np.diff(values) if len(values) > 1 else np.abs(values) / 50 + (values == 0)
    least = max(values[0] - gaps[0] / 2, (values[0] + low) / 2)
    return np.array([least, *(values[1:] + values[:-1]) / 2, values[-1] + gaps[-1] / 2])


def _thinned(places: Array, reached: Array, is_kept: Array, most: int) -> Array:
    """Positions of the knots that stay. The first to go leave cells that are narrow or hold few."""
    left = np.arange(len(places))
    while len(left) > max(most, is_kept.sum() + 2):
        width, count = (x[left[2:]] - x[left[:-2]] for x in (places, reached))
        cost = np.where(is_kept[left[1:-1]], np.inf, width * count / (count + 20))
        going = np.zeros(len(cost) + 1, bool)
        going[np.argsort(cost, kind="stable")[: (len(left) - most + 1) // 2]] = True
        going[:-1] &= np.isfinite(cost)
        going[1:-1:2] &= ~(going[:-2:2] | going[2::2])  # never two neighbours at once
        left = np.delete(left, 1 + np.flatnonzero(going))
    return left
