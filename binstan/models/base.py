"""The one interface between a model and everything that comes after it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from binstan.common.arrays import Array, Draws
from binstan.common.errors import InputError
from binstan.common.notes import Note
from binstan.common.options import Method, ModelOptions
from binstan.common.spelling import option
from binstan.distributions import Distribution
from binstan.engine import Task
from binstan.tables import Cells, Table
from binstan.tables.bins import Bins

Input = Table | Cells  # what one fit takes
Variables = dict[str, tuple[Array, dict[str, Any]]]  # values, and their further coordinates


@dataclass(frozen=True)
class Description:
    """What a result says of its model."""

    title: str
    priors: dict[str, str] = field(default_factory=dict)  # or constant values, as text
    notes: list[Note] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)  # of families, or kinds of quantity
    free_parameters: int | None = None  # None for a model that follows the table
    undetermined: str = ""  # why the table cannot determine the answer, if it cannot
    contradiction: str = ""  # what the model does not fit, that the check of its bins cannot see
    given: Mapping[str, float] = field(default_factory=dict)  # estimates that were published


class Model(Protocol):
    """A Stan program with its data, and what its draws mean. Members with a body are optional."""

    name: str  # in saved runs
    bins: Bins

    def task(self, method: Method) -> Task:
        """Only a model that can be run has one; an average of finished fits has none."""
        raise InputError(f"This fit, of the model {self.name!r}, has no run of its own to repeat.")

    def parameters(self, draws: Draws) -> Draws:
        """The summary's rows, other than the quantities of the distribution."""
        return {}

    def variables(self, draws: Draws) -> Variables:
        """The parameters for ArviZ."""
        return {name: (values, {}) for name, values in self.parameters(draws).items()}

    def distribution(self, draws: Draws) -> Distribution | None:
        """Of the values. Without one, a fit has no mean, quantiles or curve."""
        return None

    def smoothed(self, draws: Draws) -> Distribution | None:
        """For densities: with no point masses but those of the bins."""
        return self.distribution(draws)

    def log_probs(self, draws: Draws, bins: Bins) -> Array | None:
        """The log likelihood of one observation in each of these bins: (draws, bins)."""
        distribution = self.distribution(draws)
        return distribution.log_prob(*bins.half_open) if distribution else None

    def partition(self, draws: Draws) -> Bins | None:
        """Bins that hold each possible value once, with their counts, if the rows allow it."""
        return partition_of(self.bins)

    def describe(self, draws: Draws, use_prior: bool = True) -> Description: ...

    def state(self) -> dict[str, Any]:
        """Plain data from which `restored` rebuilds the model."""
        ...

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self: ...


@runtime_checkable
class HasPrior(Protocol):
    """A model that can be checked against its prior."""

    def log_prior(self, draws: Draws) -> Array | None: ...

    def prior_draws(self, rng: np.random.Generator, size: int) -> Draws | None: ...


@runtime_checkable
class HasTails(Protocol):
    """A model that can describe the values before truncation."""

    def untruncated(self, draws: Draws) -> Distribution: ...


@runtime_checkable
class HasComponents(Protocol):
    def components(self, draws: Draws) -> list[tuple[Array, Distribution]]:
        """Each one's weight and distribution."""
        ...


def table_of(data: Input) -> Table:
    return data.table if isinstance(data, Cells) else data


def needs_family_for_tails() -> InputError:
    return InputError(
        "The table says nothing of values that could never be recorded. To describe them, name "
        f"one {option('family')}."
    )


def partition_of(bins: Bins) -> Bins | None:
    if bins.is_partition:
        return bins.completed()
    return bins.grouped() if (bins.lower == bins.upper).all() else None


def shares_of(which: Array, names: list[str]) -> dict[str, float]:
    """Each name's share of the draws, largest first. A name may stand for several positions."""
    totals = dict.fromkeys(names, 0.0)
    for name, count in zip(names, np.bincount(which.astype(int), None, len(names)), strict=True):
        totals[name] += int(count)
    return {n: x / len(which) for n, x in sorted(totals.items(), key=lambda item: -item[1]) if x}
