"""One variable's bins, divided finely by normal score."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.models.curve.knots import PSEUDOCOUNT, normal_scores

COARSEST, FINEST, REACH = 0.22, 0.06, 3.6  # in normal scores


def polychoric(counts: Array) -> float:
    """Roughly the correlation of the Gaussian copula that fits a table best."""
    x, y = (Slices.of(counts.sum(axis), FINEST / 2) for axis in (1, 0))
    rho = np.tanh(np.linspace(-3.5, 3.5, 71))[:, None, None]
    cuts = (y.score + y.width / 2)[np.flatnonzero(np.diff(y.bin))]
    below = special.ndtr((cuts - rho * x.score[:, None]) / np.sqrt(1 - rho**2))
    given_x = x.holds * x.part @ np.diff(below, prepend=0, append=1)
    return float(rho.ravel()[(counts * np.log(given_x + 1e-6)).sum((1, 2)).argmax()])


def step_for(rho: float) -> float:
    """Wider slices than half the sd of y given x would pass for a weaker dependence."""
    return float(np.clip(np.sqrt(1 - rho**2) / 2, FINEST, COARSEST))


class Slices(NamedTuple):
    bin: Array
    part: Array  # of its bin's share
    score: Array
    width: Array

    @classmethod
    def of(cls, counts: Array, step: float) -> Self:
        shares = (counts + PSEUDOCOUNT) / (counts + PSEUDOCOUNT).sum()
        z = normal_scores(shares)
        ends = np.array([min(-REACH, z[0] - step), *z, max(REACH, z[-1] + step)])
        sizes = np.ceil(np.diff(ends) / step).astype(int)
        bins = np.repeat(np.arange(len(counts)), sizes)
        cuts = np.interp(np.append(0, np.cumsum(1 / sizes[bins])), range(len(ends)), ends)
        mass = np.diff(special.ndtr(cuts))
        part = mass / np.bincount(bins, mass)[bins]
        return cls(bins, part, (cuts[1:] + cuts[:-1]) / 2, np.diff(cuts))

    @property
    def holds(self) -> Array:
        """(bins, slices)"""
        return np.asarray(np.arange(self.bin[-1] + 1)[:, None] == self.bin, float)

    def stan_data(self, name: str, counts: Array) -> dict[str, Array]:
        share = ((counts + PSEUDOCOUNT) / (counts + PSEUDOCOUNT).sum())[self.bin] * self.part
        found = {"score": self.score, "share": share, "width": self.width, "bin": self.holds}
        return {f"{name}_{key}": x for key, x in found.items()}
