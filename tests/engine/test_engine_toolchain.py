import os
import signal
import subprocess
import sys

import pytest

from binstan import engine
from binstan.common.errors import SetupError
from binstan.engine import checkup
from binstan.engine.toolchain import PINNED, ensure_toolchain, find_toolchain

# Stands in for the network alone: the installer's process, lock and marker are the real ones.
RATTLER = """
import os, pathlib, shutil, time, types
home = pathlib.Path(os.environ["HOME"])
Gateway = dict
Client = types.SimpleNamespace(from_config=str)
Config = types.SimpleNamespace(load_from_default_locations=str)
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
    machine.add_cmdstan(".cmdstan/cmdstan-2.39.2", "2.39.2")
    newest = machine.add_cmdstan(".cmdstan/cmdstan-2.39.10", "2.39.10")
    assert find_toolchain().root == newest
    chosen = machine.add_cmdstan("chosen")
    monkeypatch.setenv("CMDSTAN", str(chosen))
    assert find_toolchain().root == chosen


@pytest.mark.parametrize("version", ["2.37.0", "2.38.0"])
def test_an_earlier_version_is_passed_over(online, monkeypatch, capsys, version):
    monkeypatch.setenv("CMDSTAN", str(online.add_cmdstan("chosen", version)))
    assert ensure_toolchain().root.is_relative_to(online.cache)
    assert f"it is version {version}" in capsys.readouterr().err


@pytest.mark.parametrize("version", ["2.40.0", "3.0.0"])
def test_a_later_version_is_used(machine, monkeypatch, version):
    monkeypatch.setenv("CMDSTAN", str(machine.add_cmdstan("chosen", version)))
    assert ensure_toolchain().version == version


def test_unusable_cmdstans_are_named_with_the_reason(machine, monkeypatch):
    machine.add_cmdstan(".cmdstan/cmdstan-2.36.0", "2.36.0")
    (machine.add_cmdstan(".cmdstan/cmdstan-2.39.0") / "bin/stanc").unlink()
    machine.add_cmdstan(".cmdstan/cmdstan-2.39.1", "2.39.1")
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setenv("CMDSTAN", str(machine.folder / "typo"))
    reasons = "BINSTAN_NO_DOWNLOAD.*typo.*no CmdStan.*compiler.*not built.*2.36.0.*set CMDSTAN"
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
    assert shown_by_make(ensure_toolchain(), "$(CXX)") == [str(machine.folder / "env/bin/own-c++")]
    assert dict(os.environ) == before


def shown_by_make(toolchain, variables):
    command = toolchain.make_command("--eval", f"show: ; @echo {variables}", "show")
    env = toolchain.environment()
    return subprocess.check_output(command, cwd=toolchain.root, env=env, text=True).split()


def test_condas_compiler_for_windows_is_named_to_make(machine, monkeypatch):
    monkeypatch.setattr("binstan.engine.toolchain._CONDA_BIN", "Library/bin")
    root = machine.add_cmdstan("env/Library/bin/cmdstan")
    (machine.folder / "env/conda-meta").mkdir()
    (root.parent / "x86_64-w64-mingw32-g++.exe").touch()
    monkeypatch.setenv("CMDSTAN", str(root))
    toolchain = ensure_toolchain()
    compilers = ["x86_64-w64-mingw32-g++.exe", "x86_64-w64-mingw32-gcc.exe"]
    assert shown_by_make(toolchain, "$(CXX) $(CC)") == compilers
    assert toolchain.environment()["PATH"].startswith(str(root.parent))


def test_only_condas_cmdstan_gets_other_flags_than_it_was_built_with(machine, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(machine.add_cmdstan("env/bin/cmdstan")))
    assert shown_by_make(ensure_toolchain(), "$(CXXFLAGS_OPTIM)") == []
    (machine.folder / "env/conda-meta").mkdir()
    assert "-fno-stack-protector" in shown_by_make(ensure_toolchain(), "$(CXXFLAGS_OPTIM)")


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


def test_doctor_compiles_and_runs_a_program_each_time(machine, monkeypatch):
    """The manual's example of the command does so with the real compiler."""
    monkeypatch.setenv("CMDSTAN", str(root := machine.add_cmdstan("cmdstan")))
    data = {
        "R": 1,
        "C": 1,
        "K": 1,
        "m": [[1.0]],
        "v": [1.0],
        "s": 0.1,
    }  # for the stand-in's program
    monkeypatch.setattr(checkup, "_TRIAL_DATA", data)
    assert all(ok for _, ok in findings().values())
    assert not list(machine.cache.glob("*/*"))

    (machine.folder / "fail").touch()
    monkeypatch.setattr(sys, "platform", "darwin")
    finding, ok = findings()["Trial"]
    assert not ok and "out of memory" in finding and "xcode-select --install" in finding

    (machine.folder / "fail").unlink()
    makefile = root / "makefile"
    makefile.write_text(makefile.read_text().replace(f"$(dir {machine.exe})density", __file__))
    finding, ok = findings()["Trial"]
    assert not ok and "Cannot run" in finding


def test_importing_the_engine_leaves_the_slow_imports_for_later(machine):
    run = machine.start("import sys; print({'cmdstanpy', 'rattler'} & set(sys.modules))")
    assert run.communicate()[0] == "set()\n"
