"""Estimates with their intervals, one a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.markers import CARETLEFT, CARETRIGHT

from binstan.common.arrays import Array
from binstan.plots.canvas import BLUE
from binstan.plots.labels import name_rows
from binstan.plots.scales import Scale
from binstan.results.estimates import Estimate

MOST_NAMED = 40


def as_rows(estimates: Sequence[Estimate]) -> Array:
    return np.array([[e.lower, e.estimate, e.upper] for e in estimates])


def height_for(rows: int) -> float:
    return 1.4 + 0.3 * max(rows, 3) if rows <= MOST_NAMED else 4.6


def limits(values: Array, scale: Scale) -> tuple[float, float]:
    """Around the values that can be drawn."""
    positions = scale.position(values)
    positions = positions[np.abs(positions) < 1e300]
    low, high = (positions.min(), positions.max()) if positions.size else (0, 1)
    margin = (high - low) / 15 or abs(low) / 10 or 1
    left, right = scale.value(np.array([low - margin, high + margin]))
    return left, right


def draw_rows(ax: Axes, rows: Array, shift: float = 0, **look: Any) -> Artist:
    """Rows of lower end, estimate and upper end. What passes the axis ends in an arrow."""
    look = {"color": BLUE, "marker": "o", "markersize": 5 if len(rows) <= MOST_NAMED else 2} | look
    y, (left, right) = np.arange(len(rows)) + shift, ax.get_xlim()
    low, middle, high = rows.T
    ends, color = rows.clip(left, right), look["color"]
    alpha = 1 if len(rows) <= MOST_NAMED else 0.4
    ax.hlines(y, *ends.T[::2], color=color, linewidth=min(1.6, 150 / len(rows)), alpha=alpha)
    for beyond, x, marker in [(low < left, left, CARETLEFT), (high > right, right, CARETRIGHT)]:
        if beyond.any():
            ax.plot(np.full(beyond.sum(), x), y[beyond], marker=marker, color=color, linestyle="")
    inside = (middle >= left) & (middle <= right)
    return ax.plot(middle[inside], y[inside], linestyle="", **look)[0]


def draw_named(ax: Axes, names: Sequence[object], rows: Array, scale: Scale) -> None:
    """Too many to name are sorted, and a sample of them is named."""
    if len(rows) > MOST_NAMED:
        order = np.argsort(-rows[:, 1])
        names, rows = [names[k] for k in order], rows[order]
    scale.apply(ax, *limits(rows, scale), ticks=6)
    draw_rows(ax, rows)
    name_rows(ax, names, MOST_NAMED)
