"""A predictor's column of labels, as pieces of its range, with nodes of quadrature in each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special, stats

from binstan.common.arrays import Array
from binstan.models.curve.knots import normal_scores
from binstan.models.curve.links import Link
from binstan.models.regression.values import as_text
from binstan.tables.bins import Bins

# In normal scores: an end bracket is cut into pieces, so that it has a shape of its own.
CUTS, TAIL, REACH = np.array([0.5, 1, 2]), 3.0, 4.5
FARTHEST = 20  # on the link's scale: any farther, and an edge would round to the end of the range
NODES_AN_SD = 1.2  # Gauss-Legendre then integrates a normal density to about 1e-4


class Rule(NamedTuple):
    """The nodes of one piece."""

    values: Array
    places: Array  # from 0 at its start to 1 at its end
    weights: Array


@dataclass(frozen=True, eq=False)
class Brackets:
    """Each bracket is a piece of the range, and an end may be more. A point mass has no width."""

    name: str
    labels: list[str]
    parts: Array  # how many pieces each bracket has
    lower: Array  # of each piece; an open end is cut off far out
    upper: Array
    scores: Array  # the sample's normal scores of the edges of the pieces
    link: Link  # the scale on which the scores are about linear
    discrete: bool

    @classmethod
    @np.errstate(divide="ignore")
    def of(cls, name: str, bins: Bins) -> Self:
        """From the brackets of the column `name`, of which some inner one is a range."""
        scores = normal_scores(bins.counts / bins.n)
        link = _link(bins, scores)
        widths = (link(bins.upper) - link(bins.lower))[1:-1]
        ends = _Ends(np.diff(scores)[widths > 0].sum() / widths.sum(), link, bins.discrete)
        below, low_scores = ends.cut(bins.upper[0], bins.lower[0], scores[0], side=-1)
        above, high_scores = ends.cut(bins.lower[-1], bins.upper[-1], scores[-1], side=1)
        return cls(
            name,
            list(bins.labels),
            parts=np.array([len(below), *[1] * len(widths), len(above)]),
            lower=np.concatenate([below, bins.lower[1:], above[:-1]]),
            upper=np.concatenate([below[1:], bins.upper[:-1], above]),
            scores=np.concatenate([low_scores, scores, high_scores]),
            link=link,
            discrete=bins.discrete,
        )

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        arrays = {name: np.array(saved[name]) for name in ("parts", "lower", "upper", "scores")}
        return cls(**{**saved, **arrays, "link": Link(*map(float, saved["link"]))})

    @property
    def inner(self) -> slice:
        """The pieces between the two end brackets."""
        return slice(self.parts[0], -self.parts[-1])

    @property
    def is_inner(self) -> Array:
        """Whether each bracket lies between two others, or is one value."""
        widths = np.add.reduceat(self.upper - self.lower, self.parts.cumsum() - self.parts)
        is_point = widths <= self.discrete  # a count has a width of 1
        return np.array([is_point[0], *[True] * (len(widths) - 2), is_point[-1]])

    @property
    def open_share(self) -> float:
        """Of the values, in the fuller of the end brackets that have no limit."""
        edges = self.scores[[self.parts[0], -1 - self.parts[-1]]]
        is_open = np.isinf([self.link.low, self.link.high])
        return float(special.ndtr(edges * [1, -1])[is_open].max(initial=0))

    @property
    def support(self) -> str:
        """In words."""
        if self.discrete:
            return "a count"
        if np.isinf(self.link.low):
            return "a measurement that may be under zero"
        least = self.link.low if self._widths[0] else self.lower[0]
        return f"a measurement of {least:,.10g} or more"

    @cached_property
    def slope(self) -> float:
        """Of the scores, over the pieces that have a width."""
        return float(np.diff(self.scores)[self._widths > 0].sum() / self._widths.sum())

    @cached_property
    def spans(self) -> Array:
        """Of the pieces. A point mass gets the one that the usual slope would need."""
        return np.where(self._widths > 0, self._widths, np.diff(self.scores) / self.slope)

    @property
    def log_slopes(self) -> Array:
        """Of the scores, on each piece."""
        return np.asarray(np.log(np.diff(self.scores) / self.spans))

    def codes(self, rows: pd.DataFrame) -> Array:
        """Each row's position among the brackets."""
        return np.asarray(pd.Index(self.labels).get_indexer(rows[self.name].map(as_text)))

    @cached_property
    def mean_scores(self) -> Array:
        """The expected normal score in each bracket."""
        edges = np.array([-np.inf, *self.scores[self.parts.cumsum()[:-1]], np.inf])
        return mean_scores(edges[:-1], edges[1:])

    @cached_property
    def typical(self) -> Array:
        """The value at that score."""
        edges = self.link(np.column_stack([self.lower, self.upper]).ravel())
        linked = np.interp(self.mean_scores, self.scores.repeat(2)[1:-1], edges)
        stops, inset = self.parts.cumsum(), 0.5 * self.discrete
        least, most = self.lower[stops - self.parts] + inset, self.upper[stops - 1] - inset
        return self.link.inverse(linked).clip(least, most)

    def rule(self, piece: int, sd: float) -> Rule:
        """Nodes for an integrand that is about as sharp as a normal of the scores with this sd."""
        low, high = self.lower[piece], self.upper[piece]
        start, span = self.link(low), self.spans[piece]
        size = int(np.ceil(1 + NODES_AN_SD * np.diff(self.scores)[piece] / sd))
        if low == high:
            return Rule(np.array([low]), np.array([0.5]), np.ones(1))
        if self.discrete and high - low <= 2 * size:
            values, edges = np.arange(low + 0.5, high), np.arange(low, high + 0.5)
            places = (self.link(values) - start) / span
            return Rule(values, places, np.diff(self.link(edges)))
        places, weights = special.roots_sh_legendre(size)
        return Rule(self.link.inverse(start + span * places), places, weights)

    @cached_property
    def _widths(self) -> Array:
        return np.asarray(self.link(self.upper) - self.link(self.lower))


def mean_scores(low: Array, high: Array) -> Array:
    """The mean of a standard normal between these bounds."""
    return np.asarray((stats.norm.pdf(low) - stats.norm.pdf(high)) / normal_mass(low, high))


def normal_mass(low: Array, high: Array) -> Array:
    """The probability between these bounds, from the nearer tail."""
    side = np.where(low > 0, -1, 1)
    return np.asarray(side * (special.ndtr(side * high) - special.ndtr(side * low)))


def at_typical(rows: pd.DataFrame, brackets: Iterable[Brackets]) -> pd.DataFrame:
    """The rows, with a typical value in place of each label."""
    return rows.assign(**{each.name: each.typical[each.codes(rows)] for each in brackets})


def with_extremes_censored(cells: Bins, rows: pd.DataFrame, brackets: Sequence[Brackets]) -> Bins:
    """Return the cells, with exact outcomes beyond all those of inner brackets known only to be so.

    Such an outcome would pin its predictor far out in an open bracket, where the tail's shape is a
    guess and the nodes are far apart. `rows` has the covariates of each cell.
    """
    is_inner = np.all([each.is_inner[each.codes(rows)] for each in brackets], axis=0)
    if not (seen := cells.lower[is_inner & cells.exact]).size:
        return cells
    is_over = cells.exact & (cells.lower > seen.max())
    is_under = cells.exact & (cells.lower < seen.min())
    lower = np.select([is_over, is_under], [seen.max(), cells.start], cells.lower)
    upper = np.select([is_over, is_under], [cells.end, seen.min()], cells.upper)
    return replace(cells, lower=lower, upper=upper)


def _link(bins: Bins, scores: Array) -> Link:
    """The curve's scale for these brackets, with its limits just outside any point mass."""
    widths, low, high = bins.upper - bins.lower, float(bins.lower[0]), float(bins.upper[-1])
    low -= 0.5 * bins.discrete + (0 if widths[0] else widths[1])
    high += 0.5 * bins.discrete + (0 if widths[-1] else widths[-2])
    return Link.of(low, high, bins.lower[1:], scores)


class _Ends(NamedTuple):
    slope: float
    link: Link
    discrete: bool

    def cut(self, inner: float, outer: float, score: float, side: int) -> tuple[Array, Array]:
        """The further edges of an end bracket, in rising order, and their scores."""
        if inner == outer:
            return np.array([outer]), np.array([score + side])
        start, stop = self.link(np.array([inner, outer]))
        far = min(self.slope * abs(stop - start), max(TAIL, REACH - side * score))
        steps = np.append(CUTS[far > 1.4 * CUTS], far)  # with no sliver at the end
        distances = np.abs(
            self.link.inverse(start + side * (steps / self.slope).clip(0, FARTHEST)) - inner
        )
        distances = np.ceil(distances.round(9)) if self.discrete else distances
        edges = np.unique(inner + side * distances)
        return edges, score + self.slope * (self.link(edges) - start)
