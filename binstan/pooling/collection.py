"""The tables of a pool as one run of cells, on the scale that they share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from binstan.common.arrays import Array
from binstan.common.errors import InputError, OptionError
from binstan.common.options import ModelOptions
from binstan.models.curve.borrowed import Frame
from binstan.models.curve.knots import PSEUDOCOUNT, normal_scores
from binstan.models.curve.links import Link
from binstan.pooling.usual import blank, require_own_counts, usual_of
from binstan.tables import Table

MOST_KNOTS = 32


@dataclass(frozen=True, eq=False)
class Collection:
    frame: Frame
    usual: Table  # the sum of the tables with the commonest rows
    link: Link
    centre: float  # of the whole set, on the scale of the link; the edges are measured from it,
    unit: float  # and in units of the set's spread
    keys: list[str]
    first_cell: Array  # of each table, and one past the last
    counts: Array
    edges: Array  # between each table's cells

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls, tables: Callable[[], Iterable[Table]], absent: list[str], options: ModelOptions
    ) -> tuple[Self, dict[str, str]]:
        """Return the collection, and why each table that it lacks was left out.

        Args:
            tables: Goes through the tables with counts, as often as it is called.
            absent: The keys of the tables without counts.
            options: How the tables are read.
        """
        usual, frame = usual_of(tables(), options)
        whole = frame.layout(usual, options)
        g = whole.link(whole.knots)
        unit = float(np.ptp(g) / max(np.ptp(whole.z), 0.5)) or 1.0
        centre = g[whole.middle] - unit * whole.z[whole.middle]
        scores = rough_scores(whole.counts)
        found, left_out = {}, {}
        for table in chain(tables(), (blank(usual, key) for key in absent)):
            try:
                require_own_counts(table)
                layout = frame.layout(table, options)
            except OptionError:
                raise
            except InputError as error:
                left_out[table.name] = str(error)
                continue
            edges = _apart((whole.link(layout.bounds[1:-1]) - centre) / unit, scores)
            found[table.name] = layout.counts, edges
        counts, edges = map(np.concatenate, zip(*found.values(), strict=True))
        first = np.cumsum([0, *(len(x) for x, _ in found.values())])
        return cls(frame, usual, whole.link, centre, unit, [*found], first, counts, edges), left_out

    @property
    def sizes(self) -> Array:
        """Of the tables' samples."""
        return np.add.reduceat(self.counts, self.first_cell[:-1])

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def shows_spread(self) -> bool:
        """One edge shows only the share under it, however many tables have it."""
        return bool(np.diff(self.first_cell).max() > 2)

    def location(self, edge: Array) -> Array:
        """Return the value at this edge as effects have it: its log, unless it may be negative."""
        value = self.link.inverse(self.centre + self.unit * edge) + 0.5 * self.frame.discrete
        return np.log(value.clip(1e-300)) if self.frame.low >= -0.5 * self.frame.discrete else value

    def by_width(self) -> Iterator[tuple[Array, Array, Array]]:
        """Yield the tables with each number of cells, their cells' positions, and their edges."""
        widths = np.diff(self.first_cell)
        for width in np.unique(widths):
            tables = np.flatnonzero(widths == width)
            cells = self.first_cell[tables, None] + np.arange(width)
            yield tables, cells, self.edges[cells[:, :-1] - tables[:, None]]

    @cached_property
    def knots(self) -> Array:
        """The tables' distinct edges, or some quantiles of them if they are many."""
        edges = np.unique(self.edges.round(6))
        if 1 < len(edges) <= MOST_KNOTS:
            return edges
        levels = np.linspace(0, 1, MOST_KNOTS)
        return np.unique([*np.quantile(self.edges, levels).round(2), edges[-1] + 1])

    def stan_data(self, tables: range) -> dict[str, Any]:
        """Return the data of the tables at these positions."""
        first = self.first_cell[tables.start : tables.stop + 1]
        counts = self.counts[first[0] : first[-1]]
        edges = self.edges[first[0] - tables.start : first[-1] - tables.stop]
        first = first - first[0]
        table_of = np.repeat(np.arange(len(tables)), np.diff(first))
        upper = np.arange(len(counts)) - table_of + 1
        lower = upper - 1
        lower[first[:-1]], upper[first[1:] - 1] = len(edges) + 1, len(edges) + 2
        return {
            "T": len(tables),
            "N": len(counts),
            "first_cell": first + 1,
            "counts": counts,
            "lower_edge": lower,
            "upper_edge": upper,
            "table_of": table_of[upper <= len(edges)] + 1,
            "edges": edges,
            "M": len(self.knots),
            "knots": self.knots,
            "knot_of": np.searchsorted(self.knots, edges).clip(1, len(self.knots) - 1),
        }


def rough_scores(counts: Array) -> Array:
    """Return the normal scores of the edges between cells, with a little added to each count."""
    return normal_scores((counts + PSEUDOCOUNT) / (counts + PSEUDOCOUNT).sum(-1, keepdims=True))


def _apart(edges: Array, scores: Array) -> Array:
    """Give a pile some width. One beyond a limit ends as far out as the whole set's scores do."""
    inside = edges[np.isfinite(edges)] if np.isfinite(edges).any() else np.zeros(1)
    edges = edges.clip(min(inside[0] - 0.5, scores[0]), max(inside[-1] + 0.5, scores[-1]))
    return np.asarray(edges + 0.2 * np.cumsum(np.diff(edges, prepend=-np.inf) == 0))
