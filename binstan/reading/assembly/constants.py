"""Columns that have one value for each table: a pool's covariates, or its prices."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from binstan.common.errors import InputError
from binstan.reading.assembly.cells import covariate
from binstan.reading.assembly.records import Records
from binstan.reading.assembly.sums import parted_key
from binstan.reading.grid import MISSING, Column
from binstan.reading.numerals import is_padded, shown_marks
from binstan.reading.problems import say_cell


def constants_of(records: Records) -> pd.DataFrame:
    """As text, by the table's name."""
    names = [parted_key(records, start)[0] for start in records.starts[:-1]]
    part = np.flatnonzero(records.entry < records.bins)
    table = np.searchsorted(records.starts, part, "right") - 1
    columns = {name: covariate(records, name, part) for name in records.request.constants}
    return by_table(np.array(names, object)[table], columns)


def by_table(tables: Sequence[str] | np.ndarray, columns: Mapping[str, Column]) -> pd.DataFrame:
    """From a cell of each column for each of a file's entries, whose tables these are."""
    found = pd.DataFrame(index=pd.unique(np.asarray(tables, object)))
    for name, column in columns.items():
        cells = pd.DataFrame({"table": tables, "code": column.codes}).drop_duplicates()
        cells = cells.assign(text=np.array(column.texts, object)[cells["code"]])
        cells = cells[~cells["text"].isin(MISSING)]
        for table in cells["table"][cells["table"].duplicated()][:1]:
            texts = " and ".join(cells["text"][cells["table"] == table][:2])
            raise InputError(
                f"The column {name!r} is both {texts} in the table {table!r}. It needs one value "
                "for each table; if it tells tables apart, make it one of their keys."
            )
        found[name] = cells.set_index("table")["text"]
    return found


def typed(texts: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """Numbers where every cell is one; but 01001 is a name."""
    found = {}
    for name, cells in texts.items():
        for table in cells.index[cells.isna()][:1]:
            raise InputError(
                f"The table {table!r} has no value in the column {name!r}. Leave the column "
                f"out, or {say_cell()}."
            )
        column = Column.of(*pd.factorize(cells))
        numbers = column.numbers(decimal or ("," if shown_marks(column.texts)[0] == {","} else "."))
        is_text = is_padded(column.texts) or np.isnan(numbers).any()
        found[name] = cells if is_text else numbers.astype(float if (numbers % 1).any() else int)
    return pd.DataFrame(found, index=texts.index)
