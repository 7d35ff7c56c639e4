"""Tables combined into the areas of a crosswalk."""

import dataclasses
import logging
import math
import os
from collections import defaultdict
from typing import Any

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.assembly.named import KeyIndex, NamedTables
from binstan.reading.assembly.sums import sum_of
from binstan.reading.numerals import cell_number
from binstan.reading.options import ReadOptions
from binstan.reading.problems import shorten
from binstan.reading.request import is_literal
from binstan.reading.source.files import load
from binstan.tables.table import Table

log = logging.getLogger("binstan")


def combined(tables: NamedTables, options: ReadOptions) -> NamedTables:
    """A key of the crosswalk that the file lacks fails its area, which would be too small."""
    index, rows = KeyIndex(tables, "combine"), _rows(options.combine)
    has_header = rows and not index.found(rows[0][0]) and isinstance(options.combine, str)
    areas: defaultdict[str, dict[str, float]] = defaultdict(dict)
    lacking: defaultdict[str, list[str]] = defaultdict(list)
    order = _order(rows[0]) if has_header else [0, 1, 2]
    for number, row in list(enumerate(rows, 1))[bool(has_header) :]:
        key, area, cell = ([*row, ""][i] if i < len(row) else "" for i in order)
        weight = cell_number(cell) / (100 if "%" in cell else 1) if order[2] < len(row) else 1.0
        if not (key and area and 0 <= weight <= 1 + 1e-6):
            raise InputError(
                f"{option('combine')}: row {number} of the crosswalk is {', '.join(row)}. Give a "
                "key, an area and, if any row has one, a weight from 0 to 1."
            )
        lacking[area] += [key] * (not index.found(key) and weight > 0)
        for name, rest in index.found(key).items():
            if name in areas[area + rest]:
                raise InputError(
                    f"{option('combine')}: row {number} of the crosswalk puts {key} in {area} "
                    "again. Keep one row."
                )
            areas[area + rest][name] = weight
    if not areas:
        raise InputError(
            f"{option('combine')}: no key of the crosswalk names a table. The tables are "
            f"{tables.listing()}; {option('by')} names them by another column."
        )
    listed = {name for members in areas.values() for name in members}
    if unused := [name for name in tables if name not in listed]:
        log.warning("In no area of the crosswalk (%s): %s.", f"{len(unused):,}", shorten(unused))
    names = [
        *areas,
        *(x for x in lacking if not any(y.partition(" / ")[0] == x or y == x for y in areas)),
    ]
    shared = [x for x in ("mean", "mean_se") if is_literal(getattr(options, x))]
    shared += ["known"] * (bool(options.known) and all(map(is_literal, options.known.values())))

    def build(place: int) -> Table:
        name = names[place]
        if missing := lacking[name] or lacking[name.partition(" / ")[0]]:
            raise InputError(
                f"The file has no table for {shorten(missing)}, which the crosswalk puts in this "
                "area. Add the tables, or take them out of the crosswalk."
            )
        members = {
            x: weight for x, weight in areas[name].items() if weight and x not in tables.empty
        }
        if not members:
            raise InputError("The table is empty: no table of this area holds a count.")
        whole = sum_of([tables[x] for x in members], list(members.values()), shared)
        parts = [x if weight == 1 else f"{weight:g} of {x}" for x, weight in members.items()]
        remarks = (f"Combined from {shorten(parts)}.", *whole.remarks)
        return dataclasses.replace(whole, name=name, title="", remarks=remarks)

    return NamedTables({name: i for i, name in enumerate(names)}, build)


def _rows(crosswalk: Any) -> list[list[str]]:
    if not isinstance(crosswalk, str | os.PathLike):
        return [[_text(cell) for cell in row] for row in crosswalk]
    try:
        grid = load(crosswalk, ReadOptions())
    except InputError as error:
        raise InputError(f"{option('combine')}: {error}") from None
    return [grid.row(row) for row in range(grid.height) if grid.fill[row]]


def _text(cell: Any) -> str:
    is_blank = cell is None or (isinstance(cell, float) and math.isnan(cell))
    return "" if is_blank else str(cell).strip()


def _order(headings: list[str]) -> list[int]:
    """Of the key, the area and the weight: by those headings, or else as the columns come."""
    names = [heading.casefold() for heading in headings]
    named = {x: names.index(x) for x in ("key", "area", "weight") if x in names}
    if len(names) > 3 and len(named) < 2:
        raise InputError(
            f"{option('combine')}: the crosswalk has {len(names)} columns. Head the ones to use "
            "key, area and weight."
        )
    free = [i for i in range(len(names)) if i not in named.values()] + [len(names)] * 3
    order = [named[x] if x in named else free.pop(0) for x in ("key", "area")]
    return [*order, named.get("weight", free[0] if len(names) <= 3 else len(names))]
