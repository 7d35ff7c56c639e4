"""What the bins allow, whatever the model. An estimate outside it is never `ok`."""

from collections.abc import Iterable, Mapping

import numpy as np

from binstan.common.names import Name
from binstan.families.laws import Value
from binstan.results.estimates import Estimate, rounded
from binstan.results.wording import spoken
from binstan.tables.bins import Bins

INF = np.inf
STANDARD_ERRORS = 6  # by which a population's figure may differ from its sample's
UNSEEN_REACH = 10  # times the table's range: how far out lie the few values that a sample missed


def breach(bins: Bins, estimates: Iterable[Estimate], names: Mapping[str, Name]) -> str:
    """Say which estimate no values in these bins could have.

    Args:
        bins: The table as the model sees it.
        estimates: The rows of a summary.
        names: The quantity of each row. The mean, quantiles and shares are checked.

    Returns:
        A sentence on the first such estimate, or nothing.
    """
    held = bins.taken(np.flatnonzero(bins.counts > 0))
    for estimate in estimates:
        name = names.get(estimate.quantity)
        if name is None or name.of:
            continue
        least, most = _allowed(name, held)
        if not (least <= estimate.estimate <= most or np.isnan(estimate.estimate)):
            found = estimate.estimate
        elif name.level and not bins.start <= estimate.lower <= estimate.upper <= bins.end:
            found, least, most = estimate.lower, bins.start, bins.end
            found = found if found < least else estimate.upper
        else:
            continue
        limit = f"at least {rounded(least, 0)}" if found < least else f"at most {rounded(most, 0)}"
        return (
            f"The model puts the {spoken(estimate.quantity)} at {rounded(found, 0)}, but by the "
            f"bins it is {limit}, even allowing for chance."
        )
    return ""


def _allowed(name: Name, held: Bins) -> tuple[float, float]:
    """The quantity with all values at their bins' lower ends, and at their upper ends."""
    lower, upper = held.possible_values
    shares, n = held.counts / held.n, held.n
    if name.kind == "mean":
        ends = np.array(held.closed_bounds)
        sd = np.sqrt(np.cov(ends.ravel(), aweights=np.tile(shares, 2), ddof=0))
        unseen = UNSEEN_REACH * np.ptp(ends) * STANDARD_ERRORS / n
        chance = STANDARD_ERRORS * sd / np.sqrt(n) + unseen + 1e-9 * np.abs(ends).max()
        least, most = held.mean_bounds()
        return least - chance, most + chance
    if name.level:
        low, high = _population_shares(name.level, name.level, n)
        least, most = held.quantile_bounds(low, high)
        # A level that chance can take past the sample's end has no bound on that side.
        return least if low > 0 else -INF, most if high < 1 else INF
    if name.kind == "share_below":
        value = name.numbers[0]
        return _population_shares(shares @ (upper < value), shares @ (lower < value), n)
    if name.kind == "share_above":
        value = name.numbers[0]
        return _population_shares(shares @ (lower > value), shares @ (upper > value), n)
    return -INF, INF


def _population_shares(least: Value, most: Value, n: float) -> tuple[float, float]:
    """Widen a range of the sample's share by its sampling error, which is not zero at 0 or 1."""
    ends = np.clip([least, most], 0, 1)
    chance = STANDARD_ERRORS * np.sqrt(ends * (1 - ends) / n) + STANDARD_ERRORS**2 / n + 1e-6
    return float(least - chance[0]), float(most + chance[1])
