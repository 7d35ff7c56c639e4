import os
import subprocess
import sys

import psutil
import pytest
from stand_in import make_cmdstan

from binstan import engine
from binstan.engine.toolchain import ensure_toolchain

pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(os.name == "nt", reason="process sessions")


@pytest.fixture
def dask(tmp_path):
    """Starts a `dask` command on loopback, with a home of its own."""
    started, real, exe = [], ensure_toolchain(), engine.builtin("family").exe
    cmdstan = make_cmdstan(tmp_path, "cmdstan", real.version, real.stanc, exe)

    def start(name, *arguments):
        home = tmp_path / name
        home.mkdir()
        own = {"BINSTAN_CACHE": home / "cache", "TMPDIR": home, "CMDSTAN": cmdstan, "CXX": "true"}
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (home / "log").open("w") as log:
            process = psutil.Popen(
                [sys.executable, "-m", "dask", *map(str, arguments), *local],
                env=os.environ | {variable: str(value) for variable, value in own.items()},
                cwd=home,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        started.append(process)
        return process

    yield start
    for process in started:
        if process.poll() is None:
            for each in [*process.children(recursive=True), process]:
                each.kill()
            process.wait()


def test_two_workers_one_killed_midway(long_batch, dask, start_batch, until, tmp_path):
    arguments, expected = long_batch
    dask("scheduler", "scheduler", "--port", 0)

    def logged(name, words):
        lines = (tmp_path / name / "log").read_text().splitlines()
        return next((line for line in lines if words in line), None)

    address = until(lambda: logged("scheduler", "Scheduler at:")).split()[-1]
    workers = [dask(name, "worker", address, "--nthreads", 1, "--no-nanny") for name in "ab"]
    until(lambda: logged("a", "Registered to:") and logged("b", "Registered to:"))

    def compiled(name):
        return list((tmp_path / name / "cache").glob("programs/*/info.json"))

    command = start_batch(*arguments, "--scheduler", address)
    # Whichever compiles first is held, or it might finish the batch alone.
    command.wait_for(lambda: compiled("a") or compiled("b"))
    command.process.suspend()
    until(lambda: compiled("a") and compiled("b"))
    command.process.resume()
    command.wait_for(lambda: command.finished() > 40)
    workers[0].kill()
    assert command.finished() < 240
    assert not command.descendants("LokyProcess")
    assert command.end()[0] == 0
    assert (command.out / "summary.csv").read_bytes() == expected
    assert len(compiled("a")) == len(compiled("b")) == 1
    assert len((tmp_path / "compiles").read_text().splitlines()) == 2
    command.assert_nothing_left()
