import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import numpy as np
import pandas as pd
import psutil
import pytest

import binstan

EDGES = np.array([0, 10, 20, 30, 45, 60, 90, 150, np.inf])


def _make_tables(names, seed=0):
    rng, frames = np.random.default_rng(seed), []
    for name in names:
        values = rng.lognormal(rng.uniform(3.3, 3.9), rng.uniform(0.6, 0.9), 1500)
        bins = {"lower": EDGES[:-1], "upper": EDGES[1:], "count": np.histogram(values, EDGES)[0]}
        frames.append(pd.DataFrame({"area": name, **bins, "average": values.mean().round(2)}))
    return pd.concat(frames, ignore_index=True)


@pytest.fixture(scope="session")
def make_tables():
    """A long frame of binned lognormal samples, one for each name."""
    return _make_tables


@pytest.fixture(scope="session")
def long_batch(tmp_path_factory):
    """Arguments for a batch long enough to interrupt, and its summary.csv when left in peace."""
    folder = tmp_path_factory.mktemp("long")
    frame = _make_tables([f"{i:04d}" for i in range(240)])
    frame.drop(columns="average").to_csv(folder / "tables.csv", index=False)
    binstan.batch(folder / "tables.csv", folder / "out", by="area", family="lognormal", workers=2)
    arguments = [folder / "tables.csv", "--by", "area", "--family", "lognormal"]
    return arguments, (folder / "out" / "summary.csv").read_bytes()


def _until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


@pytest.fixture(scope="session")
def until():
    return _until


class Command:
    """`binstan batch` as a terminal would start it, with a temporary folder of its own."""

    def __init__(self, arguments, out, temporary):
        self.out, self.temporary = out, temporary
        self.process = psutil.Popen(
            [sys.executable, "-m", "binstan", "batch", *map(str, arguments), "--out", str(out)],
            env=os.environ | {"TMPDIR": str(temporary)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def finished(self):
        """How many tables are safely on disk."""
        address = f"{(self.out / '.binstan-resume' / 'fits.sqlite').as_uri()}?mode=rw"
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(address, uri=True)) as db:
            return db.execute("SELECT count(*) FROM fits").fetchone()[0]
        return 0

    def wait_for(self, condition):
        def check():
            assert self.process.poll() is None, self.process.stderr.read()
            return condition()

        return _until(check)

    def descendants(self, word):
        found = []
        for child in self.process.children(recursive=True):
            with suppress(psutil.Error):
                found += [child] if any(word in text for text in child.cmdline()) else []
        return found

    def end(self):
        """The exit status and the notes, once everything that it started has gone."""
        notes = self.process.communicate(timeout=240)[1]
        assert "Traceback" not in notes, notes
        return self.process.returncode, notes

    def survivors(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TMPDIR") == str(self.temporary):
                    found.append(process)
        return found

    def assert_nothing_left(self):
        _until(lambda: not self.survivors(), 20)
        assert not list(self.temporary.iterdir())


@pytest.fixture
def start_batch(tmp_path):
    (tmp_path / "tmp").mkdir()
    started = []

    def start(*arguments):
        started.append(Command(arguments, tmp_path / "out", tmp_path / "tmp"))
        return started[-1]

    yield start
    for process in started[0].survivors() if started else ():
        with suppress(psutil.Error):
            process.kill()
