"""The codes and conventions of agencies. Each agency is a data file in this folder."""

import re

from binstan.reading import effect
from binstan.reading.agencies.variables import with_labels
from binstan.reading.grid import Grid
from binstan.reading.options import ReadOptions
from binstan.reading.words import AGENCIES


def translate(grid: Grid, options: ReadOptions) -> tuple[Grid, ReadOptions, dict[str, str]]:
    """Return the grid, the options and the words for codes, as the file's agency or tool means."""
    top = {text for column in grid.columns for text in column.distinct(slice(grid.top))}
    codes: dict[str, str] = {}
    for agency in AGENCIES.values():
        if any(map(re.compile(agency["signature"]).fullmatch, top)):
            codes |= agency["codes"]
            if "tables" in agency:
                effect.had("variables")
                grid, unread = with_labels(grid, options, agency)
                codes |= unread
    implied = {k: v for k, v in grid.about.options.items() if not getattr(options, k)}
    return grid, options.model_copy(update=implied), codes
