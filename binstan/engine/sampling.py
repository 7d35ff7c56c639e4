"""NUTS, through cmdstanpy."""

import functools
import logging
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from binstan.common.errors import InputError
from binstan.common.settings import temporary_dir
from binstan.common.termination import tidy_termination
from binstan.engine import failures, progress
from binstan.engine.files import SIG_FIGS, Array, Data, by_name, read_rows, write_json
from binstan.engine.limits import cores
from binstan.engine.processes import kill_children_using
from binstan.engine.programs import Program
from binstan.engine.task import Metric

SECONDS_BETWEEN_LOOKS = 0.5
# CmdStan's name for each statistic, then ArviZ's name and type.
_STATS = {
    "lp": ("lp", float),
    "divergent": ("diverging", bool),
    "energy": ("energy", float),
    "treedepth": ("tree_depth", int),
    "n_leapfrog": ("n_steps", int),
    "stepsize": ("step_size", float),
    "accept_stat": ("acceptance_rate", float),
}


@dataclass(frozen=True)
class Samples:
    """Variables as (chain, draw, ...) and sampler statistics as (chain, draw)."""

    draws: dict[str, Array]
    stats: dict[str, NDArray[Any]]


def sample(
    program: Program,
    data: Data,
    *,
    seed: int,
    chains: int = 4,
    warmup: int = 1000,
    draws: int = 1000,
    adapt_delta: float = 0.8,
    metric: Metric = "diag_e",
    inits: Sequence[Data] | float = 2.0,
    digits: int = SIG_FIGS,
    parallel_chains: int | None = None,
    timeout: float | None = None,
) -> Samples:
    """Run NUTS. `inits` has each chain's values, or a radius. `timeout` covers all chains."""
    if not program.parameters:
        raise InputError(f"{program.main} has nothing to sample. Declare a parameter in it.")
    adapts = warmup > 0
    options: dict[str, Any] = {
        "seed": int(seed),
        "iter_warmup": warmup,
        "iter_sampling": draws,
        "adapt_engaged": adapts,
        "adapt_delta": adapt_delta if adapts else None,
        "metric": metric,
        "inits": inits,
        "sig_figs": digits,
    }
    with (
        tidy_termination(),
        tempfile.TemporaryDirectory(prefix="binstan-", dir=temporary_dir()) as name,
        _restoring("STAN_NUM_THREADS"),
    ):
        options["data"] = str(write_json(Path(name, "data.json"), data))
        parallel = parallel_chains or cores()
        results = _run_chains(program, Path(name), chains, parallel, timeout, options)
    variables, extras = by_name(results[0][0], np.stack([rows for _, rows in results]))
    stats: dict[str, NDArray[Any]] = {
        new: extras[old].astype(kind) for old, (new, kind) in _STATS.items() if old in extras
    }
    return Samples(variables, stats)


def _run_chains(
    program: Program,
    folder: Path,
    count: int,
    parallel: int,
    timeout: float | None,
    options: dict[str, Any],
) -> list[tuple[bytes, Array]]:
    """Give cmdstanpy one chain at a time.

    Left to queue them itself, it would start the waiting ones after Ctrl-C and time each apart.
    """
    if not os.access(program.exe, os.X_OK):
        raise failures.cannot_start(program, "it is missing or not executable")
    model = _model(program.exe, program.cmdstan_version)
    chains, drawn, read = [], 0, dict[Path, int]()
    deadline = time.monotonic() + (timeout or np.inf)
    with ThreadPoolExecutor(parallel) as pool:
        try:
            for number in range(1, count + 1):
                chains.append(pool.submit(_run_chain, program, folder, model, number, options))
            while True:
                left = max(deadline - time.monotonic(), 0)
                pause = min(left, SECONDS_BETWEEN_LOOKS)
                done, waiting = wait(chains, pause, FIRST_EXCEPTION)
                if not waiting or pause == left or any(chain.exception() for chain in done):
                    break
                drawn += _new_draws(folder, read)
                share = drawn / (count * (options["iter_sampling"] + 1))
                progress.report(*(("Sampling", share) if drawn > count else ("Warming up", None)))
            results = [chain.result() for chain in chains if chain in done]
            if waiting:
                raise failures.timed_out(program, timeout)
            return results
        finally:
            running = [chain for chain in chains if not chain.cancel()]
            while not all(chain.done() for chain in running):
                kill_children_using(folder)
                wait(running, 0.02)


def _new_draws(folder: Path, read: dict[Path, int]) -> int:
    """How many draws the chains have written since the last look, which `read` keeps track of."""
    lines = 0
    for path in folder.glob("*/*.csv"):
        with path.open("rb") as file:
            file.seek(read.get(path, 0))
            text = file.read()
            read[path] = file.tell()
        lines += text.count(b"\n") - text.count(b"#")
    return lines


def _run_chain(
    program: Program, parent: Path, model: Any, number: int, options: dict[str, Any]
) -> tuple[bytes, Array]:
    folder = parent / str(number)
    folder.mkdir()
    if isinstance(inits := options["inits"], Sequence):
        options = options | {"inits": str(write_json(folder / "inits.json", inits[number - 1]))}
    try:
        fit = model.sample(
            chains=1,
            chain_ids=[number],
            output_dir=folder,
            refresh=1_000_000,
            show_progress=False,
            **options,
        )
    except RuntimeError as error:
        console = "".join(file.read_text(errors="replace") for file in folder.glob("*stdout*"))
        raise failures.failure(program, console) from error
    except ValueError as error:
        raise InputError(f"The sampler refused its settings: {error}") from error
    return read_rows(Path(fit.csv_files[0]))


@contextmanager
def _restoring(variable: str) -> Iterator[None]:
    """cmdstanpy sets a variable in our own environment."""
    before = os.environ.get(variable)
    try:
        yield
    finally:
        os.environ.pop(variable, None)
        if before is not None:
            os.environ[variable] = before


@functools.lru_cache(maxsize=32)
def _model(exe: Path, version: str) -> Any:
    import cmdstanpy  # slow, and makes a temporary folder

    logging.getLogger("cmdstanpy").setLevel(logging.CRITICAL)
    if os.name == "nt":  # or cmdstanpy would look for a CmdStan of its own
        os.environ.setdefault("STAN_TBB", str(exe.parent))

    class Model(cmdstanpy.CmdStanModel):
        def exe_info(self) -> dict[str, str]:
            """Known already; cmdstanpy would start a process to ask, at every fit."""
            major, minor, *_ = version.split(".")
            return {"stan_version_major": major, "stan_version_minor": minor}

    return Model(exe_file=exe)
