"""How far the work has come: a bar on a terminal or in a notebook, or else a line at times."""

import io
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

log = logging.getLogger("binstan")
SECONDS_BEFORE_BAR, SECONDS_BETWEEN_LINES = 2.0, 10.0
KNOWN, UNKNOWN = "{desc} {percentage:3.0f}%|{bar:20}| {remaining} left", "{desc} {elapsed}"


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
    if finished.wait(SECONDS_BEFORE_BAR) or sys.stderr is None:
        return
    from tqdm import tqdm

    is_live = sys.stderr.isatty() or "ipykernel" in sys.modules
    while not finished.is_set():  # a bar for each run of the share from low to high
        start = stage.done
        look = {"initial": start or 0, "bar_format": UNKNOWN if start is None else KNOWN}
        file = sys.stderr if is_live else io.StringIO()
        with tqdm(desc=stage.name, total=1, leave=False, file=file, miniters=0, **look) as bar:
            while not finished.wait(0.5 if is_live else SECONDS_BETWEEN_LINES):
                name, done = stage.name, stage.done
                if (done is None) != (start is None) or (done or 0) < bar.n - 1e-9:
                    break
                bar.set_description_str(name, refresh=False)
                bar.update(min(done or 0, 1) - bar.n)
                if not is_live:
                    log.info("%s", bar)
