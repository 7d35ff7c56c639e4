"""A formula as the data of a user's own program."""

from typing import Any

import numpy as np
import pandas as pd

from binstan.common.errors import OptionError
from binstan.common.options import ModelOptions
from binstan.models.custom.data import Source
from binstan.models.regression.bracket_terms import brackets_of
from binstan.models.regression.brackets import at_typical, with_extremes_censored
from binstan.models.regression.design import Design
from binstan.models.regression.latent import Latent
from binstan.tables.bins import Bins


def formula_data(
    covariates: pd.DataFrame, bins: Bins, options: ModelOptions, source: Source
) -> tuple[Bins, list[str], dict[str, Any]]:
    """The cells that the program is given, the names of the formula's terms, and the data."""
    held = bins.taken(np.flatnonzero(bins.counts > 0))
    brackets = brackets_of(options, covariates.iloc[held.rows], held.counts)
    if brackets and not source.has_latent:
        raise OptionError(
            f"{source.main} does not integrate bracket({brackets[0].name}) out. Start from the "
            "program of `binstan eject bracket`."
        )
    if source.has_latent and not brackets:
        raise OptionError(
            f"{source.main} needs a formula with bracket(x), for a column x of labels. Add one, or "
            "start from the program of `binstan eject regression`."
        )
    bins = held if brackets else bins
    rows = covariates.iloc[bins.rows]
    design = Design(str(options.formula), "formula", at_typical(rows, brackets), bins.counts)
    data = {"P": len(design.names), "X": design.matrix, "offsets": design.offset}
    if brackets:
        bins = with_extremes_censored(bins, rows, brackets)
        latent = Latent(brackets, rows, [design], bins, np.arange(len(bins)))
        data["X"], data["offsets"] = design.on(latent.rows)
        data |= latent.stan_input() | {"terms": latent.counts, "cell": latent.pattern + 1}
        data |= {"D": len(brackets), "node": latent.stan_nodes + 1}
    return bins, design.names, data
