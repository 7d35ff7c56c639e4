"""What `binstan doctor` reports. It downloads nothing and keeps nothing."""

import logging
import os
import platform
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np

from binstan.common.errors import BinstanError
from binstan.common.settings import STAN_DIR, cache_dir, cache_problem, download_forbidden
from binstan.engine import limits
from binstan.engine.compiling import NEEDS_SDK
from binstan.engine.density import density
from binstan.engine.programs import BUNDLED, trial_program
from binstan.engine.toolchain import DOWNLOAD, Toolchain, candidates, channel, without_secrets

log = logging.getLogger("binstan")
Finding = tuple[str, str, bool]

_PACKAGES = (
    *("binstan", "cmdstanpy", "py-rattler", "numpy", "scipy", "pandas", "xarray"),
    *("arviz-base", "arviz-stats", "arviz-plots", "matplotlib"),
)
_TRIAL = "data { real s; } generated quantities { real s_out = s; }"
_TRIAL_DATA = {"s": 0.1}


def doctor() -> list[Finding]:
    """Rows of (what, finding, ok)."""
    python = f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    return [
        ("Python", python, True),
        *map(_package, _PACKAGES),
        ("Stan files", str(STAN_DIR), any(STAN_DIR.glob("models/*.stan"))),
        *[("Programs", f"compiled, in {BUNDLED}", True)] * BUNDLED.is_dir(),
        ("Limits", f"{limits.cores()} cores, {limits.free_memory() / 1e9:.1f} GB free", True),
        *([_sdk()] if sys.platform == "darwin" and not BUNDLED.is_dir() else []),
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
                _trial(found),
            ]
        skipped.append(("Passed over", f"{found.root}: {problem}", True))
    is_spared = BUNDLED.is_dir()
    if download_forbidden():
        return [*skipped, ("CmdStan", "none; BINSTAN_NO_DOWNLOAD forbids the download", is_spared)]
    when = "an edited Stan program" if is_spared else "the first fit"
    return [
        *skipped,
        ("CmdStan", f"none yet; {when} downloads {DOWNLOAD}", True),
        ("Downloads", f"from {without_secrets(channel())}", True),
    ]


def _sdk() -> Finding:
    try:
        return "SDK", subprocess.check_output(["xcrun", "--show-sdk-path"], text=True).strip(), True
    except (OSError, subprocess.CalledProcessError):
        return "SDK", NEEDS_SDK, False


def _trial(toolchain: Toolchain) -> Finding:
    log.info("Compiling a small program as a trial; this can take a minute")
    try:
        with (
            trial_program({"trial.stan": _TRIAL}, "trial.stan", toolchain) as program,
            density(program, _TRIAL_DATA, timeout=60) as trial,
        ):
            answer = trial.variables(np.empty((1, 0)))["s_out"][0]
    except (BinstanError, OSError) as error:
        return "Trial", str(error), False
    is_right = bool(answer == _TRIAL_DATA["s"])
    return "Trial", "a program compiled and ran" + ", but wrongly" * (not is_right), is_right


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
