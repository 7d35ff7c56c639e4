"""Published means, as stan/curve/known.stan takes them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from binstan.arrays import Array
from binstan.bins import Bins
from binstan.distributions.piecewise import normal_tilt, two_points
from binstan.errors import InputError
from binstan.models.curve.cells import Cells
from binstan.spelling import option
from binstan.tables import Table

SLACK = 0.03  # of the table's typical size: room for rounding, and for losses in the bottom bin


@dataclass
class Known:
    """Figures, each a weighted average of the cells' means."""

    cells: Cells
    bins: Bins
    figures: list[tuple[float, float, float]] = field(default_factory=list)  # value, se, unit
    shares: list[Array] = field(default_factory=list)  # zeros stand for each draw's own
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, table: Table, bins: Bins, cells: Cells, first: Array, last: Array) -> "Known":
        """`first` and `last` are the cells that each bin holds."""
        known, size = cls(cells, bins), len(cells.pilot)
        least, most = known._attainable()
        observed = np.bincount(first, bins.counts, size) / bins.n
        if table.bin_means is not None:
            if bins.overlap:
                raise InputError(f"{option('bin_means')} needs bins that do not overlap.")
            given = np.where(bins.counts > 0, known._checked(table.bin_means[bins.rows]), 0)
            means = np.bincount(first, given * bins.counts, size) / bins.n / observed
            for k in np.flatnonzero(np.isfinite(means) & (least < most)):
                least[k] = most[k] = np.clip(means[k], least[k], most[k])
                width = np.ptp(cells.bounds[k])
                known._add(most[k], 0, np.eye(size)[k], min(width, known._size + abs(most[k])))
        if table.mean is None:
            return known
        known._require_possible(table.mean, table.mean_se or 0)
        known._add(table.mean, table.mean_se or 0, np.zeros(size), known._size)
        held = observed > 0
        if table.mean_se is None and (first == last).all() and (least < most)[held].any():
            # A published mean comes from the same answers as the counts, so it is also the mean at
            # the observed shares, but for the chance of where those answers lie in their bins.
            widths = np.nan_to_num(most - least, posinf=0)[held]
            se = np.sqrt(observed[held] @ widths**2 / 12 / bins.n)
            low, high = observed[held] @ least[held], observed[held] @ most[held]
            if low < table.mean < high:
                known._add(table.mean, se, observed, known._size)
            else:
                known.notes.append("The given mean is at the limit of the bins; shares gave way.")
        return known

    def stan_data(self) -> dict[str, Any]:
        cells, inset = self.cells, 0.5 * self.bins.discrete
        held = cells.bounds[cells.cell] + [inset, -inset]
        is_open = np.isinf(cells.own[:, 0])
        own_means = np.where(is_open, cells.own[:, 1], cells.own.mean(1))
        return {
            "J": len(self.figures),
            "known": self.figures,
            "known_shares": self.shares,
            "segments": np.column_stack([cells.parts, *two_points(normal_tilt(cells.grid)), held]),
            "own_cells": np.column_stack([own_means, is_open]),
        }

    @property
    def _size(self) -> float:
        moments = self.bins.moments
        return max(abs(moments.center), moments.spread)

    def _add(self, value: float, se: float, shares: Array, unit: float) -> None:
        self.figures.append((float(value), float(se), float(unit)))
        self.shares.append(shares)

    def _attainable(self) -> tuple[Array, Array]:
        """The range of each cell's mean. Its first and last segments keep it off its ends."""
        cells, inset = self.cells, 0.5 * self.bins.discrete
        least, most = np.add(cells.bounds, [inset, -inset]).T.copy()
        is_open = np.isinf(cells.own[:, 0])
        least[cells.size :] = np.where(is_open, -np.inf, cells.own.mean(1))
        most[cells.size :] = np.where(is_open, cells.own[:, 1], cells.own.mean(1))
        widths = np.nan_to_num(most - least, posinf=0)[: cells.size]
        ends = cells.first_segment
        least[: cells.size] += 0.75 * cells.parts[ends[:-1]] * widths
        most[: cells.size] -= 0.75 * cells.parts[ends[1:] - 1] * widths
        return least, most

    def _checked(self, means: Array) -> Array:
        bins = self.bins
        lower, upper = (bounds[:-1] for bounds in bins.stan_bounds())
        for k in np.flatnonzero(((means < lower) | (means > upper)) & (bins.counts > 0)):
            excess = max(lower[k] - means[k], means[k] - upper[k])
            has_losses = k == 0 and means[k] < lower[k]
            room = self._size * bins.n / bins.counts[k] if has_losses else abs(means[k])
            if excess > SLACK * room:
                raise InputError(
                    f"{option('bin_means')}: the mean of {bins.labels[k]!r} is {means[k]:,.6g}, "
                    "outside that bin. Check the column and its units: means, not totals."
                )
            self.notes.append(
                f"The mean of {bins.labels[k]!r} lies just outside it, and was moved in."
            )
        return means

    def _require_possible(self, mean: float, se: float) -> None:
        held = self.bins.taken(np.flatnonzero(self.bins.counts > 0))
        least, most = (np.average(x[:-1], weights=held.counts) for x in held.stan_bounds())
        if max(least - mean, mean - most) > SLACK * self._size + 3 * se:
            allowed = f"between {least:,.6g} and {most:,.6g}"
            allowed = f"at least {least:,.6g}" if most == np.inf else allowed
            raise InputError(
                f"{option('mean', mean)} is impossible: by the bins it is {allowed}. "
                "Check its units, and that it belongs to this table."
            )
