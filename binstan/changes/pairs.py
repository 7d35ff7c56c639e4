"""A pair of tables as a job: what a worker does with it, and what comes back."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_json

from binstan import api
from binstan.batches.environment import code_hash
from binstan.batches.jobs import Outcome, decode, packed, rows_of
from binstan.common.options import FitOptions, ReportOptions
from binstan.results.change import Change
from binstan.results.estimates import COLUMNS, Estimate
from binstan.results.fit import FitResult
from binstan.runs.manifest import MANIFEST, versions
from binstan.tables import Table


class Unfitted(NamedTuple):
    table: bytes
    covariates: bytes | None
    options: FitOptions
    sources: dict[str, str] | None


FitSource = Unfitted | Path | FitResult  # of a fit; a path is a saved one's folder


class Pair(NamedTuple):
    id: str  # a hash of all that decides the result
    key: str
    first: FitSource
    second: FitSource
    report: ReportOptions
    factor: float
    is_one_area: bool

    @classmethod
    def of(
        cls,
        key: str,
        first: FitSource,
        second: FitSource,
        report: ReportOptions,
        factor: float,
        is_one_area: bool,
    ) -> "Pair":
        inputs = key, _identity(first), _identity(second), report, factor, is_one_area, _SOFTWARE
        digest = hashlib.sha256(to_json(inputs, inf_nan_mode="constants", bytes_mode="hex"))
        return cls(digest.hexdigest()[:32], key, first, second, report, factor, is_one_area)

    def change(self) -> Change:
        fits = _fitted(self.first), _fitted(self.second)
        return Change.of(self.key, *fits, self.report, self.factor, self.is_one_area)

    def outcome(self) -> Outcome:
        found = self.change()
        assert found.table and found.by_quantile is not None
        estimates = [[x.quantity, [getattr(x, n) for n in COLUMNS], p] for x, p in found.estimates]
        rest = (
            found.table.to_dict(),
            found.by_quantile.tolist(),
            found.is_relative,
            found.notes,
            found.open_shares,
            found.open_note,
        )
        return Outcome(packed([[found.status, found.message, estimates, *rest], []]))


def change_of(key: str, outcome: Outcome, prob: float) -> Change:
    row, *is_whole = rows_of(outcome.rows)
    if not is_whole:
        return Change(key, "failed", row[-1])
    status, message, numbers, table, by_quantile, is_relative, notes, *opened = row
    estimates = tuple(
        (Estimate(name, prob=prob, draws=np.empty(0), **dict(zip(COLUMNS, x, strict=True))), rise)
        for name, x, rise in numbers
    )
    rest = Table.from_dict(table), np.array(by_quantile), is_relative, tuple(notes)
    return Change(key, status, message, estimates, *rest, *opened)


def best(result: Any) -> FitResult:
    return result.best if isinstance(result, api.Comparison) else result


def _fitted(origin: FitSource) -> FitResult:
    if isinstance(origin, Unfitted):
        return api.fit_input(decode(*origin[:2]), *origin[2:])
    return best(api.load(origin)) if isinstance(origin, Path) else origin


def _identity(origin: FitSource) -> object:
    if isinstance(origin, Path):
        return (origin / MANIFEST).read_bytes()
    return origin if isinstance(origin, Unfitted) else origin.source


_SOFTWARE = versions(""), code_hash()
