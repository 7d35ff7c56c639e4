"""The joint distribution of two variables for each draw: a mass for each pair of slices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.distributions import Distribution, Piecewise

LEVELS = special.ndtr(np.linspace(-4.2, 4.2, 241))  # at which a margin's quantiles are kept
MOST_NUMBERS = 81  # of a count in a ratio: one for each tenth of a normal score
NEAR = 0.1  # in normal score: a single value stands for those this near it


@dataclass(frozen=True, eq=False)
class Marginal:
    values: Distribution
    share: Array  # (draws, slices)
    holds: Array  # (bins, slices): 1 where a bin holds a slice
    size: float  # of the group that the table describes

    @cached_property
    def levels(self) -> Array:
        """Of the slices' edges."""
        return np.pad(self.share.cumsum(1), [(0, 0), (1, 0)])

    @cached_property
    def quantiles(self) -> Array:
        return self.values.quantile(LEVELS)

    @cached_property
    def means(self) -> Array:
        """A heavy tail has no variance, so it is followed only as far as such a group reaches."""
        ends = self.values.quantile(np.array([0.5 / self.size, 1 - 0.5 / self.size]))
        return self.average(self.quantiles.clip(ends[:, :1], ends[:, 1:]))

    @cached_property
    def ranks(self) -> Array:
        """Tied values share their middle rank."""
        ends = np.array([0, *(LEVELS[1:] + LEVELS[:-1]) / 2, 1])
        found = [
            ends[np.searchsorted(x, x)] + ends[np.searchsorted(x, x, "right")]
            for x in self.quantiles
        ]
        return self.average(np.array(found) / 2)

    @cached_property
    def whole_numbers(self) -> tuple[Array, Array]:
        """Values of a count, and edges between them. A rare value stands for its neighbours too."""
        levels = special.ndtr(np.linspace(-4, 4, MOST_NUMBERS))
        values = np.unique(np.median(self.values.quantile(levels), axis=0).round())
        return values, np.array([-np.inf, *np.floor((values[1:] + values[:-1]) / 2) + 0.5, np.inf])

    def average(self, at_levels: Array) -> Array:
        """Over each slice, of a function that is given at LEVELS."""
        weights = np.diff([0, *(LEVELS[1:] + LEVELS[:-1]) / 2, 1])
        ends, sums = (
            np.append(0, weights.cumsum()),
            np.pad((at_levels * weights).cumsum(1), [(0, 0), (1, 0)]),
        )
        reached = np.array([np.interp(x, ends, y) for x, y in zip(self.levels, sums, strict=True)])
        # A slice too thin for that has the value at its place.
        middles = zip(self.levels[:, 1:] - self.share / 2, at_levels, strict=True)
        thin = np.array([np.interp(x, LEVELS, y) for x, y in middles])
        return np.where(self.share > 1e-7, np.diff(reached) / self.share.clip(1e-7), thin)

    def inside(self, low: Array, high: Array) -> Array:
        """The part of each slice that lies between these levels, which have a row a draw."""
        start, end = self.levels[:, :-1, None], self.levels[:, 1:, None]
        overlap = np.minimum(end, high[:, None]) - np.maximum(start, low[:, None])
        return np.asarray(overlap.clip(0) / self.share[..., None].clip(1e-300))


@dataclass(frozen=True, eq=False)
class Pairs:
    x: Marginal
    y: Marginal
    mass: Array  # (draws, slices of x, slices of y)
    pile_weight: Array | None = None  # (draws, bands of y / x)

    @property
    def turned(self) -> "Pairs":
        return Pairs(self.y, self.x, self.mass.mT)

    def products(self, of_x: Array, of_y: Array) -> tuple[Array, Array, Array]:
        """Each pair of slices' part of the covariance, and the two variances."""
        down, across = self.mass.sum(2), self.mass.sum(1)
        a, b = (z - np.vecdot(z, w)[:, None] for z, w in [(of_x, down), (of_y, across)])
        variances = np.vecdot(a**2, down), np.vecdot(b**2, across)
        return self.mass * a[..., None] * b[:, None], *variances

    def correlation(self, of_x: Array, of_y: Array) -> Array:
        parts, first, second = self.products(of_x, of_y)
        return np.asarray(parts.sum((1, 2)) / np.sqrt(first * second))

    def slope(self, of_x: Array, of_y: Array) -> Array:
        parts, variance, _ = self.products(of_x, of_y)
        return np.asarray(parts.sum((1, 2)) / variance)

    def y_given(self, low: float, high: float, least_share: float = 0.0) -> Distribution:
        """Return the distribution of y where x lies from `low` to `high`, both included.

        It refuses a range that lies wholly in the outermost `least_share` of the values of x.
        """
        start, end = self.x.values.share_below(low), self.x.values.prob(-np.inf, high)
        # Half of the outermost slice is as far as the density follows the relation.
        first, last = np.maximum(np.median(self.x.share[:, [0, -1]], axis=0) / 2, least_share)
        place = f"at {low:g}" if low == high else f"from {low:g} to {high:g}"
        if self.x.values.discrete and np.ceil(low) > high:
            raise InputError(f"No values lie {place}, as they are counts. Give a whole number.")
        if np.median(end) < first or np.median(start) > 1 - last:
            raise InputError(
                f"The table shows hardly any values {place}, or further out. Give a range that "
                "reaches further into it."
            )
        if low == high and not (end - start).max() > 1e-9:
            z = special.ndtri(start.clip(LEVELS[0], LEVELS[-1]))
            start, end = special.ndtr(z - NEAR), special.ndtr(z + NEAR)
        weights = np.vecmat(self.x.inside(start, end)[..., 0], self.mass).cumsum(1)
        reached = zip(
            self.y.levels, np.pad(weights / weights[:, -1:], [(0, 0), (1, 0)]), strict=True
        )
        mass = np.diff([np.interp([0, *LEVELS[1:-1], 1], *points) for points in reached])
        found = Piecewise(
            self.y.quantiles, mass, np.zeros((1, mass.shape[1])), self.y.values.signed
        )
        return found.rounded() if self.y.values.discrete else found

    def shares(self, x_edges: Array, y_edges: Array) -> Array:
        """Of new cells, each of which holds its lower edges: (draws, bins of x, bins of y)."""
        x, y = (m.values.share_below(z) for m, z in [(self.x, x_edges), (self.y, y_edges)])
        rows, columns = self.x.inside(x[:, :-1], x[:, 1:]), self.y.inside(y[:, :-1], y[:, 1:])
        return np.asarray(rows.mT @ self.mass @ columns)

    def sample(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """New pairs, from the draws in turn."""
        found, shape = np.empty((2, size)), self.mass.shape[1:]
        for k, mass in enumerate(self.mass[:size]):
            columns = found[:, k :: len(self.mass)]
            slices = np.unravel_index(
                rng.choice(mass.size, columns.shape[1], p=mass.ravel() / mass.sum()), shape
            )
            for values, margin, at in zip(columns, (self.x, self.y), slices, strict=True):
                levels = margin.levels[k, at] + margin.share[k, at] * rng.random(len(at))
                values[:] = np.interp(levels, LEVELS, margin.quantiles[k])
        x, y = (
            z.round() if m.values.discrete else z
            for z, m in zip(found, (self.x, self.y), strict=True)
        )
        return x, y
