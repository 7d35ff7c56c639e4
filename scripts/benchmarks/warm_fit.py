"""A warm fit with its summary, beside plain cmdstanpy and ArviZ on the same table."""

import numpy as np
import pandas as pd
from plain import plain_fitter, seconds

import binstan

EDGES = [0, 25, 50, 75, 100, 250, 500, 1000, 5000, np.inf]
COUNTS = [114, 76, 58, 51, 140, 107, 77, 124, 42]
REPEATS = 15

if __name__ == "__main__":
    frame, plain = pd.DataFrame({"lower": EDGES[:-1], "count": COUNTS}), plain_fitter()
    table = binstan.Table.from_edges(EDGES, COUNTS)
    fitters = {
        "plain cmdstanpy": lambda: plain(frame),
        "lognormal": lambda: binstan.fit(table, "lognormal").summary(),
        "no family": lambda: binstan.fit(table).summary(),
    }
    # In turn, so that a busy machine slows all alike. The first round pays for imports.
    rounds = [{name: seconds(fit) for name, fit in fitters.items()} for _ in range(REPEATS + 1)]
    times = pd.DataFrame(rounds[1:]).median()
    for name, time in times.items():
        print(f"{name:16}{1000 * time:5.0f} ms  {time / times.iloc[0]:.2f} times the plain fit")
