"""The default model on samples whose tails are Pareto's, and as heavy as real ones get.

Usage: python scripts/benchmarks/pareto.py [--tables 100]
"""

import argparse

import numpy as np
import pandas as pd
from figures import Figure, coverage, show
from scipy import stats

import binstan

FROM_ONE = (
    [1, 2, 5, 10, 20, 50, 100],
    [1, 1.5, 2, 3, 5, 10, 25],
    [1, 2, 4, 8, 16],
    [1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10, 15, 20, 50],
)
FROM_ZERO = (
    [0, 0.5, 1, 2, 5, 10, 25, 50],
    [0, 1, 5, 10, 50, 100, 500],
    [0, 0.25, 0.5, 1, 2, 4, 8],
    [0, 0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 20],
)
POPULATIONS = {  # each one's distribution, Gini, and sets of edges
    **{f"Pareto, {a}": (stats.pareto(a), 1 / (2 * a - 1), FROM_ONE) for a in (1.1, 1.2, 1.5, 2)},
    **{f"Lomax, {a}": (stats.lomax(a), a / (2 * a - 1), FROM_ZERO) for a in (1.2, 1.5)},
}


def tables_of(population: str, size: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return samples of 300 to 100,000, in each of the sets of bins in turn."""
    (law, _, edge_sets), frames = POPULATIONS[population], []
    for number in range(size):
        edges = np.array([*edge_sets[number % len(edge_sets)], np.inf])
        counts = rng.multinomial(int(300 * 333 ** rng.random()), -np.diff(law.sf(edges)))
        bins = {"lower": edges[:-1], "upper": edges[1:], "count": counts}
        frames.append(pd.DataFrame({"table": f"{population} {number}", **bins}))
    return pd.concat(frames)


def figures(size: int = 100) -> list[Figure]:
    rng, found = np.random.default_rng(1), []
    for population, (law, gini, _) in POPULATIONS.items():
        summary = binstan.batch(tables_of(population, size, rng), by="table", prob=0.9)
        for name, truth in {"mean": law.mean(), "gini": gini}.items():
            rows, title = summary[summary["quantity"] == name], name.capitalize()
            is_held = (rows["lower"] <= truth) & (truth <= rows["upper"])
            miss = 100 * (rows["estimate"].median() / truth - 1)
            found.append(coverage(population, f"{title}: coverage", is_held))
            found.append(Figure(population, f"{title}: bias", miss, 2, "nearer zero"))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100, help="for each population")
    show(figures(parser.parse_args().tables))
