"""A formula on covariates: its design matrix, offset and grouping factors."""

from dataclasses import dataclass
from typing import Any

import formulae
import numpy as np
import pandas as pd
from formulae.environment import Environment

from binstan.arrays import Array
from binstan.errors import InputError
from binstan.models.regression.formula import CATEGORICAL, ELEMENTWISE, calls, columns_of, parse

MOST_COEFFICIENTS = 500


def covariate_names(formula: str | None, option: str = "--formula") -> list[str]:
    return columns_of(parse(formula, option)) if formula else []


@dataclass(frozen=True)
class Factor:
    """The groups of one varying intercept."""

    columns: tuple[str, ...]
    levels: pd.Index

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    def codes(self, rows: pd.DataFrame) -> Array:
        """Each row's position among the levels; -1 for a group that was not in the data."""
        return np.asarray(self.levels.get_indexer(keys(rows, self.columns)))


def as_text(value: Any) -> str:
    """In which 2 and 2.0 are the same."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def keys(rows: pd.DataFrame, columns: tuple[str, ...] | list[str]) -> pd.Index:
    """Each row's group, as one text."""
    return pd.Index([":".join(map(as_text, row)) for row in rows[list(columns)].to_numpy(object)])


class Standardizer:
    """center() and scale() over individuals; formulae's own would count each distinct row once."""

    def __init__(self, sizes: Array, scales: bool) -> None:
        self.sizes, self.scales = sizes, scales
        self.moments: tuple[float, float] | None = None

    def __call__(self, values: pd.Series) -> pd.Series:
        if self.moments is None:  # the first call is on the data; new rows keep its moments
            mean = np.average(values, weights=self.sizes)
            self.moments = mean, np.sqrt(np.average((values - mean) ** 2, weights=self.sizes))
        mean, sd = self.moments
        return (values - mean) / (sd if self.scales else 1)


class Design:
    def __init__(self, formula: str, option: str, rows: pd.DataFrame, sizes: Array) -> None:
        """`sizes` says how many individuals each row stands for."""
        self.option = option
        description = parse(formula, option)
        self.factors = [self._factor(term, rows) for term in description.group_terms]
        description.group_terms = []
        self.categories: set[str] = set()  # columns taken as categories, whatever their type
        for call in calls(description):
            if call.callee in ("center", "scale"):
                call.stateful_transform = Standardizer(sizes, call.callee == "scale")
            if call.callee in CATEGORICAL:
                self.categories |= set(map(str, call.args[:1]))
        if not description.common_terms:
            raise InputError(f"{option} {formula!r} has no term outside brackets. Remove the 0.")
        used = rows[columns_of(description)]
        try:
            with np.errstate(all="ignore"):
                matrices = formulae.matrices.DesignMatrices(
                    description, used, Environment([ELEMENTWISE])
                )
        except Exception as error:
            raise InputError(
                f"{option} {formula!r} cannot be worked out on these columns: {error}. "
                "Check each function's arguments, and that columns of numbers hold no text."
            ) from None
        self._common = matrices.common
        labels = np.array(self._common.as_dataframe().columns)
        self._is_offset = np.zeros(len(labels), bool)
        for name, term in self._common.terms.items():
            self._is_offset[self._common.slices[name]] = term.kind == "offset"
            if term.kind == "offset" and not columns_of(term):
                raise InputError(f"{option}: {name} uses no column. Leave it out.")
            if self._common.slices[name].start == self._common.slices[name].stop:
                raise InputError(f"{option}: {name} has only one value. Leave it out.")
        self.names: list[str] = labels[~self._is_offset].tolist()
        if not self.names:
            raise InputError(f"{option} {formula!r} has nothing but an offset. Remove the 0.")
        self.matrix, self.offset = self._split(self._common, rows)
        self._require_independent()

    @property
    def inflation(self) -> Array:
        """Each column's sd over what the others leave of it: the root of its VIF."""
        norms = np.linalg.norm(self.matrix, axis=0)
        inverse = np.linalg.inv(np.linalg.qr(self.matrix / norms, mode="r"))
        centered = np.linalg.norm(self.matrix - self.matrix.mean(0), axis=0)
        return np.asarray(centered / norms * np.linalg.norm(inverse, axis=1))

    def on(self, rows: pd.DataFrame) -> tuple[Array, Array]:
        """The design matrix and the offset of new rows."""
        try:
            with np.errstate(all="ignore"):
                common = self._common.evaluate_new_data(rows)
        except (ValueError, TypeError) as error:
            raise InputError(f"The new rows do not suit {self.option}: {error}") from None
        return self._split(common, rows)

    def _split(self, common: Any, rows: pd.DataFrame) -> tuple[Array, Array]:
        values = np.asarray(common.design_matrix, float)
        for row, column in np.argwhere(~np.isfinite(values))[:1]:
            raise InputError(
                f"{self.option}: {self._common.as_dataframe().columns[column]} is not a finite "
                f"number where {rows.iloc[row].to_dict()}. Correct those rows, or the term."
            )
        return values[:, ~self._is_offset], values[:, self._is_offset].sum(1)

    def _factor(self, term: Any, rows: pd.DataFrame) -> Factor:
        columns = tuple(component.name for component in term.factor.components)
        if term.expr.name != "Intercept" or not set(columns) <= set(rows):
            raise InputError(
                f"{self.option}: only intercepts can vary, and by plain columns. "
                f"Write (1 | {':'.join(sorted(term.factor.var_names))})."
            )
        factor = Factor(columns, keys(rows, columns).unique().sort_values())
        if len(factor.levels) < 2:
            raise InputError(f"{self.option}: {factor.name} has only one group. Leave it out.")
        return factor

    def _require_independent(self) -> None:
        if len(self.names) > MOST_COEFFICIENTS:
            raise InputError(
                f"{self.option} has {len(self.names):,} coefficients; the limit is "
                f"{MOST_COEFFICIENTS}. A column of many groups belongs in (1 | column), and a "
                "column of numbers must hold nothing but numbers."
            )
        scaled = self.matrix / np.linalg.norm(self.matrix, axis=0).clip(1e-300)
        independent = np.abs(np.diag(np.linalg.qr(scaled, mode="r"))) > 1e-9
        independent = np.pad(independent, (0, len(self.names) - len(independent)))
        for column in np.flatnonzero(~independent)[:1]:
            weights = np.linalg.lstsq(scaled[:, :column], scaled[:, column])[0]
            others = [self.names[k] for k in np.flatnonzero(np.abs(weights) > 1e-6)]
            why = f"is collinear with {', '.join(others)}" if others else "is zero in every row"
            raise InputError(
                f"{self.option}: {self.names[column]} {why}, so the data cannot tell its effect. "
                "Drop one term, or make a grouping column a varying intercept, (1 | column)."
            )
