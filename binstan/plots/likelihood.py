"""The likelihood of one parameter, with the others integrated out under their priors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special, stats

from binstan.arrays import Array
from binstan.families import Prior
from binstan.models.posterior import Posterior

POINTS, NODES, ROUNDS, WIDENINGS = 41, 256, 25, 6
NUMBERS_AT_ONCE = 2_000_000
NEGLIGIBLE = 7.0  # in log likelihood, under the peak
DF = 5


@dataclass(frozen=True)
class Likelihood:
    """Works on the unconstrained scale of each parameter."""

    posterior: Posterior  # of one model
    name: str

    def curve(self) -> tuple[Array, Array]:
        """Values that take in the posterior and the likelihood's peak, and log heights there.

        A likelihood that never falls off is followed only near the posterior.
        """
        low, high = np.quantile(self._draws[:, 0], [0.0005, 0.9995])
        near = np.array([low, high]) + 0.25 * (high - low) * np.array([-1, 1])
        ends = near
        for _ in range(WIDENINGS):
            free = np.linspace(*ends, POINTS)
            heights = self.log_heights(free)
            rising = heights[[0, -1]] > heights.max() - NEGLIGIBLE / 2
            if not rising.any():
                break
            ends = ends + rising * np.array([-1, 1]) * np.ptp(ends)
        if ends is not near:
            matters = np.flatnonzero(heights > heights.max() - NEGLIGIBLE)
            reach = free[[max(matters[0] - 1, 0), min(matters[-1] + 1, POINTS - 1)]]
            if heights.argmax() not in (0, POINTS - 1) or not rising.any():
                reach = np.where(rising, free[heights.argmax()], reach)
            reach = np.where(rising & (np.abs(reach - near) > 3 * np.ptp(near)), near, reach)
            free = np.linspace(min(reach[0], near[0]), max(reach[1], near[1]), 3 * POINTS)
            heights = self.log_heights(free)
        return self._priors[self.name].constrain(free), heights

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
        nodes = stats.t.ppf(stats.qmc.Sobol(size, scramble=False).random(NODES) + 0.5 / NODES, DF)
        log_q = stats.t.logpdf(nodes, DF).sum(1)
        heights, todo = np.empty(len(free)), np.arange(len(free))
        for _ in range(ROUNDS):
            roots = np.linalg.cholesky(covs[todo])
            others = centers[todo, None] + nodes @ roots.swapaxes(1, 2)
            points = np.dstack([free[todo].repeat(NODES).reshape(-1, NODES), others])
            log_w = self._log_joint(points.reshape(-1, size + 1)).reshape(-1, NODES) - log_q
            heights[todo] = special.logsumexp(log_w, 1) + np.linalg.slogdet(roots)[1]
            weights = special.softmax(log_w, 1)
            centers[todo] = (weights[..., None] * others).sum(1)
            apart = others - centers[todo, None]
            covs[todo] = 0.5 * (covs[todo] + (weights[..., None] * apart).swapaxes(1, 2) @ apart)
            poor = 1 / (weights**2).sum(1) < NODES / 2 ** ((size + 1) / 2)
            if not (todo := todo[poor]).size:
                break
        return heights

    @cached_property
    def _priors(self) -> dict[str, Prior]:
        """This parameter first, and free of its prior's bounds, which the likelihood lacks."""
        priors = dict(self.posterior.models[0].priors)
        return {self.name: Prior("normal", (0, 1), priors.pop(self.name).domain), **priors}

    @cached_property
    def _draws(self) -> Array:
        draws = self.posterior.parameters()
        columns = [list(map(p.unconstrain, draws[name])) for name, p in self._priors.items()]
        return np.array(columns).T

    def _log_joint(self, points: Array) -> Array:
        """The log likelihood plus the log priors of the other parameters."""
        theta, slots = np.tile(self.posterior.theta[0], (len(points), 1)), self._slots
        total = np.zeros(len(points))
        for (name, prior), free in zip(self._priors.items(), points.T, strict=True):
            theta[:, slots[name]] = prior.constrain(free)
            total += 0 if name == self.name else prior.free_log_density(free)
        pieces = np.array_split(theta, -(-len(theta) * len(self.posterior.bins) // NUMBERS_AT_ONCE))
        total += np.concatenate([self._at(piece).log_likelihood() for piece in pieces])
        return np.where(np.isfinite(total), total, -1e300)

    @property
    def _slots(self) -> dict[str, int]:
        return self.posterior.models[0].slots

    def _at(self, theta: Array) -> Posterior:
        return replace(self.posterior, which=np.zeros(len(theta), int), theta=theta, shares=None)
