"""What makes a table of y a two-way table: its counts split by the bins of x."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from binstan.tables.numbers import Floats

if TYPE_CHECKING:
    from binstan.tables.table import Table


@dataclass(frozen=True, eq=False)
class Cross:
    x: Table
    counts: Floats  # (bins of x, bins of y)
    finer: Mapping[str, Table]  # one-way tables to fit in place of the margin "x" or "y"

    def to_dict(self) -> dict[str, Any]:
        finer = {name: table.to_dict() for name, table in self.finer.items()}
        return {"x": self.x.to_dict(), "counts": self.counts.tolist(), "finer": finer}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], table: Callable[[Any], Table]) -> Cross:
        finer = {name: table(x) for name, x in data["finer"].items()}
        return cls(table(data["x"]), np.array(data["counts"], float), finer)
