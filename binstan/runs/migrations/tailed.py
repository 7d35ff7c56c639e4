"""A histogram with a family's tail beyond it, as the default model of format 1 drew them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.distributions import Distribution, Histogram
from binstan.distributions.base import INF
from binstan.families.laws import Value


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
        t, weights = special.roots_sh_legendre(12)
        nodes, weights = t / (1 - t), weights / (1 - t) ** 2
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
class Tailed(Distribution):
    body: Histogram  # whose mass leaves out the tail's
    tail: Tail
    tail_mass: Array
    signed: bool
    discrete = False

    def prob(self, low: Value, high: Value) -> Array:
        return self.moment(0, low, high)

    def moment(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        return self.body.moment(k, low, high) + self._in_tail(self.tail.moment(k, low, high))

    def quantile(self, p: Value) -> Array:
        in_tail = self.tail.quantile(np.clip(1 - (1 - p) / self.tail_mass, 0, 1))
        return np.where(p > self.body.mass.sum(1, keepdims=True), in_tail, self.body.quantile(p))

    def half_mean_difference(self) -> Array:
        between = (1 - self.tail_mass) * (self.tail.start + self.tail.mean_excess)
        within = self.tail_mass * self.tail.half_mean_difference()
        return self.body.half_mean_difference() + self._in_tail(between + within)

    def mean_x_log_x(self) -> Array:
        return self.body.mean_x_log_x() + self._in_tail(self.tail.mean_x_log_x())

    def _in_tail(self, values: Array) -> Array:
        return np.where(self.tail_mass > 0, self.tail_mass * values, 0.0)
