"""mle, map and laplace: the optimum, and the normal that matches the curvature there."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import special, stats

from binstan import engine
from binstan.arrays import Array, Draws, taken
from binstan.errors import FitError, InputError, NoPeakError
from binstan.inference.nuts import DRAWS
from binstan.inference.run import Posterior, Run
from binstan.models.base import Model
from binstan.options import SamplerOptions
from binstan.spelling import option

STARTS, RIVAL = 8, 4.0  # a mode this far under the best, in log density, may still matter


def around_optimum(model: Model, options: SamplerOptions, rng: np.random.Generator) -> Posterior:
    method, size, seed = options.method or "map", options.draws or DRAWS, int(rng.integers(2**31))
    program, data, use_prior = model.program(), model.stan_data(method), method != "mle"
    no_peak = InputError(
        f"The {'posterior has no peak' if use_prior else 'likelihood has no maximum'} for this "
        "table: a parameter runs off to zero or infinity, as when a category lies in an end "
        f"bin. Use a simpler model, hold a parameter constant, or use {option('method', 'nuts')}."
    )
    try:
        modes = local_optima(model, data, options, rng)
        found = laplace(model, data, options, seed, 1 if model.tuning.whitened else size, modes)
    except NoPeakError:
        raise no_peak from None
    draws, optimum = found.draws, {name: x[None] for name, x in found.optimum.values.items()}
    if model.tuning.whitened:
        # With large counts the search stops on the density's last digit; the gradient has more.
        peak = optimum["z"] + np.linalg.solve(-found.hessian, found.gradient)
        z = np.vstack([peak, peak + _balanced_normal(rng, size, -found.hessian)])
        output = engine.generate(program, data, z, seed=seed, timeout=options.timeout)
        draws, optimum = taken(output, slice(1, None)), taken(output, slice(1))
    if model.runs_away(model.kept(draws), use_prior):
        raise no_peak
    run = Run(method).of(program, data)
    run.figures["log_posterior" if use_prior else "log_likelihood"] = found.optimum.lp
    if not use_prior and (free := model.free_parameters(model.kept(draws))):
        run.figures["aic"] = 2 * (free - found.optimum.lp)
    if not found.optimum.converged:
        run.problems.append("the optimiser stopped short of the peak")
    return Posterior(draws, optimum if run.at_optimum else None, run)


def laplace(
    model: Model,
    data: dict[str, Any],
    options: SamplerOptions,
    seed: int,
    draws: int,
    modes: list[Draws],
) -> engine.Laplace:
    """At the best of the local optima; for a whitened program, at the optimum near zero."""
    inits = modes[0] if modes else 0 if model.tuning.whitened else None
    return engine.laplace(
        model.program(), data, draws=draws, seed=seed, inits=inits, **_how(options)
    )


def local_optima(
    model: Model, data: dict[str, Any], options: SamplerOptions, rng: np.random.Generator
) -> list[Draws]:
    """Where searches from random starts end, best first. A whitened program has looked already."""
    program, found = model.program(), []
    for seed in [] if model.tuning.whitened else rng.integers(2**31, size=STARTS).tolist():
        with suppress(FitError):
            found.append(engine.optimize(program, data, seed=seed, **_how(options)))
    found = sorted((optimum for optimum in found if optimum.converged), key=lambda x: -x.lp)
    return [
        {name: optimum.values[name] for name in program.parameters if name in optimum.values}
        for optimum in found
        if optimum.lp > found[0].lp - RIVAL
    ]


def greatest_log_likelihood(model: Model, options: SamplerOptions) -> float:
    """Of a whitened program: the maximum, or the limit where the optimum is at infinity."""
    data = model.stan_data("map") | {"use_prior": 0}
    return engine.optimize(model.program(), data, seed=options.seed, inits=0, **_how(options)).lp


def _how(options: SamplerOptions) -> dict[str, Any]:
    return {"jacobian": options.method != "mle", "timeout": options.timeout}


def _balanced_normal(rng: np.random.Generator, draws: int, precision: Array) -> Array:
    """Quasi-random, with exact moments, so that standard errors carry little sampling noise."""
    levels = stats.qmc.Sobol(len(precision), seed=rng).random_base2(draws.bit_length())[:draws]
    z = special.ndtri(rng.permutation(levels).clip(1e-12))
    z -= z.mean(0)
    if draws > 4 * len(precision):
        z = np.linalg.solve(np.linalg.cholesky(z.T @ z / (draws - 1)), z.T).T
    return np.asarray(np.linalg.solve(np.linalg.cholesky(precision).T, z.T).T)
