"""How far a batch has come: a bar on a terminal, otherwise a line now and then."""

import datetime
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

log = logging.getLogger("binstan")
SECONDS_BETWEEN_LINES = 10


@contextmanager
def showing_progress(done: int, total: int) -> Iterator[Callable[[int], None]]:
    """Gives the function to call with each number of newly finished tables."""
    console = Console(stderr=True, force_jupyter=False)
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), "tables,")
    bar = progress.Progress(
        *columns, progress.TimeRemainingColumn(), "left",
        console=console, refresh_per_second=2, transient=True, disable=not console.is_terminal,
        speed_estimate_period=120,
    )  # fmt: skip
    task = bar.add_task("", total=total, completed=done)
    state, said = bar.tasks[0], time.monotonic()

    def advance(tables: int) -> None:
        nonlocal said
        if tables:
            bar.advance(task, tables)
        due = bar.disable and time.monotonic() > said + SECONDS_BETWEEN_LINES
        if due and tables and state.time_remaining:
            said, left = time.monotonic(), datetime.timedelta(seconds=state.time_remaining)
            log.info("%s of %s tables, %s left", f"{state.completed:,.0f}", f"{total:,}", left)

    with bar:
        yield advance
