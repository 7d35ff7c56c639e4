"""Every family, through compiled Stan, against mpmath."""

import re
from pathlib import Path

import numpy as np
import pytest
import stan_calls
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from stan.bin_tables import THETAS, Bins, inf, partition, quantiles, support, tables
from stan.exact_bins import COUNT_FAMILIES

from binstan import engine
from binstan.common.errors import BinstanError
from stan import exact_bins

DISPATCH = (engine.STAN_DIR / "families" / "dispatch.stan").read_text()
IDS = {
    name.replace("_", "-"): int(number)
    for number, name in re.findall(r"family == (\d+)\) return (\w+)_bins", DISPATCH)
}


@pytest.fixture(scope="module")
def probe():
    return engine.compile_program(Path(__file__).with_name("probe.stan"))


def stan_data(cases, differentiate):
    lo, hi = np.array([pair for case in cases for pair in case.bounds], dtype=float).T
    return {
        "T": len(cases),
        "N": len(lo),
        "family": [IDS[case.family] for case in cases],
        "bins": [len(case.bounds) for case in cases],
        "theta": np.array([[*case.theta, 0, 0, 0][:4] for case in cases], dtype=float),
        "lo": lo,
        "hi": hi,
        "differentiate": differentiate,
    }


def values(probe, *cases):
    return stan_calls.evaluate(probe, stan_data(cases, 0))["log_p"]


def gradients(probe, *cases):
    data = stan_data(cases, 1)
    return stan_calls.log_density(probe, data, np.zeros(4 * data["N"]))[1].reshape(-1, 4)


def errors(probe, cases):
    """For each bin: the relative error of its value, that of its gradient, and its description."""
    bins = [(case.family, case.theta, *pair) for case in cases for pair in case.bounds]
    for one, value, gradient in zip(
        bins, values(probe, *cases), gradients(probe, *cases), strict=True
    ):
        exact = float(exact_bins.log_probability(*one))
        if exact == -inf:
            yield (0 if value == -inf else inf), 0, one
            continue
        exact_gradient = np.array(exact_bins.scaled_gradient(*one), dtype=float)
        scaled = gradient[: len(exact_gradient)] * exact_bins.scales(*one[:2])
        # A derivative that passes through zero has no relative error, so it gets a floor.
        floor = 1e-6 * min(1, abs(exact)) + 1e-280
        gradient_error = np.max(abs(scaled - exact_gradient) / (abs(exact_gradient) + floor))
        # So does a log density, which crosses zero wherever the units make the density one.
        is_density = one[2] == one[3] and one[0] not in COUNT_FAMILIES
        yield abs(value - exact) / max(abs(exact), 1 if is_density else 1e-280), gradient_error, one


def assert_accurate(probe, cases):
    found = list(errors(probe, cases))
    assert [row for row in found if not (row[0] < 1e-8 and row[1] < 1e-4)] == []
    value, gradient = np.max([row[:2] for row in found], axis=0)
    print(f"{len(found)} bins, worst errors: value {value:.0e}, gradient {gradient:.0e}")


def test_every_family_is_tested_and_has_its_own_file():
    files = {path.stem for path in (engine.STAN_DIR / "families").glob("*.stan")}
    assert set(IDS) == set(THETAS) == files - {"dispatch"}
    assert sorted(IDS.values()) == list(range(1, len(IDS) + 1))


@pytest.mark.parametrize("family", THETAS)
def test_values_and_gradients_match_mpmath(probe, family):
    cases = [case for theta in THETAS[family] for case in tables(family, theta)]
    assert_accurate(probe, cases)


def test_bins_where_the_textbook_form_fails(probe):
    rows = [
        ("lognormal", (0, 0.8), (1000, 5000), -40.36668778),
        ("lognormal", (0, 0.2), (5000, inf), -911.4532622),
        ("lognormal", (10, 0.2), (1, 2), -1087.478456),
        ("poisson", (1,), (20, 25), -43.28693893),
        ("poisson", (1,), (200, inf), -864.2269998),
        ("poisson", (900,), (0, 2), -887.0861354),
        ("gamma", (2, 1), (50, 60), -46.06822867),
        ("negbin", (2, 5), (80, inf), -87.07430775),
        ("gamma", (2, 1), (900, inf), np.log(901) - 900),
    ]
    cases = [Bins(family, theta, [bounds]) for family, theta, bounds, _ in rows]
    assert values(probe, *cases) == pytest.approx([row[-1] for row in rows], rel=1e-9)
    assert_accurate(probe, cases)


def test_count_bins_are_sums_of_scipy_masses(probe):
    """The mpmath reference uses the same gamma and beta identities as Stan; this does not."""
    n = np.arange(201)
    poisson, negbin = stats.poisson.pmf(n, 30), stats.nbinom.pmf(n, 2.5, 2.5 / 32.5)
    masses = {
        ("poisson", (30,)): poisson,
        ("negbin", (30, 2.5)): negbin,
        ("binomial", (0.2, 150)): stats.binom.pmf(n, 150, 0.2),
        ("zi-poisson", (30, 0.25)): 0.75 * poisson + 0.25 * (n == 0),
        ("zi-negbin", (30, 2.5, 0.25)): 0.75 * negbin + 0.25 * (n == 0),
    }
    bounds = [(0, 0), (1, 4), (0, 20), (21, 45), (46, 120), (121, 200)]
    expected = [mass[lo : hi + 1].sum() for mass in masses.values() for lo, hi in bounds]
    found = values(probe, *(Bins(*law, bounds) for law in masses))
    assert found == pytest.approx(np.log(expected), rel=1e-11)


@pytest.mark.parametrize("family", sorted(set(THETAS) - {"normal"}))
def test_bins_past_the_support_are_clipped_and_leave_gradients_alone(probe, family):
    theta = THETAS[family][0]
    start, end = support(family, theta)
    cut = start + 1 if family != "binomial" else 0
    bounds = [
        (-9, -2),
        (-1, -1),
        (-inf, inf),
        (start - 3, cut),
        (start, cut),
        (cut, inf),
        (cut, end),
    ]
    case = Bins(family, theta, bounds)
    found = values(probe, case)
    assert list(found[:3]) == [-inf, -inf, 0]
    assert found[[3, 5]] == pytest.approx(found[[4, 6]], rel=1e-12)
    assert np.isfinite(gradients(probe, case)).all()


def test_density_at_zero_is_its_limit(probe):
    limits = {
        ("exponential", (3,)): np.log(3),
        ("lomax", (3, 2)): np.log(1.5),
        ("lognormal", (0, 1)): -inf,
        ("gamma", (1, 3)): np.log(3),
        ("gamma", (2, 3)): -inf,
        ("weibull", (1, 4)): np.log(0.25),
        ("weibull", (0.5, 4)): inf,
        ("loglogistic", (1, 4)): np.log(0.25),
        ("dagum", (2, 4, 0.5)): np.log(0.25),
        ("singh-maddala", (1, 4, 3)): np.log(0.75),
        ("gb2", (0.5, 4, 2, 3)): np.log(0.5 / 4 * 12),
    }
    found = values(probe, *(Bins(*law, [(0, 0)]) for law in limits))
    assert found == pytest.approx(list(limits.values()), rel=1e-12)


def powers_of_ten(low, high):
    return st.floats(low, high).map(lambda exponent: 10**exponent)


def thetas(family, shape, scale):
    share = st.floats(0.001, 0.999)
    return st.tuples(
        *{
            "normal": (st.floats(-1, 1), scale),
            "lognormal": (st.floats(-10, 10), shape),
            "exponential": (scale,),
            "dagum": (shape, scale, shape),
            "singh-maddala": (shape, scale, shape),
            "gb2": (shape, scale, shape, shape),
            "poisson": (scale,),
            "negbin": (scale, shape),
            "binomial": (share, scale.map(np.ceil)),
            "zi-poisson": (scale, share),
            "zi-negbin": (scale, shape, share),
        }.get(family, (shape, scale))
    )


@settings(max_examples=15)
@given(data=st.data())
def test_a_partition_sums_to_one_and_its_bins_add_up(probe, data):
    """Fine bins and their union go through different formulas, which must agree to rounding."""
    shares = data.draw(st.lists(st.floats(0.001, 0.49), min_size=2, max_size=30, unique=True))
    cases = []
    for family in THETAS:
        theta = data.draw(thetas(family, powers_of_ten(-1, 2), powers_of_ten(-3, 4)))
        fine = partition(family, theta, quantiles(family, theta, shares))
        cases.append(Bins(family, theta, [*fine, (fine[0][0], fine[len(fine) // 2][1])]))
    ends = np.cumsum([len(case.bounds) for case in cases])
    for case, found in zip(cases, np.split(values(probe, *cases), ends[:-1]), strict=True):
        fine, union = found[:-1], found[-1]
        assert abs(special.logsumexp(fine)) < 1e-12, case
        assert abs(special.logsumexp(fine[: len(fine) // 2 + 1]) - union) < 1e-11, case


@settings(max_examples=15)
@given(data=st.data())
def test_random_parameters_match_mpmath(probe, data):
    share = st.floats(0.001, 0.49) | powers_of_ten(-12, -3)
    shares = data.draw(st.lists(share, min_size=1, max_size=3, unique=True))
    cases = []
    for family in THETAS:
        theta = data.draw(thetas(family, powers_of_ten(-1.3, 2), powers_of_ten(-3, 3)))
        cases.append(
            Bins(family, theta, partition(family, theta, quantiles(family, theta, shares)))
        )
    assert_accurate(probe, cases)


@settings(max_examples=100)
@given(family=st.sampled_from(list(THETAS)), data=st.data())
def test_wild_parameters_end_and_never_give_a_probability_over_one(probe, family, data):
    wild = powers_of_ten(-300, 300) | powers_of_ten(-20, 20) | st.sampled_from([0, inf, np.nan])
    theta = data.draw(thetas(family, wild, wild))
    edges = [0, 1, 3, 40, 41, 1e3, 1e9] if family in COUNT_FAMILIES else [1e-6, 1, 1.01, 2, 1e9]
    bounds = partition("poisson" if family in COUNT_FAMILIES else "gamma", theta, edges)
    try:
        found = values(probe, Bins(family, theta, bounds))
    except BinstanError as error:
        assert "Exception" in str(error)
    else:
        assert not (found > 1e-9).any()
