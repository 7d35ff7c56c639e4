"""What the cells hide is inside the intervals. Each truth is 4 to 15 sd from a smooth density."""

import numpy as np
import pytest
from laws.test_two_way import FAR, OPTIONS, tabulated
from scipy import stats

import binstan

INCOMES = [0, 10_000, 15_000, 25_000, 35_000, 50_000, 75_000, 100_000, np.inf]
RENTS = [0, 3600, 6000, 9000, 12_000, 15_000, 18_000, 24_000, np.inf]
N, POPULATION = 20_000, 400_000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fitted(x, y, x_edges, y_edges):
    fit = binstan.joint(tabulated(x[:N], y[:N], x_edges, y_edges), **OPTIONS)
    assert fit.status == "ok"
    return fit


def assert_holds(found, truth):
    assert abs(found.estimate - truth) < FAR * found.sd


def rents(rng, piled):
    a, b, c = rng.standard_normal((3, POPULATION))
    x, is_piled = np.exp(10.4 + 0.8 * a), rng.random(POPULATION) < piled
    return x, np.where(is_piled, 0.28 * x * np.exp(0.03 * c), np.exp(9.4 + 0.2 * a + 0.35 * b))


def test_a_pile_widens_the_ratio_and_a_smooth_table_does_not(rng):
    found = {}
    for piled in (0, 0.35):
        x, y = rents(rng, piled)
        fit = fitted(x, y, INCOMES, RENTS)
        found[piled] = fit.ratio.share_above(0.3)
        assert_holds(found[piled], (y > 0.3 * x).mean())
        assert_holds(fit.y_given(35_000, 39_000).median(), np.median(y[abs(x - 37_000) < 2000]))
    assert found[0].sd < found[0.35].sd / 2


def test_two_piles_that_give_one_table_are_both_allowed(rng):
    x, is_piled = np.exp(rng.normal(10.9, 0.7, POPULATION)), rng.random(POPULATION) < 0.4
    others = rng.beta(3, 3, POPULATION)
    fit = fitted(x, x * np.where(is_piled, 0.999, others), INCOMES, INCOMES)
    for truth in (0, 0.4):
        assert_holds(fit.ratio.share_above(1), truth)


def test_a_step_is_allowed_and_the_cells_keep_their_counts(rng):
    x = rng.uniform(40, 85, POPULATION)
    y = np.exp(np.where(x < 65, 10.8, 9.8) + rng.normal(0, 0.4, POPULATION))
    ages = [40, 45, 55, 65, 75, 85]
    fit = fitted(x, y, ages, INCOMES)
    assert_holds(fit.y_given(63, 65).median(), np.exp(10.8))
    assert_holds(fit.y_given(65, 67).median(), np.exp(9.8))
    cells, counts = fit.table_in(ages, INCOMES), fit.table.cross.counts.ravel()
    assert (cells["sd"] < 2 * np.sqrt(counts + 1)).all()
    assert (abs(cells["estimate"] - counts) < FAR * np.sqrt(counts + 1)).all()


def test_zeros_in_the_lowest_bin_are_allowed(rng):
    x = rng.uniform(18, 80, POPULATION)
    earns = rng.random(POPULATION) < 0.85 / (1 + np.exp((x - 64) / 3))
    y = earns * np.exp(rng.normal(10.7 - ((x - 48) / 30) ** 2, 0.7))
    fit = fitted(x, y, [18, 25, 35, 45, 55, 65, 80], INCOMES)
    assert_holds(fit.rank_correlation(), stats.spearmanr(x, y).statistic)


def test_a_cap_in_the_highest_bin_is_allowed(rng):
    x = np.exp(rng.normal(10.8, 0.8, POPULATION))
    y = np.minimum(0.062 * x * np.exp(rng.normal(0, 0.1, POPULATION)), 6200)
    fit = fitted(x, y, INCOMES, [0, 1500, 3000, 4500, 6500])
    assert_holds(fit.rank_correlation(), stats.spearmanr(x, y).statistic)


def test_a_close_relation_with_a_pile_on_it_is_not_taken_for_closer(rng):
    x = np.exp(rng.normal(10.7, 0.6, POPULATION))
    y = x * np.exp((rng.random(POPULATION) > 0.35) * rng.normal(0.04, 0.15, POPULATION))
    fit = fitted(x, y, INCOMES, INCOMES)
    assert_holds(fit.rank_correlation(), stats.spearmanr(x, y).statistic)


def test_a_range_beyond_the_last_few_answers_is_refused(rng):
    x, y = rents(rng, 0)
    fit = binstan.joint(tabulated(x[:200], y[:200], INCOMES, RENTS), **OPTIONS)
    with pytest.raises(binstan.InputError, match="hardly any values from 0 to 3000"):
        fit.y_given(0, 3000).mean()  # one in 800
    assert_holds(fit.y_given(0, 15_000).mean(), y[x < 15_000].mean())


def test_a_net_worth_keeps_the_long_tail_of_money(rng):
    is_in_debt = rng.random(POPULATION) < 0.12
    worth = np.where(is_in_debt, *(rng.lognormal([[9.3], [11.4]], [[1], [1.6]], (2, POPULATION))))
    worth[is_in_debt] *= -1
    edges = [-np.inf, 0, 10_000, 50_000, 100_000, 250_000, 500_000, np.inf]
    counts = np.histogram(worth[:N], edges)[0]
    mean = binstan.fit(binstan.Table.from_edges(edges, counts, variable="Net worth")).mean()
    assert mean.lower < worth.mean() < mean.upper
