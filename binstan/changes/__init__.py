"""Differences between two files or saved runs, table by table."""

from binstan.changes.diffing import diff
from binstan.changes.repeating import rerun
from binstan.changes.result import Changes

__all__ = ["Changes", "diff", "rerun"]
