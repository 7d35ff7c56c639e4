"""Simulated binned outcomes, in the layouts that a regression reads."""

import numpy as np
import pandas as pd
from scipy import stats

ANSWERS = np.array(["never", "1-2", "3-4", "5+"])
ANSWER_EDGES = np.array([-1, 0, 2, 4, np.inf])  # each answer is (edge, next edge]
INCOME_EDGES = np.array([0, 10, 20, 35, 50, 75, 100, np.inf])


def grid(**levels):
    """Every combination of the covariates' values."""
    return pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)


def cells(rows, law, edges, size, seed):
    """`size` individuals at each row, from a SciPy law with one parameter value a row."""
    probs = np.diff(law.cdf(np.asarray(edges)[:, None]), axis=0).T
    counts = np.random.default_rng(seed).multinomial(size, probs / probs.sum(1, keepdims=True))
    frame = rows.loc[rows.index.repeat(len(edges) - 1)].reset_index(drop=True)
    bounds = {"lower": np.tile(edges[:-1], len(rows)), "upper": np.tile(edges[1:], len(rows))}
    return frame.assign(**bounds, count=counts.ravel())


def answers(rows, law, size, seed):
    frame = cells(rows, law, ANSWER_EDGES, size, seed).drop(columns=["lower", "upper"])
    return frame.assign(visits=np.tile(ANSWERS, len(rows)))[[*rows, "visits", "count"]]


def negbin(mu, phi):
    return stats.nbinom(phi, phi / (phi + np.asarray(mu)))


def survey(size=40, seed=1):
    """Poisson visits, with effects of age and sex and an intercept for each of five regions."""
    rows = grid(age=[20, 70], sex=["f", "m"], region=list("ABCDE"))
    regions = rows.region.map(dict(zip("ABCDE", [-0.4, -0.1, 0, 0.2, 0.3], strict=True)))
    log_rate = 0.1 + 0.012 * rows.age - 0.3 * (rows.sex == "m") + regions
    return answers(rows, stats.poisson(np.exp(log_rate)), size, seed)


def respondents(frame):
    return frame.loc[frame.index.repeat(frame["count"])].drop(columns="count")
