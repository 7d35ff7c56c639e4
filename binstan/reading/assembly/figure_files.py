"""Published figures from other files, joined to the tables on their keys."""

import logging
from collections import defaultdict
from dataclasses import replace
from typing import Any

from binstan.common.deferred import pd
from binstan.common.errors import InputError
from binstan.common.names import Name
from binstan.common.spelling import option
from binstan.reading.assembly.named import KeyIndex, NamedTables
from binstan.reading.assembly.places import Place, Reader, coded_rows, places_across, with_named
from binstan.reading.labels.groups import figure_coded, figure_label
from binstan.reading.labels.headings import is_amount
from binstan.reading.layout.headers import header_of
from binstan.reading.opening import opened
from binstan.reading.options import ReadOptions
from binstan.reading.problems import shorten
from binstan.reading.request import is_literal
from binstan.tables.table import Table

log = logging.getLogger("binstan")


class FigureFile:
    def __init__(self, source: Any, options: ReadOptions) -> None:
        self.name = source if isinstance(source, str) else "a DataFrame"
        for_file = ReadOptions(**options.model_dump(include={"decimal", "margins", "margin_level"}))
        try:
            request = opened(source if isinstance(source, str) else pd.DataFrame(source), for_file)
        except InputError as error:
            raise InputError(f"{option('figures')}: {error}") from None
        self.header = header = header_of(request)
        self.known = {
            name: x
            for name, x in options.known.items()
            if not is_literal(x) and header.named(str(x))
        }
        errors = {name: x for name, x in options.known_se.items() if name in self.known}
        for_file = for_file.model_copy(update={"known": self.known, "known_se": errors})
        self.request = request = request._replace(options=for_file)
        rows = request.blocks.body.tolist()
        labels = with_named(request, header, [_label(header.name(i)) for i in range(header.width)])
        self.places = coded_rows(request, header, rows) or places_across(
            request, header, rows, labels
        )
        if not self.places:
            raise InputError(
                f"{option('figures')}: no column of {self.name} is headed as a figure, such as "
                f"median, mean, gini or P90. Name it, as in {option('known', 'median=COLUMN')}. "
                f"The columns are {header.listing(range(header.width))}."
            )
        self.reader = Reader(request, header, rows)

    def by_table(self, tables: NamedTables) -> dict[str, list[Place]]:
        """Keyed by whichever column, or the columns side by side, names the most tables."""
        index, columns = KeyIndex(tables, "figures"), self.request.grid.columns
        rows, used = sorted({x.row for x in self.places}), {x.column for x in self.places}
        free = [i for i in [*self.header.only("area"), *range(self.header.width)] if i not in used]
        parts = max(name.count(" / ") for name in tables) + 1
        choices = [free[k : k + size] for size in {parts, 1} for k in range(len(free))]
        keys = max(
            (
                {row: " / ".join(columns[i][row] for i in choice) for row in rows}
                for choice in choices
            ),
            key=lambda keys: sum(index.knows(x) + (x in tables) for x in {*keys.values()}),
            default=dict.fromkeys(rows, ""),
        )
        if [*tables] == [""] and len({(x.label, x.column) for x in self.places}) == len(
            self.places
        ):
            return {"": self.places}
        found: defaultdict[str, list[Place]] = defaultdict(list)
        for place in self.places:
            if len(names := index.found(keys[place.row])) > 1:
                raise InputError(
                    f"{option('figures')}: {keys[place.row]} of {self.name} names several tables, "
                    f"{shorten(list(names))}. Add them into one with {option('by')}."
                )
            for name in names:
                found[name].append(place)
        strays = list(dict.fromkeys(x for x in keys.values() if not index.knows(x)))
        if not found:
            raise InputError(
                f"{option('figures')}: no key of {self.name} ({shorten(strays)}) names a table. "
                f"The tables are {tables.listing()}; {option('by')} names them by another column."
            )
        for text, some in [
            ("Keys of %s that name no table (%s): %s.", strays),
            ("Tables that %s has no figure for (%s): %s.", [x for x in tables if x not in found]),
        ]:
            if some:
                log.warning(text, self.name, f"{len(some):,}", shorten(some, 100))
        return found


def with_figures(tables: NamedTables, files: list[FigureFile]) -> NamedTables:
    joined = [(file, file.by_table(tables)) for file in files]

    def change(table: Table) -> Table:
        for file, places in joined:
            figures = file.reader.figures(places.get(table.name, []))
            before = {x.name: x.value for x in table.known}
            for one in [x for x in figures if before.get(x.name, x.value) != x.value]:
                raise InputError(f"{file.name} gives another {one.name}, {one.value:g}. Give one.")
            remarks = (f"{file.name} has no figure for this table.",) * (not figures)
            table = replace(table.replace(known=figures), remarks=table.remarks + remarks)
        return table

    return tables.each(change)


def _label(heading: str) -> Any:
    is_total = heading.casefold() == "total" or is_amount(heading)
    return figure_coded(heading) or figure_label(heading) or (Name("total") if is_total else None)
