"""Tables with known answers, from which learn_prior.py learns. It reads no published Gini.

A population also stands, with a smaller vote, for the tables that it would give under other limits.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

import binstan
from binstan.common.options import FitOptions
from binstan.models.curve.support import LIFESPAN

INF = np.inf
KINDS = ("money", "size", "age", "time", "measure")
INCOMES = re.compile(r"inc|wage|totexp|lntotal")
LEVELS = (0.01, 0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95, 0.99)
AGE_GROUPS = np.array([0, 5, 10, 15, 18, 20, 21, 22, *range(25, 61, 5), 62, 65, 67, 70, 75, 80, 85])


class Example(NamedTuple):
    table: binstan.Table
    options: FitOptions
    answers: dict[str, float]  # by the names of a summary's rows
    vote: float
    source: str  # its data set


def answers_of(values: np.ndarray) -> dict[str, float]:
    x = np.sort(values)
    found = {f"q{p}": np.quantile(x, p, method="inverted_cdf") for p in LEVELS} | {"mean": x.mean()}
    ranks = (2 * np.arange(len(x)) + 1) / len(x) - 1
    return found | ({"gini": ranks @ x / x.sum()} if x[0] >= 0 else {})


def binned(
    x: np.ndarray, low: float, high: float, whole: bool, rng: np.random.Generator
) -> binstan.Table:
    """At round numbers, as a publisher might."""
    size = rng.choice([3, 4, 6, 10])
    levels = special.ndtr(
        np.linspace(*rng.uniform(0.6, 1.4, 2) * np.log(size) ** 0.6 * [-1, 1], size)
    )
    cuts = np.quantile(x, levels)
    step = 10 ** np.floor(np.log10(np.gradient(cuts).clip(1e-9)))
    cuts = np.floor(cuts) + 1 if whole else (np.round(cuts / step) * step).round(10)
    edges = np.unique([low, *cuts[(cuts > x.min()) & (cuts < x.max())], high + whole])
    return binstan.Table.from_edges(edges, np.histogram(x, edges)[0], closed="left")


def populations(folder: Path) -> Iterator[tuple[str, pd.Series, np.ndarray]]:
    about = pd.read_csv(folder / "populations.csv", index_col="population")
    for name, values in pd.read_parquet(folder / "values.parquet").groupby("population")["value"]:
        yield name, about.loc[name], values.to_numpy()


def of_populations(folder: Path, rng: np.random.Generator) -> Iterator[Example]:
    tables = binstan.read_tables(folder / "tables.csv", by="table", count="count")
    bounds = pd.read_csv(folder / "tables.csv").groupby("table")
    for name, about, x in populations(folder):
        fine, source = bounds.get_group(f"{name}:fine"), name.rpartition(".")[0]
        low, high = fine["lower"].min(), fine["upper"].max()
        whole = bool((fine["lower"].to_numpy()[1:] > fine["upper"].to_numpy()[:-1]).all())
        kind = about["kind"] if about["kind"] in KINDS else None
        own = [tables[f"{name}:coarse"], tables[f"{name}:fine"], binned(x, low, high, whole, rng)]
        for table in own:
            options = FitOptions(discrete=whole, continuous=not whole)
            yield Example(table, options, answers_of(x), 1 / len(own), source)
        for vote, values, start, end, said in (
            [] if whole else _variants(name, kind, x, low, high, rng)
        ):
            for _ in range(1 + (vote > 0.5)):
                table, options = (
                    binned(values, start, end, False, rng),
                    FitOptions(continuous=True, kind=said),
                )
                yield Example(table, options, answers_of(values), vote / (1 + (vote > 0.5)), source)


def _variants(
    name: str, kind: str | None, x: np.ndarray, low: float, high: float, rng: np.random.Generator
) -> Iterator[tuple[float, np.ndarray, float, float, str | None]]:
    """The vote, the values, their limits, and the kind that the table is said to be."""
    if low == -INF:
        yield 0.3, -x, -INF, INF, None
    elif high < INF:
        yield 0.3, low + high - x, low, high, None
    if kind is None:
        return
    yield 1, x, low, INF, kind
    cut, top = np.quantile(x, [rng.uniform(0.1, 0.6), rng.uniform(0.7, 0.97)])
    yield 0.4, x[x > cut], cut, INF, None
    if x.min() - low > 0.2 * (np.median(x) - low):  # a closed edge just under the least value
        yield 0.2, x, x.min() - rng.uniform(0, 0.2) * (np.median(x) - x.min()), INF, None
    if kind in ("age", "time", "measure"):
        yield 0.1, x[x < top], low, top, None
        yield 0.1, x, low, x.max() + rng.uniform(0.01, 0.3) * np.ptp(x), None
    if kind == "measure":
        yield 0.3, x - np.median(x), -INF, INF, None
    if kind == "money" and INCOMES.search(name.rpartition(".")[2]):
        yield 0.7, x, low, INF, "income"


def merged(
    edges: np.ndarray, counts: np.ndarray, kept: np.ndarray
) -> tuple[binstan.Table, dict[str, float]]:
    """A table with only some of its lower edges, and the shares under the others."""
    table = binstan.Table.from_edges(
        [*edges[kept], INF], np.add.reduceat(counts, np.flatnonzero(kept))
    )
    below = (counts.cumsum() - counts) / counts.sum()
    return table, {f"share_below_{x:g}": p for x, p in zip(edges[~kept], below[~kept], strict=True)}


def of_areas(data: Path, rng: np.random.Generator) -> Iterator[Example]:
    def some(size: int) -> np.ndarray:
        return (np.arange(size) == 0) | (np.arange(size) % 3 == rng.integers(3))

    def read(table: str) -> pd.DataFrame:
        return pd.read_csv(data / "states" / f"{table}-2017.csv", index_col="GEO_ID").sort_index()

    income = FitOptions(kind="income")
    counties = binstan.read_tables(data / "counties" / "bins.csv", by="fips", count="count")
    for table in [counties[key] for key in sorted(counties)[::40]]:
        fewer, answers = merged(table.lower, table.counts, some(len(table.counts)))
        yield Example(fewer, income, answers, 2, "counties")
        yield Example(table, income, {}, 0.1, "counties")
    names = {f"B19080_00{k}E": f"q{p}" for k, p in enumerate([0.2, 0.4, 0.6, 0.8, 0.95], 1)}
    names |= {f"B19081_00{k + 1}E": f"group_mean_{k / 5:g}_{(k + 1) / 5:g}" for k in range(5)}
    figures = read("B19080").join(read("B19081"), rsuffix="_")
    figures = figures.rename(columns=names | {"B19081_006E": "tvar_0.95"})[
        [*names.values(), "tvar_0.95"]
    ]
    for key, table in binstan.read_tables(data / "states" / "B19001-2017.csv").items():
        answers = {name: x for name, x in figures.loc[key].items() if x != 250_001}  # a top code
        if limit := answers.get("q0.95"):  # the top 5% are taken to follow Pareto's law
            power = 1 - limit / answers["tvar_0.95"]
            answers |= {f"q{1 - p}": limit * (0.05 / p) ** power for p in (0.01, 0.001, 0.0001)}
        yield Example(table, income, answers, 30, "states")  # whose small misses matter
    ages = read("B01001")
    people = sum(ages[[f"B01001_{at + k:03}E" for k in range(23)]].to_numpy() for at in (3, 27))
    for counts in np.round(people[::2] / 100):
        table, answers = merged(
            AGE_GROUPS, counts, some(len(counts)) & (rng.uniform(60, 85) > AGE_GROUPS)
        )
        yield Example(table, FitOptions(kind="age"), answers, 0.4, "states")


def examples(data: Path) -> list[Example]:
    rng = np.random.default_rng(1)
    found = [x for name in ("populations", "awkward") for x in of_populations(data / name, rng)]
    return [*found, *of_areas(data, rng)]


def log_slopes_of_ages(data: Path, z: np.ndarray) -> np.ndarray:
    """log Q' of a whole country's ages, which is known year by year."""
    people = pd.read_csv(data / "states" / "us-ages-2000.csv")["population"].to_numpy()
    near = special.ndtr(np.array([z - 0.25, z + 0.25]))
    ages = np.interp(near, np.append(0, people.cumsum()) / people.sum(), [*range(len(people)), 106])
    return np.log(2 * np.diff(special.logit(ages / LIFESPAN), axis=0)[0])


def log_losses(data: Path) -> np.ndarray:
    """The logs of losses over the median gain, a few hundred from each signed population."""
    return np.concatenate(
        [
            np.quantile(np.log(-x[x < 0] / np.median(x[x > 0])), np.arange(0.5, 300) / 300)
            for _, about, x in populations(data / "populations")
            if about["kind"] == "signed"
        ]
    )
