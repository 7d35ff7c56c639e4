"""How far the work has come: a bar on a terminal or in a notebook, or else a line at times."""

import datetime
import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

log = logging.getLogger("binstan")
SECONDS_BEFORE_BAR, SECONDS_BETWEEN_LINES = 2.0, 10.0
BAR, LINE = 20, 72  # characters


@dataclass
class Stage:
    name: str
    done: float | None = None  # as a share, where that is known


_stage: ContextVar[Stage | None] = ContextVar("stage", default=None)


def report(name: str, done: float | None = None) -> None:
    """Say what the work is at. Outside `shown`, this does nothing."""
    if stage := _stage.get():
        stage.name, stage.done = name, done


@contextmanager
def hidden() -> Iterator[None]:
    """For a caller that shows progress of its own."""
    token = _stage.set(Stage(""))
    try:
        yield
    finally:
        _stage.reset(token)


@contextmanager
def shown(name: str) -> Iterator[None]:
    """Show the block's progress on standard error, if it lasts. The outermost block does."""
    if _stage.get():
        yield
        return
    stage, finished = Stage(name), threading.Event()
    token, watcher = _stage.set(stage), threading.Thread(target=_watch, args=(stage, finished))
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
        _stage.reset(token)


def _watch(stage: Stage, finished: threading.Event) -> None:
    start = time.monotonic()
    if finished.wait(SECONDS_BEFORE_BAR):
        return
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        while not finished.wait(SECONDS_BETWEEN_LINES):
            log.info("%s: %s", stage.name, _status(stage, time.monotonic() - start))
        return
    while not finished.is_set():
        bar = "" if stage.done is None else f" [{'#' * int(BAR * stage.done):{BAR}}]"
        line = f"{stage.name}{bar} {_status(stage, time.monotonic() - start)}"
        print(f"\r{line:{LINE}}", end="", file=sys.stderr, flush=True)
        finished.wait(0.5)
    print(f"\r{'':{LINE}}\r", end="", file=sys.stderr, flush=True)


def _status(stage: Stage, seconds: float) -> str:
    spent = datetime.timedelta(seconds=round(seconds))
    return f"{spent}" if stage.done is None else f"{stage.done:.0%} after {spent}"
