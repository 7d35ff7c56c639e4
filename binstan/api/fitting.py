"""One fit, of whichever model the options ask for."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from binstan import engine
from binstan.api.handles import Fit, handle
from binstan.common.arrays import Draws
from binstan.common.errors import InputError, OptionError
from binstan.common.options import FitOptions
from binstan.common.spelling import option
from binstan.inference import infer
from binstan.inference.nuts import DRAWS
from binstan.inference.sandwich import design_based
from binstan.models.base import Input, Model, table_of
from binstan.models.choice import model_of, programs_of
from binstan.models.curve import CurveModel
from binstan.models.custom import Source
from binstan.models.readings import readings
from binstan.results.average import of_readings
from binstan.results.fit import NO_DISTRIBUTION
from binstan.results.populations import joined
from binstan.results.quantities import QUANTITY_OPTIONS, requested
from binstan.tables import Cells, Table

FIRST_DRAWS = 400  # of a fit that only prepares another
TANGENTS = 2  # times that figures which are not linear are expanded again, about a fit with them


def fit_input(data: Input, options: FitOptions, sources: Mapping[str, str] | None = None) -> Fit:
    """`sources` stands in for the files of `options.stan`, on a machine that lacks them."""
    source = source_of(options, sources)
    if table_of(data).cross:
        from binstan.api.crossing import fit_cross

        return fit_cross(table_of(data), options, source, _fit_margin)
    is_curve = source.is_curve if source else options.family is None or options.flexible
    if options.like and not table_of(data).borrowed:
        from binstan.api.lending import lender

        data = lender(options)(table_of(data))
    data = data if is_curve or isinstance(data, Cells) else data.without_amounts()
    table = table_of(data)
    _require_curve(table, is_curve, source)
    if table.parts:
        return _populations(table, options)
    if is_curve and isinstance(data, Table) and not ("frame" in table.borrowed or options.family):
        return _fit_readings(table, options, source)
    return _fit_model(data, options, source, model_of(data, options, source))


def _fit_readings(table: Table, options: FitOptions, source: Source | None) -> Fit:
    """Each plausible reading of the table is fitted, unless a figure or a limit rules it out."""
    weights, models, errors = readings(table, options), {}, []
    for reading in weights:
        try:
            models[reading] = model_of(table, options, source, reading)
        except InputError as error:
            errors.append(error)
    if not models:
        raise errors[0]
    fits = {x: _fit_model(table, options, source, model) for x, model in models.items()}
    fits = {x: fit for x, fit in fits.items() if not fit.description.contradiction} or fits
    if len(fits) == 1:
        return next(iter(fits.values()))
    model, posterior = of_readings(fits, weights)
    return handle(table, next(iter(fits.values())).options, model, posterior)


def _fit_margin(table: Table, options: FitOptions) -> Fit:
    return _fit_model(table, options, None, model_of(table, options, None))


def _fit_model(data: Input, options: FitOptions, source: Source | None, model: Model) -> Fit:
    table = table_of(data)
    if source is None:
        _require_quantities(model, options)
        engine.precompile(programs_of(options))
    with engine.sharing_processes():
        if options.family and options.flexible:
            model = _curve_around(model, table, options)
        if isinstance(model, CurveModel) and model.has_figures:
            model = with_figures(model, table, options)
        task = model.task(options.method or "nuts")
        options = options if options.method else _with_default_method(options, task)
        posterior = design_based(model, infer(task, options, table.name, model.bins), table)
    if isinstance(model, CurveModel):
        model.note_misses(posterior.draws)
    result = handle(data, options, model, posterior)
    _ = result.quantity_draws  # refuses a quantity that these values cannot have
    return result


def source_of(options: FitOptions, sources: Mapping[str, str] | None) -> Source | None:
    """The user's own program, checked against the options before anything is compiled."""
    if options.stan is None:
        return None
    source = Source(sources or engine.read_sources(options.stan), options.stan.name)
    source.check(options)
    for name in (*QUANTITY_OPTIONS, "rebin") if not source.has_distribution else ():
        if getattr(options, name):
            raise OptionError(f"{option(name)} cannot be worked out. {NO_DISTRIBUTION}")
    return source


def _with_default_method(options: FitOptions, task: engine.Task) -> FitOptions:
    if task.suits_importance:
        return options.model_copy(update={"method": "importance", "draws": options.draws or DRAWS})
    return options.model_copy(update={"method": "nuts" if task.suits_nuts else "importance"})


def _require_curve(table: Table, is_curve: bool, source: Source | None) -> None:
    if table.known and not is_curve:
        remedy = "start from `binstan eject curve`" if source else f"add {option('flexible', True)}"
        raise InputError(
            f"Only the curve model takes known figures such as {table.known[0].name}. Leave "
            f"out {option('stan' if source else 'family')}, or {remedy}."
        )
    if table.parts and source:
        raise InputError(
            f"{option('stan')} fits one table, and these differ in their bins. Fit each alone."
        )


def _populations(table: Table, options: FitOptions) -> Fit:
    """Each part is fitted alone. Only their sum is asked for quantities."""
    plain = options.model_copy(
        update={name: FitOptions.model_fields[name].default for name in QUANTITY_OPTIONS}
    )
    result = handle(table, options, *joined(table, [fit_input(x, plain) for x in table.parts]))
    _ = result.quantity_draws
    return result


def _require_quantities(model: Model, options: FitOptions) -> None:
    if options.is_regression:
        requested(options, model.bins)
        if options.rebin:
            raise OptionError(
                f"A regression takes no {option('rebin')}. Use {option('share_below')}."
            )


def _curve_around(family: Model, table: Table, options: FitOptions) -> CurveModel:
    """The family, at its posterior medians, supplies the curve model's mean curve."""
    draws = _first_draws(family, table, options)
    medians = {name: np.median(values, axis=0, keepdims=True) for name, values in draws.items()}
    return CurveModel.of(table, options, family.distribution(medians))


def with_figures(model: CurveModel, table: Table, options: FitOptions) -> CurveModel:
    model = model.with_figures(_first_draws(model, table, options))
    for _ in range(TANGENTS * model.needs_reference):
        model = model.with_figures(_first_draws(model, table, options))
    return model


def _first_draws(model: Model, table: Table, options: FitOptions) -> Draws:
    """Rough ones will do, so NUTS never takes over."""
    task = replace(model.task("importance"), importance_draws=FIRST_DRAWS, suits_nuts=False)
    quick = options.model_copy(update={"method": "importance", "draws": None})
    return infer(task, quick, f"{table.name} first", model.bins).draws
