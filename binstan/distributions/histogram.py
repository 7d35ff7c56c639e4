"""Many narrow cells, each flat inside, and beyond the last one a family's tail."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from binstan.arrays import Array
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


def _half_line_rule(nodes: int) -> tuple[Array, Array]:
    t, weights = special.roots_sh_legendre(nodes)
    return t / (1 - t), weights / (1 - t) ** 2


HALF_LINE = _half_line_rule(12)


@dataclass(frozen=True)
class Tail:
    """A family beyond `start`, with each value's excess over `start` stretched by a factor."""

    base: Distribution  # truncated to begin at start
    start: float
    stretch: Array

    @cached_property
    def mean_excess(self) -> Array:
        return self.stretch * (self.base.mean - self.start)

    def unstretched(self, x: Value) -> Array:
        return np.asarray(self.start + np.maximum(x - self.start, 0) / self.stretch)

    def quantile(self, p: Array) -> Array:
        return self.start + self.stretch * (self.base.quantile(p) - self.start)

    def moment(self, k: int, low: Value, high: Value) -> Array:
        low, high = self.unstretched(low), self.unstretched(high)
        prob, shift = self.base.prob(low, high), self.start * (1 - self.stretch)
        if k == 0:
            return prob
        first = self.stretch * self.base.moment(1, low, high)
        if k == 1:
            return first + shift * prob
        second = self.stretch**2 * self.base.moment(2, low, high)
        return np.where(second == INF, INF, second + 2 * shift * first + shift**2 * prob)

    def half_mean_difference(self) -> Array:
        nodes, weights = HALF_LINE
        unit = self.base.quantile(0.5) - self.start
        smaller = self.base.prob(self.start + unit * nodes, INF) ** 2 @ weights[:, None]
        return self.mean_excess - self.stretch * unit * smaller

    def mean_x_log_x(self) -> Array:
        # The family's own value, and by quadrature the little that the stretch changes.
        u, weights = special.roots_sh_legendre(32)
        p, weights = 1 - (1 - u) ** 4, 4 * (1 - u) ** 3 * weights
        x, y = self.quantile(p), self.stretch * self.base.quantile(p)
        log_stretch = np.log(self.stretch)
        of_y = self.stretch * (self.base.mean_x_log_x() + log_stretch * self.base.mean)
        return np.asarray(of_y + (special.xlogy(x, x) - special.xlogy(y, y)) @ weights[:, None])


@dataclass(frozen=True)
class Histogram(Distribution):
    edges: Array
    mass: Array  # (draws, cells)
    discrete: bool
    tail: Tail | None = None
    tail_mass: Value = 0.0

    def prob(self, low: Value, high: Value) -> Array:
        return self.moment(0, low, high)

    def moment(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        inner = self._moment_up_to(k, high) - self._moment_up_to(k, low)
        if self.tail is None:
            return inner
        return inner + self._in_tail(self.tail.moment(k, low, high))

    def quantile(self, p: Value) -> Array:
        p = np.atleast_2d(p)
        reached = self._cumulative
        cells = np.stack([(reached < level[:, None]).sum(1) for level in p.T], axis=1)
        cells = cells.clip(max=len(self.edges) - 2)
        mass, after = (np.take_along_axis(a, cells, 1) for a in (self.mass, reached))
        position = np.nan_to_num(1 - (after - p) / mass).clip(1e-9, 1)
        values = self.edges[cells] + position * np.diff(self.edges)[cells]
        beyond = p > reached[:, -1:]
        if self.tail is not None and beyond.any():
            in_tail = self.tail.quantile(np.clip(1 - (1 - p) / self.tail_mass, 0, 1))
            values = np.where(beyond, in_tail, values)
        return np.ceil(values - 0.5) + 0.0 if self.discrete else np.asarray(values)

    def half_mean_difference(self) -> Array:
        widths = np.diff(self.edges)
        within = (widths - self.discrete / widths) / 6
        ranks = 2 * self._cumulative - self.mass - 1
        total = (self.mass * ranks) @ self._middles[:, None] + self.mass**2 @ within[:, None]
        if self.tail is None:
            return np.asarray(total)
        between = (1 - self.tail_mass) * (self.tail.start + self.tail.mean_excess)
        return np.asarray(
            total + self._in_tail(between + self.tail_mass * self.tail.half_mean_difference())
        )

    def mean_x_log_x(self) -> Array:
        sd = np.sqrt((np.diff(self.edges) ** 2 - self.discrete) / 12)
        points = np.array([self._middles - sd, self._middles + sd])
        inner = self.mass @ special.xlogy(points, points).mean(0)[:, None]
        tail = 0 if self.tail is None else self._in_tail(self.tail.mean_x_log_x())
        return np.asarray(inner + tail)

    @property
    def _middles(self) -> Array:
        return np.asarray((self.edges[:-1] + self.edges[1:]) / 2)

    @cached_property
    def _cumulative(self) -> Array:
        return self.mass.cumsum(1)

    def _in_tail(self, values: Array) -> Array:
        return np.where(np.greater(self.tail_mass, 0), self.tail_mass * values, 0.0)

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
