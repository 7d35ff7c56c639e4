"""The long set of laws: every model on random tables. tests/laws has the laws and the tables.

Usage: python scripts/benchmarks/laws.py [--tables 2000] [--first 1000] [--only MODEL ...]
It prints each breach, and exits with 1 if a law is breached more often than it may be.
"""

import argparse
import sys
from pathlib import Path

import joblib
import pandas as pd

sys.path[0] = str(Path(__file__).parents[2] / "tests")  # whose package has this script's name

from laws import survey  # noqa: E402

# Each model's part of the tables. The default model has the most forms of table.
PARTS = {"curve": 0.7, "family": 0.2, "mixture": 0.03, "regression": 0.05, "curve regression": 0.02}
CHUNK = 10

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=2000)
    parser.add_argument("--first", type=int, default=1000, help="seed; the tests use those below")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    given, faults = parser.parse_args(), []
    for name in given.only:
        seeds = range(given.first, given.first + round(given.tables * PARTS[name]))
        chunks = [seeds[start : start + CHUNK] for start in range(0, len(seeds), CHUNK)]
        found = joblib.Parallel(-1)(joblib.delayed(survey.outcomes)(name, x) for x in chunks)
        outcomes = pd.concat(found)
        print(f"\n{name}", *outcomes["detail"][outcomes["detail"] != ""], sep="\n")
        print(outcomes.groupby("law", sort=False)["holds"].agg(["size", "mean"]).round(3))
        faults += [f"{name}: {fault}" for fault in survey.faults(outcomes)]
    print(f"\nLaws may be breached at these rates: {survey.RATES}", *faults, sep="\n")
    sys.exit(bool(faults))
