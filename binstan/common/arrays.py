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


def size_of(draws: Draws) -> int:
    return len(next(iter(draws.values())))


def thinned(draws: Draws, most: int) -> Draws:
    """At most this many, evenly spaced."""
    return taken(draws, slice(None, None, -(-size_of(draws) // most)))
