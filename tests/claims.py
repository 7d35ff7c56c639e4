"""The nine bins of claims that many tests fit, and their likelihood by SciPy."""

import numpy as np
from scipy import stats

from binstan import Table

EDGES = np.array([0, 25, 50, 75, 100, 250, 500, 1000, 5000, np.inf])
COUNTS = np.array([114, 76, 58, 51, 140, 107, 77, 124, 42])
CLAIMS = Table.from_edges(EDGES, COUNTS, unit="$", variable="Claim size")
PRIORS = {"mu": "normal(0, 10)", "sigma": "lognormal(0, 5)"}
CSV = "lower,upper,count\n" + "".join(
    f"{a:g},{b:g},{count}\n" for a, b, count in zip(EDGES, EDGES[1:], COUNTS, strict=False)
)


def log_likelihood(mu, sigma, lower=EDGES[:-1], upper=EDGES[1:], counts=COUNTS):
    law = stats.lognorm(np.expand_dims(sigma, -1), scale=np.exp(np.expand_dims(mu, -1)))
    terms = np.where(np.equal(lower, upper), law.pdf(lower), law.cdf(upper) - law.cdf(lower))
    return np.log(terms) @ counts
