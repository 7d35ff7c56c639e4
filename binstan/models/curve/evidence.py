"""Published figures as terms of the likelihood. Each is linear in the masses of the pieces.

A mean, a share and a quantile are exactly so. The others, such as a Gini, are replaced by their
tangents at a reference distribution, which a first fit supplies.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.common.names import Name
from binstan.distributions import Distribution
from binstan.distributions.named import evaluate
from binstan.models.curve.known import Known, last_digit
from binstan.models.curve.pieces import CellLayout, Pieces
from binstan.tables.figures import Figure

LINEAR = ("mean", "median", "q", "share_below", "share_above", "count", "layer", "poverty_gap")
NUDGE = 1e-8  # of the mass, moved to one piece to find its influence
# The values that a sample is expected to have beyond a point. Its usual noise comes from those
# under the first point. Its figures follow those under the second: one far value can make a mean.
# Any farther out, a few draws of the first fit would decide where that point lies.
SELDOM, HARDLY_EVER = 0.3, 0.01
VAGUE = 2  # times the standard error that the table implies: such a figure is not its own
CONFLICT = 0.002  # a p-value under this, for all figures together, contradicts the table


class LinearFigure(NamedTuple):
    """The figure is influence @ masses."""

    label: str
    value: float
    influence: Array
    rounding: float  # as an sd
    se: float
    side: int
    source: str  # "sample" for the table's answers, "other sample" or "population"


@dataclass(frozen=True, eq=False)
class Evidence:
    labels: list[str]
    values: Array
    of_sample: Array  # (figures, pieces), as in stan/models/curve.stan
    of_population: Array
    outlying: Array  # what winsorising took from `of_sample`
    errors: Array
    shortfall: Array  # an error too, so that an impossible figure cannot stall the fit
    sides: Array
    tilt: Array  # of the pieces, as the influences take it
    is_exact: bool  # whether no figure needed a tangent
    sharp: list[str]  # the labels of the sample's figures that are about as exact as it is
    bounds_far_values: bool  # whether a figure that is not vague sums the farthest values

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, known: Known, layout: CellLayout, pieces: Pieces, reference: Array) -> Self:
        observed, tilt = layout.counts / layout.rows.n, pieces.tilt(reference)
        if known.has_sample:
            reference = reference * (observed / pieces.shares(reference))[pieces.cell]
        nudged = np.vstack([reference, (1 - NUDGE) * reference + NUDGE * np.eye(len(reference))])
        near = pieces.distribution(nudged, tilt)
        terms = [term for x in known.figures for term in _terms(x, known, near)]
        terms += _bin_means(known, layout, pieces, near)
        labels, values, influence, rounding, se, sides, sources = map(
            np.array, zip(*terms, strict=True)
        )
        usual = _winsorised(influence, reference, SELDOM / known.size)
        in_sample = _winsorised(influence, reference, HARDLY_EVER / known.size)
        sampling = np.atleast_2d(np.cov(usual, aweights=reference, ddof=0)) / known.size
        is_sample = sources == "sample"
        # A standard error repeats the sample's own, which the counts already bring.
        extra = np.where(sources == "population", se**2, (se**2 - sampling.diagonal()).clip(0))
        of_sample = is_sample[:, None] * in_sample * observed[pieces.cell]
        ends = [
            f.reduceat(of_sample, pieces.first[:-1], 1).sum(1) for f in (np.minimum, np.maximum)
        ]
        short = np.maximum((ends[0] - values) * (sides <= 0), (values - ends[1]) * (sides >= 0))
        short = is_sample * short.clip(0)  # what no values inside the bins can make up
        units = np.sqrt(sampling.diagonal() * known.size + rounding**2 + extra + short**2).clip(
            1e-300
        )
        errors = sampling * np.outer(*[sources == "other sample"] * 2)
        errors += np.diag(rounding**2 + extra + (1e-5 * units) ** 2)
        # A vague figure says nothing of values that a sample 100 times as exact would lack.
        tails = SELDOM / (100 * known.size * sampling.diagonal() / errors.diagonal()).clip(100)
        of_population = np.vstack(
            [_winsorised(x[None], reference, p) for x, p in zip(influence, tails, strict=True)]
        )
        of_population = np.where(se[:, None] > 0, of_population, influence)
        is_sharp = se**2 <= VAGUE**2 * sampling.diagonal()
        is_summed = np.abs(influence[:, -1] - influence[:, -2]) > 1e-3 * units
        return cls(
            labels.tolist(),
            values / units,
            of_sample / units[:, None],
            ~is_sample[:, None] * of_population / units[:, None],
            is_sample[:, None] * (influence - in_sample) * observed[pieces.cell] / units[:, None],
            errors / np.outer(units, units),
            short / units,
            sides,
            tilt,
            all(x.quantity.kind in LINEAR and not x.quantity.of for x in known.figures),
            labels[is_sample & is_sharp].tolist(),
            bool((is_summed & is_sharp).any()),
        )

    def stan_data(self) -> dict[str, Any]:
        bounds = np.flatnonzero(self.sides)
        data = {
            "J": len(self.values),
            "figures": self.values,
            "of_sample": self.of_sample,
            "of_population": self.of_population,
            "errors": self.errors + np.diag(self.shortfall**2),
            "B": len(bounds),
            "sides": 0.1 * np.diag(self.sides)[:, bounds],
        }
        if self.of_population.any():
            data["free_shares"] = 1
        if self.bounds_far_values:  # it settles the weight of the tail
            data["pareto_chance"] = 0.0
        return data

    def conflicts(self, part: Array, mass: Array, pieces: Pieces, counts: Array) -> list[str]:
        """The figures that these draws, with the figures' noise, would hardly ever give."""
        found = part @ (self.of_sample + self.outlying).T + mass @ self.of_population.T
        typical, weights = np.median(part, axis=0), 1 / (counts[pieces.cell] + 1e-9)
        typical /= pieces.shares(typical)[pieces.cell]
        centred = self.of_sample - pieces.shares(self.of_sample * typical)[:, pieces.cell]
        sds = np.sqrt(self.errors.diagonal() + centred**2 @ (typical * weights))
        under = special.ndtr((self.values - found) / sds).mean(0)
        least = CONFLICT / 2 / len(under)
        is_odd = ((under < least) & (self.sides <= 0)) | ((1 - under < least) & (self.sides >= 0))
        return list(dict.fromkeys(np.array(self.labels)[is_odd].tolist()))


def no_evidence(pieces: Pieces) -> dict[str, Any]:
    effects = dict.fromkeys(["of_sample", "of_population"], np.empty((0, len(pieces.cell))))
    empty = dict.fromkeys(["errors", "sides"], np.empty((0, 0)))
    return {"J": 0, "B": 0, "figures": np.empty(0), **effects, **empty}


def _influence(values: Array) -> Array:
    """From a quantity at the reference and at its nudged copies."""
    return np.asarray(values[0, 0] + (values[1:, 0] - values[0, 0]) / NUDGE)


def _terms(figure: Figure, known: Known, near: Distribution) -> Iterator[LinearFigure]:
    name, value, side = figure.quantity, figure.value, figure.side
    source = "sample" if known.has_sample else "other sample"
    if figure.name in known.independent or not (
        known.rows.overlap or figure.sampled or known.has_sample
    ):
        source = "population"
    rounding, se = figure.step / np.sqrt(12), figure.se
    if name.kind == "sd":  # its square is nearly linear
        influence, scale = _influence(near.variance()), 2 * value
        yield LinearFigure(
            str(figure), value**2, influence, scale * rounding, scale * se, side, source
        )
    elif not name.level:
        yield LinearFigure(
            str(figure), value, _influence(evaluate(name, near)), rounding, se, side, source
        )
    elif near.discrete and not se:  # less than the level lies under it, and no less up to it
        for edge, bound in [(value - 0.5, -1), (value + 0.5, 1)]:
            if bound * side <= 0:
                below = _influence(near.prob(-np.inf, edge))
                yield LinearFigure(str(figure), name.level, below, 0, 0, bound, source)
    else:  # a quantile says what share lies under it
        reach = max(rounding, se, 1e-6 * abs(value), 1e-300)
        density = near.prob(value - reach, value + reach)[0, 0] / (2 * reach)
        below = _influence(near.prob(-np.inf, value))
        yield LinearFigure(
            str(figure), name.level, below, density * rounding, density * se, -side, source
        )


def _bin_means(
    known: Known, layout: CellLayout, pieces: Pieces, near: Distribution
) -> list[LinearFigure]:
    """Of each cell whose rows all have one, and whose values can differ."""
    if known.bin_means is None:
        return []
    rows, cell, counts = known.rows, layout.held[0], layout.counts
    totals = np.where(rows.counts > 0, known.bin_means * rows.counts, 0)
    means, values = (
        np.bincount(cell, totals, len(counts)) / counts,
        _influence(evaluate(Name("mean"), near)),
    )
    return [
        LinearFigure(
            f"the mean of {rows.labels[np.flatnonzero(cell == k)[0]]!r}",
            means[k],
            means[k] + (values - means[k]) * (pieces.cell == k) * rows.n / counts[k],
            np.hypot(last_digit(means[k]), means[k] * known.count_step * rows.n / counts[k])
            / 12**0.5,
            0,
            0,
            "population" if "bin_means" in known.independent else "sample",
        )
        for k in np.flatnonzero(np.isfinite(means) & (np.diff(pieces.first) > 1))
    ]


def _winsorised(influence: Array, reference: Array, tail: float) -> Array:
    """Cap the influence of this share at each end, whose variance would drown the figures."""
    first, last = np.searchsorted(reference.cumsum()[:-1], [tail, 1 - tail])
    return influence[:, np.arange(len(reference)).clip(first, last)]
