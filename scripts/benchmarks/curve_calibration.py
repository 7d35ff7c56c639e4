"""Simulation-based calibration of the curve model (Talts and others, 2018).

Usage: python scripts/benchmarks/curve_calibration.py [--tables 1000] [--method importance]
                                                      [--given mean|median|totals]

Populations are drawn here in NumPy, by the formulas of docs/curve-method.md, and samples from them.
Only the prior's constants come from binstan. If the fit is right, the ranks are uniform.
"""

import argparse
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import integrate, special, stats

import binstan
from binstan import engine
from binstan.common.options import FitOptions
from binstan.models.curve import CurveModel

Z, KNOTS = np.linspace(-9, 9, 721), np.linspace(-4, 4, 17)
KINDS, SIZES = ("size", "time", "income"), (50, 300, 3000, 30_000)
STEPS = 40  # in each cell of a population
FARTHEST = 9  # in the log of the values, from the last edge
HEAP_WIDTH = 0.15


class Noise(NamedTuple):
    """The parameters of one curve."""

    level: float
    shape: np.ndarray
    anchor: float
    roughness: float
    lightness: np.ndarray  # of the bottom and the top cell
    heaping: float


class Curve:
    """The smooth distribution that some parameters give, under the prior of a table's edges."""

    def __init__(self, noise: Noise, prior: dict[str, Any], inner: np.ndarray, middle: float):
        free = prior["mean_curve"] + noise.level * prior["loading"] + prior["basis"] @ noise.shape
        log_slope = -np.logaddexp(-4 * free, -4 * prior["steepest"]) / 4
        slope = np.exp(np.interp(Z, KNOTS, log_slope))
        heights = integrate.cumulative_trapezoid(slope, Z, initial=0)
        self.log_values = heights - np.interp(noise.anchor, Z, heights) + np.log(middle)
        odds = np.exp(prior["odds_mean"][0] + prior["odds_sd"][0] * noise.heaping)
        odds *= special.expit(6 * (noise.heaping + 1)) ** prior["may_be_absent"][0]
        self.heaped = odds / (1 + odds)
        self.inner, self.strength = inner, np.ones(len(inner))
        self.reach = np.diff(inner)[[*range(len(inner) - 1), -1]]
        lumps = np.exp(prior["lumps_mean"] + prior["lumps_sd"] * noise.roughness)
        self.concentration = 1 / (prior["least_lumps"] ** 2 + lumps**2)
        inner = special.expit(prior["inner_odds"] + 4 * noise.lightness)
        outer = special.expit(prior["outer_odds"] - 4 * noise.lightness)
        self.hazard_ratio = np.exp(prior["hazard_sd"] * noise.lightness + 2 * inner - 3 * outer)

    def heap_as_incomes(self, counts: np.ndarray) -> None:
        median = [0, *self.inner][np.searchsorted(counts.cumsum(), counts.sum() / 2)]
        self.reach = np.minimum(self.reach, self.inner / 3)
        self.strength = np.append(self.inner[:-1], 0) / max(self.inner[-1], 3 * median)

    def score(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.interp(np.log(x), self.log_values, Z)

    def cdf(self, x: np.ndarray) -> np.ndarray:
        """Of the values as they are recorded: as they are, or heaped."""
        sources = x.copy()
        for edge, reach, strength in zip(self.inner, self.reach, self.strength, strict=True):
            moved = np.interp(x, [edge, edge + HEAP_WIDTH * reach], [edge, edge + reach])
            sources += strength * (moved - x) * ((edge < x) & (x < edge + reach))
        return [1 - self.heaped, self.heaped] @ special.ndtr(self.score(np.array([x, sources])))

    def shares(self) -> np.ndarray:
        return np.diff([0, *self.cdf(self.inner), 1])


def constants(table: binstan.Table, kind: str) -> dict[str, Any]:
    return CurveModel.of(table, FitOptions(kind=kind)).task("nuts").data


def prior_noise(prior: dict[str, Any], rng: np.random.Generator) -> Noise:
    level = np.inf
    while level > rng.normal(prior["level_ceiling"], 0.25):
        level = prior["level_mean"] + prior["level_sd"] * rng.standard_t(5)
    shape, (roughness, heaping) = rng.normal(size=prior["M"]), rng.normal(size=2)
    return Noise(level, shape, rng.normal(0, 2), roughness, rng.normal(size=2), heaping)


def population(
    curve: Curve, shares: np.ndarray, prior: dict[str, Any], rng: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of narrow steps, and their masses: (cells, steps)."""
    farthest = min(np.exp(curve.log_values[Z <= 7][-1]), curve.inner[-1] * np.exp(FARTHEST))
    z = np.array([-7, *curve.score(np.append(curve.inner, farthest))])
    scores = np.linspace(z[:-1], z[1:], STEPS + 1, axis=1)
    scores[-1] = z[-2] + (z[-1] - z[-2]) * np.linspace(0, 1, STEPS + 1) ** 2  # finer near the edge
    ends = np.exp(np.interp(scores, Z, curve.log_values))
    u = curve.cdf(ends.ravel()).reshape(ends.shape)
    u[-1, -1], smooth = 1, curve.shares()
    u, lump = (u - u[:, :1]) / (u[:, -1:] - u[:, :1]), np.pad(shares / smooth, 1, "edge")[:, None]
    left, right = ((x - lump[1:-1]) / (x + lump[1:-1]) for x in (lump[:-2], lump[2:]))
    reached = u + u * (1 - u) * (left * (1 - u) - right * u)
    reached[0] = reached[0].clip(0) ** curve.hazard_ratio[0]
    reached[-1] = 1 - (1 - reached[-1]).clip(0) ** curve.hazard_ratio[1]
    expected = np.diff(reached).clip(1e-15)
    firmness = prior["least_firmness"] + prior["firmness_rate"] * curve.concentration * smooth
    parts = rng.standard_gamma(firmness[:, None] * expected) + 1e-250
    return ends, shares[:, None] * parts / parts.sum(1, keepdims=True)


def simulated(kind: str, n: int, given: str, rng: np.random.Generator) -> tuple[Any, dict]:
    """A table and the truth behind it. Choosing among tables by their counts biases no rank.

    The prior of an end bin depends on how many it holds. So the counts are drawn under that of
    an even table, and the inside of the bins under their own.
    """
    half = rng.integers(1, 5)
    inner = np.exp(np.linspace(-1, 1, 2 * half + 1) * rng.uniform(0.6, 1.4))
    edges = [0, *inner, np.inf]
    prior = constants(binstan.Table.from_edges(edges, [1] * (2 * half + 2)), kind)
    while True:
        noise = prior_noise(prior, rng)
        curve = Curve(noise, prior, inner, 1)
        if curve.shares().min() <= 0:
            continue
        shares = rng.dirichlet(curve.concentration * curve.shares())
        counts = rng.multinomial(n, shares)
        if counts.all() and np.abs(counts.cumsum() / n - 0.5).argmin() == half:  # the anchor
            break
    prior = constants(binstan.Table.from_edges(edges, counts), kind)
    curve = Curve(noise, prior, inner, 1)
    if kind == "income":
        curve.heap_as_incomes(counts)
    ends, mass = population(curve, shares, prior, rng)
    index = np.inf
    if given not in ("mean", "totals") and rng.random() < prior["pareto_chance"]:
        index = rng.lognormal(prior["pareto_log_index"], prior["pareto_log_index_sd"])
        ends[-1] = inner[-1] * np.exp(FARTHEST * np.linspace(0, 1, STEPS + 1) ** 2)
        mass[-1] = -shares[-1] * np.diff((ends[-1, :-1] / inner[-1]) ** -index, append=0)
    table = binstan.Table.from_edges(edges, counts, **_figures(ends, mass, counts, given, rng))
    return table, _truths(np.append(ends[:, :-1], ends[-1, -1]), mass.ravel(), index)


def _figures(ends: np.ndarray, mass: np.ndarray, counts: np.ndarray, given: str, rng: Any) -> dict:
    sample = [
        np.interp(rng.random(count), np.append(0, own.cumsum()) / own.sum(), x)
        for x, own, count in zip(ends, mass, counts, strict=True)
    ]
    return {
        "": {},
        "mean": {"mean": np.concatenate(sample).mean()},
        "median": {"known": {"median": np.median(np.concatenate(sample))}},
        "totals": {"bin_means": [x.mean() for x in sample]},
    }[given]


def _truths(x: np.ndarray, mass: np.ndarray, index: float) -> dict[str, float]:
    reached, middles = np.append(0, mass.cumsum()), (x[1:] + x[:-1]) / 2
    found = {"median": np.interp(0.5, reached, x), "q0.95": np.interp(0.95, reached, x)}
    if index <= 1:
        return found | {"mean": np.inf, "gini": 1.0}
    if index < np.inf:  # the last step holds the rest of a Pareto tail
        middles[-1] = x[-2] * index / (index - 1)
    found["mean"] = mass @ middles
    return found | {"gini": mass * middles @ (reached[1:] + reached[:-1] - 1) / found["mean"]}


def calibrate(tables: int, method: str, given: str = "", seed: int = 1) -> pd.DataFrame:
    """For each table and quantity: the truth's rank, and whether the 90% interval holds it."""
    rng, rows = np.random.default_rng(seed), []
    with engine.sharing_processes():
        for number in range(tables):
            kind, n = KINDS[number % len(KINDS)], SIZES[number % len(SIZES)]
            table, truths = simulated(kind, n, given, rng)
            fit = binstan.fit(table, kind=kind, method=method, quantile=0.95, prob=0.9)
            for found in fit.default_estimates:
                if (truth := truths.get(found.quantity)) is not None:
                    place = (found.draws < truth).sum() + rng.uniform(
                        0, 1 + (found.draws == truth).sum()
                    )
                    rank = place / (found.draws.size + 1)
                    is_held = found.lower <= truth <= found.upper
                    rows.append((found.quantity, n, rank, is_held, fit.status))
    return pd.DataFrame(rows, columns=["quantity", "n", "rank", "90%", "status"])


def uniformity(ranks: pd.Series) -> float:
    return float(stats.kstest(ranks, "uniform").pvalue)


def spread(ranks: pd.Series) -> float:
    """Of the ranks' normal scores: the factor by which intervals are too narrow."""
    return float(special.ndtri(ranks).std())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=1000)
    parser.add_argument("--method", default="importance")
    parser.add_argument("--given", default="", choices=["mean", "median", "totals"])
    arguments = parser.parse_args()
    found = calibrate(arguments.tables, arguments.method, arguments.given)
    print(found.groupby("quantity").agg({"rank": [uniformity, spread], "90%": "mean"}).round(3))
    print(found.pivot_table("90%", "quantity", "n").round(3))
    print(found[found["quantity"] == "mean"]["status"].value_counts().to_string())
