"""The fit of a regression: coefficients, groups, contrasts and predictions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from binstan.common.arrays import Array, Draws, thinned
from binstan.common.errors import InputError, did_you_mean
from binstan.common.names import Name
from binstan.common.notes import Note
from binstan.common.options import FitOptions
from binstan.distributions import Distribution
from binstan.inference.run import Posterior
from binstan.models.base import Input, Model
from binstan.models.regression.design import keys
from binstan.models.regression.model import RegressionModel
from binstan.results import bounds, open_bins
from binstan.results.asking import with_quantities
from binstan.results.effects import Effects
from binstan.results.estimates import COLUMNS, Estimate, as_frame
from binstan.results.fit import FitResult
from binstan.results.group_checks import GroupChecks
from binstan.results.loo import Loo
from binstan.results.profiles import Columns, Profiles, Rows, held_values
from binstan.results.quantities import USUAL, Quantity, extras, requested
from binstan.tables.bins import Bins
from binstan.tables.numbers import show

GROUPS_SHOWN = 30
MOST_TABLES, LEAST_IN_TABLE = 500, 100
POPULATION = "population"
BOUNDED_DRAWS = 100  # their median is within a seventh of a standard deviation of that of all


class RegressionResult(FitResult):
    def __init__(
        self, data: Input, options: FitOptions, model: Model, posterior: Posterior
    ) -> None:
        super().__init__(data, options, model, posterior)
        assert isinstance(model, RegressionModel)
        self.regression, self.covariates = model.regression, model.covariates
        self._predictions, self._plausible_values = model.predictions, model.plausible_values
        self.values = self.draws["values"]  # the regression's scalars, then its varying intercepts
        self.profiles = Profiles(self.regression)

    @property
    def kind(self) -> str:
        return "regression"

    def plausible_values(self, draws: Draws, bins: Bins, levels: Array) -> Array:
        return self._plausible_values(draws, bins, levels)

    def group_table(self) -> pd.DataFrame | None:
        rows = {
            group: {e.quantity: e.with_interval for e in estimates}
            for group, estimates in self.group_estimates.items()
        }
        by = ":".join(self.grouping(None))
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(by) if rows else None

    def cell_table(self, most: int) -> pd.DataFrame | None:
        if self.bins.exact.any():
            return super().cell_table(most)
        table = self.table
        columns = {"lower": table.lower, "upper": table.upper, "count": table.counts}
        if self.regression.family.discrete:
            first, last = table.integer_bounds()
            columns = {"first": first.clip(0), "last": last, "count": table.counts}
        bins = pd.DataFrame({name: map(show, values[:most]) for name, values in columns.items()})
        covariates = self.covariates.head(most).reset_index(drop=True).astype(str)
        labels = pd.Index(table.labels[:most], name="label")
        return pd.concat([bins, covariates], axis=1).set_axis(labels)

    def ratios(self, prob: float | None = None) -> pd.DataFrame:
        """exp(b): the factor on the mean, median or rate for one unit of each covariate.

        >>> regression.ratios().loc["age"]
        """
        if self.regression.family.signed:
            raise InputError(
                "Coefficients of signed values are differences, not ratios: see summary()."
            )
        names = [
            name for name in self.regression.predictors[0].coefficients if name != "b[Intercept]"
        ]
        found = [self._of(name[2:-1], np.exp(self._column(name)), prob) for name in names]
        if self.run.method == "mle":  # the ends are those of the coefficients' exact intervals
            ends = np.exp(self.summary(prob)[["lower", "upper"]])
            for k, name in enumerate(names):
                found[k] = replace(found[k], **ends.loc[name]) if name in ends.index else found[k]
        return as_frame(found)

    def intercepts(self, prob: float | None = None) -> pd.DataFrame:
        """Each group's varying intercept and slopes, as departures from the whole.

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
        self, rows: Rows, prob: float | None = None, untruncated: bool = False, **quantities: Any
    ) -> pd.DataFrame:
        """Mean, median, sd, Gini and any quantity asked for, such as share_below=20000, by row.

        A group that was not in the data is drawn from the population of groups. With
        `untruncated`, they are of the values before truncation.

        >>> regression.predict({"age": [30, 60], "sex": "male", "region": "Coast"}, quantile=0.9)
        """
        rows, found = self.profiles.checked(rows, untruncated), []
        for position, values in enumerate(self._quantities(rows, quantities, untruncated)):
            estimates = [self._of(name, x, prob, diagnose=False) for name, x in values.items()]
            found += [(position, e.quantity, e.estimate, e.sd, e.lower, e.upper) for e in estimates]
        frame = pd.DataFrame(found, columns=["row", "quantity", *COLUMNS[:4]]).set_index("row")
        rows = rows.rename(columns={name: f"{name}_given" for name in frame})
        return rows.join(frame).reset_index(drop=True)

    def predict_draws(
        self, rows: Rows, quantity: str = "mean", untruncated: bool = False, **quantities: Any
    ) -> Array:
        """The draws behind one quantity of `predict`: (draws, rows).

        >>> rows = {"age": [30, 60], "sex": "male", "region": "Coast"}
        >>> regression.predict_draws(rows, "share_above_4", share_above=4).mean(0)
        """
        rows = self.profiles.checked(rows, untruncated)
        found = self._quantities(rows, quantities, untruncated, only=quantity)
        return np.column_stack([values[quantity] for values in found])[: len(self.values)]

    def effects(
        self,
        covariates: Columns = None,
        by: Columns = None,
        prob: float | None = None,
        **quantities: Any,
    ) -> pd.DataFrame:
        """Average marginal effects on the mean, and on any quantity asked for.

        Each is the change in a row's own quantity, for one unit of a number or against the
        reference category, averaged over the sample's rows with their weights; with `by`, over
        those of each group.

        >>> regression.effects(share_above=4)
        >>> regression.effects("age", by="sex", quantile=0.9)
        """
        columns = [] if by is None else self.grouping(by)
        found = [
            (*group, covariate, change, e.quantity, e.estimate, e.sd, e.lower, e.upper)
            for group, covariate, change, e in self._effects(covariates, columns, prob, quantities)
        ]
        headings = ["covariate", "change", "quantity", *COLUMNS[:4]]
        given = [f"{name}_given" if name in headings else name for name in columns]
        return pd.DataFrame(found, columns=given + headings)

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
        a, b = self._quantities(self.profiles.checked(rows), quantities, only=quantity)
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
            self.regression,
            self.values,
            self.grouping(by),
            self.options.prob,
            self.rng("check"),
            self.table.survey,
        )

    @property
    def grouped_estimates(self) -> list[tuple[str, Estimate]]:
        """The coefficients, then each group's quantities."""
        prefix = f"{self.table.name}: " if self.table.name else ""
        groups = [*self.group_estimates.items(), *self.population_estimates.items()]
        return super().grouped_estimates + [
            (prefix + group, e) for group, found in groups for e in found
        ]

    def body(self) -> str:
        lines = [super().body(), *self._group_lines()]
        whole = {
            name: {e.quantity: e.with_interval for e in found}
            for name, found in self.population_estimates.items()
        }
        if population := whole.pop(POPULATION, None):
            lines += ["", "The whole population", pd.Series(population).to_string()]
        if whole:
            frame = pd.DataFrame.from_dict(whole, "index")
            lines += ["", "Average marginal effects", frame.to_string()]
        return "\n".join(lines)

    @cached_property
    def population_estimates(self) -> dict[str, list[Estimate]]:
        """The population's quantities and each change's effects, if they were asked for."""
        options = self.options
        if not options.effects and (options.formula or options.spread or options.zero):
            return {}
        wanted = requested(options, self.regression.cells).items()
        found = {POPULATION: [self._quantity(name, of, None) for name, of in wanted]}
        for _, covariate, change, e in self._effects(None, [], None, {}) if options.effects else ():
            found.setdefault(f"{covariate}, {change}", []).append(e)
        return found

    @cached_property
    def distribution(self) -> None:
        """Plots and checks go group by group. Only quantities are of the whole population."""

    def _group_lines(self) -> list[str]:
        groups, by = self.group_estimates, self.grouping(None)
        if not groups:
            return []
        shown = {
            group: {e.quantity: e.with_interval for e in estimates if e.quantity != "sd"}
            for group, estimates in list(groups.items())[:GROUPS_SHOWN]
        }
        held, more = held_values(self.profiles.of_groups()), len(groups) - len(shown)
        heading = (f"By {', '.join(by)}" if by else "Quantities") + (f", at {held}" if held else "")
        lines = ["", heading, pd.DataFrame.from_dict(shown, "index").to_string()]
        return lines + [f"and {more:,} more, which the summary's file has"] * (more > 0)

    @cached_property
    def group_estimates(self) -> dict[str, list[Estimate]]:
        """The quantities of `groups()`, by each group's key. With no groups, only if asked for."""
        columns = self.grouping(None)
        is_asked = extras(self.options, self.regression.cells) and not self.population_estimates
        if not columns and not is_asked:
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
        return self._group_checks.misfit or bool(self.out_of_bounds)

    @cached_property
    @np.errstate(all="ignore")
    def out_of_bounds(self) -> str:
        """Of the whole population's mean and median, which the bins of all rows bound."""
        if self.options.stan:
            return ""
        population = self.distribution_of(thinned(self.draws, BOUNDED_DRAWS))
        assert population
        names = {name: Name(name) for name in ("mean", "median")}
        estimates = [Estimate.of(x, USUAL[x](population)[:, 0], self.options.prob) for x in names]
        return bounds.breach(self.bins, estimates, names)

    @property
    def verdict(self) -> str:
        if self.out_of_bounds and not self._group_checks.misfit:
            return self.out_of_bounds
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
        """A few large tables are each checked by themselves, as they may scatter around the fit."""
        sizes, patterns = self.regression.sizes, self.regression.patterns
        are_tables = len(sizes) <= MOST_TABLES and np.median(sizes) >= LEAST_IN_TABLE
        return self.check([*patterns] if are_tables else self.grouping(None))

    @cached_property
    def _loo(self) -> Loo:
        counts, survey = self.table.sample_counts(), self.table.survey
        if survey is None or survey.cluster is None:
            return Loo.of(self.model, self.draws, counts)
        return Loo.of_clusters(self.model, self.draws, counts, survey)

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
        return Estimate.of(name, draws, prob or self.options.prob, optimum, source=self.source)

    @cached_property
    def _values(self) -> Distribution:
        population = self.distribution_of(self.draws)
        assert population
        return population

    @np.errstate(all="ignore")
    def _drawn(self, name: str, quantity: Quantity) -> tuple[Array, float | None]:
        best = float(quantity(self._at_optimum)[0, 0]) if self._at_optimum else None
        return quantity(self._values)[:, 0], best

    def _distributions(
        self, rows: pd.DataFrame, untruncated: bool = False
    ) -> Iterator[Distribution]:
        def noise(group: str) -> Array:  # none at the optimum
            return np.append(self.rng(group).standard_normal(len(self.values)), 0)[: len(self._all)]

        return self._predictions(self._all, untruncated).distributions(rows, noise)

    def _quantities(
        self,
        rows: pd.DataFrame,
        extra: dict[str, Any],
        untruncated: bool = False,
        only: str | None = None,
    ) -> Iterator[dict[str, Array]]:
        wanted = requested(with_quantities(self.options, extra), self.regression.cells)
        if only is not None and only not in wanted:
            raise InputError(f"The quantities are {', '.join(wanted)}.{did_you_mean(only, wanted)}")
        wanted = wanted if only is None else {only: wanted[only]}
        for distribution in self._distributions(rows, untruncated):
            with np.errstate(all="ignore"):
                values = {name: of(distribution)[:, 0] for name, of in wanted.items()}
            yield values

    def _effects(
        self, covariates: Columns, by: list[str], prob: float | None, extra: dict[str, Any]
    ) -> Iterator[tuple[tuple[Any, ...], str, str, Estimate]]:
        """The group, the covariate, its change, and the effect on one quantity."""
        model, profiles = self.regression, self.profiles
        names = profiles.changeable if covariates is None else self.grouping(covariates)
        if not names:
            raise InputError("This fit has no covariate to change. Name a column of groups.")
        wanted = {"mean": USUAL["mean"]} | extras(with_quantities(self.options, extra), model.cells)
        named = model.labelled_patterns.iloc[model.latent.pattern if model.latent else slice(None)]
        columns = [named[name].reset_index(drop=True) for name in by]
        groups = model.rows.groupby(columns, observed=True) if by else [((), model.rows)]
        predictions = self._predictions(self._all)
        for group, rows in groups:
            effects = Effects(predictions, rows, wanted)
            for covariate in names:
                with np.errstate(all="ignore"):
                    changes = list(effects.of(covariate, covariate in profiles.categorical))
                for change, found in changes:
                    for name, values in found.items():
                        yield group, covariate, change, self._of(name, values, prob, diagnose=False)
