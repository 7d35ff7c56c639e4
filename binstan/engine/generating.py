"""A Stan program's generated quantities, from the executable that cpp/generator.hpp describes."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np

from binstan.engine import failures
from binstan.engine.files import Array, Data, as_numbers, by_name
from binstan.engine.processes import tidy_termination
from binstan.engine.programs import Program

Process = Popen[bytes]
_running: ContextVar[tuple[ExitStack, dict[Path, Process]]] = ContextVar("running")


def simulate(
    program: Program, data: Data, *, draws: int, seed: int = 0, timeout: float | None = None
) -> dict[str, Array]:
    """The generated quantities (draw, ...) of a program that has no parameters."""
    return generate(program, data, np.empty((draws, 0)), seed=seed, timeout=timeout)


def evaluate(program: Program, data: Data, *, timeout: float | None = None) -> dict[str, Array]:
    """One draw of `simulate`."""
    found = simulate(program, data, draws=1, timeout=timeout)
    return {name: values[0] for name, values in found.items()}


def generate(
    program: Program, data: Data, z: Array, *, seed: int, timeout: float | None = None
) -> dict[str, Array]:
    """The generated quantities at each row of z, for a program whose parameter is the vector z."""
    request = _request(data, z, seed)
    with sharing_processes():
        process = _process(program)
        with _deadline(program, process, timeout):
            return _exchange(program, process, request, len(z))


@contextmanager
def sharing_processes() -> Iterator[None]:
    """Inside the block, one process for each program serves all of this thread's calls."""
    if _running.get(None):
        yield
        return
    with tidy_termination(), ExitStack() as stack:
        stack.callback(_running.reset, _running.set((stack, {})))
        yield


def _process(program: Program) -> Process:
    stack, processes = _running.get()
    if program.generator not in processes or processes[program.generator].poll() is not None:
        try:
            process = Popen([program.generator], stdin=PIPE, stdout=PIPE, stderr=PIPE)
        except OSError as error:
            raise failures.cannot_start(program, error.strerror) from None
        stack.callback(process.communicate)  # closes its pipes, and waits
        stack.callback(process.kill)
        processes[program.generator] = process
    return processes[program.generator]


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


def _request(data: Data, z: Array, seed: int) -> bytes:
    parts = [f"{seed} {len(z)} {z.shape[1]} {len(data)}".encode()]
    for name, value in data.items():
        x = as_numbers(value)
        doubles = x.astype(float)
        is_integer = x.dtype.kind != "f" and np.abs(doubles).max(initial=0) < 2**31
        sizes = " ".join(map(str, (int(is_integer), x.ndim, *x.shape)))
        parts += [f" {name} {sizes}\n".encode(), doubles.tobytes("F")]
    return b"".join([*parts, b"\n", z.astype(float).tobytes()])


def _exchange(program: Program, process: Process, request: bytes, draws: int) -> dict[str, Array]:
    """Raises EOFError if the process ends."""
    assert process.stdin
    assert process.stdout
    with suppress(OSError):  # it has ended, and its reply is missing too
        process.stdin.write(request)
        process.stdin.flush()
    header = process.stdout.readline()
    if header.startswith(b"!"):
        raise failures.failure(program, header[1:].decode(errors="replace"))
    table = np.empty((draws, header.count(b",") + (header != b"\n")))
    if not header or process.stdout.readinto(table) < table.nbytes:  # type: ignore[attr-defined]
        raise EOFError
    return by_name(header.strip(), table)[0] if table.shape[1] else {}
