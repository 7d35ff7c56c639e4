"""The bias and coverage of the slope on a bracketed predictor, in random surveys.

Usage: python scripts/benchmarks/bracketed.py [--surveys 8] [--first 1000] [--family lognormal]
tests/laws/predictors.py makes the surveys. The error is against least squares on the hidden
values, which takes most of the sampling noise out of the bias. Coverage is of the true slope.
"""

import argparse
import itertools
import sys
from pathlib import Path

import joblib
import pandas as pd

sys.path[0] = str(Path(__file__).parents[2] / "tests")  # whose package has the name of laws.py

from laws import predictors  # noqa: E402

SIZES, BRACKETS = (300, 2000, 20_000, 100_000), range(3, 8)


def scored(seed: int, n: int, brackets: int, shape: str, family: str | None) -> dict[str, object]:
    survey = predictors.random_survey(seed, n, brackets, shape)
    fit = survey.fit(family=family)
    (name, truth), (other, of_other) = survey.slopes.items()
    found, raw = fit.summary(), survey.raw_slopes()
    return {
        "n": n,
        "brackets": brackets,
        "shape": shape,
        "error": 100 * (found["estimate"][name] - raw[name]) / truth,
        "covered": 100 * (found["lower"][name] < truth < found["upper"][name]),
        "other covered": 100 * (found["lower"][other] < of_other < found["upper"][other]),
        "ok": 100 * (fit.status == "ok"),
    }


def table(found: pd.DataFrame, by: str | pd.Series) -> pd.DataFrame:
    groups = found.groupby(by)
    shares = groups[["covered", "other covered", "ok"]].mean()
    return groups["error"].agg(surveys="size", bias="mean", se="sem").join(shares).round(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--surveys", type=int, default=8, help="for each size, number and shape")
    parser.add_argument("--first", type=int, default=1000, help="seed; the tests use those below")
    parser.add_argument("--family", help="of the outcome; by default its shape is learned")
    given = parser.parse_args()
    designs = itertools.product(range(given.surveys), SIZES, BRACKETS, predictors.SHAPES)
    jobs = (
        joblib.delayed(scored)(seed, *design[1:], given.family)
        for seed, design in enumerate(designs, given.first)
    )
    found = pd.DataFrame(joblib.Parallel(-1)(jobs))
    for by in ("n", "brackets", "shape", pd.Series("all", found.index)):
        print(table(found, by), end="\n\n")
