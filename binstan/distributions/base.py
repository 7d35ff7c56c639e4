"""Quantities of a distribution, from the few things that each kind of distribution supplies."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from binstan.common.arrays import Array
from binstan.families.laws import Value

INF = np.inf


class Distribution(ABC):
    """Results have one row a draw. Arguments are numbers, rows of values, or one value a draw."""

    discrete: bool
    signed: bool  # whether negative values are usual, which rules out measures of inequality

    @abstractmethod
    def prob(self, low: Value, high: Value) -> Array:
        """P(low < X <= high)."""

    def log_density(self, x: Array) -> Array:
        """By default the mean density over a sliver around each value."""
        step = 1e-7 * np.abs(x) + 1e-300
        return np.asarray(np.log(self.prob(x - step, x + step) / (2 * step)))

    def log_prob(self, low: Array, high: Array) -> Array:
        """Log probabilities of ranges; the log density where a range is an exact value."""
        log_p, exact = np.log(self.prob(low, high)), low == high
        if exact.any():
            log_p[:, exact] = self.log_density(low[exact])
        return np.asarray(log_p)

    @abstractmethod
    def quantile(self, p: Value) -> Array: ...

    @abstractmethod
    def moment(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        """E[X^k; low < X <= high], for k = 1 or 2."""

    @abstractmethod
    def half_mean_difference(self) -> Array:
        """Half of E|X - X'| for two independent values."""

    @abstractmethod
    def mean_x_log_x(self) -> Array: ...

    @cached_property
    def mean(self) -> Array:
        return self.moment(1)

    def variance(self) -> Array:
        return self.moment(2) - self.mean**2

    def sd(self) -> Array:
        return self._or_limit(np.sqrt(self.variance().clip(0)), INF)

    def gini(self) -> Array:
        return self._or_limit(self.half_mean_difference() / self.mean, 1.0)

    def theil(self) -> Array:
        return self._or_limit(self.mean_x_log_x() / self.mean - np.log(self.mean), INF)

    def share_below(self, x: Value) -> Array:
        return self.prob(-INF, self.just_under(x))

    def mean_between(self, low: float, high: float) -> Array:
        start = self.just_under(low)
        return self.moment(1, start, high) / self.prob(start, high)

    def layer(self, low: float, high: float) -> Array:
        """E[min(X, high) - min(X, low)]: what a layer pays, per value."""
        inside = self.moment(1, low, high) - low * self.prob(low, high)
        return inside if high == INF else inside + (high - low) * self.prob(high, INF)

    def total_above(self, p: float) -> Array:
        """The part of the mean that comes from beyond the quantile p."""
        value = self.quantile(p)
        # With counts, some of those at the quantile itself belong to the top.
        return self.moment(1, value, INF) + value * (1 - p - self.prob(value, INF))

    def top_share(self, share: float) -> Array:
        return self._or_limit(self.total_above(1 - share) / self.mean, 1.0)

    def just_under(self, x: Value) -> Value:
        """So that X <= this is X < x."""
        under = np.where(
            np.isinf(x), x, np.ceil(x) - 0.5 if self.discrete else np.nextafter(x, -INF)
        )
        return under if np.ndim(x) else float(under)

    def _or_limit(self, values: Array, limit: float) -> Array:
        """The limit of a quantity, in the draws whose mean is infinite."""
        return np.where(self.mean == INF, limit, values)
