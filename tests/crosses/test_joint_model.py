"""Two-way fits, against closed forms and raw pairs."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import binstan
from binstan import InputError, engine, plots

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/benchmarks/two_way.py"))
COLUMNS, calibrate, tabulated = (SCRIPT[x] for x in ("COLUMNS", "calibrate", "tabulated"))
RHO, SIGMAS = 0.6, (0.6, 0.4)


def holds(estimate, truth):
    """Within 3.5 sd, which a right answer misses once in 2,000."""
    return abs(estimate.estimate - truth) < 3.5 * estimate.sd


def normal_pairs(n, rho=RHO, seed=1):
    return np.random.default_rng(seed).multivariate_normal([0, 0], [[1, rho], [rho, 1]], n).T


@pytest.fixture(scope="module")
def lognormal():
    x, y = np.exp(normal_pairs(8000) * np.c_[[*SIGMAS]])
    return binstan.joint(tabulated(x, y, (7, 7)), ratio_quantile=0.9, given_x=1.5, **COLUMNS)


def test_a_bivariate_lognormal_has_its_closed_forms(lognormal):
    a, b = SIGMAS
    covariance, of_ratio = np.expm1(RHO * a * b), np.sqrt(a**2 + b**2 - 2 * RHO * a * b)
    pearson = covariance / np.sqrt(np.expm1(a**2) * np.expm1(b**2))
    slope = covariance * np.exp((b**2 - a**2) / 2) / np.expm1(a**2)
    given = stats.lognorm(b * np.sqrt(1 - RHO**2), scale=1.5 ** (RHO * b / a))
    found = [
        (lognormal.correlation(), pearson),
        (lognormal.rank_correlation(), 6 / np.pi * np.arcsin(RHO / 2)),
        (lognormal.slope(), slope),
        (lognormal.elasticity(), RHO * b / a),
        (lognormal.ratio.quantile(0.9), stats.lognorm.ppf(0.9, of_ratio)),
        (lognormal.ratio.share_above(2), stats.lognorm.sf(2, of_ratio)),
        (lognormal.y_given(1.5).quantile(0.9), given.ppf(0.9)),
        (lognormal.y_given(1.5).mean(), given.mean()),
        (lognormal.x_given(1.2).median(), 1.2 ** (RHO * a / b)),
        (lognormal.y_given(0, 1).share_below(1), 0.5 + np.arcsin(RHO) / np.pi),
    ]
    assert [str(estimate) for estimate, truth in found if not holds(estimate, truth)] == []
    assert lognormal.rank_correlation().sd < 1.5 * (1 - RHO**2) / np.sqrt(8000)
    assert lognormal.status == "ok" and lognormal.check().p_value > 0.01
    assert "rest on how the model extends the tails" in " ".join(lognormal.notes)


def test_new_bins_and_synthetic_pairs_follow_the_fit(lognormal):
    halves = lognormal.table_in([0, 1, np.inf], [0, 1, np.inf])
    same = 0.25 + np.arcsin(RHO) / (2 * np.pi)
    truth = 8000 * np.array([same, 0.5 - same, 0.5 - same, same])
    assert (abs(halves["estimate"] - truth) < 3.5 * halves["sd"]).all()
    pairs = lognormal.predict(20_000)
    ranks = lognormal.rank_correlation().estimate
    assert pairs.corr("spearman").iloc[0, 1] == pytest.approx(ranks, abs=0.02)  # 4 standard errors


def test_a_saved_fit_opens_whole(lognormal, tmp_path):
    lognormal.save(tmp_path)
    again = binstan.load(tmp_path)
    pd.testing.assert_frame_equal(again.summary(), lognormal.summary())
    assert again.y_given(0, 1).mean().estimate == lognormal.y_given(0, 1).mean().estimate
    assert "rank_correlation" in (tmp_path / "report.html").read_text()
    assert {x.stem for x in (tmp_path / "plots").iterdir()} >= {"contours", "check"}


def test_a_margin_is_a_fit_like_any_other(lognormal, tmp_path):
    for margin in (lognormal.x, binstan.load(lognormal.save(tmp_path / "whole")).y):
        assert all(margin.plot(kind).axes for kind in plots.kinds(margin))
        assert margin.status == "ok" and np.isfinite(margin.loo().elpd)
    again = binstan.load(lognormal.x.save(tmp_path / "x"))
    assert again.mean().estimate == lognormal.summary().estimate["x_mean"]
    assert (lognormal.x.mean() - lognormal.x.mean()).sd == 0


def test_a_bend_and_a_growing_spread_are_followed():
    z, noise = normal_pairs(20_000, 0)
    x, y = z + 10, 20 + 0.5 * z**2 + noise * np.exp(0.3 * z)
    fit = binstan.joint(tabulated(x, y, (9, 9)), **COLUMNS)
    for low, high in [(8.5, 9), (9.8, 10.2), (11, 11.5)]:
        own = y[(low < x) & (x < high)]
        found = [fit.y_given(low, high).quantile(p).estimate for p in (0.25, 0.5, 0.75)]
        # A Gaussian copula has no bend, and misses the outer medians by 0.4.
        assert found == pytest.approx(np.quantile(own, [0.25, 0.5, 0.75]), abs=0.15)


def test_a_condition_needs_a_number(lognormal):
    with pytest.raises(InputError, match="NaN"):
        lognormal.y_given(np.nan)


def test_a_diagonal_table_has_a_correlation_of_at_most_one():
    x = np.exp(normal_pairs(2000)[0])
    draws = binstan.joint(tabulated(x, 2 * x, (4, 4)), **COLUMNS).rank_correlation().draws
    assert 0.9 < draws.min() <= draws.max() <= 1


def test_a_count_by_a_signed_variable():
    rng = np.random.default_rng(1)
    x = rng.normal(0, 1, 4000)
    y = rng.poisson(np.exp(0.5 + 0.5 * x))
    rows = pd.DataFrame({"change": pd.cut(x, [-np.inf, -1, -0.3, 0.3, 1, np.inf], right=False)})
    rows["visits"] = np.array(["0", "1", "2", "3-4", "3-4", "5+"])[y.clip(0, 5)]
    fit = binstan.joint(rows.astype(str), x="change", y="visits")
    assert holds(fit.rank_correlation(), stats.spearmanr(x, y).statistic)
    assert holds(fit.y_given(0.3, 1).mean(), y[(x > 0.3) & (x < 1)].mean())
    assert (fit.predict(100)["y"] % 1 == 0).all() and "elasticity" not in fit.summary().index
    with pytest.raises(InputError, match="cannot be negative"):
        fit.ratio.median()


def test_a_finer_margin_and_a_known_mean_narrow_the_answer(tmp_path):
    x, y = np.exp(normal_pairs(3000) * 0.7) * 100
    edges = np.array([0, *np.geomspace(20, 800, 15).round(), np.inf])
    finer = {"lower": edges[:-1], "upper": edges[1:], "count": np.histogram(x, edges)[0]}
    pd.DataFrame(finer).to_csv(tmp_path / "x.csv", index=False)
    table = tabulated(x, y, (4, 4))
    plain = binstan.joint(table, **COLUMNS)
    told = binstan.joint(table, x_margin=tmp_path / "x.csv", y_known={"mean": y.mean()}, **COLUMNS)
    assert told.x.mean().sd < plain.x.mean().sd / 2 and holds(told.x.mean(), x.mean())
    assert told.summary().loc["y_mean", "estimate"] == pytest.approx(y.mean())
    assert told.correlation().sd < plain.correlation().sd


def test_an_edit_of_the_ejected_program_is_honoured(tmp_path):
    path = binstan.eject("joint", tmp_path)
    text = path.read_text().replace("model {", "model {\n  rho ~ normal(0.2, 0.001);")
    path.write_text(text.replace("generated quantities {", "generated quantities {real r = rho;"))
    fit = binstan.joint(tabulated(*np.exp(normal_pairs(100, 0.4)), (4, 4)), stan=path, **COLUMNS)
    assert fit.summary().loc["r", "estimate"] == pytest.approx(0.2, abs=0.002)


def test_the_cells_have_the_dirichlet_multinomial_likelihood():
    fit = binstan.joint(tabulated(*np.exp(normal_pairs(60)), (3, 4)), **COLUMNS)
    task, counts = fit.model.task("map"), fit.table.cross.counts.ravel()
    with engine.density(task.program, task.data, jacobian=False) as density:
        points = np.random.default_rng(1).normal(0, 0.2, (4, len(density.names)))
        found, log_density = density.variables(points), density.log_p(points)
    alphas = found["concentration"][:, None] * found["expected"].reshape(4, -1)
    expected = stats.dirichlet_multinomial.logpmf(counts.round().astype(int), alphas, 60)
    assert np.ptp(log_density - found["lprior"] - expected) < 1e-6


def test_intervals_hold_the_truth_of_simulated_populations():
    held = calibrate(30).groupby("quantity")["90%"].sum()
    assert held.min() >= stats.binom.ppf(0.001, 30, 0.9)
