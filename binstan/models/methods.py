"""Run any Stan program by any method, and check the result."""

import logging
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from binstan import engine
from binstan.arrays import Array
from binstan.errors import FitError
from binstan.models import psis
from binstan.models.run import Run
from binstan.options import FitOptions

log = logging.getLogger("binstan")
CHAINS, DRAWS = 4, 4000
WORST_RHAT, LEAST_ESS = 1.01, 400


def convergence_problems(samples: engine.Samples, names: list[str]) -> list[str]:
    problems = []
    if divergences := int(samples.stats["diverging"].sum()):
        problems.append(f"{divergences} transitions diverged")
    shape = samples.stats["lp"].shape
    draws = np.concatenate([samples.draws[name].reshape(*shape, -1) for name in names], axis=2)
    draws = np.moveaxis(draws, 2, 0)
    rhat = np.max(array_stats.rhat(draws))
    if not rhat <= WORST_RHAT:
        problems.append(f"R-hat is {rhat:.3f}, over {WORST_RHAT}")
    ess, needed = np.min(array_stats.ess(draws)), min(LEAST_ESS, draws[0].size // 10)
    if not ess >= needed:
        problems.append(f"the effective sample size is {ess:.0f}, under {needed}")
    return problems


def nuts(
    program: engine.Program,
    data: dict[str, Any],
    options: FitOptions,
    seed: int,
    *,
    warmup: int = 500,  # enough where the parameters start near a standard normal
    adapt_delta: float = 0.85,
) -> tuple[dict[str, Array], Run]:
    """Sample, check, and on a problem sample once more with smaller steps and longer chains."""
    draws, names = (options.draws or DRAWS) // CHAINS, list(program.parameters)
    shared: dict[str, Any] = {"seed": seed, "chains": CHAINS, "timeout": options.timeout}
    samples = engine.sample(
        program, data, warmup=warmup, draws=draws, adapt_delta=adapt_delta, **shared
    )
    run = Run("nuts")
    if problems := convergence_problems(samples, names):
        log.info("Sampling again, more carefully: %s.", "; ".join(problems))
        run.notes.append(f"Sampled twice, the second time more carefully: {'; '.join(problems)}.")
        thin = 3
        samples = engine.sample(
            program, data, warmup=2 * warmup, draws=thin * draws, adapt_delta=0.99, **shared
        )
        diverging = samples.stats["diverging"].reshape(CHAINS, draws, thin).max(2)
        samples = engine.Samples(
            {name: values[:, ::thin] for name, values in samples.draws.items()},
            {name: v[:, ::thin] for name, v in samples.stats.items()} | {"diverging": diverging},
        )
        run.problems = convergence_problems(samples, names)
    run.stats = samples.stats
    return samples.draws, run


def run_program(
    program: engine.Program,
    data: dict[str, Any],
    options: FitOptions,
    rng: np.random.Generator,
    *,
    warmup: int,
    inits: dict[str, Array] | None = None,
) -> tuple[dict[str, Array], dict[str, Array] | None, Run]:
    """Draws as (chain, draw, ...), the optimum if it is the estimate, and the record."""
    seed = int(rng.integers(2**31))

    def laplace(draws: int) -> engine.Laplace:
        jacobian, timeout = options.method != "mle", options.timeout
        return engine.laplace(
            program, data, jacobian=jacobian, seed=seed, draws=draws, inits=inits, timeout=timeout
        )

    if options.method in ("mle", "map", "laplace"):
        found, run = laplace(options.draws or DRAWS), Run(options.method)
        name = "log_likelihood" if options.method == "mle" else "log_posterior"
        run.figures[name] = found.optimum.lp
        if not found.optimum.converged:
            run.problems.append("the optimiser stopped short of the peak")
        draws = {name: values[None] for name, values in found.draws.items()}
        return draws, found.optimum.values if run.at_optimum else None, run.of(program, data)

    notes = []
    if options.method == "importance":
        size = options.draws or psis.PROPOSALS
        try:
            found = laplace(2 * max(size, psis.PROPOSALS))
        except FitError as error:
            notes.append(f"NUTS ran in place of importance sampling. {error}")
        else:
            weights = psis.Weights.of(found.log_p - found.log_q)
            if weights.reliable:
                chosen = weights.resample(rng, size)
                draws = {name: values[None, chosen] for name, values in found.draws.items()}
                return draws, None, Run("importance", figures=weights.figures).of(program, data)
            notes.append(weights.fallback_note)
    draws, run = nuts(program, data, options, seed, warmup=warmup, adapt_delta=0.9)
    run.notes[:0] = notes
    return draws, None, run.of(program, data)
