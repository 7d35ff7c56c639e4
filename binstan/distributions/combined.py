"""Distributions made of others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from binstan.arrays import Array
from binstan.distributions.base import INF, Distribution
from binstan.families.laws import Value


@dataclass(frozen=True)
class Hurdle(Distribution):
    """Exactly zero with probability `zero`, and otherwise a positive value."""

    zero: Array
    positive: Distribution
    discrete = False
    signed = False

    def prob(self, low: Value, high: Value) -> Array:
        holds_zero = np.less(low, 0) & np.greater_equal(high, 0)
        return np.asarray(self.zero * holds_zero + (1 - self.zero) * self.positive.prob(low, high))

    def log_prob(self, low: Array, high: Array) -> Array:
        log_p = np.log1p(-self.zero) + self.positive.log_prob(low, high)
        return np.where((low < 0) & (high >= 0), np.logaddexp(np.log(self.zero), log_p), log_p)

    def quantile(self, p: Value) -> Array:
        beyond = ((p - self.zero) / (1 - self.zero)).clip(0)
        return np.where(beyond > 0, self.positive.quantile(beyond), 0.0)

    def moment(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        return (1 - self.zero) * self.positive.moment(k, low, high)

    def half_mean_difference(self) -> Array:
        return self.zero * self.mean + (1 - self.zero) ** 2 * self.positive.half_mean_difference()

    def mean_x_log_x(self) -> Array:
        return (1 - self.zero) * self.positive.mean_x_log_x()


class Interleaved(Distribution):
    """Draws that come from several distributions, as in an average of families."""

    def __init__(self, parts: list[tuple[Array, Distribution]]) -> None:
        """Each part comes with its positions among the draws."""
        self.parts = parts
        self.discrete = parts[0][1].discrete
        self.signed = any(part.signed for _, part in parts)

    def prob(self, low: Value, high: Value) -> Array:
        return self._each(lambda part: part.prob, low, high)

    def log_prob(self, low: Array, high: Array) -> Array:
        return self._each(lambda part: part.log_prob, low, high)

    def quantile(self, p: Value) -> Array:
        return self._each(lambda part: part.quantile, p)

    def moment(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        return self._each(lambda part: part.moment, k, low, high)

    def variance(self) -> Array:
        return self._each(lambda part: part.variance)

    def half_mean_difference(self) -> Array:
        return self._each(lambda part: part.half_mean_difference)

    def mean_x_log_x(self) -> Array:
        return self._each(lambda part: part.mean_x_log_x)

    def _each(
        self, method: Callable[[Distribution], Callable[..., Array]], *values: Value
    ) -> Array:
        found = [
            method(part)(*(np.asarray(x)[rows] if np.ndim(x) == 2 else x for x in values))
            for rows, part in self.parts
        ]
        positions = np.concatenate([rows for rows, _ in self.parts])
        return np.concatenate(found)[np.argsort(positions)]
