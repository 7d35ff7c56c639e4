"""Simulation-based calibration of the curve model.

Usage: python scripts/benchmarks/curve_calibration.py [--tables 400] [--method importance]

Truths are drawn here, in NumPy, from the Gaussian process in their own z. The fit places that
process by the table's smoothed shares instead, so this measures what that approximation costs.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import special, stats

import binstan
from binstan.models.curve.prior import constants

Z = np.linspace(-5, 5, 401)
MIDDLES, MASS = (Z[1:] + Z[:-1]) / 2, np.diff(special.ndtr(Z))
KINDS, SIZES = ("size", "time", "measure"), (30, 300, 3000, 100_000)


def truth(rng: np.random.Generator, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The values at the ends of narrow cells, and the cells' shares."""
    prior = constants()
    curve = prior["curves"][kind]
    amplitude, lumps = (
        rng.choice(prior[name], p=np.divide(curve[name], sum(curve[name])))
        for name in ("amplitudes", "lumps")
    )
    distance = np.sqrt(3) * np.abs(MIDDLES[:, None] - MIDDLES) / prior["length"]
    root = np.linalg.cholesky((1 + distance) * np.exp(-distance) + 1e-9 * np.eye(len(MIDDLES)))
    log_slope = np.interp(MIDDLES, prior["z"], curve["mean"]) + prior["level_sd"] * rng.normal()
    smooth = root @ rng.normal(size=len(MIDDLES))
    log_slope += amplitude * np.exp(prior["growth"] * MIDDLES.clip(-3, 3)) * smooth
    for side in (-1, 1):
        log_slope += prior["tail_sd"] * rng.normal() * (side * MIDDLES - 1).clip(0, 2.5)
    t = np.append(0, np.cumsum(np.exp(log_slope) * np.diff(Z)))
    shares = rng.standard_gamma(MASS / lumps**2) + 1e-300
    return np.exp((t - t[len(t) // 2]).clip(-100, 100)), shares / shares.sum()


def calibrate(tables: int, method: str, seed: int = 1) -> pd.DataFrame:
    """For each table and quantity: the truth's rank, and whether each interval holds it."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(tables):
        kind, n = KINDS[number % len(KINDS)], SIZES[number % len(SIZES)]
        x, shares = truth(rng, kind)
        reached, middles = np.append(0, shares.cumsum()), np.sqrt(x[1:] * x[:-1])
        # A publisher knows roughly where the values lie.
        places = np.linspace(-1.3, 1.7, rng.integers(4, 13)) + rng.normal(0, 0.3)
        edges = np.array([0, *np.interp(places, Z, x), np.inf])
        counts = rng.multinomial(n, np.diff(np.interp(edges, x, reached)))
        table = binstan.Table.from_edges(edges, counts)
        fit = binstan.fit(table, kind=kind, method=method, quantile=0.95)
        true = {"median": np.interp(0.5, reached, x), "q0.95": np.interp(0.95, reached, x)}
        true["mean"] = shares @ middles
        true["gini"] = shares * middles @ (reached[1:] + reached[:-1] - 1) / true["mean"]
        half, most = fit.summary(0.5), fit.summary(0.9)
        for name, value in true.items():
            held = [one["lower"][name] <= value <= one["upper"][name] for one in (half, most)]
            rows.append((name, n, (fit.quantity_draws[name][0] < value).mean(), *held, fit.status))
    return pd.DataFrame(rows, columns=["quantity", "n", "rank", "50%", "90%", "status"])


def uniformity(ranks: pd.Series) -> float:
    return float(stats.kstest(ranks, "uniform").pvalue)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=400)
    parser.add_argument("--method", default="importance")
    arguments = parser.parse_args()
    found = calibrate(arguments.tables, arguments.method)
    print(
        found.groupby("quantity").agg({"rank": uniformity, "50%": "mean", "90%": "mean"}).round(3)
    )
    print(found.pivot_table("90%", "quantity", "n").round(3))
    print(found[found["quantity"] == "mean"]["status"].value_counts().to_string())
