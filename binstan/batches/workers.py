"""Where fits run: by default, in processes on this machine."""

import gc
import importlib
import logging
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import psutil
from joblib.externals.loky import ProcessPoolExecutor

from binstan.batches.options import WorkerOptions
from binstan.batches.scratch import clear, scratch_folder
from binstan.common.termination import tidy_termination
from binstan.engine.limits import side_by_side

log = logging.getLogger("binstan")
MEMORY_PER_WORKER = 4e8  # Python with its libraries, and the runs of Stan
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# Or glibc gives each table's arrays back to the system, and the next table faults them in again.
KEEP_MEMORY = dict.fromkeys(["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"], str(2**24))


class Workers(Protocol):
    scratch: Path
    is_local: bool
    death: type[Exception]  # what a future raises when its worker has died

    def capacity(self) -> int:
        """How many tasks to keep in hand."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]: ...

    def environment(self) -> dict[str, str]:
        """The versions that the fits will run with."""

    def close(self) -> None: ...


@contextmanager
def start_workers(options: WorkerOptions) -> Iterator[Workers]:
    workers: Workers
    with tidy_termination(), scratch_folder() as scratch:
        if options.scheduler:
            from binstan.batches.cluster import Cluster

            workers = Cluster(options.scheduler, scratch)
        else:
            workers = Processes(options.workers or side_by_side(MEMORY_PER_WORKER), scratch)
        with closing(workers):
            yield workers


class Processes:
    """A pool of one for each worker: they start as needed, and one's death spares the others."""

    is_local = True
    death: type[Exception] = BrokenExecutor

    def __init__(self, most: int, scratch: Path) -> None:
        self.scratch, self._most = scratch, most
        self._workers = [_Worker(scratch)]

    def capacity(self) -> int:
        return self._most

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        idle = next((worker for worker in self._workers if worker.is_idle), None)
        if idle is None:
            self._workers.append(idle := _Worker(self.scratch))
        return idle.submit(function, *arguments)

    def environment(self) -> dict[str, str]:
        from binstan.batches.environment import environment

        return environment()

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()


class _Worker:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._task: Future[Any] | None = None
        self._start()

    @property
    def is_idle(self) -> bool:
        return self._task is None or self._task.done()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        try:
            self._task = self._pool.submit(function, *arguments)
        except BrokenExecutor:
            self.stop()
            self._start()
            self._task = self._pool.submit(function, *arguments)
        return self._task

    def stop(self) -> None:
        self._pool.shutdown(kill_workers=True)
        clear(self._folder)

    def _start(self) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=self._scratch))
        setting = (os.getpid(), self._folder, log.isEnabledFor(logging.INFO))
        variables = ONE_THREAD | KEEP_MEMORY
        self._pool = ProcessPoolExecutor(1, initializer=_set_up, initargs=setting, env=variables)
        self._pool.submit(os.getpid)  # a pool starts its process at the first task


def _set_up(parent: int, folder: Path, verbose: bool) -> None:
    """Runs in a new worker."""
    # Out of reach of the signals that stop the batch, so that it can tidy up after them.
    if hasattr(os, "setsid"):
        os.setsid()
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Ended alone, it must die like any worker; a SystemExit would travel back and end the batch.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    tempfile.tempdir = str(folder)
    threading.Thread(target=_follow, args=(parent, folder.parent), daemon=True).start()
    if verbose:  # of all that a fit logs, only a compile explains a pause
        log.addFilter(lambda record: record.module == "programs")
        log.addHandler(logging.StreamHandler())
        log.setLevel(logging.INFO)
    gc.disable()  # imports make next to no garbage
    importlib.import_module("binstan.batches.jobs")
    gc.freeze()  # or each full collection would walk through all the libraries
    gc.enable()


def _follow(parent: int, scratch: Path) -> None:
    """When the batch's own process is killed, leave nothing behind."""
    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    shutil.rmtree(scratch, ignore_errors=True)  # first, so that no further run of Stan can start
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    clear(scratch)
    os._exit(1)
