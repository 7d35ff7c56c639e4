"""Traces and autocorrelation, of a fit or of any ArviZ DataTree."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from xarray import DataTree

from binstan.common.arrays import Array
from binstan.common.errors import InputError, did_you_mean
from binstan.plots.canvas import COLORS, GREY, figure_legend, finish, line_style, panels, single
from binstan.plots.posteriors import view
from binstan.results.fit import FitResult

Source = FitResult | DataTree
Names = str | Sequence[str] | None
MOST_SHOWN, MOST_POINTS = 6, 5000


def trace(
    source: Source | Mapping[str, Source], quantity: Names = None, *, ax: Axes | None = None
) -> Figure:
    """Each chain's draws in order: a row for each quantity, and a column for each label."""
    found, names = _chains(source, quantity)
    axes = _axes(len(names) * len(found), len(found), 2.6 if len(names) == 1 else 1.25, ax)
    for k, panel in enumerate(axes):
        name, label = names[k // len(found)], list(found)[k % len(found)]
        chains = found[label][name]
        step = -(-chains.shape[1] // MOST_POINTS)
        order = np.arange(0, chains.shape[1], step)
        for c, chain in enumerate(chains):
            color = COLORS[c % len(COLORS)]
            panel.plot(order, chain[::step], color=color, linewidth=0.4, alpha=0.75)
        scale, low, high = view([sets[name] for sets in found.values()])
        finite = np.concatenate([sets[name].ravel() for sets in found.values()])
        finite = finite[np.abs(finite) < 1e300]
        low, high = finite.min(initial=low), finite.max(initial=high)
        if not scale.log or low > 0:
            scale.apply(panel, low, high, 3, on="y")
        panel.margins(x=0)
        panel.xaxis.set_major_locator(MaxNLocator(8 // len(found) + 1))
        is_last = k >= len(axes) - len(found)
        title = ": ".join(filter(None, [label, name]))
        below = "Draw" + ", one colour a chain" * (len(chains) > 1)
        figure = finish(panel, title, below * is_last, width=60 // len(found))
    return figure


def autocorrelation(
    source: Source | Mapping[str, Source],
    quantity: Names = None,
    *,
    lags: int = 40,
    ax: Axes | None = None,
) -> Figure:
    """The correlation of draws with later ones, averaged over chains; a line for each label."""
    if lags < 1:
        raise InputError(f"lags={lags}: give a positive number.")
    found, names = _chains(source, quantity)
    axes = _axes(len(names), 2, 3.4 if len(names) == 1 else 2.1, ax)
    entries: dict[str, Artist | tuple[Artist, ...]] = {}
    for panel, name in zip(axes, names, strict=True):
        panel.axhline(0, color=GREY, linewidth=0.8)
        for position, (label, sets) in enumerate(found.items()):
            with np.errstate(all="ignore"):
                values = array_stats.autocorr(sets[name].astype(float)).mean(0)[: lags + 1]
            look: dict[str, Any] = line_style(position) | {
                "marker": "os^D"[position % 4],
                "markersize": 3,
            }
            [entries[label]] = panel.plot(values, linewidth=1, **look)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        figure = finish(panel, name, "Lag", "Autocorrelation", 76 if len(names) == 1 else 40)
    if any(entries):
        figure_legend(axes[0], entries)
    return figure


def _axes(count: int, columns: int, height: float, ax: Axes | None) -> list[Axes]:
    if ax is not None and count > 1:
        raise InputError(f"This plot has {count} panels. For ax=, name one quantity.")
    return panels(count, columns, height) if ax is None else [single(ax)]


def _chains(source: Any, quantity: Names) -> tuple[dict[str, dict[str, Array]], list[str]]:
    """Each label's draws by name, and the names to draw."""
    labelled = isinstance(source, Mapping) and not isinstance(source, DataTree) and source
    found = {str(k): _scalars(v) for k, v in (source if labelled else {"": source}).items()}
    shared = [n for n in next(iter(found.values())) if all(n in s for s in found.values())]
    if not shared:
        raise InputError("These draws have no quantity in common.")
    names = [quantity] if isinstance(quantity, str) else list(quantity or shared[:MOST_SHOWN])
    for name in names:
        if name not in shared:
            raise InputError(
                f"The draws have no quantity {name!r}.{did_you_mean(name, shared)} "
                f"They have {', '.join(shared[:30])}."
            )
    return found, names


def _scalars(source: Any) -> dict[str, Array]:
    if isinstance(source, FitResult):
        estimated = [
            e for e in source.default_estimates if e.quantity not in source.description.given
        ]
        return {e.quantity: np.atleast_2d(e.draws) for e in estimated}
    if not isinstance(source, DataTree) or "posterior" not in source.children:
        raise InputError("Give a fit, a DataTree with a posterior group, or a dict of them.")
    found = {}
    for name, variable in source["posterior"].data_vars.items():
        variable = variable.transpose("chain", "draw", ...)
        coords = [variable[dim].to_numpy() for dim in variable.dims[2:]]
        for index in np.ndindex(variable.shape[2:]):
            where = ",".join(str(values[i]) for values, i in zip(coords, index, strict=True))
            found[f"{name}[{where}]" if index else str(name)] = variable.values[:, :, *index]
    return found
