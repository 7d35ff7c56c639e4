"""The array types of the numerical code."""

from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]
Draws = dict[str, Array]  # by variable; draws run down the rows, one chain after another


def taken(draws: Draws, rows: Array | slice) -> Draws:
    return {name: values[rows] for name, values in draws.items()}


def interleaved(parts: list[tuple[Array, Array]]) -> Array:
    """Return the rows of several arrays as one. Each array follows the positions of its rows."""
    positions, values = (np.concatenate(x) for x in zip(*parts, strict=True))
    return np.asarray(values[np.argsort(positions)])


def ranks(values: Array) -> Array:
    """From zero, down each column."""
    return np.argsort(np.argsort(values, 0, kind="stable"), 0)


def runs(sizes: Array, chosen: Array) -> tuple[Array, Array]:
    """Of consecutive runs of these sizes: the chosen ones' members, and whose each member is."""
    owner = np.repeat(np.arange(len(chosen)), sizes[chosen])
    shifts = sizes.cumsum()[chosen] - sizes[chosen].cumsum()
    return np.arange(len(owner)) + shifts[owner], owner


def run_starts(owner: Array) -> Array:
    return np.flatnonzero(np.diff(owner, prepend=-1))


def log_sums(log_terms: Array, owner: Array) -> Array:
    """Along the last axis, the log of the sum of each owner's run of terms."""
    return np.logaddexp.reduceat(log_terms, run_starts(owner), axis=-1)


def size_of(draws: Draws) -> int:
    return len(next(iter(draws.values())))


def thinned(draws: Draws, most: int) -> Draws:
    """At most this many, evenly spaced."""
    return taken(draws, slice(None, None, -(-size_of(draws) // most)))
