"""Run a regression."""

import numpy as np

from binstan import engine
from binstan.arrays import Array
from binstan.errors import FitError, InputError
from binstan.models.methods import run_program
from binstan.models.regression.curvature import whitening
from binstan.models.regression.model import Regression
from binstan.models.run import Run, generator
from binstan.options import FitOptions

NO_MAXIMUM = (
    "The likelihood has no maximum: an effect runs off to infinity, as when all of one category "
    "lie in an end bin. Merge categories, or use --method nuts."
)


def fit_regression(
    model: Regression, options: FitOptions, key: str
) -> tuple[Array, Array | None, Run]:
    """Draws of the scalars and then the varying intercepts, their optimum, and the record."""
    use_prior = options.method != "mle"
    if model.factors and not use_prior:
        raise InputError(
            "--method mle has no prior to pool groups with. Use nuts, or write the grouping "
            "column as an ordinary term."
        )
    data = model.stan_data() | whitening(model, use_prior) | {"use_prior": int(use_prior)}
    inits = {"z": np.zeros(data["F"] + data["U"] + data["FT"])}
    program, rng = engine.builtin("regression"), generator(options.seed, key)
    try:
        draws, optimum, run = run_program(program, data, options, rng, warmup=400, inits=inits)
    except FitError as error:
        if use_prior or "no peak" not in str(error):
            raise
        raise InputError(NO_MAXIMUM) from None

    def joined(values: dict[str, Array]) -> Array:
        parts = [values[name] for name in ("scalars", "intercepts") if name in values]
        return np.concatenate(parts, axis=-1).reshape(-1, len(model.scalars) + data["U"])

    if not use_prior and vague_coefficients(model, joined(draws), 2.0):
        raise InputError(NO_MAXIMUM)
    return joined(draws), joined(optimum) if optimum else None, run


def vague_coefficients(model: Regression, draws: Array, ratio: float) -> list[str]:
    """Those in a combination whose sd is over this part of its sd under the default priors.

    One at a time would miss a reference category, on which all other categories' priors bear.
    """
    names = model.coefficients
    widths = [model.defaults[name].prior.arguments[1] for name in names]
    scaled = draws[:, model.effect_columns[: len(names)]] / widths
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(scaled.T)))
    parts = (directions[:, variances > ratio**2] ** 2).sum(1)
    return [name for name, part in zip(names, parts, strict=True) if part > 0.1 * parts.max()]
