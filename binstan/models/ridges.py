"""Proposals that follow a curved ridge, such as the one along which the GB2's shapes trade off.

From the last coordinate to the first, each is a quadratic in those before it, plus noise.
"""

from itertools import combinations_with_replacement

import numpy as np

from binstan.arrays import Array


def along_ridge(seen: Array, weights: Array, noise: Array) -> tuple[Array, float]:
    """Standardised noise bent to match weighted draws, and the log Jacobian of that map."""
    bent, log_jacobian, roots = np.empty_like(noise), 0.0, np.sqrt(weights)
    for d in reversed(range(seen.shape[1])):
        terms = _quadratic(seen[:, d + 1 :])
        curve = np.linalg.lstsq(terms * roots[:, None], seen[:, d] * roots)[0]
        spread = np.sqrt(weights @ (seen[:, d] - terms @ curve) ** 2)
        bent[:, d] = _quadratic(bent[:, d + 1 :]) @ curve + spread * noise[:, d]
        log_jacobian += np.log(spread)
    return bent, float(log_jacobian)


def _quadratic(x: Array) -> Array:
    columns = [np.ones(len(x)), *x.T]
    return np.column_stack([a * b for a, b in combinations_with_replacement(columns, 2)])
