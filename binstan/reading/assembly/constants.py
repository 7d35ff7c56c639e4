"""Columns that have one value for each table: a pool's covariates, or its prices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from binstan.common.deferred import pd
from binstan.common.errors import InputError
from binstan.reading.assembly.cells import covariate
from binstan.reading.assembly.records import Records
from binstan.reading.assembly.sums import parted_key
from binstan.reading.grid import MISSING, Column
from binstan.reading.numerals import is_padded, likely_mark
from binstan.reading.problems import cell_hint

Constants = dict[str, dict[str, str]]  # by column, then by table; no entry for a blank


def constants_of(records: Records) -> Constants:
    names = [parted_key(records, start)[0] for start in records.starts[:-1]]
    part = np.flatnonzero(records.entry < records.bins)
    table = np.searchsorted(records.starts, part, "right") - 1
    columns = {name: covariate(records, name, part) for name in records.request.constants}
    return by_table(np.array(names, object)[table], columns)


def by_table(tables: Sequence[str] | np.ndarray, columns: Mapping[str, Column]) -> Constants:
    """From a cell of each column for each of a file's entries, whose tables these are."""
    found: Constants = {name: {} for name in columns}
    for name, column in columns.items():
        for table, code in dict.fromkeys(zip(tables, column.codes.tolist(), strict=True)):
            text = column.texts[code]
            if text not in MISSING and found[name].setdefault(table, text) != text:
                raise InputError(
                    f"The column {name!r} is both {found[name][table]} and {text} in the table "
                    f"{table!r}. It needs one value for each table; if it tells tables apart, make "
                    "it one of their keys."
                )
    return found


def typed(texts: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """Numbers where every cell is one; but 01001 is a name."""
    found = {}
    for name, cells in texts.items():
        for table in cells.index[cells.isna()][:1]:
            raise InputError(
                f"The table {table!r} has no value in the column {name!r}. Leave the column out.",
                hint=cell_hint(),
            )
        column = Column.of(*pd.factorize(cells))
        numbers = column.numbers(decimal or likely_mark(column.texts))
        is_text = is_padded(column.texts) or np.isnan(numbers).any()
        found[name] = cells if is_text else numbers.astype(float if (numbers % 1).any() else int)
    return pd.DataFrame(found, index=texts.index)
