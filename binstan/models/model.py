"""One family on one table: its bins, priors and constants, and the data that Stan gets."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import special

from binstan import engine
from binstan.arrays import Array
from binstan.errors import InputError, did_you_mean
from binstan.families import Bins, Family, Law, Parameter, Prior
from binstan.families.catalog import shape
from binstan.families.priors import constant_row
from binstan.options import FitOptions

SLOTS = 5  # the length of theta in Stan: up to four for the family, then kappa
# The family is worth this many observations: anything from one to millions.
KAPPA = shape(50.0, center=7.0, width=4.0)


@cache
def family_codes() -> dict[str, int]:
    """Read from the Stan source, so that the two languages cannot disagree."""
    dispatch = (engine.STAN_DIR / "families" / "dispatch.stan").read_text(encoding="utf-8")
    found = re.findall(r"family == (\d+)\)\s+return (\w+)_bins", dispatch)
    return {name.replace("_", "-"): int(code) for code, name in found}


def constant_of(family: Family, options: FitOptions) -> float | None:
    """The value that the user gave for the family's constant, by any of its routes."""
    if family.constant == "trials":
        return options.fix.get("trials", options.trials)
    if family.constant == "minimum":
        return options.fix.get("minimum", options.minimum or options.truncate_below)
    return None


def resolve(
    defaults: dict[str, Parameter], priors: dict[str, str], fix: dict[str, float], owner: str
) -> dict[str, Prior | float]:
    """Each parameter's prior, or its value where it is held constant."""
    for option, given in [("--prior", set(priors)), ("--fix", set(fix))]:
        for name in sorted(given - defaults.keys()):
            raise InputError(
                f"{option} {name}: {owner} has no such parameter.{did_you_mean(name, defaults)} "
                f"Its parameters are {', '.join(defaults)}."
            )
    beliefs: dict[str, Prior | float] = {}
    for name, default in defaults.items():
        low, high = domain = default.prior.domain
        if name in fix and name in priors:
            raise InputError(f"{name} has both --prior and --fix. Keep one.")
        if name in fix and not low < fix[name] < high:
            raise InputError(
                f"--fix {name}={fix[name]:g}: it must lie between {low:g} and {high:g}."
            )
        prior = Prior.parse(name, priors[name], domain) if name in priors else default.prior
        beliefs[name] = fix.get(name, prior)
    if not any(isinstance(belief, Prior) for belief in beliefs.values()):
        raise InputError("--fix holds every parameter constant. Leave one to estimate.")
    return beliefs


@dataclass(frozen=True, eq=False)
class Model:
    family: Family
    bins: Bins
    beliefs: dict[str, Prior | float]  # in the order of theta; kappa only if flexible
    prior_odds: float = 1.0  # against the other models of an average
    must_fit: bool = False  # whether an average drops it where the table contradicts it

    @classmethod
    def build(cls, family: Family, bins: Bins, options: FitOptions, flexible: bool) -> "Model":
        defaults = family.parameters(bins.sketch) | ({"kappa": KAPPA} if flexible else {})
        fix = {name: value for name, value in options.fix.items() if name != family.constant}
        beliefs = resolve(defaults, options.priors, fix, f"the {family.name} model")
        kappa = {"kappa": beliefs.pop("kappa")} if flexible else {}
        if family.constant:
            beliefs[family.constant] = float(constant_of(family, options) or 0)
        return cls(family, bins, beliefs | kappa)

    @property
    def flexible(self) -> bool:
        return "kappa" in self.beliefs

    @property
    def program(self) -> str:
        return "flexible" if self.flexible else "parametric"

    @property
    def slots(self) -> dict[str, int]:
        """Each parameter's position in theta."""
        return {name: SLOTS - 1 if name == "kappa" else i for i, name in enumerate(self.beliefs)}

    @property
    def priors(self) -> dict[str, Prior]:
        return {name: b for name, b in self.beliefs.items() if isinstance(b, Prior)}

    @property
    def family_size(self) -> int:
        """How many of the family's own parameters are free."""
        return len(self.priors.keys() - {"kappa"})

    @property
    def determined(self) -> bool:
        return self.bins.determines(self.family_size)

    def start(self) -> tuple[Array, Array]:
        """Unconstrained starting values, and a large step in each."""
        defaults = self.family.parameters(self.bins.sketch) | {"kappa": KAPPA}
        starts = [prior.unconstrain(defaults[name].start) for name, prior in self.priors.items()]
        units = [
            defaults[name].unit if np.isinf(prior.bounds[0]) else 1.0
            for name, prior in self.priors.items()
        ]
        return np.array(starts), np.array(units)

    def theta(self, u: Array) -> Array:
        """(draws, SLOTS) on the natural scale, from the unconstrained free parameters."""
        theta = np.zeros((len(u), SLOTS))
        free = iter(u.T)
        for belief, slot in zip(self.beliefs.values(), self.slots.values(), strict=True):
            theta[:, slot] = belief.constrain(next(free)) if isinstance(belief, Prior) else belief
        return theta

    def prior_theta(self, rng: np.random.Generator, draws: int) -> Array:
        theta = self.theta(np.zeros((draws, len(self.priors))))
        for name, prior in self.priors.items():
            theta[:, self.slots[name]] = prior.quantile(rng.random(draws))
        return theta

    def law(self, theta: Array) -> Law:
        return self.family.law(*theta.T[: len(self.beliefs) - self.flexible, :, None])

    def is_contradicted(self, u: Array) -> bool:
        """By the deviance of the table, at these unconstrained parameters."""
        bins = self.bins
        probs = self.law(self.theta(u[None])).cell_probs(bins.edges)[0]
        deviance = 2 * special.rel_entr(bins.counts, bins.n * probs / probs.sum()).sum()
        return not special.chdtrc(max(len(bins) - 1 - self.family_size, 1), deviance) > 0.01

    def blur(self, u: Array) -> Array:
        """As in stan/functions/likelihood.stan; constant where there is no funnel to remove."""
        if not self.flexible:
            return np.ones((len(u), 1))
        return np.asarray(np.sqrt(1 / self.bins.n + 1 / (self.theta(u)[:, -1:] + 10)))

    def stan_data(self) -> dict[str, Any]:
        rows = [constant_row(0.0)] * SLOTS
        for belief, slot in zip(self.beliefs.values(), self.slots.values(), strict=True):
            rows[slot] = belief.stan_row() if isinstance(belief, Prior) else constant_row(belief)
        lo, hi = self.bins.stan_bounds()
        return {
            "K": len(self.bins),
            "lo": lo,
            "hi": hi,
            "counts": self.bins.counts,
            "family": family_codes()[self.family.name],
            "priors": np.array(rows),
            "D": len(self.priors),
        }
