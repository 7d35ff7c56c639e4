"""Compile Stan programs into the user's cache, once each."""

import hashlib
import json
import logging
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from binstan.engine.limits import side_by_side
from binstan.engine.processes import child, tidy_termination
from binstan.engine.settings import STAN_DIR, cache_dir, prepare_cache
from binstan.engine.sources import read_sources, write_sources
from binstan.engine.toolchain import EXE, Toolchain, ensure_toolchain
from binstan.errors import InputError, SetupError

log = logging.getLogger("binstan")

NEEDS_SDK = "On macOS the compiler needs Apple's SDK: run `xcode-select --install`."
_MEMORY_PER_COMPILE = 3e9
_CPP = {
    name: (Path(__file__).with_name("cpp") / name).read_text("utf-8")
    for name in ("assign.hpp", "density.hpp", "density.mk", "main.cpp")
}
_EXECUTABLES = (f"model{EXE}", f"density{EXE}")


@dataclass(frozen=True)
class Program:
    """A compiled Stan program. `sources[main]` is its top file."""

    exe: Path
    main: str
    sources: dict[str, str] = field(repr=False, compare=False)
    key: str
    cmdstan_version: str
    inputs: tuple[str, ...]
    parameters: tuple[str, ...]
    transformed_parameters: tuple[str, ...]
    generated_quantities: tuple[str, ...]

    @property
    def density(self) -> Path:
        """The second executable; see density.py."""
        return self.exe.with_name(f"density{EXE}")


def compile_program(path: str | os.PathLike[str]) -> Program:
    """Compile a Stan file, unless the cache has it with the same includes and toolchain."""
    return compile_sources(read_sources(path), Path(path).name)


def compile_sources(sources: Mapping[str, str], main: str) -> Program:
    """Compile from the result of `read_sources`, which may come from another machine."""
    with tidy_termination():
        return _compile(dict(sources), main, threading.Event())


@contextmanager
def trial_program(sources: dict[str, str], main: str, toolchain: Toolchain) -> Iterator[Program]:
    """Compiled afresh and not kept, to show that the toolchain works today."""
    with tidy_termination(), tempfile.TemporaryDirectory(dir=prepare_cache("temporary")) as name:
        folder = Path(name, "trial")
        _build(sources, main, toolchain, folder, threading.Event())
        yield _built(sources, main, toolchain, folder)


_builtins: dict[str, Program] = {}


def builtin(name: str) -> Program:
    precompile([name])
    return _builtins[name]


def precompile(names: Iterable[str]) -> None:
    """Compile the missing built-in programs side by side, as far as cores and memory allow."""
    paths = [STAN_DIR / "models" / f"{name}.stan" for name in names if name not in _builtins]
    if not paths:
        return
    ensure_toolchain()
    most = side_by_side(_MEMORY_PER_COMPILE) if len(paths) > 1 else 1
    stop = threading.Event()
    with tidy_termination(), ThreadPoolExecutor(most) as pool:
        try:
            jobs = {p.stem: pool.submit(_compile, read_sources(p), p.name, stop) for p in paths}
            for name, job in jobs.items():
                # In short waits: a Ctrl-C that lands on another thread never ends a long one.
                while wait([job], timeout=0.1).not_done:
                    pass
                _builtins[name] = job.result()
        finally:
            stop.set()


def is_builtin(program: Program) -> bool:
    path = STAN_DIR / "models" / program.main
    return path.is_file() and read_sources(path) == program.sources


def _compile(sources: dict[str, str], main: str, stop: threading.Event) -> Program:
    if main not in sources:
        raise InputError(f"{main} is not among the Stan sources: {', '.join(sources)}.")
    toolchain = ensure_toolchain()
    key = _key(sources, main, toolchain)
    folder = cache_dir() / "programs" / key
    if not _is_whole(folder):
        with FileLock(prepare_cache() / f"{key}.lock"):
            if not _is_whole(folder):
                log.info("Compiling %s; this happens once and can take two minutes", main)
                _build(sources, main, toolchain, folder, stop)
    return _built(sources, main, toolchain, folder)


def _built(sources: dict[str, str], main: str, toolchain: Toolchain, folder: Path) -> Program:
    info = json.loads((folder / "info.json").read_bytes())
    return Program(
        exe=folder / f"model{EXE}",
        main=main,
        sources=sources,
        key=folder.name,
        cmdstan_version=toolchain.version,
        inputs=tuple(info["inputs"]),
        parameters=tuple(info["parameters"]),
        transformed_parameters=tuple(info["transformed parameters"]),
        generated_quantities=tuple(info["generated quantities"]),
    )


def _key(sources: dict[str, str], main: str, toolchain: Toolchain) -> str:
    # The executable finds its libraries by absolute path, so the toolchain's place counts too.
    build = [toolchain.version, str(toolchain.root), toolchain.local_settings, toolchain.flags]
    text = json.dumps([sources, main, _CPP, build, platform.machine()], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _is_whole(folder: Path) -> bool:
    return all((folder / name).exists() for name in (*_EXECUTABLES, "info.json"))


def _build(
    sources: dict[str, str], main: str, toolchain: Toolchain, folder: Path, stop: threading.Event
) -> None:
    """Work in a scratch folder and rename at the end, so that `folder` is whole or absent."""
    for leftover in (folder, *folder.parent.glob(f"{folder.name}-*")):
        shutil.rmtree(leftover, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f"{folder.name}-", dir=folder.parent) as name:
        scratch = Path(name)
        source, result = scratch / "source", scratch / "result"
        result.mkdir()
        write_sources(sources, source)
        model = scratch / "model.hpp"
        stanc(toolchain, source, main, f"--o={model}")
        (result / "info.json").write_bytes(stanc(toolchain, source, main, "--info"))
        write_sources(_CPP, scratch)
        # Written out, since a precompiled header serves only the main file's first #include.
        before, after = (_CPP[name].encode() for name in ("assign.hpp", "density.hpp"))
        model.write_bytes(b"\n".join([before, model.read_bytes(), after]))
        _make(toolchain, scratch, main, stop)
        for file in (*(scratch / name for name in _EXECUTABLES), *toolchain.windows_libraries()):
            shutil.copy(file, result)
        result.rename(folder)


def stanc(toolchain: Toolchain, source: Path, main: str, action: str) -> bytes:
    options = ["--name=binstan_model", "--include-paths=.", f"--filename-in-msg={main}", action]
    command = [str(toolchain.stanc), *options, f"./{main}"]
    done = subprocess.run(command, cwd=source, capture_output=True)
    if done.returncode:
        message = done.stderr.decode(errors="replace").strip()
        raise InputError(f"Stan cannot compile {main}:\n{message}")
    return done.stdout


def _make(toolchain: Toolchain, folder: Path, main: str, stop: threading.Event) -> None:
    rules, *targets = ((folder / name).as_posix() for name in ("density.mk", *_EXECUTABLES))
    command = toolchain.make_command("-f", "makefile", "-f", rules, *targets)
    env = toolchain.environment() | {"TMPDIR": str(folder)}
    transcript = folder / "make.log"
    with (
        transcript.open("wb") as output,
        child(command, cwd=toolchain.root, env=env, stdout=output, stderr=output) as make,
    ):
        while make.returncode is None:
            if stop.is_set():
                raise CancelledError
            with suppress(subprocess.TimeoutExpired):
                make.wait(0.1)
    if make.returncode:
        lines = transcript.read_text(errors="replace").splitlines()
        telling = [line for line in lines if "error" in line.lower()][:8] or lines[-8:]
        raise SetupError(
            f"The C++ compiler failed on {main}, using the CmdStan in {toolchain.root}:\n"
            + "\n".join(line[:300] for line in telling)
            + "\nA compile needs up to 3 GB of memory. `binstan doctor` checks the set-up."
            + f" {NEEDS_SDK}" * (sys.platform == "darwin")
        )
