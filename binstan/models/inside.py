"""The flexible model between the edges: each bin's share, and where its values lie.

Inside a bin the family gives the shape, and a `tilt` leans it towards one end by shifting the log
odds of its cumulative shares. In an open top bin of continuous values, the tilt is instead the log
of a factor on each value's excess over the edge. No table can settle either, so their uncertainty
stays however large the counts.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import special

from binstan.arrays import Array
from binstan.distributions import Distribution, Histogram, Tail, parametric
from binstan.distributions.histogram import whole_number_edges
from binstan.families import Law
from binstan.models.departures import (
    OPEN_BIN_SD,
    bottom_bin_shape,
    closing_excess,
    open_bin_prior,
    roughness,
    tilt_prior,
)
from binstan.models.model import Model

# Neighbouring bins depart from a family together, which the Dirichlet does not know. So kappa
# overstates what the family says of sums over bins, such as the mean, by about such a run's length.
DISCOUNT = 4
# Where the family changes fastest, cells end at these of its quantiles.
CELL_LEVELS = special.ndtr(1.7 * special.ndtri(np.linspace(0, 1, 66)[1:-1]))


@dataclass(frozen=True)
class Inside:
    """The draws of one base family."""

    model: Model
    theta: Array

    @cached_property
    def law(self) -> Law:
        return self.model.law(self.theta)

    @property
    def has_tail(self) -> bool:
        bins = self.model.bins
        return bool(bins.end == np.inf and not bins.discrete and bins.rows[-1] >= 0)

    @cached_property
    def tail(self) -> Distribution:
        return parametric(self.law, self.model.bins.lower[-1], np.inf)

    def draw(self, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Shares and tilts, and the prior sd of each tilt; all (draws, bins)."""
        bins, kappa = self.model.bins, self.theta[:, -1:]
        expected = self.law.cell_probs(bins.edges)
        expected = np.nan_to_num(expected / expected.sum(1, keepdims=True)).clip(1e-300)
        alpha = kappa / DISCOUNT * expected + bins.counts
        shares = rng.standard_gamma(alpha) + 1e-300
        shares /= shares.sum(1, keepdims=True)
        if self.has_tail:  # where the family has run out of digits, it has no tail to lend
            shares[:, -1] *= expected[:, -1] > 1e-290
        typical = expected.mean(0)
        rough = roughness(bins.counts, typical)
        center, sd = tilt_prior(bins, alpha / expected, shares.mean(0))
        for end, is_open in [(0, bins.start == -np.inf), (-1, bins.end == np.inf)]:
            if is_open:
                outwards = 1 if end else -1
                prior = open_bin_prior(bins.counts[::outwards], typical[::outwards], rough)
                # A tilt moves the mean excess half as much as a stretch does.
                size = 1 if end and self.has_tail else 2
                center[:, end], sd[:, end] = size * outwards * prior[0], size * prior[1]
        if self.has_tail and (excess := closing_excess(bins, rough)) < np.inf:
            # A body may also run out before a long tail begins, so meet the family halfway.
            gap = np.log(excess / (self.tail.mean[:, 0] - bins.lower[-1])) - center[:, -1]
            center[:, -1] += np.where(np.isfinite(gap), gap / 2, 0.0)
        sd[:, 0] = np.hypot(sd[:, 0], OPEN_BIN_SD * bottom_bin_shape(bins)[0])
        # A table that zigzags between its bins does so inside them too.
        sd = np.sqrt(sd**2 + np.minimum((rough - 1) / (bins.counts + 1), 1))
        return shares, center + sd * rng.standard_normal(sd.shape), sd

    def distribution(self, shares: Array, tilts: Array) -> Distribution:
        edges, owner = self.cells
        reached = self._reached(tilts)
        mass = np.diff(reached, prepend=0.0)
        first = np.append(True, np.diff(owner) > 0)
        mass[:, first] = reached[:, first]
        mass *= shares[:, owner]
        if not self.has_tail:
            return Histogram(edges, mass, self.model.bins.discrete)
        tail = Tail(self.tail, edges[-1], np.exp(tilts[:, -1:]))
        return Histogram(edges, mass, False, tail, shares[:, -1:])

    def bin_means(self, tilts: Array) -> tuple[Array, Array]:
        """The mean inside each bin, and its derivative in the tilt."""
        edges, owner = self.cells
        middles = (edges[:-1] + edges[1:]) / 2
        last = np.append(np.diff(owner) > 0, True)
        # Summation by parts: the last cell's middle, less each step times the share before it.
        steps = np.where(last, 0.0, np.diff(middles, append=0.0))
        reached = self._reached(tilts)
        starts = np.flatnonzero(np.roll(last, 1))
        means = middles[last] - np.add.reduceat(reached * steps, starts, axis=1)
        slopes = np.add.reduceat(reached * (1 - reached) * steps, starts, axis=1)
        if not self.has_tail:
            return means, slopes
        excess = np.nan_to_num(self.tail.mean - edges[-1], posinf=np.inf) * np.exp(tilts[:, -1:])
        return np.hstack([means, edges[-1] + excess]), np.hstack([slopes, excess])

    def _reached(self, tilts: Array) -> Array:
        """The share of its bin that lies up to the end of each cell."""
        before = self._family_reached
        return np.asarray(before / (before + (1 - before) * np.exp(tilts)[:, self.cells[1]]))

    @cached_property
    def _family_reached(self) -> Array:
        edges, owner = self.cells
        mass = self.law.cell_probs(edges) + 1e-300 * np.diff(edges) / np.ptp(edges)
        bounds = np.searchsorted(owner, np.arange(owner[-1] + 2))
        reached = np.empty_like(mass)
        for first, stop in pairwise(bounds):
            running = mass[:, first:stop].cumsum(1)
            reached[:, first:stop] = running / running[:, -1:]
        weight, power = bottom_bin_shape(self.model.bins)
        if weight:
            ends, bottom = edges[1 : bounds[1] + 1], reached[:, : bounds[1]]
            bottom += weight * ((ends / ends[-1]) ** power - bottom)
        return reached

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        """Edges of the cells that divide the bins, short of the tail, and each cell's bin."""
        bins = self.model.bins
        lower, upper = (bounds.copy() for bounds in bins.closed_bounds)
        # A range that the table does not list reaches one bin's width; a listed one, the family's.
        if bins.start == -np.inf and bins.rows[0] >= 0:
            lowest = parametric(self.law, -np.inf, upper[0]).quantile(1e-4)
            lower[0] = np.fmin(
                np.nanquantile(np.where(np.isinf(lowest), np.nan, lowest), 0.01), lower[0]
            )
        if bins.discrete and bins.end == np.inf and bins.rows[-1] >= 0:
            upper[-1] = np.fmax(np.quantile(self.tail.quantile(1 - 1e-6), 0.99) + 0.5, upper[-1])
        if self.has_tail:
            lower, upper = lower[:-1], upper[:-1]
        if bins.discrete:
            pieces = [whole_number_edges(*bounds) for bounds in zip(lower, upper, strict=True)]
        else:
            typical = self.model.law(np.median(self.theta, axis=0, keepdims=True))
            marks = parametric(typical, bins.start, bins.end).quantile(CELL_LEVELS)[0]
            parts = max(3, 48 // len(bins))
            pieces = [_divide(*bounds, parts, marks) for bounds in zip(lower, upper, strict=True)]
        owner = np.repeat(np.arange(len(pieces)), [len(piece) - 1 for piece in pieces])
        return np.concatenate([piece[:-1] for piece in pieces] + [upper[-1:]]), owner


def _divide(low: float, high: float, parts: int, marks: Array) -> Array:
    """Equal parts, or equal ratios in a bin that spans multiples; finer where marks crowd."""
    if low > 0 and high > 2 * low:
        edges = np.geomspace(low, high, max(parts, min(int(6 * np.log(high / low)), 40)) + 1)
    else:
        edges = low + (high - low) * np.arange(parts + 1) / parts
        edges[-1] = high
    inside = marks[(marks > low) & (marks < high)]
    is_coarse = len(inside) > 2 * parts or high - low > np.ptp(marks) / 2
    return np.union1d(edges, inside) if is_coarse else edges
