"""Files that have no bins, only quantiles or shares: a row for each table, or for each figure."""

import math
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from binstan.errors import InputError
from binstan.names import Name
from binstan.reading.assembly.figures import Cells, literal_figures
from binstan.reading.assembly.named import NamedTables
from binstan.reading.grid import TOP, Column
from binstan.reading.labels.groups import PARTS, Group, figure_label
from binstan.reading.layout.headers import Header, says, top_header, unit_in
from binstan.reading.layout.keys import code_likeness, filled_down
from binstan.reading.numerals import cell_number, is_number
from binstan.reading.request import Request
from binstan.reading.words import AGENCIES
from binstan.spelling import option
from binstan.tables.figures import Figure, quantity_named
from binstan.tables.spans import Span
from binstan.tables.table import Table

Label = Name | Group
_KINDS = {  # what a group's number is, by the words of its heading
    "group_share": r"share|percent of|% of|^%|\(%\)",
    "lower": r"lower|\bfrom\b|minimum",
    "upper": r"upper|limit|cut|threshold|maximum|bound|\bto\b",
    "group_mean": r"mean|average",
}
_SETTINGS = ("n", "deff", "mean", "mean_se")


class Place(NamedTuple):
    label: Label
    row: int
    column: int
    heading: str


def figure_tables(request: Request) -> NamedTables | None:
    """None where the file has bins, or anything else than figures."""
    grid, options = request.grid, request.options
    is_told = request.says_none("bins")
    if not is_told and (options.bins or options.weights or options.edges or options.label):
        return None
    header = top_header(grid)
    top = [row for row in range(min(TOP, grid.height)) if _is_header(header, grid.row(row))]
    found = top and (_down(request, header, top[0]) or _across(request, header, top[0]))
    if found and (is_told or not _has_bins(request, header, found)):
        keys = _keys(request, header, found)
        groups: defaultdict[str, list[Place]] = defaultdict(list)
        for place in found:
            groups[" / ".join(key[place.row] for key in keys)].append(place)
        if all(len({(x.label, x.column) for x in own}) == len(own) for own in groups.values()):
            return _tables(request, header, groups)
    if is_told:
        raise InputError(
            f"{option('bins', 'none')} needs quantiles or shares under labels such as P10, decile "
            f"3 or lowest quintile, or in the columns of {option('known')}, once for each table of "
            f"{option('by')}."
        )
    return None


def _is_header(header: Header, cells: list[str]) -> bool:
    return any(header.paths) and all(
        cell.endswith(path[-1]) for cell, path in zip(cells, header.paths, strict=True) if path
    )


def _ranked(labels: list[Label | None]) -> bool:
    return sum(isinstance(x, Group) or bool(x and x.numbers) for x in set(labels)) > 1


def _down(request: Request, header: Header, head: int) -> list[Place]:
    grid = request.grid
    for index, column in enumerate(grid.columns[:20]):
        heading = header.name(index).casefold()
        parts = next((size for word, size in PARTS.items() if word in heading), 0)
        parts = parts or int(heading in ("quantile", "quantiles", "p", "prob", "probability"))
        if not _ranked(
            [figure_label(x, parts) for x in column.distinct(slice(head + 1, head + TOP))]
        ):
            continue
        labels = [figure_label(text, parts) for text in column.texts]
        rows = [row for row in _rows(request, head) if labels[column.codes[row]]]
        taken = [
            index,
            *header.mentioned([*request.setting_columns().values(), *request.value("by")]),
        ]
        values = header.find("count", request.value("count")) or [
            i
            for i in range(index + 1, header.width)
            if i not in taken
            and header.role(i) not in ("count", "counted", "margin", "error", "cumulative")
            and not says(header.name(i), "key", "period")
            and grid.columns[i].numeric[rows].any()
        ]
        values = [i for i in values if header.role(i) != "count"]
        return [
            Place(label, row, i, f"{column[row]} {header.name(i)}")
            for row in rows
            for i in values
            if (label := labels[column.codes[row]])
        ]
    return []


def _across(request: Request, header: Header, head: int) -> list[Place]:
    names = [header.name(i) for i in range(header.width)]
    coded = {
        code: x for agency in AGENCIES.values() for code, x in agency.get("figures", {}).items()
    }
    has_fifths = [x.upper() for x in names if re.fullmatch(r"[Qq]\d", x)] == [
        f"Q{k}" for k in "12345"
    ]
    labels = [figure_label(coded.get(x, x), 5 * (has_fifths and x[:1] in "Qq")) for x in names]
    for key, column in request.setting_columns().items():
        for index in header.mentioned([column]):
            keyword, _, name = key.partition(" ")
            labels[index] = quantity_named(name) if keyword == "known" else None
    if not _ranked(labels):
        return []
    rows = _rows(request, head)
    return [
        Place(label, row, i, names[i])
        for row in rows
        if any(request.grid.columns[i].numeric[row] for i, x in enumerate(labels) if x)
        for i, label in enumerate(labels)
        if label
    ]


def _rows(request: Request, head: int) -> list[int]:
    return [
        int(row) for row in np.flatnonzero(request.grid.select(request.options.rows)) if row > head
    ]


def _has_bins(request: Request, header: Header, found: list[Place]) -> bool:
    grid, used = request.grid, {place.column for place in found}
    others = (
        set(range(header.width)) - used - {*header.mentioned(request.setting_columns().values())}
    )
    texts = {x for i in others for x in grid.columns[i].distinct(slice(TOP)) if not figure_label(x)}
    spans = [x for x in map(request.meanings.either, texts) if isinstance(x, Span) and not x.single]
    roles = {header.role(i) for i in others}
    bounds = {i for i in range(header.width) if says(header.name(i), "lower")}
    counted = {*header.mentioned(request.value("count"))}
    return any(
        [
            len(spans) > 1 or any(heading.is_bin for heading in grid.about.headings.values()),
            "count" in roles or counted - used or request.says_none("count"),
            bounds - used or (bounds and "counted" in roles),
            sum(is_number(header.name(i)) for i in others) > 1,  # single values, across
        ]
    )


def _keys(request: Request, header: Header, found: list[Place]) -> list[Column]:
    """The columns that part the tables: those given, or as few as give each figure one row."""
    columns, first = request.grid.columns, min(place.column for place in found)
    if request.options.by:
        return [filled_down(columns[i]) for i in header.find("by", request.value("by"))]
    rows, used = sorted({x.row for x in found}), {x.column for x in found}
    used |= {*header.mentioned(request.setting_columns().values())}
    free = [
        i
        for i in range(header.width)
        if i not in used and (i < first or not columns[i].numeric[rows].any())
    ]
    free.sort(key=lambda i: (i not in header.only("area"), code_likeness(columns[i].take(rows))))

    def distinct(keys: list[int]) -> int:
        return len({(x.label, x.column, *(columns[i].codes[x.row] for i in keys)) for x in found})

    chosen: list[int] = []
    for index in free:
        if distinct(chosen) < len(found) and distinct([*chosen, index]) > distinct(chosen):
            chosen.append(index)
    return [columns[i] for i in sorted(chosen) or free[: len(rows) == 1]]


def _tables(request: Request, header: Header, groups: dict[str, list[Place]]) -> NamedTables:
    grid, options, names = request.grid, request.options, list(groups)
    if options.known_se:
        raise InputError(
            f"In a table without bins the errors follow from {option('n')}. Leave out "
            f"{option('known_se')}."
        )
    titled = header.only("name") if header.only("area") else []
    titles = [grid.columns[titled[0]][own[0].row] if titled else "" for own in groups.values()]

    def setting(column: str, keyword: str, own: list[Place]) -> float:
        cells = grid.columns[header.find(keyword, column)[0]]
        numbers = {cell_number(cells[x.row], options.decimal or ".") for x in own}
        if len(found := {x for x in numbers if not math.isnan(x)}) > 1 or not found:
            raise InputError(f"{option(keyword, column)} needs one number for each table.")
        return found.pop()

    def build(index: int) -> Table:
        own, columns = groups[names[index]], request.setting_columns()
        given = {name: getattr(options, name) for name in _SETTINGS}
        given |= {x: setting(columns[x], x, own) for x in _SETTINGS if x in columns}
        kept = {x: setting(x, "keep", own) for key, x in columns.items() if key.startswith("keep ")}
        figures = {x.name: x for x in [*_figures(request, own), *literal_figures(options)]}
        is_down = len({x.row for x in own}) > 1
        variable = _variable(header.name(own[0].column), is_down) or header.title
        described = {"name": names[index], "title": titles[index], "variable": variable}
        return Table.from_figures(
            [*figures.values()],
            **given,
            **described,
            unit=unit_in(variable).strip("%"),
            columns=kept,
        )

    return NamedTables({name: i for i, name in enumerate(names)}, build, titles)


def _variable(heading: str, is_down: bool) -> str:
    """What is measured: by an agency's code, or by the words before those for the figure."""
    for agency in AGENCIES.values():
        if heading in agency.get("figures", {}):
            return str(agency["figures_of"])
    start = re.split(rf"(?i){'|'.join(_KINDS.values())}|value", heading)[0].strip()
    return start if is_down or (start != heading and not figure_label(start)) else ""


def _figures(request: Request, places: list[Place]) -> list[Figure]:
    grid, decimal = request.grid, request.options.decimal
    is_down = len({x.row for x in places}) > 1
    series: defaultdict[object, list[tuple[Place, str]]] = defaultdict(list)
    for place in places:  # Figures of one kind are read together: all in percent, or none.
        label, text = place.label, grid.columns[place.column][place.row]
        kind = _kind_in(place.heading) if isinstance(label, Group) else label.kind
        series[kind, place.column * is_down].append((place, text))
    found = []
    for own in series.values():
        cells = Cells([text for _, text in own], decimal, own[0][0].heading)
        groups = {x.label: cells.number(text) for x, text in own if isinstance(x.label, Group)}
        kind = (_kind_in(own[0][0].heading) or _kind_by_numbers(groups)) if groups else ""
        for place, text in own:
            name = _of_group(place.label, kind) if isinstance(place.label, Group) else place.label
            found.append(name and cells.figure(str(name), text))
    return list(filter(None, found))


def _kind_in(heading: str) -> str:
    return next((kind for kind, words in _KINDS.items() if re.search(words, heading, re.I)), "")


def _kind_by_numbers(groups: dict[Group, float]) -> str:
    numbers = {group: x for group, x in groups.items() if not math.isnan(x)}
    if all(group.high < 1 for group in numbers):
        return "upper"  # The top group has a share and a mean, but no limit.
    width = max(round(group.high - group.low, 9) for group in numbers)
    total = sum(x for group, x in numbers.items() if math.isclose(group.high - group.low, width))
    if 0.97 < total < 1.03 or 97 < total < 103:
        return "group_share"
    raise InputError(
        "The groups' numbers may be means or upper limits. Put 'mean', 'upper limit' or "
        "'share' in their heading."
    )


def _of_group(group: Group, kind: str) -> Name | None:
    if kind in ("lower", "upper"):
        level = group.low if kind == "lower" else group.high
        return Name("q", (level,)) if 0 < level < 1 else None
    if kind == "group_share" and group.high == 1:
        return Name("top_share", (round(1 - group.low, 10),))
    return Name(kind, group)
