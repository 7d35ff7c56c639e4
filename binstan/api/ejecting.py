"""Hand the user a starter program to edit."""

from os import PathLike
from pathlib import Path

from binstan.engine import STAN_DIR
from binstan.errors import InputError


def starter(name: str) -> str:
    starters = {path.stem: path for path in sorted((STAN_DIR / "starters").glob("*.stan"))}
    key = name.lower().removesuffix(".stan")
    if key not in starters:
        raise InputError(f"There is no starter {name!r}. The starters are {', '.join(starters)}.")
    return starters[key].read_text(encoding="utf-8")


def eject(name: str, out: str | PathLike[str] | None = None) -> Path:
    """Write a short, standalone Stan program: to NAME.stan here, to a file, or into a folder."""
    source, path = starter(name), Path(out or ".")
    if path.is_dir() or path.suffix != ".stan":
        path /= f"{name.lower().removesuffix('.stan')}.stan"
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.read_text(encoding="utf-8", errors="replace") != source:
        raise InputError(f"{path} exists and may hold your edits. Give another name with --out.")
    path.write_text(source, encoding="utf-8")
    return path
