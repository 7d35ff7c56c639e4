"""The table under the fitted distribution."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from binstan.common.arrays import Array, thinned
from binstan.distributions import Distribution
from binstan.plots.bars import Bars
from binstan.plots.canvas import BLUE, caption, figure_legend, figure_of, line_style, single
from binstan.plots.labels import subject, titled
from binstan.results.estimates import rounded
from binstan.results.fit import FitResult

CURVE_DRAWS, CELLS = 400, 160
WINDOW = 6  # the most cells, as a kernel's sd, over which a rough density is averaged


def some_draws(fit: FitResult) -> Distribution | None:
    return fit.distribution_of(thinned(fit.draws, CURVE_DRAWS))


@np.errstate(all="ignore")
def some_densities(fit: FitResult) -> Distribution | None:
    return fit.distribution and fit.model.smoothed(thinned(fit.draws, CURVE_DRAWS))


def band(values: Array, prob: float) -> Array:
    """The lower end, the median and the upper end of each column."""
    levels = [0.5 - prob / 2, 0.5, 0.5 + prob / 2]
    return np.asarray(np.quantile(np.nan_to_num(values, posinf=np.inf), levels, 0, method="lower"))


def density(fit: FitResult, *, log: bool | None = None, ax: Axes | None = None) -> Figure:
    ax, draws = single(ax), some_densities(fit)
    bars = Bars.of(fit.table, fit.bins, draws, log)
    entries = bars.draw(ax)
    entries[f"Fit, with its {fit.options.prob * 100:g}% band"] = draw_fit(ax, bars, fit, draws)
    bars.label(ax, subject(fit))
    figure_legend(ax, entries)
    return caption(ax, fit.title)


def draw_fit(
    ax: Axes, bars: Bars, fit: FitResult, draws: Distribution | None, position: int = 0
) -> tuple[Artist, ...]:
    """The fit's curve and band, in the colour of this position."""
    style = line_style(position)
    if draws is None:
        x, (low, middle, high) = _steps(bars, fit)
    else:
        x, heights = curves(bars, draws)
        heights = _averaged(bars, x, heights) if _is_rough(bars, fit) else heights
        low, middle, high = band(heights, fit.options.prob)
        middle = heights.mean(0) if _is_rough(bars, fit) else middle
        if best := fit.optimum and fit.model.smoothed(fit.optimum):
            middle = curves(bars, best)[1][0]
    if bars.separate and draws:
        style |= {"marker": "o", "markersize": 4 if len(x) < 40 else 2.5, "linewidth": 1}
    shade = ax.fill_between(x, low, high, color=style["color"], alpha=0.2, linewidth=0, zorder=2)
    [line] = ax.plot(x, middle, linewidth=style.pop("linewidth", 1.8), **style)
    # A density with a pole, or a band that the table does not hold down, must not flatten the rest.
    tallest = max((bar.get_height() for group in ax.containers for bar in group), default=0)
    if tallest and ax.dataLim.y1 > 2.5 * tallest:
        ax.set_ylim(0, 2.5 * tallest)
    return shade, line


@np.errstate(all="ignore")
def curves(bars: Bars, draws: Distribution) -> tuple[Array, Array]:
    """The middles of narrow cells, and each draw's mean density over them, without point masses."""
    edges, scale = bars.cells(CELLS), bars.scale
    probs = draws.prob(edges[:-1], edges[1:])
    for k in bars.held[bars.is_atom]:
        low, high = (bounds[k] for bounds in bars.bins.half_open)
        probs -= draws.prob(edges[:-1].clip(low, high), edges[1:].clip(low, high))
    positions = scale.position(edges)
    return scale.value((positions[:-1] + positions[1:]) / 2), probs / np.diff(positions)


def _is_rough(bars: Bars, fit: FitResult) -> bool:
    """The curve model's draws have random heaps inside each bin, whose places mean nothing."""
    return fit.description.free_parameters is None and not bars.separate


def _averaged(bars: Bars, x: Array, heights: Array) -> Array:
    """Over a window that is narrower than the bin, so that what the table shows stays sharp."""
    cells, bins = np.arange(len(x)), np.searchsorted(np.unique(bars.bins.half_open), x)
    distance, widest = np.abs(cells[:, None] - cells), np.bincount(bins)[bins] / 4
    sds = (widest + distance / 4).min(1).clip(max=WINDOW)
    kernel = np.exp(-((distance / sds) ** 2) / 2)
    return np.asarray(np.nan_to_num(heights, posinf=0) @ (kernel / kernel.sum(0)))


def _steps(bars: Bars, fit: FitResult) -> tuple[Array, Array]:
    """A program that gives only its bins' probabilities is drawn flat inside each."""
    log_p = fit.model.log_probs(thinned(fit.draws, CURVE_DRAWS), fit.bins.taken(bars.held))
    assert log_p is not None
    if fit.bins.exact.all():  # then log_p is a density
        x = fit.bins.lower[bars.held]
        slope = x * np.log(10) if bars.scale.log else 1
        return x, band(np.exp(log_p) * slope, fit.options.prob)
    edges, heights, _ = bars.heights(np.exp(log_p))
    return edges.repeat(2)[1:-1], band(heights, fit.options.prob).repeat(2, axis=1)


def has_density(fit: FitResult) -> bool:
    if fit.distribution:
        return True
    has_log_p = fit.model.log_probs(thinned(fit.draws, 1), fit.bins) is not None
    return has_log_p and (fit.bins.is_partition or bool(fit.bins.exact.all()))


def predictive(fit: FitResult, *, log: bool | None = None, ax: Axes | None = None) -> Figure:
    """Where a new value would fall: the densities of the draws, averaged."""
    ax, draws, prob = single(ax), some_densities(fit), fit.options.prob
    assert draws
    bars = Bars.of(fit.table, fit.bins, draws, log)
    steps = min(round(20 / (1 - prob)), 2000)  # even ones, where random values would add noise
    with np.errstate(all="ignore"):
        low, middle, high = band(draws.quantile(np.arange(1, steps) / steps).ravel(), prob)
    bars = bars.reaching(low, high)
    entries = bars.draw(ax)
    x, heights = curves(bars, draws)
    heights = _averaged(bars, x, heights) if _is_rough(bars, fit) else heights
    height = np.nan_to_num(heights).mean(0)
    marker = "o" if bars.separate else ""
    [entries["A new value"]] = ax.plot(x, height, color=BLUE, marker=marker, markersize=4)
    entries[f"Central {prob * 100:g}%"] = ax.fill_between(
        x, height, where=(x >= low) & (x <= high), color=BLUE, alpha=0.2, linewidth=0, zorder=2
    )
    shown = [
        f"{v:,.0f}" if fit.bins.discrete else rounded(v, min(high - low, abs(v)))
        for v in (middle, low, high)
    ]
    title = "A new value: median {}; {:g}% from {} to {}".format(shown[0], prob * 100, *shown[1:])
    bars.label(ax, titled(fit.table, title))
    figure_legend(ax, entries)
    return figure_of(ax)
