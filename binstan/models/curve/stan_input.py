"""A table and its prior as the data of stan/models/curve.stan."""

from typing import Any

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.models.curve import prior
from binstan.models.curve.ends import EndHazard, crowded_odds, end_hazards
from binstan.models.curve.pareto_top import ParetoTop
from binstan.models.curve.pieces import CellLayout, Pieces
from binstan.models.curve.prior import Constants, Shape
from binstan.models.curve.recording import ways_of

BEYOND = 1e4  # g at and past a limit
OWN_ODDS_SD = 3.0  # of the log odds of a row with a share of its own
LOSS_FIRMNESS = 2.0  # a table says little of how its losses are spread


def stan_input(
    layout: CellLayout, pieces: Pieces, shape: Shape, learned: Constants, quantiles: list[float]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The data, but for any figures; and starting values. `quantiles` are the published ones."""
    middle, counts = layout.middle, layout.shown
    ways, piles = ways_of(layout, pieces, shape, learned), _piles(layout, pieces, learned)
    g = layout.link(np.array([pieces.edges, *(way.edges for way in ways)]))
    edges = (g - layout.link(layout.knots[middle])).clip(-BEYOND, BEYOND)
    edges[:, 0], edges[:, -1] = -BEYOND, BEYOND
    pile_cells = layout.held[0][layout.is_pile]
    # Centred on its count, or else roughness would be needed to explain a thin pile.
    own_odds = np.log((counts[pile_cells] + 0.5) / (counts.sum() - counts[pile_cells].sum() + 0.5))
    odds = [way.odds for way in ways] + [(mean, OWN_ODDS_SD) for mean in own_odds]
    if layout.excess_zeros:
        piles.append(1.0 * (pieces.edges > 0))
        of_zeros, sd = learned["excess_zeros"]  # against the odds of all the zeros
        odds.append((np.log((counts[0] + 0.5) / (counts[1:].sum() + 0.5)) + of_zeros, sd))
    level = prior.Level.of(layout, shape, learned)
    is_loss = np.isin(np.arange(len(counts)), pile_cells) & (np.diff(pieces.first) > 1)
    data = _rows(layout) | {
        "K": len(counts),
        "counts": layout.counts,
        "borrowed": counts - layout.counts,
        "G": len(pieces.cell),
        "first_piece": pieces.first + 1,
        "cell": pieces.cell + 1,
        **_own_heaps(layout, quantiles),
        "H": len(edges),
        "edges": edges,
        "A": len(piles),
        "piles": np.reshape(piles, (-1, len(pieces.edges))).T,
        "M": shape.basis.shape[1],
        "mean_curve": shape.mean,
        "loading": shape.loading,
        "basis": shape.basis,
        "steepest": prior.steepest(layout, shape),
        **_ends(layout, pieces, shape),
        **{f"level_{name}": x for name, x in level._asdict().items()},
        "lumps_mean": shape.lumps,
        **{name: learned[name] for name in ("lumps_sd", "least_lumps")},
        "odds_mean": np.array([mean for mean, _ in odds]),
        "odds_sd": np.array([sd for _, sd in odds]),
        "may_be_absent": np.array([x.may_be_absent for x in ways] + [0] * len(piles), float),
        "least_firmness": np.where(is_loss, LOSS_FIRMNESS, shape.least_firmness),
        "firmness_rate": np.where(is_loss, 0.0, learned["firmness_rate"]),
        "use_prior": 1,
        "at_peak": 0,
    }
    log_odds = np.zeros((1, len(odds)))  # as Stan has them: from their prior's mean
    if layout.excess_zeros:
        log_odds[0, -1] = special.logit(layout.excess_zeros) - odds[-1][0]
    return data, {"anchor": layout.z[None, [middle]], "log_odds": log_odds}


def _ends(layout: CellLayout, pieces: Pieces, shape: Shape) -> dict[str, Any]:
    edges = pieces.edges[pieces.first[-2] : -1]
    hazards = [EndHazard()] * 2 if shape.is_lent else end_hazards(layout, shape.hazard_sd)
    is_open = layout.bounds[-1] == layout.link.high == np.inf and not shape.is_lent
    # The mean curve of incomes is a Pareto tail already, and signed values keep both tails alike.
    may_be_pareto = is_open and prior.group_of(layout) not in ("income", "signed")
    pareto = ParetoTop.of(layout) if may_be_pareto else ParetoTop()
    return {
        "T": len(edges),
        "top_edges": edges / edges[0] if pareto.chance else np.ones(len(edges)),
        "bottom": layout.bottom + 1,
        "hazard_sd": np.array([end.log_sd for end in hazards]),
        "inner_odds": np.array([end.inner_odds for end in hazards]),
        "outer_odds": np.array([end.outer_odds for end in hazards]),
        **{f"pareto_{name}": x for name, x in pareto._asdict().items()},
    }


def _own_heaps(layout: CellLayout, quantiles: list[float]) -> dict[str, Any]:
    """Return the data of the cells that may have a heap of their own."""
    is_place = np.isin(layout.bounds, layout.heaps.places) & layout.heaps.has_own
    # A published quantile shows how its cell's values lie, which a heap drawn blindly would undo.
    is_seen = np.diff(np.searchsorted(sorted(quantiles), layout.bounds)) > 0
    cells = np.flatnonzero(is_place[:-1] & is_place[1:] & ~is_seen)
    return {"C": len(cells), "heapable": cells + 1, "crowded_odds": crowded_odds(layout)}


def _rows(layout: CellLayout) -> dict[str, Any]:
    """Where some row holds several cells. Rows that hold the same cells are one row to Stan."""
    counts, cells = layout.rows.counts, np.arange(len(layout.counts))
    spans = np.transpose(layout.held)[counts > 0]
    if (spans[:, 0] == spans[:, 1]).all():
        return {"free_shares": 0, "R": 0, "holds": np.empty((0, len(cells))), "row_counts": []}
    spans, same = np.unique(spans, axis=0, return_inverse=True)
    return {
        "free_shares": 1,
        "R": len(spans),
        "holds": 1.0 * ((spans[:, :1] <= cells) & (cells <= spans[:, 1:])),
        "row_counts": np.bincount(same.ravel(), counts[counts > 0]),
    }


def _piles(layout: CellLayout, pieces: Pieces, learned: Constants) -> list[Array]:
    """The distribution function of each row that has a share of its own."""
    edges, position = pieces.edges, np.arange(len(pieces.edges))
    found = []
    for cell in layout.held[0][layout.is_pile]:
        start, end = pieces.first[cell : cell + 2]
        below = 1.0 * (position >= end)
        if end > start + 1:  # losses, whose log is normal
            mean, sd = learned["log_loss"]
            size = np.log((edges[end] - edges[start : end + 1]) / layout.median_gain)
            reached = special.ndtr((mean - size) / sd)
            below[start : end + 1] = (reached - reached[0]) / np.ptp(reached)
        found.append(below)
    return found
