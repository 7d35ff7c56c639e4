"""Several families as one fit, each with its stacking weight."""

from collections.abc import Mapping

import numpy as np

from binstan.models.posterior import Posterior
from binstan.models.run import Run
from binstan.results.fit import Fit
from binstan.results.loo import Loo, stacking_weights
from binstan.results.result import Fitted

DRAWS = 4000
STACKED = "The families have their stacking weights."


def averageable(ranked: Mapping[str, Fitted]) -> dict[str, Fit]:
    """The fits of single families that describe the same values as the best of them."""
    fits = {
        name: fit
        for name, fit in ranked.items()
        if isinstance(fit, Fit) and len(fit.posterior.models) == 1 and not fit.posterior.flexible
    }

    def values(fit: Fit) -> tuple[object, ...]:
        return fit.bins.discrete, fit.options.truncate_below, fit.options.truncate_above

    best = next(iter(fits.values()), None)
    # A little of the normal would give positive values a negative part, and so no Gini.
    return {
        name: fit
        for name, fit in fits.items()
        if best and values(fit) == values(best) and fit.bins.start >= best.bins.start
    }


def credible(fits: Mapping[str, Fit]) -> dict[str, Fit]:
    """Stacking can weight a family that the table contradicts, whose own answers are wrong."""
    return {name: fit for name, fit in fits.items() if not fit.misfit} or dict(fits)


def stacked(fits: Mapping[str, Fit], loos: Mapping[str, Loo]) -> Fit:
    weights = stacking_weights([loos[name] for name in fits])
    kept = [fit for fit, weight in zip(fits.values(), weights, strict=True) if weight > 0]
    first, rng = kept[0], kept[0].rng("average")
    # Evenly spaced levels, so that each family's share of the draws is its weight.
    levels = rng.permutation((np.arange(DRAWS) + 0.5) / DRAWS)
    which = np.searchsorted(weights[weights > 0].cumsum(), levels)
    theta = np.empty((DRAWS, first.posterior.theta.shape[1]))
    run = Run(first.run.method, cmdstan=first.run.cmdstan, program=first.run.program)
    run.notes.append(STACKED)
    for position, fit in enumerate(kept):
        rows, own = which == position, rng.permutation(fit.posterior.theta)
        theta[rows] = np.resize(own, (rows.sum(), own.shape[1]))
        family = fit.posterior.models[0].family.name
        run.problems += [f"{family}: {problem}" for problem in fit.run.problems]
        run.sources |= fit.run.sources
        run.data[family] = fit.run.data.get("data", {})
    posterior = Posterior([fit.posterior.models[0] for fit in kept], which, theta)
    discrete = first.bins.discrete
    changes = {"family": None, "discrete": discrete, "continuous": not discrete}
    return Fit(first.table, first.options.model_copy(update=changes), posterior, None, run)
