"""What pooling gains, what it keeps apart, and its two samplers against each other."""

import numpy as np
import pandas as pd
import pytest
from made_up_groups import EDGES, as_rows, exact, lognormals, of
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


def test_langevin_dynamics_agree_with_nuts(monkeypatch):
    monkeypatch.setattr("binstan.batches.pooling._run", lambda given, *_: Pool.of(*given))
    rows, _ = lognormals(30, 20)
    quick = binstan.batch(rows, pool="~ 1", **QUICK).set_index(["group", "quantity"])
    monkeypatch.setattr("binstan.pooling.sampling.FEW_TABLES", 30)
    by_nuts = binstan.batch(rows, pool="~ 1", **QUICK).set_index(["group", "quantity"])
    assert {*quick["status"], *by_nuts["status"]} == {"ok"}
    width = by_nuts["upper"] - by_nuts["lower"]
    shift = (quick["estimate"] - by_nuts["estimate"]).abs() / (width / 3.3)
    ratio = (quick["upper"] - quick["lower"]) / width
    # Each side has some 300 effective draws, which alone move an estimate by 0.1 sd.
    for quantity in ("mean", "median", "gini"):
        assert shift[:, quantity].mean() < 0.25
        assert ratio[:, quantity].median() == pytest.approx(1, abs=0.15)


def test_an_edit_of_the_likelihood_is_honoured_and_its_variables_are_reported(tmp_path):
    """A fifth of the answers of the top bin are given in the one under it."""
    rng, law = np.random.default_rng(1), stats.lognorm(0.7, scale=70)
    true = np.diff(law.cdf(EDGES))
    told = true + 0.2 * true[-1] * np.array([0, 0, 0, 0, 1, -1])
    rows = pd.concat(
        as_rows(f"t{k:02}", []).assign(count=rng.multinomial(500, told)) for k in range(20)
    )
    program = binstan.eject("pool", tmp_path)
    text = program.read_text().replace(
        "\nparameters {", "\nparameters {\n  real<lower=0, upper=1> understated;"
    )
    edit = """  for (t in 1:T) {
    int top = first_cell[t + 1] - 1;
    expected[top - 1] += understated * smooth[top];
    expected[top] *= 1 - understated;
  }
}
model {
  understated ~ beta(200, 800);"""
    program.write_text(text.replace("}\nmodel {", edit))
    summary = binstan.batch(
        rows, tmp_path / "out", pool="~ 1", stan=program, share_above=100, **QUICK
    )
    found = of(summary, "share_above_100")
    assert set(found["status"]) == {"ok"}
    # The 10,000 answers leave a standard error of 0.006, and the edit adds 0.06.
    assert found["estimate"].mean() == pytest.approx(true[-1], abs=0.02)
    assert found["alone"].mean() == pytest.approx(told[-1], abs=0.02)
    added = pd.read_csv(tmp_path / "out" / "effects.csv").set_index("term").loc["understated"]
    assert added["lower"] < 0.2 < added["upper"]


def test_a_pool_that_has_not_converged_marks_every_table(monkeypatch):
    monkeypatch.setattr("binstan.batches.pooling._run", lambda given, *_: Pool.of(*given))
    monkeypatch.setattr("binstan.inference.langevin.LEAST_ESS", 10**6)
    monkeypatch.setattr("binstan.inference.langevin.MOST_ROUNDS", (6, 6))
    summary = binstan.batch(lognormals(13, 30)[0], pool="~ 1", **QUICK)
    assert set(summary["status"]) == {"unconverged"}
    assert summary["message"].str.contains("in the pool, the effective sample size").all()


def test_tables_that_lie_in_one_or_two_bins_take_their_spread_from_the_others():
    rng, edges = np.random.default_rng(1), np.array([0, 45, 60, 90, 120, 150, 180, 240, np.inf])
    medians = pd.Series(np.geomspace(40, 250, 40), [f"t{k:02}" for k in range(40)])
    rows = [as_rows(key, x * rng.lognormal(0, 0.1, 80), edges) for key, x in medians.items()]
    found = of(binstan.batch(pd.concat(rows), pool="~ 1", continuous=True, **QUICK), "median")
    # Anywhere in a bin, a median would be off by about a tenth.
    assert np.sqrt((np.log(found["estimate"] / medians) ** 2).mean()) < 0.05
    assert medians.between(found["lower"], found["upper"]).sum() >= stats.binom.ppf(0.002, 40, 0.9)


def test_a_trend_of_large_exact_tables_is_their_own(tmp_path):
    rows = pd.concat(exact(f"y{k}", 60_000 * 1.03 ** (k - 3), 50_000, year=k) for k in range(10))
    found = of(binstan.batch(rows, tmp_path, pool="~ year", **QUICK), "median")
    slope = pd.read_csv(tmp_path / "effects.csv").set_index(["term", "of"]).loc["year", "location"]
    # A median of 50,000 has a standard error of 0.4%, and the slope of ten a ninth of that.
    assert slope["estimate"] == pytest.approx(np.log(1.03), abs=0.0013)
    widths = (found["upper"] - found["lower"]) / (found["alone_upper"] - found["alone_lower"])
    assert widths.mean() < 1.1


def test_a_table_that_really_differs_stays_so_and_is_named(tmp_path):
    rows, _ = lognormals(30, 200, between=0.05)
    students = np.random.default_rng(2).lognormal([1.5, 4], [0.4, 0.5], (100, 2)).ravel()
    rows = pd.concat([rows, as_rows("students", students)])
    found = of(binstan.batch(rows, tmp_path, pool="~ 1", share_below=10, **QUICK), "share_below_10")
    assert found.loc["students", "lower"] < 0.49 < found.loc["students", "upper"]
    assert "badly" in found.loc["students", "message"]
    assert found["message"].str.contains("badly").sum() <= 2
    assert "students" in (tmp_path / "manifest.json").read_text()


def test_empty_bins_of_an_odd_table_do_not_hold_up_the_others():
    rng, edges = np.random.default_rng(1), np.array([0, 5, 15, 25, 35, 45, 55, 65, 75, 85, np.inf])
    ages = [rng.normal(76, 7, 200), *(95 * rng.beta(1.3, 1.8, (19, 200)))]
    rows = pd.concat(as_rows(f"t{k:02}", x, edges) for k, x in enumerate(ages))
    found = of(binstan.batch(rows, pool="~ 1", kind="age", **QUICK), "median")
    assert {*found["status"]} == {"ok"} and found["estimate"]["t00"] == pytest.approx(76, abs=2)


def test_published_medians_of_small_tables_are_pooled_too():
    samples = np.random.default_rng(1).lognormal(3.4, 0.7, (20, 60))
    rows = pd.concat(as_rows(f"t{k}", x, median=np.median(x)) for k, x in enumerate(samples))
    found = of(binstan.batch(rows, pool="~ 1", known={"median": "median"}, **QUICK), "median")
    assert found["estimate"].between(found["lower"], found["upper"]).all()
    assert found["estimate"].std() < found["alone"].std() / 2


def test_tables_of_two_bins_do_not_show_each_other_a_spread():
    samples = np.random.default_rng(1).lognormal(3.4, 0.7, (4, 100))
    rows = pd.concat(as_rows(f"t{k}", x, np.array([0, 30, np.inf])) for k, x in enumerate(samples))
    assert set(binstan.batch(rows, pool="~ 1", **QUICK)["status"]) == {"prior-driven"}


@pytest.mark.parametrize("cliffs", [1, 14])
def test_large_tables_that_start_at_a_limit_keep_their_medians(cliffs):
    samples = np.random.default_rng(1).lognormal(2.6, 1, (14, 2000))
    samples[:cliffs] = 20 + samples[:cliffs] / 2
    rows = pd.concat(as_rows(f"t{k:02}", x) for k, x in enumerate(samples))
    found = of(binstan.batch(rows, pool="~ 1", **QUICK), "median")[:cliffs]
    assert (found["moved"].abs() < (found["alone_upper"] - found["alone_lower"]) / 6).all()


def test_effects_on_signed_values_are_in_their_units(tmp_path):
    rng, edges = np.random.default_rng(1), np.array([-np.inf, -5, 0, 5, 10, 15, np.inf])
    rows = pd.concat(as_rows(f"t{k}", rng.normal(0.8 * k, 6, 400), edges, x=k) for k in range(14))
    binstan.batch(rows, tmp_path, pool="~ x", **QUICK)
    found = pd.read_csv(tmp_path / "effects.csv").set_index(["term", "of"]).loc["x", "location"]
    # The medians' errors of 0.38 give the slope one of 0.025.
    assert found["estimate"] == pytest.approx(0.8, abs=0.075)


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
    # The mean of 150 answers is the estimate alone. Pooled, it is evidence like the counts.
    given = of(summary, "mean").loc["t00"]
    assert given["alone"] == pytest.approx(rows[0]["mean"][0])
    assert given["estimate"] == pytest.approx(
        given["alone"], abs=3 * 0.8 * given["alone"] / 150**0.5
    )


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
def pool_of_lognormals(tmp_path_factory):
    folder, medians = tmp_path_factory.mktemp("pool"), np.geomspace(45_000, 55_000, 16)
    rows = pd.concat(exact(f"t{k}", median, 2000) for k, median in enumerate(medians))
    binstan.batch(rows, folder, pool="~ 1", **QUICK)
    return folder


def test_a_town_like_a_pool_keeps_its_own_level(pool_of_lognormals):
    town = Table.from_edges([0, 25e3, 50e3, 100e3, np.inf], [26, 265, 1115, 3594])
    fit, truth = binstan.fit(town, like=pool_of_lognormals), 2 * stats.norm.cdf(0.7 / 2**0.5) - 1
    assert fit.status == "ok" and fit.gini().lower < truth < fit.gini().upper
    assert fit.median().lower < 150_000 < fit.median().upper


def test_a_town_with_losses_can_be_like_a_pool_without(pool_of_lognormals):
    town = Table.from_edges([-np.inf, 0, 25e3, 50e3, 100e3, np.inf], [10, 160, 340, 340, 160])
    fit = binstan.fit(town, like=pool_of_lognormals)
    assert fit.status == "ok" and fit.share_below(0).lower < 10 / 1010 < fit.share_below(0).upper


def test_counts_are_not_like_measurements(pool_of_lognormals):
    visits = Table.from_labels(["0", "1", "2-4", "5+"], [9, 8, 7, 3], variable="Number of visits")
    with pytest.raises(binstan.InputError, match="One holds counts"):
        binstan.fit(visits, like=pool_of_lognormals)


def test_signed_values_can_be_like_others():
    law, fine = stats.norm(2, 5), np.array([-np.inf, *range(-9, 13, 3), np.inf])
    state = Table.from_edges(fine, np.round(1e5 * np.diff(law.cdf(fine))))
    edges = np.array([-np.inf, -3, 2, np.inf])
    town = Table.from_edges(edges, np.round(2000 * np.diff(law.cdf(edges + 1))))
    found = binstan.fit(town, like=state).quantile(0.9)
    assert found.lower < law.ppf(0.9) - 1 < found.upper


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


def test_copies_of_large_rough_tables_keep_their_means(rough_copies):
    # Each table has hundreds of households, so the others cannot halve or double its mean.
    means = rough_copies.query("quantity == 'mean'")
    assert (means["estimate"] / means["alone"]).between(1 / 2, 2).all()
