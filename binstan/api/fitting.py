"""One fit, of whichever kind the options ask for."""

from collections.abc import Mapping
from typing import Any

from binstan import engine
from binstan.api.inputs import Input, covariates_of, origin_of, read_input, split_options
from binstan.errors import InputError
from binstan.families import family_named
from binstan.models import custom
from binstan.models.choice import is_discrete
from binstan.models.methods import run_program
from binstan.models.regression.fitting import fit_regression
from binstan.models.regression.model import Regression
from binstan.models.run import generator
from binstan.models.table import fit_table
from binstan.options import FitOptions
from binstan.results.custom import CustomFit
from binstan.results.fit import Fit
from binstan.results.quantities import requested
from binstan.results.regression import RegressionFit
from binstan.results.result import Fitted
from binstan.tables import Cells, Table


def fit(data: Any, family: str | None = None, **options: Any) -> Any:
    """Fit a frequency table: a path, a DataFrame, a Series or a Table.

    With no family the model follows the table. Keywords are the options of `binstan fit`, such as
    `priors={"mu": "normal(0, 10)"}`, `method="mle"`, `formula="~ age"` or `count="households"`.
    Returns a Fit; with a formula a RegressionFit; with `stan=` a CustomFit.
    """
    reading, checked = split_options({**options, "family": family})
    result = fit_input(
        read_input(data, reading, covariates_of([checked.formula], checked.spread)), checked
    )
    result.origin = origin_of(data, reading)
    return result


def fit_input(data: Input, options: FitOptions, sources: Mapping[str, str] | None = None) -> Fitted:
    """`sources` stands in for the files of `options.stan`, on a machine that lacks them."""
    if options.method is None:
        options = options.model_copy(update={"method": "nuts"})
    if options.stan is not None:
        table = data.table if isinstance(data, Cells) else data
        custom.check_options(table, options)
        program = engine.compile_sources(
            sources or engine.read_sources(options.stan), options.stan.name
        )
        return _custom(table, options, program)
    if isinstance(data, Cells):
        return _regression(data, options)
    result = Fit(data, options, *fit_table(data, options))
    requested(options, result.bins)  # refuses a quantity that these values cannot have
    return result


def _custom(table: Table, options: FitOptions, program: engine.Program) -> CustomFit:
    if not program.parameters:
        raise InputError(f"{program.main} declares no parameters, so there is nothing to fit.")
    bins = custom.custom_bins(table, discrete="first" in program.inputs)
    data = custom.custom_data(program, bins, options)
    rng = generator(options.seed, table.name)
    draws, optimum, run = run_program(program, data, options, rng, warmup=1000)
    return CustomFit(table, options, bins, list(program.parameters), draws, optimum, run)


def _regression(cells: Cells, options: FitOptions) -> RegressionFit:
    table = cells.table
    if options.family is None or options.flexible:
        raise InputError("A formula needs a named --family, without --flexible.")
    if table.mean is not None or table.bin_means is not None:
        raise InputError("A regression takes no --mean or --bin-means. Leave them out.")
    if options.rebin:
        raise InputError("A regression takes no --rebin. Use --share-below for each edge.")
    is_discrete(table, options)  # refuses flags that contradict the family
    model = Regression(table, cells.covariates, family_named(options.family), options)
    requested(options, model.cells)
    drawn = fit_regression(model, options, table.name)
    return RegressionFit(table, cells.covariates, options, model, *drawn)
