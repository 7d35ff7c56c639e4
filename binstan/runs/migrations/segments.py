"""What the draws of format 2's curve model mean. Nothing fits that model any more.

Each draw had a share for each cell, and the values at the ends of the segments that divided them.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array, Draws
from binstan.common.options import ModelOptions
from binstan.common.text import percent
from binstan.distributions import Distribution, Piecewise
from binstan.distributions.piecewise import normal_tilt
from binstan.models.base import Description, Input, Model, Variables, partition_of, shares_of
from binstan.models.curve import knots as knotting
from binstan.models.custom.model import flattened, with_coordinates
from binstan.models.populations import PopulationsModel
from binstan.models.support import truncation
from binstan.tables.bins import Bins

INF = np.inf
OWN_DRAWS = ("kind", "share", "node", "mean_loss", "log_prior")  # any others are a user's


@dataclass(frozen=True, eq=False)
class Segments:
    """The curve's cells come first, then those with a share of their own."""

    low: float  # the curve's limits
    high: float
    knots: Array
    own: Array  # (cells, 2): the bounds of point masses and of losses
    pilot: Array  # each cell's smoothed share
    grid: Array  # the ends of the segments, as normal scores at the pilot

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        arrays = {name: np.array(saved[name], float) for name in ("knots", "own", "pilot", "grid")}
        arrays["own"] = arrays["own"].reshape(-1, 2)
        return cls(float(saved["low"]), float(saved["high"]), **arrays)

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


@dataclass(eq=False)
class SegmentModel(Model):
    bins: Bins
    cells: Segments
    kinds: list[str]
    options: ModelOptions
    facts: dict[str, Any]
    name = "curve of format 2"

    def variables(self, draws: Draws) -> Variables:
        return with_coordinates({name: x for name, x in draws.items() if name not in OWN_DRAWS})

    def parameters(self, draws: Draws) -> Draws:
        return flattened(self.variables(draws))

    def distribution(self, draws: Draws) -> Distribution:
        signed = self.cells.low < -0.5 * self.bins.discrete
        curve = self.cells.distribution(draws["share"], draws["node"], draws["mean_loss"], signed)
        return curve.rounded() if self.bins.discrete else curve

    def partition(self, draws: Draws) -> Bins | None:
        if self.bins.is_partition and not self.facts["follows_rows"]:
            cuts = self.cells.bounds.ravel()[: 2 * self.cells.size]
            return self.bins.cut_at(cuts).counting(self.bins)
        return partition_of(self.bins)

    def log_prior(self, draws: Draws) -> Array:
        return draws["log_prior"]

    def prior_draws(self, rng: np.random.Generator, size: int) -> None:
        """They are in the saved run."""

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        facts, family, weights = (
            self.facts,
            self.options.family,
            shares_of(draws["kind"] - 1, self.kinds),
        )
        shares = [f"{name} {percent(x)}" for name, x in weights.items() if x >= 0.05]
        kind = facts["kind"] if self.cells.low > -INF else "signed"
        title = f" of kind {kind}" if kind else f" over kinds: {', '.join(shares)}"
        title = f"Curve model{f' around the {family}' if family else title}"
        title = f"Stan program {facts['program']}, a curve model" if "program" in facts else title
        is_exact = facts["mean"] is not None and not facts["mean_se"]
        values = "counts" if self.bins.discrete else "continuous values"
        around = " or ".join(dict.fromkeys(self.kinds))
        return Description(
            f"{title}{truncation(self.options)}; {values}",
            priors={"log Q'": f"~ Gaussian process around the curve of {around}"},
            weights=weights,
            given=facts.get("given", {}) | ({"mean": facts["mean"]} if is_exact else {}),
        )

    def state(self) -> dict[str, Any]:
        bins, cells = dataclasses.asdict(self.bins), dataclasses.asdict(self.cells)
        return {"bins": bins, "cells": cells, "kinds": self.kinds, "facts": self.facts}

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self:
        bins, cells = Bins.from_dict(state["bins"]), Segments.from_dict(state["cells"])
        return cls(bins, cells, state["kinds"], options, state["facts"])


class SegmentPopulations(PopulationsModel):
    name = "populations of format 2"
    kinds = PopulationsModel.kinds | {"curve": SegmentModel, SegmentModel.name: SegmentModel}


RENAMED = {
    "curve": SegmentModel.name,
    "edited curve": SegmentModel.name,
    "populations": SegmentPopulations.name,
}
