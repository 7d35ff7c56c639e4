"""Finished fits by the hash of their job, in SQLite, which survives a kill or a full disk."""

import logging
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from binstan.batches.jobs import Outcome, Work, arrays_of, rows_of
from binstan.common.errors import SetupError

log = logging.getLogger("binstan")


class Journal:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE IF NOT EXISTS fits (id TEXT PRIMARY KEY, settled, rows)")
        connection.execute("CREATE TABLE IF NOT EXISTS arrays (id TEXT PRIMARY KEY, content)")

    def is_settled(self, job: Work) -> bool:
        """Not if it is missing, or damaged, as when the file lost its end."""
        with suppress(zlib.error, TypeError):
            found = self.outcome(job)
            arrays_of(found.arrays)
            return bool(found.settled and rows_of(found.rows))
        return False

    def outcome(self, job: Work) -> Outcome:
        query = "SELECT rows, settled, content FROM fits LEFT JOIN arrays USING (id) WHERE id = ?"
        rows, settled, arrays = self._connection.execute(query, [job.id]).fetchone()
        return Outcome(rows, settled, arrays=arrays or b"")

    def add(self, finished: Sequence[tuple[Work, Outcome]]) -> None:
        records = [(job.id, outcome.settled, outcome.rows) for job, outcome in finished]
        arrays = [(job.id, outcome.arrays) for job, outcome in finished if outcome.arrays]
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO fits VALUES (?, ?, ?)", records)
            self._connection.executemany("INSERT OR REPLACE INTO arrays VALUES (?, ?)", arrays)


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
