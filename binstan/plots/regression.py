"""Plots of a regression."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from binstan.arrays import Array
from binstan.errors import InputError, did_you_mean
from binstan.models.regression.design import keys
from binstan.plots.canvas import BLUE, GREY, INK, RED, figure_legend, finish, single
from binstan.plots.intervals import MOST_NAMED, as_rows, draw_named, draw_rows, height_for, limits
from binstan.plots.labels import aside, name_rows, quantity_label, titled
from binstan.plots.scales import Scale
from binstan.plots.unpooled import Pooling
from binstan.results.profiles import held_values
from binstan.results.regression import RegressionFit

STEPS = 21
OWN: dict[str, Any] = {"color": RED, "marker": "s", "markerfacecolor": "white"}


def forest(fit: RegressionFit, *, ax: Axes | None = None) -> Figure:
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


def pooling(fit: RegressionFit, *, by: str | None = None, ax: Axes | None = None) -> Figure:
    """Each group on its own and with partial pooling, for one varying intercept."""
    location = fit.regression.predictors[0].factors
    factors = {f.name: name for name, f in location.items() if not f.is_slope}
    by = next(iter(factors)) if by is None else by
    if by not in factors:
        raise InputError(f"by={by!r}: the varying intercepts are of {', '.join(factors)}.")
    found, levels = Pooling.of(fit, factors[by]), fit.regression.factors[factors[by]].levels
    scale = Scale(log=not fit.regression.family.signed)
    own, pooled = (np.exp(r) if scale.log else r for r in (found.unpooled, found.pooled))
    unit = f" ({fit.table.unit})" if fit.table.unit else ""
    label = (
        "Ratio to the typical group" if scale.log else f"Difference from the typical group{unit}"
    )
    title = titled(fit.table, f"Partial pooling by {by}")
    if len(levels) > MOST_NAMED:
        ax = single(ax, 4.4)
        markers = _by_size(ax, found.sizes, own[:, 1], pooled[:, 1], scale)
        figure = finish(ax, title, "Size of the group, in order", label)
    else:
        ax, order = single(ax, height_for(len(levels)) + 0.4), np.argsort(-pooled[:, 1])
        scale.apply(ax, *limits(np.array([own, pooled]), scale), ticks=6)
        markers = [draw_rows(ax, own[order], -0.17, **OWN), draw_rows(ax, pooled[order], 0.17)]
        name_rows(ax, [f"{levels[k]} {aside(f'n = {found.sizes[k]:,.0f}')}" for k in order])
        ax.axvline(float(scale.log), color=GREY, linewidth=0.8, zorder=0)
        figure = finish(ax, title, f"{label}, {fit.options.prob * 100:g}% interval")
    figure_legend(ax, dict(zip(["On its own", "Partly pooled"], markers, strict=True)))
    return figure


def _by_size(ax: Axes, sizes: Array, own: Array, pooled: Array, scale: Scale) -> list[Artist]:
    """A line from each group's own estimate to its pooled one: small groups move most."""
    low, high = limits(np.array([own, pooled]), scale)
    x, ticks = np.argsort(np.argsort(sizes)), np.linspace(0, len(sizes) - 1, 7).astype(int)
    ax.set_xticks(ticks, [f"{size:,.0f}" for size in np.sort(sizes)[ticks]])
    ax.margins(x=0.015)
    scale.apply(ax, low, high, 6, on="y")
    ax.axhline(float(scale.log), color=GREY, linewidth=0.8, zorder=0)
    ax.vlines(x, own.clip(low, high), pooled, color=GREY, linewidth=0.6)
    for beyond, y, marker in [(own < low, low, "v"), (own > high, high, "^")]:
        if beyond.any():
            ax.plot(x[beyond], np.full(beyond.sum(), y), marker, color=RED, clip_on=False)
    return [
        *ax.plot(x, own, linestyle="", markersize=4, markeredgewidth=0.7, **OWN),
        *ax.plot(x, pooled, "o", markersize=2.5, color=BLUE),
    ]


def effect(
    fit: RegressionFit,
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
    ax, x, (low, high) = single(ax), rows[covariate].to_numpy(), limits(found, scale)
    ax.fill_between(x, *found[:, ::2].clip(low, high).T, color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(x, found[:, 1], color=BLUE, linewidth=1.8)
    rug = np.unique(seen)[:: -(-seen.nunique() // 300)]
    ax.vlines(rug, 0, 0.025, color=GREY, linewidth=0.7, transform=ax.get_xaxis_transform())
    across.apply(ax, x[0], x[-1])
    scale.apply(ax, low, high, 6, on="y")
    return finish(ax, title, covariate, label)


def _predicted(fit: RegressionFit, rows: pd.DataFrame, covariate: str, quantity: str) -> Array:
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
