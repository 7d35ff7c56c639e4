"""Pareto-smoothed importance sampling, which hands over to NUTS where its checks fail."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from binstan import engine
from binstan.arrays import Array, Draws, taken
from binstan.errors import FitError, NoPeakError
from binstan.inference.nuts import nuts
from binstan.inference.optimum import laplace, local_optima
from binstan.inference.psis import WORST_KHAT, Weights
from binstan.inference.run import Posterior, Run
from binstan.models.base import Model
from binstan.options import SamplerOptions

EFFORTS = (1, 6)


class UnreliableError(FitError):
    """The weights failed their checks."""


def importance(model: Model, options: SamplerOptions, rng: np.random.Generator) -> Posterior:
    data = model.stan_data("importance")
    modes = local_optima(model, data, options, rng)
    try:
        posterior = _resampled(model, data, options, rng, modes)
        if not _visits(posterior.draws, modes):
            raise UnreliableError("The posterior has more than one mode.")
    except (UnreliableError, NoPeakError) as error:
        posterior = nuts(model, options, rng)
        posterior.run.notes.insert(0, f"NUTS ran in place of importance sampling. {error}")
        if not _visits(posterior.draws, modes):
            posterior.run.problems.append("the draws miss a mode of the posterior")
    return posterior


def log_evidence(model: Model, options: SamplerOptions, rng: np.random.Generator) -> float:
    """Without the multinomial constant; NaN where it is unreliable, or would not compare."""
    if np.isnan(model.log_prior_mass):
        return np.nan
    try:
        data = model.stan_data("importance")
        return _resampled(model, data, options, rng, []).run.figures.get("log_evidence", np.nan)
    except FitError:
        return np.nan


def _visits(draws: Draws, modes: list[Draws]) -> bool:
    return all(
        ((draws[name].min(0) <= value) & (value <= draws[name].max(0))).all()
        for mode in modes
        for name, value in mode.items()
    )


def _resampled(
    model: Model,
    given: dict[str, Any],
    options: SamplerOptions,
    rng: np.random.Generator,
    modes: list[Draws],
) -> Posterior:
    size, least = options.draws or model.tuning.importance_draws, model.tuning.importance_draws
    for data, output, log_ratio in _proposals(model, given, options, rng, max(size, least), modes):
        weights = Weights.of(log_ratio)
        run = Run("importance", figures=weights.figures).of(model.program(), data)
        if not weights.khat > WORST_KHAT and weights.ess >= least / 2:
            if not np.isnan(model.log_prior_mass):
                mean_weight = np.logaddexp.reduce(log_ratio) - np.log(len(log_ratio))
                run.figures["log_evidence"] = float(mean_weight - model.log_prior_mass)
            return Posterior(taken(output, weights.resample(rng, size)), None, run)
    found = f"k-hat was {weights.khat:.2f} and its effective sample size {weights.ess:.0f}"
    if model.tuning.suits_nuts:
        raise UnreliableError(f"Its {found}.")
    run.problems.append(f"importance sampling's {found}")
    return Posterior(taken(output, weights.resample(rng, size)), None, run)


def _proposals(
    model: Model,
    data: dict[str, Any],
    options: SamplerOptions,
    rng: np.random.Generator,
    size: int,
    modes: list[Draws],
) -> Iterator[tuple[dict[str, Any], Draws, Array]]:
    """Rounds of draws with their log weights: the program's own, or else Laplace's."""
    program = model.program()
    if "effort" not in data:
        found = laplace(model, data, options, int(rng.integers(2**31)), 2 * size, modes)
        yield data, found.draws, found.log_p - found.log_q
        return
    for effort in EFFORTS:
        data, seed = data | {"effort": effort}, int(rng.integers(2**31))
        output = engine.simulate(program, data, draws=size, seed=seed, timeout=options.timeout)
        yield data, output, output["log_weight"] + output.get("log_offset", 0)
