"""NUTS, with its checks."""

import logging
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from binstan import engine
from binstan.inference.run import Posterior, Run
from binstan.models.base import Model
from binstan.options import SamplerOptions

log = logging.getLogger("binstan")
CHAINS, DRAWS = 4, 4000
WORST_RHAT, LEAST_ESS = 1.01, 400
FULL_WARMUP = 400  # enough to adapt the scales
THIN = 3  # of the second, longer run


def nuts(model: Model, options: SamplerOptions, rng: np.random.Generator) -> Posterior:
    """Sample, check, and on a problem sample once more with smaller steps and longer chains."""
    program, data, tuning = model.program(), model.stan_data("nuts"), model.tuning
    draws, run = (options.draws or DRAWS) // CHAINS, Run("nuts").of(program, data)
    judged = tuning.identified or program.parameters
    shared: dict[str, Any] = {"seed": int(rng.integers(2**31)), "timeout": options.timeout}
    shared |= {
        "chains": CHAINS,
        "digits": tuning.digits,
        "init_radius": 1 if tuning.whitened else 2,
    }
    samples = engine.sample(
        program,
        data,
        warmup=tuning.warmup,
        draws=draws,
        adapt_delta=tuning.adapt_delta,
        step_size=tuning.step_size,
        max_depth=tuning.max_depth,
        unit_metric=tuning.unit_metric,
        **shared,
    )
    if problems := convergence_problems(samples, judged):
        log.info("Sampling again, more carefully: %s.", "; ".join(problems))
        run.notes.append(f"Sampled twice, the second time more carefully: {'; '.join(problems)}.")
        shorter = 16 if samples.stats["diverging"].mean() > 0.01 else 4
        samples = engine.sample(
            program,
            data,
            warmup=2 * (FULL_WARMUP if tuning.unit_metric else tuning.warmup),
            draws=THIN * draws,
            adapt_delta=max(0.99, (1 + tuning.adapt_delta) / 2),
            step_size=tuning.step_size and tuning.step_size / shorter,
            **shared,
        )
        run.problems = convergence_problems(samples, judged)  # of all, not the thinned
        diverging = samples.stats["diverging"].reshape(CHAINS, draws, THIN).max(2)
        samples = engine.Samples(
            {name: values[:, ::THIN] for name, values in samples.draws.items()},
            {name: v[:, ::THIN] for name, v in samples.stats.items()} | {"diverging": diverging},
        )
    run.stats = samples.stats
    return Posterior({n: v.reshape(-1, *v.shape[2:]) for n, v in samples.draws.items()}, None, run)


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
