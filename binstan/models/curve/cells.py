"""A table as the curve model sees it: cells between knots, and fine segments inside them."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from binstan.arrays import Array
from binstan.bins import Bins
from binstan.distributions import Piecewise
from binstan.distributions.piecewise import normal_tilt
from binstan.models.curve import knots as knotting
from binstan.models.curve.links import Link

INF = np.inf
WIDEST_STEP = 0.2  # of z, between two knots
TAIL_STEPS, TAIL_DEPTH = 12, 1e-6  # a tail is followed until this part of it is left


@dataclass(frozen=True, eq=False)
class Cells:
    """The curve's cells come first, then those with a share of their own."""

    low: float  # the curve's limits
    high: float
    knots: Array
    own: Array  # (cells, 2): the bounds of point masses and of losses
    pilot: Array  # each cell's smoothed share
    grid: Array  # the ends of the segments, as normal scores at the pilot

    @classmethod
    def of(cls, bins: Bins, is_own: Array, low: float, high: float, fine: bool = False) -> Self:
        """With `fine`, segments crowd towards the knots, so that a cell's mean can lie near one."""
        own, rows = bins.taken(np.flatnonzero(is_own)), bins.taken(np.flatnonzero(~is_own))
        rows = rows.taken(np.flatnonzero(rows.counts > 0))
        knots = knotting.knots_of(rows, low, high, own.lower[own.is_atom], fine)
        held = knotting.cells_held(rows, knots)
        shares = knotting.smoothed_shares(*held, rows.counts, len(knots) + 1, 30)
        pilot = np.append(shares * (rows.n + 1), own.counts + knotting.PSEUDOCOUNT)
        bounds = np.column_stack(own.stan_bounds())[:-1]
        grid = _grid(knotting.normal_scores(shares), fine)
        return cls(low, high, knots, bounds, pilot / pilot.sum(), grid)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        arrays = {name: np.array(saved[name], float) for name in ("knots", "own", "pilot", "grid")}
        arrays["own"] = arrays["own"].reshape(-1, 2)
        return cls(float(saved["low"]), float(saved["high"]), **arrays)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @property
    def size(self) -> int:
        """The number of the curve's cells."""
        return len(self.knots) + 1

    @cached_property
    def z(self) -> Array:
        """Of the knots, at the pilot."""
        shares = self.pilot[: self.size]
        return knotting.normal_scores(shares / shares.sum())

    @cached_property
    def link(self) -> Link:
        return Link.of(self.low, self.high, self.knots, self.z)

    @cached_property
    def bounds(self) -> Array:
        edges = np.array([self.low, *self.knots, self.high])
        return np.vstack([np.column_stack([edges[:-1], edges[1:]]), self.own])

    @cached_property
    def order(self) -> Array:
        """The cells from the lowest values to the highest."""
        return np.lexsort(self.bounds.T[::-1])

    @cached_property
    def middles(self) -> Array:
        return np.asarray((self.grid[1:] + self.grid[:-1]) / 2)

    @cached_property
    def cell(self) -> Array:
        """Of each segment."""
        return np.searchsorted(self.z, self.middles)

    @cached_property
    def first_segment(self) -> Array:
        """Of each cell, and one past the last."""
        return np.searchsorted(self.cell, np.arange(self.size + 1))

    @cached_property
    def parts(self) -> Array:
        """Each segment's part of its cell."""
        mass = np.abs(np.where(self.middles < 0, *np.diff(special.ndtr([self.grid, -self.grid]))))
        return np.asarray(mass / np.bincount(self.cell, mass)[self.cell])

    @cached_property
    def tilt(self) -> Array:
        """Of each segment. It follows the pilot's bend, or a flat density would be a sawtooth."""
        tilt = normal_tilt(self.grid)
        if self.low > 0:  # over such a limit the curve grows geometrically from it, not from zero
            below = special.ndtr(self.grid.clip(max=self.z[0])) / special.ndtr(self.z[0])
            tilt -= np.diff(np.log1p(self.low / (below * (self.knots[0] - self.low))))
        rises = (self.knots[:-1] > 0) & (np.diff(self.knots) > 0) & (np.diff(self.z) > 0)
        if rises.sum() < 2:
            return tilt
        start, end = np.flatnonzero(rises), np.flatnonzero(rises) + 1
        slope = np.log(self.knots[end] / self.knots[start]) / (self.z[end] - self.z[start])
        middles = (self.z[start] + self.z[end]) / 2
        return np.asarray(tilt + np.diff(np.interp(self.grid, middles, np.log(slope))))

    def held(self, bins: Bins, is_own: Array) -> tuple[Array, Array]:
        """The first and the last cell of each row."""
        first, last = knotting.cells_held(bins, self.knots)
        first[is_own] = last[is_own] = self.size + np.arange(len(self.own))
        return first, last

    def distribution(self, share: Array, node: Array, mean_loss: Array, signed: bool) -> Piecewise:
        """From Stan's draws. A gap between two cells is a segment with no mass."""
        # What a curve puts under its limit lies just over it, and so in the first bin.
        least = self.low + 1e-9 * (self.knots[0] - self.low) if self.low > -INF else -INF
        edges, at_knots = np.array([least, *self.knots, self.high]), self.first_segment[1:-1]
        before, after = (at_knots.searchsorted(range(len(self.grid)), x) for x in ("left", "right"))
        # Each node in its cell, whatever digits Stan wrote. Sums are faster by columns.
        node = np.asfortranarray(node).clip(edges[after], edges[before + 1])
        share = share / share.sum(1, keepdims=True)
        nodes: list[Array] = []
        masses, tilts = [], []
        for k in self.order:
            if k < self.size:
                a, b = self.first_segment[k : k + 2]
                ends, parts, lean = node[:, a : b + 1], self.parts[a:b], self.tilt[a:b]
            elif self.bounds[k, 0] == -INF:
                unit = _unit_loss()
                ends = self.bounds[k, 1] - mean_loss[:, None] * unit.nodes / unit.mean
                parts, lean = unit.mass[0], unit.tilt[0]
            else:
                low, high = self.bounds[k]
                steps = 1 if low == high else 16  # short ones, along which growth is nearly linear
                ends = np.tile(np.linspace(low, high, steps + 1), (len(node), 1))
                parts, lean = np.full(steps, 1 / steps), np.zeros(steps)
            if nodes and k < self.size and nodes[-1][0, -1] == ends[0, 0] and a > 0:
                ends = ends[:, 1:]
            elif nodes:
                parts, lean = np.append(0, parts), np.append(0, lean)
            nodes.append(ends)
            masses.append(np.outer(parts, share[:, k]).T)
            tilts.append(lean)
        return Piecewise(np.hstack(nodes), np.hstack(masses), np.concatenate(tilts)[None], signed)


@cache
def _unit_loss() -> Piecewise:
    """Minus an exponential, which is how losses in an open bin are taken to lie."""
    nodes = -(np.linspace(np.sqrt(14), 0, 25)[None] ** 2)
    return Piecewise(nodes, np.diff(np.exp(nodes)) / -np.expm1(-14), -np.diff(nodes), True)


def _grid(z: Array, fine: bool) -> Array:
    def tail(start: float) -> Array:
        end = np.sqrt(max(start, 0) ** 2 - 2 * np.log(TAIL_DEPTH))
        return np.asarray(start + (end - start) * (np.arange(TAIL_STEPS + 1) / TAIL_STEPS) ** 1.7)

    least = np.clip(240 // len(z), 3, 10) if fine else np.clip(88 // len(z), 1, 4)
    inner = []
    for start, gap in zip(z, np.diff(z), strict=False):
        steps = np.linspace(0, 1, max(least, int(np.ceil(gap / WIDEST_STEP))) + 1)[:-1]
        inner.append(start + gap * (np.sin(steps * np.pi / 2) ** 2 if fine else steps))
    return np.concatenate([-tail(-z[0])[:0:-1], *inner, tail(z[-1])])
