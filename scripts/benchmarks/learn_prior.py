"""Learn the constants of the curve model's prior, and write binstan/models/curve/prior.json.

Usage: python scripts/benchmarks/learn_prior.py DATA [--without N]
DATA holds the folders populations, counties, states and tables; see docs/benchmarks.md. Only raw
values and counts in bins are read, never a published mean, median or Gini. `--without N` leaves
out every sixth data set of the populations, from the Nth on, so that they can be scored.

In a finely binned table, d = log(gap in g(value) / gap in z) is nearly normal around the averages
of log Q'. EM gives each kind's mean curve and weights, inside a search for four more
constants, all by marginal likelihood. The tables of one source share its vote.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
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
PARETO_FROM = 1.5  # in z: the top 7%
SHRINKAGE = 4  # how many tables the usual weights count for


def matern(z: np.ndarray, length: float) -> np.ndarray:
    distance = np.sqrt(3) * np.abs(z[:, None] - z) / length
    return (1 + distance) * np.exp(-distance)


def structure(kind: str) -> tuple[np.ndarray, np.ndarray]:
    """A mean curve is the first plus the second times what is learned.

    Tables do not show the ends, where two things are known: a population's density is level at its
    youngest age, and the top incomes follow Pareto's law, whose index is then learned.
    """
    if kind == "population":
        return prior.level_density(Z.clip(max=0)), np.diag(np.minimum(2 * special.ndtr(Z), 1))
    if kind == "income":
        log_hazard = prior.level_density(-Z.clip(PARETO_FROM))
        return log_hazard - log_hazard[0], 1.0 * (Z.clip(max=PARETO_FROM)[:, None] == Z)
    return np.zeros(len(Z)), np.eye(len(Z))


@dataclass
class Example:
    """A table of one kind, as a linear observation of log Q'."""

    kind: str
    vote: float
    z: np.ndarray  # of the segments
    cells: Cells
    windows: np.ndarray
    noise: np.ndarray  # the covariance of d from sampling and lumps, for each level of lumps

    @classmethod
    def of(cls, kind: str, edges: np.ndarray, counts: np.ndarray, vote: float = 1) -> "Example":
        table = binstan.Table.from_edges(edges, counts, n=float(np.sum(counts)))
        bins, is_own, _, high = support_of(table, ModelOptions(continuous=True))
        cells = Cells.of(bins, np.zeros_like(is_own), edges[0], high, fine=False)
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
        return cls(kind, vote, cells.middles, cells, windows, noise)

    def d(self, income_shift: float) -> np.ndarray:
        """Less the part of the kind's curve that is known without data."""
        link, known = prior.link_of(self.kind, self.cells, income_shift), structure(self.kind)[0]
        d = np.log(np.diff(link(self.cells.knots)) / np.diff(self.cells.z))
        return d - self.windows @ np.interp(self.z, Z, known)

    @cached_property
    def design(self) -> np.ndarray:
        return self.windows @ np.transpose(
            [np.interp(self.z, Z, row) for row in structure(self.kind)[1].T]
        )

    def covariances(self, length: float, growth: float, tail_sd: float) -> np.ndarray:
        scaled = self.windows * np.exp(growth * self.z.clip(-3, 3))
        smooth = AMPLITUDES[:, None, None] ** 2 * (scaled @ matern(self.z, length) @ scaled.T)
        tails = self.windows @ np.transpose([(side * self.z - 1).clip(0, 2.5) for side in (-1, 1)])
        return smooth[:, None] + tail_sd**2 * tails @ tails.T + self.noise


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
        """As most tables have them, zeros and losses lie in the bottom bin."""
        found = []
        for _, rows in published[published["file"] == file].groupby("group"):
            rows = rows.sort_values("lower")
            edges = np.append(0, rows["upper"][rows["upper"] > 1])
            weights = scale * rows["value"].astype(float)
            counts = np.histogram(rows["lower"].clip(0), edges, weights=weights)[0]
            found.append(binstan.Table.from_edges(edges, counts))
        return found

    yield from source("income", read("cps_hinc06.csv", 0.6), 3)  # 75,000 households answered
    yield from source("income", read("irs_returns.xlsx"), 3)
    yield from source("population", read("statcan_age.csv"), 3)
    states = pd.read_csv(data / "states" / "B01001-2017.csv")
    ages = [0, 5, 10, 15, 18, 20, 21, 22, *range(25, 61, 5), 62, 65, 67, 70, 75, 80, 85, np.inf]
    people = sum(
        states[[f"B01001_{first + k:03}E" for k in range(23)]].to_numpy() for first in (3, 27)
    )
    yield from source(
        "population", [binstan.Table.from_edges(ages, n / 100) for n in people[::5]], 3
    )


def mean_curves(
    found: list[Example], ds: list[np.ndarray], precisions: list[np.ndarray]
) -> dict[str, np.ndarray]:
    """Generalised least squares. A kind's curve is smooth, and near those of its like."""
    names, size = sorted({example.kind for example in found}), len(Z)
    alike = np.array([name not in OWN_SCALES for name in names], float)
    common = np.kron(np.outer(alike, alike) + np.diag(1 - alike), 0.25 * matern(Z, 3))
    own = np.kron(np.eye(len(names)), 0.16 * matern(Z, 2.5) + 1 + 1e-6 * np.eye(size))
    normal, right = np.linalg.inv(common + own), np.zeros(len(own))
    for example, d, precision in zip(found, ds, precisions, strict=True):
        at, design = names.index(example.kind) * size, example.design
        normal[at : at + size, at : at + size] += example.vote * design.T @ precision @ design
        right[at : at + size] += example.vote * design.T @ precision @ d
    return dict(zip(names, np.linalg.solve(normal, right).reshape(-1, size), strict=True))


def pooled(votes: np.ndarray, names: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """From each table's votes for some settings: each kind's weights, and the usual ones."""
    usual = (votes.sum(0) + 1) / (votes.sum() + votes.shape[1])
    totals = {name: votes[names == name].sum(0) + SHRINKAGE * usual for name in set(names)}
    return {name: total / total.sum() for name, total in totals.items()}, usual


def em(found: list[Example], process: np.ndarray, rounds: int) -> tuple[float, dict[str, object]]:
    """The log marginal likelihood, and the curves and weights that give it."""
    covariances = [example.covariances(*process[:3]) for example in found]
    ds = [example.d(process[3]) for example in found]
    level_sd, level_sds = 0.5, np.ones(len(found))
    votes, names = np.array([e.vote for e in found]), np.array([e.kind for e in found])
    chances = np.full((len(found), len(AMPLITUDES), len(LUMPS)), 1 / len(AMPLITUDES) / len(LUMPS))
    for _ in range(rounds):
        whole = [covariance + sd**2 for covariance, sd in zip(covariances, level_sds, strict=True)]
        precisions = [np.linalg.inv(covariance) for covariance in whole]
        log_volumes = [np.linalg.slogdet(covariance)[1] for covariance in whole]
        means = mean_curves(found, ds, list(map(np.tensordot, chances, precisions)))
        amplitudes, _ = pooled(votes[:, None] * chances.sum(2), names)
        lumps, usual_lumps = pooled(votes[:, None] * chances.sum(1), names)
        residuals = [d - e.design @ means[e.kind] for e, d in zip(found, ds, strict=True)]
        log_joint = np.array(
            [
                np.log(np.outer(amplitudes[e.kind], lumps[e.kind])) - (p @ r @ r + log_volume) / 2
                for e, r, p, log_volume in zip(
                    found, residuals, precisions, log_volumes, strict=True
                )
            ]
        )
        chances = special.softmax(log_joint, (1, 2))
        levels = np.abs([np.median(residual) for residual in residuals])
        level_sd = np.median(levels[votes == 1]) / stats.t.ppf(0.75, 3)
        level_sds = np.array([prior.level_sd(level, level_sd) for level in levels])
    curves = {
        name: {
            "mean": known + learned @ means[name],
            "amplitudes": amplitudes[name],
            "lumps": lumps[name],
        }
        for name in means
        for known, learned in [structure(name)]
    }
    return votes @ special.logsumexp(log_joint, (1, 2)), {
        "level_sd": level_sd,
        "usual_lumps": usual_lumps,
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
        [1.6, 0, 0.1, 0.1],
        bounds=[(0.5, 4), (-0.5, 0.5), (0.01, 1), (0, 1)],
        options={"eps": 1e-4, "maxiter": 20},
    )
    constants = dict(zip(("length", "growth", "tail_sd", "income_shift"), best.x, strict=True))
    constants |= {"log_loss": log_loss(arguments.data / "populations"), "z": Z}
    constants |= {"amplitudes": AMPLITUDES, "lumps": LUMPS, **em(found, best.x, 12)[1]}
    plain = json.loads(
        json.dumps(constants, default=list), parse_float=lambda x: round(float(x), 4)
    )
    lines = json.dumps(plain, indent=1).replace("\n    ", " ").replace("\n   ]", " ]")
    Path(prior.__file__).with_name("prior.json").write_text(lines + "\n")
