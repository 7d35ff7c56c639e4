"""Tables that are not one smooth hump. The truths are those of the values behind them."""

from pathlib import Path

import numpy as np
import pytest

import binstan
from binstan import Table

INF = np.inf


def fitted(edges, counts, **options):
    return binstan.fit(Table.from_edges(edges, counts), **{"method": "importance"} | options)


@pytest.mark.parametrize("method", ["nuts", "importance"])
@pytest.mark.parametrize(
    ("edges", "counts", "quantity", "truth"),
    [
        ([10, 20, 30, 40], [591, 8, 393], "median", 16.9),
        ([1, 2.5, 3.5, 6], [95, 5, 172], "mean", 3.49),
        ([5, 12, 18, 25, 45, 65], [900, 0, 9, 36, 55], "median", 8.7),
        ([0, 40, 50, 60, 70, 80, 90, 100], [66, 80, 185, 311, 415, 400, 268], "q0.99", 99.8),
        ([-INF, 2, 5, 10, INF], [838, 456, 560, 146], "mean", 3.0),
    ],
)
def test_the_interval_holds_the_truth(edges, counts, quantity, truth, method):
    fit = fitted(edges, counts, quantile=0.99, method=method)
    found = fit.summary().loc[quantity]
    assert found["lower"] < truth < found["upper"]
    assert fit.status == "ok"


def test_thin_bins_do_not_throw_the_open_one_far_away():
    assert fitted([0, 20, 30, 35, INF], [287, 13, 3, 697]).mean().estimate < 60
    mean = fitted([-50, -40, -30, INF], [64501, 114, 35385]).mean()
    assert -50 < mean.lower < mean.upper < 100


def test_only_money_has_a_few_losses():
    edges, counts = np.array([-INF, 0, 5, 10, 15, INF]), [170, 346, 315, 149, 20]
    plain, moved = fitted(edges, counts), fitted(edges + 100, counts)
    assert 4 < plain.mean().lower + 0.1 < 5 < plain.mean().upper < 6
    assert moved.mean().estimate - 100 == pytest.approx(
        plain.mean().estimate, abs=plain.mean().sd / 2
    )
    assert "gini" not in plain.summary().index
    assert "gini" in fitted(edges, counts, kind="money").summary().index


def test_an_open_bottom_starts_at_zero_only_if_something_says_so():
    edges, counts = [-INF, 2, 5, 10, INF], [838, 456, 560, 146]
    unknown = fitted(edges, counts)
    assert unknown.share_below(0).estimate > 0.05 and "under zero" in str(unknown)
    assert fitted(edges, counts, kind="time").share_below(0).upper == 0


def test_labels_of_whole_numbers_mean_those_numbers():
    labels = ["0-2", "3-4", "5-6", "7-8", "9-10"]
    scores = binstan.fit(
        Table.from_labels(labels, [1610, 4402, 10631, 7372, 3504]).replace(variable="Goals"),
        method="importance",
    )
    assert scores.mean().lower < 6 < scores.mean().upper
    assert scores.share_above(10).upper == pytest.approx(0, abs=1e-12)
    cigarettes = Table.from_labels(["1-10", "11-20", "21-30", "31+"], [421, 747, 225, 236])
    cigarettes = cigarettes.replace(variable="Cigarettes a day")
    assert binstan.fit(cigarettes).median().upper == 20  # where a third of the answers lie


def test_the_sd_column_agrees_with_the_interval():
    path = Path(__file__).parents[2] / "scripts/data/income_brackets.csv"
    summary = binstan.fit(path, method="importance", draws=4000).summary()
    assert (summary["sd"] < (summary["upper"] - summary["lower"]) / 2).all()


def test_a_quantity_within_a_sliver_of_the_range_is_no_failure():
    edges = [0, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, INF]
    fit = fitted(edges, [7900, 900, 600, 300, 150, 100, 30, 15, 5], quantile=0.02)
    low = fit.quantile(0.02)
    assert low.upper > 100 * low.lower and fit.status == "ok"
