"""A sheet of an xlsx, xls or ods workbook, as a Grid."""

import io
import zipfile
import zlib

from python_calamine import CalamineError, CalamineWorkbook

from binstan.errors import InputError
from binstan.reading.grid import MAX_BYTES, Grid, limit, limit_shape
from binstan.reading.source.frames import from_rows
from binstan.spelling import option

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # How they start: zipped, and the old format.


def from_workbook(data: bytes, sheet: str | int | None) -> Grid:
    try:
        if data.startswith(WORKBOOKS[0]):
            data = _with_errors_as_text(zipfile.ZipFile(io.BytesIO(data)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        cells = book.get_sheet_by_name(_sheet_name(book, sheet))
        last_row, last_column = cells.end or (0, 0)
        limit_shape(last_row + 1, last_column + 1)
        return from_rows(cells.to_python(skip_empty_area=False))
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"Cannot open the workbook ({error}). Save it as xlsx or CSV.") from None


def _with_errors_as_text(book: zipfile.ZipFile) -> bytes:
    """Calamine gives a cell with #REF! as blank, and a blank bound is an open end."""
    limit(sum(part.file_size for part in book.infolist()), MAX_BYTES, "bytes unpacked")
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as out:
        for name in dict.fromkeys(book.namelist()):
            out.writestr(name, book.read(name).replace(b' t="e"', b' t="str"'))
    return copy.getvalue()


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
    raise InputError(
        f"The workbook has {problem}. Choose with {option('sheet')}: {', '.join(names)}."
    )
