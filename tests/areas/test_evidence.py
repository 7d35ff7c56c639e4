"""Figures that conflict with a table, lie at its limits, or come from a sample that differs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import binstan
from binstan import InputError, Table

INF = np.inf
T = Table.from_edges(
    1000 * np.array([0, 10, 25, 50, 75, 100, 150, INF]), [400, 1100, 1900, 1400, 900, 750, 450]
)
THREE = Table.from_edges([0, 25e3, 50e3, INF], [638, 864, 498])
EDGES = np.array([0, 10, 20, 35, 50, 75, 100, 150, INF])


@pytest.mark.parametrize("method", ["nuts", "importance"])
@pytest.mark.parametrize(("name", "value", "se"), [("mean", 29_000, 500), ("median", 55_000, 2000)])
def test_a_figure_that_conflicts_with_the_table_is_named(name, value, se, method):
    fit = binstan.fit(THREE, known={name: value}, known_se={name: se}, kind="income", method=method)
    assert fit.status == "misfit" and f"{name} {value:,}" in fit.notes[0]


@pytest.mark.parametrize("known", [{"share_above_200000": 0}, {"share_below_200000": 1}])
def test_a_share_of_none_or_all_is_honoured(known):
    fit = binstan.fit(T, known=known, kind="income", method="importance")
    assert fit.share_above(200_001).upper < 3 / T.counts.sum()  # the rule of three


def test_a_mean_near_the_top_of_what_is_likely_converges():
    assert (
        binstan.fit(Table.from_edges([0, 10, 20, 40, INF], [100, 200, 300, 50], mean=25)).status
        == "ok"
    )


def test_one_wild_draw_of_the_first_fit_does_not_decide_how_far_a_mean_reaches():
    fit = binstan.fit(T.replace(mean=70_000), kind="money", draws=400)
    wild = fit.draws["part"].copy()
    wild[0, -1] = 0.01  # of the open bin, in its farthest piece
    usual, moved = (
        fit.model.with_figures(draws).task("importance").data["of_sample"]
        for draws in (fit.draws, {**fit.draws, "part": wild})
    )
    assert moved == pytest.approx(usual, rel=0.05, abs=1e-3)


def test_the_allowance_for_rounding_is_of_the_spread():
    table = Table.from_edges([36, 36.5, 37, 37.5, 38], [200, 300, 300, 200], mean=37.9)
    with pytest.raises(InputError, match=r"between 36\.75 and 37\.25"):
        binstan.fit(table)


def test_an_empty_open_bin_holds_none_of_the_answers_behind_a_mean():
    table = Table.from_edges([0, 10, 20, 30, INF], [30, 40, 30, 0], mean=19.9)
    assert 6.5 < binstan.fit(table, method="importance").sd().estimate < 9.5


def samples(pairs, n, rise=1.0):
    """Two files of tables from one lognormal, each with its sample's mean."""
    rng, sides = np.random.default_rng(1), []
    for factor in (1, rise):
        values = factor * rng.lognormal(3.9, 0.8, (pairs, n))
        rows = [
            (f"area {key}", low, high, count, x.mean().round(2))
            for key, x in enumerate(values)
            for low, high, count in zip(EDGES, EDGES[1:], np.histogram(x, EDGES)[0], strict=False)
        ]
        sides.append(pd.DataFrame(rows, columns=["area", "lower", "upper", "count", "mean"]))
    return sides


def changes(sides, **options):
    return binstan.diff(*sides, by="area", count="count", kind="money", **options).to_frame()


def alarms(found):
    return ((found.lower > 0) | (found.upper < 0)).groupby(found.quantity).sum()


def test_given_means_bring_their_sampling_error_to_a_difference():
    # Of 40 intervals at 95%, more than 7 exclude zero once in a thousand.
    assert alarms(changes(samples(40, 500), mean="mean"))[["mean", "median", "gini"]].max() <= 7


def test_two_tables_of_one_area_share_what_neither_shows():
    found = changes(samples(200, 2000), prob=0.9)
    # Of 200 intervals at 90%, fewer than 8 or more than 34 exclude zero once in a thousand.
    assert alarms(found)[["mean", "median", "gini"]].max() <= 34 and alarms(found)["median"] >= 8
    # The mean and the Gini allow for heavier tails than this lognormal's, so they alarm less often.
    # But their intervals must lie nearer to the estimates' scatter than to those of unrelated fits.
    counts = 2000 * np.diff(stats.lognorm.cdf(EDGES, 0.8, scale=np.exp(3.9)))
    alone = binstan.fit(Table.from_edges(EDGES, counts.round()), kind="money", prob=0.9)
    for name, single in [("mean", alone.mean()), ("gini", alone.gini())]:
        rows = found[found.quantity == name]
        draws = single.draws.ravel()
        unrelated = np.ptp(np.quantile(draws[:, None] - draws, [0.05, 0.95]))
        scatter = 2 * stats.norm.ppf(0.95) * rows.estimate.std()
        assert (rows.upper - rows.lower).median() < (scatter + unrelated) / 2


def test_shares_without_a_mean_give_multiples_of_it_and_their_own_gini():
    law, levels = stats.lognorm(0.9), np.array([0, 0.2, 0.4, 0.6, 0.8, 1])
    shares = np.diff(stats.norm.cdf(stats.norm.ppf(levels) - 0.9)).round(4)
    fit = binstan.fit(Table.from_shares(shares, n=100_000), kind="income", method="importance")
    assert np.median(fit.mean().draws) == pytest.approx(1, abs=0.005)
    top = fit.top_share(0.2)
    assert top.estimate == pytest.approx(law.expect(lb=law.ppf(0.8)) / law.mean(), abs=0.003)
