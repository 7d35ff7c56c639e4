"""What a workbook shows. Calamine gives 5.2% as 0.052, and a formula with no value as blank."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

from binstan.common.errors import InputError

_WHOLE_CELL = re.compile(rb"(<c [^>]*[^/>])>(.{0,9000}?)</c>", re.S)
_ODS_PERCENT = re.compile(rb'(\w+):value-type="percentage"\s+\w+:value="([-+\d.eE]+)"')
_ODS_MONEY = re.compile(
    rb'(\w+):value-type="currency"\s+\w+:currency="(USD|GBP|EUR|JPY)"\s+\w+:value="([\d.]+)"'
)
_SIGNS = {b"USD": "$", b"GBP": "£", b"EUR": "€", b"JPY": "¥"}


def as_shown(book: zipfile.ZipFile) -> bytes:
    """Return an xlsx or ods file with its percentages, money and uncalculated formulas as text."""
    styles = _signed_styles(book)

    def xlsx_cell(match: re.Match[bytes]) -> bytes:
        start, inside = match.groups()
        value, style = re.search(rb"<v>([^<]+)<", inside), re.search(rb' s="(\d+)"', start)
        is_number = b' t="' not in start.replace(b' t="n"', b"")
        if not value and b"<f" in inside and is_number:
            text = b"#UNCALCULATED!"
        elif value and is_number and style and int(style[1]) in styles:
            text = styles[int(style[1])](float(value[1])).encode()
        else:
            return match[0]
        return b'%s t="str"><v>%s</v></c>' % (start.replace(b' t="n"', b""), text)

    with zipfile.ZipFile(copy := io.BytesIO(), "w") as out:
        for name in dict.fromkeys(book.namelist()):
            part = book.read(name)
            if name == "content.xml":
                part = _ODS_PERCENT.sub(lambda x: _ods_text(x, _percent(100 * float(x[2]))), part)
                part = _ODS_MONEY.sub(lambda x: _ods_text(x, _SIGNS[x[2]] + x[3].decode()), part)
            elif "worksheets/" in name and (styles or b"<f" in part):
                part = _WHOLE_CELL.sub(xlsx_cell, part)
            out.writestr(name, part)
    return copy.getvalue()


def _ods_text(cell: re.Match[bytes], text: str) -> bytes:
    """The attributes of a cell that holds this text, in the namespace of the matched cell."""
    return b'%s:value-type="string" %s:string-value="%s"' % (cell[1], cell[1], text.encode())


def _percent(value: float) -> str:
    return f"{value:.12g}%"


def xls_as_shown(data: bytes, sheet: str) -> Iterator[tuple[int, int, str]]:
    """Yield the row, the column and the text of each percentage or amount in an xls sheet."""
    import xlrd  # only this old format needs it

    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, on_demand=True, logfile=io.StringIO()
        )
        cells = book.sheet_by_name(sheet)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise InputError(f"Cannot read the formats ({error}). Save it as xlsx or CSV.") from None
    writers = [_writer(book.format_map[x.format_key].format_str or "") for x in book.xf_list]
    for row in range(cells.nrows if any(writers) else 0):
        for column, cell in enumerate(cells.row(row)):
            if cell.ctype == xlrd.XL_CELL_NUMBER and (write := writers[cell.xf_index]):
                yield row, column, write(cell.value)


def _signed_styles(book: zipfile.ZipFile) -> dict[int, Callable[[float], str]]:
    """The writer of each cell style of an xlsx file that shows a sign."""
    if "xl/styles.xml" not in book.namelist():
        return {}
    styles = ElementTree.fromstring(book.read("xl/styles.xml"))
    codes = {"9": "0%", "10": "0.00%"}  # These two are built in (ECMA-376, 18.8.30).
    for x in styles.iterfind(".//{*}numFmt"):
        codes[x.get("numFmtId", "")] = x.get("formatCode", "")
    cells = (codes.get(x.get("numFmtId", ""), "") for x in styles.iterfind("{*}cellXfs/{*}xf"))
    return {i: writer for i, writer in enumerate(map(_writer, cells)) if writer}


def _writer(code: str) -> Callable[[float], str] | None:
    """How a format writes a number, if it shows a percent sign or a currency."""
    code = re.sub(r"[_*].|\[\$(?=[^\]]*\])", "", code)  # "[$" opens a currency or a locale.
    if "%" in code:  # A quoted sign is only shown, and multiplies nothing.
        factor = 100 if "%" in re.sub(r'"[^"]*"|\\.', "", code) else 1
        return lambda x: _percent(factor * x)
    if sign := re.search("[$£€¥]", code):
        return lambda x: f"{'-' * (x < 0)}{sign[0]}{abs(x):.15g}"
    return None
