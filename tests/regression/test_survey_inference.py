"""Design-based intervals, and what follows a fit, against formulas on the raw values."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from regression.made_up import INCOME_EDGES, cells, grid
from regression.test_regression_models import BOUNDS, QUICK, binned
from scipy import special, stats

import binstan
from binstan import InputError
from binstan.runs import save


@pytest.fixture(scope="module")
def people():
    """The west is sampled a tenth as densely, and neighbours are alike."""
    rng, psu = np.random.default_rng(1), np.arange(1500) // 10
    west, x = 1 * (psu < 30), rng.normal(size=1500).round(2)
    log_y = 3.4 + 0.3 * x + 0.2 * west + rng.normal(0, 0.3, 150)[psu] + rng.normal(0, 0.5, 1500)
    y = np.exp(log_y)
    return binned(y, y=y, x=x, west=west, psu=psu, w=1 + 9 * west).set_axis(np.arange(1500)[::-1])


@pytest.fixture(scope="module")
def weighted(people):
    options = {"bins": "lower,upper", "weights": "w", "method": "mle", "draws": 400}
    return binstan.fit(people, "lognormal", formula="~ x + west", **options)


def design_variance(people, influence, design):
    units = people.psu if "cluster" in design else np.arange(len(people))
    strata = people.west if "strata" in design else np.zeros(len(people))
    totals = pd.DataFrame(influence).groupby([np.asarray(strata), np.asarray(units)]).sum()
    return sum(len(own) * own.var().to_numpy() for _, own in totals.groupby(level=0))


@pytest.mark.parametrize("design", [{}, {"strata": "west", "cluster": "psu"}])
def test_standard_errors_are_the_sandwich_of_weighted_least_squares(people, design):
    X, w = np.column_stack([np.ones(1500), people.x, people.west]), people.w.to_numpy()
    y, bread = np.log(people.y.to_numpy()), np.linalg.inv(X.T * w @ X)
    influence = (w * (y - X @ bread @ (X.T * w) @ y))[:, None] * X @ bread
    options = {"formula": "~ x + west", "bins": "y", "weights": "w", "method": "mle", "draws": 400}
    found = binstan.fit(people, "lognormal", **options, **design).summary().sd[:3]
    assert found.tolist() == pytest.approx(
        design_variance(people, influence, design) ** 0.5, rel=0.05
    )


@pytest.mark.parametrize("design", [{}, {"strata": "west", "cluster": "psu"}])
def test_a_single_table_has_the_variance_of_a_weighted_share(people, design, tmp_path):
    options = {"bins": "lower,upper", "weights": "w", "method": "importance", "draws": 2000}
    fit = binstan.fit(people, **options, **design)
    w = people.w / people.w.sum()
    for edge in (20, 75):
        influence = (w * ((people.y < edge) - w @ (people.y < edge))).to_numpy()
        expected = design_variance(people, influence, design)[0] ** 0.5
        assert fit.share_below(edge).sd == pytest.approx(expected, rel=0.15)
    loaded = binstan.load(save(fit, tmp_path / "run", pictures=False))
    assert loaded.share_below(20) == fit.share_below(20)


def test_mle_intervals_are_exact(weighted):
    found, z = weighted.summary(prob=0.9), special.ndtri(0.95)
    b = found.iloc[:3]
    assert (b.upper - b.estimate).tolist() == pytest.approx((z * b.sd).tolist())
    assert (b.estimate - b.lower).tolist() == pytest.approx((z * b.sd).tolist())
    assert found.lower["sigma"] * found.upper["sigma"] == pytest.approx(
        found.estimate["sigma"] ** 2
    )
    assert weighted.ratios(0.9).upper["x"] == pytest.approx(np.exp(found.upper["b[x]"]))
    assert f"AIC {weighted.aic:,.2f}" in str(weighted)


def test_effects_and_the_population_are_weighted_averages_over_the_rows(people, weighted):
    b0, bx, bw, sigma = weighted.summary().estimate

    def average(of, x=people.x, west=people.west, weights=people.w):
        law = stats.lognorm(sigma, scale=np.exp(b0 + bx * x + bw * west))
        return np.average(of(law), weights=weights)

    found = weighted.effects(quantile=0.9, share_below=20).set_index(["covariate", "quantity"])
    for name, of in [
        ("mean", lambda law: law.mean()),
        ("q0.9", lambda law: law.ppf(0.9)),
        ("share_below_20", lambda law: law.cdf(20)),
    ]:
        slope = (average(of, x=people.x + 1e-5) - average(of)) / 1e-5
        assert found.estimate["x", name] == pytest.approx(slope, rel=1e-3)
        change = average(of, west=1) - average(of, west=0)
        assert found.estimate["west", name] == pytest.approx(change, rel=1e-3)
    in_west = bx * average(lambda law: law.mean(), weights=people.w * people.west)
    assert weighted.effects("x", by="west").estimate[1] == pytest.approx(in_west, rel=1e-3)

    mean, median = average(lambda law: law.mean()), weighted.median().estimate
    assert weighted.mean().estimate == pytest.approx(mean, rel=1e-4)
    assert average(lambda law: law.cdf(median)) == pytest.approx(0.5, abs=1e-4)
    eta, w = (b0 + bx * people.x + bw * people.west).to_numpy(), people.w / people.w.sum()
    ahead = special.ndtr((eta[:, None] - eta + sigma**2) / (sigma * 2**0.5))
    gini = 2 * special.softmax(eta + np.log(w)) @ ahead @ w - 1
    assert weighted.gini().estimate == pytest.approx(gini, abs=1e-3)


def test_rubins_rules_recover_the_raw_regression(people):
    fit = binstan.fit(people, "lognormal", formula="~ x + west", **BOUNDS, **QUICK)
    found = fit.impute(40)
    pd.testing.assert_frame_equal(found[people.columns], people)
    values = found.filter(like="imputed").to_numpy()
    assert ((people.lower.values <= values.T) & (people.upper.values >= values.T)).all()
    X = np.column_stack([np.ones(1500), people.x, people.west])
    b, squares = np.linalg.lstsq(X, np.log(np.column_stack([people.y, values])))[:2]
    within, between = np.linalg.inv(X.T @ X)[1, 1] * squares / 1497, b[1, 1:].var(ddof=1)
    assert b[1, 1:].mean() == pytest.approx(b[1, 0], abs=3 * between**0.5)
    assert (within[1:].mean() + between) ** 0.5 == pytest.approx(fit.summary().sd["b[x]"], rel=0.1)
    assert fit.sensitivity().prior["b[x]"] < 0.05
    tight = {"priors": {"b[x]": "normal(0, 0.02)"}}
    fit = binstan.fit(people, "lognormal", formula="~ x + west", **tight, **BOUNDS, **QUICK)
    assert fit.sensitivity().prior["b[x]"] > 0.05


def test_impute_without_a_formula_and_after_loading(people, tmp_path):
    fit = binstan.fit(people, "lognormal", **BOUNDS, **QUICK)
    mu, sigma = fit.summary().estimate[["mu", "sigma"]]
    found, top = fit.impute(20), INCOME_EDGES[-2]
    expected = stats.lognorm(sigma, scale=np.exp(mu)).expect(lb=top, conditional=True)
    in_top = found[people.y > top].filter(like="imputed").to_numpy()
    assert in_top.mean() == pytest.approx(expected, rel=0.04)
    loaded = binstan.load(save(fit, tmp_path / "run", pictures=False))
    pd.testing.assert_frame_equal(loaded.impute(20, people), found)
    for data, message in [(None, "does not hold its rows"), (people[1:], "do not make the table")]:
        with pytest.raises(InputError, match=message):
            loaded.impute(2, data)


def test_the_impute_command_keeps_every_row(tmp_path):
    answers = ["never", "1-2", "Refused", "3-4", "5+", "1-2"] * 10
    frame = pd.DataFrame({"id": [f"{k:03}" for k in range(60)], "visits": answers, "note": "=1"})
    frame.to_csv(tmp_path / "a.csv", index=False)
    words = [tmp_path / "a.csv", "-m", "2", "--family", "poisson", "--method", "laplace"]
    done = subprocess.run(
        [sys.executable, "-m", "binstan", "impute", *words],
        capture_output=True,
        text=True,
        check=True,
    )
    found = pd.read_csv(io.StringIO(done.stdout), dtype={"id": str})
    assert found.id.tolist() == frame.id.tolist()
    assert set(found.note) == {"'=1"}
    assert set(found.imputed_2[found.visits == "3-4"]) <= {3, 4}
    assert found.imputed_1.isna().tolist() == (frame.visits == "Refused").tolist()
    assert "10 rows were not part of the fit" in done.stderr


def test_equal_weights_leave_a_curved_posterior_as_it_is(people):
    plain = binstan.fit(people, "gb2", method="importance", **BOUNDS)
    options = {"bins": "lower,upper", "weights": "one", "method": "importance"}
    equal = binstan.fit(people.assign(one=1), "gb2", **options)
    assert equal.median().sd == pytest.approx(plain.median().sd, rel=0.15)


def test_a_category_in_one_cluster_is_no_surer_for_the_design(people):
    rows = people.assign(place=np.where(people.psu == 3, "lone", "rest")).query("psu < 15")
    options = {"formula": "~ place", "bins": "y", "method": "laplace", "draws": 2000}
    plain, design = (
        binstan.fit(rows, "lognormal", count="none", **options, **given)
        for given in ({}, {"cluster": "psu"})
    )
    assert design.summary().sd.iloc[1] > 0.95 * plain.summary().sd.iloc[1]  # 3 errors of the draws
    assert "single cluster" in " ".join(design.notes)


def test_leaving_out_clusters_does_not_favour_a_term_for_each(people):
    rows = people.query("psu < 20").assign(noise=lambda z: z.psu % 10)
    options = {"bins": "y", "cluster": "psu", "count": "none", "method": "laplace"}
    fit = binstan.fit(rows, "lognormal", formula="~ x + C(noise)", **options)
    assert len(fit._loo.khat) == 20


def test_equal_weights_need_no_remark(people):
    fit = binstan.fit(people.assign(w=3), bins="lower,upper", weights="w", method="map")
    assert "effective sample size" not in " ".join(fit.notes)


def test_years_that_scatter_beyond_their_sizes_are_a_misfit():
    levels = 3.4 + np.array([0, 0.15, -0.1, 0.12, -0.15, 0.1, -0.05])
    rows = cells(
        grid(year=range(7)), stats.lognorm(0.7, scale=np.exp(levels)), INCOME_EDGES, 800, 1
    )
    assert binstan.fit(rows, "lognormal", formula="~ year", **QUICK).status == "misfit"
    suppressed = rows.astype({"count": object})
    suppressed.loc[suppressed.year == 3, "count"] = "(X)"
    fit = binstan.fit(suppressed, "lognormal", formula="~ year", missing="drop", **QUICK)
    assert fit.table.counts.sum() == 6 * 800
