"""The fit of a regression: coefficients, groups, contrasts and predictions."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from binstan.arrays import Array
from binstan.distributions import Distribution
from binstan.errors import InputError, did_you_mean
from binstan.models.regression.design import keys
from binstan.models.regression.model import Regression
from binstan.models.run import Run
from binstan.options import FitOptions, validated
from binstan.results import explain, regression_notes
from binstan.results.estimates import COLUMNS, Estimate, as_frame
from binstan.results.group_checks import GroupChecks
from binstan.results.predictions import Predictions
from binstan.results.profiles import Columns, Profiles, Rows
from binstan.results.quantities import QUANTITY_OPTIONS, extras, requested
from binstan.results.result import Fitted
from binstan.tables import Table

if TYPE_CHECKING:
    from xarray import DataTree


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
        self.table, self.options, self.run = table, options, run
        # With an index that Parquet stores, or a frame of no columns would lose its rows there.
        self.covariates = covariates[list(model.patterns)].set_axis(np.arange(len(covariates)))
        self.model, self.draws, self.optimum = model, draws, optimum
        self.profiles = Profiles(model)

    @property
    def title(self) -> str:
        formulas = f"~ {(self.options.formula or '1').strip('~ ')}"
        if self.options.spread:
            formulas += f", spread ~ {self.options.spread.strip('~ ')}"
        family = self.model.family.name.capitalize()
        truncation = explain.truncation(self.options, self.model.family.constant)
        return f"{family} regression {formulas}{truncation}"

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
        rows, found = self.profiles.checked(rows), []
        for position, values in enumerate(self._quantities(rows, quantities)):
            estimates = [self._of(name, x, prob, diagnose=False) for name, x in values.items()]
            found += [(position, e.quantity, e.estimate, e.sd, e.lower, e.upper) for e in estimates]
        frame = pd.DataFrame(found, columns=["row", "quantity", *COLUMNS[:4]]).set_index("row")
        rows = rows.rename(columns={name: f"{name}_given" for name in frame})
        return rows.join(frame).reset_index(drop=True)

    @np.errstate(all="ignore")
    def predict_values(self, rows: Rows) -> Array:
        """A new outcome for each row from each draw: (draws, rows)."""
        rng, each = self.rng("predict"), self._distributions(self.profiles.checked(rows))
        values = [one.quantile(rng.random((len(self._all), 1))) for one in each]
        return np.hstack(values)[: len(self.draws)]

    def groups(
        self, by: Columns = None, prob: float | None = None, **quantities: Any
    ) -> pd.DataFrame:
        """`predict` for each group, with other covariates at their mean or commonest value."""
        return self.predict(self.profiles.of_groups(by), prob, **quantities)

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
        rows = pd.concat([self.profiles.completed(first), self.profiles.completed(second)])
        a, b = self._quantities(self.profiles.checked(rows), quantities)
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
        return "\n".join([super().body(), *regression_notes.group_lines(self)])

    @cached_property
    def group_estimates(self) -> dict[str, list[Estimate]]:
        """The quantities of `groups()`, by each group's key. With no groups, only if asked for."""
        columns = self.grouping(None)
        if not columns and not extras(self.options, self.model.cells):
            return {}
        rows = self.profiles.of_groups()
        names = keys(rows, columns) if columns else ["typical"]
        return {
            key: [self._of(name, draws, None, diagnose=False) for name, draws in values.items()]
            for key, values in zip(names, self._quantities(rows, {}), strict=True)
        }

    def grouping(self, by: Columns) -> list[str]:
        return self.profiles.grouping(by)

    @property
    def misfit(self) -> bool:
        return self._check.misfit

    @cached_property
    def undetermined(self) -> str:
        return regression_notes.undetermined(self.model, self.draws)

    @property
    def remarks(self) -> list[str]:
        meaning = regression_notes.meaning(self.model, self.options)
        return [self._check.sentence(), meaning, explain.open_counts(self.model.pooled)]

    @np.errstate(all="ignore")
    def pointwise(self, rows: Array) -> Array:
        bins = self.model.cells.of_rows(rows)
        law = Predictions(self.model, self.draws).law(self.covariates.iloc[rows])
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

    def _distributions(self, rows: pd.DataFrame) -> Iterator[Distribution]:
        def noise(group: str) -> Array:  # none at the optimum
            return np.append(self.rng(group).standard_normal(len(self.draws)), 0)[: len(self._all)]

        return Predictions(self.model, self._all).distributions(rows, noise)

    def _quantities(self, rows: pd.DataFrame, extra: dict[str, Any]) -> Iterator[dict[str, Array]]:
        for name in sorted(extra.keys() - set(QUANTITY_OPTIONS)):
            raise InputError(f"{name!r} is no quantity. They are {', '.join(QUANTITY_OPTIONS)}.")
        options = validated(FitOptions, self.options.model_dump() | extra)
        wanted = requested(options, self.model.cells)
        for distribution in self._distributions(rows):
            with np.errstate(all="ignore"):
                values = {name: of(distribution)[:, 0] for name, of in wanted.items()}
            yield values
