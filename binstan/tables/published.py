"""Bins from a table that has only quantiles, or only shares of the total."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np

from binstan.common.errors import InputError
from binstan.common.names import OF_TOTAL
from binstan.tables.figures import Figure
from binstan.tables.lorenz import Lorenz, contradiction
from binstan.tables.numbers import Floats, sums
from binstan.tables.spans import name_bounds

GUESSED = (
    "The table has only shares or means of groups. The edges between the groups are rough guesses, "
    "which the fit moves."
)
RELATIVE = "No mean is given, so the values are multiples of the mean."
BY_GROUP = (*OF_TOTAL, "group_mean", "tvar")
GRID = np.arange(0.5, 4000) / 4000  # of levels


def fields_of(figures: Sequence[Figure]) -> tuple[dict[str, Any], list[Figure]]:
    """The fields of a Table, and the figures that its bins do not already say."""
    quantiles = [x for x in figures if x.quantity.level and not x.side]
    rest = [x._replace(se=0, sampled=True) if x.quantity.kind in BY_GROUP else x for x in figures]
    if len(quantiles) > 1:
        fields, others = _from_quantiles(quantiles), [x for x in rest if x not in quantiles]
        return _with_bin_means(fields, others)
    curve = Lorenz.of(figures)
    if len(curve.levels) < 3 or curve.levels[-1] < 1:
        raise InputError(
            "A table without bins needs two or more quantiles, or the shares or means of groups "
            f"that make up the whole. This one has {', '.join(map(str, figures)) or 'none'}."
        )
    edges, remarks = _between_means(curve), [GUESSED]
    if any(x.quantity.kind in OF_TOTAL for x in figures):
        if (mean := _rough_mean(figures, curve, edges)) is None:
            mean, rest, remarks = 1.0, [*rest, Figure("mean", 1.0)], [*remarks, RELATIVE]
        edges = edges * mean
    labels = tuple(f"percentiles {100 * a:g} to {100 * b:g}" for a, b in pairwise(curve.levels))
    fields = {"lower": np.append(-np.inf, edges), "upper": np.append(edges, np.inf)}
    described = {"labels": labels, "measure": "groups", "remarks": tuple(remarks)}
    return fields | described | {"counts": 100 * np.diff(curve.levels)}, rest


def size_from_errors(figures: Sequence[Figure], fields: dict[str, Any]) -> dict[str, Any]:
    """The size of a random sample whose figures are as precise: the median over the figures."""
    from scipy import interpolate, special  # slow to import, and most tables never come here

    z = special.ndtri(np.cumsum(fields["counts"])[:-1] / np.sum(fields["counts"]))
    edges, sizes = fields["upper"][:-1], []
    if len(edges) < 2:
        return {}
    # A rough population, on straight lines through the edges against their normal scores.
    there, back = (np.log, np.exp) if edges[0] > 0 else (np.positive, np.positive)
    x = back(interpolate.make_interp_spline(z, there(edges), k=1)(special.ndtri(GRID)))
    if fields["measure"] == "groups":  # its edges are guesses, so match the groups' own means
        curve = Lorenz.of(figures)
        means = [part.mean() for part in np.split(x, np.searchsorted(GRID, curve.levels[1:-1]))]
        power = np.ptp(np.log(curve.means.clip(curve.means.max() / 1000))) / np.ptp(np.log(means))
        x = x**power * x.mean() / np.mean(x**power)
    for one in [one for one in figures if one.se]:
        name = one.quantity
        if name.level:
            slope = np.interp(name.level, GRID, np.gradient(x, GRID))
            sizes.append(name.level * (1 - name.level) * slope**2 / one.se**2)
        elif name.kind in BY_GROUP:
            low, high = name.between_levels
            held = x.clip(*np.interp([low, high], GRID, x))
            is_share = name.kind in OF_TOTAL
            influence = (held - one.value * x) / x.mean() if is_share else held / (high - low)
            sizes.append(influence.var() / one.se**2)
    if not (sizes and (size := round(float(np.median(sizes))))):
        return {}
    remark = "The sample size is worked out from the figures' margins of error."
    return {"n": float(size), "remarks": (*fields["remarks"], remark)}


def _with_bin_means(
    fields: dict[str, Any], figures: list[Figure]
) -> tuple[dict[str, Any], list[Figure]]:
    """The mean of a group between two neighbouring quantiles is that of a bin."""
    bins = list(pairwise((np.append(0, fields["counts"].cumsum()) / 100).round(10)))
    means = {
        bins.index(x.quantity.between_levels): x
        for x in figures
        if x.quantity.kind in ("group_mean", "tvar") and x.quantity.between_levels in bins
    }
    if means:
        values = [means[k].value if k in means else np.nan for k in range(len(bins))]
        fields = fields | {"bin_means": np.array(values)}
    return fields, [x for x in figures if x not in means.values()]


def _from_quantiles(quantiles: list[Figure]) -> dict[str, Any]:
    """Between two quantiles lies a known share of the sample. Equal ones make a pile."""
    quantiles = sorted(quantiles, key=lambda x: x.quantity.level or 0)
    for pair in pairwise(quantiles):
        if pair[0].value > pair[1].value:
            raise contradiction(pair, "quantiles cannot fall")
    values = [x.value for x in quantiles]
    bounds = np.column_stack([[-np.inf if values[0] else 0, *values], [*values, np.inf]])
    shares = np.diff([0, *(x.quantity.level or 0 for x in quantiles), 1])
    pairs, slots = np.unique(bounds, axis=0, return_inverse=True)
    return {
        "lower": pairs[:, 0],
        "upper": pairs[:, 1],
        "counts": (100 * sums(slots.ravel(), shares)).round(10),
        "labels": tuple(name_bounds(*pair) for pair in pairs.tolist()),
        "measure": "percentages",
        "form": "quantiles",
        "remarks": ("The quantiles are read as the edges of bins.",),
    }


def _between_means(curve: Lorenz) -> Floats:
    """Edges on a lognormal through the means of the two groups beside each."""
    z = np.array([NormalDist().inv_cdf(p) for p in curve.levels[1:-1]])
    centres = -np.diff(np.pad(np.exp(-(z**2) / 2), 1)) / np.diff(curve.levels) / np.sqrt(2 * np.pi)
    means = np.maximum.accumulate(curve.means.clip(curve.means.max() / 1000))
    return np.exp(np.interp(z, centres, np.log(means) + 1e-3 * np.arange(len(means))))


def _rough_mean(figures: Sequence[Figure], curve: Lorenz, edges: Floats) -> float | None:
    """From any figure that has the values' units. `edges` are multiples of the mean."""
    middles = (curve.levels[1:] + curve.levels[:-1]) / 2
    for one in sorted(figures, key=lambda x: x.name != "mean"):
        name = one.quantity
        if name.kind == "mean":
            return one.value
        if name.level:
            return one.value / float(np.interp(name.level, curve.levels[1:-1], edges))
        if name.kind in ("group_mean", "tvar"):
            return one.value / float(np.interp(np.mean(name.between_levels), middles, curve.means))
    return None
