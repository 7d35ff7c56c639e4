"""Prior sensitivity by power scaling (Kallioinen and others, 2024), through ArviZ."""

import logging
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats import psense_summary

from binstan.errors import InputError
from binstan.results.idata import draws_group, scalars

if TYPE_CHECKING:
    from binstan.results.fit import Fit


def power_scaling(fit: "Fit") -> pd.DataFrame:
    if fit.run.method == "mle":
        raise InputError("--method mle uses no prior, so there is no sensitivity to measure.")
    finite = {e.quantity: e.draws.ravel() for e in fit.default_estimates if 0 < e.sd < np.inf}
    groups = {
        "posterior": finite,
        "log_prior": {"parameters": fit.posterior.log_prior()},
        "log_likelihood": {"counts": fit.posterior.log_likelihood()},
    }
    tree = {name: draws_group(scalars(g), fit.posterior.chains, {}) for name, g in groups.items()}
    # ArviZ logs a pointer to its manual whenever a row is flagged, which a report would repeat.
    logger = logging.getLogger("arviz_stats.psense")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with np.errstate(all="ignore"):
            return pd.DataFrame(psense_summary(xr.DataTree.from_dict(tree)))
    finally:
        logger.disabled = was_disabled
