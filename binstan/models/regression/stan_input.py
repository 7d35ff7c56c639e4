"""A regression as the data of stan/models/regression.stan."""

from typing import Any

import numpy as np

from binstan.common.arrays import Array
from binstan.families.priors import REAL, stan_row
from binstan.models.family import family_codes
from binstan.models.regression.curve import Curve
from binstan.models.regression.linear import Regression

BY_SCORES = ("normal", "lognormal", "curve")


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
    """Each pattern's rows. Truncation adds the recordable range, with minus the pattern's count."""
    cells, size, is_zero = model.cells, len(model.patterns), model.is_zero(model.cells)
    start, end = model.limits(model.patterns)
    zeros = np.bincount(model.pattern, cells.counts * is_zero)
    others = np.bincount(model.pattern, cells.counts * ~is_zero)
    bounds = np.clip([cells.lower, cells.upper], start[model.pattern], end[model.pattern])
    is_cut = ((start > model.family.least) | (end < np.inf)) & (others > 0)
    rows = np.hstack(
        [
            np.vstack([model.pattern, np.zeros(len(cells)), bounds, cells.counts])[:, ~is_zero],
            np.array([np.arange(size), np.ones(size), start, end, -others])[:, is_cut],
        ]
    )
    # Cells that only an unused column tells apart are one row to Stan.
    distinct, same = np.unique(rows[:4].T, axis=0, return_inverse=True)
    pattern, (lower, upper) = distinct[:, 0].astype(int), distinct.T[2:]
    counts, inset = np.bincount(same.ravel(), rows[4]), 0.5 * cells.discrete
    shared = {
        "R": size,
        "size": np.bincount(pattern, minlength=size),
        "counts": counts,
        "zeros": zeros if model.has_hurdle else [],
        "others": others if model.has_hurdle else [],
    }
    if model.family.name in BY_SCORES:
        edges = _edges(pattern, lower, upper, counts, model)
        return shared | edges | {"family": 0, "lo": [], "hi": []}
    bins = {"family": family_codes()[model.family.name], "lo": lower + inset, "hi": upper - inset}
    unused = dict.fromkeys(["knots", "knot", "pattern", "left", "right"], np.empty(0))
    return shared | bins | unused | {"K": 0, "E": 0, "log_link_slopes": 0}


@np.errstate(divide="ignore")
def _edges(
    pattern: Array, lower: Array, upper: Array, counts: Array, model: Regression
) -> dict[str, Any]:
    """Neighbouring bins share an edge, which Stan then evaluates once."""
    ends, signed = np.append(lower, upper), model.family.signed
    ends = ends if signed else np.log(ends.clip(0))
    is_finite, places = np.isfinite(ends), np.zeros(len(ends), int)
    points = np.column_stack([np.tile(pattern, 2), ends])[is_finite]
    points, place = np.unique(points, axis=0, return_inverse=True)
    places[is_finite] = place.ravel() + 1
    exact, knots = lower == upper, np.unique(points[:, 1])
    knots = model.curve.knots if model.curve and model.curve.knots.size else knots
    return {
        "E": len(points),
        "K": len(knots),
        "knots": knots,
        "knot": np.searchsorted((knots[1:] + knots[:-1]) / 2, points[:, 1], "right") + 1,
        "pattern": points[:, 0].astype(int) + 1,
        "left": places[: len(lower)],
        "right": places[len(lower) :],
        "log_link_slopes": 0 if signed else -counts[exact] @ np.log(lower[exact]),
    }
