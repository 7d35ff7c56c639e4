"""The ways in which values come to be recorded other than as the smooth curve has them.

Each way moves some values. It is given by the edges of the pieces as they lie before the move: the
values under `edges[j]` are recorded under the pieces' edge j.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from binstan.common.arrays import Array
from binstan.models.curve.pieces import CellLayout, Pieces
from binstan.models.curve.prior import Constants, Shape, group_of

GRAINS = (5, 10)  # to which people round whole numbers
NEAR_LIMIT, LIMIT_ODDS = 0.25, (-1.5, 3.0)  # of an end cell; and that its values are at the limit


class Way(NamedTuple):
    edges: Array
    odds: Sequence[float]  # the mean and sd of its log odds, against the smooth curve
    may_be_absent: bool = False  # where that prior is too narrow to reach next to none


def ways_of(layout: CellLayout, pieces: Pieces, shape: Shape, learned: Constants) -> list[Way]:
    """Return the ways that this table's form allows."""
    grains = [x for x in GRAINS if layout.rows.discrete and 2 * x < layout.knots[-1]]
    ways = [Way(_rounded(pieces.edges, grain), learned["rounding"]) for grain in grains]
    if pieces.is_piled:
        ways.append(Way(_at_limits(layout, pieces.edges), LIMIT_ODDS))
    if len(layout.heaps.places):
        are_incomes = group_of(layout) == "income"
        ways.append(Way(layout.heaps.sources(pieces.edges), shape.heaping, are_incomes))
    return ways


def _rounded(edges: Array, grain: int) -> Array:
    """Whole numbers are rounded to multiples of the grain, but never to zero."""
    small = np.minimum(edges, 0.75 * grain)
    return np.where(edges < grain, small, (edges // grain + 0.5) * grain)


def _at_limits(layout: CellLayout, edges: Array) -> Array:
    """Values near a limit are recorded at it, as marks are at 100."""
    low, high = layout.link[:2]
    return edges.clip(
        low + NEAR_LIMIT * (layout.knots[0] - low), high - NEAR_LIMIT * (high - layout.knots[-1])
    )
