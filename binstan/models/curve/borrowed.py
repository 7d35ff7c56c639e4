"""What other tables lend to one. `Table.borrowed` holds each of these as plain data."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.options import Kind, ModelOptions
from binstan.models.curve.knots import normal_scores
from binstan.models.curve.pieces import CellLayout, Pieces
from binstan.models.curve.support import Support, support_of
from binstan.models.readings import Reading, loss_rows
from binstan.models.support import has_negative_values
from binstan.tables import Table

SEEN = 2.5  # past this score, an edge only says that next to nothing lies beyond it
LIMITS = "low", "high", "floor"  # saved as text, since JSON has no infinity


class Frame(NamedTuple):
    """How all the tables of a set are read, and the widest limits of any."""

    kind: Kind | None
    discrete: bool
    signed: bool
    low: float
    high: float
    floor: float  # as a `Reading` has it

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        if "link" in saved:
            raise InputError(
                "This table has a prior that release 0.4.0 or an earlier one took from other "
                "tables. Run its command again, on the original files."
            )
        return cls(**{**saved, **{name: float(saved[name]) for name in LIMITS}})

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {name: str(getattr(self, name)) for name in LIMITS}

    def support(self, table: Table, options: ModelOptions) -> Support:
        """Return the table's, widened to the set's limits unless a pile lies on its own."""
        signed = self.signed or has_negative_values(table)
        if signed and self.discrete:
            raise InputError("It has values under zero, and the other tables hold counts.")
        has_losses = signed and self.low > -np.inf and bool(loss_rows(table).any())
        floor = self.floor if self.floor in table.lower else -np.inf
        reading = Reading(self.discrete, signed, has_losses, floor)
        found = support_of(table, options.model_copy(update={"kind": self.kind}), reading)
        if found.low == -np.inf < self.low:
            raise InputError("Its values have no lower limit, and the other tables' have one.")
        if found.is_pile.any():
            return found
        return found._replace(low=min(found.low, self.low), high=max(found.high, self.high))

    def layout(self, table: Table, options: ModelOptions) -> CellLayout:
        """Return the cells that the table has in a pool."""
        support = self.support(table, options)
        return CellLayout.of(support, support.bins, support.is_pile, keeps_empty=True)


class PooledShares(NamedTuple):
    """A pool's posterior of the shares of one table's cells, as a normal in `coordinates`."""

    bulk: list[float]  # the values at normal scores of -1 and 1
    middle: int  # an edge near the median, counting the first between two cells as 0
    mean: Array
    root: Array  # the Cholesky factor of the covariance
    size: float  # of a table that would show the shape as well as the pool does
    seed: int

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        mean = np.array(saved["mean"])
        root = np.zeros((len(mean), len(mean)))
        root[np.tril_indices(len(mean))] = saved["root"]
        return cls(**{**saved, "mean": mean, "root": root})

    @staticmethod
    def coordinates(scores: Array, middle: Array) -> Array:
        """Return the middle edge's score and the logs of all gaps, from (draw, table, edge)."""
        anchor = np.take_along_axis(scores, middle[None, :, None], axis=2)
        return np.concatenate([anchor, np.log(np.diff(scores).clip(1e-9))], axis=2)

    def counts(self, answers: float, is_sole: bool) -> Array:
        """Return the counts that show the pool's shape to the curve of a table of this size.

        If they are the sole loan, they must not be surer of the location than the pool is.
        """
        shares = _masses(self.scores(0))[0]
        below = special.ndtr(self.mean[0])
        sd = self.root[0, 0] * np.exp(-(self.mean[0] ** 2) / 2) / np.sqrt(2 * np.pi)
        size = min(self.size, below * (1 - below) / sd**2) if is_sole else self.size
        return np.asarray(max(size - answers, 0) * shares)

    def rescored(self, mass: Array, pieces: Pieces, at_peak: bool) -> Array:
        """Return draws of the pieces' masses, moved so that the cells have the pool's shares.

        A piece's normal score moves as those of the edges on either side of it do.
        """
        share, cell = pieces.shares(mass), pieces.cell
        old = normal_scores(mass * (share.mean(0) / share)[:, cell])
        was, new = old[0, pieces.first[1:-1] - 1], self.scores(0 if at_peak else len(mass))
        moves = np.pad(shifts(was, new), [(0, 0), (1, 1)], mode="edge")
        ends, inner = np.pad(was, 1, mode="edge"), cell[:-1]
        along = ((old - ends[inner]) / np.diff(ends)[inner].clip(1e-9)).clip(0, 1)
        moved = _masses(old + moves[:, inner] + along * np.diff(moves)[:, inner])
        return np.asarray(moved * (_masses(new) / pieces.shares(moved))[:, cell])

    def scores(self, draws: int) -> Array:
        """Return draws of the edges' normal scores; for no draws, one row of their centres."""
        noise = np.random.default_rng(self.seed).standard_normal((draws, len(self.mean)))
        points = self.mean + noise @ self.root.T if draws else self.mean[None]
        scores = np.cumulative_sum(np.exp(points[:, 1:]), axis=1, include_initial=True)
        return np.asarray(scores + points[:, :1] - scores[:, [self.middle]])


def shifts(was: Array, new: Array) -> Array:
    """Return how far the values beside some edges move, when these are the edges' new scores."""
    return np.asarray(new.clip(-SEEN, SEEN) - was.clip(-SEEN, SEEN))


def pooled_scores(
    table: Table, lent: Mapping[str, Any], options: ModelOptions, draws: int
) -> tuple[Array, Array]:
    """Return the edges between a table's cells, and draws of their scores by a pool."""
    edges = Frame.from_dict(lent["frame"]).layout(table, options).bounds[1:-1]
    return edges, PooledShares.from_dict(lent["shares"]).scores(draws)


def _masses(scores: Array) -> Array:
    """Return the masses between normal scores, accurate in both tails."""
    edges = np.pad(scores, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
    tails = special.ndtr(-np.abs(edges)) * -np.sign(edges) + (edges == 0) * 0.5
    return np.asarray((np.diff(tails) + np.diff(1.0 * (edges > 0))).clip(1e-300))
