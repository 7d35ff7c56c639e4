"""Known figures that the bins, or other figures, rule out."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.distributions import Distribution, Piecewise
from binstan.distributions.named import evaluate
from binstan.tables.bins import Bins
from binstan.tables.figures import Figure, is_fraction
from binstan.tables.lorenz import contradiction

SHARE_SLACK = 0.005  # room for rounded counts, and for answers that lie on an edge
SLACK = 0.03  # of a figure
PARTS = np.array([0.25, 0.25, 0.25, 0.2499, 0.0001])  # of a bin, which may go to either end
FAR = 1e9  # times the table's largest edge: where an open bin ends
MOST_EXTREMES = 200


def point_of(figure: Figure) -> tuple[float, float] | None:
    """The value and the share below it, for a figure that is a point of the CDF."""
    name = figure.quantity
    if name.level:
        return figure.value, name.level
    if name.kind in ("share_below", "share_above") and not name.of:
        return name.numbers[0], figure.value if name.kind == "share_below" else 1 - figure.value
    return None


def require_possible(
    figures: Sequence[Figure], bins: Bins, independent: Sequence[str] = ()
) -> None:
    """Names every figure that no values in these bins could have."""
    held = bins.taken(np.flatnonzero(bins.counts > 0))
    faults = []
    for figure in figures:
        if figure.name == "mean" and not figure.side:
            _require_possible_mean(figure, held, figure.name in independent)
        elif fault := _fault(figure, held, figure.name in independent):
            faults.append(fault)
    if faults:
        raise InputError(
            f"{option('known')} contradicts the bins: {'; '.join(faults)}. Check the units, and "
            f"that it belongs to this table. A figure from another sample needs "
            f"{option('independent')}."
        )


def require_consistent(figures: Sequence[Figure]) -> None:
    points = [(point, x) for x in figures if x.is_exact and (point := point_of(x))]
    for ((x, p), first), ((y, q), second) in combinations(points, 2):
        room = first.step + second.step
        is_clear = abs(x - y) > room if first.quantity.level else abs(p - q) > room
        if (x - y) * (p - q) < 0 and is_clear:
            raise contradiction([first, second], "more would lie under the lower value")


def inside_bins(means: Array, bins: Bins) -> tuple[Array, list[str]]:
    """The bins' means, and notes on those that rounding or losses had put just outside."""
    if bins.overlap:
        raise InputError(f"{option('bin_means')} needs bins that do not overlap.")
    (lower, upper), notes = bins.possible_values, []
    size = max(abs(bins.moments.center), bins.moments.spread)
    for k in np.flatnonzero(((means < lower) | (means > upper)) & (bins.counts > 0)):
        excess = max(lower[k] - means[k], means[k] - upper[k])
        has_losses = k == 0 and means[k] < lower[k]
        if excess > SLACK * (size * bins.n / bins.counts[k] if has_losses else abs(means[k])):
            raise InputError(
                f"{option('bin_means')}: the mean of {bins.labels[k]!r} is {means[k]:,.6g}, "
                "outside that bin. Check the column and its units: means, not totals."
            )
        notes.append(f"The mean of {bins.labels[k]!r} lies just outside it, and was moved in.")
    return means.clip(lower, upper), notes


def _require_possible_mean(mean: Figure, bins: Bins, is_independent: bool) -> None:
    least, most = bins.mean_bounds()
    chance = 3 / np.sqrt(bins.n) * is_independent
    room = (SLACK + chance) * bins.moments.spread + mean.step / 2 + 3 * mean.se
    if max(least - mean.value, mean.value - most) > room:
        allowed = f"between {least:,.6g} and {most:,.6g}"
        allowed = f"at least {least:,.6g}" if most == np.inf else allowed
        raise InputError(
            f"{option('mean', mean.value)} is impossible: by the bins it is {allowed}. "
            "Check its units, and that it belongs to this table."
        )


def _fault(figure: Figure, bins: Bins, is_independent: bool) -> str:
    name, error = figure.quantity, figure.step / 2 + 3 * figure.se
    if name.of:  # its threshold moves with the values
        return ""
    # A figure with an error may be from other answers, so the counts' own error counts too.
    chance = 1.5 / np.sqrt(bins.n) * bool(figure.se or is_independent)
    room = SHARE_SLACK + 0.5 / bins.n + chance
    if name.level:
        least, most = bins.quantile_bounds(name.level - room, name.level + room)
        shown = bins.quantile_bounds(name.level, name.level)
    else:
        with np.errstate(all="ignore"):
            values = evaluate(name, _extremes(*bins.possible_values, bins.counts / bins.n))
        if np.isnan(values).all():
            return f"{figure}, where the bins hold nothing"
        shown = np.nanmin(values), np.nanmax(values)
        is_share = point_of(figure) or name.kind == "count"
        room = (
            room
            if is_share
            else (SLACK + chance) * abs(figure.value) + SHARE_SLACK * is_fraction(name)
        )
        least, most = shown[0] - room, shown[1] + room
    is_low, is_high = figure.value + error < least, figure.value - error > most
    if not ((is_low and figure.side <= 0) or (is_high and figure.side >= 0)):
        return ""
    far = np.sqrt(FAR) * np.abs(bins.closed_bounds).max()
    allowed = (
        f"at least {shown[0]:,.6g}" if shown[1] > far else f"{shown[0]:,.6g} to {shown[1]:,.6g}"
    )
    return f"{figure}, where they allow {allowed}"


def _extremes(lower: Array, upper: Array, shares: Array) -> Distribution:
    """The values pushed to the ends of their bins: apart from some point, or towards it."""
    edges = np.unique([x for x in (*lower, *upper) if np.isfinite(x)])
    far = FAR * max(np.abs(edges).max(initial=0), 1)
    inside = np.where(lower < upper, np.nextafter(upper, -np.inf), upper).clip(max=far)
    low, high = (np.repeat(x, len(PARTS)) for x in (lower.clip(-np.abs(edges).max()), inside))
    splits = np.unique([*np.linspace(0, len(low), MOST_EXTREMES).round(), len(low) - 1])
    centres = np.interp(np.linspace(0, len(edges) - 1, MOST_EXTREMES), range(len(edges)), edges)
    apart = np.where(np.arange(len(low)) < splits[:, None], low, high)
    values = np.vstack([apart, np.clip(centres[:, None], low, high)])
    order, mass = np.argsort(values, axis=1), np.outer(shares, PARTS).ravel()
    masses = np.stack([mass[order], np.zeros(order.shape)], axis=2).reshape(len(order), -1)[:, :-1]
    nodes = np.repeat(np.take_along_axis(values, order, 1), 2, axis=1)
    return Piecewise(nodes, masses, np.zeros((1, masses.shape[1])), False)
