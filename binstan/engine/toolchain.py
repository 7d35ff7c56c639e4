"""Find a CmdStan that can compile, or install one with its compiler."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from binstan.engine.processes import child
from binstan.engine.settings import cache_dir, download_forbidden, prepare_cache
from binstan.errors import SetupError

OLDEST = "2.37"  # cmdstanpy 2 runs nothing older
PINNED = "2.39"
DOWNLOAD = f"CmdStan {PINNED} and a C++ compiler from conda-forge (about 210 MB; 1 GB on disk)"
EXE = ".exe" if os.name == "nt" else ""

_CONDA_BIN = "Library/bin" if os.name == "nt" else "bin"
_USE_YOUR_OWN = f"set CMDSTAN to the folder of a built CmdStan {OLDEST} or later"
_ACTIVATE = 'for f in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$f"; done; exec "$@"'


@dataclass(frozen=True)
class Toolchain:
    root: Path

    @property
    def stanc(self) -> Path:
        return self.root / "bin" / f"stanc{EXE}"

    @property
    def version(self) -> str:
        match = re.search(r"^CMDSTAN_VERSION := (\d+\.\d+\S*)", _text(self.root / "makefile"), re.M)
        return match[1] if match else ""

    @property
    def local_settings(self) -> str:
        return _text(self.root / "make" / "local")

    @property
    def conda_prefix(self) -> Path | None:
        if not self.root.match(f"{_CONDA_BIN}/cmdstan"):
            return None
        prefix = self.root.parents[len(Path(_CONDA_BIN).parts)]
        return prefix if (prefix / "conda-meta").is_dir() else None

    @property
    def compiler(self) -> str | None:
        if prefix := self.conda_prefix:
            for pattern in ("*-c++", "*-clang++", "*g++.exe"):
                for path in (prefix / _CONDA_BIN).glob(pattern):
                    return str(path)
        local = re.search(r"^CXX\s*:?=\s*(\S+)", self.local_settings, re.M)
        default = "clang++" if sys.platform == "darwin" else "g++"
        name = local[1] if local else (os.environ.get("CXX", "").split() or [default])[0]
        return self._which(name)

    @property
    def make(self) -> str | None:
        return self._which("make") or self._which("mingw32-make")

    def problem(self) -> str | None:
        """Why this CmdStan cannot be used, if it cannot. Starts no process."""
        if not (version := self.version):
            return "it holds no CmdStan"
        if _numbers(version) < _numbers(OLDEST):
            return f"version {version} is older than {OLDEST}"
        if not (self.stanc.exists() and any(self.root.glob("src/cmdstan/main*.o"))):
            return "it is not built (run `make build` there)"
        if not (self.compiler and self.make):
            return "it needs a C++ compiler and make on the PATH"
        return None

    def environment(self) -> dict[str, str]:
        """The variables for this toolchain's child processes; ours stay as they are."""
        env = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
        if prefix := self.conda_prefix:
            # Flags meant for another compiler would reach this one through its activation scripts.
            for name in ("CC", "CXX", "CFLAGS", "CPPFLAGS", "CXXFLAGS", "LDFLAGS"):
                env.pop(name, None)
            folders = [prefix / _CONDA_BIN, prefix / "Library/usr/bin"]
            path = [*(str(f) for f in folders if f.is_dir()), env.get("PATH", os.defpath)]
            env |= {"CONDA_PREFIX": str(prefix), "PATH": os.pathsep.join(path)}
        return env

    def make_command(self, *arguments: str) -> list[str]:
        command = [self.make or "make", *arguments]
        if self.conda_prefix and os.name != "nt":
            return ["bash", "-c", _ACTIVATE, "activate", *command]
        return command

    def windows_libraries(self) -> list[Path]:
        """Windows has no run-time search path, so these go beside each executable."""
        prefix = self.conda_prefix
        folder = prefix / _CONDA_BIN if prefix else self.root / "stan/lib/stan_math/lib/tbb"
        names = ("tbb", "libgcc", "libstdc++", "libwinpthread")
        return [dll for name in names for dll in folder.glob(f"{name}*.dll")]

    def _which(self, name: str) -> str | None:
        return shutil.which(name, path=self.environment().get("PATH"))


def candidates() -> Iterator[Toolchain]:
    """Every CmdStan in sight, in order of preference."""
    if chosen := os.environ.get("CMDSTAN"):
        yield Toolchain(Path(chosen).expanduser().resolve())
    in_this_environment = Path(sys.prefix, _CONDA_BIN, "cmdstan")
    if in_this_environment.is_dir():
        yield Toolchain(in_this_environment)
    at_home = map(Toolchain, Path("~/.cmdstan").expanduser().glob("cmdstan-*/"))
    yield from sorted(at_home, key=lambda found: _numbers(found.version), reverse=True)
    if _marker().exists():
        yield _own()


def find_toolchain() -> Toolchain | None:
    return next((found for found in candidates() if not found.problem()), None)


def ensure_toolchain() -> Toolchain:
    if found := find_toolchain():
        return found
    skipped = "".join(f" {found.root} is not used: {found.problem()}." for found in candidates())
    if download_forbidden():
        raise SetupError(
            f"No usable CmdStan was found, and BINSTAN_NO_DOWNLOAD forbids the download.{skipped} "
            f"Unset it to get {DOWNLOAD}, or {_USE_YOUR_OWN}."
        )
    prepare_cache()
    print(f"binstan is installing {DOWNLOAD} into {cache_dir()}, once.{skipped}", file=sys.stderr)
    if _marker().exists() and _own().problem():
        _marker().unlink(missing_ok=True)
    _install()
    if problem := _own().problem():
        raise SetupError(
            f"The CmdStan just installed is unusable: {problem}. Instead, {_USE_YOUR_OWN}."
        )
    return _own()


def _install() -> None:
    script = Path(__file__).with_name("download.py")
    command = [
        sys.executable,
        "-P",
        *map(str, (script, _prefix(), _marker())),
        f"cmdstan {PINNED}.*",
    ]
    reason = "the installer stopped"
    with child(command, stdout=subprocess.PIPE, text=True) as installer:
        for line in installer.stdout or ():
            if line.startswith("error:"):
                reason = line.removeprefix("error:").strip()
            else:
                print(line, end="", file=sys.stderr)
        installer.wait()
    if not _marker().exists():
        raise SetupError(
            f"Could not install CmdStan from conda-forge: {reason}\n"
            f"Check the network connection and the free space in {cache_dir()}, then run this "
            f"again. On a machine that stays offline, {_USE_YOUR_OWN}."
        )


def _prefix() -> Path:
    return cache_dir() / f"cmdstan-{PINNED}"


def _marker() -> Path:
    """Written last, so that an interrupted install is never taken for a whole one."""
    return _prefix() / "installed"


def _own() -> Toolchain:
    return Toolchain(_prefix() / _CONDA_BIN / "cmdstan")


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
