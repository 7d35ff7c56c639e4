"""The Lorenz curve."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from binstan.plots.canvas import BLUE, GREY, finish, legend, single
from binstan.plots.density import band, some_draws
from binstan.plots.labels import titled
from binstan.plots.posteriors import summary_text
from binstan.results.fit import FitResult

SHARES = np.array([*np.arange(1, 38) / 40, 0.94, 0.955, 0.97, 0.98, 0.99, 0.995, 0.999])


@np.errstate(all="ignore")
def lorenz(fit: FitResult, *, ax: Axes | None = None) -> Figure:
    ax, prob = single(ax, 4.8), fit.options.prob
    values = some_draws(fit)
    assert values
    held = np.hstack([1 - values.top_share(1 - p) for p in SHARES])
    x = [0, *SHARES, 1]
    low, middle, high = ([0, *row, 1] for row in band(held, prob))
    [equality] = ax.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    shade = ax.fill_between(x, low, high, color=BLUE, alpha=0.2, linewidth=0)
    [line] = ax.plot(x, middle, color=BLUE, linewidth=1.8, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    entries = {"Equality": (equality,), f"Fit, with its {prob * 100:g}% band": (shade, line)}
    legend(ax, dict(entries), loc="upper left")
    title = titled(fit.table, f"Lorenz curve; Gini {summary_text(fit.gini())}")
    title += f"\n{fit.mean().caveat}"
    total = f"Share of the total{': ' + fit.table.variable if fit.table.variable else ''}"
    return finish(ax, title, "Share of the population, lowest values first", total, width=61)
