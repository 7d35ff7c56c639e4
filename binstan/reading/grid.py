"""A Grid: the cells of a file as text, each distinct text stored and examined once."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from binstan.common.deferred import pd
from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.numerals import cell_number
from binstan.reading.options import listed
from binstan.reading.words import BLANKS, NO_NUMBER, SUPPRESSED
from binstan.tables.numbers import Flags, Floats, Ints

Item = TypeVar("Item")
MAX_BYTES = 500_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 20_000
MAX_LABELS = 100_000
TOP = 100  # Headers are looked for in this many rows, after any titles and notes.
MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "."])
_SUPPRESSED = re.compile(f"{SUPPRESSED}|{NO_NUMBER.pattern}")


def limit(size: int, most: int, what: str) -> None:
    if size > most:
        raise InputError(f"The file has more than {most:,} {what}, which is the limit.")


def limit_shape(height: int, width: int) -> None:
    limit(width, MAX_COLUMNS, "columns")
    limit(height * width, MAX_CELLS, "cells")


def letters(column: int) -> str:
    """As a spreadsheet names it."""
    return (letters(column // 26 - 1) if column > 25 else "") + chr(65 + column % 26)


def position_of(name: str) -> int:
    """Of a column's letters, from 1."""
    return sum(26**i * (ord(x) - 64) for i, x in enumerate(name[::-1]))


def is_gap(text: str) -> bool:
    """Whether a cell is blank, or has a mark in place of a number."""
    return text.lower() in BLANKS or bool(_SUPPRESSED.fullmatch(text.lower()))


@dataclass(frozen=True)
class Column:
    codes: Ints
    texts: list[str]
    # The categories of a pandas Categorical, in order and whether or not they occur.
    declared: tuple[str, ...] = ()
    _numbers: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, codes: Any, texts: Sequence[str], declared: tuple[str, ...] = ()) -> "Column":
        """Tidy the white space, and merge texts that are then the same."""
        merged, distinct = numbered([" ".join(text.split()) for text in texts])
        if len(distinct) < len(texts):  # A line break alone may tell two keys apart.
            lines = ["\n".join(" ".join(x.split()) for x in y.strip().splitlines()) for y in texts]
            rows = zip(np.bincount(merged)[merged] > 1, lines, merged, strict=True)
            merged, distinct = numbered([x if is_same else distinct[k] for is_same, x, k in rows])
        return cls(merged[codes], distinct, declared)

    def __getitem__(self, row: Any) -> str:
        return self.texts[self.codes[row]]

    def where(self, test: Callable[[str], Any]) -> Flags:
        return np.array([bool(test(text)) for text in self.texts], dtype=bool)[self.codes]

    def numbers(self, decimal: str = ".") -> Floats:
        if decimal not in self._numbers:
            self._numbers[decimal] = np.array([cell_number(text, decimal) for text in self.texts])
        return self._numbers[decimal][self.codes]

    def distinct(self, rows: Any) -> list[str]:
        return [self.texts[code] for code in _renumber(self.codes[rows])[1].tolist()]

    def take(self, rows: Any) -> "Column":
        """These rows, with only the texts that they use."""
        codes, used = _renumber(self.codes[rows])
        return Column(codes, [self.texts[code] for code in used.tolist()], self.declared)

    @cached_property
    def filled(self) -> Flags:
        blank = self.texts.index("") if "" in self.texts else -1
        return self.codes != blank

    @cached_property
    def numeric(self) -> Flags:
        return ~np.isnan(self.numbers())

    @cached_property
    def gap(self) -> Flags:
        self.numbers()
        other = np.flatnonzero(np.isnan(self._numbers["."]))
        flags = np.zeros(len(self.texts), dtype=bool)
        flags[other] = [is_gap(self.texts[code]) for code in other.tolist()]
        return flags[self.codes]


class Heading(NamedTuple):
    """A heading such as Estimate!!Families!!Total!!Less than $10,000, taken apart."""

    stem: tuple[str, ...]  # Which table: ("Families",).
    label: str
    measure: str  # What kind of number: "Estimate".
    is_bin: bool


@dataclass(frozen=True)
class About:
    """What is known of a file because of the tool or agency that wrote it."""

    options: dict[str, Any] = field(default_factory=dict)  # Where the user gives none.
    keys: tuple[int, ...] = ()  # Columns that part tables.
    # What the codes in the row `code_row` stand for, by column. A code without a label is no count.
    headings: dict[int, Heading] = field(default_factory=dict)
    code_row: int = 0
    # What is measured and its unit: by a part of a table's name, if the tables differ in that.
    variables: dict[str, tuple[str, str]] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    problem: str = ""  # What to say if no bins are found.


@dataclass(frozen=True)
class Grid:
    columns: list[Column]
    # Empty where the source holds numbers as numbers, so that they prove no decimal mark.
    separator: str = ""
    # Rows that hold a DataFrame's column names. Row numbers start after them.
    names: int = 0
    about: About = field(default_factory=About)
    joined: tuple[int, ...] = ()  # Columns that are the parts of another, as of a GEOID.

    @property
    def height(self) -> int:
        return len(self.columns[0].codes)

    @cached_property
    def fill(self) -> Ints:
        """How many cells of each row hold anything."""
        return np.count_nonzero([column.filled for column in self.columns], axis=0)

    @cached_property
    def has_number(self) -> Flags:
        return np.asarray(np.any([column.numeric for column in self.columns], axis=0))

    @cached_property
    def top(self) -> int:
        """How many rows may hold the header."""
        is_full = self.fill[: 50 * TOP] > 1
        if not any(x.numeric[:TOP][is_full[:TOP]].any() for x in self.columns):
            is_full &= self.has_number[: 50 * TOP]
            return min(TOP + int(is_full.argmax()), self.height)
        return min(TOP, self.height)

    def with_cells(self, cells: Mapping[str, object]) -> "Grid":
        """With other texts at these addresses, such as B7."""
        columns = [*self.columns]
        for address, text in cells.items():
            match = re.fullmatch(r"([A-Z]{1,3})(\d+)", address.upper())
            at, row = (
                (position_of(match[1]) - 1, int(match[2]) - 1 + self.names) if match else (0, -1)
            )
            if not (at < len(columns) and self.names <= row < self.height):
                raise InputError(
                    f"{option('cell')}: there is no cell {address!r}. They run from A1 to "
                    f"{letters(len(columns) - 1)}{self.number(np.flatnonzero(self.fill)[-1])}."
                )
            codes = columns[at].codes.copy()
            codes[row] = len(columns[at].texts)
            columns[at] = Column.of(codes, [*columns[at].texts, str(text)]).take(slice(None))
        return replace(self, columns=columns)

    def row(self, row: Any) -> list[str]:
        return [column[row] for column in self.columns]

    def number(self, row: Any) -> int:
        """The row as the user counts it."""
        return int(row) + 1 - self.names

    def select(self, rows: Any) -> Flags:
        """The rows that the option `rows` allows."""
        chosen = np.full(self.height, rows is None)
        for part in ",".join(listed(rows)).split(",") if rows is not None else ():
            match = re.fullmatch(r"(\d+)(?:([-:–])(\d*))?", part.replace(" ", ""))
            start = int(match[1]) if match else 0
            stop = int(match[3] or self.height) if match and match[2] else start
            if not 1 <= start <= min(stop, self.height - self.names):
                raise InputError(
                    f"{option('rows')} cannot be {part!r}. Give rows between 1 and "
                    f"{self.height - self.names}, as in 11-29 or 3-8,12."
                )
            chosen[start - 1 + self.names : stop + self.names] = True
        chosen[: self.names] = False
        return chosen


def some_of(rows: Ints) -> Ints:
    """Enough of these rows to tell what a column holds: the first, then evenly spaced."""
    if len(rows) <= 600:
        return rows
    return np.union1d(rows[:300], rows[np.linspace(0, len(rows) - 1, 307).astype(int)])


def combine(*codes: Ints) -> Ints:
    """One code for each distinct combination, in order of appearance."""
    result, size = codes[0], int(codes[0].max(initial=0)) + 1
    for more in codes[1:]:
        if size > 2**31:
            result, size = pd.factorize(result)[0], len(result)
        levels = int(more.max(initial=0)) + 1
        result, size = result * levels + more, size * levels
    return _renumber(result)[0]


def numbered(items: Sequence[Item]) -> tuple[Ints, list[Item]]:
    """A code for each item, from 0 in order of appearance; and the distinct items."""
    codes = {item: code for code, item in enumerate(dict.fromkeys(items))}
    return np.fromiter(map(codes.__getitem__, items), np.intp, len(items)), [*codes]


def _renumber(codes: Ints) -> tuple[Ints, Ints]:
    """Codes from 0 in order of appearance, and the old code of each."""
    if len(codes) < 500:  # As in a file with a table in each of thousands of columns.
        new, distinct = numbered(codes.tolist())
        return new, np.array(distinct, np.intp)
    size = int(codes.max(initial=-1)) + 1
    if size > len(codes):
        return pd.factorize(codes)
    first = np.full(size, len(codes))  # Dense codes need no hashing, which is the slow part.
    np.minimum.at(first, codes, np.arange(len(codes)))
    used = np.argsort(first)[: np.count_nonzero(first < len(codes))]
    first[used] = np.arange(len(used))
    return first[codes], used


def first_rows(codes: Ints) -> Ints:
    """Where each code from `combine` first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
