"""Tables or regressions by name, each built when it is looked up."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Self, TypeVar

import numpy as np

from binstan.common.deferred import pd
from binstan.common.errors import InputError
from binstan.common.geoids import area_code
from binstan.common.spelling import option
from binstan.reading.problems import shorten
from binstan.tables.numbers import show
from binstan.tables.table import Reason, Table

Item = TypeVar("Item")


class Named(Mapping[str, Item]):
    """In the order of the file. A fault in one item raises when that one is looked up."""

    def __init__(
        self,
        places: dict[str, int],
        build: Callable[[int], Item],
        titles: Sequence[str] = (),
        empty: dict[str, int] | None = None,
    ) -> None:
        self._places, self._build, self._titles, self._empty = places, build, titles, empty or {}

    @property
    def empty(self) -> tuple[str, ...]:
        """The groups that are not listed, because none of their bins holds a count."""
        return tuple(self._empty)

    def __getitem__(self, name: str) -> Item:
        if (place := self._places.get(name)) is None and (place := self._empty.get(name)) is None:
            if len(found := self._titled(name)) != 1:
                raise KeyError(name)
            (place,) = found.values()
        try:
            return self._build(place)
        except InputError as error:
            raise error.replace(table=error.table or name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, name: object) -> bool:
        return name in self._places  # Without building the item, which may raise.

    def listing(self) -> str:
        titles = {name: self._title(place) for name, place in self._places.items()}
        return shorten([f"{name!r} ({x})" if x else repr(name) for name, x in titles.items()], 20)

    def only(self, group: str | int | None) -> Self:
        """The items that `group` names; without it, all."""
        if group is None:
            return self
        wanted = " ".join(str(group).split())
        every = self._places | self._empty
        found = {wanted: every[wanted]} if wanted in every else {}
        found = found or {x: i for x, i in every.items() if x.casefold() == wanted.casefold()}
        if not (found := found or self._titled(wanted)):
            raise InputError(
                f"{option('group')}: there is no table {wanted!r}. The tables are "
                f"{self.listing()}. {option('by')} names them by another column."
            )
        items = [self[name] for name in found]
        titles = [self._title(place) for place in found.values()]
        return type(self)({name: i for i, name in enumerate(found)}, items.__getitem__, titles)

    def sound(self) -> tuple[Self, list[InputError]]:
        """The items that can be built, and the errors of the others."""
        items, faults = {}, []
        for name in self:
            try:
                items[self._places[name]] = self[name]
            except InputError as error:
                faults.append(error)
        places = {name: place for name, place in self._places.items() if place in items}
        return type(self)(places, items.__getitem__, self._titles), faults

    def title(self, name: str) -> str:
        """The name of the area behind a key, without building its item."""
        return self._title(self._places[name] if name in self._places else self._empty[name])

    def each(self, change: Callable[[Item], Item]) -> Self:
        """The same items, changed when they are built."""
        return type(self)(self._places, lambda i: change(self._build(i)), self._titles, self._empty)

    def with_errors(self, change: Callable[[InputError, str], InputError]) -> Self:
        """The same items. The error of one that fails is changed, given its name."""
        names = {place: name for name, place in (self._places | self._empty).items()}

        def build(place: int) -> Item:
            try:
                return self._build(place)
            except InputError as error:
                raise change(error, names[place]) from None

        return type(self)(self._places, build, self._titles, self._empty)

    def _title(self, place: int) -> str:
        return self._titles[place] if self._titles else ""

    def _titled(self, wanted: str) -> dict[str, int]:
        """Items by an area's name, its GEOID (whole, or after "US"), or the rest of their key."""
        found: dict[str, int] = {}
        for name, place in (self._places | self._empty).items():
            if title := self._title(place):
                key, slash, rest = name.partition(" / ")
                areas = (title, key, area_code(key))
                spellings = [(x + end).casefold() for x in areas for end in ("", slash + rest)]
                if str(wanted).casefold() in (*spellings, rest.casefold()):
                    found[name] = place
        return found

    def __repr__(self) -> str:
        return f"<{len(self):,} tables>"


class NamedTables(Named[Table]):
    def left_out_summary(self) -> list[str]:
        """A sentence for each label that is not a bin, however many tables have it.

        After those come the remarks that all the tables share.
        """
        remarks: Counter[str] = Counter()
        names: defaultdict[tuple[str, Reason], set[str]] = defaultdict(set)
        counts: defaultdict[tuple[str, Reason], float] = defaultdict(float)
        for name, table in self.items():
            remarks.update(dict.fromkeys([x for x in table.remarks if x not in table.checked], 1))
            for label, count, reason in table.left_out:
                names[label, reason].add(name)
                counts[label, reason] += count or 0
        sentences = []
        for (label, reason), tables_named in names.items():
            held = (
                show(counts[label, reason])
                if len(tables_named) == 1
                else f"in {len(tables_named):,} tables"
            )
            sentences.append(f"Left out: {label!r} ({held}): {reason}.")
        return sentences + [x for x, times in remarks.items() if times == len(self)]


class KeyIndex:
    """Finds tables by the keys of another file, which the option `keyword` gave."""

    def __init__(self, tables: NamedTables, keyword: str) -> None:
        self._keyword = keyword
        self._index: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for name in (*tables, *tables.empty):
            key, slash, rest = name.partition(" / ")
            short = area_code(key)
            loose = f"#{short.lstrip('0')}", f"~{key.casefold()}"
            for spelling in {key, short, tables.title(name), *loose} - {""}:
                self._index[spelling][name] = slash + rest
            self._index[name][name] = ""

    def knows(self, key: str) -> bool:
        return bool(self._candidates(key))

    def found(self, key: str) -> dict[str, str]:
        """Its tables, with what follows the key in their names."""
        found = self._candidates(key)
        if len(set(found.values())) < len(found):
            raise InputError(
                f"{option(self._keyword)}: {key} could be {shorten(list(found))}. Give its key."
            )
        return found

    def _candidates(self, key: str) -> dict[str, str]:
        """A spreadsheet may have taken the zeros off the front of a code."""
        short = area_code(key).lstrip("0")
        other = f"#{short}" if short.isdigit() else f"~{key.casefold()}"
        return self._index.get(key) or self._index.get(other, {})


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
