"""Each table at the same prices, by a column of factors or a file of price indexes."""

import math
from pathlib import Path

import pandas as pd

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.numerals import cell_number, is_number, shown_marks
from binstan.reading.options import ReadOptions
from binstan.reading.source.files import load
from binstan.tables import checks


class Prices:
    """What `scale` says. `column` is the one that it needs of each table, if any."""

    def __init__(self, options: ReadOptions) -> None:
        self._given, self._decimal = options.scale, options.decimal
        self._indexes: dict[str, float] = {}
        is_named = isinstance(self._given, str) and not is_number(self._given)
        self.column = str(self._given) * is_named
        if self.column and Path(self.column).expanduser().is_file():
            grid = load(self.column, ReadOptions())
            rows = [grid.row(row) for row in range(grid.height) if grid.fill[row] > 1]
            numbers = self._numbers([row[-1] for row in rows[1:]])
            self._indexes = {row[0]: x for row, x in zip(rows[1:], numbers, strict=True)}
            is_whole = len(self._indexes) == len(numbers) > 0 and all(x > 0 for x in numbers)
            if len(grid.columns) != 2 or not is_whole or is_number(rows[0][1]):
                raise InputError(
                    f"{option('scale', self.column)} needs two columns with headings, such as year "
                    "and index, and one index above zero for each year."
                )
            self.column = rows[0][0]

    def factors(self, constants: pd.DataFrame) -> dict[str, float]:
        """By table. Indexes bring all to the prices of the latest period that a table has."""
        if not self.column:
            return dict.fromkeys(constants.index, checks.setting("scale", self._given))
        cells = constants[self.column].fillna("")
        found = (
            [self._indexes.get(x, math.nan) for x in cells]
            if self._indexes
            else self._numbers([*cells])
        )
        for (table, cell), number in zip(cells.items(), found, strict=True):
            if not number > 0:
                raise InputError(
                    f"{option('scale', self._given)} has no number above zero for the table "
                    f"{table!r}, whose {self.column} is {cell!r}. Add one."
                )
        base = self._indexes.get(max(cells, key=lambda x: (len(x), x)))
        return {table: base / x if base else x for table, x in zip(cells.index, found, strict=True)}

    def _numbers(self, texts: list[str]) -> list[float]:
        mark = self._decimal or ("," if shown_marks(texts)[0] == {","} else ".")
        return [cell_number(text, mark) for text in texts]
