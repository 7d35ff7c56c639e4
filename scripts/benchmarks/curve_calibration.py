"""Simulation-based calibration of the curve model (Talts and others, 2018).

Usage: python scripts/benchmarks/curve_calibration.py [--tables 1000] [--method importance]
                                                      [--given mean|median|totals]

Populations are drawn here in NumPy, by the formulas of docs/flexible.md, and samples from them.
Only the prior's constants come from binstan. If the fit is right, the ranks are uniform.
"""

import argparse
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import integrate, special, stats

import binstan
from binstan import engine
from binstan.common.options import FitOptions
from binstan.models.curve import CurveModel

Z, KNOTS = np.linspace(-9, 9, 721), np.linspace(-4, 4, 17)
KINDS, SIZES = ("size", "time", "income"), (50, 300, 3000, 30_000)
STEPS = 40  # in each cell of a population


class Curves(NamedTuple):
    log_values: np.ndarray  # (curves, Z), less that of the anchor's edge
    concentration: np.ndarray


def constants(table: binstan.Table, kind: str) -> dict[str, Any]:
    return CurveModel.of(table, FitOptions(kind=kind)).task("nuts").data


def prior_curves(prior: dict[str, Any], size: int, rng: np.random.Generator) -> Curves:
    level = prior["level_mean"] + prior["level_sd"] * rng.standard_t(5, 4 * size)
    level = level[level < rng.normal(prior["level_ceiling"], 0.25, len(level))][:size]
    free = prior["mean_curve"] + np.outer(level, prior["loading"])
    free += rng.standard_normal((size, prior["M"])) @ prior["basis"].T
    log_slope = -np.logaddexp(-4 * free, -4 * prior["steepest"]) / 4
    slope = np.exp(log_slope @ [np.interp(Z, KNOTS, one) for one in np.eye(len(KNOTS))])
    heights = integrate.cumulative_trapezoid(slope, Z, initial=0)
    anchored = [x - np.interp(rng.normal(0, 2), Z, x) for x in heights]
    lumps = rng.lognormal(prior["lumps_mean"], prior["lumps_sd"], size)
    return Curves(np.array(anchored), 1 / (prior["least_lumps"] ** 2 + lumps**2))


def population(
    log_values: np.ndarray, z: np.ndarray, shares: np.ndarray, firmness: np.ndarray, rng: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of narrow steps, and their masses: (cells, steps). `z` are the cells' ends."""
    steps = np.linspace(z[:-1], z[1:], STEPS + 1, axis=1)
    u = special.ndtr(steps) - special.ndtr(steps[:, :1])
    u, lump = u / u[:, -1:], np.pad(shares / u[:, -1], 1, "edge")[:, None]
    left, right = ((x - lump[1:-1]) / (x + lump[1:-1]) for x in (lump[:-2], lump[2:]))
    expected = np.diff(u + u * (1 - u) * (left * (1 - u) - right * u)).clip(1e-15)
    parts = rng.standard_gamma(firmness[:, None] * expected) + 1e-250
    log_ends = np.interp(steps, Z, log_values).clip(max=np.interp(z[-2], Z, log_values) + 9)
    return np.exp(log_ends), shares[:, None] * parts / parts.sum(1, keepdims=True)


def simulated(kind: str, n: int, given: str, rng: np.random.Generator) -> tuple[Any, dict]:
    """A table and the truth behind it. Choosing among tables by their counts biases no rank."""
    half = rng.integers(1, 5)
    log_edges = np.linspace(-1, 1, 2 * half + 1) * rng.uniform(0.6, 1.4)
    edges = [0, *np.exp(log_edges), np.inf]
    prior = constants(binstan.Table.from_edges(edges, [1] * (2 * half + 2)), kind)
    while True:
        for log_values, concentration in zip(*prior_curves(prior, 30, rng), strict=True):
            z = np.array([-7, *np.interp(log_edges, log_values, Z), 7])
            if (smooth := np.diff(special.ndtr(z))).min() <= 0:
                continue
            shares = rng.dirichlet(concentration * smooth)
            counts = rng.multinomial(n, shares)
            if counts.all() and np.abs(counts.cumsum() / n - 0.5).argmin() == half:  # the anchor
                firmness = prior["least_firmness"] + prior["firmness_rate"] * concentration * smooth
                ends, mass = population(log_values, z, shares, firmness, rng)
                figures = _figures(ends, mass, counts, given, rng)
                table = binstan.Table.from_edges(edges, counts, **figures)
                return table, _truths(np.append(ends[:, :-1], ends[-1, -1]), mass.ravel())


def _figures(ends: np.ndarray, mass: np.ndarray, counts: np.ndarray, given: str, rng: Any) -> dict:
    sample = [
        np.interp(rng.random(count), np.append(0, own.cumsum()) / own.sum(), x)
        for x, own, count in zip(ends, mass, counts, strict=True)
    ]
    return {
        "": {},
        "mean": {"mean": np.concatenate(sample).mean()},
        "median": {"known": {"median": np.median(np.concatenate(sample))}},
        "totals": {"bin_means": [x.mean() for x in sample]},
    }[given]


def _truths(x: np.ndarray, mass: np.ndarray) -> dict[str, float]:
    reached, middles = np.append(0, mass.cumsum()), (x[1:] + x[:-1]) / 2
    found = {"median": np.interp(0.5, reached, x), "q0.95": np.interp(0.95, reached, x)}
    found["mean"] = mass @ middles
    return found | {"gini": mass * middles @ (reached[1:] + reached[:-1] - 1) / found["mean"]}


def calibrate(tables: int, method: str, given: str = "", seed: int = 1) -> pd.DataFrame:
    """For each table and quantity: the truth's rank, and whether the 90% interval holds it."""
    rng, rows = np.random.default_rng(seed), []
    with engine.sharing_processes():
        for number in range(tables):
            kind, n = KINDS[number % len(KINDS)], SIZES[number % len(SIZES)]
            table, truths = simulated(kind, n, given, rng)
            fit = binstan.fit(table, kind=kind, method=method, quantile=0.95, prob=0.9)
            for found in fit.default_estimates:
                if (truth := truths.get(found.quantity)) is not None:
                    rank = ((found.draws < truth).sum() + rng.random()) / (found.draws.size + 1)
                    is_held = found.lower <= truth <= found.upper
                    rows.append((found.quantity, n, rank, is_held, fit.status))
    return pd.DataFrame(rows, columns=["quantity", "n", "rank", "90%", "status"])


def uniformity(ranks: pd.Series) -> float:
    return float(stats.kstest(ranks, "uniform").pvalue)


def spread(ranks: pd.Series) -> float:
    """Of the ranks' normal scores: the factor by which intervals are too narrow."""
    return float(special.ndtri(ranks).std())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=1000)
    parser.add_argument("--method", default="importance")
    parser.add_argument("--given", default="", choices=["mean", "median", "totals"])
    arguments = parser.parse_args()
    found = calibrate(arguments.tables, arguments.method, arguments.given)
    print(found.groupby("quantity").agg({"rank": [uniformity, spread], "90%": "mean"}).round(3))
    print(found.pivot_table("90%", "quantity", "n").round(3))
    print(found[found["quantity"] == "mean"]["status"].value_counts().to_string())
