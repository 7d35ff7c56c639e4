"""The outcome at given covariates: a family, cut to what could be recorded, perhaps with zeros."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from binstan.common.arrays import Array, log_sums, run_starts
from binstan.distributions import Distribution, Hurdle, parametric
from binstan.families.laws import Law, Value
from binstan.tables.bins import Bins


class CountHurdle(Hurdle):
    discrete = True


@dataclass(frozen=True, eq=False)
class RowOutcomes:
    """Of several rows: arrays are (draws, rows), and bounds are numbers or have one for each."""

    law: Law
    start: Array  # of the family's part, which under a hurdle leaves out zero
    end: Array
    zero: Array | None = None  # the hurdle's share

    def probs(self, bins: Bins) -> Iterator[Array]:
        """Of each bin of a partition, in which a hurdle's zero is a bin."""
        mass = self.law.prob(self.start, self.end) if self.is_truncated else 1.0
        below, above = self.law.tails(np.clip(bins.lower[0], self.start, self.end))
        for edge in bins.upper:
            next_below, next_above = self.law.tails(np.clip(edge, self.start, self.end))
            p = np.where(below < 0.5, next_below - below, above - next_above).clip(0) / mass
            if self.zero is not None:
                p = self.zero if self._is_zero(edge) else (1 - self.zero) * p
            yield p
            below, above = next_below, next_above

    def log_prob(self, low: Array, high: Array) -> Array:
        """Of each row's own bin; the log density of an exact value."""
        log_p = self.law.log_prob(*self._cut(low, high), same_parameters=False)
        log_p = log_p - self.law.log_prob(self.start, self.end) if self.is_truncated else log_p
        if self.zero is None:
            return log_p
        return np.where(self._is_zero(high), np.log(self.zero), np.log1p(-self.zero) + log_p)

    def inside(self, low: Array, high: Array, levels: Array) -> Array:
        """These quantiles of the values that lie in each row's bin."""
        law, (lower, upper), inset = self.law, self._cut(low, high), 0.5 * self.law.discrete
        mass = law.prob(lower, upper)
        below = law.tails(lower)[0] + levels * mass
        above = law.tails(upper)[1] + (1 - levels) * mass
        # A bin too far out to have a probability holds its values at the near edge.
        values = np.where(mass > 0, law.quantile(below, above), np.where(below > 0.5, lower, upper))
        values = values.clip(lower + inset, upper - inset)
        return values if self.zero is None else np.where(self._is_zero(high), 0.0, values)

    def distribution(self) -> Distribution:
        """Of an outcome with one row."""
        values = parametric(self.law, float(self.start[0]), float(self.end[0]))
        if self.zero is None:
            return values
        return (CountHurdle if self.law.discrete else Hurdle)(self.zero, values)

    @property
    def is_truncated(self) -> bool:
        least = -np.inf if self.law.signed else -0.5 * self.law.discrete
        return bool(((self.start > least) | (self.end < np.inf)).any())

    def _cut(self, low: Value, high: Value) -> tuple[Array, Array]:
        return np.clip(low, self.start, self.end), np.clip(high, self.start, self.end)

    def _is_zero(self, high: Value) -> Array:
        return np.less_equal(high, 0.5 * self.law.discrete)


@dataclass(frozen=True, eq=False)
class MixedOutcomes:
    """As RowOutcomes, of rows whose predictor is known by its bracket: a mixture over its nodes."""

    nodes: RowOutcomes
    owner: Array  # each node's row
    log_shares: Array  # (draws, nodes)

    def probs(self, bins: Bins) -> Iterator[Array]:
        shares, starts = np.exp(self.log_shares), run_starts(self.owner)
        return (np.add.reduceat(shares * p, starts, axis=1) for p in self.nodes.probs(bins))

    def log_prob(self, low: Array, high: Array) -> Array:
        return log_sums(self._log_terms(low, high), self.owner)

    def inside(self, low: Array, high: Array, levels: Array) -> Array:
        """Values in each row's bin, from uniform levels. A level picks a node, then a quantile."""
        owner, starts, log_terms = self.owner, run_starts(self.owner), self._log_terms(low, high)
        chances = np.exp(log_terms - log_sums(log_terms, owner)[:, owner])
        chances = np.where(np.isnan(chances), np.exp(self.log_shares), chances)
        before = chances.cumsum(1) - chances
        left = levels[:, owner] - (before - before[:, starts[owner]])
        values = self.nodes.inside(low[owner], high[owner], (left / chances).clip(1e-9, 1 - 1e-9))
        picked = starts + np.add.reduceat(left >= 0, starts, axis=1, dtype=int) - 1
        return np.take_along_axis(values, picked, 1)

    def _log_terms(self, low: Array, high: Array) -> Array:
        return np.asarray(self.log_shares + self.nodes.log_prob(low[self.owner], high[self.owner]))
