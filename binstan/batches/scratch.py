"""One temporary folder for all that a batch and its workers write, however they end."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock

from binstan.common.settings import temporary_dir

PREFIX = "binstan-batch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _clear_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=temporary_dir()))
    try:
        with FileLock(folder / "lock"):
            (folder / "locked").touch()
            yield folder
    finally:
        clear(folder)


def clear(folder: Path) -> None:
    """Remove the folder, and end the runs of Stan that write to it."""
    shutil.rmtree(folder, ignore_errors=True)
    argument = f"file={folder}{os.sep}"
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if any(word.startswith(argument) for word in process.cmdline()):
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


def _clear_abandoned() -> None:
    """After a batch whose processes were all killed at once."""
    for folder in temporary_dir().glob(f"{PREFIX}*"):
        with suppress(OSError):  # another user's, or locked and so still in use
            if not folder.is_symlink() and (folder / "locked").exists():
                with FileLock(folder / "lock", timeout=0):
                    pass
                clear(folder)
