"""The prior for one table, with constants from scripts/benchmarks/learn_prior.py."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.distributions import Distribution
from binstan.models.curve.pieces import CellLayout

KNOTS = np.arange(-8, 9) / 2  # of z, as in stan/curve/scores.stan
BULK = special.softmax(-(KNOTS**2) / 2)  # the level is the average of log Q' with these weights
TERMS = 10  # of the process, which hold nearly all its variance
WITH_KINDS = ("from zero", "from a limit")  # the groups whose curve differs by kind of quantity
ADULT = 18
STEEPEST = [0, 1, 1.5, 2.5, 4], [3, 2, 1.65, 1.65, 2.6]  # some z, and the ceiling on Q' there
SHOWN_HEADROOM = 0.25  # in log Q', so that the curve can follow bins of an index near 1
LENT_LEVEL_SD = 0.15
_STUDENT = special.stdtrit(5, np.arange(0.5, 2000) / 2000)
Constants = Mapping[str, Any]


@cache
def constants() -> Constants:
    return dict(json.loads(Path(__file__).with_name("prior.json").read_bytes()))


def group_of(layout: CellLayout) -> str:
    """Tables with the same kind of limits share a prior."""
    support, (low, high) = layout.support, layout.link[:2]
    if low == -np.inf:
        return "signed"
    if support.are_people:  # where a table tells children apart, there are some of every age
        return "all ages" if low <= 0 < layout.knots[0] <= ADULT else "people"
    if high < np.inf:
        return "bounded"
    if support.bins.discrete and low < 1:
        return "count"
    if abs(low) > (layout.knots[0] - low) / 100:  # "$1 to $4,999" is from zero
        return "from a limit"
    return "income" if support.kind == "income" else "from zero"


def matern(length: float, sds: Array | float) -> Array:
    """A root of the covariance of a Matern 3/2 process at the knots, less its level."""
    root = np.reshape(sds, (-1, 1)) * np.linalg.cholesky(matern_correlations(KNOTS, length))
    return np.asarray(root - BULK @ root)


def matern_correlations(points: Array, length: float) -> Array:
    distance = np.sqrt(3) * np.abs(points[:, None] - points) / length
    return np.asarray((1 + distance) * np.exp(-distance))


@cache
def process(sd: float, length: float, growth: float, tail_sd: float) -> Array:
    """The basis of a smooth process whose log sd grows along z, and of a slope for each tail."""
    tails = tail_sd * (np.column_stack([-KNOTS, KNOTS]) - 1).clip(0, 2.5)
    smooth = matern(length, sd * np.exp(growth * KNOTS.clip(-3, 3)))
    return leading(np.hstack([smooth, tails - BULK @ tails]))


def leading(columns: Array) -> Array:
    """The columns that best give the covariance columns @ columns.T where the values lie."""
    stress = BULK[:, None] ** 0.125
    directions, sds, _ = np.linalg.svd(stress * columns, full_matrices=False)
    return np.asarray((directions * np.sign(directions[-1]) * sds / stress)[:, :TERMS])


@dataclass(frozen=True, eq=False)
class Shape:
    """log Q' at the knots is mean + loading * level + amplitude * basis @ standard normals."""

    mean: Array
    loading: Array
    basis: Array
    level: float  # the usual one
    lumps: float  # the mean of their log
    least_firmness: float
    heaping: list[float]  # the mean and sd of the log odds of heaps on the edges, if it has any
    hazard_sd: float  # of the log of an open end's hazard, against the curve's
    is_lent: bool = False  # whether other tables gave it, and so showed what an open top holds

    @classmethod
    def of(cls, group: str, kind: str | None, learned: Constants) -> Self:
        of_group, kind = learned["groups"][group], "money" if kind == "income" else kind
        is_known = group in WITH_KINDS and kind in learned["kinds"]
        of_kind = learned["kinds"][kind] if is_known else {"offset": 0, "level": of_group["level"]}
        process_scales, *inside_cells = (
            learned[name].get(group, learned[name]["usual"])
            for name in ("process", "least_firmness", "heaping", "hazard_sd")
        )
        basis = process(*process_scales)
        mean, loading = np.add(of_group["mean"], of_kind["offset"]), np.array(of_group["loading"])
        return cls(mean, loading, basis, of_kind["level"], of_group["lumps"], *inside_cells)

    def lent(self, mean: list[float], loading: list[float], basis: list[list[float]]) -> Self:
        """Return this prior with the curve that other tables give."""
        curve = replace(self, mean=np.array(mean), loading=np.array(loading))
        return replace(curve, basis=np.array(basis), is_lent=True)

    @np.errstate(all="ignore")
    def around(self, family: Distribution, layout: CellLayout) -> Self:
        """The family, at one value of its parameters, supplies the mean curve and its hazard."""
        low, high = layout.link[:2]
        below, inside = family.prob(-np.inf, low), family.prob(low, high)
        levels = below + inside * special.ndtr(np.linspace(-5, 5, 101))
        x = np.unique(family.quantile(levels)) + 0.5 * family.discrete
        z = special.ndtri(family.prob(low, x)[0] / inside[0])
        middles, log_slopes = (z[1:] + z[:-1]) / 2, np.log(np.diff(layout.link(x)) / np.diff(z))
        if not (usable := np.isfinite(middles + log_slopes)).any():
            return self
        curve = np.interp(KNOTS, middles[usable], log_slopes[usable])
        level = float(BULK @ curve)
        return replace(self, mean=curve - level * self.loading, level=level, hazard_sd=0.0)


class Level(NamedTuple):
    """A Student t, cut off softly at a ceiling, as in stan/models/curve.stan."""

    mean: float
    sd: float
    ceiling: float

    @classmethod
    def of(cls, layout: CellLayout, shape: Shape, learned: Constants) -> Self:
        """Publishers put their edges where the values are, so the edges alone suggest it."""
        if layout.lent_level is not None:
            mean, sd = layout.lent_level, LENT_LEVEL_SD
        elif layout.log_spread is None:
            mean, sd = shape.level, 2 * learned["level_sd"]
        else:
            mean, sd = layout.log_spread + learned["level_offset"], learned["level_sd"]
        return cls(mean, sd, max(mean, shape.level) + learned["level_headroom"])

    def grid(self) -> tuple[Array, Array]:
        """Levels, and the mass that Stan's density, which is not normalised, has at each."""
        levels = self.mean + self.sd * _STUDENT
        return levels, special.ndtr((self.ceiling - levels) / 0.25) / len(levels)


def steepest(layout: CellLayout, shape: Shape) -> Array:
    """The ceiling on log Q'. Beyond the table it is under log z, so that the values have a mean."""
    is_open = np.where(KNOTS < 0, np.isinf(layout.link.low), np.isinf(layout.link.high))
    slopes = np.where(is_open, np.interp(np.abs(KNOTS), *STEEPEST), 30)
    ceiling = np.maximum(np.log(slopes), shape.mean + shape.loading * shape.level + 0.5)
    is_shown = (2 * (layout.z[-1] - KNOTS) + 1).clip(0, 1) * (KNOTS > 0)
    return np.asarray(ceiling + SHOWN_HEADROOM * is_shown)


def resemblance(log_slope: Array, group: str) -> dict[str, float]:
    """The probability of each kind of quantity, given draws of the curve; largest first."""
    learned, level = constants(), log_slope @ BULK
    log_p, inverse = [], np.linalg.pinv(Shape.of(group, None, learned).basis[:, : TERMS // 2])
    for name, kind in learned["kinds"].items():
        shape = Shape.of(group, name, learned)
        rest = log_slope - shape.mean - level[:, None] * shape.loading
        noise = rest @ inverse.T
        log_p.append(-((noise**2).sum(1) + ((level - kind["level"]) / learned["kind_sd"]) ** 2) / 2)
    chances = dict(zip(learned["kinds"], special.softmax(log_p, 0).mean(1).tolist(), strict=True))
    return dict(sorted(chances.items(), key=lambda item: -item[1]))
