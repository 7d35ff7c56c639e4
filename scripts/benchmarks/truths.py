"""Random distributions that lie outside every family, with bins such as agencies use."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Truth:
    cdf: Callable[[Floats], Floats]
    edges: Floats
    mean: float
    median: float

    @classmethod
    def of(cls, cdf: Callable[[Floats], Floats], edges: Floats) -> "Truth":
        grid = np.append(0, np.geomspace(1e-4, 1e12, 200_000))
        below = cdf(grid)
        mean, median = np.trapezoid(1 - below, grid), np.interp(0.5, below, grid)
        return cls(cdf, np.append(edges, np.inf), float(mean), float(median))

    def counts(self, n: int, rng: np.random.Generator) -> Floats:
        probs = np.diff(np.append(self.cdf(self.edges[:-1]), 1.0)).clip(0)
        return rng.multinomial(n, probs / probs.sum()).astype(float)


def _lognormal(x: Floats, mu: float, sigma: float) -> Floats:
    return special.ndtr((np.log(np.maximum(x, 1e-300)) - mu) / sigma)


def _brackets(cdf: Callable[[Floats], Floats], rng: np.random.Generator) -> Floats:
    """7 to 16 bins that widen as they rise, with 2% to 15% in the open one."""
    grid = np.geomspace(1, 1e7, 5000)
    top = np.interp(1 - rng.uniform(0.02, 0.15), cdf(grid), grid)
    steps = np.linspace(0, 1, rng.integers(7, 17))
    growth = rng.uniform(0.5, 2.5)
    return top * np.expm1(growth * steps) / np.expm1(growth)


def mixture(rng: np.random.Generator) -> Truth:
    """Two lognormals, from one lopsided hump to two clear ones."""
    weight, gap = rng.uniform(0.2, 0.8), rng.uniform(0.5, 1.8)
    first, second = rng.uniform(0.25, 0.8, 2)

    def cdf(x: Floats) -> Floats:
        return weight * _lognormal(x, 9, first) + (1 - weight) * _lognormal(x, 9 + gap, second)

    return Truth.of(cdf, _brackets(cdf, rng))


def pareto_tail(rng: np.random.Generator) -> Truth:
    """A lognormal whose top 3% to 25% is a Pareto of index 1.7 to 4."""
    sigma, top, index = rng.uniform(0.5, 1.0), rng.uniform(0.03, 0.25), rng.uniform(1.7, 4)
    join = np.exp(10 + sigma * special.ndtri(1 - top))

    def cdf(x: Floats) -> Floats:
        tail = 1 - top * (np.maximum(x, join) / join) ** -index
        return np.where(x < join, _lognormal(x, 10, sigma), tail)

    return Truth.of(cdf, _brackets(cdf, rng))


def age_pyramid(rng: np.random.Generator) -> Truth:
    """Gompertz survival, growth or decline, and two booms or busts; five- or ten-year groups."""
    ages = np.linspace(0, 120, 2401)
    hazard = np.exp((ages - rng.uniform(72, 90)) / 10) - np.exp(-8)
    births = -rng.uniform(-0.008, 0.025) * ages
    for _ in range(2):
        boom = (ages - rng.uniform(10, 70)) / rng.uniform(3, 10)
        births += rng.normal(0, 0.2) * np.exp(-(boom**2) / 2)
    density = np.exp(births - hazard)
    below = np.append(0, np.cumsum(density[1:] + density[:-1]))
    width = rng.choice([5, 10])
    edges = np.arange(0, rng.choice([65, 75, 85]) + 1, width, dtype=float)
    return Truth.of(lambda x: np.interp(x, ages, below / below[-1]), edges)


KINDS = {"mixture": mixture, "Pareto tail": pareto_tail, "age pyramid": age_pyramid}
