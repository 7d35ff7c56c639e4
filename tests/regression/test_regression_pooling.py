"""Convergence with default settings, and the status that a regression gets."""

import numpy as np
import pandas as pd
import pytest
from regression.made_up import INCOME_EDGES, answers, cells, grid, negbin, respondents, survey
from scipy import stats

import binstan


def assert_converged(fit):
    assert not fit.idata.sample_stats.diverging.any()
    assert pd.concat([fit.summary(), fit.intercepts()]).rhat.max() <= 1.01


@pytest.mark.parametrize(
    ("family", "size"), [("poisson", 5), ("poisson", 100_000), ("lognormal", [5, 100_000] * 4)]
)
def test_groups_of_any_size_converge(family, size):
    rows, effects = grid(g=list("abcdefgh")), np.random.default_rng(6).normal(0, 0.4, 8)
    if family == "poisson":
        frame = answers(rows, stats.poisson(np.exp(0.6 + effects)), size, seed=6)
    else:
        frame = cells(rows, stats.lognorm(0.8, scale=np.exp(3.5 + effects)), INCOME_EDGES, size, 6)
    fit = binstan.fit(frame, family, formula="~ (1 | g)")
    assert_converged(fit)
    assert fit.status == "ok"


def test_pew(shared):
    path = shared / "tables" / "pew_religion_income.csv"
    fit = binstan.fit(path, "lognormal", formula="~ (1 | religion)")
    assert_converged(fit)
    medians = fit.groups().query("quantity == 'median'").set_index("religion").estimate
    assert len(medians) == 18
    assert set(medians.nlargest(2).index) == {"Hindu", "Jewish"}
    assert 50_000 < medians["Catholic"] < 75_000  # the bin that holds their middle answer
    assert any("Don't know/refused" in note for note in fit.notes)


def test_crossed_intercepts_are_kept_apart():
    rows, rng = grid(a=range(8), b=list("vwxyz")), np.random.default_rng(7)
    a, b = rng.normal(0, 0.3, 8), rng.normal(0, 0.3, 5)
    frame = answers(rows, stats.poisson(np.exp(0.6 + np.add.outer(a, b).ravel())), 5000, seed=7)
    fit = binstan.fit(frame, "poisson", formula="~ (1 | a) + (1 | b)", method="laplace", draws=400)
    for name, truth in [("u_a", a), ("u_b", b)]:
        found = fit.idata.posterior[name].mean(["chain", "draw"]).to_numpy()
        assert found - found.mean() == pytest.approx(truth - truth.mean(), abs=0.03)


@pytest.mark.parametrize(
    "formula",
    ["~ year * sex", "~ year + I(year**2) + sex", "~ poly(year, 2) * sex", "~ 0 + sex + sex:year"],
)
def test_priors_leave_a_covariate_far_from_zero_alone(formula):
    rows = grid(year=range(2010, 2021, 2), sex=["f", "m"])
    slope, since = np.where(rows.sex == "m", 0.05, -0.03), rows.year - 2015
    frame = answers(rows, stats.poisson(np.exp(0.6 + slope * since + 0.01 * since**2)), 30, seed=8)
    default, mle = (
        binstan.fit(frame, "poisson", formula=formula, method=m) for m in ("map", "mle")
    )
    assert not default.undetermined
    moved = (default.summary().estimate - mle.summary().estimate) / mle.summary().sd
    assert moved.abs().max() < 0.1


@pytest.mark.parametrize("size", [1, 10, 1000])
def test_the_right_model_is_ok(size):
    people = respondents(survey(size, seed=9))
    fit = binstan.fit(
        people, "poisson", formula="~ age * sex + region", method="importance", draws=400
    )
    assert fit.status == "ok"


def test_small_groups_that_mix_waves_are_no_misfit():
    rows = grid(g=range(60))
    law = stats.lognorm(0.8, scale=np.full(60, 30))
    edges = {"first": np.array([0, 10, 20, np.inf]), "second": np.array([0, 50, 80, np.inf])}
    frame = pd.concat(
        cells(rows, law, e, 1, len(wave)).assign(wave=wave) for wave, e in edges.items()
    )
    people = respondents(frame.reset_index(drop=True))
    fit = binstan.fit(people, "lognormal", formula="~ wave + (1 | g)", method="laplace", draws=400)
    assert fit.status == "ok"
    assert len(fit.check().checks) == 2 * 60


def test_overdispersion_is_a_misfit_of_the_poisson():
    frame = answers(grid(sex=["f", "m"]), negbin([2, 3], 1), 300, seed=10)
    fit = binstan.fit(frame, "poisson", formula="~ sex", method="importance")
    assert fit.status == "misfit"
    assert fit.check()["f"].to_frame().observed.tolist() == frame["count"][:4].tolist()
    assert binstan.fit(frame, "negbin", formula="~ sex", method="importance").status == "ok"


@pytest.mark.parametrize(
    ("rates", "named"), [([2, 2, 2, 1e-9], r"b[g[d]]"), ([1e-9, 2, 2, 2], "b[Intercept]")]
)
def test_a_category_wholly_in_an_end_bin_is_prior_driven(rates, named):
    frame = answers(grid(g=list("abcd")), stats.poisson(rates), 20, seed=11)
    fit = binstan.fit(frame, "poisson", formula="~ g")
    assert fit.status == "prior-driven"
    assert named in fit.notes[0]
    with pytest.raises(binstan.InputError, match="no maximum"):
        binstan.fit(frame, "poisson", formula="~ g", method="mle")
