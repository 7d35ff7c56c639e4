"""One variable's bins, divided finely by normal score."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.models.curve.knots import PSEUDOCOUNT, normal_scores

STEP, REACH = 0.22, 3.6  # in normal scores


class Slices(NamedTuple):
    bin: Array
    part: Array  # of its bin's share
    score: Array
    width: Array

    @classmethod
    def of(cls, counts: Array) -> Self:
        shares = (counts + PSEUDOCOUNT) / (counts + PSEUDOCOUNT).sum()
        z = normal_scores(shares)
        ends = np.array([min(-REACH, z[0] - STEP), *z, max(REACH, z[-1] + STEP)])
        sizes = np.ceil(np.diff(ends) / STEP).astype(int)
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
