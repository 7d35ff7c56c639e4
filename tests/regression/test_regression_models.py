"""The curve, zeros, limits by row and varying slopes, against references written with SciPy."""

import numpy as np
import pandas as pd
import pytest
import stan_calls
from regression.made_up import ANSWER_EDGES, ANSWERS, INCOME_EDGES, cells, grid
from regression.test_regression_likelihood import maximum
from scipy import integrate, special, stats

import binstan
from binstan import engine
from binstan.api.inputs import columns_of, read_input, split_options
from binstan.models.choice import model_of
from binstan.models.regression.curve import GRID, Rounded, Shifted
from binstan.runs import save

BOUNDS = {"bins": "lower,upper", "count": "none"}
QUICK = {"method": "laplace", "draws": 400}


def binned(values, edges=INCOME_EDGES, **columns):
    k = np.searchsorted(edges, values, "right") - 1
    return pd.DataFrame({"lower": edges[k], "upper": edges[k + 1], **columns})


def densities(data, points, **options):
    """The model, Stan's log density at random z, and the values there."""
    reading, checked = split_options(options)
    model = model_of(read_input(data, reading, columns_of(checked)), checked)
    given = model.task("nuts").data
    z = np.random.default_rng(0).normal(size=(points, len(given["origin"]) + given["H"]))
    values = stan_calls.generate(engine.builtin("regression"), given, z, seed=1)["values"]
    return model, given, z, values


@pytest.mark.parametrize("family", ["poisson", "zi-poisson", "lognormal"])
def test_zero_formula_equals_scipy(family):
    rng, x = np.random.default_rng(1), np.tile([0, 1, 2], 300)
    is_zero = rng.random(900) < special.expit(-1 + 0.5 * x)
    if family == "lognormal":
        frame = binned(rng.lognormal(3 + 0.3 * x, 0.8), x=x)
        frame.loc[is_zero, ["lower", "upper"]] = 0
        low, high, reading = frame.lower, frame.upper, BOUNDS
    else:
        k = np.searchsorted(ANSWER_EDGES, rng.poisson(np.exp(0.7 + 0.3 * x)) * ~is_zero) - 1
        frame, reading = pd.DataFrame({"x": x, "visits": ANSWERS[k]}), {}
        low, high = ANSWER_EDGES[k], ANSWER_EDGES[k + 1]

    def log_likelihood(b):
        zero, scale = special.expit(b[2] + b[3] * x), np.exp(b[0] + b[1] * x)
        law = stats.lognorm(b[4], scale=scale) if family == "lognormal" else stats.poisson(scale)
        p = law.cdf(high) - law.cdf(low)
        if family == "zi-poisson":
            return np.log(zero * (high == 0) + (1 - zero) * p).sum()
        return np.log(np.where(high == 0, zero, (1 - zero) * p / law.sf(0))).sum()

    expected = maximum(log_likelihood, [3, 0, 0, 0, 1] if family == "lognormal" else [1, 0, 0, 0])
    fit = binstan.fit(frame, family, formula="~ x", zero="~ x", method="mle", draws=400, **reading)
    assert fit.summary().estimate.tolist() == pytest.approx(expected, abs=1e-4)
    assert fit.log_likelihood == pytest.approx(log_likelihood(expected))
    assert fit.aic == pytest.approx(2 * len(expected) - 2 * log_likelihood(expected))
    assert fit.status == "ok"
    if family != "zi-poisson":  # a logit with an intercept reproduces the share of zeros
        assert fit.share_above(0).estimate == pytest.approx((high > 0).mean(), abs=1e-6)


def test_a_deductible_for_each_policy(tmp_path):
    rng = np.random.default_rng(2)
    losses, deductible = rng.lognormal(3, 0.9, 2000), rng.choice([0, 5, 15, 30], 2000)
    frame = binned(losses, deductible=deductible)[losses > deductible]

    def log_likelihood(b):
        law = stats.lognorm(b[1], scale=np.exp(b[0]))
        inside = law.cdf(frame.upper) - law.cdf(np.maximum(frame.lower, frame.deductible))
        return np.log(inside / law.sf(frame.deductible)).sum()

    mu, sigma = maximum(log_likelihood, [3, 1])
    options = {"truncate_below": "deductible", "untruncated": True, "method": "mle", "draws": 400}
    fit = binstan.fit(frame, "lognormal", **options, **BOUNDS)
    found, law = fit.summary().estimate, stats.lognorm(sigma, scale=np.exp(mu))
    assert found[:2].tolist() == pytest.approx([mu, sigma], abs=1e-4)
    assert found["untruncated_mean"] == pytest.approx(law.mean(), rel=1e-4)
    at_30 = fit.predict({"deductible": 30}).estimate[0]
    assert at_30 == pytest.approx(law.expect(lb=30, conditional=True), rel=1e-4)
    assert (fit.impute(2).imputed_1 >= np.maximum(frame.lower, frame.deductible)).all()
    assert fit.status == "ok"
    assert str(binstan.load(save(fit, tmp_path / "run", pictures=False))) == str(fit)


def test_one_table_before_truncation():
    table = binstan.Table.from_edges([10, 20, 40, 80, np.inf], [50, 70, 40, 15])
    fit = binstan.fit(table, "lognormal", truncate_below=10, method="mle", draws=400)
    mu, sigma = fit.summary().estimate[["mu", "sigma"]]
    found = fit.untruncated(share_below=10).estimate
    assert found["share_below_10"] == pytest.approx(stats.norm(mu, sigma).cdf(np.log(10)))
    assert found["median"] == pytest.approx(np.exp(mu))


def test_the_curve_law_is_its_definition():
    log_slope, knots, moved = 0.3 * np.sin(GRID), np.array([[0, 1, 2.0]]), np.array([[0, 1.1, 2]])
    law = Shifted(np.array([[1.5]]), np.array([[0.7]]), log_slope[None], False, (knots, moved))
    z = np.linspace(-9, 9, 36001)
    height = integrate.cumulative_trapezoid(np.exp(np.interp(z, GRID, log_slope)), z, initial=0)
    t = 1.5 + 0.7 * (height - height[18000])
    values = np.exp(t - np.interp(t, moved[0], (moved - knots)[0]))
    weights = special.softmax(-(z**2) / 2)
    x, p = values[8000:28001:2500], special.ndtr(z[8000:28001:2500])
    with np.errstate(divide="ignore"):
        assert law.tails(x)[0][0] == pytest.approx(p, rel=1e-5)
        assert law.quantile(p, 1 - p)[0] == pytest.approx(x, rel=1e-5)
        slope = law.prob(x * 0.99999, x * 1.00001) / (2e-5 * x)
        assert np.exp(law.log_density(x)) == pytest.approx(slope, rel=1e-4)
        assert law.moment(2, 0, np.inf).item() == pytest.approx(weights @ values**2, rel=1e-3)
        counts = Rounded(law).moment(1, -0.5, np.inf).item()
        assert counts == pytest.approx(weights @ values.round(), rel=1e-3)


@pytest.mark.parametrize("exact", [0, 31])
def test_stan_has_the_same_curve(exact):
    rng, x = np.random.default_rng(3), np.tile([0, 1, 2, 3], 40)
    values = rng.gamma(2, 10 + 5 * x)
    frame = binned(values, x=x)
    frame.iloc[:exact, :2] = np.column_stack([values, values])[:exact]
    options = {"formula": "~ x", "spread": "~ x", "truncate_above": 400}
    model, given, z, values = densities(frame, 4, **options, **BOUNDS)
    assert given["heaped"] == (not exact)
    found = stan_calls.log_density(engine.builtin("regression"), given | {"use_prior": 0}, z)[0]
    with np.errstate(all="ignore"):
        expected = model.log_probs({"values": values}, model.bins) @ model.bins.counts
    assert found == pytest.approx(expected)


def test_the_curve_fits_where_a_lognormal_does_not(tmp_path):
    rows = grid(x=np.linspace(-1, 1, 9))
    frame = cells(rows, stats.gamma(1.5, scale=25 * np.exp(0.5 * rows.x)), INCOME_EDGES, 1500, 4)
    assert binstan.fit(frame, "lognormal", formula="~ x", **QUICK).status == "misfit"
    fit = binstan.fit(frame, formula="~ x", **QUICK)
    assert fit.status == "ok"
    assert fit.summary().estimate["b[x]"] == pytest.approx(0.5, abs=0.04)  # three sds
    assert fit.predict({"x": 0}).estimate[0] == pytest.approx(1.5 * 25, rel=0.03)
    loaded = binstan.load(save(fit, tmp_path / "run", pictures=False))
    pd.testing.assert_frame_equal(loaded.predict({"x": 0.3}), fit.predict({"x": 0.3}))


def test_the_mean_of_a_curve_with_four_bins_has_a_usable_interval():
    rng = np.random.default_rng(3)
    x = rng.integers(2, size=900)
    visits = rng.negative_binomial(1, 1 / (1 + np.exp(0.5 + 0.5 * x)))
    labels = np.array(["0", "1-2", "3-4", "5+"])[np.searchsorted([1, 3, 5], visits, "right")]
    fit = binstan.fit(pd.DataFrame({"visits": labels, "x": x}), formula="~ x", **QUICK)
    mean = fit.predict({"x": 0}).iloc[0]
    # One in eleven has 5 or more. Ten times the true mean would need some 170 visits of each.
    assert mean.lower < np.exp(0.5) < mean.upper < 10 * np.exp(0.5)


def test_varying_slopes_have_their_prior_and_jacobian():
    """Stan's density of z must be the model's density of the parameters, times the map's slope."""
    rng = np.random.default_rng(5)
    x, w, g, h = *rng.normal(size=(2, 90)).round(1), rng.integers(4, size=90), np.arange(90) % 3
    frame = binned(rng.lognormal(3.5 + 0.3 * x, 0.7), x=x, w=w, g=g, h=h)
    formula = "~ x + (1 + x + w | g) + (1 + x | h)"
    model, given, z, values = densities(frame, 3, family="lognormal", formula=formula, **BOUNDS)
    program, names, size = engine.builtin("regression"), model.regression.scalars, z.shape[1]
    steps = (z[:, None, None] + 1e-5 * np.array([np.eye(size), -np.eye(size)])).reshape(-1, size)
    moved = stan_calls.generate(program, given, steps, seed=1)["values"].reshape(3, 2, size, -1)
    jacobians = (moved[:, 0] - moved[:, 1])[..., 1:] / 2e-5  # the first value is the unused mu

    def log_density(value):
        of = dict(zip(names, value, strict=False))
        by_h, by_g = np.split(value[len(names) :], [6])
        by_h, by_g = by_h.reshape(2, 3), by_g.reshape(3, 4)
        total = sum(prior.log_density(of[n]) for n, prior in model.regression.priors.items())
        for group, terms, u in [("g", ["x", "w"], by_g), ("h", ["x"], by_h)]:
            sds = np.array([of[f"sd[{group}]"], *(of[f"sd[{t}|{group}]"] for t in terms)])
            pairs, cor = np.tril_indices(len(sds), -1), np.eye(len(sds))
            cor[pairs] = cor.T[pairs] = [of[n] for n in names if n[:3] + n[-2] == f"cor{group}"]
            total += stats.multivariate_normal(cov=cor * np.outer(sds, sds)).logpdf(u.T).sum()
            total += np.linalg.slogdet(cor)[1]  # LKJ(2)
        eta = of["b[Intercept]"] + by_g[0, g] + by_h[0, h] + by_g[2, g] * w
        eta += (of["b[x]"] + by_g[1, g] + by_h[1, h]) * x
        law = stats.lognorm(of["sigma"], scale=np.exp(eta))
        return total + np.log(law.cdf(frame.upper) - law.cdf(frame.lower)).sum()

    expected = [log_density(value) for value in values] + np.linalg.slogdet(jacobians)[1]
    found = stan_calls.log_density(program, given, z)[0]
    assert np.diff(found) == pytest.approx(np.diff(expected), abs=1e-5)


def test_varying_slopes_are_found_and_predict_new_groups():
    rows, rng = grid(g=range(40), x=[-1, 0, 1]), np.random.default_rng(6)
    u = rng.multivariate_normal([0, 0], [[0.09, 0.04], [0.04, 0.04]], 40)
    law = stats.lognorm(0.6, scale=np.exp(3.5 + u[rows.g, 0] + (0.2 + u[rows.g, 1]) * rows.x))
    frame = cells(rows, law, INCOME_EDGES, 2000, 7)
    fit = binstan.fit(frame, "lognormal", formula="~ x + (1 + x | g)", **QUICK)
    found = fit.summary().estimate
    assert found[["sd[g]", "sd[x|g]"]].tolist() == pytest.approx(u.std(0), rel=0.1)
    assert found["cor[Intercept,x|g]"] == pytest.approx(np.corrcoef(u.T)[0, 1], abs=0.1)
    new = np.log(fit.predict_draws({"g": "new", "x": [-1, 1]}, "median"))
    assert new.std(0) == pytest.approx((u @ [[1, 1], [-1, 1]]).std(0), rel=0.2)
    assert {"u_g", "u_x_by_g", "cor"} <= set(fit.idata.posterior.data_vars)
