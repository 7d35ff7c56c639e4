"""Quantities of a distribution, from four things that each kind of distribution supplies."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binstan.arrays import Array
from binstan.families.laws import Value

INF = np.inf


class Distribution(ABC):
    """Results have one row a draw. Arguments are numbers, rows of values, or one value a draw."""

    discrete: bool

    @abstractmethod
    def prob(self, low: Value, high: Value) -> Array:
        """P(low < X <= high)."""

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

    def share_below(self, x: float) -> Array:
        return self.prob(-INF, self._just_under(x))

    def mean_between(self, low: float, high: float) -> Array:
        low = self._just_under(low)
        return self.moment(1, low, high) / self.prob(low, high)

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

    def _just_under(self, x: float) -> float:
        return float(np.ceil(x)) - 0.5 if self.discrete else x

    def _or_limit(self, values: Array, limit: float) -> Array:
        """The limit of a quantity, in the draws whose mean is infinite."""
        return np.where(self.mean == INF, limit, values)


@dataclass(frozen=True)
class Draws:
    """A distribution for each draw, where draws may come from different families."""

    parts: list[tuple[Array, Distribution]]  # positions among the draws, and their distribution
    size: int

    def each(self, quantity: Callable[[Distribution], Array]) -> Array:
        """A quantity for every draw: (draws, values)."""
        return self.each_part(lambda _, distribution: quantity(distribution))

    def random(self, rng: np.random.Generator) -> Array:
        """One new value from each draw."""
        p = rng.random((self.size, 1))
        return self.each_part(lambda rows, distribution: distribution.quantile(p[rows]))[:, 0]

    def each_part(self, quantity: Callable[[Array, Distribution], Array]) -> Array:
        # Infinite edges and moments are ordinary here, and each formula handles them.
        with np.errstate(all="ignore"):
            results = [quantity(rows, distribution) for rows, distribution in self.parts]
        values = np.empty((self.size, results[0].shape[1]))
        for (rows, _), result in zip(self.parts, results, strict=True):
            values[rows] = result
        return values
