"""A Stan program's log density as a function, from the executable of cpp/density.hpp."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np

from binstan.common.termination import tidy_termination
from binstan.engine import failures
from binstan.engine.files import Array, Data, as_numbers, by_name
from binstan.engine.programs import Program

Process = Popen[bytes]
_idle: ContextVar[tuple[ExitStack, dict[Path, Process]]] = ContextVar("idle")


class Density:
    """A program with its data. Points are rows, on Stan's unconstrained scale."""

    def __init__(self, program: Program, process: Process, data: Data, jacobian: bool) -> None:
        self.program, self._process, self._jacobian = program, process, jacobian
        self.rejection = ""  # Stan's reason for the last point that had no density
        self.load(data)

    def load(self, data: Data) -> None:
        """Give the program this data, in place of any that it has."""
        names = self._ask("data", 0, np.empty((0, 0)), data)[0].decode()
        self.data = data
        self.names = names.split(",") if names else []  # of the coordinates, as `shape.2`

    def log_p(self, points: Array) -> Array:
        """With every constant; minus infinity where the program rejects a point."""
        return self._log_density("log_p", points)[:, 0]

    def gradient(self, points: Array) -> tuple[Array, Array]:
        """The log density and its gradient."""
        rows = self._log_density("gradient", points)
        return rows[:, 0], rows[:, 1:]

    def variables(self, points: Array, seed: int = 0) -> dict[str, Array]:
        """Parameters, transformed parameters and generated quantities, as (point, ...)."""
        header, rows = self._ask("variables", seed, points)
        return by_name(header, rows)[0] if header else {}

    def _log_density(self, verb: str, points: Array) -> Array:
        rejection, rows = self._ask(verb, self._jacobian, points)
        self.rejection = rejection.decode(errors="replace") or self.rejection
        rows[~np.isfinite(rows[:, 0]), 0] = -np.inf
        return rows

    def _ask(
        self, verb: str, option: int, points: Array, data: Data | None = None
    ) -> tuple[bytes, Array]:
        """Raises EOFError if the process ends."""
        pipe_in, pipe_out = self._process.stdin, self._process.stdout
        assert pipe_in
        assert pipe_out
        with suppress(OSError):  # it has ended, and its reply is missing too
            pipe_in.write(_request(verb, option, np.asarray(points, float), data or {}))
            pipe_in.flush()
        line = pipe_out.readline()
        if line.startswith(b"!"):
            raise failures.failure(self.program, line[1:].decode(errors="replace"))
        columns, _, text = line.partition(b" ")
        rows = np.empty((len(points), int(columns or 0)))
        if not line or pipe_out.readinto(rows) < rows.nbytes:  # type: ignore[attr-defined]
            raise EOFError
        return text.strip(), rows


@contextmanager
def density(
    program: Program, data: Data, *, jacobian: bool = True, timeout: float | None = None
) -> Iterator[Density]:
    """`timeout` covers the whole block."""
    with sharing_processes():
        stack, idle = _idle.get()
        process = idle.pop(program.density, None)
        if process is None or process.poll() is not None:
            process = _started(program, stack)
        try:
            with _deadline(program, process, timeout):
                yield Density(program, process, data, jacobian)
        finally:
            idle[program.density] = process


@contextmanager
def sharing_processes() -> Iterator[None]:
    """Inside the block, a program's process serves one density after another in this thread."""
    if _idle.get(None):
        yield
        return
    with tidy_termination(), ExitStack() as stack:
        stack.callback(_idle.reset, _idle.set((stack, {})))
        yield


def _started(program: Program, stack: ExitStack) -> Process:
    try:
        process = Popen([program.density], stdin=PIPE, stdout=PIPE, stderr=PIPE)
    except OSError as error:
        raise failures.cannot_start(program, error.strerror) from None
    stack.callback(process.communicate)  # closes its pipes, and waits
    stack.callback(process.kill)
    return process


@contextmanager
def _deadline(program: Program, process: Process, timeout: float | None) -> Iterator[None]:
    """Any failure ends the process, so that no later call reads what is left of a reply."""
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        process.kill()

    timer = threading.Timer(timeout or 0, expire)
    if timeout is not None:
        timer.start()
    try:
        yield
    except BaseException as error:
        process.kill()
        status = process.wait()
        if not isinstance(error, EOFError):
            raise
        if not expired.is_set():
            console = process.stderr.read().decode(errors="replace") if process.stderr else ""
            raise failures.failure(program, console, status) from None
    finally:
        timer.cancel()
        if timer.is_alive():  # if it has just woken, it must not hit the next call
            timer.join()
    if expired.is_set():
        process.wait()
        raise failures.timed_out(program, timeout)


def _request(verb: str, option: int, points: Array, data: Data) -> bytes:
    parts = [f"{verb} {option:d} {len(points)} {len(data)}".encode()]
    for name, value in data.items():
        x = as_numbers(value)
        doubles = x.astype(float)
        is_integer = x.dtype.kind != "f" and np.abs(doubles).max(initial=0) < 2**31
        sizes = " ".join(map(str, (int(is_integer), x.ndim, *x.shape)))
        parts += [f" {name} {sizes}\n".encode(), doubles.tobytes("F")]
    return b"".join([*parts, f" {points.shape[1]}\n".encode(), points.tobytes()])
