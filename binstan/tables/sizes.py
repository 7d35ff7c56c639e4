"""What the counts add up to: the check against the file's total, and the effective sample size."""

import math
from typing import Any

import numpy as np

from binstan.tables.numbers import Floats, show


def rounding(counts: Floats) -> float:
    """How far a sum can stray when each count was rounded to the same place."""
    places = (1000, 100, 10, 5, 1, 0.1, 0.01, 0.001, 1e-4)
    # A few round counts prove nothing about the place that they were rounded to.
    usable = places if np.count_nonzero(counts) > 3 else places[4:]
    scaled = counts / np.array(usable)[:, None]
    fits = (np.abs(scaled - np.round(scaled)) < 1e-6).all(axis=1)
    place = usable[int(np.argmax(fits))] if fits.any() else 1e-6
    terms = len(counts) + 1
    return place * min(terms / 2, 4 * math.sqrt(terms / 12))  # Four sd of a sum of rounding errors.


def adds_up(total: float, found: float, counts: Floats, shares: bool = False) -> bool:
    if total == found:
        return True
    # Small whole counts are exact, and agencies perturb large ones to keep people anonymous.
    slack = min(rounding(counts), (0.05 if shares else 0.01) * total)
    return abs(total - found) <= max(slack, 2e-5 * total)


def are_shares(found: float, counts: Floats) -> bool:
    return found < 106 and adds_up(1 if found < 2 else 100, found, counts, shares=True)


def total_remark(total: float, found: float, with_others: bool) -> str:
    what = "The bins and the rows left out" if with_others else "The bins"
    if math.isclose(total, found, rel_tol=1e-12):
        return f"{what} add up to the file's total of {show(total)}."
    return f"{what} add up to {show(found)}, within rounding of the file's total of {show(total)}."


def from_margins(counts: Floats, errors: Floats, source: str) -> dict[str, Any]:
    """The design effect: the median over bins of the published variance over a random sample's."""
    simple = counts * (1 - counts / counts.sum())
    known = (simple > 0) & (errors > 0)
    if not known.any():
        return {}
    deff = max(float(np.median(errors[known] ** 2 / simple[known])), 1.0)
    return {"n": float(counts.sum()), "deff": deff, "deff_source": source}


def from_margins_of_shares(
    shares: Floats, errors: Floats, source: str, population: float
) -> dict[str, Any]:
    """The size of a random sample that is as precise: the median over the bins.

    It is at most the population's, if the file gives a total of more than the shares.
    """
    simple = shares * (shares.sum() - shares)
    if not (known := (simple > 0) & (errors > 0)).any():
        return {}
    size = float(np.median(simple[known] / errors[known] ** 2))
    n = population if population and not are_shares(population, shares) else size
    return {"n": n, "deff": max(n / size, 1.0), "deff_source": source}


def kish(weights: Floats) -> dict[str, Any]:
    """The number of respondents, and the design effect of their unequal weights."""
    weights = np.sort(weights[weights > 0]) / weights.max()
    deff = float(len(weights) * (weights**2).sum() / weights.sum() ** 2)
    return {"n": float(len(weights)), "deff": deff, "deff_source": "the weights (Kish)"}
