"""What the draws of format 1's default model mean. Nothing fits that model any more.

The shares of the bins were a Dirichlet around one of several families, worth kappa observations.
Inside a bin the family gave the shape, and a tilt shifted the log odds of its cumulative shares. In
an open top bin the tilt was the log of a factor on the excess over the edge.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import special

from binstan.common.arrays import Array, Draws
from binstan.distributions import Distribution, Histogram, Interleaved, parametric
from binstan.distributions.histogram import whole_number_edges
from binstan.families import Law
from binstan.models.average import AverageModel
from binstan.models.base import Description
from binstan.models.family import FamilyModel
from binstan.runs.migrations.tailed import Tail, Tailed
from binstan.tables.bins import Bins

CELL_LEVELS = special.ndtr(1.7 * special.ndtri(np.linspace(0, 1, 66)[1:-1]))


class DirichletModel(AverageModel):
    """Its draws are `model`, `theta` with kappa last, and each bin's `share` and `tilt`."""

    name = "dirichlet"

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        """It followed the table, and its saved status says whether that determined it."""
        found = super().describe(draws, use_prior)
        title = found.title.replace("Average of families", "Flexible model of release 0.1")
        return replace(found, title=title, free_parameters=None, undetermined="")

    def parameters(self, draws: Draws) -> Draws:
        [model, *_], theta = self.models, draws["theta"]
        slots = model.slots | {"kappa": -1}
        return {name: theta[:, slots[name]] for name in model.priors if self.options.family}

    def distribution(self, draws: Draws) -> Distribution:
        return Interleaved(
            [(rows, _drawn(model, its_draws)) for model, rows, its_draws in self.parts(draws)]
        )

    def smoothed(self, draws: Draws) -> Distribution:
        return self.distribution(draws)

    def log_probs(self, draws: Draws, bins: Bins) -> Array:
        return np.asarray(np.log(draws["share"][:, self.bins.holding(bins)]))

    def left_out(self, draws: Draws, bins: Bins) -> Array:
        """With the shares integrated out."""
        log_p = np.empty((len(draws["theta"]), len(bins)))
        for model, rows, its_draws in self.parts(draws):
            family = parametric(_law(model, its_draws["theta"]), self.bins.start, self.bins.end)
            log_p[rows] = family.log_prob(bins.lower, bins.upper)
        kappa, one = draws["theta"][:, -1:], np.minimum(bins.counts, 1)
        log_alpha = np.logaddexp(np.log(kappa) + log_p, np.log(bins.counts - one))
        return np.asarray(log_alpha - np.log(kappa + self.bins.n - one))

    def log_prior(self, draws: Draws) -> Array:
        total = np.zeros(len(draws["theta"]))
        for model, rows, its_draws in self.parts(draws):
            for name, prior in model.priors.items():
                total[rows] += prior.log_density(
                    its_draws["theta"][:, (model.slots | {"kappa": -1})[name]]
                )
        return total


def _law(model: FamilyModel, theta: Array) -> Law:
    return model.family.law(*theta.T[: len(model.settings) - 1, :, None])


def _drawn(model: FamilyModel, draws: Draws) -> Distribution:
    bins, law, shares, tilts = (
        model.bins,
        _law(model, draws["theta"]),
        draws["share"],
        draws["tilt"],
    )
    has_tail = bool(bins.end == np.inf and not bins.discrete and bins.rows[-1] >= 0)
    edges, owner = _cells(model, draws["theta"], has_tail)
    before = _reached(bins, law, edges, owner)
    reached = before / (before + (1 - before) * np.exp(tilts)[:, owner])
    mass, first = np.diff(reached, prepend=0.0), np.append(True, np.diff(owner) > 0)
    mass[:, first] = reached[:, first]
    body = Histogram(edges, mass * shares[:, owner], bins.discrete, bins.signed)
    if not has_tail:
        return body
    tail = Tail(parametric(law, bins.lower[-1], np.inf), edges[-1], np.exp(tilts[:, -1:]))
    return Tailed(body, tail, shares[:, -1:], bins.signed)


def _reached(bins: Bins, law: Law, edges: Array, owner: Array) -> Array:
    """The share of its bin that lies up to the end of each cell, before the tilt."""
    mass = law.prob(edges[:-1], edges[1:]) + 1e-300 * np.diff(edges) / np.ptp(edges)
    bounds, reached = np.searchsorted(owner, np.arange(owner[-1] + 2)), np.empty_like(mass)
    for first, stop in pairwise(bounds):
        running = mass[:, first:stop].cumsum(1)
        reached[:, first:stop] = running / running[:, -1:]
    if bins.start == 0 and bins.rows[0] >= 0 and len(bins) >= 3:  # partly a power law
        first, second = bins.counts[:2] + 0.5
        power = np.log1p(second / first) / np.log(bins.upper[1] / bins.upper[0])
        weight = max(1 - 2 * bins.counts[0] / bins.n, 0) * np.clip(2 - power / 3, 0, 1)
        ends, bottom = edges[1 : bounds[1] + 1], reached[:, : bounds[1]]
        bottom += (
            weight * ((ends / ends[-1]) ** max(0.8 * power, min(power, 1)) - bottom)
            if weight
            else 0
        )
    return reached


def _cells(model: FamilyModel, theta: Array, has_tail: bool) -> tuple[Array, Array]:
    """Edges of the cells that divide the bins, short of the tail, and each cell's bin."""
    bins, law = model.bins, _law(model, theta)
    lower, upper = (bounds.copy() for bounds in bins.closed_bounds)
    # A range that the table does not list reaches one bin's width; a listed one, the family's.
    if bins.start == -np.inf and bins.rows[0] >= 0:
        lowest = parametric(law, -np.inf, upper[0]).quantile(1e-4)
        lower[0] = np.fmin(
            np.nanquantile(np.where(np.isinf(lowest), np.nan, lowest), 0.01), lower[0]
        )
    if bins.discrete and bins.end == np.inf and bins.rows[-1] >= 0:
        upper[-1] = np.fmax(
            np.quantile(parametric(law, lower[-1], np.inf).quantile(1 - 1e-6), 0.99) + 0.5,
            upper[-1],
        )
    if has_tail:
        lower, upper = lower[:-1], upper[:-1]
    if bins.discrete:
        pieces = [whole_number_edges(*bounds) for bounds in zip(lower, upper, strict=True)]
    else:
        typical = _law(model, np.median(theta, axis=0, keepdims=True))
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
