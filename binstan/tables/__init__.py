"""Frequency tables: the Table value, and reading one from a file as people have it."""

from binstan.tables.options import ReadOptions
from binstan.tables.read import read_table
from binstan.tables.table import LeftOut, Table

__all__ = ["LeftOut", "ReadOptions", "Table", "read_table"]
