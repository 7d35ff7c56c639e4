"""Each table's likelihood as a normal one, about some values of the parameters."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from binstan import engine
from binstan.common.arrays import Array
from binstan.pooling.collection import Collection

NUDGE = 1e-3
CHUNK = 256  # tables that Stan takes at once


def chunks(tables: Collection) -> list[slice]:
    return [slice(start, start + CHUNK) for start in range(0, len(tables.keys), CHUNK)]


class Tangent(NamedTuple):
    """Some tables' curves at a point, and their slopes in its coordinates: theta, then heaps."""

    at: Array  # (tables, coordinates)
    shares: Array  # (tables, cells)
    slopes: Array  # of their logs: (tables, cells, coordinates)
    scores: Array  # of the cells' edges
    score_slopes: Array

    @classmethod
    def of(cls, tables: Collection, theta: Array, heaps: Array, some: slice) -> Self:
        data, theta, size = tables.stan_data(some), theta[some], theta.shape[1]
        near = theta - data["intercept_mean"] + NUDGE * np.eye(size + 1, size, -1)[:, None]
        with engine.density(engine.builtin("pool"), data) as density:
            # With all else at zero, z is each table's distance from the intercept's prior mean.
            points, start = np.zeros((len(near), len(density.names))), density.names.index("z.1.1")
            points[:, start : start + theta.size] = near.reshape(len(near), -1)
            found = density.variables(points)
        smooth, scores = found["expected"].T, found["scores"].T
        of_heaps = tables.heap_of[tables.scheme[some], :, None] == np.arange(len(heaps))
        shares = smooth[..., 0] * np.exp(of_heaps @ heaps)
        shares /= shares.sum(1, keepdims=True)
        slopes = np.concatenate([_slopes(np.log(smooth.clip(1e-300))), of_heaps], axis=2)
        at = np.hstack([theta, np.tile(heaps, (len(theta), 1))])
        score_slopes = np.pad(_slopes(scores), [(0, 0), (0, 0), (0, len(heaps))])
        return cls(at, shares, slopes - shares[:, None] @ slopes, scores[..., 0], score_slopes)

    def shares_at(self, point: Array) -> Array:
        """A thin cell never grows faster than its tangent."""
        change = np.matvec(self.slopes, point - self.at)
        shares = self.shares * np.where(change > 0, 1 + change, np.exp(change.clip(max=0)))
        return np.asarray(shares / shares.sum(1, keepdims=True))


def site(counts: Array, shares: Array, slopes: Array, lumps: Array) -> tuple[Array, Array]:
    """Fisher scoring's regression: residuals = design @ step + standard normal noise."""
    n, variance = counts.sum(-1, keepdims=True), np.square(lumps)[..., None]
    worth = (1 + variance) / (1 + n * variance)  # of a count, by the Dirichlet's spread
    # Halfway to the counts, so that a cell that the curve nearly misses takes no wild step.
    roots = np.sqrt(worth * (n * shares + counts) / 2)
    return slopes * roots[..., None], worth * (counts - n * shares) / roots.clip(1e-100)


def log_likelihoods(counts: Array, shares: Array, lumps: Array) -> Array:
    """Dirichlet-multinomial, as (tables, lumps)."""
    alpha, total = shares[:, None].clip(1e-30) / lumps[:, None] ** 2, lumps**-2
    cells = (special.gammaln(alpha + counts[:, None]) - special.gammaln(alpha)).sum(2)
    n = counts.sum(1, keepdims=True)
    return np.asarray(cells + special.gammaln(total) - special.gammaln(total + n))


def _slopes(nudged: Array) -> Array:
    return np.asarray((nudged[..., 1:] - nudged[..., :1]) / NUDGE)
