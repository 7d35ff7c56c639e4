"""What pooling gains, what it keeps apart, and its stages against NUTS on the whole program."""

import sys

import numpy as np
import pandas as pd
import pytest
from made_up_groups import EDGES, as_rows, lognormals, of
from scipy import stats

import binstan
from binstan import Table
from binstan.pooling.pool import Pool

QUICK = {"by": "table", "count": "count", "workers": 1, "prob": 0.9}


def test_errors_fall_and_intervals_hold_the_truth():
    rows, medians = lognormals(60, 30, between=0.1)
    found = of(binstan.batch(rows, pool="~ 1", **QUICK), "median")
    pooled, alone = (
        np.sqrt((np.log(found[x] / medians) ** 2).mean()) for x in ("estimate", "alone")
    )
    # Tables' errors of about 0.14 and differences of 0.1 leave 0.08 at best.
    assert pooled < 0.75 * alone
    assert medians.between(found["lower"], found["upper"]).sum() >= stats.binom.ppf(0.002, 60, 0.9)
    assert found["moved"].to_numpy() == pytest.approx(found["estimate"] - found["alone"])


def test_five_tables_leave_the_pooling_itself_uncertain():
    held = []
    for seed in range(6):
        rows, medians = lognormals(5, 30, between=0.3, seed=seed)
        found = of(binstan.batch(rows, pool="~ 1", **QUICK), "median")
        held += [*medians.between(found["lower"], found["upper"])]
    assert sum(held) >= stats.binom.ppf(0.002, 30, 0.9)


@pytest.mark.xfail(strict=False, reason="on some machines the stages' intervals are too narrow")
def test_the_stages_agree_with_nuts_on_the_whole_program(tmp_path, monkeypatch):
    # In this process, and without the careful second run, which takes ten minutes.
    monkeypatch.setattr("binstan.batches.pooling._run", lambda given, *_: Pool.of(*given))
    monkeypatch.setattr(
        sys.modules["binstan.inference.nuts"], "convergence_problems", lambda *_: []
    )
    rows, _ = lognormals(30, 20)
    staged, whole = (
        binstan.batch(rows, pool="~ 1", draws=1200, **QUICK, **given).set_index(
            ["group", "quantity"]
        )
        for given in ({}, {"stan": binstan.eject("pool", tmp_path)})
    )
    width = whole["upper"] - whole["lower"]
    shift = (staged["estimate"] - whole["estimate"]).abs() / (width / 3.3)
    ratio = (staged["upper"] - staged["lower"]) / width
    # Each side has some 300 effective draws, which alone move an estimate by 0.1 sd.
    for quantity in ("mean", "median", "gini"):
        assert shift[:, quantity].mean() < 0.25
        assert ratio[:, quantity].median() == pytest.approx(1, abs=0.15)


def test_a_table_that_really_differs_stays_so_and_is_named(tmp_path):
    rows, _ = lognormals(30, 200, between=0.05)
    students = np.random.default_rng(2).lognormal([1.5, 4], [0.4, 0.5], (100, 2)).ravel()
    rows = pd.concat([rows, as_rows("students", students)])
    found = of(binstan.batch(rows, tmp_path, pool="~ 1", share_below=10, **QUICK), "share_below_10")
    assert found.loc["students", "lower"] < 0.49 < found.loc["students", "upper"]
    assert "badly" in found.loc["students", "message"]
    assert found["message"].str.contains("badly").sum() <= 2
    assert "students" in (tmp_path / "manifest.json").read_text()


def test_a_heap_that_the_tables_share_is_kept():
    rng, edges = np.random.default_rng(1), np.array([0, 20, 30, 39, 41, 50, np.inf])
    hours = np.where(rng.random((40, 25)) < 0.4, 40, rng.gamma(6, 6, (40, 25)))
    rows = pd.concat([as_rows(f"t{k}", x, edges) for k, x in enumerate(hours)])
    found = of(
        binstan.batch(rows, pool="~ 1", rebin=[39, 41], continuous=True, **QUICK), "count_39_41"
    )
    truth = 25 * (0.4 + 0.6 * np.diff(stats.gamma.cdf([39, 41], 6, scale=6)).item())
    assert found["estimate"].mean() == pytest.approx(truth, rel=0.11)  # three standard errors
    assert found["estimate"].std() < found["alone"].std() / 2


def test_the_formula_finds_effects_in_tables_with_other_edges_and_figures(tmp_path):
    rng, rows = np.random.default_rng(1), []
    regions = rng.normal(0, 0.3, 8)
    for k in range(48):
        year = 2010 + k // 8
        values = rng.lognormal(3.4 + regions[k % 8] + 0.05 * (year - 2012), 0.7, 150)
        about = {"region": f"r{k % 8}", "year": year, "mean": values.mean() if k % 5 == 0 else None}
        rows.append(as_rows(f"t{k:02}", values, EDGES * (1 + k % 3 / 4), **about))
    summary = binstan.batch(
        pd.concat(rows), tmp_path, pool="~ year + (1 | region)", mean="mean", **QUICK
    )
    effects = pd.read_csv(tmp_path / "effects.csv").set_index(["term", "of"])
    for term, truth in [("year", 0.05), ("sd(region)", regions.std(ddof=1))]:
        found = effects.loc[term, "location"]
        assert found["estimate"] == pytest.approx(truth, abs=3 * found["sd"]) and found["lower"] > 0
    assert abs(effects.loc["year", "spread"]["estimate"]) < 3 * effects.loc["year", "spread"]["sd"]
    assert set(summary["status"]) == {"ok"}
    assert of(summary, "mean").loc["t00", "estimate"] == pytest.approx(rows[0]["mean"][0])


def test_a_trend_allows_for_years_that_scatter(tmp_path):
    rng, scatter = np.random.default_rng(1), np.array([0, 0.2, -0.15, 0.1, -0.2, 0.15, 0])
    rows = [
        as_rows(f"y{k}", rng.lognormal(3.4 + x, 0.7, 20_000), year=k) for k, x in enumerate(scatter)
    ]
    binstan.batch(pd.concat(rows), tmp_path, pool="~ year", **QUICK)
    found = pd.read_csv(tmp_path / "effects.csv").set_index(["term", "of"]).loc["year", "location"]
    # Least squares has that standard error; the tables' own errors would give 0.001.
    assert 0.7 < found["sd"] / stats.linregress(range(7), scatter).stderr < 1.7


def test_counts_pool_their_share_of_zeros():
    rng, labels = np.random.default_rng(1), ["0", "1-2", "3-4", "5-9", "10+"]
    visits = rng.negative_binomial(2, 0.35, (25, 40)) * (rng.random((25, 40)) < 0.7)
    counts = [np.histogram(x, [0, 1, 3, 5, 10, np.inf])[0] for x in visits]
    rows = pd.DataFrame(counts, columns=labels).assign(clinic=[f"c{k}" for k in range(25)])
    found = of(binstan.batch(rows, pool="~ 1", share_below=1, workers=1), "share_below_1")
    assert found["estimate"].mean() == pytest.approx(0.3 + 0.7 * 0.35**2, abs=0.046)
    assert found["estimate"].std() < found["alone"].std() / 2


def test_a_town_takes_its_shape_from_a_finer_table_or_a_pool(tmp_path):
    law, fine = stats.weibull_min(2.5, scale=40), np.array([*range(0, 90, 6), np.inf])
    state = Table.from_edges(fine, np.round(1e5 * np.diff(law.cdf(fine))))
    edges = np.array([0, 25, 40, np.inf])
    town = Table.from_edges(edges, np.round(2000 * np.diff(law.cdf(edges / 1.1))))
    rng = np.random.default_rng(1)
    rows = pd.concat(
        [as_rows(f"t{k}", law.rvs(500, rng) * (0.8 + k / 30), fine) for k in range(12)]
    )
    binstan.batch(rows, tmp_path / "pool", pool="~ 1", **QUICK)
    alone, truth = binstan.fit(town, method="importance").quantile(0.95), 1.1 * law.ppf(0.95)
    for like in (state, tmp_path / "pool"):
        fit = binstan.fit(town, like=like, method="importance")
        found = fit.quantile(0.95)
        assert found.lower < truth < found.upper and found.sd < 0.8 * alone.sd
        assert fit.status == "ok" and "The prior is from" in str(fit)
    folder = fit.save(tmp_path / "run")
    (tmp_path / "pool" / "pool.json").unlink()
    assert binstan.rerun(folder).identical


@pytest.fixture(scope="module")
def rough_copies(shared):
    bins = pd.read_csv(shared / "counties" / "bins.csv", dtype={"fips": str})
    rough = ["01041", "01079", "05041", "17069", "28017", "28037", "30035", "51720"]
    some = bins[bins["fips"].isin([*rough, *bins["fips"].unique()[::150]])]
    some = some.assign(state=some["fips"].str[:2])
    copies = pd.concat([some.assign(fips=some["fips"] + f"-{k}") for k in range(20)])
    return binstan.batch(copies, by="fips", pool="~ (1 | state)")


def test_copies_of_large_rough_tables_are_all_fitted(rough_copies):
    assert "failed" not in {*rough_copies["status"]}


@pytest.mark.xfail(
    strict=True, reason="a table that the others predict badly can get too wide a tail"
)
def test_copies_of_large_rough_tables_keep_their_means(rough_copies):
    # Each table has hundreds of households, so the others cannot halve or double its mean.
    means = rough_copies.query("quantity == 'mean'")
    assert (means["estimate"] / means["alone"]).between(1 / 2, 2).all()
