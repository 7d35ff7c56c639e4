"""Adaptive importance sampling with Pareto-smoothed weights. Where its checks fail, NUTS runs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from binstan import engine
from binstan.common.arrays import Array
from binstan.common.errors import FitError
from binstan.common.options import SamplerOptions
from binstan.engine import Density, Task
from binstan.inference.funnel import Funnel
from binstan.inference.modes import modes_of, starts_of
from binstan.inference.nuts import nuts
from binstan.inference.proposal import MOST_COMPONENTS, Proposal
from binstan.inference.psis import WORST_KHAT, Weights
from binstan.inference.run import Posterior, Run

MOST_ROUNDS = 32
RESTARTS = 2  # a proposal can adapt badly by chance, and a new one costs far less than NUTS
GROWTH, LARGEST = 1.2, 25  # of a round over the last, and over the first
WANTED, ENOUGH = 0.7, 0.5  # effective draws, as parts of the draws
POOR, HOPELESS = 0.2, 0.002  # effective draws, as parts of a round
Unfold = Callable[[Array], tuple[Array, Array]]


class Weighted(NamedTuple):
    points: Array
    weights: Weights
    log_evidence: float


def importance(task: Task, options: SamplerOptions, rng: np.random.Generator) -> Posterior:
    size, least = options.draws or task.importance_draws, task.importance_draws
    with engine.density(task.program, task.data, timeout=options.timeout) as density:
        for stream in [rng, *rng.spawn(RESTARTS * task.suits_nuts)]:
            points, weights, log_evidence = weighted(task, density, stream, max(size, least))
            if is_reliable := _is_reliable(weights, ENOUGH * least):
                break
        run = Run("importance", figures=weights.figures).of(task)
        found = f"k-hat was {weights.khat:.2f} and its effective sample size {weights.ess:.0f}"
        if not is_reliable:
            run.problems.append(f"importance sampling's {found}")
        elif task.log_prior_mass is not None:
            run.figures["log_evidence"] = log_evidence - task.log_prior_mass
        if is_reliable or not task.suits_nuts:
            chosen = points[weights.resample(rng, size)]
            return Posterior(density.variables(chosen, int(rng.integers(2**31))), None, run)
    posterior = nuts(task, options, rng)
    posterior.run.notes.insert(0, f"NUTS ran in place of importance sampling. Its {found}.")
    return posterior


def log_evidence(task: Task, options: SamplerOptions, rng: np.random.Generator) -> float:
    """Without the multinomial constant; NaN where it is unreliable, or would not compare."""
    if task.log_prior_mass is None:
        return np.nan
    try:
        with engine.density(task.program, task.data, timeout=options.timeout) as density:
            found = weighted(task, density, rng, task.importance_draws)
    except FitError:
        return np.nan
    is_reliable = _is_reliable(found.weights, ENOUGH * task.importance_draws)
    return found.log_evidence - task.log_prior_mass if is_reliable else np.nan


def weighted(task: Task, density: Density, rng: np.random.Generator, size: int) -> Weighted:
    """Rounds of draws from a proposal that adapts. Each counts by its effective size."""
    proposal, unfold = _first_proposal(task, density, rng)
    rounds: list[tuple[Array, Array, float, float]] = []
    count, effective = size, 0.0
    for number in range(MOST_ROUNDS):
        drawn = proposal.draws(rng, count)
        log_parts, drawn = proposal.log_parts(drawn)
        points, log_jacobian = unfold(drawn)
        log_ratio = density.log_p(points) + log_jacobian - np.logaddexp.reduce(log_parts)
        log_ratio = np.fmax(log_ratio, -1e300)
        weights = special.softmax(log_ratio)
        ess, log_total = 1 / (weights @ weights), log_ratio.max() - np.log(weights.max())
        # A round from a much poorer proposal would add only its heaviest weights.
        rounds = [x for x in rounds if x[2] / len(x[0]) > ess / count / 3]
        rounds.append((points, log_ratio - log_total + np.log(ess), ess, log_total - np.log(count)))
        effective = sum(x[2] for x in rounds)
        is_last = number == MOST_ROUNDS - 1 or (number > 9 and ess < HOPELESS * count)
        if effective > WANTED * size or is_last:
            pooled = Weights.of(np.concatenate([x[1] for x in rounds]))
            if is_last or _is_reliable(pooled, ENOUGH * size):
                break
        proposal = proposal.adapted(drawn, weights, log_parts)
        if number and (ess < POOR * count or effective > WANTED * size):
            proposal = proposal.branched(drawn, weights)
        lacking = (WANTED * size - effective) * count / ess
        count = int(np.clip(lacking, size / 2, size * min(GROWTH ** (number + 1), LARGEST)))
    evidence = np.logaddexp.reduce([x[3] + np.log(x[2] / effective) for x in rounds])
    return Weighted(np.vstack([x[0] for x in rounds]), pooled, float(evidence))


def _first_proposal(
    task: Task, density: Density, rng: np.random.Generator
) -> tuple[Proposal, Unfold]:
    """And the map from its coordinates to the program's, with the log Jacobian."""
    starts = starts_of(task, density, rng)
    if task.funnel in density.names:
        funnel = Funnel.of(density, starts[0], task.funnel)
        centre, sds = funnel.approximation()
        return Proposal(np.ones(1), centre[None], np.diag(sds)[None]), funnel.original
    modes = modes_of(task, density, starts)
    chances = special.softmax(modes.log_mass)
    modes = modes.taken(np.flatnonzero(chances > 1e-4)[: MOST_COMPONENTS - 4])
    chances = chances[: len(modes.points)].clip(0.05)
    axes = modes.axes * (1 + 0.4 / len(density.names))  # a skewed posterior has one long side
    proposal = Proposal(chances / chances.sum(), modes.points, axes, task.relabelled)
    return proposal, lambda points: (points, np.zeros(len(points)))


def _is_reliable(weights: Weights, least: float) -> bool:
    return not weights.khat > WORST_KHAT and weights.ess >= least
