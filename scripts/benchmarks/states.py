"""Known figures and differences on the US states, against what the Census Bureau published.

Usage: python scripts/benchmarks/states.py FOLDER [--year 2017] [--prices 1.0244] [--every 1]
FOLDER holds the API's files B19001, B19025, B19080, B19082 and B19083 as B19001-2017.csv and so
on, and B19001, B19013, B19025 and B19083 for that year and the next.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from figures import Figure, not_ok, relative_errors, show
from scipy import stats

import binstan
from binstan.results.unseen import Pairing

MEAN = {"total": "B19025_001E"}
LIMITS = {f"q{p}": f"B19080_00{k}E" for k, p in enumerate([0.2, 0.4, 0.6, 0.8, 0.95], 1)}
SHARES = {f"group_share_{k / 5:g}_{(k + 1) / 5:g}": f"B19082_00{k + 1}E" for k in range(5)}
SHARES["top_share_0.05"] = "B19082_006E"
KNOWN = {
    "16 bins": {},
    "Bins and mean": MEAN,
    "Bins, mean and quintile limits": MEAN | LIMITS,
    "Bins, mean, limits and shares": MEAN | LIMITS | SHARES,
}


def read(folder: Path, year: int, tables: list[str], every: int) -> pd.DataFrame:
    frames = [pd.read_csv(folder / f"{x}-{year}.csv", index_col="GEO_ID") for x in tables]
    joined = pd.concat(frames, axis=1).sort_index()
    return joined.loc[:, ~joined.columns.duplicated()].iloc[::every].copy().reset_index()


def figures(folder: Path, year: int = 2017, every: int = 1) -> list[Figure]:
    return ginis(folder, year, every) + medians(folder, year + 1, every)


def ginis(folder: Path, year: int, every: int) -> list[Figure]:
    gini = read(folder, year, ["B19083"], every).set_index("GEO_ID")["B19083_001E"]
    data = read(folder, year, ["B19001", "B19025", "B19080", "B19082"], every)
    summaries = {row: binstan.batch(data, known=known, prob=0.9) for row, known in KNOWN.items()}
    summaries["Shares of the quintiles and top 5% alone"] = binstan.batch(
        read(folder, year, ["B19082"], every), kind="income", prob=0.9
    )
    found = []
    for row, summary in summaries.items():
        found += relative_errors(row, summary[summary.quantity == "gini"], gini)
        found.append(not_ok(row, summary))
    # No constant was learned from the next year's tables.
    data = read(folder, year + 1, ["B19001", "B19025"], every)
    gini = read(folder, year + 1, ["B19083"], every).set_index("GEO_ID")["B19083_001E"]
    summary, row = binstan.batch(data, known=MEAN, prob=0.9), f"Bins and mean of {year + 1}"
    found += relative_errors(row, summary[summary.quantity == "gini"], gini)
    return [*found, not_ok(row, summary)]


def medians(folder: Path, year: int, every: int) -> list[Figure]:
    data, given = read(folder, year, ["B19001"], every), folder / f"B19013-{year}.csv"
    summary = binstan.batch(data, figures=given, prob=0.9)
    found = summary.query("quantity == 'median'").set_index("group")
    published = pd.read_csv(given, index_col="GEO_ID").loc[found.index]
    ratio = ((found.upper - found.lower) / (2 * published["B19013_001M"])).median()
    moved = (found.estimate != published["B19013_001E"]).sum()
    row = f"Bins and median of {year}"
    return [
        not_ok(row, summary),
        Figure(row, "Not shown as given", moved, 0),
        Figure(row, "Interval over the Bureau's", ratio, 0.05),
    ]


def changes(folder: Path, year: int, prices: float, every: int) -> None:
    first, second = (read(folder, x, ["B19001"], every) for x in (year, year + 1))
    found = binstan.diff(first, second, scale_first=prices, prob=0.9).to_frame()
    rows = found[found.quantity == "median"]
    a, b = (read(folder, x, ["B19013"], every) for x in (year, year + 1))
    margin = np.hypot(prices * a.B19013_001M, b.B19013_001M)
    published = (abs(b.B19013_001E - prices * a.B19013_001E) > margin).sum()
    print(f"The real median changed in {excluding_zero(rows).sum()} of {len(rows)} states")
    print(f"  and by the Bureau's medians and margins in {published}")
    before, after = (published_figures(folder, x, every) for x in (year, year + 1))
    truths = after - before * [prices, prices, 1]
    for name, truth in truths.items():
        rows = found[found.quantity == name].set_index("group").loc[truth.index]
        is_held = truth.between(rows.lower, rows.upper)
        halves = " and ".join(f"{is_held.iloc[k::2].mean():.0%}" for k in range(2))
        print(f"The published change in the {name} is held in {halves} of the two halves")


def published_figures(folder: Path, year: int, every: int) -> pd.DataFrame:
    data = read(folder, year, ["B19001", "B19013", "B19025", "B19083"], every).set_index("GEO_ID")
    mean = data.B19025_001E / data.B19001_001E
    return pd.DataFrame({"median": data.B19013_001E, "mean": mean, "gini": data.B19083_001E})


def correlations(folder: Path, year: int, every: int) -> None:
    """Of the published figures' errors in two years, in sds of what the bins leave unseen."""
    errors = []
    for each in (year, year + 1):
        tables = binstan.read_tables(read(folder, each, ["B19001"], every))
        for key, figures in published_figures(folder, each, every).iterrows():
            fit = binstan.fit(tables[key], method="importance")
            for name, estimate in {"mean": fit.mean(), "gini": fit.gini()}.items():
                error = stats.norm.ppf((estimate.draws < figures[name]).mean().clip(1e-3, 0.999))
                errors.append(error / Pairing(fit, fit).unseen_sd(estimate))
    first, second = np.reshape(errors, (2, -1, 2))
    halves = [1 - ((second - first)[k::2] ** 2).mean() / 2 for k in range(2)]
    print(
        "The unseen parts have a correlation of {:.2f} and {:.2f} in the two halves".format(*halves)
    )


def simulated(pairs: int, rise: float) -> None:
    """Two samples of one Dagum population, of 300 to 30,000 households, in B19001's bins."""
    edges = 1000 * np.array([0, *range(10, 50, 5), 50, 60, 75, 100, 125, 150, 200, np.inf])
    rng, rows = np.random.default_rng(1), []
    for pair in range(pairs):
        scale, n = rng.uniform(6e4, 12e4), int(300 * 100 ** rng.random())
        for side in range(2):
            shares = np.diff(stats.burr.cdf(edges, 2.9, 0.45, scale=scale * (1 + rise * side)))
            counts = rng.multinomial(n, shares)
            rows += [
                (side, f"pair {pair}", *row) for row in zip(edges, edges[1:], counts, strict=False)
            ]
    data = pd.DataFrame(rows, columns=["side", "pair", "lower", "upper", "count"])
    first, second = (data[data.side == side].drop(columns="side") for side in range(2))
    found = binstan.diff(first, second, by="pair", kind="income", prob=0.9).to_frame()
    for quantity in ("median", "mean", "gini"):
        share = excluding_zero(found[found.quantity == quantity]).mean()
        print(f"With values {rise:.0%} higher, the {quantity} seems to change in {share:.1%}")


def excluding_zero(rows: pd.DataFrame) -> pd.Series:
    return (rows.lower > 0) | (rows.upper < 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--year", type=int, default=2017)
    parser.add_argument("--prices", type=float, default=1.0244, help="next year's over this year's")
    parser.add_argument("--every", type=int, default=1, help="score every n-th state")
    parser.add_argument("--pairs", type=int, default=200, help="of simulated samples")
    parser.add_argument("--only", choices=["gini", "changes", "simulated"])
    given = parser.parse_args()
    if given.only in (None, "gini"):
        show(figures(given.folder, given.year, given.every))
    if given.only in (None, "changes"):
        correlations(given.folder, given.year, given.every)
        changes(given.folder, given.year, given.prices, given.every)
    if given.only in (None, "simulated"):
        simulated(given.pairs, 0)
        simulated(given.pairs, 0.05)
