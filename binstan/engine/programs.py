"""Compiled programs: those that a wheel holds, or else those of the user's cache."""

import hashlib
import json
import logging
import os
import platform
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from binstan.common.errors import InputError
from binstan.common.settings import STAN_DIR, cache_dir, prepare_cache
from binstan.common.termination import tidy_termination
from binstan.engine.compiling import CPP, EXECUTABLES, build
from binstan.engine.limits import side_by_side
from binstan.engine.sources import read_sources
from binstan.engine.toolchain import EXE, Toolchain, ensure_toolchain, find_toolchain

log = logging.getLogger("binstan")

BUNDLED = Path(__file__).resolve().parents[1] / "programs"  # only in a platform wheel
_MEMORY_PER_COMPILE = 3e9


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
        build(sources, main, toolchain, folder, threading.Event())
        yield _built(sources, main, folder)


_builtins: dict[str, Program] = {}


def builtin(name: str) -> Program:
    precompile([name])
    return _builtins[name]


def builtin_names() -> list[str]:
    return sorted(path.stem for path in (STAN_DIR / "models").glob("*.stan"))


def precompile(names: Iterable[str]) -> None:
    """Compile the missing built-in programs side by side, as far as cores and memory allow."""
    missing = {}
    for name in (name for name in names if name not in _builtins):
        if program := _ready(*_builtin_sources(name)):
            _builtins[name] = program
        else:
            missing[name] = _builtin_sources(name)
    if not missing:
        return
    ensure_toolchain()
    most = side_by_side(_MEMORY_PER_COMPILE) if len(missing) > 1 else 1
    stop = threading.Event()
    with tidy_termination(), ThreadPoolExecutor(most) as pool:
        try:
            compiles = {name: pool.submit(_compile, *x, stop) for name, x in missing.items()}
            for name, compiled in compiles.items():
                # In short waits: a Ctrl-C that lands on another thread never ends a long one.
                while wait([compiled], timeout=0.1).not_done:
                    pass
                _builtins[name] = compiled.result()
        finally:
            stop.set()


def cmdstan_version() -> str:
    """The one that the built-in programs are compiled with, or will be."""
    ready = next(filter(None, (_ready(*_builtin_sources(x)) for x in builtin_names())), None)
    return ready.cmdstan_version if ready else ensure_toolchain().version


def is_builtin(program: Program) -> bool:
    path = STAN_DIR / "models" / program.main
    return path.is_file() and read_sources(path) == program.sources


def _builtin_sources(name: str) -> tuple[dict[str, str], str]:
    return read_sources(STAN_DIR / "models" / f"{name}.stan"), f"{name}.stan"


def _compile(sources: dict[str, str], main: str, stop: threading.Event) -> Program:
    if main not in sources:
        raise InputError(f"{main} is not among the Stan sources: {', '.join(sources)}.")
    if program := _ready(sources, main):
        return program
    toolchain = ensure_toolchain()
    folder = prepare_cache() / f"{_digest(sources, main, CPP)}-{_build_key(toolchain)}"
    with FileLock(f"{folder}.lock"):
        if not _is_whole(folder):
            log.info("Compiling %s; this happens once and can take two minutes", main)
            build(sources, main, toolchain, folder, stop)
    return _built(sources, main, folder)


def _ready(sources: dict[str, str], main: str) -> Program | None:
    """The wheel's; or the cache's, by the toolchain in sight, or by any if there is none."""
    key = _digest(sources, main, CPP)
    folders = list(BUNDLED.glob(f"{key}-*"))
    if not folders:
        toolchain = find_toolchain()
        folders = sorted(cache_dir().glob(f"programs/{key}-{_build_key(toolchain)}"))
    return next((_built(sources, main, x) for x in folders if _is_whole(x)), None)


def _built(sources: dict[str, str], main: str, folder: Path) -> Program:
    info = json.loads((folder / "info.json").read_bytes())
    return Program(
        exe=folder / f"model{EXE}",
        main=main,
        sources=sources,
        key=folder.name,
        cmdstan_version=info["cmdstan"],
        inputs=tuple(info["inputs"]),
        parameters=tuple(info["parameters"]),
        transformed_parameters=tuple(info["transformed parameters"]),
        generated_quantities=tuple(info["generated quantities"]),
    )


def _build_key(toolchain: Toolchain | None) -> str:
    """Without one, a pattern for any. Its place does not count: programs have their libraries."""
    if toolchain is None:
        return "*"
    settings = toolchain.local_settings.replace(str(toolchain.conda_prefix or toolchain.root), "")
    return _digest(toolchain.version, settings, toolchain.flags)


def _digest(*parts: object) -> str:
    text = json.dumps([*parts, platform.system(), platform.machine()], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _is_whole(folder: Path) -> bool:
    return all((folder / name).exists() for name in (*EXECUTABLES, "info.json"))
