"""Distributions made of others."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from binstan.common.arrays import Array, interleaved
from binstan.distributions.base import INF, Distribution
from binstan.families.laws import Value

BISECTIONS = 30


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
        self.discrete = all(part.discrete for _, part in parts)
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
        found = []
        for rows, part in self.parts:
            own = (np.asarray(x)[rows] if np.ndim(x) == 2 else x for x in values)
            found.append((rows, method(part)(*own)))
        return interleaved(found)


class Scaled(Distribution):
    """Another distribution's values, times a positive factor."""

    def __init__(self, values: Distribution, factor: float) -> None:
        self.values, self.factor = values, factor
        self.discrete, self.signed = False, values.signed

    def prob(self, low: Value, high: Value) -> Array:
        return self.values.prob(low / self.factor, high / self.factor)

    def quantile(self, p: Value) -> Array:
        return self.factor * self.values.quantile(p)

    def moment(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        return self.factor**k * self.values.moment(k, low / self.factor, high / self.factor)

    def variance(self) -> Array:
        return self.factor**2 * self.values.variance()

    def half_mean_difference(self) -> Array:
        return self.factor * self.values.half_mean_difference()

    def mean_x_log_x(self) -> Array:
        return np.asarray(
            self.factor * self.values.mean_x_log_x() + np.log(self.factor) * self.mean
        )


class Blend(Distribution):
    """Several populations together, each with its share of the whole in each draw."""

    def __init__(self, parts: list[tuple[Array, Distribution]]) -> None:
        self.parts = parts
        self.discrete = all(part.discrete for _, part in parts)
        self.signed = any(part.signed for _, part in parts)

    def prob(self, low: Value, high: Value) -> Array:
        return self._sum(lambda part: part.prob(low, high))

    def quantile(self, p: Value) -> Array:
        """By bisection between the populations' own."""
        of_parts = [part.quantile(p) for _, part in self.parts]
        low, high = np.min(of_parts, axis=0), np.max(of_parts, axis=0)
        high = np.where(self.prob(-INF, low) >= p, low, high)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            is_reached = self.prob(-INF, middle) >= p
            low, high = np.where(is_reached, low, middle), np.where(is_reached, middle, high)
        return np.asarray(np.round(high) if self.discrete else high)

    def moment(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        return self._sum(lambda part: part.moment(k, low, high))

    def half_mean_difference(self) -> Array:
        """Between two populations it is the means less twice the smaller value's, over two."""
        total = sum(share**2 * part.half_mean_difference() for share, part in self.parts)
        for (share, part), (other_share, other) in combinations(self.parts, 2):
            between = part.mean + other.mean - 2 * _mean_of_smaller(part, other)
            total = total + share * other_share * between
        return np.asarray(total)

    def mean_x_log_x(self) -> Array:
        return self._sum(lambda part: part.mean_x_log_x())

    def _sum(self, of: Callable[[Distribution], Array]) -> Array:
        return np.asarray(sum(share * of(part) for share, part in self.parts))


def _mean_of_smaller(first: Distribution, second: Distribution) -> Array:
    """E min(X, Y), by quadrature over the quantiles of X."""
    levels, weights = np.polynomial.legendre.leggauss(32)
    values = first.quantile((levels + 1) / 2).T[:, :, None]
    capped = [second.moment(1, -INF, x) + x * second.prob(x, INF) for x in values]
    return np.asarray(np.tensordot(weights / 2, capped, 1))
