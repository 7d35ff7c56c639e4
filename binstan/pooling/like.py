"""The prior that a pool gives a table that is not in it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from binstan.arrays import Array
from binstan.errors import InputError
from binstan.models.curve.frame import Borrowed, Frame
from binstan.options import ModelOptions
from binstan.pooling.collection import Scheme
from binstan.spelling import option
from binstan.tables import Table


@dataclass(frozen=True, eq=False)
class Likeness:
    frame: Frame
    heaps: list[str]
    mean: Array  # of a curve's parameters, and the heaps
    covariance: Array
    common_lumps: float
    own_lumps: float
    lumps_sd: float  # of the log of the last

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        arrays = {name: np.array(saved[name]) for name in ("mean", "covariance")}
        return cls(**{**saved, **arrays, "frame": Frame.from_dict(saved["frame"])})

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"frame": self.frame.to_dict()}

    def lent_to(self, table: Table, options: ModelOptions, source: str) -> Table:
        try:
            names = Scheme.of(table, self.frame, options).names
        except InputError as error:
            raise InputError(f"{option('like')}: the table is not like {source}. {error}") from None
        heap_of = np.array([[*self.heaps, name].index(name) for name in names])
        found = self.for_cells(self.mean, self.covariance, heap_of, f"The prior is from {source}.")
        return replace(table, borrowed={"frame": self.frame.to_dict(), "prior": found.to_dict()})

    def for_cells(self, mean: Array, covariance: Array, heap_of: Array, note: str) -> Borrowed:
        """A cell that no other table has gets a heap of its own; with no shared cell, lumps do."""
        size, is_shared = len(mean) - len(self.heaps), heap_of < len(self.heaps)
        common, own = self.common_lumps * bool(self.heaps), self.own_lumps
        if is_shared.any():
            kept, part = np.append(np.arange(size), size + heap_of), own**2 / (own**2 + common**2)
        else:
            kept, own, part = np.arange(size), float(np.hypot(own, common)), 1.0
        covariance = np.pad(covariance, (0, 1))[np.ix_(kept, kept)]
        covariance += np.diag((kept == len(mean)) * common**2 * len(heap_of))
        lumps = float(np.log(own)), self.lumps_sd
        return Borrowed(np.append(mean, 0)[kept], np.linalg.cholesky(covariance), lumps, part, note)
