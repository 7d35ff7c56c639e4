"""A pool's formula as covariates and groupings."""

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
    matrix: Any  # sparse, (tables, levels): what each table multiplies its level's effect by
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
            unit, shape = float(np.sqrt(np.mean(x**2))), (size, len(factor.levels))
            matrix = sparse.csr_array((x / unit, factor.codes(rows), np.arange(size + 1)), shape)
            groupings.append(Grouping(factor.label, factor.levels.tolist(), matrix, unit))
        return cls(design.names[1:], q * size**0.5, np.linalg.inv(r) * size**0.5, groupings)

    def group_precision(self, precision: Array) -> Array:
        """Return what each group's tables say of its effect, from what each says of its centre."""
        return np.vstack(
            [precision[:0], *(x.matrix.power(2).T @ precision for x in self.groupings)]
        )

    def stan_data(self, tables: range) -> dict[str, Any]:
        """Return the data of the tables at these positions."""
        sizes = [len(x.levels) for x in self.groupings]
        starts, shape = np.cumsum([1, *sizes])[:-1, None], (len(sizes), len(tables))
        levels = np.array([x.matrix.indices[tables] for x in self.groupings], int)
        return {
            "P": len(self.names),
            "B": len(sizes),
            "L": sum(sizes),
            "covariates": self.columns[tables],
            "grouping": np.repeat(np.arange(len(sizes)), sizes) + 1,
            "group": starts + levels.reshape(shape),
            "exposure": np.reshape([x.matrix.data[tables] for x in self.groupings], shape),
        }
