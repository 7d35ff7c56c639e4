"""The laws on two-way tables. scripts/benchmarks/two_way.py measures their calibration."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import binstan

OPTIONS = {"x": "x_lower,x_upper", "y": "y_lower,y_upper", "continuous": True}
FAR = stats.norm.ppf(0.9995)


def tabulated(x, y, x_edges, y_edges):
    counts = np.histogram2d(x, y, [x_edges, y_edges])[0].ravel()
    cells = [(*a, *b) for a in pairwise(x_edges) for b in pairwise(y_edges)]
    columns = ["x_lower", "x_upper", "y_lower", "y_upper"]
    return pd.DataFrame(cells, columns=columns).assign(count=counts)


def random_table(seed, n, bins=None):
    """Of a lognormal and a gamma value under a Gaussian copula; and their rank correlation."""
    rng = np.random.default_rng(seed)
    rho, laws = rng.uniform(-0.9, 0.9), [stats.lognorm(rng.uniform(0.3, 0.9)), stats.gamma(3)]
    levels = stats.norm.cdf(rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], n).T)
    values = [law.ppf(p) for law, p in zip(laws, levels, strict=True)]
    inner = (law.ppf(np.linspace(0.1, 0.9, bins or rng.integers(3, 8))).round(3) for law in laws)
    return tabulated(*values, *([0, *x, np.inf] for x in inner)), 6 / np.pi * np.arcsin(rho / 2)


def assert_same(first, second):
    """The medians of two runs of 1,700 effective draws differ by about 0.045 sd."""
    assert abs(first.estimate - second.estimate) < 0.045 * FAR * first.sd
    assert second.sd == pytest.approx(first.sd, rel=0.2)


@pytest.mark.parametrize("seed", range(4))
def test_units_order_seed_and_turning_the_table_change_nothing(seed):
    table, _ = random_table(seed, 300 * 4**seed)
    fit = binstan.joint(table, draws=2400, **OPTIONS)
    turned = OPTIONS | {"x": OPTIONS["y"], "y": OPTIONS["x"], "scale_x": 1000, "seed": 2}
    other = binstan.joint(table.sample(frac=1, random_state=seed), draws=2400, **turned)
    assert_same(fit.rank_correlation(), other.rank_correlation())
    assert_same(fit.x.median(), other.y.median())
    assert fit.status == other.status == "ok"


@pytest.mark.parametrize("seed", range(4))
def test_much_data_in_fine_bins_gives_the_truth_and_the_tables_own_cells(seed):
    table, truth = random_table(seed, 200_000, bins=10)
    fit = binstan.joint(table, **OPTIONS)
    found = fit.rank_correlation()
    assert abs(found.estimate - truth) < FAR * found.sd < 0.02
    assert -1 <= fit.correlation().lower < fit.correlation().upper <= 1
    cells = fit.table_in(*([*np.unique(table[f"{x}_lower"]), np.inf] for x in "xy"))
    counts = table["count"].to_numpy()
    assert (abs(cells["estimate"] - counts) < stats.norm.isf(1e-6) * np.sqrt(counts + 1)).all()


@pytest.mark.parametrize("rho", [0.99, -0.99])
def test_a_very_close_relation_is_not_weakened(rho):
    x, y = np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], 5000).T
    edges = [-np.inf, -1.5, -0.5, 0.5, 1.5, np.inf]
    fit = binstan.joint(tabulated(x, y, edges, edges), **OPTIONS)
    found = fit.rank_correlation()
    truth = 6 / np.pi * np.arcsin(rho / 2)
    assert abs(found.estimate - truth) < min(FAR * found.sd, 0.004)
    assert found.sd < (1 - abs(truth)) / 2  # the bins hide the shape of so narrow a spread
    assert abs(fit.correlation().draws).max() > abs(rho)


def test_a_ratio_of_counts_keeps_its_ties_and_leaves_out_an_x_of_zero():
    rng = np.random.default_rng(0)
    x, y = (rng.poisson(0.8, 5000) + rng.poisson(0.7, (2, 5000))).clip(0, 6)
    rows = pd.DataFrame({"x": x, "y": y}).astype(str).replace("6", "6+")
    fit = binstan.joint(rows.value_counts().reset_index(), x="x", y="y", discrete=True)
    for found, truth in [
        (fit.ratio.share_above(1), (y > x)[x > 0].mean()),
        (fit.ratio.share_below(1), (y < x)[x > 0].mean()),
        (fit.ratio.share_above(0.5), (2 * y > x)[x > 0].mean()),
    ]:
        assert abs(found.estimate - truth) < FAR * found.sd < 0.05
    assert "whose x is not zero" in str(fit)
    with pytest.raises(binstan.InputError, match="reversed"):
        fit.y_given(2, 1)
    for x, words in [
        (-1, "hardly any values"),
        (0.5, "No values lie"),
        (1000, "hardly any values"),
    ]:
        with pytest.raises(binstan.InputError, match=f"{words} at {x}"):
            fit.y_given(x).mean()
    assert list(fit.table_in([0, 1, 3], [0, 2, np.inf]).index[-1]) == ["1 to 2", "2 or more"]


TURNING = {
    "a U": lambda x, noise: x**2 + 0.5 * noise,
    "a hump": lambda x, noise: np.exp(-0.4 * (x - 0.3) ** 2 + 0.5 * noise),
    "a wave": lambda x, noise: np.sin(2 * x) + 0.6 * noise,
}


@pytest.mark.parametrize("method", [None, "laplace"])
@pytest.mark.parametrize("relation", TURNING.values(), ids=TURNING)
def test_a_relation_that_turns_is_followed_inside_the_bins(relation, method):
    x, noise = np.random.default_rng(0).standard_normal((2, 1_000_000))
    y = relation(x, noise)
    y_edges = [-np.inf, *np.quantile(y, np.arange(1, 6) / 6).round(2), np.inf]
    table = tabulated(x[:5000], y[:5000], [-np.inf, -1.5, -0.5, 0, 0.5, 1.5, np.inf], y_edges)
    fit = binstan.joint(table, method=method, **OPTIONS)
    assert fit.status == "ok"
    for low, high in [(-1.5, -1.3), (-0.7, -0.5), (0.5, 0.7), (1.3, 1.5)]:
        found = fit.y_given(low, high).median()
        error = abs(found.estimate - np.median(y[(low < x) & (x < high)]))
        assert error < FAR * found.sd
        assert error < y.std() / 4 and found.sd < y.std()  # the interval allows for steps too
