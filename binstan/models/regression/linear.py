"""A family whose location, and perhaps spread, follow formulas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from binstan.arrays import Array
from binstan.errors import InputError
from binstan.families import Family, Law, Parameter, Prior
from binstan.families.priors import POSITIVE, REAL, stan_row
from binstan.models.family import family_codes, resolve
from binstan.models.regression.design import Design, Factor, covariate_names
from binstan.models.support import constant_of, family_bins
from binstan.options import ModelOptions
from binstan.spelling import option
from binstan.tables import Table


@dataclass(frozen=True)
class Predictor:
    """One formula, and the family parameter that it sets."""

    design: Design
    parameter: str
    suffix: str  # of the names of its coefficients

    @property
    def coefficients(self) -> list[str]:
        return [f"b{self.suffix}[{name}]" for name in self.design.names]

    @property
    def factors(self) -> dict[str, Factor]:
        """By the name of their sd."""
        return {f"sd{self.suffix}[{factor.name}]": factor for factor in self.design.factors}


class Regression:
    """Cells with the same covariates are one pattern. `scalars` follow the order in Stan."""

    def __init__(
        self,
        table: Table,
        covariates: pd.DataFrame,
        family: Family,
        options: ModelOptions,
        designs: Sequence[Mapping[str, Any] | None] = (None, None),
    ) -> None:
        """`designs` are the saved states of the two formulas' designs."""
        self.family = family
        # A comparison reads the columns of all its formulas.
        used = covariate_names(options.formula) + covariate_names(options.spread, "spread")
        covariates = covariates[[name for name in covariates if name in used]]
        listed = family_bins(table, family, options, hurdle=False)
        self.listed, self.listed_covariates = listed, covariates.iloc[listed.rows]
        held = listed.taken(np.flatnonzero(listed.counts > 0))
        rows = covariates.iloc[held.rows].assign(__all=0)
        pattern = rows.groupby(list(rows), observed=True).ngroup().to_numpy()
        order = np.lexsort((held.upper, held.lower, pattern))
        self.cells, self.pattern = held.taken(order), pattern[order]
        first = self.cells.rows[np.flatnonzero(np.diff(self.pattern, prepend=-1))]
        self.patterns = covariates.iloc[first].reset_index(drop=True)
        for name in self.patterns.select_dtypes("category"):
            self.patterns[name] = (
                self.patterns[name].cat.remove_unused_categories().cat.as_ordered()
            )
        self.sizes = np.bincount(self.pattern, self.cells.counts)
        self.pooled = held.pooled()

        location = Design(options.formula or "1", "formula", self.patterns, self.sizes, designs[0])
        self.predictors = [Predictor(location, family.location.lstrip("-"), "")]
        if options.spread:
            if family.spread is None:
                raise InputError(
                    f"{option('spread')}: the {family.name} family has no spread parameter."
                )
            spread = Design(options.spread, "spread", self.patterns, self.sizes, designs[1])
            self.predictors.append(Predictor(spread, family.spread, "_spread"))

        self.own = family.parameters(self.pooled.moments)
        self.defaults = self._defaults()
        fix = {name: value for name, value in options.fix.items() if name != family.constant}
        self.settings = resolve(self.defaults, options.priors, fix, "this regression")
        self.slots = [*self.own, *([family.constant] if family.constant else [])]
        self.constant = float(constant_of(family, options) or 0)

    @property
    def direction(self) -> int:
        return -1 if self.family.location.startswith("-") else 1

    @property
    def coefficients(self) -> list[str]:
        return [name for predictor in self.predictors for name in predictor.coefficients]

    @property
    def factors(self) -> dict[str, Factor]:
        return {name: f for predictor in self.predictors for name, f in predictor.factors.items()}

    @property
    def scalars(self) -> list[str]:
        return [*self.slots, *self.coefficients, *self.factors]

    @property
    def priors(self) -> dict[str, Prior]:
        return {n: b for n in self.scalars if isinstance(b := self.settings.get(n), Prior)}

    @cached_property
    def intercept_columns(self) -> dict[str, slice]:
        """Where each factor's groups lie among the varying intercepts: the largest comes last."""
        names = sorted(self.factors, key=lambda name: len(self.factors[name].levels))
        stops = np.cumsum([0] + [len(self.factors[name].levels) for name in names]).tolist()
        return {name: slice(stops[i], stops[i + 1]) for i, name in enumerate(names)}

    @property
    def effect_columns(self) -> Array:
        """Where the coefficients and intercepts, on which `design` acts, lie in a draw."""
        coefficients = len(self.slots) + np.arange(len(self.coefficients))
        return np.append(coefficients, len(self.scalars) + np.arange(len(self.intercept_factor)))

    @property
    def intercept_factor(self) -> Array:
        """Each varying intercept's position among the factors."""
        columns, names = self.intercept_columns, list(self.factors)
        sizes = [span.stop - span.start for span in columns.values()]
        return np.repeat([names.index(name) for name in columns], sizes).astype(int)

    def design(self, rows: pd.DataFrame | None = None) -> tuple[sparse.csr_array, Array]:
        """From coefficients and intercepts to all locations, then all spreads; and the offsets."""
        size = len(self.patterns if rows is None else rows)
        matrix = sparse.lil_array((2 * size, len(self.coefficients) + len(self.intercept_factor)))
        offsets, column = np.zeros(2 * size), 0
        for start, predictor in zip((0, size), self.predictors, strict=False):
            design, these = predictor.design, start + np.arange(size)
            values, offsets[these] = (
                (design.matrix, design.offset) if rows is None else design.on(rows)
            )
            matrix[start : start + size, column : column + values.shape[1]] = values
            column += values.shape[1]
            for name, factor in predictor.factors.items():
                codes = factor.codes(self.patterns if rows is None else rows)
                first = len(self.coefficients) + self.intercept_columns[name].start
                matrix[these[codes >= 0], first + codes[codes >= 0]] = 1.0
        return matrix.tocsr(), offsets

    def law(self, theta: list[Array], location: Array, spread: Array) -> Law:
        """As in the Stan program: `theta` holds the family's parameters that no formula sets."""
        values = dict(zip(self.slots, theta, strict=True))
        for predictor, eta in zip(
            self.predictors, (self.direction * location, spread), strict=False
        ):
            low, high = self.own[predictor.parameter].prior.domain
            link = special.expit if high < np.inf else np.exp if low == 0 else np.asarray
            values[predictor.parameter] = link(eta)
        if self.family.name == "gamma":
            values["rate"] = values["rate"] * values["shape"]
        return self.family.law(*np.broadcast_arrays(*values.values()))

    def log_probs(self, law: Law, lower: Array, upper: Array) -> Array:
        whole = np.full(len(lower), self.cells.start), np.full(len(lower), self.cells.end)
        return law.log_prob(lower, upper) - law.log_prob(*whole)

    def scalar_rows(self) -> list[list[float]]:
        held = dict.fromkeys(self.slots, 1.0) | {str(self.family.constant): self.constant}
        return [stan_row(self.settings.get(name, held.get(name, 0.0))) for name in self.scalars]

    def stan_data(self) -> dict[str, Any]:
        # Cells that only an unused column tells apart are one bin to Stan.
        cells = np.column_stack([self.pattern, self.cells.lower, self.cells.upper])
        first = np.unique(cells, axis=0, return_index=True)[1]
        size = np.bincount(self.pattern[first])
        lo, hi = (np.insert(b[first], size.cumsum(), b[-1]) for b in self.cells.stan_bounds())
        matrix, offsets = self.design()
        targets = [self.slots.index(predictor.parameter) + 1 for predictor in self.predictors]
        free_sds = len(self.priors.keys() & self.factors.keys())
        return {
            "family": family_codes()[self.family.name],
            "R": len(size),
            "size": size,
            "lo": lo,
            "hi": hi,
            "counts": np.add.reduceat(self.cells.counts, first),
            "P": len(self.slots),
            "location": targets[0],
            "spread": targets[1] if len(targets) > 1 else 0,
            "domain": [self.own[n].prior.domain if n in self.own else REAL for n in self.slots],
            "direction": self.direction,
            "per_shape": int(self.family.name == "gamma"),
            "Q": len(self.coefficients),
            "T": len(self.factors),
            "priors": self.scalar_rows(),
            "F": len(self.priors) - free_sds,
            "FT": free_sds,
            "U": len(self.intercept_factor),
            "factor": self.intercept_factor + 1,
            "N": matrix.nnz,
            "entries": matrix.data,
            "columns": matrix.indices + 1,
            "row_starts": matrix.indptr + 1,
            "offsets": offsets,
        }

    def _defaults(self) -> dict[str, Parameter]:
        """Priors that follow the outcome's units and each covariate's own scale."""
        defaults: dict[str, Parameter] = {}
        weights = self.sizes / self.sizes.sum()
        for predictor in self.predictors:
            own, design = self.own[predictor.parameter], predictor.design
            level = own.prior.unconstrain(own.start)
            if not predictor.suffix:
                is_gamma = self.family.name == "gamma"
                level = np.log(self.pooled.moments.center) if is_gamma else self.direction * level
            level -= weights @ design.offset
            means = weights @ design.matrix
            sds = np.sqrt(weights @ (design.matrix - means) ** 2)
            # A category counts as a covariate of sd 1/2, however rare it is.
            sds = np.where(
                np.isin(design.matrix, (0, 1)).all(0), 0.5, np.where(sds > 0, sds, means)
            )
            # Terms such as year and year:sex need large coefficients that nearly cancel.
            widths = 2.5 * own.unit / np.abs(sds) * np.maximum(design.inflation / 2, 1)
            # The coefficients that carry the level: the intercept, or without one each category's.
            carriers = np.linalg.lstsq(design.matrix, np.ones(len(weights)))[0]
            if not np.allclose(design.matrix @ carriers, 1):
                carriers = 0 * carriers
            carries = np.abs(carriers) > 1e-6
            # The level is that at covariates of zero, which may be far from the data.
            widths[carries] = np.hypot(5 * own.unit, np.linalg.norm((means * widths)[~carries]))
            centers = np.where(carries, level * carriers, 0.0)
            for name, center, width in zip(predictor.coefficients, centers, widths, strict=True):
                defaults[name] = Parameter(center, Prior("normal", (center, width), REAL), own.unit)
            for name in predictor.factors:
                defaults[name] = Parameter(own.unit / 2, Prior("normal", (0, own.unit), POSITIVE))
        regressed = {predictor.parameter for predictor in self.predictors}
        return defaults | {name: own for name, own in self.own.items() if name not in regressed}
