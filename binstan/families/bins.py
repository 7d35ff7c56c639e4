"""A table as a model sees it: bins on the real line, cut to the values that can occur."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from binstan.arrays import Array
from binstan.errors import InputError
from binstan.tables import Table

INF = math.inf


@dataclass(frozen=True)
class Sketch:
    """Rough sizes from midpoints. They place starting values and weak priors, nothing else."""

    center: float
    spread: float
    log_center: float
    log_spread: float
    start: float
    end: float

    @property
    def typical(self) -> float:
        return math.exp(self.log_center)


@dataclass(frozen=True)
class Limit:
    """The least or greatest value that can occur, and why, for the error message."""

    value: float
    reason: str


@dataclass(frozen=True, eq=False)
class Bins:
    """Counts in ranges. For counts, the whole number k is the range k - 1/2 to k + 1/2."""

    lower: Array
    upper: Array
    counts: Array
    labels: tuple[str, ...]
    rows: Array  # each bin's row in the table; -1 for a range that the table does not list
    discrete: bool
    start: float  # all values lie between start and end
    end: float

    @classmethod
    def of(
        cls, table: Table, discrete: bool, least: Limit, greatest: Limit, piles: bool = False
    ) -> "Bins":
        """With `piles`, an exact value at the edge of a bin becomes a thin bin of its own."""
        counts = table.sample_counts()
        lower, upper, start, end = table.lower, table.upper, least.value, greatest.value
        if discrete:
            first, last = table.integer_bounds()
            lower, upper = first - 0.5, last + 0.5
            start, end = np.ceil(start) - 0.5, np.floor(end) + 0.5
        elif piles:
            lower, upper = with_thin_bins(lower, upper)
        exact = lower == upper
        too_low = np.where(exact, (upper < start) | ((upper == 0) & (start == 0)), upper <= start)
        too_high = np.where(exact, lower > end, lower >= end)
        for outside, limit in [(too_low, least), (too_high, greatest)]:
            for row in np.flatnonzero(outside & (counts > 0))[:1]:
                raise InputError(
                    f"Row {table.labels[row]!r} holds {table.counts[row]:g}, but {limit.reason}"
                )
        rows = np.flatnonzero(~too_low & ~too_high)
        lower, upper = lower[rows].clip(start, end), upper[rows].clip(start, end)
        labels = tuple(table.labels[row] for row in rows)
        return cls(lower, upper, counts[rows], labels, rows, discrete, float(start), float(end))

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def n(self) -> float:
        return float(self.counts.sum())

    @property
    def exact(self) -> Array:
        return np.asarray(self.lower == self.upper)

    @property
    def overlap(self) -> bool:
        return bool((self.lower[1:] < self.upper[:-1]).any())

    @property
    def is_partition(self) -> bool:
        """Whether each value has one bin, so that the counts are multinomial."""
        return not self.overlap and not self.exact.any()

    @property
    def edges(self) -> Array:
        """Of bins that are `completed`."""
        return np.append(self.lower, self.upper[-1])

    def taken(self, positions: Array) -> "Bins":
        parts = {
            name: getattr(self, name)[positions] for name in ("lower", "upper", "counts", "rows")
        }
        return replace(self, labels=tuple(self.labels[k] for k in positions), **parts)

    def of_rows(self, rows: Array) -> "Bins":
        """The bins of these rows of the table."""
        order = np.argsort(self.rows)
        return self.taken(order[np.searchsorted(self.rows[order], rows)])

    def pooled(self) -> "Bins":
        """In order, with equal bins merged."""
        bounds = np.column_stack([self.lower, self.upper])
        _, first, same = np.unique(bounds, axis=0, return_index=True, return_inverse=True)
        return replace(self.taken(first), counts=np.bincount(same.ravel(), self.counts))

    def completed(self) -> "Bins":
        """A partition, with an empty bin for each range that the table does not list."""
        edges = np.unique([self.start, *self.lower, *self.upper, self.end])
        if len(edges) == len(self) + 1:
            return self
        listed = np.searchsorted(edges, self.lower)
        counts, rows = np.zeros(len(edges) - 1), np.full(len(edges) - 1, -1)
        counts[listed], rows[listed] = self.counts, self.rows
        names = dict(zip(listed, self.labels, strict=True))
        labels = tuple(
            names.get(i) or f"{range_label(edges[i], edges[i + 1], self.discrete)} (not listed)"
            for i in range(len(counts))
        )
        return replace(
            self, lower=edges[:-1], upper=edges[1:], counts=counts, labels=labels, rows=rows
        )

    def grouped(self) -> "Bins":
        """Exact values gathered into bins of about equal counts, for checks and plots."""
        groups = int(np.clip(2 * self.n**0.4, 2, 40))
        shares = np.cumsum(self.counts) / self.n
        last = np.unique(np.searchsorted(shares, np.arange(1, groups) / groups))
        last = last[last < len(self) - 1]
        edges = np.array([self.start, *(self.lower[last] + self.lower[last + 1]) / 2, self.end])
        counts = np.add.reduceat(self.counts, np.append(0, last + 1))
        labels = tuple(range_label(a, b, False) for a, b in pairwise(edges))
        rows = np.zeros(len(counts), int)
        return replace(
            self, lower=edges[:-1], upper=edges[1:], counts=counts, labels=labels, rows=rows
        )

    def stan_bounds(self) -> tuple[Array, Array]:
        """Bounds as Stan takes them. The range of all possible values is one more bin, last."""
        inset = 0.5 * self.discrete
        return np.append(self.lower, self.start) + inset, np.append(self.upper, self.end) - inset

    @cached_property
    def closed_bounds(self) -> tuple[Array, Array]:
        """Bounds, with each open bin as wide as the bin beside it."""
        widths = self.upper - self.lower
        known = widths[np.isfinite(widths) & (widths > 0)]
        if not known.size:
            sizes = np.abs([*self.lower, *self.upper])
            known = np.array([sizes[np.isfinite(sizes)].max(initial=0.0) or 1.0])
        lower = np.where(self.lower > -INF, self.lower, np.minimum(self.upper, 1e300) - known[0])
        lower = np.where(lower > 1e299, 0.0, lower)  # one bin, open at both ends
        return lower, np.where(self.upper < INF, self.upper, lower + known[-1])

    @cached_property
    def sketch(self) -> Sketch:
        lower, upper = self.closed_bounds
        weights = self.counts / self.n

        def moments(low: Array, high: Array, fallback: float) -> tuple[float, float]:
            middle = (low + high) / 2
            mean = float(weights @ middle)
            variance = weights @ ((middle - mean) ** 2 + (high - low) ** 2 / 12)
            return mean, math.sqrt(variance) or fallback

        center, spread = moments(lower, upper, abs(lower[0]) or 1.0)
        if self.discrete:
            center = max(center, 0.5 / self.n)
        top = np.where(upper > 0, upper, spread)
        logs = moments(np.log(np.where(lower > 0, lower, top / 5)), np.log(top), 1.0)
        return Sketch(center, spread, *logs, self.start, self.end)

    def determines(self, parameters: int) -> bool:
        """Whether the occupied bins give the likelihood a peak in this many parameters."""
        held = self.counts > 0
        lower, upper = self.lower[held], self.upper[held]
        if (lower == self.start).all() or (upper == self.end).all():
            return bool((lower == upper).all()) and parameters <= 1
        if parameters <= 1:
            return True
        if ((lower == self.start) | (upper == self.end)).all() and not self.overlap:
            return False  # only the two end bins: the spread runs off to infinity
        cuts = np.unique([*lower, *upper])
        inner = (cuts > lower.min()) & (cuts < upper.max())
        return int((inner | np.isin(cuts, lower[lower == upper])).sum()) >= parameters


def with_thin_bins(lower: Array, upper: Array) -> tuple[Array, Array]:
    widths = upper - lower
    closed = widths[np.isfinite(widths) & (widths > 0)]
    if not closed.size:
        return lower, upper
    thin = 1e-4 * closed.min()
    new_lower, new_upper = lower.copy(), upper.copy()
    for row in np.flatnonzero(widths == 0):
        if row + 1 < len(lower) and lower[row + 1] == lower[row] < upper[row + 1]:
            new_upper[row] = new_lower[row + 1] = lower[row] + thin
        elif row > 0 and upper[row - 1] == lower[row]:
            new_upper[row - 1] = new_lower[row] = lower[row] - thin
    return new_lower, new_upper


def range_label(low: float, high: float, discrete: bool) -> str:
    if discrete:
        low, high = low + 0.5, high - 0.5
        if low == high:
            return f"{low:,.10g}"
    if high == INF:
        return f"{low:,.10g} or more" if discrete else f"over {low:,.6g}"
    if low == -INF:
        return f"under {high:,.6g}"
    return f"{low:,.10g} to {high:,.10g}"
