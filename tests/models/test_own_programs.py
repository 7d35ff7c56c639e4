"""The starters against their built-in twins, and a user's edits."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from claims import CLAIMS, CSV
from commands import run
from scipy import stats

import binstan
from binstan import InputError, Table, engine, plots
from binstan.common.options import FitOptions
from binstan.models.custom import CustomModel
from binstan.models.support import free_bins

INF = np.inf
STARTERS = engine.STAN_DIR / "starters"
VISITS = Table.from_labels(["0", "1-2", "3-4", "5-9", "10+"], [40, 35, 15, 10, 4])
HEIGHTS = Table.from_bounds(
    [-INF, 160, 170, 172, 180], [160, 170, 180, 172, INF], [9, 30, 50, 1, 19]
)
SPENT = Table.from_labels(["$0", "$1-$99", "$100-$499", "$500-$999", "$1,000+"], [70, 30, 40, 9, 5])
HUMPS = Table.from_edges([0, 8, 10, 12, 14, 16, 18, 21, INF], [7, 150, 140, 35, 70, 60, 35, 3])
TWINS = {
    "lognormal": (CLAIMS, {"family": "lognormal"}),
    "normal": (HEIGHTS, {"family": "normal"}),
    "poisson": (VISITS, {"family": "poisson"}),
    "negbin": (VISITS, {"family": "negbin"}),
    "hurdle": (SPENT, {"family": "lognormal"}),
    "mixture": (HUMPS, {"family": "lognormal", "components": 2}),
}
# A quantile function in place of a CDF, data of its own, and no log_p.
EXPONENTIAL = """
data { int K; vector[K] lo; vector[K] hi; vector[K] counts;
       int L; vector[L] levels; vector[2] shape_rate; }
parameters { real<lower=0> rate; }
model {
  rate ~ gamma(shape_rate[1], shape_rate[2]);
  target += dot_product(counts, log(rate) - rate * lo);
}
generated quantities { vector[L] quantiles = -log1m(levels) / rate; }
"""
WAITS = Table.from_values(np.random.default_rng(1).exponential(4, 60))


TOLERANCES = {"mle": 0.01, "map": 0.01, "importance": 0.2}
# A mode depends on the coordinates, and only the starter keeps its components in order.
COMPARABLE = [
    (x, method) for x in TWINS for method in TOLERANCES if (x, method) != ("mixture", "map")
]


@pytest.mark.parametrize(("name", "method"), COMPARABLE)
def test_each_starter_agrees_with_its_twin(name, method):
    (table, twin), tolerance = TWINS[name], TOLERANCES[method]
    asked = {"method": method, "quantile": 0.8, "share_above": 12, "tvar": 0.9}
    own = binstan.fit(table, stan=STARTERS / f"{name}.stan", **asked)
    general = binstan.fit(table, **twin, **asked)
    expected = general.summary().drop(index="gini" if name == "normal" else [], errors="ignore")
    found = own.summary().loc[expected.index]
    assert (abs(found["estimate"] - expected["estimate"]) <= tolerance * expected["sd"]).all()
    widths = [(x["upper"] - x["lower"]).to_numpy() for x in (found, expected)]
    assert widths[0] == pytest.approx(widths[1], rel=0.25, abs=float(general.bins.discrete))
    assert own.status == general.status
    assert set(plots.kinds(general)) - {"update"} <= set(plots.kinds(own))


@pytest.mark.parametrize("name", ["lognormal", "poisson"])
def test_truncation_reaches_a_starter(name):
    table = Table.from_labels(["1", "2", "3-4", "5-9", "10+"], [40, 35, 25, 10, 1])
    own, general = (
        binstan.fit(table, truncate_below=1, truncate_above=30, method="mle", **model).mean()
        for model in ({"stan": STARTERS / f"{name}.stan"}, {"family": name})
    )
    assert own.estimate == pytest.approx(general.estimate, rel=1e-3)


def test_the_regression_starter_agrees_with_its_twin():
    rng = np.random.default_rng(4)
    rows = pd.DataFrame({"age": rng.integers(20, 60, 400), "sex": rng.choice(["f", "m"], 400)})
    wage = rng.lognormal(2 + 0.02 * rows["age"] + 0.3 * (rows["sex"] == "m"), 0.5)
    rows["wage"] = pd.cut(wage, [0, 10, 15, 25, 40, INF])
    asked = {"formula": "~ age + sex", "bins": "wage", "method": "mle"}
    general = binstan.fit(rows, "lognormal", **asked).summary()
    own = binstan.fit(rows, stan=STARTERS / "regression.stan", **asked).summary().loc[general.index]
    assert own["estimate"].to_numpy() == pytest.approx(general["estimate"].to_numpy(), rel=1e-5)
    assert own["sd"].to_numpy() == pytest.approx(general["sd"].to_numpy(), rel=0.05)


def test_a_quantile_function_and_data_of_its_own_make_a_full_model(tmp_path):
    (tmp_path / "my.stan").write_text(EXPONENTIAL)
    (tmp_path / "prior.json").write_text('{"shape_rate": [30, 60]}')
    fit = binstan.fit(WAITS, stan=tmp_path / "my.stan", data=tmp_path / "prior.json")
    rate = stats.gamma(30 + 60, scale=1 / (60 + WAITS.lower.sum()))
    assert fit.mean().estimate == pytest.approx(1 / rate.median(), rel=0.01)
    assert fit.gini().estimate == pytest.approx(0.5, abs=1e-3)
    log_density = stats.expon.logpdf(WAITS.lower, scale=1 / rate.mean()).sum()
    assert fit.loo().elpd == pytest.approx(log_density, abs=1.5) and fit.has_check
    folder = fit.save(tmp_path / "run")
    assert json.loads((folder / "stan" / "data.json").read_text())["shape_rate"] == [30, 60]
    (tmp_path / "prior.json").unlink()
    assert binstan.rerun(folder).identical


def test_a_batch_is_fitted_again_when_its_data_changes(tmp_path):
    (tmp_path / "my.stan").write_text(EXPONENTIAL)
    (tmp_path / "waits.csv").write_text("lower,upper,count\n1,1,3\n2.5,2.5,4\n7,7,2\n")
    spec = tmp_path / "spec.toml"
    spec.write_text('stan = "my.stan"\ndata = "prior.json"\n[datasets.a]\nfile = "waits.csv"\n')
    for shape in (10, 1000):
        (tmp_path / "prior.json").write_text(json.dumps({"shape_rate": [shape, 100]}))
        summary = binstan.batch(spec, tmp_path / "out", workers=1).set_index("quantity")
        assert summary["estimate"]["rate"] == pytest.approx((shape + 9) / 127, rel=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "declares the data 'shape_rate'"),
        (
            {"data": {"shape_rate": [1, 1], "shap": 1}},
            "gives 'shap', which my.stan does not declare",
        ),
        ({"data": {"shape_rate": "high"}}, "'shape_rate' must be a number"),
        ({"data": {"shape_rate": [1, 1]}, "truncate_below": 1}, "through the data 'lower_limit'"),
        ({"data": {"shape_rate": [1, 1]}, "fix": {"rate": 1}}, "fix= does not reach"),
    ],
)
def test_a_mistake_is_named_before_compiling(options, message, tmp_path, monkeypatch):
    monkeypatch.delattr(engine, "compile_sources")
    (tmp_path / "my.stan").write_text(EXPONENTIAL)
    with pytest.raises(InputError, match=message):
        binstan.fit(WAITS, stan=tmp_path / "my.stan", **options)


def test_a_program_with_only_log_p_is_checked_and_drawn_at_each_of_its_modes():
    edges = np.exp(np.arange(-9.5, 10) / 3)
    shares = sum(np.diff(stats.norm.cdf(np.log(edges), mu, 0.27)) for mu in (-2, 0, 2))
    program = Path(__file__).parents[2] / "scripts" / "mixture.stan"
    fit = binstan.fit(
        Table.from_edges(edges, np.round(300 * shares)), stan=program, method="importance"
    )
    assert fit.status == "misfit" and fit.check().misfit
    lowest = np.exp(fit.draws["log_p"][:, :6]).sum(1)
    assert stats.iqr(lowest) > 0.01  # the draws hold both ways to join two of the three humps
    with pytest.raises(InputError, match="needs `cdf` or `quantiles`"):
        fit.mean()


def test_a_starter_has_prior_sensitivity_and_runs_from_the_command(tmp_path):
    (tmp_path / "claims.csv").write_text(CSV)
    outcome = run(
        "fit", tmp_path / "claims.csv", "--stan", STARTERS / "lognormal.stan", "--top-share", 0.1
    )
    assert outcome.status == 0 and "top_share_0.1" in outcome.out
    fit = binstan.fit(CLAIMS, stan=STARTERS / "lognormal.stan")
    assert fit.sensitivity().loc["mu", "prior"] < 0.02 < fit.sensitivity().loc["mu", "likelihood"]


def test_eject_never_overwrites_an_edit(tmp_path):
    path = binstan.eject("Lognormal", tmp_path)
    assert path.read_text() == (STARTERS / "lognormal.stan").read_text()
    path.write_text("// mine")
    with pytest.raises(InputError, match="may hold your edits"):
        binstan.eject("lognormal", tmp_path)
    assert path.read_text() == "// mine"


def test_a_syntax_error_shows_the_line(tmp_path):
    (tmp_path / "my.stan").write_text("parameters {\n  real mu\n}\n")
    with pytest.raises(InputError, match=r"(?s)Syntax error.*my\.stan.*line [23]"):
        binstan.fit(CLAIMS, stan=tmp_path / "my.stan")


@pytest.mark.parametrize(("noise", "size"), [(0, 2), (1e-7, 3)])
def test_a_simplex_counts_as_one_parameter_fewer(noise, size):
    table, rng = Table.from_edges([0, 1, 2, np.inf], [5, 9, 7]), np.random.default_rng(1)
    w = rng.dirichlet([5e6, 9e6, 7e6], 400) + rng.normal(0, noise, (400, 3))
    facts = {"program": "my.stan", "parameters": ["w"], "terms": []}
    model = CustomModel(free_bins(table, False, FitOptions(), True), FitOptions(), facts)
    assert model.describe({"w": w}).free_parameters == size
    assert bool(model.describe({"w": w}).undetermined) == (size == 3)


def test_a_variable_that_only_shares_a_name_with_what_binstan_reads_is_kept():
    table, rng = Table.from_edges([0, 1, 2, np.inf], [5, 9, 7]), np.random.default_rng(1)
    facts = {"program": "my.stan", "parameters": [], "terms": []}
    model = CustomModel(free_bins(table, False, FitOptions(), True), FitOptions(), facts)
    draws = {"cdf": rng.random(9), "quantiles": rng.random((9, 2)), "lprior": rng.random((9, 1))}
    assert list(model.parameters(draws)) == ["cdf", "quantiles[1]", "quantiles[2]", "lprior[1]"]
    assert model.distribution(draws) is None and model.log_prior(draws) is None
    assert "no quantities but its own" in model.describe(draws).notes[0].text


def test_quantiles_at_levels_of_its_own_give_no_quantities(tmp_path):
    program = "parameters { real mu; } generated quantities { vector[2] quantiles; }"
    (tmp_path / "my.stan").write_text(program)
    with pytest.raises(InputError, match="cannot be worked out"):
        binstan.fit(CLAIMS, stan=tmp_path / "my.stan", quantile=0.9)


def test_log_p_has_the_labels_of_the_bins():
    fit = binstan.fit(CLAIMS, stan=STARTERS / "lognormal.stan", method="importance")
    log_p = fit.idata["posterior"]["log_p"]
    assert log_p["bin"].values.tolist() == list(CLAIMS.labels)
    assert np.allclose(log_p * CLAIMS.counts, fit.idata["log_likelihood"]["counts"])
