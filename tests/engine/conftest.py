import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from stand_in import make_cmdstan

from binstan import engine
from binstan.engine.toolchain import ensure_toolchain

STAN = Path(__file__).with_name("stan")


@pytest.fixture(scope="session")
def gamma(tmp_path_factory):
    """Compiled for real, under a name that make, a shell and C++ would all trip on."""
    file = tmp_path_factory.mktemp("a folder's") / '-1 "gamma" $(é)#\\.stan'
    shutil.copy(STAN / "gamma.stan", file)
    return engine.compile_program(file)


@pytest.fixture(scope="session")
def echo():
    return engine.compile_program(STAN / "echo.stan")


@pytest.fixture(scope="session")
def stanc():
    return ensure_toolchain().stanc


@pytest.fixture
def machine(tmp_path, monkeypatch, echo, stanc):
    """A machine with no CmdStan, an empty cache and no leave to download."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("BINSTAN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("BINSTAN_NO_DOWNLOAD", "1")
    monkeypatch.setenv("CXX", "true")
    monkeypatch.delenv("CMDSTAN", raising=False)
    for name in [name for name in os.environ if name.startswith(("CONDA", "MAMBA", "XDG_CONFIG"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    return Machine(tmp_path, echo.exe, stanc)


class Machine:
    def __init__(self, folder, exe, stanc):
        self.folder, self.exe, self.stanc = folder, exe, stanc
        self.cache = folder / "cache"

    def add_cmdstan(self, name, version="2.39.0"):
        return make_cmdstan(self.folder, name, version, self.stanc, self.exe)

    def count(self, record):
        file = self.folder / record
        return len(file.read_text().splitlines()) if file.exists() else 0

    def start(self, code, **options):
        """Another Python, in a process group of its own."""
        command = [sys.executable, "-c", f"from binstan import engine\n{code}"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, start_new_session=True, **pipes, **options)

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def temp(tmp_path, monkeypatch, gamma):
    """An empty temporary folder, with a space in its name."""
    import cmdstanpy  # noqa: F401  (its own folder is made on import and removed at exit)

    folder = tmp_path / "temp files.d"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", os.fspath(folder))
    return folder
