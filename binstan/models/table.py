"""Fit one table by any method: Stan data in, named draws out."""

from typing import Any

import numpy as np
from scipy import special

from binstan import engine
from binstan.arrays import Array
from binstan.errors import InputError
from binstan.models import psis
from binstan.models.choice import candidates
from binstan.models.importance import (
    PILOT,
    Frame,
    Proposals,
    evidence_weights,
    find_modes,
    importance_sample,
)
from binstan.models.known_means import KnownMeans
from binstan.models.methods import CHAINS, DRAWS, nuts
from binstan.models.model import Model
from binstan.models.peak import Peak, find_peak
from binstan.models.posterior import Posterior
from binstan.models.run import Run, generator
from binstan.options import FitOptions
from binstan.tables import Table

RUNAWAY = 20  # a standard error of this many large steps means that the optimum is at infinity


@np.errstate(all="ignore")
def fit_table(table: Table, options: FitOptions) -> tuple[Posterior, Posterior | None, Run]:
    """The draws, the optimum if it is the estimate, and the record."""
    models = candidates(table, options)
    _check(table, models[0], options)
    known = KnownMeans.of(table, models[0].bins)
    rng = generator(options.seed, table.name)
    if options.method != "importance":
        engine.precompile(["importance", models[0].program])
    if options.method in ("nuts", "importance"):
        optimum, (posterior, run) = None, _sampled(models, options, rng)
    else:
        posterior, optimum, run = _at_peak(models, options, rng)
    run.sources |= engine.builtin("importance").sources
    if posterior.flexible:
        run.notes += known.notes if known else ()
        posterior = posterior.with_insides(rng, known)
    return posterior, optimum, run


def _check(table: Table, model: Model, options: FitOptions) -> None:
    single = options.family is not None and not options.flexible
    if options.method in ("mle", "map") and not single:
        raise InputError(
            f"--method {options.method} gives the optimum of one family: name it with --family, "
            "without --flexible."
        )
    if options.method == "mle" and not model.determined:
        raise InputError(
            f"The table cannot determine the {model.family.name} family's parameters, so they have "
            "no maximum-likelihood estimate: too few bins hold counts. Use finer bins, hold a "
            "parameter with --fix, or use --method nuts with a --prior."
        )
    if (table.mean is not None or table.bin_means is not None) and not model.flexible:
        remedy = (
            "Add --flexible to the fit of this family."
            if single
            else "That needs bins that do not overlap."
        )
        raise InputError(f"Only the flexible model takes --mean and --bin-means. {remedy}")
    if model.flexible and len(model.bins) == 1:
        raise InputError("The table's one bin holds every possible value, so it says nothing.")


def _stan_data(frame: Frame, use_prior: bool = True) -> dict[str, Any]:
    place = {"origin": frame.origin, "scale": frame.scale, "use_prior": int(use_prior)}
    return frame.model.stan_data() | place


def _log_evidence(parts: list[Proposals], models: list[Model]) -> float:
    """Of the models together, without the multinomial constant."""
    total = special.logsumexp([part.log_evidence for part in parts])
    total -= np.log(sum(model.prior_odds for model in models))
    if models[0].flexible:  # the constant that Stan leaves out
        counts = models[0].bins.counts
        total += special.gammaln(counts[counts > 0]).sum() - special.gammaln(counts.sum())
    return float(total)


def _sampled(
    models: list[Model], options: FitOptions, rng: np.random.Generator
) -> tuple[Posterior, Run]:
    draws = options.draws or psis.PROPOSALS
    parts, weights = importance_sample(models, rng, draws, options.timeout)
    kept = [part.frame.model for part in parts]
    if options.method == "importance" and weights.reliable:
        chosen = weights.resample(rng, draws)
        which = np.repeat(np.arange(len(parts)), [len(part.u) for part in parts])
        theta = np.concatenate([part.frame.model.theta(part.u) for part in parts])
        posterior = Posterior(kept, which[chosen], theta[chosen])
        run = Run("importance", figures=weights.figures)
        run.of(engine.builtin("importance"), parts[0].stan_data)
    else:
        posterior, run = _nuts(parts, options, rng)
        run.notes[:0] = [weights.fallback_note] if options.method == "importance" else []
    if weights.khat <= psis.WORST_KHAT:
        run.figures["log_evidence"] = _log_evidence(parts, models)
    return posterior, run


def _nuts(
    parts: list[Proposals], options: FitOptions, rng: np.random.Generator
) -> tuple[Posterior, Run]:
    """Sample each model, then take each draw from one of them in proportion to its evidence."""
    models = [part.frame.model for part in parts]
    program = engine.builtin(models[0].program)
    run, thetas, stats = Run("nuts"), [], []
    for model, part in zip(models, parts, strict=True):
        frame = part.better_frame()
        data = _stan_data(frame)
        drawn, one = nuts(program, data, options, int(rng.integers(2**31)))
        thetas.append(model.theta(frame.unconstrained(drawn["z"].reshape(-1, len(frame.origin)))))
        stats.append(one.stats)
        prefix = f"{model.family.name}: " if len(parts) > 1 else ""
        run.problems += [prefix + problem for problem in one.problems]
        run.notes += [prefix + note for note in one.notes]
        run.of(program, data, model.family.name if len(parts) > 1 else "data")
    size = len(thetas[0])
    which = rng.choice(len(parts), size, p=evidence_weights(parts))
    for name in stats[0]:
        run.stats[name] = np.choose(which.reshape(CHAINS, -1), [one[name] for one in stats])
    return Posterior(models, which, np.array(thetas)[which, np.arange(size)], CHAINS), run


def _peak(frame: Frame, options: FitOptions, use_prior: bool) -> Peak:
    program = engine.builtin(frame.model.program)
    return find_peak(program, _stan_data(frame, use_prior), len(frame.origin), options)


@np.errstate(all="ignore")
def greatest_log_likelihood(model: Model, options: FitOptions) -> float:
    """The maximum, or the limit where the optimum is at infinity."""
    frame = find_modes([model], generator(options.seed, ""), PILOT, options.timeout)[0].frame
    return _peak(frame, options, use_prior=False).lp


def _at_peak(
    models: list[Model], options: FitOptions, rng: np.random.Generator
) -> tuple[Posterior, Posterior | None, Run]:
    """mle, map and laplace: draws from the normal that matches the peak, unconstrained."""
    frame = find_modes(models, rng, PILOT, options.timeout)[0].frame
    model, use_prior = frame.model, options.method != "mle"
    peak = _peak(frame, options, use_prior)
    if not peak.is_maximum or _runs_away(frame, peak):
        raise InputError(
            f"The {model.family.name} {'posterior' if use_prior else 'likelihood'} has no peak for "
            "this table: a parameter runs off to zero or infinity. Use a simpler --family, hold a "
            "parameter with --fix, or use --method nuts."
        )
    run = Run(str(options.method)).of(engine.builtin(model.program), _stan_data(frame, use_prior))
    run.figures["log_posterior" if use_prior else "log_likelihood"] = peak.lp
    if not peak.converged:
        run.problems.append("the optimiser stopped short of the peak")

    def at(z: Array) -> Posterior:
        return Posterior([model], np.zeros(len(z), int), model.theta(frame.unconstrained(z)))

    posterior = at(peak.normal_draws(rng, options.draws or DRAWS))
    return posterior, at(peak.z[None]) if run.at_optimum else None, run


def _runs_away(frame: Frame, peak: Peak) -> bool:
    variances = np.diag(frame.scale @ np.linalg.solve(peak.precision, frame.scale.T))
    return bool((np.sqrt(variances) > RUNAWAY * frame.model.start()[1]).any())
