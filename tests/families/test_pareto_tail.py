"""A body with a Pareto tail, against SciPy and quadrature."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from binstan.distributions import ParetoTail, Piecewise

START, SHARE = 4.0, 0.2


def tailed(*indexes):
    """Uniform from 0 to 4, and Pareto beyond."""
    size = len(indexes)
    mass = np.tile([1 - SHARE, SHARE], (size, 1))
    body = Piecewise(np.array([[0, START, START]]), mass, np.zeros((1, 2)), False)
    return ParetoTail(body, START, mass[:, 1:], np.array(indexes)[:, None])


@pytest.mark.parametrize("index", [1.5, 2.5, 6.0])
def test_quantities_equal_integrals(index):
    values, far = tailed(index), stats.pareto(index, scale=START)

    def survival(x):
        return (1 - SHARE) * stats.uniform.sf(x, 0, START) + SHARE * far.sf(x)

    def integral(f, low=0, high=np.inf):
        return integrate.quad(f, low, START)[0] + integrate.quad(f, START, high)[0]

    mean = integral(survival)
    assert values.mean.item() == pytest.approx(mean)
    assert values.layer(3, 9).item() == pytest.approx(integral(survival, 3, 9))
    assert values.gini().item() == pytest.approx(1 - integral(lambda x: survival(x) ** 2) / mean)
    x = np.array([1.0, 4.0, 7.0])
    assert values.prob(x, np.inf)[0] == pytest.approx(survival(x))
    assert values.quantile(1 - survival(x))[0] == pytest.approx(x)
    body = integrate.quad(lambda x: special.xlogy(x, x) / START, 0, START)[0]
    x_log_x = (1 - SHARE) * body + SHARE * far.expect(lambda x: x * np.log(x))
    # The body's one segment has two points of quadrature.
    assert values.mean_x_log_x().item() == pytest.approx(x_log_x, rel=0.02)
    if index > 2:
        variance = integral(lambda x: 2 * x * survival(x)) - mean**2
        assert values.variance().item() == pytest.approx(variance)


@np.errstate(all="ignore")
def test_a_moment_is_infinite_from_its_index_on():
    values = tailed(0.8, 1.5, 3.0)
    assert np.isinf(values.mean[:, 0]).tolist() == [True, False, False]
    assert np.isinf(values.sd()[:, 0]).tolist() == [True, True, False]
    assert values.gini()[0, 0] == 1 and np.isfinite(values.layer(3, 9)).all()
