"""A regression as a Model: stan/models/regression.stan, and what its draws mean."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from binstan import engine
from binstan.common.arrays import Array, Draws
from binstan.common.errors import InputError, OptionError
from binstan.common.notes import Note
from binstan.common.options import Method, ModelOptions
from binstan.common.spelling import option
from binstan.families import Prior, family_named, priors
from binstan.models.base import Description, Input, Model, Variables, needs_family_for_tails
from binstan.models.regression.curvature import whitening
from binstan.models.regression.curve import Curve
from binstan.models.regression.linear import Regression
from binstan.models.regression.population import Population, similar_rows
from binstan.models.regression.predictions import Predictions
from binstan.models.regression.stan_input import stan_input
from binstan.models.support import require_no_hurdle, truncation
from binstan.tables import Cells
from binstan.tables.bins import Bins
from binstan.tables.survey import Survey

MOST_IN_OPEN_BRACKET = 0.6  # of a predictor; beyond it, the other brackets show only a tail
PRIOR_DRIVEN = 0.45  # of the prior's sd; a prior cut in half by the data keeps 0.6
MANY_CELLS, FEW_GROUPS, MANY_GROUPS = 500, 60, 400
VAGUE_SD = 0.1  # a group sd whose log is known less well has a long tail towards zero
NOT_RATIOS = {
    "normal": "the mean",
    "binomial": "the log odds",
    "pareto": "minus the log of the shape",
}
# The summary that stays proportional to the location while the spread changes.
STEADY = dict.fromkeys(["lognormal", "loglogistic", "curve"], "medians")
STEADY |= dict.fromkeys(["gamma", "negbin"], "means")


@dataclass(eq=False)
class RegressionModel(Model):
    """Its draws are `values`: the regression's scalars, then its groups' values."""

    regression: Regression
    covariates: pd.DataFrame  # of each row of the table
    options: ModelOptions
    name = "regression"

    def __post_init__(self) -> None:
        self.bins = self.regression.cells
        self.covariates = self.covariates[list(self.regression.patterns)].reset_index(drop=True)

    @classmethod
    def of(cls, cells: Cells, options: ModelOptions) -> Self:
        if (options.family and options.flexible) or (options.components or 1) > 1:
            raise OptionError(
                f"A regression takes no {option('flexible', True)} or {option('components')}. For "
                f"a free shape, leave out {option('family')} too."
            )
        table = cells.table
        if table.mean is not None or table.bin_means is not None:
            raise InputError(
                f"A regression takes no {option('mean')} or {option('bin_means')}. Leave them out."
            )
        family = family_named(options.family) if options.family else Curve.of(table, options)
        return cls(Regression(table, cells.covariates, family, options), cells.covariates, options)

    @property
    def title(self) -> str:
        formulas = f"~ {(self.options.formula or '1').strip('~ ')}"
        for name, formula in [("spread", self.options.spread), ("zero", self.options.zero)]:
            formulas += f", {name} ~ {formula.strip('~ ')}" if formula else ""
        family = self.regression.family
        limits = truncation(self.options, family.constant)
        return f"{family.name.capitalize()} regression {formulas}{limits}"

    @property
    def _is_small(self) -> bool:
        """Whether the covariance of all its parameters can be learned from draws."""
        return len(self.regression.intercept_factor) < FEW_GROUPS

    @property
    def _nuts(self) -> engine.Nuts:
        """Much data leaves z near a standard normal, so that only the step size needs adapting."""
        if self.regression.latent:  # its ends trade off against the slope, which z does not know
            return engine.Nuts(400, 0.85, "dense_e" if self._is_small else "diag_e", digits=12)
        if len(self.bins) < MANY_CELLS:
            return engine.Nuts(warmup=400, adapt_delta=0.9, digits=12)
        if self.regression.factors and self._whitening["hyper_scale"].max(initial=0) > VAGUE_SD:
            return engine.Nuts(warmup=300, adapt_delta=0.85, digits=12)
        # A few long steps cross the posterior; among very many groups, short ones cost no more.
        accepted = 0.8 if len(self.regression.intercept_factor) > MANY_GROUPS else 0.65
        return engine.Nuts(warmup=75, adapt_delta=accepted, digits=12, metric="unit_e")

    def task(self, method: Method) -> engine.Task:
        use_prior = method != "mle"
        if self.regression.factors and not use_prior:
            raise OptionError(
                f"{option('method', 'mle')} has no prior to pool groups with. Use nuts, or write "
                "the grouping column as an ordinary term."
            )
        if self.regression.curve and not use_prior:
            raise OptionError(
                f"{option('method', 'mle')} has no prior to keep the curve smooth. Use map, or "
                f"name a {option('family')}."
            )
        if self.regression.curve and self.bins.exact.any() and method in ("map", "laplace"):
            raise OptionError(
                f"The curve's density has corners, so exact values give {option('method', method)} "
                f"no curvature to work with. Use nuts, or name a {option('family')}."
            )
        whitened = self._whitening if use_prior else whitening(self.regression, use_prior)
        return engine.Task(
            engine.builtin(self.name),
            stan_input(self.regression) | whitened | {"use_prior": int(use_prior)},
            {"z": np.zeros((1, 1))},
            self._nuts,
            suits_importance=bool(self.regression.latent and self._is_small),
            kept=lambda output: {"values": output["values"]},
            runs_away=lambda draws: not use_prior and bool(self._vague_coefficients(draws, 2.0)),
            parameters=self._free_parameters,
        )

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        regression, texts = self.regression, priors.as_texts(self._shown_settings, use_prior)
        texts |= dict.fromkeys(regression.correlations, "~ lkj_corr(2)")
        return Description(
            self.title,
            priors=texts | ({"curve": "~ Gaussian process"} if regression.curve else {}),
            notes=self._notes(),
            weights={regression.family.name: 1.0},
            free_parameters=self._free_parameters,
            undetermined=self._undetermined(draws),
        )

    def parameters(self, draws: Draws) -> Draws:
        regression = self.regression
        free = [name for name in self._shown_settings if name in regression.priors]
        names = [*free, *regression.correlations]
        return {name: draws["values"][:, regression.scalars.index(name)] for name in names}

    def variables(self, draws: Draws) -> Variables:
        """ArviZ takes brackets for coordinates, so b[age] is the variable b at the term age."""
        regression = self.regression
        found: Variables = {}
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
            label = f"u{name[2:-1]}".replace("[", "_", 1).replace("|", "_by_")
            label = label.replace("[", "_").replace("]", "")
            found[label] = intercepts[:, regression.intercept_columns[name]], coords
        return found

    def distribution(self, draws: Draws) -> Population:
        """Of the whole population: the sample's rows, with their weights."""
        return self._population(Predictions(self.regression, draws["values"]))

    def untruncated(self, draws: Draws) -> Population:
        """Of the sample's rows, had none of them been truncated."""
        return self._population(self.predictions(draws["values"], untruncated=True))

    def predictions(self, values: Array, untruncated: bool = False) -> Predictions:
        if untruncated:
            if self.regression.curve:
                raise needs_family_for_tails()
            require_no_hurdle(self.regression.has_hurdle)
        return Predictions(self.regression, values, untruncated)

    def log_probs(self, draws: Draws, bins: Bins) -> Array:
        predictions = Predictions(self.regression, draws["values"])
        return predictions.of_patterns(self._patterns_of(bins.rows)).log_prob(
            bins.lower, bins.upper
        )

    def log_likelihoods(self, draws: Draws, bins: Bins) -> Array:
        """Of each cell as it was fitted: its bin, and the brackets of its predictors too."""
        log_p, regression = self.log_probs(draws, bins), self.regression
        if not regression.latent:
            return log_p
        latent = draws["values"][:, regression.latent_columns]
        return np.asarray(log_p + regression.latent.log_probs(latent, self._patterns_of(bins.rows)))

    def plausible_values(self, draws: Draws, bins: Bins, levels: Array) -> Array:
        predictions = Predictions(self.regression, draws["values"])
        outcome = predictions.of_patterns(self._patterns_of(bins.rows))
        return outcome.inside(bins.lower, bins.upper, levels)

    def partition(self, draws: Draws) -> None:
        """Each group has its own; see results/group_checks.py."""

    def log_prior(self, draws: Draws) -> Array:
        """Of the scalars: the groups' values follow their sds (Kallioinen and others, 2024)."""
        regression, values = self.regression, draws["values"]
        total = np.zeros(len(values))
        for name, prior in regression.priors.items():
            total += prior.log_density(values[:, regression.scalars.index(name)])
        for bracket in regression.brackets:
            total += np.linalg.slogdet(regression.correlation_matrices(values, bracket))[1]
        if regression.latent:
            total += regression.latent.log_prior(values[:, regression.latent_columns])
        return total

    @property
    def _free_parameters(self) -> int | None:
        """None for pooled groups, the curve or latent values: none is a number of parameters."""
        regression = self.regression
        is_shrunk = regression.factors or regression.curve or regression.latent
        return None if is_shrunk else len(regression.priors)

    def prior_draws(self, rng: np.random.Generator, size: int) -> Draws:
        """Of the scalars alone."""
        regression = self.regression
        values = np.zeros((size, len(regression.scalars)))
        for name, prior in regression.priors.items():
            values[:, regression.scalars.index(name)] = prior.quantile(rng.random(size))
        for name, (term, _) in regression.correlations.items():
            shape = 1 + len(next(b for b in regression.brackets if term in b)) / 2
            values[:, regression.scalars.index(name)] = 2 * rng.beta(shape, shape, size) - 1
        return {"values": values}

    def _undetermined(self, draws: Draws) -> str:
        regression = self.regression
        if regression.latent and regression.latent.separated:
            covariates = ", ".join(sorted(regression.latent.separated))
            return (
                f"The data cannot tell the effect of {covariates} from that of a bracketed "
                "predictor, since it varies only in the end brackets: the priors decide. Leave it "
                "out, or take the brackets as categories."
            )
        for probit in regression.latent.probits if regression.latent else ():
            if (share := probit.brackets.open_share) > MOST_IN_OPEN_BRACKET:
                return (
                    f"An open bracket holds {share:.0%} of {probit.brackets.name}, so the priors "
                    "decide its spread, and with it the slope. Give the bracket an end in its "
                    "label, or take the brackets as categories."
                )
        free = sum(
            name in regression.priors for name in regression.slots if name in self._shown_settings
        )
        names = self._vague_coefficients(draws, PRIOR_DRIVEN)
        if not regression.pooled.determines(free + len(regression.predictors)):
            names = ["the family's parameters"]
        return f"The data cannot determine {', '.join(names)}: the priors decide." if names else ""

    def has_cluster_effects(self, survey: Survey) -> bool:
        if survey.cluster is None:
            return False
        patterns = self._patterns_of(survey.row)
        groups = (
            f.codes(self.regression.patterns)[patterns] for f in self.regression.factors.values()
        )
        return any(pd.Series(survey.cluster).groupby(x).nunique().median() <= 1 for x in groups)

    def _notes(self) -> list[Note]:
        family = self.regression.family
        ratios = "means" if family.discrete else "means and of medians"
        if self.options.spread:
            ratios = STEADY.get(family.name, f"values of {family.location}")
        scale = NOT_RATIOS.get(family.name, f"the log scale, so exp(b) is a ratio of {ratios}")
        if self.regression.curve and family.signed:
            scale = "the median"
        steps = {
            "rounding to counts": self.regression.curve and family.discrete,
            "the hurdle at zero": self.regression.has_hurdle,
            "truncation": truncation(self.options, family.constant),
        }
        before = " and ".join(step for step, is_taken in steps.items() if is_taken)
        texts = [f"Coefficients b act on {scale}{f', before {before}' * bool(before)}."]
        if self.regression.predictors[-1].suffix == "_zero":
            zero = "a zero" if self.regression.has_hurdle else "an extra zero"
            texts.append(f"Coefficients b_zero act on the log odds of {zero}.")
        if self.regression.curve and not (self.options.discrete or self.options.continuous):
            taken, other = (
                ("counts", "continuous") if family.discrete else ("continuous", "discrete")
            )
            texts.append(f"The values were taken as {taken}; {option(other, True)} overrides that.")
        for probit in self.regression.latent.probits if self.regression.latent else ():
            texts.append(
                f"The value of {probit.brackets.name} is latent inside its bracket, given the "
                f"other covariates. It was taken as {probit.brackets.support}."
            )
        return [Note("model", text) for text in texts]

    def state(self) -> dict[str, Any]:
        designs = [predictor.design.state() for predictor in self.regression.predictors]
        state = {"settings": priors.to_plain(self.regression.settings), "designs": designs}
        curve, latent = self.regression.curve, self.regression.latent
        state |= {"latent": latent.state()} if latent else {}
        return state | ({"curve": asdict(curve)} if curve else {})

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self:
        assert isinstance(data, Cells)
        family = family_named(options.family) if options.family else Curve.from_dict(state["curve"])
        saved = state["designs"], state.get("latent")
        regression = Regression(data.table, data.covariates, family, options, *saved)
        regression.settings = priors.from_plain(state["settings"])
        return cls(regression, data.covariates, options)

    @cached_property
    def _whitening(self) -> dict[str, Any]:
        return whitening(self.regression, use_prior=True)

    @property
    def _shown_settings(self) -> dict[str, Prior | float]:
        """Without the curve's terms, which mean nothing one by one."""
        hidden = self.regression.curve.terms if self.regression.curve else []
        return {name: x for name, x in self.regression.settings.items() if name not in hidden}

    def _population(self, predictions: Predictions) -> Population:
        rows = self.regression.rows
        return Population.of(predictions, rows, similar_rows(predictions, rows))

    def _patterns_of(self, rows: Array) -> Array:
        """Of these rows of the table."""
        return np.asarray(self.regression.pattern[self.bins.positions(rows)])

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
