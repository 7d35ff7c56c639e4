"""Prior sensitivity by power scaling (Kallioinen and others, 2024), through ArviZ."""

import logging
import math
import warnings
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats import psense_summary

from binstan.errors import InputError
from binstan.results.estimates import Estimate
from binstan.results.idata import draws_group, scalars

if TYPE_CHECKING:
    from binstan.results.fit import Fit


def power_scaling(fit: "Fit") -> pd.DataFrame:
    if fit.run.method == "mle":
        raise InputError("--method mle uses no prior, so there is no sensitivity to measure.")
    obstacles = {e.quantity: _obstacle(e) for e in fit.default_estimates}
    measurable = [e for e in fit.default_estimates if not obstacles[e.quantity]]
    frame = pd.DataFrame(
        {"prior": np.nan, "likelihood": np.nan, "diagnosis": pd.Series(obstacles)}
    ).rename_axis("quantity")
    if measurable:
        frame.update(_measured(fit, measurable))
    return frame


def _obstacle(estimate: Estimate) -> str:
    if not np.isfinite(estimate.draws).all():
        return "not measured: not finite in some draws"
    # The measure divides by the spread, so a few stray draws would look like a conflict.
    return "not measured: hardly varies" if math.isclose(estimate.lower, estimate.upper) else ""


def _measured(fit: "Fit", estimates: list[Estimate]) -> pd.DataFrame:
    # ArviZ cannot smooth equal weights, which a flat prior or a flat likelihood gives.
    jitter = fit.rng("sensitivity").normal(0, 1e-6, len(fit.posterior.which))
    groups = {
        "posterior": {e.quantity: e.draws.ravel() for e in estimates},
        "log_prior": {"parameters": fit.posterior.log_prior() + jitter},
        "log_likelihood": {"counts": fit.posterior.log_likelihood() + jitter},
    }
    tree = {name: draws_group(scalars(g), fit.posterior.chains, {}) for name, g in groups.items()}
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
