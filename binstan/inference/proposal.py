"""A mixture of Student t distributions that adapts to weighted draws (Cappé and others, 2008)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array

MOST_COMPONENTS = 10
# By the number of parameters: the ratio of a sequence that fills the cube evenly (Roberts, 2018)
GOLDEN = {1: 1.324717957245, 2: 1.220744084606, 3: 1.167303978261}


@dataclass(frozen=True)
class Proposal:
    chances: Array
    centres: Array  # (components, parameters)
    axes: Array  # (components, parameters, parameters)
    relabelled: Callable[[Array], Array] | None = None  # it then covers each order alike

    @property
    def degrees(self) -> int:
        return self.centres.shape[1] + 2

    def draws(self, rng: np.random.Generator, size: int) -> Array:
        noise = _standard_t(rng, size, self.centres.shape[1], self.degrees)
        parts = np.split(noise, rng.multinomial(size, self.chances).cumsum()[:-1])
        return np.vstack(
            [c + x @ a.T for x, c, a in zip(parts, self.centres, self.axes, strict=True)]
        )

    def log_parts(self, points: Array) -> tuple[Array, Array]:
        """Each component's part of the density; and each point in its likeliest order."""
        same = self.relabelled(points) if self.relabelled else points[None]
        size, power = points.shape[1], (self.degrees + points.shape[1]) / 2
        constant = math.lgamma(power) - math.lgamma(self.degrees / 2) - math.log(len(same))
        constant -= size * math.log(self.degrees * math.pi) / 2
        log_q = np.empty((len(self.chances), *same.shape[:2]))
        for m, (centre, axes) in enumerate(zip(self.centres, self.axes, strict=True)):
            noise = (same - centre) @ np.linalg.inv(axes).T
            log_q[m] = constant + math.log(self.chances[m]) - np.linalg.slogdet(axes)[1]
            log_q[m] -= power * np.log1p(np.einsum("opd,opd->op", noise, noise) / self.degrees)
        if len(same) == 1:
            return log_q[:, 0], points
        return special.logsumexp(log_q, 1), same[log_q.max(0).argmax(0), np.arange(len(points))]

    def adapted(self, points: Array, weights: Array, log_parts: Array) -> Self:
        """Towards the weighted draws' moments, as far as their effective number allows."""
        parts, size = special.softmax(log_parts, 0) * weights, points.shape[1]
        trust = 1 / (1 + 10 * weights @ weights)
        chances = (self.chances + trust * (parts.sum(1) - self.chances)).clip(0.02)
        centres, axes = self.centres.copy(), self.axes.copy()
        for m in np.flatnonzero(parts.sum(1) > 1e-4):
            member_weights = parts[m] / parts[m].sum()
            centres[m] += (member_weights @ points - centres[m]) / (
                1 + size * member_weights @ member_weights
            )
            noise, trust = (
                (points - centres[m]) @ np.linalg.inv(axes[m]).T,
                1 / (1 + 5 * size * member_weights @ member_weights),
            )
            axes[m] = axes[m] @ np.linalg.cholesky(
                trust * (noise.T * member_weights) @ noise + (1 - trust) * np.eye(size)
            )
        return replace(self, chances=chances / chances.sum(), centres=centres, axes=axes)

    def branched(self, points: Array, weights: Array) -> Self:
        """With new components where it is thinnest, as along a curved ridge."""
        spare = min(MOST_COMPONENTS - len(self.chances), 2)
        if spare <= 0:
            return self
        chances = np.append(self.chances, [0.15] * spare)
        centres = np.vstack([self.centres, points[np.argsort(weights)[-spare:]]])
        axes = np.concatenate([self.axes, self.axes[[self.chances.argmax()] * spare]])
        return replace(self, chances=chances / chances.sum(), centres=centres, axes=axes)


def _standard_t(rng: np.random.Generator, size: int, dimension: int, degrees: int) -> Array:
    """In few dimensions by randomised quasi-Monte Carlo, whose even spread has less error."""
    if dimension in GOLDEN:
        steps = GOLDEN[dimension] ** -np.arange(1.0, dimension + 2)
        levels = (rng.random(dimension + 1) + np.outer(np.arange(size), steps)) % 1
        normal, squares = special.ndtri(levels[:, 1:]), special.chdtri(degrees, levels[:, :1])
    else:
        normal, squares = rng.standard_normal((size, dimension)), rng.chisquare(degrees, (size, 1))
    return np.asarray(normal / np.sqrt(squares / degrees))
