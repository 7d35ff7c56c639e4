"""CmdStan's file formats: JSON in, CSV out, both at full precision."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import stanio
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

Array = NDArray[np.float64]
Data = Mapping[str, Any]

SIG_FIGS = 17  # enough to give back every double exactly


def write_json(path: Path, data: Data) -> Path:
    plain = {name: int(value) if isinstance(value, bool) else value for name, value in data.items()}
    path.write_bytes(
        to_json(plain, inf_nan_mode="constants", fallback=lambda x: as_numbers(x).tolist())
    )
    return path


def read_rows(path: Path) -> tuple[bytes, Array]:
    """The header line, and the numbers as (row, column)."""
    lines = [line for line in path.read_bytes().splitlines() if line and line[:1] != b"#"]
    header, *rows = lines or [b""]
    table = np.empty((len(rows), header.count(b",") + 1))
    # A JSON parser reads 17-digit numbers several times faster than NumPy's text readers.
    step = max(1, 50_000 // table.shape[1])
    for start in range(0, len(rows), step):
        text = b",".join(rows[start : start + step])
        if b"n" in text:
            text = text.replace(b"-nan", b"nan").replace(b"nan", b"NaN")
            text = text.replace(b"inf", b"Infinity")
        table[start : start + step].reshape(-1)[:] = from_json(b"[%b]" % text)
    return header, table


def by_name(header: bytes, table: Array) -> tuple[dict[str, Array], dict[str, Array]]:
    """Split the last axis into the program's variables, shaped, and the method's own columns.

    CmdStan writes no column for a variable of size zero, so there is no entry for one.
    """
    variables, extras = {}, {}
    for name, variable in _layout(header).items():
        if name.endswith("__"):
            extras[name.removesuffix("__")] = table[..., variable.start_idx].copy()
        else:
            variables[name] = variable.extract_reshape(table)
    return variables, extras


@functools.lru_cache(maxsize=64)
def _layout(header: bytes) -> dict[str, stanio.Variable]:
    return stanio.parse_header(header.decode())


def as_numbers(value: Any) -> NDArray[Any]:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"Stan data must be numbers, not {array.dtype}")
    return array.astype(int) if array.dtype.kind == "b" else array
