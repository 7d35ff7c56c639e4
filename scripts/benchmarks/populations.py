"""The default model on tables that were binned from real populations.

Usage: python scripts/benchmarks/populations.py DATA [--seed 1]
DATA holds the folders populations and awkward; see docs/benchmarks.md.
"""

import argparse
import runpy
from pathlib import Path

import pandas as pd
from figures import Figure, coverage, error, not_ok, show

import binstan

FOLDERS = {"Ordinary": "populations", "Awkward": "awkward"}
# The scorer's name for each column, and how far seeds move its error. A median of counts jumps.
MEASURES = {
    "Mean": ("mean", 0.04),
    "Median": ("median", 0.12),
    "Quantiles": ("quantiles", 0.04),
    "99th percentile": ("q0.99", 0.06),
    "Gini": ("gini", 0.04),
}
INTERVAL_NOISE = 0.2  # one interval that turns infinite adds 4 to the mean of the scores


def figures(data: Path, seed: int = 1) -> list[Figure]:
    scorer, found, means = runpy.run_path(str(data / "populations" / "score.py")), [], []
    for label, name in FOLDERS.items():
        asked = {"quantile": [*scorer["LEVELS"], 0.99], "prob": 0.9, "seed": seed}
        summary = binstan.batch(data / name / "tables.csv", by="table", **asked)
        scores = scorer["scores"](summary, data / name)
        for column, (measure, noise) in MEASURES.items():
            some = scores[scores["measure"] == measure]
            interval_score = some["interval_score"].mean()
            found += [
                error(f"{label}: error", column, some["error"].mean(), noise),
                coverage(f"{label}: coverage", column, some["coverage"] > 0),
                error(f"{label}: interval score", column, interval_score, INTERVAL_NOISE),
            ]
        found.append(not_ok(f"{label}: error", summary))
        means.append(scores[scores["measure"] == "mean"])
    both = pd.concat(means)
    for kind, some in [*both.groupby("kind"), ("all", both)]:
        found.append(coverage("Coverage of the mean", kind, some["coverage"] > 0))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    show(figures(given.data, given.seed))
