"""The likelihood of one parameter, with the others integrated out under their priors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special, stats

from binstan.common.arrays import Array, Draws
from binstan.families import Prior
from binstan.models.family import FamilyModel

POINTS, NODES, ROUNDS, WIDENINGS = 41, 256, 25, 12
NUMBERS_AT_ONCE = 2_000_000
NEGLIGIBLE = 7.0  # in log likelihood, under the peak
DF = 5
OUTWARDS = np.array([-1, 1])


@dataclass(frozen=True)
class Likelihood:
    """Works on the unconstrained scale of each parameter."""

    model: FamilyModel
    draws: Draws
    name: str

    def curve(self) -> tuple[Array, Array]:
        """Values that take in the posterior, and the likelihood until it dies or levels out."""
        low, high = np.quantile(self._draws[:, 0], [0.0005, 0.9995])
        ends = near = np.array([low, high]) + 0.25 * (high - low) * OUTWARDS
        for _ in range(WIDENINGS):
            free = np.linspace(ends[0], ends[1], POINTS)
            heights = self.log_heights(free)
            sides = np.array([heights[: POINTS // 4], heights[::-1][: POINTS // 4]])
            unfinished = (sides[:, 0] > heights.max() - NEGLIGIBLE / 2) & (np.ptp(sides, 1) > 0.3)
            if not unfinished.any():
                break
            ends = ends + unfinished * OUTWARDS * np.ptp(ends) / 2
        matters = free[heights > heights.max() - NEGLIGIBLE]
        step = free[1] - free[0]
        low, high = min(matters[0] - step, near[0]), max(matters[-1] + step, near[1])
        parameter, prior = self._priors[self.name], self.model.priors[self.name]
        bulk = [parameter.unconstrain(value) for value in prior.quantile(np.array([0.001, 0.999]))]
        if max(high, bulk[1]) - min(low, bulk[0]) < 3 * (high - low):  # the prior is near enough
            low, high = min(low, bulk[0]), max(high, bulk[1])
        free = np.linspace(low, high, 3 * POINTS)
        return parameter.constrain(free), self.log_heights(free)

    @np.errstate(all="ignore")
    def log_heights(self, free: Array) -> Array:
        """By importance sampling from a t distribution at each value, refitted until it suits."""
        size = self._draws.shape[1] - 1
        if not size:
            return self._log_joint(free[:, None])
        mean, cov = self._draws.mean(0), np.cov(self._draws.T)
        slope = cov[0, 1:] / cov[0, 0]
        centers = mean[1:] + np.outer(free - mean[0], slope)
        residual = cov[1:, 1:] - np.outer(slope, cov[0, 1:])
        covs = np.tile(residual + 1e-12 * np.diag(np.diag(cov)[1:]), (len(free), 1, 1))
        # The same evenly spread nodes serve every value, which keeps the curve smooth.
        count = NODES * min(size, 2) ** 2
        nodes = stats.t.ppf(stats.qmc.Sobol(size, scramble=False).random(count) + 0.5 / count, DF)
        log_q = stats.t.logpdf(nodes, DF).sum(1)
        heights, todo = np.empty(len(free)), np.arange(len(free))
        for _ in range(ROUNDS):
            roots = np.linalg.cholesky(covs[todo])
            others = centers[todo, None] + nodes @ roots.swapaxes(1, 2)
            points = np.dstack([free[todo].repeat(count).reshape(-1, count), others])
            log_w = self._log_joint(points.reshape(-1, size + 1)).reshape(-1, count) - log_q
            heights[todo] = special.logsumexp(log_w, 1) + np.linalg.slogdet(roots)[1]
            weights = special.softmax(log_w, 1)
            centers[todo] = (weights[..., None] * others).sum(1)
            apart = others - centers[todo, None]
            covs[todo] = 0.5 * (covs[todo] + (weights[..., None] * apart).swapaxes(1, 2) @ apart)
            poor = 1 / (weights**2).sum(1) < count / 2 ** ((size + 1) / 2)
            if not (todo := todo[poor]).size:
                break
        return heights

    @cached_property
    def _priors(self) -> dict[str, Prior]:
        """This parameter first, and free of its prior's bounds, which the likelihood lacks."""
        priors = dict(self.model.priors)
        return {self.name: Prior("normal", (0, 1), priors.pop(self.name).domain), **priors}

    @cached_property
    def _draws(self) -> Array:
        draws = self.model.parameters(self.draws)
        columns = [list(map(p.unconstrain, draws[name])) for name, p in self._priors.items()]
        return np.array(columns).T

    def _log_joint(self, points: Array) -> Array:
        """The log likelihood plus the log priors of the other parameters."""
        theta, slots = np.tile(self.draws["theta"][0], (len(points), 1)), self.model.slots
        total = np.zeros(len(points))
        for (name, prior), free in zip(self._priors.items(), points.T, strict=True):
            theta[:, slots[name]] = prior.constrain(free)
            total += 0 if name == self.name else prior.free_log_density(free)
        pieces = np.array_split(theta, -(-len(theta) * len(self.model.bins) // NUMBERS_AT_ONCE))
        total += np.concatenate([self._log_likelihood(piece) for piece in pieces])
        return np.where(np.isfinite(total), total, -1e300)

    def _log_likelihood(self, theta: Array) -> Array:
        held = self.model.bins.taken(np.flatnonzero(self.model.bins.counts > 0))
        return np.asarray(self.model.log_probs({"theta": theta}, held) @ held.counts)
