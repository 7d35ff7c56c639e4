"""What a worker does: fit the tables that it is sent. Only small, flat values travel."""

import io
import tempfile
import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from pydantic_core import from_json, to_json

from binstan.api import fit_input
from binstan.batches.options import SetOptions
from binstan.common.arrays import Array
from binstan.common.errors import FitError, InputError, OptionError, SetupError, did_you_mean
from binstan.common.options import FitOptions
from binstan.common.spelling import as_flags, option
from binstan.engine import progress, sharing_processes
from binstan.models.base import Input
from binstan.models.curve.borrowed import pooled_scores
from binstan.results.across import DRAWS, Outline, chosen
from binstan.results.estimates import COLUMNS, Estimate
from binstan.results.fit import FitResult
from binstan.tables import Cells, Table

CHUNK_SECONDS = 0.5  # about the most work that an interruption loses


class FitSettings(NamedTuple):
    options: FitOptions
    sources: dict[str, str] | None  # of the user's own Stan program
    together: SetOptions


class Job(NamedTuple):
    id: str  # a hash of all that decides the result
    key: str
    table: bytes
    covariates: bytes | None
    model: FitSettings
    draws_at: str | None = None

    def outcome(self) -> "Outcome":
        data, of_set = decode(self.table, self.covariates), None
        if isinstance(data, Table) and "of_set" in data.borrowed:
            borrowed = dict(data.borrowed)
            of_set, data = borrowed.pop("of_set"), replace(data, borrowed=borrowed)
        fit = fit_input(data, *self.model[:2])
        saved = _saved(fit) if self.draws_at else None
        return Outcome(packed(_rows(fit)), draws=saved, arrays=_arrays(fit, self.model, of_set))


class Outcome(NamedTuple):
    rows: bytes  # compressed JSON; see `rows_of`
    settled: bool = True  # whether another try would give the same
    draws: dict[str, bytes] | None = None  # the files of a saved fit
    wrong_option: str = ""  # which no table could be fitted with
    arrays: bytes = b""  # for what is asked of the tables together; see `arrays_of`

    @classmethod
    def failure(cls, key: str, reason: str, settled: bool = False) -> "Outcome":
        return cls(packed([failed_row(key, reason)]), settled)


class Work(Protocol):
    """What a worker can be sent."""

    @property
    def id(self) -> str: ...

    @property
    def key(self) -> str: ...

    def outcome(self) -> Outcome: ...


def failed_row(key: str, reason: str) -> list[Any]:
    # The row has the table's name already.
    reason = " ".join(reason.removeprefix(f"{key}: ").split())
    return [key, "", *[float("nan")] * len(COLUMNS), "failed", "", reason[:1].upper() + reason[1:]]


def rows_of(content: bytes) -> list[list[Any]]:
    """A fit's own rows, each followed by the method and a message."""
    return list(from_json(zlib.decompress(content)))


def arrays_of(content: bytes) -> Mapping[str, Array]:
    return np.load(io.BytesIO(zlib.decompress(content))) if content else {}


def packed(rows: list[list[Any]]) -> bytes:
    return zlib.compress(to_json(rows, inf_nan_mode="constants", fallback=float), 1)


def encode(data: Input) -> tuple[bytes, bytes | None]:
    if isinstance(data, Cells):
        return to_json(data.table.to_dict()), data.covariates.to_parquet()
    return to_json(data.to_dict()), None


def decode(table: bytes, covariates: bytes | None) -> Input:
    found = Table.from_dict(from_json(table))
    return found if covariates is None else Cells(pd.read_parquet(io.BytesIO(covariates)), found)


@sharing_processes()
def fit_chunk(jobs: Sequence[Work]) -> list[Outcome]:
    """The outcomes of the first jobs: as many as fit in the time, and at least one."""
    outcomes, deadline = [], time.monotonic() + CHUNK_SECONDS
    for job in jobs:
        outcomes.append(outcome_of(job))
        if time.monotonic() > deadline:
            break
    return outcomes


@progress.hidden()
@as_flags()  # so that a summary is the same, from Python or the command
def outcome_of(job: Work) -> Outcome:
    try:
        return job.outcome()
    except (OSError, SetupError):
        raise  # the machine's fault, which every other table would meet too
    except OptionError as error:
        return Outcome.failure(job.key, str(error))._replace(wrong_option=str(error))
    except InputError as error:
        return Outcome.failure(job.key, str(error), settled=True)
    except FitError as error:  # perhaps a timeout, a full disk or a kill
        return Outcome.failure(job.key, str(error))
    except Exception as error:
        return Outcome.failure(job.key, f"Unexpected {type(error).__name__}: {error}")


def _rows(fit: FitResult) -> list[list[Any]]:
    why = "" if fit.status in ("ok", "predicted") else fit.notes[0]
    why = " ".join(filter(None, [why, fit.table.borrowed.get("remark")]))

    def message(estimate: Estimate) -> str:
        notes = [note.text for note in fit.open_bin_notes if estimate.quantity in note.quantities]
        return " ".join(filter(None, [why, *notes, estimate.caveat]))

    return [
        [*row, fit.run.method, message(estimate)]
        for row, (_, estimate) in zip(fit.rows(), fit.grouped_estimates, strict=True)
    ]


def _arrays(fit: FitResult, model: FitSettings, of_set: dict[str, Any] | None) -> bytes:
    asked, found = model.together, dict[str, Any]()
    drawn = {x.quantity: x.draws for x in fit.default_estimates} if asked.rank else {}
    for name in asked.rank:
        if name not in drawn:
            raise OptionError(
                f"{option('rank', name)} is no row of the summary.{did_you_mean(name, drawn)} Ask "
                f"for that quantity too, or rank one of {', '.join(drawn)}."
            )
        found[f"rank {name}"] = drawn[name].ravel()[chosen(fit)]
    if asked.needs_outlines and fit.status != "predicted":
        found |= (outline := Outline.of(fit))._asdict()
        lent = of_set or fit.table.borrowed
        if asked.is_of_whole_set and "shares" in lent:
            pooled = outline.pooled(*pooled_scores(fit.table, lent, model.options, DRAWS))
            found |= {f"pooled {name}": x for name, x in pooled._asdict().items()}
            found["is_unconverged"] = bool(lent["problems"])
    if asked.pool and fit.status != "predicted":
        with suppress(InputError, FitError):
            bare, is_pooled = replace(fit.table, borrowed={}), "shares" in fit.table.borrowed
            alone = fit_input(bare, *model[:2]) if is_pooled else fit
            unpooled = {x.quantity: [x.estimate, x.lower, x.upper] for x in alone.default_estimates}
            found["alone"] = [unpooled.get(x.quantity, [np.nan] * 3) for x in fit.default_estimates]
    if not found:
        return b""
    np.savez(file := io.BytesIO(), **found)
    return zlib.compress(file.getvalue(), 1)


def _saved(fit: FitResult) -> dict[str, bytes]:
    from binstan.runs.folder import files_in
    from binstan.runs.saving import save

    with tempfile.TemporaryDirectory(prefix="binstan-") as scratch:
        folder = save(fit, Path(scratch, "fit"), pictures=False)
        return {name: (folder / name).read_bytes() for name in files_in(folder)}
