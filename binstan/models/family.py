"""One named family on one table: stan/models/family.stan, and what it is given."""

import dataclasses
import re
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from binstan import engine
from binstan.common.arrays import Array, Draws
from binstan.common.errors import InputError, OptionError, did_you_mean
from binstan.common.options import Method, ModelOptions
from binstan.common.spelling import option
from binstan.distributions import Distribution, Hurdle, parametric
from binstan.families import Family, Parameter, Prior, family_named, priors
from binstan.families.catalog import share
from binstan.models.base import Description, Input, Model
from binstan.models.support import (
    constant_of,
    family_bins,
    require_no_hurdle,
    too_few_bins,
    truncation,
)
from binstan.tables import Table
from binstan.tables.bins import Bins

SLOTS = 5  # the length of theta in Stan: up to four for the family, then the share of zeros
RUNAWAY = 20  # a standard error of this many large steps means that the optimum is at infinity


@cache
def family_codes() -> dict[str, int]:
    """Read from the Stan source, so that the two languages cannot disagree."""
    dispatch = (engine.STAN_DIR / "families" / "dispatch.stan").read_text(encoding="utf-8")
    found = re.findall(r"family == (\d+)\)\s+return (\w+)_bins", dispatch)
    return {name.replace("_", "-"): int(code) for code, name in found}


def resolve(
    defaults: dict[str, Parameter], given: dict[str, str], fix: dict[str, float], owner: str
) -> dict[str, Prior | float]:
    """Each parameter's prior, or its value where it is held constant."""
    for keyword, names in [("priors", set(given)), ("fix", set(fix))]:
        for name in sorted(names - defaults.keys()):
            raise OptionError(
                f"{option(keyword, name)}: {owner} has no such parameter."
                f"{did_you_mean(name, defaults)} Its parameters are {', '.join(defaults)}."
            )
    found: dict[str, Prior | float] = {}
    for name, default in defaults.items():
        low, high = domain = default.prior.domain
        if name in fix and name in given:
            raise OptionError(f"{name} has both {option('priors')} and {option('fix')}. Keep one.")
        if name in fix and not low < fix[name] < high:
            raise OptionError(
                f"{option('fix', name)} cannot be {fix[name]:g}: "
                f"it must lie between {low:g} and {high:g}."
            )
        prior = Prior.parse(name, given[name], domain) if name in given else default.prior
        found[name] = fix.get(name, prior)
    if not any(isinstance(prior, Prior) for prior in found.values()):
        raise OptionError(f"{option('fix')} holds every parameter constant. Leave one to estimate.")
    return found


def without_zeros(bins: Bins) -> Bins:
    """What the family itself describes; all the bins, if nothing else holds a count."""
    rest = bins.taken(np.flatnonzero(~bins.is_atom))
    return rest if rest.n else bins


def default_parameters(family: Family, bins: Bins) -> dict[str, Parameter]:
    zeros = {"zero": share(bins.counts[bins.is_atom].sum() / bins.n)} if bins.atoms else {}
    return family.parameters(without_zeros(bins).moments) | zeros


@dataclass(eq=False)
class FamilyModel(Model):
    family: Family
    bins: Bins
    settings: dict[str, Prior | float]  # each parameter's prior or value, in the order of theta
    options: ModelOptions
    name = "family"

    @classmethod
    def of(cls, table: Table, family: Family, options: ModelOptions) -> Self:
        bins = family_bins(table, family, options)
        fix = {name: value for name, value in options.fix.items() if name != family.constant}
        defaults = default_parameters(family, bins)
        settings = resolve(defaults, options.priors, fix, f"the {family.name} model")
        if family.constant:
            settings[family.constant] = float(constant_of(family, options) or 0)
        return cls(family, bins, settings, options)

    @property
    def title(self) -> str:
        zeros = ", with a share of zeros" * bool(self.bins.atoms)
        limits = truncation(self.options, self.family.constant)
        return f"{self.family.name.capitalize()} family{zeros}{limits}"

    @property
    def priors(self) -> dict[str, Prior]:
        return {name: p for name, p in self.settings.items() if isinstance(p, Prior)}

    @property
    def slots(self) -> dict[str, int]:
        """Each parameter's position in theta."""
        hurdle = {"zero": SLOTS - 1} if self.bins.atoms else {}
        return {name: i for i, name in enumerate(self.settings)} | hurdle

    def task(self, method: Method) -> engine.Task:
        if method == "mle" and self.undetermined:
            raise InputError(
                f"The table cannot determine the {self.family.name} family's parameters, so they "
                "have no maximum-likelihood estimate: too few bins hold counts. Use finer bins, "
                f"hold a parameter with {option('fix')}, or use {option('method', 'nuts')}."
            )
        rows, (starts, unit) = self._prior_rows(), self._starts()
        (lo, hi), origin, unit = (
            self.bins.stan_bounds(),
            self._origin(starts),
            unit / np.sqrt(self.bins.n),
        )
        data = {
            "K": len(self.bins),
            "lo": lo,
            "hi": hi,
            "counts": self.bins.counts,
            "family": family_codes()[self.family.name],
            "P": len(rows),
            "priors": [priors.stan_row(row) for row in rows],
            "use_prior": int(method != "mle"),
            "D": len(unit),
            "origin": origin,
            "unit": unit,
        }
        return engine.Task(
            engine.builtin(self.name),
            data,
            {"u": (starts - origin) / unit},
            engine.Nuts(metric="dense_e", from_mode=True),
            importance_draws=1000 if self.free_parameters <= 2 else 2000,
            kept=lambda output: {"theta": output["theta"]},
            runs_away=self._runs_away,
            log_prior_mass=sum(prior.log_mass for prior in self.priors.values()),
            parameters=self.free_parameters,
        )

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        return Description(
            self.title,
            priors=priors.as_texts(self.settings, use_prior),
            weights={self.family.name: 1.0},
            free_parameters=self.free_parameters,
            undetermined=self.undetermined,
        )

    def parameters(self, draws: Draws) -> Draws:
        return {name: draws["theta"][:, self.slots[name]] for name in self.priors}

    def distribution(self, draws: Draws) -> Distribution:
        theta = draws["theta"].T[..., None]
        law = self.family.law(*theta[: len(self.settings) - len(self.bins.atoms)])
        positive = parametric(law, self.bins.start, self.bins.end)
        return Hurdle(theta[-1], positive) if self.bins.atoms else positive

    def untruncated(self, draws: Draws) -> Distribution:
        require_no_hurdle(bool(self.bins.atoms))
        family, constant = self.family, constant_of(self.family, self.options) or 0
        start = constant if family.constant == "minimum" else family.least
        end = constant + 0.5 if family.constant == "trials" else np.inf
        whole = dataclasses.replace(self.bins, start=start, end=end)
        return dataclasses.replace(self, bins=whole).distribution(draws)

    def log_prior(self, draws: Draws) -> Array:
        values = self.parameters(draws)
        return np.sum([prior.log_density(values[name]) for name, prior in self.priors.items()], 0)

    def prior_draws(self, rng: np.random.Generator, size: int) -> Draws:
        theta = np.zeros((size, SLOTS))
        for name, prior in self.settings.items():
            values = prior.quantile(rng.random(size)) if isinstance(prior, Prior) else prior
            theta[:, self.slots[name]] = values
        return {"theta": theta}

    @property
    def free_parameters(self) -> int:
        return len(self.priors)

    @property
    def undetermined(self) -> str:
        of_family = self.free_parameters - ("zero" in self.priors and bool(self.bins.atoms))
        return "" if without_zeros(self.bins).determines(of_family) else too_few_bins()

    def _runs_away(self, draws: Draws) -> bool:
        values = self.parameters(draws)
        for (name, prior), unit in zip(self.priors.items(), self._starts()[1], strict=True):
            low, high = np.quantile(values[name], [0.16, 0.84], method="nearest")
            if not prior.bounds[0] < low <= high < prior.bounds[1]:
                return True
            if prior.unconstrain(high) - prior.unconstrain(low) > 2 * RUNAWAY * unit:
                return True
        return False

    def state(self) -> dict[str, Any]:
        bins, settings = dataclasses.asdict(self.bins), priors.to_plain(self.settings)
        return {"family": self.family.name, "bins": bins, "settings": settings}

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self:
        bins, settings = Bins.from_dict(state["bins"]), priors.from_plain(state["settings"])
        return cls(family_named(state["family"]), bins, settings, options)

    def _prior_rows(self) -> list[Prior | float]:
        by_slot = {slot: self.settings[name] for name, slot in self.slots.items()}
        return [by_slot.get(slot, 0.0) for slot in range(SLOTS)]

    def _starts(self) -> tuple[Array, Array]:
        """Rows of unconstrained starting values, and a large step in each parameter."""
        defaults = default_parameters(self.family, self.bins)
        start = [prior.unconstrain(defaults[name].start) for name, prior in self.priors.items()]
        unit = [defaults[n].unit if np.isinf(p.bounds[0]) else 1.0 for n, p in self.priors.items()]
        return np.array([start]), np.array(unit)

    def _origin(self, starts: Array) -> Array:
        return np.asarray(starts[0])
