"""The cells of several regressions in one file: one for each group of `by`."""

import dataclasses
from functools import partial

import numpy as np

from binstan.reading.assembly.cells import placed_cells
from binstan.reading.assembly.named import Named
from binstan.reading.assembly.records import Records
from binstan.tables.numbers import Ints
from binstan.tables.table import Cells


def make_regressions(records: Records) -> Named[Cells]:
    records, groups = _parted(records)
    return Named({name: i for i, (name, _) in enumerate(groups)}, partial(_cells, records, groups))


def regression_places(records: Records, name: str) -> tuple[Ints, Ints]:
    """Of one regression: its respondents' positions among the layout's rows, and their cells."""
    records, groups = _parted(records)
    return placed_cells(records.only(np.array(dict(groups)[name])))[1:]


def _parted(records: Records) -> tuple[Records, list[tuple[str, list[int]]]]:
    """A column of `by` that is also a covariate parts nothing."""
    request, layout = records.request, records.layout
    used = {i for name in request.covariates for i in layout.header.named(name)[:1]}
    by = layout.header.find("by", request.value("by"))  # These lead the layout's keys.
    parting = [place for place, column in enumerate(by) if column not in used]
    others = [key for place, key in enumerate(layout.keys) if place not in parting]
    tables: dict[str, list[int]] = {}
    for table, row in enumerate(records.origin[records.starts[:-1]] // len(layout.counts)):
        tables.setdefault(" / ".join(layout.keys[i][row] for i in parting), []).append(table)
    asides = records.asides()
    groups = [x for x in tables.items() if not asides[x[1]].all()] or list(tables.items())
    return dataclasses.replace(records, layout=dataclasses.replace(layout, keys=others)), groups


def _cells(records: Records, groups: list[tuple[str, list[int]]], place: int) -> Cells:
    name, tables = groups[place]
    cells = placed_cells(records.only(np.array(tables)))[0]
    return Cells(cells.covariates, dataclasses.replace(cells.table, name=name))
