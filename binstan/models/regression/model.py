"""A regression as a Model: stan/models/regression.stan, and what its draws mean."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from binstan import engine
from binstan.arrays import Array, Draws
from binstan.bins import Bins
from binstan.errors import InputError, OptionError
from binstan.families import family_named, priors
from binstan.models.base import Input, Model, Tuning
from binstan.models.regression.curvature import whitening
from binstan.models.regression.linear import Regression
from binstan.models.regression.predictions import Predictions
from binstan.models.support import truncation
from binstan.notes import Note
from binstan.options import Method, ModelOptions
from binstan.spelling import option
from binstan.tables import Cells

PRIOR_DRIVEN = 0.45  # of the prior's sd; a prior cut in half by the data keeps 0.6
NOT_RATIOS = {
    "normal": "the mean",
    "binomial": "the log odds",
    "pareto": "minus the log of the shape",
}
# The summary that stays proportional to the location while the spread changes.
STEADY = {"lognormal": "medians", "loglogistic": "medians", "gamma": "means", "negbin": "means"}


@dataclass(eq=False)
class RegressionModel(Model):
    """Its draws are `values`: the regression's scalars, then its varying intercepts."""

    regression: Regression
    covariates: pd.DataFrame  # of each row of the table
    options: ModelOptions
    name = "regression"
    kind = "regression"
    tuning = Tuning(warmup=400, adapt_delta=0.9)

    def __post_init__(self) -> None:
        self.bins = self.regression.cells
        self.covariates = self.covariates[list(self.regression.patterns)].reset_index(drop=True)

    @classmethod
    def of(cls, cells: Cells, options: ModelOptions) -> Self:
        if options.family is None or options.flexible or (options.components or 1) > 1:
            raise OptionError(
                f"A formula needs a named {option('family')}, without {option('flexible', True)}."
            )
        if cells.table.mean is not None or cells.table.bin_means is not None:
            raise InputError(
                f"A regression takes no {option('mean')} or {option('bin_means')}. Leave them out."
            )
        family = family_named(options.family)
        return cls(
            Regression(cells.table, cells.covariates, family, options), cells.covariates, options
        )

    @property
    def title(self) -> str:
        formulas = f"~ {(self.options.formula or '1').strip('~ ')}"
        if self.options.spread:
            formulas += f", spread ~ {self.options.spread.strip('~ ')}"
        family = self.regression.family
        limits = truncation(self.options, family.constant)
        return f"{family.name.capitalize()} regression {formulas}{limits}"

    def program(self) -> engine.Program:
        return engine.builtin(self.name)

    def stan_data(self, method: Method) -> dict[str, Any]:
        use_prior = method != "mle"
        if self.regression.factors and not use_prior:
            raise OptionError(
                f"{option('method', 'mle')} has no prior to pool groups with. Use nuts, or write "
                "the grouping column as an ordinary term."
            )
        whitened = whitening(self.regression, use_prior)
        return self.regression.stan_data() | whitened | {"use_prior": int(use_prior)}

    def kept(self, output: Draws) -> Draws:
        return {"values": output["values"]}

    def parameters(self, draws: Draws) -> Draws:
        regression = self.regression
        free = [name for name in regression.settings if name in regression.priors]
        return {name: draws["values"][:, regression.scalars.index(name)] for name in free}

    def variables(self, draws: Draws) -> dict[str, tuple[Array, dict[str, Any]]]:
        """ArviZ takes brackets for coordinates, so b[age] is the variable b at the term age."""
        regression = self.regression
        found: dict[str, tuple[Array, dict[str, Any]]] = {}
        vectors: dict[str, Draws] = {}
        for name, values in self.parameters(draws).items():
            vector, bracket, term = name.partition("[")
            if bracket:
                vectors.setdefault(vector, {})[term[:-1]] = values
            else:
                found[name] = values, {}
        for vector, terms in vectors.items():
            found[vector] = np.column_stack([*terms.values()]), {f"{vector}_term": [*terms]}
        intercepts = draws["values"][:, len(regression.scalars) :]
        for name, factor in regression.factors.items() if intercepts.size else ():
            coords = {f"{factor.name}_level": list(factor.levels)}
            label = f"u{name[2:-1]}".replace("[", "_", 1)
            found[label] = intercepts[:, regression.intercept_columns[name]], coords
        return found

    def log_probs(self, draws: Draws, bins: Bins) -> Array:
        law = Predictions(self.regression, draws["values"]).law(self.covariates.iloc[bins.rows])
        return self.regression.log_probs(law, bins.lower, bins.upper)

    def partition(self, draws: Draws) -> None:
        """Each group has its own; see results/group_checks.py."""

    def prior_texts(self, use_prior: bool) -> dict[str, str]:
        return priors.as_texts(self.regression.settings, use_prior)

    def prior_draws(self, rng: np.random.Generator, size: int) -> Draws:
        """Of the scalars alone."""
        regression = self.regression
        values = np.zeros((size, len(regression.scalars)))
        for name, prior in regression.priors.items():
            values[:, regression.scalars.index(name)] = prior.quantile(rng.random(size))
        return {"values": values}

    def undetermined(self, draws: Draws) -> str:
        regression = self.regression
        free = sum(name in regression.priors for name in regression.slots)
        names = self._vague_coefficients(draws, PRIOR_DRIVEN)
        if not regression.pooled.determines(free + len(regression.predictors)):
            names = ["the family's parameters"]
        return f"The data cannot determine {', '.join(names)}: the priors decide." if names else ""

    def runs_away(self, draws: Draws, use_prior: bool) -> bool:
        return not use_prior and bool(self._vague_coefficients(draws, 2.0))

    def notes(self, draws: Draws) -> list[Note]:
        family = self.regression.family
        ratios = "means" if family.discrete else "means and of medians"
        if self.options.spread:
            ratios = STEADY.get(family.name, f"values of {family.location}")
        scale = NOT_RATIOS.get(family.name, f"the log scale, so exp(b) is a ratio of {ratios}")
        truncated = bool(truncation(self.options, family.constant))
        return [Note("model", f"Coefficients b act on {scale}{', before truncation' * truncated}.")]

    def weights(self, draws: Draws) -> dict[str, float]:
        return {self.regression.family.name: 1.0}

    def state(self) -> dict[str, Any]:
        designs = [predictor.design.state() for predictor in self.regression.predictors]
        return {"settings": priors.to_plain(self.regression.settings), "designs": designs}

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self:
        assert isinstance(data, Cells)
        family = family_named(str(options.family))
        regression = Regression(data.table, data.covariates, family, options, state["designs"])
        regression.settings = priors.from_plain(state["settings"])
        return cls(regression, data.covariates, options)

    def _vague_coefficients(self, draws: Draws, ratio: float) -> list[str]:
        """Those in a combination whose sd is over this part of its sd under the default priors.

        One at a time would miss a reference category, on which all other categories' priors bear.
        """
        regression, names = self.regression, self.regression.coefficients
        widths = [regression.defaults[name].prior.arguments[1] for name in names]
        scaled = draws["values"][:, regression.effect_columns[: len(names)]] / widths
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(scaled.T)))
        parts = (directions[:, variances > ratio**2] ** 2).sum(1)
        return [name for name, part in zip(names, parts, strict=True) if part > 0.1 * parts.max()]
