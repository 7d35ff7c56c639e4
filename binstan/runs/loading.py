"""Open a saved result. Nothing here needs CmdStan."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from binstan.arrays import Array
from binstan.errors import InputError
from binstan.families import Bins, Prior, family_named
from binstan.models.model import Model
from binstan.models.posterior import Posterior
from binstan.models.regression.model import Regression
from binstan.models.run import Run
from binstan.options import FitOptions
from binstan.results.comparison import Comparison
from binstan.results.custom import CustomFit
from binstan.results.fit import Fit
from binstan.results.regression import RegressionFit
from binstan.results.result import Fitted, Origin, Result
from binstan.runs.manifest import read_manifest, sha256
from binstan.tables import Table


def load(folder: str | os.PathLike[str]) -> Any:
    """The fit, regression or comparison that was saved here; for a batch, its summary."""
    folder = Path(folder).expanduser()
    manifest = read_manifest(folder)
    if manifest["kind"] == "batch":
        return pd.read_parquet(folder / "summary.parquet")
    options = FitOptions(**manifest["options"])
    result: Result
    if manifest["kind"] == "comparison":
        fits = {name: load(_inside(folder, place)) for name, place in manifest["fits"].items()}
        maxima = {name: (float(lp), size) for name, (lp, size) in manifest["maxima"].items()}
        result = Comparison(fits, options, maxima, manifest["failures"])
    else:
        result = _load_fit(folder, manifest, options)
    result.origin = Origin(*(manifest["input"][key] for key in ("path", "sha256", "read_options")))
    return result


def _inside(folder: Path, name: str) -> Path:
    path = folder / name
    if not path.resolve().is_relative_to(folder.resolve()) or not path.exists():
        raise InputError(f"The saved run in {folder} lacks {name}. Restore it, or fit again.")
    return path


def _load_fit(folder: Path, manifest: dict[str, Any], options: FitOptions) -> Fitted:
    def intact(name: str) -> Path:
        if sha256(_inside(folder, name)) != manifest["files"][name]:
            raise InputError(f"{folder / name} is damaged or was edited. Restore it, or fit again.")
        return folder / name

    table = Table.from_dict(json.loads(intact("table.json").read_bytes()))
    with xr.open_datatree(intact("draws.nc"), engine="h5netcdf") as opened:
        idata = opened.load()
    run, optimum = _run(folder, manifest, idata), manifest["optimum"]
    fit: Fitted
    if manifest["kind"] == "fit":
        fit = Fit(table, options, *_posteriors(manifest, idata), run)
    elif manifest["kind"] == "regression":
        covariates = pd.read_parquet(intact("covariates.parquet"))
        model = Regression(table, covariates, family_named(str(options.family)), options)
        model.beliefs = _beliefs(manifest["beliefs"])
        draws, optimum = _rows(idata["latent"]["draws"]), optimum and np.array(optimum, float)
        fit = RegressionFit(table, covariates, options, model, draws, optimum, run)
    else:
        variables = {name: np.asarray(idata["posterior"][name]) for name in manifest["variables"]}
        optimum = optimum and {name: np.array(value, float) for name, value in optimum.items()}
        bins, parameters = _bins(manifest["bins"]), manifest["parameters"]
        fit = CustomFit(table, options, bins, parameters, variables, optimum, run)
    fit.idata = idata
    return fit


def _run(folder: Path, manifest: dict[str, Any], idata: xr.DataTree) -> Run:
    record = manifest["run"]
    stats = idata["sample_stats"].data_vars if "sample_stats" in idata.children else {}
    return Run(
        record["method"],
        record["problems"],
        record["notes"],
        {name: float(value) for name, value in record["figures"].items()},
        manifest["versions"]["cmdstan"],
        record["program"],
        {n: _inside(folder, f"stan/{n}").read_text(encoding="utf-8") for n in record["sources"]},
        {n: json.loads(_inside(folder, f"stan/{n}.json").read_bytes()) for n in record["data"]},
        {str(name): values.values for name, values in stats.items()},
    )


def _posteriors(manifest: dict[str, Any], idata: xr.DataTree) -> tuple[Posterior, Posterior | None]:
    models = [
        Model(family_named(saved["family"]), _bins(saved["bins"]), _beliefs(saved["beliefs"]))
        for saved in manifest["models"]
    ]
    latent = {str(name): _rows(values) for name, values in idata["latent"].data_vars.items()}
    chains, inside = idata["latent"].sizes["chain"], (latent.get("share"), latent.get("tilt"))
    posterior = Posterior(models, latent["model"], latent["theta"], chains, *inside)
    theta = manifest["optimum"]
    return posterior, Posterior(models, np.zeros(1, int), np.array(theta, float)) if theta else None


def _rows(draws: Any) -> Array:
    return np.asarray(draws.values.reshape(-1, *draws.shape[2:]))


def _bins(saved: dict[str, Any]) -> Bins:
    lower, upper, counts = (np.array(saved[name], float) for name in ("lower", "upper", "counts"))
    ends = float(saved["start"]), float(saved["end"])
    labels, rows = tuple(saved["labels"]), np.array(saved["rows"])
    return Bins(lower, upper, counts, labels, rows, saved["discrete"], *ends)


def _beliefs(saved: dict[str, Any]) -> dict[str, Prior | float]:
    def prior(kind: str, arguments: list[float], domain: list[float | str]) -> Prior:
        return Prior(kind, tuple(arguments), (float(domain[0]), float(domain[1])))

    return {name: prior(**b) if isinstance(b, dict) else b for name, b in saved.items()}
