"""Plots of a comparison."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from binstan.common.arrays import Array
from binstan.common.text import percent
from binstan.plots import overlays
from binstan.plots.canvas import GREY, finish, heading, panels
from binstan.plots.intervals import as_rows, draw_rows, height_for, limits
from binstan.plots.labels import name_rows, number, quantity_label, titled
from binstan.plots.scales import Scale
from binstan.results.comparison import ComparisonResult
from binstan.results.estimates import Estimate
from binstan.results.fit import FitResult

MOST_CURVES = 4


def ranking(comparison: ComparisonResult) -> Figure:
    """How far each model is behind the best, beside its mean and one more quantity."""
    names, quantities = list(comparison.fits), comparison.quantities[:3]
    del quantities[1:-1]  # the spread gives way to what was asked for
    columns = 1 + len(quantities)
    first, *others = axes = panels(columns, columns, height_for(len(names)) + 0.3)
    ranks = comparison.summary().loc[names]
    behind = ranks[["elpd_diff"]].to_numpy() + ranks[["diff_se"]].to_numpy() * [-1, 0, 1]
    _elpd_axis(first, behind)
    draw_rows(first, behind)
    first.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    weighted = [
        f"{name} ({ranks.weight[name]:.0%}{', misfit' * fit.misfit})"
        for name, fit in comparison.fits.items()
    ]
    width = 72 // columns
    finish(first, x="elpd behind the best,\n± 1 standard error", width=width)
    for ax, quantity in zip(others, quantities, strict=True):
        _quantity(ax, comparison, quantity)
        interval = f"{comparison.options.prob * 100:g}% interval"
        finish(ax, x=f"{quantity_label(quantity, comparison.table)},\n{interval}", width=width)
    for ax in axes:
        name_rows(ax, weighted if ax is first else [""] * len(names))
        ax.grid(axis="y", color="#ECEEF0")
        ax.set_axisbelow(True)
    return heading(first, titled(comparison.table, "Models, best first, with stacking weights"))


def _elpd_axis(ax: Axes, behind: Array) -> None:
    """Logarithmic far from zero, where one poor model would hide the race among the good ones."""
    finite = np.nan_to_num(behind, nan=0, posinf=0, neginf=0)
    if finite.max() < 100:
        Scale().apply(ax, *limits(finite, Scale()), ticks=4)
        return
    powers = 10.0 ** np.arange(1, np.log10(finite.max()) + 0.2)
    ticks = [0, *powers[:: -(-len(powers) // 3)]]
    ax.set_xscale("asinh", linear_width=5)
    ax.set_xticks(ticks, [number(tick) for tick in ticks])
    ax.set(xlim=(1.2 * finite.min() - 2, 2 * finite.max()))
    ax.minorticks_off()


def _quantity(ax: Axes, comparison: ComparisonResult, quantity: str) -> None:
    missing = Estimate.of(quantity, np.full(1, np.nan), comparison.options.prob)
    found = [
        next((e for e in fit.default_estimates if e.quantity == quantity), missing)
        for fit in comparison.fits.values()
    ]
    rows = as_rows(found)
    finite = rows[np.isfinite(rows)]
    scale = Scale.suiting(finite.min(), finite.max()) if finite.size else Scale()
    scale.apply(ax, *limits(rows, scale), ticks=3)
    draw_rows(ax, rows)
    for row, estimate in enumerate(found):
        if share := estimate.infinite_share:
            text, along = f"∞ in {percent(share)} of draws", ax.get_yaxis_transform()
            ax.text(0.96, row - 0.12, text, transform=along, ha="right", fontsize=7.5, color=GREY)


def with_curves(comparison: ComparisonResult) -> dict[str, FitResult]:
    return {name: fit for name, fit in comparison.fits.items() if fit.distribution}


def overlay(
    comparison: ComparisonResult,
    *,
    quantity: str | None = None,
    models: list[str] | None = None,
    log: bool | None = None,
    ax: Axes | None = None,
) -> Figure:
    """By default the four best."""
    names = models or list(with_curves(comparison))[:MOST_CURVES]
    return overlays.overlay({name: comparison[name] for name in names}, quantity, log=log, ax=ax)
