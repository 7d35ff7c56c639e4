"""Hand the user a starter program to edit."""

import re
import textwrap
from os import PathLike
from pathlib import Path

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.engine import STAN_DIR


def starter(name: str) -> str:
    """Some are the built-in programs themselves, with their includes written out."""
    starters = {path.stem: path for path in sorted((STAN_DIR / "starters").glob("*.stan"))}
    starters |= {name: STAN_DIR / "models" / f"{name}.stan" for name in ("curve", "pool", "joint")}
    key = name.lower().removesuffix(".stan")
    if key not in starters:
        raise InputError(f"There is no starter {name!r}. The starters are {', '.join(starters)}.")

    def included(line: re.Match[str]) -> str:
        return textwrap.indent((STAN_DIR / line[2]).read_text(encoding="utf-8"), line[1])

    text = starters[key].read_text(encoding="utf-8")
    return re.sub(r"^( *)#include (\S+)$", included, text, flags=re.MULTILINE)


def eject(name: str, out: str | PathLike[str] | None = None) -> Path:
    """Write a short, standalone Stan program: to NAME.stan here, to a file, or into a folder.

    >>> binstan.eject("lognormal")
    """
    source, path = starter(name), Path(out or ".")
    if path.is_dir() or path.suffix != ".stan":
        path /= f"{name.lower().removesuffix('.stan')}.stan"
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.read_text(encoding="utf-8", errors="replace") != source:
        raise InputError(
            f"{path} exists and may hold your edits. To fit it, give {option('stan', str(path))}; "
            f"for a fresh copy, give another name with {option('out')}."
        )
    path.write_text(source, encoding="utf-8")
    return path
