"""Read the parts of a saved run, of any format. Nothing here needs CmdStan."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from binstan.common.errors import BinstanError, InputError
from binstan.common.notes import Note
from binstan.common.options import FitOptions, fit_options
from binstan.common.outputs import sha256
from binstan.inference.run import Posterior, Run
from binstan.models.base import Input, Model
from binstan.models.choice import MODELS
from binstan.results.result import Origin, Result
from binstan.runs import migrations
from binstan.runs.manifest import MANIFEST, read_manifest
from binstan.tables import Cells, Table

Manifest = dict[str, Any]


@contextmanager
def opened(folder: Path) -> Iterator[Manifest]:
    """The manifest. What the block finds missing or malformed in it is a damaged run."""
    try:
        yield read_manifest(folder)
    except BinstanError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        problem = f"lacks {error}" if isinstance(error, KeyError) else f"is damaged ({error})"
        raise InputError(f"{folder / MANIFEST} {problem}. Restore it, or fit again.") from None


def inside(folder: Path, name: str) -> Path:
    path = folder / name
    if not path.resolve().is_relative_to(folder.resolve()) or not path.exists():
        raise InputError(f"The saved run in {folder} lacks {name}. Restore it, or fit again.")
    return path


def read_summary(folder: Path) -> pd.DataFrame:
    """Of a batch."""
    path = inside(folder, "summary.parquet")
    try:
        return pd.read_parquet(path)
    except (OSError, pa.ArrowException):
        raise InputError(f"{path} is damaged. Restore it, or run the batch again.") from None


def read_ranking(manifest: Manifest) -> tuple[FitOptions, dict[str, tuple[float, int]], Any]:
    """Of a comparison: its options, its models' greatest log likelihoods, and its failures."""
    maxima = {name: (float(lp), size) for name, (lp, size) in manifest["maxima"].items()}
    return FitOptions(**manifest["options"]), maxima, manifest["failures"]


def read_fit(
    folder: Path, manifest: Manifest
) -> tuple[Input, FitOptions, Model, Posterior, xr.DataTree]:
    def intact(name: str) -> Path:
        if sha256(inside(folder, name)) != manifest["files"][name]:
            raise InputError(f"{folder / name} is damaged or was edited. Restore it, or fit again.")
        return folder / name

    table = Table.from_dict(json.loads(intact("table.json").read_bytes()))
    data: Input = table
    if manifest["kind"] == "regression" or "covariates.parquet" in manifest["files"]:
        data = Cells(pd.read_parquet(intact("covariates.parquet")), table)
    with xr.open_datatree(intact("draws.nc"), engine="h5netcdf") as file:
        idata = file.load()
    manifest, idata = migrations.to_current(manifest, idata, table)
    options, saved = fit_options(manifest["options"]), manifest["model"]
    kinds = {kind.name: kind for kind in [*MODELS, *migrations.MODELS]}
    model = kinds[saved["name"]].restored(saved["state"], data, options)
    latent = idata["latent"].data_vars
    draws = {str(name): x.to_numpy().reshape(-1, *x.shape[2:]) for name, x in latent.items()}
    optimum = manifest["optimum"] and {
        n: np.array(x, float) for n, x in manifest["optimum"].items()
    }
    return data, options, model, Posterior(draws, optimum, _run(folder, manifest, idata)), idata


def restore_findings(result: Result, manifest: Manifest) -> None:
    """A run keeps the status and notes that it was given, whatever later releases would say."""
    result.origin = Origin(*(manifest["input"][key] for key in ("path", "sha256", "read_options")))
    result.status, notes = migrations.findings(manifest, result)
    result.remarks = [Note(topic, text, tuple(names)) for topic, text, names in notes]


def _run(folder: Path, manifest: Manifest, idata: xr.DataTree) -> Run:
    record = manifest["run"]
    stats = idata["sample_stats"].data_vars if "sample_stats" in idata.children else {}
    return Run(
        record["method"],
        record["stream"],
        record["problems"],
        record["notes"],
        {name: float(value) for name, value in record["figures"].items()},
        manifest["versions"]["cmdstan"],
        record["program"],
        {n: inside(folder, f"stan/{n}").read_text(encoding="utf-8") for n in record["sources"]},
        {n: json.loads(inside(folder, f"stan/{n}.json").read_bytes()) for n in record["data"]},
        {str(name): values.values for name, values in stats.items()},
    )
