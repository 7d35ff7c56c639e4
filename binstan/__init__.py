"""Bayesian inference from binned data, with Stan."""

import importlib
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from binstan.common.errors import BinstanError, FitError, InputError, SetupError

if TYPE_CHECKING:
    from binstan.api import Comparison, Fit, JointFit, RegressionFit, compare, eject, fit, load
    from binstan.batches import batch, joint
    from binstan.changes import Changes, diff, rerun
    from binstan.inference.metropolis import random_walk_metropolis
    from binstan.reading import read_table, read_tables
    from binstan.results.estimates import Estimate
    from binstan.tables import Table

__version__ = version("binstan")
__all__ = [
    "BinstanError",
    "Changes",
    "Comparison",
    "Estimate",
    "Fit",
    "FitError",
    "InputError",
    "JointFit",
    "RegressionFit",
    "SetupError",
    "Table",
    "batch",
    "compare",
    "diff",
    "eject",
    "fit",
    "joint",
    "load",
    "random_walk_metropolis",
    "read_table",
    "read_tables",
    "rerun",
]

# Imported on first use, so that `binstan --help` starts at once.
_HOMES = {
    **dict.fromkeys(["Table", "read_table", "read_tables"], "tables"),
    **dict.fromkeys(["compare", "eject", "fit", "load"], "api"),
    **dict.fromkeys(["Comparison", "Fit", "JointFit", "RegressionFit"], "api"),
    **dict.fromkeys(["batch", "joint"], "batches"),
    **dict.fromkeys(["Changes", "diff", "rerun"], "changes"),
    "Estimate": "results.estimates",
    "random_walk_metropolis": "inference.metropolis",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"binstan.{_HOMES[name]}"), name)
    if name == "plots":
        return importlib.import_module("binstan.plots")
    raise AttributeError(f"module 'binstan' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "plots"]
