"""Write a result to a folder."""

import hashlib
import os
from functools import singledispatch
from pathlib import Path
from typing import Any

import numpy as np

from binstan import plots, report
from binstan.common.outputs import sha256
from binstan.common.text import as_csv, file_name
from binstan.engine.sources import write_sources
from binstan.results.comparison import ComparisonResult
from binstan.results.result import Result
from binstan.runs.folder import files_in, replacing
from binstan.runs.manifest import FORMAT_VERSION, MANIFEST, to_json, versions
from binstan.tables import Cells


def save(result: Result, folder: str | os.PathLike[str], pictures: bool = True) -> Path:
    """Without `pictures`, the plots and the report are left out."""
    with replacing(Path(folder)) as new:
        _write(result, new, pictures)
    return Path(folder)


def _write(result: Result, folder: Path, pictures: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    table = to_json(result.table.to_dict())
    (folder / "table.json").write_bytes(table)
    (folder / "summary.csv").write_bytes(as_csv(result.to_frame()).encode())
    details = _write_details(result, folder)
    if pictures:
        images = plots.images(result)
        (folder / "plots").mkdir()
        for name, png in images.items():
            (folder / "plots" / f"{name}.png").write_bytes(png)
        report.write(result, folder / "report.html", images)
    origin = result.origin.to_dict()
    manifest = {
        "format": "binstan",
        "format_version": FORMAT_VERSION,
        "kind": result.kind,
        "status": result.status,
        "seed": result.options.seed,
        "options": result.options.model_dump(exclude_defaults=True),
        "input": origin | {"table_sha256": hashlib.sha256(table).hexdigest()},
        "versions": versions(result.main_fit.run.cmdstan),
        "notes": result.notes,
        "remarks": result.remarks,
        **details,
        "files": {name: sha256(folder / name) for name in files_in(folder)},
    }
    (folder / MANIFEST).write_bytes(to_json(manifest))


@singledispatch
def _write_details(result: Result, folder: Path) -> dict[str, Any]:
    fit, run = result.main_fit, result.main_fit.run
    fit.idata.to_netcdf(folder / "draws.nc", engine="h5netcdf")
    write_sources(run.sources, folder / "stan")
    for name, data in run.data.items():
        (folder / "stan" / f"{name}.json").write_bytes(to_json(data, indent=None))
    if isinstance(fit.data, Cells):
        # With an index that Parquet stores, or a frame of no columns would lose its rows there.
        covariates = fit.data.covariates
        covariates.set_axis(np.arange(len(covariates))).to_parquet(folder / "covariates.parquet")
    kept = ("method", "stream", "problems", "notes", "figures", "program")
    record = {name: getattr(run, name) for name in kept}
    return {
        "run": record | {"sources": [*run.sources], "data": [*run.data]},
        "model": {"name": fit.model.name, "state": fit.model.state()},
        "optimum": fit.optimum,
    }


@_write_details.register
def _write_comparison(comparison: ComparisonResult, folder: Path) -> dict[str, Any]:
    places = {name: f"fits/{file_name(name)}" for name in comparison.fits}
    for name, fit in comparison.fits.items():
        _write(fit, folder / places[name], pictures=False)
    return {"fits": places, "maxima": comparison.maxima, "failures": comparison.failures}
