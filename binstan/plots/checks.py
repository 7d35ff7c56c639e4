"""Observed counts against the expected ones."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from binstan.common.errors import InputError, did_you_mean
from binstan.plots import canvas
from binstan.plots.canvas import BLUE, INK, RED, figure_legend, finish, heading, panels
from binstan.plots.labels import aside, plain, titled, value_label
from binstan.results.checks import Check
from binstan.results.fit import FitResult
from binstan.results.regression import Columns, RegressionResult

MOST_LABELS, MOST_GROUPS = 24, 12
BAND = "#A6CEE6"


def check(fit: FitResult) -> Figure:
    """Counts above, and under them the differences, which a large table hides in its counts."""
    found = fit.check()
    figure = canvas.Picture((canvas.WIDTH, 5.4), layout="constrained", facecolor="white")
    top, bottom = map(canvas.styled, figure.subplots(2, sharex=True, height_ratios=[3, 2]))
    _draw(top, found, differences=False)
    _draw(bottom, found, differences=True)
    _name_bins(bottom, found.bins.labels)
    verdict = "The model does not fit" if found.misfit else "The model is consistent with"
    title = f"{verdict} the table ({found.shown_p_value})"
    if found.is_saturated and not found.misfit:
        title = "The check has no degrees of freedom"
    finish(top, titled(fit.table, title), y="Count")
    figure_legend(top, _entries(found.prob))
    return finish(bottom, x=value_label(fit.table), y="Observed − expected")


def group_checks(
    fit: RegressionResult, *, by: Columns = None, groups: list[str] | None = None
) -> Figure:
    """A panel for each group; of many groups, those that fit worst."""
    found = fit.check(by)
    if not found.checks:
        raise InputError(
            "The bins overlap. by= takes the column that tells the sets of bins apart."
        )
    for name in set(groups or ()) - found.checks.keys():
        raise InputError(f"There is no group {name!r}.{did_you_mean(str(name), found.checks)}")
    names = list(groups or found.checks)
    title = f"Fit by group (all together, {found.shown_p_value})"
    if not groups and len(names) > MOST_GROUPS:
        names.sort(key=lambda name: (found[name].p_value, -found[name].excess.mean()))
        title += f": the {MOST_GROUPS} worst of {len(names):,}"
        names = names[:MOST_GROUPS]
    columns = 2 if len(names) in (2, 4) else min(3, len(names))
    shared = len({found[name].bins.labels for name in names}) == 1
    height = (1.9 if shared else 2.4) if len(names) > 3 else 3.8
    axes = panels(len(names), columns, height)
    for k, (ax, name) in enumerate(zip(axes, names, strict=True)):
        _draw(ax, found[name], differences=False)
        ax.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        if shared and k < len(names) - columns:
            ax.set_xticks([])
        else:
            _name_bins(ax, found[name].bins.labels, columns)
        label = f"{name} {aside(found[name].shown_p_value)}"
        finish(ax, label, y="Count" * (k % columns == 0), width=min(84 // columns, 60))
    figure_legend(axes[0], _entries(fit.options.prob))
    return heading(axes[0], titled(fit.table, title))


def _draw(ax: Axes, found: Check, differences: bool) -> None:
    frame = found.to_frame()
    base = frame["expected"].to_numpy() if differences else 0
    observed, expected, lower, upper = (frame[name].to_numpy() - base for name in frame)
    x = np.arange(len(frame))
    ax.fill_between(
        np.column_stack([x - 0.35, x + 0.35, x + 0.5]).ravel(),
        lower.repeat(3),
        upper.repeat(3),
        where=[True, True, False] * len(x),
        color=BAND,
        linewidth=0,
    )
    ax.hlines(expected, x - 0.35, x + 0.35, color=BLUE, linewidth=1.5)
    # Predicted counts are whole, while observed ones may be scaled to a sample size.
    outside = (observed < lower - 0.5) | (observed > upper + 0.5)
    size = 4.5 if len(x) <= 40 else 2.5
    ax.plot(x[~outside], observed[~outside], "o", color=INK, markersize=size)
    ax.plot(x[outside], observed[outside], "D", color=RED, markersize=size)
    ax.set_xlim(-0.6, len(x) - 0.4)
    ax.use_sticky_edges = False


def _entries(prob: float) -> dict[str, Artist | tuple[Artist, ...]]:
    point: dict[str, Any] = {"linestyle": "", "markersize": 4.5}
    return {
        f"Expected, with {prob * 100:g}% predictive band": (
            Patch(color=BAND),
            Line2D([], [], color=BLUE),
        ),
        "Observed": Line2D([], [], marker="o", color=INK, **point),
        "Observed outside the band": Line2D([], [], marker="D", color=RED, **point),
    }


def _name_bins(ax: Axes, labels: tuple[str, ...], columns: int = 1) -> None:
    most = MOST_LABELS // columns
    shown = np.arange(len(labels))[:: -(-len(labels) // most)]
    room = max(88 // columns // len(shown) - 1, 1)
    wrapped = [textwrap.wrap(labels[k], room, break_long_words=False) for k in shown]
    if all(len(lines) <= 3 and max(map(len, lines), default=0) <= room for lines in wrapped):
        ax.set_xticks(shown, [plain("\n".join(lines), lines=3) for lines in wrapped])
    else:
        texts = [plain(labels[k], 26 if columns == 1 else 20, 1) for k in shown]
        ax.set_xticks(shown, texts, rotation=45, ha="right", rotation_mode="anchor", fontsize=8)
