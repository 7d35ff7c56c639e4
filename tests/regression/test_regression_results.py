"""What a fitted regression answers, against sums done by hand on its draws."""

import io

import numpy as np
import pandas as pd
import pytest
from regression.made_up import INCOME_EDGES, answers, cells, grid, survey
from scipy import special, stats
from typer.testing import CliRunner

import binstan
from binstan.cli import app
from binstan.runs import save

MAN = {"age": 30, "sex": "m", "region": "D"}


def draws(fit, name, **level):
    """b[age] is the variable b at the term age, and u[region] is u_region."""
    vector, _, term = name.removesuffix("]").partition("[")
    if vector == "u":
        return fit.idata.posterior[f"u_{term}"].sel(level).to_numpy().ravel()
    return (
        fit.idata.posterior[vector].sel({f"{vector}_term": term} if term else {}).to_numpy().ravel()
    )


def rates(fit, age, sex, region=None):
    eta = draws(fit, "b[Intercept]") + age * draws(fit, "b[age]")
    eta += (sex == "m") * draws(fit, "b[sex[m]]")
    return np.exp(eta + (draws(fit, "u[region]", region_level=region) if region else 0))


def median(values):
    return pytest.approx(np.quantile(values, 0.5, method="lower"), rel=1e-9)


def test_predictions(pooled):
    found = pooled.predict(MAN, share_above=4).set_index("quantity")
    rate = rates(pooled, **MAN)
    assert found.estimate["mean"] == median(rate)
    assert found.estimate["sd"] == median(rate**0.5)
    assert found.estimate["median"] == median(stats.poisson.median(rate))
    assert found.estimate["share_above_4"] == median(stats.poisson.sf(4, rate))
    inside = (rate > found.lower["mean"]) & (rate < found.upper["mean"])
    assert inside.mean() == pytest.approx(0.95, abs=0.001)


def test_new_outcomes(pooled):
    values, rate = pooled.predict_values(MAN), rates(pooled, **MAN)
    assert values.shape == (4000, 1)
    assert values.mean() == pytest.approx(rate.mean(), abs=4 * (rate.mean() / 4000) ** 0.5)


def test_an_unseen_group_comes_from_the_population_of_groups(pooled):
    new = MAN | {"region": "new"}
    ratio = pooled.contrast(new, MAN, ratio=True).draws.ravel()
    intercept = np.log(ratio) + draws(pooled, "u[region]", region_level="D")
    assert stats.kstest(intercept / draws(pooled, "sd[region]"), "norm").pvalue > 0.001
    assert pooled.predict(new).sd[0] > 3 * pooled.predict(MAN).sd[0]
    # Two rows of one new group share its intercept.
    within = pooled.contrast(new, new | {"sex": "f"}, ratio=True)
    assert within.estimate == median(np.exp(draws(pooled, "b[sex[m]]")))


def test_a_misspelt_group_is_pointed_out(pooled, caplog):
    pooled.predict(MAN | {"region": "DD"})
    assert "'DD' is taken as a new group. Did you mean 'D'?" in caplog.text


def test_contrasts_groups_and_ratios(pooled):
    # Left out, age is at its mean of 45, and sex at the first of its equally common values.
    difference = rates(pooled, 45, "f", "E") - rates(pooled, 45, "f", "A")
    assert pooled.contrast({"region": "E"}, {"region": "A"}).estimate == median(difference)
    means = pooled.groups().query("quantity == 'mean'")
    assert means.estimate.tolist() == [median(rates(pooled, 45, "f", r)) for r in "ABCDE"]
    assert pooled.ratios().estimate.to_dict() == {
        name: median(np.exp(draws(pooled, f"b[{name}]"))) for name in ("age", "sex[m]")
    }


def test_a_spread_formula_gives_each_group_its_own_gini():
    law = stats.lognorm([0.5, 1.0], scale=[30, 40])
    frame = cells(grid(town=["a", "b"]), law, INCOME_EDGES, 500, seed=1)
    fit = binstan.fit(frame, "lognormal", formula="~ town", spread="~ town", method="laplace")
    mu = draws(fit, "b[Intercept]") + draws(fit, "b[town[b]]")
    sigma = np.exp(draws(fit, "b_spread[Intercept]") + draws(fit, "b_spread[town[b]]"))
    found = fit.groups().set_index(["town", "quantity"]).estimate["b"]
    assert found["mean"] == median(np.exp(mu + sigma**2 / 2))
    assert found["median"] == median(np.exp(mu))
    assert found["gini"] == median(special.erf(sigma / 2))
    assert any("ratio of medians" in note for note in fit.notes)


def test_a_group_keeps_its_own_value_of_a_covariate_of_groups():
    rows = grid(town=list("abcd")).assign(doctors=[1, 2, 4, 8])
    frame = answers(rows, stats.poisson([1, 1.5, 2, 4]), 200, seed=2)
    fit = binstan.fit(frame, "poisson", formula="~ log(doctors) + (1 | town)", method="map")
    means = fit.groups().query("quantity == 'mean'").set_index("town").estimate
    assert fit.contrast({"town": "d"}, {"town": "a"}).estimate == pytest.approx(means.d - means.a)


def test_new_rows_go_through_the_same_terms():
    rows = grid(age=[20, 30, 70], ill=[False, True], zone=[1, 2], years=[1, 3])
    frame = answers(rows, stats.poisson(0.7 * rows.years), 600 // rows.age, seed=3)
    formula = "~ scale(age) + ill + T(zone, 2) + offset(log(years))"
    fit = binstan.fit(frame, "poisson", formula=formula, method="mle")
    ages = frame.age.repeat(frame["count"])
    eta = fit.summary().estimate @ [1, (50 - ages.mean()) / ages.std(ddof=0), 1, 1]
    found = fit.predict({"age": 50, "ill": True, "zone": 1, "years": 2})
    assert found.estimate[0] == pytest.approx(2 * np.exp(eta))
    assert fit.grouping(None) == ["ill", "zone"]


def test_priors_and_constants_by_name():
    options = {"priors": {"b[age]": "normal(0.05, 0.00001)"}, "fix": {"b[sex[m]]": -1}}
    fit = binstan.fit(survey(5), "poisson", formula="~ age + sex", method="map", **options)
    assert fit.summary().estimate["b[age]"] == pytest.approx(0.05, abs=1e-4)
    assert fit.contrast({"sex": "m"}, {"sex": "f"}, ratio=True).estimate == pytest.approx(1 / np.e)


def test_compare_ranks_formulas(tmp_path):
    formulas = ["~ 1", "~ age + sex + region", "~ age"]
    ranked = binstan.compare(survey(), "poisson", formula=formulas, method="laplace", draws=1000)
    assert list(ranked.fits) == ["~ age + sex + region", "~ age", "~ 1"]
    # With this much data, leave-one-out is the greatest log likelihood less the parameters.
    mle = binstan.fit(survey(), "poisson", formula=formulas[1], method="mle")
    expected = mle.run.figures["log_likelihood"] - 7
    assert ranked.summary().elpd_loo.iloc[0] == pytest.approx(expected, abs=1.5)

    # A fit owes nothing to the columns of its rivals.
    alone = binstan.fit(survey(), "poisson", formula="~ age", method="laplace", draws=1000)
    pd.testing.assert_frame_equal(ranked["~ age"].to_frame(), alone.to_frame(), rtol=1e-6)
    loaded = binstan.load(save(ranked, tmp_path / "run", pictures=False))
    pd.testing.assert_frame_equal(loaded.summary(), ranked.summary())


def test_a_saved_fit_answers_the_same(pooled, tmp_path):
    loaded = binstan.load(save(pooled, tmp_path / "run", pictures=False))
    rows = [MAN, MAN | {"region": "new"}]
    pd.testing.assert_frame_equal(loaded.to_frame(), pooled.to_frame(), check_exact=True)
    pd.testing.assert_frame_equal(loaded.predict(rows), pooled.predict(rows), check_exact=True)
    assert str(loaded) == str(pooled)


def test_the_command_line(tmp_path, monkeypatch):
    survey().to_csv(tmp_path / "survey.csv", index=False)
    monkeypatch.chdir(tmp_path)
    formula = "~ age + (1 | region)"
    words = ["fit", "survey.csv", "--family=poisson", "--method=map", "--format=csv"]
    done = CliRunner().invoke(app, [*words, "--formula", formula])
    assert done.exit_code == 0, done.output
    expected = binstan.fit(survey(), "poisson", formula=formula, method="map").to_frame()
    printed = pd.read_csv(io.StringIO(done.stdout))
    assert printed.estimate.tolist() == pytest.approx(expected.estimate.tolist())
