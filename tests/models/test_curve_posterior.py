"""The curve model's posterior and evidence, against its formulas worked out in NumPy."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import binstan
from binstan import Table

COUNTS, KNOTS = np.array([9, 4, 2]), np.array([10.0, 30.0])
TABLE = Table.from_edges([0, *KNOTS, np.inf], COUNTS)
SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/benchmarks/curve_calibration.py"))


@pytest.fixture(scope="module")
def weighted():
    """Shares from the prior given the counts, each with the likelihood of its curve."""
    rng, prior = np.random.default_rng(1), SCRIPT["constants"](TABLE, "size")
    noises = (SCRIPT["prior_noise"](prior, rng) for _ in range(40_000))
    curves = (SCRIPT["Curve"](noise, prior, KNOTS, KNOTS[0]) for noise in noises)
    alpha = np.array([curve.concentration * curve.shares().clip(1e-12) for curve in curves])
    likelihood = stats.dirichlet_multinomial.pmf(COUNTS, alpha, COUNTS.sum())
    lumps = rng.standard_gamma(alpha + COUNTS)
    return lumps / lumps.sum(1, keepdims=True), likelihood


@pytest.mark.parametrize("method", ["nuts", "importance"])
def test_the_shares_and_the_evidence_equal_those_of_weighted_prior_draws(weighted, method):
    shares, likelihood = weighted
    fit = binstan.fit(TABLE, kind="size", method=method, draws=8000)
    drawn = [fit.share_below(10), fit.share_above(30)]
    # Each side has about 5,000 effective draws, so the bounds are three standard errors.
    for share, found in zip(shares.T[[0, 2]], drawn, strict=True):
        mean = np.average(share, weights=likelihood)
        sd = np.sqrt(np.average((share - mean) ** 2, weights=likelihood))
        assert found.draws.mean() == pytest.approx(mean, abs=0.06 * sd)
        assert found.sd == pytest.approx(sd, rel=0.05)
    orders = special.factorial(COUNTS.sum()) / special.factorial(COUNTS).prod()
    ranked = binstan.compare({"curve": fit}).summary()
    assert ranked["log_evidence"].item() == pytest.approx(
        np.log(likelihood.mean() / orders), abs=0.08
    )


def test_the_prior_predictive_comes_from_the_prior():
    idata = binstan.fit(TABLE, kind="size", method="importance").idata
    below = (idata["prior_predictive"]["counts"].isel(bin=0) / COUNTS.sum()).to_numpy()
    # The first knot's z is normal(0, 2), so its share is often near 0 or 1.
    expected = stats.norm.cdf(stats.norm.rvs(0, 2, 100_000, random_state=1))
    assert below.mean() == pytest.approx(0.5, abs=0.05)
    assert below.var() == pytest.approx((expected.var() * 14 + 0.25) / 15, rel=0.1)
    assert idata["prior"]["median"].to_numpy().std() > 1


@pytest.mark.parametrize(
    ("given", "size"), [("", 400), ("mean", 100), ("median", 100), ("totals", 100)]
)
def test_simulation_based_calibration(given, size):
    """With 400 tables, intervals that are an eighth too narrow or too wide fail."""
    ranks = SCRIPT["calibrate"](size, "importance", given).groupby("quantity")["rank"]
    assert ranks.agg(SCRIPT["uniformity"]).min() > 0.001
    assert abs(ranks.agg(SCRIPT["spread"]) - 1).max() < 3.3 / np.sqrt(2 * size)
