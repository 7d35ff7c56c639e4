"""The default model on samples of Pareto populations, whose tails are as heavy as real ones get.

Usage: python scripts/benchmarks/pareto.py [--tables 100]
"""

import argparse

import numpy as np
import pandas as pd
from figures import Figure, coverage, show

import binstan

INDEXES = (1.1, 1.2, 1.5, 2.0)
EDGES = (  # as multiples of the least value
    [1, 2, 5, 10, 20, 50, 100],
    [1, 1.5, 2, 3, 5, 10, 25],
    [1, 2, 4, 8, 16],
    [1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10, 15, 20, 50],
)


def tables_of(index: float, size: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return samples of 300 to 100,000, in each of the sets of bins in turn."""
    frames = []
    for number in range(size):
        edges = np.array([*EDGES[number % len(EDGES)], np.inf])
        counts = rng.multinomial(int(300 * 333 ** rng.random()), -np.diff(edges**-index))
        bins = {"lower": edges[:-1], "upper": edges[1:], "count": counts}
        frames.append(pd.DataFrame({"table": f"{index} {number}", **bins}))
    return pd.concat(frames)


def figures(size: int = 100) -> list[Figure]:
    rng, found = np.random.default_rng(1), []
    for index in INDEXES:
        summary = binstan.batch(tables_of(index, size, rng), by="table", prob=0.9)
        for name, truth in {"mean": index / (index - 1), "gini": 1 / (2 * index - 1)}.items():
            rows, title = summary[summary["quantity"] == name], name.capitalize()
            is_held = (rows["lower"] <= truth) & (truth <= rows["upper"])
            miss = 100 * (rows["estimate"].median() / truth - 1)
            found.append(coverage(f"{index:g}", f"{title}: coverage", is_held))
            found.append(Figure(f"{index:g}", f"{title}: bias", miss, 2, "nearer zero"))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100, help="for each index")
    show(figures(parser.parse_args().tables))
