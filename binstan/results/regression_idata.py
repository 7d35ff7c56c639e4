"""A regression as an ArviZ DataTree."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from binstan.results import idata

if TYPE_CHECKING:
    from binstan.results.regression import RegressionFit


def regression_idata(fit: "RegressionFit") -> xr.DataTree:
    model, chains = fit.model, len(fit.run.stats.get("lp", [0]))
    cells = model.cells
    named = {name: fit.draws[:, model.scalars.index(name)] for name in model.priors}
    posterior, coords = idata.scalars(named), {"cell": idata.unique_labels(cells.labels)}
    intercepts = fit.draws[:, len(model.scalars) :]
    for name, factor in model.factors.items():
        dim = f"{factor.name}_level"
        coords[dim] = list(factor.levels)
        posterior[f"u{name[2:]}"] = ((dim,), intercepts[:, model.intercept_columns[name]])
    groups = {"posterior": posterior}
    groups["latent"] = {"draws": (("column",), fit.draws)}
    if len(cells) * len(fit.draws) <= idata.MOST_POINTWISE:
        log_p = fit.pointwise(cells.rows)
        groups["log_likelihood"] = {"counts": (("cell",), cells.counts * log_p)}
        sizes = np.round(model.sizes[model.pattern]).astype(int).clip(1)
        predicted = fit.rng("predict").binomial(sizes, np.exp(log_p).clip(0, 1))
        if not cells.exact.any():  # each cell's own margin
            groups["posterior_predictive"] = {"counts": (("cell",), predicted)}
    datasets = {name: idata.draws_group(group, chains, coords) for name, group in groups.items()}
    if fit.run.method != "mle":
        rng = fit.rng("prior")
        prior = {n: p.quantile(rng.random(idata.PRIOR_DRAWS)) for n, p in model.priors.items()}
        datasets["prior"] = idata.draws_group(idata.scalars(prior), 1, {})
    return idata.assemble(datasets | idata.table_groups(cells, "cell"), fit.run)
