"""Two tables of one area share what neither shows, such as the shape of their open bin.

A quantity's draws vary with the shares of the bins, which is each sample's own error, and with the
inside of the bins. The draws of two fits are paired so that the second part is nearly the same.
"""

from dataclasses import replace

import numpy as np

from binstan.common.arrays import Array, ranks
from binstan.models.curve.knots import scores_of_ranks
from binstan.results.estimates import Estimate
from binstan.results.fit import FitResult

CORRELATION = 0.88  # of the unseen parts, as in half of the US states from 2017 to 2018
MOST_BINS = 64


def can_share_unseen(first: FitResult, second: FitResult) -> bool:
    """A published figure shows the inside of the bins, and brings its own sample's error."""
    a, b = first.table, second.table
    return (
        a.labels == b.labels
        and len(a.labels) <= MOST_BINS
        and all(x.follows_table and not x.table.parts for x in (first, second))
        and not any(x.known or x.mean is not None or x.bin_means is not None for x in (a, b))
    )


class Pairing:
    def __init__(self, first: FitResult, second: FitResult) -> None:
        shown = [_shown(fit) for fit in (first, second)]
        self._size = min(map(len, shown))
        self._bases = [np.linalg.qr(x[_spread(len(x), self._size)])[0] for x in shown]
        self._order = second.rng("diff").permutation(self._size)

    def __call__(self, first: Estimate, second: Estimate) -> tuple[Estimate, Estimate]:
        """Both keep their own distributions."""
        a, b = (x.draws.ravel()[_spread(x.draws.size, self._size)] for x in (first, second))
        scores = [scores_of_ranks(x) for x in (a, b)]
        rest, other_rest = (x - q @ (q.T @ x) for x, q in zip(scores, self._bases, strict=True))
        shared = CORRELATION * rest * other_rest.std() / max(rest.std(), 1e-12)
        wanted = (
            shared
            + (scores[1] - other_rest + np.sqrt(1 - CORRELATION**2) * other_rest)[self._order]
        )
        paired = np.sort(b)[ranks(wanted)]
        return replace(first, draws=a[None]), replace(
            second, draws=paired[None], source=first.source
        )

    def unseen_sd(self, first: Estimate) -> float:
        """The part of the first side's sd, in normal scores, that the bins' shares leave."""
        scores = scores_of_ranks(first.draws.ravel()[_spread(first.draws.size, self._size)])
        return float((scores - self._bases[0] @ (self._bases[0].T @ scores)).std())


def _shown(fit: FitResult) -> Array:
    """A constant, and the share under each inner edge, for each draw."""
    values = fit.model.smoothed(fit.draws)
    assert values
    below = values.prob(-np.inf, np.unique(fit.bins.half_open[1])[:-1])
    return np.column_stack([np.ones(len(below)), below])


def _spread(size: int, wanted: int) -> Array:
    return np.arange(wanted) * size // wanted
