"""The fit of a regression: coefficients, groups, contrasts and predictions."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from binstan.arrays import Array, Draws
from binstan.bins import Bins
from binstan.distributions import Distribution
from binstan.errors import InputError, did_you_mean
from binstan.inference.run import Posterior
from binstan.models.base import Input, Model
from binstan.models.regression.design import keys
from binstan.models.regression.model import RegressionModel
from binstan.models.regression.predictions import Predictions
from binstan.notes import Note
from binstan.options import FitOptions, validated
from binstan.results import open_bins
from binstan.results.estimates import COLUMNS, Estimate, as_frame
from binstan.results.fit import Fit
from binstan.results.group_checks import GroupChecks
from binstan.results.profiles import Columns, Profiles, Rows, held_values
from binstan.results.quantities import QUANTITY_OPTIONS, extras, requested

GROUPS_SHOWN = 30


class RegressionFit(Fit):
    def __init__(
        self, data: Input, options: FitOptions, model: Model, posterior: Posterior
    ) -> None:
        super().__init__(data, options, model, posterior)
        assert isinstance(model, RegressionModel)
        self.regression, self.covariates = model.regression, model.covariates
        self.values = self.draws["values"]  # the regression's scalars, then its varying intercepts
        self.profiles = Profiles(self.regression)

    def ratios(self, prob: float | None = None) -> pd.DataFrame:
        """exp(b): the factor on the mean, median or rate for one unit of each covariate.

        >>> regression.ratios().loc["age"]
        """
        if self.regression.family.signed:
            raise InputError(
                "The normal's coefficients are differences, not ratios: see summary()."
            )
        names = [
            name for name in self.regression.predictors[0].coefficients if name != "b[Intercept]"
        ]
        return as_frame([self._of(n[2:-1], np.exp(self._column(n)), prob) for n in names])

    def intercepts(self, prob: float | None = None) -> pd.DataFrame:
        """Each group's varying intercept, as a departure from the whole.

        >>> regression.intercepts()
        """
        return as_frame(self.intercept_estimates(prob))

    def intercept_estimates(self, prob: float | None = None) -> list[Estimate]:
        found, first = [], len(self.regression.scalars)
        for name, factor in self.regression.factors.items():
            values = self._all[:, first:][:, self.regression.intercept_columns[name]]
            for level, column in zip(factor.levels, values.T, strict=True):
                found.append(self._of(f"u{name[2:-1]}={level}]", column, prob))
        return found

    def predict(  # type: ignore[override]
        self, rows: Rows, prob: float | None = None, **quantities: Any
    ) -> pd.DataFrame:
        """Mean, median, sd, Gini and any quantity asked for, such as share_below=20000, by row.

        A group that was not in the data is drawn from the population of groups.

        >>> regression.predict({"age": [30, 60], "sex": "male", "region": "Coast"}, quantile=0.9)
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
        """A new outcome for each row from each draw: (draws, rows).

        >>> regression.predict_values({"age": 60, "sex": "male", "region": "Coast"}).mean()
        """
        rng, each = self.rng("predict"), self._distributions(self.profiles.checked(rows))
        values = [one.quantile(rng.random((len(self._all), 1))) for one in each]
        return np.hstack(values)[: len(self.values)]

    def groups(
        self, by: Columns = None, prob: float | None = None, **quantities: Any
    ) -> pd.DataFrame:
        """`predict` for each group, with other covariates at their mean or commonest value.

        >>> regression.groups("sex", share_above=4)
        """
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
        """The first's quantity less (or over) the second's. Covariates left out are typical.

        >>> regression.contrast({"sex": "male"}, {"sex": "female"}, "mean", ratio=True)
        """
        rows = pd.concat([self.profiles.completed(first), self.profiles.completed(second)])
        a, b = self._quantities(self.profiles.checked(rows), quantities)
        if quantity not in a:
            raise InputError(f"The quantities are {', '.join(a)}.{did_you_mean(quantity, a)}")
        with np.errstate(all="ignore"):
            values = a[quantity] / b[quantity] if ratio else a[quantity] - b[quantity]
        return self._of(f"{quantity} {'ratio' if ratio else 'difference'}", values, prob)

    def check(self, by: Columns = None) -> GroupChecks:  # type: ignore[override]
        """Observed against expected counts in each group, with p-values.

        >>> regression.check(by="sex").p_value
        """
        if by is None:
            return self._group_checks
        return GroupChecks.of(
            self.regression, self.values, self.grouping(by), self.options.prob, self.rng("check")
        )

    @property
    def grouped_estimates(self) -> list[tuple[str, Estimate]]:
        """The coefficients, then each group's quantities."""
        prefix = f"{self.table.name}: " if self.table.name else ""
        return super().grouped_estimates + [
            (prefix + group, e) for group, found in self.group_estimates.items() for e in found
        ]

    def body(self) -> str:
        groups, by = self.group_estimates, self.grouping(None)
        if not groups:
            return super().body()
        shown = {
            group: {e.quantity: e.with_interval for e in estimates if e.quantity != "sd"}
            for group, estimates in list(groups.items())[:GROUPS_SHOWN]
        }
        held, more = held_values(self.profiles.of_groups()), len(groups) - len(shown)
        heading = (f"By {', '.join(by)}" if by else "Quantities") + (f", at {held}" if held else "")
        lines = [super().body(), "", heading, pd.DataFrame.from_dict(shown, "index").to_string()]
        return "\n".join(lines + [f"and {more:,} more, which the summary's file has"] * (more > 0))

    @cached_property
    def group_estimates(self) -> dict[str, list[Estimate]]:
        """The quantities of `groups()`, by each group's key. With no groups, only if asked for."""
        columns = self.grouping(None)
        if not columns and not extras(self.options, self.regression.cells):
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
    def has_check(self) -> bool:
        return bool(self._group_checks.checks)

    @property
    def misfit(self) -> bool:
        return self._group_checks.misfit

    @property
    def verdict(self) -> str:
        return self._group_checks.sentence()

    @cached_property
    def open_bin_notes(self) -> list[Note]:
        text = open_bins.counts_sentence(self.regression.pooled)
        return [Note("open bins", text)] * bool(text)

    @property
    def predicted_bins(self) -> Bins:
        return self.bins

    def new_counts(self, draws: Draws, rng: np.random.Generator) -> Array | None:
        """Each cell's own margin."""
        log_p = self.model.log_probs(draws, self.bins)
        if log_p is None or self.bins.exact.any():
            return None
        sizes = np.round(self.regression.sizes[self.regression.pattern]).astype(int).clip(1)
        return rng.binomial(sizes, np.exp(log_p).clip(0, 1))

    @cached_property
    def _group_checks(self) -> GroupChecks:
        return self.check(self.grouping(None))

    @cached_property
    def _all(self) -> Array:
        """The draws, and after them the optimum if it is the estimate."""
        return (
            self.values
            if self.optimum is None
            else np.vstack([self.values, self.optimum["values"]])
        )

    def _column(self, name: str) -> Array:
        return self._all[:, self.regression.scalars.index(name)]

    def _of(self, name: str, values: Array, prob: float | None, diagnose: bool = True) -> Estimate:
        draws, optimum = values[: len(self.values)], None if self.optimum is None else values[-1]
        if diagnose:
            return self._estimate(name, draws, prob, optimum)
        return Estimate.of(name, draws, prob or self.options.prob, optimum)

    def _distributions(self, rows: pd.DataFrame) -> Iterator[Distribution]:
        def noise(group: str) -> Array:  # none at the optimum
            return np.append(self.rng(group).standard_normal(len(self.values)), 0)[: len(self._all)]

        return Predictions(self.regression, self._all).distributions(rows, noise)

    def _quantities(self, rows: pd.DataFrame, extra: dict[str, Any]) -> Iterator[dict[str, Array]]:
        for name in sorted(extra.keys() - set(QUANTITY_OPTIONS)):
            raise InputError(f"{name!r} is no quantity. They are {', '.join(QUANTITY_OPTIONS)}.")
        options = validated(FitOptions, self.options.model_dump() | extra)
        wanted = requested(options, self.regression.cells)
        for distribution in self._distributions(rows):
            with np.errstate(all="ignore"):
                values = {name: of(distribution)[:, 0] for name, of in wanted.items()}
            yield values
