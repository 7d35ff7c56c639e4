"""Which draws of two estimates go together.

Those of one fit stay side by side. Each fit also has a shuffle of its own, and draws of different
fits meet in their shuffles. So they are independent even where the fits shared their random
numbers, and `(a - b) / b` still finds b's draws where they were.
"""

import hashlib

import numpy as np

from binstan.common.arrays import Array, Draws, size_of
from binstan.inference.run import generator

SEVERAL = "several"  # the source of draws that are already shuffled


class Probability(float):
    """The share of the draws in which a comparison holds."""

    def __bool__(self) -> bool:
        if 0 < self.real < 1:  # `if a > b` and `max(a, b)` would take 1% for true
            raise TypeError(
                f"Comparing estimates gives a probability, here {self:.3g}. Test that, as in "
                "(a > b) > 0.95, or compare a.estimate."
            )
        return self.real == 1


def source_of(draws: Draws) -> str:
    """Names a fit by its draws, so that it is the same fit after it is saved and loaded."""
    digest = hashlib.sha256(str(size_of(draws)).encode())
    for name in sorted(draws):
        digest.update(np.asarray(draws[name][:50], float).tobytes())
    return digest.hexdigest()[:16]


def shuffled(draws: Array, source: str) -> Array:
    flat = draws.ravel()
    return flat if source == SEVERAL else flat[generator(0, source, "pair").permutation(flat.size)]


def paired(first: Array, source: str, second: Array, other: str) -> tuple[Array, Array, str]:
    """The draws in pairs, as many as the shorter has, and the source of what is made of them."""
    if source == other != SEVERAL:
        return first, second.reshape(first.shape), source
    size = min(first.size, second.size)
    return shuffled(first, source)[None, :size], shuffled(second, other)[None, :size], SEVERAL
