"""Pareto-smoothed importance weights, through ArviZ."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats

from binstan.common.arrays import Array

WORST_KHAT = 0.7


@dataclass(frozen=True)
class Weights:
    values: Array  # they sum to one
    khat: float

    @classmethod
    def of(cls, log_ratio: Array) -> "Weights":
        log_ratio = np.where(np.isfinite(log_ratio), log_ratio, -np.inf)
        log_ratio = np.fmax(log_ratio - log_ratio.max(), -700)
        try:
            with np.errstate(all="ignore"):
                log_weights, khat = array_stats.psislw(-log_ratio)  # it negates its argument
        except ValueError:  # the largest ratios are all equal, so there is no tail to fit
            return cls(np.exp(log_ratio) / np.exp(log_ratio).sum(), np.nan)
        return cls(np.exp(log_weights), float(khat))

    @property
    def ess(self) -> float:
        return float(1 / (self.values @ self.values))

    @property
    def figures(self) -> dict[str, float]:
        return {"khat": self.khat, "ess": self.ess}

    def resample(self, rng: np.random.Generator, draws: int) -> Array:
        """Positions of equally weighted draws. Systematic, so that it adds little noise."""
        levels = (rng.random() + np.arange(draws)) / draws
        chosen = np.searchsorted(self.values.cumsum(), levels).clip(max=len(self.values) - 1)
        return rng.permutation(chosen)
