"""What to tell the user when a run of Stan fails."""

import re

from binstan.common.errors import BinstanError, FitError, InputError, SetupError
from binstan.engine.programs import Program, is_builtin

_BAD_DATA = re.compile(r"processing stage=data initialization|binstan_model: \S+ is ")
_TELLING = re.compile(r"exception|error|fail|reject|not finite|log\(0\)|invalid|improper", re.I)


def timed_out(program: Program, timeout: float | None) -> FitError:
    return FitError(f"Stan timed out after {timeout:g} s on {program.main}.")


def cannot_start(program: Program, reason: str | None) -> SetupError:
    return SetupError(
        f"Cannot run {program.main}: {reason}. Delete {program.exe.parent} and run this again."
    )


def failure(program: Program, console: str, status: int | None = None) -> BinstanError:
    message = brief(console) or f"it stopped with status {status}"
    if status == 127:  # the loader's, for a missing library
        return cannot_start(program, message)
    if _BAD_DATA.search(message) and not is_builtin(program):
        return InputError(
            f"The data block of {program.main} does not match the data it was given: {message}"
        )
    return FitError(f"Stan failed on {program.main}: {message}")


def brief(console: str) -> str:
    """Stan's last few complaints, each once, without the echo of its arguments."""
    lines = [line.strip() for line in console.splitlines()]
    lines = [line for line in lines if line and not re.fullmatch(r"\w+( = .*)?", line)]
    telling = [line for line in lines if _TELLING.search(line)] or lines[-2:]
    # The same complaint comes back with other numbers at each try.
    distinct = {re.sub(r"-?\d[\d.e+-]*", "", line): line for line in telling}
    return " ".join(line.removeprefix("Exception: ")[:400] for line in [*distinct.values()][-4:])
