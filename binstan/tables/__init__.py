"""The Table as a value: edges, counts and sample size. Files are for `binstan.reading`."""

from typing import TYPE_CHECKING, Any

from binstan.tables.table import Cells, LeftOut, Reason, Table, reader

if TYPE_CHECKING:
    from binstan.reading import read_cells, read_regressions, read_table, read_tables

__all__ = ["Cells", "LeftOut", "Reason", "Table"]
__all__ += ["read_cells", "read_regressions", "read_table", "read_tables"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return reader(name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
