"""The known figures and kept numbers of each table, from the columns or rows that hold them."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import takewhile
from typing import Any

import numpy as np

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.assembly import margins
from binstan.reading.assembly.records import Records
from binstan.reading.grid import is_gap
from binstan.reading.labels.headings import says
from binstan.reading.layout.headers import Header
from binstan.reading.numerals import NUMERAL, cell_number, is_number, likely_mark, numeral
from binstan.reading.options import ReadOptions
from binstan.reading.request import Request, is_literal
from binstan.reading.words import AGENCIES
from binstan.tables.figures import Figure, by_marks, figure, quantity_named, without_bound

_BOUNDS = {code: x for agency in AGENCIES.values() for code, x in agency.get("bounds", {}).items()}


class FigureTexts:
    """Reads figures that were published together, so have one decimal mark, place and unit."""

    def __init__(self, texts: Iterable[str], decimal: str | None, heading: str = "") -> None:
        bare = [without_bound(text)[0] for text in texts]
        self._mark, self._heading = decimal or likely_mark(bare), heading
        numbers = {x: number for x in bare if not math.isnan(number := cell_number(x, self._mark))}
        found = [numeral(y[0], self._mark) for x in numbers if (y := re.search(NUMERAL, x.lower()))]
        self._step = min((place for _, place in filter(None, found)), default=0.0)
        self._percent = any(number > 1 or "%" in text for text, number in numbers.items())
        self.is_empty = not numbers

    def number(self, text: str) -> float:
        return cell_number(without_bound(text)[0], self._mark)

    def holds(self, text: str) -> bool:
        return not math.isnan(self.number(text))

    def figure(
        self, name: str, text: str, se: float = 0.0, marks: tuple[str, str] = ("", "")
    ) -> Figure | None:
        """None for a blank. `marks` are the cells of its margin and its annotation."""
        value, side = self.number(text), without_bound(text)[1]
        if math.isnan(value):
            return None
        codes = (x for table, x in _BOUNDS.items() if re.match(table, self._heading))
        if value in next(codes, ()) and quantity_named(name).level and not is_number(marks[0]):
            marks = "", "+" if value % 10 == 1 else "-"
        if not side:
            value, side = by_marks(value, *marks)
        return figure(name, value, 0 if math.isnan(se) else se, self._step, side, self._percent)


def siblings(header: Header, column: int) -> tuple[int | None, int | None]:
    """The columns of a figure's margin and of its annotation: by their codes, or by headings."""
    name, found = header.name(column), []
    for code, topics in [(f"{name[:-1]}M", ("margin", "error")), (f"{name}A", ("annotation",))]:
        near = range(column + 1, header.width)
        beside = takewhile(lambda i: says(header.name(i), "margin", "error", "annotation"), near)
        same_code = [i for i in header.named(code) if i != column and name.endswith("E")]
        found.append(
            next(iter(same_code or [i for i in beside if says(header.name(i), *topics)]), None)
        )
    return found[0], found[1]


def literal_figures(options: ReadOptions) -> list[Figure]:
    """Those that the options give as numbers. Their standard errors may still be columns."""
    found = []
    for name, value in options.known.items():
        if is_literal(value):
            text, error = _as_text(value), _as_text(options.known_se.get(name))
            se = cell_number(error, options.decimal or ".") if is_literal(error) else 0
            found.append(FigureTexts([text], options.decimal).figure(name, text, se, (error, "")))
    return list(filter(None, found))


def _as_text(value: Any) -> str:
    if isinstance(value, str | None):
        return value or ""
    return np.format_float_positional(value, trim="-") if math.isfinite(value) else ""


def blank_remarks(wanted: Iterable[str], found: Iterable[Figure]) -> tuple[str, ...]:
    names = {x.name for x in found}
    blank = [name for name in wanted if str(quantity_named(name)) not in names]
    return (f"Blank, so not known for this table: {', '.join(blank)}.",) * bool(blank)


class Figures:
    """For one file."""

    def __init__(self, records: Records) -> None:
        self._records, self._request = records, records.request
        self._columns: Mapping[str, str] = records.request.setting_columns()
        self._literal = {x.name: x for x in literal_figures(self._request.options)}
        self._cells = cache(self._cells_of)

    def known(self, start: int, stop: int) -> list[Figure]:
        """Of the table with these records."""
        found = []
        for name in self._request.options.known:
            if (key := f"known {name}") in self._columns:
                error = self._request.options.known_se.get(name)
                se = cell_number(_as_text(error)) if is_literal(error) else 0.0
                text = self._text(key, start, stop)
                se = self._error(name, self._cells(key).number(text), start, stop) or se
                found.append(self._cells(key).figure(name, text, se, self._marks(name, start)))
            elif one := self._literal.get(str(quantity_named(name))):
                found.append(one._replace(se=self._error(name, one.value, start, stop) or one.se))
        return list(filter(None, found))

    def kept(self, start: int, stop: int) -> dict[str, float]:
        found = {}
        for key, column in self._columns.items():
            if key.startswith("keep "):
                found[column] = self._cells(key).number(self._text(key, start, stop))
                if math.isnan(found[column]):
                    place = self._records.place(start, False)
                    raise InputError(f"the column {column!r} holds no number. Give one.", at=place)
        return found

    def _marks(self, name: str, record: int) -> tuple[str, str]:
        records, columns = self._records, self._request.grid.columns
        estimate, error = (
            x[records.origin[record] % len(x)] if x else None
            for x in (records.sources.get(f"{keyword} {name}") for keyword in ("known", "known_se"))
        )
        margin, annotation = (
            (None, None) if estimate is None else siblings(records.layout.header, estimate)
        )
        margin, row = margin if error is None else error, records.row(record)
        first, second = ("" if i is None else columns[i][row] for i in (margin, annotation))
        return first, second

    def _error(self, name: str, value: float, start: int, stop: int) -> float:
        """From a column, which may hold margins of error; zero without one."""
        if (key := f"known_se {name}") not in self._columns:
            return 0.0
        layout, index = self._records.layout, next(iter(self._records.sources[key]), None)
        heading = self._columns[key] if index is None else layout.header.meaning(index)
        cell = np.array(self._cells(key).number(self._text(key, start, stop)))
        return float(np.nan_to_num(margins.standard_errors(layout, heading, index, cell, value)))

    def _texts(self, key: str, part: Iterable[int]) -> list[tuple[int, str]]:
        """Each of these records that has a cell for the setting, with that cell."""
        records, wanted = self._records, self._columns[key].casefold()
        if sources := records.sources[key]:
            columns = [self._request.grid.columns[index or 0] for index in sources]
            return [(i, columns[records.origin[i] % len(columns)][records.row(i)]) for i in part]
        labels = [entry.text.casefold() for entry in records.entries]
        return [(i, records.cell(i)) for i in part if labels[records.entry[i]] == wanted]

    def _cells_of(self, key: str) -> FigureTexts:
        records, columns = self._records, self._request.grid.columns
        if sources := set(records.sources[key]):
            texts = [x for i in sources for x in columns[i or 0].distinct(records.layout.rows)]
        else:
            texts = [text for _, text in self._texts(key, range(len(records.entry)))]
        cells = FigureTexts(texts, self._request.options.decimal, self._columns[key])
        if cells.is_empty and not all(map(is_gap, texts)):
            raise InputError(f"{_spelt(self._request, key)} holds no number. Check the column.")
        return cells

    def _text(self, key: str, start: int, stop: int) -> str:
        records, cells = self._records, self._cells(key)
        filled = [(i, x) for i, x in self._texts(key, range(start, stop)) if cells.holds(x)]
        totals = [(i, x) for i, x in filled if records.entries[records.entry[i]].meaning == "total"]
        for rows in (filled, totals):
            if len(texts := {text for _, text in rows}) == 1 or not filled:
                return max(texts, default="")
        raise InputError(
            f"{_spelt(self._request, key)} differs from row to row. Give it one value for each "
            "table.",
            at=records.place(start, False),
        )


def _spelt(request: Request, key: str) -> str:
    keyword, _, name = key.partition(" ")
    column = request.setting_columns()[key]
    return option(keyword, column if keyword == "keep" else f"{name}={column}")
