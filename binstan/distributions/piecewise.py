"""A quantile function known at many points: the curve model's, or a user's own program's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.distributions.base import INF, Distribution
from binstan.distributions.histogram import Histogram, whole_number_edges
from binstan.families.laws import Value

Function = Callable[[Array], Array]


def normal_tilt(z: Array) -> Array:
    """By how much the log of the normal density falls over each step of z."""
    return np.asarray(np.diff(z**2) / 2)


def two_points(tilt: Value) -> tuple[Array, Array]:
    """Points of (0, 1) with the mean and variance of the density exp(-tilt * u) there."""
    b = np.where(np.abs(tilt) < 1e-3, 1e-3, tilt)
    mean = np.where(np.abs(tilt) < 1e-3, 0.5 - np.divide(tilt, 12), 1 / b - 1 / np.expm1(b))
    sd = np.sqrt(1 / b**2 - 0.25 / np.sinh(b / 2) ** 2)
    return mean - sd, mean + sd


@dataclass(frozen=True, eq=False)
class Piecewise(Distribution):
    """Segments in order, each with its mass. One of no length is a point mass.

    Along a segment, u runs from 0 to 1 with the density exp(-tilt * u), and the value grows
    geometrically, or linearly from or across zero. A lognormal is nearly so at any step.
    """

    nodes: Array  # (draws, segments + 1), or one row for all draws
    mass: Array  # (draws, segments)
    tilt: Array  # the same, or one row for all draws
    signed: bool
    discrete = False

    @classmethod
    def apart(cls, ends: Array, mass: Array, tilt: Array, signed: bool) -> Self:
        """Return segments that need not touch, such as point masses. `ends` has a row for each."""
        gaps = range(1, len(ends))
        mass, tilt = np.insert(mass, gaps, 0, axis=1), np.insert(tilt, gaps, 0)
        return cls(ends.reshape(1, -1), mass, tilt[None], signed)

    def prob(self, low: Value, high: Value) -> Array:
        if np.ndim(low) == np.ndim(high) == 1:  # neighbouring bins share their edges
            edges, at = np.unique(np.append(low, high), return_inverse=True)
            tails = self._tails(edges)
            ends = [[x[:, side] for x in tails] for side in np.split(at, [np.size(low)])]
        else:
            ends = [list(self._tails(low)), list(self._tails(high))]
        (below_low, above_low), (below_high, above_high) = ends
        return np.where(below_low < 0.5, below_high - below_low, above_low - above_high).clip(0)

    def quantile(self, p: Value) -> Array:
        segment = _rank(self._below[:, 1:-1], np.nextafter(p, 0))
        mass, before, tilt = self._of(segment, self.mass, self._below, self.tilt)
        part = np.nan_to_num((p - before) / mass).clip(0, 1)
        u = part * special.exprel(-tilt)
        u = np.divide(-np.log1p(-tilt * u), tilt, out=u, where=np.abs(tilt * u) > 1e-9)
        return self._value(u.clip(0, 1), segment)

    def moment(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        power = np.asarray if k == 1 else np.square
        parts = self._parts_of_mean if k == 1 else self._parts(power)
        return self._up_to(power, parts, high) - self._up_to(power, parts, low)

    def variance(self) -> Array:
        first, second = self._points
        between = np.square((first + second) / 2 - self.mean)
        return _total(self._times_mass(between + np.square(second - first) / 4))

    def half_mean_difference(self) -> Array:
        first, second = self._points
        between = _dot(self._parts_of_mean, self._below[:, :-1] + self._below[:, 1:])
        between -= self.mean * self._below[:, -1:]
        return between + _dot(self.mass, self.mass, second - first) / np.sqrt(12)

    def mean_x_log_x(self) -> Array:
        return _total(self._parts(lambda x: special.xlogy(x, x)))

    def rounded(self) -> Histogram:
        """The values rounded to whole numbers: one by one in the bulk, by blocks beyond it."""
        typical = np.median(self.nodes, axis=0)
        steps = np.interp(np.arange(0, len(typical), 0.25), np.arange(len(typical)), typical)
        ends = np.floor([self.nodes[:, 0].min() - 0.5, self.nodes[:, -1].max() + 0.5]) + 0.5
        edges = np.union1d(np.floor(steps) + 0.5, whole_number_edges(*ends))
        return Histogram(edges, self.prob(edges[:-1], edges[1:]), True, self.signed)

    @cached_property
    def _below(self) -> Array:
        return _running_sums(self.mass)

    @cached_property
    def _above(self) -> Array:
        return _running_sums(self.mass[:, ::-1])[:, ::-1]

    @cached_property
    def growth(self) -> Array:
        """The log ratio of each segment's ends; zero where it is linear."""
        with np.errstate(all="ignore"):
            growth = np.log(self.nodes[:, 1:] / self.nodes[:, :-1])
        is_apart = (growth > -INF) & (growth < np.log(1e6))  # from zero, and on one side of it
        return np.where(is_apart, growth, 0)

    @cached_property
    def _points(self) -> list[Array]:
        return [self._value(u) for u in two_points(self.tilt)]

    @cached_property
    def _parts_of_mean(self) -> Array:
        return self._parts(np.asarray)

    def _parts(self, f: Function) -> Array:
        """E[f(X); X in the segment], for each segment."""
        first, second = self._points
        return self._times_mass((f(first) + f(second)) / 2)

    def _times_mass(self, values: Array) -> Array:
        """An empty segment gives nothing, even if it reaches infinity."""
        parts = self.mass * values
        return parts if np.isfinite(values).all() else np.where(self.mass > 0, parts, 0)

    def _of(self, segment: Array | None, *arrays: Array) -> list[Array]:
        return [a if segment is None else a[np.arange(len(a))[:, None], segment] for a in arrays]

    def _value(self, u: Array, segment: Array | None = None) -> Array:
        start, end, growth = self._of(segment, self.nodes[:, :-1], self.nodes[:, 1:], self.growth)
        values, is_linear = start * np.exp(u * growth), growth == 0
        return np.where(is_linear, start + u * (end - start), values) if is_linear.any() else values

    @np.errstate(all="ignore")
    def _place(self, x: Value) -> tuple[Array, Array, Array]:
        """The segment of x, its u there, and the mass of that segment up to it."""
        segment = _rank(self.nodes[:, 1:-1], x)
        start, end = self._of(segment, self.nodes[:, :-1], self.nodes[:, 1:])
        growth, mass, tilt = self._of(segment, self.growth, self.mass, self.tilt)
        u = np.where(growth == 0, (x - start) / (end - start), np.log(x / start) / growth)
        u = np.where(x >= end, 1.0, np.where(x <= start, 0.0, u))
        return segment, u, mass * u * special.exprel(-tilt * u) / special.exprel(-tilt)

    def _tails(self, x: Value) -> tuple[Array, Array]:
        segment, _, part = self._place(x)
        mass, below, above = self._of(segment, self.mass, self._below, self._above[:, 1:])
        return below + part, above + (mass - part)

    def _up_to(self, f: Function, parts: Array, x: Value) -> Array:
        """E[f(X); X <= x], given the segments' parts of the whole."""
        if np.ndim(x) == 0 and np.isinf(x):
            return _total(parts if x > 0 else parts[:, :0])
        segment, u, part = self._place(x)
        before, tilt = self._of(segment, _running_sums(parts), self.tilt)
        first, second = (f(self._value(u * point, segment)) for point in two_points(tilt * u))
        return np.asarray(before + part * (first + second) / 2)


class Piled(Piecewise):
    """With point masses on both limits, which belong to the bins that end there."""

    def log_prob(self, low: Array, high: Array) -> Array:
        return super().log_prob(np.where((low <= self.nodes[0, 0]) & (low < high), -INF, low), high)

    def just_under(self, x: Value) -> Value:
        return super().just_under(np.where(x == self.nodes[0, -1], INF, x)[()])


def _total(parts: Array) -> Array:
    return np.asarray(parts.sum(1, keepdims=True))


def _dot(*factors: Array) -> Array:
    """For each draw, the sum of the products."""
    return np.asarray(np.einsum(",".join(["ds"] * len(factors)) + "->d", *factors)[:, None])


def _running_sums(parts: Array) -> Array:
    """From zero."""
    return np.cumulative_sum(parts, axis=1, include_initial=True)


def _rank(ordered: Array, x: Value) -> Array:
    """For each draw, how many of its ordered values are at most each x."""
    x = np.atleast_2d(x)
    if len(x) > 1 or x.size == 1:
        return np.column_stack([(ordered <= column[:, None]).sum(1) for column in x.T])
    # The same x for all draws: find each value's place among them, and count the places.
    order, places = np.argsort(x[0]), x.shape[1] + 1
    passed = np.searchsorted(x[0, order], ordered) + places * np.arange(len(ordered))[:, None]
    counts = np.bincount(passed.ravel(), minlength=places * len(ordered)).reshape(-1, places)
    return np.asarray(counts.cumsum(1)[:, np.argsort(order)])
