"""Pooled batches of small tables, against the large groups that they were drawn from.

Usage: python scripts/benchmarks/pooling.py FOLDER [--only NAME ...]
FOLDER holds NAME.csv and NAME-truth.csv for each collection; see docs/benchmarks.md.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from figures import Figure, coverage, error, show

import binstan

# The formula, the kind, and a fixed baseline: errors without pooling in the Gini, mean and median
CHOSEN_ON = {
    "school-scores": ("~ 1", None, [0.01044, 8.401, 7.527]),
    "wages-by-age": ("~ 1", None, [0.01929, 1.204, 1.070]),
    "voters-ages": ("~ 1", "age", [0.01140, 1.605, 2.638]),
    "flight-times": ("~ 1", None, [0.02909, 16.46, 12.52]),
    "counties": ("~ (1 | state)", "income", [0.03076, 5370, 3954]),
    "state-years": ("~ (1 | area) + (1 | year)", "income", [0.03020, 7045, 4842]),
}
HELD_OUT = {
    "wages-by-experience": ("~ 1", None, [0.03079, 33.43, 36.26]),
    "diamond-prices": ("~ 1", None, [0.04550, 695.2, 335.5]),
    "temperatures": ("~ 1", None, [np.nan, 1.629, 1.509]),
    "rodent-weights": ("~ 1", None, [0.04035, 5.195, 3.892]),
    "incomes-by-age": ("~ 1", None, [0.04923, 2419, 1502]),
    "household-budgets": ("~ 1", None, [0.01541, 0.1418, 0.1626]),
}
COLLECTIONS = CHOSEN_ON | HELD_OUT
NOISE = 0.08  # of a mean error over 26 tables or more, which share one chain
QUANTITIES = {"gini": "Gini", "mean": "Mean", "median": "Median"}


def scored(folder: Path, name: str) -> pd.DataFrame:
    formula, kind, baseline = COLLECTIONS[name]
    options = {"by": "table", "count": "count", "continuous": True, "prob": 0.9, "kind": kind}
    summary = binstan.batch(folder / f"{name}.csv", pool=formula, **options)
    truths = pd.read_csv(folder / f"{name}-truth.csv", dtype={"table": str})
    rows = truths.rename(columns={"table": "group"}).melt("group", var_name="quantity").dropna()
    rows = rows.merge(summary, how="left")
    distance = (rows["value"] - rows.groupby("quantity")["value"].transform("median")).abs()
    unit = rows["quantity"].map(dict(zip(QUANTITIES, baseline, strict=True)))
    return rows.assign(
        collection=name,
        error=(rows["estimate"] - rows["value"]).abs() / unit,
        error_alone=(rows["alone"] - rows["value"]).abs() / unit,
        is_held=rows["value"].between(rows["lower"], rows["upper"]),
        is_far=distance.groupby(rows["quantity"]).rank(pct=True) > 0.9,
    )


def figures(folder: Path, names: tuple[str, ...] = tuple(COLLECTIONS)) -> list[Figure]:
    rows, found = pd.concat([scored(folder, name) for name in names]), []
    for quantity, some in rows.groupby("quantity"):
        column, collections = QUANTITIES[quantity], some.groupby("collection", sort=False)
        errors = collections[["error", "error_alone"]].agg(lambda x: x.mean(skipna=False))
        found += [error(f"`{name}`", column, x, NOISE) for name, x in errors["error"].items()]
        gains = errors["error"] / errors["error_alone"]
        for row, part in {"First six": CHOSEN_ON, "Other six": HELD_OUT}.items():
            gain = gains[gains.index.isin(part)].mean()
            found.append(error(f"{row}, over today's fits alone", column, gain, NOISE / 2))
        for row, part in {"Coverage": some, "Coverage, farthest tenth": some[some.is_far]}.items():
            of_collections = 100 * part.groupby("collection")["is_held"].mean()
            found.append(
                coverage(row, column, part["is_held"])._replace(value=of_collections.mean())
            )
        held = collections["is_held"]
        found.append(coverage("Coverage, worst", column, held.get_group(held.mean().idxmin())))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=COLLECTIONS, default=COLLECTIONS)
    given = parser.parse_args()
    show(figures(given.folder, tuple(given.only)))
