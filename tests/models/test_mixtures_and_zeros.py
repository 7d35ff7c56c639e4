"""Mixtures and hurdles, against SciPy."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import binstan
from binstan import InputError, Table

INF = np.inf
EDGES = np.array([-INF, *range(7, 23), INF])
RNG = np.random.default_rng(2)
VALUES = np.append(RNG.normal(10, 1, 1200), RNG.normal(16, 2, 800))
HUMPS = Table.from_edges(EDGES, np.histogram(VALUES, EDGES)[0])


def parts(x):
    weights = special.expit([-x[4], x[4]])
    return weights[:, None] * np.diff(stats.norm.cdf(EDGES, x[:2, None], np.exp(x[2:4, None])))


def test_a_mixture_has_scipys_maximum_and_memberships():
    found = optimize.minimize(lambda x: -HUMPS.counts @ np.log(parts(x).sum(0)), [9, 17, 0, 1, 0])
    fit = binstan.fit(HUMPS, "normal", components=2, method="mle")
    expected = [*special.expit([-found.x[4], found.x[4]]), *found.x[:2], *np.exp(found.x[2:4])]
    assert fit.summary()["estimate"][:6].to_numpy() == pytest.approx(expected, rel=1e-4)
    chances = parts(found.x) / parts(found.x).sum(0)
    assert fit.membership().to_numpy() == pytest.approx(chances.T, abs=0.02)
    upper = fit.components(quantile=0.975)["estimate"]
    assert upper[2, "q0.975"] == pytest.approx(expected[3] + 1.96 * expected[5], rel=0.005)
    assert upper[1, "weight"] == pytest.approx(expected[0], abs=0.005)


def test_compare_ranks_the_number_of_components():
    ranks = binstan.compare(HUMPS, "normal", components=2).summary()
    assert ranks.elpd_diff["normal"] > 100 and ranks.elpd_diff["normal x2"] < 2
    assert ranks.log_evidence.idxmax() == ranks.bic.idxmin() == "normal x2"


def test_a_mixture_converges_on_real_dilutions(shared):
    file = shared / "tables" / "mic_dilutions.tsv"
    fit = binstan.fit(file, "lognormal", components=2, edges="upper", blanks="zero")
    assert fit.run.problems == [] and fit.summary()["rhat"].max() < 1.01


def test_one_mode_of_several_is_not_ok():
    """Two components can join the middle hump to either side, and each way is as good."""
    edges = np.arange(-9.5, 10)
    counts = np.round(300 * sum(np.diff(stats.norm.cdf(edges, mu, 0.8)) for mu in (-6, 0, 6)))
    table = Table.from_edges(edges, counts)
    fit = binstan.fit(table, "normal", components=2, method="importance")
    share = (fit.idata["posterior"]["weight"].sel(component=1) < 0.5).mean().item()
    assert fit.run.method == "importance" and share == pytest.approx(0.5, abs=0.06)
    assert binstan.fit(table, "normal", components=2, draws=400).status == "unconverged"


def test_components_need_a_family_that_has_them():
    for family in (None, "gamma"):
        with pytest.raises(InputError, match="components= needs"):
            binstan.fit(HUMPS, family, components=2)


@pytest.mark.parametrize("family", ["lognormal", "gamma", "dagum"])
def test_zeros_have_a_beta_posterior_and_leave_the_rest_as_it_is(family):
    edges, counts = [0, 10, 20, 40, 80, INF], [100, 120, 130, 60, 20]
    rest = binstan.fit(Table.from_edges(edges, counts), family, method="mle")
    table = Table.from_bounds([0, *edges[:-1]], [0, *edges[1:]], [70, *counts])
    fit = binstan.fit(table, family, method="mle")
    assert fit.summary()["estimate"]["zero"] == pytest.approx(0.14)
    assert fit.mean().estimate == pytest.approx(0.86 * rest.mean().estimate, rel=1e-5)
    assert fit.gini().estimate == pytest.approx(0.14 + 0.86 * rest.gini().estimate, rel=1e-5)
    zero = binstan.fit(table, family, method="importance").share_below(1e-12).draws.ravel()
    assert np.quantile(zero, [0.1, 0.9]) == pytest.approx(
        stats.beta.ppf([0.1, 0.9], 71, 431), abs=0.003
    )


def test_a_check_with_no_degrees_of_freedom_says_so():
    notes = binstan.fit(
        Table.from_edges([0, 5, 20, INF], [30, 50, 20]), "gamma", method="map"
    ).notes
    assert "no degrees of freedom" in notes[0] and "consistent" not in " ".join(notes)
