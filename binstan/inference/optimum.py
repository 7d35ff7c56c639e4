"""mle, map and laplace: the optimum, and the normal that matches the curvature there."""

import numpy as np
from scipy import special, stats

from binstan import engine
from binstan.common.arrays import Array
from binstan.common.errors import FitError, InputError
from binstan.common.options import SamplerOptions
from binstan.common.spelling import option
from binstan.engine import Task
from binstan.inference.modes import Modes, modes_of, starts_of
from binstan.inference.nuts import DRAWS
from binstan.inference.run import Posterior, Run

TOLERANCE = 1e-8  # of the squared distance to the mode, in sds, before the last step


def around_optimum(task: Task, options: SamplerOptions, rng: np.random.Generator) -> Posterior:
    method, size, seed = options.method or "map", options.draws or DRAWS, int(rng.integers(2**31))
    use_prior, run = method != "mle", Run(method).of(task)
    no_peak = InputError(
        f"The {'posterior has no peak' if use_prior else 'likelihood has no maximum'} for this "
        "table: a parameter runs off to zero or infinity, as when a category lies in an end "
        f"bin. Use a simpler model, hold a parameter constant, or use {option('method', 'nuts')}."
    )
    peak = highest(task, options, rng, jacobian=use_prior)
    if not peak.converged[0]:
        raise no_peak
    root = np.linalg.qr(peak.axes[0].T).R  # the search leaves the axes turned at random
    root *= np.sign(root.diagonal())[:, None]
    points = peak.points + _balanced_normal(rng, size, len(root)) @ root
    with engine.density(task.program, task.data, timeout=options.timeout) as density:
        try:
            draws = density.variables(points, seed)
        except FitError as error:
            raise no_peak from error
    with engine.density(task.program, task.data | task.at_peak, timeout=options.timeout) as density:
        optimum = density.variables(peak.points, seed)
    if task.runs_away and task.runs_away(draws):
        raise no_peak
    run.figures["log_posterior" if use_prior else "log_likelihood"] = float(peak.log_p[0])
    if not use_prior and task.parameters:
        run.figures["aic"] = 2 * (task.parameters - float(peak.log_p[0]))
    return Posterior(draws, optimum if run.at_optimum else None, run)


def highest(task: Task, options: SamplerOptions, rng: np.random.Generator, jacobian: bool) -> Modes:
    """The highest mode; or, where the optimum is at infinity, the highest point reached."""
    with engine.density(task.program, task.data, jacobian=jacobian, timeout=options.timeout) as at:
        modes = modes_of(task, at, starts_of(task, at, rng), TOLERANCE)
    # A peak in the neck of a funnel is high only because it is narrow.
    heights = modes.log_mass if task.funnel else modes.log_p
    return modes.taken(heights.argmax(0, keepdims=True))


def _balanced_normal(rng: np.random.Generator, draws: int, size: int) -> Array:
    """Quasi-random, with exact moments, so that standard errors carry little sampling noise."""
    levels = stats.qmc.Sobol(size, seed=rng).random_base2(draws.bit_length())[:draws]
    z = special.ndtri(rng.permutation(levels).clip(1e-12))
    z -= z.mean(0)
    if draws > 4 * size:
        z = np.linalg.solve(np.linalg.cholesky(z.T @ z / (draws - 1)), z.T).T
    return np.asarray(z)
