"""The default model on US county incomes, against what the Census Bureau published.

Usage: python scripts/benchmarks/counties.py FOLDER [--every 1]
FOLDER holds bins.csv (fips,lower,upper,count) and published.csv (fips,mean,median,gini).
"""

import argparse
from pathlib import Path

import pandas as pd
from figures import Figure, not_ok, relative_errors, show

import binstan

ROWS = {
    False: {"gini": "Gini, from bins", "median": "Median, from bins", "mean": "Mean, from bins"},
    True: {"gini": "Gini, given the mean", "median": "Median, given the mean"},
}


def figures(folder: Path, every: int = 1) -> list[Figure]:
    published = pd.read_csv(folder / "published.csv", dtype={"fips": str}).iloc[::every]
    data = pd.read_csv(folder / "bins.csv", dtype={"fips": str}).merge(published[["fips", "mean"]])
    truths, found = published.set_index("fips"), []
    for with_mean, rows in ROWS.items():
        options = {"by": "fips", "count": "count", "kind": "income", "prob": 0.9}
        if with_mean:
            summary = binstan.batch(data, mean="mean", **options)
        else:
            summary = binstan.batch(data.drop(columns="mean"), **options)
        for quantity, row in rows.items():
            found += relative_errors(row, summary[summary.quantity == quantity], truths[quantity])
        found.append(not_ok(rows["gini"], summary))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="score every n-th county")
    given = parser.parse_args()
    show(figures(given.folder, given.every))
