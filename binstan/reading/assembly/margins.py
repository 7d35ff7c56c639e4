"""Margins of error as standard errors."""

from statistics import NormalDist

import numpy as np

from binstan.reading.labels.headings import LEVEL, says, without_level
from binstan.reading.layout.roles import Layout
from binstan.tables.numbers import Floats


def level(layout: Layout, heading: str) -> float | None:
    """A margin's confidence level; None for a standard error. The US Census Bureau's is 90%."""
    if not says(heading, "margin"):
        return None
    stated = [x for x in LEVEL.finditer(layout.notes()) if says(x[0], "confidence")]
    match = LEVEL.search(heading) or next(iter(stated), None)
    return layout.request.options.margin_level or (float(match[1]) / 100 if match else 0.9)


def is_relative(layout: Layout, heading: str, column: int | None) -> bool:
    """Whether the cells are percentages of the number that they belong to."""
    cells = [] if column is None else layout.request.grid.columns[column].distinct(layout.rows[:50])
    owners = (x for x in layout.counts if x.margin and x.margin.column == column)
    if any(x.measure == "percentages" for x in owners):  # whose margins are in points
        return says(heading, "relative")
    return says(without_level(heading), "percent", "relative") or any("%" in x for x in cells)


def standard_errors(
    layout: Layout, heading: str, column: int | None, cells: Floats, estimates: Floats | float
) -> Floats:
    if is_relative(layout, heading, column):
        cells = cells * np.abs(estimates) / 100
    coverage = level(layout, heading)
    return cells / NormalDist().inv_cdf((1 + coverage) / 2) if coverage else cells


def source(layout: Layout) -> str:
    """How the margins of the counts were understood, as the end of a sentence."""
    column, heading = next(x.margin for x in layout.counts if x.margin)
    coverage = level(layout, heading)
    what = f"the margins of error at {100 * coverage:g}%" if coverage else "the standard errors"
    return what + ", in percent of each count" * is_relative(layout, heading, column)
