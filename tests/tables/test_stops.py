"""Files that once stopped, or got absurd advice. stops/cases.csv is model-labelled."""

import csv
import gzip
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from commands import run
from odf import opendocument, table, text
from scipy import stats
from tables.test_misread import keywords

from binstan import InputError, read_table, read_tables
from binstan.common.periods import year_of_file
from binstan.reading.crosses import read_crosses

FOLDER = Path(__file__).with_name("stops")
CASES = list(csv.DictReader((FOLDER / "cases.csv").read_text(encoding="utf-8").splitlines()))
FACTS = ["groups", "bins", "total", "first_upper", "last_lower", "last_upper"]


def facts(tables):
    x = next(iter(tables.values()))
    return [len(tables), len(x.counts), x.counts.sum(), x.upper[0], x.lower[-1], x.upper[-1]]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_cases(case):
    path, options = FOLDER / case["file"], keywords(case["options"])
    try:
        tables = dict(read_tables(path, **options))
    except InputError as stop:
        assert case["may_stop"] == "yes"
        tables = dict(read_tables(path, **options | stop.remedies[0].options))
    assert facts(tables) == pytest.approx([float(case[name]) for name in FACTS])


def test_midpoints_are_offered_first():
    with pytest.raises(InputError) as stop:
        read_tables(FOLDER / "midpoint-advice.csv")
    assert stop.value.remedies[0].options == {"edges": "middle"} and len(stop.value.remedies) == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("year,bis9,bis49,ueber49|2010,372,32,9", "-inf:9=372 9:49=32 49:inf=9"),
        ("0%,25%,50%,75%,100%|1,14,20,29,90", "-inf:14=25 14:20=25 20:29=25 29:inf=25"),
        ("h,count|110.5,4|111.5,9|112.5,3", "110:111=4 111:112=9 112:113=3"),
        ("Decile,pay|0,0|25,10|50,20|75,40|100,900", "-inf:10=25 10:20=25 20:40=25 40:inf=25"),
        ("grade,cut,pupils|1,90,3|2,80,8|3,70,9|4,60,4|5,0,2",
         "0:60=2 60:70=4 70:80=9 80:90=8 90:inf=3"),
        ("all,homes with 1 room,homes with 2 rooms,homes with 3 rooms or more,flats|9,2,3,4,5",
         "1:2=2 2:3=3 3:inf=4"),
    ],
)  # fmt: skip
def test_the_first_suggestion_is_right(write, brief, text, expected):
    with pytest.raises(InputError) as stop:
        read_table(write(text))
    assert brief(read_table(write(text), **stop.value.remedies[0].options)) == expected


def test_a_file_without_bins_is_shown_with_one_example():
    with pytest.raises(InputError) as stop:
        read_tables(FOLDER / "counts-as-edges-advice.csv")
    lines = str(stop.value).splitlines()
    assert not stop.value.remedies and len(lines) < 9 and "--bins A --count F" in lines[-1]
    assert [lines[1].split(), lines[3].split()[:3]] == [[*"ABCDEF"], ["2", "Algebra", "21"]]
    with pytest.raises(InputError, match="No column or row"):
        read_tables(FOLDER / "counts-as-edges-advice.csv", edges="upper")


@pytest.mark.parametrize(
    "text",
    ["level,pay|10,112|25,164|50,229|75,310|90,421", "x,a10,a25,a50,a75,a90|y,112,164,229,310,421"],
)
def test_quantiles_are_offered_and_their_values_are_never_counts(write, text):
    with pytest.raises(InputError) as stop:
        read_tables(write(text))
    found = read_table(write(text), **stop.value.remedies[0].options)
    assert found.upper[:-1].tolist() == [112, 164, 229, 310, 421]
    assert found.counts.tolist() == [10, 15, 25, 25, 15, 10]


@pytest.mark.parametrize(
    "text",
    [
        "x,n|0,140|1-99 a b c,260|100-199,410|150-299 kr,620|300+,5",  # a bin would be dropped
        "x,n|0-9,140|10-19,260|30 или больше,5",
        "area,mean,homes|A,1632.38,66|B,1571.02,204|C,1569.54,33|D,1492.56,13|E,1239.93,70",
        "a,total,p,q,size_0_1,size_1_5,size_5_9,size_12_n|b,910,3,4,100,200,300,310",
        "x,n|0-9,25|10-19,50|20+,25|Total,40",  # percentages would be counts
        "x,n|<30,a lot|30-49,some|50+,few",  # each row would count once
        "year,n|2019,4|2020,9|2021,7|2022,5|x,y,z",  # years would be edges
    ],
)
def test_no_absurd_reading_is_offered(write, text):
    with pytest.raises(InputError) as stop:
        read_table(write(text))
    assert not stop.value.remedies


def test_a_problem_has_its_place_and_remedies_as_data(write):
    with pytest.raises(InputError) as stop:
        read_tables(write("town,0-9,10+|Ash,1,2|Elm,,4"))["Elm"]
    error = stop.value
    assert (error.table, error.at.row, error.at.column) == ("Elm", 3, "2 (0-9)")
    assert [x.options for x in error.remedies] == [{"blanks": "zero"}]


@pytest.mark.parametrize("form", ["text", "csv"])
def test_one_odd_table_does_not_stop_the_others(write, form):
    done = run("read", write("town,0-9,10+|Ash,1,2|Elm,-3,4|Oak,5,6"), "--format", form)
    assert done.status == 2 and "Ash" in done.out and "Oak" in done.out and "Elm" not in done.out
    assert "is negative" in done.err and "1 of 3 tables could not be read: 'Elm'" in done.err


@pytest.mark.parametrize("size", [400, 25_000])
@pytest.mark.parametrize("sign", ["", "%"])
def test_the_margins_of_percentages_give_the_size_of_the_sample(size, sign):
    shares = np.array([0.18, 0.31, 0.33, 0.18])
    margins = stats.norm.ppf(0.95) * np.sqrt(shares * (1 - shares) / size)
    frame = pd.DataFrame({"x": ["0-9", "10-19", "20-29", "30+"], "Percent": 100 * shares})
    frame["MOE"] = [f"{100 * x}{sign}" for x in margins]
    assert read_table(frame).sample_counts().sum() == pytest.approx(size)


def test_a_cell_shown_as_a_percentage_is_one(tmp_path):
    expected = read_table(FOLDER / "percent-format.csv").deff
    assert read_table(FOLDER / "percent-format.xlsx").deff == pytest.approx(expected)
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="a")
    for label, share in [("0-9", 0.25), ("10+", 0.75)]:
        sheet.addElement(row := table.TableRow())
        row.addElement(cell := table.TableCell(valuetype="string"))
        cell.addElement(text.P(text=label))
        row.addElement(table.TableCell(valuetype="percentage", value=share))
    book.spreadsheet.addElement(sheet)
    book.save(tmp_path / "t.ods")
    found = read_table(tmp_path / "t.ods")
    assert (found.measure, found.counts.tolist()) == ("percentages", [25, 75])


def test_a_percent_sign_before_the_bins_is_not_their_unit(write):
    assert read_table(write("town,% 0-14,% 15-64,% 65+|A,20,60,20")).measure == "percentages"


def test_a_percent_sign_in_quotes_does_not_scale_a_cell(tmp_path):
    book = openpyxl.Workbook()
    for row in [("x", "Men"), ("0-9", 25), ("10+", 75)]:
        book.active.append(row)
    book.active["B2"].number_format = book.active["B3"].number_format = '0"%"'
    book.save(tmp_path / "t.xlsx")
    found = read_table(tmp_path / "t.xlsx")
    assert (found.counts.tolist(), found.measure) == ([25, 75], "percentages")


def test_a_formula_without_a_value_is_no_open_bound():
    with pytest.raises(InputError, match="Row 4: '#UNCALCULATED!' stands where"):
        read_table(FOLDER / "uncached-formula.xlsx")


@pytest.mark.parametrize("heading", ["CPI inflation", "CPI", "HICP annual"])
def test_rates_of_inflation_are_no_index(tmp_path, heading):
    rates = pd.read_csv(FOLDER / "inflation-rates.csv", names=["year", heading], header=0)
    rates.to_csv(tmp_path / "prices.csv", index=False)
    years = pd.DataFrame({"year": [2019, 2021], "$0-$9": 4, "$10+": 6})
    with pytest.raises(InputError, match="rates of inflation"):
        read_tables(years, scale=tmp_path / "prices.csv")


@pytest.mark.parametrize(
    ("name", "year"),
    [
        ("ACSST5Y2022.S1901-Data.csv", "2022"),
        ("ACSDT5Y2017.B19001-2022-05-25T101500.csv", "2017"),
        ("ACS_17_5YR_S2001_with_ann.csv", "2017"),
        ("ages 2019 (saved 2024-03-01).csv", "2019"),
        ("ages_2021-12-31.csv", "2021"),
        ("S1901.csv", ""),
    ],
)
def test_the_year_of_a_file(name, year):
    assert year_of_file(name) == year


def test_archives_open_within_the_limit(tmp_path, monkeypatch, brief):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("notes.txt", "About these data")
        archive.writestr("ages.csv", "x,n\n0-9,1\n10+,2\n" + "\n" * 2000)
    with pytest.raises(InputError, match="Give --sheet ages.csv"):
        read_table(path)
    assert brief(read_table(path, sheet="ages.csv")) == "0:10=1 10:inf=2"
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"0" * 2000))
    monkeypatch.setattr("binstan.reading.source.archives.MAX_BYTES", 1000)
    for source, options in [(path, {"sheet": 2}), (tmp_path / "t.gz", {})]:
        with pytest.raises(InputError, match="1,000 bytes unpacked"):
            read_table(source, **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("area,q_2.5,q_50,q_97.5|Ash,9,26,88", "-inf:9=2.5 9:26=47.5 26:88=47.5 88:inf=2.5"),
        ("a,Pay|lower quartile,18|median,26|upper quartile,38",
         "-inf:18=25 18:26=25 26:38=25 38:inf=25"),
        ("p;seuil|0,1;11|0,5;22,5|0,9;42", "-inf:11=10 11:22.5=40 22.5:42=40 42:inf=10"),
        ("quantile,indic,2021|QU1,SHARE,9|QU2,SHARE,14|QU3,SHARE,18|QU4,SHARE,23|QU5,SHARE,36|"
         "QU1,TC,18|QU2,TC,24|QU3,TC,30|QU4,TC,39|QU5,TC,:",
         "-inf:18=20 18:24=20 24:30=20 30:39=20 39:inf=20"),
        ("Limits,,,,,|Year,Number,Upper limit of each fifth,,,|,,Lowest,Second,Third,Fourth|"
         "2022,1314,30,58,94,153", "-inf:30=20 30:58=20 58:94=20 94:153=20 153:inf=20"),
        ("age,relative|0-9,310|10-19,240|20+,48", "0:10=310 10:20=240 20:inf=48"),
        ("age,men,relative|0-9,60,0.3|10-19,100,0.5|20+,40,0.2", "0:10=60 10:20=100 20:inf=40"),
        ("Year,Gains under 10: number,Gains under 10: amount,Gains 10 and over: number,"
         "Gains 10 and over: amount|2021,40,190,25,610", "-inf:10=40 10:inf=25"),
        ("town,2019 0-9,2019 10-19,2019 20+|Ash,1,2,3", "0:10=1 10:20=2 20:inf=3"),
        ("x,n|.Total,6|.18 to 24,1|.25 to 34,2|.35+,3", "18:25=1 25:35=2 35:inf=3"),
        ("x,n|24 YEARS & BELOW,1|25 & ABOVE,2", "-inf:25=1 25:inf=2"),
        ("a,1 - Moins de 30 ans,2 - Entre 30 et 34 ans,3 - 35 ans et plus|b,1,2,3",
         "-inf:30=1 30:35=2 35:inf=3"),
        ('x,n|"Hours: 0 to 9; measures: Value",1|"Hours: 10+; measures: Value",2',
         "0:10=1 10:inf=2"),
        ("size,herds,cows|1,20,20|2,12,24|3,5,15|4-9,2,11", "1:2=20 2:3=12 3:4=5 4:10=2"),
        ("P10,9|P50,22|P90,48", "-inf:9=10 9:22=40 22:48=40 48:inf=10"),
        ("x,n|None,12|Under $10,40|$10 or more,20", "0:0=12 0:10=40 10:inf=20"),
        ("x,N (%)|<30,18 (20.0)|30+,72 (80.0)", "-inf:30=18 30:inf=72"),
    ],
    ids=lambda text: text[:24],
)  # fmt: skip
def test_other_words_for_the_same_kinds(write, brief, text, expected):
    assert brief(read_table(write(text))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "day,0-9,10+|Mon,1,2|Tue,3,4|Total,4,6",
        "day,0-9,10+|Mon,1,2|Mon,3,4",
        "day,x,n|Mon,0-9,1|Mon,10+,2|Tue,0-9,3|Tue,10+,4",
    ],
)
def test_by_none_adds_all_rows_and_nobody_twice(write, brief, text):
    assert brief(read_table(write(text), by="none")) == "0:10=4 10:inf=6"


@pytest.mark.parametrize(
    ("heading", "notes", "variable"),
    [
        ("Age group 3 6", "", "Age group"),
        ("Age group2", '||Footnotes:|2,"At the last birthday."', "Age group"),
        ("Age group¹", "", "Age group"),
        ("Score in wave 2", "", "Score in wave 2"),
    ],
)
def test_a_footnotes_mark_is_no_part_of_a_title(write, heading, notes, variable):
    assert read_table(write(f"{heading},n|0-9,1|10+,2{notes}")).variable == variable


def test_too_many_rows_are_refused_before_their_labels_are_read(monkeypatch):
    monkeypatch.setattr("binstan.reading.layout.body.first_reading", None)
    with pytest.raises(InputError, match="the limit is 200,000"):
        read_table(pd.DataFrame({"x": np.arange(200_001)}))


@pytest.fixture
def census(shared):
    return shared / "stops" / "census"


def test_the_bureaus_quintiles_in_every_form(census):
    for name in ("B19080-top-coded.csv", "B19080-tidycensus.csv"):
        found = read_table(census / name)
        assert found.upper[:4].tolist() == [28_000, 54_000, 85_000, 135_000]
        assert [(x.name, x.value, x.side) for x in found.known] == [("q0.95", 250_000, 1)]
    assert [x.upper[4] for x in read_tables(census / "B19080.csv").values()] == [241_000, 171_000]
    assert read_table(census / "B19082.csv").known[-1].value == 0.195


def test_a_top_coded_median_is_a_bound(census):
    values = pd.DataFrame({"GEOID": ["06081611400"], "Under $1,000,000": 4, "$1,000,000+": 90})
    [median] = read_table(values, figures=census / "B25077-tidycensus.csv").known
    assert (median.value, median.side) == (2_000_000, 1)


def test_a_two_way_table_is_the_same_in_every_form(census):
    names = ("B25122-api.json", "B25122-tidycensus.csv", "B25122.csv")
    first, *others = (next(iter(read_crosses(census / name).values())) for name in names)
    for other in others:
        np.testing.assert_array_equal(other.cross.counts, first.cross.counts)
        assert (other.left_out, other.cross.x.variable) == (first.left_out, "Household income")
    [ages] = read_crosses(census / "B19037-tidycensus.csv").values()
    assert (ages.cross.counts.shape, ages.counts.sum()) == ((4, 16), 28_833)
