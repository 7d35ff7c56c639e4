"""The distribution of one bracketed predictor, as in stan/regression/latent.stan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special

from binstan.common.arrays import Array, log_sums, runs
from binstan.models.curve.prior import matern_correlations
from binstan.models.regression.brackets import TAIL, Brackets, normal_mass
from binstan.models.regression.curve import LUMPS, PROCESS_LENGTH, PROCESS_SD
from binstan.models.regression.pilot import Pilot

# Prior sds: of each shift and of the log slopes' level; of all the stretches together; of a bend.
VAGUE, STRETCH_SD, BEND_SD = 2.5, 0.2, 0.25
LEAST_TILT_SD = 0.4  # a tilt of this size moves a bracket's mean by a thirtieth of its width


@dataclass(frozen=True, eq=False)
class Probit:
    """An ordered probit, with an integral for each row and each piece of the row's bracket."""

    brackets: Brackets
    pilot: Pilot
    piece: Array  # of each integral
    others: Array  # a constant, and then the other covariates, each with an sd of about 1
    group_shift: Array
    nodes: Array
    places: Array  # of each node
    log_rule: Array

    @cached_property
    def rough_shift(self) -> Array:
        return np.asarray(self.group_shift + self.others @ self.pilot.slopes / self.pilot.sd)

    @property
    def sizes(self) -> list[int]:
        """How many log slopes, bends, tilts, shifts and stretches. The constant has no stretch."""
        pieces, covariates = len(self.brackets.spans), self.others.shape[1]
        return [pieces, pieces, pieces, covariates, covariates - 1]

    @cached_property
    def spans_before(self) -> Array:
        pieces = np.arange(len(self.brackets.spans))
        is_before = pieces < pieces[:, None]
        return np.asarray((1.0 * is_before - is_before[self._anchor]) * self.brackets.spans)

    @cached_property
    def open_ends(self) -> Array:
        ends = np.zeros((len(self.brackets.spans), 2))
        ends[0, 0], ends[-1, 1] = -np.inf, np.inf
        return ends

    def prior(self) -> tuple[Array, Array]:
        """The mean and the covariance. Log slopes follow the same process as the outcome's."""
        pieces, _, _, shifts, stretches = self.sizes
        middles = (self.brackets.scores[1:] + self.brackets.scores[:-1]) / 2
        smooth = matern_correlations(middles, PROCESS_LENGTH)
        covariance = linalg.block_diag(
            VAGUE**2 + PROCESS_SD**2 * smooth + LUMPS**2 * np.eye(pieces),
            BEND_SD**2 * (smooth + LUMPS**2 * np.eye(pieces)),
            np.diag(self._tilt_sds**2),
            VAGUE**2 * np.eye(shifts),
            STRETCH_SD**2 * np.eye(stretches) / max(stretches, 1),
        )
        level = np.log(self.brackets.slope / self.pilot.sd)
        return np.repeat([level, 0, 0, 0, 0], self.sizes), covariance

    def guess(self, n: float) -> tuple[Array, Array]:
        """Roughly the posterior's mean and sds, from n individuals."""
        scores, shifts = self.brackets.scores, self.pilot.slopes.copy()
        shifts[0] -= scores[self._anchor]
        log_slopes = self.brackets.log_slopes - np.log(self.pilot.sd)
        level = 0 * log_slopes
        means = np.concatenate([log_slopes, level, level, shifts / self.pilot.sd, 0 * shifts[1:]])
        # The brackets show nothing of the shape of the two ends.
        seen, inner = np.zeros(len(log_slopes)), self.brackets.inner
        seen[inner] = n * np.diff(special.ndtr(scores))[inner]
        told = [seen, seen * self.rough_shift.var(), 0 * seen, np.full(sum(self.sizes[3:]), n / 2)]
        each = PROCESS_SD, BEND_SD, self._tilt_sds, VAGUE, STRETCH_SD
        sds = np.concatenate(list(map(np.full, self.sizes, each)))
        return means, (np.concatenate(told) + sds**-2) ** -0.5

    def log_weights(self, draws: Array, wanted: Array) -> Array:
        """As node_log_weights in Stan, for these nodes: (draws, nodes)."""
        integrals = np.unique(self._integral[wanted])
        log_slopes, bends, tilts, shifts, stretches = np.hsplit(draws, np.cumsum(self.sizes[:-1]))
        piece, others = self.piece[integrals], self.others[integrals].T
        shift, stretch = self.group_shift[integrals] + shifts @ others, stretches @ others[1:]
        start, rise = -shift, 0 * shift
        for k, span in enumerate(self.brackets.spans):
            slope = np.exp(
                log_slopes[:, [k]] + stretch + self.rough_shift[integrals] * bends[:, [k]]
            )
            start += self.spans_before[piece, k] * slope
            rise += (piece == k) * span * slope
        below, above = self.open_ends[piece].T
        log_piece = np.log(normal_mass(start + below, start + rise + above).clip(1e-300))
        nodes, owner = runs(self.nodes, integrals)
        z = start[:, owner] + rise[:, owner] * self.places[nodes]
        log_density = self.log_rule[nodes] + tilts[:, piece[owner]] * self.places[nodes] - z**2 / 2
        log_weights = log_density + (log_piece - log_sums(log_density, owner))[:, owner]
        return np.asarray(log_weights[:, np.searchsorted(nodes, wanted)])

    @property
    def _tilt_sds(self) -> Array:
        """Heaps tilt any piece, more so where the density jumps; a bend in h tilts a wide one."""
        jumps = np.diff(self.brackets.log_slopes[self.brackets.inner])
        heaps = np.hypot(LEAST_TILT_SD, 2 * np.abs(jumps).max(initial=0))
        bends = PROCESS_SD * np.diff(self.brackets.scores).clip(0, TAIL) ** 2
        return np.asarray(np.hypot(heaps, bends))

    @property
    def _anchor(self) -> int:
        """The edge nearest to the median, where h is zero."""
        return int(np.abs(self.brackets.scores[:-1]).argmin())

    @cached_property
    def _integral(self) -> Array:
        return np.repeat(np.arange(len(self.nodes)), self.nodes)
