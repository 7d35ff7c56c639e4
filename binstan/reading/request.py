"""A Request: the cells of a source, and what the user said about them."""

from typing import NamedTuple

from binstan.reading.blocks import Blocks
from binstan.reading.grid import Grid, is_gap
from binstan.reading.labels.meanings import Meanings
from binstan.reading.numerals import is_number
from binstan.reading.options import ReadOptions, listed
from binstan.tables.figures import without_bound

SETTINGS = ("n", "deff", "mean", "mean_se", "bin_means")


class Request(NamedTuple):
    grid: Grid
    options: ReadOptions
    meanings: Meanings
    blocks: Blocks
    covariates: tuple[str, ...] = ()
    constants: tuple[str, ...] = ()  # Columns that describe whole tables, and may be their keys.

    def says_none(self, option: str) -> bool:
        return [x.lower() for x in listed(getattr(self.options, option))] == ["none"]

    def value(self, option: str) -> list[str]:
        return [] if self.says_none(option) else listed(getattr(self.options, option))

    @property
    def adds(self) -> bool:
        """Whether tables are added over any keys that `by` leaves out."""
        return bool(self.options.by) and not self.covariates

    def footnotes(self) -> set[str]:
        """The numbers that the notes under the table start with."""
        starts = (next(filter(None, self.grid.row(row))) for row in self.blocks.notes[:100])
        return {text.partition(" ")[0].strip("().") for text in starts if text[0] in "(123456789"}

    def setting_columns(self) -> dict[str, str]:
        """The settings that name a column (or a row) rather than give a number."""
        given = {name: getattr(self.options, name) for name in SETTINGS}
        others = {f"keep {column}": column for column in listed(self.options.keep)}
        others |= dict(zip(["bin_totals"], self.value("bin_totals"), strict=False))
        for keyword in ("known", "known_se"):
            named = getattr(self.options, keyword).items()
            others |= {f"{keyword} {name}": x for name, x in named if not is_literal(x)}
        return others | {
            name: str(value)
            for name, value in given.items()
            if value is not None and (name == "bin_means" or not _is_given(value))
        }


def is_literal(value: float | str | None) -> bool:
    """Whether a known figure is given itself, or as a blank, and not by its column."""
    if not isinstance(value, str):
        return True
    return is_number(without_bound(value)[0]) or (is_gap(value) and not value.isalpha())


def _is_given(value: float | str) -> bool:
    return not isinstance(value, str) or is_number(value)
