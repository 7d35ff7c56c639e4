"""The fit of a regression: coefficients, groups, contrasts and predictions."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from binstan.arrays import Array
from binstan.distributions import parametric
from binstan.errors import InputError, did_you_mean
from binstan.families import Law
from binstan.models.regression.design import keys
from binstan.models.regression.fitting import undetermined
from binstan.models.regression.model import Regression
from binstan.models.run import Run
from binstan.options import FitOptions, validated
from binstan.results import explain
from binstan.results.estimates import COLUMNS, Estimate, as_frame
from binstan.results.group_checks import GroupChecks
from binstan.results.quantities import QUANTITY_OPTIONS, requested
from binstan.results.result import Fitted
from binstan.tables import Table

if TYPE_CHECKING:
    from xarray import DataTree

Rows = pd.DataFrame | Mapping[str, Any]
Columns = str | Sequence[str] | None
GROUPS_SHOWN = 30
PRIOR_DRIVEN = 0.45  # of the prior's sd; a prior cut in half by the data keeps 0.6


class RegressionFit(Fitted):
    kind = "regression"

    def __init__(
        self,
        table: Table,
        covariates: pd.DataFrame,
        options: FitOptions,
        model: Regression,
        draws: Array,  # the model's scalars, then its varying intercepts
        optimum: Array | None,
        run: Run,
    ) -> None:
        self.table, self.covariates, self.options, self.run = table, covariates, options, run
        self.model, self.draws, self.optimum = model, draws, optimum

    @property
    def title(self) -> str:
        formulas = f"~ {(self.options.formula or '1').strip('~ ')}"
        if self.options.spread:
            formulas += f", spread ~ {self.options.spread.strip('~ ')}"
        family = self.model.family.name.capitalize()
        return f"{family} regression {formulas}{explain.truncation(self.options)}"

    @property
    def priors(self) -> dict[str, str]:
        hidden = self.model.priors if self.run.method == "mle" else ()
        return {n: explain.belief(b) for n, b in self.model.beliefs.items() if n not in hidden}

    def estimates(self, prob: float | None = None) -> list[Estimate]:
        free = [name for name in self.model.beliefs if name in self.model.priors]
        return [self._of(name, self._column(name), prob) for name in free]

    def ratios(self, prob: float | None = None) -> pd.DataFrame:
        """exp(b): the factor on the mean, median or rate for one unit of each covariate."""
        if self.model.family.signed:
            raise InputError(
                "The normal's coefficients are differences, not ratios: see summary()."
            )
        names = [name for name in self.model.predictors[0].coefficients if name != "b[Intercept]"]
        return as_frame([self._of(n[2:-1], np.exp(self._column(n)), prob) for n in names])

    def intercepts(self, prob: float | None = None) -> pd.DataFrame:
        """Each group's varying intercept, as a departure from the whole."""
        return as_frame(self.intercept_estimates(prob))

    def intercept_estimates(self, prob: float | None = None) -> list[Estimate]:
        found, first = [], len(self.model.scalars)
        for name, factor in self.model.factors.items():
            values = self._all[:, first:][:, self.model.intercept_columns[name]]
            for level, column in zip(factor.levels, values.T, strict=True):
                found.append(self._of(f"u{name[2:-1]}={level}]", column, prob))
        return found

    def predict(self, rows: Rows, prob: float | None = None, **quantities: Any) -> pd.DataFrame:
        """Mean, median, sd, Gini and any quantity asked for, such as share_below=20000, by row.

        A group that was not in the data is drawn from the population of groups.
        """
        rows = self._checked(rows)
        found = [
            row
            | {"quantity": name}
            | {c: getattr(e, c) for c in ("estimate", "sd", "lower", "upper")}
            for row, values in zip(
                rows.to_dict("records"), self._quantities(rows, quantities), strict=True
            )
            for name, column in values.items()
            for e in [self._of(name, column, prob, diagnose=False)]
        ]
        return pd.DataFrame(found)

    def predict_values(self, rows: Rows) -> Array:
        """A new outcome for each row from each draw: (draws, rows)."""
        rng, cells = self.rng("predict"), self.model.cells
        with np.errstate(all="ignore"):
            values = [
                parametric(law, cells.start, cells.end).quantile(rng.random((len(self._all), 1)))
                for law in self._laws(self._checked(rows))
            ]
        return np.hstack(values)[: len(self.draws)]

    def groups(
        self, by: Columns = None, prob: float | None = None, **quantities: Any
    ) -> pd.DataFrame:
        """`predict` for each group, with other covariates at their mean or commonest value."""
        return self.predict(self.group_rows(by), prob, **quantities)

    def contrast(
        self,
        first: Mapping[str, Any],
        second: Mapping[str, Any],
        quantity: str = "mean",
        ratio: bool = False,
        prob: float | None = None,
        **quantities: Any,
    ) -> Estimate:
        """The first's quantity less (or over) the second's. Covariates left out are typical."""
        for name in sorted((first.keys() | second.keys()) - set(self.covariates)):
            self.grouping(name)
        rows = pd.DataFrame([self.typical | dict(first), self.typical | dict(second)])
        a, b = self._quantities(self._checked(rows), quantities)
        if quantity not in a:
            raise InputError(f"The quantities are {', '.join(a)}.{did_you_mean(quantity, a)}")
        with np.errstate(all="ignore"):
            values = a[quantity] / b[quantity] if ratio else a[quantity] - b[quantity]
        return self._of(f"{quantity} {'ratio' if ratio else 'difference'}", values, prob)

    def check(self, by: Columns = None) -> GroupChecks:
        """Observed against expected counts in each group, with p-values."""
        return self._check if by is None else GroupChecks.of(self, self.grouping(by))

    def rows(self) -> list[tuple[Any, ...]]:
        """The coefficients, then each group's quantities."""
        prefix = f"{self.table.name}: " if self.table.name else ""
        return super().rows() + [
            (prefix + group, e.quantity, *(getattr(e, c) for c in COLUMNS), self.status)
            for group, estimates in self.group_estimates.items()
            for e in estimates
        ]

    def body(self) -> str:
        groups = self.group_estimates
        if not groups:
            return super().body()
        shown = {
            group: {e.quantity: e.with_interval for e in estimates if e.quantity != "sd"}
            for group, estimates in list(groups.items())[:GROUPS_SHOWN]
        }
        held = [name for name in self.covariates if name not in self.grouping(None)]
        heading = f"By {', '.join(self.grouping(None))}"
        heading += f", at typical values of {', '.join(held)}" if held else ""
        more = len(groups) - len(shown)
        rest = [f"and {more:,} more: see --format csv"] if more else []
        table = pd.DataFrame.from_dict(shown, orient="index").to_string()
        return "\n".join([super().body(), "", heading, table, *rest])

    @cached_property
    def group_estimates(self) -> dict[str, list[Estimate]]:
        """The quantities of `groups()`, by each group's key; empty where there are no groups."""
        columns = self.grouping(None)
        if not columns:
            return {}
        rows = self.group_rows()
        return {
            key: [self._of(name, draws, None, diagnose=False) for name, draws in values.items()]
            for key, values in zip(keys(rows, columns), self._quantities(rows, {}), strict=True)
        }

    @cached_property
    def typical(self) -> dict[str, Any]:
        """Each covariate's mean, or for categories and groups the commonest."""
        patterns, sizes = self.model.patterns, pd.Series(self.model.sizes)
        return {
            name: sizes.groupby(column, observed=True).sum().idxmax()
            if name in self.categorical
            else float(np.average(column, weights=sizes))
            for name, column in patterns.items()
        }

    @cached_property
    def categorical(self) -> list[str]:
        """Covariates that are groups, text, or numbers that the formula takes as categories."""
        grouped = {column for factor in self.model.factors.values() for column in factor.columns}
        terms = "".join(self.model.coefficients)
        return [
            str(name)
            for name, column in self.model.patterns.items()
            if name in grouped or column.dtype.kind not in "iuf" or f"C({name}" in terms
        ]

    def grouping(self, by: Columns) -> list[str]:
        """By default the columns of the varying intercepts, or else the categorical ones."""
        if by is None:
            factors = self.model.factors.values()
            return list(dict.fromkeys(c for f in factors for c in f.columns)) or self.categorical
        columns = [by] if isinstance(by, str) else list(by)
        for name in sorted(set(columns) - set(self.covariates)):
            known = list(self.covariates)
            raise InputError(f"{name!r} is not a covariate of this fit: {', '.join(known)}.")
        return columns

    def group_rows(self, by: Columns = None) -> pd.DataFrame:
        """One row a group. A covariate that is constant within groups keeps each group's value."""
        columns, patterns = self.grouping(by), self.model.patterns
        if not columns:
            return pd.DataFrame([self.typical])
        grouped = patterns.groupby(columns, observed=True)
        varying = [name for name in patterns if grouped[name].nunique().max() > 1]
        rows = grouped.head(1).sort_values(columns).reset_index(drop=True)
        rows = rows.assign(**{name: self.typical[name] for name in varying})
        return rows[[*columns, *(name for name in rows if name not in columns)]]

    @property
    def misfit(self) -> bool:
        return self._check.misfit

    @cached_property
    def undetermined(self) -> str:
        free = sum(name in self.model.priors for name in self.model.slots)
        names = undetermined(self.model, self.draws, PRIOR_DRIVEN)
        if not self.model.pooled.determines(free + len(self.model.predictors)):
            names = ["the family's parameters"]
        return f"The data cannot determine {', '.join(names)}: the priors decide." if names else ""

    @property
    def remarks(self) -> list[str]:
        family = self.model.family
        scales = {
            "normal": "the mean",
            "binomial": "the log odds",
            "pareto": "minus the log of the shape",
        }
        scale = scales.get(family.name, "the log scale, so exp(b) is a ratio of means")
        if family.name.startswith("zi-") or not family.discrete and family.name not in scales:
            scale += "" if family.discrete else " and of medians"
        return [self._check.sentence(), f"Coefficients b act on {scale}."]

    def law(self, rows: pd.DataFrame, draws: Array) -> Law:
        """With parameters of shape (draws, rows). Unseen groups get the intercept zero."""
        return self.model.law(*self._linear(rows, draws))

    @np.errstate(all="ignore")
    def pointwise(self, rows: Array) -> Array:
        bins = self.model.cells.of_rows(rows)
        law = self.law(self.covariates.iloc[rows], self.draws)
        return self.model.log_probs(law, bins.lower, bins.upper)

    def build_idata(self) -> "DataTree":
        from binstan.results.regression_idata import regression_idata

        return regression_idata(self)

    @cached_property
    def _check(self) -> GroupChecks:
        return GroupChecks.of(self, self.grouping(None))

    @cached_property
    def _all(self) -> Array:
        """The draws, and after them the optimum if it is the estimate."""
        return self.draws if self.optimum is None else np.vstack([self.draws, self.optimum])

    def _column(self, name: str) -> Array:
        return self._all[:, self.model.scalars.index(name)]

    def _of(self, name: str, values: Array, prob: float | None, diagnose: bool = True) -> Estimate:
        draws, optimum = values[: len(self.draws)], None if self.optimum is None else values[-1]
        if diagnose:
            return self._estimate(name, draws, prob, optimum)
        return Estimate.of(name, draws, prob or self.options.prob, optimum)

    def _checked(self, rows: Rows) -> pd.DataFrame:
        if not isinstance(rows, pd.DataFrame):
            single = all(np.ndim(value) == 0 for value in rows.values())
            rows = pd.DataFrame([rows] if single else rows)
        for name in self.covariates:
            if name not in rows:
                raise InputError(f"The new rows need the column {name!r}.")
            for label in rows.index[rows[name].isna()][:1]:
                raise InputError(
                    f"New row {label} has no {name!r}. Fill it in, or leave the row out."
                )
        return rows.reset_index(drop=True)

    def _linear(self, rows: pd.DataFrame, draws: Array) -> tuple[list[Array], Array, Array]:
        model = self.model
        matrix, offsets = model.design(rows)
        slots, coefficients = len(model.slots), len(model.coefficients)
        effects = np.hstack(
            [draws[:, slots : slots + coefficients], draws[:, len(model.scalars) :]]
        )
        location, spread = np.split((matrix @ effects.T).T + offsets, 2, axis=1)
        return list(draws.T[:slots, :, None]), location, spread

    def _laws(self, rows: pd.DataFrame) -> list[Law]:
        """One for each row."""
        theta, *etas = self._linear(rows, self._all)
        for predictor, eta in zip(self.model.predictors, etas, strict=False):
            for name, factor in predictor.factors.items():
                levels = keys(rows, factor.columns)
                for row in np.flatnonzero(factor.codes(rows) < 0):
                    noise = self.rng(f"{name} {levels[row]}").standard_normal(len(self.draws))
                    eta[: len(noise), row] += self._column(name)[: len(noise)] * noise
        return [
            self.model.law(theta, a[:, None], b[:, None])
            for a, b in zip(*(e.T for e in etas), strict=True)
        ]

    @np.errstate(all="ignore")
    def _quantities(self, rows: pd.DataFrame, extra: dict[str, Any]) -> list[dict[str, Array]]:
        for name in sorted(extra.keys() - set(QUANTITY_OPTIONS)):
            raise InputError(f"{name!r} is no quantity. They are {', '.join(QUANTITY_OPTIONS)}.")
        cells = self.model.cells
        wanted = requested(validated(FitOptions, self.options.model_dump() | extra), cells)
        distributions = (parametric(law, cells.start, cells.end) for law in self._laws(rows))
        return [{name: f(d)[:, 0] for name, f in wanted.items()} for d in distributions]
