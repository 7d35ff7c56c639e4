"""The default model on truths outside every family, and on one where a family is right.

Usage: python scripts/benchmarks/simulation.py [--tables 100] [--seed 1]
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats
from truths import KINDS, Floats

import binstan

SIZES = (200, 5_000, 200_000, 10_000_000)
LOGNORMALS = {
    "incomes": (10.8, 0.8, 1000 * np.array([0, 15, 25, 35, 50, 75, 100, 150, 200, np.inf])),
    "claims": (5.3, 2.0, np.array([0, 25, 50, 75, 100, 250, 500, 1000, 5000, np.inf])),
}


def simple_estimates(edges: Floats, counts: Floats) -> dict[str, float]:
    """Midpoints, with the open bin as wide as the one before; and linear interpolation."""
    closed = np.append(edges[:-1], 2 * edges[-2] - edges[-3])
    middles, reached = (closed[1:] + closed[:-1]) / 2, counts.cumsum() / counts.sum()
    mean = float(np.average(middles, weights=counts))
    return {
        "mean midpoints": mean,
        "mean interpolation": mean,
        "median midpoints": float(middles[np.searchsorted(reached, 0.5)]),
        "median interpolation": float(np.interp(0.5, np.append(0, reached), closed)),
    }


def rmse(errors: pd.Series) -> float:
    return float(100 * np.sqrt((errors**2).mean()))


def outside_every_family(tables: int, rng: np.random.Generator) -> None:
    rows = []
    for kind, make in KINDS.items():
        for _ in range(tables):
            truth = make(rng)
            for n in SIZES:
                counts = truth.counts(n, rng)
                table = binstan.Table.from_edges(truth.edges, counts)
                fit = binstan.fit(table, method="importance", prob=0.9, seed=len(rows))
                simple = simple_estimates(truth.edges, counts)
                for name, true in [("mean", truth.mean), ("median", truth.median)]:
                    found = fit.summary().loc[name]
                    errors = {
                        m: simple[f"{name} {m}"] / true - 1 for m in ("midpoints", "interpolation")
                    }
                    errors["binstan"] = found.estimate / true - 1
                    covered = 100.0 * (found.lower <= true <= found.upper)
                    rows.append(
                        {"quantity": name, "kind": kind, "n": n, "coverage": covered} | errors
                    )
    results = pd.DataFrame(rows)
    measures = {"coverage": "mean", "binstan": rmse, "interpolation": rmse, "midpoints": rmse}
    print("Coverage of 90% intervals, and relative RMSE, in percent")
    print(results.groupby(["quantity", "n"]).agg(measures).round(2))
    print(results.pivot_table("coverage", ["quantity", "kind"], "n").round(0))


def where_the_family_is_right(tables: int, rng: np.random.Generator) -> None:
    print("RMSE of the default model over that of the lognormal fit; n = 500, 9 bins")
    for name, (mu, sigma, edges) in LOGNORMALS.items():
        truth = stats.lognorm(sigma, scale=np.exp(mu))
        errors = np.empty((tables, 2, 2))
        for i in range(tables):
            table = binstan.Table.from_edges(edges, rng.multinomial(500, np.diff(truth.cdf(edges))))
            for k, family in enumerate([None, "lognormal"]):
                found = binstan.fit(table, family, method="importance", seed=i).summary().estimate
                errors[i, k] = found["mean"] - truth.mean(), found["median"] - truth.median()
        default, lognormal = np.sqrt((errors**2).mean(0))
        mean, median = default / lognormal
        print(f"  {name} (sigma {sigma}): mean {mean:.2f}, median {median:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100, help="truths of each kind")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    generator = np.random.default_rng(arguments.seed)
    outside_every_family(arguments.tables, generator)
    where_the_family_is_right(3 * arguments.tables, generator)
