"""Results as an ArviZ DataTree."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from binstan.arrays import Array
from binstan.families import Bins
from binstan.models.posterior import Posterior
from binstan.models.run import Run
from binstan.results.checks import predicted_counts

if TYPE_CHECKING:
    from binstan.results.fit import Fit

MOST_POINTWISE = 2e7  # numbers; past this the log likelihood is left out
PRIOR_DRAWS = 1000
Variables = dict[str, tuple[tuple[str, ...], Array]]  # dimensions after chain and draw, and values


def unique_labels(labels: tuple[str, ...]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for label in labels:
        seen[label] += 1
        unique.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return unique


def scalars(values: dict[str, Array]) -> Variables:
    return {name: ((), draws) for name, draws in values.items()}


def draws_group(variables: Variables, chains: int, coords: dict[str, Any]) -> xr.Dataset:
    """From arrays whose rows are draws, one chain after another."""
    data = xr.Dataset(
        {
            # netCDF allows no slash in a name.
            name.replace("/", "|"): (
                ("chain", "draw", *dims),
                values.reshape(chains, -1, *values.shape[1:]),
            )
            for name, (dims, values) in variables.items()
        },
        attrs={"inference_library": "binstan", "sample_dims": ["chain", "draw"]},
    )
    return data.assign_coords({d: coords.get(str(d), np.arange(n)) for d, n in data.sizes.items()})


def table_groups(bins: Bins, dim: str = "bin") -> dict[str, xr.Dataset]:
    coords = {dim: unique_labels(bins.labels)}
    lower, upper = (bounds[:-1] for bounds in bins.stan_bounds())
    return {
        "observed_data": xr.Dataset({"counts": (dim, bins.counts)}, coords),
        "constant_data": xr.Dataset({"lower": (dim, lower), "upper": (dim, upper)}, coords),
    }


def log_likelihood(counts: Array, log_p: Array) -> Array:
    """Each bin's whole contribution: its count times its log probability."""
    return np.asarray(counts * np.where(counts > 0, log_p, 0.0))


def assemble(groups: dict[str, xr.Dataset], run: Run) -> xr.DataTree:
    if run.stats:
        stats = scalars({name: values.ravel() for name, values in run.stats.items()})
        groups["sample_stats"] = draws_group(stats, len(run.stats["lp"]), {})
    return xr.DataTree.from_dict(groups)


def _predictive(posterior: Posterior, bins: Bins, rng: np.random.Generator) -> Variables:
    variables: Variables = {"value": ((), posterior.distributions.random(rng))}
    if bins.is_partition and len(bins) * len(posterior.which) <= MOST_POINTWISE:
        counts = predicted_counts(np.exp(posterior.log_probs(bins)), bins.n, rng)
        variables["counts"] = (("bin",), counts)
    return variables


@np.errstate(all="ignore")
def fit_idata(fit: "Fit") -> xr.DataTree:
    posterior = fit.posterior
    bins = fit.bins.completed() if fit.bins.is_partition else fit.bins
    coords = {"bin": unique_labels(bins.labels)}

    def group(variables: Variables, chains: int = posterior.chains) -> xr.Dataset:
        return draws_group(variables, chains, coords)

    quantities = {name: draws for name, (draws, _) in fit.quantity_draws.items()}
    latent: Variables = {"model": ((), posterior.which), "theta": (("slot",), posterior.theta)}
    if posterior.shares is not None and posterior.tilts is not None:
        latent |= {"share": (("bin",), posterior.shares), "tilt": (("bin",), posterior.tilts)}
    groups = table_groups(bins) | {
        "posterior": group(scalars(posterior.parameters() | quantities)),
        "posterior_predictive": group(_predictive(posterior, bins, fit.rng("predict"))),
        "latent": group(latent),
    }
    if len(bins) * len(posterior.which) <= MOST_POINTWISE:
        pointwise = log_likelihood(bins.counts, posterior.log_probs(bins))
        groups["log_likelihood"] = group({"counts": (("bin",), pointwise)})
    if fit.run.method != "mle":
        rng = fit.rng("prior")
        prior = posterior.prior(rng, PRIOR_DRAWS)
        groups["prior"] = group(scalars(prior.parameters()), 1)
        groups["prior_predictive"] = group(_predictive(prior, bins, rng), 1)
        groups["log_prior"] = group(scalars({"parameters": posterior.log_prior()}))
    return assemble(groups, fit.run)
