"""What `binstan doctor` reports. It downloads nothing and changes nothing."""

import os
import platform
import subprocess
from importlib import metadata
from pathlib import Path

from binstan.engine.settings import STAN_DIR, cache_dir, cache_problem, download_forbidden
from binstan.engine.toolchain import DOWNLOAD, Toolchain, candidates

Finding = tuple[str, str, bool]

_PACKAGES = (
    *("binstan", "cmdstanpy", "py-rattler", "numpy", "scipy", "pandas", "xarray"),
    *("arviz-base", "arviz-stats", "arviz-plots", "matplotlib"),
)


def doctor() -> list[Finding]:
    """Rows of (what, finding, ok)."""
    python = f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    return [
        ("Python", python, True),
        *map(_package, _PACKAGES),
        ("Stan files", str(STAN_DIR), any(STAN_DIR.glob("models/*.stan"))),
        *_cmdstan(),
        _cache(),
    ]


def _package(name: str) -> Finding:
    try:
        return name, metadata.version(name), True
    except metadata.PackageNotFoundError:
        return name, "not installed", False


def _cmdstan() -> list[Finding]:
    skipped: list[Finding] = []
    for found in candidates():
        if not (problem := found.problem()):
            return [
                *skipped,
                ("CmdStan", f"{found.version} in {found.root}", True),
                _compiler(found),
            ]
        skipped.append(("Passed over", f"{found.root}: {problem}", True))
    if download_forbidden():
        return [*skipped, ("CmdStan", "none; BINSTAN_NO_DOWNLOAD forbids the download", False)]
    return [*skipped, ("CmdStan", f"none yet; the first fit downloads {DOWNLOAD}", True)]


def _compiler(toolchain: Toolchain) -> Finding:
    command = [str(toolchain.compiler), "--version"]
    try:
        version = subprocess.check_output(command, text=True, env=toolchain.environment())
    except (OSError, subprocess.CalledProcessError) as error:
        return "C++ compiler", f"{command[0]} does not run: {error}", False
    return "C++ compiler", version.partition("\n")[0], True


def _cache() -> Finding:
    cache = cache_dir()
    if problem := cache_problem():
        return "Cache", problem, False
    size = sum(
        Path(top, name).lstat().st_size for top, _, names in os.walk(cache) for name in names
    )
    programs = len(list(cache.glob("programs/*/info.json")))
    return "Cache", f"{cache}: {size / 1e6:,.0f} MB, {programs} compiled programs", True
