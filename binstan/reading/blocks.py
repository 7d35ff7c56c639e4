"""A file is cut once, into what stands above the table, its body and its notes."""

import re
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np

from binstan.reading import sense
from binstan.reading.grid import Column, Grid, is_gap, some_of
from binstan.reading.labels.grammar import starts_with_noun
from binstan.reading.labels.headings import is_measure, is_unit_row
from binstan.reading.labels.meanings import Meanings, role_of
from binstan.reading.numerals import cell_number, is_number
from binstan.reading.words import BLANKS
from binstan.tables.numbers import Flags, Ints
from binstan.tables.spans import Span

MOST_ABOVE = 5000  # rows
_UNIT = re.compile(r"\([^()1-9]+\)")  # as ($000) or (%)
PERIOD = re.compile(r"(?:19|20)\d\d(?: ?[-/–] ?(?:19|20)?\d\d)?")


class Blocks(NamedTuple):
    """Rows of a grid. Blank rows are in no block."""

    head: list[int]  # titles, and then headings
    body: Ints  # as far as the option `rows` allows
    notes: Ints
    numeric: list[int]  # the columns whose body is numbers
    is_headed: bool  # or else the body's first row may be headings that are bare numbers


def cut(grid: Grid, meanings: Meanings, rows: Any = None) -> Blocks:
    """Return the blocks of a grid, or of the table that the option `rows` chooses.

    A row that may be headings or data stays in the body, where none is lost without a word.
    """
    chosen = grid.select(rows)
    allowed = chosen & (grid.fill > 0)
    shape = _Shape(grid, meanings, allowed)
    head = shape.head()
    start = max([grid.names, *(row + 1 for row in head[-1:])])
    end = shape.first_note(start)
    # In a DataFrame of one column, a blank row is a missing answer.
    body = np.flatnonzero(chosen if grid.names and len(grid.columns) == 1 else allowed)
    notes = end + np.flatnonzero(grid.fill[end:])
    head = sorted({*head, *range(grid.names)} - {shape.numbering})
    is_headed = bool(head) and grid.fill[head].max() >= shape.fill / 2 + 0.5
    return Blocks(head, body[(start <= body) & (body < end)], notes, shape.numeric, is_headed)


def _is_numeric(column: Column) -> bool:
    return bool(column.numeric.any() and 2 * column.numeric.sum() >= (~column.gap).sum())


class _Shape:
    """Of the usual rows. The stub is the column that names each row, by its bin or its key."""

    def __init__(self, grid: Grid, meanings: Meanings, allowed: Flags) -> None:
        self.grid, self.meanings, self.allowed = grid, meanings, allowed
        counted = allowed & grid.has_number if (allowed & grid.has_number).any() else allowed
        self.fill = np.median(grid.fill[counted]) if counted.any() else 0
        usual = allowed & (2 * grid.fill > self.fill)
        usual[: np.argmax(counted & usual)] = False
        self.usual = some_of(np.flatnonzero(usual))
        cells = [column.take(self.usual) for column in grid.columns]
        self.numeric = [i for i, column in enumerate(cells) if _is_numeric(column)]
        used = [i for i, column in enumerate(cells) if column.filled.any()] or [0]
        labelled = [i for i in used if i not in self.numeric and self._ranges(cells[i].texts) > 1]
        self.stub_at = (labelled or used)[0]
        self.stub = grid.columns[self.stub_at]
        spans = meanings.together(cells[self.stub_at].texts)
        self.words = {word for span in spans if isinstance(span, Span) for word in span.words}
        bins = sum(self._is_bin(self.stub[row]) for row in self.usual[:50])
        self.has_bins_down = bool(labelled) or 2 * bins >= len(self.usual[:50])
        self.values = [grid.columns[i] for i in self.numeric if i != self.stub_at]
        self.numbering: int | None = None  # a row of the head that only numbers the columns

    def head(self) -> list[int]:
        start = max(int(self.allowed.argmax()) - MOST_ABOVE, 0)
        rows = (start + np.flatnonzero(self.grid.fill[start:])[: 2 * MOST_ABOVE]).tolist()
        end = self._last_heading(rows) if self.values else self._heading_over_text(rows)
        return [row for row in rows if row <= end]

    def first_note(self, start: int) -> int:
        """Where a source, a sentence or a numbered footnote follows the last row of numbers."""
        found = self.grid.height
        for row in (start + 1 + np.flatnonzero(self.grid.fill[start + 1 :]))[::-1][:MOST_ABOVE]:
            is_source = role_of(next(filter(None, self.grid.row(row)))) == "note"
            if not is_source and any(column.numeric[row] for column in self.values):
                break
            if is_source or self._is_prose(row):
                found = row
            elif not self.values:
                break
        return int(found)

    def _is_prose(self, row: int) -> bool:
        first, *rest = filter(None, self.grid.row(row))
        if rest:
            is_numbered = len(rest) == 1 and first.isdigit() and bool(self.values)
            return is_numbered and " " in rest[0] and not self._ranges(rest)
        is_apart = len(self.grid.columns) > 1 or not self.grid.fill[row - 1]
        return is_apart and first.count(" ") > 2 and not self._is_bin(first)

    def _last_heading(self, rows: list[int]) -> int:
        """Of those above the first row of data."""
        end, is_complete, is_wide = -1, False, False
        for row in rows:
            cells = [column[row] for column in self.values[:200]]
            has_number = any(map(is_number, cells))
            if end >= 0 and self._marks_columns(row):
                end = self.numbering = row
            elif end >= 0 and all(map(_UNIT.fullmatch, filter(None, self.grid.row(row)))):
                end = row
            elif self._holds_labels(row):
                end, is_complete, is_wide = row, True, True
            elif self._is_bin(self.stub[row]) and self.has_bins_down:
                if end < 0 and self._only_reads_as_bin(row, cells):
                    end, is_complete = row, True
                elif has_number and self.allowed[row]:
                    break
            elif _says_kind(cells) if is_wide else self._is_heading(row, cells, end, is_complete):
                end, is_complete = row, len({*cells} - {""}) == len(cells)
            elif _count_up(cells) and len(cells) > 2 and not self.stub[row]:
                end = self.numbering = row
            elif has_number and not self.has_bins_down and row >= self.usual[0]:
                return end if end >= 0 else row - 1  # after a preamble of shorter rows
        return end

    def _is_heading(self, row: int, cells: list[str], end: int, is_complete: bool) -> bool:
        numbers = [cell_number(x) for x in cells if is_number(x)]
        words = [x for x in cells if x.lower() not in BLANKS and not is_number(x)]
        words = [x for x in words if re.search(r"[^\W\d_]|[%‰$£€]", x) or role_of(x) == "date"]
        role = role_of(self.stub[row]) if self.stub[row] else "unknown"
        if role in ("total", "non-answer") and end >= 0 and (numbers or is_complete):
            return False
        are_years = len({*numbers}) == len(numbers) and sense.are_years(cells)
        if is_complete and not self.has_bins_down and self.stub[row]:
            # Under whole headings, a word or two may as well be a row's marks or slips.
            words = [x for x in words if not is_gap(x) and role_of(x) != "non-answer"]
            return are_years and len(words) > 1
        if words and (are_years or len(words) >= len(numbers)):
            return True
        is_full = len(numbers) == len(cells)
        return (is_full and are_years and not is_complete) or (_count_up(cells) and end < 0)

    def _marks_columns(self, row: int) -> bool:
        """Whether a row only numbers the columns, or letters them (a), (b), (c)."""
        marks = [*filter(None, self.grid.row(row))]
        numbers = [str(k + 1) for k in range(len(marks))]
        if marks == numbers:  # With few columns these may be counts, unless the label comes again.
            is_repeated = row + 1 < self.grid.height and self.stub[row + 1] == "1"
            return len(marks) > 4 or (len(marks) > 2 and is_repeated)
        series = [f"({x})" for x in numbers], [f"({x})" for x in ascii_lowercase]
        return len(marks) > 1 and any(marks == x[: len(marks)] for x in series)

    def _holds_labels(self, row: int) -> bool:
        """Whether bins run across this row, over columns of numbers."""
        columns = [x for x in (self.grid.columns[i] for i in self.numeric) if not x.gap[row]]
        ranges = [x for x in columns[:200] if self._ranges([x[row]])]
        # A row of answers may hold ranges too, but each of those comes back by itself.
        times = {int((x.codes[self.usual] == x.codes[row]).sum()) for x in ranges}
        return len(ranges) > 1 and len(times) == 1

    def _only_reads_as_bin(self, row: int, cells: list[str]) -> bool:
        """As "Age 16+" does over "Workers" or "2022", and "2021" over "Workers"."""
        label, below = self.stub[row], [self.stub[k] for k in self.usual[:50] if k > row]
        are_words = all(x.isalpha() or not (is_number(x) or is_gap(x)) for x in cells)
        word = label.partition(" ")[0]
        is_own = starts_with_noun(label) and not any(word in text for text in below)
        is_year = bool(PERIOD.fullmatch(label)) and not any(map(PERIOD.fullmatch, below))
        are_names = are_words or all(map(PERIOD.fullmatch, cells))
        return (is_own and are_names) or (is_year and are_words)

    def _heading_over_text(self, rows: list[int]) -> int:
        """With no numbers beside the stub: the first full row that does not read like a title."""
        grid, stub = self.grid, self.stub
        first = next((x for x in rows if self.allowed[x] and self._is_bin(stub[x])), None)
        above = rows[:1] if first is None else [row for row in rows if row < first]
        above = [row for row in above if stub[row] and role_of(stub[row]) != "non-answer"]
        blank = np.flatnonzero(grid.fill[: max(above, default=0)] == 0)
        above = [row for row in above if row > blank.max(initial=-1)]
        once = [row for row in above if (stub.codes == stub.codes[row]).sum() == 1] or above[:1]
        full = [row for row in once if grid.fill[row] >= self.fill]
        plain = [x for x in full if self.fill > 1 or not (stub[x].count(" ") > 1 or ":" in stub[x])]
        return plain[0] if plain else (full or once or [-1])[-1]

    def _is_bin(self, text: str) -> bool:
        """With no word that the stub's other labels lack."""
        span = self.meanings.either(text)
        return isinstance(span, Span) and span.words <= self.words

    def _ranges(self, texts: list[str]) -> int:
        """How many are more than a bare number, and bins."""
        worded = (text for text in texts[:200] if not is_number(text))
        return sum(isinstance(self.meanings.either(text), Span) for text in worded)


def _says_kind(cells: list[str]) -> bool:
    """Whether the cells under a row of bins say what kind of number follows, or in what unit."""
    if any(map(is_gap, cells)) or any(map(is_number, cells)):
        return any(map(is_measure, cells))
    return len(set(cells)) == 1 < len(cells) or is_unit_row(cells) or any(map(is_measure, cells))


def _count_up(cells: list[str]) -> bool:
    numbers = np.array([cell_number(x) for x in cells if is_number(x)])
    return sense.is_index(numbers, fewest=2) and numbers[0] in (0, 1)
