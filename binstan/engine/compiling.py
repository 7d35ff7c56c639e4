"""One compile: from Stan sources to a folder with two executables and info.json."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path

from binstan.common.errors import InputError, SetupError
from binstan.engine.processes import child
from binstan.engine.sources import write_sources
from binstan.engine.toolchain import EXE, Toolchain

NEEDS_SDK = "On macOS the compiler needs Apple's SDK: run `xcode-select --install`."
CPP = {
    name: (Path(__file__).with_name("cpp") / name).read_text("utf-8")
    for name in ("density.hpp", "orphan.hpp", "density.mk", "main.cpp")
}
EXECUTABLES = (f"model{EXE}", f"density{EXE}")


def build(
    sources: dict[str, str], main: str, toolchain: Toolchain, folder: Path, stop: threading.Event
) -> None:
    """Work in a scratch folder and rename at the end, so that `folder` is whole or absent."""
    for leftover in (folder, *folder.parent.glob(f"{folder.name}+*")):
        shutil.rmtree(leftover, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f"{folder.name}+", dir=folder.parent) as name:
        scratch = Path(name)
        source, result, model = scratch / "source", scratch / "result", scratch / "model.hpp"
        result.mkdir()
        write_sources(sources, source)
        stanc(toolchain, source, main, f"--o={model}")
        info = json.loads(stanc(toolchain, source, main, "--info"))
        (result / "info.json").write_text(json.dumps(info | {"cmdstan": toolchain.version}))
        write_sources(CPP, scratch)
        with model.open("a", encoding="utf-8") as file:
            file.write(CPP["density.hpp"] + CPP["orphan.hpp"])
        _make(toolchain, scratch, main, stop)
        for executable in EXECUTABLES:
            shutil.copy(scratch / executable, result)
        # Windows has no search path of a program's own.
        shared = folder.with_name(f"lib-{toolchain.version}")
        _copy_libraries(toolchain, scratch, result if os.name == "nt" else shared)
        result.rename(folder)


def _copy_libraries(toolchain: Toolchain, scratch: Path, folder: Path) -> None:
    """So that a program outlives the toolchain, and runs wherever its cache is moved."""
    for library in toolchain.libraries():
        folder.mkdir(exist_ok=True)
        if not (folder / library.name).exists():
            Path(shutil.copy(library, scratch)).replace(folder / library.name)


def stanc(toolchain: Toolchain, source: Path, main: str, action: str) -> bytes:
    options = ["--name=binstan_model", "--include-paths=.", f"--filename-in-msg={main}", action]
    command = [str(toolchain.stanc), *options, f"./{main}"]
    done = subprocess.run(command, cwd=source, capture_output=True)
    if done.returncode:
        message = done.stderr.decode(errors="replace").strip()
        raise InputError(f"Stan cannot compile {main}:\n{message}")
    return done.stdout


def _make(toolchain: Toolchain, folder: Path, main: str, stop: threading.Event) -> None:
    rules, *targets = ((folder / name).as_posix() for name in ("density.mk", *EXECUTABLES))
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
