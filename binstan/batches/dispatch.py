"""Keep the workers busy, and hand over each outcome as it comes."""

import itertools
import logging
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TypeVar

from binstan.batches.jobs import Outcome, Work, fit_chunk
from binstan.batches.workers import Workers
from binstan.common.errors import SetupError

log = logging.getLogger("binstan")
Sent = TypeVar("Sent", bound=Work)

LARGEST_CHUNK = 64
MOST_DEATHS = 12  # with nothing finished in between
DIED = "The worker died twice on this table, perhaps for lack of memory."


def dispatch(
    jobs: Iterator[Sent], count: int, workers: Workers
) -> Iterator[list[tuple[Sent, Outcome]]]:
    """Only the jobs in hand are in memory."""
    running: dict[Future[list[Outcome]], list[Sent]] = {}
    returned: deque[Sent] = deque()  # a chunk ran out of time before these
    suspects: deque[Sent] = deque()  # their worker died, so each now goes alone
    suspected: set[str] = set()
    deaths = 0

    def next_chunk(capacity: int) -> list[Sent]:
        if suspects:
            return [suspects.popleft()]
        # Smaller towards the end, so that all the workers finish together.
        size = min(LARGEST_CHUNK, max(1, count // (4 * capacity)))
        chunk = [returned.popleft() for _ in range(min(size, len(returned)))]
        return chunk + list(itertools.islice(jobs, size - len(chunk)))

    finished: list[tuple[Sent, Outcome]] = []
    while count:
        capacity = workers.capacity()
        while len(running) < capacity and (chunk := next_chunk(capacity)):
            running[workers.submit(fit_chunk, chunk)] = chunk
        yield finished  # only now, so that no worker waits for the disk
        finished = []
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            chunk = running.pop(future)
            try:
                outcomes, deaths = future.result(), 0
            except workers.death as error:
                deaths += 1
                if deaths == MOST_DEATHS + capacity:
                    raise SetupError(f"The workers keep dying: {error}") from None
                if len(chunk) > 1 or chunk[0].id not in suspected:
                    log.warning("A worker died. Its tables are tried again.")
                    suspects += chunk
                    suspected.update(job.id for job in chunk)
                    continue
                outcomes = [Outcome.failure(chunk[0].key, DIED)]
            finished += zip(chunk, outcomes, strict=False)
            returned += chunk[len(outcomes) :]
        count -= len(finished)
    yield finished
