"""Child processes that never outlive the call that started them."""

import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def tidy_termination() -> Iterator[None]:
    """Make SIGTERM and SIGHUP raise SystemExit, so that what the block started is cleared away.

    Left alone they end Python on the spot. A program's own handler, or nohup's, is kept.
    """
    is_main = threading.current_thread() is threading.main_thread()  # no other may set one
    numbers = [n for n in _ENDINGS if is_main and signal.getsignal(n) == signal.SIG_DFL]

    def handle(handler: Any) -> None:
        for number in numbers:
            signal.signal(number, handler)

    def leave(number: int, _: object) -> None:
        handle(lambda *_: None)  # a second signal would cut the clearing short
        raise SystemExit(128 + number)

    try:
        handle(leave)
        yield
    finally:
        handle(signal.SIG_DFL)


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
