"""Tables of quantiles, agencies' codes, and weak guesses. unread/cases.csv is model-labelled."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tables.test_misread import keywords

from binstan import InputError, Table, read_table, read_tables

FOLDER = Path(__file__).with_name("unread")
CASES = list(csv.DictReader((FOLDER / "cases.csv").read_text(encoding="utf-8").splitlines()))
REMEDIES = {"total-as-open-bounds.csv": {"ignore": "8000+"}, "wave-heading.csv": {"bins": 1}}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_cases(case):
    path, options = FOLDER / case["file"], keywords(case["options"])
    if remedy := REMEDIES.get(case["file"], {}):
        with pytest.raises(InputError, match=f"--{next(iter(remedy))}"):
            dict(read_tables(path, **options))
    tables = read_tables(path, **options, **remedy)
    found = [
        [len(tables), len(x.counts), round(x.counts.sum()), x.upper[0], x.lower[-1], x.upper[-1]]
        for x in tables.values()
    ]
    names = ["groups", "bins", "total", "first_upper", "last_lower", "last_upper"]
    assert [float(case[name]) for name in names] in found


def test_quartiles_upper_edges_and_top_shares():
    assert read_table(FOLDER / "quartiles-as-percentiles.csv", n=500).counts.tolist() == [25] * 4
    assert not read_table(FOLDER / "upper-edges-as-counts.csv", edges="upper", n=40).looks_discrete
    shares = read_table(FOLDER / "top-shares.csv", n=5000, group="2019").known
    assert ("top_share_0.01", 0.14) in [(x.name, pytest.approx(x.value)) for x in shares]


@pytest.mark.parametrize(
    "rows",
    [{"low": [10], "mid": [20], "top": [40]}, {"what": ["low", "mid", "top"], "pay": [10, 20, 40]}],
)
def test_quantiles_can_be_named(rows):
    table = read_table(pd.DataFrame(rows), quantiles="0.1=low,0.5=mid,0.9=top", n=100)
    assert (table.upper[:3].tolist(), table.counts.tolist()) == ([10, 20, 40], [10, 40, 40, 10])


def test_a_blank_bound_in_the_middle_stops(tmp_path):
    (path := tmp_path / "t.csv").write_text("lower,upper,n\n0,10,100\n10,,200\n20,40,300\n40,80,50")
    with pytest.raises(InputError, match=r"Row 3: .* --label 10\+=10-20 .* --blanks open"):
        read_table(path)
    assert read_table(path, label="10+=10-20").upper[1] == 20
    assert read_table(path, blanks="open").upper[1] == np.inf


@pytest.mark.parametrize("code", [-99, 999])
def test_a_heap_on_a_code_stops(code):
    ages = pd.DataFrame({"value": [*range(18, 100), 99, *[code] * 9]})
    with pytest.raises(InputError, match=f"--ignore {code}"):
        read_table(ages)
    assert read_table(ages, ignore=code).counts.sum() == 83
    assert read_table(ages, label=f"{code}={code}").counts.sum() == 92


def test_ten_is_rounder_than_nine():
    table = Table.from_labels(["£1-9", "£10-50", "£51-100", "£101+"], [4, 5, 6, 7])
    assert table.upper[:3].tolist() == [10, 50, 100]


def test_records_with_too_many_keys_are_refused(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps([{f"k{k}": 1} for k in range(20_001)]))
    with pytest.raises(InputError, match="20,000 columns"):
        read_table(tmp_path / "t.json")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "x,n|Under 10,5|Under 20,12|Under 40,20|40 and over,3",
            "-inf:10=5 10:20=7 20:40=8 40:inf=3",
        ),
        ('x,n|"Under 1,000,000",5|1-2M,3|2M+,1', "-inf:1e+06=5 1e+06:2e+06=3 2e+06:inf=1"),
        ("A note.|" * 250 + "x,n|0-9,1|10+,2", "0:10=1 10:inf=2"),
        ("Key,text|" * 150 + "place,0-9,10+|Ash,1,2", "0:10=1 10:inf=2"),
        ('{"a.b_bucket",le="1"} 3|{"a.b_bucket", le="+Inf"} 5', "-inf:1=3 1:inf=2"),
        ('a_bucket\t{le\t=\t"1"}\t3|a_bucket\t{le="+Inf"}\t5', "-inf:1=3 1:inf=2"),
        ('a_bucket{le="1"} 3|a_bucket{le="+Inf"} 5|b_bucket{le="+Inf"} 9', "-inf:1=3 1:inf=2"),
    ],
    ids=lambda text: text[-40:],
)
def test_layouts(write, brief, text, expected):
    assert brief(read_table(write(text))) == expected


@pytest.mark.parametrize(
    ("kind", "codes", "keys"),
    [
        ("zip code tabulation area", ["35004", "35005"], ["35004", "35005"]),
        ("school district (unified)", ["00005", "00006"], ["0100005", "0100006"]),
        ("state legislative district (upper chamber)", ["001", "ZZZ"], ["01001", "01ZZZ"]),
        ("congressional district", ["01", "ZZ"], ["0101", "01ZZ"]),
        ("some new kind of area", ["17", "18"], ["Ash", "Elm"]),
    ],
)
def test_areas_of_the_census_api(kind, codes, keys):
    lines = {f"B19001_{k:03}E": [16 * 50 if k == 1 else 50] * 2 for k in range(1, 18)}
    frame = pd.DataFrame({"NAME": ["Ash", "Elm"], **lines, "state": "01", kind: codes})
    assert list(read_tables(frame)) == keys


def test_an_open_class_starts_where_each_country_stops(write, brief):
    rows = ["Y_LT1,AT\t4 bep", "Y1,AT\t5 pe", "Y2,AT\t6", "Y_OPEN,AT\t7 ub"]
    rows += ["Y_LT1,BE\t1", "Y1,BE\t2", "Y2,BE\t: zc", "Y_OPEN,BE\t3"]
    tables = read_tables(write("|".join(["age,geo\\TIME_PERIOD\t2020", *rows])))
    assert [brief(x).partition(" ")[2] for x in tables.values()] == [
        "1:2=5 2:3=6 3:inf=7",
        "1:2=2 2:inf=3",
    ]


def test_a_label_written_once_holds_for_the_rows_under_it(write):
    text = "age,sex,n|0-4,Female,27|,Male,18|5-9,Female,39|,Male,41|10+,Female,5|,Male,6"
    found = {name: x.counts.tolist() for name, x in read_tables(write(text)).items()}
    assert found == {"Female": [27, 39, 5], "Male": [18, 41, 6]}


def test_a_title_may_be_a_code_and_a_name(write):
    block = "|x,Male,Female,Total|0-4,8,9,17|5+,3,4,7|"
    tables = read_tables(write(f"No. 1,Ash,,{block}No. 2,Elm,,{block}"))
    assert [*tables][::3] == ["No. 1 Ash / Male", "No. 2 Elm / Male"]


GRADES = "class,Enrolled,Avg,High,Low,<50,50-69,70+|a,9,71,90,45,1,3,5|b,8,66,85,40,2,4,2"


def test_extremes_beside_a_mean_are_no_bounds(write, brief):
    with pytest.raises(InputError, match="--bins F:H to read only"):
        read_tables(write(GRADES))["a"]
    assert brief(read_tables(write(GRADES), bins="F:H")["a"]) == "-inf:50=1 50:70=3 70:inf=5"


def test_bounds_beside_each_bins_mean_are_bounds(write, brief):
    table = read_table(write("min,max,count,mean|0,10,4,6|10,20,5,14|20,50,2,31"))
    assert brief(table) == "0:10=4 10:20=5 20:50=2"


TWO_BLOCKS = "MEDIAN_SIZE,MIN_SIZE,MAX_SIZE,PAIRS|2,1,3,17|,,,|size,count|1,5|2,8|3,4"


def test_the_bounds_of_one_block_do_not_head_the_next(write):
    with pytest.raises(InputError, match="Row 4 starts a table with other columns. Give --rows 4-"):
        read_table(write(TWO_BLOCKS))


@pytest.mark.parametrize("rows", ["4-7", "5-7"])
def test_chosen_rows_have_their_own_header(write, rows):
    table = read_table(write(TWO_BLOCKS), rows=rows)
    assert (table.variable, table.counts.tolist()) == ("size", [5, 8, 4])


def test_the_labels_are_looked_for_in_the_chosen_columns(write, brief):
    text = "Flow,0.3,1.5|Version,2,1|scan,temperature,pressure,6,8,10|a,26,98,3,5,2|b,25,97,1,4,4"
    tables = read_tables(write(text), bins="D:F", edges="middle")
    assert brief(tables["a"]) == "5:7=3 7:9=5 9:11=2"


def test_each_sign_of_a_separator_parts_cells(write, brief):
    options = {"separator": "[]", "bins": 1, "count": 2, "edges": "upper"}
    table = read_table(write("0.5 [1]  #|0.7 [28] ####|0.9 [5]  ##"), **options)
    assert brief(table) == "-inf:0.5=1 0.5:0.7=28 0.7:0.9=5"
