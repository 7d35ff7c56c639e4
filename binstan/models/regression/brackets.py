"""A predictor's column of labels, as pieces of its range, with nodes of quadrature in each."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special, stats

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.options import ModelOptions
from binstan.models.curve.knots import normal_scores
from binstan.models.regression.formula import located, parse
from binstan.models.regression.syntax import Call, FormulaError, Node, Operation, Variable
from binstan.models.regression.values import ARITHMETIC, as_text
from binstan.models.support import chance_of_counts, free_bins, has_negative_values
from binstan.tables import Table
from binstan.tables.bins import Bins

SMOOTH = ("log", "log1p", "sqrt", "I", "offset")  # quadrature suits these functions
MOST_BRACKETS = 100
# In normal scores: an open end is two pieces, so that its tail has a shape of its own.
SHOULDER, TAIL, REACH = 1.0, 3.0, 4.5
NODES_AN_SD = 1.2  # Gauss-Legendre then integrates a normal density to about 1e-4


class Rule(NamedTuple):
    """The nodes of one piece."""

    values: Array
    places: Array  # from 0 at its start to 1 at its end
    weights: Array


@dataclass(frozen=True, eq=False)
class Brackets:
    """Each bracket is a piece of the range, and an end may be two. A point mass has no width."""

    name: str
    labels: list[str]
    parts: Array  # how many pieces each bracket has
    lower: Array  # of each piece; an open end is cut off far out
    upper: Array
    scores: Array  # the sample's normal scores of the edges of the pieces
    origin: float | None  # scores are about linear in log(value - origin), or in a signed value
    discrete: bool

    @classmethod
    def of(cls, column: pd.Series, counts: Array) -> Self:
        """Read a column of labels, whose rows stand for `counts` individuals."""
        name, bins = str(column.name), _read(column, counts)
        origin, scores = _origin(bins), normal_scores(bins.counts / bins.n)
        widths = (_linked(bins.upper, origin) - _linked(bins.lower, origin))[1:-1]
        if not 3 <= len(bins) <= MOST_BRACKETS or not widths.any():
            raise InputError(
                f"bracket({name}) needs from 3 to {MOST_BRACKETS} brackets that hold someone, to "
                f"learn how the values spread. Write {name} alone to take its labels as categories."
            )
        ends = _Ends(np.diff(scores)[widths > 0].sum() / widths.sum(), origin, bins.discrete)
        below, low_scores = ends.cut(bins.upper[0], bins.lower[0], scores[0], side=-1)
        above, high_scores = ends.cut(bins.lower[-1], bins.upper[-1], scores[-1], side=1)
        return cls(
            name,
            list(bins.labels),
            parts=np.array([len(below), *[1] * len(widths), len(above)]),
            lower=np.concatenate([below, bins.lower[1:], above[:-1]]),
            upper=np.concatenate([below[1:], bins.upper[:-1], above]),
            scores=np.concatenate([low_scores, scores, high_scores]),
            origin=origin,
            discrete=bins.discrete,
        )

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        arrays = {name: np.array(saved[name]) for name in ("parts", "lower", "upper", "scores")}
        return cls(**{**saved, **arrays})

    @property
    def inner(self) -> slice:
        """The pieces between the two end brackets."""
        return slice(self.parts[0], -self.parts[-1])

    @cached_property
    def slope(self) -> float:
        """Of the scores, over the pieces that have a width."""
        return float(np.diff(self.scores)[self._widths > 0].sum() / self._widths.sum())

    @cached_property
    def spans(self) -> Array:
        """Of the pieces. A point mass gets the one that the usual slope would need."""
        return np.where(self._widths > 0, self._widths, np.diff(self.scores) / self.slope)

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
        edges = _linked(np.column_stack([self.lower, self.upper]).ravel(), self.origin)
        linked = np.interp(self.mean_scores, self.scores.repeat(2)[1:-1], edges)
        stops, inset = self.parts.cumsum(), 0.5 * self.discrete
        least, most = self.lower[stops - self.parts] + inset, self.upper[stops - 1] - inset
        return _unlinked(linked, self.origin).clip(least, most)

    def rule(self, piece: int, sd: float) -> Rule:
        """Nodes for an integrand that is about as sharp as a normal of the scores with this sd."""
        low, high = self.lower[piece], self.upper[piece]
        start, span = _linked(low, self.origin), self.spans[piece]
        size = int(np.ceil(1 + NODES_AN_SD * np.diff(self.scores)[piece] / sd))
        if low == high:
            return Rule(np.array([low]), np.array([0.5]), np.ones(1))
        if self.discrete and high - low <= 2 * size:
            values, edges = np.arange(low + 0.5, high), np.arange(low, high + 0.5)
            places = (_linked(values, self.origin) - start) / span
            return Rule(values, places, np.diff(_linked(edges, self.origin)))
        places, weights = special.roots_sh_legendre(size)
        return Rule(_unlinked(start + span * places, self.origin), places, weights)

    @cached_property
    def _widths(self) -> Array:
        return np.asarray(_linked(self.upper, self.origin) - _linked(self.lower, self.origin))


def mean_scores(low: Array, high: Array) -> Array:
    """The mean of a standard normal between these bounds."""
    return np.asarray((stats.norm.pdf(low) - stats.norm.pdf(high)) / normal_mass(low, high))


def normal_mass(low: Array, high: Array) -> Array:
    """The probability between these bounds, from the nearer tail."""
    side = np.where(low > 0, -1, 1)
    return np.asarray(side * (special.ndtr(side * high) - special.ndtr(side * low)))


def brackets_of(
    options: ModelOptions, rows: pd.DataFrame, sizes: Array, saved: Mapping[str, Any] | None = None
) -> list[Brackets]:
    """Of each bracketed predictor: from rows that stand for `sizes` individuals, or as `saved`."""
    if saved:
        return [Brackets.from_dict(each) for each in saved["brackets"]]
    return [Brackets.of(rows[name], sizes) for name in _bracketed_columns(options, rows)]


def at_typical(rows: pd.DataFrame, brackets: Iterable[Brackets]) -> pd.DataFrame:
    """The rows, with a typical value in place of each label."""
    return rows.assign(**{each.name: each.typical[each.codes(rows)] for each in brackets})


def _bracketed_columns(options: ModelOptions, covariates: pd.DataFrame) -> list[str]:
    """The columns of labels that the formulas put in bracket(). Numbers there are just numbers."""
    found, plain = set[str](), set[str]()
    for option in ("formula", "spread", "zero"):
        formula = getattr(options, option) or "1"
        parsed = parse(formula, option)
        varied = (term for varying in parsed.varying for term in (*varying.terms, varying.group))
        with located(formula, option):
            for part in (part for term in (*parsed.terms, *varied) for part in term.parts):
                for name, is_bracketed in _uses(part):
                    (found if is_bracketed else plain).add(name)
            for name in sorted(found & plain):
                raise FormulaError(f"{name} stands both in bracket() and outside it. Keep one.")
    return sorted(name for name in found if covariates[name].dtype.kind not in "iuf")


def _uses(node: Node, is_smooth: bool = True) -> Iterator[tuple[str, bool]]:
    """Each column, and whether it stands in bracket()."""
    match node:
        case Variable(name):
            yield name, False
        case Call("bracket", (Variable(name),)) if is_smooth:
            yield name, True
        case Call("bracket", (Variable(),)):
            raise FormulaError(f"{node} can stand alone, in arithmetic, or in log, log1p or sqrt.")
        case Call("bracket"):
            raise FormulaError(f"{node} needs one column, as bracket(income).")
        case Call(function, inner) | Operation(function, inner):
            for x in inner:
                yield from _uses(x, is_smooth and function in (*SMOOTH, *ARITHMETIC))


def _read(column: pd.Series, counts: Array) -> Bins:
    totals = pd.Series(counts).groupby(column.map(as_text).to_numpy(object)).sum()
    try:
        table = Table.from_labels(totals.index, totals, n=float(totals.sum()))
        for label in totals.index.difference(table.labels):
            raise InputError(f"{label!r} is no bracket. Correct those rows, or leave them out.")
    except InputError as error:
        raise InputError(
            f"bracket({column.name}) needs a label such as 10-19 in every row, from one set of "
            f"brackets. Among its distinct labels: {error}"
        ) from None
    # The options for counts and measurements are the outcome's, so the predictor cannot ask.
    plain = ModelOptions.model_validate({})
    discrete = chance_of_counts(table, plain) == 1
    return free_bins(table, discrete, plain, signed=not discrete and has_negative_values(table))


def _origin(bins: Bins) -> float | None:
    """Where zero is a value of its own, the log is taken from a point below it."""
    if bins.signed:
        return None
    if bins.discrete:
        return -1.0
    return -float(bins.upper[bins.upper > 0].min(initial=np.inf)) if 0 in bins.atoms else 0.0


class _Ends(NamedTuple):
    slope: float
    origin: float | None
    discrete: bool

    def cut(self, inner: float, outer: float, score: float, side: int) -> tuple[Array, Array]:
        """The further edges of an end bracket, in rising order, and their scores."""
        if inner == outer:
            return np.array([outer]), np.array([score + side * SHOULDER])
        start, stop = _linked(np.array([inner, outer]), self.origin)
        far = min(self.slope * abs(stop - start), max(TAIL, REACH - side * score))
        steps = np.array([SHOULDER, far] if far > 2 * SHOULDER else [far])
        distances = np.abs(_unlinked(start + side * steps / self.slope, self.origin) - inner)
        distances = np.ceil(distances.round(9)) if self.discrete else distances
        edges = np.unique(inner + side * distances)
        return edges, score + self.slope * (_linked(edges, self.origin) - start)


@np.errstate(divide="ignore")
def _linked(values: Array, origin: float | None) -> Array:
    return values if origin is None else np.log(values - origin)


def _unlinked(linked: Array, origin: float | None) -> Array:
    return linked if origin is None else origin + np.exp(linked)
