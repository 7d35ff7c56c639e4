"""Finished fits by the hash of their job, in SQLite, which survives a kill or a full disk."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from binstan.batches.jobs import Job, Outcome
from binstan.errors import SetupError


class Journal:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE IF NOT EXISTS fits (id TEXT PRIMARY KEY, settled, rows)")

    def is_settled(self, job: Job) -> bool:
        query = "SELECT 1 FROM fits WHERE id = ? AND settled"
        return self._connection.execute(query, [job.id]).fetchone() is not None

    def outcome(self, job: Job) -> Outcome:
        query = "SELECT rows, settled FROM fits WHERE id = ?"
        return Outcome(*self._connection.execute(query, [job.id]).fetchone())

    def add(self, finished: Iterable[tuple[Job, Outcome]]) -> None:
        records = [(job.id, outcome.settled, outcome.rows) for job, outcome in finished]
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO fits VALUES (?, ?, ?)", records)


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    try:
        with closing(sqlite3.connect(path)) as connection:
            yield Journal(connection)
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot write {path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise SetupError(f"{path} is damaged ({error}). Delete it to fit afresh.") from None
