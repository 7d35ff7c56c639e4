"""Whether an open top is a Pareto tail, and with what index.

In a Pareto tail the share beyond x falls as x^-index, so every bin has the same index. In a
lognormal the index grows as the normal's hazard does, and in most real tails it grows faster. So
the bins' log indexes are regressed on that log hazard, and a slope near zero speaks for Pareto.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.models.curve.pieces import CellLayout

# The means and sds of that slope, in a Pareto tail and in others
PARETO_SLOPE, USUAL_SLOPE = (0.0, 0.15), (1.5, 0.6)
ROUGHNESS = 0.1  # the sd of a log index beyond sampling, in a bin across which survival falls by e
DRIFT = 0.07  # of a log index, times the squared distance in z from its bin to the last edge
INDEX_SD = 0.2  # of the log index beyond the table, around that of the last bins
# Real tails that look like Pareto's often grow lighter beyond the table. With a chance under a
# half, the estimate follows them, and the interval reaches into the Pareto tail.
GREATEST_CHANCE, LEAST_CHANCE = 1 / 3, 0.01
TAIL_START = 1.8  # in z: bins that end before it show mostly the bulk
BULK_PENALTY = 8.0  # of the prior log odds of a Pareto tail, for each unit of z they fall short
PSEUDOCOUNT = 0.3


class ParetoTop(NamedTuple):
    chance: float = 0.0
    log_index: float = 0.0
    log_index_sd: float = 1.0

    @classmethod
    def of(cls, layout: CellLayout) -> Self:
        """Return the Pareto tail that the cells suggest, for a table whose last cell is open."""
        lower, upper = layout.bounds[:-2], layout.bounds[1:-1]
        beyond = (layout.shown + PSEUDOCOUNT)[::-1].cumsum()[::-1]
        if not (has_index := (lower > 0) & (lower < upper)).any():
            return cls()
        entering, leaving = beyond[:-1][has_index], beyond[1:][has_index]
        fall = np.log(entering / leaving)
        log_index = np.log(fall / np.log(upper[has_index] / lower[has_index]))
        z = -special.ndtri(np.sqrt(entering * leaving) / beyond[0])
        last_z = -special.ndtri(leaving[-1] / beyond[0])
        sampling = (1 / leaving - 1 / entering) / fall**2
        weights = 1 / (sampling + ROUGHNESS**2 / fall + (DRIFT * (last_z - z) ** 2) ** 2)

        log_odds = _log_bayes_factor(_normal_log_hazard(z), log_index, weights)
        log_odds -= BULK_PENALTY * max(TAIL_START - last_z, 0)
        chance = float(GREATEST_CHANCE * special.expit(log_odds))
        if chance < LEAST_CHANCE:
            return cls()
        mean = float(np.average(log_index, weights=weights))
        return cls(chance, mean, float(np.sqrt(1 / weights.sum() + INDEX_SD**2)))


def _normal_log_hazard(z: Array) -> Array:
    return np.asarray(-(z**2 + np.log(2 * np.pi)) / 2 - special.log_ndtr(-z))


def _log_bayes_factor(x: Array, y: Array, weights: Array) -> float:
    """Of Pareto's slope against the usual one, in a weighted regression of y on x."""
    centred = x - np.average(x, weights=weights)
    precision = weights @ centred**2 + 1e-9
    slope = weights @ (centred * y) / precision
    means, sds = np.transpose([PARETO_SLOPE, USUAL_SLOPE])
    variances = sds**2 + 1 / precision
    pareto, usual = -((slope - means) ** 2 / variances + np.log(variances)) / 2
    return float(pareto - usual)
