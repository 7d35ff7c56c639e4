"""Random tables as users have them, each with the population behind it.

Nothing here comes from binstan: the populations are SciPy's, and a table is labels and counts.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import stats

INF = np.inf
MEASURED = ("lognormal", "gamma", "pareto", "normal")
COUNTED = ("poisson", "negbin")
# Headings and units. The first of each says nothing.
OF_MEASUREMENTS = [("Value", ""), ("Weight", " kg"), ("Minutes waited", ""), ("Price", " €")]
OF_COUNTS = [("Value", ""), ("Number of visits", "")]
SPELLINGS = {  # of a range, an open top and an open bottom
    "dashes": ("{} - {}", "{}+", "under {}"),
    "words": ("{} to under {}", "{} or more", "less than {}"),
    "brackets": ("[{}, {})", "[{}, inf)", "(-inf, {})"),
}
WHOLE_SPELLINGS = {"dashes": ("{}-{}", "{}+"), "words": ("{} to {}", "{} or more")}


@dataclass(frozen=True)
class Case:
    """Row k holds the values from lower[k] up to, and without, upper[k]; or that one value."""

    seed: int
    family: str
    population: stats.rv_continuous | stats.rv_discrete | None  # None if the rows were tampered
    lower: np.ndarray
    upper: np.ndarray
    counts: np.ndarray
    heading: str = "Value"
    unit: str = ""
    spelling: str = "words"
    form: str = "plain"
    whole_labels: bool = False  # 0-4, 5-9: as counts and completed units are written

    def __str__(self):
        rows = " | ".join(f"{a}: {b}" for a, b in zip(self.labels, self.counts, strict=True))
        return f"case {self.seed}, {self.family}, {self.form}: {self.heading} | {rows}"

    @property
    def n(self):
        return self.counts.sum()

    @property
    def is_count(self):
        return self.family in COUNTED

    @property
    def is_unsettled(self):
        """Whether nothing in the file tells counts from measurements."""
        is_bare = self.heading == "Value" and not self.unit
        return self.whole_labels and is_bare and (self.upper - self.lower > 1).all()

    @property
    def greatest(self):
        """The greatest value that each row allows."""
        return self.upper - 1 if self.is_count and not self.is_unsettled else self.upper

    @property
    def spread(self):
        """The distance between the edges around the middle four fifths of the answers."""
        first, last = np.searchsorted(self.counts.cumsum(), [0.1 * self.n, 0.9 * self.n])
        edges = np.unique([*self.lower, *self.upper])
        edges = edges[np.isfinite(edges)]
        ends = np.clip([self.lower[first], self.upper[last]], edges[0], edges[-1])
        return np.ptp(ends) or np.ptp(edges) or abs(edges[0])

    @property
    def labels(self):
        labels = [self._label(a, b) for a, b in zip(self.lower, self.upper, strict=True)]
        if self.form == "cap":
            labels[-1] = f"{self.lower[-1]:.12g}{self.unit} (policy limit)"
        return labels

    def frame(self):
        return pd.DataFrame({self.heading: self.labels, "count": self.counts})

    def with_row(self, lower, upper, count):
        at = np.searchsorted(self.lower, lower)
        new = {"lower": lower, "upper": upper, "counts": count}
        return replace(self, **{k: np.insert(getattr(self, k), at, x) for k, x in new.items()})

    def _label(self, low, high):
        start, end = f"{low:.12g}", f"{high - self.whole_labels:.12g}"
        if start == end:
            return start + self.unit
        if self.whole_labels:
            between, above = WHOLE_SPELLINGS.get(self.spelling, WHOLE_SPELLINGS["dashes"])
            return (above.format(start) if high == INF else between.format(start, end)) + self.unit
        between, above, below = SPELLINGS[self.spelling]
        if high == INF:
            return above.format(start) + self.unit
        return (below.format(end) if low == -INF else between.format(start, end)) + self.unit


class TwoHumps(stats.rv_continuous):
    """Two lognormals with a sigma of 0.3, whose logs lie `gap` apart."""

    def _cdf(self, x, weight, gap):
        first, second = (stats.norm.cdf(np.log(x), mu, 0.3) for mu in (0, gap))
        return weight * first + (1 - weight) * second

    def _stats(self, weight, gap):
        return np.exp(0.3**2 / 2) * (weight + (1 - weight) * np.exp(gap)), None, None, None


def random_population(family, rng):
    scale = 10 ** rng.uniform(0.5, 4.5)
    if family == "two humps":
        return TwoHumps(a=0)(rng.uniform(0.3, 0.7), rng.uniform(1, 1.5), scale=scale)
    if family == "lognormal":
        return stats.lognorm(rng.uniform(0.2, 1.4), scale=scale)
    if family == "gamma":
        return stats.gamma(10 ** rng.uniform(-0.1, 1), scale=scale)
    if family == "pareto":
        return stats.pareto(rng.uniform(1.3, 3.5), scale=10.0 ** rng.integers(0, 4))
    if family == "normal":
        return stats.norm(scale * rng.uniform(-0.5, 1), scale)
    mean = 10 ** rng.uniform(-1.2, 1.5)
    if family == "poisson":
        return stats.poisson(mean)
    size = 10 ** rng.uniform(-0.3, 1)
    return stats.nbinom(size, size / (size + mean))


def round_edges(population, bins, rng):
    """As a publisher picks them: across the bulk, at numbers with few digits."""
    reach = [-rng.uniform(0.7, 2), rng.uniform(0.9, 2.5)] if bins > 2 else [rng.uniform(-1, 1)] * 2
    cuts = population.ppf(stats.norm.cdf(np.linspace(*reach, bins - 1)))
    gaps = np.gradient(cuts) if bins > 2 else np.abs(cuts) / 3
    steps = 10 ** np.floor(np.log10(gaps.clip(1e-3)))
    cuts = np.unique((np.round(cuts / steps) * steps).round(9)) + 0.0
    least = population.support()[0]
    return np.array([least, *cuts[cuts > least], INF])


def sampled(seed, family, population, edges, n, rng, **described):
    """A case whose counts are a sample of n in these bins."""
    shares = np.diff(population.cdf(edges - 0.5 * (family in COUNTED)))
    counts = rng.multinomial(n, shares / shares.sum())
    return Case(seed, family, population, edges[:-1], edges[1:], counts, **described)


def random_case(seed, families=(*MEASURED, *COUNTED)):
    rng = np.random.default_rng(seed)
    family = families[seed % len(families)]
    population = random_population(family, rng)
    n, bins = int(20 * 5e6 ** rng.random()), int(2 * 20.5 ** rng.random() ** 0.7)
    make = _of_counts if family in COUNTED else _of_measurements
    return make(seed, family, population, n, bins, rng)


def _of_counts(seed, family, population, n, bins, rng):
    form = rng.choice(["tally", "zeros apart", "groups"])
    top = max(population.ppf(1 - 10 ** -rng.uniform(1, 3)), 2)
    width = max(np.ceil(top / bins), 2)
    if form == "tally":
        edges = np.array([*np.arange(min(population.isf(0.01 / n), 39) + 1), INF])
    elif form == "zeros apart":
        edges = np.array([0, *np.arange(1, top + width, width), INF])
    else:
        edges = np.array([*np.arange(0, top + width, width), INF])
    heading, _ = OF_COUNTS[rng.integers(len(OF_COUNTS))]
    described = {"heading": heading, "form": str(form), "whole_labels": True}
    case = sampled(seed, family, population, edges, n, rng, **described)
    if form == "tally" and not case.counts[-1]:  # a tally ends at its greatest value
        end = np.flatnonzero(case.counts)[-1] + 1
        return replace(case, lower=edges[:end], upper=edges[1 : end + 1], counts=case.counts[:end])
    return case


def _of_measurements(seed, family, population, n, bins, rng):
    forms = ["plain"] * 5 + ["zeros", "losses", "cap", "closed", "completed", "values"]
    form = "plain" if family == "normal" else str(rng.choice(forms))
    heading, unit = OF_MEASUREMENTS[rng.integers(1 if family == "normal" else 4)]
    spelling = str(rng.choice([*SPELLINGS]))
    described = {"heading": heading, "unit": unit, "spelling": spelling}
    edges = round_edges(population, bins, rng)
    if form == "completed" and family != "pareto":
        population = population.dist(*population.args, scale=30 * population.kwds["scale"]
                                     / population.median())  # fmt: skip
        edges = np.array([*np.arange(0, population.ppf(0.95), rng.choice([5, 10]))[:39], INF])
        described |= {"form": form, "whole_labels": True}
    case = sampled(seed, family, population, edges, n, rng, **described)
    extra = rng.binomial(n, 10 ** rng.uniform(-3, -0.5))
    if form == "zeros" and family != "pareto":
        return replace(case.with_row(0, 0, extra), population=None, form=form, spelling="dashes")
    if form == "losses" and family != "pareto":
        return replace(case.with_row(-INF, 0, extra), population=None, form=form)
    if form == "cap" and bins > 2:
        return replace(case, form=form, spelling="words")
    if form == "closed":
        upper = np.append(edges[1:-1], 2 * edges[-2])
        return replace(case, upper=upper, population=None, form=form)
    if form == "values" and bins > 2:  # such as prices that all lie on a list
        values = np.array([float(f"{(a + b) / 2:.6g}") for a, b in pairwise(edges[:-1])])
        counts = case.counts[:-1] + 1
        return replace(case, lower=values, upper=values, counts=counts, population=None, form=form)
    return case
