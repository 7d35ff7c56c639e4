"""A Layout: where in a Grid the labels, counts and group keys are."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from binstan.reading.grid import Column
from binstan.reading.layout.headers import Header, says
from binstan.reading.request import Request
from binstan.tables.numbers import Ints

Measure = Literal["counts", "percentages", "weights"]


class CountColumn(NamedTuple):
    """One column of counts."""

    column: int | None  # None where each row counts once.
    table: str = ""
    label: str = ""  # The bin, where the heading names it.
    margin: int | None = None
    measure: Measure = "counts"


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


def measure_of(heading: str, cells: list[str]) -> Measure:
    if says(heading, "percent") or any(cell.endswith("%") for cell in cells):
        return "percentages"
    return "weights" if says(heading, "mass") else "counts"
