"""Many narrow cells, each flat inside."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.distributions.base import INF, Distribution
from binstan.families.laws import Value

MOST_CELLS = 300


def whole_number_edges(low: float, high: float) -> Array:
    """A cell for each whole number, or for blocks of them where there are too many."""
    width = high - low
    if width <= MOST_CELLS:
        return low + np.arange(width + 1)
    steps = [np.linspace(0, width, MOST_CELLS), np.geomspace(1, width, MOST_CELLS)]
    return np.asarray(low + np.unique(np.round(steps)))


@dataclass(frozen=True)
class Histogram(Distribution):
    edges: Array
    mass: Array  # (draws, cells)
    discrete: bool
    signed: bool = False

    def prob(self, low: Value, high: Value) -> Array:
        return self.moment(0, low, high)

    def moment(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        return self._moment_up_to(k, high) - self._moment_up_to(k, low)

    def quantile(self, p: Value) -> Array:
        p = np.atleast_2d(p)
        reached = self._cumulative
        cells = np.stack([(reached < level[:, None]).sum(1) for level in p.T], axis=1)
        cells = cells.clip(max=len(self.edges) - 2)
        mass, after = (np.take_along_axis(a, cells, 1) for a in (self.mass, reached))
        position = np.nan_to_num(1 - (after - p) / mass).clip(1e-9, 1)
        values = self.edges[cells] + position * np.diff(self.edges)[cells]
        return np.ceil(values - 0.5) + 0.0 if self.discrete else np.asarray(values)

    def half_mean_difference(self) -> Array:
        widths = np.diff(self.edges)
        within = (widths - self.discrete / widths) / 6
        ranks = 2 * self._cumulative - self.mass - 1
        total = (self.mass * ranks) @ self._middles[:, None] + self.mass**2 @ within[:, None]
        return np.asarray(total)

    def mean_x_log_x(self) -> Array:
        sd = np.sqrt((np.diff(self.edges) ** 2 - self.discrete) / 12)
        points = np.array([self._middles - sd, self._middles + sd])
        return np.asarray(self.mass @ special.xlogy(points, points).mean(0)[:, None])

    @property
    def _middles(self) -> Array:
        return np.asarray((self.edges[:-1] + self.edges[1:]) / 2)

    @cached_property
    def _cumulative(self) -> Array:
        return self.mass.cumsum(1)

    def _cell_mean(self, k: int, low: Array, high: Array) -> Array:
        """E[X^k] of a flat cell."""
        spread = ((high - low) ** 2 - self.discrete) / 12 if k == 2 else 0
        return np.asarray(((low + high) / 2) ** k + spread)

    def _moment_up_to(self, k: int, x: Value) -> Array:
        whole = self._cell_mean(k, self.edges[:-1], self.edges[1:])
        if np.ndim(x) == 0 and np.isinf(x):
            return np.asarray(self.mass @ whole[:, None] if x > 0 else 0.0)
        x = np.atleast_2d(np.floor(x) + 0.5 if self.discrete else x)
        x = x.clip(self.edges[0], self.edges[-1])
        cells = (np.searchsorted(self.edges, x, "right") - 1).clip(max=len(whole) - 1)
        mass = np.take_along_axis(self.mass, cells, 1)
        running = (self.mass * whole).cumsum(1) if k else self._cumulative
        before = np.take_along_axis(running, cells, 1) - mass * whole[cells]
        low, high = self.edges[cells], self.edges[cells + 1]
        return np.asarray(before + mass * (x - low) / (high - low) * self._cell_mean(k, low, x))
