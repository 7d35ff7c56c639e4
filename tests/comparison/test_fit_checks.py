"""The fit check and prior sensitivity."""

from itertools import product
from math import inf

import numpy as np
import pytest
from families.twins import simulated
from scipy import stats

import binstan
from binstan import InputError, Table
from binstan.results.checks import tail_bound

pytestmark = pytest.mark.usefixtures("flags")

BOMBS = Table.from_labels([*"01234", "5+"], [229, 211, 93, 35, 7, 1])
VISITS = Table.from_labels(["1", "2", "3", "4+"], [120, 105, 55, 30])


def fit(table, family, **options):
    return binstan.fit(table, family, method="importance", **options)


def test_expected_counts_bands_and_p_value_match_a_simulation_in_scipy():
    result, rng = fit(BOMBS, "poisson", prob=0.9), np.random.default_rng(1)
    rates = np.repeat(result.model.parameters(result.draws)["rate"], 10)[:, None]
    expected = -576 * np.diff(stats.poisson.sf([-1, 0, 1, 2, 3, 4, inf], rates))
    new = rng.multinomial(576, expected / 576)
    observed, predicted = (
        stats.power_divergence(counts, expected, axis=1, lambda_=0).statistic
        for counts in (BOMBS.counts, new)
    )
    check = result.check()
    frame = check.to_frame()
    assert list(frame.observed) == list(BOMBS.counts)
    assert list(frame.expected) == pytest.approx(expected.mean(0), rel=0.02)
    bands = np.quantile(new, [0.05, 0.95], axis=0).T
    assert frame[["lower", "upper"]].to_numpy() == pytest.approx(bands, abs=4)  # 4 sd, at worst
    assert check.p_value == pytest.approx((predicted >= observed).mean(), abs=0.05)
    assert "The poisson is consistent with the table" in str(result)


def test_a_misfit_names_the_worst_bin():
    table = Table.from_labels(["0", "1-2", "3-4", "5-29", "30-40"], [360, 550, 86, 3, 1])
    result = fit(table, "poisson")
    assert result.status == "misfit"
    assert result.notes[0].startswith("The poisson does not fit the table (p < 0.001): '30-40'")
    assert "truncate" not in str(result)


@pytest.mark.parametrize(
    ("table", "family", "options"),
    [
        (VISITS, "poisson", {"truncate_below": 1}),
        (simulated("poisson", 2000, [0, 1, 2, 3, 4, 5]), "poisson", {"truncate_above": 4}),
        (simulated("gamma", 5000, [40, 50, 75, 100, 150, inf]), "gamma", {"truncate_below": 40}),
        (
            simulated("normal", 2000, [40, 55, 70, 85, 100]),
            "normal",
            {"truncate_below": 40, "truncate_above": 100},
        ),
    ],
)
def test_the_truncation_that_a_misfit_suggests_cures_it(table, family, options):
    plain = fit(table, family)
    advice = " and ".join(f"--{name.replace('_', '-')} {x}" for name, x in options.items())
    assert plain.status == "misfit"
    assert f"give {advice}." in plain.notes[0]
    assert fit(table, family, **options).status == "ok"


def test_a_gap_counts_as_empty_and_is_no_reason_to_truncate():
    table = Table.from_bounds([0, 20, 60, 100], [20, 40, 100, inf], [200, 160, 180, 330])
    result = fit(table, "exponential")
    assert result.check().to_frame().observed["40 to 60 (not listed)"] == 0
    assert "'40 to 60 (not listed)' holds 0" in result.notes[0]
    assert "count as empty" in result.notes[0]
    assert "truncate" not in result.notes[0]


def test_raw_values_are_checked_in_groups():
    table = Table.from_values(np.random.default_rng(1).lognormal(3, 1, 150))
    right, wrong = fit(table, "lognormal"), fit(table, "normal")
    assert (right.status, wrong.status) == ("ok", "misfit")
    assert right.check().to_frame()[["observed", "expected"]].sum().tolist() == pytest.approx(
        [150, 150]
    )


def test_overlapping_rows_are_checked_by_imputing_their_values():
    lower, upper = [0, 5, 15, 30, 0, 10, 20, 40], [5, 15, 30, inf, 10, 20, 40, inf]
    right = np.round(
        2000 * (stats.gamma.cdf(upper, 2, scale=8) - stats.gamma.cdf(lower, 2, scale=8))
    )
    assert fit(Table.from_bounds(lower, upper, right), "gamma").check().p_value > 0.2
    wrong = [600, 200, 900, 300, 700, 200, 1000, 100]
    assert fit(Table.from_bounds(lower, upper, wrong), "gamma").status == "misfit"


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.2, 0.3, 0.5], [0.001, 0.009, 0.09, 0.9]])
@pytest.mark.parametrize("n", [1, 6, 25])
def test_the_bound_that_spares_the_simulation_is_over_the_exact_tail(shares, n):
    tables = np.array([c for c in product(range(n + 1), repeat=len(shares) - 1) if sum(c) <= n])
    tables = np.column_stack([tables, n - tables.sum(1)])
    chance = stats.multinomial.pmf(tables, n, shares)
    g_squared = 2 * n * stats.entropy(tables, [shares], axis=1)
    for value in g_squared:
        assert chance[g_squared >= value].sum() <= tail_bound(value, len(shares)) + 1e-15


def test_checks_keep_their_digits_in_a_huge_table():
    ranked = binstan.compare(simulated("lognormal", 10**9), "lognormal,loglogistic")
    assert list(ranked.summary().status) == ["ok", "misfit"]
    assert ranked.notes == []
    found = ranked.summary().loc["lognormal"]
    assert found.elpd_loo == pytest.approx(-found.aic / 2, abs=0.5)
    assert ranked.best.sensitivity().prior.max() < 0.001


def test_sensitivity_tells_a_weak_prior_from_a_conflict():
    weak = fit(BOMBS, "poisson").sensitivity()
    strong = fit(BOMBS, "poisson", priors={"rate": "normal(1.3, 0.04)"}).sensitivity()
    assert weak.prior["rate"] < 0.05 < weak.likelihood["rate"]
    assert strong.prior["rate"] > 0.05
    assert strong.diagnosis["rate"] == "potential prior-data conflict"


def test_sensitivity_finds_a_parameter_that_only_its_prior_decides():
    table = Table.from_edges([0, 1000, inf], [50, 0])
    found = fit(table, "exponential", priors={"rate": "lognormal(0, 0.3)"}).sensitivity()
    assert "weak likelihood" in found.diagnosis["rate"]


def test_a_flat_prior_has_no_effect():
    assert fit(BOMBS, "binomial", trials=10).sensitivity().prior["p"] < 0.001


def test_sensitivity_lists_what_it_cannot_measure():
    table = Table.from_edges([1, 2, 4, 8, inf], [50, 25, 12, 12])
    found = fit(table, "pareto", minimum=1).sensitivity()
    assert list(found.index) == ["shape", "mean", "median", "sd", "gini"]
    assert np.isnan(found.prior["mean"])
    assert "not finite" in found.diagnosis["mean"]
    assert "hardly varies" in fit(BOMBS, "poisson").sensitivity().diagnosis["median"]


def test_maximum_likelihood_has_no_sensitivity():
    with pytest.raises(InputError, match="uses no prior"):
        binstan.fit(BOMBS, "poisson", method="mle").sensitivity()
