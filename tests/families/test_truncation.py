"""A bound is itself recordable, in the likelihood, the predictive and the quantities alike."""

from math import inf

import numpy as np
import pytest
from families.twins import COUNTS, DESIGNS, TRUTHS, Reference, bin_probs, scipy_mle, simulated

import binstan
from binstan import InputError, Table

pytestmark = pytest.mark.usefixtures("flags")

VISITS = Table.from_labels(["1", "2", "3", "4-6"], [120, 105, 55, 30])


@pytest.mark.parametrize("family", TRUTHS)
def test_likelihood_predictive_and_quantities_agree_with_scipy(family):
    discrete = family in COUNTS
    # Only the zeros tell of zero inflation.
    start = 0 if family.startswith("zi-") else 2 if discrete else 20
    edges = [*range(start, 10)] if discrete else [start, 30, 45, 60, 80, 110, 150, 220, 400]
    end, table = edges[-1] - discrete, simulated(family, 200_000, edges)
    options = DESIGNS[family].constants | {"truncate_below": start, "truncate_above": end}
    fit = binstan.fit(table, family, method="mle", draws=400, **options)
    theta, log_likelihood = scipy_mle(family, table)
    assert fit.run.figures["log_likelihood"] == pytest.approx(log_likelihood, abs=1e-4)

    found, exact = fit.summary().estimate, Reference(family, theta, start, end)
    assert dict(found[list(theta)]) == pytest.approx(theta, rel=1e-4)
    assert found["mean"] == pytest.approx(exact.mean(), rel=1e-6)
    assert found["median"] == pytest.approx(exact.quantile(0.5), rel=1e-6)
    assert fit.share_below(start).estimate == fit.share_above(end).estimate == 0

    first = {name: draws[0] for name, draws in fit.model.parameters(fit.draws).items()}
    assert np.exp(fit.check().log_p[0]) == pytest.approx(bin_probs(family, first, edges))
    assert start <= fit.predict().min() < fit.predict().max() <= end


def test_both_bounds_of_counts_are_predicted():
    fit = binstan.fit(VISITS, "poisson", truncate_below=1, truncate_above=6, method="importance")
    assert set(fit.predict()) == {1, 2, 3, 4, 5, 6}
    assert "truncated below 1 and above 6" in str(fit)


def test_a_fractional_bound_on_counts_moves_inward():
    whole, fractional = (
        binstan.fit(VISITS, "poisson", truncate_below=a, truncate_above=b, method="mle").summary()
        for a, b in [(1, 6), (0.2, 6.9)]
    )
    assert whole.equals(fractional)


def test_the_zero_truncated_poisson_has_its_closed_form():
    counts = np.array([120, 105, 55, 22, 6, 2])
    table = Table.from_labels([*"123456"], counts)
    found = binstan.fit(table, "poisson", truncate_below=1, method="mle").summary().estimate
    mean = counts @ np.arange(1, 7) / counts.sum()
    assert found["rate"] / -np.expm1(-found["rate"]) == pytest.approx(mean)
    assert found["mean"] == pytest.approx(mean)


def test_a_bound_inside_a_bin_cuts_it():
    counts = [40, 30, 20]
    cut, written = (
        binstan.fit(Table.from_edges(e, counts), "exponential", truncate_below=30, method="mle")
        for e in ([0, 50, 100, inf], [30, 50, 100, inf])
    )
    assert cut.summary().equals(written.summary())


def test_zero_inflation_cannot_be_estimated_without_zeros():
    with pytest.raises(InputError, match="--family poisson"):
        binstan.fit(VISITS, "zi-poisson", truncate_below=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truncate_below": 2}, "'1' holds 120, but --truncate-below 2 rules it out"),
        ({"truncate_above": 3}, "'4-6' holds 30, but --truncate-above 3 rules it out"),
        ({"truncate_below": 5, "truncate_above": 2}, "No values lie between"),
    ],
)
def test_bounds_that_contradict_the_table(options, message):
    with pytest.raises(InputError, match=message):
        binstan.fit(VISITS, "poisson", **options)
