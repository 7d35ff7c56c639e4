"""Prior, likelihood and posterior together."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import interpolate

from binstan.common.errors import InputError
from binstan.models.family import FamilyModel
from binstan.plots.canvas import BLUE, GREY, RED, figure_legend, finish, single
from binstan.plots.labels import titled
from binstan.plots.likelihood import Likelihood
from binstan.plots.posteriors import smoothed
from binstan.plots.scales import Scale
from binstan.results.fit import FitResult


def parameters(fit: FitResult) -> list[str]:
    """Those with one prior and one likelihood: a single family's."""
    is_family = fit.model.name == FamilyModel.name and fit.run.method != "mle"
    return list(fit.model.parameters(fit.draws)) if is_family else []


def update(fit: FitResult, *, quantity: str | None = None, ax: Axes | None = None) -> Figure:
    """Each curve is worked out on its own; the posterior's comes from the draws."""
    names = parameters(fit)
    name = names[0] if quantity is None else quantity
    if name not in names:
        raise InputError(f"The update plot takes a parameter as quantity: {', '.join(names)}.")
    assert isinstance(fit.model, FamilyModel)
    ax, prior = single(ax), fit.model.priors[name]
    values, log_heights = Likelihood(fit.model, fit.draws, name).curve()
    values, distinct = np.unique(values, return_index=True)
    scale = Scale.suiting(values[0], values[-1]) if prior.domain[0] == 0 else Scale()
    x = scale.between(values[0], values[-1], 600)
    relative = (log_heights[distinct] - log_heights.max()).clip(-50)
    likelihood = interpolate.PchipInterpolator(scale.position(values), relative)(scale.position(x))
    with np.errstate(all="ignore"):
        log_prior = prior.log_density(x) + (np.log(x) if scale.log else 0)
    at, heights = smoothed(fit.model.parameters(fit.draws)[name], scale)

    ax.fill_between(at, heights / heights.max(), color=BLUE, alpha=0.2, linewidth=0)
    others = " (other parameters\nintegrated out)" if len(names) > 1 else ""
    curves = {
        f"Prior: {prior}": (x, np.exp(log_prior - log_prior.max()), GREY, ":"),
        f"Likelihood{others}": (x, np.exp(likelihood), RED, "--"),
        "Posterior": (at, heights / heights.max(), BLUE, "-"),
    }
    entries: dict[str, Artist | tuple[Artist, ...]] = {
        label: ax.plot(*xy, color=color, linestyle=dash, linewidth=1.8, zorder=3 + (dash != "-"))[0]
        for label, (*xy, color, dash) in curves.items()
    }
    scale.apply(ax, x[0], x[-1])
    ax.set_ylim(0, 1.05)
    figure_legend(ax, entries)
    title = titled(fit.table, f"What the table tells about {name}")
    return finish(ax, title, name, "Height, relative to the curve's highest")
