"""Runs of format 1 hold no state of their designs, which the library formulae worked out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from binstan.errors import InputError


def design_state(manifest: Mapping[str, Any], suffix: str) -> dict[str, Any]:
    """What makes the Design of the coefficients b[...] or b_spread[...] as it was."""
    prefix = f"b{suffix}["
    names = [name[len(prefix) : -1] for name in manifest["beliefs"] if name.startswith(prefix)]
    version = tuple(map(int, manifest["versions"]["formulae"].split(".")[:2]))
    return {"names": names, "splines": "centered" if version >= (0, 8) else "dropped"}


def require_same_design(data: Mapping[str, Any], matrix: sparse.csr_array, offsets: Any) -> None:
    """Draws fitted to a term that was evaluated wrongly must not predict with the right one.

    `data` is the run's saved data for Stan, and the rest is what Regression.design() gives now.
    """
    places = (np.array(data[name], int) - 1 for name in ("columns", "row_starts"))
    shape = len(data["offsets"]), data["Q"] + data["U"]
    saved = sparse.csr_array((data["entries"], *places), shape)
    if shape == matrix.shape and np.allclose(data["offsets"], offsets):
        gaps, sizes = (abs(x).max(axis=0).toarray() for x in (saved - matrix, matrix))
        if (gaps <= 1e-6 * sizes).all():
            return
    raise InputError(
        "This run was fitted by binstan 0.1.0, which worked out its formula wrongly, as it did "
        "-x**2, large powers of whole numbers and some interactions. Fit it again."
    )
