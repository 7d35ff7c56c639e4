"""Simulation-based calibration: draw parameters from a prior, simulate a table, and fit it.

If the fit is right, the true value's rank among the posterior draws is uniform. The tables come
from SciPy, which shares no code with the fit.

Usage: python scripts/benchmarks/calibration.py [--method nuts] [--tables 200] [--truncated]
"""

import argparse
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np
import pandas as pd
from scipy import integrate, special, stats

import binstan
from binstan.results.estimates import hdi


class GB2(stats.rv_continuous):
    """A power of SciPy's beta prime."""

    def _cdf(self, x, a, p, q):
        return stats.betaprime.cdf(x**a, p, q)

    def _sf(self, x, a, p, q):
        return stats.betaprime.sf(x**a, p, q)

    def _ppf(self, level, a, p, q):
        return stats.betaprime.ppf(level, p, q) ** (1 / a)

    def _pdf(self, x, a, p, q):
        return stats.betaprime.pdf(x**a, p, q) * a * x ** (a - 1)

    def _munp(self, k, a, p, q):
        return np.where(a * q > k, special.beta(p + k / a, q - k / a) / special.beta(p, q), inf)


@dataclass
class ZeroInflated:
    base: Any
    zero: float

    def pmf(self, k):
        return self.zero * np.equal(k, 0) + (1 - self.zero) * self.base.pmf(k)

    def cdf(self, k):
        return self.zero * np.greater_equal(k, 0) + (1 - self.zero) * self.base.cdf(k)

    def sf(self, k):
        return self.zero * np.less(k, 0) + (1 - self.zero) * self.base.sf(k)

    def mean(self):
        return (1 - self.zero) * self.base.mean()


gb2 = GB2(a=0)
SCIPY: dict[str, Callable[..., Any]] = {
    "normal": lambda mu, sigma: stats.norm(mu, sigma),
    "lognormal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "loglogistic": lambda shape, scale: stats.fisk(shape, scale=scale),
    "pareto": lambda shape, minimum: stats.pareto(shape, scale=minimum),
    "lomax": lambda shape, scale: stats.lomax(shape, scale=scale),
    "dagum": lambda a, b, p: stats.burr(a, p, scale=b),
    "singh-maddala": lambda a, b, q: stats.burr12(a, q, scale=b),
    "gb2": lambda a, b, p, q: gb2(a, p, q, scale=b),
    "poisson": lambda rate: stats.poisson(rate),
    "negbin": lambda mu, phi: stats.nbinom(phi, phi / (mu + phi)),
    "binomial": lambda p, trials: stats.binom(trials, p),
    "zi-poisson": lambda rate, zero: ZeroInflated(SCIPY["poisson"](rate), zero),
    "zi-negbin": lambda mu, phi, zero: ZeroInflated(SCIPY["negbin"](mu, phi), zero),
}

SIZES = (30, 300, 3_000, 100_000)
AMOUNTS = (0, 10, 20, 35, 50, 75, 100, 150, 250, inf)
COUNTS = (0, 1, 2, 3, 5, 7, 11, inf)  # each bin holds its lower edge


@dataclass(frozen=True)
class Design:
    """All that is fixed before a table is simulated."""

    priors: dict[str, tuple[str, float, float]]  # NumPy's name for each, which is Stan's too
    edges: tuple[float, ...] = AMOUNTS
    constants: dict[str, float] = field(default_factory=dict)
    discrete: bool = False


def around(median: float, width: float) -> tuple[str, float, float]:
    return "lognormal", round(float(np.log(median)), 2), width


SCALE, SLOPE, SECOND, SHARE = around(50, 0.5), around(3, 0.3), around(1.2, 0.4), ("beta", 2, 4)
NEGBIN = {"mu": around(3, 0.6), "phi": around(2, 0.8)}
DESIGNS = {
    "normal": Design({"mu": ("normal", 70, 25), "sigma": around(35, 0.5)}, (-inf, *AMOUNTS[1:])),
    "lognormal": Design({"mu": ("normal", 4, 0.6), "sigma": around(0.8, 0.5)}),
    "exponential": Design({"rate": around(0.02, 1)}),
    "gamma": Design({"shape": around(2, 0.7), "rate": around(0.03, 0.5)}),
    "weibull": Design({"shape": around(1.5, 0.5), "scale": SCALE}),
    "loglogistic": Design({"shape": SLOPE, "scale": SCALE}),
    "pareto": Design({"shape": around(2.5, 0.3)}, AMOUNTS[1:], {"minimum": 10}),
    "lomax": Design({"shape": around(3, 0.4), "scale": around(120, 0.5)}),
    "dagum": Design({"a": SLOPE, "b": SCALE, "p": SECOND}),
    "singh-maddala": Design({"a": SLOPE, "b": SCALE, "q": SECOND}),
    "gb2": Design({"a": SLOPE, "b": SCALE, "p": SECOND, "q": SECOND}),
    "poisson": Design({"rate": around(3, 0.8)}, COUNTS, discrete=True),
    "negbin": Design(NEGBIN, COUNTS, discrete=True),
    "binomial": Design({"p": SHARE}, (*COUNTS[:-1], 13), {"trials": 12}, discrete=True),
    "zi-poisson": Design({"rate": around(3, 0.6), "zero": SHARE}, COUNTS, discrete=True),
    "zi-negbin": Design(NEGBIN | {"zero": SHARE}, COUNTS, discrete=True),
}


def mean_from(start: float, law: Any, discrete: bool) -> float:
    """The mean of the values from `start` up."""
    mean = np.nan_to_num(law.mean(), nan=inf, posinf=inf)  # SciPy has NaN for some infinite means
    if discrete:
        return (mean - sum(k * law.pmf(k) for k in range(int(start)))) / law.sf(start - 1)
    lost = integrate.quad(lambda x: x * law.pdf(x), law.support()[0], start)[0]
    return (mean - lost) / law.sf(start)


def simulate(
    family: str, tables: int, method: str, truncated: bool = False, seed: int = 1
) -> Iterator[dict[str, Any]]:
    """One record for each table and each parameter, and for the mean."""
    design, rng = DESIGNS[family], np.random.default_rng([seed, zlib.crc32(family.encode())])
    truncated &= "zero" not in design.priors  # zero inflation shows in the first bin only
    edges = np.array(design.edges[truncated:], float)
    options = design.constants | {
        "priors": {name: f"{kind}({a}, {b})" for name, (kind, a, b) in design.priors.items()},
        "truncate_below": edges[0] if truncated else None,
    }
    for index in range(tables):
        truth = {name: getattr(rng, kind)(a, b) for name, (kind, a, b) in design.priors.items()}
        law = SCIPY[family](**truth, **design.constants)
        truth["mean"] = mean_from(edges[0], law, design.discrete)
        with np.errstate(divide="ignore"):
            probs = -np.diff(law.sf(edges - design.discrete))
        counts = rng.multinomial(SIZES[index % len(SIZES)], probs / probs.sum())
        table = binstan.Table.from_edges(edges, counts, closed="left")
        fit = binstan.fit(table, family, method=method, seed=index, prob=0.9, **options)
        for found in fit.default_estimates:
            if (true := truth.get(found.quantity)) is not None:
                draws = np.sort(found.draws.ravel())
                lower, upper = hdi(draws, 0.5)
                yield {
                    "family": family,
                    "table": index,
                    "quantity": found.quantity,
                    # Infinite means tie, and a tie has a random rank.
                    "rank": (draws < true).mean() + rng.random() * (draws == true).mean(),
                    "in_50": lower <= true <= upper,
                    "in_90": found.lower <= true <= found.upper,
                    "misfit": fit.misfit,
                    "unconverged": bool(fit.run.problems),
                    "other_method": fit.run.method != method,
                }


def uniformity(records: pd.DataFrame) -> float:
    """The least Kolmogorov-Smirnov p-value of the quantities, times their number."""
    ranks = records.groupby(["family", "quantity"])["rank"]
    return min(1.0, len(ranks) * min(stats.kstest(some, "uniform").pvalue for _, some in ranks))


def summary(records: pd.DataFrame) -> str:
    tables = records.drop_duplicates(["family", "table"])
    flagged = tables[["misfit", "unconverged", "other_method"]].sum()
    return (
        f"uniform ranks p = {uniformity(records):.3f}; coverage {records.in_50.mean():.1%} and "
        f"{records.in_90.mean():.1%}; of {len(tables)} tables {flagged.misfit} misfit, "
        f"{flagged.unconverged} unconverged, {flagged.other_method} fell back to NUTS"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(DESIGNS))
    parser.add_argument("--method", default="nuts", choices=["nuts", "importance", "laplace"])
    parser.add_argument("--tables", type=int, default=200, help="for each family")
    parser.add_argument("--truncated", action="store_true", help="never record the first bin")
    parser.add_argument("--seed", type=int, default=1)
    options = vars(parser.parse_args())
    found = []
    for family in options.pop("families"):
        found.append(pd.DataFrame(simulate(family, **options)))
        print(f"{family:14}{summary(found[-1])}", flush=True)
    print(f"{'all':14}{summary(pd.concat(found))}")


if __name__ == "__main__":
    main()
