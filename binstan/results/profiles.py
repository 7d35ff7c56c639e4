"""The rows of covariates at which a regression is asked for answers."""

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from binstan.common.errors import InputError, did_you_mean
from binstan.models.regression.design import as_text, keys
from binstan.models.regression.linear import Regression
from binstan.results.estimates import rounded

log = logging.getLogger("binstan")
Rows: TypeAlias = pd.DataFrame | Mapping[str, Any] | Sequence[Mapping[str, Any]]
Columns = str | Sequence[str] | None


def held_values(rows: pd.DataFrame) -> str:
    """The covariates that all these rows share, as "age = 45.2, sex = male"."""

    def shown(value: object) -> str:
        return rounded(value, abs(value)) if isinstance(value, float) else str(value)

    held = [name for name in rows if rows[name].nunique() == 1]
    return ", ".join(f"{name} = {shown(rows[name].iloc[0])}" for name in held)


class Profiles:
    def __init__(self, model: Regression) -> None:
        self.model, self.patterns = model, model.patterns
        self.grouped = list(dict.fromkeys(c for f in model.factors.values() for c in f.columns))

    @cached_property
    def categorical(self) -> list[str]:
        """Covariates that are groups, text, or numbers that a formula takes as categories."""
        taken = set(self.grouped).union(*(p.design.categories for p in self.model.predictors))
        return [
            str(name)
            for name, column in self.patterns.items()
            if name in taken or column.dtype.kind not in "iuf"
        ]

    @property
    def changeable(self) -> list[str]:
        """The covariates, other than groups and limits of truncation."""
        others = self.model.explanatory - set(self.grouped)
        return [str(name) for name in self.patterns if name in others]

    @cached_property
    def typical(self) -> dict[str, Any]:
        """Each covariate's mean, or for categories and groups the commonest."""
        sizes = pd.Series(self.model.sizes)
        return {
            name: sizes.groupby(column, observed=True).sum().idxmax()
            if name in self.categorical
            else float(np.average(column, weights=sizes))
            for name, column in self.patterns.items()
        }

    def grouping(self, by: Columns) -> list[str]:
        """By default the columns of the varying intercepts, or else the categorical ones."""
        if by is None:
            return self.grouped or self.categorical
        columns = [by] if isinstance(by, str) else list(by)
        for name in sorted(set(columns) - set(self.patterns)):
            known = ", ".join(self.patterns)
            raise InputError(f"{name!r} is not a covariate of this fit: {known}.")
        return columns

    def of_groups(self, by: Columns = None) -> pd.DataFrame:
        """One row a group. A covariate that is constant within groups keeps each group's value."""
        columns = self.grouping(by)
        if not columns:
            return pd.DataFrame([self.typical])
        # Two ages are not two groups: by chance, each may have been seen in one region alone.
        groups = self.patterns.groupby(
            keys(self.patterns, [name for name in columns if name in self.categorical])
        )
        varying = [n for n in self.patterns if n not in columns and groups[n].nunique().max() > 1]
        rows = self.patterns.drop_duplicates(columns).sort_values(columns).reset_index(drop=True)
        rows = rows.assign(**{name: self.typical[name] for name in varying})
        return rows[[*columns, *(name for name in rows if name not in columns)]]

    def completed(self, given: Mapping[str, Any]) -> pd.DataFrame:
        """One row, with what is left out as in `of_groups`."""
        named = [name for name in self.grouping(list(given)) if name in self.categorical]
        groups = self.of_groups(named)
        matching = groups[keys(groups, named).isin(keys(pd.DataFrame([given]), named))]
        rest = matching.to_dict("records")[0] if len(matching) else self.typical
        return pd.DataFrame([rest | dict(given)])

    def checked(self, rows: Rows, untruncated: bool = False) -> pd.DataFrame:
        """New rows, with each covariate of the type that it has in the data."""
        single = isinstance(rows, Mapping) and all(np.ndim(x) == 0 for x in rows.values())
        try:
            rows = pd.DataFrame([rows] if single else rows)
        except ValueError as error:
            raise InputError(f"The new rows do not make a table: {error}.") from None
        if not len(rows):
            raise InputError("There are no new rows to predict for.")
        needed = [n for n in self.patterns if n in self.model.explanatory or not untruncated]
        rows = rows.assign(**{name: self._column(rows, name) for name in needed})
        for factor in self.model.factors.values():
            for level in keys(rows, factor.columns).difference(factor.levels):
                if hint := did_you_mean(level, factor.levels):
                    log.warning("%s %r is taken as a new group.%s", factor.name, level, hint)
        return rows.reset_index(drop=True)

    def _column(self, rows: pd.DataFrame, name: str) -> pd.Series:
        if name not in rows:
            raise InputError(f"The new rows need the column {name!r}.")
        column = rows[name]
        for label in rows.index[column.isna()][:1]:
            raise InputError(f"New row {label} has no {name!r}. Fill it in, or leave the row out.")
        if self.patterns[name].dtype.kind not in "iuf":
            return column.astype(object).map(as_text)
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        if not numbers.isna().any():
            return numbers
        if name in self.grouped:  # a new group may have any name
            return column
        odd = column[numbers.isna()].iloc[0]
        raise InputError(f"The new rows have {odd!r} for {name!r}, which takes a number.")
