"""From a regression's draws to the distribution of the outcome at given covariates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from binstan.common.arrays import Array
from binstan.distributions import Distribution
from binstan.models.regression.design import keys
from binstan.models.regression.linear import Regression
from binstan.models.regression.outcome import MixedOutcomes, RowOutcomes

ROWS_AT_ONCE = 500


@dataclass(frozen=True, eq=False)
class Predictions:
    model: Regression
    draws: Array  # the model's scalars, then the groups' values of its varying terms
    untruncated: bool = False

    def of_patterns(self, patterns: Array) -> RowOutcomes | MixedOutcomes:
        """Of these patterns of the data."""
        if not self.model.latent:
            return self._of_rows(patterns)
        rows, owner, log_shares = self.model.latent.log_shares(self._latent, patterns)
        return MixedOutcomes(self._of_rows(rows), owner, log_shares)

    def sizes(self, rows: Array) -> Array:
        """The individuals at these of the model's rows: (draws, rows), or the same for all."""
        if not (latent := self.model.latent):
            return np.asarray(self.model.sizes[None, rows])
        pattern = latent.pattern[rows]
        siblings, _, log_shares = latent.log_shares(self._latent, np.unique(pattern))
        shares = np.exp(log_shares[:, np.searchsorted(siblings, rows)])
        return np.asarray(self.model.sizes[pattern] * shares)

    def distributions(
        self, rows: pd.DataFrame, noise: Callable[[str], Array]
    ) -> Iterator[Distribution]:
        """One a row. `noise` gives the standard normal draws of an unseen group, by its name."""
        for first in range(0, len(rows), ROWS_AT_ONCE):
            some = rows.iloc[first : first + ROWS_AT_ONCE]
            linear = self.linear(self.model.design(some), np.arange(len(some)))
            self._add_unseen(linear, some, noise)
            start, end = self.model.limits(some, self.untruncated)
            for row in range(len(some)):
                yield self.outcome(linear[..., [row]], start[[row]], end[[row]]).distribution()

    def linear(self, design: tuple[sparse.csr_array, Array], rows: Array) -> Array:
        """The linear predictors of these rows of a design: (formulas, draws, rows)."""
        (matrix, offsets), formulas = design, len(self.model.predictors)
        places = (rows + len(offsets) // formulas * np.arange(formulas)[:, None]).ravel()
        values = matrix[places] @ self._effects + offsets[places, None]
        return np.asarray(values.reshape(formulas, len(rows), -1).swapaxes(1, 2))

    def outcome(self, linear: Array, start: Array, end: Array) -> RowOutcomes:
        return self.model.outcome(self._theta, linear, start, end)

    def _of_rows(self, rows: Array) -> RowOutcomes:
        start, end = self._own_limits
        return self.outcome(self.linear(self.model.fitted_design, rows), start[rows], end[rows])

    @property
    def _latent(self) -> Array:
        return self.draws[:, self.model.latent_columns]

    @cached_property
    def _theta(self) -> list[Array]:
        return list(self.draws.T[: len(self.model.slots), :, None].copy())

    @cached_property
    def _effects(self) -> Array:
        return np.ascontiguousarray(self.draws.T[self.model.effect_columns])

    @cached_property
    def _own_limits(self) -> tuple[Array, Array]:
        return self.model.limits(self.model.rows, self.untruncated)

    def _add_unseen(self, linear: Array, rows: pd.DataFrame, noise: Callable[[str], Array]) -> None:
        """A group that was not in the data is drawn from the population of groups."""
        model, names = self.model, list(self.model.factors)
        multipliers = np.hstack([p.design.multipliers(rows) for p in model.predictors])
        formulas = [k for k, predictor in enumerate(model.predictors) for _ in predictor.factors]
        for bracket in model.brackets:
            factor = model.factors[names[bracket[0]]]
            if not (unseen := np.flatnonzero(factor.codes(rows) < 0)).size:
                continue
            sds = self.draws[:, [model.scalars.index(names[term]) for term in bracket]]
            roots = np.linalg.cholesky(model.correlation_matrices(self.draws, bracket))
            for row, level in zip(unseen, keys(rows, factor.columns)[unseen], strict=True):
                standard = np.array([noise(f"{names[term]} {level}") for term in bracket])
                values = sds * np.einsum("dij,jd->di", roots, standard)
                linear[formulas[bracket[0]], :, row] += values @ multipliers[row, bracket]
