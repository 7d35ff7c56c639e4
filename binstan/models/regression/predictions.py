"""From a regression's draws to the distribution of the outcome at given covariates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from binstan.arrays import Array
from binstan.distributions import Distribution, parametric
from binstan.families import Law
from binstan.models.regression.design import keys
from binstan.models.regression.linear import Regression

ROWS_AT_ONCE = 500


@dataclass(frozen=True, eq=False)
class Predictions:
    model: Regression
    draws: Array  # the model's scalars, then its varying intercepts

    def law(self, rows: pd.DataFrame) -> Law:
        """With parameters of shape (draws, rows), for groups that were in the data."""
        return self.model.law(self._theta, *self._linear(rows))

    def distributions(
        self, rows: pd.DataFrame, noise: Callable[[str], Array]
    ) -> Iterator[Distribution]:
        """One a row. `noise` gives the standard normal draws of an unseen group, by its name."""
        model = self.model
        for first in range(0, len(rows), ROWS_AT_ONCE):
            some = rows.iloc[first : first + ROWS_AT_ONCE]
            location, spread = self._linear(some)
            for predictor, eta in zip(model.predictors, (location, spread), strict=False):
                for name, factor in predictor.factors.items():
                    sd, levels = (
                        self.draws[:, model.scalars.index(name)],
                        keys(some, factor.columns),
                    )
                    for row in np.flatnonzero(factor.codes(some) < 0).tolist():
                        eta[:, row] += sd * noise(f"{name} {levels[row]}")
            for row in range(len(some)):
                law = model.law(self._theta, location[:, [row]], spread[:, [row]])
                yield parametric(law, model.cells.start, model.cells.end)

    @property
    def _theta(self) -> list[Array]:
        return list(self.draws.T[: len(self.model.slots), :, None])

    def _linear(self, rows: pd.DataFrame) -> list[Array]:
        """The locations and the spreads."""
        matrix, offsets = self.model.design(rows)
        return np.split((matrix @ self.draws[:, self.model.effect_columns].T).T + offsets, 2, 1)
