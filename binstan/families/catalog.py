"""One record a family. Its likelihood is stan/families/<name>.stan."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from binstan.common.errors import InputError, did_you_mean
from binstan.common.spelling import option
from binstan.families import continuous as c
from binstan.families import counts as k
from binstan.families.laws import Law
from binstan.families.priors import POSITIVE, REAL, Prior
from binstan.tables.bins import Moments


@dataclass(frozen=True)
class Parameter:
    """A parameter as it stands for one table."""

    start: float
    prior: Prior
    unit: float = 1.0  # a large step on the unconstrained scale


def location(start: float, width: float, unit: float = 1.0) -> Parameter:
    return Parameter(start, Prior("normal", (start, width), REAL), unit)


def scale(start: float, width: float = 3.0) -> Parameter:
    """Has the units of the data, so its prior sits on the table's own size."""
    return Parameter(start, Prior("lognormal", (math.log(start), width), POSITIVE))


def shape(start: float, center: float = 0.0, width: float = 2.0) -> Parameter:
    """Has no units, so its prior is the same for every table."""
    return Parameter(start, Prior("lognormal", (center, width), POSITIVE))


def share(start: float) -> Parameter:
    return Parameter(start, Prior("beta", (1.0, 1.0), (0.0, 1.0)))


def _slope(s: Moments) -> Parameter:
    """The shape of the loglogistic that matches the spread of the log values."""
    return shape(1.8 / s.log_spread, center=1.0)


def _second_shape(width: float = 1.0) -> Parameter:
    # Narrower than the rest: far from 1 these trade off against the scale and change little.
    return shape(1.0, width=width)


def _gamma(s: Moments) -> dict[str, Parameter]:
    start = (s.center / s.spread) ** 2
    return {"shape": shape(start, center=1.0, width=3.0), "rate": scale(start / s.center)}


def _negbin(s: Moments) -> dict[str, Parameter]:
    excess = max(s.spread**2 - s.center, s.center / 5)
    return {"mu": scale(s.center), "phi": shape(s.center**2 / excess, center=1.0)}


def _zero(s: Moments) -> dict[str, Parameter]:
    if s.start > 0:
        raise InputError(
            "Zeros could never be recorded, so the table says nothing of extra ones. "
            f"Use {option('family', 'poisson')} or negbin."
        )
    return {"zero": share(0.2)}


@dataclass(frozen=True)
class Family:
    name: str
    law: Callable[..., Law]  # takes the parameters in order, then the constant
    parameters: Callable[[Moments], dict[str, Parameter]]
    location: str  # the parameter that a formula acts on; with "-", through its inverse
    spread: str | None  # the parameter that a second formula acts on
    discrete: bool = False
    signed: bool = False  # whether negative values are possible
    constant: str | None = None  # given by the user, never estimated

    @property
    def least(self) -> float:
        """Where the bins of its values start."""
        return -math.inf if self.signed else -0.5 * self.discrete

    @property
    def parameter_names(self) -> list[str]:
        return list(self.parameters(Moments(1, 1, 0, 1, 0, math.inf)))


FAMILIES = {
    family.name: family
    for family in [
        Family(
            "normal",
            c.Normal,
            lambda s: {
                "mu": location(s.center, 10 * s.spread, unit=s.spread),
                "sigma": scale(s.spread, 2.0),
            },
            "mu",
            "sigma",
            signed=True,
        ),
        Family(
            "lognormal",
            c.Lognormal,
            lambda s: {"mu": location(s.log_center, 5.0), "sigma": shape(s.log_spread)},
            "mu",
            "sigma",
        ),
        Family(
            "exponential",
            lambda rate: c.Weibull(1.0, 1 / rate, 1.0),
            lambda s: {"rate": scale(1 / s.center)},
            "-rate",
            None,
        ),
        Family(
            "gamma",
            lambda shape, rate: c.Gamma(1.0, 1 / rate, shape),
            _gamma,
            "-rate",
            "shape",
        ),
        Family(
            "weibull",
            lambda shape, scale: c.Weibull(shape, scale, 1.0),
            lambda s: {"shape": shape(1.2 / s.log_spread, center=0.5), "scale": scale(s.center)},
            "scale",
            "shape",
        ),
        Family(
            "loglogistic",
            lambda shape, scale: c.Dagum(shape, scale, 1.0, 1.0),
            lambda s: {"shape": _slope(s), "scale": scale(s.typical)},
            "scale",
            "shape",
        ),
        Family(
            "pareto",
            c.Pareto,
            lambda s: {"shape": shape(1 / s.log_spread, center=0.5)},
            "-shape",
            None,
            constant="minimum",
        ),
        Family(
            "lomax",
            lambda shape, scale: c.SinghMaddala(1.0, scale, 1.0, shape),
            lambda s: {"shape": shape(2.0, center=1.0, width=1.5), "scale": scale(2 * s.typical)},
            "scale",
            "shape",
        ),
        Family(
            "dagum",
            lambda a, b, p: c.Dagum(a, b, p, 1.0),
            lambda s: {"a": _slope(s), "b": scale(s.typical), "p": _second_shape()},
            "b",
            "a",
        ),
        Family(
            "singh-maddala",
            lambda a, b, q: c.SinghMaddala(a, b, 1.0, q),
            lambda s: {"a": _slope(s), "b": scale(s.typical), "q": _second_shape()},
            "b",
            "a",
        ),
        Family(
            "gb2",
            c.GB2,
            lambda s: {
                "a": _slope(s),
                "b": scale(s.typical),
                # Any wider, and NUTS diverges on the ridge that leads to the lognormal.
                "p": _second_shape(0.7),
                "q": _second_shape(0.7),
            },
            "b",
            "a",
        ),
        Family(
            "poisson", k.Poisson, lambda s: {"rate": scale(s.center)}, "rate", None, discrete=True
        ),
        Family("negbin", k.NegativeBinomial, _negbin, "mu", "phi", discrete=True),
        Family(
            "binomial",
            k.Binomial,
            lambda s: {"p": share(s.center / s.end)},
            "p",
            None,
            discrete=True,
            constant="trials",
        ),
        Family(
            "zi-poisson",
            lambda rate, zero: k.ZeroInflated(k.Poisson(rate), zero),
            lambda s: {"rate": scale(s.center)} | _zero(s),
            "rate",
            "zero",
            discrete=True,
        ),
        Family(
            "zi-negbin",
            lambda mu, phi, zero: k.ZeroInflated(k.NegativeBinomial(mu, phi), zero),
            lambda s: _negbin(s) | _zero(s),
            "mu",
            "phi",
            discrete=True,
        ),
    ]
}

# Keys are letters and digits only, so case, spaces and hyphens do not matter.
SPELLINGS = {name.replace("-", ""): name for name in FAMILIES} | {
    "gaussian": "normal",
    "fisk": "loglogistic",
    "burr": "singh-maddala",
    "negativebinomial": "negbin",
    "zip": "zi-poisson",
    "zeroinflatedpoisson": "zi-poisson",
    "zinb": "zi-negbin",
    "zeroinflatednegbin": "zi-negbin",
}


def family_named(name: str) -> Family:
    key = "".join(filter(str.isalnum, name.lower()))
    if key not in SPELLINGS:
        raise InputError(
            f"{option('family', name)}: there is no such family."
            f"{did_you_mean(name.lower(), FAMILIES)} "
            f"The families are {', '.join(FAMILIES)}."
        )
    return FAMILIES[SPELLINGS[key]]
