"""The cumulative shares that a table gives with no model."""

import numpy as np

from binstan.common.arrays import Array
from binstan.tables.bins import Bins

ROUNDS, TOLERANCE = 2000, 1e-7


def turnbull(bins: Bins) -> tuple[Array, Array]:
    """The nonparametric maximum-likelihood CDF (Turnbull, 1976), at the ends where it is known.

    For rows that do not overlap these are the table's own cumulative shares.
    """
    held = bins.taken(np.flatnonzero(bins.counts > 0))
    low = np.where(held.exact, np.nextafter(held.lower, -np.inf), held.half_open[0])
    high = held.half_open[1]
    # All the mass lies in stretches that run from some row's lower end to the next upper end.
    uppers = np.unique(high)
    ends = np.unique(uppers[np.searchsorted(uppers, low, "right")])
    first, stop = np.searchsorted(ends, low, "right"), np.searchsorted(ends, high, "right")
    reached = np.linspace(0, 1, len(ends) + 1)
    for _ in range(ROUNDS):
        rates = held.counts / held.n / (reached[stop] - reached[first])
        steps = np.bincount(first, rates, len(reached)) - np.bincount(stop, rates, len(reached))
        before, reached = reached, np.append(0, (np.diff(reached) * steps.cumsum()[:-1]).cumsum())
        if np.abs(reached - before).max() < TOLERANCE:
            break
    return ends[np.isfinite(ends)], reached[1:][np.isfinite(ends)]
