"""NUTS, with its checks."""

import logging
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from binstan import engine
from binstan.common.arrays import Draws
from binstan.common.options import SamplerOptions
from binstan.engine import Task
from binstan.inference.modes import MANY, modes_of, starts_of
from binstan.inference.run import Posterior, Run

log = logging.getLogger("binstan")
CHAINS, DRAWS = 4, 4000
WORST_RHAT, LEAST_ESS = 1.01, 400
FULL_WARMUP = 400  # enough to adapt the scales
THIN = 3  # of the second, longer run
RIVAL = 0.15  # of the posterior: a mode that holds this much must be visited


def nuts(task: Task, options: SamplerOptions, rng: np.random.Generator) -> Posterior:
    """Sample, check, and on a problem sample once more with smaller steps and longer chains."""
    tuning, draws, run = task.nuts, (options.draws or DRAWS) // CHAINS, Run("nuts").of(task)
    judged = tuning.identified or task.program.parameters
    shared: dict[str, Any] = {"seed": int(rng.integers(2**31)), "timeout": options.timeout}
    shared |= {"chains": CHAINS, "digits": tuning.digits, "inits": 1.0 if task.starts else 2.0}
    modes: Draws = {}
    if tuning.from_mode or not task.starts:
        modes, inits = _modes(task, options, rng)
        shared |= {"inits": inits} if tuning.from_mode else {}
    samples = engine.sample(
        task.program,
        task.data,
        warmup=tuning.warmup,
        draws=draws,
        adapt_delta=tuning.adapt_delta,
        metric=tuning.metric,
        **shared,
    )
    if problems := convergence_problems(samples, judged):
        log.info("Sampling again, more carefully: %s.", "; ".join(problems))
        run.notes.append(f"Sampled twice, the second time more carefully: {'; '.join(problems)}.")
        samples = engine.sample(
            task.program,
            task.data,
            warmup=2 * max(FULL_WARMUP, tuning.warmup),
            draws=THIN * draws,
            adapt_delta=max(0.99, 1 - (1 - tuning.adapt_delta) ** 2),
            metric="diag_e" if tuning.metric == "unit_e" else tuning.metric,
            **shared,
        )
        run.problems = convergence_problems(samples, judged)  # of all, not the thinned
        diverging = samples.stats["diverging"].reshape(CHAINS, draws, THIN).max(2)
        samples = engine.Samples(
            {name: values[:, ::THIN] for name, values in samples.draws.items()},
            {name: v[:, ::THIN] for name, v in samples.stats.items()} | {"diverging": diverging},
        )
    run.stats = samples.stats
    found = {name: x.reshape(-1, *x.shape[2:]) for name, x in samples.draws.items()}
    if any(
        ((modes[name] < found[name].min(0)) | (modes[name] > found[name].max(0))).any()
        for name in modes.keys() & set(judged)
    ):
        run.problems.append("the draws miss a mode of the posterior")
    return Posterior(found, None, run)


def _modes(
    task: Task, options: SamplerOptions, rng: np.random.Generator
) -> tuple[Draws, list[Draws]]:
    """The rivals of one another, which the draws must all visit; and a start for each chain."""
    with engine.density(task.program, task.data, timeout=options.timeout) as density:
        if not task.nuts.from_mode and len(density.names) > MANY:  # too dear, for a check
            return {}, []
        modes = modes_of(task, density, starts_of(task, density, rng))
        rivals = modes.points[special.softmax(modes.log_mass) > RIVAL]
        near = modes.points[0] + rng.uniform(-1, 1, (100, len(density.names))) @ modes.axes[0].T
        # Where the normal approximation is poor, some of those lie far down.
        is_high = density.log_p(near) > modes.log_p[0] - 3 * len(density.names)
        inits = density.variables(np.vstack([near[is_high], modes.points[[0] * CHAINS]])[:CHAINS])
        parameters = [name for name in task.program.parameters if name in inits]
        found = density.variables(rivals) if len(rivals) > 1 else {}
    return found, [{name: inits[name][chain] for name in parameters} for chain in range(CHAINS)]


def _worst_rhat(parameters: int) -> float:
    """Of hundreds of parameters, one passes 1.01 by chance, even with 1,000 effective draws each.

    For chains that agree, R-hat - 1 is a centred chi-squared of the half chains, over 2 ESS.
    """
    degrees = 2 * CHAINS - 1
    by_chance = (special.chdtri(degrees, 0.01 / parameters) - degrees) / 2000
    return round(WORST_RHAT + max(float(by_chance) - 0.01, 0), 3)


def convergence_problems(samples: engine.Samples, names: tuple[str, ...]) -> list[str]:
    problems = []
    if divergences := int(samples.stats["diverging"].sum()):
        problems.append(f"{divergences} transitions diverged")
    shape = samples.stats["lp"].shape
    found = [samples.draws[name].reshape(*shape, -1) for name in names if name in samples.draws]
    draws = np.moveaxis(np.concatenate(found, axis=2), 2, 0)
    draws = draws[np.ptp(draws, axis=(1, 2)) > 0] if np.ptp(draws, axis=(1, 2)).any() else draws
    rhat, worst = np.max(array_stats.rhat(draws)), _worst_rhat(len(draws))
    if not rhat <= worst:
        problems.append(f"R-hat is {rhat:.3f}, over {worst:g}")
    ess, needed = np.min(array_stats.ess(draws)), min(LEAST_ESS, draws[0].size // 10)
    if not ess >= needed:
        problems.append(f"the effective sample size is {ess:.0f}, under {needed}")
    return problems
