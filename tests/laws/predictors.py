"""Random regressions on a predictor that is known only by its bracket, with their truths."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import stats

import binstan

SHAPES = {
    "lognormal": stats.lognorm(0.7),
    "gamma": stats.gamma(2.5),
    "loglogistic": stats.fisk(2.8),
    "weibull": stats.weibull_min(1.7),
}


def labelled(values, edges):
    inner = [f"{a:g} to under {b:g}" for a, b in pairwise(edges)]
    labels = np.array([f"Under {edges[0]:g}", *inner, f"{edges[-1]:g} or more"])
    return labels[np.digitize(values, edges)]


@dataclass
class Survey:
    rows: pd.DataFrame
    slopes: dict
    x: np.ndarray
    log_y: np.ndarray
    edges: np.ndarray  # of x

    def fit(self, rows=None, family="lognormal", **options):
        formula = "~ log(bracket(x)) + w"
        given = {"bins": "lower,upper", "count": "none", "continuous": True, "prob": 0.9}
        rows = self.rows if rows is None else rows
        return binstan.fit(rows, family, formula=formula, **given | options)

    def raw_slopes(self):
        """By least squares on the hidden values."""
        design = np.column_stack([np.log(self.x), self.rows["w"], np.ones(len(self.x))])
        return dict(zip(self.slopes, np.linalg.lstsq(design, self.log_y)[0], strict=False))


def random_survey(seed, n, brackets, shape="lognormal"):
    """x has this shape given w. The outcome's correlation with log x, given w, is 0.3 to 0.8."""
    rng = np.random.default_rng(seed)
    w = rng.integers(0, 3, n)
    x = 50 * SHAPES[shape].rvs(n, random_state=rng) * np.exp(rng.uniform(-0.4, 0.4) * w)
    slope, other, correlation = rng.uniform(0.2, 1), rng.uniform(0.1, 0.3), rng.uniform(0.3, 0.8)
    noise = slope * 0.7 * np.sqrt(correlation**-2 - 1)
    log_y = slope * np.log(x) + other * w + rng.normal(0, noise, n)
    levels = np.linspace(rng.uniform(0.08, 0.3), rng.uniform(0.7, 0.92), brackets - 1)
    edges = np.quantile(x, levels).round(1)
    bins = np.array([0, *np.exp(np.quantile(log_y, [0.1, 0.3, 0.5, 0.7, 0.9])).round(3), np.inf])
    at = np.digitize(np.exp(log_y), bins)
    rows = pd.DataFrame({"x": labelled(x, edges), "w": w, "lower": bins[at - 1], "upper": bins[at]})
    return Survey(rows, {"b[log(bracket(x))]": slope, "b[w]": other}, x, log_y, edges)
