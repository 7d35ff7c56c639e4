"""What changed: at each quantile of one table, or in each of many areas."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from binstan.common.errors import InputError, did_you_mean
from binstan.plots.canvas import BLUE, GREY, RED, figure_legend, finish, single
from binstan.plots.intervals import as_rows, draw_rows, limits
from binstan.plots.labels import name_rows, quantity_label, value_label
from binstan.plots.scales import Scale
from binstan.results.change import LEVELS, Change
from binstan.results.wording import has_units, spoken

MOST_NAMED = 60


def by_quantile(change: Change, prob: float, ax: Axes | None = None) -> Figure:
    """The growth incidence curve."""
    if change.by_quantile is None or change.table is None:
        raise InputError(f"{change.key} has no result to plot. {change.message}")
    ax, levels = single(ax), 100 * np.array(LEVELS)
    low, middle, high = (
        100 * (change.by_quantile - 1) if change.is_relative else change.by_quantile
    ).T
    ax.axhline(0, color=GREY, linewidth=0.8)
    band = ax.fill_between(levels, low, high, color=BLUE, alpha=0.2, linewidth=0)
    [line] = ax.plot(levels, middle, color=BLUE, marker="o", markersize=3)
    ax.set_xlim(0, 100)
    figure_legend(ax, {"Second against first": line, f"{prob * 100:g}% interval at each": band})
    name = change.title or change.key
    title = f"{name}: change at each quantile" if name else "Change at each quantile"
    y = "Change (%)" if change.is_relative else f"Change: {value_label(change.table)}"
    return finish(ax, title + f" ({change.status})" * (change.status != "ok"), "Percentile", y)


def by_area(
    changes: Sequence[Change], quantity: str, prob: float, ax: Axes | None = None
) -> Figure:
    """From the greatest rise down. A quantity with units changes by a percentage, if it can."""
    by_change = [(change, {x.quantity: x for x, _ in change.estimates}) for change in changes]
    found = [(change, rows) for change, rows in by_change if quantity in rows]
    if not found:
        known = {name for _, rows in by_change for name in rows}
        raise InputError(f"There is no quantity {quantity!r}.{did_you_mean(quantity, known)}")
    quantity, table = quantity.removesuffix("_ratio"), found[0][0].table
    assert table
    is_relative = has_units(quantity) and all(change.is_relative for change, _ in found)
    rows = as_rows([x[quantity + "_ratio" * is_relative] for _, x in found])
    rows = 100 * (rows - 1) if is_relative else rows
    order = np.argsort(-rows[:, 1])
    rows, shown = rows[order], [found[k][0] for k in order]
    ax = single(ax, 1.6 + 0.19 * max(len(rows), 6) if len(rows) <= MOST_NAMED else 5)
    Scale().apply(ax, *limits(np.append(rows, 0), Scale()))
    ax.axvline(0, color=GREY, linewidth=0.8)
    rose, fell, entries = rows[:, 0] > 0, rows[:, 2] < 0, {}
    for label, chosen, color, marker in [
        ("Rose", rose, BLUE, "^"),
        ("Fell", fell, RED, "v"),
        (f"{prob * 100:g}% interval holds zero", ~rose & ~fell, GREY, "o"),
    ]:
        size = 4 if len(rows) <= MOST_NAMED else 2
        draw_rows(
            ax, np.where(chosen[:, None], rows, np.nan), color=color, marker=marker, markersize=size
        )
        entries[f"{label} ({chosen.sum():,})"] = Line2D([], [], color=color, marker=marker)
    names = [(x.title or x.key) + f" ({x.status})" * (x.status != "ok") for x in shown]
    name_rows(ax, names, MOST_NAMED)
    figure_legend(ax, dict(entries))
    x = "Change (%)" if is_relative else f"Change: {quantity_label(quantity, table)}"
    of_what = f" of {table.variable.lower()}" * bool(table.variable)
    return finish(ax, f"Change in the {spoken(quantity)}{of_what}", x)
