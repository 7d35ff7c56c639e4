"""Real processes, stopped in every way, must lose nothing and leave nothing."""

import os
import re
import signal
import sys
from contextlib import suppress

import pandas as pd
import psutil
import pytest

import binstan

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="signals and prlimit")


def already_done(notes):
    found = re.search(r"already done: (\d+)", notes)
    return int(found[1]) if found else 0


def test_one_folder_through_every_interruption(long_batch, start_batch):
    arguments, expected = long_batch

    def under_way(kept):
        command = start_batch(*arguments, "--workers", 1)
        command.wait_for(lambda: command.finished() > kept)
        return command

    command = under_way(0)
    os.killpg(command.process.pid, signal.SIGINT)
    status, notes = command.end()
    assert status == 130
    assert "the same command resumes" in notes
    command.assert_nothing_left()

    command = under_way(kept := command.finished())
    command.process.kill()
    assert already_done(command.end()[1]) == kept > 0
    command.assert_nothing_left()

    command = under_way(kept := command.finished())
    room = (command.out / ".binstan-resume" / "fits.sqlite").stat().st_size
    command.process.rlimit(psutil.RLIMIT_FSIZE, (room, room))  # as a full disk, for this process
    status, notes = command.end()
    assert (status, already_done(notes)) == (2, kept)
    assert "free space" in notes
    assert "the same command resumes" in notes
    assert not (command.out / "summary.csv").exists()
    command.assert_nothing_left()

    command = under_way(kept := command.finished())
    command.process.suspend()
    with pytest.raises(binstan.InputError, match="Another batch is running"):
        binstan.batch(arguments[0], command.out, by="area", family="gamma")
    [worker] = command.descendants("LokyProcess")
    worker.kill()
    command.process.resume()
    status, notes = command.end()
    assert (status, already_done(notes)) == (0, kept)
    assert (command.out / "summary.csv").read_bytes() == expected
    command.assert_nothing_left()


@pytest.fixture
def two_tables(tmp_path, make_tables):
    make_tables(["a", "b"]).drop(columns="average").to_csv(tmp_path / "two.csv", index=False)
    return [tmp_path / "two.csv", "--by", "area", "--family", "lognormal", "--workers", 1]


def jam(command):
    """Freeze a run of Stan, so that it never ends by itself."""

    def frozen():
        for stan in command.descendants("sig_figs="):
            with suppress(psutil.Error):
                stan.suspend()
                while stan.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
                    pass
                if stan.status() == psutil.STATUS_STOPPED:
                    return stan
        return None

    return command.wait_for(frozen)


def test_a_stuck_fit_times_out_and_is_tried_again(two_tables, start_batch):
    command = start_batch(*two_tables, "--method", "nuts", "--timeout", 3)
    jam(command)
    assert command.end()[0] == 3
    command.assert_nothing_left()
    summary = pd.read_parquet(command.out / "summary.parquet")
    [message] = summary.loc[summary["status"] == "failed", "message"]
    assert "timed out after 3 s" in message
    assert summary["quantity"].eq("mu").sum() == 1

    # The next run is killed together with its worker, so only the run after can tidy up.
    command = start_batch(*two_tables, "--method", "nuts")
    jam(command)
    [worker] = command.descendants("LokyProcess")
    command.process.suspend()
    worker.kill()
    command.process.kill()
    assert "Tables to fit: 1; already done: 1" in command.end()[1]
    assert list(command.temporary.iterdir())

    command = start_batch(*two_tables, "--method", "nuts")
    stan = jam(command)
    command.process.kill()
    command.end()
    command.assert_nothing_left()
    assert not stan.is_running() or stan.status() == psutil.STATUS_ZOMBIE


def test_a_table_that_kills_its_worker_fails_alone(two_tables, start_batch):
    command = start_batch(*two_tables, "--method", "nuts")
    killed = []
    while len(killed) < 2:
        worker = jam(command).parent()
        if worker in command.descendants("LokyProcess") and worker not in killed:
            worker.kill()
            killed.append(worker)
    status, notes = command.end()
    assert status == 3
    assert "A worker died" in notes
    command.assert_nothing_left()
    summary = pd.read_parquet(command.out / "summary.parquet").groupby("group").first()
    assert sorted(summary["method"]) == ["", "nuts"]
    assert summary["message"].str.contains("The worker died twice").sum() == 1
