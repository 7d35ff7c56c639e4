"""Find a CmdStan that can compile, or install one with its compiler."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from binstan.common.errors import SetupError
from binstan.common.settings import cache_dir, download_forbidden, prepare_cache
from binstan.common.termination import tidy_termination
from binstan.engine.processes import child

# The one that is installed, and the least that is accepted: 2.37 and 2.38
# scramble log_prob at several points, without an error.
PINNED = "2.39"
DOWNLOAD = f"CmdStan {PINNED} and a C++ compiler from conda-forge (about 210 MB; 1 GB on disk)"
EXE = ".exe" if os.name == "nt" else ""

_CONDA_BIN = "Library/bin" if os.name == "nt" else "bin"
# What activating an environment puts on the PATH, on any system
_CONDA_PATH = (
    "Library/ucrt64/bin",
    "Library/mingw-w64/bin",
    "Library/usr/bin",
    "Library/bin",
    "bin",
)
# Without conda's slow hardening; and on Linux, without its C++ library, which a wheel cannot need
_STATIC = " -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL" * (sys.platform == "linux")
_CONDA_FLAGS = (f"CXXFLAGS_OPTIM=-fno-stack-protector -fno-semantic-interposition{_STATIC}",)
_LIBRARIES = r"(libtbb|libstdc\+\+|libc\+\+|libgcc_s)(\.so\.\d+|(\.\d+)?\.dylib)"
_WINDOWS_LIBRARIES = r"(tbb|libgcc|libstdc\+\+|libwinpthread).*\.dll"
_MARKER = "installed"  # written last, so that an interrupted install is never taken for a whole one
_USE_YOUR_OWN = f"set CMDSTAN to the folder of a built CmdStan, {PINNED} or later"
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
        if bundled := self._conda_compiler():
            return str(bundled)
        local = re.search(r"^CXX\s*:?=\s*(\S+)", self.local_settings, re.M)
        default = "clang++" if sys.platform == "darwin" else "g++"
        name = local[1] if local else (os.environ.get("CXX", "").split() or [default])[0]
        return self._which(name)

    @property
    def make(self) -> str | None:
        return self._which("make") or self._which("mingw32-make")

    @property
    def flags(self) -> tuple[str, ...]:
        """Any CmdStan but conda's is left as it was built, since clang refuses a precompiled
        header that was made with other flags."""
        return _CONDA_FLAGS if self.conda_prefix else ()

    def problem(self) -> str | None:
        """Why this CmdStan cannot be used, if it cannot. Starts no process."""
        if not (version := self.version):
            return "it holds no CmdStan"
        if _numbers(version) < _numbers(PINNED):
            return f"it is version {version}, and binstan needs {PINNED} or later"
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
            # On Windows, naming the compilers is all that those scripts do for a compile.
            if (bundled := self._conda_compiler()) and bundled.suffix == ".exe":
                env |= {"CXX": bundled.name, "CC": bundled.name.replace("g++", "gcc")}
            folders = [prefix / folder for folder in _CONDA_PATH]
            path = [*(str(f) for f in folders if f.is_dir()), env.get("PATH", os.defpath)]
            env |= {"CONDA_PREFIX": str(prefix), "PATH": os.pathsep.join(path)}
        return env

    def make_command(self, *arguments: str) -> list[str]:
        command = [self.make or "make", *self.flags, *arguments]
        if self.conda_prefix and os.name != "nt":
            return ["bash", "-c", _ACTIVATE, "activate", *command]
        return command

    def libraries(self) -> list[Path]:
        """Those that a compiled program needs, and that the system may lack."""
        folder, names = self.root / "stan/lib/stan_math/lib/tbb", _LIBRARIES
        if os.name == "nt":
            names = _WINDOWS_LIBRARIES
        if prefix := self.conda_prefix:
            folder = prefix / (_CONDA_BIN if os.name == "nt" else "lib")
        return [path for path in folder.glob("*") if re.fullmatch(names, path.name)]

    def _conda_compiler(self) -> Path | None:
        if not (prefix := self.conda_prefix):
            return None
        patterns = ("*-c++", "*-clang++", "*-g++.exe")
        return next((path for p in patterns for path in (prefix / _CONDA_BIN).glob(p)), None)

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
        yield _in_cache()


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
    if _marker().exists() and _in_cache().problem():
        _marker().unlink(missing_ok=True)
    if reason := install(_prefix(), f"cmdstan {PINNED}.*"):
        raise SetupError(
            f"Could not install CmdStan from {without_secrets(channel())}: {reason}\n"
            f"Check the network, the free space in {cache_dir()}, and any CONDA_CHANNEL_ALIAS, "
            "HTTPS_PROXY or SSL_CERT_FILE; then run this again. "
            f"On a machine that stays offline, {_USE_YOUR_OWN}."
        )
    if problem := _in_cache().problem():
        raise SetupError(
            f"The CmdStan just installed is unusable: {problem}. Instead, {_USE_YOUR_OWN}."
        )
    return _in_cache()


def install(prefix: Path, spec: str) -> str | None:
    """Put a package of conda-forge, with all that it needs, in `prefix`; or say why not."""
    script, marker = Path(__file__).with_name("download.py"), prefix / _MARKER
    patience = os.environ.get("CONDA_REMOTE_READ_TIMEOUT_SECS", 60)
    command = [sys.executable, "-P", *map(str, (script, prefix, marker, spec, patience))]
    # A mirror's address may hold a password, which a command line would show to all users.
    env = os.environ | {"CHANNEL": channel(), "PYTHONIOENCODING": "utf-8"}
    reason = "the installer stopped"
    with (
        tidy_termination(),
        child(command, stdout=subprocess.PIPE, env=env, encoding="utf-8") as installer,
    ):
        for line in installer.stdout or ():
            if line.startswith("error:"):
                reason = without_secrets(line.removeprefix("error:").strip())
            else:
                print(line, end="", file=sys.stderr)
        installer.wait()
    return None if marker.exists() else reason


def channel() -> str:
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS", "").rstrip("/")
    return f"{mirror}/" * bool(mirror) + "conda-forge"


def without_secrets(text: str) -> str:
    """Any address in it loses its password or token."""
    return re.sub(r"(?<=//)[^/\s]*@|(?<=/)t/[^/\s]+/", "", text)


def _prefix() -> Path:
    return cache_dir() / f"cmdstan-{PINNED}"


def _marker() -> Path:
    return _prefix() / _MARKER


def _in_cache() -> Toolchain:
    return Toolchain(_prefix() / _CONDA_BIN / "cmdstan")


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
