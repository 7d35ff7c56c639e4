"""From a file, as its publisher saved it, to Tables. `read.py` joins the stages."""

from binstan.reading.assembly.named import bins_frame
from binstan.reading.assembly.respondents import Respondents
from binstan.reading.options import ReadOptions
from binstan.reading.read import (
    read_cells,
    read_collection,
    read_columns,
    read_regressions,
    read_respondents,
    read_table,
    read_tables,
)

__all__ = [
    "ReadOptions",
    "Respondents",
    "bins_frame",
    "read_cells",
    "read_collection",
    "read_columns",
    "read_regressions",
    "read_respondents",
    "read_table",
    "read_tables",
]
