"""How far the work has come: a bar on a terminal or in a notebook, or else a line at times."""

import datetime
import logging
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

log = logging.getLogger("binstan")
SECONDS_BEFORE_BAR, SECONDS_BETWEEN_LINES = 2.0, 10.0
BAR, LINE = 20, 78  # characters


@dataclass
class Stage:
    name: str
    done: float | None = None  # as a share, where that is known
    first: tuple[float, float] | None = None  # the time of its first report, and the share then

    def status(self) -> str:
        if self.done is None or self.first is None:
            return ""
        seconds, gained = time.monotonic() - self.first[0], self.done - self.first[1]
        left = f", {_clock(seconds * (1 - self.done) / gained)} left" if gained > 0 else ""
        return f" {self.done:.0%}{left}"


_stage: ContextVar[Stage | None] = ContextVar("stage", default=None)


def report(name: str, done: float | None = None) -> None:
    """Say what the work is at. Outside `shown`, this does nothing."""
    if stage := _stage.get():
        if done is None or stage.first is None or done < stage.first[1]:
            stage.first = None if done is None else (time.monotonic(), done)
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
    if finished.wait(SECONDS_BEFORE_BAR) or sys.stderr is None:
        return
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        while not finished.wait(SECONDS_BETWEEN_LINES):
            log.info("%s %s%s", _clock(time.monotonic() - start), stage.name, stage.status())
        return
    while not finished.is_set():
        bar = "" if stage.done is None else f" [{'#' * int(BAR * stage.done):{BAR}}]"
        _overwrite(f"{_clock(time.monotonic() - start)} {stage.name}{bar}{stage.status()}")
        finished.wait(0.5)
    _overwrite("")


def _overwrite(line: str) -> None:
    """The cursor goes back, so that a message starts at the margin."""
    width = min(LINE, shutil.get_terminal_size().columns - 1)
    print(f"\r{line:{width}.{width}}\r", end="", file=sys.stderr, flush=True)


def _clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(seconds)))
