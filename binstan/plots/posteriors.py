"""The posterior of one quantity, with its interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import ndimage

from binstan.common.arrays import Array
from binstan.common.errors import InputError, did_you_mean
from binstan.common.text import percent
from binstan.plots.canvas import BLUE, INK, finish, heading, hide_height, line_style, panels, single
from binstan.plots.labels import quantity_label, titled
from binstan.plots.scales import Scale
from binstan.results.estimates import Estimate
from binstan.results.fit import FitResult

MOST_PANELS = 6


def estimate_named(fit: FitResult, name: str) -> Estimate:
    found = {e.quantity: e for e in fit.default_estimates}
    if name not in found:
        raise InputError(
            f"This fit has no quantity {name!r}.{did_you_mean(str(name), found)} "
            f"It has {', '.join(list(found)[:30])}."
        )
    return found[name]


def view(samples: Sequence[Array]) -> tuple[Scale, float, float]:
    """An axis for these sets of draws, which leaves out their far tails."""
    finite = [draws[np.isfinite(draws)] for draws in samples]
    levels = [0.001, 0.025, 0.975, 0.999]
    ends = np.array([np.quantile(d, levels, method="nearest") for d in finite if d.size])
    if not ends.size:
        return Scale(), 0.0, 1.0
    (least, low), (high, most) = ends[:, :2].min(0), ends[:, 2:].max(0)
    whole = all((draws == np.round(draws)).all() for draws in finite)
    if whole and most - least < 60 and abs(most) < 1e9:
        return Scale(discrete=True), least - 1.5, most + 1.5
    scale = Scale.suiting(low, high) if least > 0 else Scale()
    least, low, high, most = scale.position(np.array([least, low, high, most]).clip(-1e300, 1e300))
    width = high - low or most - least or abs(low) or 1.0
    left, right = max(least, low - width / 2), min(most, high + width / 2)
    left, right = scale.value(np.array([left - width / 20, right + width / 20]))
    return scale, left, right


def smoothed(draws: Array, scale: Scale) -> tuple[Array, Array]:
    """A kernel estimate of the density along the axis. It ends where the draws do."""
    draws = draws[np.isfinite(draws)]
    positions = scale.position(draws)
    low, q1, q3, high = np.quantile(positions, [0.025, 0.25, 0.75, 0.975], method="nearest")
    width = high - low or np.ptp(positions)
    ends = max(positions.min(), low - width), min(positions.max(), high + width)
    edges = np.linspace(*ends, 401)
    step = (ends[1] - ends[0]) / 400
    if not step > 0:
        return draws[[0, 0]], np.array([0.0, 1.0])
    bandwidth = 0.9 * ((q3 - q1) or width) * len(draws) ** -0.2
    counts = np.histogram(positions, edges)[0] / (len(draws) * step)
    heights = ndimage.gaussian_filter1d(counts, np.clip(bandwidth / step, 1.5, 40), mode="reflect")
    return scale.value(edges[:-1] + step / 2), heights


def draw_posterior(ax: Axes, estimate: Estimate, scale: Scale, position: int = 0) -> Artist:
    """Its density, shaded inside the interval."""
    style, draws = line_style(position), estimate.draws[np.isfinite(estimate.draws)]
    if not draws.size:
        return ax.plot([], [], **style)[0]
    if scale.discrete:
        x, counts = np.unique(draws, return_counts=True)
        x = x + 0.12 * position
        ax.vlines(x, 0, counts / len(draws), linewidth=2, **style)
        return ax.plot(x, counts / len(draws), "o", color=style["color"])[0]
    x, heights = smoothed(draws, scale)
    inside = (x >= estimate.lower) & (x <= estimate.upper)
    ax.fill_between(x, heights, where=inside.tolist(), color=style["color"], alpha=0.2, linewidth=0)
    return ax.plot(x, heights, linewidth=1.8, **style)[0]


def summary_text(estimate: Estimate) -> str:
    text = estimate.with_interval.removesuffix("*").replace("inf", "∞")
    if estimate.sd == 0:
        return f"{estimate.shown(estimate.estimate)} in every draw"
    if estimate.infinite_share == 1:
        return "infinite in every draw"
    if estimate.infinite_share:
        return f"{text}; infinite in {percent(estimate.infinite_share)} of draws"
    return "undefined" if np.isnan(estimate.estimate) else text


def posterior(
    fit: FitResult,
    *,
    quantity: str | Estimate | Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """By default the main quantities that were not given, a panel each."""
    if quantity is None:
        names = dict.fromkeys([*fit.quantity_draws, *(e.quantity for e in fit.default_estimates)])
        estimated = [name for name in names if name not in fit.description.given]
        quantity = (estimated or [*names])[: MOST_PANELS if ax is None else 1]
    wanted = [quantity] if isinstance(quantity, str | Estimate) else list(quantity)
    estimates = [q if isinstance(q, Estimate) else estimate_named(fit, q) for q in wanted]
    if not estimates or (ax is not None and len(estimates) > 1):
        raise InputError("Name one quantity for ax=, or one or more without it.")
    interval = f"{estimates[0].prob * 100:g}% highest-density interval"
    if len(estimates) == 1:
        ax, [estimate] = single(ax, 3.4), estimates
        _panel(ax, estimate, ticks=7)
        title = titled(fit.table, f"Estimate and {interval}\n{summary_text(estimate)}")
        return finish(ax, title, quantity_label(estimate.quantity, fit.table))
    columns = 2 if len(estimates) in (2, 4) else 3
    axes = panels(len(estimates), columns, 2.1)
    for panel, estimate in zip(axes, estimates, strict=True):
        _panel(panel, estimate, ticks=3)
        label = quantity_label(estimate.quantity, fit.table)
        finish(panel, f"{label}\n{summary_text(estimate)}", width=87 // columns)
    return heading(axes[0], titled(fit.table, f"Estimates, each with its {interval}"))


def _panel(ax: Axes, estimate: Estimate, ticks: int) -> None:
    scale, low, high = view([estimate.draws])
    hide_height(ax)
    if not np.isfinite(estimate.draws).any():
        ax.set_xticks([])
        ax.text(0.5, 0.5, "No finite draws", ha="center", transform=ax.transAxes, color=INK)
        return
    draw_posterior(ax, estimate, scale)
    scale.apply(ax, low, high, ticks)
    ax.set_ylim(0, None)
    along: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False, "zorder": 5}
    ends = np.clip([estimate.lower, estimate.upper], low, high)
    ax.plot(ends, [0, 0], color=INK, linewidth=3, solid_capstyle="butt", **along)
    if low <= estimate.estimate <= high:
        ax.plot(estimate.estimate, 0, "o", color="white", markeredgecolor=INK, **along)
    if estimate.upper > high:
        ax.plot(high, 0, ">", color=BLUE, **along)
