"""Sets of small tables whose populations are known."""

import numpy as np
import pandas as pd
from scipy import stats

EDGES = np.array([0, 10, 20, 35, 60, 100, np.inf])


def as_rows(key, values, edges=EDGES, **columns):
    bins = {"lower": edges[:-1], "upper": edges[1:], "count": np.histogram(values, edges)[0]}
    return pd.DataFrame({"table": key, **columns, **bins})


def exact(key, median, n, **columns):
    """The expected counts of a lognormal with a sigma of 0.7."""
    edges = 1000 * np.array([0, 10, 25, 50, 75, 100, 200, np.inf])
    counts = np.round(n * np.diff(stats.lognorm.cdf(edges, 0.7, scale=median)))
    return as_rows(key, [], edges, **columns).assign(count=counts)


def lognormals(size, n, between=0.15, seed=1):
    """The rows of the tables, and each one's true median."""
    rng = np.random.default_rng(seed)
    medians = pd.Series(rng.lognormal(3.4, between, size), [f"t{k:02}" for k in range(size)])
    rows = [as_rows(key, x * rng.lognormal(0, 0.7, n)) for key, x in medians.items()]
    return pd.concat(rows, ignore_index=True), medians


def of(summary, quantity):
    return summary[summary["quantity"] == quantity].set_index("group")
