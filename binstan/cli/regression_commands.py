"""The subcommands for files with one row a respondent."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
