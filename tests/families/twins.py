"""Each family's twin in SciPy, and references worked out from it."""

import importlib.util
from math import inf
from pathlib import Path

import numpy as np
from scipy import integrate, optimize, special

import binstan
from binstan.families import FAMILIES

_script = Path(__file__).resolve().parents[2] / "scripts" / "benchmarks" / "calibration.py"
_spec = importlib.util.spec_from_file_location("calibration", _script)
calibration = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(calibration)
SCIPY, DESIGNS = calibration.SCIPY, calibration.DESIGNS

# No two values of a family are alike, so that a swap of parameters shows.
TRUTHS = {
    "normal": {"mu": 70.0, "sigma": 35.0},
    "lognormal": {"mu": 4.0, "sigma": 0.8},
    "exponential": {"rate": 0.015},
    "gamma": {"shape": 2.3, "rate": 0.03},
    "weibull": {"shape": 1.4, "scale": 80.0},
    "loglogistic": {"shape": 2.8, "scale": 55.0},
    "pareto": {"shape": 2.6},
    "lomax": {"shape": 3.5, "scale": 150.0},
    "dagum": {"a": 3.2, "b": 70.0, "p": 0.6},
    "singh-maddala": {"a": 1.9, "b": 80.0, "q": 1.7},
    "gb2": {"a": 2.4, "b": 65.0, "p": 0.8, "q": 1.3},
    "poisson": {"rate": 3.2},
    "negbin": {"mu": 3.5, "phi": 1.7},
    "binomial": {"p": 0.3},
    "zi-poisson": {"rate": 4.1, "zero": 0.25},
    "zi-negbin": {"mu": 4.5, "phi": 2.5, "zero": 0.3},
}
CONTINUOUS = [name for name in TRUTHS if not DESIGNS[name].discrete]
COUNTS = [name for name in TRUTHS if DESIGNS[name].discrete]


def twin(family, theta=None):
    return SCIPY[family](**(theta or TRUTHS[family]), **DESIGNS[family].constants)


def law(family, *thetas):
    """binstan's law, with one draw for each theta."""
    rows = [[*theta.values(), *DESIGNS[family].constants.values()] for theta in thetas]
    return FAMILIES[family].law(*np.array(rows, float).T[:, :, None])


def bin_probs(family, theta, edges):
    """Given that a value lies between the outer edges. A bin of counts holds its lower edge."""
    with np.errstate(all="ignore"):
        probs = -np.diff(twin(family, theta).sf(np.array(edges, float) - DESIGNS[family].discrete))
    return probs / probs.sum()


def simulated(family, n, edges=None, seed=1):
    edges = edges or DESIGNS[family].edges
    counts = np.random.default_rng(seed).multinomial(n, bin_probs(family, TRUTHS[family], edges))
    return binstan.Table.from_edges(edges, counts, closed="left")


def scipy_mle(family, table):
    """The optimum by name, and its log likelihood."""
    truth, edges = TRUTHS[family], [*table.lower, table.upper[-1]]

    def theta(steps):
        return dict(zip(truth, np.array([*truth.values()]) * np.exp(steps), strict=True))

    def loss(steps):
        return -special.xlogy(table.counts, bin_probs(family, theta(steps), edges)).sum()

    def residuals(steps):
        expected = table.counts.sum() * bin_probs(family, theta(steps), edges)
        roots = np.sqrt(special.kl_div(table.counts, expected).clip(0))
        return np.sign(table.counts - expected) * roots

    # The deviance as a sum of squares, which takes a few dozen evaluations.
    steps = optimize.least_squares(residuals, np.zeros(len(truth)), ftol=1e-13, xtol=1e-13).x
    return theta(steps), -loss(steps)


class Reference:
    """Quantities of a SciPy distribution between two bounds, by quadrature or by sums."""

    def __init__(self, family, theta=None, start=-inf, end=inf):
        self.law, self.discrete = twin(family, theta), DESIGNS[family].discrete
        if self.discrete:
            self.values = np.arange(max(start, 0), min(end, 5000) + 1)
            self.masses = self.law.pmf(self.values) / self.law.pmf(self.values).sum()
        else:
            self.start, self.end = np.clip([start, end], *self.law.support())
            self.mass = self.law.sf(self.start) - self.law.sf(self.end)

    def expect(self, function, low=-inf, high=inf):
        """E[function(X); low <= X <= high]."""
        if self.discrete:
            inside = (self.values >= low) & (self.values <= high)
            return (function(self.values) * self.masses)[inside].sum()
        low, high = np.clip([low, high], self.start, self.end)
        cuts = np.array(
            [low, *np.clip(self.quantile(np.array([0.01, 0.5, 0.99])), low, high), high]
        )
        with np.errstate(all="ignore"):
            parts = integrate.tanhsinh(
                lambda x: np.nan_to_num(function(x) * self.law.pdf(x)), cuts[:-1], cuts[1:]
            )
        return parts.integral[cuts[:-1] < cuts[1:]].sum() / self.mass

    def quantile(self, p):
        if self.discrete:
            return self.values[np.searchsorted(self.masses.cumsum(), p)]
        return self.law.isf(self.law.sf(self.start) - p * self.mass)

    def mean(self):
        return self.expect(lambda x: x)

    def sd(self):
        mean = self.mean()
        return np.sqrt(self.expect(lambda x: (x - mean) ** 2))

    def gini(self):
        if self.discrete:
            below = self.masses.cumsum()
            return (below * (1 - below)).sum() / self.mean()
        top = self.law.sf(self.end)
        return self.expect(lambda x: x * (1 - 2 * (self.law.sf(x) - top) / self.mass)) / self.mean()

    def theil(self):
        mean = self.mean()
        return self.expect(lambda x: special.xlogy(x / mean, x / mean))

    def share(self, low, high):
        return self.expect(np.ones_like, low, high)

    def share_below(self, value):
        return self.share(-inf, value - 1e-9 * self.discrete)

    def share_above(self, value):
        return self.share(value + 1e-9 * self.discrete, inf)

    def mean_between(self, low, high):
        return self.expect(lambda x: x, low, high) / self.share(low, high)

    def layer(self, low, high):
        full = (high - low) * self.share_above(high) if high < inf else 0
        return self.expect(lambda x: x - low, low, high) + full

    def tvar(self, p):
        if self.discrete:  # the mean of the quantile function from p to 1
            return self.values @ np.diff(self.masses.cumsum().clip(p), prepend=p) / (1 - p)
        return self.expect(lambda x: x, self.quantile(p)) / (1 - p)

    def top_share(self, share):
        return share * self.tvar(1 - share) / self.mean()
