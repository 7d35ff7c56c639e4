"""A Request: the cells of a source, and what the user said about them."""

from typing import NamedTuple

from binstan.reading.grid import Grid
from binstan.reading.labels.meanings import Meanings
from binstan.reading.numerals import is_number
from binstan.reading.options import ReadOptions, listed

SETTINGS = ("n", "deff", "mean", "mean_se", "bin_means")


class Request(NamedTuple):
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
