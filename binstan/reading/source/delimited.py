"""Delimited text as a Grid. Arrow reads the table; the odd rows, such as titles, join it after."""

import csv
import io
import re
from itertools import islice, zip_longest
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.csv

from binstan.common.errors import InputError, Remedy
from binstan.common.spelling import option
from binstan.reading.grid import Column, Grid, limit_shape

# Of two that fit, the first: labels and numbers often hold commas. "_" stands for a wide space.
_SEPARATORS = "\t;|_,"
_EACH_TEXT_ONCE = pa.dictionary(pa.int32(), pa.string())
_HAS_NUMBER = re.compile(r"(?:[\t|_]|[,;](?! \w)) *[-$]?[\d.]+%? *(?:[\t;|_,]|$)|^[\d.]+[\t;|_,]")


def find_separator(text: str) -> str | None:
    """Which of the usual separators the file has, if any."""
    # The sniffer wants regular rows. So it is shown rows of numbers from between the titles and
    # the footnotes, without quoted text or intervals, and which signs each has, not how many.
    head = re.sub(r'"[^"]*"|(?:(?<=\d) )?[(\[][^\n()\[\]]*[)\]]|["\'_]', "0", text[:100_000])
    lines = re.sub(r"(?<=[^\s,;|]) {2,}(?=[^\s,;|])", "_", head).split("\n")
    rows = list(islice(filter(_HAS_NUMBER.search, lines), 200))
    middle = rows[len(rows) // 4 : len(rows) - len(rows) // 4] or lines[:200]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        dialect = sniffer.sniff("\n".join("".join(set(row)) for row in middle), _SEPARATORS)
    except csv.Error:
        if rows:
            raise InputError(
                "The rows differ in what parts their cells.",
                *(Remedy({"separator": x}, "if that does") for x in [*";,|", "tab", "space"]),
                hint=f"{option('separator')} takes any sign, 'tab' or 'space'.",
            ) from None
        return None
    return dialect.delimiter.replace("_", " ")


def read_delimited(text: str, separator: str) -> Grid:
    if f'{separator} "' in text:
        mark = re.escape(separator)  # A doubled quote is inside a cell, and keeps its space.
        text = re.sub(f'{mark} +"(?=[^\\n{mark}])(?!"[^\\n{mark}])', f'{separator}"', text)
    try:
        head = islice(csv.reader(io.StringIO(text[:100_000]), delimiter=separator), 500)
        width = mode([len(row) for row in head if row] or [1])
        limit_shape(text.count("\n"), width)
        table, odd = _read(text.encode() + b"\n\n", separator, width)
    except (csv.Error, pa.ArrowException) as error:
        raise InputError(f"The file is not valid CSV ({error}). Check its quotes.") from None
    height = table.num_rows + len(odd)
    limit_shape(height, max(map(len, odd.values()), default=0))
    regular = np.ones(height, dtype=bool)
    regular[list(odd)] = False
    columns = []
    for cells, extra in zip_longest(table.columns, zip_longest(*odd.values(), fillvalue="")):
        texts = ["", *(extra or ())]
        codes = np.zeros(height, dtype=np.intp)
        codes[~regular] = np.arange(1, len(texts)) if extra else 0
        if cells is not None:
            encoded = cells.combine_chunks()
            codes[regular] = np.from_dlpack(encoded.indices) + len(texts)
            texts += encoded.dictionary.to_pylist()
        columns.append(Column.of(codes[:-1], texts))
        if texts[codes[-1]]:  # The blank line that was added has ended up inside a cell.
            raise InputError(
                f"A quote that opens in row {height} is never closed. The file may be cut short."
            )
    return Grid(columns, separator)


def _read(data: bytes, separator: str, width: int) -> tuple[pa.Table, dict[int, list[str]]]:
    """The rows of this width, and the others by position."""
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 22),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, _EACH_TEXT_ONCE)),
    )
    return table, {row: next(csv.reader([x], delimiter=separator), []) for row, x in odd.items()}
