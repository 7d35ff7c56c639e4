"""Saved runs: a folder with the draws, the summary, the report and all that made them."""

from binstan.runs.folder import require_writable
from binstan.runs.saving import save

__all__ = ["require_writable", "save"]
