"""From earlier formats of saved runs to the current one. Nothing else knows of those formats."""

from typing import Any

import xarray as xr

from binstan.models.base import Model
from binstan.results.regression import RegressionResult
from binstan.results.result import Result
from binstan.runs.migrations import format1, segments
from binstan.runs.migrations.dirichlet import DirichletModel
from binstan.tables import Table

# Those that only saved runs still have.
MODELS: list[type[Model]] = [DirichletModel, segments.SegmentModel, segments.SegmentPopulations]


def to_current(
    manifest: dict[str, Any], idata: xr.DataTree, table: Table
) -> tuple[dict[str, Any], xr.DataTree]:
    """Of one fit."""
    if manifest["format_version"] == 1:
        manifest, idata = format1.to_format_2(manifest, idata, table)
    if manifest["format_version"] <= 2:
        name = manifest["model"]["name"]
        manifest = manifest | {
            "model": manifest["model"] | {"name": segments.RENAMED.get(name, name)}
        }
    if manifest["format_version"] <= 3 and manifest["model"]["name"] in ("average", "dirichlet"):
        manifest = manifest | {"model": _of_families(manifest["model"])}
    return manifest, idata


def _of_families(average: dict[str, Any]) -> dict[str, Any]:
    """Before format 4, only families were averaged."""
    models = [saved | {"model": "family"} for saved in average["state"]["models"]]
    return average | {"state": {"models": models, "labels": [x["family"] for x in models]}}


def findings(manifest: dict[str, Any], result: Result) -> tuple[str, list[Any]]:
    """The status, and each note with its topic and quantities, which format 1 lacks."""
    if manifest["format_version"] > 1:
        return manifest["status"], manifest["remarks"]
    notes = [("model", text, ()) for text in manifest["notes"]]
    if isinstance(result, RegressionResult):
        given, design = result.run.data["data"], result.regression.fitted_design
        if not format1.is_same_design(given, *design):
            return "misfit", [("model", format1.WRONG_DESIGN, ()), *notes]
    return manifest["status"], notes
