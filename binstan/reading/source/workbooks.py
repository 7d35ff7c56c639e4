"""A sheet of an xlsx, xls or ods workbook, as a Grid."""

import io
import re
import zipfile
import zlib
from functools import partial
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, CellError

from binstan.common.errors import InputError, Remedy
from binstan.common.spelling import option
from binstan.reading.grid import MAX_BYTES, Grid, letters, limit, limit_shape, position_of
from binstan.reading.problems import shorten
from binstan.reading.source.formats import as_shown, xls_as_shown
from binstan.reading.source.frames import from_rows

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # How they start: zipped, and the old format.
SPARSE_CELLS, BYTES_A_CELL = 5_000_000, 50
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
MOST_TRIED = 6  # sheets
_XLSX_CELL = re.compile(
    rb'<(?:\w+:)?c (?=[^>]*?\br="([A-Z]{1,3})(\d+)")([^>]*[^/>])>\s*(?:<(?:\w+:)?v>(\d{1,9})<)?'
)


def from_workbook(data: bytes, sheet: str | int | None) -> Grid:
    try:
        if data.startswith(WORKBOOKS[0]):
            archive = zipfile.ZipFile(io.BytesIO(data))
            _require_small_sheets(archive)
            data = as_shown(archive)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        # A merged cell is then its first, with blanks beside it, as in a CSV.
        open_sheet = partial(book.get_sheet_by_name, load_merged_cells=False)
        names = book.sheet_names
        used = [x for x in names if open_sheet(x).height] or names if sheet is None else names
        is_plain = len(used) == 1 and sheet is None
        name = used[0] if is_plain else chosen(names, sheet, "workbook", "sheet")
        cells = open_sheet(name)
        last_row, last_column = cells.end or (0, 0)
        limit_shape(last_row + 1, last_column + 1)
        rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
        if data.startswith(WORKBOOKS[1]):
            for row, column, text in xls_as_shown(data, name):
                rows[row][column] = text
        return from_rows([[x.value if isinstance(x, CellError) else x for x in y] for y in rows])
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, SyntaxError) as error:
        raise InputError(f"Cannot open the workbook ({error}). Save it as xlsx or CSV.") from None


def chosen(names: list[str], sheet: str | int | None, whole: str, part: str) -> str:
    """Return the name that the option `sheet` gives, or gives the position of."""
    known = {str(i): name for i, name in enumerate(names, 1)} | {x.lower(): x for x in names}
    if sheet is not None and str(sheet).lower() in known:
        return known[str(sheet).lower()]
    problem = f"several {part}s" if sheet is None else f"no {part} {sheet!r}"
    raise InputError(
        f"The {whole} has {problem}. Choose with {option('sheet')}: {shorten(names, 100)}.",
        *(Remedy({"sheet": name}) for name in names[:MOST_TRIED] if sheet is None),
    )


def _require_small_sheets(book: zipfile.ZipFile) -> None:
    """Calamine lays out the whole rectangle with a copy of each text, and aborts without memory."""
    limit(sum(part.file_size for part in book.infolist()), MAX_BYTES, "bytes unpacked")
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
