"""The prior for one table, with constants from scripts/benchmarks/learn_prior.py."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from binstan.arrays import Array
from binstan.distributions import Distribution
from binstan.models.curve.cells import Cells
from binstan.models.curve.links import Link
from binstan.options import Kind

LIFESPAN = 110.0  # years; people's ages end here, or five years after the table's last edge
MINORS = 18.0  # a table of people that has a bin for them has them at every age
# Each kind's curves in prior.json, with their prior odds.
CURVES = {
    "income": {"income": 3, "money": 1},
    "money": {"money": 3, "income": 1, "size": 1},
    "size": {"size": 1},
    "age": {"population": 1, "cohort": 1},
    "time": {"time": 1},
    "measure": {"measure": 1},
}
LOGNORMAL_ODDS = 0.03
OF_PEOPLE = ("population", "cohort")
UNKNOWN = {"money": 1, "size": 1, "age": 1, "time": 1, "measure": 1}


@cache
def constants() -> dict[str, Any]:
    return dict(json.loads(Path(__file__).with_name("prior.json").read_bytes()))


@dataclass(frozen=True, eq=False)
class Component:
    """One kind of quantity."""

    name: str
    odds: float
    link: Link
    mean_curve: Array  # log Q' on each segment
    weights: Array  # of each amplitude (rows) with each level of lumps
    is_learned: bool = True
    freedom: Array | float = 1.0  # the part of the process that acts on each segment


def learned(cells: Cells, kind: Kind | None, discrete: bool, people: bool) -> list[Component]:
    """The kind's curves, or every kind's. Bounded, signed and count follow from the edges."""
    odds: dict[str, float] = dict(CURVES[kind] if kind else UNKNOWN)
    if kind == "age" and not people:
        odds = {"age": 1, "time": 1}
    if cells.low == -np.inf:
        odds = {"signed": 1}
    elif discrete and kind is None:
        odds["count"] = sum(odds.values())
    if cells.high < np.inf and not odds.keys() & OF_PEOPLE:
        odds["bounded"] = sum(odds.values())
    are_people = kind == "age" and people
    found, cut = [], 0.0 if discrete else _cut(cells, are_people)
    for name, weight in odds.items():
        curve = constants()["curves"][name]
        link = link_of(name, cells, constants()["income_shift"] * (1 - cut))
        mean_curve = np.interp(cells.middles, constants()["z"], curve["mean"])
        label = "age" if name in OF_PEOPLE else kind if kind == "income" else name
        component = Component(
            label, weight, link, mean_curve, np.outer(curve["amplitudes"], curve["lumps"])
        )
        if name == "population":
            found.append(_dying_out(_level_at_limit(component, cells, 1), cells))
        elif name == "signed":
            found.append(_with_two_tails(component, cells))
        else:
            found.append(_level_at_limit(component, cells, cut))
    if cells.low > -np.inf and cells.size > 3:
        link = found[0].link if are_people else cells.link
        lognormal = _lognormal(cells, link, LOGNORMAL_ODDS * sum(odds.values()))
        found.append(_level_at_limit(lognormal, cells, cut))
    return found


def _lognormal(cells: Cells, link: Link, odds: float) -> Component:
    """A straight Q at the table's own slope, for values that are as regular as a textbook's."""
    mean_curve = np.full(len(cells.middles), np.log(np.ptp(link(cells.knots)) / np.ptp(cells.z)))
    return Component("lognormal", odds, link, mean_curve, _falling(0.25), False)


def _falling(ratio: float) -> Array:
    """Weights that fall by this ratio from each amplitude to the next, with the usual lumps."""
    return np.outer(ratio ** np.arange(len(constants()["amplitudes"])), constants()["usual_lumps"])


def level_sd(distance: float, usual: float) -> float:
    """The level is a Student t with 3 degrees of freedom: its scale, given its distance."""
    return float(np.sqrt((3 * usual**2 + distance**2) / 4))


def _cut(cells: Cells, are_people: bool) -> float:
    """From 0 to 1: how far the lower limit cuts through the values, as a deductible does.

    Values fade out towards zero. At another limit the first two cells tell: a density that rose
    from nothing would make the first at most a third as dense as the second.
    """
    if cells.low == -np.inf or cells.size < 3:
        return 0.0
    if are_people and cells.knots[0] <= MINORS:
        return 1.0
    widths = np.diff([cells.low, *cells.knots[:2]])
    first, second = cells.pilot[:2] / widths
    is_zero = abs(cells.low) < widths[0] / 100  # as in "$1 to $4,999"
    return 0.0 if is_zero else float(np.clip(3 * first / second - 1, 0, 1))


def _level_at_limit(component: Component, cells: Cells, cut: float) -> Component:
    """By a cut, log Q' departs from a level density's only in proportion to the share below."""
    if not cut:
        return component
    z, mean, level = cells.middles, component.mean_curve, level_density(cells.middles)
    below = np.minimum(special.ndtr(z) / special.ndtr(cells.z[0]), 1)  # of the first cell
    if_cut = np.where(below < 1, level + below * np.interp(cells.z[0], z, mean - level), mean)
    return replace(
        component, mean_curve=mean + cut * (if_cut - mean), freedom=1 - cut * (1 - below)
    )


def _dying_out(component: Component, cells: Cells) -> Component:
    """The sizes of a table's cohorts say little of the oldest, where mortality takes over."""
    left = np.minimum(special.ndtr(-cells.middles) / special.ndtr(-cells.z[-1]), 1)
    return replace(component, freedom=component.freedom * left**0.5)


def _with_two_tails(component: Component, cells: Cells) -> Component:
    """The process grows towards a lower limit. With none, it fades in that tail as in the other."""
    depth = (min(cells.z[0], 0) - cells.middles.clip(-3)).clip(0)
    return replace(component, freedom=np.exp(2 * constants()["growth"] * depth))


def link_of(name: str, cells: Cells, income_shift: float) -> Link:
    """People's ages have an end. Incomes reach below their limit, as zeros and losses do."""
    if name in OF_PEOPLE:
        return cells.link._replace(high=min(cells.high, max(LIFESPAN, cells.knots[-1] + 5)))
    if name == "income":
        return cells.link._replace(low=cells.low - income_shift * (cells.link.centre - cells.low))
    return cells.link


def level_density(z: Array) -> Array:
    """log Q' next to a lower limit at which the density is positive: log(phi / Phi)."""
    return np.asarray(-(z**2 + np.log(2 * np.pi)) / 2 - special.log_ndtr(z))


@np.errstate(all="ignore")
def from_family(cells: Cells, name: str, family: Distribution) -> Component:
    """The family, at one value of its parameters, supplies the mean curve."""
    below, inside = family.prob(-np.inf, cells.low), family.prob(cells.low, cells.high)
    levels = below + inside * special.ndtr(np.linspace(-5, 5, 101))
    x = np.unique(family.quantile(levels)) + 0.5 * family.discrete
    z, t = special.ndtri(family.prob(cells.low, x)[0] / inside[0]), cells.link(x)
    middles, log_slopes = (z[1:] + z[:-1]) / 2, np.log(np.diff(t) / np.diff(z))
    usable = np.isfinite(middles + log_slopes)
    mean_curve = np.zeros(len(cells.middles))
    if usable.any():
        mean_curve = np.interp(cells.middles, middles[usable], log_slopes[usable])
    return Component(name, 1, cells.link, mean_curve, _falling(1))


def prior_data(cells: Cells, components: list[Component]) -> dict[str, Any]:
    """For Stan. A setting of the process is an amplitude with a level of lumps."""
    prior = constants()
    amplitude, lumps = np.meshgrid(prior["amplitudes"], prior["lumps"], indexing="ij")
    weights = [c.odds * c.weights / c.weights.sum() for c in components]
    distances = [_distance(cells, c) for c in components if c.is_learned and cells.size > 2]
    above = np.interp(0, cells.z, cells.knots) - cells.low
    return {
        "C": len(components),
        "link": [c.link for c in components],
        "mean_curve": [c.mean_curve for c in components],
        "freedom": [np.broadcast_to(c.freedom, len(cells.middles)) for c in components],
        "process": [
            prior["length"],
            prior["growth"],
            prior["tail_sd"],
            level_sd(min(distances, default=prior["level_sd"]), prior["level_sd"]),
        ],
        "S": amplitude.size,
        "amplitude": amplitude.ravel(),
        "lumps": lumps.ravel(),
        "log_weight_prior": np.log(weights / np.sum(weights)).reshape(len(components), -1),
        "log_loss": np.add(prior["log_loss"], [np.log(above) if above < np.inf else 0, 0]),
    }


def _distance(cells: Cells, component: Component) -> float:
    """From the level of the component's mean curve to the table's."""
    is_inner = (cells.cell > 0) & (cells.cell < cells.size - 1)
    rise = np.exp(component.mean_curve) @ (np.diff(cells.grid) * is_inner)
    return float(abs(np.log(np.ptp(component.link(cells.knots)) / rise)))
