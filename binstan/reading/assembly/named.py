"""Tables or regressions by name, each built when it is looked up."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from binstan.errors import InputError
from binstan.reading.problems import shorten
from binstan.tables.numbers import show
from binstan.tables.table import Reason, Table

Item = TypeVar("Item")


class Named(Mapping[str, Item]):
    """In the order of the file. A fault in one item raises when that one is looked up."""

    def __init__(self, places: dict[str, int], build: Callable[[int], Item]) -> None:
        self._places, self._build = places, build

    def __getitem__(self, name: str) -> Item:
        place = self._places[name]
        try:
            return self._build(place)
        except InputError as error:
            raise InputError(f"Table {name!r}: {error}" if name else str(error)) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, name: object) -> bool:
        return name in self._places  # Without building the item, which may raise.

    def listing(self) -> str:
        return shorten([repr(name) for name in self], 20)

    def only(self, group: str | int | None) -> Self:
        """The one item that `group` names; without it, all."""
        if group is None:
            return self
        wanted = " ".join(str(group).split())
        names = [x for x in self if x.casefold() == wanted.casefold()]
        names = [wanted] if wanted in self else names
        if len(names) != 1:
            raise InputError(
                f"--group: there is no table {wanted!r}. The tables are {self.listing()}. "
                "--by names them by another column."
            )
        return type(self)({names[0]: 0}, [self[names[0]]].__getitem__)

    def __repr__(self) -> str:
        return f"<{len(self):,} tables>"


class NamedTables(Named[Table]):
    def left_out_summary(self) -> list[str]:
        """A sentence for each label that is not a bin, however many tables have it."""
        names: defaultdict[tuple[str, Reason], set[str]] = defaultdict(set)
        counts: defaultdict[tuple[str, Reason], float] = defaultdict(float)
        for name, table in self.items():
            for label, count, reason in table.left_out:
                names[label, reason].add(name)
                counts[label, reason] += count or 0
        sentences = []
        for (label, reason), own in names.items():
            held = show(counts[label, reason]) if len(own) == 1 else f"in {len(own):,} tables"
            sentences.append(f"Left out: {label!r} ({held}): {reason}.")
        return sentences


def bins_frame(tables: Mapping[str, Table]) -> pd.DataFrame:
    """The columns group, lower, upper and count. A counted value k is the bin from k to k + 1."""
    lower, upper, counts = [], [], []
    for table in tables.values():
        exact = table.lower[0] == table.upper[0] and (table.lower == table.upper).all()
        lower.append(table.lower)
        upper.append(table.upper + 1 if exact and table.looks_discrete else table.upper)
        counts.append(table.counts)
    group = pd.Index(list(tables)).repeat(list(map(len, counts)))
    columns = {"lower": lower, "upper": upper, "count": counts}
    return pd.DataFrame({"group": group} | {name: np.concatenate(x) for name, x in columns.items()})
