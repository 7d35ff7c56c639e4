"""A pool's formula as batches of effects."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.models.regression.design import Design

MOST_COLUMNS = 60


class Grouping(NamedTuple):
    name: str
    levels: list[str]
    matrix: Any  # sparse, (levels, tables): what a level's effect is multiplied by in its tables
    unit: float  # of a slope's covariate


@dataclass(frozen=True, eq=False)
class Terms:
    """The covariates are made uncorrelated, with a variance of 1, so that one prior suits all."""

    names: list[str]
    columns: Array  # (tables, covariates)
    to_given: Array  # turns their effects into those of the covariates as they were given
    groupings: list[Grouping]

    @classmethod
    def of(cls, formula: str, rows: pd.DataFrame) -> Self:
        design, size = Design(formula, "pool", rows, np.ones(len(rows))), len(rows)
        if design.offset.any() or design.names[0] != "Intercept":
            raise InputError(f"{option('pool', formula)} must keep its intercept, with no offset.")
        if len(design.names) > MOST_COLUMNS:
            raise InputError(
                f"{option('pool', formula)} has {len(design.names):,} coefficients; the limit is "
                f"{MOST_COLUMNS}. For a column of many categories, write (1 | column)."
            )
        q, r = np.linalg.qr(design.matrix[:, 1:] - design.matrix[:, 1:].mean(0))
        groupings = []
        for factor, x in zip(design.factors, design.multipliers(rows).T, strict=True):
            unit, shape = float(np.sqrt(np.mean(x**2))), (len(factor.levels), size)
            matrix = sparse.csr_array((x / unit, (factor.codes(rows), np.arange(size))), shape)
            groupings.append(Grouping(factor.label, factor.levels.tolist(), matrix, unit))
        return cls(design.names[1:], q * size**0.5, np.linalg.inv(r) * size**0.5, groupings)

    @property
    def sizes(self) -> list[int]:
        """Of the batches: the covariates, each grouping, and the tables."""
        return [len(self.names), *(len(x.levels) for x in self.groupings), len(self.columns)]

    def spread(self, batch: int, effects: Array) -> Array:
        """What a batch's effects add to each table."""
        if batch > len(self.groupings):
            return effects
        return np.asarray((self.groupings[batch - 1].matrix.T if batch else self.columns) @ effects)

    def stan_data(self) -> dict[str, Any]:
        matrix = np.vstack([self.columns.T, *(x.matrix.toarray() for x in self.groupings)])
        batch = np.repeat(np.arange(len(self.sizes)), self.sizes) + 1
        return {"P": len(matrix), "X": matrix, "B": len(self.sizes), "batch": batch}
