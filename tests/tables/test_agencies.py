"""The Census API, tidycensus and Eurostat. The numbers written here are made up."""

import json
from math import inf

import numpy as np
import pandas as pd
import pytest

from binstan.common.errors import InputError
from binstan.reading import read_cells, read_table, read_tables
from binstan.reading.agencies.codebooks import shipped
from binstan.reading.words import AGENCIES
from binstan.tables import Table

CENSUS = AGENCIES["census"]
AREAS = {"01001": "Alder County", "01003": "Birch County"}


def tidy(table="B19001", edition=0):
    """As tidycensus gives it: line k of a table holds k, and totals are what they should be."""
    lines = shipped(CENSUS, table)[edition].lines
    rows = []
    for scale, (geoid, name) in enumerate(AREAS.items(), 1):
        for line, heading in lines.items():
            parts = [i for i, x in lines.items() if x.stem == heading.stem and x.label != "Total"]
            is_subtotal = heading.label == "Total with cash rent"
            parts = [i for i in parts if lines[i].label != "Total with cash rent"]
            parts = [i for i in parts if lines[i].is_bin or not is_subtotal]
            count = 100 * scale * (sum(parts) if heading.label == "Total" or is_subtotal else line)
            rows.append([geoid, name, f"{table}_{line:03}", count, 150])
    return pd.DataFrame(rows, columns=["GEOID", "NAME", "variable", "estimate", "moe"])


def wide(long):
    frame = long.rename(columns={"estimate": "E", "moe": "M"})
    frame = frame.pivot(index=["GEOID", "NAME"], columns="variable")
    return frame.set_axis([code + kind for kind, code in frame], axis=1).reset_index()


def api(long):
    """The area in parts at the end, as numbers."""
    frame = wide(long)
    return frame.drop(columns="GEOID").assign(state=1, county=frame.GEOID.str[2:].astype(int))


@pytest.mark.parametrize("shape", [lambda x: x, wide, api], ids=["long", "wide", "api"])
@pytest.mark.parametrize("table", [x["code"][:6] for x in CENSUS["tables"]])
def test_every_shipped_table_reads_alike_in_every_shape(table, shape):
    tables, expected = read_tables(shape(tidy(table))), read_tables(tidy(table))
    assert {name[:5]: x.title for name, x in tables.items()} == AREAS
    assert sorted(tables) == sorted(expected)
    for name, found in tables.items():
        assert found.lower[0] == -inf and found.upper[-1] == inf and found.unit and found.variable
        assert found.lower[1:].tolist() == found.upper[:-1].tolist()
        assert set(np.diff(found.counts)) == {100 if name.startswith("01001") else 200}
        assert (found.deff, found.uncounted) == (expected[name].deff, expected[name].uncounted)


def test_json_from_the_api(tmp_path):
    frame = api(tidy()).astype(str)
    (tmp_path / "reply").write_text(json.dumps([list(frame), *frame.to_numpy().tolist()]))
    assert dict(read_tables(tmp_path / "reply")) == dict(read_tables(wide(tidy())))


@pytest.mark.parametrize("group", ["0500000US01003", "01003", "birch county"])
def test_an_area_goes_by_its_geoid_or_its_name(group):
    frame = wide(tidy()).rename(columns={"GEOID": "GEO_ID"})
    frame["GEO_ID"] = "0500000US" + frame.GEO_ID
    for table in (read_table(frame, group=group), read_tables(frame)[group]):
        assert (table.name, table.title) == ("0500000US01003", "Birch County")
    assert list(read_tables(frame, by="NAME")) == list(AREAS.values())


@pytest.mark.parametrize("shape", [lambda x: x, wide])
def test_several_tables_and_statistics_in_one_file(shape):
    median = tidy().query("variable == 'B19001_001'").assign(variable="B19013_001", estimate=7)
    tables = read_tables(shape(pd.concat([tidy(), tidy("B08303"), median])))
    assert {name: x.variable for name, x in tables.items() if "01001" in name} == {
        "01001 / B19001": "Household income",
        "01001 / B08303": "Travel time to work",
    }


def test_a_coded_mean_and_its_margin():
    frame = wide(tidy()).assign(B19025_001E=[500, -666666666], B19025_001M=16.448536)
    tables = read_tables(frame, mean="B19025_001E", mean_se="B19025_001M")
    assert (tables["01001"].mean, tables["01001"].mean_se) == (500, pytest.approx(10))
    blank = tables["01003"]
    assert (blank.mean, blank.mean_se) == (None, None) and "not known" in blank.remarks[-1]


def test_areas_are_covariates():
    cells = read_cells(tidy(), ["NAME"], margins="ignore")
    assert (len(cells.covariates), cells.table.variable) == (32, "Household income")


@pytest.mark.parametrize(("table", "top"), [("B25075", 1_000_000), ("B25063", 2000)])
def test_the_lines_show_which_edition_a_file_has(table, top):
    old, new = tidy(table, 1), tidy(table)
    assert read_table(old, group="01001").lower[-1] == top
    with pytest.raises(InputError, match="--variables"):
        read_tables(pd.concat([old.assign(year=2014), new.assign(year=2015)]))


@pytest.mark.parametrize("shape", [lambda x: x, wide])
@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (tidy().replace("B19001", "B99999", regex=True), "B99999 are not known.*--variables"),
        (tidy().query("variable < 'B19001_017'"), "lacks the lines 017"),
        (tidy().replace("B19001", "B19013", regex=True), "not counts by bin"),
    ],
)
def test_a_code_s_bin_is_never_guessed(shape, frame, message):
    with pytest.raises(InputError, match=message):
        read_tables(shape(frame))


@pytest.mark.parametrize("shape", [lambda x: x, wide])
@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_variables_supplies_the_labels(tmp_path, brief, shape, suffix):
    labels = ["Estimate!!Total:", "Estimate!!Total:!!0 to 9", "Estimate!!Total:!!10 or more"]
    names = [f"B99999_00{line}" for line in (1, 2, 3)]
    path = tmp_path / f"variables.{suffix}"
    book = pd.DataFrame({"name": names, "label": labels, "concept": "SEX BY WAIT (IN DAYS)"})
    if suffix == "csv":
        book.to_csv(path, index=False)
    else:
        entries = book.set_index(book.name + "E").to_dict("index")
        path.write_text(json.dumps({"variables": entries}))
    frame = pd.DataFrame(
        {"GEOID": "01", "NAME": "A", "variable": names, "estimate": [3, 1, 2], "moe": 1}
    )
    table = read_table(shape(frame), variables=path)
    assert (table.name, brief(table), table.variable) == ("01", "0:10=1 10:inf=2", "Wait")


@pytest.mark.parametrize("name", ["B19001-2017", "B19001-2018", "B01001-2017", "B25070-2017"])
def test_states_equal_the_bureau_s_own_labels(shared, name):
    path = shared / "states" / f"{name}.csv"
    frame = pd.read_csv(path).set_index("GEO_ID")
    labels = pd.read_csv(shared / "states" / "variables-2017.csv").set_index("name").label
    labels = labels[labels.index.str.startswith(name[:6]) & labels.str.contains(r"\d")]
    tables = read_tables(path)
    assert len(tables) == 52 * (2 if name.startswith("B01001") else 1)
    for key, table in tables.items():
        geoid, _, sex = key.partition(" / ")
        own = labels[labels.str.contains(f"!!{sex}")]
        expected = Table.from_labels(own, frame.loc[geoid, own.index + "E"])
        pd.testing.assert_frame_equal(table.to_frame().iloc[:, 1:], expected.to_frame().iloc[:, 1:])
        assert (table.title, table.measure) == (frame.NAME[geoid], "counts")
        assert table.deff > 1


def test_a_statistic_of_the_states_is_not_taken_for_bins(shared):
    with pytest.raises(InputError, match="median household income, not counts"):
        read_tables(shared / "states" / "B19013-2017.csv")


def test_eurostat_s_bulk_format(write, brief):
    ages = {"TOTAL": "60 p", "UNK": "0 ", "Y5-9": "20 bep", "Y_GE10": "30 d", "Y_LT5": "10 "}
    rows = [f"A,NR,{age},AT\t{count}\t: c" for age, count in ages.items()]
    tables = read_tables(write("|".join(["freq,unit,age,geo\\TIME_PERIOD\t2021 \t2022 ", *rows])),
                         count="2021")  # fmt: skip
    assert [brief(table) for table in tables.values()] == ["-inf:5=10 5:10=20 10:inf=30"]


def test_eurostat_s_open_class(write, brief):
    ages = {"Y_LT1": 5, "Y1": 6, "Y2": 7, "Y_OPEN": 9, "TOTAL": 27}
    rows = [f"A,{age},{geo},2021,{n},p" for geo in ("AT", "BE") for age, n in ages.items()]
    path = write("|".join(["freq,age,geo,TIME_PERIOD,OBS_VALUE,OBS_FLAG", *rows]))
    assert brief(read_table(path, group="BE")) == "-inf:1=5 1:2=6 2:3=7 3:inf=9"
