"""Every family through compiled Stan, by every method."""

from functools import cache
from math import inf

import numpy as np
import pandas as pd
import pytest
from families.twins import (
    CONTINUOUS,
    DESIGNS,
    TRUTHS,
    Reference,
    calibration,
    scipy_mle,
    simulated,
)

import binstan
from binstan import Table

pytestmark = pytest.mark.usefixtures("flags")

N = 20_000


@cache
def optimum(family):
    table = simulated(family, N)
    return table, *scipy_mle(family, table)


@cache
def fitted(family, method):
    options = DESIGNS[family].constants | {
        "draws": None if method in ("nuts", "importance") else 400
    }
    return binstan.fit(optimum(family)[0], family, method=method, **options)


@pytest.mark.parametrize("family", TRUTHS)
def test_the_mle_is_scipys(family):
    _, theta, log_likelihood = optimum(family)
    fit = fitted(family, "mle")
    found = fit.summary().estimate
    assert dict(found[list(theta)]) == pytest.approx(theta, rel=1e-5)
    assert fit.run.figures["log_likelihood"] == pytest.approx(log_likelihood, abs=1e-5)
    assert found["mean"] == pytest.approx(Reference(family, theta).mean(), rel=1e-5)


@pytest.mark.parametrize("method", ["nuts", "importance", "laplace", "map"])
@pytest.mark.parametrize("family", TRUTHS)
def test_every_method_recovers_the_parameters(family, method):
    fit, mle = fitted(family, method), fitted(family, "mle").summary()
    found = fit.summary()
    assert (fit.status, fit.run.method) == ("ok", method)
    for name, true in (TRUTHS[family] | {"mean": Reference(family).mean()}).items():
        assert abs(found.estimate[name] - true) < 4 * found.sd[name]
        # With this many values the prior hardly matters.
        assert abs(found.estimate[name] - mle.estimate[name]) < 0.3 * mle.sd[name]
        assert found.sd[name] == pytest.approx(mle.sd[name], rel=0.15)


@pytest.mark.parametrize("family", TRUTHS)
def test_every_family_has_a_prior_predictive_and_new_values(family):
    fit = fitted(family, "importance")
    # A new value and a new table come from the same prior draw, so they agree on the first bin.
    predictive, edge = fit.idata["prior_predictive"], fit.check().bins.upper[0]
    in_first_bin = (predictive["counts"].isel(bin=0) / N).mean().item()
    assert (predictive["value"] <= edge).mean().item() == pytest.approx(in_first_bin, abs=0.05)
    assert predictive["counts"].isel(bin=0).std() > 10 * np.sqrt(N)
    median = Reference(family).quantile(0.5)
    share = 1 - Reference(family).share_above(median)
    assert (fit.predict() <= median).mean() == pytest.approx(share, abs=0.045)  # 4 sd


@pytest.mark.parametrize("family", CONTINUOUS)
def test_a_change_of_units_changes_only_the_scale(family):
    table, factor = simulated(family, 200), 1e6
    found = []
    for unit in (1, factor):
        constants = {name: unit * x for name, x in DESIGNS[family].constants.items()}
        scaled = Table.from_edges(unit * np.array(DESIGNS[family].edges), table.counts)
        found.append(
            binstan.fit(scaled, family, method="map", draws=400, **constants).summary().estimate
        )
    assert found[1]["median"] == pytest.approx(factor * found[0]["median"], rel=1e-5)
    assert found[1]["mean"] == pytest.approx(factor * found[0]["mean"], rel=1e-5)


def assert_fits_with_defaults(table, family, mle):
    best = binstan.fit(table, family, method="mle").summary()
    assert dict(best.estimate[list(mle)]) == pytest.approx(mle, rel=1e-5)
    fit = binstan.fit(table, family)
    assert fit.status in ("ok", "misfit")
    assert not fit.run.notes  # such as one on a second try
    for name, value in mle.items():
        assert abs(fit.summary().estimate[name] - value) < 0.25 * best.sd[name]


def test_gamma_with_its_first_bin_from_zero():
    table = Table.from_edges([0, 50, 100, 150, 200, inf], [9, 63, 173, 261, 300])
    assert_fits_with_defaults(table, "gamma", scipy_mle("gamma", table)[0])


def test_gamma_with_a_large_shape():
    table = Table.from_labels(["under 160", "160-170", "170-180", "180+"], [10, 300, 500, 190])
    assert_fits_with_defaults(table, "gamma", {"shape": 653.80, "mean": 173.813})


def test_poisson_with_one_far_bin():
    table = Table.from_bounds([0, 1, 3, 30], [0, 2, 4, 40], [400, 500, 99, 1])
    assert_fits_with_defaults(table, "poisson", {"rate": 1.01545})


def test_flying_bombs():
    table = Table.from_labels([*"01234", "5 and over"], [229, 211, 93, 35, 7, 1])
    assert_fits_with_defaults(table, "poisson", {"rate": 0.92912})


def test_dental_claims(shared):
    table = binstan.read_table(shared / "tables" / "dental_claims.csv")
    assert_fits_with_defaults(table, "lognormal", {"mu": 5.14177, "sigma": 1.23076})


def test_importance_sampling_follows_the_gb2s_ridge():
    edges = [1, 2, 3, 5, 7.5, 10, 15, 25, 50, 100, inf]
    table = Table.from_edges(edges, [896, 569, 699, 487, 307, 343, 294, 192, 78, 39])
    fit = binstan.fit(table, "gb2", truncate_below=1, method="importance")
    assert (fit.status, fit.run.method) == ("ok", "importance")


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("pareto", {}, "needs its lower bound: give --minimum"),
        ("binomial", {}, "needs the number of trials: give --trials"),
        ("binomial", {"trials": 4}, "'5' holds 3, but --trials 4 rules it out"),
        ("pareto", {"minimum": 5}, "'0' holds 7, but --minimum 5 rules it out"),
    ],
)
def test_tables_that_a_family_cannot_hold(family, options, message):
    with pytest.raises(binstan.InputError, match=message):
        binstan.fit(Table.from_values([0] * 7 + [2] * 9 + [5] * 3), family, **options)


def test_short_calibration():
    runs = [
        calibration.simulate(family, 4, "importance", truncated=position % 2 == 1)
        for position, family in enumerate(TRUTHS)
    ]
    records = pd.DataFrame([record for run in runs for record in run])
    assert calibration.uniformity(records) > 0.01
    # One record a table, so that they are independent: the limits are 3 sd.
    means = records[records.quantity == "mean"]
    assert calibration.stats.kstest(means["rank"], "uniform").pvalue > 0.003
    assert means.in_50.mean() == pytest.approx(0.5, abs=0.1875)
    assert means.in_90.mean() == pytest.approx(0.9, abs=0.1125)
