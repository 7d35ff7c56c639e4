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
    with pytest.raises(InputError, match=r"Row 3 .* --label 10\+=10-20 .* --blanks open"):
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
