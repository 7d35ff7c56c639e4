"""Heaps on a table's edges. Publishers cut at round numbers, to which people also round.

Rounding also carries values across an edge, but that only shifts the curve that the counts show.
What is left is inside the bins: some values of each lie on the edge that it holds. One bin may also
have a far larger heap of its own, beside either edge: 40 hours is in both "21-40" and "40-49".
"""

from typing import NamedTuple, Self

import numpy as np

from binstan.common.arrays import Array
from binstan.tables import Table, edges
from binstan.tables.bins import Bins

WIDTH = 0.15  # of a heap, as a part of its reach: revaluing amounts smears it
SLIVER = 0.05  # of a bin: the piece at each end that may hold the bin's own heap
FARTHEST = 1 / 3  # of an income: nobody rounds by more, however wide the bin is
FULLEST = 3  # times the median income: heaps grow up to this, or to the last edge if that is higher


class Heaps(NamedTuple):
    """A share of the values within `reach` of each place, on one side of it, is recorded there."""

    places: Array = np.empty(0)
    reach: Array = np.empty(0)  # the width of its bin; of an open one, that of the next
    width: Array = np.empty(0)  # of the piece that holds the heap
    strength: Array = np.empty(0)  # of each heap, as a part of the fullest
    side: int = 1  # 1 if a bin holds its lower edge, and -1 if its upper one
    has_own: bool = False  # whether each bin between the places may have a heap of its own

    @classmethod
    def of(cls, table: Table, bins: Bins, knots: Array, low: float, high: float) -> Self:
        """At those knots that the publisher chose, between bins of more than two values."""
        has_cuts = table.measure != "groups" and table.form != "quantiles"
        if bins.exact.any() or not has_cuts:
            return cls()
        places = knots[np.isin(knots, [bins.lower, bins.upper])]
        gaps = np.diff([low, *places, high])
        if edges.hold_upper_edges(table):
            side, own, other = -1, gaps[:-1], gaps[1:]
        else:
            side, own, other = 1, gaps[1:], gaps[:-1]
        reach = np.where(np.isfinite(own), own, other)
        has_room = np.isfinite(reach) & (reach > 2 * bins.discrete)
        places, reach = places[has_room], reach[has_room]
        width = np.ones(len(reach)) if bins.discrete else WIDTH * reach
        return cls(places, reach, width, np.ones(len(places)), side, has_own=True)

    def of_incomes(self, bins: Bins) -> Self:
        """Return these heaps in proportion to their incomes, since the rich round more coarsely.

        An open top has none: its prior was learned from real means, which hold its heap already.
        No bin has its own, since incomes are rounded to so many numbers that none stands out.
        """
        reach = np.minimum(self.reach, FARTHEST * self.places)
        fullest = self.places.max(initial=FULLEST * bins.quantile_bounds(0.5, 0.5)[0])
        width = self.width if bins.discrete else WIDTH * reach
        is_open = (self.side > 0) & np.isin(self.places, bins.lower[bins.upper == np.inf])
        strength = np.where(is_open, 0, self.places / fullest)
        return self._replace(reach=reach, width=width, strength=strength, has_own=False)

    @property
    def ends(self) -> Array:
        """Return the cuts that set apart the narrow pieces which hold the heaps."""
        ends = self.places + self.side * self.width
        if not self.has_own:
            return ends
        slivers = SLIVER * np.diff(self.places)
        return np.concatenate([ends, self.places[:-1] + slivers, self.places[1:] - slivers])

    def sources(self, cuts: Array) -> Array:
        """Return, for each cut, the value under which lie those that are recorded under it."""
        distance = self.side * (cuts[:, None] - self.places)
        is_reached = (distance > 0) & (distance < self.reach)
        drawn_from = self.reach * np.minimum(distance / self.width, 1)
        return np.asarray(cuts + self.side * (is_reached * (drawn_from - distance)) @ self.strength)
