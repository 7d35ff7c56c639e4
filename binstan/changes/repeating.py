"""`rerun` and `report` for a folder of differences. Other folders are passed on."""

import io
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from binstan.batches import differences
from binstan.batches.differences import Rerun
from binstan.batches.environment import environment
from binstan.batches.options import WorkerOptions
from binstan.changes import record
from binstan.changes.result import Changes
from binstan.changes.running import changes_of
from binstan.common.options import validated
from binstan.common.text import as_csv
from binstan.results.change import TEXT_COLUMNS


def rerun(folder: str | PathLike[str], **options: Any) -> Rerun:
    """Repeat a saved fit, comparison, batch or diff from what it stored, and list what differs.

    Nothing in the folder changes. `workers` and `scheduler` apply to a batch or a diff.

    >>> binstan.rerun(fit.save("run")).identical
    """
    from binstan.batches.repeating import repeat

    path, running = Path(folder).expanduser(), validated(WorkerOptions, options)
    if not record.holds_changes(path):
        return repeat(path, running)
    saved = record.read(path)
    found = changes_of(record.pairs_in(saved), saved["prob"], running, None)
    again = as_csv(Changes(found, {}, saved["prob"]).to_frame()).encode()
    again = _without_messages(again)
    inputs = [text for file in saved["files"] for text in differences.in_file(**file)]
    return Rerun(
        differences.in_results(_without_messages((path / record.TABLE).read_bytes()), again),
        list(dict.fromkeys(inputs)),
        differences.in_versions(saved["versions"], environment()),
    )


def report(folder: Path, path: Path) -> Path:
    """Write the page of a folder of differences again."""
    from binstan.report import write_batch

    about, table = record.read(folder), folder / record.TABLE
    rows = pd.read_csv(table, converters=dict.fromkeys(TEXT_COLUMNS, str))
    return write_batch(rows, about, path)


def _without_messages(table: bytes) -> bytes:
    """A message spells an option one way in Python and another in a command."""
    try:
        rows = pd.read_csv(io.BytesIO(table), dtype=str, na_filter=False)
    except ValueError:
        return table
    return str(rows.drop(columns="message", errors="ignore").to_csv(index=False)).encode()
