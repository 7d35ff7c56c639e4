"""Every quantity of every family against quadrature or sums. Nothing here runs Stan."""

from math import inf

import numpy as np
import pytest
from families.twins import CONTINUOUS, COUNTS, TRUTHS, Reference, law
from scipy import special, stats

from binstan.distributions import parametric

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
QUANTITIES = {
    "mean": lambda d: d.mean,
    "share_above": lambda d, x: d.prob(x, inf),
    "tvar": lambda d, p: d.total_above(p) / (1 - p),
}


def distribution(family, thetas, start=-inf, end=inf):
    start = start if family == "normal" else max(start, 10 if family == "pareto" else 0)
    half = 0.5 * (family in COUNTS)
    return parametric(law(family, *thetas), start - half, end + half)


def value(ours, name, *arguments):
    found = QUANTITIES[name](ours, *arguments) if name in QUANTITIES else None
    return (getattr(ours, name)(*arguments) if found is None else found)[:, 0]


def assert_agree(family, theta, start, end, asked):
    # Beside another draw, which must leave it alone.
    ours = distribution(family, [TRUTHS[family], theta], start, end)
    exact = Reference(family, theta, start, end)
    found = {item: value(ours, *item)[1] for item in asked}
    expected = {item: getattr(exact, item[0])(*item[1:]) for item in asked}
    assert found == pytest.approx(expected, rel=1e-6, abs=1e-12)


def everything(low, high, inequality=True):
    asked = [("mean",), ("sd",), ("quantile", 0.001), ("quantile", 0.5), ("quantile", 0.99)]
    asked += [("share_below", low), ("share_above", high), ("tvar", 0.9)]
    asked += [(name, low, top) for name in ("mean_between", "layer") for top in (high, inf)]
    return asked + [("gini",), ("theil",), ("top_share", 0.1), ("top_share", 0.8)] * inequality


@pytest.mark.parametrize(("start", "end"), [(-inf, inf), (25, inf), (-inf, 160), (25, 160)])
@pytest.mark.parametrize("family", CONTINUOUS)
def test_continuous_quantities(family, start, end):
    theta = {name: 1.1 * x for name, x in TRUTHS[family].items()}
    assert_agree(family, theta, start, end, everything(40, 120, family != "normal" or start > 0))


@pytest.mark.parametrize(("start", "end"), [(0, inf), (1, inf), (0, 7), (2, 7)])
@pytest.mark.parametrize("family", COUNTS)
def test_count_quantities(family, start, end):
    theta = {name: 1.1 * x for name, x in TRUTHS[family].items()}
    assert_agree(family, theta, start, end, everything(3, 6) + everything(2.5, 5.2))


@pytest.mark.parametrize(
    ("family", "theta", "start", "low", "high"),
    [
        ("lognormal", {"mu": 5.3, "sigma": 2.0}, 500, 1000, 5000),
        ("lognormal", {"mu": -10, "sigma": 1.5}, 500, 600, 900),  # 1e-27 of it is recorded
        ("gamma", {"shape": 650, "rate": 3.75}, 0, 165, 180),
        ("gamma", {"shape": 0.2, "rate": 0.01}, 0, 1, 50),
        ("weibull", {"shape": 0.4, "scale": 10}, 0, 1, 50),
        ("normal", {"mu": -50, "sigma": 10}, 0, 1, 5),
        ("dagum", {"a": 9, "b": 50, "p": 0.08}, 0, 10, 60),
        ("gb2", {"a": 0.6, "b": 50, "p": 9, "q": 12}, 0, 10, 60),
        ("poisson", {"rate": 0.01}, 1, 1, 2),
        ("poisson", {"rate": 0.5}, 12, 13, 15),
        ("poisson", {"rate": 900}, 0, 880, 930),
        ("negbin", {"mu": 40, "phi": 0.4}, 0, 10, 100),
    ],
)
def test_extreme_shapes(family, theta, start, low, high):
    assert_agree(family, theta, start, inf, everything(low, high))


HEAVY = {  # each with this index of its power-law tail
    "loglogistic": lambda index: {"shape": index, "scale": 50},
    "pareto": lambda index: {"shape": index},
    "lomax": lambda index: {"shape": index, "scale": 50},
    "dagum": lambda index: {"a": index, "b": 50, "p": 1.5},
    "singh-maddala": lambda index: {"a": 2, "b": 50, "q": index / 2},
    "gb2": lambda index: {"a": 2, "b": 50, "p": 1.5, "q": index / 2},
}


@pytest.mark.parametrize("family", HEAVY)
def test_moments_are_infinite_up_to_the_tail_index(family):
    ours = distribution(family, [HEAVY[family](index) for index in (0.7, 1, 1.5, 2, 2.5)])
    for item in [("mean",), ("theil",), ("tvar", 0.9), ("layer", 40, inf)]:
        assert list(value(ours, *item) == inf) == [True] * 2 + [False] * 3
    assert list(value(ours, "sd") == inf) == [True] * 4 + [False]
    assert list(value(ours, "gini")[:2]) == list(value(ours, "top_share", 0.01)[:2]) == [1, 1]


@pytest.mark.parametrize("family", HEAVY)
def test_a_bounded_range_of_a_heavy_tail_has_finite_moments(family):
    theta = HEAVY[family](0.7)
    assert_agree(family, theta, 0, inf, [("layer", 40, 5000), ("mean_between", 40, 5000)])
    assert_agree(family, theta, 20, 5000, everything(40, 120))


def test_closed_forms_where_the_mean_barely_exists():
    shape = np.array([1.02, 1.2, 3])
    ours = distribution("pareto", [{"shape": a} for a in shape])
    assert value(ours, "gini") == pytest.approx(1 / (2 * shape - 1), rel=1e-6)
    assert value(ours, "theil") == pytest.approx(1 / (shape - 1) + np.log(1 - 1 / shape), rel=1e-6)
    assert value(ours, "top_share", 0.01) == pytest.approx(0.01 ** (1 - 1 / shape), rel=1e-6)


def test_a_normal_far_from_zero_keeps_its_spread():
    ours = distribution("normal", [{"mu": 1e9, "sigma": 2}], start=0)
    assert value(ours, "sd") == pytest.approx(2, rel=1e-9)
    assert value(ours, "gini") == pytest.approx(2e-9 / np.sqrt(np.pi), rel=1e-6, abs=0)


def test_large_counts_are_summed_in_blocks():
    rate = 1e8
    ours = distribution("poisson", [{"rate": rate}] * 100)
    exact = special.ive(0, 2 * rate) + special.ive(1, 2 * rate)
    assert value(ours, "gini") == pytest.approx(exact, rel=1e-3)
    assert value(ours, "quantile", 0.9)[0] == stats.poisson.ppf(0.9, rate)


def test_the_extreme_quantiles_of_truncated_counts_are_the_bounds():
    ours = distribution("poisson", [{"rate": 30}], 28, 33)
    assert list(ours.quantile(np.array([0, 1e-20, 1]))[0]) == [28, 28, 33]
