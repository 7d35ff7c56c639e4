"""Which plots suit which result."""

import inspect
import logging
from typing import Any

from matplotlib.figure import Figure

from binstan.errors import InputError, did_you_mean
from binstan.plots import chains, checks, density, posteriors
from binstan.plots.canvas import Plot, png
from binstan.results.comparison import Comparison
from binstan.results.custom import CustomFit
from binstan.results.fit import Fit
from binstan.results.regression import RegressionFit
from binstan.results.result import Result

log = logging.getLogger("binstan")
ON_REQUEST = {"update", "predictive", "autocorrelation"}  # not among those saved with a run


def kinds(result: Result) -> list[str]:
    """The kinds of plot that suit this result, the default first."""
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
    found = {}
    for kind, draw in _suited(result).items():
        # Only a Markov chain's draws have an order worth looking at.
        in_order = not isinstance(result, Comparison) and result.run.method == "nuts"  # type: ignore[attr-defined]
        if kind in ON_REQUEST or kind == "trace" and not in_order:
            continue
        try:
            found[kind] = png(draw(result))
        except Exception as error:  # a picture is not worth losing the run that is being saved
            log.warning("The %s plot could not be drawn: %r", kind, error)
    return found


def _suited(result: Result) -> dict[str, Plot]:
    plots: dict[str, Plot | bool]
    of_chains = {"trace": chains.trace, "autocorrelation": chains.autocorrelation}
    if isinstance(result, Fit):
        plots = {
            "density": density.density,
            "posterior": posteriors.posterior,
            "predictive": density.predictive,
            "check": result.has_check and checks.check,
            **of_chains,
        }
    elif isinstance(result, CustomFit):
        plots = {
            "density": density.has_density(result) and density.density,
            "posterior": posteriors.posterior,
            "check": result.has_check and checks.check,
            **of_chains,
        }
    elif isinstance(result, RegressionFit):
        plots = {"posterior": posteriors.posterior, **of_chains}
    elif isinstance(result, Comparison):
        plots = {}
    else:
        raise InputError(f"Give a fit or a comparison to plot, not {type(result).__name__}.")
    return {kind: draw for kind, draw in plots.items() if callable(draw)}
