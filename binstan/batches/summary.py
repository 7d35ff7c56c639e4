"""summary.csv, summary.parquet and wide.csv, made a block at a time."""

import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from binstan.batches.wide import widened, write_wide
from binstan.results.estimates import COLUMNS
from binstan.results.result import STATUSES, SUMMARY_COLUMNS
from binstan.text import as_csv

STATUS = SUMMARY_COLUMNS.index("status")
METHOD = STATUS + 1
TABLES_PER_BLOCK = 2000


def write_summary(
    tables: Iterator[list[list[Any]]], folder: Path, is_spec: bool
) -> dict[str, dict[str, int]]:
    """From each table's rows, which end in its name. Counts the tables by status and method."""
    names = [*SUMMARY_COLUMNS, "method", "message", *(["dataset", "model"] if is_spec else [])]
    schema = pa.schema({name: "float64" if name in COLUMNS else "string" for name in names})
    statuses, methods, wide = Counter[str](), Counter[str](), []
    with (
        (folder / "summary.csv").open("wb") as text,
        pq.ParquetWriter(folder / "summary.parquet", schema) as parquet,
    ):
        while block := list(itertools.islice(tables, TABLES_PER_BLOCK)):
            *columns, titles = zip(*itertools.chain(*block), strict=True)
            arrays = pa.table(columns[: len(names)], schema=schema)
            parquet.write_table(arrays)
            frame = arrays.to_pandas()
            text.write(as_csv(frame, header=not statuses).encode())
            wide.append(widened(frame.assign(name=titles)))
            statuses.update(rows[0][STATUS] for rows in block)
            methods.update(rows[0][METHOD] for rows in block if rows[0][METHOD])
    write_wide(wide, folder / "wide.csv")
    counts = {status: statuses[status] for status in reversed(STATUSES) if statuses[status]}
    return {"counts": counts, "methods": dict(sorted(methods.items()))}
