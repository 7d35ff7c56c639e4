"""What every family can compute after the fit, for all draws at once.

Parameters are columns of shape (draws, 1) and values are rows, so results are (draws, values).
"""

from abc import ABC, abstractmethod

import numpy as np

from binstan.common.arrays import Array

Value = Array | float


class Law(ABC):
    discrete = False
    signed = False  # whether negative values are possible

    @abstractmethod
    def tails(self, x: Value) -> tuple[Array, Array]:
        """P(X <= x) and P(X > x), each accurate where it is small."""

    @abstractmethod
    def log_density(self, x: Value) -> Array: ...

    @abstractmethod
    def quantile(self, below: Value, above: Value) -> Array:
        """The value with these two tail probabilities, which sum to one."""

    @abstractmethod
    def moment(self, k: Value, low: Value, high: Value) -> Array:
        """E[X^k; low < X <= high]; infinite where the whole moment is."""

    def gini(self) -> Array | None:
        """A closed form, for laws that would be slow or inexact to integrate."""
        return None

    def prob(self, low: Value, high: Value) -> Array:
        (below_low, above_low), (below_high, above_high) = self.tails(low), self.tails(high)
        return np.where(below_low < 0.5, below_high - below_low, above_low - above_high).clip(0)

    def cell_probs(self, edges: Array) -> Array:
        below, above = self.tails(edges)
        return np.where(below[:, :-1] < 0.5, np.diff(below), -np.diff(above)).clip(0)

    def log_prob(self, low: Array, high: Array, same_parameters: bool = True) -> Array:
        """Log probabilities of bins; the log density where a bin is an exact value.

        Without `same_parameters`, the law has a column of parameters for each bin.
        """
        exact = low == high
        if exact.all():
            return self.log_density(low)
        are_neighbours = same_parameters and np.ndim(low) == 1
        are_neighbours = are_neighbours and np.array_equal(low[1:], high[:-1])
        probs = (
            self.cell_probs(np.append(low, high[-1:])) if are_neighbours else self.prob(low, high)
        )
        log_p = np.log(probs)
        if (far := (log_p < -700) & ~exact).any():
            log_p = np.where(far, self._far_log_prob(low, high), log_p)
        return np.where(exact, self.log_density(low), log_p) if exact.any() else np.asarray(log_p)

    def _far_log_prob(self, low: Array, high: Array) -> Array:
        """Where a probability underflows, the density falls exponentially from the near edge."""
        inward = np.where(self.tails(low)[0] > 0.5, 1, -1)
        edge = np.where(inward > 0, low, high) + inward * 0.5 * self.discrete
        step = 1.0 if self.discrete else 1e-6 * np.abs(edge) + 1e-12
        height = self.log_density(edge)
        decay = (height - self.log_density(edge + inward * step)) / step
        first_step = -np.expm1(-decay) if self.discrete else decay
        log_p = height + np.log(-np.expm1(-decay * (high - low)) / first_step)
        return np.where(np.isnan(log_p), height, log_p)
