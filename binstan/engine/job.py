"""One call's temporary folder, deadline and runs of a Stan executable."""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from binstan.engine.files import SIG_FIGS, Data, write_json
from binstan.engine.processes import child, tidy_termination
from binstan.engine.programs import Program, is_builtin
from binstan.engine.settings import temporary_dir
from binstan.errors import BinstanError, FitError, InputError, SetupError

_BAD_DATA = re.compile(r"processing stage=data initialization|binstan_model: \S+ is ")
_TELLING = re.compile(r"exception|error|fail|reject|not finite|log\(0\)|invalid|improper", re.I)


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
            raise self.timed_out() from None
        except OSError as error:
            raise self.cannot_start(error.strerror) from None
        return process.returncode, console.decode(errors="replace")

    def check(self, *arguments: str, output: str, seed: int = 0) -> str:
        """Like `run`, but a failure raises."""
        status, console = self.run(*arguments, output=output, seed=seed)
        if status:
            raise self.failure(console, status)
        return console

    def timed_out(self) -> FitError:
        return FitError(f"Stan timed out after {self.timeout:g} s on {self.program.main}.")

    def cannot_start(self, reason: str | None) -> SetupError:
        exe = self.program.exe
        return SetupError(f"Cannot run {exe}: {reason}. Delete {exe.parent} and run this again.")

    def failure(self, console: str, status: int | None = None) -> BinstanError:
        message = brief(console) or f"it stopped with status {status}"
        if status == 127:  # the loader's, for a missing library
            return self.cannot_start(message)
        if _BAD_DATA.search(message) and not is_builtin(self.program):
            return InputError(
                f"The data block of {self.program.main} does not match the data it was given: "
                f"{message}"
            )
        return FitError(f"Stan failed on {self.program.main}: {message}")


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


def brief(console: str) -> str:
    """Stan's last few complaints, each once, without the echo of its arguments."""
    lines = [line.strip() for line in console.splitlines()]
    lines = [line for line in lines if line and not re.fullmatch(r"\w+( = .*)?", line)]
    telling = [line for line in lines if _TELLING.search(line)] or lines[-2:]
    # The same complaint comes back with other numbers at each try.
    distinct = {re.sub(r"-?\d[\d.e+-]*", "", line): line for line in telling}
    return " ".join(line.removeprefix("Exception: ")[:400] for line in [*distinct.values()][-4:])
