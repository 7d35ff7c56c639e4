"""A fit as an ArviZ DataTree."""

from collections import Counter

import numpy as np
import xarray as xr

from binstan.common.arrays import Draws, size_of
from binstan.models.base import HasPrior, Variables
from binstan.results.summarised import Summarised
from binstan.tables.bins import Bins

MOST_POINTWISE = 2e7  # numbers; past this the groups by bin are left out
PRIOR_DRAWS = 1000


@np.errstate(all="ignore")
def as_datatree(fit: Summarised) -> xr.DataTree:
    model, draws = fit.model, fit.draws
    quantities = scalars({name: values for name, (values, _) in fit.quantity_draws.items()})
    posterior = model.variables(draws)
    groups = {
        "posterior": posterior | {n: x for n, x in quantities.items() if n not in posterior},
        "latent": {
            name: (values, {f"{name}_{k}": range(n) for k, n in enumerate(values.shape[1:])})
            for name, values in draws.items()
        },
        "sample_stats": scalars({name: values.ravel() for name, values in fit.run.stats.items()}),
        "log_likelihood": _log_likelihood(fit),
    }
    groups["posterior_predictive"] = _predictive(fit, draws, fit.rng("predict"))
    priors: dict[str, Variables] = {}
    if fit.run.method != "mle" and isinstance(model, HasPrior):
        if fit.log_prior is not None:
            groups["log_prior"] = scalars({"parameters": fit.log_prior})
        if prior := model.prior_draws(rng := fit.rng("prior"), PRIOR_DRAWS):
            priors["prior"] = model.variables(prior) or _quantities(fit, prior)
            priors["prior_predictive"] = _predictive(fit, prior, rng) if fit.distribution else {}
    datasets = {name: draws_group(g, fit.run.chains) for name, g in groups.items() if g}
    datasets |= {name: draws_group(g, 1) for name, g in priors.items() if g}
    for name in datasets.keys() & {"posterior_predictive", "prior_predictive"}:
        # ArviZ would look for an observed twin of a variable, which a new value lacks.
        datasets[name] = datasets[name].set_coords(list(datasets[name].keys() & {"value"}))
    return xr.DataTree.from_dict(datasets | _table_groups(fit.predicted_bins))


def scalars(values: Draws) -> Variables:
    return {name: (draws, {}) for name, draws in values.items()}


def draws_group(variables: Variables, chains: int) -> xr.Dataset:
    """From arrays whose rows are draws, one chain after another."""
    arrays = {}
    for name, (values, further) in variables.items():
        coords = {"chain": range(chains), "draw": range(len(values) // chains), **further}
        # netCDF allows no slash in a name.
        coords = {dim.replace("/", "|"): list(labels) for dim, labels in coords.items()}
        if "bin" in coords:
            coords["bin"] = unique_labels(further["bin"])
        shaped = values.reshape(chains, -1, *values.shape[1:])
        arrays[name.replace("/", "|")] = xr.DataArray(shaped, coords, list(coords))
    return xr.Dataset(
        arrays, attrs={"inference_library": "binstan", "sample_dims": ["chain", "draw"]}
    )


def unique_labels(labels: tuple[str, ...]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for label in labels:
        seen[label] += 1
        unique.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return unique


def _quantities(fit: Summarised, draws: Draws) -> Variables:
    """In place of parameters, for a model that shows none."""
    values = fit.distribution_of(draws)
    if values is None:
        return {}
    return scalars({"mean": values.mean[:, 0], "median": values.quantile(0.5)[:, 0]})


def _predictive(fit: Summarised, draws: Draws, rng: np.random.Generator) -> Variables:
    """A new value from each draw, and a new table."""
    found, size, bins = {}, size_of(draws), fit.predicted_bins
    if values := fit.distribution and fit.distribution_of(draws):
        found = scalars({"value": values.quantile(rng.random((size, 1)))[:, 0]})
    if len(bins) * size <= MOST_POINTWISE and (counts := fit.new_counts(draws, rng)) is not None:
        found["counts"] = counts, {"bin": bins.labels}
    return found


def _log_likelihood(fit: Summarised) -> Variables:
    """Each occupied row's count times its log probability. ArviZ cannot smooth a row of zeros."""
    held = fit.bins.taken(np.flatnonzero(fit.bins.counts > 0))
    if len(held) * size_of(fit.draws) > MOST_POINTWISE:
        return {}
    log_p = fit.model.log_probs(fit.draws, held)
    return {} if log_p is None else {"counts": (held.counts * log_p, {"bin": held.labels})}


def _table_groups(bins: Bins) -> dict[str, xr.Dataset]:
    """ArviZ takes counts for counts only if they are whole; `sample_counts` has them unrounded."""
    coords = {"bin": unique_labels(bins.labels)}
    lower, upper = bins.possible_values
    constants = {"lower": lower, "upper": upper, "sample_counts": bins.counts}
    return {
        "observed_data": xr.Dataset({"counts": ("bin", bins.counts.round().astype(int))}, coords),
        "constant_data": xr.Dataset({name: ("bin", x) for name, x in constants.items()}, coords),
    }
