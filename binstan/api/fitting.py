"""One fit, of whichever model the options ask for."""

from collections.abc import Mapping

import numpy as np

from binstan import engine
from binstan.api.handles import Fit, handle
from binstan.errors import OptionError
from binstan.inference import infer
from binstan.models.base import Input, Model
from binstan.models.choice import model_of, programs_of
from binstan.models.curve import CurveModel
from binstan.models.custom import Source
from binstan.options import FitOptions
from binstan.results.fit import NO_DISTRIBUTION
from binstan.results.quantities import QUANTITY_OPTIONS, requested
from binstan.spelling import option
from binstan.tables import Cells, Table


def fit_input(data: Input, options: FitOptions, sources: Mapping[str, str] | None = None) -> Fit:
    """`sources` stands in for the files of `options.stan`, on a machine that lacks them."""
    if options.method is None:
        options = options.model_copy(update={"method": "nuts"})
    table, source = data.table if isinstance(data, Cells) else data, source_of(options, sources)
    model = model_of(data, options, source)
    if source is None:
        _require_quantities(model, options)
        engine.precompile(programs_of(options))
    if options.family and options.flexible:
        model = _curve_around(model, table, options)
    result = handle(data, options, model, infer(model, options, table.name))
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


def _require_quantities(model: Model, options: FitOptions) -> None:
    if model.kind == "regression":
        requested(options, model.bins)
        if options.rebin:
            raise OptionError(
                f"A regression takes no {option('rebin')}. Use {option('share_below')}."
            )


def _curve_around(family: Model, table: Table, options: FitOptions) -> CurveModel:
    """The family, at its posterior medians, supplies the curve model's mean curve."""
    draws = infer(family, options.model_copy(update={"method": "importance"}), table.name).draws
    medians = {name: np.median(values, axis=0, keepdims=True) for name, values in draws.items()}
    return CurveModel.of(table, options, family.distribution(medians))
