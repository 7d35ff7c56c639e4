"""Write a result to a folder."""

import dataclasses
import hashlib
import os
from pathlib import Path
from typing import Any

from binstan import plots, report
from binstan.engine.sources import write_sources
from binstan.families import Prior
from binstan.results.comparison import Comparison
from binstan.results.custom import CustomFit
from binstan.results.fit import Fit
from binstan.results.regression import RegressionFit
from binstan.results.result import Fitted, Result
from binstan.runs.folder import files_in, replacing
from binstan.runs.manifest import FORMAT_VERSION, MANIFEST, sha256, to_json, versions
from binstan.text import as_csv, file_name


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
    if isinstance(result, Comparison):
        fit, details = result.best, _write_comparison(result, folder)
    else:
        assert isinstance(result, Fitted)
        fit, details = result, _write_fit(result, folder)
    if pictures:
        images = plots.images(result)
        (folder / "plots").mkdir()
        for name, png in images.items():
            (folder / "plots" / f"{name}.png").write_bytes(png)
        report.write(result, folder / "report.html", images)
    origin = dataclasses.asdict(result.origin)
    manifest = {
        "format": "binstan",
        "format_version": FORMAT_VERSION,
        "kind": result.kind,
        "status": result.status,
        "seed": result.options.seed,
        "options": result.options.model_dump(exclude_defaults=True),
        "input": origin | {"table_sha256": hashlib.sha256(table).hexdigest()},
        "versions": versions(fit.run.cmdstan),
        "notes": result.notes,
        **details,
        "files": {name: sha256(folder / name) for name in files_in(folder)},
    }
    (folder / MANIFEST).write_bytes(to_json(manifest))


def _write_comparison(comparison: Comparison, folder: Path) -> dict[str, Any]:
    places = {name: f"fits/{file_name(name)}" for name in comparison.fits}
    for name, fit in comparison.fits.items():
        _write(fit, folder / places[name], pictures=False)
    return {"fits": places, "maxima": comparison.maxima, "failures": comparison.failures}


def _write_fit(fit: Fitted, folder: Path) -> dict[str, Any]:
    run = fit.run
    fit.idata.to_netcdf(folder / "draws.nc", engine="h5netcdf")
    write_sources(run.sources, folder / "stan")
    for name, data in run.data.items():
        (folder / "stan" / f"{name}.json").write_bytes(to_json(data, indent=None))
    record = {n: getattr(run, n) for n in ("method", "problems", "notes", "figures", "program")}
    details: dict[str, Any] = {"run": record | {"sources": [*run.sources], "data": [*run.data]}}
    if isinstance(fit, Fit):
        details["optimum"] = fit.optimum.theta if fit.optimum else None
        details["models"] = [
            {
                "family": m.family.name,
                "beliefs": _beliefs(m.beliefs),
                "bins": dataclasses.asdict(m.bins),
            }
            for m in fit.posterior.models
        ]
    elif isinstance(fit, RegressionFit):
        fit.covariates.to_parquet(folder / "covariates.parquet")
        details |= {"optimum": fit.optimum, "beliefs": _beliefs(fit.model.beliefs)}
    elif isinstance(fit, CustomFit):
        details |= {"optimum": fit.optimum, "bins": dataclasses.asdict(fit.bins)}
        details |= {"parameters": fit.parameters, "variables": list(fit.draws)}
    return details


def _beliefs(beliefs: dict[str, Prior | float]) -> dict[str, Any]:
    return {n: dataclasses.asdict(b) if isinstance(b, Prior) else b for n, b in beliefs.items()}
