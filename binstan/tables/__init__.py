"""Frequency tables: the Table value, and reading one from a file as people have it."""

from binstan.tables.cells import Cells
from binstan.tables.options import ReadOptions
from binstan.tables.read import bins_frame, read_cells, read_regressions, read_table, read_tables
from binstan.tables.table import LeftOut, Table

__all__ = [
    "Cells",
    "LeftOut",
    "ReadOptions",
    "Table",
    "bins_frame",
    "read_cells",
    "read_regressions",
    "read_table",
    "read_tables",
]
