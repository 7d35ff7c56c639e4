"""The curve model as a regression's family, as in stan/curve/scores.stan.

    g(value) = mu + sigma * Q(z),   z ~ normal(0, 1),   log Q' = a mean curve + a smooth process

g is the log, or the identity for signed values. Covariates set mu and sigma, and all rows share Q.
A count is such a value, rounded. Real values heap near round numbers, so that shares stray from any
smooth curve: g may therefore lie a little off at each edge of the bins, and is linear in between.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.common.options import ModelOptions
from binstan.families import FAMILIES, Family, Law, Parameter
from binstan.families.catalog import location
from binstan.families.laws import Value
from binstan.models import kinds
from binstan.models.curve import prior
from binstan.models.support import family_bins, has_negative_values, is_discrete
from binstan.tables import Table
from binstan.tables.bins import Bins, Moments

GRID, GAP = prior.KNOTS, 0.5
# Narrower than a table's process, which has a ceiling to keep the mean of an open tail in bounds.
PROCESS_SD, PROCESS_LENGTH = 0.4, 1.5
REACH = np.arange(-6, 9, GAP)  # the starts of the steps of z over which moments are summed
LUMPS, WIDEST_LUMP = 0.12, 0.05  # an edge strays by this part of its narrower bin, or of the sd
MOST_KNOTS = 20  # with more edges, or with exact values, none strays
SUMMED = 16  # counts from here on are taken as continuous in moments


@dataclass(frozen=True, eq=False)
class Curve:
    """log Q' is `mean` + `basis` @ standard normals, and `lumps` @ more of them move the knots."""

    mean: Array
    basis: Array
    knots: Array  # g at the edges of the bins
    lumps: Array
    discrete: bool
    signed: bool

    @classmethod
    def of(cls, table: Table, options: ModelOptions) -> Self:
        discrete = is_discrete(table, options)
        signed = not discrete and has_negative_values(table)
        kind = options.kind or kinds.kind_in_words(table)
        group = (
            "signed"
            if signed
            else "count"
            if discrete
            else "income"
            if kind == "income"
            else "from zero"
        )
        shape = prior.Shape.of(group, kind, prior.constants())
        basis = prior.leading(prior.matern(PROCESS_LENGTH, PROCESS_SD))
        smooth = cls(shape.mean, basis, np.empty(0), np.empty((0, 0)), discrete, signed)
        bins = family_bins(table, smooth.family, options)
        return smooth if options.truncation_columns else smooth._with_lumps(bins)

    def _with_lumps(self, bins: Bins) -> Self:
        held = bins.taken(np.flatnonzero((bins.counts > 0) & ~bins.is_atom))
        zero_ends = [0.5] * bool(self.discrete and bins.start < 0)
        edges = np.unique([*held.lower, *held.upper, *zero_ends, bins.start, bins.end])
        edges = edges[np.isfinite(edges) & (self.signed | (edges > 0))]
        if held.exact.any() or not 3 <= len(edges) <= MOST_KNOTS:
            return self
        knots, moments = edges if self.signed else np.log(edges), held.moments
        gaps = np.pad(np.diff(knots), 1, constant_values=np.inf)
        widest = WIDEST_LUMP * (moments.spread if self.signed else moments.log_spread)
        sds = np.minimum(LUMPS * np.minimum(gaps[1:], gaps[:-1]), widest)
        # Together they neither shift nor stretch the knots, which would change the coefficients.
        free = np.linalg.qr(np.column_stack([sds, sds * (knots - knots.mean())]), "complete")[0]
        return replace(self, knots=knots, lumps=sds[:, None] * free[:, 2:])

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        mean, basis, knots, lumps = (
            np.array(saved[n]) for n in ("mean", "basis", "knots", "lumps")
        )
        lumps = lumps if lumps.size else np.empty((0, 0))
        return cls(mean, basis, knots, lumps, saved["discrete"], saved["signed"])

    @property
    def terms(self) -> list[str]:
        return [f"curve[{k + 1}]" for k in range(self.basis.shape[1] + self.lumps.shape[1])]

    @property
    def family(self) -> Family:
        def parameters(moments: Moments) -> dict[str, Parameter]:
            straight = FAMILIES["normal" if self.signed else "lognormal"].parameters(moments)
            return straight | dict.fromkeys(self.terms, location(0.0, 1.0))

        return Family("curve", self.law, parameters, "mu", "sigma", self.discrete, self.signed)

    def law(self, mu: Array, sigma: Array, *terms: Array) -> Law:
        """The terms differ by draw alone."""
        noise = np.column_stack([np.atleast_2d(term)[:, 0] for term in terms])
        smooth, lumpy = np.hsplit(noise, [self.basis.shape[1]])
        moved = (self.knots[None], self.knots + lumpy @ self.lumps.T) if self.knots.size else None
        shifted = Shifted(mu, sigma, self.mean + smooth @ self.basis.T, self.signed, moved)
        return Rounded(shifted) if self.discrete else shifted


@dataclass(frozen=True, eq=False)
class Shifted(Law):
    mu: Array
    sigma: Array
    log_slope: Array  # (draws, grid)
    signed: bool = False
    knots: tuple[Array, Array] | None = None  # as they are, and as each draw moves them

    def tails(self, x: Value) -> tuple[Array, Array]:
        z = self._score(x)[0]
        small = special.ndtr(-np.abs(z))
        return np.where(z < 0, small, 1 - small), np.where(z < 0, 1 - small, small)

    def log_density(self, x: Value) -> Array:
        z, slope = self._score(x)
        log_link_slope = 0 if self.signed else -np.log(x)
        log_normal = -0.5 * (z**2 + np.log(2 * np.pi))
        return np.asarray(log_normal - np.log(self.sigma * slope) + log_link_slope)

    def quantile(self, below: Value, above: Value) -> Array:
        z = np.sign(np.subtract(above, below)) * special.ndtri(np.minimum(below, above))
        piece = np.atleast_2d(np.searchsorted(GRID, z, "right"))
        return self._value(z, *(np.take_along_axis(a, piece, 1) for a in self._pieces))

    def moment(self, k: Value, low: Value, high: Value) -> Array:
        """By the two-point Gauss rule on each step of z."""
        first, last = self._score(low)[0], self._score(high)[0]
        total = np.zeros(np.broadcast(first, last).shape)
        for step in REACH:
            piece = int(np.searchsorted(GRID, step, "right"))
            start, end = first.clip(step, step + GAP), last.clip(step, step + GAP)
            for point in (0.5 - 12**-0.5, 0.5 + 12**-0.5):
                z = start + point * (end - start)
                value = self._value(z, *(a[:, [piece]] for a in self._pieces))
                total += (end - start) * np.exp(-(z**2) / 2) * value**k
        return total / np.sqrt(8 * np.pi)

    @cached_property
    def _pieces(self) -> list[Array]:
        """z, Q, Q' and the slope of log Q' where each piece starts. The first runs downwards."""
        slope, change = np.exp(self.log_slope), np.diff(self.log_slope)
        rise = np.pad(slope[:, :-1] * GAP * special.exprel(change), [(0, 0), (1, 0)]).cumsum(1)
        at_points = [GRID + 0 * slope, rise - rise[:, [len(GRID) // 2]], slope]
        growth = np.pad(change / GAP, [(0, 0), (1, 1)])
        return [*(np.hstack([values[:, :1], values]) for values in at_points), growth]

    def _value(self, z: Array, start: Array, height: Array, slope: Array, growth: Array) -> Array:
        beyond = (z - start).clip(-50, 50)
        t = self.mu + self.sigma * (height + slope * beyond * special.exprel(growth * beyond))
        t = _warped(t, *self.knots[::-1])[0] if self.knots else t
        return np.asarray(t if self.signed else np.exp(t))

    def _score(self, x: Value) -> tuple[Array, Array]:
        """z, and the slope there of (g - mu) / sigma."""
        t = x if self.signed else np.log(np.maximum(x, 0.0))
        shape = np.broadcast(t, self.mu, self.sigma).shape
        t, stretch = _warped(t, *self.knots) if self.knots else (t, 1.0)
        residual = np.atleast_2d((t - self.mu) / self.sigma).clip(-1e6, 1e6)
        piece = np.zeros(residual.shape, np.int8)
        for heights in self._pieces[1].T[1:]:
            piece += residual >= heights[:, None]
        flat = piece + (len(GRID) + 1) * np.arange(len(self.log_slope))[:, None]
        start, height, slope, growth = (a.take(flat) for a in self._pieces)
        beyond = (residual - height) / slope
        bend = growth * beyond
        z = start + beyond * np.divide(np.log1p(bend), bend, out=1 - bend, where=bend != 0)
        return z.reshape(shape), (slope * (1 + bend) / stretch).reshape(shape)


def _warped(t: Value, before: Array, after: Array) -> tuple[Array, Array]:
    """By the map that takes knots to knots, with its slope. Each has one row, or one a draw."""
    t = np.atleast_2d(t)
    piece = np.zeros(np.broadcast(t, before[:, :1]).shape, np.int8)
    for knots in before.T:
        piece += t >= knots[:, None]
    before, after = np.broadcast_arrays(before, after)
    slopes = np.pad(np.diff(after) / np.diff(before), [(0, 0), (1, 1)], constant_values=1).clip(
        1e-9
    )
    levels = np.hstack([after[:, :1] - before[:, :1], after - slopes[:, 1:] * before])
    flat = piece + slopes.shape[1] * np.arange(len(slopes))[:, None]
    slope = slopes.take(flat)
    return levels.take(flat) + slope * t, slope


@dataclass(frozen=True, eq=False)
class Rounded(Law):
    values: Shifted
    discrete = True

    def tails(self, x: Value) -> tuple[Array, Array]:
        return self.values.tails(np.floor(x) + 0.5)

    def log_density(self, x: Value) -> Array:
        return np.log(self.values.prob(x - 0.5, x + 0.5))

    def quantile(self, below: Value, above: Value) -> Array:
        return np.ceil(self.values.quantile(below, above) - 0.5) + 0.0

    def moment(self, k: Value, low: Value, high: Value) -> Array:
        low, high = np.floor(low) + 0.5, np.floor(high) + 0.5
        far = np.maximum(low, SUMMED - 0.5), np.maximum(high, SUMMED - 0.5)
        total = self.values.moment(k, *far)
        above = [self.values.tails(count + 0.5)[1] for count in range(SUMMED)]
        for count in range(1, SUMMED):
            total += count**k * (above[count - 1] - above[count]) * ((low < count) & (count < high))
        return total
