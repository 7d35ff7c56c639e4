"""Importance sampling against long NUTS runs, on counties and on small, skewed tables.

Usage: python scripts/benchmarks/importance_accuracy.py COUNTIES [--counties 200] [--small 40]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import binstan

EDGES = np.array([0, 10, 30, 100, 300, 1000, np.inf])


def small_tables(size: int) -> pd.DataFrame:
    """15 to 60 values, most of them in the first bins."""
    rng, frames = np.random.default_rng(1), []
    for key in range(size):
        values = rng.lognormal(rng.uniform(2.5, 3.5), rng.uniform(1.2, 2), rng.integers(15, 61))
        bins = {"lower": EDGES[:-1], "upper": EDGES[1:], "count": np.histogram(values, EDGES)[0]}
        frames.append(pd.DataFrame({"fips": f"table {key}", **bins}))
    return pd.concat(frames, ignore_index=True)


def agreement(name: str, tables: pd.DataFrame, family: str | None, method: str, draws: int) -> None:
    quick, long = (
        binstan.batch(tables, by="fips", family=family, **options).set_index(["group", "quantity"])
        for options in ({"method": method}, {"method": "nuts", "draws": draws, "seed": 2})
    )
    # A heavy-tailed posterior's own sd would flatter the shift, so take the interval's if less.
    width = long["upper"] - long["lower"]
    shift = abs(quick["estimate"] - long["estimate"]) / np.fmin(long["sd"], width / 3.92)
    change = abs((quick["upper"] - quick["lower"]) / width - 1)
    found = pd.DataFrame({"shift": shift, "width": change})[np.isfinite(width) & (width > 0)]
    found["within"] = (found["shift"] <= 0.15) & (found["width"] <= 0.15)
    by_nuts = (quick["method"].groupby("group").first() == "nuts").sum()
    print(f"\n{name}, {family or 'default model'}, --method {method}: NUTS ran on {by_nuts}")
    print(f"long runs: {long['status'].groupby('group').first().value_counts().to_dict()}")
    measures = {"shift": ["median", "max"], "width": ["median", "max"], "within": ["mean", "size"]}
    print(found.groupby("quantity").agg(measures).round(3), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds bins.csv")
    parser.add_argument("--counties", type=int, default=200)
    parser.add_argument("--small", type=int, default=40)
    parser.add_argument("--draws", type=int, default=16_000, help="of the NUTS runs")
    arguments = parser.parse_args()
    bins = pd.read_csv(arguments.folder / "bins.csv", dtype={"fips": str})
    keys = np.random.default_rng(1).choice(np.unique(bins["fips"]), arguments.counties, False)
    sets = {"counties": bins[bins["fips"].isin(keys)], "small": small_tables(arguments.small)}
    for family in ("lognormal", None):
        for name, tables in sets.items():
            agreement(name, tables, family, "importance", arguments.draws)
        # How far chance alone takes a run of the default length from a long one.
        agreement("small", sets["small"], family, "nuts", arguments.draws)
