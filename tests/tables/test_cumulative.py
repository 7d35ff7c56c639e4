from itertools import accumulate, pairwise
from math import inf

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binstan.common.errors import InputError
from binstan.reading import read_cells, read_table, read_tables

THREE = "0:10=20 10:20=50 20:inf=30"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("x,cumulative n|0-9,20|10-19,70|20+,100", {}, THREE),
        ("x,n|0-9,20|10-19,70|20+,100|Total,100", {}, THREE),
        ("x,n,total|0-9,20,100|10-19,70,100|20+,100,100", {}, THREE),
        ("x,%|0-9,20|10-19,70|20+,100", {}, THREE),
        ("x,%|0-9,100|10-19,80|20+,30", {}, THREE),
        ("x,n|0+,100|10+,80|20+,30", {}, THREE),
        ("x,n|0-9,20|0-19,70|0+,100", {}, THREE),
        ("x,n,cum|0-9,20,20|10-19,50,70|20+,30,100", {}, THREE),
        ("lower,upper,count|0,10,20|10,20,70|20,,100", {"cumulative": True}, THREE),
        ("age,alive|0,100|10,80|20,30", {"cumulative": True}, THREE),
        ("x,n|0-9,20|10-19,70|20+,100", {"per_bin": True}, "0:10=20 10:20=70 20:inf=100"),
        ("x,n|0-9,20|10-19,70|20+,90", {}, "0:10=20 10:20=70 20:inf=90"),
        ("s,<10,<20,<30|a,1,4,9", {}, "-inf:10=1 10:20=3 20:30=5"),
        ("x,n|<10,4|<20,9|<30,11|Total,15", {}, "-inf:10=4 10:20=5 20:30=2 30:inf=4"),
        ("x,%|1 or more,80|2 or more,30|3 or more,5", {}, "-inf:1=20 1:2=50 2:3=25 3:inf=5"),
        ("sieve,% passing|4,90|2,80|1,45", {}, "-inf:1=45 1:2=35 2:4=10 4:inf=10"),
        ("kids,cumulative frequency|0,10|1,25|2,40", {}, "0:0=10 1:1=15 2:2=15"),
        ("le,count|1,5|2,7|+Inf,9", {}, "-inf:1=5 1:2=2 2:inf=2"),
        ("x,n|<1s,9|<200ms,4|<2s,11", {"cumulative": True}, "-inf:0.2=4 0.2:1=5 1:2=2"),
        ("lower,upper,count|0,10,1|0,20,2|0,30,3", {}, "0:10=1 0:20=2 0:30=3"),
        ("x,n|0-,9|5-,5|10-,4", {"edges": "lower"}, "0:5=9 5:10=5 10:inf=4"),
        ("x,n|0-,1|5-,2|10+,4", {"edges": "lower"}, "0:5=1 5:10=2 10:inf=4"),
        ("s,0-,5-,10-|a,9,5,4", {"edges": "lower"}, "0:5=9 5:10=5 10:inf=4"),
        ("x,n|0-,100|10-,80|20-,30", {"cumulative": True}, THREE),
        ("x,n|<5,4|<10,5|<20,9", {"edges": "upper", "per_bin": True}, "-inf:5=4 5:10=5 10:20=9"),
    ],
)
def test_running_totals(write, brief, text, options, expected):
    assert brief(read_table(write(text), **options)) == expected


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,n|0-9,20|10-19,70|20+,100", {"rows": "2-4"}),
        ("x,p|0-9,0.2|10-19,0.7|20+,1", {}),
        ("x,n|0-9,20|10-19,70|20+,400", {"n": 400}),
        ("x,%|0-9,20|10-19,70|20-29,90", {}),
        ("Cumulative cases|x,n|0-9,20|10-19,70|20+,90", {}),
        ("le,count|1,5|2,3|+Inf,9", {}),
        ("x,n|<5,4|<10,5|<20,9", {"edges": "upper"}),
    ],
)
def test_a_doubt_stops_the_reading(write, text, options):
    with pytest.raises(InputError, match="running total.*--per-bin"):
        read_table(write(text), **options)


def test_labels_that_start_their_bins_are_no_running_totals(write):
    with pytest.raises(InputError, match="--edges lower"):
        read_table(write("x,n|0-,9|5-,5|10-,4"))


def test_one_table_of_many_may_rise_to_100_by_chance(write):
    tables = read_tables(write("s,0-9,10-19,20+|a,5,9,2|b,20,70,100|c,4,1,8"))
    assert tables["b"].counts.tolist() == [20, 70, 100]


def test_cells_are_differenced_within_each_group(write):
    cells = read_cells(write("g,le,value|a,1,2|a,+Inf,5|b,1,4|b,+Inf,5"), ["g"])
    assert cells.table.counts.tolist() == [2, 3, 4, 1]


@given(
    st.lists(st.tuples(st.integers(2, 50), st.integers(1, 10**6)), min_size=3, max_size=9),
    st.sampled_from(["le", "under {}", "{} or more"]),
    st.randoms(),
)
def test_a_table_equals_its_running_totals(rows, style, random):
    cuts, counts = list(accumulate(x for x, _ in rows)), [n for _, n in rows]
    falls = style.endswith("more")
    running = list(accumulate(counts[::-1]))[::-1] if falls else list(accumulate(counts))
    labels = cuts if style == "le" else map(style.format, cuts)
    body = random.sample(list(zip(labels, running, strict=True)), len(rows))
    table = read_table(pd.DataFrame(body, columns=["le" if style == "le" else "x", "count"]))
    assert table.counts.tolist() == counts
    edges = [*cuts, inf] if falls else [-inf, *cuts]
    assert list(zip(table.lower, table.upper, strict=True)) == list(pairwise(edges))
