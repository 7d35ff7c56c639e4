import os
import pickle
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

import binstan
from binstan import engine
from binstan.common.errors import InputError, SetupError
from binstan.engine import sources
from binstan.engine.toolchain import Toolchain

MAIN = "functions {\n#include lib/f.stan\n}\nparameters { real y; }\nmodel { target += f(y); }\n"
FUNCTION = "real f(real y) { return -y^2; }\n"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "my models/lib").mkdir(parents=True)
    (tmp_path / "my models/lib/f.stan").write_text(FUNCTION)
    (tmp_path / "my models/my model.stan").write_text(MAIN)
    return tmp_path / "my models/my model.stan"


@pytest.fixture
def cmdstan(machine, monkeypatch):
    root = machine.add_cmdstan("cmdstan")
    monkeypatch.setenv("CMDSTAN", str(root))
    return root


def folders(machine):
    return [path.name for path in (machine.cache / "programs").iterdir() if path.is_dir()]


def test_a_program_knows_its_variables_and_travels(gamma):
    assert gamma.inputs == ("N", "shape", "rate")
    assert gamma.parameters == ("x",)
    assert gamma.generated_quantities == ("multiples",)
    assert pickle.loads(pickle.dumps(gamma)) == engine.compile_sources(gamma.sources, gamma.main)


def test_sources_follow_includes_but_not_comments(file, machine):
    text = f'// #include a.stan\n/* \n#include b.stan */\n{MAIN} print("#include c.stan");'
    file.write_text(text)
    assert engine.read_sources(file) == {file.name: text, "lib/f.stan": FUNCTION}


@pytest.mark.parametrize("form", ["{}", '"{}"', "<{}>"])
def test_the_files_own_folder_comes_before_the_shipped_one(tmp_path, monkeypatch, file, form):
    shipped = tmp_path / "shipped"
    (shipped / "lib").mkdir(parents=True)
    (shipped / "lib/f.stan").write_text("// shipped")
    monkeypatch.setattr(sources, "STAN_DIR", shipped)
    file.write_text("#include " + form.format("lib/f.stan"))
    assert engine.read_sources(file)["lib/f.stan"] == FUNCTION
    (file.parent / "lib/f.stan").unlink()
    assert engine.read_sources(file)["lib/f.stan"] == "// shipped"


@pytest.mark.parametrize("absolute", [True, False])
def test_an_include_from_elsewhere_gets_a_contained_name(file, tmp_path, cmdstan, absolute):
    outside = tmp_path / "g.stan"
    outside.write_text(FUNCTION)
    file.write_text(MAIN.replace("lib/f.stan", str(outside) if absolute else "../g.stan"))
    _, name = engine.compile_program(file).sources
    assert ".." not in name and not Path(name).is_absolute()


def test_sources_are_never_written_outside_the_build_folder(machine, cmdstan):
    with pytest.raises(InputError, match="must be relative"):
        engine.compile_sources({"m.stan": "", str(machine.folder / "x.stan"): ""}, "m.stan")
    assert not (machine.folder / "x.stan").exists()


def test_missing_and_circular_files(file):
    with pytest.raises(InputError, match="Cannot read .*absent.stan"):
        engine.read_sources(file.with_name("absent.stan"))
    (file.parent / "lib/f.stan").write_text("#include lib/f.stan")
    with pytest.raises(InputError, match="circle"):
        engine.read_sources(file)
    (file.parent / "lib/f.stan").unlink()
    with pytest.raises(InputError, match="my model.stan includes lib/f.stan"):
        engine.read_sources(file)


def test_a_syntax_error_names_the_users_file_and_line(file, machine, cmdstan):
    file.write_text(MAIN.replace("f(y)", "f(z)"))
    with pytest.raises(InputError, match=r"(?s)my model.stan', line 5.*Identifier .z."):
        engine.compile_program(file)
    (file.parent / "lib/f.stan").write_text("\nreal f(real y) { return y }")
    with pytest.raises(InputError, match=r"lib/f.stan', line 2") as caught:
        engine.compile_program(file)
    assert str(machine.cache) not in str(caught.value)
    assert folders(machine) == []


def test_a_warm_call_starts_no_process(file, cmdstan, monkeypatch):
    first = engine.compile_program(file)
    monkeypatch.delattr(subprocess, "Popen")
    assert engine.compile_program(file) == first


def test_the_key_follows_sources_includes_flags_and_version(file, machine, cmdstan, monkeypatch):
    makefile = cmdstan / "makefile"
    changes = [
        lambda: None,
        lambda: file.write_text(MAIN + " "),
        lambda: (file.parent / "lib/f.stan").write_text(FUNCTION.replace("2", "4")),
        lambda: monkeypatch.setattr(Toolchain, "flags", ("O=1",)),
        lambda: makefile.write_text(makefile.read_text().replace("2.39.0", "2.39.1")),
    ]
    for compiles, change in enumerate(changes, 1):
        change()
        engine.compile_program(file)
        assert machine.count("compiles") == compiles


@pytest.mark.skipif(not shutil.which("readelf"), reason="needs readelf")
def test_a_compiled_program_outlives_its_toolchain_and_moves(gamma, machine, monkeypatch):
    for folder in (gamma.exe.parent, *gamma.exe.parents[1].glob("lib-*")):
        shutil.copytree(folder, machine.cache / "programs" / folder.name)
    moved = engine.compile_sources(gamma.sources, gamma.main)
    assert moved.exe.is_relative_to(machine.cache)
    paths = subprocess.check_output(["readelf", "-d", moved.exe], text=True)
    assert f"$ORIGIN/../lib-{moved.cmdstan_version}" in paths
    assert any(machine.cache.glob("programs/lib-*/libtbb*"))


def test_a_failed_compile_says_why_and_is_tried_again(file, machine, cmdstan):
    (machine.folder / "fail").touch()
    with pytest.raises(SetupError, match="out of memory"):
        engine.compile_program(file)
    (machine.folder / "fail").unlink()
    engine.compile_program(file).exe.unlink()
    assert engine.compile_program(file).exe.read_bytes() == machine.exe.read_bytes()


def test_two_first_runs_compile_once(file, machine, cmdstan):
    (machine.folder / "hold").touch()
    code = f"print(flush=True); print(engine.compile_program({str(file)!r}).exe.stat().st_size)"
    runs = [machine.start(code) for _ in range(2)]
    for run in runs:
        run.stdout.readline()
    machine.wait_for(lambda: machine.count("compiles"))
    (machine.folder / "hold").unlink()
    assert [int(run.communicate()[0]) for run in runs] == [machine.exe.stat().st_size] * 2
    assert machine.count("compiles") == 1


def test_a_killed_compile_heals(file, machine, cmdstan):
    (machine.folder / "hold").touch()
    run = machine.start(f"engine.compile_program({str(file)!r})")
    machine.wait_for(lambda: list(machine.cache.glob("programs/*/model")))
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    (machine.folder / "hold").unlink()
    program = engine.compile_program(file)
    assert program.exe.read_bytes() == machine.exe.read_bytes()
    assert folders(machine) == [program.key]


@pytest.fixture
def package(tmp_path):
    """A copy laid out as in the wheel, with two small built-in programs."""
    copy = tmp_path / "site packages/binstan"
    shutil.copytree(Path(binstan.__file__).parent, copy)
    (copy / "stan/models").mkdir(parents=True)
    for name in "ab":
        (copy / f"stan/models/{name}.stan").write_text(f"parameters {{ real {name}; }}")
    return copy


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, -2), (signal.SIGTERM, 143)])
def test_a_signal_stops_side_by_side_compiles(machine, cmdstan, package, number, status):
    (machine.folder / "hold").touch()
    run = machine.start("engine.precompile('ab')", cwd=package.parent)
    machine.wait_for(lambda: machine.count("compiles"))
    descendants = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(number)
    run.communicate(timeout=60)
    assert run.returncode == status
    machine.wait_for(lambda: all(map(has_ended, descendants)))
    assert folders(machine) == []


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_read_only_package_works(machine, cmdstan, package, monkeypatch):
    def contents():  # root ignores permissions, so look for writes as well
        return {path: path.stat().st_mtime_ns for path in (package, *package.rglob("*"))}

    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    before = contents()
    code = "engine.precompile('ab'); print(engine.STAN_DIR, *engine.builtin('b').parameters)"
    subprocess.run(["chmod", "-R", "a-w", package], check=True)
    output, errors = machine.start(code, cwd=package.parent).communicate()
    subprocess.run(["chmod", "-R", "u+w", package], check=True)
    assert (output, errors) == (f"{package / 'stan'} b\n", "")
    assert machine.count("compiles") == 2
    assert contents() == before


@pytest.mark.parametrize("name", ["with space", "dollar$", "cmdstan/makefile/cache"])
def test_an_unusable_cache_folder_is_explained(file, machine, cmdstan, monkeypatch, name):
    monkeypatch.setenv("BINSTAN_CACHE", str(machine.folder / name))
    with pytest.raises(SetupError, match="Set BINSTAN_CACHE"):
        engine.compile_program(file)
