"""A batch from start to end: read, fit what is missing, write the summary."""

import dataclasses
import itertools
import logging
import math
import os
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq
from pydantic_core import from_json

from binstan import engine, report
from binstan.api.fitting import source_of
from binstan.batches.dispatch import dispatch
from binstan.batches.folder import DRAWS, REPORT, TABLES, BatchFolder, claim
from binstan.batches.jobs import Job, arrays_of, failed_row, rows_of
from binstan.batches.journal import Journal, open_journal
from binstan.batches.parts import Part, Unreadable, naming
from binstan.batches.spec import Plan
from binstan.batches.storing import store_tables
from binstan.batches.summary import STATUS, write_summary
from binstan.batches.together import ALL, Together, row_of
from binstan.batches.wide import with_names
from binstan.batches.workers import Workers
from binstan.common.arrays import Array
from binstan.common.errors import InputError, SetupError
from binstan.common.spelling import option
from binstan.common.text import terminal_text
from binstan.engine import progress
from binstan.models.choice import programs_of
from binstan.results.result import STATUSES, option_words
from binstan.runs.manifest import FORMAT_VERSION, read_manifest

log = logging.getLogger("binstan")


def run_plan(plan: Plan, workers: Workers, path: Path, keep: bool) -> pd.DataFrame:
    parts = [Part.of(request) for request in plan.requests]
    try:
        with claim(path) as folder:
            notes = store_tables(plan.requests, parts, folder, workers)
            for note in notes:
                log.info("%s", terminal_text(note))
            run = Batch(parts, folder.staged / TABLES, folder, workers, plan.settings.save_draws)
            stale = folder.stale_draws(run.jobs())
            if stale and not run.save_draws:
                raise InputError(
                    f"{path / DRAWS} holds draws that this run would outdate. Give "
                    f"{option('save_draws', True)} to replace them, move that folder, or choose "
                    f"another {option('out')}."
                )
            tallies = run.complete()
            log.info("%s", _outcome(**tallies))
            if not keep:
                return read_summary(folder.staged)
            for place in folder.stale_draws(run.jobs()) if stale else ():
                folder.discard(place)
            _draw_trends(parts, folder.staged)
            folder.publish(_manifest(plan, parts, workers, path) | tallies | {"notes": notes})
            summary = read_summary(path)
            report.write_batch(with_names(summary, path), read_manifest(path), path / REPORT)
            return summary
    except OSError as error:
        kept = f" Finished tables are kept in {path}: the same command resumes." if keep else ""
        raise SetupError(f"The batch stopped: {error}. Check the free space.{kept}") from error


def read_summary(folder: Path) -> pd.DataFrame:
    with pq.ParquetFile(folder / "summary.parquet") as file:
        return file.read(use_threads=False).to_pandas()


@dataclass(frozen=True)
class Batch:
    """Each pass streams the tables from their file, so memory does not grow with their number."""

    parts: list[Part]
    tables: Path
    folder: BatchFolder
    workers: Workers
    save_draws: bool = False

    def complete(self) -> dict[str, dict[str, int]]:
        """Leaves the summary among the folder's staged files."""
        if self.workers.is_local:
            _compile(self.parts)
        with open_journal(self.folder.journal) as journal:
            self._fit_missing(journal)
            self.workers.close()  # the summary and the report need their memory
            for part in self.parts:
                self._require_usable_options(part, journal)
            is_spec, is_pool = (
                bool(self.parts[0].dataset),
                any("pool" in x.together for x in self.parts),
            )
            return write_summary(self._rows(journal), self.folder.staged, is_spec, is_pool)

    def jobs(self) -> Iterator[Job]:
        return (job for part in self.parts for job in self._of(part) if isinstance(job, Job))

    def _of(self, part: Part) -> Iterator[Job | Unreadable]:
        return part.jobs(self.tables, self.workers.environment(), self.save_draws)

    def _is_done(self, job: Job, journal: Journal) -> bool:
        if not journal.is_settled(job):
            return False
        return not job.draws_at or self.folder.has_draws(job) or bool(_refusal(job, journal))

    def _fit_missing(self, journal: Journal) -> None:
        missing = [not self._is_done(job, journal) for job in self.jobs()]
        count, done = sum(missing), len(missing) - sum(missing)
        log.info("Tables to fit: %s%s.", f"{count:,}", f"; already done: {done:,}" * (done > 0))
        with progress.shown("Fitting"):
            for finished in dispatch(itertools.compress(self.jobs(), missing), count, self.workers):
                for job, outcome in finished:
                    if outcome.wrong_option:
                        self._refuse(job, outcome.wrong_option)
                    if outcome.draws:
                        self.folder.save_draws(job, outcome.draws)
                journal.add(finished)
                done += len(finished)
                progress.report(f"{done:,} of {len(missing):,} tables", done / max(len(missing), 1))

    def _refuse(self, job: Job, reason: str) -> None:
        part = next(part for part in self.parts if part.model_of_tables == job.model)
        with naming(part):
            raise InputError(f"No table can be fitted. {reason}")

    def _require_usable_options(self, part: Part, journal: Journal) -> None:
        """When several tables are all refused in the same words, the fault is in the options."""
        reasons, tables = set(), 0
        for job in self._of(part):
            if isinstance(job, Job):
                reasons.add(_refusal(job, journal))
                tables += 1
            if "" in reasons or len(reasons) > 1:
                return
        if tables > 1:
            with naming(part):
                raise InputError(f"No table can be fitted. {reasons.pop()}")

    def _rows(self, journal: Journal) -> Iterator[list[list[Any]]]:
        return (rows for part in self.parts for rows in self._rows_of(part, journal))

    def _rows_of(self, part: Part, journal: Journal) -> Iterator[list[list[Any]]]:
        def fits() -> Iterator[tuple[str, Mapping[str, Array]]]:
            jobs = (job for job in self._of(part) if isinstance(job, Job))
            return ((job.key, arrays_of(journal.outcome(job).arrays)) for job in jobs)

        def completed(rows: list[list[Any]], alone: Any, title: str) -> list[list[Any]]:
            pairs = itertools.zip_longest(rows, alone, fillvalue=[math.nan] * 3)
            names = part.dataset, part.model, title
            return [[*row, *unpooled, row[2] - unpooled[0], *names] for row, unpooled in pairs]

        together = Together(part.model_of_tables.together, part.fit_options.prob, fits)
        statuses = Counter[str]()
        for job in self._of(part):
            if isinstance(job, Job):
                outcome, title = journal.outcome(job), from_json(job.table).get("title", "")
                rows, arrays = rows_of(outcome.rows), arrays_of(outcome.arrays)
                rows += [[*x, *rows[0][STATUS:-1], ""] for x in together.rows_of(job.key, arrays)]
            else:
                rows, arrays, title = [failed_row(job.key, job.reason)], {}, job.title
            statuses[rows[0][STATUS]] += 1
            if arrays.get("is_unconverged"):  # of the pool behind the measures of the whole set
                statuses["unconverged"] += 1
            yield completed(rows, arrays.get("alone", ()), title)
        if estimates := together.estimates_of_all():
            lacking = statuses.pop("failed", 0) + statuses.pop("predicted", 0)
            status = min(statuses, key=[*STATUSES].index)
            message = f"Tables without a fit are left out: {lacking:,}." * bool(lacking)
            rows = [
                [*row_of(ALL, x), status, "", f"{message} {x.caveat}".strip()] for x in estimates
            ]
            yield completed(rows, (), "")


def _draw_trends(parts: list[Part], folder: Path) -> None:
    for part in (part for part in parts if "pool" in part.together):
        from binstan.plots import canvas, trends

        summary = read_summary(folder)
        if part.dataset:
            summary = summary[
                (summary["dataset"] == part.dataset) & (summary["model"] == part.model)
            ]
        with suppress(trends.NoTimeError):
            figure = trends.of_summary(summary, folder, part.prefix, prob=part.fit_options.prob)
            (folder / f"{part.prefix}trend.png").write_bytes(canvas.png(figure))


def _refusal(job: Job, journal: Journal) -> str:
    """Why the fit would not take this table; empty if it did."""
    outcome = journal.outcome(job)
    row = rows_of(outcome.rows)[0]
    return str(row[-1]) if outcome.settled and row[STATUS] == "failed" else ""


def _compile(parts: list[Part]) -> None:
    """Before any fit, so that a mistake in a Stan file stops the batch at once."""
    programs = set()
    for part in parts:
        options, sources, _ = part.model_of_tables
        with naming(part):
            if source := source_of(options, sources):
                source.compiled()
            else:
                programs.update(programs_of(options))
    engine.precompile(programs)


def _outcome(counts: dict[str, int], methods: dict[str, int]) -> str:
    statuses = ", ".join(f"{number:,} {status}" for status, number in counts.items())
    ran = ", ".join(f"{number:,} by {method}" for method, number in methods.items())
    return f"Done: {statuses}{f' ({ran})' if ran else ''}."


def _manifest(plan: Plan, parts: list[Part], workers: Workers, path: Path) -> dict[str, Any]:
    first, command = parts[0], None
    files = plan.source if isinstance(plan.source, list | tuple) else [plan.source]
    if all(isinstance(x, str | os.PathLike) for x in files):
        given = dict(plan.given)
        verb = "joint" if given.pop("two_way", False) else "batch"
        words = [word for item in given.items() for word in option_words(*item)]
        command = shlex.join(["binstan", verb, *map(str, files), *words, "--out", str(path)])
    shared = {
        name: value
        for name, value in first.options.items()
        if all(part.options.get(name) == value for part in parts)
    }
    return {
        "format": "binstan",
        "format_version": FORMAT_VERSION,
        "kind": "batch",
        "command": command,
        "seed": first.fit_options.seed,
        "prob": first.fit_options.prob,
        "options": shared,
        "versions": workers.environment(),
        "parts": [dataclasses.asdict(part) for part in parts],
    }
