"""The cells of several regressions in one file: one for each group of --by."""

import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np

from binstan.errors import InputError
from binstan.tables.cells import Cells, make_cells
from binstan.tables.numbers import Ints
from binstan.tables.records import Records


class Regressions(Mapping[str, Cells]):
    """By name, each built when it is asked for. A --by column that is a covariate parts nothing."""

    def __init__(self, records: Records) -> None:
        request, layout = records.request, records.layout
        used = {i for name in request.covariates for i in layout.header.named(name)[:1]}
        by = layout.header.find("by", request.value("by"))  # these lead the layout's keys
        parting = [place for place, column in enumerate(by) if column not in used]
        others = [key for place, key in enumerate(layout.keys) if place not in parting]
        self._records = dataclasses.replace(
            records, layout=dataclasses.replace(layout, keys=others)
        )
        self._tables: dict[str, list[int]] = {}
        starts = records.starts[:-1]
        for table, row in enumerate((records.origin[starts] // len(layout.strips)).tolist()):
            name = " / ".join(layout.keys[place][row] for place in parting)
            self._tables.setdefault(name, []).append(table)
        # A grand total on a row of its own is not a regression.
        aside = np.array([x.meaning in ("total", "statistic", "note") for x in records.entries])
        is_aside = np.logical_and.reduceat(aside[records.entry], starts)
        real = {name: own for name, own in self._tables.items() if not is_aside[own].all()}
        self._tables = real or self._tables

    def __len__(self) -> int:
        return len(self._tables)

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __getitem__(self, name: str) -> Cells:
        records = _only(self._records, np.array(self._tables[name]))
        try:
            cells = make_cells(records, records.request.covariates)
        except InputError as error:
            raise InputError(f"Table {name!r}: {error}" if name else str(error)) from None
        return Cells(cells.covariates, dataclasses.replace(cells.table, name=name))


def _only(records: Records, tables: Ints) -> Records:
    sizes = np.diff(records.starts)[tables]
    starts = np.concatenate([[0], np.cumsum(sizes)])
    kept = np.arange(starts[-1]) + np.repeat(records.starts[tables] - starts[:-1], sizes)
    return dataclasses.replace(
        records,
        names=[records.names[table] for table in tables],
        starts=starts,
        entry=records.entry[kept],
        count=records.count[kept],
        origin=records.origin[kept],
        zeroed=None if records.zeroed is None else records.zeroed[kept],
        errors=None if records.errors is None else records.errors[kept],
        settings={name: values[kept] for name, values in records.settings.items()},
    )
