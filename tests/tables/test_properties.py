"""What holds for any file: nothing vanishes, advice works, and every option has an effect."""

import io
import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from hypothesis import given, settings
from hypothesis import strategies as st
from tables.test_misread import keywords

from binstan import InputError, read_table, read_tables

LABELS = ["Under 10", "10 to 19", "20 to 39", "40 to 79", "80 or more"]
HEADINGS = [
    *("Other relative", "Flat rate", "Share owners", "Running costs", "Mean Street", "Region 4"),
    *("Weight watchers", "Percent", "Cumulative", "Median", "Number of women", "Year", "Code"),
    *("Density", "Amount", "Total", "Margin of error", "North", "Expected", "Households"),
]
FOLDERS = [Path(__file__).with_name(x) for x in ("misread", "unread")]
SAMPLES = sorted(x for folder in FOLDERS for x in folder.glob("*.csv") if x.name != "cases.csv")
SAMPLES += sorted((Path(__file__).parents[2] / "scripts/data").glob("*.csv"))


def mentions(tables):
    """All that a user is told of the tables."""
    return "\n".join(f"{x.name} {x.describe()}" for x in tables.values())


def holds(tables, numbers):
    parts = [y for x in tables.values() for y in (x.counts, x.errors, x.bin_means) if y is not None]
    parts.append(np.concatenate([x.counts for x in tables.values()]))
    return any(len(x) == len(numbers) and np.corrcoef(x, numbers)[0, 1] > 0.999 for x in parts)


@settings(max_examples=150)
@given(st.lists(st.sampled_from(HEADINGS), min_size=2, max_size=4, unique=True), st.integers(0, 99))
def test_each_column_is_read_or_named_whatever_its_heading(headings, seed):
    counts = np.random.default_rng(seed).integers(120, 9000, (5, len(headings)))
    frame = pd.DataFrame(counts, columns=headings).assign(size=LABELS)[["size", *headings]]
    try:
        tables = dict(read_tables(frame))
    except InputError:
        return
    for heading in headings:
        assert holds(tables, frame[heading]) or heading in mentions(tables)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
@pytest.mark.parametrize("heading", ["Flat rate", "Zebras"])
def test_a_column_added_to_a_sample_file_is_accounted_for(path, heading):
    try:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
        frame[heading] = np.random.default_rng(1).integers(1000, 9000, len(frame)).astype(str)
        tables = read_tables(frame)
        tables = {name: tables[name] for name in [*tables][:20]}
    except (InputError, pd.errors.ParserError, UnicodeError):
        return
    is_key = all(name.rpartition(" / ")[2] in {*frame[heading]} for name in tables)
    told = heading in mentions(tables) or frame[heading][0] in mentions(tables)
    assert told or is_key or holds(tables, frame[heading].astype(float))


@pytest.mark.parametrize(
    "heading", ["Flat rate", "Share owners", "Running costs", "Weight watchers"]
)
def test_a_word_in_a_groups_name_does_not_drop_its_counts(heading):
    frame = pd.DataFrame({"size": LABELS, "Ash": [5, 9, 7, 3, 1], heading: [4, 190, 6, 30, 2]})
    frame["Ash"] *= 30
    with pytest.raises(InputError, match=f"--count 'Ash,{heading}' it reads 2 tables"):
        read_tables(frame)
    assert len(read_tables(frame, count=f"Ash,{heading}")) == 2


def test_rows_and_columns_left_out_reach_the_manifest(write, tmp_path):
    path = write("Printed,2019,|x,n,percent|0-9,30,30|10-19,50,50|20+,20,20")
    expected = ["Columns left out as percentages: percent.", "1 (Printed)"]
    run("batch", path, "--family", "lognormal", "--workers", 1, "--out", tmp_path / "out")
    notes = json.loads((tmp_path / "out/manifest.json").read_text())["notes"]
    fit = run("fit", path, "--family", "lognormal", "--method", "map").err
    for text in (run("read", path).out, run("read", path, "--format", "csv").err, fit, str(notes)):
        assert all(x in text for x in expected)


STOPS = [
    "x,n|<10,4|<20,9",
    "x,n|0-,1|10-,2",
    "x,n|0-9,4|10-19,|20+,9",
    "x,n|0-9,4|Other,3|10+,9",
    "x,n|0-9,4|30-39,3|Other,2|40+,9",
    "x;n|1.000-2.000;4|2.000-3.000;5",
    "x,a,mean,b|0-9,4,3,1|10+,9,20,2",
    "size,weight|1,0|2,4|4,7|8,2",
    "x,n|0-9,4|10+,-9|Other,2",
]


@pytest.mark.parametrize("text", STOPS)
def test_advice_reads_the_file_and_shows_how(write, text):
    try:
        dict(read_tables(path := write(text)))
        return
    except InputError as error:
        message, *readings = str(error).split("\nWith ")
    for reading in readings:
        words, _, rows = reading.partition(" it reads")
        table = next(iter(read_tables(path, **keywords(words)).values()))
        assert rows.splitlines()[1].endswith(f" {table.counts[0]:g}")
    advice = re.findall(
        r"--(?:blanks|edges|ignore|decimal) [\w,.]+?(?=,? if| for|\.$|, or)", message
    )
    assert all(shlex.split(x)[0] in "".join(readings) for x in advice)


def test_advice_that_would_not_help_is_not_given(write):
    with pytest.raises(InputError, match="'Other' holds counts") as caught:
        read_table(write("x,n|0-9,4|10+,-9|Other,2"))
    assert "--ignore" not in str(caught.value)


def test_two_plausible_readings_are_both_shown_even_from_a_pipe(monkeypatch):
    text = b"x;n\n1.000-2.000;4\n2.000-3.000;5\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
    with pytest.raises(InputError, match=r"(?s)1,000 to 2,000, count 4.* 1 to 2, count 4"):
        read_table("-")


@pytest.mark.parametrize(
    "options",
    [{"ignore": 12570}, {"label": "A=0-5"}, {"edges": "upper"}, {"margin_level": 0.95}],
    ids=str,
)
def test_an_option_without_effect_is_an_error(write, options):
    with pytest.raises(InputError, match="has no effect"):
        read_table(write("lower,upper,n|0,12570,4|12570,50000,9"), **options)


def test_by_that_adds_nothing_is_an_error(write):
    path = write("GEO_ID,Owners!!0-9,Owners!!10+,Cars!!0-9,Cars!!10+|01,1,2,3,4|02,5,6,7,8")
    with pytest.raises(InputError, match="--by GEO_ID has no effect"):
        read_tables(path, by="GEO_ID")


def test_an_option_need_only_apply_to_one_of_several_files(tmp_path):
    (tmp_path / "a.csv").write_text("x,n\n0-9,1\n10+,2\nOther,3")
    (tmp_path / "b.csv").write_text("x,n\n0-9,1\n10+,2")
    assert len(read_tables(sorted(tmp_path.iterdir()), ignore="Other")) == 2


def test_a_cell_can_be_said(write):
    path = write("x,n|0-9,4|10+,#REF!")
    assert read_table(path, cell="B3=7").counts.tolist() == [4, 7]
    with pytest.raises(InputError, match="no cell 'C3'.* A1 to B3"):
        read_table(path, cell="C3=7")


@pytest.mark.parametrize("is_down", [False, True])
def test_thresholds_and_shares_can_be_said(is_down):
    def table(cells, **options):
        frame = pd.DataFrame({"what": [*cells], "pay": [*cells.values()]})
        return read_table(frame if is_down else pd.DataFrame([cells]), n=1000, **options)

    top = table(
        {"half": 30, "well off": 70, "rich": 200}, top_thresholds="0.5=half,0.1=well off,0.01=rich"
    )
    assert (top.upper[:3].tolist(), top.counts.round().tolist()) == ([30, 70, 200], [50, 40, 9, 1])
    shares = table({"poor": 12, "rich": 35}, shares="0:0.4=poor,0.9:1=rich")
    found = {x.name: round(x.value, 9) for x in shares.known}
    assert found.items() >= {"group_share_0_0.4": 0.12, "top_share_0.1": 0.35}.items()
    with pytest.raises(InputError, match="'riches'"):
        table({"a": 1, "b": 2, "rich": 3}, quantiles="0.2=a,0.5=b,0.9=riches")
