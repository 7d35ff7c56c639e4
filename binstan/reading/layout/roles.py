"""A Layout: where in a Grid the labels, counts and group keys are."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from binstan.reading.grid import Column
from binstan.reading.labels.headings import says
from binstan.reading.layout.headers import Header
from binstan.reading.request import Request
from binstan.tables.numbers import Ints

Measure = Literal["counts", "percentages", "weights"]


class Margin(NamedTuple):
    """A column of margins of error or standard errors. Its heading says which, and of what kind."""

    column: int
    heading: str


class CountColumn(NamedTuple):
    """One column of counts."""

    column: int | None  # None where each row counts once.
    table: str = ""
    label: str = ""  # The bin, where the heading names it.
    margin: Margin | None = None
    measure: Measure = "counts"
    cumulative: bool = False  # As the heading says.
    total: int | None = None  # A column that repeats the table's total in every row.
    amounts: tuple[int, ...] = ()  # Columns whose headings say that they sum each bin's values.


@dataclass(frozen=True)
class Layout:
    request: Request
    header: Header
    rows: Ints
    counts: list[CountColumn]
    # These have one entry for each of `rows`. `bins` is labels, or two bounds, or none if across.
    bins: list[Column]
    keys: list[Column]
    variable: str = ""
    respondents: bool = False
    remarks: tuple[str, ...] = ()
    # Titles and other text that may say what the numbers are.
    context: str = ""
    in_percent: bool = False  # Whether the percent in a wide file's headings is the bins' unit.
    outcome: tuple[int, ...] = ()  # The columns that `bins` come from.
    # What `by` leaves out, and is added over: the last keys, and the tables that lie side by side.
    added_keys: int = 0
    adds_stems: bool = False
    left_out: tuple[str, ...] = ()  # Sentences on the rows and columns that are not read.

    def notes(self) -> str:
        """The titles above the table and the footnotes under it."""
        grid, end = self.request.grid, int(self.rows[-1]) + 1
        rows = [row for row in range(end, min(end + 20, grid.height)) if grid.fill[row] == 1]
        return " ".join([self.context, *(max(grid.row(row)) for row in rows)])

    def texts(self) -> list[str]:
        """The labels, whichever way they run."""
        return [x for column in self.bins for x in column.texts] or [x.label for x in self.counts]


def measure_of(heading: str, cells: list[str]) -> Measure:
    if says(heading, "percent") or any(cell.endswith("%") for cell in cells):
        return "percentages"
    return "weights" if says(heading, "mass") else "counts"
