"""The errors that binstan raises on purpose. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from binstan.common.spelling import spelled


class BinstanError(Exception):
    """The problem, then the remedy."""


class Location(NamedTuple):
    """In a file, as its user counts and names them."""

    row: int | None = None
    column: str = ""
    file: str = ""  # where several are read

    def __str__(self) -> str:
        row = "" if self.row is None else f"Row {self.row}"
        cell = ", ".join(filter(None, [row, self.column and f"column {self.column}"]))
        return ": ".join(filter(None, [self.file, cell[:1].upper() + cell[1:]]))


class Remedy(NamedTuple):
    """Options that may settle a problem."""

    options: dict[str, Any]
    when: str = ""  # in which case they are right: "if such cells mean zero"

    def __str__(self) -> str:
        return f"{spelled(self.options)} {self.when}".strip()


class InputError(BinstanError, ValueError):
    """A table, option or Stan file that the user must correct. Code goes by its parts.

    Args:
        cause: What is wrong, in whole sentences.
        remedies: The likeliest first. The reader tries them before it shows them.
        at: Where in the file.
        table: The key of the table, in a file of several.
        hint: Advice that cannot be tried, since the user must fill it in.
        shown: Lines under the message, such as the first rows of the file.
    """

    def __init__(
        self,
        cause: str,
        *remedies: Remedy,
        at: Location | None = None,
        table: str = "",
        hint: str = "",
        shown: str = "",
    ) -> None:
        self.cause, self.remedies, self.at = cause, remedies, at or Location()
        self.table, self.hint, self.shown = table, hint, shown
        start = ": ".join(filter(None, [table and f"Table {table!r}", str(self.at), cause]))
        advice = f"Give {', or '.join(map(str, remedies))}." if remedies else ""
        super().__init__(f"{' '.join(filter(None, [start, advice, hint]))}\n{shown}".rstrip("\n"))

    def replace(self, **changes: Any) -> Self:
        """Return an error of the same kind, with other parts."""
        parts = vars(self) | changes
        named = {name: parts[name] for name in ("at", "table", "hint", "shown")}
        return type(self)(parts["cause"], *parts["remedies"], **named)


class OptionError(InputError):
    """An option that is wrong whatever the table."""


class OverlapError(InputError):
    """Bins of one table that overlap. Which two it names depends on the order of the rows."""


class NoCountsError(InputError):
    """A table that is empty or suppressed, which only a pool can say anything about."""


class EmptyTableError(NoCountsError):
    """A table whose counts are all zero."""


class SetupError(BinstanError, RuntimeError):
    """CmdStan or its compiler is missing or broken."""


class FitError(BinstanError, RuntimeError):
    """Stan ran, but gave no result."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to end a message with, or nothing when no known word is close."""
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
