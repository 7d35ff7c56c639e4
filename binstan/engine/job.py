"""One call's temporary folder, deadline and runs of a Stan executable."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from binstan.engine import failures
from binstan.engine.files import SIG_FIGS, Data, write_json
from binstan.engine.processes import child, tidy_termination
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

    def run(self, *arguments: str, output: str, seed: int = 0) -> tuple[int, str]:
        """Run the executable, writing `output` in the folder; give its exit status and console.

        `arguments` come straight after the output options, so they may start with more of those.
        """
        command = [
            str(self.program.exe),
            *("data", f"file={self.data_file}", "random", f"seed={seed}"),
            *("output", f"file={self.folder / output}", f"sig_figs={self.digits}", "refresh=0"),
            *arguments,
        ]
        try:
            with child(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
                console, _ = process.communicate(timeout=self.seconds_left())
        except subprocess.TimeoutExpired:
            raise failures.timed_out(self.program, self.timeout) from None
        except OSError as error:
            raise failures.cannot_start(self.program, error.strerror) from None
        return process.returncode, console.decode(errors="replace")

    def check(self, *arguments: str, output: str, seed: int = 0) -> str:
        """Like `run`, but a failure raises."""
        status, console = self.run(*arguments, output=output, seed=seed)
        if status:
            raise failures.failure(self.program, console, status)
        return console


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
