"""One call's temporary folder and deadline."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from binstan.engine.files import SIG_FIGS, Data, write_json
from binstan.engine.processes import tidy_termination
from binstan.engine.programs import Program
from binstan.engine.settings import temporary_dir


@dataclass(frozen=True)
class Job:
    program: Program
    folder: Path
    timeout: float | None
    started: float
    digits: int = SIG_FIGS  # of each number that Stan writes

    @property
    def data_file(self) -> Path:
        return self.folder / "data.json"

    def seconds_left(self) -> float | None:
        if self.timeout is None:
            return None
        return max(0.0, self.started + self.timeout - time.monotonic())


@contextmanager
def job(
    program: Program, data: Data, timeout: float | None = None, digits: int = SIG_FIGS
) -> Iterator[Job]:
    with (
        tidy_termination(),
        tempfile.TemporaryDirectory(prefix="binstan-", dir=temporary_dir()) as folder,
    ):
        this = Job(program, Path(folder), timeout, time.monotonic(), digits)
        write_json(this.data_file, data)
        yield this
