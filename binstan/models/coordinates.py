"""Each model's draws as points of an unbounded space, where a posterior is nearly normal."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from binstan.common.arrays import Array, Draws
from binstan.models.base import Model
from binstan.models.curve import CurveModel
from binstan.models.family import FamilyModel
from binstan.models.mixture import MixtureModel
from binstan.models.regression.model import RegressionModel
from binstan.tables.bins import Bins
from binstan.tables.survey import Survey

Bounds = tuple[float, float]
REAL = (-np.inf, np.inf)


@dataclass(frozen=True)
class Coordinates:
    """Of the columns of one variable on which the likelihood depends."""

    variable: str
    bounded: dict[int, Bounds] = field(default_factory=dict)  # by column
    shares: list[int] = field(default_factory=list)  # columns that sum to one
    groups: list[int] = field(default_factory=list)  # the values of varying terms; they come last
    names: dict[str, int] = field(default_factory=dict)  # the columns of the summary's parameters
    # Whether the model gives a survey's clusters, or groups inside them, their own terms.
    model_clusters: Callable[[Survey], bool] = lambda survey: False
    # Each row's log likelihood, where that is more than the log probability of its bin.
    log_likelihoods: Callable[[Draws, Bins], Array] | None = None

    def of(self, draws: Draws) -> Array:
        values = draws[self.variable]
        logs = np.log(values[:, self.shares].clip(1e-300))
        free = [unbounded(values[:, k], bounds) for k, bounds in self.bounded.items()]
        return np.column_stack([*free, logs[:, 1:] - logs[:, :1], values[:, self.groups]])

    def moved(self, draws: Draws, points: Array) -> Draws:
        """The draws, each moved to its point."""
        values, first = draws[self.variable].copy(), len(self.bounded)
        for free, (k, bounds) in zip(points.T, self.bounded.items(), strict=False):
            values[:, k] = bounded(free, bounds)
        if self.shares:
            logs = np.pad(points[:, first : first + len(self.shares) - 1], [(0, 0), (1, 0)])
            values[:, self.shares] = special.softmax(logs, axis=1)
        values[:, self.groups] = points[:, points.shape[1] - len(self.groups) :]
        return draws | {self.variable: values}


def coordinates_of(model: Model, draws: Draws) -> Coordinates | None:
    """None for a program of the user's own, whose parameters' ranges are unknown here."""
    match model:
        case CurveModel():
            return Coordinates(
                "share", shares=np.flatnonzero(draws["share"].min(0) > 1e-30).tolist()
            )
        case MixtureModel(size=size, priors=priors):
            ranges = dict(enumerate([REAL] * size + [priors["sigma"].bounds] * size))
            ranges |= {3 * size: priors["zero"].bounds} if "zero" in priors else {}
            return Coordinates("theta", ranges, list(range(2 * size, 3 * size)))
        case FamilyModel(priors=priors):
            names = {name: model.slots[name] for name in priors}
            return Coordinates(
                "theta", {k: priors[n].bounds for n, k in names.items()}, names=names
            )
        case RegressionModel(regression=regression):
            priors, scalars = regression.priors, regression.scalars
            names = {name: scalars.index(name) for name in priors if name not in regression.factors}
            groups = list(range(len(scalars), draws["values"].shape[1]))
            ranges = {k: priors[name].bounds for name, k in names.items()}
            ranges |= dict.fromkeys(range(len(scalars))[regression.latent_columns], REAL)
            return Coordinates(
                "values",
                ranges,
                [],
                groups,
                names,
                model.has_cluster_effects,
                model.log_likelihoods,
            )
    return None


def unbounded(values: Array, bounds: Bounds) -> Array:
    low, high = bounds
    if high < np.inf:
        return np.asarray(special.logit(((values - low) / (high - low)).clip(1e-300, 1 - 1e-16)))
    return values if low == -np.inf else np.log((values - low).clip(1e-300))


def bounded(free: Array, bounds: Bounds) -> Array:
    low, high = bounds
    if high < np.inf:
        return np.asarray(low + (high - low) * special.expit(free))
    return free if low == -np.inf else low + np.exp(free)
