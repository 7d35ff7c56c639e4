"""How far a fit has come: a bar on a terminal, otherwise a line now and then."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

log = logging.getLogger("binstan")
SECONDS_BEFORE_BAR, SECONDS_BETWEEN_LINES = 2.0, 15.0


@dataclass
class Stage:
    name: str
    done: float | None = None  # as a share, where that is known


_stage: ContextVar[Stage | None] = ContextVar("stage", default=None)


def report(name: str, done: float | None = None) -> None:
    """Say what the fit is at. Outside `shown`, this does nothing."""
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
    from rich import progress  # a quick fit never needs it
    from rich.console import Console

    console = Console(stderr=True, force_jupyter=False)
    if not console.is_terminal:
        while not finished.wait(SECONDS_BETWEEN_LINES):
            share = "" if stage.done is None else f" {stage.done:.0%},"
            log.info("%s:%s %.0f s", stage.name, share, time.monotonic() - start)
        return
    columns = "{task.description}", progress.BarColumn(), progress.TaskProgressColumn()
    with progress.Progress(*columns, console=console, transient=True) as bar:
        known, unknown = (
            bar.add_task("", total=1, visible=False),
            bar.add_task(stage.name, total=None),
        )
        while True:
            is_known = stage.done is not None
            bar.update(known, description=stage.name, completed=stage.done, visible=is_known)
            bar.update(unknown, description=stage.name, visible=not is_known)
            if finished.wait(0.2):
                return
