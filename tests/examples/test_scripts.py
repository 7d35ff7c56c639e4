"""Each worked example runs, and gives the published or closed-form figures."""

import runpy
from pathlib import Path

import pytest

import binstan

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture
def example(tmp_path):
    def run(name, **options):
        found = runpy.run_path(str(SCRIPTS / f"{name}.py"))["main"](tmp_path / "out", **options)
        assert list((tmp_path / "out").rglob("*.png"))
        return found

    return run


def numbers(estimate):
    return estimate.estimate, estimate.lower, estimate.upper


def test_every_script_has_a_test():
    assert {path.stem for path in SCRIPTS.glob("*.py")} == {
        name.removeprefix("test_") for name in globals() if (SCRIPTS / f"{name[5:]}.py").exists()
    }


def test_county_incomes(example):
    summary = example("county_incomes").set_index(["group", "quantity"])["estimate"]
    for key, table in binstan.read_tables(SCRIPTS / "data" / "acs_incomes.csv").items():
        seen = table.counts[table.upper <= 25_000].sum() / table.counts.sum()
        assert summary[key, "share_below_25000"] == pytest.approx(seen, abs=0.03)


def test_changed_areas(example):
    found = example("changed_areas")
    by_name = found.set_index(found["name"].str.split().str[0])
    assert len(found) == 6  # the second year has one more
    # The samples were made with a real rise of 10% in Cedar, a fall of 10% in Elm, and no other.
    assert by_name["prob_rise"]["Cedar"] > 0.99 and by_name["prob_rise"]["Elm"] < 0.01
    assert by_name["changed"].drop(["Cedar", "Elm"]).sum() <= 1


def test_flying_bombs(example):
    comparison = example("flying_bombs")
    assert comparison["poisson"].mean().estimate == pytest.approx(535 / 576, abs=0.01)
    assert comparison.summary().bic.idxmin() == "poisson"


def test_insurance_losses(example):
    best = example("insurance_losses").best
    for estimate, truth in [(best.quantile(0.99), 87_892), (best.layer(25e3, 1e5), 1954)]:
        assert estimate.lower < truth < estimate.upper


def test_survey_covariates(example):
    found = example("survey_covariates").summary()
    for name, truth in {"b[age]": 0.018, "b[sex[male]]": -0.3, "phi": 1.5}.items():
        assert abs(found.estimate[name] - truth) < 3 * found.sd[name]


def test_lognormal_claims(example):
    fits = example("lognormal_claims")
    for method, expected in [("mle", [5.275903, 1.979215]), ("map", [5.275629, 1.979176])]:
        found = fits[method].summary()["estimate"][["mu", "sigma"]]
        assert found.to_numpy() == pytest.approx(expected, abs=2e-6)
    assert fits["mle"].run.figures["log_likelihood"] == pytest.approx(-1679.2306, abs=1e-4)
    assert numbers(fits["laplace"].mean(0.89)) == pytest.approx((1387, 1097, 1701), rel=0.015)
    # The ends of a highest-density interval from 4,000 draws have a standard error near 1.2%.
    assert numbers(fits["nuts"].mean(0.89)) == pytest.approx((1394, 1101, 1711), rel=0.035)
    assert numbers(fits["nuts"].mean()) == pytest.approx((1394, 1053, 1809), rel=0.035)
    assert fits["nuts"].mean().estimate == pytest.approx(1394, rel=0.01)


def test_poisson_codes(example):
    fits = example("poisson_codes", n=200, rate=3.0, repeats=60)
    rate = fits["article"].mean()
    assert (rate.estimate, rate.sd) == pytest.approx((7.963, 0.519), abs=0.04)
    assert fits["estimates"].std() == pytest.approx(fits["binned"].mean().sd, rel=0.3)
    assert fits["estimates"].mean() == pytest.approx(3, abs=0.06)


def test_moth_wings(example):
    found = example("moth_wings")
    routes, exact = found["routes"], [18.14711, 0.44321, 1.40278]
    assert routes.loc["conjugate"].to_numpy() == pytest.approx(exact, abs=1e-5)
    assert routes.loc["Stan"].to_numpy() == pytest.approx(exact, abs=0.05)
    assert routes.loc["Metropolis"].to_numpy() == pytest.approx(exact, abs=0.015)
    assert found["acceptance"] == pytest.approx(0.46, abs=0.01)


def test_stan_mixture(example):
    found = example("stan_mixture")
    assert found["mixture"].status == "ok" and found["ranking"].best is found["mixture"]
    weights = found["batch"].query("quantity == 'weight'")
    simulated_with = [0.6, 0.35, 0.5]
    assert (abs(weights["estimate"] - simulated_with) < 3 * weights["sd"]).all()


def test_rent_burden(example):
    # The file was made from a bivariate lognormal, in which 46.5% pay over 30% of their income.
    burden = example("rent_burden").ratio.share_above(0.3)
    assert burden.lower < 0.465 < burden.upper


def test_small_group_trend(example):
    found = example("small_group_trend")
    truth = [42_000 * 2.71828 ** (0.03 * year) for year in range(7)]
    assert (found["estimate"] - truth).abs().mean() < (found["alone"] - truth).abs().mean()
