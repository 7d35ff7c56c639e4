"""Questions about a set of fits: ranks, chances to exceed, inequality between them, segregation."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array, size_of, taken
from binstan.common.errors import InputError
from binstan.results.arithmetic import shuffled
from binstan.results.summarised import Summarised

DRAWS = 400
SCORES = np.linspace(-3.6, 3.6, 49)  # at which a distribution is kept, as normal scores
WEIGHTS = np.diff(special.ndtr((SCORES[1:] + SCORES[:-1]) / 2), prepend=0, append=1)
THRESHOLDS = 40  # over which segregation is averaged


class Outline(NamedTuple):
    """A fit in few enough numbers that thousands can be compared. A row is a draw."""

    size: float  # of its population
    quantiles: Array  # at SCORES
    mean: Array
    theil: Array

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, fit: Summarised) -> Self:
        values = fit.distribution_of(taken(fit.draws, chosen(fit)))
        if values is None:
            raise InputError("Tables are compared by their distributions, and this fit has none.")
        quantiles = values.quantile(special.ndtr(SCORES)).astype(np.float32)
        theil = np.nan * values.mean if values.signed else values.theil()
        size = fit.table.population or float(fit.table.sample_counts().sum())
        return cls(size, quantiles, values.mean[:, 0], theil[:, 0])

    @np.errstate(all="ignore")
    def pooled(self, edges: Array, scores: Array) -> Self:
        """Return the outline moved so that these edges have these draws of their normal scores."""
        moved = np.empty_like(self.quantiles)
        for draw, (quantiles, new) in enumerate(zip(self.quantiles, scores, strict=False)):
            shifts = np.interp(edges, quantiles, SCORES) - new
            moved[draw] = np.interp(SCORES + np.interp(SCORES, new, shifts), SCORES, quantiles)
        moved = moved if (self.quantiles % 1).any() else moved.round()  # counts stay whole
        (old_mean, old_theil), (mean, theil) = (_mean_and_theil(x) for x in (self.quantiles, moved))
        rest = {"mean": self.mean * mean / old_mean, "theil": self.theil + theil - old_theil}
        return self._replace(quantiles=moved, **rest)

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
    for size, quantiles, mean, theil in outlines:
        deviation = np.log(mean) - np.log(quantiles) @ WEIGHTS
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


def _mean_and_theil(quantiles: Array) -> tuple[Array, Array]:
    """Roughly, since the farthest tails are left out."""
    mean = quantiles @ WEIGHTS
    return mean, -special.entr(quantiles / mean[:, None]) @ WEIGHTS


def _entropy(p: Array) -> Array:
    return np.asarray(special.entr(p) + special.entr(1 - p))
