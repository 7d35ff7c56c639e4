"""Priors on the flexible model's tilts: what the neighbouring bins suggest, and how surely."""

import numpy as np
from scipy import special

from binstan.arrays import Array
from binstan.families import Bins

OPEN_BIN_SD = 0.4  # of the log of the mean excess: within a factor of two, nine times in ten
WIDE_BIN_SD = 0.05  # of the tilt, for each standard deviation that a bin spans
FLATTENING = 0.8  # zeros and losses gather in a bottom bin, and bring it nearer to even
LEAST_SD = 0.01
MEDIAN_CHI_SQUARE = 0.455
CLOSING = -0.2  # a generalised Pareto shape under this is a tail that is coming to an end


def roughness(counts: Array, expected: Array) -> float:
    """The variance of the table's bin-to-bin zigzag, as a multiple of what sampling would give.

    Third differences leave out a smooth misfit, and their median leaves out a few piles.
    """
    held = counts > 0
    if held.sum() < 6:
        return 1.0
    zigzag = np.diff(np.log(counts[held] / expected[held]), 3)
    sampling = np.convolve(1 / counts[held], [1, 9, 9, 1], "valid")
    return max(float(np.median(zigzag**2 / sampling)) / MEDIAN_CHI_SQUARE, 1.0)


def tilt_prior(bins: Bins, ratio: Array, shares: Array) -> tuple[Array, Array]:
    """Lean towards the neighbour that outdoes the family; doubt it where the two disagree.

    `ratio` is each bin's share over the family's, for each draw; `shares` are typical ones.
    """
    widths = np.subtract(*bins.closed_bounds[::-1])
    # The change in the log ratio from bin to bin, bounded so that a pile cannot dominate.
    steps = 2 * np.diff(ratio) / (ratio[:, 1:] + ratio[:, :-1])
    listed = bins.rows >= 0
    slopes = np.zeros((len(ratio), len(bins) + 1))
    slopes[:, 1:-1] = steps * (listed[1:] & listed[:-1]) * 2 / (widths[1:] + widths[:-1])
    # A tilt of t changes the log density by 2t from one end of its bin to the other.
    left, right = slopes[:, :-1] * widths / 2, slopes[:, 1:] * widths / 2
    levels = np.append(0, shares.cumsum()).clip(1e-3, 1 - 1e-3)
    floor = WIDE_BIN_SD * np.diff(special.ndtri(levels)) + LEAST_SD
    return (left + right) / 2, np.hypot((left - right) / 2, floor)


def bottom_bin_shape(bins: Bins) -> tuple[float, float]:
    """The weight and the power of a power law that shapes a bin from zero, beside the family.

    Families fade out towards zero faster than real tables do. The weight falls to nothing as the
    bin comes to hold the bulk, or as a steep power shows that the values lie far from zero.
    """
    if bins.start != 0 or bins.rows[0] < 0 or len(bins) < 3:
        return 0.0, 1.0
    first, second = bins.counts[:2] + 0.5
    power = np.log1p(second / first) / np.log(bins.upper[1] / bins.upper[0])
    weight = max(1 - 2 * bins.counts[0] / bins.n, 0) * np.clip(2 - power / 3, 0, 1)
    return float(weight), max(FLATTENING * power, min(power, 1))


def open_bin_prior(counts: Array, expected: Array, rough: float) -> tuple[float, float]:
    """Center and sd of the log factor on the family's mean excess in the last, open, bin.

    A tail's scale is one over its hazard. Where the table's hazard departs from the family's in
    the last bins by more than its own roughness explains, that departure is carried one step on.
    """
    if len(counts) < 4 or counts[-1] <= 0:
        return 0.0, OPEN_BIN_SD
    counts = counts + 0.5
    seen, modelled = (np.log(values[::-1].cumsum()[::-1]) for values in (counts, expected))

    def departure(first: int, stop: int) -> float:
        return float(np.log((modelled[first] - modelled[stop]) / (seen[first] - seen[stop])))

    bottom, middle, top = _last_stretches(seen, 2)
    trend = 2 * departure(middle, top) - departure(bottom, middle)
    noise = rough * (4 / counts[middle:top].sum() + 1 / counts[bottom:middle].sum())
    center = trend * (1 - 4 * noise / trend**2) if trend**2 > 4 * noise else 0.0
    center = float(np.clip(center, -1.5, 1.5)) if np.isfinite(center) else 0.0
    return center, float(np.hypot(OPEN_BIN_SD, center / 2))


def closing_excess(bins: Bins, rough: float) -> float:
    """The open top bin's mean excess if the table is running out, as ages do; otherwise infinite.

    One over the hazard is a straight line in a generalised Pareto tail, and its slope is the
    shape. It must fall both in the last bins and over a longer reach, and by more than noise.
    """
    if len(bins) < 5:
        return np.inf
    counts = bins.counts + 0.5
    seen, edges = np.log(counts[::-1].cumsum()[::-1]), bins.closed_bounds[0]
    shapes, excesses = [], []
    for growth in (1.25, 2):
        cuts = list(_last_stretches(seen, growth))
        widths = np.diff(edges[cuts])
        scales = widths / -np.diff(seen[cuts])
        shape = np.diff(scales)[0] / widths.mean()
        noise = np.sqrt(rough * (scales**2 / np.add.reduceat(counts, cuts)[:2]).sum())
        shapes.append(shape + 2 * noise / widths.mean())
        # At the edge itself; the line is trusted as far as a uniform tail, whose shape is -1.
        shape = max(shape, -1)
        excesses.append(scales[1] * np.exp(shape * widths[1] / scales[1] / 2) / (1 - shape))
    return float(np.mean(excesses)) if max(shapes) < CLOSING else np.inf


def _last_stretches(log_remaining: Array, growth: float) -> tuple[int, int, int]:
    """Two runs of bins under the open one, back over each of which those remaining so grow."""
    top, step = len(log_remaining) - 1, np.log(growth)
    middle = np.flatnonzero(log_remaining >= log_remaining[top] + step).max(initial=1)
    bottom = np.flatnonzero(log_remaining >= log_remaining[middle] + step).max(initial=0)
    return int(bottom), int(middle), top
