"""The laws of pools on a long run of random sets. tests/laws/pools.py has the laws and the sets.

Usage: python scripts/benchmarks/pool_laws.py [--sets 30] [--effects 100] [--first 1000]
It prints how often each law holds, and exits with 1 if one holds less often than it must.
"""

import argparse
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy import stats

sys.path[0] = str(Path(__file__).parents[2] / "tests")  # whose package has the name of laws.py

from laws import pools  # noqa: E402

RATES = {"the effect is held": 0.9, "medians held": 0.9}  # the others must hold in 99% of sets

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=30)
    parser.add_argument("--effects", type=int, default=100, help="further sets, for each coverage")
    parser.add_argument("--first", type=int, default=1000, help="seed; the tests use those below")
    given = parser.parse_args()
    seeds = range(given.first, given.first + given.sets)
    found = pd.DataFrame(joblib.Parallel(-1)(map(joblib.delayed(pools.outcomes), seeds)), seeds)
    faults = 0
    for law, held in found.items():
        least = stats.binom.ppf(0.005, given.sets, RATES.get(law, 0.99))
        faults += held.sum() < least
        print(f"{law}: {held.mean():.1%}; not at all in the sets {held.index[held == 0].tolist()}")
    for is_trend, name in enumerate(["a covariate's effect", "a trend"]):
        more = seeds.stop + is_trend * given.effects + np.arange(given.effects)
        held = joblib.Parallel(-1)(joblib.delayed(pools.holds_effect)(x, is_trend) for x in more)
        faults += sum(held) < stats.binom.ppf(0.005, given.effects, 0.9)
        print(f"{name} is held in {sum(held)} of {given.effects} further sets")
    sys.exit(bool(faults))
