"""Arrays of numbers, and numbers as text."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]


def sums(groups: Ints, values: Floats, size: int = 0) -> Floats:
    """The sum of the values in each group."""
    return np.bincount(groups, values, size).astype(float, copy=False)


def pooled_means(groups: Ints, means: Floats, counts: Floats, size: int) -> Floats:
    """The mean of each group, from those of its rows; NaN where it is empty."""
    totals, held = sums(groups, counts, size), counts > 0
    weighted = sums(groups[held], means[held] * (counts[held] / totals[groups[held]]), size)
    return np.where(totals > 0, weighted, np.nan)


def show(value: float) -> str:
    """A number for people to read."""
    return f"{value + 0.0:,.12g}"


def plain(value: float) -> str:
    """The shortest text that reads back as this number."""
    return repr(float(value) + 0.0).removesuffix(".0")


def rounded(value: float) -> float:
    """Without the noise of arithmetic in the last digits."""
    return float(f"{value:.13g}")
