"""Finished fits by the hash of their job, in SQLite, which survives a kill or a full disk."""

import logging
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from binstan.batches.jobs import Job, Outcome, rows_of
from binstan.errors import SetupError

log = logging.getLogger("binstan")


class Journal:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE IF NOT EXISTS fits (id TEXT PRIMARY KEY, settled, rows)")

    def is_settled(self, job: Job) -> bool:
        """Not if its rows are damaged, as when the file lost its end."""
        query = "SELECT rows FROM fits WHERE id = ? AND settled"
        with suppress(zlib.error, TypeError):
            return any(rows_of(rows) for [rows] in self._connection.execute(query, [job.id]))
        return False

    def outcome(self, job: Job) -> Outcome:
        query = "SELECT rows, settled FROM fits WHERE id = ?"
        return Outcome(*self._connection.execute(query, [job.id]).fetchone())

    def add(self, finished: Iterable[tuple[Job, Outcome]]) -> None:
        records = [(job.id, outcome.settled, outcome.rows) for job, outcome in finished]
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO fits VALUES (?, ?, ?)", records)


def _is_sound(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as connection:
            return bool(connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",))
    except sqlite3.OperationalError:
        raise  # locked or unreadable, which says nothing of its contents
    except sqlite3.DatabaseError:
        return False


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    try:
        if path.exists() and not _is_sound(path):
            log.warning("%s is damaged, so its tables are fitted again.", path)
            path.unlink()
        with closing(sqlite3.connect(path)) as connection:
            yield Journal(connection)
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot write {path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise SetupError(f"{path} is damaged ({error}). Delete it to fit afresh.") from None
