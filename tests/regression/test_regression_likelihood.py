"""Stan's optimum and posterior, against likelihoods written with SciPy alone."""

import numpy as np
import pandas as pd
import pytest
from regression.made_up import (
    ANSWER_EDGES,
    INCOME_EDGES,
    answers,
    cells,
    grid,
    negbin,
    respondents,
    survey,
)
from scipy import optimize, special, stats

import binstan
from binstan.families.catalog import FAMILIES

ROWS = grid(x=[-1.0, -0.25, 0.5, 1.5], sex=["f", "m"], years=[1, 2])
# Each family from its linear predictor and its second parameter, with their true values.
LAWS = {
    "normal": (lambda eta, s: stats.norm(eta, s), 3.5, "sigma", 0.8),
    "lognormal": (lambda eta, s: stats.lognorm(s, scale=np.exp(eta)), 3.5, "sigma", 0.8),
    "gamma": (lambda eta, s: stats.gamma(s, scale=np.exp(eta) / s), 3.5, "shape", 2.0),
    "weibull": (lambda eta, s: stats.weibull_min(s, scale=np.exp(eta)), 3.5, "shape", 1.5),
    "loglogistic": (lambda eta, s: stats.fisk(s, scale=np.exp(eta)), 3.5, "shape", 2.0),
    "exponential": (lambda eta, _: stats.expon(scale=np.exp(eta)), 3.5, None, 1.0),
    "poisson": (lambda eta, _: stats.poisson(np.exp(eta)), 0.5, None, 1.0),
    "negbin": (lambda eta, s: negbin(np.exp(eta), s), 0.5, "phi", 2.0),
    "binomial": (lambda eta, _: stats.binom(7, special.expit(eta)), -0.5, None, 1.0),
}
VARIANTS = [
    *((family, "plain") for family in ("weibull", "loglogistic", "binomial")),
    *((family, "spread") for family in ("normal", "gamma", "negbin")),
    *((family, "offset") for family in ("poisson", "exponential")),
    *((family, "truncated") for family in ("poisson", "lognormal")),
]


@np.errstate(all="ignore")  # the line search may step where a bin has no probability
def maximum(log_likelihood, start):
    found = optimize.minimize(
        lambda b: -log_likelihood(b), start, method="BFGS", jac="3-point", options={"gtol": 1e-6}
    )
    assert np.abs(found.jac).max() < 1e-3
    return found.x


@pytest.mark.parametrize(("family", "variant"), VARIANTS)
def test_mle_equals_scipy(family, variant):
    make, level, second, value = LAWS[family]
    discrete = FAMILIES[family].discrete
    edges = np.array([-np.inf, 2, 3, 3.5, 4.5, np.inf]) if family == "normal" else INCOME_EDGES
    edges = ANSWER_EDGES if discrete else edges
    truth = [level, 0.3, -0.4, *[np.log(value)] * bool(second), *[0.3] * (variant == "spread")]

    def law(b):
        male = (ROWS.sex == "m").to_numpy()
        eta = b[0] + b[1] * ROWS.x + b[2] * male + np.log(ROWS.years) * (variant == "offset")
        return make(eta, np.exp(sum(b[3:4]) + sum(b[4:]) * male))

    if discrete:
        frame = answers(ROWS, law(truth), 60, seed=2)
    else:
        frame = cells(ROWS, law(truth), edges, 60, seed=2)
    counts = frame["count"].to_numpy().reshape(len(ROWS), -1)
    options = {"formula": "~ x + sex"} | ({"trials": 7} if family == "binomial" else {})
    if variant == "spread":
        options["spread"] = "~ sex"
    if variant == "offset":
        options["formula"] += " + offset(log(years))"
    if variant == "truncated":
        frame, counts, edges = frame[frame.index % counts.shape[1] > 0], counts[:, 1:], edges[1:]
        options["truncate_below"] = edges[0] + discrete

    def log_likelihood(b):
        probs = np.diff(law(b).cdf(edges[:, None]), axis=0).T
        return special.xlogy(counts, probs / probs.sum(1, keepdims=True)).sum()

    expected = maximum(log_likelihood, truth)
    fit = binstan.fit(frame, family, method="mle", draws=400, **options)
    found = fit.summary().estimate
    names = ["b[Intercept]", "b[x]", "b[sex[m]]"]
    if variant == "spread":
        names += ["b_spread[Intercept]", "b_spread[sex[m]]"]
    elif second:
        names.append(second)
        expected[3] = np.exp(expected[3])
    assert found[names].tolist() == pytest.approx(expected, abs=1e-4)
    assert fit.status == "ok"


def test_single_values_give_ordinary_poisson_regression():
    rng = np.random.default_rng(3)
    x, treated = rng.normal(50, 10, 150).round(), rng.integers(2, size=150)
    design = np.column_stack([np.ones(150), x, treated, x * treated])
    y = rng.poisson(np.exp(design @ [0.2, 0.02, 0.5, -0.01]))
    b = np.array([np.log(y.mean()), 0, 0, 0])
    for _ in range(30):  # Fisher scoring, as in any GLM routine
        rate = np.exp(design @ b)
        information = design.T * rate @ design
        b += np.linalg.solve(information, design.T @ (y - rate))

    frame = pd.DataFrame({"x": x, "treated": treated, "y": y})
    found = binstan.fit(frame, "poisson", formula="~ x * treated", bins="y", method="mle").summary()
    assert found.estimate.tolist() == pytest.approx(b, abs=1e-6)
    assert found.sd.tolist() == pytest.approx(np.diag(np.linalg.inv(information)) ** 0.5, rel=0.05)


def test_each_wave_has_its_own_bins():
    rows, edges = grid(x=[0, 1, 2]), [INCOME_EDGES, np.array([0, 15, 40, 90, np.inf])]
    law = stats.lognorm(0.8, scale=np.exp(3.2 + 0.3 * rows.x))
    frame = pd.concat([cells(rows, law, e, 200, k).assign(wave=k) for k, e in enumerate(edges)])

    def log_likelihood(b):
        law = stats.lognorm(b[3], scale=np.exp(b[0] + b[1] * frame.wave + b[2] * frame.x))
        return frame["count"] @ np.log(law.cdf(frame.upper) - law.cdf(frame.lower))

    fit = binstan.fit(frame, "lognormal", formula="~ wave + x", method="mle")
    found = fit.summary().estimate[["b[Intercept]", "b[wave]", "b[x]", "sigma"]]
    assert found.tolist() == pytest.approx(maximum(log_likelihood, [3.2, 0, 0.3, 0.8]), abs=1e-4)
    assert fit.status == "ok"
    assert [len(check.bins) for check in fit.check("wave").checks.values()] == [7, 4]


def test_pooled_posterior_equals_quadrature():
    """The whitening and its Jacobian must leave the posterior of the group sd as it is."""
    rows = grid(g=list("abcdef"))
    frame = answers(rows, stats.poisson([0.7, 1, 1.5, 2, 3, 4]), [3, 5, 10, 20, 50, 100], seed=4)
    priors = {"b[Intercept]": "normal(0, 2)", "sd[g]": "normal(0, 1)"}
    found = binstan.fit(frame, "poisson", formula="~ (1 | g)", priors=priors).idata.posterior

    eta, b, sd = np.linspace(-5, 4, 901), np.linspace(-3, 4, 141), np.arange(0.02, 4, 0.04)
    probs = np.diff(stats.poisson.cdf(ANSWER_EDGES[:, None], np.exp(eta)), axis=0).clip(1e-300)
    likelihoods = np.exp(frame["count"].to_numpy().reshape(6, 4) @ np.log(probs))
    marginals = stats.norm.pdf(eta, b[:, None, None], sd[:, None]) @ likelihoods.T
    weights = marginals.prod(2) * stats.norm.pdf(b[:, None], 0, 2) * stats.norm.pdf(sd)
    for name, values, axis in [("b", b, 1), ("sd", sd, 0)]:
        mean = np.average(values, weights=weights.sum(axis))
        spread = np.average((values - mean) ** 2, weights=weights.sum(axis)) ** 0.5
        # Four Monte Carlo errors at an effective sample size of 1,600.
        assert float(found[name].mean()) == pytest.approx(mean, abs=0.1 * spread)
        assert float(found[name].std()) == pytest.approx(spread, rel=0.1)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_finds_the_effect(family):
    rows = grid(x=[0, 1])
    if FAMILIES[family].discrete:
        frame = cells(rows, negbin([2, 4], 5), np.array([-1, 0, 1, 2, 4, 6, 30]), 150, seed=5)
        frame["lower"] += 1
    else:
        frame = cells(rows, stats.gamma(3, scale=[10, 20]), INCOME_EDGES.clip(1), 150, seed=5)
    constant = {"binomial": {"trials": 30}, "pareto": {"minimum": 1}}.get(family, {})
    fit = binstan.fit(frame, family, formula="~ x", method="laplace", draws=400, **constant)
    assert not fit.run.problems
    assert fit.summary().lower["b[x]"] > (-0.1 if family == "pareto" else 0)
    assert fit.contrast({"x": 1}, {"x": 0}, "median").estimate > 0


def test_respondents_cells_and_wide_files_are_the_same(tmp_path):
    frame = survey(size=10)
    people = respondents(frame).sample(frac=1, random_state=1)
    codes = {1: "never", 2: "1-2", 3: "3-4", 4: "5+"}
    coded = people.assign(visits=people.visits.map({v: k for k, v in codes.items()}))
    wide = frame.pivot(index=["age", "sex", "region"], columns="visits", values="count")
    wide.to_csv(tmp_path / "wide.csv")

    def summary(data, **options):
        formula = "~ center(age) + sex + (1 | region)"
        return binstan.fit(
            data, "poisson", formula=formula, method="map", draws=400, **options
        ).summary()

    expected = summary(frame)
    pd.testing.assert_frame_equal(summary(people), expected)
    pd.testing.assert_frame_equal(summary(coded, bins="visits", label=codes), expected)
    pd.testing.assert_frame_equal(summary(tmp_path / "wide.csv"), expected)
