"""The ways in which values come to be recorded other than as the smooth curve has them.

Each way moves some values. It is given by the edges of the pieces as they lie before the move: the
values under `edges[j]` are recorded under the pieces' edge j.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from binstan.common.arrays import Array
from binstan.models.curve.frame import Frame
from binstan.models.curve.pieces import CellLayout, Pieces
from binstan.models.curve.prior import Constants, Shape

NEAR_LIMIT, LIMIT_ODDS = 0.25, (-1.5, 3.0)  # of an end cell; and that its values are at the limit
CROWDING, CROWDED_ODDS = 5, (-6.0, 4.0)  # how many times nearer its edge an open bin's values lie
NEGLIGIBLE_ODDS, GREATEST_ODDS = -10.0, -3.0  # of that mean


class Way(NamedTuple):
    edges: Array
    odds: Sequence[float]  # the mean and sd of its log odds, against the smooth curve


def ways_of(
    layout: CellLayout, pieces: Pieces, frame: Frame, shape: Shape, learned: Constants
) -> list[Way]:
    """Return the ways that this table's form allows."""
    ways = [Way(_rounded(pieces.edges, grain), learned["rounding"]) for grain in frame.grains]
    if pieces.is_piled:
        ways.append(Way(_at_limits(layout, pieces.edges), LIMIT_ODDS))
    if len(layout.heaps.places):
        ways.append(Way(layout.heaps.sources(pieces.edges), shape.heaping))
    if not layout.is_pooled and layout.link.high == np.inf:
        ways += _crowded(layout, pieces.edges)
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


def _crowded(layout: CellLayout, edges: Array) -> list[Way]:
    """The values of an open top lie near its edge, as full-time hours do in "35 or more".

    A publisher leaves most values in an open bin only if its edge means something. The closed bins
    then show a thin tail and not the bulk. So the odds grow with those of the open bin.
    """
    inside = layout.counts[-1] + 0.5
    mean = CROWDED_ODDS[0] + 2 * np.log(inside / (layout.counts.sum() + 1 - inside))
    if mean < NEGLIGIBLE_ODDS:
        return []
    g, last = layout.link(edges), layout.link(layout.knots[-1:])
    stretched = layout.link.inverse(last + CROWDING * (g - last))
    return [Way(np.where(g > last, stretched, edges), (min(mean, GREATEST_ODDS), CROWDED_ODDS[1]))]
