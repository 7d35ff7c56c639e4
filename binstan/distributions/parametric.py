"""One family, truncated to the values that could be recorded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.distributions.base import INF, Distribution
from binstan.distributions.histogram import Histogram, whole_number_edges
from binstan.families.continuous import Normal
from binstan.families.laws import Law, Value


def tanh_sinh(step: float) -> tuple[Array, Array, Array]:
    """Nodes u, 1 - u and weights for integrals over (0, 1) that may be singular at the ends."""
    t = np.arange(-3, 3 + step / 2, step)
    u, rest = special.expit(np.pi * np.sinh(t)), special.expit(-np.pi * np.sinh(t))
    return u, rest, step * np.pi * np.cosh(t) * u * rest


COARSE, FINE = tanh_sinh(1 / 4), tanh_sinh(1 / 16)
MOST_TERMS = 1e7  # draws times values; past this, sums over counts go by blocks


@dataclass(frozen=True)
class Parametric(Distribution):
    law: Law
    start: float
    end: float
    discrete = False

    @property
    def signed(self) -> bool:  # type: ignore[override]
        return self.start + 0.5 * self.discrete < 0

    @cached_property
    def mass(self) -> Array:
        return self.law.prob(self.start, self.end)

    def prob(self, low: Value, high: Value) -> Array:
        return self.law.prob(self._clip(low), self._clip(high)) / self.mass

    def log_prob(self, low: Array, high: Array) -> Array:
        """From the law's own, which holds far out in the tails."""
        lower, upper = self._clip(low), self._clip(high)
        log_mass = self.law.log_prob(np.array([self.start]), np.array([self.end]))
        outside = (lower == upper) & ((low < lower) | (high > upper))
        return np.where(outside, -INF, self.law.log_prob(lower, upper) - log_mass)

    def quantile(self, p: Value) -> Array:
        return self._quantile(p, 1 - p, self.start, self.end)

    def moment(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        return self._real_moment(k, self._clip(low), self._clip(high))

    def variance(self) -> Array:
        if not isinstance(self.law, Normal):
            return super().variance()
        # About mu, or a mean far from zero would swamp the digits of the variance.
        centered = Normal(0 * self.law.mu, self.law.sigma)
        bounds = self.start - self.law.mu, self.end - self.law.mu
        first, second = (centered.moment(k, *bounds) / self.mass for k in (1, 2))
        return second - first**2

    def half_mean_difference(self) -> Array:
        if (self.start, self.end) == (0, INF) and (gini := self.law.gini()) is not None:
            return self.mean * gini
        # The mean less that of the smaller of two values, whose tail is light enough to integrate.
        u, rest, weights = COARSE
        values = np.nan_to_num(self._quantile(u, rest, self.start, self.end), posinf=0.0)
        return (self.mean - values) @ (2 * rest * weights)[:, None]

    def mean_x_log_x(self) -> Array:
        if self.law.signed:
            u, rest, weights = FINE
            values = self._quantile(u, rest, self.start, self.end)
            return np.asarray(special.xlogy(values, values) @ weights[:, None])
        # The derivative of E[X^k] at k = 1. A narrow law needs a longer step to keep its digits.
        step = 1e-5 / np.log(self.quantile(0.9) / self.quantile(0.5)).clip(0.03, 1) ** 2
        up, down = (self._real_moment(k, self.start, self.end) for k in (1 + step, 1 - step))
        return np.asarray(self.mean * np.log(up / down) / (2 * step))

    def _real_moment(self, k: Value, low: Value, high: Value) -> Array:
        moment = self.law.moment(k, low, high)
        # A heavy tail has no closed form for a bounded range, where the moment is still finite.
        bounded = (moment == INF) & np.isfinite(high)
        if bounded.any():
            u, rest, weights = FINE
            integral = self._quantile(u, rest, low, high) ** k @ weights[:, None]
            moment = np.where(bounded, integral * self.law.prob(low, high), moment)
        return moment / self.mass

    def _quantile(self, p: Value, rest: Value, low: Value, high: Value) -> Array:
        mass = self.law.prob(low, high)
        below, above = self.law.tails(low)[0] + p * mass, self.law.tails(high)[1] + rest * mass
        return self.law.quantile(below, above).clip(low, high)

    def _clip(self, x: Value) -> Array:
        return np.asarray(np.clip(x, self.start, self.end))


class Counts(Parametric):
    discrete = True

    def quantile(self, p: Value) -> Array:
        return super().quantile(p).clip(self.start + 0.5, self.end - 0.5)

    def half_mean_difference(self) -> Array:
        return self._histogram.half_mean_difference()

    def mean_x_log_x(self) -> Array:
        return self._histogram.mean_x_log_x()

    @cached_property
    def _histogram(self) -> Histogram:
        first = self.quantile(1e-12).min()
        last = self.quantile(1 - 1e-12).max()
        if (last - first) * len(self.mass) <= MOST_TERMS:
            edges = np.arange(first - 0.5, last + 1)
            probs = np.exp(self.law.log_density(edges[1:] - 0.5))
        else:
            edges = whole_number_edges(first - 0.5, last + 0.5)
            probs = self.law.cell_probs(edges)
        return Histogram(edges, probs / self.mass, discrete=True)


def parametric(law: Law, start: float, end: float) -> Distribution:
    return (Counts if law.discrete else Parametric)(law, start, end)
