"""What the counts add up to: the check against the file's total, and the effective sample size."""

import math

import numpy as np

from binstan.tables.numbers import Floats, show


def rounding(counts: Floats) -> float:
    """How far a sum can stray when each count was rounded to the same place."""
    places = (1000, 100, 10, 5, 1, 0.1, 0.01, 0.001, 1e-4)
    # A few round counts prove nothing about the place that they were rounded to.
    usable = places if np.count_nonzero(counts) > 3 else places[4:]
    place = next(
        (x for x in usable if np.allclose(counts / x, np.round(counts / x), 0, 1e-6)), 1e-6
    )
    terms = len(counts) + 1
    return place * min(terms / 2, 4 * math.sqrt(terms / 12))  # Four sd of a sum of rounding errors.


def adds_up(total: float, found: float, counts: Floats, shares: bool = False) -> bool:
    # Small whole counts are exact, and agencies perturb large ones to keep people anonymous.
    slack = min(rounding(counts), (0.05 if shares else 0.01) * total)
    return abs(total - found) <= max(slack, 2e-5 * total)


def are_shares(found: float, counts: Floats) -> bool:
    return any(adds_up(whole, found, counts, shares=True) for whole in (1, 100))


def total_remark(total: float, found: float, with_others: bool) -> str:
    what = "The bins and the rows left out" if with_others else "The bins"
    if math.isclose(total, found, rel_tol=1e-12):
        return f"{what} add up to the file's total of {show(total)}."
    return f"{what} add up to {show(found)}, within rounding of the file's total of {show(total)}."


def design_effect(counts: Floats, errors: Floats) -> float | None:
    """The median over bins of the published variance over that of a simple random sample."""
    simple = counts * (1 - counts / counts.sum())
    known = (simple > 0) & (errors > 0)
    if not known.any():
        return None
    return float(np.median(errors[known] ** 2 / simple[known]))


def kish(weights: Floats) -> tuple[float, float]:
    """The number of respondents, and the design effect of their unequal weights."""
    weights = weights[weights > 0] / weights.max()
    return float(len(weights)), float(len(weights) * (weights**2).sum() / weights.sum() ** 2)
