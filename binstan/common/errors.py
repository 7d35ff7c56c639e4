"""The errors that binstan raises on purpose. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


class BinstanError(Exception):
    """The problem, then the remedy."""


class InputError(BinstanError, ValueError):
    """A table, option or Stan file that the user must correct."""


class OptionError(InputError):
    """An option that is wrong whatever the table."""


class NoCountsError(InputError):
    """A table that is empty or suppressed, which only a pool can say anything about."""


class SetupError(BinstanError, RuntimeError):
    """CmdStan or its compiler is missing or broken."""


class FitError(BinstanError, RuntimeError):
    """Stan ran, but gave no result."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to end a message with, or nothing when no known word is close."""
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
