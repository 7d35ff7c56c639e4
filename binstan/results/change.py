"""What differs between two fits: each quantity's difference and ratio."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.options import ReportOptions, validated
from binstan.common.spelling import option
from binstan.results.estimates import COLUMNS, Estimate
from binstan.results.fit import NO_DISTRIBUTION, FitResult
from binstan.results.result import STATUSES, SUMMARY_COLUMNS
from binstan.results.unseen import Pairing, share_unseen
from binstan.tables import Table

CHANGE_COLUMNS = [*SUMMARY_COLUMNS, "prob_rise", "name", "message"]
LEVELS = [k / 20 for k in range(1, 20)]  # of the quantiles that a plot shows


@dataclass(frozen=True)
class Change:
    """It keeps no draws, so that thousands of them fit in memory."""

    key: str
    status: str
    message: str  # why the status is not ok
    estimates: tuple[tuple[Estimate, float], ...] = ()  # each with the probability of a rise
    table: Table | None = None  # the second
    by_quantile: Array | None = None  # at LEVELS: the lower end, the estimate and the upper end
    is_relative: bool = False  # whether those are ratios, and not differences
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, key: str, first: FitResult, second: FitResult, options: ReportOptions, factor: float
    ) -> Self:
        """`factor` multiplies the first fit's values."""
        _require_comparable(first, second, factor)
        pair = Pairing(first, second) if share_unseen(first, second) else lambda a, b: (a, b)

        def pairs(asked: ReportOptions, usual: bool) -> dict[str, tuple[Estimate, Estimate]]:
            before, after = _sides(first, second, asked, factor, usual)
            return {name: pair(before[name], b) for name, b in after.items() if name in before}

        estimates = [
            (replace(found, quantity=row, draws=np.empty(0)), float(b > a))
            for name, (a, b) in pairs(options, True).items()
            for row, found in [(name, b - a), (f"{name}_ratio", b / a)]
        ]
        levels = validated(ReportOptions, {"quantile": LEVELS, "prob": options.prob})
        quantiles = pairs(levels, False).values()
        is_relative = all(x.lower > 0 for both in quantiles for x in both)
        curve = [b / a if is_relative else b - a for a, b in quantiles]
        fits = {"First": first, "Second": second}
        faults = [f"{side}: {fit.notes[0]}" for side, fit in fits.items() if fit.status != "ok"]
        notes = [f"{side}: {x.text}" for side, fit in fits.items() for x in fit.open_bin_notes]
        return cls(
            key,
            min(first.status, second.status, key=list(STATUSES).index),
            " ".join(faults),
            tuple(estimates),
            second.table,
            np.array([[x.lower, x.estimate, x.upper] for x in curve]),
            is_relative,
            tuple(notes),
        )

    @property
    def title(self) -> str:
        return self.table.title if self.table else ""

    def rows(self) -> list[list[Any]]:
        found = [(x.quantity, [getattr(x, name) for name in COLUMNS], p) for x, p in self.estimates]
        return [
            [self.key, quantity, *numbers, self.status, rise, self.title, self.message]
            for quantity, numbers, rise in found or [("", [np.nan] * len(COLUMNS), np.nan)]
        ]


def _sides(
    first: FitResult, second: FitResult, options: ReportOptions, factor: float, usual: bool
) -> list[dict[str, Estimate]]:
    """They are two samples even where their counts, and so their draws, are the same."""
    return [
        {
            x.quantity: replace(x, source=f"{side} {x.source}")
            for x in fit.reported(options, by, usual)
        }
        for side, fit, by in [("first", first, factor), ("second", second, 1.0)]
    ]


def _require_comparable(first: FitResult, second: FitResult, factor: float) -> None:
    if first.distribution is None or second.distribution is None:
        raise InputError(NO_DISTRIBUTION)
    if factor != 1 and first.distribution.discrete:
        raise InputError(f"{option('scale_first')} is for measurements, and these are counts.")
    units = first.table.unit, second.table.unit
    if all(units) and units[0] != units[1] and factor == 1:
        raise InputError(
            f"The first table is in {units[0]} and the second in {units[1]}. Convert the first "
            f"with {option('scale_first')}."
        )
