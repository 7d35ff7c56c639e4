"""Many rows of covariates as one population: a mixture of their distributions, by their weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from binstan.common.arrays import Array
from binstan.distributions import Distribution
from binstan.distributions.base import INF
from binstan.families.laws import Value
from binstan.models.regression.predictions import ROWS_AT_ONCE, Predictions

CLASSES = 24  # of similar rows, each of which three points stand for
HERMITE = [(-(3**0.5), 1 / 6), (0.0, 2 / 3), (3**0.5, 1 / 6)]
POINTS = 80  # in the integral behind the Gini
TINY = 1e-100  # so that a far node, whose share underflows, still has a weight


@dataclass(frozen=True, eq=False)
class Population(Distribution):
    parts: list[tuple[Array, Distribution]]  # in each draw, the weights sum to one
    discrete: bool
    signed: bool

    @classmethod
    def of(cls, predictions: Predictions, rows: pd.DataFrame, classes: list[Array]) -> "Population":
        """`rows` keep their index among the model's rows, though a covariate may be changed.

        `classes` are those of `similar_rows`. Each keeps its predictors' mean and variance.
        """
        design = predictions.model.design(rows)
        start, end = predictions.model.limits(rows, predictions.untruncated)
        parts = []
        for members in classes:
            origin = predictions.linear(design, members[:1])
            (mean, moment), size = np.zeros((2, *origin.shape)), np.zeros(origin.shape[1:])
            weights = np.zeros(len(members))
            for first in range(0, len(members), ROWS_AT_ONCE):
                some = slice(first, first + ROWS_AT_ONCE)
                sizes = predictions.sizes(rows.index[members[some]].to_numpy()) + TINY
                linear = predictions.linear(design, members[some]) - origin
                size += sizes.sum(1, keepdims=True)
                mean += np.vecdot(linear, sizes)[..., None]
                moment += np.vecdot(linear * linear[0], sizes)[..., None]
                weights[some] = sizes.mean(0)
            mean /= size
            # The other predictors move with the location, as far as they go with it.
            covariance = moment / size - mean * mean[0]
            step = np.where(covariance[0] > 1e-18, covariance / np.sqrt(covariance[0]), 0)
            limits = [_typical(limit[members], weights) for limit in (start, end)]
            for point, share in HERMITE if step.any() else [(0.0, 1.0)]:
                outcome = predictions.outcome(origin + mean + point * step, *limits)
                parts.append((share * size, outcome.distribution()))
        total = sum(size for size, _ in parts)
        parts = [(size / total, part) for size, part in parts]
        return cls(parts, parts[0][1].discrete, any(part.signed for _, part in parts))

    def average(self, quantity: Callable[[Distribution], Array]) -> Array:
        """Over the rows, of each one's own quantity."""
        return np.asarray(sum(weight * quantity(part) for weight, part in self.parts))

    def prob(self, low: Value, high: Value) -> Array:
        return self.average(lambda part: part.prob(low, high))

    def moment(self, k: int, low: Value = -INF, high: Value = INF) -> Array:
        return self.average(lambda part: part.moment(k, low, high))

    def variance(self) -> Array:
        return self.average(lambda part: part.variance() + (part.mean - self.mean) ** 2)

    def mean_x_log_x(self) -> Array:
        return self.average(lambda part: part.mean_x_log_x())

    def quantile(self, p: Value) -> Array:
        """Between the parts' own: by bisection for counts, and else by the Illinois method."""
        of_parts = np.array([part.quantile(p) for _, part in self.parts])
        low, high = of_parts.min(0) - self.discrete, of_parts.max(0)
        if self.discrete:
            while (high - low > 1).any():
                middle = np.ceil((low + high) / 2)
                is_short = self.prob(-INF, middle) < p
                low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
            return np.asarray(high)
        (a, b), (miss_a, miss_b) = (low, high), (self.prob(-INF, x) - p for x in (low, high))
        is_open = (miss_a < 0) & (miss_b > 0)
        b = np.where(miss_a < 0, high, low)
        for _ in range(60):
            if not (is_open := is_open & (np.abs(miss_b) > 1e-8 * np.minimum(p, 1 - p))).any():
                break
            x = np.where(is_open, b - miss_b * (b - a) / (miss_b - miss_a), b)
            miss = self.prob(-INF, x) - p
            crosses = miss * miss_b < 0
            a, miss_a = np.where(crosses, b, a), np.where(crosses, miss_b, miss_a / 2)
            b, miss_b = x, miss
        return np.asarray(b)

    def half_mean_difference(self) -> Array:
        """The mean less that of the smaller of two values, which is the integral of P(X > x)^2."""
        low, high = self._range
        if self.discrete:
            x = np.unique(np.round(np.geomspace(low + 1, high + 2, POINTS))) - 1
            above = self.prob(x + 0.5, INF) ** 2
            smaller = np.trapezoid(above, x) + above[:, 0] * (x[0] + 0.5)
        else:
            x = np.geomspace(max(low, 1e-7 * high), high, POINTS)
            above = self.prob(x, INF) ** 2
            smaller = np.trapezoid(above * x, np.log(x)) + above[:, 0] * x[0]
        return np.asarray(self.mean - smaller[:, None])

    @cached_property
    def _range(self) -> tuple[float, float]:
        levels = np.array([1e-5, 1 - 1e-4])
        ends = np.array([np.median(part.quantile(levels), axis=0) for _, part in self.parts])
        return float(ends.min()), float(ends.max())


def similar_rows(predictions: Predictions, rows: pd.DataFrame) -> list[Array]:
    """Classes of rows with nearly the same outcome. Where rows are few, each is its own."""
    if len(rows) <= len(HERMITE) * CLASSES:
        return list(np.arange(len(rows))[:, None])
    model = predictions.model
    at_mean = Predictions(model, predictions.draws.mean(0, keepdims=True))
    sizes = at_mean.sizes(rows.index.to_numpy())[0] + TINY
    linear = at_mean.linear(model.design(rows), np.arange(len(rows)))[:, 0]
    unit = model.family_parameters[model.predictors[0].parameter].unit
    limits = np.array(model.limits(rows, predictions.untruncated))
    limits[~np.isfinite(limits)] = 0
    if not model.family.signed:
        limits = np.log(limits.clip(0) + model.moments.typical / 4)
    # Only the location's spread within a class is kept, so the rest must differ less.
    places = np.vstack([linear[0] / unit, 3 * linear[1:], 3 * limits / unit])

    def spreads(members: Array) -> Array:
        of_members, weights = places[:, members], sizes[members]
        return np.asarray(
            (of_members - of_members @ weights[:, None] / weights.sum()) ** 2 @ weights
        )

    classes = [np.arange(len(rows))]
    while len(classes) < CLASSES:
        widest = max(range(len(classes)), key=lambda k: spreads(classes[k]).max())
        members = classes[widest]
        along = places[spreads(members).argmax(), members]
        is_low = along < np.average(along, weights=sizes[members])
        if is_low.all() or not is_low.any():
            break
        classes[widest : widest + 1] = members[is_low], members[~is_low]
    return classes


def _typical(limits: Array, weights: Array) -> Array:
    return (
        limits[:1]
        if (limits == limits[0]).all()
        else np.average(limits, None, weights, keepdims=True)
    )
