"""Pooled batches of small tables, against the large groups that they were drawn from.

Usage: python scripts/benchmarks/pooling.py FOLDER [--only NAME ...]
FOLDER holds NAME.csv and NAME-truth.csv for each collection; see docs/benchmarks.md.
"""

import argparse
from pathlib import Path

import pandas as pd
from figures import Figure, coverage, error, show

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
NOISE = 0.08  # of a mean error over 44 tables or more, which share one chain
QUANTITIES = {"gini": "Gini", "mean": "Mean", "median": "Median"}


def scored(folder: Path, name: str) -> pd.DataFrame:
    formula, kind, released = COLLECTIONS[name]
    options = {"by": "table", "count": "count", "continuous": True, "prob": 0.9, "kind": kind}
    summary = binstan.batch(folder / f"{name}.csv", pool=formula, **options)
    truths = pd.read_csv(folder / f"{name}-truth.csv", dtype={"table": str})
    rows = truths.rename(columns={"table": "group"}).melt("group", var_name="quantity").dropna()
    rows = rows.merge(summary, how="left")
    distance = (rows["value"] - rows.groupby("quantity")["value"].transform("median")).abs()
    unit = rows["quantity"].map(dict(zip(QUANTITIES, released, strict=True)))
    return rows.assign(
        collection=name,
        error=(rows["estimate"] - rows["value"]).abs() / unit,
        is_held=rows["value"].between(rows["lower"], rows["upper"]),
        is_far=distance.groupby(rows["quantity"]).rank(pct=True) > 0.9,
    )


def figures(folder: Path, names: tuple[str, ...] = tuple(COLLECTIONS)) -> list[Figure]:
    rows, found = pd.concat([scored(folder, name) for name in names]), []
    for quantity, some in rows.groupby("quantity"):
        column = QUANTITIES[quantity]
        for name, errors in some.groupby("collection", sort=False)["error"]:
            found.append(error(f"`{name}`", column, errors.mean(skipna=False), NOISE))
        for row, part in {"Coverage": some, "Coverage, farthest tenth": some[some.is_far]}.items():
            of_collections = 100 * part.groupby("collection")["is_held"].mean()
            found.append(
                coverage(row, column, part["is_held"])._replace(value=of_collections.mean())
            )
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=COLLECTIONS, default=COLLECTIONS)
    given = parser.parse_args()
    show(figures(given.folder, tuple(given.only)))
