"""Every kind of prior, through Stan, against quadrature of SciPy densities."""

from math import inf

import numpy as np
import pytest
from scipy import integrate, stats

import binstan
from binstan import InputError, Table
from binstan.families.priors import KINDS, Prior

pytestmark = pytest.mark.usefixtures("flags")

TABLE = Table.from_labels(["0", "1", "2-3", "4+"], [5, 4, 2, 1])  # small, so that priors matter
GRID = np.linspace(0, 6, 60_001)[1:]
PRIORS = {
    "normal(0.3, 0.5)": stats.norm(0.3, 0.5),
    "lognormal(-0.5, 0.4)": stats.lognorm(0.4, scale=np.exp(-0.5)),
    "student_t(4, 0.5, 0.3)": stats.t(4, 0.5, 0.3),
    "cauchy(0.4, 0.6)": stats.cauchy(0.4, 0.6),
    "gamma(3, 5)": stats.gamma(3, scale=1 / 5),
    "inv_gamma(4, 2)": stats.invgamma(4, scale=2),
    "exponential(3)": stats.expon(scale=1 / 3),
    "beta(2, 3)": stats.beta(2, 3),
    "shifted_lognormal(-1, 0.5, 0.4)": stats.lognorm(0.5, 0.4, np.exp(-1)),
    "uniform(-1, 0.9)": stats.uniform(-1, 1.9),
}


def assert_matches_quadrature(fit, name, grid, joint):
    evidence = integrate.trapezoid(joint, grid)
    below = integrate.cumulative_trapezoid(joint / evidence, grid, initial=0)
    draws = fit.model.parameters(fit.draws)[name]
    # The 0.1% point of the Kolmogorov-Smirnov distance at an effective sample size of 1,000.
    assert stats.kstest(draws, lambda x: np.interp(x, grid, below)).statistic < 0.062
    assert fit.run.figures["log_evidence"] == pytest.approx(np.log(evidence), abs=0.04)


def test_every_kind_is_covered():
    assert {text.split("(")[0] for text in PRIORS} == KINDS.keys()


@pytest.mark.parametrize("text", PRIORS)
def test_a_prior_on_a_positive_parameter(text):
    probs = -np.diff(stats.poisson.sf([[-1], [0], [1], [3], [inf]], GRID), axis=0)
    joint = (probs.T**TABLE.counts).prod(1) * PRIORS[text].pdf(GRID) / PRIORS[text].sf(0)
    fit = binstan.fit(TABLE, "poisson", priors={"rate": text}, method="importance")
    assert_matches_quadrature(fit, "rate", GRID, joint)
    assert fit.priors == {"rate": f"~ {text}"}


@pytest.mark.parametrize("text", ["normal(0.3, 0.5)", "gamma(3, 5)", "beta(2, 3)"])
def test_a_prior_on_a_share_is_cut_at_both_ends(text):
    grid, prior = GRID[GRID < 0.9999], PRIORS[text]
    probs = -np.diff(stats.binom.sf([[-1], [0], [1], [3], [5]], 5, grid), axis=0)
    joint = (probs.T**TABLE.counts).prod(1) * prior.pdf(grid) / (prior.cdf(1) - prior.cdf(0))
    fit = binstan.fit(TABLE, "binomial", trials=5, priors={"p": text}, method="importance")
    assert_matches_quadrature(fit, "p", grid, joint)


@pytest.mark.parametrize("text", ["student_t(4, 0.5, 0.3)", "exponential(3)", "uniform(-1, 0.9)"])
def test_a_prior_on_a_signed_parameter_beside_a_fixed_one(text):
    edges, counts, grid = np.array([-inf, -1, 0, 2, inf]), [3, 4, 4, 1], GRID - 3
    probs = np.diff(stats.norm.cdf(edges[:, None], grid, 1.3), axis=0)
    joint = np.exp(counts @ np.log(probs)) * PRIORS[text].pdf(grid)
    options = {"priors": {"mu": text}, "fix": {"sigma": 1.3}, "method": "importance"}
    fit = binstan.fit(Table.from_edges(edges, counts), "normal", **options)
    assert_matches_quadrature(fit, "mu", grid, joint)
    assert fit.priors["sigma"] == "= 1.3"
    assert "sigma" not in fit.summary().index


@pytest.mark.parametrize("text", PRIORS)
def test_density_and_quantiles_of_a_cut_prior(text):
    prior, scipy = Prior.parse("p", text, (0.0, 1.0)), PRIORS[text]
    levels, mass = np.array([0.01, 0.4, 0.99]), scipy.cdf(1) - scipy.cdf(0)
    values = prior.quantile(levels)
    assert (scipy.cdf(values) - scipy.cdf(0)) / mass == pytest.approx(levels)
    assert np.exp(prior.log_density(values)) == pytest.approx(scipy.pdf(values) / mass)
    assert list(prior.log_density(np.array([-0.1, 1.1]))) == [-inf, -inf]


def test_a_prior_is_printed_as_it_was_given():
    assert (
        str(Prior.parse("mu", "Normal( 52586.5,1e6 )", (-inf, inf))) == "normal(52586.5, 1000000)"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"rate": "normal"}}, "as in Stan"),
        ({"priors": {"rate": "gama(1, 1)"}}, "Did you mean 'gamma'"),
        ({"priors": {"rate": "gamma(1)"}}, r"write gamma\(shape, rate\) with numbers"),
        ({"priors": {"rate": "gamma(a, b)"}}, "with numbers"),
        ({"priors": {"rate": "normal(0, -1)"}}, "scale must be positive"),
        ({"priors": {"rate": "normal(nan, 1)"}}, "location must be finite"),
        ({"priors": {"rate": "lognormal(5000, 1)"}}, "the log of"),
        ({"priors": {"rate": "uniform(3, 2)"}}, "low must be under high"),
        ({"priors": {"rate": "uniform(-3, -2)"}}, "allows no value of rate"),
        ({"priors": {"rat": "gamma(1, 1)"}}, "no such parameter. Did you mean 'rate'"),
        ({"priors": {"rate": "gamma(1, 1)"}, "fix": {"rate": 1}}, "both --prior and --fix"),
        ({"priors": {"rate": "gamma(1, 1)"}, "method": "mle"}, "uses no prior"),
        ({"fix": {"zero": 1.5}}, "between 0 and 1"),
        ({"fix": {"rate": 1, "zero": 0.5}}, "Leave one to estimate"),
    ],
)
def test_errors_name_the_problem(options, message):
    with pytest.raises(InputError, match=message):
        binstan.fit(TABLE, "zi-poisson", **options)
