"""What the tables of a pool share, so that their curves' parameters mean the same."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.options import Kind, ModelOptions
from binstan.models.curve import prior
from binstan.models.curve.links import Link
from binstan.models.curve.pieces import CellLayout
from binstan.models.curve.support import Support, support_of
from binstan.models.readings import Reading
from binstan.tables import Table

GRAINS = (5, 10)  # to which people round whole numbers


class Frame(NamedTuple):
    kind: Kind | None
    discrete: bool
    signed: bool
    group: str
    link: Link
    grains: list[int]
    own: list[float]  # the upper ends of the rows that have a share of their own
    excess_zeros: bool = False  # whether counts may have more zeros than the curve gives

    @classmethod
    def of(cls, layout: CellLayout) -> Self:
        support, rows = layout.support, layout.rows
        grains = [x for x in GRAINS if rows.discrete and 2 * x < layout.knots[-1]]
        pile_ends, group = rows.upper[layout.is_pile].tolist(), prior.group_of(layout)
        values = support.kind, rows.discrete, support.signed
        return cls(*values, group, layout.link, grains, pile_ends, layout.excess_zeros > 0)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**{**saved, "link": Link(*map(float, saved["link"]))})

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"link": [str(x) for x in self.link]}  # JSON has no infinity

    def support(self, table: Table, options: ModelOptions) -> Support:
        reading = Reading(self.discrete, self.signed, self.signed and self.link.low > -np.inf)
        found = support_of(table, options.model_copy(update={"kind": self.kind}), reading)
        if found.bins.upper[found.is_pile].tolist() != self.own:
            raise InputError("Its rows of exact values or losses are not the other tables'.")
        held = found.bins.taken(np.flatnonzero(~found.is_pile & (found.bins.counts > 0)))
        if ((held.upper < self.link.low) | (held.lower >= self.link.high)).any():
            raise InputError("Its values lie beyond the other tables' limits.")
        return found._replace(low=self.link.low, high=self.link.high)


class Borrowed(NamedTuple):
    """The prior that other tables give one, which `Table.borrowed` holds as plain data."""

    middle: int  # the edge of a cell that the anchor belongs to, counting the lowest as 0
    mean: Array  # of the anchor, level, shape, log odds and gaps of stan/models/curve.stan
    root: Array  # the Cholesky factor of their covariance
    lumps: list[float]  # the mean and sd of the log of its own
    own_part: float  # of the lumps' variance, where heaps have the rest
    note: str

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        mean = np.array(saved["mean"])
        root = np.zeros((len(mean), len(mean)))
        root[np.tril_indices(len(mean))] = saved["root"]
        return cls(**{**saved, "mean": mean, "root": root})

    def to_dict(self) -> dict[str, Any]:
        root = self.root[np.tril_indices(len(self.root))]
        return self._asdict() | {
            "mean": self.mean.tolist(),
            "root": root.tolist(),
            "lumps": [*self.lumps],
        }
