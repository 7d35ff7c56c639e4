from math import inf

import numpy as np
import pandas as pd
import pytest

from binstan.common.errors import InputError
from binstan.reading import read_cells

ANSWERS = ["never", "1-2", "3-4", "5+"]


def rows(cells):
    table = cells.table
    columns = [*(x for _, x in cells.covariates.items()), table.lower, table.upper, table.counts]
    return list(zip(*columns, strict=True))


def test_respondents_are_merged_as_pandas_would():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "id": np.arange(5000),
            "age": random.integers(18, 25, 5000) / 8,
            "dose": pd.Categorical(random.choice(["low", "high"], 5000), ["low", "high"]),
            "visits": pd.Categorical(random.choice(ANSWERS, 5000), ANSWERS),
        }
    )
    cells = read_cells(frame, ["dose", "age"])
    expected = frame.groupby(["dose", "age", "visits"], observed=True).size().reset_index()
    pd.testing.assert_frame_equal(
        cells.covariates, expected[["dose", "age"]], check_column_type=False
    )
    assert cells.table.counts.tolist() == expected[0].tolist()
    assert cells.table.integer_bounds()[1].tolist() == [0, 2, 4, inf] * 14
    assert cells.table.looks_discrete
    assert read_cells(frame.sample(frac=1, random_state=1), ["dose", "age"]).table == cells.table


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("g,y|01,0-4|01,5+|01,5+|02,5+|02,Refused", {}),
        ("g,y|01,1|01,2|01,2|02,2", {"label": {1: "0-4", 2: "5+"}}),
        ("g,y,n|01,0-4,1|01,5+,2|02,5+,1", {}),
        ("g,sex,y,n|01,f,0-4,1|01,f,5+,1|01,m,5+,1|02,m,5+,1", {}),
        ("g,lower,upper|01,0,4|01,5,|01,5,|02,5,", {}),
        ("g,lower,upper,count|01,0,5,1|01,5,,2|02,5,,1", {}),
    ],
)
def test_layouts(write, text, options):
    cells = read_cells(write(text), ["g"], **options)
    assert rows(cells) == [("01", 0, 5, 1), ("01", 5, inf, 2), ("02", 5, inf, 1)]


def test_wide_files(write):
    expected = [("a", 0, 5, 1), ("a", 5, inf, 2), ("b", 0, 5, 3), ("b", 5, inf, 4)]
    assert rows(read_cells(write("g,0-4,5+,Total|a,1,2,3|b,3,4,7"), ["g"])) == expected
    assert rows(read_cells(write("y,a,b|0-4,1,3|5+,2,4"), ["group"])) == expected
    shares = read_cells(write("g,0-4,5+,size|a,25%,75%,8|b,50%,50%,100"), ["g"], n="size")
    assert shares.table.sample_counts().tolist() == [2, 6, 50, 50]


def test_raw_outcomes_and_labelled_covariates(write):
    cells = read_cells(write("age,x,y|18-24,0.5,3|25+,1.5,0"), ["age", "x"])
    assert rows(cells) == [("18-24", 0.5, 3, 3, 1), ("25+", 1.5, 0, 0, 1)]


@pytest.mark.parametrize("covariates", [["wave"], ["x"], []])
def test_each_wave_has_its_own_bins(write, covariates):
    text = "wave,x,y|1,0,0-9|1,1,10+|2,0,0-4|2,1,5-14|2,0,15+|1,1,0-9"
    table = read_cells(write(text), covariates).table
    edges = {(0, 10), (10, inf), (0, 5), (5, 15), (15, inf)}
    assert set(zip(table.lower, table.upper, strict=True)) == edges
    assert table.counts.sum() == 6


def test_weights(write):
    table = read_cells(write("g,y,w|a,0-4,1|a,0-4,2|b,5+,3"), ["g"], weights="w").table
    assert table.sample_counts() == pytest.approx([36 / 14 / 2] * 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g,y|a,0-4|,5+|b,5+", "Row 3 has a missing value for 'g'"),
        ("g,y,n|a,0-4,1|NA,5+,2", "Row 3 has a missing value for 'g'"),
        ("g,y,n|1,0-4,1|,5+,2|2,0-4,1|3,5+,2", "Row 3 has a missing value for 'g'"),
        ("h,y|a,0-4|b,5+", "no column 'g'"),
        ("g,y|a,0-4|b,5+|b,other", "Row 4.*'other'"),
        ("g,y,n|a,0-4,1|a,5+,2|a,0+,3", "overlap"),
        ("g,y,n|a,0-4,1|a,5+,-2", "Row 3.*negative"),
        ("g,0-4,5+|a,1,2|b,3,4|Total,4,6", "'Total' is a total"),
        ("g,0-4,5+,Total|a,1,2,9|b,3,4,7", "'a'.*missing"),
    ],
)
def test_nothing_is_dropped_silently(write, text, message):
    with pytest.raises(InputError, match=message):
        read_cells(write(text), ["g"])


@pytest.mark.parametrize("options", [{"count": "w"}, {"weights": "w"}, {"count": "none"}])
def test_dropping_missing_covariates_equals_the_file_without_those_rows(options):
    frame = pd.DataFrame(
        {
            "age": [20, None, 30, 30, None, 20, 40],
            "sex": ["f", "m", "m", None, None, "m", "f"],
            "visits": ["0-4", "5+", "5+", "0-4", "0-4", "5+", "0-4"],
            "w": [1, 2, 3, 4, 5, 6, 7],
        }
    )
    options |= {"bins": "visits"}
    cells = read_cells(frame, ["age", "sex"], missing="drop", **options)
    clean = read_cells(frame.dropna(), ["age", "sex"], **options)
    assert rows(cells) == rows(clean)
    assert cells.table.sample_counts().tolist() == clean.table.sample_counts().tolist()
    held = [2, 1] if options.get("count") == "none" else [7, 4]
    assert [row[:2] for row in cells.table.left_out] == [("age", held[0]), ("sex", held[1])]
