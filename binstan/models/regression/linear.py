"""A family whose location, and perhaps spread and share of zeros, follow formulas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from binstan.common.arrays import Array
from binstan.common.errors import InputError, OptionError
from binstan.common.options import ModelOptions
from binstan.common.spelling import option
from binstan.families import Family, Parameter, Prior
from binstan.families.catalog import share
from binstan.families.priors import POSITIVE, REAL
from binstan.models.family import resolve
from binstan.models.regression.bracket_terms import brackets_of
from binstan.models.regression.brackets import Brackets, at_typical, with_extremes_censored
from binstan.models.regression.curve import Curve
from binstan.models.regression.design import Design, Factor, covariate_names
from binstan.models.regression.latent import Latent
from binstan.models.regression.outcome import RowOutcomes
from binstan.models.support import constant_of, family_bins
from binstan.tables import Table
from binstan.tables.bins import Bins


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
        return {f"sd{self.suffix}[{factor.label}]": factor for factor in self.design.factors}


class Regression:
    """Cells with the same covariates are one pattern. `scalars` follow the order in Stan.

    In `patterns`, a bracketed predictor has a typical value; in `labelled_patterns`, its label.
    """

    def __init__(
        self,
        table: Table,
        covariates: pd.DataFrame,
        family: Family | Curve,
        options: ModelOptions,
        designs: Sequence[Mapping[str, Any]] = (),
        latent: Mapping[str, Any] | None = None,
    ) -> None:
        """`designs` and `latent` are saved states: of the formulas, and of bracketed predictors."""
        self.curve = family if isinstance(family, Curve) else None
        self.family = family = family.family if isinstance(family, Curve) else family
        self.options = options
        # A comparison reads the columns of all its formulas.
        given = {"formula": options.formula, "spread": options.spread, "zero": options.zero}
        self.explanatory = {name for x in given.items() for name in covariate_names(*x[::-1])}
        used = {*self.explanatory, *options.truncation_columns}
        covariates = covariates[[name for name in covariates if name in used]]
        listed = family_bins(table, family, options, hurdle=bool(options.zero or self.curve))
        self.listed, self.listed_covariates = listed, covariates.iloc[listed.rows]
        self.has_hurdle = (
            bool(options.zero or listed.atoms) and "zero" not in family.parameter_names
        )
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
        if designs:  # before format 4, a saved bracket() held expected values, and nothing latent
            brackets = [Brackets.from_dict(each) for each in (latent or {}).get("brackets", ())]
        else:
            brackets = brackets_of(options, self.patterns, self.sizes)
        self.labelled_patterns, self.patterns = self.patterns, at_typical(self.patterns, brackets)
        self.pooled = held.pooled()
        self._require_zeros()
        self._require_recordable()

        targets = {"formula": family.location.lstrip("-"), "spread": family.spread, "zero": "zero"}
        given |= {"formula": options.formula or "1", "zero": options.zero or "1" * self.has_hurdle}
        states, self.predictors = iter(designs), list[Predictor]()
        for name, formula in ((name, formula) for name, formula in given.items() if formula):
            if (target := targets[name]) is None:
                raise InputError(
                    f"{option(name)}: the {family.name} family has no spread parameter."
                )
            design = Design(formula, name, self.patterns, self.sizes, next(states, None))
            self.predictors.append(Predictor(design, target, f"_{name}" * (name != "formula")))
        self.latent = None
        if brackets:
            labelled = self.labelled_patterns.iloc[self.pattern]
            self.cells = with_extremes_censored(self.cells, labelled, brackets)
            given_designs = [predictor.design for predictor in self.predictors]
            self.latent = Latent(
                brackets, self.labelled_patterns, given_designs, self.cells, self.pattern, latent
            )

        is_zero = self.is_zero(self.pooled)
        self.moments = self.pooled.taken(np.flatnonzero(~is_zero)).moments
        self.family_parameters = family.parameters(self.moments)
        self.slots = [*self.family_parameters, *([family.constant] if family.constant else [])]
        if self.has_hurdle:
            self.family_parameters["zero"] = share(self.pooled.counts @ is_zero / self.pooled.n)
        self.defaults = self._defaults()
        fix = {name: value for name, value in options.fix.items() if name != family.constant}
        self.settings = resolve(self.defaults, options.priors, fix, "this regression")
        self.constant = float(constant_of(family, options) or 0)

    @property
    def direction(self) -> int:
        return -1 if self.family.location.startswith("-") else 1

    @property
    def coefficients(self) -> list[str]:
        return [name for predictor in self.predictors for name in predictor.coefficients]

    @cached_property
    def factors(self) -> dict[str, Factor]:
        return {name: f for predictor in self.predictors for name, f in predictor.factors.items()}

    @cached_property
    def brackets(self) -> list[list[int]]:
        """The positions of the factors that are correlated with each other."""
        keys = [(p.suffix, factor.bracket) for p in self.predictors for factor in p.design.factors]
        return [[*bracket] for _, bracket in groupby(range(len(keys)), keys.__getitem__)]

    @cached_property
    def correlations(self) -> dict[str, tuple[int, int]]:
        """Each one's name, and the positions of its two factors."""
        suffixes = [predictor.suffix for predictor in self.predictors for _ in predictor.factors]
        factors = list(self.factors.values())
        return {
            f"cor{suffixes[t]}[{factors[s].term},{factors[t].term}|{factors[t].name}]": (s, t)
            for bracket in self.brackets
            for t in bracket
            for s in range(bracket[0], t)
        }

    @cached_property
    def scalars(self) -> list[str]:
        latent = self.latent.names if self.latent else []
        return [*self.slots, *self.coefficients, *self.factors, *self.correlations, *latent]

    @property
    def latent_columns(self) -> slice:
        return slice(
            len(self.scalars) - len(self.latent.names if self.latent else []), len(self.scalars)
        )

    @property
    def rows(self) -> pd.DataFrame:
        """The covariates at which the likelihood is taken: the patterns, or their nodes."""
        return self.latent.rows if self.latent else self.patterns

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

    @cached_property
    def fitted_design(self) -> tuple[sparse.csr_array, Array]:
        return self.design(self.rows)

    def design(self, rows: pd.DataFrame) -> tuple[sparse.csr_array, Array]:
        """From coefficients and groups' values to each formula's predictors; and the offsets."""
        fixed, offsets = zip(*(p.design.on(rows) for p in self.predictors), strict=True)
        varying = []
        for predictor in self.predictors:
            block = sparse.csr_array((len(rows), len(self.intercept_factor)))
            multipliers = predictor.design.multipliers(rows).T
            for (name, factor), values in zip(predictor.factors.items(), multipliers, strict=True):
                seen = np.flatnonzero((codes := factor.codes(rows)) >= 0)
                places = seen, self.intercept_columns[name].start + codes[seen]
                block += sparse.csr_array((values[seen], places), block.shape)
            varying.append(block)
        coefficients = sparse.block_diag([sparse.csr_array(matrix) for matrix in fixed])
        matrix = sparse.csr_array(sparse.hstack([coefficients, sparse.vstack(varying)]))
        return matrix, np.concatenate(offsets)

    def limits(self, rows: pd.DataFrame, untruncated: bool = False) -> tuple[Array, Array]:
        """The range of the family's values in each row, as edges of bins."""
        start, end, inset = self.cells.start, self.cells.end, 0.5 * self.cells.discrete
        if untruncated:
            start = self.constant if self.family.constant == "minimum" else self.family.least
            end = self.constant + inset if self.family.constant == "trials" else np.inf
        starts = np.full(len(rows), max(start, inset) if self.has_hurdle else start, float)
        ends = np.full(len(rows), end, float)
        if isinstance(column := self.options.truncate_below, str) and not untruncated:
            below = rows[column].to_numpy(float)
            starts = np.maximum(starts, np.ceil(below) - inset if inset else below)
        if isinstance(column := self.options.truncate_above, str) and not untruncated:
            above = rows[column].to_numpy(float)
            ends = np.minimum(ends, np.floor(above) + inset if inset else above)
        return starts, ends

    def is_zero(self, bins: Bins) -> Array:
        """Which bins belong to the hurdle."""
        return np.asarray((bins.upper <= 0.5 * bins.discrete) & self.has_hurdle)

    def outcome(self, theta: list[Array], linear: Array, start: Array, end: Array) -> RowOutcomes:
        """As in the Stan program: `theta` holds the family's parameters that no formula sets."""
        values = dict(zip(self.slots, theta, strict=True))
        for predictor, eta in zip(self.predictors, linear, strict=True):
            low, high = self.family_parameters[predictor.parameter].prior.domain
            link = special.expit if high < np.inf else np.exp if low == 0 else np.asarray
            values[predictor.parameter] = link(eta if predictor.suffix else self.direction * eta)
        if self.family.name == "gamma":
            values["rate"] = values["rate"] * values["shape"]
        zero = values.pop("zero") if self.has_hurdle else None
        return RowOutcomes(
            self.family.law(*np.broadcast_arrays(*values.values())), start, end, zero
        )

    def correlation_matrices(self, draws: Array, bracket: list[int]) -> Array:
        matrices = np.tile(np.eye(len(bracket)), (len(draws), 1, 1))
        for name, pair in self.correlations.items():
            if pair[0] in bracket:
                i, j = map(bracket.index, pair)
                matrices[:, i, j] = matrices[:, j, i] = draws[:, self.scalars.index(name)]
        return matrices

    def _require_zeros(self) -> None:
        family, cells, zero = self.family, self.cells, option("zero")
        if self.options.zero and self.options.spread and family.spread == "zero":
            raise OptionError(
                f"For the {family.name} family, {option('spread')} and {zero} both set the share "
                "of zeros. Keep one."
            )
        if not self.has_hurdle:
            return
        if family.signed:
            raise InputError(f"{zero} is for values that cannot be negative. Leave it out.")
        is_zero = self.is_zero(cells)
        for row in np.flatnonzero((cells.lower < 0) & ~is_zero)[:1]:
            raise InputError(
                f"{zero} needs zeros in a bin of their own, but {cells.labels[row]!r} holds other "
                f"values too. Use {option('family', 'zi-negbin')} or zi-poisson, which do not."
            )
        if is_zero.all() or not is_zero.any():
            raise InputError(
                f"A share of zeros needs both zeros and other values, but "
                f"{'every' if is_zero.any() else 'no'} value is exactly 0. Check the bins, or "
                f"leave out {zero}."
            )

    def _require_recordable(self) -> None:
        """Each row's bin must reach into the range that its own limits leave."""
        for side, name in enumerate(["truncate_below", "truncate_above"]):
            if not isinstance(column := getattr(self.options, name), str):
                continue
            if self.patterns[column].dtype.kind not in "iuf":
                raise InputError(
                    f"{option(name, column)}: that column must hold a number in every row."
                )
            cells, limits = self.cells, self.patterns[column].to_numpy()[self.pattern]
            start, end = (limit[self.pattern] for limit in self.limits(self.patterns))
            room = end - cells.lower if side else cells.upper - start
            outside = np.where(cells.exact, room < 0, room <= 0) | (start >= end)
            outside = np.where(self.is_zero(cells), limits < 0 if side else limits > 0, outside)
            for row in np.flatnonzero(outside)[:1]:
                raise InputError(
                    f"A row holds {cells.labels[row]!r} where {column} is {limits[row]:g}, but "
                    f"{option(name, column)} rules that out. Correct the row or the option."
                )

    def _sd_widths(self, design: Design) -> Array:
        """A slope varies by about one unit for each sd of its covariate."""
        weights, multipliers = self.sizes / self.sizes.sum(), design.multipliers(self.patterns)
        means = weights @ multipliers
        sds = np.sqrt(weights @ (multipliers - means) ** 2)
        is_flag = np.isin(multipliers, (0, 1)).all(0)
        widths = 1 / np.where(is_flag, 1, np.where(sds > 0, sds, np.abs(means)))
        for k, factor in enumerate(design.factors):
            if not factor.is_slope:  # it is at covariates of zero, which may be far from the data
                is_own = [other.name == factor.name for other in design.factors]
                widths[k] = np.linalg.norm((means * widths)[is_own])
        return np.asarray(widths.round(12))

    def _defaults(self) -> dict[str, Parameter]:
        """Priors that follow the outcome's units and each covariate's own scale."""
        defaults: dict[str, Parameter] = {}
        weights = self.sizes / self.sizes.sum()
        for predictor in self.predictors:
            parameter, design = self.family_parameters[predictor.parameter], predictor.design
            level = parameter.prior.unconstrain(parameter.start)
            if not predictor.suffix:
                is_gamma = self.family.name == "gamma"
                level = np.log(self.moments.center) if is_gamma else self.direction * level
            level -= weights @ design.offset
            means = weights @ design.matrix
            sds = np.sqrt(weights @ (design.matrix - means) ** 2)
            # A category counts as a covariate of sd 1/2, however rare it is.
            sds = np.where(
                np.isin(design.matrix, (0, 1)).all(0), 0.5, np.where(sds > 0, sds, means)
            )
            # Terms such as year and year:sex need large coefficients that nearly cancel.
            widths = 2.5 * parameter.unit / np.abs(sds) * np.maximum(design.inflation / 2, 1)
            # The coefficients that carry the level: the intercept, or without one each category's.
            carriers = np.linalg.lstsq(design.matrix, np.ones(len(weights)))[0]
            if not np.allclose(design.matrix @ carriers, 1):
                carriers = 0 * carriers
            carries = np.abs(carriers) > 1e-6
            # The level is that at covariates of zero, which may be far from the data.
            widths[carries] = np.hypot(
                5 * parameter.unit, np.linalg.norm((means * widths)[~carries])
            )
            centers = np.where(carries, level * carriers, 0.0)
            for name, center, width in zip(predictor.coefficients, centers, widths, strict=True):
                defaults[name] = Parameter(
                    center, Prior("normal", (center, width), REAL), parameter.unit
                )
            for name, width in zip(predictor.factors, self._sd_widths(design), strict=True):
                prior = Prior("normal", (0, parameter.unit * width), POSITIVE)
                defaults[name] = Parameter(parameter.unit * width / 2, prior)
        regressed = {predictor.parameter for predictor in self.predictors}
        return defaults | {
            name: parameter
            for name, parameter in self.family_parameters.items()
            if name not in regressed
        }
