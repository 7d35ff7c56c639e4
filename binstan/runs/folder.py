"""Replace a run's folder in one step, and never a file that is not the run's own."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from binstan.common.errors import InputError
from binstan.common.outputs import is_own, set_aside
from binstan.runs.manifest import MANIFEST, read_manifest

CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def files_in(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def require_writable(folder: str | os.PathLike[str]) -> list[str]:
    """Refuse a folder that a run may not go into. Returns the user's own files in it."""
    folder = Path(folder).expanduser()
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot save to {folder}: {nearest} is not a folder that you can write.")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise InputError(
            f"A run replaces its whole folder, and you are in {folder}. Name a new one."
        )
    if not folder.exists() or not {path.name for path in folder.iterdir()} - CLUTTER:
        return []
    try:
        written = read_manifest(folder)["files"]
    except (InputError, KeyError):
        raise InputError(
            f"{folder} holds files that are not a saved fit. Choose a new or empty folder."
        ) from None
    present = [name for name in files_in(folder) if name != MANIFEST]
    return [name for name in present if not is_own(folder / name, written.get(name))]


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """An empty folder that takes the place of `folder` if the block ends well."""
    require_writable(folder)
    target = folder.expanduser().resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        for name in [x for x in require_writable(folder) if (new / x).exists()]:
            set_aside(target / name)
        for name in require_writable(folder):
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(target / name, new / name, follow_symlinks=False)
        try:
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
