"""Repeat a saved run from what its folder holds."""

from pathlib import Path
from typing import Any

from binstan.api.comparing import rank
from binstan.api.fitting import fit_input
from binstan.api.loading import load
from binstan.batches import differences
from binstan.batches.differences import Rerun
from binstan.batches.environment import environment
from binstan.batches.folder import claim, stored_tables
from binstan.batches.options import WorkerOptions
from binstan.batches.parts import Part
from binstan.batches.running import Batch
from binstan.batches.workers import start_workers
from binstan.common.errors import InputError
from binstan.common.text import as_csv
from binstan.models.average import AverageModel
from binstan.results.comparison import ComparisonResult
from binstan.results.fit import FitResult
from binstan.results.result import Result
from binstan.runs.manifest import read_manifest


def repeat(folder: Path, options: WorkerOptions) -> Rerun:
    manifest = read_manifest(folder)
    if not (folder / "summary.csv").is_file():
        raise InputError(f"The saved run in {folder} lacks summary.csv. Restore it, or fit again.")
    if manifest["kind"] == "batch":
        summary, inputs, versions = _batch(folder, manifest, options)
    else:
        summary, inputs, versions = _single(load(folder), manifest)
    results = differences.in_results((folder / "summary.csv").read_bytes(), summary)
    return Rerun(results, list(dict.fromkeys(inputs)), list(dict.fromkeys(versions)))


def _batch(
    folder: Path, manifest: dict[str, Any], options: WorkerOptions
) -> tuple[bytes, list[str], list[str]]:
    tables = stored_tables(folder, manifest)
    parts, inputs = [Part(**part) for part in manifest["parts"]], []
    for part in parts:
        for file in [part.input, *part.input.get("others", ())]:
            inputs += differences.in_file(file["path"], file["sha256"])
        if part.stan_path and part.sources:
            inputs += differences.in_program(part.stan_path, part.sources)
    with start_workers(options) as workers, claim(workers.scratch / "batch") as scratch:
        Batch(parts, tables, scratch, workers).complete()
        versions = differences.in_versions(manifest["versions"], workers.environment())
        return (scratch.staged / "summary.csv").read_bytes(), inputs, versions


def _single(saved: Result, manifest: dict[str, Any]) -> tuple[bytes, list[str], list[str]]:
    inputs = differences.in_file(saved.origin.path, saved.origin.sha256)
    versions = differences.in_versions(manifest["versions"], environment())

    def again(fit: FitResult) -> FitResult:
        if fit.model.name == AverageModel.name:
            raise InputError("An average of families has no run of its own. Rerun its comparison.")
        sources = fit.run.sources
        if fit.options.stan:
            inputs.extend(differences.in_program(fit.options.stan, sources))
        new = fit_input(fit.data, fit.options, sources)
        versions.extend(
            f"binstan's Stan file {name} has changed."
            for name, text in new.run.sources.items()
            if sources.get(name, text) != text
        )
        return new

    result: Result
    if isinstance(saved, ComparisonResult):
        fits = {name: again(fit) for name, fit in saved.fits.items()}
        result = rank(fits, saved.failures, saved.options)
    else:
        assert isinstance(saved, FitResult)
        result = again(saved)
    return as_csv(result.to_frame()).encode(), inputs, versions
