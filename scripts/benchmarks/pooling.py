"""Pooled batches of small tables, against the large groups that they were drawn from.

Usage: python scripts/benchmarks/pooling.py FOLDER [--only NAME ...]
FOLDER holds NAME.csv and NAME-truth.csv for each collection; see docs/benchmarks.md.
"""

import argparse
import time
from pathlib import Path

import pandas as pd

import binstan

# The formula, the kind, and the errors of release 0.2.0 in the Gini, the mean and the median
COLLECTIONS = {
    "school-scores": ("~ 1", None, [0.01044, 8.401, 7.527]),
    "wages-by-age": ("~ 1", None, [0.01929, 1.204, 1.070]),
    "voters-ages": ("~ 1", "age", [0.01140, 1.605, 2.638]),
    "flight-times": ("~ 1", None, [0.02909, 16.46, 12.52]),
    "counties": ("~ (1 | state)", "income", [0.03076, 5370, 3954]),
    "state-years": ("~ (1 | area) + (1 | year)", "income", [0.03020, 7045, 4842]),
}


def scored(folder: Path, name: str) -> pd.DataFrame:
    formula, kind, released = COLLECTIONS[name]
    start = time.monotonic()
    options = {"by": "table", "count": "count", "continuous": True, "prob": 0.9, "kind": kind}
    summary = binstan.batch(folder / f"{name}.csv", pool=formula, **options)
    outcomes = summary.drop_duplicates("group")[["status", "method"]].value_counts().to_dict()
    print(f"{name}: {time.monotonic() - start:.0f} s, {outcomes}", flush=True)
    truths = pd.read_csv(folder / f"{name}-truth.csv", dtype={"table": str})
    rows = truths.rename(columns={"table": "group"}).melt("group", var_name="quantity").dropna()
    rows = rows.merge(summary, how="left")
    values = rows.groupby("quantity")["value"]
    distance = (rows["value"] - values.transform("median")).abs()
    is_far = distance.groupby(rows["quantity"]).rank(pct=True) > 0.9
    unit = rows["quantity"].map(dict(zip(["gini", "mean", "median"], released, strict=True)))
    held = 100.0 * rows["value"].between(rows["lower"], rows["upper"])
    figures = {
        "error": (rows["estimate"] - rows["value"]).abs() / unit,
        "alone": (rows["alone"] - rows["value"]).abs() / unit,
        "coverage": held,
        "farthest tenth": held.where(is_far),
    }
    return pd.DataFrame(figures).groupby(rows["quantity"]).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=COLLECTIONS, default=COLLECTIONS)
    given = parser.parse_args()
    found = pd.concat({name: scored(given.folder, name) for name in given.only})
    for shown in (found, found.groupby("quantity").mean(), found.mean()):
        print(shown.round(2).to_string(), end="\n\n")
