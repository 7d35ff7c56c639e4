"""A mixture of normals or of lognormals: stan/models/mixture.stan, and what it is given."""

from dataclasses import replace
from itertools import combinations, pairwise, permutations
from typing import Any, Self

import numpy as np

from binstan import engine
from binstan.common.arrays import Array, Draws
from binstan.common.errors import OptionError
from binstan.common.options import Method, ModelOptions
from binstan.common.spelling import option
from binstan.distributions import Distribution, Hurdle, parametric
from binstan.families import Family, Prior
from binstan.families.catalog import location, scale
from binstan.families.mixed import Mixed
from binstan.models.base import Description, Input
from binstan.models.family import FamilyModel, default_parameters, resolve, without_zeros
from binstan.models.support import family_bins, truncation
from binstan.tables import Table
from binstan.tables.bins import Bins

SPLITS = (0.03, 0.15, 0.35, 0.5, 0.65, 0.85, 0.97)  # where starting components part the values


class MixtureModel(FamilyModel):
    """`settings` has one prior for every mu and one for every sigma."""

    name = "mixture"

    @classmethod
    def of(cls, table: Table, family: Family, options: ModelOptions) -> Self:
        if family.name not in ("normal", "lognormal") or options.fix.keys() - {"zero"}:
            raise OptionError(
                f"{option('components')} needs the lognormal or normal {option('family')}, and "
                f"takes no {option('fix')}: all components share their priors."
            )
        bins = family_bins(table, family, options)
        center, spread = _center_and_spread(family, bins)
        # Narrower than one family's, or a component that the table does not need would wander off.
        defaults = default_parameters(family, bins) | {
            "mu": location(center, 2 * spread, spread),
            "sigma": scale(spread / 2, 0.6),
        }
        settings = resolve(defaults, options.priors, options.fix, "the mixture")
        if isinstance(mu := settings["mu"], Prior) and np.isfinite(mu.bounds).any():
            raise OptionError("A mixture's mu needs a prior without bounds, such as a normal.")
        return cls(family, bins, settings, options)

    @property
    def size(self) -> int:
        return self.options.components or 1

    def state(self) -> dict[str, Any]:
        return super().state() | {"components": self.size}

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self:
        """In an average, the options are not the mixture's own."""
        size = {"components": state.get("components", options.components)}
        return super().restored(state, data, options.model_copy(update=size))

    def task(self, method: Method) -> engine.Task:
        task, zero = (
            super().task(method),
            self.priors["zero"].log_mass if "zero" in self.priors else 0,
        )
        return replace(
            task,
            nuts=replace(task.nuts, adapt_delta=0.95, identified=("theta",)),
            suits_nuts=self.size < 3,
            relabelled=self._relabelled,
            log_prior_mass=self.size * self.priors["sigma"].log_mass + zero,
        )

    @property
    def title(self) -> str:
        zeros = ", with a share of zeros" * bool(self.bins.atoms)
        return f"Mixture of {self.size} {self.family.name}s{zeros}{truncation(self.options)}"

    def parameters(self, draws: Draws) -> Draws:
        law = self.law(draws)
        found = {
            f"{name}[{m + 1}]": values[:, 0]
            for name in ("weight", "mu", "sigma")
            for m, values in enumerate(getattr(law, name))
        }
        return found | ({"zero": draws["theta"][:, -1]} if "zero" in self.priors else {})

    def variables(self, draws: Draws) -> dict[str, tuple[Array, dict[str, Array]]]:
        law, coords = self.law(draws), {"component": np.arange(1, self.size + 1)}
        found = {name: (getattr(law, name)[..., 0].T, coords) for name in ("weight", "mu", "sigma")}
        return found | ({"zero": (draws["theta"][:, -1], {})} if "zero" in self.priors else {})

    def law(self, draws: Draws) -> Mixed:
        mu, sigma, weight = np.split(draws["theta"].T[:-1, :, None], 3)
        return Mixed(mu, sigma, weight, self.family.signed)

    def distribution(self, draws: Draws) -> Distribution:
        positive = parametric(self.law(draws), self.bins.start, self.bins.end)
        return Hurdle(draws["theta"][:, -1:], positive) if self.bins.atoms else positive

    def components(self, draws: Draws) -> list[tuple[Array, Distribution]]:
        law = self.law(draws)
        parts = [
            parametric(self.family.law(mu, sigma), self.bins.start, self.bins.end)
            for mu, sigma in zip(law.mu, law.sigma, strict=True)
        ]
        recorded = law.weight * law.components.prob(self.bins.start, self.bins.end)
        return list(zip(recorded / recorded.sum(0), parts, strict=True))

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        found = super().describe(draws, use_prior)
        return replace(
            found, priors=found.priors | ({"weight": "~ dirichlet(2)"} if use_prior else {})
        )

    def log_prior(self, draws: Draws) -> Array:
        law = self.law(draws)
        each = self.priors["mu"].log_density(law.mu) + self.priors["sigma"].log_density(law.sigma)
        total = (each + np.log(law.weight)).sum(0)[:, 0]
        if "zero" in self.priors:
            total += self.priors["zero"].log_density(draws["theta"][:, -1])
        return np.asarray(total)

    def prior_draws(self, rng: np.random.Generator, size: int) -> Draws:
        mu, sigma = (
            self.priors[n].quantile(rng.random((size, self.size))) for n in ("mu", "sigma")
        )
        zero = super().prior_draws(rng, size)["theta"][:, -1:]
        return {
            "theta": np.hstack([np.sort(mu), sigma, rng.dirichlet([2] * self.size, size), zero])
        }

    @property
    def free_parameters(self) -> int:
        return 3 * self.size - 1 + ("zero" in self.priors)

    def _runs_away(self, draws: Draws) -> bool:
        return not np.isfinite(draws["theta"]).all()

    def _relabelled(self, points: Array) -> Array:
        """The same mixtures, with their components in each order."""
        mu, sigma, odds, zero = np.split(points, [self.size, 2 * self.size, 3 * self.size - 1], 1)
        odds = np.pad(odds, [(0, 0), (1, 0)])
        return np.array(
            [
                np.hstack([mu[:, x], sigma[:, x], odds[:, x[1:]] - odds[:, x[:1]], zero])
                for x in map(list, permutations(range(self.size)))
            ]
        )

    def _origin(self, starts: Array) -> Array:
        """The same for all components, so that they can swap labels."""
        origin, size = np.zeros(starts.shape[1]), self.size
        origin[:size], origin[size : 2 * size] = (
            starts[:, :size].mean(),
            starts[:, size : 2 * size].mean(),
        )
        return origin

    def _prior_rows(self) -> list[Prior | float]:
        return [self.settings["mu"], self.settings["sigma"], self.settings.get("zero", 0.0)]

    def _starts(self) -> tuple[Array, Array]:
        """Components side by side, parted in every way; and components inside one another."""
        center, spread = _center_and_spread(self.family, self.bins)
        rest, steps = without_zeros(self.bins), np.arange(self.size)
        reached = np.append(0, rest.counts.cumsum()) / rest.n
        parts: list[tuple[Array, Array, Array]] = []
        for splits in combinations(SPLITS, self.size - 1):
            levels = [0, *splits, 1]
            slices = [replace(rest, counts=np.diff(reached.clip(*x))) for x in pairwise(levels)]
            mu, sigma = np.transpose([_center_and_spread(self.family, x) for x in slices])
            parts.append((mu + 0.02 * spread * steps, sigma.clip(spread / 5), np.diff(levels)))
        for order in (steps, steps[::-1]):
            parts.append(
                (center + 0.1 * spread * steps, spread * 2.0 ** (0.5 - order), 1.0 + order)
            )
        zero = default_parameters(self.family, self.bins).get("zero")
        hurdle = (
            [self.priors["zero"].unconstrain(zero.start)] if zero and "zero" in self.priors else []
        )
        starts = [
            [
                *mu,
                *map(self.priors["sigma"].unconstrain, sigma),
                *np.log(weight[1:] / weight[0]),
                *hurdle,
            ]
            for mu, sigma, weight in parts
        ]
        return np.array(starts), np.where(np.arange(len(starts[0])) < self.size, spread, 1.0)


def _center_and_spread(family: Family, bins: Bins) -> tuple[float, float]:
    """On the scale of mu."""
    found = without_zeros(bins).moments
    return (found.center, found.spread) if family.signed else (found.log_center, found.log_spread)
