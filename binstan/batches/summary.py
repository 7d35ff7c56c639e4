"""summary.csv, summary.parquet and wide.csv, made a block at a time."""

import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from binstan.batches.together import ALL
from binstan.batches.wide import widened, write_wide
from binstan.common.text import as_csv
from binstan.results.estimates import COLUMNS
from binstan.results.result import STATUSES, SUMMARY_COLUMNS

STATUS = SUMMARY_COLUMNS.index("status")
METHOD = STATUS + 1
ALONE = [
    "alone",
    "alone_lower",
    "alone_upper",
    "moved",
]  # of a pool: what the table gives by itself
TABLES_PER_BLOCK = 2000


def write_summary(
    tables: Iterator[list[list[Any]]], folder: Path, is_spec: bool, is_pool: bool
) -> dict[str, dict[str, int]]:
    """From each table's rows, which end in its name. Counts the tables by status and method."""
    every = [*SUMMARY_COLUMNS, "method", "message", *ALONE, "dataset", "model"]
    unused = [*ALONE * (not is_pool), *["dataset", "model"] * (not is_spec)]
    names, numbers = [name for name in every if name not in unused], [*COLUMNS, *ALONE]
    schema = pa.schema({name: "float64" if name in numbers else "string" for name in names})
    statuses, methods, wide = Counter[str](), Counter[str](), list[Any]()
    with (
        (folder / "summary.csv").open("wb") as text,
        pq.ParquetWriter(folder / "summary.parquet", schema) as parquet,
    ):
        while block := list(itertools.islice(tables, TABLES_PER_BLOCK)):
            *columns, titles = zip(*itertools.chain(*block), strict=True)
            arrays = pa.table([columns[every.index(name)] for name in names], schema=schema)
            parquet.write_table(arrays)
            frame = arrays.to_pandas()
            text.write(as_csv(frame, header=not wide).encode())
            wide.append(widened(frame.assign(name=titles)[frame["group"] != ALL]))
            statuses.update(rows[0][STATUS] for rows in block if rows[0][0] != ALL)
            methods.update(rows[0][METHOD] for rows in block if rows[0][METHOD])
    write_wide(wide, folder / "wide.csv")
    counts = {status: statuses[status] for status in reversed(STATUSES) if statuses[status]}
    return {"counts": counts, "methods": dict(sorted(methods.items()))}
