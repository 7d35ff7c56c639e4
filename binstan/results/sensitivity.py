"""Prior sensitivity by power scaling (Kallioinen and others, 2024), through ArviZ."""

import logging
import math
import warnings

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats import psense_summary

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.results.estimates import Estimate
from binstan.results.idata import draws_group, scalars
from binstan.results.sentences import RARE
from binstan.results.summarised import Summarised

ROWS_AT_ONCE = 500


def power_scaling(fit: Summarised) -> pd.DataFrame:
    if fit.run.method == "mle":
        raise InputError(
            f"{option('method', 'mle')} uses no prior, so it has no sensitivity to one."
        )
    with np.errstate(all="ignore"):
        log_prior = fit.log_prior
        log_likelihood = None if log_prior is None else _log_likelihood(fit)
    if log_prior is None or log_likelihood is None:
        raise InputError(
            "This fit has no log prior to scale. A program of your own gives it as `real lprior`."
        )
    obstacles = {e.quantity: _obstacle(e) for e in fit.default_estimates}
    measurable = [e for e in fit.default_estimates if not obstacles[e.quantity]]
    frame = pd.DataFrame(
        {"prior": np.nan, "likelihood": np.nan, "diagnosis": pd.Series(obstacles)}
    ).rename_axis("quantity")
    if measurable:
        frame.update(_measured(fit, measurable, log_prior, log_likelihood))
    return frame


def _log_likelihood(fit: Summarised) -> Array | None:
    held, terms = np.flatnonzero(fit.bins.counts > 0), []
    for rows in np.array_split(held, -(-len(held) // ROWS_AT_ONCE)):
        if (log_p := fit.model.log_probs(fit.draws, fit.bins.taken(rows))) is None:
            return None
        terms.append(log_p @ fit.bins.counts[rows])
    return np.asarray(np.sum(terms, axis=0))


def _without_rare_infinities(estimate: Estimate) -> Array:
    """Where they lie beyond the 99th percentile, so that they say nothing of the interval."""
    draws = estimate.draws.ravel()
    if not estimate.infinite_share:
        return draws
    return np.minimum(draws, np.quantile(draws, 1 - RARE, method="lower"))


def _obstacle(estimate: Estimate) -> str:
    if not np.isfinite(_without_rare_infinities(estimate)).all():
        return "not measured: not finite in some draws"
    # The measure divides by the spread, so a few stray draws would look like a conflict.
    return "not measured: hardly varies" if math.isclose(estimate.lower, estimate.upper) else ""


def _measured(
    fit: Summarised, estimates: list[Estimate], log_prior: Array, log_likelihood: Array
) -> pd.DataFrame:
    # ArviZ cannot smooth equal weights, which a flat prior or a flat likelihood gives.
    jitter = fit.rng("sensitivity").normal(0, 1e-6, len(log_prior))
    groups = {
        "posterior": {e.quantity: _without_rare_infinities(e) for e in estimates},
        "log_prior": {"parameters": log_prior + jitter},
        "log_likelihood": {"counts": log_likelihood + jitter},
    }
    tree = {name: draws_group(scalars(g), fit.run.chains) for name, g in groups.items()}
    # ArviZ logs a pointer to its manual whenever a row is flagged, which a report would repeat.
    logger = logging.getLogger("arviz_stats.psense")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            # ArviZ 1.3's own use of xarray, about which a user can do nothing.
            warnings.filterwarnings("ignore", "DataTree.ds is deprecated", FutureWarning)
            return pd.DataFrame(psense_summary(xr.DataTree.from_dict(tree)))
    finally:
        logger.disabled = was_disabled
