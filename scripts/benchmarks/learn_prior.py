"""Learn the constants of the curve model's prior, and write binstan/models/curve/prior.json.

Usage: python scripts/benchmarks/learn_prior.py DATA [--without N]
DATA holds the folders populations, counties, states and tables; see docs/benchmarks.md. Only raw
values and counts in bins are read, never a published mean, median or Gini. `--without N` leaves
out every sixth data set of the populations, from the Nth on, so that they can be scored.

In a finely binned table, d = log(gap in g(value) / gap in z) is nearly normal around the averages
of log Q'. EM gives each kind's mean curve and weights, inside a search for the process's two
constants, all by marginal likelihood. The tables of one source share its vote.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import binstan
from binstan.models.curve import prior
from binstan.models.curve.cells import Cells
from binstan.models.curve.knots import PSEUDOCOUNT
from binstan.models.curve.support import support_of
from binstan.options import ModelOptions

Z = np.arange(-3.5, 3.51, 0.5)  # where a mean curve is given; beyond, it is level
AMPLITUDES = np.array([0.1, 0.17, 0.3, 0.5, 0.85])
LUMPS = np.array([0.003, 0.01, 0.03, 0.08, 0.2, 0.5])
MOST_LUMP_VARIANCE = 9  # as in stan/curve/prior.stan
OWN_SCALES = ("signed", "bounded", "population", "cohort")  # these share no curve with other kinds
SHRINKAGE = 4  # how many tables the common weights of the amplitudes count for


def matern(z: np.ndarray, length: float) -> np.ndarray:
    distance = np.sqrt(3) * np.abs(z[:, None] - z) / length
    return (1 + distance) * np.exp(-distance)


@dataclass
class Example:
    """A table of one kind, as a linear observation of log Q'."""

    kind: str
    vote: float
    z: np.ndarray  # of the segments
    d: np.ndarray
    windows: np.ndarray
    noise: np.ndarray  # the covariance of d from sampling and lumps, for each level of lumps

    @classmethod
    def of(cls, kind: str, edges: np.ndarray, counts: np.ndarray, vote: float = 1) -> "Example":
        table = binstan.Table.from_edges(edges, counts, n=float(np.sum(counts)))
        bins, is_own, _, high = support_of(table, ModelOptions(continuous=True))
        cells = Cells.of(bins, np.zeros_like(is_own), edges[0], high, fine=False)
        link = prior.among_people(cells) if kind in prior.OF_PEOPLE else cells.link
        z, shares, gaps = cells.z, cells.pilot, np.diff(cells.z)
        windows = (
            (cells.cell == np.arange(1, len(z))[:, None]) * np.diff(cells.grid) / gaps[:, None]
        )
        moved = shares * (np.tri(len(z), len(shares)) - special.ndtr(z)[:, None])
        slopes = np.diff(moved * np.exp(z**2 / 2)[:, None], axis=0) * np.sqrt(2 * np.pi)
        slopes /= gaps[:, None]
        sampling = 1 / (shares * (bins.n + PSEUDOCOUNT * len(shares)))
        lumps = 1 / (shares / LUMPS[:, None] ** 2 + 1 / MOST_LUMP_VARIANCE)
        noise = (slopes * (sampling + lumps)[:, None]) @ slopes.T
        d = np.log(np.diff(link(cells.knots)) / gaps)
        return cls(kind, vote, cells.middles, d, windows, noise)

    @property
    def design(self) -> np.ndarray:
        return self.windows @ np.transpose([np.interp(self.z, Z, row) for row in np.eye(len(Z))])

    def covariances(self, length: float, growth: float) -> np.ndarray:
        scaled = self.windows * np.exp(growth * self.z.clip(-3, 3))
        smooth = AMPLITUDES[:, None, None] ** 2 * (scaled @ matern(self.z, length) @ scaled.T)
        return smooth[:, None] + self.noise


def finely_binned(
    values: np.ndarray, low: float, high: float, whole: bool
) -> tuple[np.ndarray, ...]:
    """At round numbers, as a publisher would, about 0.4 apart in z and out to the last values."""
    reach = special.ndtri(1 - 1.5 / len(values))
    cuts = np.quantile(values, special.ndtr(np.linspace(-reach, reach, int(5 * reach) + 1)))
    step = 10 ** np.floor(np.log10(np.gradient(cuts).clip(1e-9) / 2))
    cuts = np.floor(cuts) + 0.5 if whole else (np.round(cuts / step) * step).round(10)
    cuts = cuts[(cuts > max(low, values.min())) & (cuts <= values.max()) & (cuts < high)]
    edges = np.unique([low, *cuts, high])
    return edges, np.histogram(values, edges)[0]


def populations(folder: Path, without: int | None) -> Iterator[tuple[str, str, np.ndarray]]:
    about = pd.read_csv(folder / "populations.csv", index_col="population")
    left_out = [] if without is None else sorted(set(about["source"]))[without::6]
    for name, values in pd.read_parquet(folder / "values.parquet").groupby("population")["value"]:
        if about["source"][name] not in left_out:
            yield name, about["kind"][name], values.to_numpy()


def examples(data: Path, without: int | None) -> Iterator[Example]:
    tables = pd.read_csv(data / "populations" / "tables.csv").groupby("table")
    for name, kind, values in populations(data / "populations", without):
        fine = tables.get_group(f"{name}:fine")
        low, high = fine["lower"].min(), fine["upper"].max()
        if kind == "count":  # zeros have a share of their own
            low, values = 0.5, values[values > 0]
        edges, counts = finely_binned(values, low, high, kind == "count")
        yield Example.of(kind, edges, counts)
        if kind == "money" and "inc" in name.rpartition(".")[2]:
            yield Example.of("income", edges, counts)
        if kind == "age":  # a whole population has its full share of people at its lower limit
            is_whole = (values < low + 2).mean() > 0.01
            edges = np.append(edges[edges <= 80], np.inf)  # surveys top-code the oldest
            kind = "population" if is_whole else "cohort"
            yield Example.of(kind, edges, np.histogram(values, edges)[0])

    def source(kind: str, found: list[binstan.Table], vote: float) -> Iterator[Example]:
        for table in found:
            edges = np.append(table.lower.clip(0), np.inf)
            yield Example.of(kind, edges, table.counts, vote / len(found))

    counties = binstan.read_tables(data / "counties" / "bins.csv", by="fips", count="count")
    yield from source("income", [counties[key] for key in sorted(counties)[::40]], 3)
    published = pd.read_csv(data / "tables" / "expected.csv").query("role == 'bin'")

    def read(file: str, scale: float = 1) -> list[binstan.Table]:
        groups = published[(published["file"] == file) & (published["upper"] != 1)].groupby("group")
        return [
            binstan.Table.from_bounds(
                rows["lower"], rows["upper"], scale * rows["value"].astype(float)
            )
            for _, rows in groups
        ]

    yield from source("income", read("cps_hinc06.csv", 0.6), 3)  # 75,000 households answered
    yield from source("income", read("irs_returns.xlsx"), 1)
    yield from source("population", read("statcan_age.csv"), 3)
    states = pd.read_csv(data / "states" / "B01001-2017.csv")
    ages = [0, 5, 10, 15, 18, 20, 21, 22, *range(25, 61, 5), 62, 65, 67, 70, 75, 80, 85, np.inf]
    people = sum(
        states[[f"B01001_{first + k:03}E" for k in range(23)]].to_numpy() for first in (3, 27)
    )
    yield from source(
        "population", [binstan.Table.from_edges(ages, n / 100) for n in people[::5]], 3
    )


def mean_curves(found: list[Example], precisions: list[np.ndarray]) -> dict[str, np.ndarray]:
    """Generalised least squares. A kind's curve is smooth, and near those of its like."""
    names, size = sorted({example.kind for example in found}), len(Z)
    alike = np.array([name not in OWN_SCALES for name in names], float)
    common = np.kron(np.outer(alike, alike) + np.diag(1 - alike), 0.25 * matern(Z, 3))
    own = np.kron(np.eye(len(names)), 0.16 * matern(Z, 2.5) + 1 + 1e-6 * np.eye(size))
    normal, right = np.linalg.inv(common + own), np.zeros(len(own))
    for example, precision in zip(found, precisions, strict=True):
        at, design = names.index(example.kind) * size, example.design
        normal[at : at + size, at : at + size] += example.vote * design.T @ precision @ design
        right[at : at + size] += example.vote * design.T @ precision @ example.d
    return dict(zip(names, np.linalg.solve(normal, right).reshape(-1, size), strict=True))


def em(found: list[Example], process: np.ndarray, rounds: int) -> tuple[float, dict[str, object]]:
    """The log marginal likelihood, and the curves and weights that give it."""
    covariances = [example.covariances(*process) for example in found]
    level_sd, level_sds = 0.5, np.ones(len(found))
    votes, names = np.array([e.vote for e in found]), np.array([e.kind for e in found])
    chances = np.full((len(found), len(AMPLITUDES), len(LUMPS)), 1 / len(AMPLITUDES) / len(LUMPS))
    for _ in range(rounds):
        whole = [covariance + sd**2 for covariance, sd in zip(covariances, level_sds, strict=True)]
        precisions = [np.linalg.inv(covariance) for covariance in whole]
        log_volumes = [np.linalg.slogdet(covariance)[1] for covariance in whole]
        means = mean_curves(found, list(map(np.tensordot, chances, precisions)))
        by_amplitude = votes[:, None] * chances.sum(2)
        common = (by_amplitude.sum(0) + 1) / (votes.sum() + len(AMPLITUDES))
        weights = {name: by_amplitude[names == name].sum(0) + SHRINKAGE * common for name in means}
        weights = {name: weight / weight.sum() for name, weight in weights.items()}
        lump_weights = (votes @ chances.sum(1) + 2) / (votes.sum() + 2 * len(LUMPS))
        log_joint = np.array(
            [
                np.log(np.outer(weights[e.kind], lump_weights)) - (p @ r @ r + log_volume) / 2
                for e, p, log_volume in zip(found, precisions, log_volumes, strict=True)
                for r in [e.d - e.design @ means[e.kind]]
            ]
        )
        chances = special.softmax(log_joint, (1, 2))
        levels = np.abs([np.median(e.d - e.design @ means[e.kind]) for e in found])
        level_sd = np.median(levels[votes == 1]) / stats.t.ppf(0.75, 3)
        level_sds = np.array([prior.level_sd(level, level_sd) for level in levels])
    curves = {name: {"mean": means[name], "weights": weights[name]} for name in means}
    return votes @ special.logsumexp(log_joint, (1, 2)), {
        "level_sd": level_sd,
        "lump_weights": lump_weights,
        "curves": curves,
    }


def log_loss(folder: Path) -> list[float]:
    """The mean and sd of the log of the mean loss over the median gain."""
    ratios = [
        np.log(-values[values < 0].mean() / np.median(values[values > 0]))
        for _, kind, values in populations(folder, None)
        if kind == "signed"
    ]
    return [np.mean(ratios), np.std(ratios, ddof=1)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--without", type=int, choices=range(6))
    arguments = parser.parse_args()
    found = list(examples(arguments.data, arguments.without))
    best = optimize.minimize(
        lambda process: -em(found, process, 4)[0],
        [1.6, 0],
        bounds=[(0.5, 4), (-0.5, 0.5)],
        options={"eps": 1e-4, "maxiter": 10},
    )
    constants = dict(zip(("length", "growth"), best.x, strict=True))
    constants |= {"log_loss": log_loss(arguments.data / "populations"), "z": Z}
    constants |= {"amplitudes": AMPLITUDES, "lumps": LUMPS, **em(found, best.x, 12)[1]}
    plain = json.loads(
        json.dumps(constants, default=list), parse_float=lambda x: round(float(x), 4)
    )
    lines = json.dumps(plain, indent=1).replace("\n    ", " ").replace("\n   ]", " ]")
    Path(prior.__file__).with_name("prior.json").write_text(lines + "\n")
