"""Ranking families, against ArviZ and SciPy."""

import io
import json
from math import inf

import numpy as np
import pandas as pd
import pytest
from arviz_base import from_dict
from arviz_stats import loo
from families.twins import CONTINUOUS, SCIPY, scipy_mle, simulated
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import binstan
from binstan import InputError, Table
from binstan.cli import app
from binstan.results.loo import Loo, stacking_weights

pytestmark = pytest.mark.usefixtures("flags")

EDGES = np.array([0, 25, 50, 75, 100, 250, 500, 1000, 5000, inf])
CLAIMS = Table.from_edges(EDGES, [114, 76, 58, 51, 140, 107, 77, 124, 42])
BOMBS = Table.from_labels([*"01234", "5+"], [229, 211, 93, 35, 7, 1])
PRIORS = {"mu": "normal(0, 10)", "sigma": "lognormal(0, 5)"}


@pytest.fixture(scope="module")
def claims():
    return binstan.compare(CLAIMS, "weibull,lomax,lognormal", priors=PRIORS, quantile=0.9)


def arviz_loo(fit, family, edges):
    """On the table expanded to one row a person, with probabilities from SciPy."""
    theta = {name: draws[:, None] for name, draws in fit.model.parameters(fit.draws).items()}
    log_p = np.log(-np.diff(SCIPY[family](**theta).sf(edges)))
    people = np.repeat(log_p, fit.table.counts.astype(int), axis=1)
    data = from_dict({"posterior": {"x": log_p[None, :, 0]}, "log_likelihood": {"y": people[None]}})
    return loo(data, pointwise=True, reff=1.0)


def test_leave_one_out_is_arvizs_on_the_expanded_table():
    table = Table.from_edges(EDGES, [11, 8, 6, 0, 14, 11, 8, 12, 1])
    ranked = binstan.compare(table, ["lognormal", "gamma"])
    found, exact = ranked.summary(), {f: arviz_loo(ranked[f], f, EDGES) for f in ranked.fits}
    for family, theirs in exact.items():
        assert found.elpd_loo[family] == pytest.approx(theirs.elpd, abs=1e-6)
        # ArviZ 1's own `se`. That of ArviZ 0.8 divides by n rather than n - 1.
        se = np.sqrt(71 * theirs.elpd_i.values.var(ddof=1))
        assert found.se[family] == pytest.approx(se, rel=1e-6)
    best, other = (theirs.elpd_i.values for theirs in exact.values())
    assert list(found.elpd_diff) == pytest.approx([0, (best - other).sum()], abs=1e-6)
    assert list(found.diff_se) == pytest.approx([0, np.sqrt(71 * (best - other).var(ddof=1))])


def test_leave_one_out_is_close_to_refitting_by_quadrature():
    rates = np.linspace(0.5, 1.5, 2001)[:, None]
    probs = -np.diff(SCIPY["poisson"](rates).sf([-1, 0, 1, 2, 3, 4, inf]))
    log_joint = np.log(probs) @ BOMBS.counts - rates[:, 0]
    joint = np.exp(log_joint - log_joint.max())
    exact = BOMBS.counts @ np.log(joint.sum() / (joint @ (1 / probs)))
    ranked = binstan.compare(BOMBS, "poisson", priors={"rate": "exponential(1)"})
    assert ranked.summary().elpd_loo["poisson"] == pytest.approx(exact, abs=0.1)


def test_log_evidence_of_the_worked_example(claims):
    assert claims.summary().log_evidence["lognormal"] == pytest.approx(-1689.415, abs=0.03)


def test_a_prior_goes_to_the_families_that_have_its_parameter(claims):
    assert not claims.failures
    assert claims["lognormal"].priors["mu"] == "~ normal(0, 10)"
    with pytest.raises(InputError, match="--prior sigm: .* Did you mean 'sigma'"):
        binstan.compare(CLAIMS, "lognormal,gamma", priors={"sigm": "normal(0, 1)"})


def test_aic_and_bic(claims):
    found = claims.summary()
    assert found.aic["lognormal"] == pytest.approx(4 + 2 * 1679.2306, abs=1e-3)
    for family in claims.fits:
        deviance = -2 * scipy_mle(family, CLAIMS)[1]
        assert found.aic[family] == pytest.approx(deviance + 4, abs=1e-4)
        assert found.bic[family] == pytest.approx(deviance + 2 * np.log(789), abs=1e-4)


def test_a_fixed_parameter_costs_nothing_in_aic():
    found = binstan.compare(CLAIMS, "weibull,exponential", fix={"shape": 1}).summary()
    assert found.aic["weibull"] == pytest.approx(found.aic["exponential"], abs=1e-4)


@settings(max_examples=60)
@given(st.integers(0, 2**31), st.integers(1, 11), st.floats(1.5, 9), st.floats(0.5, 5))
def test_no_mixture_beats_the_stacking_weights(seed, models, log_n, log_closeness):
    rng = np.random.default_rng(seed)
    truth = rng.dirichlet(np.full(9, 3.0))
    counts = rng.multinomial(int(10**log_n), truth).astype(float)
    probs = rng.dirichlet(1 + truth * 10**log_closeness, models)
    weights = stacking_weights([Loo(counts, np.log(p), np.zeros(9)) for p in probs])
    assert weights.sum() == pytest.approx(1)
    assert weights.min() >= 0
    # The score is concave, so its steepest slope towards one model bounds what is left to gain.
    slopes = probs @ (counts / (weights @ probs)) / counts.sum()
    assert slopes.max() - 1 < 1e-6


def test_stacking_recovers_a_mixture():
    probs = np.array([[0.7, 0.2, 0.05, 0.05], [0.1, 0.2, 0.3, 0.4], [0.1, 0.7, 0.1, 0.1]])
    counts = 1e6 * np.array([0.3, 0.7, 0]) @ probs
    loos = [Loo(counts, np.log(p), np.zeros(4)) for p in probs]
    assert stacking_weights(loos) == pytest.approx([0.3, 0.7, 0], abs=1e-4)


def test_the_average_mixes_the_fits_by_their_weights(claims):
    claims = binstan.compare([claims["lognormal"], claims["lomax"]])
    weights, average = claims.summary().weight, claims.average()
    assert average.families == pytest.approx(dict(weights[weights > 0]), abs=1e-3)
    shares = {name: fit.share_above(20_000).draws.mean() for name, fit in claims.fits.items()}
    mixed = sum(weights[name] * share for name, share in shares.items())
    assert average.share_above(20_000).draws.mean() == pytest.approx(mixed, rel=0.01)


def test_the_average_leaves_out_families_that_the_table_contradicts():
    edges = [1, 2, 3, 5, 7.5, 10, 15, 25, 50, 100, inf]
    table = Table.from_edges(edges, [896, 569, 699, 487, 307, 343, 294, 192, 78, 39])
    ranked = binstan.compare(table, "lomax,gamma,pareto", truncate_below=1)
    assert ranked.summary().weight["gamma"] > 0.1
    assert ranked.average().families == {"lomax": 1}
    assert "leaves out gamma, pareto, and stacks the rest again: lomax 100%." in str(ranked)


def test_the_text_states_every_infinite_mean(claims):
    text, share = str(claims), claims.average().mean().infinite_share
    assert list(claims.fits) == ["lognormal", "lomax", "weibull"]
    assert claims.quantities == ["mean", "gini", "q0.9"]
    assert list(claims.summary().status) == ["ok", "ok", "misfit"]
    assert f"lomax 100%, weighted average {share:.0%}" in text
    assert "cannot tell lognormal from lomax." in text
    assert max(map(len, claims.body().splitlines())) <= 120


def test_with_no_family_all_that_suit_are_ranked_and_the_true_one_is_at_the_top():
    ranked = binstan.compare(simulated("weibull", 3000), flexible=True, draws=400)
    found = ranked.summary()
    assert set(found.index) == {*CONTINUOUS, "flexible"} - {"pareto"}
    assert found.elpd_loo.is_monotonic_decreasing
    # Following the table costs half a unit for each bin's share, on average.
    assert (
        found.elpd_diff["weibull"] < 2
        and found.elpd_diff["flexible"] < len(ranked.table.counts) / 2
    )
    assert found.bic.idxmin() == "weibull"
    assert np.isnan(found.aic["flexible"])
    assert found.weight.sum() == pytest.approx(1)
    assert ranked.average().gini().estimate == pytest.approx(1 - 0.5 ** (1 / 1.4), abs=0.02)


def test_counts():
    ranked = binstan.compare(simulated("zi-poisson", 2000))
    assert set(ranked.fits) == {"poisson", "negbin", "zi-poisson", "zi-negbin"}
    assert list(ranked.fits)[:2] == ["zi-poisson", "zi-negbin"]
    assert ranked.quantities == ["mean", "sd"]


def test_truncated_counts_leave_out_zero_inflation():
    table = simulated("negbin", 2000, [1, 2, 3, 5, 7, 11, inf])
    ranked = binstan.compare(table, truncate_below=1)
    assert list(ranked.summary().index) == ["negbin", "poisson"]
    assert ranked.summary().aic["negbin"] == pytest.approx(4 - 2 * scipy_mle("negbin", table)[1])
    assert ranked.average().predict().min() == 1


def test_families_with_more_shapes_than_the_table_can_determine_are_left_out():
    ranked = binstan.compare(Table.from_labels(["0", "1", "2+"], [50, 30, 20]))
    assert set(ranked.summary().index) == {"poisson", "negbin", "zi-poisson"}


def test_one_failure_does_not_stop_the_rest():
    ranked = binstan.compare(CLAIMS, "pareto,normal,lognormal", theil=True)
    assert dict(ranked.summary().status) == {
        "lognormal": "ok",
        "pareto": "failed",
        "normal": "failed",
    }
    assert "pareto failed. The pareto family needs its lower bound" in str(ranked)
    assert "normal failed. --theil needs" in str(ranked)
    with pytest.raises(InputError, match="--minimum"):
        ranked["pareto"]
    with pytest.raises(InputError, match="two or more"):
        ranked.average()


def test_a_table_that_no_family_fits_says_so():
    ranked = binstan.compare(CLAIMS, "gamma,exponential")
    assert ranked.status == "misfit"
    assert ranked.notes[0].startswith("Even the best, gamma, has a problem. The gamma does not fit")


def test_finished_fits(claims):
    ranked = binstan.compare([claims["weibull"], claims["lognormal"]])
    assert ranked.best is claims["lognormal"]
    assert ranked.summary().elpd_loo["weibull"] == claims.summary().elpd_loo["weibull"]
    with pytest.raises(InputError, match="different rows"):
        binstan.compare([claims.best, binstan.fit(BOMBS, "poisson", method="importance")])
    with pytest.raises(InputError, match="needs a posterior"):
        binstan.compare([claims.best, binstan.fit(CLAIMS, "gamma", method="mle")])


def test_a_density_is_not_ranked_against_a_probability():
    table = Table.from_values(np.random.default_rng(1).poisson(9, 100))
    ranked = binstan.compare(table, "poisson,normal")
    assert "a density" in ranked.failures["normal"]


@pytest.mark.parametrize("format", ["csv", "json"])
def test_the_command_prints_the_ranking_and_the_average(format, claims, tmp_path):
    CLAIMS.to_frame().drop(columns="label").to_csv(tmp_path / "claims.csv", index=False)
    words = ["compare", str(tmp_path / "claims.csv"), "--family", "lomax,pareto"]
    done = CliRunner().invoke(app, [*words, "--family", "lognormal", "--format", format])
    assert done.exit_code == 0
    text = done.stdout
    found = pd.read_csv(io.StringIO(text)) if format == "csv" else pd.DataFrame(json.loads(text))
    found = found.set_index("model")
    assert list(found.index) == ["lognormal", "lomax", "pareto", "weighted average"]
    assert list(found.status) == ["ok", "ok", "failed", "ok"]
    average = found.loc["weighted average"]
    assert (
        float(average["mean_lower"]) < float(average["mean"]) < float(average["mean_upper"]) == inf
    )
    assert average["mean_infinite"] == pytest.approx(found.weight["lomax"], abs=0.01)
    assert "pareto failed" in done.stderr
