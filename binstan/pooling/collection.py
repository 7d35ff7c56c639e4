"""The tables of a pool as arrays, on the scale that they share."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from binstan.common.arrays import Array
from binstan.common.errors import InputError, OptionError
from binstan.common.options import ModelOptions
from binstan.common.spelling import option
from binstan.models.curve import CurveModel, knots
from binstan.models.curve.frame import Frame
from binstan.models.curve.pieces import CellLayout
from binstan.models.curve.stan_input import BEYOND
from binstan.models.curve.support import Support, support_of
from binstan.models.readings import sole_reading
from binstan.tables import Table

MOST_HEAPS = 64
LEAST_SHARE = 0.01  # a thinner cell's heap has the prior of one this large
NOBODY = 1e-6  # the sample size of a table that is only predicted
SCALE_SDS = (1.0, 0.3, 0.5, 0.7)  # of location (in the values' own spread), level, shape and odds
TAIL_DEGREES, WISHART_EXCESS = 4.0, 4.0


class CellScheme(NamedTuple):
    """The cells of the tables that have the same rows."""

    names: list[str]  # by which tables share a cell's heap
    edges: Array  # (ways, cells + 1), as in stan/models/pool.stan
    piles: Array
    data: dict[str, Any]  # of the curve's own program
    cell_of_row: Array | None  # None where the cells depend on the counts

    @classmethod
    def of(cls, table: Table, frame: Frame, options: ModelOptions) -> Self:
        bare = replace(table, mean=None, mean_se=None, bin_means=None, known=())
        bare = replace(bare, borrowed={"frame": frame.to_dict()})
        setup = CurveModel.of(bare, options.model_copy(update={"independent": []})).setup
        assert setup
        layout, data = setup.layout, setup.data
        rows, at, (first, last) = layout.rows, data["first_piece"] - 1, layout.held
        names = [f"{a:g} to {b:g}" for a, b in zip(layout.bounds, layout.bounds[1:], strict=False)]
        cell_of_row = None
        if rows.is_partition and len(rows) < knots.FEW_CELLS and len(rows) == len(table.counts):
            cell_of_row = first[np.argsort(rows.rows)] if (first == last).all() else None
            for cell, label in zip(first, rows.labels, strict=True):
                names[cell] = label  # as published, whatever the prices
        edges = data["edges"][:, at] + frame.link(layout.knots[layout.middle])
        return cls(names, edges, data["piles"][at], data, cell_of_row)


@dataclass(frozen=True, eq=False)
class Collection:
    frame: Frame
    usual: Table  # the sum of the tables with the commonest rows
    keys: list[str]
    counts: Array  # (tables, cells), padded with zeros
    scheme: Array  # of each table
    cells: Array  # of each scheme, as are the next three
    edges: Array
    piles: Array
    heap_of: Array
    heaps: list[str]
    usual_share: Array
    constants: dict[str, Any]

    @classmethod
    def of(
        cls, tables: Callable[[], Iterable[Table]], absent: list[str], options: ModelOptions
    ) -> tuple[Self, dict[str, str]]:
        """`absent` are the keys of tables without counts. Also gives those left out, and why."""
        usual, layout = _usual(tables(), options)
        frame, keys, left_out = Frame.of(layout), [], {}
        schemes: list[CellScheme] = []
        known: dict[bytes, int] = {}
        found: list[tuple[int, Array]] = []
        for some in (tables(), (blank(usual, key) for key in absent)):
            for table in some:
                try:
                    _require_own_counts(table)
                    if (at := known.get(_rows(table))) is None:
                        schemes.append(CellScheme.of(table, frame, options))
                        at, counts = len(schemes) - 1, schemes[-1].data["counts"]
                        known |= {} if schemes[-1].cell_of_row is None else {_rows(table): at}
                        schemes[-1] = schemes[-1]._replace(data={} if at else schemes[-1].data)
                    else:
                        size = len(schemes[at].names)
                        counts = np.bincount(schemes[at].cell_of_row, table.sample_counts(), size)  # type: ignore[arg-type]
                    keys.append(table.name)
                    found.append((at, counts))
                except OptionError:
                    raise
                except InputError as error:
                    left_out[table.name] = str(error)
        scheme, size = np.array([at for at, _ in found]), max(len(x.names) for x in schemes)
        counts = np.array([_padded(x, size, "constant") for _, x in found])
        heaps, usual_share, heap_of = _shared_cells(schemes, scheme, counts)
        edges = np.array([_padded(x.edges.T, size + 1, "edge").T for x in schemes])
        piles = np.array([_padded(x.piles, size + 1, "edge") for x in schemes])
        cells = np.array([len(x.names) for x in schemes])
        rest = heap_of, heaps, usual_share, _constants(schemes[0].data, layout)
        return cls(frame, usual, keys, counts, scheme, cells, edges, piles, *rest), left_out

    def rough_theta(self) -> Array:
        """Each table's location and their usual level, from the cells' midpoints."""
        mean, sd = (self.constants[f"intercept_{x}"] for x in ("mean", "sd"))
        edges = self.edges[:, 0].copy()
        for of_table in edges:  # an end cell reaches the values' own spread beyond its edge
            inner = of_table[np.abs(of_table) < BEYOND / 2]
            of_table[:] = of_table.clip(inner[0] - sd[0] / 2, inner[-1] + sd[0] / 2)
        middles, widths = (
            (edges[:, 1:] + edges[:, :-1])[self.scheme] / 2,
            np.diff(edges)[self.scheme],
        )
        shares = self.counts / self.counts.sum(1, keepdims=True)
        location = (shares * middles).sum(1)
        variance = (shares * ((middles - location[:, None]) ** 2 + widths**2 / 12)).sum(1)
        rest = np.tile([np.log(np.median(variance)) / 2, *mean[2:]], (len(location), 1))
        return np.column_stack([location, rest])

    def stan_data(self, some: slice = slice(None)) -> dict[str, Any]:
        """Of some tables, with no effects but their own."""
        scheme = self.scheme[some]
        return self.constants | {
            "T": len(scheme),
            "K": self.counts.shape[1],
            "cells": self.cells[scheme],
            "counts": self.counts[some],
            "H": self.edges.shape[1],
            "edges": self.edges[scheme].clip(-BEYOND, BEYOND),
            "A": self.piles.shape[2],
            "piles": self.piles[scheme],
            "C": len(self.heaps),
            "usual_share": self.usual_share,
            "heap_of": self.heap_of[scheme] + 1,
            "P": 0,
            "X": np.empty((0, len(scheme))),
            "B": 1,
            "batch": np.ones(len(scheme), int),
        }


def blank(usual: Table, key: str, title: str = "") -> Table:
    """Stands for a table whose counts are not known."""
    return replace(usual, name=key, title=title, n=NOBODY)


def _rows(table: Table) -> bytes:
    return table.lower.tobytes() + table.upper.tobytes()


def _require_own_counts(table: Table) -> None:
    if table.parts or table.measure == "groups":
        raise InputError("It has no bins of its own.")


def _usual(tables: Iterable[Table], options: ModelOptions) -> tuple[Table, CellLayout]:
    """The tables with the commonest rows as one, laid out between the widest limits of any."""
    sums: dict[bytes, Table] = {}
    times, faults = Counter[bytes](), []
    for table in tables:
        try:
            _require_own_counts(table)
            before = sums.get(_rows(table), replace(table, counts=0 * table.counts))
            sums[_rows(table)] = replace(before, counts=before.counts + table.sample_counts())
            times[_rows(table)] += 1
        except InputError as error:
            faults.append(error)
    supports: dict[bytes, Support] = {}
    for rows, table in sums.items():
        fields = "lower", "upper", "counts", "labels", "name", "unit", "variable", "first", "last"
        plain: dict[str, Any] = {name: getattr(table, name) for name in (*fields, "closed", "form")}
        sums[rows] = Table(**plain, n=float(table.counts.sum()))
        try:
            supports[rows] = support_of(sums[rows], options, sole_reading(sums[rows], options))
        except OptionError:
            raise
        except InputError as error:
            faults.append(error)
    if not supports:
        raise InputError(f"No table can be pooled. {faults[0] if faults else 'None has counts.'}")
    _require_alike({sums[rows].name: (sums[rows], x) for rows, x in supports.items()})
    usual = sums[max(supports, key=times.__getitem__)]
    signed = any(x.signed for x in supports.values())
    support = support_of(usual, options, sole_reading(usual, options)._replace(signed=signed))
    alike = [x for x in supports.values() if x.is_pile.sum() == support.is_pile.sum()]
    low, high = min(x.low for x in [support, *alike]), max(x.high for x in [support, *alike])
    with np.errstate(all="ignore"):
        return usual, CellLayout.of(
            support._replace(low=low, high=high), support.bins, support.is_pile
        )


def _require_alike(tables: Mapping[str, tuple[Table, Support]]) -> None:
    kinds = {support.bins.discrete: name for name, (_, support) in tables.items()}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True]!r} holds counts and {kinds[False]!r} measurements, which cannot be "
            f"pooled. If they are alike, give {option('discrete', True)} or "
            f"{option('continuous', True)}."
        )
    if len(units := {table.unit: name for name, (table, _) in tables.items() if table.unit}) > 1:
        found = " and ".join(f"{unit} ({name})" for unit, name in units.items())
        raise InputError(f"Tables in {found} cannot be pooled. Bring them to one unit first.")


def _shared_cells(
    schemes: list[CellScheme], scheme: Array, counts: Array
) -> tuple[list[str], Array, Array]:
    """Their names and usual shares, and each scheme's cells' places among them."""
    times, sums = Counter[str](), np.zeros((len(schemes), counts.shape[1]))
    held: dict[str, Array] = {}
    np.add.at(sums, scheme, counts)
    for one, tables, of_scheme in zip(schemes, np.bincount(scheme), sums, strict=True):
        for name, count in zip(one.names, of_scheme, strict=False):
            times[name] += tables
            held[name] = held.get(name, 0) + np.array([count, of_scheme.sum()])
    heaps = [name for name, n in times.most_common(MOST_HEAPS) if n >= min(2, len(scheme))]
    heap_of, places = np.full(sums.shape, len(heaps)), {name: k for k, name in enumerate(heaps)}
    for of_scheme, one in zip(heap_of, schemes, strict=True):
        of_scheme[: len(one.names)] = [places.get(name, len(heaps)) for name in one.names]
    return heaps, np.array([held[x][0] / held[x][1] for x in heaps]).clip(LEAST_SHARE), heap_of


def _constants(curve: dict[str, Any], layout: CellLayout) -> dict[str, Any]:
    """The intercept has one table's prior, but for a location and a level that are left wide."""
    g, size, odds = layout.link(layout.knots), curve["M"], curve["odds_mean"]
    spread = np.ptp(g) / np.ptp(layout.z) if len(g) > 1 else np.exp(curve["level_mean"])
    location = g[layout.middle] - spread * layout.z[layout.middle]
    kept = "M", "mean_curve", "loading", "steepest", "basis", "lumps_mean", "lumps_sd"
    return {name: curve[name] for name in (*kept, "least_lumps")} | {
        "D": 2 + size + len(odds),
        "intercept_mean": np.array([location, np.log(spread), *np.zeros(size), *odds]),
        "intercept_sd": np.array([2 * spread, 1, *np.ones(size), *curve["odds_sd"]]),
        "part": np.repeat([1, 2, 3, 4], [1, 1, size, len(odds)]),
        "scale_sd": np.multiply(SCALE_SDS, [spread, 1, 1, 1]),
        "tail_degrees": TAIL_DEGREES,
        "wishart_degrees": 2 + size + len(odds) + WISHART_EXCESS,
    }


def _padded(x: Array, size: int, mode: Any) -> Array:
    return x if len(x) == size else np.pad(x, [(0, size - len(x))] + [(0, 0)] * (x.ndim - 1), mode)
