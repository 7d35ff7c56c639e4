"""Read a lower,upper,count file."""

from typing import Any

import pandas as pd

from binstan.tables.table import Table


def read_table(source: Any, **options: Any) -> Table:
    if isinstance(source, Table):
        return source.replace(**options)
    frame = source if isinstance(source, pd.DataFrame) else pd.read_csv(source)
    return Table.from_bounds(frame["lower"], frame["upper"], frame["count"], **options)
