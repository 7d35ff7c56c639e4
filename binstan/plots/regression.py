"""Plots of a regression."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from binstan.common.arrays import Array, size_of, thinned
from binstan.common.errors import InputError, did_you_mean
from binstan.models.regression.design import keys
from binstan.plots.canvas import BLUE, GREY, INK, RED, figure_legend, finish, single
from binstan.plots.intervals import MOST_NAMED, as_rows, draw_named, draw_rows, height_for, limits
from binstan.plots.labels import aside, name_rows, plain, quantity_label, titled
from binstan.plots.scales import Scale
from binstan.plots.unpooled import Pooling
from binstan.results.profiles import held_values
from binstan.results.regression import RegressionResult

STEPS, SLICES, NAMED_ENDS = 21, 12, 5
ALONE: dict[str, Any] = {"color": RED, "marker": "s", "markerfacecolor": "white"}


def forest(fit: RegressionResult, *, ax: Axes | None = None) -> Figure:
    """The coefficients and the sds of groups. An intercept, on a scale of its own, is left out."""
    terms = {*fit.regression.coefficients, *fit.regression.factors} - {
        "b_zero[Intercept]",
        "b[Intercept]",
        "b_spread[Intercept]",
    }
    shown = [e for e in fit.default_estimates if e.quantity in terms] or fit.default_estimates
    if not terms - fit.regression.factors.keys():  # with no covariate, the groups are the effects
        shown = shown + fit.intercept_estimates()
    ax, rows = single(ax, height_for(len(shown))), as_rows(shown)
    draw_named(ax, [e.quantity for e in shown], rows, Scale())
    Scale().apply(ax, *limits(np.append(rows, 0), Scale()), ticks=5)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    for row, estimate in enumerate(shown if len(shown) <= MOST_NAMED else []):
        beside = ax.get_yaxis_transform()
        ax.text(1.03, row, estimate.with_interval, size=8.5, c=INK, va="center", transform=beside)
    interval = f"Estimate and {fit.options.prob * 100:g}% interval"
    return finish(ax, titled(fit.table, fit.title), interval, width=61)


def pooling(fit: RegressionResult, *, by: str | None = None, ax: Axes | None = None) -> Figure:
    """Each group on its own and with partial pooling, for one varying intercept."""
    location = fit.regression.predictors[0].factors
    factors = {f.name: name for name, f in location.items() if not f.is_slope}
    by = next(iter(factors)) if by is None else by
    if by not in factors:
        raise InputError(f"by={by!r}: the varying intercepts are of {', '.join(factors)}.")
    found, levels = Pooling.of(fit, factors[by]), fit.regression.factors[factors[by]].levels
    scale = Scale(log=not fit.regression.family.signed)
    alone, pooled = (np.exp(r) if scale.log else r for r in (found.unpooled, found.pooled))
    unit = f" ({fit.table.unit})" if fit.table.unit else ""
    label = (
        "Ratio to the typical group" if scale.log else f"Difference from the typical group{unit}"
    )
    title = titled(fit.table, f"Partial pooling by {by}")
    if len(levels) > MOST_NAMED:
        ax = single(ax, 4.4)
        markers = _by_size(ax, found.sizes, levels, alone[:, 1], pooled, scale)
        label += f", {fit.options.prob * 100:g}% interval"
        figure = finish(ax, title, "Size of the group, in order", label)
    else:
        ax, order = single(ax, height_for(len(levels)) + 0.4), np.argsort(-pooled[:, 1])
        scale.apply(ax, *limits(np.array([alone, pooled]), scale), ticks=6)
        markers = [draw_rows(ax, alone[order], -0.17, **ALONE), draw_rows(ax, pooled[order], 0.17)]
        name_rows(ax, [f"{levels[k]} {aside(f'n = {found.sizes[k]:,.0f}')}" for k in order])
        ax.axvline(float(scale.log), color=GREY, linewidth=0.8, zorder=0)
        figure = finish(ax, title, f"{label}, {fit.options.prob * 100:g}% interval")
    figure_legend(ax, dict(zip(["On its own", "Partly pooled"], markers, strict=True)))
    return figure


def _by_size(
    ax: Axes, sizes: Array, names: Any, alone: Array, rows: Array, scale: Scale
) -> list[Artist]:
    """Small groups move most. The highest and the lowest after pooling are named."""
    pooled, (low, high) = rows[:, 1], limits(np.append(alone, rows), scale)
    x, ticks = np.argsort(np.argsort(sizes)), np.linspace(0, len(sizes) - 1, 7).astype(int)
    ax.set_xticks(ticks, [f"{size:,.0f}" for size in np.sort(sizes)[ticks]])
    ax.margins(x=0.015)
    scale.apply(ax, low, high, 6, on="y")
    ax.axhline(float(scale.log), color=GREY, linewidth=0.8, zorder=0)
    ax.vlines(x, *rows.T[::2], color=BLUE, alpha=0.3, linewidth=min(2.5, 250 / len(x)))
    ax.vlines(x, alone.clip(low, high), pooled, color=GREY, linewidth=0.6)
    for end, side, order in [(0, "top", np.argsort(pooled)), (2, "bottom", np.argsort(-pooled))]:
        named: list[int] = []
        for k in order[:NAMED_ENDS]:
            if all(abs(x[k] - other) > len(x) / 8 for other in named):
                named.append(x[k])
                align = "left" if x[k] < len(x) / 2 else "right"
                ax.text(x[k], rows[k, end], plain(names[k], 20, 1), size=8, ha=align, va=side)
    for beyond, y, marker in [(alone < low, low, "v"), (alone > high, high, "^")]:
        if beyond.any():
            ax.plot(x[beyond], np.full(beyond.sum(), y), marker, color=RED, clip_on=False)
    return [
        *ax.plot(x, alone, linestyle="", markersize=4, markeredgewidth=0.7, **ALONE),
        *ax.plot(x, pooled, "o", markersize=2.5, color=BLUE),
    ]


def effect(
    fit: RegressionResult,
    *,
    covariate: str | None = None,
    quantity: str = "mean",
    ax: Axes | None = None,
) -> Figure:
    """A quantity across one covariate, with the others at their mean or commonest value."""
    if covariate is None:
        numeric = [name for name in fit.profiles.changeable if name not in fit.profiles.categorical]
        covariate = str([*numeric, *fit.profiles.changeable, *fit.covariates][0])
    [covariate] = fit.grouping(covariate)
    seen = fit.regression.patterns[covariate]
    is_curve = covariate not in fit.profiles.categorical and seen.nunique() > 2
    if is_curve:
        across = Scale.suiting(seen.min(), seen.max())
        rows = pd.DataFrame(
            fit.profiles.typical | {covariate: across.between(seen.min(), seen.max(), STEPS)}
        )
    else:
        rows = fit.profiles.of_groups(covariate)
    found = _predicted(fit, rows, covariate, quantity)
    label = quantity_label(quantity, fit.table)
    held = held_values(rows)
    title = f"{label} by {covariate}, with {fit.options.prob * 100:g}% intervals"
    title = titled(fit.table, title + (f"\nat {held}" if held else ""))
    label = ": ".join(filter(None, [fit.table.variable, label]))
    finite = found[np.isfinite(found)]
    scale = Scale.suiting(finite.min(), finite.max()) if finite.size else Scale()
    if not is_curve:
        ax = single(ax, height_for(len(rows)))
        draw_named(ax, list(keys(rows, [covariate])), found, scale)
        return finish(ax, title, label, width=61)
    ax, x, data = single(ax), rows[covariate].to_numpy(), _by_slice(fit, covariate, quantity)
    low, high = limits(np.append(found, data[1]), scale)
    band = ax.fill_between(x, *found[:, ::2].clip(low, high).T, color=BLUE, alpha=0.2, linewidth=0)
    [line] = ax.plot(x, found[:, 1], color=BLUE, linewidth=1.8)
    if data.size:
        [dots] = ax.plot(*data, "o", color=INK, markersize=4, clip_on=False)
        figure_legend(ax, {"Fit": (band, line), "Data, whatever the other covariates": dots})
    rug = np.unique(seen)[:: -(-seen.nunique() // 300)]
    ax.vlines(rug, 0, 0.025, color=GREY, linewidth=0.7, transform=ax.get_xaxis_transform())
    across.apply(ax, x[0], x[-1])
    if 1000 < x[0] < x[-1] < 2500 and not (seen % 1).any():  # years have no comma
        ax.xaxis.set_major_locator(MaxNLocator(7, integer=True))
        ax.xaxis.set_major_formatter("{x:.0f}")
    scale.apply(ax, low, high, 6, on="y")
    return finish(ax, title, covariate, label)


@np.errstate(all="ignore")
def _by_slice(fit: RegressionResult, covariate: str, quantity: str) -> Array:
    """The covariate, and the mean or median, in slices of it. The fit places values in bins."""
    if quantity not in ("mean", "median"):
        return np.empty((2, 0))
    model, bins, draws = fit.regression, fit.regression.cells, thinned(fit.draws, 20)
    levels = np.tile((np.arange(size_of(draws))[:, None] + 0.5) / size_of(draws), len(bins))
    values = fit.plausible_values(draws, bins, levels)
    x = model.patterns[covariate].to_numpy()[model.pattern]
    cuts = np.quantile(x, np.arange(1, SLICES) / SLICES, weights=bins.counts, method="inverted_cdf")
    slices = np.searchsorted(np.unique(x) if len({*x}) <= 2 * SLICES else cuts, x)
    found = []
    for held in (slices == k for k in np.unique(slices)):
        y, weights = values[:, held].ravel(), np.tile(bins.counts[held], len(values))
        median = np.quantile(y, 0.5, weights=weights, method="inverted_cdf")
        middle = np.average(y, weights=weights) if quantity == "mean" else median
        found.append([np.average(x[held], weights=bins.counts[held]), middle])
    return np.transpose(found)


def _predicted(fit: RegressionResult, rows: pd.DataFrame, covariate: str, quantity: str) -> Array:
    """Rows of lower end, estimate and upper end."""
    if fit.grouping(None) == [covariate] and len(rows) == len(fit.group_estimates):
        names = [e.quantity for e in next(iter(fit.group_estimates.values()))]
        found = as_rows([e for group in fit.group_estimates.values() for e in group])
    else:
        frame = fit.predict(rows)
        names = list(frame["quantity"].unique())
        found = frame[["lower", "estimate", "upper"]].to_numpy(float)
    if quantity not in names:
        raise InputError(
            f"This fit has no quantity {quantity!r}.{did_you_mean(quantity, names)} "
            f"It has {', '.join(names)}."
        )
    return found[names.index(quantity) :: len(names)]
