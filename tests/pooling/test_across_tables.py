"""Ranks, chances to exceed, decompositions and segregation, against lognormals' own."""

import numpy as np
import pandas as pd
import pytest
from made_up_groups import EDGES, as_rows, lognormals, of
from scipy import integrate, special, stats

import binstan
from binstan import Table

MU, SIGMA, SIZE = (
    np.array([3.0, 3.5, 3.503, 4.2]),
    np.array([0.5, 0.8, 0.8, 0.6]),
    np.array([1, 2, 2, 3]),
)
COUNTS = [
    np.round(1e5 * n * np.diff(stats.lognorm.cdf(EDGES, s, scale=np.exp(m))))
    for m, s, n in zip(MU, SIGMA, SIZE, strict=True)
]
SHARE, MEAN = SIZE / SIZE.sum(), np.exp(MU + SIGMA**2 / 2)


@pytest.fixture(scope="module")
def summary():
    bounds = {"lower": EDGES[:-1], "upper": EDGES[1:]}
    rows = pd.concat(
        pd.DataFrame({"area": k, **bounds, "n": x}) for k, x in zip("abcd", COUNTS, strict=True)
    )
    asked = {"rank": "median", "versus": "a", "decompose": True, "segregation": True}
    return binstan.batch(rows, family="lognormal", workers=1, **asked)


def test_ranks_are_open_only_between_tables_that_are_alike(summary):
    found = of(summary, "median_rank")
    assert found[["lower", "upper"]].to_numpy().tolist() == [[4, 4], [2, 3], [2, 3], [1, 1]]


def test_the_chance_that_one_value_exceeds_another(summary):
    truth = special.ndtr((MU - MU[0]) / np.hypot(SIGMA, SIGMA[0]))[1:]
    assert of(summary, "prob_exceeds_a")["estimate"].to_numpy() == pytest.approx(truth, abs=0.003)
    a, d = (binstan.fit(Table.from_edges(EDGES, COUNTS[k]), method="importance") for k in (0, 3))
    assert (found := d.prob_exceeds(a)).lower < truth[-1] < found.upper
    dice = binstan.fit(Table.from_labels(["0", "1", "2"], [500, 300, 200]), method="importance")
    assert dice.prob_exceeds(dice).estimate == pytest.approx(0.5, abs=0.02)


def test_the_parts_of_inequality(summary):
    whole = SHARE @ MEAN
    truths = {
        "theil_between": SHARE * MEAN / whole @ np.log(MEAN / whole),
        "theil_within": SHARE * MEAN / whole @ SIGMA**2 / 2,
        "mld_between": SHARE @ np.log(whole / MEAN),
        "mld_within": SHARE @ SIGMA**2 / 2,
    }
    found = summary[summary["group"] == "(all tables)"].set_index("quantity")["estimate"]
    assert found[[*truths]].to_dict() == pytest.approx(truths, rel=0.01)
    assert found["theil"] == pytest.approx(found["theil_between"] + found["theil_within"], rel=1e-3)


def test_the_rank_order_index(summary):
    def entropy(p):
        return stats.bernoulli.entropy(p.clip(1e-15, 1 - 1e-15))

    below = stats.norm.cdf(np.linspace(-1, 9, 4001)[:, None], MU, SIGMA)
    p = below @ SHARE
    truth = 2 * integrate.trapezoid(entropy(p) - entropy(below) @ SHARE, p)
    assert of(summary, "segregation")["estimate"].item() == pytest.approx(truth, rel=0.01)


@pytest.mark.parametrize("options", [{}, {"family": "lognormal"}, {"pool": "~ 1"}], ids=str)
def test_sampling_noise_is_no_difference_between_tables(options):
    rows, asked = lognormals(40, 50, between=0)[0], {"segregation": True, "decompose": True}
    summary = binstan.batch(rows, by="table", workers=1, **asked, **options)
    found = summary[summary["group"] == "(all tables)"].set_index("quantity")["estimate"]
    # Samples of 50 differ by 1/50 of the variance, and fits of them alone by twice that. The 40
    # tables cannot rule out a true difference of a quarter of that, or of 1/50 of the entropy.
    assert found["mld_share_between"] < 0.015 and found["segregation"] < 0.0075
    alone = binstan.batch(rows, by="table", workers=1, **options)
    assert of(summary, "mean")["estimate"].tolist() == of(alone, "mean")["estimate"].tolist()


def test_what_coarse_bins_hide_is_no_difference_between_tables():
    samples, edges = np.random.default_rng(1).lognormal(3.6, 0.7, (16, 5000)), EDGES[[0, 2, 4, 6]]
    rows = pd.concat(as_rows(f"t{k}", x, edges) for k, x in enumerate(samples))
    summary = binstan.batch(rows, by="table", workers=1, segregation=True, decompose=True)
    found = summary[summary["group"] == "(all tables)"].set_index("quantity")
    # Sampling alone gives about 1/5000 of either.
    assert found.loc[["segregation", "theil_share_between"], "estimate"].max() < 0.002
    for name in ("theil", "mld"):
        assert 0 < found.loc[name, "lower"] < 0.7**2 / 2 < found.loc[name, "upper"]


def test_marks_that_may_be_zero_have_an_mld_that_may_be_infinite():
    law, edges = stats.beta(1, 3, scale=100), np.arange(0, 101, 10)
    marks = law.rvs((14, 40), random_state=1)
    rows = pd.concat(as_rows(f"t{k}", x, edges) for k, x in enumerate(marks))
    mld = of(binstan.batch(rows, by="table", workers=1, decompose=True), "mld").iloc[0]
    assert mld["lower"] < np.log(law.mean()) - law.expect(np.log)
    assert mld["upper"] == np.inf and "The mld is infinite in" in mld["message"]


def test_areas_are_ranked_within_each_year():
    rows = pd.concat(
        pd.DataFrame({"area": area, "year": year, "lower": EDGES[:-1], "upper": EDGES[1:]}).assign(
            n=COUNTS[k]
        )
        for area, year, k in [("a", 2017, 0), ("b", 2017, 1), ("a", 2018, 3), ("b", 2018, 1)]
    )
    summary = binstan.batch(rows, by=["area", "year"], count="n", rank="median", workers=1)
    ranks = {"a / 2017": 2, "a / 2018": 1, "b / 2017": 1, "b / 2018": 2}
    assert of(summary, "median_rank")["estimate"].to_dict() == ranks


def test_numpy_functions_work_draw_by_draw():
    fit = binstan.fit(
        Table.from_edges(EDGES, COUNTS[1] / 100, n=2000), "lognormal", method="importance"
    )
    logged = np.log(fit.median())
    assert logged.draws.ravel() == pytest.approx(fit.draws["theta"][:, 0])
    assert logged.quantity == "log(median)" and (np.exp(logged) - fit.median()).sd < 1e-9
    assert (np.maximum(fit.mean(), 0) ** 2).draws == pytest.approx(fit.mean().draws ** 2)
    assert np.greater(fit.mean(), fit.median()) == 1 == (np.float64(0) < fit.mean())
