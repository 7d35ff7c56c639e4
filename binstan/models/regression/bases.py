"""Centres, polynomials and splines: what each takes from the data, and its values given that."""

from typing import Any

import numpy as np
from scipy.interpolate import BSpline

from binstan.common.arrays import Array

Learned = dict[str, Any]  # plain numbers and lists, as JSON holds them


def moments(x: Array, sizes: Array) -> Learned:
    """Over individuals, of whom each row stands for several."""
    mean = np.average(x, 0, sizes)
    return {"mean": mean.tolist(), "sd": np.sqrt(np.average((x - mean) ** 2, 0, sizes)).tolist()}


def recurrence(x: Array, sizes: Array, degree: int) -> Learned:
    """The three-term recurrence of the polynomials that are orthogonal over individuals."""
    centers, squares = [], [float(sizes.sum())]
    before, last, ratio = np.zeros_like(x), np.ones_like(x), 0.0
    for _ in range(degree):
        centers.append(float(np.average(x, weights=sizes * last**2)))
        before, last = last, (x - centers[-1]) * last - ratio * before
        squares.append(float(sizes @ last**2))
        ratio = np.divide(squares[-1], squares[-2])
    return {"centers": centers, "squares": squares}


def polynomials(x: Array, centers: list[float], squares: list[float]) -> Array:
    columns = [np.zeros_like(x), np.ones_like(x)]
    for center, ratio in zip(centers, [0, *np.divide(squares[1:], squares[:-1])], strict=False):
        columns.append((x - center) * columns[-1] - ratio * columns[-2])
    return np.asarray(np.column_stack(columns[2:]) / np.sqrt(squares[1:]))


def quantiles(x: Array, sizes: Array, levels: Array) -> Array:
    """Those that R gives for the individuals, of whom each row stands for several."""
    order, sizes = np.argsort(x), sizes / min(sizes.min(), 1)
    place = levels * (sizes.sum() - 1)
    ranks = np.searchsorted(sizes[order].cumsum(), [place // 1 + 0.5, place // 1 + 1.5])
    low, high = x[order][ranks.clip(max=len(x) - 1)]
    return np.asarray(low + (high - low) * (place % 1))


def spline(x: Array, sizes: Array, knots: list[float], degree: int, columns: str) -> Learned:
    """B-splines on these knots, and the matrix that mixes them into columns.

    Together they hold the constant. `columns` keeps it ("all"), or takes it out by making each
    column sum to zero on x ("centered") or by leaving out the first spline ("dropped").
    """
    mixing = np.eye(len(knots) - degree - 1)
    if columns == "centered":
        # The reflection that turns the splines' means onto the first axis
        means = np.average(splines(x, knots, degree, mixing), 0, sizes)
        normal = means + np.copysign(np.linalg.norm(means), means[0]) * mixing[0]
        mixing -= 2 * np.outer(normal, normal) / (normal @ normal)
    return {"knots": knots, "degree": degree, "mixing": mixing[:, columns != "all" :].tolist()}


def splines(x: Array, knots: list[float], degree: int, mixing: Any) -> Array:
    """Beyond the outer knots, the end pieces go on."""
    return np.asarray(BSpline(knots, mixing, degree)(x))
