"""A path, standard input, DataFrame or Series, as a Grid."""

from __future__ import annotations

import io
import json
import os
import re
import sys
import unicodedata
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from binstan.common.deferred import pd
from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading import effect
from binstan.reading.grid import MAX_BYTES, Grid, limit, limit_shape
from binstan.reading.options import ReadOptions
from binstan.reading.source import aligned
from binstan.reading.source.archives import unpacked
from binstan.reading.source.delimited import find_separator, read_delimited
from binstan.reading.source.frames import frame_of_series, from_frame, from_rows
from binstan.reading.source.tools import read_tool
from binstan.reading.source.workbooks import WORKBOOKS, from_workbook

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


class Piped(bytes):
    """What a pipe held, which cannot be read from it again."""

    def __str__(self) -> str:
        return "the input"


def readable_again(source: Any) -> Any:
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    is_pipe = path and (source == "-" or path.is_fifo() or path.is_char_device())
    return Piped(read_bytes(source)) if is_pipe else source


def load(source: Any, options: ReadOptions) -> Grid:
    if not isinstance(source, str | os.PathLike | Piped):
        if not isinstance(source, pd.DataFrame | pd.Series):
            raise InputError(
                f"Cannot read a table from a {type(source).__name__}. Give a path, a DataFrame or "
                "a Series, or use Table.from_edges or Table.from_values."
            )
        grid = from_frame(frame_of_series(source) if isinstance(source, pd.Series) else source)
    else:
        data = bytes(source) if isinstance(source, Piped) else read_bytes(source)
        data, sheet = unpacked(data, options.sheet)
        if data.startswith(WORKBOOKS):
            grid = from_workbook(data, sheet)
        elif sheet is not None:
            raise InputError(
                f"{option('sheet')} is for workbooks, and {source} is not one. Leave it out."
            )
        else:
            grid = _from_parquet(data) if data.startswith(b"PAR1") else _from_text(data, options)
    if not grid.columns or not grid.fill[grid.names :].any():
        raise InputError("The table is empty. Give a file with bins and their counts.")
    return grid.with_cells(options.cell) if options.cell else grid


def read_bytes(source: str | os.PathLike[str]) -> bytes:
    try:
        if source == "-":
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            path = Path(source).expanduser()
            limit(path.stat().st_size, MAX_BYTES, "bytes")
            with path.open("rb") as file:
                data = file.read() if path.is_file() else file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from None
    limit(len(data), MAX_BYTES, "bytes")
    return data


def _from_text(data: bytes, options: ReadOptions) -> Grid:
    effect.had("encoding")
    text = unicodedata.normalize("NFC", _decode(data, options.encoding).lstrip("\ufeff"))
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    if re.match(r"\s*\[\s*[\[{]", text):
        return _from_json(text)
    if grid := read_tool(text):
        return grid
    if re.search(r"^ *-{3,}\+-{3,}", text[:20_000], re.M):  # Stata draws rules in aligned text.
        text = text.replace("|", " ")
    effect.had("separator")
    separator = options.separator or find_separator(text)
    separator = separator or (" " if aligned.has_columns(text) else "\t")
    for other in separator[1:]:
        text = text.replace(other, separator[0])
    separator = separator[0]
    text = _with_corner(text.removeprefix(f"sep={separator}"), separator)
    if separator == " ":
        return from_rows(aligned.split(text), separator)
    return read_delimited(_keys_apart(text) if separator == "\t" else text, separator)


def _from_json(text: str) -> Grid:
    """A list of rows, as the Census API returns, or of records."""
    try:
        rows = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The file is not valid JSON ({error}). Download it again.") from None
    if all(isinstance(row, dict) for row in rows):
        limit_shape(len(rows), len({key for row in rows for key in row}))
        return from_frame(pd.DataFrame(rows))
    return from_rows([row if isinstance(row, list) else [row] for row in rows])


def _keys_apart(text: str) -> str:
    """Eurostat joins the keys with commas in the first column, under "unit,age,geo\\time"."""
    if not re.match(r"\w+(,\w+)+(\\\w+)? *\t", text):
        return text
    return re.sub(r"^[^\t\n]*", lambda keys: keys[0].replace(",", "\t"), text, flags=re.M)


def _with_corner(text: str, separator: str) -> str:
    """R's write.table puts no heading over its row names. Add one."""
    lines = text[:100_000].split("\n")[:2]
    if len(lines) == 2 and lines[1].startswith(f'"1"{separator}'):
        heading, first = (re.sub('"[^"]*"', "", line).count(separator) for line in lines)
        if first == heading + 1:
            return f'""{separator}{text}'
    return text


def _decode(data: bytes, encoding: str | None) -> str:
    if encoding:
        try:
            return data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"{option('encoding', encoding)} does not fit the file: {error}."
            ) from None
    # The smallest sample, because on a table's few words the library's guess at the language
    # prefers mojibake to a real "€". It still checks that the whole file decodes.
    best = from_bytes(
        data, steps=1, chunk_size=1, threshold=10, cp_isolation=_ENCODINGS, language_threshold=1
    ).best()
    if best is None or "\0" in str(best):
        raise InputError(
            "The file is not a workbook, Parquet, or text in a usual encoding. If it is text, "
            f"name its encoding with {option('encoding')}."
        )
    return str(best)


def _from_parquet(data: bytes) -> Grid:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        limit_shape(file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limit(sum(group.total_byte_size for group in groups), MAX_BYTES, "bytes unpacked")
        # As dictionaries, or a long text would be copied for each row that has it.
        texts = [x.name for x in file.schema_arrow if str(x.type) in ("string", "large_string")]
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data), read_dictionary=texts)
        return from_frame(file.read().to_pandas(), undeclared=texts)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"Cannot open the Parquet file ({error}). Write it again.") from None
