"""A regression as the data of stan/models/regression.stan."""

from typing import Any

import numpy as np
from scipy import sparse

from binstan.common.arrays import Array, runs
from binstan.families.priors import REAL, stan_row
from binstan.models.family import family_codes
from binstan.models.regression.curve import Curve
from binstan.models.regression.latent import NO_LATENT, Latent
from binstan.models.regression.linear import Regression

BY_SCORES = ("normal", "lognormal", "curve")
NO_SUMS = {"terms": [], "Z": 0, "signs": [], "factors": [], "term_starts": [1]}


def stan_input(model: Regression) -> dict[str, Any]:
    family, slots = model.family, model.slots
    held = dict.fromkeys(slots, 1.0) | {str(family.constant): model.constant}
    scalars = [*slots, *model.coefficients, *model.factors]
    matrix, offsets = model.fitted_design
    return (
        _table(model)
        | _curve(model.curve)
        | {
            "P": len(slots),
            "domain": [
                model.family_parameters[name].prior.domain
                if name in model.family_parameters
                else REAL
                for name in slots
            ],
            "L": len(model.predictors),
            "sets": [
                slots.index(p.parameter) + 1 if p.parameter in slots else 0
                for p in model.predictors
            ],
            "direction": model.direction,
            "per_shape": int(family.name == "gamma"),
            "Q": len(model.coefficients),
            "T": len(model.factors),
            "priors": [stan_row(model.settings.get(name, held.get(name, 0.0))) for name in scalars],
            "bracket": [bracket[0] + 1 for bracket in model.brackets for _ in bracket],
            "groups": [len(factor.levels) for factor in model.factors.values()],
            "first_group": [model.intercept_columns[name].start + 1 for name in model.factors],
            "N": matrix.nnz,
            "entries": matrix.data,
            "columns": matrix.indices + 1,
            "row_starts": matrix.indptr + 1,
            "offsets": offsets,
        }
    )


def _curve(curve: Curve | None) -> dict[str, Any]:
    """Both matrices act on all the curve's terms."""
    if curve is None:
        return {"J": 0, "heaped": 0} | dict.fromkeys(["mean_curve", "basis", "lumps"], np.empty(0))
    return {
        "J": len(curve.mean),
        "mean_curve": curve.mean,
        "basis": np.pad(curve.basis, [(0, 0), (0, curve.lumps.shape[1])]),
        "heaped": int(curve.knots.size > 0),
        "lumps": np.pad(curve.lumps, [(0, 0), (curve.basis.shape[1], 0)]),
    }


def _table(model: Regression) -> dict[str, Any]:
    """The bins whose probabilities Stan works out, and how the cells' likelihood follows."""
    cells, latent = model.cells, model.latent
    pattern, cell = model.pattern, np.arange(len(cells))
    if latent:
        pattern, cell = runs(latent.counts, model.pattern)
    (of_row, lower, upper), terms = _terms(model, pattern, cell)
    if latent:
        sums = _sums(latent, terms, pattern) | {"terms": latent.counts[model.pattern]}
        counts = cells.counts
    else:
        sums, counts = NO_LATENT | NO_SUMS, cells.counts @ terms
    exact = cells.exact & ~model.is_zero(cells)
    shared = sums | {
        "R": len(model.rows),
        "size": np.bincount(of_row, minlength=len(model.rows)),
        "C": len(counts),
        "counts": counts,
    }
    if model.family.name in BY_SCORES:
        slopes = 0 if model.family.signed else -cells.counts[exact] @ np.log(cells.lower[exact])
        edges = _edges(of_row, lower, upper, model)
        return shared | edges | {"family": 0, "lo": [], "hi": [], "log_link_slopes": slopes}
    inset = 0.5 * cells.discrete
    bins = {"family": family_codes()[model.family.name], "lo": lower + inset, "hi": upper - inset}
    unused = dict.fromkeys(["knots", "knot", "pattern", "left", "right"], np.empty(0))
    return shared | bins | unused | {"K": 0, "E": 0, "log_link_slopes": 0}


def _terms(
    model: Regression, pattern: Array, cell: Array
) -> tuple[tuple[Array, Array, Array], sparse.csr_array]:
    """Stan's rows, as patterns and bounds; and how each term's log probability follows from theirs.

    A term is one cell at one of Stan's patterns. It adds its bin, takes away the recordable range
    if that is cut, and adds its side of a hurdle.
    """
    cells, size = model.cells, len(model.rows)
    start, end = (limit[pattern] for limit in model.limits(model.rows))
    is_zero = model.is_zero(cells)[cell]
    is_cut = ((start > model.family.least) | (end < np.inf)) & ~is_zero
    bounds = np.clip([cells.lower[cell], cells.upper[cell]], start, end)
    bins = np.vstack([pattern, 0 * pattern, bounds])[:, ~is_zero]
    ranges = np.vstack([pattern, 0 * pattern + 1, start, end])[:, is_cut]
    # Cells that only an unused column tells apart are one row to Stan.
    rows, row = np.unique(np.hstack([bins, ranges]).T, axis=0, return_inverse=True)
    term = np.append(np.flatnonzero(~is_zero), np.flatnonzero(is_cut))
    signs = np.repeat([1.0, -1.0], [bins.shape[1], ranges.shape[1]])
    terms = sparse.csr_array((signs, (term, row.ravel())), (len(cell), len(rows)))
    if model.has_hurdle:
        terms = sparse.hstack([terms, _picking(pattern + size * ~is_zero, 2 * size)], "csr")
    return (rows[:, 0].astype(int), rows[:, 2], rows[:, 3]), terms


def _sums(latent: Latent, terms: sparse.csr_array, rows: Array) -> dict[str, Any]:
    """Each term also adds the log weights of its row's nodes."""
    data = latent.stan_input()
    weights = sum(_picking(nodes, len(data["place"])) for nodes in latent.stan_nodes[rows].T)
    matrix = sparse.hstack([terms, weights], "csr")
    return data | {
        "Z": matrix.nnz,
        "signs": matrix.data,
        "factors": matrix.indices + 1,
        "term_starts": matrix.indptr + 1,
    }


def _picking(columns: Array, width: int) -> sparse.csr_array:
    """A matrix with a single 1 in each row."""
    places = np.arange(len(columns)), columns
    return sparse.csr_array((np.ones(len(columns)), places), (len(columns), width))


@np.errstate(divide="ignore")
def _edges(pattern: Array, lower: Array, upper: Array, model: Regression) -> dict[str, Any]:
    """Neighbouring bins share an edge, which Stan then evaluates once."""
    ends, signed = np.append(lower, upper), model.family.signed
    ends = ends if signed else np.log(ends.clip(0))
    is_finite, places = np.isfinite(ends), np.zeros(len(ends), int)
    points = np.column_stack([np.tile(pattern, 2), ends])[is_finite]
    points, place = np.unique(points, axis=0, return_inverse=True)
    places[is_finite] = place.ravel() + 1
    knots = np.unique(points[:, 1])
    knots = model.curve.knots if model.curve and model.curve.knots.size else knots
    return {
        "E": len(points),
        "K": len(knots),
        "knots": knots,
        "knot": np.searchsorted((knots[1:] + knots[:-1]) / 2, points[:, 1], "right") + 1,
        "pattern": points[:, 0].astype(int) + 1,
        "left": places[: len(lower)],
        "right": places[len(lower) :],
    }
