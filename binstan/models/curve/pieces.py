"""A table as the curve model sees it: cells between its edges, and fine pieces inside them."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.distributions import Distribution, Histogram, ParetoTail, Piecewise, Piled
from binstan.models.curve import knots as knotting
from binstan.models.curve.heaps import Heaps
from binstan.models.curve.links import Link
from binstan.models.curve.support import Support
from binstan.tables.bins import Bins

INF = np.inf
STEP = 0.13  # the width in z of a piece near the table's edges
FINE_PIECES = 10  # of a cell with a published mean, which may lie near either of its edges
OPEN_TAIL, CLOSED_TAIL = (20, 16.0), (12, 8.0)  # pieces, and how far in z they reach
FARTHEST = 9.0  # in g: an open tail ends at 8,000 times its edge
SINGLE_NUMBERS = 130  # whole numbers are pieces of their own up to about this many
LOSSES = np.array([0, 0.02, 0.06, 0.15, 0.3, 0.6, 1.2, 2.5, 5, 10, 20])  # of the median gain
TIES = 5  # answers of one exact value, from which it is a value that the population has too


@dataclass(frozen=True, eq=False)
class Pieces:
    edges: Array  # finite, and repeated at a point mass
    first: Array  # each cell's first piece, and one past the last
    bounds: Array  # of the cells; infinite at an open end
    link: Link
    discrete: bool
    signed: bool
    # Of each cell: the one value that all its answers have, or NaN. Empty if no cell has one.
    points: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        edges, bounds = (np.array(saved[name], float) for name in ("edges", "bounds"))
        link = Link(*map(float, saved["link"]))
        values = saved["discrete"], saved["signed"], np.array(saved.get("points", ()), float)
        return cls(edges, np.array(saved["first"]), bounds, link, *values)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @cached_property
    def cell(self) -> Array:
        """Of each piece."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))

    @property
    def is_piled(self) -> bool:
        """Whether the end cells have pieces of no width on their limits."""
        return bool(self.edges[-2] == self.edges[-1] and self.bounds[-2] < self.bounds[-1])

    def shares(self, mass: Array) -> Array:
        """Of the cells."""
        return np.add.reduceat(mass, self.first[:-1], axis=-1)

    def distribution(self, mass: Array, tilt: Array, index: Array | None = None) -> Distribution:
        """With each draw's `index`, the last piece is a Pareto tail; where it is 0, a point."""
        if index is None:
            return self._between(self.edges, mass, tilt)
        last = self.edges[-2]
        body = self._between(np.append(self.edges[:-1], last + self.discrete), mass, tilt)
        is_pareto = index[:, None] > 0
        share, index = is_pareto * mass[:, -1:], np.where(is_pareto, index[:, None], 1)
        return ParetoTail(body, last + 0.5 * self.discrete, share, index)

    def _between(self, edges: Array, mass: Array, tilt: Array) -> Distribution:
        if self.discrete:
            return Histogram(edges, mass, True, self.signed)
        kind = Piled if self.is_piled else Piecewise
        if self.points.size:  # their pieces have no width
            points = self.points[self.cell, None]
            ends = np.where(np.isnan(points), np.column_stack([edges[:-1], edges[1:]]), points)
            return kind.apart(ends, mass, tilt, self.signed)
        return kind(edges[None], mass, tilt[None], self.signed)

    @np.errstate(all="ignore")
    def tilt(self, mass: Array) -> Array:
        """Of each piece, such that the density runs smoothly from one to the next."""
        low, high, link = self.edges[:-1], self.edges[1:], self.link
        is_smooth = (low < high) & (low >= link.low) & (high <= link.high) & (mass > 1e-200)
        if self.discrete or is_smooth.sum() < 2:
            return np.zeros(len(mass))
        t = link(self.edges)
        middles = np.where(
            np.isfinite(t[1:] - t[:-1]), (t[1:] + t[:-1]) / 2, link((low + high) / 2)
        )
        log_density = np.interp(t, middles[is_smooth], np.log(mass / (high - low))[is_smooth])
        growth = Piecewise(self.edges[None], mass[None], mass[None], True).growth[0]
        return np.where(is_smooth, -np.diff(log_density) - growth, 0).clip(-6, 6)


@dataclass(frozen=True, eq=False)
class CellLayout:
    """The cells of one table, and how its rows fall into them."""

    support: Support
    rows: Bins
    is_pile: Array  # whether each row has a share of its own
    knots: Array  # the edges between the curve's cells
    z: Array  # their normal scores, by the table's own shares
    link: Link
    excess_zeros: float  # a rough share, which `z` leaves out; 0 unless counts can show one
    least_pieces: int = 2  # of each closed cell, unless the cells are very many
    heaps: Heaps = field(default_factory=Heaps)
    borrowed: Array | float = 0.0  # counts that a pool adds to the cells
    lent_level: float | None = None  # the log of Q', by that pool

    @classmethod
    def of(
        cls,
        support: Support,
        rows: Bins,
        is_pile: Array,
        fine: bool = False,
        keeps_empty: bool = False,
    ) -> Self:
        """With `fine`, every edge is kept that can be. With `keeps_empty`, empty rows' too."""
        held = rows.taken(np.flatnonzero(((rows.counts > 0) | keeps_empty) & ~is_pile))
        low, high = support.low, support.high
        knots = knotting.knots_of(held, low, high, rows.lower[is_pile & rows.is_atom], fine)
        shares = knotting.smoothed_shares(
            *knotting.cells_held(held, knots), held.counts, len(knots) + 1, 30
        )
        scale = _scale(shares, knots, support)
        return cls(support, rows, is_pile, knots, *scale, FINE_PIECES if fine else 2)

    def with_borrowed(self, counts: Array, bulk: list[float]) -> Self:
        """Return the same cells with these further counts, and the spread that `bulk` has.

        Beside a pile, that spread is not the curve's, and it is left out.
        """
        lower, upper, link = self.bounds[:-1], self.bounds[1:], self.link
        is_smooth = (link.low <= lower) & (lower < upper) & (upper <= link.high)
        smooth = (self.counts + counts)[is_smooth] + knotting.PSEUDOCOUNT
        z, link, excess = _scale(smooth / smooth.sum(), self.knots, self.support)
        level = float(np.log(np.ptp(link(np.array(bulk))) / 2))
        is_usable = np.isfinite(level) and not self.is_pile.any()
        scaled = dataclasses.replace(self, z=z, link=link, excess_zeros=excess, borrowed=counts)
        return dataclasses.replace(scaled, lent_level=level) if is_usable else scaled

    @cached_property
    def log_spread(self) -> float | None:
        """The log of Q', if the edges span as much of z as that many usually do."""
        usual = -2 * special.ndtri(1 / (len(self.knots) + 2))
        return float(np.log(np.ptp(self.link(self.knots)) / usual)) if len(self.z) > 1 else None

    @cached_property
    def bounds(self) -> Array:
        """Of all the cells, in order. A gap beside a row with a share of its own is one too."""
        pile_rows = self.rows.taken(np.flatnonzero(self.is_pile))
        edges = np.unique(
            [self.link.low, *self.knots, self.link.high, *pile_rows.lower, *pile_rows.upper]
        )
        return np.sort(np.append(edges, pile_rows.lower[pile_rows.lower == pile_rows.upper]))

    @cached_property
    def held(self) -> tuple[Array, Array]:
        """The first and the last cell of each row."""
        edges = np.array([self.link.low, *self.knots, self.link.high])
        first, last = knotting.cells_held(self.rows, self.knots)
        first = np.searchsorted(self.bounds, edges[first], "right") - 1
        last = np.searchsorted(self.bounds, edges[last + 1]) - 1
        starts = np.searchsorted(self.bounds, self.rows.lower)
        return np.where(self.is_pile, starts, first), np.where(self.is_pile, starts, last)

    @cached_property
    def counts(self) -> Array:
        """Of the cells. A row that holds several is shared out among them."""
        (first, last), size, is_held = self.held, len(self.bounds) - 1, self.rows.counts > 0
        if (first == last)[is_held].all():
            return np.bincount(first[is_held], self.rows.counts[is_held], size)
        rows = first[is_held], last[is_held], self.rows.counts[is_held]
        return knotting.smoothed_shares(*rows, size, 200) * self.rows.n

    @property
    def shown(self) -> Array:
        """The cells' own counts and their borrowed ones."""
        return self.counts + self.borrowed

    @property
    def points(self) -> Array:
        """As `Pieces` has them."""
        rows, (first, last) = self.rows, self.held
        is_held, points = rows.counts > 0, np.full(len(self.bounds) - 1, np.nan)
        for row in np.flatnonzero(rows.exact & (rows.counts >= TIES)):
            if (is_held & (first <= first[row]) & (first[row] <= last)).sum() == 1:
                points[first[row]] = rows.lower[row]
        return points if np.isfinite(points).any() else points[:0]

    @property
    def bottom(self) -> int:
        """The curve's first cell, which lies above any losses and any pile on its limit."""
        return int(np.searchsorted(self.bounds, self.link.low, "right")) - 1

    @property
    def middle(self) -> int:
        """The knot nearest the median, from which Stan measures g."""
        return int(np.abs(self.z).argmin())

    def pieces(self, slope: float, piled: bool) -> Pieces:
        """`slope` is the prior's Q'. With `piled`, each limit is a piece of no width."""
        link, bounds, discrete = self.link, self.bounds, self.rows.discrete
        cuts = np.append(self._cuts(slope), self.heaps.ends)
        if discrete:
            last = min(2.5 * self.knots[-1], link.low + SINGLE_NUMBERS, link.high)
            cuts = np.append(
                np.floor(cuts) + 0.5, np.arange(link.low, last * (last >= self.knots[-1]))
            )
        cuts = cuts[(cuts > link.low) & (cuts < link.high)]
        piles = self.rows.taken(np.flatnonzero(self.is_pile))
        for low, high in zip(piles.lower, piles.upper, strict=True):
            distances = LOSSES * self.median_gain
            losses = high - (distances.round() if discrete else distances)
            cuts = np.append(cuts, losses[losses > low])
        limits = [link.low, link.high] * (piled and not (discrete or self.is_pile.any()))
        edges = np.sort([*np.setdiff1d(cuts, bounds), *bounds[np.isfinite(bounds)], *limits])
        first = np.searchsorted(edges, bounds) + np.append(False, bounds[1:] == bounds[:-1])
        first[-1] = len(edges) - 1
        return Pieces(edges, first, bounds, link, discrete, link.low < -0.5 * discrete, self.points)

    @property
    def median_gain(self) -> float:
        return float(np.interp(0, self.z, self.knots)) - self.link.low

    def _cuts(self, usual: float) -> Array:
        """About a STEP apart in z between the knots, and ever farther apart beyond them."""
        t, link = self.link(self.knots), self.link
        gaps, rises = np.diff(self.z), np.diff(t)
        slopes = np.append(usual, rises / gaps).clip(usual / 4, 3 * usual)
        least = 1 if len(t) > 32 else self.least_pieces
        counts = np.ceil(np.maximum(gaps, rises / usual / 2) / STEP).clip(least, 16)
        places = np.concatenate([[], *(k + np.arange(n) / n for k, n in enumerate(counts))])

        def tail(limit: float, slope: float) -> Array:
            size, depth = OPEN_TAIL if np.isinf(limit) else CLOSED_TAIL
            reach, unit = min(depth * max(slope, usual), FARTHEST), 6 * STEP * min(slope, usual)
            return np.asarray(
                unit * np.sinh(np.arange(1, size + 1) / size * np.arcsinh(reach / unit))
            )

        inner = np.interp(places[places % 1 > 0], range(len(t)), t)
        below, above = tail(link.low, slopes[:2][-1]), tail(link.high, slopes[-1])
        return link.inverse(np.concatenate([t[0] - below, inner, t[-1] + above]))


def _scale(shares: Array, knots: Array, support: Support) -> tuple[Array, Link, float]:
    """Return a layout's `z`, `link` and `excess_zeros`, from rough shares between its knots."""
    excess = 0.0
    if support.bins.discrete and support.low < 0 and len(knots) > 2 and knots[0] == 0.5:
        excess = knotting.excess_zeros(shares, knots)
        shares = np.append(shares[0] - excess, shares[1:]) / (1 - excess)
    z = knotting.normal_scores(shares)
    return z, Link.of(support.low, support.high, knots, z), excess
