"""A two-way table under its fitted contours, with the quantiles of y along x."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from binstan.common.arrays import Array, thinned
from binstan.models.joint.pairs import Marginal
from binstan.plots.canvas import BLUE, RED, figure_legend, finish, single
from binstan.plots.labels import plain, titled, value_label
from binstan.plots.scales import Scale
from binstan.results.joint import JointResult

HELD = (0.9, 0.5)  # by the contours
SHOWN = (0.01, 0.99)  # the quantiles between which each axis runs


@np.errstate(all="ignore")
def contours(fit: JointResult, *, log: bool | None = None, ax: Axes | None = None) -> Figure:
    """A cell's shade is its share over its area. Open bins end where the axes do."""
    ax, model = single(ax, 5), fit.joint
    pairs, scales, edges, slices = model.pairs(thinned(fit.draws, 200)), [], [], []
    for on, margin in zip("xy", (pairs.x, pairs.y), strict=True):
        table, (low, high) = (
            model.margins[on],
            np.median(margin.values.quantile(np.array(SHOWN)), 0),
        )
        inner = table.upper[:-1] - 0.5 * margin.values.discrete
        low, high = min(low, inner[0] - 0.5 * margin.values.discrete), max(high, inner[-1] * 1.05)
        low = max(low, inner[0] / 4) if inner[0] > 0 and not margin.values.signed else low
        scale = Scale.suiting(low, 2 * high) if log is None else Scale(log and low > 0)
        scale.apply(ax, low, high, on=on)  # type: ignore[arg-type]
        scales.append(scale)
        edges.append(np.array([low, *inner, high]))
        slices.append(_edges(margin))
    areas = np.outer(*(np.diff(x.position(y)) for x, y in zip(scales, edges, strict=True)))
    shade = np.nan_to_num(model.counts / areas, posinf=0).T
    ax.pcolormesh(
        *edges,
        shade,
        cmap="Greys",
        norm=PowerNorm(0.6, 0, 2.2 * shade.max()),
        edgecolors="white",
        lw=0.4,
    )
    _draw_contours(ax, pairs.mass.mean(0), scales, slices)
    along = scales[0].between(edges[0][0], edges[0][-1], 25)[1:-1]
    along = np.unique(along.round()) if pairs.x.values.discrete else along
    found = np.array([pairs.y_given(x, x).quantile(np.array([0.1, 0.5, 0.9])) for x in along])
    low, high = np.quantile(
        found[..., 1], [0.5 - fit.options.prob / 2, 0.5 + fit.options.prob / 2], 1
    )
    band = ax.fill_between(along, low, high, color=RED, alpha=0.25, lw=0)
    lines = ax.plot(along, np.median(found, 1), color=RED, lw=1.2, ls="--")
    lines[1].set(linestyle="-", linewidth=2)
    entries = {
        "Table": Patch(color="#BBBBBB"),
        "Fit: contours around 50% and 90%": Line2D([], [], color=BLUE),
        f"Median, with its {fit.options.prob * 100:g}% interval": (band, lines[1]),
        "10th and 90th percentiles": lines[0],
    }
    figure_legend(ax, entries)  # type: ignore[arg-type]
    x, y = model.margins.values()
    title = f"{y.variable or 'Value'} by {x.variable.lower() or 'the other variable'}"
    return finish(ax, titled(fit.table, title), value_label(x), value_label(y))


def cells(fit: JointResult, *, ax: Axes | None = None) -> Figure:
    """Each cell's Pearson residual, which is mostly between -2 and 2 if the model is right."""
    ax, check, (x, y) = single(ax, 5), fit.check(), fit.joint.margins.values()
    expected = check.bins.n * np.exp(check.log_p).mean(0)
    residuals = ((check.observed - expected) / np.sqrt(expected)).reshape(len(x.labels), -1)
    image = ax.imshow(residuals.T, "RdBu_r", aspect="auto", vmin=-4, vmax=4, origin="lower")
    ax.figure.colorbar(image, ax=ax, label="(Observed − expected) / √expected")
    ax.set_xticks(
        range(len(x.labels)), [plain(z, 24, 1) for z in x.labels], rotation=40, ha="right"
    )
    ax.set_yticks(range(len(y.labels)), [plain(z, 24, 1) for z in y.labels])
    return finish(ax, titled(fit.table, fit.verdict), value_label(x), value_label(y))


def _edges(margin: Marginal) -> Array:
    levels = np.median(margin.levels, 0).clip(1e-5, 1 - 1e-5)
    return np.asarray(np.median(margin.values.quantile(levels), 0))


def _draw_contours(ax: Axes, mass: Array, scales: list[Scale], edges: list[Array]) -> None:
    """Slices that hold the same value, as those of a count do, are joined."""
    places, sums = [], []
    for scale, ticks in zip(scales, edges, strict=True):
        positions = scale.position(ticks)
        middles, same = np.unique((positions[1:] + positions[:-1]) / 2, return_inverse=True)
        is_shown = np.isfinite(middles)
        places.append(middles[is_shown])
        sums.append((same == np.arange(len(middles))[:, None])[is_shown])
    mass = sums[0] @ mass @ sums[1].T
    density = mass / np.outer(*map(np.gradient, places))
    levels = np.quantile(density, 1 - np.array(HELD), weights=mass, method="inverted_cdf")
    values = (scale.value(x) for scale, x in zip(scales, places, strict=True))
    ax.contour(*values, density.T, np.unique(levels), colors=BLUE, linewidths=1.2)
