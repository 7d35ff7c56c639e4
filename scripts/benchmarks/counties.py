"""The default model on US county incomes, against what the Census Bureau published.

Usage: python scripts/benchmarks/counties.py FOLDER [--every 1]
FOLDER holds bins.csv (fips,lower,upper,count) and published.csv (fips,mean,median,gini).
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import binstan


def score(bins: pd.DataFrame, published: pd.DataFrame, with_mean: bool) -> None:
    data = bins.merge(published["mean"].reset_index()) if with_mean else bins
    summary = binstan.batch(
        data, by="fips", count="count", mean="mean" if with_mean else None, kind="income", prob=0.9
    )
    tables = summary.drop_duplicates("group")
    print("With the published mean" if with_mean else "Bins only")
    for quantity in ["gini", "median"] if with_mean else ["gini", "median", "mean"]:
        found = summary[summary.quantity == quantity].set_index("group").reindex(published.index)
        error = 100 * (found.estimate / published[quantity] - 1)
        covered = 100 * published[quantity].between(found.lower, found.upper).mean()
        rmse, bias = np.sqrt((error**2).mean()), error.mean()
        print(f"  {quantity:7} RMSE {rmse:.2f}%  bias {bias:+.2f}%  90% coverage {covered:.1f}%")
    print(f"  status {tables.status.value_counts().to_dict()}")
    for row in tables[tables.status != "ok"].itertuples():
        print(f"    {row.group}: {row.message}")
    print(f"  method {tables.method.value_counts().to_dict()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="score every n-th county")
    arguments = parser.parse_args()
    answers = pd.read_csv(arguments.folder / "published.csv", dtype={"fips": str}, index_col="fips")
    answers = answers.iloc[:: arguments.every]
    counties = pd.read_csv(arguments.folder / "bins.csv", dtype={"fips": str})
    for known in (False, True):
        score(counties[counties.fips.isin(answers.index)], answers, known)
