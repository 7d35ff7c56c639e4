"""Priors, written as in Stan: `normal(0, 10)`. They reach the general programs as data."""

import math
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from binstan.common.arrays import Array
from binstan.common.errors import OptionError, did_you_mean
from binstan.common.spelling import option

INF = math.inf


@dataclass(frozen=True)
class Kind:
    code: int  # its branch in stan/functions/priors.stan
    arguments: tuple[str, ...]
    support: tuple[float, float]
    scipy: Callable[..., Any]


REAL, POSITIVE = (-INF, INF), (0.0, INF)
KINDS = {
    "normal": Kind(1, ("location", "scale"), REAL, stats.norm),
    "lognormal": Kind(
        2, ("location", "scale"), POSITIVE, lambda m, s: stats.lognorm(s, scale=np.exp(m))
    ),
    "student_t": Kind(3, ("df", "location", "scale"), REAL, stats.t),
    "cauchy": Kind(4, ("location", "scale"), REAL, stats.cauchy),
    "gamma": Kind(5, ("shape", "rate"), POSITIVE, lambda a, b: stats.gamma(a, scale=1 / b)),
    "inv_gamma": Kind(6, ("shape", "scale"), POSITIVE, lambda a, b: stats.invgamma(a, scale=b)),
    "exponential": Kind(7, ("rate",), POSITIVE, lambda b: stats.expon(scale=1 / b)),
    "beta": Kind(8, ("a", "b"), (0.0, 1.0), stats.beta),
    "shifted_lognormal": Kind(
        9, ("location", "scale", "shift"), REAL, lambda m, s, c: stats.lognorm(s, c, np.exp(m))
    ),
    "uniform": Kind(10, ("low", "high"), REAL, lambda a, b: stats.uniform(a, b - a)),
}
SIGNED_ARGUMENTS = {"location", "low", "high", "shift"}


@dataclass(frozen=True)
class Prior:
    """A distribution, cut to the range that its parameter allows."""

    kind: str
    arguments: tuple[float, ...]
    domain: tuple[float, float] = REAL

    @classmethod
    def parse(cls, name: str, text: str, domain: tuple[float, float]) -> "Prior":
        def refuse(problem: str) -> OptionError:
            return OptionError(f"{option('priors', name)} cannot be {text}: {problem}")

        match = re.fullmatch(r"\s*([\w-]+)\s*\((.*)\)\s*", text)
        if not match:
            raise refuse("write a prior as in Stan, such as normal(0, 10).")
        kind = match[1].lower().replace("-", "_")
        if kind not in KINDS:
            raise refuse(f"the priors are {', '.join(KINDS)}.{did_you_mean(kind, KINDS)}")
        expected = KINDS[kind].arguments
        try:
            given = dict(zip(expected, map(float, match[2].split(",")), strict=True))
        except ValueError:
            raise refuse(f"write {kind}({', '.join(expected)}) with numbers.") from None
        for argument, value in given.items():
            if not math.isfinite(value):
                raise refuse(f"{argument} must be finite.")
            if value <= 0 and argument not in SIGNED_ARGUMENTS:
                raise refuse(f"{argument} must be positive.")
        if kind == "uniform" and given["low"] >= given["high"]:
            raise refuse("low must be under high.")
        if kind.endswith("lognormal") and abs(given["location"]) > 300:
            raise refuse("location is the log of the median, and this one is out of range.")
        prior = cls(kind, tuple(given.values()), domain)
        if not prior.bounds[0] < prior.bounds[1] or prior.log_mass == -INF:
            raise refuse(f"it allows no value of {name} from {domain[0]:g} to {domain[1]:g}.")
        return prior

    def __str__(self) -> str:
        return f"{self.kind}({', '.join(map(_shown, self.arguments))})"

    @property
    def support(self) -> tuple[float, ...]:
        if self.kind == "shifted_lognormal":
            return self.arguments[2], INF
        return self.arguments if self.kind == "uniform" else KINDS[self.kind].support

    @property
    def bounds(self) -> tuple[float, float]:
        return max(self.domain[0], self.support[0]), min(self.domain[1], self.support[1])

    @property
    def log_mass(self) -> float:
        """Log of the probability that is left after the cut."""
        if self.bounds == self.support:
            return 0.0
        mass = -float(np.diff(self._uncut.sf(self.bounds))[0])
        return math.log(mass) if mass > 0 else -INF

    def log_density(self, values: Array) -> Array:
        inside = (values >= self.bounds[0]) & (values <= self.bounds[1])
        return np.where(inside, self._uncut.logpdf(values) - self.log_mass, -INF)

    def free_log_density(self, free: Array) -> Array:
        """On the unconstrained scale, up to a constant."""
        low, high = self.bounds
        log_slope = 0.0 if low == -INF else free - 2 * np.logaddexp(0, free) * (high < INF)
        return np.asarray(self._uncut.logpdf(self.constrain(free)) + log_slope)

    def quantile(self, probs: Array) -> Array:
        uncut = self._uncut
        above_low, above_high = uncut.sf(self.bounds)
        return np.asarray(uncut.isf(above_low + probs * (above_high - above_low)))

    def constrain(self, free: Array) -> Array:
        """From the unconstrained scale, as Stan does it."""
        low, high = self.bounds
        if high < INF:
            return np.asarray(low + (high - low) / (1 + np.exp(-free)))
        return free if low == -INF else low + np.exp(free)

    def unconstrain(self, value: float) -> float:
        """The inverse of `constrain`; a value out of bounds is moved inside."""
        low, high = self.bounds
        if high < INF:
            position = min(max((value - low) / (high - low), 0.01), 0.99)
            return math.log(position / (1 - position))
        if low == -INF:
            return value
        return math.log(value - low if value > low else self.quantile(np.array(0.1)) - low)

    @cached_property
    def _uncut(self) -> Any:
        return KINDS[self.kind].scipy(*self.arguments)


def _shown(value: float) -> str:
    """A number that was typed keeps its digits; one worked out from the table is rounded."""
    typed = float(f"{value:.10g}") == value
    return f"{value if typed else float(f'{value:.4g}'):.10g}"


def stan_row(prior: Prior | float) -> list[float]:
    """A row of stan/functions/priors.stan. A number holds the parameter constant."""
    if not isinstance(prior, Prior):
        return [0, prior, 0, 0, -INF, INF]
    return [KINDS[prior.kind].code, *[*prior.arguments, 0.0, 0.0][:3], *prior.bounds]


def as_texts(priors: dict[str, Prior | float], use_prior: bool) -> dict[str, str]:
    """Each parameter's prior if it is used, or its constant value."""
    return {
        name: f"~ {prior}" if isinstance(prior, Prior) else f"= {prior:.10g}"
        for name, prior in priors.items()
        if use_prior or not isinstance(prior, Prior)
    }


def to_plain(priors: dict[str, Prior | float]) -> dict[str, Any]:
    return {name: asdict(p) if isinstance(p, Prior) else p for name, p in priors.items()}


def from_plain(saved: dict[str, Any]) -> dict[str, Prior | float]:
    def prior(kind: str, arguments: list[float], domain: list[float | str]) -> Prior:
        return Prior(kind, tuple(arguments), (float(domain[0]), float(domain[1])))

    return {name: prior(**p) if isinstance(p, dict) else p for name, p in saved.items()}
