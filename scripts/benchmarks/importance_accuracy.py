"""Importance sampling against long NUTS runs, on varied real tables.

Usage: python scripts/benchmarks/importance_accuracy.py FOLDER [FOLDER ...] [--tables 100]
Each folder holds tables.csv (table,lower,upper,count). An equal number is drawn from each.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import binstan

OPTIONS = {"by": "table", "count": "count", "continuous": True, "quantile": [0.1, 0.9]}


def some_tables(folder: Path, size: int) -> pd.DataFrame:
    rows = pd.read_csv(folder / "tables.csv")[["table", "lower", "upper", "count"]]
    keys = np.random.default_rng(1).choice(np.unique(rows["table"]), size, False)
    return rows[rows["table"].isin(keys)]


def agreement(tables: pd.DataFrame, draws: int) -> None:
    quick, long = (
        binstan.batch(tables, **OPTIONS, **given).set_index(["group", "quantity"])
        for given in ({"method": "importance"}, {"method": "nuts", "draws": draws, "seed": 2})
    )
    # A heavy-tailed posterior's own sd would flatter the shift, so take the interval's if less.
    width = long["upper"] - long["lower"]
    shift = abs(quick["estimate"] - long["estimate"]) / np.fmin(long["sd"], width / 3.92)
    change = abs((quick["upper"] - quick["lower"]) / width - 1)
    found = pd.DataFrame({"shift": shift, "width": change})[np.isfinite(width) & (width > 0)]
    for name, runs in {"quick": quick, "long": long}.items():
        print(name, runs.groupby("group")[["status", "method"]].first().value_counts().to_dict())
    print(found.groupby("quantity").median().round(3), "(medians)")
    is_within = found < [0.15, 0.12]
    print(is_within.groupby("quantity").mean().round(2), "(shares within 0.15 sd and 12%)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--draws", type=int, default=8000, help="of the NUTS runs")
    given = parser.parse_args()
    size = given.tables // len(given.folders)
    agreement(pd.concat([some_tables(x, size) for x in given.folders]), given.draws)
