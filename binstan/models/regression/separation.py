"""Covariates that vary only in the end brackets of a predictor, as `over 67` does in `65+`.

Nothing shows how far such people lie in their bracket, so the covariate's effect cannot be told
from the predictor's. An ordered probit calls this separation.
"""

import numpy as np

from binstan.common.arrays import Array

LEAST_VARIANCE = 0.02  # in the inner brackets, of a combination whose whole variance is 1
BY_CHANCE = 10  # a smaller category may miss the inner brackets by chance, and is vague anyway


def separated(columns: Array, whitened: Array, sizes: Array, is_inner: Array) -> Array:
    """Return whether each column takes part in a combination that is constant in the inner rows.

    Args:
        columns: The covariates, with a row for each pattern.
        whitened: Combinations of them all that are uncorrelated, with a mean of 0 and an sd of 1.
        sizes: How many individuals each pattern stands for.
        is_inner: Whether each pattern's bracket bounds its value on both sides.
    """
    inner, weights = whitened[is_inner], sizes[is_inner] / sizes[is_inner].sum()
    inner = inner - weights @ inner
    variances, directions = np.linalg.eigh(inner.T * weights @ inner)
    unseen = whitened @ directions[:, variances < LEAST_VARIANCE]
    leverage = (unseen**2).sum(1) / sizes.sum()  # 1 / m for each of a category's m members
    if sizes @ (leverage * (leverage < 1 / BY_CHANCE)) < 0.5:
        return np.zeros(columns.shape[1], bool)
    weights = sizes / sizes.sum()
    centred = columns - weights @ columns
    is_varied = np.ptp(columns, axis=0) > 0
    explained = ((weights * centred.T @ unseen) ** 2).sum(1) / (weights @ centred**2 + 1e-300)
    return np.asarray(is_varied & (explained > 0.5 * explained[is_varied].max()))
