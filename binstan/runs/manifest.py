"""manifest.json: what a saved run is, and what made it."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pydantic_core

from binstan.common.errors import InputError

FORMAT_VERSION = 4
MANIFEST = "manifest.json"
PACKAGES = ("binstan", "cmdstanpy", "numpy", "scipy", "pandas", "arviz-stats")


def versions(cmdstan: str) -> dict[str, str]:
    found = {name: version(name) for name in PACKAGES}
    return found | {"python": platform.python_version(), "cmdstan": cmdstan}


def to_json(value: Any, indent: int | None = 2) -> bytes:
    """Strict JSON. Infinity and NaN are strings, which both `float` and CmdStan read."""
    return pydantic_core.to_json(
        value, indent=indent, inf_nan_mode="strings", fallback=lambda array: array.tolist()
    )


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        is_ours = manifest["format"] == "binstan" and manifest["format_version"] > 0
    except (OSError, ValueError, KeyError, TypeError):
        is_ours = False
    if not is_ours:
        for inner in sorted(folder.glob(f"*/{MANIFEST}"))[:1]:
            raise InputError(f"{folder} is not one run. Name a folder in it, as {inner.parent}.")
        raise InputError(
            f"{folder} is not a saved run: it has no {MANIFEST} of binstan's. "
            "Give the folder that --out or save() wrote."
        )
    require_known_format(folder, manifest["format_version"])
    return manifest


def require_known_format(folder: Path, number: int) -> None:
    if number > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format {number}, from a later binstan than this one, which reads up to "
            f"{FORMAT_VERSION}. Upgrade binstan."
        )
