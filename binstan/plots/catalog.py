"""Which plots suit which result."""

import inspect
import logging
from functools import singledispatch
from typing import Any

from matplotlib.figure import Figure

from binstan.common.errors import InputError, did_you_mean
from binstan.plots import (
    chains,
    checks,
    comparisons,
    cumulative,
    density,
    joint,
    lorenz,
    posteriors,
    regression,
    update,
)
from binstan.plots.canvas import Plot, png
from binstan.results.comparison import ComparisonResult
from binstan.results.fit import FitResult
from binstan.results.joint import JointResult
from binstan.results.regression import RegressionResult
from binstan.results.result import Result

log = logging.getLogger("binstan")
OF_CHAINS: dict[str, Plot] = {"trace": chains.trace, "autocorrelation": chains.autocorrelation}


def kinds(result: Result) -> list[str]:
    """The kinds of plot that suit this result, the default first.

    >>> binstan.plots.kinds(fit)
    """
    return list(_suited(result))


def plot(result: Result, kind: str | None = None, **options: Any) -> Figure:
    """The result's main plot, or the kind named."""
    suited = _suited(result)
    kind = next(iter(suited)) if kind is None else kind
    if kind not in suited:
        raise InputError(
            f"This result has no {kind!r} plot.{did_you_mean(str(kind), suited)} "
            f"Its plots are {', '.join(suited)}."
        )
    _, *known = inspect.signature(suited[kind]).parameters
    for name in sorted(options.keys() - set(known)):
        raise InputError(
            f"The {kind} plot has no option {name!r}. It takes {', '.join(known) or 'none'}."
        )
    return suited[kind](result, **options)


def images(result: Result) -> dict[str, bytes]:
    """The standard plots as PNG files, by kind."""
    skipped = {"update", "predictive", "autocorrelation", "lorenz", "survival"}
    if result.main_fit.run.method != "nuts":
        skipped.add("trace")  # only a Markov chain's draws have an order
    if result.kind == "regression":
        skipped.add("posterior")
    found = {}
    for kind, draw in _suited(result).items():
        if kind in skipped:
            continue
        try:
            found[kind] = png(draw(result))
        except Exception as error:  # a picture is not worth losing the run that is being saved
            log.warning("The %s plot could not be drawn: %r", kind, error)
    return found


def _suited(result: Result) -> dict[str, Plot]:
    return {kind: draw for kind, draw in _offered(result).items() if callable(draw)}


@singledispatch
def _offered(result: object) -> dict[str, Plot | bool]:
    raise InputError(f"Give a fit or a comparison to plot, not {type(result).__name__}.")


@_offered.register
def _of_fit(fit: FitResult) -> dict[str, Plot | bool]:
    values = fit.distribution
    return {
        "density": density.has_density(fit) and density.density,
        "posterior": posteriors.posterior,
        "update": bool(update.parameters(fit)) and update.update,
        "predictive": bool(values) and density.predictive,
        "check": fit.has_check and checks.check,
        "cdf": bool(values) and cumulative.cdf,
        "survival": bool(values) and cumulative.survival,
        "lorenz": bool(values and not values.signed) and lorenz.lorenz,
        **OF_CHAINS,
    }


@_offered.register
def _of_regression(fit: RegressionResult) -> dict[str, Plot | bool]:
    factors = fit.regression.predictors[0].design.factors
    return {
        "forest": regression.forest,
        "pooling": any(not f.is_slope for f in factors) and regression.pooling,
        "effect": bool(len(fit.covariates.columns)) and regression.effect,
        "check": bool(fit.check().checks) and checks.group_checks,
        "posterior": posteriors.posterior,
        **OF_CHAINS,
    }


@_offered.register
def _of_joint(fit: JointResult) -> dict[str, Plot | bool]:
    return {"contours": joint.contours, "check": joint.cells, "posterior": posteriors.posterior}


@_offered.register
def _of_comparison(comparison: ComparisonResult) -> dict[str, Plot | bool]:
    return {
        "ranking": comparisons.ranking,
        "overlay": bool(comparisons.with_curves(comparison)) and comparisons.overlay,
    }
