"""Several families as one fit, each with its stacking weight."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from binstan.inference.run import Posterior, Run
from binstan.models.average import AverageModel
from binstan.models.family import FamilyModel
from binstan.results.fit import FitResult
from binstan.results.loo import stacking_weights

DRAWS = 4000


def averageable(ranked: Mapping[str, FitResult]) -> dict[str, FitResult]:
    """The fits of single families that describe the same values as the best of them."""
    fits = {name: fit for name, fit in ranked.items() if fit.model.name == FamilyModel.name}

    def values(fit: FitResult) -> tuple[object, ...]:
        return (
            fit.bins.discrete,
            fit.bins.atoms,
            fit.options.truncate_below,
            fit.options.truncate_above,
        )

    best = next(iter(fits.values()), None)
    # A little of the normal would give positive values a negative part, and so no Gini.
    return {
        name: fit
        for name, fit in fits.items()
        if best and values(fit) == values(best) and fit.bins.start >= best.bins.start
    }


def credible(fits: Mapping[str, FitResult]) -> dict[str, FitResult]:
    """Stacking can weight a family that the table contradicts, whose own answers are wrong."""
    return {name: fit for name, fit in fits.items() if not fit.misfit} or dict(fits)


def stacked(fits: Mapping[str, FitResult]) -> FitResult:
    weights = stacking_weights([fit.loo() for fit in fits.values()])
    kept = [fit for fit, weight in zip(fits.values(), weights, strict=True) if weight > 0]
    first, rng = kept[0], kept[0].rng("average")
    # Evenly spaced levels, so that each family's share of the draws is its weight.
    levels = rng.permutation((np.arange(DRAWS) + 0.5) / DRAWS)
    which = np.searchsorted(weights[weights > 0].cumsum(), levels)
    theta = np.empty((DRAWS, first.draws["theta"].shape[1]))
    run = Run(
        first.run.method, first.run.stream, cmdstan=first.run.cmdstan, program=first.run.program
    )
    run.notes.append("The families have their stacking weights.")
    for position, fit in enumerate(kept):
        rows, shuffled = which == position, rng.permutation(fit.draws["theta"])
        theta[rows] = np.resize(shuffled, (rows.sum(), shuffled.shape[1]))
        [family] = fit.families
        run.problems += [f"{family}: {problem}" for problem in fit.run.problems]
        run.sources |= fit.run.sources
        run.data[family] = fit.run.data.get("data", {})
    discrete = first.bins.discrete
    changes = {"family": None, "discrete": discrete, "continuous": not discrete}
    options = first.options.model_copy(update=changes)
    model = AverageModel([cast(FamilyModel, fit.model) for fit in kept], options)
    posterior = Posterior({"model": which, "theta": theta}, None, run)
    return type(first)(first.table, options, model, posterior)
