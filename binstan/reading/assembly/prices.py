"""Each table at the same prices, by a column of factors, or a file of factors or price indexes."""

import math
import re
from itertools import pairwise
from pathlib import Path

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.assembly.constants import Constants
from binstan.reading.numerals import cell_number, is_number, likely_mark
from binstan.reading.options import ReadOptions
from binstan.reading.source.files import load
from binstan.tables import checks

_FACTOR = re.compile("factor|multipl", re.I)
_INDEX = re.compile("index|indice|deflator|cpi|hicp|rpi|pce", re.I)
_RATE = re.compile("rate|change|growth|percent|pct|%|^(?!.*(?:index|deflator)).*inflation", re.I)
_LEAST_INDEX = 10  # numbers that all stay under this could be factors or rates
_STEEPEST_FALL, _STEEPEST_RISE = 0.8, 1.3  # of an index; rates of inflation often move by more


class Prices:
    """What `scale` says. `column` is the one that it needs of each table, if any."""

    def __init__(self, options: ReadOptions) -> None:
        self._given, self._decimal = options.scale, options.decimal
        self._by_period: dict[str, float] = {}
        self.is_index = False
        is_named = isinstance(self._given, str) and not is_number(self._given)
        self.column = str(self._given) * is_named
        if self.column and Path(self.column).expanduser().is_file():
            grid = load(self.column, ReadOptions())
            rows = [grid.row(row) for row in range(grid.height) if grid.fill[row] > 1]
            numbers = self._numbers([row[-1] for row in rows[1:]])
            self._by_period = {row[0]: x for row, x in zip(rows[1:], numbers, strict=True)}
            is_whole = len(self._by_period) == len(numbers) > 0
            if len(grid.columns) != 2 or not is_whole or is_number(rows[0][1]):
                raise InputError(
                    f"{option('scale', self.column)} needs two columns with headings, such as year "
                    "and index, and one row for each year."
                )
            self.column, self.is_index = rows[0][0], self._holds_indexes(rows[0][1])

    def factors(self, tables: list[str], constants: Constants) -> dict[str, float]:
        """By table. Indexes bring all to the prices of the latest period that a table has."""
        if not self.column:
            return dict.fromkeys(tables, checks.setting("scale", self._given))
        cells = [constants[self.column].get(table, "") for table in tables]
        found = (
            [self._by_period.get(x, math.nan) for x in cells]
            if self._by_period
            else self._numbers(cells)
        )
        for table, cell, number in zip(tables, cells, found, strict=True):
            if not number > 0:
                raise InputError(
                    f"{option('scale', self._given)} has no number above zero for the table "
                    f"{table!r}, whose {self.column} is {cell!r}. Add one."
                )
        if self.is_index:
            base = self._by_period[max(cells, key=_in_time)]
            found = [base / x for x in found]
        elif not self._by_period and _INDEX.search(self.column) and min(found) > _LEAST_INDEX:
            raise InputError(
                f"{option('scale', self._given)} would multiply the values by a price index. Give "
                "a column of factors, or a file with the index of each year."
            )
        return dict(zip(tables, found, strict=True))

    def _holds_indexes(self, heading: str) -> bool:
        """Values are divided by an index, and multiplied by a factor."""
        if _FACTOR.search(heading):
            return False
        levels = [self._by_period[x] for x in sorted(self._by_period, key=_in_time)]
        steps = [(a, b) for a, b in pairwise(levels) if not math.isnan(a + b)]
        is_steady = all(b > _STEEPEST_FALL * a > 0 for a, b in steps)
        is_small = not any(x > _LEAST_INDEX for x in levels)
        is_like_one = not is_small or (_INDEX.search(heading) and _is_near_one(levels))
        if _RATE.search(heading) or not (is_like_one and is_steady):
            raise InputError(
                f"{option('scale', self._given)} needs a column headed 'index', for the level of "
                f"prices, or 'factor', to multiply the values by. By its heading and its numbers, "
                f"{heading!r} may hold yearly rates of inflation, which will not do."
            )
        return True

    def _numbers(self, texts: list[str]) -> list[float]:
        mark = self._decimal or likely_mark(texts)
        return [cell_number(text, mark) for text in texts]


def _in_time(period: str) -> tuple[int, str]:
    return len(period), period


def _is_near_one(levels: list[float]) -> bool:
    """As an index with a base of 1 is, which also moves by little from one period to the next."""
    return min(levels) < 2 and all(b < _STEEPEST_RISE * a for a, b in pairwise(levels))
