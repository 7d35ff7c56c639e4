"""Workers on a Dask cluster. They share no files with us: tables go out and results come back."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from binstan.batches.environment import code_hash, environment
from binstan.common.errors import SetupError

log = logging.getLogger("binstan")
CONNECT_SECONDS, RECOUNT_SECONDS = 10, 2


class Cluster:
    is_local = False

    def __init__(self, address: str, scratch: Path) -> None:
        try:
            import distributed
        except ImportError:
            raise SetupError("--scheduler needs Dask: pip install 'binstan[dask]'") from None
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise SetupError(f"No Dask scheduler answers at {address}: {error}") from None
        self.death: type[Exception] = distributed.KilledWorker
        self.scratch, self._address = scratch, address
        self._executor = self._client.get_executor(pure=False)
        self._environment: dict[str, str] = {}
        self._threads, self._counted = 0, -float("inf")

    def capacity(self) -> int:
        """Two tasks a thread hide the network's delay. Workers may come and go."""
        if time.monotonic() > self._counted + RECOUNT_SECONDS:
            self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
            if not self._threads:
                log.warning("Waiting for a Dask worker to join %s.", self._address)
                self._client.wait_for_workers(1)
        return 2 * max(self._threads, 1)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._executor.submit(_Task(self.environment(), function, arguments).run)

    def environment(self) -> dict[str, str]:
        if not self._environment:
            self.capacity()
            # Named as text, so that a worker without binstan fails in a way that we can explain.
            try:
                self._client.submit(exec, "import binstan.batches.cluster", {}, pure=False).result()
            except ImportError as error:
                raise SetupError(f"Install binstan on the Dask workers: {error}.") from None
            found = self._client.submit(environment, pure=False).result()
            _require_same({"code": code_hash()}, found, "this machine")
            self._environment = found
        return self._environment

    def close(self) -> None:
        self._client.close()


class _Task:
    """Opaque to Dask, which would otherwise search the arguments for tasks and keys."""

    def __init__(
        self, expected: dict[str, str], function: Callable[..., Any], arguments: tuple[Any, ...]
    ) -> None:
        self.expected, self.function, self.arguments = expected, function, arguments

    def run(self) -> Any:
        _require_same(self.expected, environment(), "another worker")
        return self.function(*self.arguments)


def _require_same(expected: dict[str, str], found: dict[str, str], other: str) -> None:
    """Or the results would depend on which worker got which table."""
    for name, version in expected.items():
        if found.get(name) != version:
            what = "binstan's code" if name == "code" else name
            raise SetupError(
                f"A Dask worker has {what} {found.get(name)}, and {other} has {version}. "
                "Install the same everywhere, and restart the workers."
            )
