"""Format 1, of release 0.1.0, had a layout for each kind of fit. Format 2 has one for all."""

from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from binstan.tables import Table

WRONG_DESIGN = (
    "binstan 0.1.0 worked out this formula wrongly, as it did -x**2 and large powers of whole "
    "numbers, so neither the coefficients nor the predictions are the formula's. Fit it again."
)


def to_format_2(
    manifest: dict[str, Any], idata: xr.DataTree, table: Table
) -> tuple[dict[str, Any], xr.DataTree]:
    optimum = manifest["optimum"]
    if manifest["kind"] == "regression":
        designs = [design_state(manifest, suffix) for suffix in ("", "_spread")]
        name, state = "regression", {"settings": manifest["beliefs"], "designs": designs}
        idata["latent"] = idata["latent"].to_dataset().rename(draws="values")
        optimum = optimum and {"values": optimum}
    elif manifest["kind"] == "custom":
        facts = {"program": manifest["run"]["program"], "parameters": manifest["parameters"]}
        name, state = "custom", {"bins": manifest["bins"], "facts": facts | {"terms": []}}
        idata["latent"] = idata["posterior"].to_dataset()[manifest["variables"]]
        optimum = optimum and {variable: [value] for variable, value in optimum.items()}
    else:
        models = [saved | {"settings": saved["beliefs"]} for saved in manifest["models"]]
        name, state = "average", {"models": models}
        if "kappa" in models[0]["settings"]:
            name = "dirichlet"
        elif manifest["options"].get("family"):
            name, state = "family", models[0]
        optimum = optimum and {"theta": optimum}
    changes = {
        "model": {"name": name, "state": state},
        "optimum": optimum,
        "run": manifest["run"] | {"stream": table.name},
    }
    return manifest | changes, idata


def design_state(manifest: dict[str, Any], suffix: str) -> dict[str, Any]:
    """The library formulae worked out the designs, and changed its splines in 0.8."""
    prefix = f"b{suffix}["
    names = [name[len(prefix) : -1] for name in manifest["beliefs"] if name.startswith(prefix)]
    version = tuple(map(int, manifest["versions"]["formulae"].split(".")[:2]))
    return {"names": names, "splines": "centered" if version >= (0, 8) else "dropped"}


def is_same_design(data: dict[str, Any], matrix: sparse.csr_array, offsets: Any) -> bool:
    """Whether the data that Stan was given is what the formula gives today."""
    # Format 1 had rows for the spread even without a formula for it.
    spare = max(len(data["offsets"]) - len(offsets), 0)
    matrix = sparse.csr_array(sparse.vstack([matrix, sparse.csr_array((spare, matrix.shape[1]))]))
    offsets = np.pad(offsets, (0, spare))
    places = (np.array(data[name], int) - 1 for name in ("columns", "row_starts"))
    shape = len(data["offsets"]), data["Q"] + data["U"]
    if shape != matrix.shape or not np.allclose(data["offsets"], offsets):
        return False
    gaps = sparse.csr_array((data["entries"], *places), shape) - matrix
    return bool((abs(gaps).max(axis=0).toarray() <= 1e-6 * abs(matrix).max(axis=0).toarray()).all())
