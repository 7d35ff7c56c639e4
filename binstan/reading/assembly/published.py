"""Files that have no bins, only quantiles or shares: a row for each table, or for each figure."""

import math
import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from binstan.common.errors import InputError
from binstan.common.names import Name
from binstan.common.spelling import option
from binstan.reading import effect
from binstan.reading.assembly.account import left_out, unused_columns
from binstan.reading.assembly.constants import Constants, by_table
from binstan.reading.assembly.figures import literal_figures, siblings
from binstan.reading.assembly.named import NamedTables
from binstan.reading.assembly.places import (
    KINDS,
    Label,
    Place,
    Reader,
    coded_rows,
    kind_in,
    of_group,
    places_across,
    with_named,
)
from binstan.reading.grid import TOP, Column
from binstan.reading.labels.groups import PARTS, Group, figure_coded, figure_label
from binstan.reading.labels.headings import says, unit_in
from binstan.reading.layout.headers import Header, header_of, table_names
from binstan.reading.layout.keys import code_likeness, filled_down
from binstan.reading.numerals import cell_number, is_number
from binstan.reading.request import Request
from binstan.reading.words import AGENCIES
from binstan.tables.spans import Span
from binstan.tables.table import Table

_SETTINGS = ("n", "deff", "mean", "mean_se")
_ORDINAL = re.compile(r"(\d\d?(?:\.\d)?)(?:st|nd|rd|th)|[qQ][_ ]?(\d\d?(?:\.\d+)?)")
_FROM_LEVEL = {  # columns on those above each level, as gpinter heads them
    "group_mean": r"bracket[ _]?(avg|average|mean)",
    "group_share": r"bracket[ _]?sh(are)?",
    "tvar": r"top[ _]?(avg|average|mean)",
    "top_share": r"top[ _]?sh(are)?",
}


def figure_tables(request: Request) -> tuple[NamedTables, Constants] | None:
    """With their constants. None where the file has bins, or anything else than figures."""
    options = request.options
    is_told = request.says_none("bins") or bool(_said(request))
    if not is_told and (options.bins or options.weights or options.edges or options.label):
        return None
    header = header_of(request)
    rows = request.blocks.body[request.blocks.body > max(header.rows, default=-1)].tolist()
    coded = coded_rows(request, header, rows) if request.grid.about.problem else []
    coded *= _ranked([x.label for x in coded])
    found = coded or (rows and (_down(request, header, rows) or _across(request, header, rows)))
    if found and (is_told or not _has_bins(request, header, found)):
        keys = _keys(request, header, found)
        groups: defaultdict[str, list[Place]] = defaultdict(list)
        for place in found:
            parts = [*(key[place.row] for key in keys), *filter(None, [place.table])]
            groups[" / ".join(parts)].append(place)
        if all(len({x.figure for x in of_key}) == len(of_key) for of_key in groups.values()):
            names, at = zip(
                *((key, x.row) for key, of_key in groups.items() for x in of_key), strict=True
            )
            cells = {
                x: request.grid.columns[header.find("pool", x)[0]].take([*at])
                for x in request.constants
            }
            effect.had("margin_level")
            tables = _tables(request, header, groups, Reader(request, header, rows))
            remarks = _account(request, header, found, keys)
            tables = tables.each(lambda table: replace(table, remarks=table.remarks + remarks))
            return tables, by_table(names, cells)
    if is_told:
        raise InputError(
            f"{option('bins', 'none')} needs quantiles or shares under labels such as P10, decile "
            f"3 or lowest quintile, or in the columns of {option('known')}, once for each table of "
            f"{option('by')}."
        )
    return None


def _account(
    request: Request, header: Header, found: list[Place], keys: list[Column]
) -> tuple[str, ...]:
    labels, rows = {x.label for x in found}, np.unique([x.row for x in found])
    for text in [text for text, name in _said(request).items() if name not in labels][:1]:
        raise InputError(f"No row or column of numbers is called {text!r}. Check its name.")
    used = {x.column for x in found}
    used |= {i for column in used for i in siblings(header, column) if i is not None}
    if _run_down(found):  # and so there is a column of labels
        used |= {i for i in range(min(used)) if not says(header.name(i), "count", "counted")}
    keys = [key.take(rows) for key in keys]
    return left_out(request, header, rows, unused_columns(request, header, rows, used, keys), keys)


def _run_down(found: list[Place]) -> bool:
    return len({x.label for x in found if x.column == found[0].column}) > 1


def _ranked(labels: list[Label | None]) -> bool:
    return sum(isinstance(x, Group) or bool(x and x.numbers) for x in set(labels)) > 1


def _down(request: Request, header: Header, rows: list[int]) -> list[Place]:
    grid, said = request.grid, {x.casefold(): name for x, name in _said(request).items()}

    def label(text: str, parts: int) -> Label | None:
        return said.get(text.casefold()) if said else figure_label(text, parts)

    for index, column in enumerate(grid.columns[:20]):
        heading = header.name(index).casefold()
        parts = next((size for word, size in PARTS.items() if word in heading), 0)
        parts = parts or PARTS["percentile"] * ("centile" in heading)
        parts = parts or int(bool(re.fullmatch("quantiles?|p|probs?|probabilit(y|ies)", heading)))
        levels = column.numbers()[rows[:TOP]]
        are_fractions = (levels < 1).sum() > 2 and not (levels > 1).any()
        parts = 1 if are_fractions and parts == PARTS["percentile"] else parts
        parts = PARTS["quintile"] if parts == 1 and "Q5" in column.texts else parts
        if figure_label(heading) or not _ranked(
            [label(x, parts) for x in column.distinct(rows[:TOP])]
        ):
            continue
        labels = [  # Among fractions, 1 is the maximum and no percent.
            None if are_fractions and cell_number(x) == 1 else label(x, parts) for x in column.texts
        ]
        above = _above_levels(request, header, column, {x: labels[column.codes[x]] for x in rows})
        rows = [row for row in rows if labels[column.codes[row]]]
        taken = [
            index,
            *header.mentioned(
                [*request.setting_columns().values(), *request.value("by"), *request.constants]
            ),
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
        if above:  # the thresholds are then the first other column
            values = [i for i in values if i not in {x.column for x in above}][:1]
        values = [i for i in values if _holds_figures(request, header, i, index, rows)] or values
        # Columns of one kind, such as a column for each year, are tables side by side.
        are_tables = len(values) > 1 == len({kind_in(header.name(i)) for i in values})
        paths = [header.paths[i] or (f"column {i + 1}",) for i in values]
        names = table_names(paths) if are_tables else [""] * len(values)
        kinds = _column_of_kinds(request, index, rows)
        return above + [
            Place(labelled, row, i, f"{column[row]} {kinds[row]} {header.name(i)}", name)
            for row in rows
            for i, name in zip(values, names, strict=True)
            if (labelled := labels[column.codes[row]])
        ]
    return []


def _holds_figures(request: Request, header: Header, at: int, labels: int, rows: list[int]) -> bool:
    """Not so a column that only repeats the levels, nor one that is the same in every row."""
    cells, named = request.grid.columns[at], request.grid.columns[labels]
    are_levels = all(cells[row] in re.findall(r"[\d.]+", named[row]) for row in rows[:TOP])
    return not are_levels and len(cells.distinct(rows[:TOP])) > 1


def _column_of_kinds(request: Request, labels: int, rows: list[int]) -> Column:
    """One that says in each row whether its number is a limit, a share or a mean; or blanks."""
    for i, column in enumerate(request.grid.columns):
        if i != labels and all(map(kind_in, column.distinct(rows[:TOP]))):
            return column
    return Column(np.zeros(request.grid.height, np.intp), [""])


def _above_levels(
    request: Request, header: Header, column: Column, labels: dict[int, Label | None]
) -> list[Place]:
    """Means and shares of the bracket that starts at each row's level, or of all above it."""
    kinds = {
        i: kind
        for i in range(header.width)
        for kind, words in _FROM_LEVEL.items()
        if re.fullmatch(words, header.name(i), re.I)
    }
    kinds |= dict.fromkeys(header.find("bin_means", request.value("bin_means")), "group_mean")
    levels = {row: x.level for row, x in labels.items() if isinstance(x, Name) and x.level}
    levels |= {row: 0.0 for row in labels if cell_number(column[row].rstrip("%")) == 0}
    found, is_one_table = [], len({*levels.values()}) == len(levels)
    for row, low in levels.items() if kinds else ():
        near = levels.values() if is_one_table else [levels.get(row + x, 0) for x in (-1, 1)]
        bracket = low, min((x for x in near if x > low), default=1.0)
        names = {"tvar": Name("tvar", (low,)) if low else Name("mean")}
        names |= {"top_share": Name("top_share", (round(1 - low, 10),))} if low else {}
        names |= {kind: Name(kind, bracket) for kind in ("group_mean", "group_share")}
        found += [Place(names[x], row, i, header.name(i)) for i, x in kinds.items() if x in names]
    return found


def _across(request: Request, header: Header, rows: list[int]) -> list[Place]:
    names = [header.name(i) for i in range(header.width)]
    labels: list[Label | None] = [None] * header.width
    if said := _said(request):
        for column, name in said.items():
            labels[header.find("quantiles", column)[0]] = name
    else:
        parts = _parts_of([path[-1] for path in header.paths if path], header.title, names)
        for i, path in enumerate(header.paths):
            texts = [names[i], *path[-1:] * bool(parts)]
            found = (figure_label(x, 0 if is_number(x) else parts) for x in texts)
            labels[i] = next(filter(None, found), None)
    labels = with_named(request, header, labels)
    return places_across(request, header, rows, labels) if _ranked(labels) else []


def _said(request: Request) -> dict[str, Name | None]:
    """The columns or rows that the options name as quantiles or shares."""
    options = request.options
    levels = options.quantiles | {round(1 - p, 10): x for p, x in options.top_thresholds.items()}
    said: dict[str, Name | None] = {str(x): Name("q", (level,)) for level, x in levels.items()}
    for group, x in options.shares.items():
        said[str(x)] = of_group(Group(*map(float, group.split(":"))), "group_share")
    return said


def _parts_of(ranks: list[str], title: str, names: list[str]) -> int:
    """Into how many parts headings such as Q1, Second or 75th divide the values; or zero."""
    words = "|".join([*PARTS, "fifth", "tenth"])
    for word in re.findall(
        rf"(?i)\b(?:each|by) ({words})|\b({words})s\b", " ".join([title, *names])
    ):
        return (PARTS | {"fifth": 5, "tenth": 10})["".join(word).lower()]
    short = {x.upper() for x in ranks if re.fullmatch(r"[Qq]\d", x)}
    if short == {f"Q{k}" for k in "12345"}:
        return PARTS["quintile"]
    if {"Q1", "Q3"} <= short < {"Q1", "Q2", "Q3", "Q4"} and "Q4" not in short:
        return PARTS["quartile"]
    ordinals = [float(x[1] or x[2]) for x in map(_ORDINAL.fullmatch, ranks) if x]
    return PARTS["percentile"] * (max(ordinals, default=0) > 50 and len(ordinals) < 30)


def _has_bins(request: Request, header: Header, found: list[Place]) -> bool:
    grid, used = request.grid, {place.column for place in found}
    others = (
        set(range(header.width)) - used - {*header.mentioned(request.setting_columns().values())}
    )
    headings = {grid.columns[i][row] for i in others for row in request.blocks.head}
    cells = {x for i in others for x in grid.columns[i].distinct(request.blocks.body[:TOP])}
    spans = {x: request.meanings.either(x) for x in headings | cells if not figure_label(x)}
    ranges = [
        span
        for text, span in spans.items()
        if isinstance(span, Span) and not span.single
        if text in headings or math.isfinite(span.high - span.low)  # An open one may be a bound.
    ]
    numeric = [i for i in request.blocks.numeric if i in others and _run_down(found)]
    roles = {header.role(i) for i in numeric if not figure_label(header.name(i))}
    bounds = {i for i in range(header.width) if says(header.name(i), "lower")}
    bounds -= {i for i in others if header.role(i) == "percent"}
    counted = {*header.mentioned(request.value("count"))}
    return any(
        [
            len(ranges) > 1 or any(heading.is_bin for heading in grid.about.headings.values()),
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
        return len({(x.figure, *(columns[i].codes[x.row] for i in keys)) for x in found})

    chosen = header.only("area")
    for index in free:
        if distinct(chosen) < len(found) and distinct([*chosen, index]) > distinct(chosen):
            chosen.append(index)
    return [columns[i] for i in sorted(chosen) or free[: len(rows) == 1]]


def _tables(
    request: Request, header: Header, groups: dict[str, list[Place]], reader: Reader
) -> NamedTables:
    grid, options, names = request.grid, request.options, list(groups)
    if request.value("bin_totals"):
        raise InputError(
            f"{option('bin_totals')} needs counts, and this table has quantiles. Name a column of "
            f"means with {option('bin_means')}."
        )
    titled = header.only("name") if header.only("area") else []
    titles = [
        grid.columns[titled[0]][of_key[0].row] if titled else "" for of_key in groups.values()
    ]

    def setting(column: str, keyword: str, of_key: list[Place]) -> float:
        cells = grid.columns[header.find(keyword, column)[0]]
        numbers = {cell_number(cells[x.row], options.decimal or ".") for x in of_key}
        if len(found := {x for x in numbers if not math.isnan(x)}) > 1 or not found:
            raise InputError(f"{option(keyword, column)} needs one number for each table.")
        return found.pop()

    def build(index: int) -> Table:
        of_key, columns = groups[names[index]], request.setting_columns()
        given = {name: getattr(options, name) for name in _SETTINGS}
        given |= {x: setting(columns[x], x, of_key) for x in _SETTINGS if x in columns}
        kept = {
            x: setting(x, "keep", of_key) for key, x in columns.items() if key.startswith("keep ")
        }
        figures = {x.name: x for x in [*reader.figures(of_key), *literal_figures(options)]}
        variable = _variable(header, of_key) or header.title
        described = {"name": names[index], "title": titles[index], "variable": variable}
        return Table.from_figures(
            [*figures.values()],
            **given,
            **described,
            unit=unit_in(variable).strip("%"),
            columns=kept,
        )

    return NamedTables({name: i for i, name in enumerate(names)}, build, titles)


def _variable(header: Header, places: list[Place]) -> str:
    """What is measured: by an agency's code, or by the words before those for the figure."""
    first, heading = places[0], header.name(places[0].column)
    if figure_coded(first.heading):
        return next(str(x["figures_of"]) for x in AGENCIES.values() if "figures_of" in x)
    start = re.split(rf"(?i)(?:at the )?(?:{'|'.join(KINDS.values())}|value)", heading)[0].strip()
    if _run_down(places):
        return "" if first.table else start
    return start if start != heading and not figure_label(start) else ""
