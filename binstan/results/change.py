"""What differs between two fits: each quantity's difference and ratio."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.options import ReportOptions, validated
from binstan.common.spelling import option
from binstan.results.estimates import COLUMNS, Estimate
from binstan.results.fit import NO_DISTRIBUTION, FitResult
from binstan.results.result import STATUSES, SUMMARY_COLUMNS
from binstan.results.unseen import Pairing, can_share_unseen
from binstan.tables import Table

CHANGE_COLUMNS = [*SUMMARY_COLUMNS, "prob_rise", "name", "message", "open_bin"]
TEXT_COLUMNS = ["group", "quantity", "status", "name", "message"]
LEANS = 0.05  # of a quantity, from open bins: its change then gets a note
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
    open_shares: dict[str, float] = field(default_factory=dict)  # the greater of the two sides'
    open_note: str = ""  # what is assumed of the open bins, if some quantity leans on them

    @classmethod
    def of(
        cls,
        key: str,
        first: FitResult,
        second: FitResult,
        options: ReportOptions,
        factor: float,
        is_one_area: bool,
    ) -> Self:
        """`factor` multiplies the first fit's values."""
        _require_comparable(first, second, factor)
        can_share = can_share_unseen(first, second)
        pair = Pairing(first, second) if is_one_area and can_share else lambda a, b: (a, b)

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
        before, after = first.open_shares_of(options, factor), second.open_shares_of(options)
        shares = {name: max(before.get(name, 0), after.get(name, 0)) for name in before | after}
        leans = max(shares.values(), default=0) >= LEANS
        return cls(
            key,
            min(first.status, second.status, key=list(STATUSES).index),
            " ".join(faults),
            tuple(estimates),
            second.table,
            np.array([[x.lower, x.estimate, x.upper] for x in curve]),
            is_relative,
            tuple(notes),
            shares,
            _assumption(is_one_area, can_share) if leans else "",
        )

    @property
    def title(self) -> str:
        return self.table.title if self.table else ""

    def rows(self) -> list[list[Any]]:
        found = [(x.quantity, [getattr(x, name) for name in COLUMNS], p) for x, p in self.estimates]
        rows = []
        for quantity, numbers, rise in found or [("", [np.nan] * len(COLUMNS), np.nan)]:
            share = self.open_shares.get(quantity.removesuffix("_ratio"), np.nan)
            message = f"{self.message} {self.open_note * (share >= LEANS)}".strip()
            rows.append(
                [self.key, quantity, *numbers, self.status, rise, self.title, message, share]
            )
        return rows


def _assumption(is_one_area: bool, can_share: bool) -> str:
    if not can_share:
        return (
            "Neither table shows the inside of its open bins. Each side's are estimated apart: two "
            "sides can share their shape only with the same bins, the default model and no "
            "published figures."
        )
    if is_one_area:
        return (
            "Neither table shows the inside of its open bins. They are taken to have nearly one "
            "shape, as for one area at two times, so a change inside them would be missed. To drop "
            f"that assumption, give {option('areas', 'different')}."
        )
    return (
        "Neither table shows the inside of its open bins. They are free to differ, as for two "
        f"areas or groups. If they are one area at two times, give {option('areas', 'same')}."
    )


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
