"""The signals that end a run."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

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
