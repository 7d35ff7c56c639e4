"""Tables that once broke a law with the status `ok`. Each stands for a kind."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import binstan
from binstan import InputError, Table
from binstan.api.handles import handle
from binstan.inference.run import Posterior
from binstan.runs import saving

INF = np.inf
CLAIMS = Table.from_labels([*"01234"], [63232, 4333, 271, 18, 2])
AGES = np.round(1e6 * np.exp(-((np.arange(21) / 11) ** 2)))
UNSETTLED = Table.from_labels([*(f"{x}-{x + 4}" for x in range(0, 100, 5)), "100+"], AGES)


def holds(estimate, truth):
    return estimate.lower <= truth <= estimate.upper


@pytest.mark.parametrize("counts", [CLAIMS.counts, [229, 211, 93, 35, 7], [63232, 4333]])
def test_exact_counts_have_their_own_mean_and_its_standard_error(counts):
    values = np.repeat(np.arange(len(counts)), np.array(counts, int))
    fit = binstan.fit(Table.from_values(values))
    assert fit.status == "ok"
    assert fit.mean().estimate == pytest.approx(values.mean(), abs=0.3 * stats.sem(values))
    assert fit.mean().sd == pytest.approx(stats.sem(values), rel=0.15)


def test_exact_prices_have_their_own_mean_and_quantiles():
    values = np.repeat([9.99, 19.99, 49.99, 99.99, 499.99], [1200, 3100, 1400, 900, 100])
    fit = binstan.fit(Table.from_values(values))
    assert fit.mean().estimate == pytest.approx(values.mean(), abs=0.3 * stats.sem(values))
    assert fit.quantile([0.1, 0.5, 0.9])["estimate"].tolist() == [9.99, 19.99, 99.99]


def test_a_tally_of_one_value_fits_and_has_a_leave_one_out_score():
    assert binstan.fit(Table.from_labels(["400"], [10_000])).status == "ok"
    prices = binstan.fit(Table.from_labels(["9.99", "19.99", "49.99"], [1200, 3100, 1400]))
    assert np.isfinite(prices.loo().elpd)


def test_grouped_counts_fall_as_a_negative_binomial_does():
    counts, edges = np.array([500, 300, 60, 10]), np.array([-1, 0, 2, 4, INF])

    def loss(x):
        mean, size = np.exp(x)
        return -counts @ np.log(np.diff(stats.nbinom.cdf(edges, size, size / (size + mean))))

    fit = binstan.fit(Table.from_labels(["never", "1-2", "3-4", "5+"], counts))
    ones, twos = fit.rebin([1, 2, 3])["estimate"]
    assert ones > twos
    expected = np.exp(optimize.minimize(loss, [0, 0]).x[0])
    assert fit.mean().estimate == pytest.approx(expected, abs=fit.mean().sd)


def test_zeros_count_towards_the_shape():
    fit = binstan.fit(Table.from_labels(["0", "1-2", "3-4", "5+"], [174355, 25560, 85, 0]))
    assert fit.status == "ok" and holds(fit.mean(), -np.log(174355 / 200_000))  # Poisson's


@pytest.mark.parametrize(
    ("heading", "labels", "options", "discrete"),
    [
        ("Speed", ["10-19 mph", "20-29 mph", "30-39 mph", "40+ mph"], {}, False),
        ("x", ["0-9 kWh", "10-19 kWh", "20-29 kWh", "30+ kWh"], {}, False),
        ("x", ["[0,1)", "[1,2)", "[2,3)", "[3,4)"], {}, False),
        ("x", ["[5,10)", "[10,15)", "[15,20)", "[20,25)"], {}, False),
        ("Minutes waited", ["0 to under 7", "7 to under 14", "14 to under 20", "20+"], {}, False),
        ("Minutes waited", ["0-6", "7-13", "14-19", "20+"], {}, False),
        ("Number of hours worked", ["1-9", "10-19", "20-34", "35+"], {}, False),
        ("x", ["5", "15", "25", "35"], {"edges": "middle"}, False),
        ("x", ["1", "2", "3", "4"], {"edges": "upper"}, False),
        ("Visits in the last 12 months", ["0-2", "3-5", "6-9", "10+"], {}, True),
        ("Number of employees", ["1-4", "5-9", "10-999", "1000+"], {}, True),
        ("x", ["1-2 times", "3-5 times", "6-9 times", "10+ times"], {}, True),
    ],
)
def test_the_words_tell_counts_from_measurements(heading, labels, options, discrete):
    frame = pd.DataFrame({heading: labels, "count": [200, 500, 400, 100]})
    fit = binstan.fit(frame, bins=heading, **options)
    assert fit.bins.discrete == discrete and "counts or continuous" not in fit.title


def test_where_nothing_settles_it_the_intervals_hold_both_readings(tmp_path):
    both = binstan.fit(UNSETTLED)
    counted, measured = (binstan.fit(UNSETTLED, **{x: True}) for x in ("discrete", "continuous"))
    for one in (counted, measured):
        assert holds(both.median(), one.median().estimate)
        assert holds(both.mean(), one.mean().estimate)
    assert holds(measured.mean() - counted.mean(), 0.5)
    assert any("discrete=True or continuous=True" in note for note in both.notes)
    assert str(binstan.load(saving.save(both, tmp_path / "run", pictures=False))) == str(both)


def test_a_model_that_takes_one_reading_asks_which():
    with pytest.raises(InputError, match="counts or measurements.*discrete=True"):
        binstan.compare(UNSETTLED)


def test_a_pareto_table_may_have_an_infinite_mean():
    table = Table.from_edges([1, 2, 5, 10, 20, 50, 100, INF], [5335, 2962, 908, 424, 235, 72, 63])
    fit = binstan.fit(table)
    assert holds(fit.mean(), 1.1 / 0.1) and holds(fit.gini(), 1 / 1.2)
    assert any("mean is infinite in" in note for note in fit.notes)


@pytest.mark.parametrize("index", [1.1, 1.2, 1.5])
@pytest.mark.parametrize("n", [10**4, 10**7])
def test_a_large_table_that_is_pareto_throughout_holds_paretos_mean(index, n):
    edges = np.array([1, 2, 5, 10, 20, 50, 100, INF])
    fit = binstan.fit(Table.from_edges(edges, np.round(-n * np.diff(edges**-index))), prob=0.9)
    assert holds(fit.mean(), index / (index - 1)) and holds(fit.gini(), 1 / (2 * index - 1))


@pytest.mark.parametrize("law", [stats.lomax(1.2), stats.fisk(1.2)])
def test_a_tail_that_nears_paretos_by_degrees_holds_its_mean(law):
    edges = np.array([0, 0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 20, INF])
    fit = binstan.fit(Table.from_edges(edges, np.round(1e5 * np.diff(law.cdf(edges)))))
    assert holds(fit.mean(), law.mean())


def test_a_pareto_tail_is_found_behind_many_bins_of_a_lognormal_body():
    edges = np.array([0, 0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 50, 100, 250, 1000, INF])
    body = stats.lognorm(0.9)
    survival = np.where(edges < 2, body.sf(edges), body.sf(2) * (edges.clip(2) / 2) ** -1.1)
    fit = binstan.fit(Table.from_edges(edges, np.round(-1e5 * np.diff(survival))))
    assert holds(fit.mean(), body.expect(ub=2) + body.sf(2) * 2 * 1.1 / 0.1)


@pytest.mark.parametrize("sigma", [1.8, 2.5])
def test_a_wide_lognormal_holds_its_mean_and_is_not_taken_for_a_pareto(sigma):
    edges = np.array([0, 1, 2, 5, 10, 20, 50, 100, INF])
    counts = np.round(10**5 * np.diff(stats.lognorm.cdf(edges, sigma)))
    mean = binstan.fit(Table.from_edges(edges, counts)).mean()
    assert holds(mean, np.exp(sigma**2 / 2)) and mean.upper < INF


def test_the_draws_keep_a_given_mean_that_a_few_far_values_make():
    """A county whose 24 richest households must have over a million each."""
    edges = 1000 * np.array([0, 10, 25, 50, 75, 100, 150, 200, INF])
    table = Table.from_edges(edges, [282, 480, 1010, 700, 330, 200, 39, 24], mean=58_000)
    fit = binstan.fit(table, kind="income")
    low, high = np.quantile(fit.mean().draws, [0.1, 0.9])
    assert low < 58_000 < high


@pytest.mark.parametrize("kind", [None, "money"])
@pytest.mark.parametrize("losses", [{-INF: 3}, {-INF: 1, -10: 2}])
def test_three_losses_in_12000_change_nearly_nothing(kind, losses):
    edges, counts = [0, 20, 50, 100, 250, INF], [2100, 3300, 2900, 2600, 1100]
    plain = binstan.fit(Table.from_edges(edges, counts), kind=kind).mean()
    table = Table.from_edges([*losses, *edges], [*losses.values(), *counts])
    found = binstan.fit(table, kind=kind).mean()
    assert found.estimate == pytest.approx(plain.estimate, rel=0.015)
    assert stats.iqr(found.draws) == pytest.approx(stats.iqr(plain.draws), rel=0.15)


@pytest.mark.parametrize("under", [0, 1])
def test_a_nearly_empty_first_row_leaves_a_pareto_tail_as_it_was(under):
    edges, counts = [1000, 2000, 5000, 10_000, 50_000, INF], [1669, 1199, 511, 452, 169]
    plain = binstan.fit(Table.from_edges(edges, counts)).mean()
    found = binstan.fit(Table.from_edges([0, *edges], [under, *counts])).mean()
    assert found.estimate == pytest.approx(plain.estimate, rel=0.05) and found.upper == INF


@pytest.mark.parametrize("ranges", [["1-9,999", "10,000+"], ["0.1-4.9", "5+"]])
def test_a_bare_zero_among_amounts_is_exact(ranges):
    fit = binstan.fit(Table.from_labels(["0", *ranges], [2400, 1000, 600]))
    assert not fit.bins.discrete and fit.median().upper == 0


def test_a_unit_in_the_heading_settles_edges_as_one_in_the_labels_does():
    labels = ["1-10", "11-20", "21+"]
    frame = pd.DataFrame({"Minutes waited": labels, "count": [5, 6, 7]})
    with_unit = Table.from_labels([f"{x} minutes" for x in labels], [5, 6, 7])
    assert binstan.read_table(frame).upper.tolist() == with_unit.upper.tolist() == [10, 20, INF]


def test_counts_whose_bins_share_edges_need_to_be_told_which_holds_them():
    table = Table.from_labels(["0-2", "2-4", "4-8", "8+"], [73, 519, 2385, 1023])
    with pytest.raises(InputError, match="closed='left'"):
        binstan.fit(table.replace(variable="Number of calls"))
    assert binstan.fit(table.replace(variable="Number of calls", closed="left")).bins.discrete


def test_most_of_an_open_bin_can_lie_near_its_edge():
    table = Table.from_labels(["1-9", "10-19", "20-34", "35 or more"], [120, 310, 640, 2930])
    assert holds(binstan.fit(table.replace(variable="Hours worked a week")).median(), 40)


@pytest.mark.parametrize("counts", [[4500, 200, 120, 130, 50], [3500, 800, 400, 250, 50]])
def test_a_crowded_first_bin_may_be_evenly_filled(counts):
    fit = binstan.fit(Table.from_edges([18, 25, 35, 45, 65, INF], counts), kind="age")
    assert fit.status == "ok" and holds(fit.median(), 18 + 7 * 2500 / counts[0])


def test_most_of_a_closed_end_bin_may_lie_on_its_limit():
    debts = Table.from_edges([0, 1e4, 25e3, 5e4, 1e5, INF], [14126, 2491, 1767, 1025, 591])
    benefits = Table.from_edges([0, 100, 200, 300, 450], [120, 1606, 3199, 15075])
    assert binstan.fit(debts, kind="money").median().lower < 100  # a hundredth of its bin
    assert holds(binstan.fit(benefits).median(), 450)


@pytest.mark.parametrize(
    ("heading", "unit", "options"),
    [
        ("Annual return", "%", {}),
        ("Weight change", " kg", {}),
        ("Weight", " kg", {"truncate_below": -100}),
        ("Weight", " kg", {"family": "normal", "flexible": True}),
    ],
)
def test_a_unit_does_not_make_signed_values_positive(heading, unit, options):
    values, labels = stats.norm(6, 12), ["Under 5_", "5_ to 10_", "10_ to 20_", "20_ or more"]
    counts = np.round(3000 * np.diff(values.cdf([-INF, 5, 10, 20, INF])))
    table = Table.from_labels([label.replace("_", unit) for label in labels], counts)
    fit = binstan.fit(table.replace(variable=heading), **options)
    assert holds(fit.mean(), 6) and holds(fit.share_below(0), values.cdf(0))


@pytest.mark.parametrize(("first", "has_note"), [(1400, True), (14, False)])
def test_a_note_says_when_only_the_unit_starts_an_open_bottom_at_zero(first, has_note):
    labels = ["Under 5 kg", "5 to 10 kg", "10 to 20 kg", "20 kg or more"]
    fit = binstan.fit(Table.from_labels(labels, [first, 480, 750, 370]))
    assert fit.share_below(0).upper == 0
    assert any("taken to start at zero" in note for note in fit.notes) == has_note


@pytest.mark.parametrize("is_top", [False, True])
def test_a_hump_inside_a_closed_end_bin_is_covered(is_top):
    """Most values are a group of their own, of which the other bins show nothing."""
    rng, held, edges = np.random.default_rng(0), [], np.arange(0, 101, 20)
    for _ in range(20):
        hump = 20 * rng.beta(*rng.uniform(1, 4, 2), 10**5)
        is_in_hump = rng.random(10**5) < rng.uniform(0.5, 0.92)
        values = np.where(is_in_hump, hump, rng.uniform(0, 100, 10**5))
        values = 100 - values if is_top else values
        fit = binstan.fit(Table.from_edges(edges, np.histogram(values[:3000], edges)[0]))
        held.append(holds(fit.median(), np.median(values)))
    assert sum(held) >= stats.binom.ppf(0.001, 20, 0.95)


@pytest.mark.parametrize("last", ["5,000-10,000", "5,000-9,999", "5,001 to 10,000"])
def test_a_cap_is_or_more_and_an_unexplained_pile_stops(last):
    ranges, counts = ["0-5,000" if last != "5,000-9,999" else "0-4,999", last], [500, 200, 90]
    assert Table.from_labels([*ranges, "10,000 (policy limit)"], counts).upper[-1] == INF
    with pytest.raises(InputError, match="if it is a cap"):
        Table.from_labels([*ranges, "10,000"], counts)
    assert Table.from_labels([*ranges, "10,000"], counts, label={"10,000": "10000"}).upper[-1] < INF


def test_the_bureaus_medians_fit_their_own_tables_and_are_shown_as_given(shared):
    medians = shared / "states" / "B19013-2018.csv"
    found = binstan.batch(shared / "states" / "B19001-2018.csv", figures=medians, workers=1)
    found = found.query("quantity == 'median'").set_index("group")
    assert (found["status"] != "ok").sum() <= 1
    published = pd.read_csv(medians, index_col="GEO_ID")["B19013_001E"]
    assert found["estimate"].to_dict() == published.to_dict()


def test_a_label_means_one_thing_in_a_file():
    ages = ["Under 1 year", "1-4 years", "5-14 years", "15-24 years", "25-64 years", "65+ years"]
    listed = {"a": [0, 2, 5], "b": [1], "c": [1, 3], "d": [3, 4]}
    rows = [("2020", cause, ages[k], 10) for cause, some in listed.items() for k in some]
    frame = pd.DataFrame(rows, columns=["year", "cause", "age", "deaths"])
    [whole] = binstan.read_tables(frame, by="year", blanks="zero").values()
    assert whole.upper.tolist() == [1, 5, 15, 25, 65, INF] and not whole.parts
    assert whole.counts.tolist() == [10, 20, 10, 20, 10, 10]
    assert binstan.read_tables(frame, by="cause")["b"].upper.tolist() == [5]


def test_the_average_holds_the_curve_and_mixtures_at_their_weights(tmp_path):
    edges = np.array([0, 4, 6, 8, 10, 13, 16, 20, 25, 30, 40, INF])
    shares = sum(np.diff(stats.lognorm.cdf(edges, 0.35, scale=x)) / 2 for x in (7, 20))
    table = Table.from_edges(edges, np.round(3000 * shares))
    ranked = binstan.compare(table, "lognormal", components=2, flexible=True)
    weights, average = ranked.summary()["weight"].drop("lognormal"), ranked.average()
    assert average.families == pytest.approx(dict(weights[weights > 0] / weights.sum()), abs=0.02)
    mixed = sum(x * ranked[name].median().draws.mean() for name, x in average.families.items())
    assert average.median().draws.mean() == pytest.approx(mixed, rel=0.005)
    assert str(binstan.load(saving.save(average, tmp_path / "run", pictures=False))) == str(average)
    assert binstan.compare(table, "gamma", flexible=True).average().families == {"flexible": 1}


def test_the_share_beyond_the_last_edge_does_not_rest_on_the_open_bin():
    table = Table.from_labels(["0-24", "25-44", "45-64", "65-84", "85+"], [30, 28, 26, 14, 2])
    fit = binstan.fit(table.replace(variable="Age", n=1e4), share_above=[85, 90])
    assert fit.open_bin_shares["share_above_85"] == 0
    assert fit.open_bin_shares["share_above_90"] == 1


def test_no_bound_is_the_floor_under_a_logarithm():
    table = Table.from_edges([0, 10, 20, 30, INF], [40, 50, 10, 0])
    fit = binstan.fit(table, share_above=[35, 40, 500])
    assert not re.search(r"e-(?:[2-9]\d|\d{3})", str(fit) + fit.to_frame().to_csv())


def test_a_result_that_the_bins_rule_out_is_never_ok():
    """The draws of one table, passed off as those of another."""
    fit = binstan.fit(CLAIMS)
    edges = fit.model.pieces.edges
    stretched = replace(fit.model.pieces, edges=np.where(edges > 0, edges + 1, edges))
    model = replace(fit.model, pieces=stretched)
    wrong = handle(fit.table, fit.options, model, Posterior(fit.draws, None, fit.run))
    assert not wrong.check().misfit and wrong.mean().estimate > 0.3
    assert wrong.status == "misfit" and "by the bins it is at most" in wrong.notes[0]


def test_a_regression_of_one_table_on_nothing_is_its_fit():
    frame = pd.DataFrame({"Wait": ["0-10", "10-20", "20-40", "40+"], "count": [30, 50, 40, 10]})
    alone, regressed = (
        binstan.fit(frame, "lognormal", method="importance", **x).median()
        for x in ({}, {"formula": "~ 1"})
    )
    assert regressed.estimate == pytest.approx(alone.estimate, abs=0.2 * alone.sd)


def test_a_regression_that_the_bins_rule_out_is_never_ok():
    """Its draws, with every value a tenth higher."""
    rng = np.random.default_rng(1)
    values = np.exp(rng.normal(3, 0.5, 40_000)).round(1)
    frame = pd.DataFrame({"value": values, "half": ["a", "b"] * 20_000})
    fit = binstan.fit(frame, "lognormal", formula="~ half", bins="value", method="importance")
    assert fit.status == "ok" and not fit.out_of_bounds
    moved = fit.draws["values"].copy()
    moved[:, fit.regression.scalars.index("b[Intercept]")] += 0.1
    wrong = handle(fit.data, fit.options, fit.model, Posterior({"values": moved}, None, fit.run))
    assert wrong.status == "misfit" and "by the bins it is at most" in wrong.out_of_bounds


def test_a_quantity_that_one_reading_cannot_have_does_not_drop_that_reading():
    table = Table.from_edges([-INF, 10, 20, 30, INF], [300, 250, 200, 250])
    assert any("reaches under zero" in note for note in binstan.fit(table).notes)
    with pytest.raises(InputError, match="theil=True needs values that cannot be negative"):
        binstan.fit(table, theil=True)


@pytest.mark.parametrize("shapes", [(1, 1), (0.3, 0.3), (1, 0.4)])
def test_a_last_count_after_ranges_is_a_limit_and_no_sign_of_rounding(shapes):
    days, starts = stats.betabinom(30, *shapes), np.array([0, 1, 3, 6, 10, 20, 30, 31])
    counts = np.round(5000 * np.diff(days.cdf(starts - 1)))
    fit = binstan.fit(Table.from_labels(["0", "1-2", "3-5", "6-9", "10-19", "20-29", "30"], counts))
    assert holds(fit.mean(), days.mean()) and fit.quantile(0.9999).upper == 30


def test_bins_means_that_show_no_heaps_leave_the_open_bin_as_it_was():
    incomes = stats.lognorm.rvs(0.8, scale=300_000, size=10**6, random_state=1)
    edges = 1000 * np.array([0, 10, 15, 25, 35, 50, 75, 100, 150, 200, INF])
    counts, totals = (np.histogram(incomes, edges, weights=x)[0] for x in (None, incomes))
    fit = binstan.fit(Table.from_edges(edges, counts, bin_means=totals / counts), kind="income")
    assert holds(fit.median(), 300_000)


def test_a_vague_mean_leaves_a_pareto_tail_possible():
    edges = np.array([1, 2.5, 5, 10, 25, 50, 100, INF])
    table = Table.from_edges(edges, np.round(-1e5 * np.diff(edges**-1.1)), mean=11, mean_se=5.5)
    assert holds(binstan.fit(table).mean(), 11)


def test_a_table_that_determines_nothing_is_not_given_to_nuts():
    fit = binstan.fit(Table.from_labels(["0", "1+"], [2487, 2513]))
    assert (fit.status, fit.run.method) == ("prior-driven", "importance")


@pytest.mark.parametrize("incomes", [stats.burr(3, 0.5, scale=8e4), stats.gamma(2, scale=35e3)])
def test_incomes_may_have_no_heaps(incomes):
    edges = 1000 * np.array([0, *range(10, 50, 5), 50, 60, 75, 100, 125, 150, 200, INF])
    table = Table.from_edges(edges, np.round(1e6 * np.diff(incomes.cdf(edges))))
    fit = binstan.fit(table, kind="income", method="importance", draws=8000)
    # Heaps only lower these quantiles, so the truth is in the upper tail, but not past its 2.5%.
    for level in (0.7, 0.8, 0.9):
        assert np.mean(fit.quantile(level).draws > incomes.ppf(level)) > 0.025


def lies_among_draws(estimate, truth):
    """A heap makes the posterior skewed, so the truth is placed by its draws and not by its sd."""
    return np.quantile(estimate.draws, 0.005) <= truth <= np.quantile(estimate.draws, 0.995)


@pytest.mark.parametrize(
    "edges",
    [[0, 15, 30, 35, 41, 49], [0, 21, 41, 61], [0, 35, 45], [0, 20, 30, 40, 50, 60]],
    ids=["narrow bin", "wide bin", "three bins", "on an edge"],
)
def test_a_heap_on_forty_hours_is_allowed_for(edges):
    rng, edges = np.random.default_rng(0), [*edges, INF]
    hours = np.where(rng.random(20_000) < 0.45, 40, rng.normal(34, 12, 20_000).clip(2, 80))
    fit = binstan.fit(Table.from_edges(edges, np.histogram(hours, edges)[0]), continuous=True)
    assert fit.status == "ok"
    cut = 42 if 40 in edges else 40  # the side of the heap that the table does not show
    assert lies_among_draws(fit.share_below(cut), (hours < cut).mean())


@pytest.mark.parametrize("lowest", [[0], [-10_000, 0], [-10_000]])
def test_skewed_values_on_both_sides_of_zero_keep_their_long_tail(lowest):
    gains, edges = stats.lognorm(2, scale=90_000), [10_000, 100_000, 250_000, 500_000]
    losses = stats.lognorm(1, scale=11_000)
    below = [*0.12 * losses.sf(-np.array(lowest)), *0.12 + 0.88 * gains.cdf(edges)]
    counts = np.round(20_000 * np.diff([0, *below, 1]))
    fit = binstan.fit(Table.from_edges([-INF, *lowest, *edges, INF], counts))
    assert fit.status == "ok"
    assert lies_among_draws(fit.mean(), 0.88 * gains.mean() - 0.12 * losses.mean())
    assert lies_among_draws(fit.quantile(0.99), gains.isf(0.01 / 0.88))
