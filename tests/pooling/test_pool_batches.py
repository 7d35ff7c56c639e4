"""A pooled batch's input, its folder, and its errors."""

import logging

import numpy as np
import pandas as pd
import pytest
from commands import run
from made_up_groups import as_rows, lognormals, of

import binstan
from binstan import InputError, plots, read_tables
from binstan.pooling.pool import Pool

ROWS, MEDIANS = lognormals(8, 60)
QUICK = {"by": "table", "count": "count", "workers": 1}


def test_tables_without_counts_are_predicted_and_a_bad_one_stops_no_other(tmp_path):
    rows = ROWS.astype({"count": object})
    rows.loc[rows.table == "t00", "count"] = "(D)"
    rows.loc[rows.table == "t01", "count"] = 0
    rows.loc[12, "count"] = -4
    summary = binstan.batch(rows, tmp_path, pool="~ 1", **QUICK)
    statuses = summary.drop_duplicates("group")["status"].tolist()
    assert statuses == ["predicted", "predicted", "failed", *["ok"] * 5]
    found = of(summary, "median")
    assert found.loc["t00", "lower"] < MEDIANS.median() < found.loc["t00", "upper"]
    assert found.loc["t00", "sd"] > found.loc["t03":, "sd"].mean()
    assert "Predicted from the other tables" in found.loc["t00", "message"]
    alone = binstan.batch(rows, **QUICK).set_index("group")
    assert "zero" not in alone.loc["t00", "message"]


def test_it_resumes_and_repeats_whatever_the_workers_and_the_order(tmp_path, caplog, monkeypatch):
    first = binstan.batch(ROWS, tmp_path / "a", pool="~ 1", save_draws=True, **QUICK)
    other = binstan.batch(ROWS[::-1], pool="~ 1", **QUICK | {"workers": 2})
    pd.testing.assert_frame_equal(first, other, check_exact=True)
    monkeypatch.delattr(Pool, "of")
    with caplog.at_level(logging.INFO, "binstan"):
        binstan.batch(ROWS, tmp_path / "a", pool="~ 1", save_draws=True, **QUICK)
    assert "already done: 8" in caplog.text and binstan.rerun(tmp_path / "a", workers=1).identical
    fit = binstan.load(tmp_path / "a" / "draws" / "t03")
    assert fit.median().estimate == of(first, "median").loc["t03", "estimate"]
    assert "Pooled with 7 other tables" in str(fit)


def test_a_file_for_each_year_at_one_years_prices(tmp_path):
    rng, files = np.random.default_rng(1), []
    for k, year in enumerate(range(2015, 2020)):
        towns = [as_rows(town, rng.lognormal(3.4, 0.7, 400) * 1.1**k) for town in ("Ash", "Elm")]
        files.append(tmp_path / f"acs1_{year}.csv")
        pd.concat(towns).to_csv(files[-1], index=False)
    prices = pd.DataFrame({"year": range(2015, 2020), "cpi": 100 * 1.1 ** np.arange(5)})
    prices.to_csv(tmp_path / "cpi.csv", index=False)
    options = ["--pool", "~ year + (1 | area)", "--scale", tmp_path / "cpi.csv", "--workers", 1]
    assert run("batch", *files, *options, "--out", tmp_path / "out").status == 0
    found = of(binstan.load(tmp_path / "out"), "median")
    assert found.index[:2].tolist() == ["Ash / 2015", "Ash / 2016"]
    assert found["estimate"].to_numpy() == pytest.approx(np.exp(3.4) * 1.1**4, rel=0.1)
    [ax] = plots.trend(tmp_path / "out", group="Elm").axes
    assert ax.lines[0].get_ydata() == pytest.approx(found["alone"][5:].to_numpy())
    assert ax.lines[1].get_ydata() == pytest.approx(found["estimate"][5:].to_numpy())
    assert (tmp_path / "out" / "trend.png").is_file()
    files[3].write_text("changed")
    assert "acs1_2018.csv has changed" in str(binstan.rerun(tmp_path / "out", workers=1))


def test_a_column_of_factors_scales_each_table():
    rows = pd.DataFrame({"town": ["Ash", "Elm"], "cpi": [1, 1.5], "$0-$9": 4, "$10+": 6})
    assert [x.upper[0] for x in read_tables(rows, scale="cpi").values()] == [10, 15]


YEARS = pd.DataFrame({"Income": ["$0-$9", "$10+"], "2017": [4, 6], "2018": [3, 8]})


@pytest.mark.parametrize(
    ("heading", "numbers"), [("CPI", [1, 1.25]), ("Value", [80, 100]), ("Factor", [1.25, 1])]
)
def test_a_file_of_prices_scales_a_table_with_a_column_a_year(heading, numbers, tmp_path):
    pd.DataFrame({"Year": [2017, 2018], heading: numbers}).to_csv(tmp_path / "p.csv", index=False)
    tables = read_tables(YEARS, scale=tmp_path / "p.csv")
    assert {name: x.upper[0] for name, x in tables.items()} == {"2017": 12.5, "2018": 10}


@pytest.mark.parametrize(
    ("heading", "numbers"), [("inflation_pct", [1.6, 0.1]), ("CPI rate", [14, 12]), ("x", [1.1, 1])]
)
def test_what_may_be_no_price_index_is_refused(heading, numbers, tmp_path):
    pd.DataFrame({"year": [2017, 2018], heading: numbers}).to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(InputError, match="needs a column headed 'index'"):
        read_tables(YEARS, scale=tmp_path / "p.csv")


def test_a_column_of_indexes_is_not_taken_as_factors():
    rows = pd.DataFrame({"town": ["Ash", "Elm"], "cpi": [100, 150], "$0-$9": 4, "$10+": 6})
    with pytest.raises(InputError, match="multiply the values by a price index"):
        read_tables(rows, scale="cpi")


def test_a_spec_pools_one_model_and_not_another(tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    spec = '[datasets.a]\nfile = "rows.csv"\n[models.alone]\n[models.pooled]\npool = "~ 1"\n'
    (tmp_path / "spec.toml").write_text(spec)
    summary = binstan.batch(tmp_path / "spec.toml", tmp_path / "out", workers=1)
    alone, pooled = (x for _, x in summary.groupby("model"))
    assert alone["estimate"].tolist() == pooled["alone"].tolist() and alone["moved"].isna().all()
    assert (tmp_path / "out" / "a-pooled-effects.csv").is_file()


COUNTS = pd.DataFrame({"table": "n", "label": ["0", "1-2", "3+"], "count": 9})
SIZES = pd.DataFrame({"table": "m", "label": ["0-1.5 kg", "1.5-3 kg", "3+ kg"], "count": 9})


@pytest.mark.parametrize(
    ("rows", "options", "problem"),
    [
        (ROWS.assign(x=range(48)), {"pool": "~ x"}, "'x' is both 0 and 1 in the table 't00'"),
        (ROWS.assign(x=[None] * 6 + [1] * 42), {"pool": "~ x"}, "'t00' has no value in the column"),
        (ROWS, {"pool": "~ rent"}, "no column 'rent'"),
        (ROWS[:6], {"pool": "~ 1"}, "two or more tables"),
        (pd.concat([COUNTS, SIZES]), {"pool": "~ 1"}, "'n' holds counts and 'm' measurements"),
        (ROWS, {"pool": "~ 1", "family": "gamma"}, "Leave out any family"),
        (ROWS, {"rank": "medain"}, "Did you mean 'median'"),
        (ROWS, {"versus": "t99"}, "no table's key"),
    ],
)
def test_bad_input_is_named(rows, options, problem):
    with pytest.raises(InputError, match=problem):
        binstan.batch(rows, **QUICK, **options)
