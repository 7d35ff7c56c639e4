"""The Python laws against SciPy and mpmath. Nothing here runs Stan."""

from math import inf

import numpy as np
import pytest
from families.twins import CONTINUOUS, COUNTS, DESIGNS, TRUTHS, law, twin
from hypothesis import given, settings
from hypothesis import strategies as st

from binstan import InputError
from binstan.families import FAMILIES, family_named
from binstan.models.family import family_codes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
LEVELS = np.array([1e-6, 0.01, 0.3, 0.5, 0.9, 1 - 1e-6])


@st.composite
def thetas(draw, family):
    """From a seventh to seven times the usual values; shares stay under one."""
    shares = {"zero", "p"} if family in COUNTS else set()
    return {
        name: draw(st.floats(0.01, 0.99))
        if name in shares
        else value * np.exp(draw(st.floats(-2, 2)))
        for name, value in TRUTHS[family].items()
    }


def test_stan_python_and_the_references_have_the_same_families():
    codes = family_codes()
    assert codes.keys() == FAMILIES.keys() == TRUTHS.keys() == DESIGNS.keys()
    assert len(set(codes.values())) == len(codes)


@pytest.mark.parametrize("family", CONTINUOUS)
@settings(max_examples=10)
@given(data=st.data())
def test_continuous_laws_match_scipy(family, data):
    theta = data.draw(thetas(family))
    ours, scipy = law(family, theta), twin(family, theta)
    x = ours.quantile(LEVELS, 1 - LEVELS)[0]
    assert scipy.cdf(x) == pytest.approx(LEVELS, rel=1e-6)
    assert scipy.sf(x) == pytest.approx(1 - LEVELS, rel=1e-6)
    below, above = ours.tails(x)
    assert below[0] == pytest.approx(LEVELS, rel=1e-6)
    assert above[0] == pytest.approx(1 - LEVELS, rel=1e-6)
    assert ours.log_density(x)[0] == pytest.approx(scipy.logpdf(x), rel=1e-8, abs=1e-8)


@pytest.mark.parametrize("family", COUNTS)
@settings(max_examples=10)
@given(data=st.data())
def test_count_laws_match_scipy(family, data):
    theta = data.draw(thetas(family))
    ours, scipy, k = law(family, theta), twin(family, theta), np.arange(-1.0, 60)
    below, above = ours.tails(k + 0.5)
    assert below[0] == pytest.approx(scipy.cdf(k), rel=1e-9, abs=0)
    assert above[0] == pytest.approx(scipy.sf(k), rel=1e-9, abs=0)
    assert np.exp(ours.log_density(k))[0] == pytest.approx(scipy.pmf(k), rel=1e-9, abs=0)
    found = ours.quantile(LEVELS, 1 - LEVELS)[0]
    assert (scipy.cdf(found) >= LEVELS - 1e-12).all()
    assert (scipy.cdf(found - 1) < LEVELS + 1e-12).all()


@pytest.mark.parametrize("family", TRUTHS)
def test_the_whole_line_has_probability_one(family):
    ours = law(family, TRUTHS[family], TRUTHS[family])
    probs = ours.cell_probs(np.array([-inf, -3.5, 0.5, 2.5, 40.5, 1e300, inf]))
    assert probs.shape == (2, 6)
    assert probs.sum(1) == pytest.approx(1)
    assert ours.prob(-inf, inf) == pytest.approx(1)


@pytest.mark.parametrize(
    ("family", "theta", "low", "high", "exact"),
    [
        ("lognormal", {"mu": 0, "sigma": 0.8}, 1000, 5000, -40.36668778),
        ("lognormal", {"mu": 0, "sigma": 0.2}, 5000, inf, -911.4532622),
        ("lognormal", {"mu": 10, "sigma": 0.2}, 1, 2, -1087.478456),
        ("poisson", {"rate": 1}, 19.5, 25.5, -43.28693893),
        ("poisson", {"rate": 1}, 199.5, inf, -864.2269998),
        ("poisson", {"rate": 900}, -0.5, 2.5, -887.0861354),
        ("gamma", {"shape": 2, "rate": 1}, 50, 60, -46.06822867),
        ("negbin", {"mu": 2, "phi": 5}, 79.5, inf, -87.07430775),
    ],
)
def test_far_bins_match_mpmath(family, theta, low, high, exact):
    found = law(family, theta).log_prob(np.array([low], float), np.array([high], float))
    # Past underflow the value is asymptotic, and only leave-one-out and the check use it.
    assert found[0, 0] == pytest.approx(exact, rel=1e-8 if exact > -700 else 1e-5)


@pytest.mark.parametrize(
    ("spelling", "name"),
    [("Log-Normal", "lognormal"), ("Singh Maddala", "singh-maddala"), ("ZIP", "zi-poisson")],
)
def test_other_spellings(spelling, name):
    assert family_named(spelling).name == name


def test_an_unknown_family_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'weibull'"):
        family_named("weibul")
