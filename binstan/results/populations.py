"""The fits of a table's parts, as one posterior."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from binstan.common.arrays import Draws, size_of
from binstan.inference.run import Posterior, Run
from binstan.models.populations import PopulationsModel
from binstan.results.fit import FitResult
from binstan.tables import Table


def joined(table: Table, fits: Sequence[FitResult]) -> tuple[PopulationsModel, Posterior]:
    first, size = fits[0], min(size_of(fit.draws) for fit in fits)
    run = dataclasses.replace(first.run, problems=[], notes=[], sources={}, data={}, stats={})
    run.figures = {"ess": min(fit.median().ess for fit in fits)}
    totals = [fit.table.total_draws(fit.rng(f"total {k}"), size) for k, fit in enumerate(fits)]
    sizes = np.array([[fit.table.counts.sum() for fit in fits]])
    draws: Draws = {"weight": (totals / np.sum(totals, axis=0)).T}
    optimum: Draws = {"weight": sizes / sizes.sum()}
    for k, fit in enumerate(fits):
        rows = fit.rng(f"part {k}").permutation(size_of(fit.draws))[:size]
        draws |= {f"part{k}_{name}": values[rows] for name, values in fit.draws.items()}
        optimum |= {f"part{k}_{name}": values for name, values in (fit.optimum or {}).items()}
        _record(run, fit, f"Population {k + 1}" + f" ({fit.table.name})" * bool(fit.table.name))
        run.data[f"part{k}"] = fit.run.data.get("data", {})
    model = PopulationsModel(table, [fit.model for fit in fits], any(fit.misfit for fit in fits))
    return model, Posterior(draws, optimum if first.optimum else None, run)


def _record(run: Run, fit: FitResult, name: str) -> None:
    run.sources |= fit.run.sources
    run.problems += [f"{name.lower()}: {problem}" for problem in fit.run.problems]
    notes = [note.text for note in fit.description.notes] + [fit.verdict] * fit.misfit
    run.notes += [f"{name}: {text}" for text in [*notes, *fit.run.notes]]
