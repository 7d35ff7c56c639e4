"""A rough regression of a bracketed predictor's normal scores, which places the real one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from binstan.common.arrays import Array
from binstan.models.curve.knots import normal_scores
from binstan.models.regression.brackets import mean_scores
from binstan.tables.bins import Bins

LEAST_SD, HIGHEST_CORRELATION = 0.2, 0.99  # these bound the number of nodes


@dataclass(frozen=True, eq=False)
class Pilot:
    """In units of the predictor's normal scores."""

    slopes: Array  # on the other covariates
    groups: dict[str, Array]  # for each grouping, how far its groups lie above the rest
    sd: float  # given the other covariates and the groups
    sd_given_outcome: float

    @classmethod
    def of(cls, scores: Array, others: Array, groups: Mapping[str, Array], cells: Bins) -> Self:
        """Each argument has a row for each cell. `groups` holds codes."""
        own, outcome = (
            _Regressed.of(x, others, groups, cells.counts) for x in (scores, _scores_of(cells))
        )
        # Binning shrinks a score's covariance with anything by the share of variance that it keeps.
        kept, weights = 1 - own.hidden, cells.counts / cells.n
        sd = np.sqrt(max(1 - weights @ ((scores - own.residuals) / kept) ** 2, LEAST_SD**2))
        correlation = weights @ (own.residuals * outcome.residuals) / own.shrunk / outcome.shrunk
        unexplained = 1 - min(correlation**2, HIGHEST_CORRELATION**2)
        effects = {name: values / kept for name, values in own.groups.items()}
        return cls(own.slopes / kept, effects, float(sd), float(sd * np.sqrt(unexplained)))

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        groups = {name: np.array(values, float) for name, values in saved["groups"].items()}
        return cls(np.array(saved["slopes"], float), groups, saved["sd"], saved["sd_given_outcome"])


class _Regressed(NamedTuple):
    slopes: Array
    groups: dict[str, Array]
    residuals: Array
    hidden: float  # the variance within the bins
    shrunk: float  # the residuals' covariance with those of the hidden values, over the latter's sd

    @classmethod
    def of(cls, scores: Array, others: Array, groups: Mapping[str, Array], counts: Array) -> Self:
        weights = counts / counts.sum()
        root = np.sqrt(weights)
        slopes = np.linalg.lstsq(root[:, None] * others, root * scores)[0]
        residuals, effects = scores - others @ slopes, {}
        for name, codes in groups.items():
            effects[name] = _shrunken_means(residuals, codes, counts)
            residuals = residuals - effects[name][codes]
        hidden, variance = max(1 - weights @ scores**2, 0), weights @ residuals**2 + 1e-12
        return cls(slopes, effects, residuals, hidden, variance / np.sqrt(variance + hidden))


def _shrunken_means(values: Array, codes: Array, counts: Array) -> Array:
    """Best linear predictors of the groups' effects, with variances by the method of moments."""
    sizes = np.bincount(codes, counts)
    means, n = np.bincount(codes, counts * values) / sizes, sizes.sum()
    if n < len(sizes) + 1:  # no group has two members to compare
        return 0 * means
    within = counts @ (values - means[codes]) ** 2 / (n - len(sizes))
    between = (sizes @ means**2 - len(sizes) * within) / n
    return means * between / (between + within / sizes) if between > 0 else 0 * means


def _scores_of(cells: Bins) -> Array:
    """The expected normal score of each cell's bin, with bins in the order of their middles."""
    _, rank = np.unique(np.add(*cells.closed_bounds), return_inverse=True)
    edges = np.array([-np.inf, *normal_scores(np.bincount(rank, cells.counts) / cells.n), np.inf])
    return np.asarray(mean_scores(edges[:-1], edges[1:])[rank])
