"""The fitted CDF or survival function, over what the table alone says of it."""

from typing import Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from binstan.plots.bars import Bars
from binstan.plots.canvas import BLUE, INK, caption, figure_legend, finish, single
from binstan.plots.density import CELLS, band, some_draws
from binstan.plots.labels import subject, value_label
from binstan.results.fit import FitResult
from binstan.results.turnbull import turnbull

MOST_POINTS = 60


def cdf(fit: FitResult, *, log: bool | None = None, ax: Axes | None = None) -> Figure:
    """The share of values up to each value."""
    return _cumulative(fit, False, log, single(ax))


def survival(fit: FitResult, *, log: bool | None = None, ax: Axes | None = None) -> Figure:
    """The share of values over each value, on a log scale that shows the tail."""
    return _cumulative(fit, True, log, single(ax))


@np.errstate(all="ignore")
def _cumulative(fit: FitResult, above: bool, log: bool | None, ax: Axes) -> Figure:
    values, bins, prob = some_draws(fit), fit.bins, fit.options.prob
    assert values
    bars = Bars.of(fit.table, bins, values, log)
    inset, atoms = 0.5 * bins.discrete, np.array(bins.atoms)
    x = np.unique([*bars.cells(CELLS), *atoms, *np.nextafter(atoms, -np.inf)]).clip(*bars.limits)
    shares = values.prob(x, np.inf) if above else values.prob(-np.inf, x)
    low, middle, high = band(shares, prob)
    step: Literal["post"] | None = "post" if bars.separate else None
    shade = ax.fill_between(x - inset, low, high, step=step, color=BLUE, alpha=0.2, linewidth=0)
    style = "steps-post" if bars.separate else "default"
    [line] = ax.plot(x - inset, middle, color=BLUE, linewidth=1.8, drawstyle=style)

    edges, reached = turnbull(bins)
    if bins.exact.any():  # a step at each raw value would give it away
        cuts = np.unique([float(f"{x:.2g}") for x in np.quantile(edges, np.arange(1, 10) / 10)])
        edges, reached = cuts, np.append(0, reached)[np.searchsorted(edges, cuts, "right")]
    if fit.table.measure == "groups":  # shares give no edges
        edges, reached = edges[:0], reached[:0]
    seen = 1 - reached if above else reached
    if len(edges) <= MOST_POINTS:
        [observed] = ax.plot(edges - inset, seen, "o", color=INK, markersize=4, zorder=1.5)
    else:
        [observed] = ax.step(
            edges - inset, seen, where="post", color=INK, linewidth=0.9, zorder=1.5
        )
    name = "Turnbull's estimate" if bins.overlap else "Table"
    entries: dict[str, Artist | tuple[Artist, ...]] = {name: observed} if len(edges) else {}
    entries[f"Fit, with its {prob * 100:g}% band"] = shade, line
    bars.scale.apply(ax, *bars.limits)
    if above:
        ax.set_yscale("log")
        ax.set_ylim(max(middle[middle > 0].min(initial=0.1) / 2, 0.1 / bins.n), 1.2)
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.10g}%")
        ax.minorticks_off()
    else:
        ax.set_ylim(-0.01, 1.01)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    figure_legend(ax, entries)
    across = value_label(fit.table) + ", log scale" * bars.scale.log
    height = "Share over this value, log scale" if above else "Share up to this value"
    finish(ax, subject(fit), across, height)
    return caption(ax, fit.title)
