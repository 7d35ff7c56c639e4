"""The distribution of y / x, for each draw of a two-way fit."""

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.distributions import Distribution, Piecewise
from binstan.models.joint.pairs import LEVELS, Pairs

BAND_LEVELS = special.ndtr(np.linspace(-3.6, 3.6, 121))  # between the bands of the ratio
BAND_SHARES = np.diff(BAND_LEVELS, prepend=0, append=1)


def ratio_of(pairs: Pairs) -> Distribution:
    """Return the distribution of y / x. Where x is zero it is as large as any, or is left out if
    both are counts."""
    if pairs.x.values.signed:
        raise InputError("The ratio y / x needs an x that cannot be negative.")
    if pairs.x.values.discrete and pairs.y.values.discrete:
        return _ratio_of_counts(pairs)
    x, y = np.median(pairs.x.means, axis=0), np.median(pairs.y.means, axis=0)
    ratios, weights = y / x[x > 0, None], pairs.mass.mean(0)[x > 0]
    nodes = np.quantile(ratios, BAND_LEVELS, weights=weights, method="inverted_cdf")
    mass = np.empty((len(pairs.mass), len(BAND_SHARES)))
    for draw in range(len(mass)):
        smooth = _bands_by_cell(pairs, draw, nodes)
        weight = np.ones(len(smooth)) if pairs.pile_weight is None else pairs.pile_weight[draw]
        # Piles move pairs between the bands of a cell, which keeps its share.
        mass[draw] = weight * (smooth @ (smooth.sum(0) / (weight @ smooth).clip(1e-300)))
    edges = np.array([[nodes[0], *nodes, nodes[-1]]])
    return Piecewise(edges, mass, np.zeros((1, mass.shape[1])), pairs.y.values.signed)


def _bands_by_cell(pairs: Pairs, draw: int, nodes: Array) -> Array:
    """The shares of the pairs, without piles, between these ratios: (bands, cells)."""
    x, y = pairs.x, pairs.y
    cumulative = np.pad(pairs.mass[draw].cumsum(1), [(0, 0), (1, 0)])  # up each slice of x
    size = cumulative.shape[1]
    y_level = np.interp(nodes[:, None] * x.means[draw], y.quantiles[draw], LEVELS, 0, 1)
    place = np.interp(y_level, y.levels[draw], range(size)) + size * np.arange(len(cumulative))
    below = np.interp(place, range(cumulative.size), cumulative.ravel())
    below = np.vstack([cumulative[:, 0], below, cumulative[:, -1]])
    at_edges = cumulative[:, np.append(0, y.holds.sum(1).cumsum()).astype(int)]
    in_bins = below[..., None].clip(at_edges[:, :-1], at_edges[:, 1:])
    return np.asarray(np.diff(x.holds @ in_bins, axis=0).clip(0).reshape(len(nodes) + 1, -1))


def _ratio_of_counts(pairs: Pairs) -> Distribution:
    """Where x is not zero. It takes single values, such as 1 where the counts are equal."""
    (x, x_edges), (y, y_edges) = pairs.x.whole_numbers, pairs.y.whole_numbers
    cells = pairs.shares(x_edges, y_edges)[:, x > 0].reshape(len(pairs.mass), -1)
    ratios = (y / x[x > 0, None]).ravel()
    order = np.argsort(ratios)
    values, first = np.unique(ratios[order], return_index=True)
    mass = np.add.reduceat(cells[:, order], first, axis=1) / cells.sum(1, keepdims=True)
    ends = np.column_stack([values, values])
    return Piecewise.apart(ends, mass, np.zeros(len(values)), pairs.y.values.signed)
