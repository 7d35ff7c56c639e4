"""Each table's likelihood as a normal one in its curve's parameters and the heaps."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from binstan import engine
from binstan.arrays import Array
from binstan.pooling.collection import Collection

NUDGE = 1e-5
CHUNK = 256  # tables that Stan takes at once


def smooth_shares(tables: Collection, thetas: Array, some: slice) -> Array:
    """From pool.stan, at parameters (points, tables, theta); as (points, tables, cells)."""
    data = tables.stan_data(some)
    with engine.density(engine.builtin("pool"), data) as density:
        # With all else at zero, z is each table's distance from the intercept's prior mean.
        points = np.zeros((len(thetas), len(density.names)))
        start = density.names.index("z.1.1")
        z = (thetas - data["intercept_mean"]).reshape(len(thetas), -1)
        points[:, start : start + z.shape[1]] = z
        smooth = density.variables(points)["smooth"].mT
    return np.asarray(smooth * (np.arange(data["K"]) < data["cells"][:, None]))


def with_heaps(tables: Collection, smooth: Array, heaps: Array, some: slice) -> Array:
    shares = smooth * np.exp(np.append(heaps, 0))[tables.heap_of[tables.scheme[some]]]
    return np.asarray(shares / shares.sum(-1, keepdims=True))


def chunks(tables: Collection) -> list[slice]:
    return [slice(start, start + CHUNK) for start in range(0, len(tables.keys), CHUNK)]


def log_likelihoods(counts: Array, shares: Array, lumps: Array) -> Array:
    """Dirichlet-multinomial, as (tables, lumps)."""
    alpha, total = shares[:, None].clip(1e-30) / lumps[:, None] ** 2, lumps**-2
    cells = (special.gammaln(alpha + counts[:, None]) - special.gammaln(alpha)).sum(2)
    return np.asarray(
        cells + special.gammaln(total) - special.gammaln(total + counts.sum(1)[:, None])
    )


@dataclass(frozen=True, eq=False)
class Sites:
    """observed = slopes @ (theta, heaps) + standard normal noise, for each table."""

    slopes: Array  # (tables, cells, theta and heaps)
    observed: Array

    @classmethod
    def of(cls, tables: Collection, theta: Array, heaps: Array, lumps: Array, some: slice) -> Self:
        """A step of Fisher scoring from these values, for some tables."""
        theta, counts, size = theta[some], tables.counts[some], theta.shape[1]
        near = theta + NUDGE * np.eye(size + 1, size, -1)[:, None]
        smooth = smooth_shares(tables, near, some)
        shares = with_heaps(tables, smooth[0], heaps, some)
        log_smooth = np.log(smooth.clip(1e-300))
        of_theta = np.moveaxis(log_smooth[1:] - log_smooth[0], 0, 2) / NUDGE
        of_heaps = tables.heap_of[tables.scheme[some], :, None] == np.arange(len(heaps))
        slopes = np.concatenate([of_theta, of_heaps], axis=2)
        slopes -= shares[:, None] @ slopes
        n, variance = counts.sum(1, keepdims=True), lumps[some, None] ** 2
        worth = (1 + variance) / (1 + n * variance)  # of a count, by the Dirichlet's spread
        # Halfway to the counts, so that a cell that the curve nearly misses takes no wild step.
        roots = np.sqrt(worth * (n * shares + counts) / 2)
        residuals = worth * (counts - n * shares) / roots.clip(1e-100)
        slopes *= roots[..., None]
        at = np.hstack([theta, np.tile(heaps, (len(theta), 1))])
        return cls(slopes, np.matvec(slopes, at) + residuals)
