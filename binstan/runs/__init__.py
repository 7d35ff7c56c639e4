"""Saved runs. docs/saved-runs.md describes the format."""

from binstan.runs.folder import require_writable
from binstan.runs.loading import load
from binstan.runs.saving import save

__all__ = ["load", "require_writable", "save"]
