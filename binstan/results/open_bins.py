"""Which answers rest on a bin that has no end."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.common.names import AT_VALUES, Name
from binstan.common.notes import Note
from binstan.common.spelling import option
from binstan.common.text import percent
from binstan.distributions import Distribution, Piecewise
from binstan.distributions.piecewise import normal_tilt
from binstan.results.quantities import Quantity
from binstan.tables.bins import Bins

INF = np.inf
MANY = 0.2  # of the counts, or of the mean
MEANING = "Open bin: the part of the estimate that comes from beyond the last edge of the table"
_SCORES, _HAIR = np.linspace(-6, 6, 241), 1e-12


def listed(bins: Bins) -> list[tuple[str, float, float]]:
    """Label and bounds of the occupied bins that have no end."""
    return [(bins.labels[k], bins.lower[k], bins.upper[k]) for k in np.flatnonzero(_is_open(bins))]


def share_of_counts(bins: Bins) -> float:
    return float(bins.counts[_is_open(bins)].sum() / bins.n)


@np.errstate(all="ignore")
def share_of_mean(bins: Bins, distribution: Distribution | None) -> float:
    tops = bins.lower[_is_open(bins) & (bins.upper == INF)]
    if not tops.size or distribution is None or distribution.signed:
        return 0.0
    shares = 1 - distribution.moment(1, -INF, tops[-1]) / distribution.mean
    return float(np.median(np.nan_to_num(shares, nan=1.0)))


@np.errstate(all="ignore")
def shares_of(
    quantities: Mapping[str, Quantity], bins: Bins, values: Distribution
) -> dict[str, float]:
    """How far each would move, as a part of it, if the open bins' values lay on their edges."""
    opened = listed(bins)
    low = min((x[2] for x in opened if x[1] == -INF), default=-INF)
    high = max((x[1] + 0.5 * bins.discrete for x in opened if x[2] == INF), default=INF)
    if not opened or low >= high:
        return {}
    # The edges are nodes too, and the values stay just beyond them, so that no share crosses one.
    edges = np.array([x for x in (low, high - 0.5 * bins.discrete) if np.isfinite(x)])
    grid, at_edges = special.ndtr(_SCORES), values.prob(-INF, edges)
    nodes = np.sort(np.hstack([values.quantile(grid), edges + 0 * at_edges])).clip(-1e100, 1e100)
    levels = np.sort(np.hstack([grid + 0 * at_edges[:, :1], at_edges.clip(grid[0], grid[-1])]))
    on_edges = nodes.clip(low - _HAIR * (abs(low) or 1), high + _HAIR * (abs(high) or 1))
    mass, tilt = np.diff(levels), normal_tilt(special.ndtri(levels))
    both = [Piecewise(x, mass, tilt, values.signed) for x in (nodes, on_edges)]
    found = {}
    for name, quantity in quantities.items():
        whole, inside = (np.median(quantity(x)) for x in both)
        is_level = values.signed and name in ("mean", "median")  # whose zero means nothing
        size = np.median(both[0].sd()) if is_level else abs(whole)
        is_same = np.isclose(whole, inside, rtol=1e-9, atol=0)
        found[name] = 0.0 if is_same else float(np.fmin(abs(whole - inside) / size, 1))
    return found


def counts_sentence(bins: Bins) -> str:
    labels = [repr(label) for label, _, _ in listed(bins)]
    if not labels:
        return ""
    where = " and ".join(labels) if len(labels) < 4 else f"{len(labels):,} open bins"
    return (
        f"{percent(share_of_counts(bins))} of the counts lie in {where}, where only the model "
        "places them."
    )


def notes(
    bins: Bins, names: dict[str, Name], draws: dict[str, Array], of_mean: float | None
) -> list[Note]:
    """On quantities that lie in or lean on an open bin.

    `of_mean` is the top one's part of the mean; None where a known figure pins that down.
    """
    found, opened = [], listed(bins)
    quantiles = {row for row, name in names.items() if name.level}
    reach = {
        row: (name.numbers[0], name.numbers[-1])
        for row, name in names.items()
        if name.kind in AT_VALUES and not name.of
    }
    levels = {
        row: 1 - name.between_levels[0]
        for row, name in names.items()
        if name.kind in ("tvar", "top_share")
    }
    ratios = {row: name.numbers for row, name in names.items() if name.kind == "quantile_ratio"}
    # Of censored rows, which overlap, only the outermost leave values unseen.
    bottoms, tops = ([x for x in opened if np.isinf(x[side])] for side in (1, 2))
    for label, low, high in dict.fromkeys(bottoms[:1] + tops[-1:]):
        inside = [
            name
            for name, values in draws.items()
            if name in quantiles and ((values > low) & (values < high)).mean() > 0.25
        ]
        inside += [name for name, (a, b) in reach.items() if b > low and a < high]
        if high == INF:
            held = bins.counts[bins.lower >= low].sum() / bins.n
            inside += [name for name, level in levels.items() if held > level / 4]
            inside += [name for name, pair in ratios.items() if held > 1 - max(pair)]
        if inside:
            text = (
                f"The open bin {label!r} holds all or much of what decides the "
                f"{', '.join(inside)}: the table does not show it, so it rests on the model."
            )
            found.append(Note("open bins", text, tuple(inside)))
    if of_mean and of_mean > 1 / 3:
        text = (
            f"The open bin {tops[-1][0]!r} holds {percent(of_mean)} of the sum of all values, so "
            f"the mean, sd and inequality rest {'mostly' if of_mean > 0.5 else 'heavily'} on how "
            f"the model extends the tail. A published mean ({option('mean')}) would pin it down."
        )
        found.append(Note("open bins", text, ("mean", "sd", "gini", "theil")))
    if bins.signed and of_mean is not None and share_of_counts(bins) > MANY:
        text = (
            f"With {percent(share_of_counts(bins))} of the counts in open bins, the mean and sd "
            "rest heavily on how the model extends the tails."
        )
        found.append(Note("open bins", text, ("mean", "sd")))
    return found


def _is_open(bins: Bins) -> Array:
    return (np.isinf(bins.lower) | np.isinf(bins.upper)) & (bins.counts > 0)
