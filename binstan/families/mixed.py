"""A finite mixture of normals or of lognormals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.families.continuous import Lognormal, Normal
from binstan.families.laws import Law, Value


@dataclass(frozen=True)
class Mixed(Law):
    """Parameters are (components, draws, 1)."""

    mu: Array
    sigma: Array
    weight: Array
    signed: bool = False

    @cached_property
    def components(self) -> Law:
        return (Normal if self.signed else Lognormal)(self.mu, self.sigma)

    def tails(self, x: Value) -> tuple[Array, Array]:
        below, above = self.components.tails(x)
        return (self.weight * below).sum(0), (self.weight * above).sum(0)

    def log_density(self, x: Value) -> Array:
        return np.asarray(special.logsumexp(self.components.log_density(x), 0, self.weight))

    def quantile(self, below: Value, above: Value) -> Array:
        """By bisection between the components' own."""
        normals = Mixed(self.mu, self.sigma, self.weight, signed=True)
        of_components = normals.components.quantile(below, above)
        low, high = of_components.min(0), of_components.max(0)
        for _ in range(36):
            middle = (low + high) / 2
            under, over = normals.tails(middle)
            is_short = np.where(np.less(below, 0.5), under < below, over > above)
            low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
        return low if self.signed else np.exp(low)

    def moment(self, k: Value, low: Value, high: Value) -> Array:
        return np.asarray((self.weight * self.components.moment(k, low, high)).sum(0))

    def gini(self) -> Array | None:
        """From E[X; X > Y] for each pair of lognormals."""
        if self.signed:
            return None
        variance = self.sigma**2
        held = special.softmax(np.log(self.weight) + self.mu + variance / 2, 0)
        ahead = ((self.mu + variance)[:, None] - self.mu) / np.sqrt(variance[:, None] + variance)
        return np.asarray(2 * (held[:, None] * self.weight * special.ndtr(ahead)).sum((0, 1)) - 1)
