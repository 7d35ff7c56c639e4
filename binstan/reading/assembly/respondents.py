"""A file's own rows, each with its place in the table that it was counted in."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from binstan.common.deferred import pd
from binstan.reading.layout.roles import Layout
from binstan.tables.numbers import Ints
from binstan.tables.table import Cells, Table


class Respondents(NamedTuple):
    frame: pd.DataFrame  # Every column. Those of a file are text, as it has them.
    inputs: Mapping[str, Table | Cells]
    # For an input's name: the positions of its respondents in `frame`, and their rows of its table.
    places: Callable[[str], tuple[Ints, Ints]]


def frame_of(source: Any, layout: Layout) -> tuple[pd.DataFrame, Ints]:
    """The user's rows, and where those of the layout lie among them."""
    grid = layout.request.grid
    if isinstance(source, pd.DataFrame | pd.Series):
        return pd.DataFrame(source), layout.rows - grid.names
    cells = [np.array(x.texts, dtype=object)[x.codes[layout.rows]] for x in grid.columns]
    names = [layout.header.name(i) or f"column {i + 1}" for i in range(len(cells))]
    return pd.DataFrame(np.column_stack(cells), columns=names), np.arange(len(layout.rows))
