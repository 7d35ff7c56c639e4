"""Sort keywords into those for reading and those for fitting, and read what the fit needs."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from binstan.common.errors import InputError, did_you_mean
from binstan.common.options import FitOptions, JointOptions, validated
from binstan.common.spelling import option
from binstan.families import family_named
from binstan.models.base import Input
from binstan.models.regression.design import covariate_names
from binstan.reading import ReadOptions, read_regressions, read_table, read_tables
from binstan.reading.crosses import read_crosses
from binstan.reading.options import CrossOptions, crosswalk_rows, figure_sources, listed
from binstan.results.result import Origin
from binstan.tables import Table


def split_options(given: Mapping[str, Any]) -> tuple[dict[str, Any], FitOptions]:
    """The options for reading, as given, and those for fitting, checked."""
    given = {name: value for name, value in given.items() if value is not None}
    if "prior" in given and "priors" not in given:  # the command's spelling
        given["priors"] = given.pop("prior")
    kind = JointOptions if given.get("two_way") else FitOptions
    fields = ReadOptions.model_fields | (CrossOptions.model_fields if kind is JointOptions else {})
    known = [*kind.model_fields, *fields]
    for name in sorted(given.keys() - known):
        raise InputError(f"There is no option {name!r}.{did_you_mean(name, known)}")
    reading = {name: given.pop(name) for name in list(given) if name in fields}
    reading = {
        name: value
        for name, value in reading.items()
        if not (isinstance(value, str | bool) and value == fields[name].default)
    }
    options = validated(kind, given)
    if kind is JointOptions:  # as plain data, which a saved run can hold
        reading = {k: x.to_dict() if isinstance(x, Table) else x for k, x in reading.items()}
        reading["two_way"] = True
    if columns := options.threshold_columns:
        reading["keep"] = list(dict.fromkeys([*listed(reading.get("keep")), *columns]))
    if "combine" in reading:  # as plain data, which a saved run can hold
        reading["combine"] = crosswalk_rows(reading["combine"])
    if "figures" in reading:
        reading["figures"] = figure_sources(reading["figures"])
    if options.method == "mle" and options.priors:
        raise InputError(
            f"{option('method', 'mle')} uses no prior. Leave out {option('priors')}, or use map."
        )
    if options.family is not None:
        options = options.model_copy(update={"family": family_named(options.family).name})
    return reading, options


def columns_of(options: FitOptions, formulas: Sequence[str | None] = ()) -> list[str] | None:
    """The columns that a regression uses; None for any other fit."""
    if not options.is_regression and not any(formulas):
        return None
    names = [name for formula in (options.formula, *formulas) for name in covariate_names(formula)]
    names += [*covariate_names(options.spread, "spread"), *covariate_names(options.zero, "zero")]
    return sorted({*names, *options.truncation_columns})


def read_inputs(
    data: Any, reading: dict[str, Any], covariates: list[str] | None
) -> Mapping[str, Input]:
    """Every table of the data by its key; with covariates, the cells of each regression."""
    if reading.get("two_way"):
        return read_crosses(data, **{k: x for k, x in reading.items() if k != "two_way"})
    if covariates is None:
        return read_tables(data, **reading)
    return read_regressions(data, covariates, **reading)


def read_input(data: Any, reading: dict[str, Any], covariates: list[str] | None) -> Input:
    if covariates is None:
        return read_table(data, **reading)
    regressions = read_regressions(data, covariates, **reading)
    if len(regressions) > 1:
        raise InputError(
            f"{option('by')} parts the file into {len(regressions):,} regressions. Choose one with "
            f"{option('group')}, fit them all in a batch, or leave it out for one of all rows."
        )
    return next(iter(regressions.values()))


def origin_of(data: Any, reading: dict[str, Any]) -> Origin:
    reading = dict(reading)
    if isinstance(data, pd.DataFrame | pd.Series):
        return Origin(None, None, reading, data.copy(deep=False))
    if not isinstance(data, str | os.PathLike):
        return Origin()
    if data == "-" or not Path(data).expanduser().is_file():  # a pipe cannot be read twice
        return Origin("-", None, reading)
    with Path(data).expanduser().open("rb") as file:
        return Origin(os.fspath(data), hashlib.file_digest(file, "sha256").hexdigest(), reading)
