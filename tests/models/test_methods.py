"""One family by each method, against SciPy and quadrature."""

import sys

import numpy as np
import pytest
from arviz_stats import ess, hdi, rhat
from claims import CLAIMS, COUNTS, EDGES, PRIORS, log_likelihood
from scipy import optimize, stats

import binstan
from binstan import InputError, Table
from binstan.inference.proposal import Proposal

INF = np.inf
CODES = ["never", "1 or 2", "3 or 4", "5+"]


def estimates(fit, *names):
    return fit.summary()["estimate"][list(names)].to_numpy()


def scipy_optimum(*bounds_and_counts, start):
    found = optimize.minimize(
        lambda x: -log_likelihood(*x, *bounds_and_counts),
        start,
        method="Nelder-Mead",
        options={"xatol": 1e-9, "fatol": 1e-12},
    )
    return found.x


def standard_errors():
    """Of the claims' MLE, from the observed information."""
    peak, steps = scipy_optimum(start=[5, 2]), 1e-3 * np.eye(2)
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    hessian = [
        [sum(s * t * log_likelihood(*(peak + s * a + t * b)) for s, t in signs) for a in steps]
        for b in steps
    ]
    return np.sqrt(np.diag(np.linalg.inv(-np.array(hessian) / 4e-6)))


@pytest.fixture(scope="module")
def nuts():
    return binstan.fit(CLAIMS, "lognormal", priors=PRIORS)


def test_mle_has_the_standard_errors_of_the_observed_information():
    fit = binstan.fit(CLAIMS, "lognormal", method="mle")
    errors = standard_errors()
    assert fit.summary()["sd"][["mu", "sigma"]].to_numpy() == pytest.approx(errors, rel=5e-3)
    assert fit.priors == {} and "prior" not in fit.idata.children


@pytest.mark.parametrize("method", ["nuts", "importance"])
def test_a_skewed_posterior_equals_quadrature(method):
    edges, counts = np.array([0, 10, 30, 100, INF]), np.array([6, 3, 2, 1])
    priors = {"mu": "normal(2, 3)", "sigma": "lognormal(0, 1)"}
    fit = binstan.fit(Table.from_edges(edges, counts), "lognormal", priors=priors, method=method)
    grids = {"mu": np.linspace(-10, 8, 700), "sigma": np.linspace(0.3, 25, 900)}
    mu, sigma = np.meshgrid(*grids.values(), indexing="ij")
    with np.errstate(divide="ignore"):
        density = np.exp(log_likelihood(mu, sigma, edges[:-1], edges[1:], counts))
    density *= stats.norm.pdf(mu, 2, 3) * stats.lognorm.pdf(sigma, 1)
    for (name, grid), axis in zip(grids.items(), (1, 0), strict=True):
        margin = density.sum(axis) / density.sum()
        levels = np.array([0.05, 0.5, 0.95])
        drawn = np.quantile(fit.idata["posterior"][name], levels)
        reached = np.interp(drawn, grid, margin.cumsum() - margin / 2)
        assert (abs(reached - levels) < 3.5 * np.sqrt(levels * (1 - levels) / 1000)).all()


@pytest.mark.parametrize("method", ["mle", "map"])
@pytest.mark.parametrize("counts", [[0, 2, 8, 90], [40, 35, 15, 10]])
def test_poisson_optima(counts, method):
    def objective(log_rate):
        shares = np.diff([0, *stats.poisson.cdf([0, 2, 4], np.exp(log_rate)), 1])
        return np.log(shares) @ counts + (method == "map") * stats.norm.logpdf(log_rate, 0, 5)

    peak = optimize.brentq(lambda x: objective(x + 1e-5) - objective(x - 1e-5), 0, 2.5)
    priors = {"rate": "lognormal(0, 5)"} if method == "map" else None
    fit = binstan.fit(Table.from_labels(CODES, counts), "poisson", method=method, priors=priors)
    assert estimates(fit, "rate") == pytest.approx(np.exp(peak), rel=1e-7)


@pytest.mark.parametrize(
    ("lower", "upper", "counts"),
    [
        ([0, 10, 30, 0, 20, 50], [10, 30, INF, 20, 50, INF], [20, 50, 30, 45, 40, 15]),
        ([-INF, 12, 15, 20], [10, 12, 15, INF], [20, 5, 2, 9]),
    ],
    ids=["overlapping", "exact values"],
)
def test_rows_that_are_no_partition_fit_and_are_checked(lower, upper, counts):
    fit = binstan.fit(Table.from_bounds(lower, upper, counts), "lognormal", method="mle")
    expected = scipy_optimum(np.clip(lower, 0, None), upper, counts, start=[2.5, 1])
    assert estimates(fit, "mu", "sigma") == pytest.approx(expected, abs=1e-5)
    assert fit.check().to_frame()["observed"].sum() == pytest.approx(sum(counts))
    assert (fit.idata["posterior_predictive"]["counts"].sum("bin") == sum(counts)).all()


@pytest.mark.parametrize("method", ["mle", "nuts"])
@pytest.mark.parametrize(("unit", "times"), [(1e-6 / 25, 1), (2e5, 1), (1, 1e3), (100, 1.25e6)])
def test_any_units_and_counts_fit_without_tuning(unit, times, method):
    fit = binstan.fit(Table.from_edges(EDGES * unit, COUNTS * times), "lognormal", method=method)
    found = fit.summary().loc[["mu", "sigma"]]
    truth = scipy_optimum(start=[5, 2]) + np.array([np.log(unit), 0])
    assert fit.status in ("ok", "misfit") and not fit.run.notes
    assert (abs(found["estimate"] - truth) < 0.15 * found["sd"]).all()
    assert found["sd"].to_numpy() * np.sqrt(times) == pytest.approx(standard_errors(), rel=0.1)


@pytest.mark.parametrize("family", ["lognormal", "normal", "gamma"])
def test_cents_for_dollars_changes_only_the_scale(family):
    dollars, cents = (
        binstan.fit(Table.from_edges(EDGES * unit, COUNTS), family, method="importance").summary()
        for unit in (1, 100)
    )
    rows, columns = ["mean", "median"], ["estimate", "lower", "upper"]
    assert np.allclose(cents.loc[rows, columns], 100 * dollars.loc[rows, columns], rtol=1e-3)


def test_cents_for_dollars_gives_the_curve_the_same_data_and_posterior():
    """Not the same draws: rounding can put Stan's rejection sampler of gammas out of step."""
    dollars, cents = (binstan.fit(Table.from_edges(EDGES * unit, COUNTS)) for unit in (1, 100))
    expected = dollars.model.task("importance").data
    for name, found in cents.model.task("importance").data.items():
        np.testing.assert_allclose(found, expected[name], atol=1e-12, rtol=0, err_msg=name)
    effective = min(fit.run.figures["ess"] for fit in (dollars, cents)) / 2  # once resampled
    for a, b in [(dollars.mean(), cents.mean()), (dollars.median(), cents.median())]:
        distance = stats.ks_2samp(100 * a.draws.ravel(), b.draws.ravel()).statistic
        assert distance < stats.kstwobign.isf(1e-4) * np.sqrt(2 / effective)


def test_the_same_seed_gives_the_same_draws(nuts):
    same, other = (binstan.fit(CLAIMS, "lognormal", priors=PRIORS, seed=s) for s in (1, 2))
    assert same.idata.equals(nuts.idata)
    assert not np.array_equal(other.mean().draws, nuts.mean().draws)


def test_arviz_gets_every_group_with_named_bins(nuts):
    idata = nuts.idata
    groups = {"posterior", "sample_stats", "prior", "prior_predictive", "posterior_predictive"}
    assert groups | {"log_likelihood", "observed_data"} <= set(idata.children)
    assert list(idata["observed_data"]["bin"].values) == list(CLAIMS.labels)
    assert (idata["posterior_predictive"]["counts"].sum("bin") == COUNTS.sum()).all()
    mu, sigma = (idata["posterior"][name].values for name in ("mu", "sigma"))
    assert np.allclose(idata["log_likelihood"]["counts"].sum("bin"), log_likelihood(mu, sigma))
    assert stats.kstest(idata["prior"]["mu"].values.ravel(), stats.norm(0, 10).cdf).pvalue > 1e-3
    levels = stats.norm.cdf(np.log(idata["posterior_predictive"]["value"]), mu, sigma)
    assert stats.kstest(levels.ravel(), "uniform").pvalue > 1e-3
    mu = idata["posterior"]["mu"]
    ours = nuts.summary().loc["mu", ["lower", "upper", "ess", "rhat"]].to_numpy()
    assert ours == pytest.approx([*hdi(mu, prob=0.95).values, ess(mu).item(), rhat(mu).item()])


@pytest.mark.parametrize(
    "table",
    [Table.from_edges([0, 100, INF], counts) for counts in ([0, 50], [30, 50], [50, 0])],
    ids=["all in the top bin", "one cut point", "all in the bottom bin"],
)
def test_a_table_that_cannot_determine_the_parameters(table):
    for family in ("lognormal", None):
        assert binstan.fit(table, family, method="importance").status == "prior-driven"
    with pytest.raises(InputError, match="cannot determine"):
        binstan.fit(table, "lognormal", method="mle")


def test_a_constant_of_another_family_is_named_as_truncation():
    table = Table.from_labels(["0", "1", "2", "3-4"], [30, 35, 20, 15])
    assert "truncated above 4" in binstan.fit(table, "poisson", trials=4, method="mle").title
    assert "truncated" not in binstan.fit(table, "binomial", trials=4, method="mle").title


def test_numpy_numbers_are_numbers(nuts):
    assert nuts.layer(*np.array([5, 50])) == nuts.layer(5, 50)
    assert nuts.share_below(np.int64(50)) == nuts.share_below(50)


def test_fix_lets_one_cut_point_determine_the_rest():
    table = Table.from_edges([0, 100, INF], [30, 50])
    fit = binstan.fit(table, "lognormal", method="mle", fix={"sigma": 1.3})
    assert estimates(fit, "mu") == pytest.approx(np.log(100) - 1.3 * stats.norm.ppf(30 / 80))
    assert "sigma = 1.3" in str(fit) and fit.status == "ok"


def test_a_fit_that_fails_its_checks_is_retried_once_and_then_unconverged(monkeypatch):
    monkeypatch.setattr(
        sys.modules["binstan.inference.nuts"], "WORST_RHAT", 0.9
    )  # which no chain can meet
    fit = binstan.fit(CLAIMS, "lognormal", draws=400)
    assert fit.status == "unconverged"
    assert "R-hat" in fit.notes[0] and "Sampled twice" in str(fit)


@pytest.mark.parametrize("dimension", [1, 2, 3, 4])
def test_a_proposal_draws_from_the_multivariate_t(dimension):
    proposal = Proposal(np.ones(1), np.zeros((1, dimension)), np.eye(dimension)[None])
    drawn, degrees = proposal.draws(np.random.default_rng(1), 4000), proposal.degrees
    along_diagonal, squares = drawn.sum(1) / np.sqrt(dimension), np.square(drawn).mean(1)
    for values in (*drawn.T, along_diagonal):
        assert stats.kstest(values, stats.t(degrees).cdf).pvalue > 1e-3
    assert stats.kstest(squares, stats.f(dimension, degrees).cdf).pvalue > 1e-3


def test_a_proposal_of_two_parameters_has_under_half_the_error_of_independent_draws():
    proposal = Proposal(np.ones(1), np.zeros((1, 2)), np.eye(2)[None])
    rng, size = np.random.default_rng(1), 1000
    in_quadrant = np.array([(proposal.draws(rng, size) > 0).all(1).mean() for _ in range(200)])
    assert np.sqrt(np.square(in_quadrant - 1 / 4).mean()) < np.sqrt(3 / 16 / size) / 2


def test_the_curve_is_fitted_by_importance_sampling_and_a_family_by_nuts(nuts):
    fit = binstan.fit(CLAIMS)
    assert (fit.run.method, fit.mean().draws.size) == ("importance", 4000)
    assert (nuts.run.method, nuts.mean().draws.size) == ("nuts", 4000)


def test_importance_sampling_hands_over_to_nuts(monkeypatch):
    assert binstan.fit(CLAIMS, "lognormal", method="importance").run.method == "importance"
    monkeypatch.setattr(sys.modules["binstan.inference.importance"], "WORST_KHAT", -9)
    fit = binstan.fit(CLAIMS, "lognormal", method="importance")
    assert fit.run.method == "nuts" and "NUTS ran in place" in str(fit)
