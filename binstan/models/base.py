"""The one interface between a model and everything that comes after it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from binstan import engine
from binstan.arrays import Array, Draws, taken
from binstan.bins import Bins
from binstan.distributions import Distribution
from binstan.errors import InputError
from binstan.notes import Note
from binstan.options import Method, ModelOptions
from binstan.spelling import option
from binstan.tables import Cells, Table
from binstan.tables.survey import Survey

Input = Table | Cells  # what one fit takes


@dataclass(frozen=True)
class Tuning:
    """What suits a model's program. The defaults suit parameters near a standard normal."""

    warmup: int = 500
    adapt_delta: float = 0.85
    step_size: float | None = None  # in place of adaptation
    max_depth: int = 10  # of the first run's trees
    digits: int = 17  # of each number that Stan writes
    whitened: bool = True  # whether the only parameter is an unbounded vector z, peaking near 0
    importance_draws: int = 2000
    unit_metric: bool = False  # whether z is so near a standard normal that no scale needs adapting
    identified: tuple[str, ...] = ()  # what must converge, if the parameters can swap labels
    suits_nuts: bool = True  # if not, NUTS runs only when it is asked for


class Model(Protocol):
    """A Stan program with its data, and what its draws mean. Members with a body are optional."""

    name: str  # in saved runs
    bins: Bins
    kind: str = "fit"  # of the saved run
    contradicted: bool = False  # by a table that the check of `bins` does not see

    @property
    def title(self) -> str: ...

    @property
    def tuning(self) -> Tuning:
        return Tuning()

    def program(self) -> engine.Program:
        """Only a model that can be run has one; an average of finished fits has none."""
        raise InputError(f"This fit has no run of its own to repeat: {self.title}.")

    def stan_data(self, method: Method) -> dict[str, Any]:
        return {}

    def kept(self, output: Draws) -> Draws:
        """Of Stan's variables, what the other methods take as `draws`, and what is saved."""
        return output

    def parameters(self, draws: Draws) -> Draws:
        """The summary's rows, other than the quantities of the distribution."""
        return {}

    def variables(self, draws: Draws) -> dict[str, tuple[Array, dict[str, Any]]]:
        """The parameters for ArviZ, each with the coordinates of its further dimensions."""
        return {name: (values, {}) for name, values in self.parameters(draws).items()}

    def distribution(self, draws: Draws) -> Distribution | None:
        """Of the values. Without one, a fit has no mean, quantiles or curve."""
        return None

    def untruncated(self, draws: Draws) -> Distribution:
        """Of the values before truncation, which only a named family can tell."""
        raise needs_family_for_tails()

    def plausible_values(self, draws: Draws, bins: Bins, levels: Array) -> Array:
        """For each draw and bin, this quantile of the values inside the bin: (draws, bins)."""
        values, inset = np.empty(levels.shape), 0.5 * bins.discrete
        for k, own in enumerate(levels):
            if (distribution := self.distribution(taken(draws, slice(k, k + 1)))) is None:
                raise InputError("Plausible values need the program's `cdf` or `quantiles`.")
            below, up_to = (distribution.prob(-np.inf, bound)[0] for bound in bins.half_open)
            values[k] = distribution.quantile(
                (below + own * (up_to - below)).clip(1e-16, 1 - 1e-16)
            )
        return np.asarray(values.clip(bins.lower + inset, bins.upper - inset))

    def components(self, draws: Draws) -> list[tuple[Array, Distribution]]:
        """Of a mixture: each one's weight and distribution."""
        return []

    def log_probs(self, draws: Draws, bins: Bins) -> Array | None:
        """The log likelihood of one observation in each of these bins: (draws, bins)."""
        distribution = self.distribution(draws)
        return distribution.log_prob(*bins.half_open) if distribution else None

    def pointwise(self, draws: Draws, bins: Bins) -> Array | None:
        """The same, as leave-one-out takes it."""
        return self.log_probs(draws, bins)

    def partition(self, draws: Draws) -> Bins | None:
        """Bins that hold each possible value once, with their counts, if the rows allow it."""
        return partition_of(self.bins)

    def prior_texts(self, use_prior: bool) -> dict[str, str]:
        return {}

    def log_prior(self, draws: Draws) -> Array | None:
        return None

    def prior_draws(self, rng: np.random.Generator, size: int) -> Draws | None:
        return None

    def free_parameters(self, draws: Draws) -> int | None:
        """None for a model that follows the table, however many bins it has."""
        return None

    def undetermined(self, draws: Draws) -> str:
        """Why the table cannot determine the answer; empty if it can."""
        return ""

    def runs_away(self, draws: Draws, use_prior: bool) -> bool:
        """Whether draws around an optimum show that it lies at infinity."""
        return False

    def has_cluster_effects(self, survey: Survey) -> bool:
        """Whether the model gives the survey's clusters, or groups inside them, their own terms."""
        return False

    def problems(self, output: Draws) -> list[str]:
        """What is wrong with these draws, that the sampler's own checks would miss."""
        return []

    def notes(self, draws: Draws) -> list[Note]:
        return []

    def weights(self, draws: Draws) -> dict[str, float]:
        """The share of the draws that each family, or kind of quantity, has."""
        return {}

    def described(self, draws: Draws) -> str:
        """The title, with whatever the draws add to it."""
        return self.title

    @property
    def given(self) -> Mapping[str, float]:
        """Quantities that were given exactly, by their names in the summary."""
        return {}

    @property
    def log_prior_mass(self) -> float:
        """What the evidence must be divided by; NaN where it would not compare with others'."""
        return math.nan

    def state(self) -> dict[str, Any]:
        """Plain data from which `restored` rebuilds the model."""
        ...

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self: ...


def needs_family_for_tails() -> InputError:
    return InputError(
        "The table says nothing of values that could never be recorded. To describe them, name "
        f"one {option('family')}."
    )


def partition_of(bins: Bins) -> Bins | None:
    if bins.is_partition:
        return bins.completed()
    return bins.grouped() if (bins.lower == bins.upper).all() and len(bins) > 1 else None


def shares_of(which: Array, names: list[str]) -> dict[str, float]:
    """Each name's share of the draws, largest first. A name may stand for several positions."""
    totals = dict.fromkeys(names, 0.0)
    for name, count in zip(names, np.bincount(which.astype(int), None, len(names)), strict=True):
        totals[name] += int(count)
    return {n: x / len(which) for n, x in sorted(totals.items(), key=lambda item: -item[1]) if x}
