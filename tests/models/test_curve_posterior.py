"""The curve model's posterior and evidence, against its formulas worked out on a grid."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, special, stats

import binstan
from binstan import Table
from binstan.models.curve.prior import constants

COUNTS, KNOTS = np.array([9, 4, 2]), np.array([10.0, 30.0])
TABLE = Table.from_edges([0, *KNOTS, np.inf], COUNTS)


@pytest.fixture(scope="module")
def exact():
    """The log joint density on a grid of the z at both knots, as docs/flexible.md gives it."""
    prior = constants()
    curve, pilot = prior["curves"]["size"], (COUNTS + 0.3) / (COUNTS + 0.3).sum()
    ends = stats.norm.ppf(pilot.cumsum()[:2])
    z = np.linspace(*ends, 401)
    distance = np.sqrt(3) * abs(z[:, None] - z) / prior["length"]
    kernel = (1 + distance) * np.exp(-distance) * np.exp(prior["growth"] * (z[:, None] + z))
    mean = np.log(np.log(3)) - np.log(np.exp(np.interp(z, prior["z"], curve["mean"])).mean())
    level_variance = (3 * prior["level_sd"] ** 2 + (np.log(np.ptp(ends)) - mean) ** 2) / 4

    def log_gap(log_shares):
        return np.log(np.diff(stats.norm.ppf(special.softmax(log_shares).cumsum()[:2])))[0]

    slopes = [
        (log_gap(np.log(pilot) + 1e-6 * e) - log_gap(np.log(pilot))) / 1e-6 for e in np.eye(3)
    ]
    first, gap = np.meshgrid(np.linspace(-2.5, 3, 301), np.linspace(-6, 2.5, 301), indexing="ij")
    density = 0
    for amplitude, weight in zip(prior["amplitudes"], curve["amplitudes"], strict=True):
        for lumps, chance in zip(prior["lumps"], curve["lumps"], strict=True):
            variance = amplitude**2 * kernel.mean() + level_variance
            variance += (prior["tail_sd"] * (z - 1).clip(0).mean()) ** 2
            variance += np.square(slopes) @ (1 / (pilot / lumps**2 + 1 / 9))
            density += weight * chance * stats.norm.pdf(gap, mean, np.sqrt(variance))
    reached = stats.norm.cdf([first - np.inf, first, first + np.exp(gap), first + np.inf])
    shares = np.diff(reached, axis=0)
    return first, gap, shares, density * stats.norm.pdf(first, 0, 2) * (shares.T**COUNTS).T.prod(0)


@pytest.mark.parametrize("method", ["nuts", "importance"])
def test_the_shares_and_the_evidence_equal_quadrature(exact, method):
    first, gap, shares, joint = exact
    fit = binstan.fit(TABLE, kind="size", method=method, draws=8000)
    drawn = [fit.share_below(10), fit.share_above(30)]
    for share, found in zip(shares[[0, 2]], drawn, strict=True):
        mean = np.average(share, weights=joint)
        sd = np.sqrt(np.average((share - mean) ** 2, weights=joint))
        assert found.draws.mean() == pytest.approx(mean, abs=0.06 * sd)
        assert found.sd == pytest.approx(sd, rel=0.05)
    evidence = integrate.trapezoid(integrate.trapezoid(joint, gap[0]), first[:, 0])
    ranked = binstan.compare({"curve": fit}).summary()
    assert ranked["log_evidence"].item() == pytest.approx(np.log(evidence), abs=0.03)


def test_the_prior_predictive_comes_from_the_prior():
    idata = binstan.fit(TABLE, kind="size", method="importance").idata
    below = (idata["prior_predictive"]["counts"].isel(bin=0) / COUNTS.sum()).to_numpy()
    # The first knot's z is normal(0, 2), so its share is often near 0 or 1.
    expected = stats.norm.cdf(stats.norm.rvs(0, 2, 100_000, random_state=1))
    assert below.mean() == pytest.approx(0.5, abs=0.05)
    assert below.var() == pytest.approx((expected.var() * 14 + 0.25) / 15, rel=0.1)
    assert idata["prior"]["median"].to_numpy().std() > 1


def test_simulation_based_calibration():
    script = runpy.run_path(
        str(Path(__file__).parents[2] / "scripts/benchmarks/curve_calibration.py")
    )
    found = script["calibrate"](60, "importance").groupby("quantity")
    assert found["rank"].agg(script["uniformity"]).min() > 0.001
    assert found["90%"].mean().min() > 0.78  # three standard errors under 90%
