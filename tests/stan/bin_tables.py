"""Parameters for every family, and bins placed from one far tail to the other."""

import warnings
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import stats
from stan.exact_bins import COUNT_FAMILIES

inf = np.inf


class Bins(NamedTuple):
    family: str
    theta: tuple
    bounds: list


_BURR = [(2.5, 5e4, 0.7), (1, 1, 1), (0.05, 3, 1000), (1000, 2, 0.05), (3, 1e-6, 2)]
_SHAPE_SCALE = [(0.05, 3), (1, 1e-6), (2, 1), (3.7, 1e9), (1000, 170)]
THETAS = {
    "normal": [(0, 1), (-3e9, 2e8), (18, 1e-3)],
    "lognormal": [(0, 0.8), (10, 0.2), (5.3, 2), (-14, 0.001), (20, 20)],
    "exponential": [(1,), (1e-9,), (3e6,)],
    "gamma": [
        (a, 0.03) for a in (0.05, 0.5, 1, 2, 2 + 1e-13, 3.7, 9.99, 10, 40, 653.8, 1000, 1001)
    ],
    "weibull": _SHAPE_SCALE,
    "loglogistic": _SHAPE_SCALE,
    "pareto": _SHAPE_SCALE,
    "lomax": _SHAPE_SCALE,
    "dagum": _BURR,
    "singh-maddala": _BURR,
    "gb2": [
        *[(2.2, 6e4, 0.6, 1.3), (1, 1, 1, 1), (3, 1e-6, 2, 3), (0.05, 5, 1000, 1000)],
        *[(1000, 2, 0.05, 0.05), (1.5, 1e9, 0.05, 1000), (2, 7, 1000, 0.05), (0.7, 1, 35.5, 4)],
    ],
    "poisson": [(rate,) for rate in (1e-9, 0.11, 1, 8, 99, 900, 3000.5, 1e9)],
    "negbin": [
        *[(2, 5), (1e-6, 1), (30, 0.05), (8, 1000), (900, 2), (500, 1000)],
        *[(3, 1e8), (2000, 1e8), (1e9, 0.7), (1e9, 1e8)],
    ],
    "binomial": [(0.3, 1), (0.5, 10), (0.999, 40), (1e-9, 1000), (0.2, 1000), (0.4, 3e9)],
    "zi-poisson": [(2, 0.3), (900, 1e-9), (0.01, 0.999)],
    "zi-negbin": [(4, 2, 0.3), (300, 1000, 1e-9), (2, 0.05, 0.9)],
}

# These only place the edges, so a zero-inflated family can use its base.
_SCIPY = {
    "normal": stats.norm,
    "lognormal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "loglogistic": lambda shape, scale: stats.fisk(shape, scale=scale),
    "pareto": lambda shape, minimum: stats.pareto(shape, scale=minimum),
    "lomax": lambda shape, scale: stats.lomax(shape, scale=scale),
    "dagum": lambda a, b, p: stats.burr(a, p, scale=b),
    "singh-maddala": lambda a, b, q: stats.burr12(a, q, scale=b),
    "poisson": stats.poisson,
    "negbin": lambda mu, phi: stats.nbinom(phi, phi / (phi + mu)),
    "binomial": lambda p, trials: stats.binom(int(trials), p),
    "zi-poisson": lambda rate, _: _SCIPY["poisson"](rate),
    "zi-negbin": lambda mu, phi, _: _SCIPY["negbin"](mu, phi),
}


def quantiles(family, theta, tail_shares):
    """The quantiles with each share below them and above them, where doubles can hold them."""
    with warnings.catch_warnings(action="ignore"):  # an inexact quantile is still a good edge
        if family == "gb2":
            a, b, p, q = theta
            odds = [
                stats.betaprime.ppf(tail_shares, p, q),
                1 / stats.betaprime.ppf(tail_shares, q, p),
            ]
            edges = b * np.concatenate(odds) ** (1 / a)
        else:
            law = _SCIPY[family](*theta)
            edges = np.concatenate([law.ppf(tail_shares), law.isf(tail_shares)])
    edges = np.unique(edges[abs(edges) < 1e100])
    return edges if family == "normal" or family in COUNT_FAMILIES else edges[edges > 1e-100]


def support(family, theta):
    start = {"normal": -inf, "pareto": theta[-1]}.get(family, 0)
    return start, theta[1] if family == "binomial" else inf


def partition(family, theta, edges):
    start, end = support(family, theta)
    if family in COUNT_FAMILIES:
        cuts = [-1, *sorted({int(edge) for edge in edges if 0 <= edge < end}), end]
        return [(lo + 1, hi) for lo, hi in pairwise(cuts)]
    return list(pairwise([start, *sorted({edge for edge in edges if edge > start}), end]))


def _continuous_bounds(family, theta):
    edges = quantiles(family, theta, [1e-100, 1e-9, 0.01, 0.2, 0.35, 0.5])
    low, middle, high = edges[0], np.median(edges), edges[-1]
    if family == "normal":
        far = [middle + n * (high - middle) for n in (-500, -2, -1.2, 1.2, 2, 500)]
    else:
        far = [low / 30, low * (low / middle) ** 0.9, high * (high / middle) ** 0.9, high * 30]
    whole = partition(family, theta, [*edges, *far])
    inner = [hi for _, hi in whole[:-1]]
    spots = [inner[1], edges[1], middle, edges[-2], inner[-2]]
    narrow = [(x, x + abs(x) * width) for x in spots for width in (0, 1e-11, 1e-3, 0.04) if x]
    start, end = support(family, theta)
    wide = [(start, end), (start, high), (low, end), (low, high), (start, middle), (middle, end)]
    return [whole, narrow, [(lo, hi) for lo, hi in wide if lo < hi]]


def _count_bounds(family, theta):
    edges = quantiles(family, theta, [1e-9, 0.1, 0.5])
    low, middle, high = edges[0], int(np.median(edges)), int(edges[-1])
    start, end = support(family, theta)
    far = [middle - 7 * (middle - low), 2 * high - middle + 20, middle + 40 * (high - middle) + 200]
    whole = partition(family, theta, [*edges, *far])
    spots = sorted({int(low), middle, high, int(min(far[-1], end))})
    narrow = [(n, min(n + more, end)) for n in spots for more in (0, 15, 16)]
    return [whole, narrow, [(start, end), (start, high), (1, end), (middle, end)]]


def tables(family, theta):
    """A partition with shared edges, narrow bins and exact values, and overlapping wide bins."""
    place = _count_bounds if family in COUNT_FAMILIES else _continuous_bounds
    return [Bins(family, theta, bounds) for bounds in place(family, theta)]
