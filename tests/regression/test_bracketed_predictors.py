"""Predictors that are known only by their brackets, against closed forms and the hidden values."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from laws.predictors import labelled, random_survey
from scipy import stats

import binstan
from binstan import InputError, engine, plots
from binstan.common.errors import OptionError

SLOPE = "b[log(bracket(x))]"
FAR = stats.norm.ppf(0.9995)
EXACT = {"family": "normal", "bins": "y", "count": "none"}


@pytest.fixture(scope="module")
def survey():
    return random_survey(0, 4000, 4)


@pytest.fixture(scope="module")
def fit(survey):
    return survey.fit()


def with_zeros(values, edges):
    inner = [f"${a} to ${b - 1}" for a, b in pairwise([1, *edges])]
    labels = np.array(["$0", *inner, f"${edges[-1]} or more"])
    return labels[np.digitize(values, [0, *edges], right=True)]


def assert_near(fit, truths):
    found = fit.summary().loc[[*truths]]
    assert (abs(found["estimate"] - [*truths.values()]) < FAR * found["sd"]).all(), found


@pytest.mark.parametrize("noise", [0.45, 0.08])
def test_the_quadrature_gives_the_rectangles_of_a_bivariate_normal(noise):
    rng = np.random.default_rng(1)
    log_x, edges = rng.normal(np.log(50), 0.7, 5000), np.array([0, 25, 50, 100, np.inf])
    y = 0.35 * log_x + rng.normal(0, noise, 5000)
    bins = np.array([-np.inf, 1, 1.2, 1.4, 1.7, np.inf])
    at = np.digitize(y, bins)
    rows = pd.DataFrame({"x": labelled(np.exp(log_x), edges[1:-1]), "lower": bins[at - 1]})
    fit = binstan.fit(
        rows.assign(upper=bins[at]), "normal", formula="~ log(bracket(x))", count="none", draws=400
    )
    model, values = fit.regression, np.zeros((1, fit.values.shape[1]))
    [probit] = model.latent.probits
    for name, value in {"sigma": noise, SLOPE: 0.35}.items():
        values[0, model.scalars.index(name)] = value
    # With equal log slopes and no shift, x is lognormal about the edge nearest to its median.
    values[0, model.latent_columns][: probit.sizes[0]] = -np.log(0.7)
    found = np.exp(fit.model.log_likelihoods({"values": values}, model.cells)[0])

    covariance = 0.49 * np.outer([1, 0.35], [1, 0.35]) + np.diag([0, noise**2])
    law = stats.multivariate_normal(np.log(50) * np.array([1, 0.35]), covariance)
    bracket = np.digitize(model.patterns["x"].to_numpy()[model.pattern], edges)
    low, high = np.log(edges.clip(1e-9, 1e9))[[bracket - 1, bracket]]
    lower, upper = np.clip([model.cells.lower, model.cells.upper], -50, 50)
    wanted = law.cdf(np.column_stack([high, upper]), lower_limit=np.column_stack([low, lower]))
    # A cell's sampling error is a thousandth or more in a sample of a million.
    assert found == pytest.approx(wanted, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"family": "lognormal", "formula": "~ log(bracket(x)) * w", "spread": "~ bracket(x)"},
        {"family": "gamma", "formula": "~ bracket(x) + sqrt(bracket(v))", "truncate_above": 90},
        {"family": "lognormal", "formula": "~ w", "zero": "~ log(bracket(x))", "bins": "spent"},
        {"family": "negbin", "formula": "~ log1p(bracket(children)) + w", "bins": "visits"},
        {"family": "lognormal", "formula": "~ log(bracket(x))", "bins": "exact"},
    ],
)
@np.errstate(all="ignore")
def test_stan_and_python_have_the_same_likelihood(options):
    rng, n = np.random.default_rng(2), 600
    x, v, w = rng.lognormal(3, 0.6, n), rng.gamma(3, 5, n), rng.integers(0, 2, n)
    y = rng.lognormal(0.7 * np.log(x) + 0.2 * w, 0.5).clip(0.1, 80)
    children = np.array(["0", "1", "2-3", "2-3", "4+"])[rng.poisson(1.5, n).clip(0, 4)]
    rows = pd.DataFrame({"x": labelled(x, [12, 20, 35]), "v": labelled(v, [9, 14, 20]), "w": w})
    rows = rows.assign(y=labelled(y, [5, 8, 14]), exact=y.round(1), children=children)
    rows["spent"] = with_zeros(y * (rng.random(n) > 0.2), [5, 8, 14])
    rows["visits"] = np.array(["0", "1-2", "1-2", "3-4", "3-4", "5+"])[
        (y / 4).clip(0, 5).astype(int)
    ]
    options = {"bins": "y", "count": "none", "method": "mle", "draws": 400} | options
    model = binstan.fit(rows, **options).model
    task = model.task("mle")
    with engine.density(task.program, task.data, jacobian=False) as density:
        points = rng.normal(size=(5, len(density.names)))
        in_stan, values = density.log_p(points), density.variables(points)["values"]
    in_python = model.log_likelihoods({"values": values}, model.bins) @ model.bins.counts
    in_python += model.regression.latent.log_prior(values[:, model.regression.latent_columns])
    assert np.diff(in_stan) == pytest.approx(np.diff(in_python), abs=1e-6)


def test_the_slopes_and_the_noise_are_those_of_the_hidden_values(survey, fit):
    slope, other = survey.slopes.values()
    noise = survey.log_y - slope * np.log(survey.x) - other * survey.rows["w"]
    assert_near(fit, survey.slopes | {"sigma": noise.std()})
    assert fit.status == "ok"


def test_the_population_and_the_imputations_are_those_of_the_hidden_values(survey, fit):
    y, n = np.exp(survey.log_y), len(survey.x)
    assert abs(fit.mean().estimate - y.mean()) < FAR * fit.mean().sd
    imputed = np.log(fit.impute(1)["imputed_1"])
    assert np.exp(imputed).between(survey.rows["lower"], survey.rows["upper"]).all()
    assert abs(imputed.std() - survey.log_y.std()) < FAR * survey.log_y.std() / np.sqrt(n)
    effect = fit.effects("w").iloc[0]
    assert abs(effect["estimate"] - survey.slopes["b[w]"] * y.mean()) < FAR * effect["sd"]


def test_a_linear_term_with_zeros():
    rng = np.random.default_rng(3)
    x = rng.lognormal(3, 0.6, 3000) * (rng.random(3000) > 0.15)
    labels = with_zeros(x, [10, 20, 40])
    rows = pd.DataFrame({"x": labels, "y": (0.05 * x + rng.normal(0, 1, 3000)).round(1)})
    assert_near(binstan.fit(rows, formula="~ bracket(x)", **EXACT), {"b[bracket(x)]": 0.05})


@pytest.mark.parametrize(
    ("law", "edges", "labels", "term"),
    [
        (stats.poisson(3, 1), [3, 5, 7], ["1-2", "3-4", "5-6", "7+"], "bracket(x, discrete=True)"),
        (stats.norm(8, 8), [5, 10, 15], ["under 5", "5-10", "10-15", "15 or more"], "bracket(x)"),
        (stats.beta(0.5, 0.5, 0, 8), [2, 4, 6], ["0-2", "2-4", "4-6", "6-8"], "bracket(x)"),
    ],
    ids=["counts", "an open bottom that reaches under zero", "piles at two closed ends"],
)
def test_the_labels_give_the_range_of_the_values(law, edges, labels, term):
    rng = np.random.default_rng(6)
    x = law.rvs(5000, random_state=rng)
    y = (x / law.std() + rng.normal(0, 1, len(x))).round(1)
    rows = pd.DataFrame({"x": np.array(labels)[np.digitize(x, edges)], "y": y})
    fit = binstan.fit(rows, formula=f"~ {term}", **EXACT)
    assert_near(fit, {"b[Intercept]": 0, f"b[{term}]": 1 / law.std()})


def test_a_signed_predictor_and_one_that_is_correlated_with_it():
    rng = np.random.default_rng(4)
    x, v = rng.multivariate_normal([0, 10], [[1, 0.7], [0.7, 1]], 20_000).T
    y = (0.6 * x - 0.4 * v + rng.normal(0, 1, 20_000)).round()
    rows = pd.DataFrame({"x": labelled(x, [-1, 0, 1]), "v": labelled(v, [9, 10, 11])})
    rows = rows.assign(lower=y - 0.5, upper=y + 0.5)
    fit = binstan.fit(rows, "normal", formula="~ bracket(x) + bracket(v)", count="none")
    assert_near(fit, {"b[bracket(x)]": 0.6, "b[bracket(v)]": -0.4, "sigma": 1})


def test_groups_that_differ_in_the_predictor():
    rng, group = np.random.default_rng(5), np.arange(40_000) % 8
    log_x = 3 + np.linspace(-0.7, 0.7, 8)[group] + rng.normal(0, 0.5, len(group))
    y = (log_x + rng.normal(0, 0.5, 8)[group] + rng.normal(0, 0.6, len(group))).round()
    rows = pd.DataFrame({"x": labelled(np.exp(log_x), [10, 20, 40]), "group": group})
    rows = rows.assign(lower=y - 0.5, upper=y + 0.5)
    formula = "~ log(bracket(x)) + (1 | group)"
    fit = binstan.fit(rows, "normal", formula=formula, count="none", draws=1000)
    assert_near(fit, {SLOPE: 1})
    assert fit.plot("pooling").axes


def test_it_is_saved_whole_and_every_plot_is_drawn(fit, tmp_path):
    again = binstan.load(fit.save(tmp_path))
    pd.testing.assert_frame_equal(again.summary(), fit.summary())
    assert again.mean().estimate == pytest.approx(fit.mean().estimate)
    assert again.loo().elpd == pytest.approx(fit.loo().elpd)
    assert all(again.plot(kind).axes for kind in plots.kinds(again))
    assert binstan.rerun(tmp_path).identical


def test_the_ejected_program_agrees_and_an_edit_is_honoured(survey, fit, tmp_path):
    program = binstan.eject("bracket", tmp_path)
    assert "log_softmax" in program.read_text()
    # The edit has a setting, so that one compiled program serves both as it was and as edited.
    text = program.read_text().replace("  int use_prior;", "  real factor;\n  int use_prior;")
    program.write_text(text.replace("offsets + X * b", "offsets + factor * X * b"))
    for factor in (1, 2):
        own = survey.fit(family=None, stan=program, data={"factor": factor}, method="importance")
        found, wanted = own.summary().loc[SLOPE], fit.summary().loc[SLOPE]
        assert abs(factor * found["estimate"] - wanted["estimate"]) < 0.2 * wanted["sd"]
        assert factor * found["sd"] == pytest.approx(wanted["sd"], rel=0.15) and own.status == "ok"
    with pytest.raises(OptionError, match="eject bracket"):
        survey.fit(family=None, stan=binstan.eject("regression", tmp_path))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ exp(bracket(x))", "can stand alone"),
        ("~ log(x)", r"bracket\(x\)"),
        ("~ bracket(x) + (1 | x)", "both in bracket"),
        ("~ bracket(two)", "from 3 to"),
        ("~ bracket(refused)", "Refused"),
        ("~ bracket(w)", "codes"),
        ("~ bracket(x, exact=True)", "write"),
        ("~ bracket(whole)", "discrete=True"),
        ("~ log(bracket(zeros))", "not a finite number"),
    ],
)
def test_bad_uses_are_explained(survey, formula, message):
    rows, is_first = survey.rows.copy(), survey.rows.index < 50
    rows["two"], rows["refused"] = (
        labelled(survey.x, [50]),
        np.where(is_first, "Refused", rows["x"]),
    )
    rows["whole"] = np.array(["1-2", "3-4", "5+"])[rows["w"]]
    rows["zeros"] = with_zeros(survey.x * ~is_first, [30, 50, 80])
    with pytest.raises(InputError, match=message):
        binstan.fit(rows, "lognormal", formula=formula, bins="lower,upper", count="none")


def ages_and(covariate):
    """People whose outcome follows their age alone, with `covariate(age, rng)` as the column w."""
    rng = np.random.default_rng(0)
    age = 18 + 72 * rng.beta(1.3, 2, 4000)
    labels = np.array(["18-24", "25-34", "35-44", "45-54", "55-64", "65+"])
    y = labelled(np.exp(1 + 0.02 * age + rng.normal(0, 0.4, len(age))), [3, 5, 7, 10, 15])
    rows = {"age": labels[np.digitize(age, [25, 35, 45, 55, 65])], "w": covariate(age, rng), "y": y}
    options = {"formula": "~ bracket(age) + w", "bins": "y", "count": "none", "continuous": True}
    return binstan.fit(pd.DataFrame(rows), "lognormal", **options)


@pytest.mark.parametrize(
    "covariate",
    [
        lambda age, rng: 1 * (age > 67),
        lambda age, rng: np.where(age > 70, "a", rng.choice(["b", "c"], len(age))),
    ],
    ids=["a dummy", "the reference category"],
)
def test_a_covariate_that_varies_only_in_an_open_bracket_is_named(covariate):
    fit = ages_and(covariate)
    assert fit.status == "prior-driven" and "cannot tell the effect of w" in str(fit)


def test_a_covariate_that_mostly_goes_with_an_open_bracket_has_no_false_effect():
    fit = ages_and(lambda age, rng: 1 * (rng.logistic(67, 3, len(age)) < age))
    assert fit.status == "ok"
    assert_near(fit, {"b[w]": 0, "b[bracket(age)]": 0.02})


def test_a_few_people_who_all_lie_in_an_open_bracket_leave_the_fit_ok():
    fit = ages_and(lambda age, rng: 1 * ((age > 65) & ((age > 65).cumsum() <= 6)))
    assert fit.status == "ok"


def test_extreme_exact_outcomes_do_not_set_the_slope():
    rng = np.random.default_rng(1)
    assets = rng.lognormal(4.6, 1.7, 3000)
    rows = pd.DataFrame({"x": labelled(assets, [5, 25, 100, 250, 500, 1000])})
    rows["y"] = 4e-4 * assets + rng.normal(size=3000)
    fit = binstan.fit(rows, formula="~ bracket(x)", draws=1000, **EXACT)
    assert_near(fit, {"b[bracket(x)]": 4e-4})


def test_a_signed_predictor_may_have_a_long_tail():
    rng, n = np.random.default_rng(2), 15_000
    worth = np.where(rng.random(n) < 0.12, -rng.lognormal(2.4, 1.3, n), rng.lognormal(4.6, 1.7, n))
    edges = [-10, 0, 25, 100, 250, 500, 1000]
    labels = ["under -10", *(f"{a} to under {b}" for a, b in pairwise(edges)), "1000 or more"]
    rows = pd.DataFrame({"x": np.array(labels)[np.digitize(worth, edges)]})
    rows["y"] = labelled(np.exp(3 + 4e-4 * worth + rng.normal(size=n)), [8, 20, 50, 150, 400])
    fit = binstan.fit(rows, "lognormal", formula="~ bracket(x)", bins="y", count="none")
    assert_near(fit, {"b[bracket(x)]": 4e-4})


def test_heaps_inside_the_brackets_are_within_the_interval():
    rng, n = np.random.default_rng(3), 100_000
    price = rng.lognormal(2.6, 0.6, n)
    heaped = np.select([price < 6, price < 16, price < 28], [price, 9.99, 19.99], price)
    price = np.where(rng.random(n) < 0.7, heaped, price)
    rows = pd.DataFrame({"x": labelled(price, [5, 15, 25, 50])})
    rows["y"] = labelled(np.exp(2 + 0.09 * price + rng.normal(size=n)), [8, 20, 50, 150, 400])
    fit = binstan.fit(rows, "lognormal", formula="~ bracket(x)", bins="y", count="none")
    assert_near(fit, {"b[bracket(x)]": 0.09})


def fit_of_binned(x, edges, labels, slope, noise):
    y = np.exp(3 + slope * x + np.random.default_rng(5).normal(0, noise, len(x)))
    rows = pd.DataFrame({"x": np.array(labels)[np.digitize(x, edges)]})
    rows["y"] = labelled(y, np.quantile(y, [0.1, 0.3, 0.5, 0.7, 0.9]).round().astype(int).tolist())
    return binstan.fit(rows, "lognormal", formula="~ bracket(x)", bins="y", count="none")


def test_an_open_bracket_may_end_abruptly_as_ages_do():
    ages, edges = np.random.default_rng(4).uniform(18, 80, 50_000), [25, 30, 35, 45, 50]
    labels = [*(f"{a} to under {b}" for a, b in pairwise([18, *edges])), "50 or more"]
    assert_near(fit_of_binned(ages, edges, labels, 0.028, 0.3), {"b[bracket(x)]": 0.028})


@pytest.mark.parametrize(("edges", "status"), [([-5, 20], "ok"), ([20, 30], "prior-driven")])
def test_a_skewed_predictor_in_three_brackets(edges, status):
    x = np.random.default_rng(4).lognormal(2.3, 0.8, 50_000) - 8
    labels = [f"under {edges[0]}", f"{edges[0]} to under {edges[1]}", f"{edges[1]} or more"]
    fit = fit_of_binned(x, edges, labels, 0.014, 0.57)
    assert fit.status == status
    if status == "ok":
        assert_near(fit, {"b[bracket(x)]": 0.014})
