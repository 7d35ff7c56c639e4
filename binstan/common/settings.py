"""Where things are kept, and what may be downloaded."""

import os
import re
import tempfile
from pathlib import Path

import platformdirs

from binstan.common.errors import SetupError

_PACKAGE = Path(__file__).resolve().parents[1]

# A wheel carries stan/ inside the package; a checkout has it beside the package.
STAN_DIR = _PACKAGE / "stan" if (_PACKAGE / "stan").is_dir() else _PACKAGE.parent / "stan"


def cache_dir() -> Path:
    chosen = os.environ.get("BINSTAN_CACHE") or platformdirs.user_cache_dir("binstan", False)
    return Path(chosen).expanduser().resolve()


def temporary_dir() -> Path:
    """Where Stan's files go. CmdStan takes a name with a comma for a list of files."""
    folder = Path(tempfile.gettempdir()).resolve()
    return prepare_cache("temporary") if "," in str(folder) else folder


def download_forbidden() -> bool:
    return os.environ.get("BINSTAN_NO_DOWNLOAD", "").lower() not in ("", "0", "false", "no")


def cache_problem() -> str | None:
    """Why nothing can be installed or compiled in the cache, if so, with the remedy."""
    cache = cache_dir()
    if odd := re.search(r"[^\w./+@-]", cache.as_posix().removeprefix(cache.drive)):
        return (
            f"CmdStan's makefiles cannot work in the cache folder {cache}, which has {odd[0]!r} in "
            "its path. Set BINSTAN_CACHE to a folder without spaces or punctuation."
        )
    nearest = next(p for p in (cache / "programs", cache, *cache.parents) if os.access(p, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        return f"Cannot write to the cache folder {cache}. Set BINSTAN_CACHE to a writable folder."
    return None


def prepare_cache(name: str = "programs") -> Path:
    """Make a folder in the cache."""
    if problem := cache_problem():
        raise SetupError(problem)
    folder = cache_dir() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
