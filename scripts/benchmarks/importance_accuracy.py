"""Importance sampling, and NUTS of the usual length, against long NUTS runs on real tables.

Usage: python scripts/benchmarks/importance_accuracy.py FOLDER [FOLDER ...] [--tables 100]
Each folder holds tables.csv (table,lower,upper,count). An equal number is drawn from each.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import binstan

OPTIONS = {"by": "table", "count": "count", "continuous": True, "quantile": [0.1, 0.9]}
METHODS = {
    "importance, as in a batch": {"method": "importance"},
    "importance, as in a single fit": {"method": "importance", "draws": 4000},
    "NUTS": {"method": "nuts"},
}


def some_tables(folder: Path, size: int) -> pd.DataFrame:
    rows = pd.read_csv(folder / "tables.csv")[["table", "lower", "upper", "count"]]
    keys = np.random.default_rng(1).choice(np.unique(rows["table"]), size, False)
    return rows[rows["table"].isin(keys)]


def fitted(tables: pd.DataFrame, name: str, **given: object) -> pd.DataFrame:
    rows = binstan.batch(tables, **OPTIONS, **given).set_index(["group", "quantity"])
    print(name, rows.groupby("group")[["status", "method"]].first().value_counts().to_dict())
    return rows


def agreement(quick: pd.DataFrame, long: pd.DataFrame) -> None:
    # A heavy-tailed posterior's own sd would flatter the shift, so take the interval's if less.
    width = long["upper"] - long["lower"]
    shift = abs(quick["estimate"] - long["estimate"]) / np.fmin(long["sd"], width / 3.92)
    change = abs((quick["upper"] - quick["lower"]) / width - 1)
    found = pd.DataFrame({"shift": shift, "width": change})[np.isfinite(width) & (width > 0)]
    print(((found**2).mean() ** 0.5).round(3).to_dict(), "(root mean squares)")
    is_within = found < [0.15, 0.12]
    print(is_within.groupby("quantity").mean().round(2), "(shares within 0.15 sd and 12%)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--draws", type=int, default=12_000, help="of the long NUTS runs")
    given = parser.parse_args()
    size = given.tables // len(given.folders)
    tables = pd.concat([some_tables(x, size) for x in given.folders])
    long = fitted(tables, "long NUTS", method="nuts", draws=given.draws, seed=2)
    for name, method in METHODS.items():
        agreement(fitted(tables, name, **method), long)
