"""A table as a histogram in which area is share, whatever the bins' widths."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.text import percent
from binstan.distributions import Distribution
from binstan.plots.canvas import GREY, INK, PALE, finish
from binstan.plots.labels import number, value_label
from binstan.plots.scales import Scale
from binstan.results.wording import with_unit
from binstan.tables import Table
from binstan.tables.bins import Bins

MOST_SEPARATE = 80  # whole numbers; past this their bars are drawn joined


@dataclass(frozen=True)
class Bars:
    """The occupied bins, with a drawn end in place of each open one."""

    table: Table
    bins: Bins
    scale: Scale
    held: Array  # positions among the bins
    lower: Array
    upper: Array
    is_open: Array
    is_atom: Array  # an exact value to which the model gives a share of its own
    limits: tuple[float, float]

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls, table: Table, bins: Bins, model: Distribution | None, log: bool | None = None
    ) -> "Bars":
        held = np.flatnonzero(bins.counts > 0)
        lower, upper = bins.lower[held], bins.upper[held]
        is_atom = (
            (table.lower == table.upper)[bins.rows[held]] & ~bins.exact[held] & (not bins.discrete)
        )
        is_atom |= bins.is_atom[held]
        scale = _scale(bins.taken(held[~is_atom] if (~is_atom).any() else held), log)
        low, high = scale.position(lower), scale.position(upper)
        if scale.log:  # the bin beside a point mass at zero starts at zero too
            low[np.isin(lower, upper[is_atom & (lower == 0)])] = -np.inf
        is_open = ~is_atom & (np.isinf(low) | np.isinf(high))
        ends = np.concatenate([low[~is_atom], high[~is_atom]])
        ends = ends[np.isfinite(ends)] if np.isfinite(ends).any() else np.zeros(1)
        first, last = ends.min(), ends.max()
        span = last - first or (1.0 if scale.log else max(abs(first), 4.0 * bins.discrete) or 1.0)

        def reach(level: float) -> float:
            if model is None:
                return np.nan
            return float(scale.position(np.median(model.quantile(level))))

        def extent(wanted: float, share: float) -> float:
            most = 0.3 + 2 * share
            return float(np.clip(np.nan_to_num(wanted / span, nan=0.25), 0.08, most) * span)

        shares = bins.counts[held] / bins.n
        below, above = shares[is_open & np.isinf(low)].sum(), shares[np.isinf(high)].sum()
        # An open bar ends where the model has all but a fifteenth of that bin.
        zeros = shares[is_atom & np.isinf(low)].sum()  # which a log axis cannot show
        start = first - extent(first - reach(zeros + below / 15), below) if below else first
        end = last + extent(reach(1 - above / 15) - last, above) if above else last
        left = start - np.clip(np.nan_to_num(start - reach(zeros + 0.003)), 0, 0.2 * span)
        right = end + np.clip(np.nan_to_num(reach(0.997) - end), 0, 0.2 * span)
        drawn = [np.where(np.isinf(low), scale.value(start), lower)]
        drawn += [np.where(np.isinf(high), scale.value(end), upper)]
        limits = scale.value(np.array([left, right]))
        if bins.exact.any() or start == end:
            limits = scale.value(np.array([left - span / 20, right + span / 20]))
        if not scale.log:
            limits[0] = min(limits[0], lower[is_atom].min(initial=np.inf))
            limits[1] = max(limits[1], upper[is_atom].max(initial=-np.inf))
            if limits[0] - bins.start < np.ptp(limits) / 2:
                limits[0] = bins.start
        limits = limits.clip(bins.start, bins.end)
        if model is None and below and not scale.log and first > 0:  # "under 5" is seldom negative
            drawn[0], limits = drawn[0].clip(0), limits.clip(0)
        if bins.discrete:
            drawn[0], limits[0] = (np.floor(x + 0.5) - 0.5 for x in (drawn[0], limits[0]))
            drawn[1], limits[1] = (np.ceil(x - 0.5) + 0.5 for x in (drawn[1], limits[1]))
        return cls(table, bins, scale, held, drawn[0], drawn[1], is_open, is_atom, tuple(limits))

    def reaching(self, low: float, high: float) -> "Bars":
        """With an axis that takes in these values too, up to twice its length either way."""
        left, right = self.scale.position(np.array(self.limits))
        wanted = self.scale.position(np.array([low, high]))
        wanted = wanted + np.array([-0.15, 0.15]) * (right - left)
        left, right = wanted.clip([3 * left - 2 * right, right], [left, 3 * right - 2 * left])
        limits = self.scale.value(np.array([left, right])).clip(self.bins.start, self.bins.end)
        return replace(self, limits=tuple(np.floor(limits) + 0.5 if self.bins.discrete else limits))

    @property
    def separate(self) -> bool:
        """Whether each whole number has a bar of its own."""
        few = self.limits[1] - self.limits[0] <= MOST_SEPARATE
        return self.bins.discrete and few and not self.scale.log

    def cells(self, most: int) -> Array:
        """Edges of narrow cells across the plot."""
        if self.separate:
            return np.arange(self.limits[0], self.limits[1] + 0.5)
        edges = self.scale.between(*self.limits, most + 1)
        return np.unique(np.floor(edges + 1e-6) + 0.5 if self.bins.discrete else edges)

    def heights(self, shares: Array) -> tuple[Array, Array, Array]:
        """Edges, heights and which bars are open, from the shares (..., held) of the bins.

        Each share is spread evenly over its bin, and overlapping bins add up. Exact values are
        gathered into bins of equal width.
        """
        lower, upper = self.lower.copy(), self.upper.copy()
        if (exact := self.bins.exact[self.held]).any():
            count = int(np.clip(2 * self.bins.counts[self.held][exact].sum() ** 0.4, 5, 50))
            grid = self.scale.between(*self.limits, count + 1)
            cell = (np.searchsorted(grid, lower[exact], "right") - 1).clip(0, count - 1)
            lower[exact], upper[exact] = grid[cell], grid[cell + 1]
        kept = ~self.is_atom
        lower, upper, is_open = lower[kept], upper[kept], self.is_open[kept]
        edges = self.cells(0) if self.separate else np.unique([*lower, *upper, *self.limits])
        density = shares[..., kept] / (self.scale.position(upper) - self.scale.position(lower))

        def summed(values: Array) -> Array:
            steps = np.zeros((len(edges), *values.shape[:-1]))
            np.add.at(steps, np.searchsorted(edges, lower), values.T)
            np.add.at(steps, np.searchsorted(edges, upper), -values.T)
            return steps.cumsum(0)[:-1].T.clip(0)

        return edges, summed(density), summed(1.0 * is_open) > 0.5

    def draw(self, ax: Axes) -> dict[str, Artist | tuple[Artist, ...]]:
        """Returns the legend's entries. A table of shares has no edges of its own to draw."""
        if self.table.measure == "groups":
            return {}
        shares = self.bins.counts[self.held] / self.bins.n
        edges, heights, is_open = self.heights(shares)
        gap = 0.08 * self.separate
        name = "Table, overlaps added up" if self.bins.overlap else "Table"
        name = "Values" if (self.bins.lower == self.bins.upper).all() else name
        from_zero = self.scale.log and not self.bins.discrete and self.bins.lower[self.held[0]] == 0
        looks: dict[str, tuple[Array, dict[str, Any]]] = {
            name: (~is_open, {"facecolor": PALE, "edgecolor": "white", "linewidth": 0.7}),
            f"Open{' or from zero' if from_zero else ' bin'} (width is arbitrary)": (
                is_open,
                {"facecolor": "white", "edgecolor": "#C2C6CB", "hatch": "///", "linewidth": 0.7},
            ),
        }
        entries: dict[str, Artist | tuple[Artist, ...]] = {}
        for label, (chosen, look) in looks.items():
            if (chosen := chosen & (heights > 1e-12 * heights.max())).any():
                left, widths = edges[:-1][chosen] + gap, np.diff(edges)[chosen] - 2 * gap
                look["linewidth"] = 0.7 if len(left) < 150 else 0
                ax.bar(left, heights[chosen], widths, align="edge", **look)
                entries[label] = Patch(**look)
        self._mark_values(ax, shares)
        return entries

    def label(self, ax: Axes, title: str) -> None:
        self.scale.apply(ax, *self.limits, ticks=10 if self.separate else 7)
        ax.set_ylim(0, None)
        per = "tenfold range" if self.scale.log else "whole number"
        if not self.scale.log and not self.separate:
            step = 10.0 ** np.floor(np.log10(np.ptp(self.limits) / 12))
            step = max(step, 1) if self.bins.discrete else step
            ax.yaxis.set_major_formatter(lambda height, _: number(height * step))
            per = f"interval of {with_unit(number(step), self.table.unit)}"
            per = "unit" if step == 1 else per
        height = f"Share per {per}"
        finish(ax, title, value_label(self.table) + ", log scale" * self.scale.log, height)

    def _mark_values(self, ax: Axes, shares: Array) -> None:
        """A pin for each point mass."""
        along = ax.get_xaxis_transform()
        for order, k in enumerate(np.flatnonzero(self.is_atom)):
            value = self.table.lower[self.bins.rows[self.held[k]]]
            x, y = float(np.clip(value, *self.limits)), 0.96 - 0.07 * (order % 6)
            pin: dict[str, Any] = {"color": GREY, "transform": along, "clip_on": False}
            ax.plot([x, x], [0, y], marker="o", markevery=[1], markersize=5, **pin)
            side = "right" if x == self.limits[1] else "left"
            text = f"  {percent(shares[k])} at exactly {number(value)}  "
            ax.text(x, y, text, transform=along, ha=side, va="center", fontsize=9, color=INK)


def _scale(bins: Bins, log: bool | None) -> Scale:
    """Logarithmic where a linear axis would press half the table into its first eighth."""
    lower, upper, counts = bins.lower, bins.upper, bins.counts
    possible = lower.min() >= -0.5 * bins.discrete and upper.min() > 0
    if log and not possible:
        raise InputError("log=True needs positive values, and this table allows others.")
    if log is None:
        ends = np.where(np.isfinite(upper), upper, lower)
        half = np.searchsorted(np.cumsum(counts), counts.sum() / 2)
        middle, least, most = (lower[half] + ends[half]) / 2, lower.min(), ends.max()
        wide = most > (MOST_SEPARATE if bins.discrete else 10 * least)
        log = bool(possible and wide and middle - least < (most - least) / 8)
    return Scale(log, bins.discrete)
