"""Questions about a set of fits: ranks, chances to exceed, inequality between them, segregation."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array, size_of, taken
from binstan.common.errors import InputError
from binstan.models.curve.borrowed import SEEN, shifts
from binstan.results.arithmetic import shuffled
from binstan.results.summarised import Summarised

DRAWS = 400
SCORES = np.linspace(-3.6, 3.6, 49)  # at which a distribution is kept, as normal scores
WEIGHTS = np.diff(special.ndtr((SCORES[1:] + SCORES[:-1]) / 2), prepend=0, append=1)
THRESHOLDS = 40  # over which segregation is averaged
TAIL_RANGE = 2.0  # in normal scores; see `_tail_ranks`


class Outline(NamedTuple):
    """A fit in few enough numbers that thousands can be compared. A row is a draw."""

    size: float  # of its population
    quantiles: Array  # at SCORES
    mean: Array
    theil: Array
    deviation: Array  # the mean log deviation

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, fit: Summarised) -> Self:
        values = fit.distribution_of(taken(fit.draws, chosen(fit)))
        if values is None:
            raise InputError("Tables are compared by their distributions, and this fit has none.")
        quantiles = values.quantile(special.ndtr(SCORES)).astype(np.float32)
        theil = np.nan * values.mean if values.signed else values.theil()
        size = fit.table.population or float(fit.table.sample_counts().sum())
        deviation = np.log(values.mean[:, 0]) - np.log(quantiles) @ WEIGHTS
        return cls(size, quantiles, values.mean[:, 0], theil[:, 0], deviation)

    @np.errstate(all="ignore")
    def pooled(self, edges: Array, scores: Array) -> Self:
        """Return the outline moved so that these edges have these draws of their normal scores.

        What lies inside the bins is no known difference between tables. So every draw has the
        typical inside, and tables that are alike have light or heavy tails in the same draws.
        """
        centre = scores.mean(0)
        centred = np.array([_moved(x, edges, centre) for x in self.quantiles])
        typical = np.median(centred, axis=0)
        moved = np.array([_moved(typical, edges, x) for x in scores], np.float32)
        moved = moved if (self.quantiles % 1).any() else moved.round()  # counts stay whole
        old, middle, usual, new = map(_measures, (self.quantiles, centred, typical[None], moved))
        unseen = np.array([self.mean, self.theil, self.deviation]) / old * middle / usual
        # A measure that is zero or undefined, as for signed values, has no such factor.
        factors = np.sort(np.where(np.isnan(unseen), 1, unseen))
        mean, theil, deviation = new * factors[:, _tail_ranks(centre[-1])]
        return type(self)(self.size, moved, mean, theil, deviation)

    def below(self, x: Array) -> Array:
        """The share under each draw's values of x. A tie counts as half."""
        pairs = list(zip(x.astype(np.float32), self.quantiles, strict=True))
        up_to = [np.interp(at, quantiles, SCORES, -np.inf, np.inf) for at, quantiles in pairs]
        under = [
            np.interp(-at, -quantiles[::-1], SCORES[::-1], np.inf, -np.inf)
            for at, quantiles in pairs
        ]
        return np.asarray((special.ndtr(up_to) + special.ndtr(under)) / 2)

    def exceeds(self, other: "Outline") -> Array:
        """The probability that a random value of this table is over one of the other."""
        return np.asarray(other.below(self.quantiles) @ WEIGHTS)


def chosen(fit: Summarised) -> Array:
    """Positions of its draws, in an order that is independent of any other fit's."""
    return shuffled(np.arange(size_of(fit.draws)), fit.source)[:DRAWS]


def ranks(values: Array) -> Array:
    """From (tables, draws). The highest has rank 1, and ties share theirs."""
    from scipy.stats import rankdata  # slow to import

    return np.asarray(rankdata(-values, axis=0, nan_policy="omit"))


@np.errstate(all="ignore")
def decomposition(outlines: Iterable[Outline]) -> dict[str, Array]:
    """Theil's index and the mean log deviation, between and within the tables (Shorrocks, 1980)."""
    sums = np.zeros((6, DRAWS))
    for size, _, mean, theil, deviation in outlines:
        sums += size * np.array(
            [mean**0, mean, np.log(mean), mean * np.log(mean), mean * theil, deviation]
        )
    mean, log_mean, weighted_log, theil, deviation = sums[1:] / sums[0]
    parts = {
        "theil": (weighted_log / mean - np.log(mean), theil / mean),
        "mld": (np.log(mean) - log_mean, deviation),
    }
    return {
        f"{name}{suffix}": x
        for name, (between, within) in parts.items()
        for suffix, x in [
            ("", between + within),
            ("_between", between),
            ("_within", within),
            ("_share_between", between / (between + within)),
        ]
    }


def segregation(outlines: Callable[[], Iterable[Outline]]) -> Array:
    """The rank-order information theory index of Reardon and Bischoff (2011)."""
    typical = [(np.median(x.quantiles, axis=0), x.size * WEIGHTS) for x in outlines()]
    values, weights = map(np.concatenate, zip(*typical, strict=True))
    levels = np.arange(0.5, THRESHOLDS) / THRESHOLDS
    cuts = np.quantile(values, levels, weights=weights, method="inverted_cdf")
    whole, within = np.zeros((2, DRAWS, THRESHOLDS))
    for one in outlines():
        below, share = one.below(np.tile(cuts, (DRAWS, 1))), one.size / weights.sum()
        whole, within = whole + share * below, within + share * _entropy(below)
    return np.asarray(1 - within.sum(1) / _entropy(whole.clip(0, 1)).sum(1))


def _moved(quantiles: Array, edges: Array, scores: Array) -> Array:
    moves = np.interp(SCORES, scores, shifts(np.interp(edges, quantiles, SCORES), scores))
    return np.asarray(np.interp(SCORES - moves, SCORES, quantiles))


def _tail_ranks(score: float) -> Array:
    """Return the rank of each draw's tail, for a table whose last edge has this normal score.

    Two tables' ranks have a correlation of about cos(the difference of their scores / TAIL_RANGE).
    """
    first, second = np.random.default_rng(0).standard_normal((2, DRAWS))
    angle = np.clip(score, -SEEN, SEEN) / TAIL_RANGE
    return np.argsort(np.argsort(first * np.cos(angle) + second * np.sin(angle)))


def _measures(quantiles: Array) -> Array:
    """Return the mean, Theil's index and the mean log deviation, without the farthest tails.

    The last also leaves out any zeros, so that it is infinite only in the draws that have some.
    """
    mean = quantiles @ WEIGHTS
    relative = quantiles / mean[:, None]
    theil = special.xlogy(relative, relative) @ WEIGHTS
    nonzero = np.where(relative == 0, 1, relative)
    return np.array([mean, theil, (nonzero - 1 - np.log(nonzero)) @ WEIGHTS])


def _entropy(p: Array) -> Array:
    return np.asarray(special.entr(p) + special.entr(1 - p))
