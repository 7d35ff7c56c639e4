"""A file for each year: its keys, its figures, its period and its plot."""

import pandas as pd
import pytest
from made_up_groups import exact, of

import binstan
from binstan import InputError, plots, read_tables
from binstan.common.periods import require_no_overlap
from binstan.reading import read_collection


def write(path, keys=("Ash", "Elm"), median=50_000):
    pd.concat(exact(key, median + 9000 * k, 900) for k, key in enumerate(keys)).to_csv(
        path, index=False
    )
    return path


@pytest.mark.parametrize("short", [("39", "06"), ("39", "6")])
def test_a_code_and_its_whole_geoid_are_one_area(short, tmp_path):
    whole = "0400000US39", "0400000US06"
    files = write(tmp_path / "a2017.csv", short), write(tmp_path / "a2018.csv", whole)
    tables, about = read_collection(files, ["area", "table"], by="table")
    assert {*tables} == {f"{area} / {year}" for area in whole for year in (2017, 2018)}
    assert about["area"].tolist() == about["table"].tolist() == [*whole, *whole]


def test_each_year_takes_the_figures_whose_file_names_it(tmp_path):
    files = [write(tmp_path / f"B19001-{year}.csv") for year in (2017, 2018)]
    figures = [tmp_path / f"medians-{year}.csv" for year in (2018, 2017)]
    for path, medians in zip(figures, [(50_018, 59_018), (50_017, 59_017)], strict=True):
        pd.DataFrame({"table": ["Ash", "Elm"], "median": medians}).to_csv(path, index=False)
    found = {key: x.known[0].value for key, x in read_tables(files, figures=figures).items()}
    assert found == {
        "Ash / 2017": 50_017, "Elm / 2017": 59_017, "Ash / 2018": 50_018, "Elm / 2018": 59_018
    }  # fmt: skip
    with pytest.raises(InputError, match="medians could belong to any.*2017, 2018"):
        read_tables(files, figures=figures[0].rename(tmp_path / "medians.csv"))


@pytest.mark.parametrize(
    "name", ["ACSDT5Y{}.B19001-Data.csv", "acs5_{}.csv", "income ACS 5-Year {}.csv"]
)
def test_five_year_files_that_overlap_stop_a_pool_and_a_difference(name, tmp_path):
    files = [write(tmp_path / name.format(year)) for year in range(2014, 2020)]
    with pytest.raises(InputError, match="overlap.*Keep only 2010-2014, 2015-2019"):
        binstan.batch(files, pool="~ year")
    with pytest.raises(InputError, match="2014-2018, 2015-2019 overlap"):
        binstan.diff(*files[-2:])
    assert set(binstan.diff(files[0], files[-1], workers=1).to_frame()["status"]) == {"ok"}


@pytest.mark.parametrize(
    ("tables", "overlap"),
    [
        ([("Ash / 2014-2018", ""), ("Ash / 2018-2022", "")], True),
        ([("", "inc_2015-19.csv"), ("", "inc_2017-21.csv")], True),
        ([("", "inc_2008-12.csv"), ("", "inc_2009-01.csv")], False),
        ([("Ash / 2018", "acs5.csv"), ("Ash / 2019", "acs5.csv")], True),
        ([("", "ACS_16_5YR_B19001.csv"), ("", "ACS_17_5YR_B19001.csv")], True),
        ([("", "incomes 2014-2018.csv"), ("", "ACSDT1Y2017.csv")], True),
        ([("Ash / 2014-2018", ""), ("Elm / 2015-2019", "")], False),
        ([("2018-2019", "pupils.csv"), ("2019-2020", "pupils.csv")], False),
        ([("1950-1955", ""), ("1955-1960", "")], False),
        ([("2017", "incomes 2015-2019.csv"), ("2018", "incomes 2015-2019.csv")], False),
        ([("", "ACSDT1Y2018.B19005.csv"), ("", "ACSDT1Y2019.B19005.csv")], False),
    ],
)
def test_periods_are_read_from_keys_and_names(tables, overlap):
    if overlap:
        with pytest.raises(InputError, match="overlap"):
            require_no_overlap(tables)
    else:
        assert require_no_overlap(tables) is None


def test_a_batch_without_a_pool_has_a_trend_plot(tmp_path):
    files = [write(tmp_path / f"{year}.csv", median=25 * year) for year in (2017, 2018, 2019)]
    found = of(binstan.batch(files, tmp_path / "out", workers=1), "median")
    [ax] = plots.trend(tmp_path / "out", group="Elm").axes
    assert ax.lines[0].get_xdata().tolist() == [2017, 2018, 2019]
    assert ax.lines[0].get_ydata() == pytest.approx(found["estimate"][3:].to_numpy())
