"""The sampling errors of published shares and means of groups, from the size of their sample."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from binstan.arrays import Array
from binstan.models.curve.cells import Cells
from binstan.names import OF_TOTAL
from binstan.tables.figures import Figure
from binstan.tables.lorenz import Lorenz


def covariance(figures: Sequence[Figure], curve: Lorenz, cells: Cells, n: float) -> Array:
    """By their influence functions. That of the total under the quantile q is min(x, q)."""
    reach = -special.ndtri(0.5 / max(n, 10))
    z = np.linspace(-reach, reach, 400)
    weights, x = special.softmax(-(z**2) / 2), _rough_values(z, curve, cells)
    mean, rows = weights @ x, []
    for figure in figures:
        low, high = figure.quantity.between_levels
        inside = np.clip(x, *np.interp(special.ndtri([low, high]), z, x))
        is_share = figure.quantity.kind in OF_TOTAL
        rows.append((inside - figure.value * x) / mean if is_share else inside / (high - low))
    return np.atleast_2d(np.cov(rows, aweights=weights, ddof=0)) / n


def _rough_values(z: Array, curve: Lorenz, cells: Cells) -> Array:
    """Through the knots, with the Pareto tail that gives the top group its mean."""
    start = min(cells.knots[0], 0)
    x = np.interp(special.ndtr(z), [0, *special.ndtr(cells.z)], [start, *cells.knots])
    index = 1 / 3  # usual for incomes
    if len(curve.levels) > 2 and curve.levels[-1] == 1:
        middle, edge = np.interp(
            special.ndtri([curve.levels[-3:-1].mean(), curve.levels[-2]]), z, x
        )
        top = curve.means[-1] / curve.means[-2] * middle
        index = float(np.clip(np.nan_to_num(1 - edge / top, nan=index), 0.05, 0.8))
    return np.where(
        z > cells.z[-1], x * (special.ndtr(-cells.z[-1]) / special.ndtr(-z)) ** index, x
    )
