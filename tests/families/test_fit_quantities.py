"""Quantities as a user asks for them."""

from math import inf

import numpy as np
import pytest
from families.twins import Reference, simulated
from hypothesis import given, settings
from hypothesis import strategies as st

import binstan
from binstan import InputError, Table

pytestmark = pytest.mark.usefixtures("flags")

ASKED = {
    "quantile": 0.9,
    "share_below": 3,
    "share_above": 5,
    "top_share": 0.1,
    "mean_between": (2, 6),
    "layer": (2, 6),
    "tvar": 0.95,
}
NAMES = ["q0.9", "share_below_3", "share_above_5", "top_share_0.1"]
NAMES += ["mean_between_2_6", "layer_2_6", "tvar_0.95"]


@pytest.fixture(scope="module", params=["gamma", "negbin"])
def pair(request):
    """A fit, and the reference at its optimum."""
    fit = binstan.fit(simulated(request.param, 5000), request.param, method="mle", **ASKED)
    theta = dict(fit.summary().estimate.iloc[:2])
    return fit, Reference(request.param, theta)


def test_methods_and_options_give_the_reference(pair):
    fit, exact = pair
    for (method, given_), name in zip(ASKED.items(), NAMES, strict=True):
        arguments = np.atleast_1d(given_).tolist()
        found = getattr(fit, method)(*arguments)
        assert found.estimate == pytest.approx(getattr(exact, method)(*arguments), rel=1e-6)
        assert found.estimate == fit.summary().estimate[name]
        assert found.lower <= found.estimate <= found.upper
    for method in ("mean", "sd", "gini", "theil"):
        assert getattr(fit, method)().estimate == pytest.approx(getattr(exact, method)(), rel=1e-6)


def test_lorenz(pair):
    fit, exact = pair
    curve = fit.lorenz([0.2, 0.5, 0.9])
    assert list(curve.estimate) == pytest.approx([1 - exact.top_share(s) for s in (0.8, 0.5, 0.1)])


def test_rebin_holds_each_lower_edge(pair):
    fit, exact = pair
    edges = [0, 1, 2, 4.5, 60, inf]
    expected = 5000 * np.diff([exact.share_below(edge) for edge in edges])
    found = fit.rebin(edges)
    assert list(found.estimate) == pytest.approx(expected, rel=1e-6, abs=1e-6)
    assert (found.lower <= found.estimate).all()
    assert (found.estimate <= found.upper).all()


@settings(max_examples=10)
@given(st.sets(st.integers(1, 300), min_size=1, max_size=6))
def test_rebinning_keeps_the_total(pair, cuts):
    assert pair[0].rebin([-inf, *sorted(cuts), inf]).estimate.sum() == pytest.approx(5000)


def test_rebin_is_on_the_scale_of_the_table():
    table = Table.from_edges([0, 20, 40, 60, inf], [30.5, 40, 20, 9.5], n=2000)
    assert binstan.fit(table, "weibull", method="mle").rebin([0, inf]).estimate.iloc[0] == 100


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.rebin([5, 1]), "increasing order"),
        (lambda fit: fit.quantile(90), "--quantile"),
        (lambda fit: fit.layer(5, 1), "LOW under HIGH"),
        (lambda fit: fit.layer(-inf, 1), "finite"),
        (lambda fit: fit.lorenz([1.5]), "between 0 and 1"),
    ],
)
def test_bad_requests(pair, call, message):
    with pytest.raises(InputError, match=message):
        call(pair[0])


def test_inequality_needs_values_that_cannot_be_negative():
    fit = binstan.fit(simulated("normal", 500), "normal", method="mle")
    assert "gini" not in fit.summary().index
    for call in (fit.gini, fit.theil, fit.lorenz):
        with pytest.raises(InputError, match="--truncate-below 0"):
            call()


@pytest.mark.parametrize(("top", "least", "most"), [(3, 1e-4, 0.025), (12, 0.1, 0.5), (25, 0.5, 1)])
def test_an_infinite_mean_is_stated_with_its_share(top, least, most):
    table = Table.from_edges([1, 2, 4, 8, inf], [50, 25, 12, top])
    fit = binstan.fit(table, "pareto", minimum=1, method="importance", tvar=0.9, draws=8000)
    share = (fit.model.parameters(fit.draws)["shape"] <= 1).mean()
    assert least < share <= most
    for mean in (fit.mean(), fit.tvar(0.9)):
        assert mean.infinite_share == share
        assert mean.sd == inf
        assert (mean.upper == inf, mean.estimate == inf) == (share > 0.05, share > 0.5)
        assert "is infinite in" in mean.caveat
        assert mean.caveat in str(mean)
        assert mean.caveat in str(fit)
    assert fit.to_frame().set_index("quantity").sd["mean"] == inf
    assert np.isfinite(fit.layer(2, 100).draws).all()
