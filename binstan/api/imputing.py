"""Plausible values for the user's own rows."""

import logging
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from binstan.common.arrays import Array, size_of, taken
from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading import Respondents, read_respondents
from binstan.results.summarised import Summarised
from binstan.tables import Cells

log = logging.getLogger("binstan")


def impute(fit: Summarised, m: int, data: Any, name: str, reading: dict[str, Any]) -> pd.DataFrame:
    """Reads the fit's data again, since a table does not keep its respondents."""
    origin = fit.origin
    if data is None and origin.path and Path(origin.path).expanduser().is_file():
        data = origin.path
    if (data := origin.frame if data is None else data) is None:
        raise InputError("This fit does not hold its rows. Give the file or DataFrame as data=.")
    covariates = [*fit.data.covariates] if isinstance(fit.data, Cells) else None
    found = read_respondents(data, covariates, **origin.read_options | reading)
    rows_of_table = found.inputs.get(fit.table.name)
    is_same = (
        rows_of_table.table if isinstance(rows_of_table, Cells) else rows_of_table
    ) == fit.table
    if isinstance(rows_of_table, Cells) and isinstance(fit.data, Cells):
        is_same &= np.array_equal(rows_of_table.covariates, fit.data.covariates)
    if not is_same:
        raise InputError(
            "These rows do not make the table that was fitted. Give the same data and options for "
            "reading, or fit again."
        )
    return with_plausible_values(found, {fit.table.name: fit}, m, name)


def new_columns(frame: pd.DataFrame, m: int, name: str) -> list[str]:
    if not isinstance(m, Integral) or m < 1:
        raise InputError(f"{option('m', m)}: give a whole number of imputations, such as 20.")
    columns = [f"{name}_{k + 1}" for k in range(m)]
    for column in (column for column in columns if column in frame):
        raise InputError(f"The data have a column {column!r}. Choose another {option('name')}.")
    return columns


def with_plausible_values(
    found: Respondents, fits: Mapping[str, Summarised], m: int, name: str
) -> pd.DataFrame:
    """The rows of other tables, and those that were left out, get no values."""
    columns = new_columns(found.frame, m, name)
    values = np.full((len(found.frame), m), np.nan)
    for key, fit in fits.items():
        positions, rows = found.places(key)
        is_held = np.isin(rows, fit.bins.rows)
        order = np.argsort(positions[is_held])
        values[positions[is_held][order]] = _drawn(fit, rows[is_held][order], m).T
    if lacking := int(np.isnan(values[:, 0]).sum()):
        log.warning("%s rows were not part of the fit, and have no values.", f"{lacking:,}")
    new = pd.DataFrame(values, found.frame.index, columns)
    if all(fit.bins.discrete for fit in fits.values()):
        new = new.round().astype("Int64")
    return pd.concat([found.frame, new], axis=1)


@np.errstate(all="ignore")
def _drawn(fit: Summarised, rows: Array, m: int) -> Array:
    """One posterior draw for each imputation, which all rows share."""
    rng, size = fit.rng("impute"), size_of(fit.draws)
    if m > size:
        raise InputError(f"{option('m', m)} is more than the fit's {size:,} draws. Ask for fewer.")
    draws, bins = taken(fit.draws, rng.choice(size, m, replace=False)), fit.bins.of_rows(rows)
    return fit.plausible_values(draws, bins, rng.random((m, len(rows))))
