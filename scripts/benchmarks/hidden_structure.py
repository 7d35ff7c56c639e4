"""Two-way tables whose cells hide a pile, a step or ties. Each is asked about at that very place.

Usage: python scripts/benchmarks/hidden_structure.py [--tables 30]
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from two_way import COLUMNS, POPULATION, in_cells

import binstan
from binstan import engine

SIZES = (1000, 5000, 50_000)


class Case(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    ask: Callable[[binstan.JointFit], binstan.Estimate]
    truth: float


def pile(rng: np.random.Generator) -> Case:
    """Up to half of the pairs have one ratio. Asks for the share over a ratio 7% from it."""
    a, b, c = rng.standard_normal((3, POPULATION))
    x, free = np.exp(0.8 * a), np.exp(rng.uniform(0.1, 0.5) * a + rng.uniform(0.3, 0.6) * b)
    ratio = np.quantile(free / x, rng.uniform(0.2, 0.8))
    y = np.where(rng.random(POPULATION) < rng.uniform(0.1, 0.5), ratio * x * np.exp(0.02 * c), free)
    limit = ratio * rng.choice([0.93, 1.07])
    return Case(x, y, lambda fit: fit.ratio.share_above(limit), (y > limit * x).mean())


def step(rng: np.random.Generator) -> Case:
    """At some age, y steps by up to 2.5 sd. Asks for its median in the three years before."""
    x, age = rng.uniform(20, 80, POPULATION), rng.integers(35, 66)
    height = rng.uniform(0.5, 2.5) * rng.choice([-1, 1])
    noise = rng.standard_normal(POPULATION)
    y = np.exp(0.4 * (rng.normal(0, 0.02) * (x - 50) + height * (x > age) + noise))
    truth = np.median(y[(age - 3 < x) & (x < age)])
    return Case(x, y, lambda fit: fit.y_given(age - 3, age).median(), truth)


def zeros(rng: np.random.Generator) -> Case:
    """The lowest bin holds zeros, more of them as x grows. Asks for the rank correlation."""
    a, b = rng.standard_normal((2, POPULATION))
    is_zero = rng.uniform(0.5, 2) * a + rng.logistic(size=POPULATION) > rng.uniform(0.5, 2)
    x, y = np.exp(0.5 * a), np.where(is_zero, 0, np.exp(rng.uniform(-0.3, 0.3) * a + 0.6 * b))
    return Case(x, y, lambda fit: fit.rank_correlation(), stats.spearmanr(x, y).statistic)


KINDS = {"pile": pile, "step": step, "zeros": zeros}


def tabulated(case: Case, n: int, rng: np.random.Generator) -> pd.DataFrame:
    """Of n pairs, in 5 to 8 bins each way that hold like shares of the values over zero."""
    a, b = (
        np.array([0, *np.quantile(z[z > 0], np.arange(1, size) / size).round(3), np.inf])
        for z, size in zip((case.x, case.y), rng.integers(5, 9, 2), strict=True)
    )
    return in_cells(case.x[:n], case.y[:n], a, b)


def calibrate(kind: str, tables: int, seed: int = 1) -> pd.DataFrame:
    """For each table: the error in posterior sds, whether the 90% interval holds, the status."""
    rng, rows = np.random.default_rng(seed), []
    with engine.sharing_processes():
        for number in range(tables):
            case = KINDS[kind](rng)
            table = tabulated(case, SIZES[number % len(SIZES)], rng)
            fit = binstan.joint(table, prob=0.9, **COLUMNS)
            found = case.ask(fit)
            is_held = found.lower <= case.truth <= found.upper
            rows.append((abs(found.estimate - case.truth) / found.sd, is_held, fit.status))
    return pd.DataFrame(rows, columns=["error", "90%", "status"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=30)
    tables = parser.parse_args().tables
    for kind in KINDS:
        found = calibrate(kind, tables)
        print(
            f"{kind}: coverage {found['90%'].mean():.0%}, largest error {found['error'].max():.1f} "
            f"sd, {(found['status'] == 'ok').sum()} of {tables} ok"
        )
