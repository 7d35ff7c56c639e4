"""Several fits of one table as one: models by their stacking weights, or readings by theirs."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from binstan.common.arrays import Array, size_of, taken
from binstan.inference.run import Posterior, Run
from binstan.models.average import AverageModel, ReadingsModel, merged
from binstan.models.readings import Reading, doubts
from binstan.results.fit import FitResult
from binstan.results.loo import stacking_weights

DRAWS = 4000


def averageable(ranked: Mapping[str, FitResult]) -> dict[str, FitResult]:
    """The fits of built-in models that describe the same values as the best of them."""
    fits = {name: fit for name, fit in ranked.items() if fit.kind == "fit" and fit.distribution}

    def values(fit: FitResult) -> tuple[object, ...]:
        limits = fit.options.truncate_below, fit.options.truncate_above
        return fit.bins.discrete, fit.bins.atoms, *limits

    def is_signed(fit: FitResult) -> bool:
        return bool(fit.distribution and fit.distribution.signed)

    best = next(iter(fits.values()), None)
    # A little of the normal would give positive values a negative part, and so no Gini.
    return {
        name: fit
        for name, fit in fits.items()
        if best and values(fit) == values(best) and is_signed(fit) <= is_signed(best)
    }


def credible(fits: Mapping[str, FitResult]) -> dict[str, FitResult]:
    """Stacking can weight a family that the table contradicts, whose own answers are wrong."""
    return {name: fit for name, fit in fits.items() if not fit.misfit} or dict(fits)


def stacked(fits: Mapping[str, FitResult]) -> FitResult:
    """Return one fit whose draws come from these, in proportion to their stacking weights."""
    weights = stacking_weights([fit.loo() for fit in fits.values()])
    kept = {name: fit for (name, fit), x in zip(fits.items(), weights, strict=True) if x > 0}
    first = next(iter(kept.values()))
    rng, record = first.rng("average"), first.run
    run = Run(record.method, record.stream, cmdstan=record.cmdstan, program=record.program)
    run.notes.append("The families have their stacking weights.")
    for position, (name, fit) in enumerate(kept.items()):
        run.problems += [f"{name}: {problem}" for problem in fit.run.problems]
        run.sources |= fit.run.sources
        run.data[f"model{position}"] = fit.run.data.get("data", {})
    each = [
        taken(fit.draws, np.resize(rng.permutation(size_of(fit.draws)), DRAWS))
        for fit in kept.values()
    ]
    discrete = first.bins.discrete
    changes = {"family": None, "components": None, "discrete": discrete, "continuous": not discrete}
    options = first.options.model_copy(update=changes)
    model = AverageModel([fit.model for fit in kept.values()], [*kept], options)
    draws = merged(_allotted(weights[weights > 0], DRAWS, rng), each)
    return type(first)(first.table, options, model, Posterior(draws, None, run))


def of_readings(
    fits: Mapping[Reading, FitResult], weights: Mapping[Reading, float]
) -> tuple[ReadingsModel, Posterior]:
    """Return the fits under a table's readings as one posterior. An optimum is the first's."""
    first, *others = fits.values()
    size = min(size_of(fit.draws) for fit in fits.values())
    run = dataclasses.replace(first.run, data=dict(first.run.data), figures=dict(first.run.figures))
    run.figures.pop("log_evidence", None)  # that is one reading's alone
    for position, fit in enumerate(others, 1):
        run.problems, run.notes = run.problems + fit.run.problems, run.notes + fit.run.notes
        run.data[f"model{position}"] = fit.run.data["data"]
    if size_of(first.draws) > size:  # its chains are cut short
        run.stats = {}
    which = _allotted([weights[reading] for reading in fits], size, first.rng("readings"))
    draws = merged(which, [taken(fit.draws, slice(size)) for fit in fits.values()])
    optima = [fit.optimum for fit in fits.values() if fit.optimum]
    model = ReadingsModel([fit.model for fit in fits.values()], doubts([*fits]), first.options)
    return model, Posterior(draws, merged(np.zeros(1, int), optima) if optima else None, run)


def _allotted(weights: Sequence[float] | Array, size: int, rng: np.random.Generator) -> Array:
    """The model of each draw. Evenly spaced levels make each one's share its weight."""
    levels = rng.permutation((np.arange(size) + 0.5) / size)
    return np.asarray(np.searchsorted(np.cumsum(weights) / np.sum(weights), levels))
