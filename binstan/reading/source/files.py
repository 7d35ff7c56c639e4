"""A path, standard input, DataFrame or Series, as a Grid."""

import io
import os
import re
import sys
import unicodedata
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from binstan.errors import InputError
from binstan.reading.grid import MAX_BYTES, Grid, limit, limit_shape
from binstan.reading.options import ReadOptions
from binstan.reading.source import aligned
from binstan.reading.source.delimited import find_separator, read_delimited
from binstan.reading.source.frames import frame_of_series, from_frame, from_rows

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def load(source: Any, options: ReadOptions) -> Grid:
    if isinstance(source, pd.Series):
        source = frame_of_series(source)
    if isinstance(source, pd.DataFrame):
        grid = from_frame(source)
    elif not isinstance(source, str | os.PathLike):
        raise InputError(
            f"Cannot read a table from a {type(source).__name__}. Give a path, a DataFrame or a "
            "Series, or use Table.from_edges or Table.from_values."
        )
    elif (data := _bytes(source)).startswith(_WORKBOOKS):
        grid = _from_workbook(data, options.sheet)
    elif options.sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {source} is not one. Leave it out.")
    else:
        grid = _from_parquet(data) if data.startswith(b"PAR1") else _from_text(data, options)
    if not grid.columns or not grid.fill[grid.names :].any():
        raise InputError("The table is empty. Give a file with bins and their counts.")
    return grid


def _bytes(source: "str | os.PathLike[str]") -> bytes:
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
    text = unicodedata.normalize("NFC", _decode(data, options.encoding).lstrip("\ufeff"))
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if re.search(r"^ *-{3,}\+-{3,}", text[:20_000], re.M):  # Stata draws rules in aligned text.
        text = text.replace("|", " ")
    separator = options.separator or find_separator(text)
    separator = separator or (" " if aligned.has_columns(text) else "\t")
    text = _with_corner(text.removeprefix(f"sep={separator}"), separator)
    if separator == " ":
        return from_rows(aligned.split(text), separator)
    return read_delimited(text, separator)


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
            raise InputError(f"--encoding {encoding} does not fit the file: {error}.") from None
    # The smallest sample, because on a table's few words the library's guess at the language
    # prefers mojibake to a real "€". It still checks that the whole file decodes.
    best = from_bytes(
        data, steps=1, chunk_size=1, threshold=10, cp_isolation=_ENCODINGS, language_threshold=1
    ).best()
    if best is None or "\0" in str(best):
        raise InputError(
            "The file is not a workbook, Parquet, or text in a usual encoding. "
            "If it is text, name its encoding with --encoding."
        )
    return str(best)


def _from_workbook(data: bytes, sheet: str | int | None) -> Grid:
    try:
        if data.startswith(_WORKBOOKS[0]):
            parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
            limit(sum(part.file_size for part in parts), MAX_BYTES, "bytes unpacked")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        cells = book.get_sheet_by_name(_sheet_name(book, sheet))
        last_row, last_column = cells.end or (0, 0)
        limit_shape(last_row + 1, last_column + 1)
        return from_rows(cells.to_python(skip_empty_area=False))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot open the workbook ({error}). Save it as xlsx or CSV.") from None


def _sheet_name(book: CalamineWorkbook, sheet: str | int | None) -> str:
    names = book.sheet_names
    if sheet is None:
        used = [name for name in names if book.get_sheet_by_name(name).height] or names
        if len(used) == 1:
            return used[0]
    else:
        known = {str(i): name for i, name in enumerate(names, 1)} | {n.lower(): n for n in names}
        if str(sheet).lower() in known:
            return known[str(sheet).lower()]
    problem = "several sheets" if sheet is None else f"no sheet {sheet!r}"
    raise InputError(f"The workbook has {problem}. Choose with --sheet: {', '.join(names)}.")


def _from_parquet(data: bytes) -> Grid:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        limit_shape(file.metadata.num_rows, file.metadata.num_columns)
        return from_frame(file.read().to_pandas())
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"Cannot open the Parquet file ({error}). Write it again.") from None
