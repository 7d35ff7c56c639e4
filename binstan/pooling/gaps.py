"""One table's parameters as a normal, in the coordinates of stan/models/curve.stan.

A pool knows its cells' shares far better than its curve, and the curves that give those shares lie
on a bent surface, which no normal could follow. So the shares are coordinates of their own: one
edge's normal score and the logs of the gaps between the scores, which are nearly linear in theta.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.models.curve.knots import normal_scores
from binstan.pooling.sites import NUDGE, Tangent, site

MOST_OWN = 0.9  # of the posterior's precision, in any direction, is put down to the table itself
LEAST_SD = 0.002  # so that the covariance has an inverse


class TablePrior(NamedTuple):
    middle: int
    mean: Array
    covariance: Array

    @classmethod
    def of_draws(cls, theta: Array, scores: Array, shares: Array) -> Self:
        middle = _middle(scores.mean(0))
        points = _coordinates(theta, scores, shares, middle)
        return cls(middle, points.mean(0), np.cov(points.T) + LEAST_SD**2 * np.eye(points.shape[1]))

    @classmethod
    def along(
        cls, tangent: Tangent, table: int, cells: int, mean: Array, covariance: Array, size: int
    ) -> Self:
        """From the moments of theta, which has this size, and the heaps."""
        at, shares, slopes, scores, score_slopes = (x[table] for x in tangent)
        steps = NUDGE * np.eye(len(at) + 1, len(at), -1)
        near = (shares * np.exp(steps @ slopes.T))[:, :cells]
        middle = _middle(scores[: cells + 1])
        points = _coordinates((at + steps)[:, :size], scores + steps @ score_slopes.T, near, middle)
        change = (points[1:] - points[0]) / NUDGE
        least = LEAST_SD**2 * np.eye(points.shape[1])
        return cls(middle, points[0] + (mean - at) @ change, change.T @ covariance @ change + least)

    def without(self, counts: Array, lumps: Array) -> Self:
        """The table's own counts taken out again, as in expectation propagation."""
        size, root = len(counts) - 1, np.linalg.cholesky(self.covariance)
        shares = _shares(self.mean[-size:] + NUDGE * np.eye(size + 1, size, -1), self.middle)
        design, residuals = site(counts, shares[0], np.log(shares[1:] / shares[0]).T / NUDGE, lumps)
        whitened = design @ root[-size:]
        eigenvalues, directions = np.linalg.eigh(whitened.T @ whitened)
        axes = root @ directions / np.sqrt(1 - eigenvalues.clip(0, MOST_OWN))
        covariance = axes @ axes.T
        mean = self.mean - covariance[:, -size:] @ (residuals @ design)
        return self._replace(mean=mean, covariance=covariance)


def _middle(scores: Array) -> int:
    return 1 + int(np.abs(scores[1:-1]).argmin())


def _coordinates(theta: Array, scores: Array, shares: Array, middle: int) -> Array:
    z = normal_scores(shares / shares.sum(1, keepdims=True))
    log_gaps = np.log(np.diff(z).clip(1e-9))
    return np.column_stack([scores[:, middle], theta[:, 1:], z[:, middle - 1], log_gaps])


def _shares(gaps: Array, middle: int) -> Array:
    z = np.cumsum(np.column_stack([gaps[:, 0], np.exp(gaps[:, 1:])]), axis=1)
    z += gaps[:, :1] - z[:, [middle - 1]]
    return np.asarray(np.diff(special.ndtr(z), prepend=0, append=1) + 1e-12)
