"""Kinds of file that are easy to misread. The readings in misread/cases.csv are model-labelled."""

import contextvars
import csv
import re
import shlex
from itertools import pairwise
from pathlib import Path
from statistics import NormalDist

import pytest

from binstan.common.errors import InputError
from binstan.reading import bins_frame, read_table, read_tables

FOLDER = Path(__file__).with_name("misread")
CASES = list(csv.DictReader((FOLDER / "cases.csv").read_text(encoding="utf-8").splitlines()))
ONE = "0:10=1 10:inf=2"
TWO = {"2021": ONE, "2022": "0:10=3 10:inf=4"}


def keywords(flags):
    """The options of a command line."""
    options = {}
    for flag, value in pairwise([*shlex.split(flags), "--"]):
        if flag.startswith("--"):
            name = flag[2:].replace("-", "_")
            options.setdefault(name, []).append(value.startswith("--") or value)
    return {name: x if len(x) > 1 else x[0] for name, x in options.items()}


def first_remedy(path, options):
    """The first options that the message of a stop names."""
    with pytest.raises(InputError) as stop:
        list(read_tables(path, **options).values())
    advice = str(stop.value).partition("\n")[0].removesuffix(".")
    return keywords(re.split(r", or | (?:if|for|to|reads) ", advice[advice.index("--") :])[0])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_cases(case):
    path, options = FOLDER / case["file"], keywords(case["options"])
    if case["file"] == "abridged-ages.csv":
        options = first_remedy(path, options)
    tables = read_tables(path, **options)
    frame = bins_frame(tables)
    first = frame[frame.group == frame.group[0]]
    found = {
        "groups": len(tables),
        "bins": len(first),
        "total": first["count"].sum(),
        "first_upper": first.upper.iloc[0],
        "last_lower": first.lower.iloc[-1],
        "last_upper": first.upper.iloc[-1],
    }
    assert found == pytest.approx({name: float(case[name]) for name in found}, rel=1e-12)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,n|1,5|10-Feb,1|Nov-40,2", "1:2=5 2:11=1 11:41=2"),
        ("age,n|0,4|1,3|5,2|10,1", "0:1=4 1:5=3 5:10=2 10:inf=1"),
        ("x,n|0-,1|10-,2", ONE),
        ("x|0,5|1,5|2,25", "0.5:0.5=1 1.5:1.5=1 2.25:2.25=1"),
        ("Ages  2020|x,n|0-9,1|10+,2", ONE),
        ("x,n|0-9,20|10-19,70|20+,100", "0:10=20 10:20=50 20:inf=30"),
        ("x,n|<10,4|<20,9", "-inf:10=4 10:20=5"),
        ("x,n|$0-$9,1|$10-$19,2|$0-$19,3|$20+,4", "0:10=1 10:20=2 20:inf=4"),
        ("age,n|Y_LT75,9|Y75-79,5|Y_GE75,8|Y_GE80,3|Y80-84,2|Y_GE85,1",
         "-inf:75=9 75:80=5 80:85=2 85:inf=1"),
        ("x,n|0-9,1|10+,2|0-4,1|5+,2", ONE),
        ("x,n|20-29,8|30-39,2|>40,5", "20:30=8 30:40=2 40:inf=5"),
        ("x,n|0-9,1|20-29,2|30+,3", "0:10=1 10:20=0 20:30=2 30:inf=3"),
        ("x,n|0-9,1|10+,2|Don't drive,7", ONE),
        ("x;n|0-9;1.000|10+;250", "0:10=1000 10:inf=250"),
        ("x,weight|0-9,0.5|0-9,0.5|10+,2", ONE),
    ],
)  # fmt: skip
def test_following_a_hint_gives_the_right_reading(write, brief, text, expected):
    path = write(text)
    assert brief(read_table(path, **first_remedy(path, {}))) == expected


def test_python_users_see_keywords(write):
    with pytest.raises(InputError, match="blanks='zero'"):
        contextvars.Context().run(read_table, write("x,n|0-9,1|20+,2"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Population 16+,2021,2022|0-9,1,3|10+,2,4", TWO),
        ("Income in $1000,2021,2022|0-9,1,3|10+,2,4", TWO),
        ("Age 16 and over,Workers|0-9,1|10+,2", {"": ONE}),
        ("2021,Workers|0-9,1|10+,2", {"": ONE}),
        ("Age (2021)|10+|0-9|10+", {"": ONE}),
        ("Age 0-9,2010|Age 10+,1999", {"": "0:10=2010 10:inf=1999"}),
        ("x,n|2021,|0-9,1|10+,2|2022,|0-9,3|10+,4", TWO),
        ("x,n|2021,|Few,|0-9,1|Many,|10+,2|2022,|Few,|0-9,3|Many,|10+,4", TWO),
        ("x,n|2021,|M,|0+,1|F,|0+,2|2022,|M,|0+,3",
         {"2021 / M": "0:inf=1", "2021 / F": "0:inf=2", "2022 / M": "0:inf=3"}),
        ("town,0-9,10+|,No.,No.|a,1,2", {"a": ONE}),
        ("age,n|years,persons|0-9,1|10+,2", {"": ONE}),
        ("s,x,total,hh|a,0-9,7,1|a,10+,7,2", {"a": ONE}),
        ("s,x,universe,hh|a,0-9,3,1|a,10+,3,2", {"a": ONE}),
        ("s,x,households,p|a,0-9,500,0.2|a,10+,500,0.8", {"a": "0:10=0.2 10:inf=0.8"}),
        ("s,x,total|a,0-9,500|a,10+,500", None),
        ("age,n|Under 20,1|20s,3|30s,2", {"": "-inf:20=1 20:30=3 30:40=2"}),
        ("age,n|20,1|21,2|23,2", {"": "20:21=1 21:22=2 22:23=0 23:24=2"}),
        ("age,n|0,1|1,2|2,2|3,1|4,5|5,7|10,3|15,2", None),
        ("x,n|0.24,1|0.25,2|0.26,3", {"": "0.24:0.24=1 0.25:0.25=2 0.26:0.26=3"}),
        ("x,n|0-9,50.819|10+,23.407", {"": "0:10=50.819 10:inf=23.407"}),
        ("x,n|0-9,1.200|10+,850", None),
        ("GEOID,NAME,variable,estimate,moe|11,A,medinc,5,1|12,B,medinc,6,1", None),
        ("GEOID,variable,value|11,poor,5|11,rich,7|12,poor,6|12,rich,9", None),
        ("fips,count|1001,5|1003,9", None),
        ("zip|10001|10002", None),
        ("id,x|1,0-9|2,10+", None),
        ("lower,upper,count|0,10,1|10,#REF!,2", None),
        ("lower,upper,count|#N/A,10,1|10,20,2", None),
        ("x,n|0-9,-666666666|10+,3", None),
        ("x|5|7.5|-666666666", {"": "5:5=1 7.5:7.5=1"}),
    ],
)  # fmt: skip
def test_other_files_of_the_same_kinds(write, brief, text, expected):
    if expected is None:
        with pytest.raises(InputError):
            list(read_tables(write(text)).values())
    else:
        assert {name: brief(x) for name, x in read_tables(write(text)).items()} == expected


def test_twin_dilutions_at_an_open_end(write, brief):
    table = read_table(write("drug,<=0.03,0.032,0.06,0.12,0.125|a,1,2,3,4,5"), edges="upper")
    assert brief(table) == "-inf:0.032=3 0.032:0.06=3 0.06:0.125=9"


def test_an_empty_group_is_named_and_the_others_are_read(write):
    tables = read_tables(write("g,0-9,10+|a,1,2|b,0,0"))
    assert (list(tables), tables.empty) == (["a"], ("b",))
    with pytest.raises(InputError, match="'b'.*empty"):
        tables["b"]


@pytest.mark.parametrize(
    ("text", "measure", "unit"),
    [
        ("town,Less than 10 percent,10 to 20 percent|a,200,700", "counts", "%"),
        ("town,0-10%,10-20%,20% or more|a,20,70,10", "counts", "%"),
        ("Rent as percent of income,Households|Under 10%,20|10% or more,80", "counts", "%"),
        ("Rent,Share|Under 10%,20|10% or more,80", "percentages", "%"),
        ("Wait (min),n|0-9,20|10+,80", "counts", "minutes"),
    ],
)
def test_the_unit_of_the_bins_is_not_that_of_the_counts(write, text, measure, unit):
    table = read_table(write(text))
    assert (table.measure, table.unit) == (measure, unit)


def z(level):
    return NormalDist().inv_cdf((1 + level) / 2)


@pytest.mark.parametrize("layout", ["x,n,{0}|0-9,2000,{1}|10+,2000,{1}",
                                    "s,0-9,0-9 {0},10+,10+ {0}|a,2000,{1},2000,{1}"])  # fmt: skip
@pytest.mark.parametrize(
    ("heading", "cell", "error"),
    [
        ("MOE", "200", 200 / z(0.9)),
        ("MOE 95%", "200", 200 / z(0.95)),
        ("moe99", "200", 200 / z(0.99)),
        ("MOE (%)", "10", 200 / z(0.9)),
        ("MOE", "10%", 200 / z(0.9)),
        ("RSE", "10", 200),
    ],
)
def test_kinds_of_margin(write, layout, heading, cell, error):
    table = read_table(write(layout.format(heading, cell)))
    assert table.deff == pytest.approx(error**2 / 1000)


@pytest.mark.parametrize(
    ("heading", "footnote", "options"),
    [
        ("MOE (95% CI)", "", {}),
        ("MOE", "Margins are at the 95 percent confidence level.", {}),
        ("MOE", "", {"margin_level": 0.95}),
    ],
)
def test_where_a_margin_s_level_is_stated(write, heading, footnote, options):
    table = read_table(write(f"x,n,{heading}|0-9,2000,200|10+,2000,200||{footnote}"), **options)
    assert table.deff == pytest.approx((200 / z(0.95)) ** 2 / 1000)


@pytest.mark.parametrize(
    ("text", "name", "error"),
    [
        ("x,n,mean,mean moe|0-9,10,12,2|10+,30,12,2", "mean moe", 2 / z(0.9)),
        ("x,n,mean,mean se|0-9,10,12,2|10+,30,12,2", "mean se", 2),
        ("x,n,mean,mean moe (%)|0-9,10,12,5|10+,30,12,5", "mean moe (%)", 0.6 / z(0.9)),
        ("x,n|0-9,10|10+,30|Mean,12|Margin of error,2", "Margin of error", 2 / z(0.9)),
    ],
)
def test_the_margin_of_a_mean_becomes_a_standard_error(write, text, name, error):
    assert read_table(write(text), mean="mean", mean_se=name).mean_se == pytest.approx(error)
