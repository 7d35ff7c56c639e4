"""Two-way tables: calibration by simulation, and the time of one fit.

Usage: python scripts/benchmarks/two_way.py [--tables 200]

Populations are made here in NumPy: skewed margins, joined by a relation that may bend and whose
spread may grow. None is a draw from the model's prior.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special, stats

import binstan
from binstan import engine

COLUMNS = {"x": "x_lower,x_upper", "y": "y_lower,y_upper", "continuous": True}
POPULATION, SIZES = 100_000, (200, 1000, 5000)


def population(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    z, noise = rng.standard_normal((2, POPULATION))
    rho, bend, growth = rng.uniform(-0.5, 0.9), rng.normal(0, 0.08), rng.normal(0, 0.12)
    related = rho * z + bend * z**2 + np.sqrt(1 - rho**2) * noise * np.exp(growth * z)
    x = np.exp(rng.uniform(0.3, 0.8) * z)
    gammas = np.sort(rng.gamma(rng.uniform(2, 8), 1, POPULATION))
    return x, gammas[related.argsort().argsort()]


def tabulated(x: np.ndarray, y: np.ndarray, bins: tuple[int, int]) -> pd.DataFrame:
    """In bins of about equal counts, with an open top."""
    edges = [
        np.array([0, *np.quantile(z, np.arange(1, size) / size).round(3), np.inf])
        for z, size in zip((x, y), bins, strict=True)
    ]
    return in_cells(x, y, *edges)


def in_cells(x: np.ndarray, y: np.ndarray, a: np.ndarray, b: np.ndarray) -> pd.DataFrame:
    """The long table of these pairs, with the edges `a` for x and `b` for y."""
    counts = np.histogram2d(x, y, [a, b])[0]
    rows = [(*a[i : i + 2], *b[j : j + 2], count) for (i, j), count in np.ndenumerate(counts)]
    return pd.DataFrame(rows, columns=["x_lower", "x_upper", "y_lower", "y_upper", "count"])


def truths(x: np.ndarray, y: np.ndarray) -> dict[str, float]:
    return {
        "correlation": np.corrcoef(x, y)[0, 1],
        "rank_correlation": stats.spearmanr(x, y).statistic,
        "elasticity": np.polyfit(np.log(x), np.log(y), 1)[0],
        "ratio_q0.5": np.median(y / x),
        "ratio_q0.9": np.quantile(y / x, 0.9),
    }


def calibrate(tables: int, seed: int = 1) -> pd.DataFrame:
    """For each table and quantity: the truth's normal score, and whether 90% intervals hold it."""
    rng, rows = np.random.default_rng(seed), []
    with engine.sharing_processes():
        for number in range(tables):
            (x, y), n = population(rng), SIZES[number % len(SIZES)]
            table = tabulated(x[:n], y[:n], (rng.integers(4, 9), rng.integers(4, 9)))
            fit = binstan.joint(table, ratio_quantile=[0.5, 0.9], prob=0.9, **COLUMNS)
            found = {estimate.quantity: estimate for estimate in fit.default_estimates}
            for name, truth in truths(x, y).items():
                own = found[name]
                score = special.ndtri(((own.draws < truth).sum() + 0.5) / (own.draws.size + 1))
                rows.append((name, n, score, own.lower <= truth <= own.upper))
    return pd.DataFrame(rows, columns=["quantity", "n", "score", "90%"])


def seconds(work: Callable[[], binstan.Fit]) -> float:
    times = []
    for _ in range(7):
        start = time.perf_counter()
        work().summary()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    found = calibrate(parser.parse_args().tables)
    print(found.groupby("quantity").agg({"score": ["mean", "std"], "90%": "mean"}).round(2))
    table = tabulated(*(z[:5000] for z in population(np.random.default_rng(2))), (7, 14))
    margin = table.groupby(["y_lower", "y_upper"], as_index=False)["count"].sum()
    one = seconds(lambda: binstan.fit(margin, bins="y_lower,y_upper"))
    both = seconds(lambda: binstan.joint(table, ratio_quantile=0.9, **COLUMNS))
    print(f"A 7 by 14 table takes {both:.2f} s, or {both / one:.1f} default fits of one table")
