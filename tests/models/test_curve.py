"""The curve model on each kind of table."""

import re
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from claims import CLAIMS, COUNTS, EDGES
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import binstan
from binstan import InputError, Table
from binstan.models.kinds import kind_in_words
from binstan.results.turnbull import turnbull

INF = np.inf
BRACKETS = 1000 * np.array([0, 10, 25, 50, 75, 100, 150, 200, INF])
SHARES = np.array([0.07, 0.15, 0.23, 0.18, 0.12, 0.14, 0.05, 0.06])


def quick(table, family=None, **options):
    return binstan.fit(table, family, method="importance", **options)


def incomes(n, **options):
    return Table.from_edges(BRACKETS, np.round(n * SHARES), **{"variable": "Income"} | options)


def close(first, second, sds):
    return abs(first.estimate - second.estimate) <= sds * (first.upper - first.lower) / 4


def test_a_huge_table_fixes_its_shares_but_not_its_median():
    fit = binstan.fit(incomes(1e8))
    assert fit.status == "ok" and "kind income" in fit.title
    assert fit.share_below(50_000).estimate == pytest.approx(SHARES[:3].sum(), abs=2e-4)
    assert fit.median().sd > 100 and fit.mean().sd > 500
    assert np.isfinite(fit.sd().draws).all()
    assert quick(incomes(1e8), "lognormal").median().sd < 10


tables = {
    "widths": st.lists(st.floats(0.5, 20), min_size=4, max_size=10),
    "start": st.sampled_from([-30.0, 0.0, 18.0]),
    "seed": st.integers(0, 1000),
}


@settings(max_examples=20)
@given(scale=st.sampled_from([1e-5, 1.0, 1e6]), **tables)
def test_every_draw_keeps_within_what_the_bins_allow(widths, start, scale, seed):
    edges = scale * (start + np.append(0, np.cumsum(widths)))
    counts = np.random.default_rng(seed).integers(1, 10, len(widths)) * 10**6
    fit = quick(Table.from_edges(edges, counts), continuous=True)
    slack, means = 1e-3 * np.ptp(edges), fit.mean().draws
    assert fit.status == "ok"
    assert means.min() > np.average(edges[:-1], weights=counts) - slack
    assert means.max() < np.average(edges[1:], weights=counts) + slack
    assert fit.rebin(edges)["estimate"].to_numpy() == pytest.approx(counts, rel=0.01)
    middles = (counts.cumsum() - counts / 2) / counts.sum()
    for p, (low, high) in zip(middles, pairwise(edges), strict=True):
        assert low <= fit.quantile(p).draws.min() <= fit.quantile(p).draws.max() <= high


@settings(max_examples=12)
@given(unit=st.sampled_from([1e-4, 7.0, 1e5]), **tables)
def test_units_row_order_and_one_more_value_change_almost_nothing(widths, start, unit, seed):
    rng, edges = np.random.default_rng(seed), [*(start + np.cumsum([0, *widths[:-1]])), INF]
    counts, order = rng.integers(200, 2000, len(widths)), rng.permutation(len(widths))
    lower, upper = np.array(edges[:-1]), np.array(edges[1:])
    precise = partial(quick, continuous=True, draws=20_000)  # a median to 0.02 of its sd
    fit = precise(Table.from_edges(edges, counts))
    scaled = precise(Table.from_edges(unit * np.array(edges), counts))
    shuffled = precise(Table.from_bounds(lower[order], upper[order], counts[order]))
    more = precise(Table.from_edges(edges, counts + (order == 0)))
    assert shuffled.mean() == fit.mean()
    for quantity in ("mean", "median"):
        one = getattr(fit, quantity)()
        assert abs(getattr(scaled, quantity)().estimate / unit - one.estimate) < 0.1 * one.sd
        assert close(one, getattr(more, quantity)(), 0.3)


def test_the_density_has_no_step_at_the_edges_of_a_smooth_table():
    counts = np.round(1e6 * np.diff(stats.lognorm.cdf(BRACKETS, 0.8, scale=5e4)))
    fit = quick(Table.from_edges(BRACKETS, counts))
    for edge in BRACKETS[1:-1]:
        before, after = fit.rebin(edge * np.array([0.998, 1, 1.002]))["estimate"]
        assert after == pytest.approx(before, rel=0.1)
    assert fit.mean().estimate == pytest.approx(5e4 * np.exp(0.32), rel=0.01)


@pytest.mark.parametrize(("mu", "sigma"), [(174, 6), (1975, 28)])
def test_an_open_bottom_bin_far_from_zero_stays_near_its_edge(mu, sigma):
    edges = mu + sigma * np.array([-INF, -1.3, -0.5, 0.2, 0.9, INF])
    counts = np.round(1e4 * np.diff(stats.norm.cdf(edges, mu, sigma)))
    fit = quick(Table.from_edges(edges, counts))
    assert fit.mean().estimate == pytest.approx(mu, abs=0.05 * sigma)
    assert fit.sd().estimate == pytest.approx(sigma, rel=0.15)


def test_two_humps_and_point_masses_are_reproduced():
    humps = Table.from_edges(np.arange(0, 90, 10), [50, 900, 300, 40, 30, 500, 800, 60])
    hours = Table.from_bounds([0, 20, 40, 40, 50], [20, 40, 40, 50, INF], [100, 120, 900, 130, 80])
    for table in (humps, hours):
        check = quick(table, continuous=True).check().to_frame()
        assert (abs(check["expected"] - check["observed"]) <= 1 + np.sqrt(check["observed"])).all()
    assert quick(hours, continuous=True).median().estimate == 40


def test_zeros_have_a_share_of_their_own():
    lower, counts = [0, 0, 25, 50, 100, 250, 500, 1000], [1293, 1215, 857, 804, 719, 296, 204, 186]
    medical = quick(Table.from_bounds(lower, [0, *lower[2:], INF], counts))
    # Of the raw values. The last bins have a Pareto index of 1.07, so the interval reaches far.
    assert medical.mean().lower < 169.7 < medical.mean().upper
    assert medical.mean().estimate == pytest.approx(169.7, rel=0.1)
    assert medical.share_above(0).estimate == pytest.approx(0.768, abs=0.002)
    labels = ["$0", "$1-$999", "$1,000-$4,999", "$5,000 or more"]
    spent = quick(Table.from_labels(labels, [7000, 1500, 1000, 500]))
    assert spent.median().upper == 0 and 500 < spent.mean().estimate < 2000


def test_a_unit_on_whole_numbers_changes_little():
    labels, counts = ["0", "1-5", "6-10", "11-20", "21+"], [8000, 400, 500, 800, 300]
    plain = quick(Table.from_labels(labels, counts))
    hours = quick(Table.from_labels([f"{label} hours" for label in labels], counts))
    assert plain.bins.discrete and not hours.bins.discrete
    assert (gap := hours.mean() - plain.mean()).lower < 0 < gap.upper
    assert (plain.predict() == np.round(plain.predict())).all()


def test_one_loss_among_incomes_changes_almost_nothing():
    edges, counts = [0, 1e4, 2.5e4, 5e4, 1e5, 2e5, INF], [1990, 2452, 2086, 1700, 1050, 722]
    without = quick(Table.from_edges(edges, counts), kind="money", draws=4000)
    with_loss = quick(Table.from_edges([-INF, *edges], [1, *counts]), kind="money", draws=4000)
    assert with_loss.mean().estimate == pytest.approx(without.mean().estimate, rel=0.01)
    assert with_loss.summary().estimate["gini"] == pytest.approx(without.gini().estimate, rel=0.01)


@pytest.mark.parametrize("kind", [None, "size", "income"])
def test_the_density_does_not_vanish_at_a_deductible(kind):
    law, edges = stats.lognorm(1.5, scale=2000), np.array([1, 2, 3, 5, 10, 25, 100, np.inf]) * 1000
    counts = np.round(5000 * -np.diff(law.sf(edges)) / law.sf(1000))
    found = quick(Table.from_edges(edges, counts), kind=kind).share_below(1100)
    truth = 1 - law.sf(1100) / law.sf(1000)
    assert found.lower < truth < found.upper
    assert found.estimate == pytest.approx(truth, rel=0.25)


def test_a_town_of_students_has_small_children_and_nobody_over_110():
    fit = quick(
        Table.from_edges([0, 15, 25, 45, 65, np.inf], [655, 1490, 1980, 940, 435]), kind="age"
    )
    assert fit.share_below(1).estimate * 5500 > 655 / 15 / 3
    assert not fit.share_above(110).draws.any()


def test_the_lower_tail_of_signed_values_is_no_wilder_than_the_upper():
    edges, counts = (
        np.array([-np.inf, -15, 0, 15, 30, 60, 120, np.inf]),
        [1979, 1297, 884, 330, 246, 202, 178],
    )
    fit, mirrored = (
        quick(Table.from_edges(*x)) for x in [(edges, counts), (-edges[::-1], counts[::-1])]
    )
    widths = [x.mean().upper - x.mean().lower for x in (fit, mirrored)]
    assert 1 / 3 < widths[0] / widths[1] < 3
    assert any("42% of the counts in open bins" in note for note in fit.notes)


def test_peoples_ages_end_and_those_of_buildings_do_not():
    labels, counts = (
        ["Under 20 years", "20 to 39", "40 to 59", "60 years and over"],
        [5, 4.7, 5.3, 4.9],
    )
    people = quick(Table.from_labels(labels, counts, n=2000))
    buildings = quick(Table.from_labels(labels, counts, n=2000).replace(variable="Building age"))
    assert 84 < people.quantile(0.99).estimate < 96 and people.predict().max() <= 110
    assert buildings.quantile(0.99).upper > 130


@pytest.mark.parametrize(
    ("variable", "unit", "kind"),
    [
        ("Household income", "$", "income"),
        ("hh_income", "", "income"),
        ("", "€", "money"),
        ("Claim size", "$", "size"),
        ("AgeGroup", "", "age"),
        ("Age of vehicle", "", "time"),
        ("Age", "months", "time"),
        ("Years of service", "years", "time"),
        ("Weight", "kg", "measure"),
        ("Rent as a percentage of income", "%", None),
        ("Average page count", "", None),
    ],
)
def test_the_kind_comes_from_the_words(variable, unit, kind):
    table = Table.from_edges([0, 10, 40, INF], [5, 6, 7], variable=variable, unit=unit)
    assert kind_in_words(table) == kind


def test_the_result_says_which_kind_it_took():
    plain = Table.from_edges(EDGES, COUNTS)
    assert re.search(r"over kinds: .*size \d+%", quick(plain).title)
    assert "of kind time" in quick(plain, kind="time").title
    with pytest.raises(InputError, match="kind= cannot be 'weight'"):
        quick(plain, kind="weight")


def test_single_years_from_five_year_groups(shared):
    people = pd.read_csv(shared / "states" / "us-ages-2000.csv")["population"].to_numpy()
    groups = Table.from_edges([*range(0, 90, 5), INF], np.add.reduceat(people, range(0, 90, 5)))
    fit = quick(groups, kind="age", draws=12_000)  # 1,000 draws move the RMSE by up to 0.001
    found = fit.rebin([*range(101), INF])["estimate"].to_numpy()
    assert 1 / 2.5 < found[-1] / people[-1] < 2.5
    assert np.sqrt(np.mean((found / people - 1)[:85] ** 2)) < 0.026


def test_pooled_brackets_that_overlap():
    lower, upper = [0, 10, 30, 70, 90, 0, 20, 50, 80], [10, 30, 70, 90, 100, 20, 50, 80, 100]
    fit = quick(Table.from_bounds(lower, upper, [4000, 900, 200, 900, 4000, 4600, 400, 400, 4600]))
    assert fit.mean().estimate == pytest.approx(50, abs=fit.mean().sd) and fit.status == "ok"


@pytest.mark.parametrize("method", ["nuts", "importance"])
def test_interval_censored_times_from_two_humps(method):
    rng = np.random.default_rng(3)
    times = np.where(rng.random(500) < 0.45, rng.normal(4, 1, 500), rng.normal(14, 2, 500))
    visits = np.pad(rng.uniform(1, 4, (500, 25)).cumsum(1), [(0, 0), (1, 0)])
    after = (visits < times[:, None]).sum(1)
    table = Table.from_bounds(visits[range(500), after - 1], visits[range(500), after], [1] * 500)
    fit = binstan.fit(table, method=method)
    expected = stats.ecdf(times).cdf.evaluate(8)
    assert np.interp(8, *turnbull(fit.bins)) == pytest.approx(expected, abs=0.02)
    assert fit.share_below(8).estimate == pytest.approx(expected, abs=0.03)
    assert fit.status == "ok" and "consistent" in str(fit)
    assert quick(table, "lognormal").status == "misfit"


def test_a_bounded_table_that_leans_on_its_limit():
    mean = quick(Table.from_edges([0, 25, 50, 75, 100], [5, 167, 1332, 8497])).mean()
    assert mean.lower < 87.7 < mean.upper


def test_raw_values_and_any_number_of_bins_agree():
    values = np.random.default_rng(1).gamma(3, 10, 3000)
    raw = quick(Table.from_values(values))
    assert raw.mean().estimate == pytest.approx(values.mean(), abs=0.3 * stats.sem(values))
    assert raw.mean().sd == pytest.approx(stats.sem(values), rel=0.2)
    for size in (30, 110, 10_000):
        edges = [*np.linspace(0, 150, size), INF]
        fit = quick(Table.from_edges(edges, np.histogram(values, edges)[0]))
        assert fit.status == "ok" and close(raw.mean(), fit.mean(), 0.4)


def test_heaps_of_counts_are_reproduced(shared):
    fit = binstan.fit(shared / "tables" / "yrbs_texting.csv", ignore="did not drive", group="male")
    shares = fit.table.counts / fit.table.counts.sum()
    assert "taken as counts" in str(fit) and fit.status == "ok"
    assert fit.share_below(1).estimate == pytest.approx(shares[0], abs=0.005)
    assert fit.share_above(29).estimate == pytest.approx(shares[-1], abs=0.005)


def test_a_median_in_the_open_bin_is_named(shared):
    notes = quick(shared / "tables" / "gss_income.csv").notes
    assert any("open bin" in note and "median" in note for note in notes)


def test_a_quantity_that_is_open_by_orders_of_magnitude_is_prior_driven():
    table = Table.from_edges([0, 1000, 1100, 1200, INF], [400, 20, 20, 560])
    vague = quick(table, quantile=0.01, kind="size")
    assert vague.status == "prior-driven" and "1st percentile" in vague.notes[0]


def test_counts_and_continuous_values_are_told_apart_and_can_be_overridden():
    table = Table.from_labels(["0", "1-2", "3-4", "5-9", "10+"], [40, 35, 15, 10, 4])
    assert quick(table).bins.discrete and not quick(table, continuous=True).bins.discrete
    assert not quick(CLAIMS).bins.discrete


def test_truncation_holds_in_every_draw():
    fit = quick(Table.from_edges(EDGES[4:], COUNTS[4:]), truncate_below=100, truncate_above=2e4)
    assert 100 <= fit.quantile(1e-9).draws.min() <= fit.quantile(1 - 1e-9).draws.max() <= 2e4
    assert fit.status == "ok"


def test_a_family_supplies_the_mean_curve():
    edges = np.array([1, 1.3, 1.7, 2.5, 4, INF])
    table = Table.from_edges(edges, np.round(-1e5 * np.diff(edges**-2.0)))
    fit = quick(table, "pareto", minimum=1, flexible=True, draws=16_000)  # its sd is 60% of it
    assert fit.quantile(0.999).estimate == pytest.approx(1000**0.5, rel=0.1)
    assert "around the pareto" in fit.title


def test_mle_gives_the_observed_shares():
    fit = binstan.fit(incomes(2000), method="mle")
    below = fit.share_below(BRACKETS[1:-1])
    reached = SHARES.cumsum()[:-1]
    assert below["estimate"].to_numpy() == pytest.approx(reached, abs=1e-6)
    assert below["sd"].to_numpy() == pytest.approx(
        np.sqrt(reached * (1 - reached) / 2000), rel=0.05
    )


def test_a_mean_of_the_same_answers_keeps_its_sampling_error_and_narrows_the_gini():
    free, given = quick(incomes(1e5)), quick(incomes(1e5, mean=80_000), draws=8000)
    assert given.mean().estimate == 80_000
    # The tail may have no fourth moment, so the draws' own sd does not settle. Their IQR does.
    spread = stats.iqr(given.mean().draws, scale="normal")
    assert spread == pytest.approx(given.sd().estimate / 1e5**0.5, rel=0.25)
    assert np.median(given.mean().draws) == pytest.approx(80_000, abs=given.mean().sd / 2)
    assert given.gini().sd < free.gini().sd / 2


def test_the_sd_given_a_mean_is_the_same_for_any_seed():
    fits = [quick(incomes(1e5, mean=80_000), draws=4000, seed=seed) for seed in range(1, 7)]
    # A median of 4,000 draws has a standard error of 0.015 interquartile ranges.
    assert np.ptp([fit.sd().estimate for fit in fits]) < 0.15 * stats.iqr(fits[0].sd().draws)


@pytest.mark.parametrize(("mean", "se"), [(80_000, 300), (76_000, 2000), (100_000, 30_000)])
def test_an_independent_mean_weighs_the_draws_as_its_likelihood_does(mean, se):
    free = quick(incomes(5000), draws=20_000).mean().draws.ravel()
    weights = stats.norm.pdf(free, mean, se)
    table = incomes(5000, mean=mean, mean_se=se)
    found = quick(table, draws=4000, independent="mean").mean().draws
    expected = np.quantile(free, [0.1, 0.5, 0.9], weights=weights, method="inverted_cdf")
    assert np.quantile(found, [0.1, 0.5, 0.9]) == pytest.approx(
        expected, abs=0.12 * np.ptp(expected)
    )


def test_known_bin_means_are_kept_even_below_zero():
    means = 1000 * np.array([-40, 4.5, 17.8, 37, 62, 86.5, 121, 171, 390])
    edges, counts = [-INF, 1, *BRACKETS[1:]], 1e6 * np.array([0.02, *SHARES])
    table = Table.from_edges(edges, counts.round(), bin_means=means)
    sampled = quick(table).mean_between(edges[:-1], edges[1:])
    assert ((sampled["lower"] < means) & (means < sampled["upper"])).all()
    fit = quick(table, independent="bin_means")
    assert fit.mean_between(edges[:-1], edges[1:])["estimate"].to_numpy() == pytest.approx(
        means, rel=1e-3
    )
    assert fit.mean().estimate == pytest.approx(np.average(means, weights=counts), rel=1e-3)


def test_an_impossible_mean_is_refused_and_one_slightly_off_is_a_misfit():
    least = BRACKETS[:-1] @ SHARES
    with pytest.raises(InputError, match="impossible.*at least"):
        quick(incomes(5000, mean=0.8 * least))
    slightly = quick(incomes(5000, mean=0.995 * least))
    assert slightly.status == "misfit" and "mean" in slightly.notes[0]
    with pytest.raises(InputError, match="Add flexible=True"):
        quick(incomes(5000, mean=80_000), "lognormal")


def test_a_flat_density_stays_flat_inside_wide_bins():
    edges = np.array([0, 5, 15, 25, 45, 65, 85, 100])
    fit = quick(Table.from_edges(edges, 1000 * np.diff(edges)), kind="age")
    years = np.arange(25.0, 65)
    shares = np.median(fit.distribution.prob(years, years + 1), axis=0)
    assert shares == pytest.approx(0.01, rel=0.02)
