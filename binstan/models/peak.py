"""The optimum of a table's model, and the normal that matches its curvature."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from binstan import engine
from binstan.arrays import Array
from binstan.options import FitOptions


@dataclass(frozen=True)
class Peak:
    """The optimum of a program whose only parameter is the vector z."""

    z: Array
    lp: float
    precision: Array  # minus the Hessian
    converged: bool

    @property
    def is_maximum(self) -> bool:
        precision = self.precision
        return bool(np.isfinite(precision).all() and np.linalg.eigvalsh(precision)[0] > 0)

    def normal_draws(self, rng: np.random.Generator, draws: int) -> Array:
        """Quasi-random, so that standard errors and intervals carry little sampling noise."""
        levels = stats.qmc.Halton(len(self.z), seed=rng).random(draws)
        z = stats.norm.ppf(rng.permutation(levels))
        z -= z.mean(0)
        if draws > 4 * len(self.z):
            z = np.linalg.solve(np.linalg.cholesky(z.T @ z / (draws - 1)), z.T).T
        return np.asarray(self.z + np.linalg.solve(np.linalg.cholesky(self.precision).T, z.T).T)


def find_peak(
    program: engine.Program, data: dict[str, Any], size: int, options: FitOptions
) -> Peak:
    # The programs add their own Jacobian with the prior, and z itself has no bounds.
    start = {"z": np.zeros(size)}
    optimum = engine.optimize(
        program, data, jacobian=False, seed=options.seed, inits=start, timeout=options.timeout
    )
    z, step = np.atleast_1d(optimum.values["z"]), 1e-3
    nudges = step * np.concatenate([np.zeros((1, size)), np.eye(size), -np.eye(size)])
    lp, gradient = engine.log_density(program, data, z + nudges)
    precision = (gradient[1 + size :] - gradient[1 : 1 + size]) / (2 * step)
    peak = Peak(z, float(lp[0]), (precision + precision.T) / 2, optimum.converged)
    if not peak.is_maximum:
        return peak
    # With large counts the optimiser stops on the objective's last digit; the gradient has more.
    move = np.linalg.solve(peak.precision, gradient[0])
    close = bool(move @ gradient[0] < 0.01)
    return Peak(z + move * close, peak.lp, peak.precision, close)
