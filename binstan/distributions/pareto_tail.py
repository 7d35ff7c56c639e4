"""A distribution whose farthest values go on without end."""

from dataclasses import dataclass

import numpy as np

from binstan.common.arrays import Array
from binstan.distributions.base import INF, Distribution
from binstan.families.laws import Value


@dataclass(frozen=True, eq=False)
class ParetoTail(Distribution):
    """The body has a point mass on its greatest value, which is spread beyond it by Pareto's law.

    A moment of order k is infinite in the draws whose index is at most k.
    """

    body: Distribution
    start: float  # the body's greatest value, which is positive
    share: Array  # of the point mass: (draws, 1)
    index: Array  # (draws, 1)

    def __post_init__(self) -> None:
        object.__setattr__(self, "discrete", self.body.discrete)
        object.__setattr__(self, "signed", self.body.signed)

    def prob(self, low: Value, high: Value) -> Array:
        return (self.body.prob(low, high) + self._moved(0, low, high)).clip(0)

    def quantile(self, p: Value) -> Array:
        values, is_beyond = self.body.quantile(p), np.subtract(1, p) < self.share
        if not is_beyond.any():
            return values
        far = self.start * (self.share / np.subtract(1, p)) ** (1 / self.index)
        return np.where(is_beyond, np.round(far) if self.discrete else far, values)

    def moment(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        return self.body.moment(k, low, high) + self._moved(k, low, high)

    def variance(self) -> Array:
        gain = self._moved(1)
        change = self._moved(2) - gain * (2 * self.body.mean + gain)
        return np.where(np.isfinite(change), self.body.variance() + change, INF)

    def half_mean_difference(self) -> Array:
        """It is the integral of F (1 - F), which the tail adds to."""
        squared = self.share**2 * self.start / (2 * self.index.clip(1) - 1)
        return np.asarray(self.body.half_mean_difference() + self._moved(1) - squared)

    def mean_x_log_x(self) -> Array:
        log_size = np.log(self.start) + self.index / np.maximum(self.index - 1, 1e-9)
        gain = self._moved(1) * log_size
        return np.asarray(self.body.mean_x_log_x() + gain)

    @np.errstate(all="ignore")
    def _moved(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        """What spreading the point mass adds to E[X^k; low < X <= high]."""
        first, last = (np.log(np.maximum(x, self.start) / self.start) for x in (low, high))
        power = k - self.index
        spread = self.index * (np.exp(power * last) - np.exp(power * first)) / power
        was_inside = np.less(low, self.start) & np.greater_equal(high, self.start)
        return np.where(self.share > 0, self.share * self.start**k * (spread - was_inside), 0.0)
