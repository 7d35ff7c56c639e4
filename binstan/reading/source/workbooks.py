"""A sheet of an xlsx, xls or ods workbook, as a Grid."""

import io
import re
import zipfile
import zlib
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.grid import MAX_BYTES, Grid, letters, limit, limit_shape, position_of
from binstan.reading.source.frames import from_rows

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # How they start: zipped, and the old format.
SPARSE_CELLS, BYTES_A_CELL = 5_000_000, 50
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_XLSX_CELL = re.compile(
    rb'<(?:\w+:)?c (?=[^>]*?\br="([A-Z]{1,3})(\d+)")([^>]*[^/>])>\s*(?:<(?:\w+:)?v>(\d{1,9})<)?'
)


def from_workbook(data: bytes, sheet: str | int | None) -> Grid:
    try:
        if data.startswith(WORKBOOKS[0]):
            data = _with_errors_as_text(zipfile.ZipFile(io.BytesIO(data)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        cells = book.get_sheet_by_name(_sheet_name(book, sheet))
        last_row, last_column = cells.end or (0, 0)
        limit_shape(last_row + 1, last_column + 1)
        return from_rows(cells.to_python(skip_empty_area=False))
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, SyntaxError) as error:
        raise InputError(f"Cannot open the workbook ({error}). Save it as xlsx or CSV.") from None


def _with_errors_as_text(book: zipfile.ZipFile) -> bytes:
    """Calamine gives a cell with #REF! as blank, and a blank bound is an open end."""
    limit(sum(part.file_size for part in book.infolist()), MAX_BYTES, "bytes unpacked")
    _require_small_sheets(book)
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as out:
        for name in dict.fromkeys(book.namelist()):
            out.writestr(name, book.read(name).replace(b' t="e"', b' t="str"'))
    return copy.getvalue()


def _require_small_sheets(book: zipfile.ZipFile) -> None:
    """Calamine lays out the whole rectangle with a copy of each text, and aborts without memory."""
    names = book.namelist()
    if "content.xml" in names:
        _require_small_ods(ElementTree.fromstring(book.read("content.xml")))
    shared = [name for name in names if name.lower().endswith("sharedstrings.xml")]
    lengths = [len(x) for name in shared for x in re.split(rb"<(?:\w+:)?si\b", book.read(name))[1:]]
    for name in (name for name in names if re.search(r"worksheets/[^/]+$", name)):
        cells = _XLSX_CELL.findall(book.read(name))
        texts = (int(x) for _, _, kind, x in cells if b't="s"' in kind and x)
        limit(sum(lengths[k] for k in texts if k < len(lengths)), MAX_BYTES, "bytes of text")
        height = max((int(row) for _, row, _, _ in cells), default=0)
        width = max((position_of(x.decode()) for x in {x[0] for x in cells}), default=0)
        if height * width > max(SPARSE_CELLS, 100 * len(cells)):
            raise InputError(
                f"A sheet with {len(cells):,} filled cells reaches to "
                f"{letters(width - 1)}{height}, perhaps for one stray cell. The limit for a nearly "
                f"empty sheet is {SPARSE_CELLS:,} cells."
            )


def _require_small_ods(content: ElementTree.Element) -> None:
    def times(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}-repeated", 1))

    for sheet in content.iter(f"{_ODS}table"):
        height = width = size = top = 0
        for row in sheet.iter(f"{_ODS}table-row"):
            top, left = top + times(row, "rows"), 0
            for cell in row:
                left += times(cell, "columns")
                if len(cell) or any(name.endswith("value-type") for name in cell.attrib):
                    height, width = top, max(width, left)
                    length = BYTES_A_CELL + sum(map(len, cell.itertext()))
                    size += times(row, "rows") * times(cell, "columns") * length
        limit(max(size, BYTES_A_CELL * height * width), MAX_BYTES, "bytes unpacked")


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
