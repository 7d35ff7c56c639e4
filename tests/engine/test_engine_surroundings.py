"""The command under a scheduler's signals, and on a terminal with few characters."""

import io
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

import pandas as pd
import psutil
import pytest

from binstan.batches.options import WorkerOptions
from binstan.batches.workers import start_workers
from binstan.cli.output import Format, print_frame, say, spare_narrow_terminals
from binstan.common.termination import tidy_termination

TABLE = "lower,upper,count\n0,10,30\n10,20,50\n20,40,40\n40,inf,10\n"


def start_sampling(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)
    (temporary := tmp_path / "tmp").mkdir()
    lengthy = ["--family", "lognormal", "--method", "nuts", "--draws", "400000"]
    command = [sys.executable, "-m", "binstan", "fit", tmp_path / "table.csv", *lengthy]
    run = psutil.Popen(command, env=os.environ | {"TMPDIR": str(temporary)})
    while not list(temporary.glob("binstan-*/1/*.csv")):
        with pytest.raises(psutil.TimeoutExpired):
            run.wait(0.02)
    return run, run.children(), temporary


def test_no_chain_outlives_a_killed_process(tmp_path):
    run, samplers, temporary = start_sampling(tmp_path)
    run.kill()
    while any(x.is_running() and x.status() != psutil.STATUS_ZOMBIE for x in samplers):
        time.sleep(0.02)
    assert not any(b"Elapsed" in x.read_bytes() for x in temporary.glob("binstan-*/1/*.csv"))


def test_sigterm_ends_the_samplers_and_removes_their_files(tmp_path):
    run, samplers, temporary = start_sampling(tmp_path)
    run.terminate()
    assert run.wait() == 143
    assert samplers and not any(sampler.is_running() for sampler in samplers)
    assert not list(temporary.iterdir())


def test_a_second_signal_does_not_cut_the_clearing_short():
    cleared = []
    with pytest.raises(SystemExit) as caught, tidy_termination(), tidy_termination():
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)
            cleared.append(True)
    assert (caught.value.code, cleared) == (143, [True])
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@tidy_termination()
def handler_inside():
    return signal.getsignal(signal.SIGTERM)


def test_a_programs_own_handler_and_other_threads_are_left_alone():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(handler_inside).result() == signal.SIG_DFL
    before = signal.signal(signal.SIGTERM, print)
    inside = handler_inside()
    assert inside is signal.signal(signal.SIGTERM, before) is print


def test_sigterm_to_one_worker_is_that_workers_death():
    code = "import signal, binstan.common.termination as p\n"
    code += "with p.tidy_termination(): signal.raise_signal(signal.SIGTERM)"
    with start_workers(WorkerOptions(workers=1)) as workers:
        assert isinstance(workers.submit(exec, code, {}).exception(), BrokenExecutor)


def terminal(monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), encoding))
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    return written


@pytest.mark.parametrize(
    ("encoding", "shown"),
    [
        ("ascii", r">= 5-9 Quebec \u2260 \u6771"),
        ("cp1252", r">= 5–9 Québec \u2260 \u6771"),
        ("utf-8", "≥ 5–9 Québec ≠ 東"),
    ],
)
def test_text_takes_the_nearest_characters(monkeypatch, encoding, shown):
    written = terminal(monkeypatch, encoding)
    spare_narrow_terminals()
    say("≥ 5–9 Québec ≠ 東")
    assert written.getvalue().decode(encoding).strip() == shown


@pytest.mark.parametrize("format", [Format.csv, Format.json])
def test_data_keep_every_character(monkeypatch, format):
    written = terminal(monkeypatch, "ascii")
    print_frame(pd.DataFrame({"group": ["Québec ≥"]}), format)
    sys.stdout.flush()
    assert "Québec ≥" in written.getvalue().decode()


def test_the_command_on_an_ascii_terminal(tmp_path):
    (tmp_path / "a.csv").write_text("âge,count\n0-9,5\n10-19,7\n≥20,3\n", encoding="utf-8")
    command = [sys.executable, "-m", "binstan", "read", tmp_path / "a.csv"]
    assert b">=20" in subprocess.check_output(
        command, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
