"""Two-way tables. Each bin of x is read as a table of y, and those are then put together."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from binstan.common.errors import EmptyTableError, InputError
from binstan.common.options import validated
from binstan.common.spelling import option
from binstan.reading import effect
from binstan.reading.advice import untried
from binstan.reading.assembly.named import KeyIndex, NamedTables
from binstan.reading.labels.headings import unit_in, words_for
from binstan.reading.labels.meanings import Meanings
from binstan.reading.layout.headers import header_of
from binstan.reading.numerals import cell_number, is_number
from binstan.reading.opening import opened
from binstan.reading.options import OF_ONE_WAY, CrossOptions, ReadOptions, listed
from binstan.reading.problems import shorten
from binstan.reading.read import read_collection, read_tables
from binstan.reading.words import AGENCIES
from binstan.tables import sizes
from binstan.tables.adding import added
from binstan.tables.cross import Cross
from binstan.tables.spans import Span
from binstan.tables.table import LeftOut, Reason, Table

MOST_BINS = 40
_OF_LABELS = {"label", "ignore", "decimal", "closed", "blanks"}


class Row(NamedTuple):
    name: str  # among the tables of y
    x: tuple[str, ...]  # its label, or its bounds


def read_crosses(source: Any, **options: Any) -> NamedTables:
    """Each is the table of y, with its `cross`. Takes CrossOptions and ReadOptions."""
    of_cross = {name: options.pop(name) for name in CrossOptions.model_fields if name in options}
    cross, group = validated(CrossOptions, of_cross), options.pop("group", None)
    for name in [name for name in OF_ONE_WAY if options.get(name)][:1]:
        raise InputError(
            f"{option(name)} does not say which variable it is for. A two-way table takes "
            f"{option('x')}, {option('y')}, {option('scale_y')}, {option('y_known')} and the like."
        )
    sample = {x: options.pop(x) for x in ("n", "deff") if is_number(str(options.get(x)))}
    parsed, is_turned = validated(ReadOptions, options), listed(cross.x) == ["across"]
    x, y = (cross.y, cross.x) if is_turned else (cross.x, cross.y)
    with effect.required(parsed), untried():
        tables, rows, variable = _rows(source, x, y, options | {"bin_totals": "none"}, parsed)
        labels = {text for row in rows for text in row.x}
        effect.had(*["label"] * any(map(Meanings(parsed).given, labels)), ignored=labels)
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        parts = row.name.split(" / ")[::-1]
        for text in (text for text in row.x if text in parts):
            parts.remove(text)
        groups[" / ".join(parts[::-1])].append(row)
    keys, labelling = [*groups], parsed.model_dump(include=_OF_LABELS, exclude_defaults=True)
    finer = {
        name: _finer(x) for name in "xy" if (x := getattr(cross, f"{name}_margin")) is not None
    }
    of_rows, _, of_columns = variable.partition("\\")  # a corner such as "Income \ Rent"
    strays = {*tables} - {row.name for row in rows}

    def build(place: int) -> Table:
        key = keys[place]
        with effect.required(ReadOptions()), untried():  # the options were checked above
            across, down, counts = _crossed(tables, groups[key], labelling)
        down, across = _named(down, of_rows), _named(across, of_columns)
        (x, y), counts = ((across, down), counts.T) if is_turned else ((down, across), counts)
        stem = key.partition(" / ")[0]
        others = [
            tables[name] for name in sorted(strays) if name.startswith(f"{stem} / " * bool(stem))
        ]
        lost = [LeftOut(z.name, float(z.counts.sum()), Reason.IGNORED) for z in others]
        y = replace(y, name=key, title=titles[place], left_out=(*y.left_out, *x.left_out, *lost))
        y = y.replace(**sample)
        x = replace(x, name=f"{key} x".strip(), n=y.n, deff=y.deff, measure=y.measure)
        margins = {"x": x, "y": y}
        fitted = {name: find(key) for name, find in finer.items()}
        for name in "xy":
            given = {
                "known": getattr(cross, f"{name}_known"),
                "scale": getattr(cross, f"scale_{name}"),
            }
            if name in fitted:
                fitted[name], given = fitted[name].replace(**given), given | {"known": None}
            margins[name] = margins[name].replace(**given)
        return replace(margins["y"], cross=Cross(margins["x"], counts, fitted))

    titles = [tables.title(groups[key][0].name) for key in keys]
    return NamedTables({key: place for place, key in enumerate(keys)}, build, titles).only(group)


def _named(margin: Table, variable: str) -> Table:
    name = variable.strip() or margin.variable
    return margin.replace(variable=name, unit=margin.unit or unit_in(name))


def _rows(
    source: Any, x: Any, y: Any, options: dict[str, Any], parsed: ReadOptions
) -> tuple[NamedTables, list[Row], str]:
    """The tables of y, the bin of x that each is for, and what x measures."""
    request, by = opened(source, parsed), [z for z in listed(parsed.by) if z.lower() != "none"]
    grid, header = request.grid, header_of(request)
    if x is not None:
        columns = [header.name(i) for i in header.find("x", x)]
        options = options | {"bins": y or "across"}
        try:  # one row a respondent has no keys but those that are named
            tables, texts = read_collection(
                source, columns, as_text=True, **options | {"by": by + columns if by else None}
            )
        except InputError:
            if by:
                raise
            tables, texts = read_collection(
                source, columns, as_text=True, **options | {"by": columns}
            )
        rows = [Row(str(name), tuple(cells.fillna(""))) for name, cells in texts.iterrows()]
        return (
            tables,
            rows,
            words_for("lower", "bound").sub("", columns[0].replace("_", " ")).strip(),
        )
    meanings = Meanings(parsed)
    try:
        tables = read_collection(source, (), False, **options | {"bins": y, "by": None})[0]
    except InputError:
        if y is not None:
            raise
        tables = read_collection(source, (), False, **options | {"bins": "across", "by": None})[0]
    names = {name: name.split(" / ") for name in (*tables, *tables.empty)}
    spans = {z: meanings.either(z) for parts in names.values() for z in parts}
    ranges = {z for z, span in spans.items() if isinstance(span, Span) and not span.single}
    places = {
        k - len(parts) for parts in names.values() for k, z in enumerate(parts) if z in ranges
    }
    if not places:
        raise InputError(
            f"No second variable in bins was found; the tables are {tables.listing()}. Name the "
            f"columns with {option('x')} and {option('y')}."
        )
    at = max(
        places,
        key=lambda k: len({parts[k] for parts in names.values() if len(parts) >= -k} & ranges),
    )
    full = max(len(parts) for parts in names.values() if ranges & {*parts})
    rows = [Row(name, (parts[at],)) for name, parts in names.items() if len(parts) == full]
    headings = [
        header.name(i) for i, column in enumerate(grid.columns) if ranges & {*column.texts[1:]}
    ]
    codes = " ".join([*grid.row(0), *grid.about.variables])
    known = [
        z["rows"]
        for agency in AGENCIES.values()
        for z in agency.get("tables", ())
        if "rows" in z and re.search(z["code"], codes)
    ]
    return (
        tables,
        rows,
        next((z for z in [*known, *headings] if not isinstance(meanings.either(z), Span)), ""),
    )


def _crossed(
    tables: NamedTables, rows: list[Row], labelling: dict[str, Any]
) -> tuple[Table, Table, np.ndarray]:
    """The margins across and down, and the counts between them."""
    held = {row: tables[row.name] for row in rows if row.name in tables}
    if not held:
        raise EmptyTableError("The table is empty: it needs a cell with a count above zero.")
    if any(table.population is None and table.n is None for table in held.values()):
        if all(sizes.are_shares(x.counts.sum(), x.counts) for x in held.values()):
            raise InputError(
                f"Each row holds its own percentages. Name a column of sizes with {option('n')}."
            )
        held = {row: replace(x, measure="weights") for row, x in held.items()}
    totals = [(held[row].population or held[row].n or 0) if row in held else 0 for row in rows]
    if len(rows[0].x) == 2:
        lower, upper = np.array([[cell_number(text) for text in row.x] for row in rows]).T
        down = Table.from_bounds(lower, upper, totals, closed=labelling.get("closed"))
        order = np.lexsort((np.nan_to_num(upper, nan=np.inf), np.nan_to_num(lower, nan=-np.inf)))
        listed_rows = [rows[k] for k in order]
    else:
        down = Table.from_labels([row.x[0] for row in rows], totals, **labelling)
        meanings = Meanings(ReadOptions(**labelling))
        by_label = {(meanings.given(row.x[0]) or row.x)[0]: row for row in rows}
        listed_rows = [by_label.get(label, Row("", ())) for label in down.labels]
    used = [held[row] for row in listed_rows if row in held]
    across = added(used)
    is_whole = np.isclose(across.counts.sum(), down.counts.sum()) and len(listed_rows) == len(
        down.counts
    )
    for name, margin in [("x", down), ("y", across)]:
        if margin.parts or (margin.lower[1:] < margin.upper[:-1]).any() or not is_whole:
            raise InputError(
                f"The bins of {name} overlap or differ between rows: {shorten([*margin.labels])}."
            )
        if not 1 < len(margin.counts) <= MOST_BINS:
            raise InputError(
                f"A two-way table needs 2 to {MOST_BINS} bins of each variable, and one has "
                f"{len(margin.counts):,}: {shorten([*margin.labels])}."
            )
    counts = np.zeros((len(down.counts), len(across.counts)))
    bounds = [*zip(across.lower, across.upper, strict=True)]
    for k, row in enumerate(listed_rows):
        if table := held.get(row):
            columns = [bounds.index(z) for z in zip(table.lower, table.upper, strict=True)]
            counts[k, columns] = table.counts * down.counts[k] / table.counts.sum()
    return across, down, counts


def _finer(source: Any) -> Any:
    """A function from a two-way table's key to its one-way table."""
    tables = read_tables(Table.from_dict(source) if isinstance(source, dict) else source)
    index = KeyIndex(tables, "x_margin")

    def find(key: str) -> Table:
        found = (
            [*tables]
            if len(tables) == 1 and not (key and next(iter(tables)))
            else [*index.found(key)]
        )
        if len(found) != 1:
            raise InputError(
                f"A finer margin needs one table for this key. It has {tables.listing()}."
            )
        return tables[found[0]]

    return find
