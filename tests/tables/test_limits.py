"""Small files that would unpack to gigabytes get a refusal or a result."""

import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from binstan import InputError, read_table, read_tables

ODS = """<o:document-content xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0"><o:body><o:spreadsheet>
<t:table t:name="a">
<t:table-row t:number-rows-repeated="1000000"><t:table-cell t:number-columns-repeated="99"
o:value-type="float" o:value="1"/></t:table-row></t:table></o:spreadsheet></o:body>
</o:document-content>"""


def test_a_repeated_cell(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as file:
        file.writestr("content.xml", ODS)
    with pytest.raises(InputError, match="bytes unpacked"):
        read_table(tmp_path / "t.ods")


def test_a_shared_string(tmp_path):
    rows = "".join(f'<row><c r="A{k + 1}" t="s"><v>0</v></c></row>' for k in range(150_000))
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * 32_000}</t></si></sst>")
        file.writestr("xl/worksheets/sheet1.xml", f"<sheetData>{rows}</sheetData>")
    with pytest.raises(InputError, match="bytes of text"):
        read_table(tmp_path / "t.xlsx")


def test_a_stray_cell(tmp_path):
    book = openpyxl.Workbook()
    for row in [("x", "n"), ("0-9", 4), ("10+", 5)]:
        book.active.append(row)
    book.active["Z1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="reaches to Z1048576"):
        read_table(tmp_path / "t.xlsx")


def test_a_long_text_in_parquet_is_held_once_and_quoted_briefly(tmp_path):
    labels = pa.DictionaryArray.from_arrays([0, 1] + [2] * 60_000, ["0-9", "10+", "9" * 100_000])
    pq.write_table(pa.table({"x": labels}), tmp_path / "t.parquet", store_schema=False)
    before = pa.default_memory_pool().max_memory()
    with pytest.raises(InputError, match="not a bin") as caught:
        read_table(tmp_path / "t.parquet", count="none")
    assert len(str(caught.value)) < 1000
    assert pa.default_memory_pool().max_memory() < before + 1e8


def test_too_many_labels(write):
    with pytest.raises(InputError, match="100,000 distinct labels"):
        read_tables(write("x,n|" + "|".join(f"{k}-{k + 1},1" for k in range(100_001))))
