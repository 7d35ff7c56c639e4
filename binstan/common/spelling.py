"""Options as their reader types them: keywords in Python, flags on the command line."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_FLAGS = ContextVar("flags", default=False)
_RENAMED = ContextVar[tuple[str, str]]("renamed", default=("", ""))


@contextmanager
def as_flags() -> Iterator[None]:
    """For the command, and for files, which must not depend on who wrote them."""
    token = _FLAGS.set(True)
    try:
        yield
    finally:
        _FLAGS.reset(token)


@contextmanager
def renamed(name: str, other: str) -> Iterator[None]:
    """For a part of a larger job, in which one of the part's options has another name."""
    token = _RENAMED.set((name, other))
    try:
        yield
    finally:
        _RENAMED.reset(token)


def flag(name: str) -> str:
    """The command option for a keyword. --prior is given once for each entry of `priors`."""
    return "--prior" if name == "priors" else "--" + name.replace("_", "-")


def option(name: str, value: object = None) -> str:
    """An option inside a message: `--blanks zero` or `blanks='zero'`; `--n` or `n=`."""
    return _spelled(name, value)


def spelled(values: dict[str, Any]) -> str:
    """Several that go together."""
    return (" " if _FLAGS.get() else ", ").join(_spelled(*x) for x in values.items())


def _spelled(name: str, value: object) -> str:
    name = _RENAMED.get()[1] if name == _RENAMED.get()[0] else name
    if isinstance(value, float):
        value = int(value) if value.is_integer() else float(f"{value:.10g}")
    if not _FLAGS.get():
        return f"{name}=" if value is None else f"{name}={value!r}"
    if value is None or value is True:
        return flag(name)
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{flag(name)} {shlex.quote(str(item))}" for item in values)
