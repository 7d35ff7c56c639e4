"""A Layout: where in a Grid the labels, counts and group keys are."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from binstan.tables.grid import Column, Grid
from binstan.tables.headers import Header, says
from binstan.tables.meanings import Meanings
from binstan.tables.numbers import Ints, is_number
from binstan.tables.options import ReadOptions, listed

Measure = Literal["counts", "percentages", "weights"]
SETTINGS = ("n", "deff", "mean", "mean_se", "bin_means")


class Request(NamedTuple):
    """A grid, and what the user said about it."""

    grid: Grid
    options: ReadOptions
    meanings: Meanings
    covariates: tuple[str, ...] = ()

    def says_none(self, option: str) -> bool:
        return [x.lower() for x in listed(getattr(self.options, option))] == ["none"]

    def value(self, option: str) -> list[str]:
        return [] if self.says_none(option) else listed(getattr(self.options, option))

    def setting_columns(self) -> dict[str, str]:
        """The settings that name a column (or a row) rather than give a number."""
        given = {name: getattr(self.options, name) for name in SETTINGS}
        return {
            name: str(value)
            for name, value in given.items()
            if value is not None and (name == "bin_means" or not _is_given(value))
        }


def _is_given(value: float | str) -> bool:
    return not isinstance(value, str) or is_number(value)


class Strip(NamedTuple):
    """One column of counts."""

    column: int | None  # None where each row counts once.
    table: str = ""
    label: str = ""  # The bin, where the heading names it.
    margin: int | None = None
    measure: Measure = "counts"


@dataclass(frozen=True)
class Layout:
    header: Header
    rows: Ints
    strips: list[Strip]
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
