"""Random tables, written in the spellings and layouts that people use, and read back."""

import contextlib
import csv
from itertools import accumulate, pairwise
from math import inf

from hypothesis import given, settings
from hypothesis import strategies as st

from binstan.common.errors import InputError
from binstan.reading import read_tables


def german(x):
    return f"{x:,}".replace(",", ".")


# The size of a step between edges, then how the bottom, inner and top bins are written.
SPELLINGS = [
    (5000, "Less than ${:,}".format, lambda a, b: f"${a:,} to ${b - 1:,}", "${:,} or more".format),
    (5000, "${:,} or less".format, lambda a, b: f"${a + 1:,} to ${b:,}", "Over ${:,}".format),
    (5000, "Lt ${}".format, lambda a, b: f"${a:,} under ${b:,}", "${}+".format),
    (1000, lambda b: f"<${b // 1000}k", lambda a, b: f"${a // 1000}-{b // 1000}k", ">{}".format),
    (5, "Under {} years".format, lambda a, b: f"{a} to {b - 1} years", "{} and over".format),
    (5, "<{}".format, lambda a, b: f"{a}–{b - 1}", "≥ {}".format),
    (0.5, "<{}".format, lambda a, b: f"{a}_to_{b - 0.1:.1f}", "{}_plus".format),
    (250, "(-Inf,{:g}]".format, "({:g},{:g}]".format, "({:g}, Inf)".format),
    (
        500,
        lambda b: f"unter {german(b)} €",
        lambda a, b: f"{german(a)} bis unter {german(b)} €",
        lambda a: f"{german(a)} € und mehr",
    ),
]


@st.composite
def files(draw):
    """Rows of cells, and the edges and the counts by group that they stand for."""
    step, bottom, inner, top = draw(st.sampled_from(SPELLINGS))
    cuts = [x * step for x in accumulate(draw(st.lists(st.integers(1, 9), min_size=3, max_size=8)))]
    labels = [bottom(cuts[0]), *(inner(a, b) for a, b in pairwise(cuts)), top(cuts[-1])]
    one = st.lists(st.integers(0, 10**6), min_size=len(labels), max_size=len(labels)).filter(any)
    names = st.sampled_from(["North", "Saint-Léonard", "Doe, Upper", "01001", "a/b"])
    counts = draw(st.dictionaries(names, one, min_size=2, max_size=3))
    cells = {name: dict(zip(labels, values, strict=True)) for name, values in counts.items()}
    if draw(st.booleans()):
        cells = {
            name: x | {"Don't know": 7, "Total": sum(x.values()) + 7} for name, x in cells.items()
        }
    order = draw(st.permutations(list(next(iter(cells.values())))))
    layout = draw(st.sampled_from(["long", "wide"] + ["columns"] * ("01001" not in cells)))
    if layout == "long":
        body = draw(st.permutations([[name, x, cells[name][x]] for name in cells for x in order]))
        rows = [["place", "bracket", "count"], *body]
    elif layout == "wide":
        rows = [["place", *order], *([name, *map(cells[name].get, order)] for name in cells)]
    else:
        rows = [["bracket", *cells], *([x, *(cells[name][x] for name in cells)] for x in order)]
    if draw(st.booleans()):
        rows = [["Table 7. Residents, 2019-2023"], [], *rows, [], ["Counts are made up."]]
    return rows, [-inf, *cuts, inf], counts


def save(folder, rows, separator=","):
    with (folder / "table.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return folder / "table.csv"


@settings(max_examples=300)
@given(files(), st.sampled_from(",;\t"))
def test_tables_read_back(tmp_path_factory, file, separator):
    rows, edges, counts = file
    tables = read_tables(save(tmp_path_factory.getbasetemp(), rows, separator))
    assert {name: table.counts.tolist() for name, table in tables.items()} == counts
    for table in tables.values():
        assert (table.lower.tolist(), table.upper.tolist()) == (edges[:-1], edges[1:])


@settings(max_examples=40)
@given(st.data(), st.sampled_from([["lower", "upper"], ["bracket"]]))
def test_a_table_does_not_depend_on_row_order_or_its_neighbours(tmp_path_factory, data, bins):
    labels = [[0, 10], [10, 30], [30, ""]] if len(bins) == 2 else [["0-9"], ["10+"], ["Refused"]]
    counts = st.integers(1, 10**4).map(lambda x: x / 10)
    rows = [[fips, *label, data.draw(counts)] for fips in ("01", "02", "03") for label in labels]
    header, folder = ["fips", *bins, "count"], tmp_path_factory.getbasetemp()
    together = read_tables(save(folder, [header, *data.draw(st.permutations(rows))]))
    alone = read_tables(save(folder, [header, *rows[3:6]]))
    assert together["02"].to_dict() == alone["02"].to_dict()


CELLS = ["", "0", "1", "2.5", "1,000", "-3", "0-4", "5-9", "10+", "Total", "NA", "n", "lower",
         "upper", "percent", "moe", "a", "inf", "Feb-50", "(X)", "1e999", "never",
         "le", "+Inf", "100", "2021", "B19001_002E", "GEOID", "1s", "Y_LT5", "cum"]  # fmt: skip
OPTIONS = [{}, {}, {"edges": "upper"}, {"edges": "middle"}, {"blanks": "zero"}, {"bins": 1},
           {"bins": "across"}, {"bins": "1,2"}, {"count": 2}, {"by": 1}, {"weights": 2},
           {"n": "n"}, {"rows": "2-"}, {"bin_means": 3}, {"cumulative": True}]  # fmt: skip


@settings(max_examples=400)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=5), st.sampled_from(OPTIONS))
def test_any_file_gives_a_sound_table_or_a_message(tmp_path_factory, rows, options):
    with contextlib.suppress(InputError):
        for table in read_tables(save(tmp_path_factory.getbasetemp(), rows), **options).values():
            assert (table.lower <= table.upper).all() and (table.counts >= 0).all()
            assert 0 < table.counts.sum() < inf and table.describe()
