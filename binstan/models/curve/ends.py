"""How far the bottom and the top cell may depart from the curve, by a hazard of their own.

The table pins the curve on both sides of an inner cell, but on only one side of an end cell. The
more of the values an end cell holds, the less the other cells say about them.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.models.curve.pieces import CellLayout

NEVER = -1e3  # the log odds of what cannot be
BULK_START = 0.5  # in z: an end cell whose inner edge is nearer the median holds part of the bulk
BULK_SD = 0.6  # of its log hazard, for each unit of z that it holds beyond that
SPREADS = (1.0, 2.5)  # of the last bins' logs: between these, an open end's sd is in proportion
CROWDED_ODDS, GREATEST_ODDS = -6.0, -4.5  # log odds where the cell holds half, and at most


class EndHazard(NamedTuple):
    """The prior of an end cell's hazard over the curve's, as in stan/curve/ends.stan."""

    log_sd: float = 0.0
    inner_odds: float = NEVER
    outer_odds: float = NEVER

    @classmethod
    def of(cls, layout: CellLayout, cell: int, tail_sd: float = 0.0) -> Self:
        """Return the prior for this cell, whose `log_sd` is `tail_sd` if it holds few values.

        A publisher may leave most values in one bin because its edge means something. They then
        crowd near that edge, as full-time hours do in "35 or more", and the other bins show only
        a thin tail. Or they pile on a limit, as debts do on zero and benefits on their cap. So the
        odds of both grow with those of the cell.
        """
        bulk_sd = BULK_SD * max(special.ndtri(_shares(layout)[cell]) + BULK_START, 0)
        odds = float(crowded_odds(layout)[cell])
        has_limit = np.isfinite(layout.link.high if cell == -1 else layout.link.low)
        return cls(float(np.hypot(tail_sd, bulk_sd)), odds, odds if has_limit else NEVER)


def crowded_odds(layout: CellLayout) -> Array:
    """Return the log odds that each cell's values crowd at one place, which grow with its share."""
    return np.asarray(np.minimum(CROWDED_ODDS + 2 * special.logit(_shares(layout)), GREATEST_ODDS))


def _shares(layout: CellLayout) -> Array:
    return np.asarray((layout.shown + 0.5) / (layout.shown.sum() + 1))


def end_hazards(layout: CellLayout, open_sd: float) -> tuple[EndHazard, EndHazard]:
    """Return the priors of the bottom and the top cell.

    The wider the bins beside an open end are spread, the harder the curve's ceiling bends it
    beyond them, and the more that may be wrong. So `open_sd` grows with their spread.
    """
    bottom_sd = open_sd * _spread(layout, slice(3)) if layout.link.low == -np.inf else 0.0
    bottom = EndHazard.of(layout, layout.bottom, bottom_sd)
    if layout.bounds[-1] > layout.link.high:  # the last cell is a pile, and not the curve's
        return bottom, EndHazard()
    if layout.link.high < np.inf:
        return bottom, EndHazard.of(layout, -1)
    return bottom, EndHazard.of(layout, -1, open_sd * _spread(layout, slice(-3, None)))


def _spread(layout: CellLayout, knots: slice) -> float:
    """Return the slope of the curve across these knots, kept within SPREADS."""
    if len(layout.z) < 2:
        return 1.0
    slope = np.ptp(layout.link(layout.knots[knots])) / np.ptp(layout.z[knots])
    return float(np.clip(slope, *SPREADS))
