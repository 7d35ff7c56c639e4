"""A formula on covariates: its design matrix, offset and grouping factors."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from binstan.common.arrays import Array
from binstan.models.regression.coding import Block, blocks
from binstan.models.regression.formula import (
    MOST_COEFFICIENTS,
    TOO_MANY,
    Term,
    Varying,
    located,
    parse,
)
from binstan.models.regression.syntax import (
    CATEGORICAL,
    Call,
    FormulaError,
    Node,
    Variable,
    columns_in,
)
from binstan.models.regression.values import Values, as_text, require_finite

MOST_VARYING = 8  # terms in one bracket


def covariate_names(formula: str | None, option: str = "formula") -> list[str]:
    return parse(formula, option).columns if formula else []


@dataclass(frozen=True)
class Factor:
    """One term that varies by group: an intercept, or a slope."""

    columns: tuple[str, ...]
    levels: pd.Index
    term: str = "Intercept"
    bracket: int = 0  # its place in the formula; the terms of one bracket are correlated

    @property
    def is_slope(self) -> bool:
        return self.term != "Intercept"

    @property
    def label(self) -> str:
        return f"{self.term}|{self.name}" if self.is_slope else self.name

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    def codes(self, rows: pd.DataFrame) -> Array:
        """Each row's position among the levels; -1 for a group that was not in the data."""
        return np.asarray(self.levels.get_indexer(keys(rows, self.columns)))


def keys(rows: pd.DataFrame, columns: tuple[str, ...] | list[str]) -> pd.Index:
    """Each row's group, as one text."""
    return pd.Index([":".join(map(as_text, row)) for row in rows[list(columns)].to_numpy(object)])


class Design:
    def __init__(
        self,
        formula: str,
        option: str,
        rows: pd.DataFrame,
        sizes: Array,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        """`sizes` says how many individuals each row stands for.

        With the `state` of an earlier Design, nothing that it holds is taken from `rows` again.
        """
        self.formula, self.option, state = formula, option, state or {}
        self._learned = copy.deepcopy(state.get("learned", {}))
        parsed = parse(formula, option)
        with located(formula, option), np.errstate(all="ignore"):
            self._offsets, terms = _offsets_apart(parsed.terms)
            values = Values(rows, self._learned, sizes, state.get("splines", ""))
            varied = [term for varying in parsed.varying for term in varying.terms]
            parts = dict.fromkeys(part for term in (*terms, *varied) for part in term.parts)
            self._categories = [part for part in parts if values.is_category(part)]
            self._references = {
                part: levels[reference]
                for part in self._categories
                for _, levels, reference in [values.category(part)]
            }
            self._blocks = self._coded(terms, values)
            self.names, self.matrix, self.offset = self._evaluated(values)
            _require_independent(self.names, self.matrix)
            self._brackets = [self._coded([*varying.terms], values) for varying in parsed.varying]
            self.factors = self._factors(parsed.varying, values, state.get("groups", {}))
            if len(state.get("names", self.names)) != len(self.names):
                raise FormulaError("it does not give the coefficients that were saved. Fit again.")
        self.names = list(state.get("names", self.names))

    def state(self) -> dict[str, Any]:
        """All that was taken from the data, as plain JSON: levels, centres, knots and the like."""
        groups = {factor.name: factor.levels.tolist() for factor in self.factors}
        return copy.deepcopy({"names": self.names, "learned": self._learned, "groups": groups})

    @property
    def categories(self) -> set[str]:
        """The columns that C() or T() takes as categories, whatever their type."""
        calls = (x for x in self._categories if isinstance(x, Call) and x.function in CATEGORICAL)
        return {x.name for call in calls for x in call.arguments[:1] if isinstance(x, Variable)}

    def reference(self, column: str) -> str | None:
        """The level that a column's categories are compared with."""
        for part in self._categories:
            if columns_in(part) == {column}:
                return self._references[part]
        return None

    @property
    def inflation(self) -> Array:
        """Each column's sd over what the others leave of it: the root of its VIF."""
        norms = np.linalg.norm(self.matrix, axis=0)
        inverse = np.linalg.inv(np.linalg.qr(self.matrix / norms, mode="r"))
        centered = np.linalg.norm(self.matrix - self.matrix.mean(0), axis=0)
        return np.asarray(centered / norms * np.linalg.norm(inverse, axis=1))

    def on(self, rows: pd.DataFrame) -> tuple[Array, Array]:
        """The design matrix and the offset of new rows."""
        with located(self.formula, self.option), np.errstate(all="ignore"):
            return self._evaluated(Values(rows, self._learned))[1:]

    def multipliers(self, rows: pd.DataFrame) -> Array:
        """What each factor's values are multiplied by in these rows: 1, or a slope's covariate."""
        with located(self.formula, self.option), np.errstate(all="ignore"):
            values = Values(rows, self._learned)
            found = [self._matrix(bracket, values)[1] for bracket in self._brackets]
        return np.hstack([np.empty((len(rows), 0)), *found])

    def _factors(
        self, brackets: tuple[Varying, ...], values: Values, saved: Mapping[str, list[str]]
    ) -> list[Factor]:
        factors = []
        for bracket, varying in enumerate(brackets):
            columns, levels = _groups(varying, values.rows, saved)
            terms, matrix = self._matrix(self._brackets[bracket], values)
            _require_independent(terms, matrix)
            if len(terms) > MOST_VARYING:
                raise FormulaError(
                    f"{len(terms)} terms vary by {varying.group} in one bracket, and the limit is "
                    f"{MOST_VARYING}. For categories, write (1 | {varying.group}:column)."
                )
            factors += [Factor(columns, levels, term, bracket) for term in terms]
        labels = [factor.label for factor in factors]
        for twice in (factor for factor in factors if labels.count(factor.label) > 1):
            raise FormulaError(
                f"the {twice.term} varies by {twice.name} in two brackets. For a slope without "
                f"its intercept, write (0 + column | {twice.name})."
            )
        return factors

    def _coded(self, terms: list[Term], values: Values) -> list[Block]:
        """Counts the columns first, since a column of names could give billions."""
        widths = {part: len(values.category(part)[1]) for part in self._categories}
        for part in {part for term in terms for part in term.parts} - widths.keys():
            widths[part] = values.of(part).shape[1]
        if any(math.prod(map(widths.__getitem__, t.parts)) > MOST_COEFFICIENTS for t in terms):
            raise FormulaError(TOO_MANY)
        coded = blocks(terms, self._categories)
        for part in (x for b in coded for x, full in b.items() if not full and widths[x] == 1):
            raise FormulaError(f"{part} has only one value. Leave it out.")
        sizes = [math.prod(widths[x] - (not full) for x, full in b.items()) for b in coded]
        if sum(sizes) > MOST_COEFFICIENTS:
            raise FormulaError(TOO_MANY)
        return coded

    def _evaluated(self, values: Values) -> tuple[list[str], Array, Array]:
        offsets = [values.offset(call) for call in self._offsets]
        for call, offset in zip(self._offsets, offsets, strict=True):
            require_finite(str(call), offset, values.rows)
        return *self._matrix(self._blocks, values), sum(offsets, np.zeros(len(values.rows)))

    def _matrix(self, coded: list[Block], values: Values) -> tuple[list[str], Array]:
        rows, names, matrices = values.rows, [], []
        for block in coded:
            labels: list[tuple[str, ...]] = [()]
            matrix = np.ones((len(rows), 1))
            for part, is_full in block.items():
                of_part, columns = self._columns(values, part, is_full)
                labels = [(*label, name) for label in labels for name in of_part]
                matrix = (matrix[:, :, None] * columns[:, None]).reshape(len(rows), len(labels))
            names += [":".join(label) or "Intercept" for label in labels]
            matrices.append(matrix)
        matrix = np.hstack(matrices)
        for name, column in zip(names, matrix.T, strict=True):
            require_finite(name, column, rows)
        return names, matrix

    def _columns(self, values: Values, part: Node, is_full: bool) -> tuple[list[str], Array]:
        if part in self._categories:
            codes, levels, reference = values.category(part)
            kept = [k for k in range(len(levels)) if is_full or k != reference]
            return [f"{part}[{levels[k]}]" for k in kept], codes[:, None] == kept
        numbers = values.numbers(part)
        width = numbers.shape[1]
        return [f"{part}[{k}]" for k in range(width)] if width > 1 else [str(part)], numbers


def _offsets_apart(terms: tuple[Term, ...]) -> tuple[list[Call], list[Term]]:
    offsets, others = [], []
    for term in terms:
        for part in term.parts:
            if not columns_in(part):
                raise FormulaError(f"{part} uses no column. Leave it out.")
        match term.parts:
            case (Call("offset") as call,):
                offsets.append(call)
            case _:
                others.append(term)
    if not others:
        has = "nothing but an offset" if offsets else "no term outside brackets"
        raise FormulaError(f"it has {has}. Remove the 0.")
    return offsets, others


def _groups(
    varying: Varying, rows: pd.DataFrame, saved: Mapping[str, list[str]]
) -> tuple[tuple[str, ...], pd.Index]:
    parts = varying.group.parts
    if not all(isinstance(part, Variable) for part in parts):
        plain = ":".join(name for part in parts for name in sorted(columns_in(part)))
        raise FormulaError(f"terms vary by plain columns only. Write (1 | {plain}).")
    columns = tuple(map(str, parts))
    levels = saved.get(str(varying.group)) or keys(rows, columns).unique().sort_values()
    if len(levels) < 2:
        raise FormulaError(f"{varying.group} has only one group. Leave it out.")
    return columns, pd.Index(levels)


def _require_independent(names: list[str], matrix: Array) -> None:
    for name in (name for name in names if names.count(name) > 1):
        raise FormulaError(f"two coefficients would be called {name}. Rename the column.")
    scaled = matrix / np.abs(matrix).max(0).clip(1e-300)  # or the squares could overflow
    scaled /= np.linalg.norm(scaled, axis=0).clip(1e-300)
    independent = np.abs(np.diag(np.linalg.qr(scaled, mode="r"))) > 1e-9
    independent = np.pad(independent, (0, len(names) - len(independent)))
    for column in np.flatnonzero(~independent)[:1]:
        weights = np.linalg.lstsq(scaled[:, :column], scaled[:, column])[0]
        others = [names[k] for k in np.flatnonzero(np.abs(weights) > 1e-6)]
        why = f"is collinear with {', '.join(others)}" if others else "is zero in every row"
        raise FormulaError(
            f"{names[column]} {why}, so the data cannot tell its effect. "
            "Drop one term, or make a grouping column a varying intercept, (1 | column)."
        )
