"""The fit of one two-way table: its margins, and then their dependence."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from binstan import engine
from binstan.api.handles import Fit, handle
from binstan.common.errors import OptionError
from binstan.common.options import FitOptions, JointOptions, ModelOptions
from binstan.common.spelling import option
from binstan.inference import infer
from binstan.inference.run import Posterior, generator
from binstan.models.curve import CurveModel
from binstan.models.custom import Source
from binstan.models.joint.model import DRAWS, MARGIN_OPTIONS, JointModel
from binstan.tables import Table


@np.errstate(all="ignore")
def fit_cross(
    table: Table,
    options: FitOptions,
    source: Source | None,
    fit_one: Callable[[Table, FitOptions], Fit],
) -> Fit:
    assert table.cross and isinstance(options, JointOptions)
    given = options.model_dump(include={*ModelOptions.model_fields, "rebin"}, exclude_defaults=True)
    for name in sorted(given.keys() - MARGIN_OPTIONS - {"stan", "data"}):
        remedy = (
            f"Give {option('x_kind')} or {option('y_kind')}." if name == "kind" else "Leave it out."
        )
        raise OptionError(f"A two-way table takes no {option(name)}. {remedy}")
    options = options.model_copy(update={"method": options.method or "importance"})
    shared: dict[str, Any] = options.model_dump(include=MARGIN_OPTIONS) | {
        "draws": options.draws or DRAWS
    }
    shared["draws"] = 4000 if options.method == "nuts" and not options.draws else shared["draws"]
    margins = {"x": table.cross.x, "y": replace(table, cross=None), **table.cross.finer}
    kinds = {"x": options.x_kind, "y": options.y_kind}
    engine.precompile(["curve"] + ["joint"] * (source is None))
    with engine.sharing_processes():
        fits = {
            name: fit_one(x, FitOptions(**shared, kind=kinds[name])) for name, x in margins.items()
        }
        curves = {name: x.model for name, x in fits.items() if isinstance(x.model, CurveModel)}
        model = JointModel(table, curves, options, source.added if source else [], source)
        sampling = options.model_copy(update={"draws": shared["draws"]})
        draws, optimum, run = infer(model.task(shared["method"]), sampling, table.name, model.bins)
    run.problems += [f"for {name}, {x}" for name, fit in fits.items() for x in fit.run.problems]
    for name, fit in fits.items():
        run.sources |= fit.run.sources
        run.data[name] = fit.run.data["data"]
    rng = generator(options.seed, run.stream, "margins")
    draws = model.with_margins(draws, {name: x.draws for name, x in fits.items()}, rng)
    if optimum:
        optimum = model.with_margins(
            optimum, {name: x.optimum or {} for name, x in fits.items()}, rng
        )
    return handle(table, options, model, Posterior(draws, optimum, run))
