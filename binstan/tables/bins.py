"""A table as a model sees it: bins on the real line, cut to the values that can occur."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.tables import Table

INF = math.inf
MOST_ROWS = 200_000


@dataclass(frozen=True)
class Moments:
    """Rough moments from midpoints. They place starting values and weak priors, nothing else."""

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
    reason: str = ""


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
    atoms: tuple[float, ...] = ()  # exact values that have a probability, not a density

    @classmethod
    def of(
        cls,
        table: Table,
        discrete: bool,
        least: Limit,
        greatest: Limit,
        atoms: Sequence[float] = (),
    ) -> "Bins":
        counts = table.sample_counts()
        require_few(len(counts))
        lower, upper, start, end = table.lower, table.upper, least.value, greatest.value
        if discrete:
            first, last = table.integer_bounds()
            lower, upper, atoms = first - 0.5, last + 0.5, ()
            start, end = np.ceil(start) - 0.5, np.floor(end) + 0.5
        exact = lower == upper
        no_density = (upper == 0) & (start == 0) & (0 not in atoms)
        too_low = np.where(exact, (upper < start) | no_density, upper <= start)
        too_high = np.where(exact, lower > end, lower >= end)
        for outside, limit in [(too_low, least), (too_high, greatest)]:
            for row in np.flatnonzero(outside & (counts > 0))[:1]:
                raise InputError(
                    f"Row {table.labels[row]!r} holds {table.counts[row]:g}, but {limit.reason}"
                )
        rows = np.flatnonzero(~too_low & ~too_high)
        lower, upper = lower[rows].clip(start, end), upper[rows].clip(start, end)
        labels = tuple(table.labels[row] for row in rows)
        ends = float(start), float(end)
        bins = cls(lower, upper, counts[rows], labels, rows, discrete, *ends, tuple(atoms))
        # An open bin that now starts at a point mass comes after it.
        return bins.taken(np.lexsort((upper, lower))) if atoms else bins

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Bins":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        lower, upper, counts = (np.array(saved[n], float) for n in ("lower", "upper", "counts"))
        ends, atoms = (float(saved["start"]), float(saved["end"])), tuple(saved.get("atoms", ()))
        labels, rows = tuple(saved["labels"]), np.array(saved["rows"])
        return cls(lower, upper, counts, labels, rows, saved["discrete"], *ends, atoms)

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def n(self) -> float:
        return float(self.counts.sum())

    @property
    def signed(self) -> bool:
        return self.start + 0.5 * self.discrete < 0

    @property
    def is_atom(self) -> Array:
        return np.asarray((self.lower == self.upper) & (self.lower[:, None] == self.atoms).any(1))

    @property
    def exact(self) -> Array:
        """Which rows are single observations, whose likelihood is a density."""
        return np.asarray((self.lower == self.upper) & ~self.is_atom)

    @property
    def half_open(self) -> tuple[Array, Array]:
        """Bounds such that low < X <= high is the row: a point mass lies in its own row alone."""
        return (
            np.where(self.is_atom, np.nextafter(self.lower, -INF), self.lower),
            np.where(
                np.isin(self.upper, self.atoms) & ~self.is_atom,
                np.nextafter(self.upper, -INF),
                self.upper,
            ),
        )

    @property
    def overlap(self) -> bool:
        return bool((self.lower[1:] < self.upper[:-1]).any())

    @property
    def is_partition(self) -> bool:
        """Whether each value has one bin, so that the counts are multinomial."""
        return not self.overlap and not self.exact.any()

    def taken(self, positions: Array) -> "Bins":
        parts = {
            name: getattr(self, name)[positions] for name in ("lower", "upper", "counts", "rows")
        }
        return replace(self, labels=tuple(self.labels[k] for k in positions), **parts)

    def positions(self, rows: Array) -> Array:
        """Where these rows of the table lie among the bins."""
        order = np.argsort(self.rows)
        return order[np.searchsorted(self.rows[order], rows)]

    def of_rows(self, rows: Array) -> "Bins":
        return self.taken(self.positions(rows))

    def pooled(self) -> "Bins":
        """In order, with equal bins merged."""
        bounds = np.column_stack([self.lower, self.upper])
        _, first, same = np.unique(bounds, axis=0, return_index=True, return_inverse=True)
        return replace(self.taken(first), counts=np.bincount(same.ravel(), self.counts))

    def completed(self) -> "Bins":
        """A partition, with an empty bin for each range that the table does not list."""
        after, before = np.append(self.start, self.upper), np.append(self.lower, self.end)
        gaps = np.flatnonzero(after < before)
        labels = [*self.labels]
        for k in gaps[::-1]:
            labels.insert(k, f"{range_label(after[k], before[k], self.discrete)} (not listed)")
        return replace(
            self,
            lower=np.insert(self.lower, gaps, after[gaps]),
            upper=np.insert(self.upper, gaps, before[gaps]),
            counts=np.insert(self.counts, gaps, 0),
            rows=np.insert(self.rows, gaps, -1),
            labels=tuple(labels),
        )

    def cut_at(self, cuts: Array) -> "Bins":
        """Empty bins between these cuts, and one for each point mass."""
        edges = np.unique([self.start, *cuts, *self.atoms, self.end])
        lower, upper = np.sort([*edges[:-1], *self.atoms]), np.sort([*edges[1:], *self.atoms])
        labels = tuple(range_label(a, b, self.discrete) for a, b in zip(lower, upper, strict=True))
        counts, rows = np.zeros(len(lower)), np.zeros(len(lower), int)
        return replace(self, lower=lower, upper=upper, counts=counts, labels=labels, rows=rows)

    def holding(self, others: "Bins") -> Array:
        """For each of the others, the position of the bin in which it starts."""
        found = np.searchsorted(self.lower, others.lower, "right") - 1
        is_atom = self.is_atom[found - 1] & (self.lower[found - 1] == others.upper) & (found > 0)
        return np.asarray((found - is_atom).clip(0))

    def counting(self, others: "Bins") -> "Bins":
        """These bins with the counts of others, none of which crosses an edge."""
        return replace(self, counts=np.bincount(self.holding(others), others.counts, len(self)))

    def grouped(self) -> "Bins":
        """Exact values gathered into bins of about equal counts, for checks and plots."""
        groups = int(np.clip(2 * self.n**0.4, 2, 40))
        shares = np.cumsum(self.counts) / self.n
        last = np.unique(np.searchsorted(shares, np.arange(1, groups) / groups))
        last = last[last < len(self) - 1]
        return self.cut_at((self.lower[last] + self.lower[last + 1]) / 2).counting(self)

    def stan_bounds(self) -> tuple[Array, Array]:
        """Bounds as Stan takes them. The range of all possible values is one more bin, last."""
        inset = 0.5 * self.discrete
        return np.append(self.lower, self.start) + inset, np.append(self.upper, self.end) - inset

    @cached_property
    def possible_values(self) -> tuple[Array, Array]:
        """The least and the greatest value that each bin can hold."""
        lower, upper = self.stan_bounds()
        return lower[:-1], upper[:-1]

    def mean_bounds(self) -> tuple[float, float]:
        """Return the mean with all values at their bins' lower ends, and at their upper ends."""
        is_held = self.counts > 0
        least, most = (self.counts[is_held] @ x[is_held] / self.n for x in self.possible_values)
        return float(least), float(most)

    def quantile_bounds(self, low: float, high: float) -> tuple[float, float]:
        """Return the least quantile that the level `low` can have, and the greatest of `high`."""
        is_held = self.counts > 0
        least, most = (
            np.quantile(ends[is_held], level, weights=self.counts[is_held], method="inverted_cdf")
            for ends, level in zip(self.possible_values, np.clip([low, high], 0, 1), strict=True)
        )
        return float(least), float(most)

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
    def moments(self) -> Moments:
        lower, upper = self.closed_bounds
        weights = self.counts / self.n

        def of_midpoints(low: Array, high: Array, fallback: float) -> tuple[float, float]:
            middle = (low + high) / 2
            mean = float(weights @ middle)
            variance = weights @ ((middle - mean) ** 2 + (high - low) ** 2 / 12)
            return mean, math.sqrt(variance) or fallback

        center, spread = of_midpoints(lower, upper, abs(lower[0]) or 1.0)
        if self.discrete:
            center = max(center, 0.5 / self.n)
        top = np.where(upper > 0, upper, spread)
        logs = of_midpoints(np.log(np.where(lower > 0, lower, top / 5)), np.log(top), 1.0)
        return Moments(center, spread, *logs, self.start, self.end)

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


def point_masses(table: Table) -> tuple[float, ...]:
    """Exact values with a share of their own: zero, and any at the edge of a partition's bin."""
    exact, held = table.lower == table.upper, table.counts > 0
    values, lower, upper = table.lower[exact], table.lower[~exact], table.upper[~exact]
    others = table.lower[held & (table.upper != 0)]
    # Among raw values of both signs, zero is just another value.
    is_mass = (values == 0) & ((others >= 0) | (others == -INF)).all()
    if not (table.lower[1:] < table.upper[:-1])[np.isfinite(table.lower[:-1])].any():
        is_mass |= np.isin(values, lower) | np.isin(values, upper)
    return tuple(values[is_mass].tolist())


def require_few(rows: int) -> None:
    """Raise for a table with more distinct rows than a fit takes."""
    if rows > MOST_ROWS:
        raise InputError(
            f"The table has {rows:,} distinct rows; the limit is {MOST_ROWS:,}. "
            "Round the values, or bin them."
        )


def rebinned_labels(edges: Iterable[float], discrete: bool) -> list[str]:
    """Return the labels of new bins between these edges, each of which holds its lower edge."""
    cuts = [float(np.ceil(x)) - 0.5 if discrete else x for x in edges]
    return [range_label(low, high, discrete) for low, high in pairwise(cuts)]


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
