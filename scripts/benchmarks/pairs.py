"""Two-way tables of real pairs, and the rent burden of the US states.

Usage: python scripts/benchmarks/pairs.py FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from figures import Figure, coverage, error, show

import binstan

QUANTITIES = {
    "correlation": "Correlation",
    "rank_correlation": "Rank correlation",
    "ratio_q0.5": "Median ratio",
    "ratio_q0.9": "90th percentile of the ratio",
}
NOISE = 0.1  # of a mean error over 15 or 30 tables


def of_pairs(folder: Path) -> list[Figure]:
    columns = {"x": "x_lower,x_upper", "y": "y_lower,y_upper", "ratio_quantile": [0.5, 0.9]}
    summary = binstan.batch(folder / "tables.csv", by="table", two_way=True, prob=0.9, **columns)
    truths = pd.read_csv(folder / "truth.csv").rename(columns={"table": "group"})
    rows = truths.melt("group", var_name="quantity").merge(summary, how="left")
    unit = rows["value"].where(rows["quantity"].str.startswith("ratio"), 1)
    rows["error"] = 100 * (rows["estimate"] - rows["value"]).abs() / unit
    rows["design"] = np.where(rows["group"].str.endswith(":sample"), "Samples", "Whole populations")
    found = []
    for (design, quantity), some in rows.groupby(["design", "quantity"]):
        is_held, column = some["value"].between(some["lower"], some["upper"]), QUANTITIES[quantity]
        found.append(error(f"{design}: error", column, some["error"].mean(skipna=False), NOISE))
        found.append(coverage(f"{design}: coverage", column, is_held))
    return found


def of_rents(folder: Path) -> list[Figure]:
    asked = {"scale_y": 12, "ratio_above": [0.3, 0.5], "prob": 0.9}
    summary = binstan.batch(folder / "B25122-2017.csv", two_way=True, **asked)
    truths, found = pd.read_csv(folder / "rent-burden.csv", dtype={"state": str}), []
    truths = truths.set_index("0400000US" + truths.pop("state"))
    for share, (_, truth) in zip(asked["ratio_above"], truths.items(), strict=True):
        some = summary[summary["quantity"] == f"ratio_above_{share}"].set_index("group")
        some, row = some.reindex(truth.index), f"Rent of {share:.0%} of income or more"
        misses = 100 * (some["estimate"] - truth)
        found += [
            error(row, "RMSE", np.sqrt((misses**2).mean(skipna=False))),
            coverage(row, "Coverage", truth.between(some["lower"], some["upper"])),
        ]
    return found


def figures(folder: Path) -> list[Figure]:
    return of_pairs(folder) + of_rents(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    show(figures(parser.parse_args().folder))
