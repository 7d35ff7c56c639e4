"""The effects of a pool's formula, and the spread between its groups and tables."""

import numpy as np
import pandas as pd

from binstan.common.arrays import Array
from binstan.models.curve.prior import BULK
from binstan.pooling.collection import Collection
from binstan.pooling.gibbs import State
from binstan.pooling.terms import Terms
from binstan.results.estimates import COLUMNS, Estimate

PARTS = ("location", "spread", "shape")


class PoolEffects:
    """Location is the median of g, and spread the log of the slope of g in the normal score."""

    def __init__(self, tables: Collection, terms: Terms) -> None:
        self._terms, basis = terms, tables.constants["basis"]
        self._shape = np.sqrt(BULK)[:, None] * basis
        self._effects: list[Array] = []
        self._sds: list[Array] = []

    def add(self, state: State) -> None:
        terms, (fixed, *varying) = self._terms, state.effects
        units = [*(x.unit for x in terms.groupings), 1.0]
        varying = [x / unit for x, unit in zip(varying, units, strict=True)]
        effects = [terms.to_given @ fixed, *varying[:-1]]
        self._effects.append(np.vstack(effects)[:, :2].astype(np.float32))
        self._sds.append(np.array([self._sd(x - x.mean(0)) for x in varying]))

    def to_frame(self, prob: float) -> pd.DataFrame:
        groupings = self._terms.groupings
        names = [*self._terms.names, *(f"{x.name}[{y}]" for x in groupings for y in x.levels)]
        spreads = [f"sd({name})" for name in (*(x.name for x in groupings), "tables")]
        fixed, effects = len(self._terms.names), np.stack(self._effects, 2)
        ordered = zip(
            [*names[:fixed], *spreads, *names[fixed:]],
            [*effects[:fixed], *np.stack(self._sds, 2), *effects[fixed:]],
            strict=True,
        )
        rows = [
            [name, part, *(getattr(found, column) for column in COLUMNS[:4])]
            for name, parts in ordered
            for part, draws in zip(PARTS, parts, strict=False)
            for found in [Estimate.of(name, draws.astype(float), prob)]
        ]
        return pd.DataFrame(rows, columns=["term", "of", *COLUMNS[:4]])

    def _sd(self, x: Array) -> Array:
        """Among the groups that there are. That of the shape is of log Q', over the values."""
        shapes = np.linalg.norm(x[:, 2 : 2 + self._shape.shape[1]] @ self._shape.T, axis=1)
        return np.sqrt((np.column_stack([x[:, :2], shapes]) ** 2).sum(0) / max(len(x) - 1, 1))
