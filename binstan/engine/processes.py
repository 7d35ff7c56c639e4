"""Child processes that never outlive the call that started them."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil


@contextmanager
def child(command: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[Any]]:
    """Start a process; on any way out of the block, it and its descendants are gone."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                _kill_tree(psutil.Process(process.pid))
                process.wait()


def kill_children_using(folder: Path) -> None:
    """End those of our own children whose command line names `folder`."""
    for process in psutil.Process().children():
        with suppress(psutil.Error):
            if any(str(folder) in argument for argument in process.cmdline()):
                process.kill()


def _kill_tree(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        process.suspend()  # or it could start another child after we have listed them
        for descendant in process.children():
            _kill_tree(descendant)
        process.kill()
