"""Coordinates that straighten a funnel: a posterior whose spread depends on one parameter.

Given that parameter, the others are near a normal. Its mean and axes are found at a few levels of
the parameter and interpolated between them, as in nested Laplace approximations (Rue, Martino and
Chopin, 2009).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.engine import Density
from binstan.inference.modes import climb

LEVELS = np.array([-1.5, -0.4, 0.7, 1.8, 2.9])  # of the parameter, whose prior is standard normal
_BETWEEN = np.linspace(-3, 4, 71)


@dataclass(frozen=True)
class Funnel:
    position: int  # of the parameter
    means: Array  # (levels, parameters)
    roots: Array  # the Cholesky factor of the others' covariance at each level
    log_mass: Array

    @classmethod
    def of(cls, density: Density, start: Array, name: str) -> Self:
        position, others = density.names.index(name), np.array(density.names) != name
        starts = np.where(others, start, LEVELS[:, None])
        axes = np.tile(0.2 * np.eye(len(start))[:, others], (len(LEVELS), 1, 1))
        found = climb(density, starts, axes, tolerance=0.3)
        upper = np.linalg.qr(found.axes[:, others].mT).R
        roots = upper.mT * np.sign(upper.diagonal(0, 1, 2))[:, None]
        return cls(position, found.points[:, others], roots, found.log_mass)

    def approximation(self) -> tuple[Array, Array]:
        """The rough mean and sds of the new coordinates: the parameter, then standard normals."""
        likelihood = np.interp(_BETWEEN, LEVELS, np.fmax(self.log_mass, -1e300) + LEVELS**2 / 2)
        weights = special.softmax(likelihood - _BETWEEN**2 / 2)
        mean, size = weights @ _BETWEEN, self.means.shape[1]
        sd = np.hypot(np.sqrt(weights @ (_BETWEEN - mean) ** 2), 0.25)
        return np.append(mean, np.zeros(size)), np.append(sd, np.ones(size))

    def original(self, points: Array) -> tuple[Array, Array]:
        """The points in the program's own coordinates, and the log Jacobian."""
        level, noise = points[:, 0], points[:, 1:]
        weights = np.transpose([np.interp(level, LEVELS, one) for one in np.eye(len(LEVELS))])
        spread = (weights[:, :, None] * noise[:, None]).reshape(len(points), -1)
        others = weights @ self.means + spread @ self.roots.mT.reshape(-1, noise.shape[1])
        log_jacobian = np.log(weights @ self.roots.diagonal(0, 1, 2)).sum(1)
        return np.insert(others, self.position, level, axis=1), log_jacobian
