"""What each group's own counts say of its varying intercept, and what the regression says."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats

from binstan.common.arrays import Array
from binstan.models.regression.predictions import Predictions
from binstan.results.estimates import hdi
from binstan.results.regression import RegressionResult

POINTS, ZOOMS, HALVINGS = 13, 9, 22
REACH = 12  # large steps of the location; a likelihood that still rises there has no peak


@dataclass(frozen=True)
class Pooling:
    """Rows of lower end, estimate and upper end, as departures from the rest of the model."""

    sizes: Array
    pooled: Array
    unpooled: Array

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, fit: RegressionResult, name: str) -> "Pooling":
        """`name` is that of the factor's sd. All else is held at its estimate."""
        model, prob = fit.regression, fit.options.prob
        patterns = len(model.patterns)
        group = model.factors[name].codes(model.patterns)
        columns = model.effect_columns
        # Means, unlike medians, add up to each group's own level.
        point = fit.values.mean(0) if fit.optimum is None else fit.optimum["values"][0]
        own = np.arange(len(model.scalars), len(point))[model.intercept_columns[name]]
        intercepts, matrix = point[own], model.design(model.patterns)[0]
        cells, of_cell = model.cells, group[model.pattern]

        def log_likelihood(values: Array) -> Array:
            moved = point.copy()
            moved[own] = values
            outcome = Predictions(model, moved[None]).of_patterns(model.pattern)
            log_p = outcome.log_prob(cells.lower, cells.upper)[0]
            return np.bincount(of_cell, cells.counts * np.where(log_p > -1e9, log_p, -1e9))

        # The interval is of the group's whole level, so that the common intercept's error cancels.
        sizes = np.bincount(group, model.sizes)
        weights = sparse.csr_array((model.sizes / sizes[group], (group, np.arange(patterns))))
        levels = (weights @ matrix[:patterns]) @ (fit.values[:, columns] - point[columns]).T
        low, high = np.array([hdi(np.sort(draws), prob) for draws in levels]).T
        pooled = intercepts[:, None] + np.column_stack([low, 0 * low, high])
        reach = REACH * model.family_parameters[model.predictors[0].parameter].unit
        return cls(sizes, pooled, _likelihood_intervals(log_likelihood, intercepts, reach, prob))


def _likelihood_intervals(
    log_likelihood: Callable[[Array], Array], start: Array, reach: float, prob: float
) -> Array:
    """For all groups at once, each peak and its likelihood-ratio interval; infinite if open."""
    best, step = start, 2 * reach / (POINTS - 1)
    for _ in range(ZOOMS):
        grid = best + step * (np.arange(POINTS)[:, None] - POINTS // 2)
        heights = np.array([log_likelihood(values) for values in grid])
        best, top = grid[heights.argmax(0), np.arange(len(start))], heights.max(0)
        step /= POINTS // 2
    floor, ends, peak = top - stats.chi2.ppf(prob, 1) / 2, [], best
    for side in (-1, 1):
        inner, outer = best, start + side * 1.5 * reach
        at_edge = log_likelihood(outer)
        for _ in range(HALVINGS):
            middle = (inner + outer) / 2
            inside = log_likelihood(middle) > floor
            inner, outer = np.where(inside, middle, inner), np.where(inside, outer, middle)
        ends.append(np.where(at_edge > floor, side * np.inf, inner))
        peak = np.where(at_edge >= top - 1e-9, side * np.inf, peak)
    return np.column_stack([ends[0], peak, ends[1]])
