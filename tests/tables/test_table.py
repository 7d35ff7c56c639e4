import doctest
import importlib
import json
import pickle
from collections import Counter
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binstan.common.errors import InputError
from binstan.reading import ReadOptions, read_table
from binstan.tables import Reason, Table

CODEBOOK = {1: "never", 2: "1 or 2", 3: (3, 4), 4: (5, None)}


def test_regular_bounds_get_continuous_edges(brief):
    table = Table.from_bounds([10, 0, 5], [14, 4, 9], [3, 1, 2], bin_means=[12, 2, nan])
    assert brief(table) == "0:5=1 5:10=2 10:15=3"
    assert table.integer_bounds()[1].tolist() == [4, 9, 14]
    assert table.bin_means[[0, 2]].tolist() == [2, 12]
    assert "regular gaps" in table.notes[0]


def test_other_bounds_are_literal(brief):
    table = Table.from_bounds([None, 5, 7, 30], [10, 20, 7, nan], [1, 2, 3, 4])
    assert brief(table) == "-inf:10=1 5:20=2 7:7=3 30:inf=4"
    assert not table.looks_discrete


def test_a_shared_edge_needs_an_owner():
    table = Table.from_edges([0, 2, 5, inf], [1, 2, 3])
    with pytest.raises(InputError, match="--closed left"):
        table.integer_bounds()
    assert np.array(table.replace(closed="left").integer_bounds()).tolist() == [
        [0, 2, 5],
        [1, 4, inf],
    ]
    assert np.array(table.replace(closed="right").integer_bounds()).tolist() == [
        [1, 3, 6],
        [2, 5, inf],
    ]
    with pytest.raises(InputError, match="not a whole number"):
        Table.from_edges([0, 2.5, 5], [1, 2], closed="left").integer_bounds()


def test_codes_keep_the_bins_that_nobody_chose(brief):
    table = Table.from_codes([2, 3, 3, 4, None], CODEBOOK)
    assert brief(table) == "0:1=0 1:3=1 3:5=2 5:inf=1"
    assert table.left_out == (("", 1, "a non-answer"),)
    with pytest.raises(InputError, match="Row 2.*'9'"):
        Table.from_codes([1, 9], CODEBOOK)


def test_weights_give_kish_size():
    table = Table.from_codes([1, 1, 2, 4], CODEBOOK, weights=[1, 2, 3, 4])
    assert table.counts.tolist() == [3, 3, 0, 4]
    assert table.sample_counts().sum() == pytest.approx(10**2 / 30)
    assert table.replace(deff=2).sample_counts().sum() == pytest.approx(2)


@pytest.mark.parametrize(
    ("table", "discrete"),
    [
        (Table.from_labels(["never", "1-2", "3+"], [1, 2, 3]), True),
        (Table.from_bounds([0, 1, 5], [0, 2, inf], [1, 2, 3]), True),
        (Table.from_values([0, 3, 3, 12]), True),
        (Table.from_labels(["0-4", "5-9"], [1, 2]), False),
        (Table.from_labels(["Under 1 year", "1 year", "2-4 years"], [1, 2, 3]), False),
        (Table.from_labels(["$0", "$1-$99", "$100+"], [1, 2, 3]), False),
        (Table.from_values([170, 171, 171, 171, 182, 182]), False),
        (Table.from_values([-1, 0, 1]), False),
        (Table.from_values([1, 2.5]), False),
    ],
)
def test_looks_discrete(table, discrete):
    assert table.looks_discrete is discrete


def test_sample_counts():
    table = Table.from_edges([0, 1, 2], [0.25, 0.75])
    with pytest.raises(InputError, match="fractional.*--n"):
        table.sample_counts()
    assert read_table(table, n=400, deff=2).sample_counts().tolist() == [50, 150]


def test_saved_form_is_strict_json_and_lossless():
    table = Table.from_labels(
        ["<2", "2-4", "4+", "Refused"], [1, 2, 3, 4], n=10 / 3, mean=0.1, bin_means=[1, nan, 9, nan]
    )
    copy = Table.from_dict(json.loads(json.dumps(table.to_dict(), allow_nan=False)))
    for other in (copy, pickle.loads(pickle.dumps(table))):
        for name, value in vars(table).items():
            np.testing.assert_equal(getattr(other, name), value)


def test_users_text_stays_text():
    table = Table.from_labels(
        ["0-4", "5+", "<b>x</b>"], [1, 2, 3], ignore="<b>x</b>", name="\x1b<i>"
    )
    assert "<b>" not in table._repr_html_() and "<i>" not in table._repr_html_()
    assert "\x1b" not in table.describe()
    assert "Left out: <b>x</b> (3)" in table.describe()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Table.from_edges([0, 1, 2], [1, -1]), "row 2 is -1"),
        (lambda: Table.from_edges([0, 1, 2], [nan, 1]), "row 1 is missing"),
        (lambda: Table.from_edges([0, 1, 2], [1, "x"]), "Row 2 of the counts"),
        (lambda: Table.from_edges([0, 2, 1], [1, 1]), "Bin 2 .* increasing"),
        (lambda: Table.from_edges([0, 1], [1, 1]), "3 edges"),
        (lambda: Table.from_edges([0, 1], [0]), "empty"),
        (lambda: Table.from_edges([0, 1], [1], n=0), "--n must be above zero"),
        (lambda: Table.from_edges([0, 1], [1], closed="both"), "--closed"),
        (lambda: Table.from_edges([0, 1], [1], mean_se=1), "--mean too"),
        (lambda: Table.from_edges([0, 1], [1], bin_means=[1, 2]), "--bin-means"),
        (lambda: Table.from_edges([0, 1], [1], sheet=2), "--sheet does not apply"),
        (lambda: Table.from_bounds([0, 5], [1, 2], [1, 1]), "Row 2 has reversed"),
        (lambda: Table.from_values([]), "empty"),
        (lambda: Table.from_values([1, nan]), "row 2"),
        (lambda: Table.from_labels(["0-4"], [1, 2]), "differ in length"),
        (lambda: read_table("x.csv", edges="top"), "--edges cannot be 'top'"),
        (lambda: read_table("x.csv", colour=1), "no option 'colour'"),
        (lambda: read_table([1, 2]), "from_values"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_every_option_is_described():
    assert all(field.description for field in ReadOptions.model_fields.values())


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(1, 9)), min_size=1))
def test_identical_rows_equal_their_sum(rows):
    summed = Counter()
    for low, width, count in rows:
        summed[5 * low, 5 * low + 4 * width] += count
    apart = Table.from_bounds(*zip(*((5 * a, 5 * a + 4 * w, n) for a, w, n in rows), strict=True))
    assert apart == Table.from_bounds(*zip(*summed, strict=True), list(summed.values()))


def test_identical_rows_pool_their_means():
    table = Table.from_bounds([0, 0, 10], [10, 10, 20], [1, 3, 2], bin_means=[2, 6, 15])
    assert table.bin_means.tolist() == [5, 15]


def test_a_table_saved_by_the_first_release_loads():
    saved = Table.from_labels(["0-4", "5+", "Other"], [1, 2, 3], ignore="Other").to_dict()
    del saved["title"]
    saved["left_out"][0]["reason"] = "named by --ignore"
    assert Table.from_dict(saved).uncounted == (("Other", 3, Reason.IGNORED),)


@pytest.mark.parametrize("module", ["binstan.tables.table", "binstan.reading.read"])
def test_examples_in_docstrings(module):
    failed, tried = doctest.testmod(importlib.import_module(module))
    assert tried and not failed


def test_the_manual_s_imports():
    from binstan.tables import read_cells, read_regressions, read_tables

    assert {x.__module__ for x in (read_cells, read_regressions, read_tables)} == {
        "binstan.reading.read"
    }
