import csv
import datetime
import io
from pathlib import Path

import pandas as pd
import pytest

from binstan.common.errors import InputError
from binstan.reading import bins_frame, grid, read_table, read_tables

DATA = Path(__file__).resolve().parents[2] / "scripts" / "data"
SAMPLES = {"income_brackets.csv": ",", "ages_by_town.csv": ",", "rents_german.csv": ";"}
FRAME = pd.DataFrame({"size": ["<1.5", "1.5-2.5", "2.5+"], "count": [1234, 2, 3]})
READING = "-inf:1.5=1234 1.5:2.5=2 2.5:inf=3"


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize(
    ("encoding", "line_end", "change", "titled"),
    [
        ("utf-8", "\n", str, False),
        ("utf-8-sig", "\r\n", str.upper, True),
        ("utf-16", "\r\n", " {} ".format, False),
        ("cp1252", "\r", str.lower, True),
    ],
)
def test_ways_of_saving(tmp_path, name, separator, encoding, line_end, change, titled):
    lines = (DATA / name).read_text(encoding="utf-8").splitlines()
    rows = [list(map(change, row)) for row in csv.reader(lines, delimiter=SAMPLES[name])]
    if titled:
        rows = [["Table 3, for 2019-2023"], [], *rows, [], ["Source: made up, in 2026"]]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(rows)
    (tmp_path / name).write_bytes(text.getvalue().encode(encoding))
    found, expected = (bins_frame(read_tables(folder / name)) for folder in (tmp_path, DATA))
    assert found.group.str.lower().tolist() == expected.group.str.lower().tolist()
    pd.testing.assert_frame_equal(found.iloc[:, 1:], expected.iloc[:, 1:])


@pytest.mark.parametrize(
    "text",
    [
        "size;count|<1,5;1.234|1,5-2,5;2|2,5+;3",
        "size\tcount|<1.5\t1 234|1.5-2.5\t2|2.5+\t3",
        'size, count|"<1.5", "1,234"|"1.5-2.5", 2|"2.5+", 3',
        "sep=;|size;count|<1.5;1234|1.5-2.5;2|2.5+;3",
        "grain size     count|under 1.5      1,234|1.5 to 2.5         2|2.5 or more        3",
        "size        count|<1.500      1,234|1.5-2.5     2|2.5+        3",
        "Base: 1,200 adults|size;count|<1.5;1234|1.5-2.5;2|2.5+;3|Source: me,you",
        "size count|under 1.5 1234|1.5 to 2.5 2|2.5 or more 3",
        '"size" "count"|"under 1.5" 1234|"1.5 to 2.5" 2|"2.5 or more" 3',
        "lower upper count|-inf 1.5 1234|1.5 2.5 2|2.5 inf 3",
    ],
)
def test_text(write, brief, text):
    assert brief(read_table(write(text))) == READING


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("heading", ["Miete", "€", "Größe", "© Amt", "µm"])
def test_short_files_keep_their_signs(write, heading, encoding):
    table = read_table(write(f"{heading}\tn|unter 400 €\t1|400 € und mehr\t2", encoding))
    assert (table.variable, table.labels[0]) == (heading, "unter 400 €")


def test_decimal_option_settles_a_doubt(write):
    path = write("x;n|0-9;1.000|10+;250")
    assert read_table(path, decimal=",").counts[0] == 1000
    assert read_table(path, decimal=".").counts[0] == 1


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "parquet"])
def test_typed_files(tmp_path, brief, suffix):
    path = tmp_path / f"table.{suffix}"
    frame = pd.DataFrame({"lower": [None, 1.234], "upper": [1.234, None], "count": [1234, 2]})
    frame.to_parquet(path) if suffix == "parquet" else frame.to_excel(path, index=False)
    assert brief(read_table(path)) == "-inf:1.234=1234 1.234:inf=2"


def test_sheets_and_dates(tmp_path, brief):
    path = tmp_path / "book.xlsx"
    dated = pd.DataFrame({"x": ["1", datetime.date(2020, 2, 4), "5+"], "n": [1, 2, 3]})
    with pd.ExcelWriter(path) as book:
        dated.to_excel(book, sheet_name="Dated", index=False)
        FRAME.to_excel(book, sheet_name="Sizes", startrow=3, startcol=2, index=False)
    with pytest.raises(InputError, match="--sheet: Dated, Sizes"):
        read_table(path)
    assert brief(read_table(path, sheet="sizes")) == brief(read_table(path, sheet="2")) == READING
    with pytest.raises(InputError, match="Row 3.*dates"):
        read_table(path, sheet=1)
    assert brief(read_table(path, sheet=1, label="2020-02-04=2-4")) == "1:2=1 2:5=2 5:inf=3"


def test_standard_input(monkeypatch, brief):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FRAME.to_csv().encode())))
    assert brief(read_table("-")) == READING


def test_pandas(brief):
    values = pd.Series([1, 2, 3, 7, 8, 30.5], name="x")
    cut = pd.cut(values, [0, 5, 10, 50, 100])
    for source in (cut, cut.value_counts(), cut.value_counts().reset_index(), cut.to_frame()):
        assert brief(read_table(source)) == "0:5=3 5:10=2 10:50=1 50:100=0"
    assert read_table(cut.value_counts(normalize=True)).measure == "percentages"
    assert read_table(values[values > 2]).lower.tolist() == [3, 7, 8, 30.5]
    assert brief(read_table(pd.Series([0, 1, 1, 4]).value_counts())) == "0:0=1 1:1=2 4:4=1"
    assert (
        brief(read_table(FRAME)) == brief(read_table(FRAME.set_index("size")["count"])) == READING
    )
    crossed = pd.crosstab(pd.Series(list("aabbab"), name="g"), cut)
    assert brief(read_table(crossed, group="b")) == "0:5=1 5:10=1 10:50=1"
    with pytest.raises(InputError, match="counts by value, or raw"):
        read_table(pd.Series({0: 229, 1: 211, 3: 35}))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"PK\x03\x04junk", "workbook"),
        (b"\xd0\xcf\x11\xe0junk", "workbook"),
        (b"PAR1junk", "Parquet"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r\x81\x8d", "--encoding"),
        (b"a," * 30_000, "20,000 columns"),
    ],
    ids=range(5),
)
def test_unreadable_files(tmp_path, data, message):
    (tmp_path / "x").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "x")


def test_missing_and_huge_files(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        read_table(tmp_path / "absent.csv")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(grid.MAX_BYTES + 1)
    with pytest.raises(InputError, match="the limit"):
        read_table(tmp_path / "huge.csv")


def test_a_broken_formula_in_a_workbook_is_no_open_end(tmp_path):
    frame = pd.DataFrame({"lower": [0, 10], "upper": [10, "#REF!"], "count": [1, 2]})
    frame.to_excel(tmp_path / "book.xlsx", index=False)
    with pytest.raises(InputError, match="Row 3: '#REF!'"):
        read_table(tmp_path / "book.xlsx")


PROMETHEUS = """\
# TYPE wait_seconds histogram
wait_seconds_bucket{route="a",le="0.125"} 1
wait_seconds_bucket{route="a",le="+Inf"} 3
wait_seconds_sum{route="a"} 1.5
wait_seconds_count{route="a"} 3
wait_seconds_bucket{le="1",route="b"} 1e+03
wait_seconds_bucket{le="+Inf",route="b"} 3000
gc_seconds_count 5
"""
HDR = """\
       Value     Percentile TotalCount 1/(1-Percentile)

       0.016 0.000000000000          1           1.00
      17.647 0.750000000000         82           4.00
      17.647 0.775000000000         82           4.44
      21.695 1.000000000000        105
#[Mean    =       15.195, StdDeviation   =        6.974]
"""
BCC = """\
disk = sda
     usecs               : count     distribution
         0 -> 1          : 0        |     |
         2 -> 3          : 7        |*****|

disk = sdb
     usecs               : count     distribution
         0 -> 1          : 4        |*****|
"""
BPFTRACE = """\
@ms:
[0]                    3 |@    |
[1, 1K)                7 |@@@@ |
[1K, ...)              1 |     |
"""


@pytest.mark.parametrize(
    ("text", "expected", "unit"),
    [
        (PROMETHEUS, {"route=a": "-inf:0.125=1 0.125:inf=2", "route=b": "-inf:1=1000 1:inf=2000"},
         "seconds"),
        (HDR, {"": "-inf:0.016=1 0.016:17.647=81 17.647:21.695=23"}, ""),
        (BCC, {"disk = sda": "0:2=0 2:4=7", "disk = sdb": "0:2=4"}, "μs"),
        (BPFTRACE, {"": "0:1=3 1:1024=7 1024:inf=1"}, "ms"),
    ],
    ids=["prometheus", "hdr", "bcc", "bpftrace"],
)  # fmt: skip
def test_what_monitoring_tools_print(tmp_path, brief, text, expected, unit):
    (tmp_path / "out.txt").write_text(text)
    tables = read_tables(tmp_path / "out.txt")
    assert {name: brief(table) for name, table in tables.items()} == expected
    assert {table.unit for table in tables.values()} == {unit}


def test_a_prometheus_sum_gives_the_mean_and_faults_name_their_line(tmp_path):
    (tmp_path / "out.txt").write_text(PROMETHEUS.replace("3000", "30"))
    assert read_table(tmp_path / "out.txt", group="route=a", mean="mean").mean == 0.5
    with pytest.raises(InputError, match="Row 7.*running total"):
        read_table(tmp_path / "out.txt", group="route=b")


def test_commas_in_every_row_of_aligned_text(write, brief):
    table = read_table(write("0-9,999      1,200|10,000+      7,000"))
    assert brief(table) == "0:10000=1200 10000:inf=7000"
