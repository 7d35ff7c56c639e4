"""The default model."""

from itertools import pairwise

import numpy as np
import pytest
from claims import CLAIMS, COUNTS, EDGES
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import binstan
from binstan import InputError, Table

INF = np.inf
BRACKETS = 1000 * np.array([0, 10, 25, 50, 75, 100, 150, 200, INF])
SHARES = np.array([0.07, 0.15, 0.23, 0.18, 0.12, 0.14, 0.05, 0.06])


def quick(table, family=None, **options):
    return binstan.fit(table, family, method="importance", **options)


def incomes(n, **options):
    return Table.from_edges(BRACKETS, np.round(n * SHARES), **options)


@pytest.mark.parametrize("method", ["nuts", "importance"])
def test_the_posterior_and_evidence_equal_a_dirichlet_multinomial_by_quadrature(method):
    priors = {"mu": "normal(10, 2)", "kappa": "lognormal(5, 2)"}
    table = incomes(2000)
    fit = binstan.fit(
        table, "lognormal", flexible=True, fix={"sigma": 1}, priors=priors, method=method
    )
    grids = np.linspace(9.3, 12.5, 321), np.linspace(0, 12, 241)
    mu, log_kappa = np.meshgrid(*grids, indexing="ij")
    shares = np.diff(stats.lognorm.cdf(BRACKETS, 1, scale=np.exp(mu)[..., None]))
    counts = table.counts.astype(int)
    log_p = stats.dirichlet_multinomial.logpmf(counts, np.exp(log_kappa)[..., None] * shares, 2000)
    log_p += stats.norm.logpdf(mu, 10, 2) + stats.norm.logpdf(log_kappa, 5, 2)
    weights, posterior = special.softmax(log_p), fit.idata["posterior"]
    for exact, drawn in [(mu, posterior["mu"]), (log_kappa, np.log(posterior["kappa"]))]:
        mean = (weights * exact).sum()
        sd = np.sqrt((weights * (exact - mean) ** 2).sum())
        assert float(drawn.mean()) == pytest.approx(mean, abs=0.1 * sd)
        assert float(drawn.std()) == pytest.approx(sd, rel=0.1)
    constant = special.gammaln(2001) - special.gammaln(counts + 1).sum()
    evidence = special.logsumexp(log_p) + np.log(0.01 * 0.05) - constant
    assert fit.run.figures["log_evidence"] == pytest.approx(evidence, abs=0.05)


def test_a_huge_table_fixes_its_shares_but_not_its_median():
    fit = binstan.fit(incomes(1e8))
    assert fit.status == "ok" and fit.title.startswith("Flexible model on")
    assert fit.share_below(50_000).estimate == pytest.approx(SHARES[:3].sum(), abs=2e-4)
    assert fit.median().sd > 100 and fit.mean().sd > 500
    assert quick(incomes(1e8), "lognormal").median().sd < 10


@settings(max_examples=25)
@given(
    widths=st.lists(st.floats(0.5, 20), min_size=4, max_size=10),
    start=st.sampled_from([-30.0, 0.0, 18.0]),
    scale=st.sampled_from([1e-5, 1.0, 1e6]),
    seed=st.integers(0, 1000),
)
def test_every_draw_keeps_within_any_closed_table(widths, start, scale, seed):
    edges = scale * (start + np.append(0, np.cumsum(widths)))
    counts = np.random.default_rng(seed).integers(1, 10, len(widths)) * 10**6
    fit = quick(Table.from_edges(edges, counts), continuous=True)
    slack, means = 1e-3 * np.ptp(edges), fit.mean().draws
    assert fit.status == "ok"
    assert means.min() > np.average(edges[:-1], weights=counts) - slack
    assert means.max() < np.average(edges[1:], weights=counts) + slack
    assert fit.rebin(edges)["estimate"].to_numpy() == pytest.approx(counts, rel=0.01)


@pytest.mark.parametrize("options", [{}, {"truncate_above": 4e5}])
def test_quantities_equal_integrals_of_the_quantile_function(options):
    fit = quick(incomes(5000), "lognormal", flexible=True, **options)
    draws = fit.posterior.thinned(5).distributions
    z = np.linspace(-6, 7, 6001)
    p, values = special.ndtr(z), draws.each(lambda d: d.quantile(special.ndtr(z)))

    def average(terms):
        return integrate.trapezoid(terms * stats.norm.pdf(z), z)[:, None]

    mean = average(values)
    expected = [
        (lambda d: d.mean, mean),
        (lambda d: d.sd(), np.sqrt(average((values - mean) ** 2))),
        (lambda d: d.gini(), average(values * (2 * p - 1)) / mean),
        (lambda d: d.theil(), average(special.xlogy(values / mean, values / mean))),
        (lambda d: d.layer(6e4, 3e5), average(values.clip(6e4, 3e5) - 6e4)),
        (lambda d: d.top_share(0.5), average(values * np.heaviside(z, 0.5)) / mean),
    ]
    for quantity, integral in expected:
        assert draws.each(quantity) == pytest.approx(integral, rel=1e-3)


@pytest.mark.parametrize(("mu", "sigma"), [(174, 6), (1975, 28)])
def test_an_open_bottom_bin_far_from_zero_stays_near_its_edge(mu, sigma):
    edges = mu + sigma * np.array([-INF, -1.3, -0.5, 0.2, 0.9, INF])
    counts = np.round(1e4 * np.diff(stats.norm.cdf(edges, mu, sigma)))
    fit = quick(Table.from_edges(edges, counts))
    assert fit.mean().estimate == pytest.approx(mu, abs=0.05 * sigma)
    assert fit.sd().estimate == pytest.approx(sigma, rel=0.15)


def test_a_light_tailed_base_is_used_only_where_it_fits():
    counts = np.round(1e5 * np.diff(stats.gamma.cdf(BRACKETS, 2, scale=35_000)))
    assert quick(Table.from_edges(BRACKETS, counts)).families["gamma"] > 0.9
    counts[3] += 700
    assert "gamma" not in quick(Table.from_edges(BRACKETS, counts)).families


def test_two_humps_and_piles_are_reproduced():
    humps = Table.from_edges(np.arange(0, 90, 10), [50, 900, 300, 40, 30, 500, 800, 60])
    piles = Table.from_bounds([0, 0, 10, 20, 40], [0, 10, 20, 40, INF], [900, 100, 120, 130, 80])
    for table in (humps, piles):
        check = quick(table, continuous=True).check().to_frame()
        assert (abs(check["expected"] - check["observed"]) <= 1 + np.sqrt(check["observed"])).all()


def test_piles_of_counts_are_reproduced(shared):
    fit = binstan.fit(shared / "tables" / "yrbs_texting.csv", ignore="did not drive", group="male")
    shares = fit.table.counts / fit.table.counts.sum()
    assert "taken as counts" in str(fit) and fit.status == "ok"
    assert fit.share_below(1).estimate == pytest.approx(shares[0], abs=0.005)
    assert fit.share_above(29).estimate == pytest.approx(shares[-1], abs=0.005)
    assert (fit.predict() == np.round(fit.predict())).all()


def test_a_median_in_the_open_bin_is_named(shared):
    notes = quick(shared / "tables" / "gss_income.csv").notes
    assert any("open bin" in note and "median" in note for note in notes)


def test_counts_and_continuous_values_are_told_apart_and_can_be_overridden():
    table = Table.from_labels(["0", "1-2", "3-4", "5-9", "10+"], [40, 35, 15, 10, 4])
    assert quick(table).bins.discrete and not quick(table, continuous=True).bins.discrete
    assert not quick(CLAIMS).bins.discrete


def test_raw_values_get_an_average_of_families():
    values = np.random.default_rng(1).gamma(3, 10, 400)
    fit = quick(Table.from_values(values))
    assert fit.title.startswith("Average of families") and "average of families" in str(fit)
    assert fit.mean().estimate == pytest.approx(values.mean(), abs=0.5 * stats.sem(values))


def test_truncation_holds_in_every_draw():
    fit = quick(Table.from_edges(EDGES[4:], COUNTS[4:]), truncate_below=100)
    assert fit.predict().min() >= 100 and fit.status == "ok"


@pytest.mark.parametrize("se", [None, 500.0])
def test_a_known_mean_is_kept_and_narrows_the_gini(se):
    free, pinned = quick(incomes(1e5)), quick(incomes(1e5, mean=80_000, mean_se=se))
    assert pinned.mean().draws.mean() == pytest.approx(80_000, rel=1e-3)
    assert pinned.mean().sd == pytest.approx(se or 0, rel=0.1, abs=1)
    assert pinned.gini().sd < free.gini().sd / 2


def test_known_bin_means_are_kept():
    means = 1000 * np.array([4.5, 17.8, 37, 62, 86.5, 121, 171, 390])
    fit = quick(incomes(1e6, bin_means=means))
    found = [fit.mean_between(a, b).estimate for a, b in pairwise(BRACKETS)]
    assert found == pytest.approx(means, rel=1e-3)
    assert fit.mean().estimate == pytest.approx(means @ SHARES, rel=1e-3)


def test_an_impossible_mean_is_refused_and_one_slightly_off_fits():
    least = BRACKETS[:-1] @ SHARES
    with pytest.raises(InputError, match="impossible.*at least"):
        quick(incomes(5000, mean=0.8 * least))
    assert quick(incomes(5000, mean=0.995 * least)).mean().estimate == pytest.approx(
        least, rel=0.01
    )
    with pytest.raises(InputError, match="Add --flexible"):
        quick(incomes(5000, mean=80_000), "lognormal")
