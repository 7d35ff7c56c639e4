import os
import signal
import subprocess

import pytest

from binstan import engine
from binstan.engine.toolchain import PINNED, ensure_toolchain, find_toolchain
from binstan.errors import SetupError

# Stands in for the network alone: the installer's process, lock and marker are the real ones.
RATTLER = """
import os, pathlib, shutil, time, types
home = pathlib.Path(os.environ["HOME"])
Gateway = dict
VirtualPackage = types.SimpleNamespace(detect=list)

async def solve(*args, **options):
    if (home / "offline").exists():
        raise OSError("dns error")
    return [types.SimpleNamespace(size=5e6)]

async def install(records, prefix, **options):
    shutil.copytree(home / "package", prefix / "bin/cmdstan", symlinks=True)
    with (home / "installs").open("a") as record:
        print(prefix, file=record)
    while (home / "hold").exists():
        time.sleep(0.02)
"""
INSTALL = "print(engine.toolchain.ensure_toolchain().version)"


@pytest.fixture
def online(machine, monkeypatch):
    machine.add_cmdstan("package")
    (machine.folder / "modules").mkdir()
    (machine.folder / "modules/rattler.py").write_text(RATTLER)
    monkeypatch.setenv("PYTHONPATH", str(machine.folder / "modules"), prepend=os.pathsep)
    monkeypatch.delenv("BINSTAN_NO_DOWNLOAD")
    return machine


def findings():
    return {what: (finding, ok) for what, finding, ok in engine.doctor()}


def test_cmdstan_variable_then_the_newest_at_home(machine, monkeypatch):
    machine.add_cmdstan(".cmdstan/cmdstan-2.38.0", "2.38.0")
    newest = machine.add_cmdstan(".cmdstan/cmdstan-2.100.0", "2.100.0")
    assert find_toolchain().root == newest
    chosen = machine.add_cmdstan("chosen", "2.37.0")
    monkeypatch.setenv("CMDSTAN", str(chosen))
    assert find_toolchain().root == chosen


def test_unusable_cmdstans_are_named_with_the_reason(machine, monkeypatch):
    machine.add_cmdstan(".cmdstan/cmdstan-2.36.0", "2.36.0")
    (machine.add_cmdstan(".cmdstan/cmdstan-2.38.0", "2.38.0") / "bin/stanc").unlink()
    machine.add_cmdstan(".cmdstan/cmdstan-2.39.0")
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setenv("CMDSTAN", str(machine.folder / "typo"))
    reasons = "BINSTAN_NO_DOWNLOAD.*typo.*no CmdStan.*compiler.*not built.*older than.*set CMDSTAN"
    with pytest.raises(SetupError, match=reasons):
        ensure_toolchain()
    assert not machine.cache.exists()


def test_a_conda_cmdstan_is_activated_for_make_alone(machine, monkeypatch):
    root = machine.add_cmdstan("env/bin/cmdstan")
    (machine.folder / "env/conda-meta").mkdir()
    (scripts := machine.folder / "env/etc/conda/activate.d").mkdir(parents=True)
    (scripts / "compiler.sh").write_text("export CXX=$CONDA_PREFIX/bin/own-c++")
    monkeypatch.setenv("CMDSTAN", str(root))
    before = dict(os.environ)
    toolchain = ensure_toolchain()
    command = toolchain.make_command("--eval", "show: ; @echo $(CXX)", "show")
    shown = subprocess.check_output(command, cwd=root, env=toolchain.environment(), text=True)
    assert shown.strip() == str(machine.folder / "env/bin/own-c++")
    assert dict(os.environ) == before


def test_the_install_is_announced_and_happens_once(online, capsys):
    assert ensure_toolchain() == ensure_toolchain()
    assert online.count("installs") == 1
    output, notes = capsys.readouterr()
    assert output == ""
    assert "conda-forge" in notes and "5 MB" in notes and str(online.cache) in notes


def test_two_first_runs_install_once(online):
    (online.folder / "hold").touch()
    runs = [online.start(INSTALL) for _ in range(2)]
    assert all("installing" in run.stderr.readline() for run in runs)
    online.wait_for(lambda: online.count("installs"))
    (online.folder / "hold").unlink()
    assert [run.communicate()[0] for run in runs] == ["2.39.0\n"] * 2
    assert online.count("installs") == 1


def test_a_killed_install_heals(online):
    (online.folder / "hold").touch()
    run = online.start(INSTALL)
    online.wait_for(lambda: online.count("installs"))
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    assert find_toolchain() is None
    (online.folder / "hold").unlink()
    assert ensure_toolchain().root.is_relative_to(online.cache)
    assert online.count("installs") == 2


def test_a_damaged_install_heals(online):
    ensure_toolchain().stanc.unlink()
    assert ensure_toolchain().stanc.exists()


def test_offline_says_what_to_do(online):
    (online.folder / "offline").touch()
    with pytest.raises(SetupError, match=r"(?s)dns error.*network.*set CMDSTAN"):
        ensure_toolchain()


def test_doctor_downloads_nothing(online, monkeypatch):
    finding, ok = findings()["CmdStan"]
    assert ok and f"downloads CmdStan {PINNED}" in finding
    monkeypatch.setenv("BINSTAN_NO_DOWNLOAD", "1")
    assert not findings()["CmdStan"][1]
    assert not online.cache.exists()


def test_doctor_reports_the_real_toolchain(echo):
    found = findings()
    assert found["CmdStan"][0].startswith(echo.cmdstan_version)
    assert all(found[what][1] for what in ("CmdStan", "C++ compiler", "Cache", "cmdstanpy"))


def test_importing_the_engine_leaves_the_slow_imports_for_later(machine):
    run = machine.start("import sys; print({'cmdstanpy', 'rattler'} & set(sys.modules))")
    assert run.communicate()[0] == "set()\n"
