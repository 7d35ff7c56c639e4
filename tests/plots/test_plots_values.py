"""What is drawn, against SciPy and closed forms."""

import numpy as np
import pandas as pd
import pytest
from claims import COUNTS, EDGES
from hypothesis import given, settings
from hypothesis import strategies as st
from plot_samples import INF, VISITS, WINGS, sample, survey
from scipy import optimize, special, stats

import binstan
from binstan import InputError, Table, plots
from binstan.plots.bars import Bars
from binstan.plots.unpooled import Pooling
from binstan.tables.bins import Bins, Limit


def areas(ax):
    to_axis = ax.xaxis.get_transform().transform
    bars = sorted(ax.patches, key=lambda bar: bar.get_x())
    ends = np.array([to_axis(np.array([b.get_x(), b.get_x() + b.get_width()])) for b in bars])
    return bars, np.diff(ends)[:, 0] * [bar.get_height() for bar in bars]


def words(figure):
    titles = [ax.get_title("left") for ax in figure.axes]
    return " ".join([*titles, *(t.get_text() for g in figure.legends for t in g.texts)])


@pytest.mark.parametrize("log", [True, False])
def test_each_bars_area_is_its_share(log):
    [ax] = sample("claims").plot(log=log).axes
    bars, found = areas(ax)
    assert found == pytest.approx(COUNTS / COUNTS.sum())
    assert [bool(bar.get_hatch()) for bar in bars] == [log, *[False] * 7, True]
    assert ax.get_xlabel().startswith(r"Claim size (\$)")


@pytest.mark.parametrize(
    ("name", "scale"),
    [("claims", "log"), ("15 decades", "log"), ("100 bins", "linear"), ("counts", "linear")],
)
def test_the_axis_suits_the_table(name, scale):
    assert sample(name).plot().axes[0].get_xscale() == scale


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 40), st.sampled_from([0, 1, 3, 500, INF]), st.integers(1, 99)),
        min_size=1,
        max_size=8,
    ),
    unit=st.sampled_from([1e-6, 1, 1e7]),
    discrete=st.booleans(),
    log=st.sampled_from([None, False]),
)
def test_the_bars_of_any_table_have_area_one(rows, unit, discrete, log):
    lower, width, counts = np.array(rows, float).T
    unit = 1 if discrete else unit
    lower, upper = lower * unit, (lower + width) * unit
    table = Table(lower, upper, counts, ("",) * len(rows), first=lower, last=upper)
    bins = Bins.of(table, discrete, Limit(0 if discrete else -INF, ""), Limit(INF, "")).pooled()
    bars = Bars.of(table, bins, None, log)
    edges, heights, _ = bars.heights(bins.counts / bins.n)
    assert heights @ np.diff(bars.scale.position(edges)) == pytest.approx(1)


def test_the_curve_is_the_familys_density():
    fit = sample("mle")
    x, y = fit.plot().axes[0].lines[-1].get_data()
    mu, sigma = fit.summary().estimate[["mu", "sigma"]]
    assert y == pytest.approx(stats.norm.pdf(x, mu, sigma), rel=1e-3)


def test_counts_have_a_bar_and_a_point_for_each_whole_number():
    fit = sample("counts")
    [ax] = fit.plot().axes
    heights = [bar.get_height() for bar in areas(ax)[0]]
    assert heights[:5] == pytest.approx([0.4, 0.175, 0.175, 0.075, 0.075])
    x, y = ax.lines[-1].get_data()
    assert y == pytest.approx(stats.poisson.pmf(x, fit.mean().estimate), abs=0.004)


def test_a_pile_is_a_pin_and_not_a_bar():
    [ax] = sample("pile").plot().axes
    assert areas(ax)[1].sum() == pytest.approx(1 - 60 / 490)
    assert [text.get_text().strip() for text in ax.texts] == [
        "12% at exactly 0",
        sample("pile").title,
    ]


def test_update_matches_the_conjugate_formulas():
    prior, likelihood, posterior = (
        c.get_data() for c in sample("wings").plot("update").axes[0].lines
    )
    mean, precision = np.mean(WINGS), len(WINGS) / 1.33**2

    def bell(x, center, precision):
        return np.exp(-precision * (x - center) ** 2 / 2)

    assert prior[1] == pytest.approx(bell(prior[0], 19.5, 1), abs=1e-3)
    assert likelihood[1] == pytest.approx(bell(likelihood[0], mean, precision), abs=5e-3)
    center = (precision * mean + 19.5) / (precision + 1)
    assert posterior[1] == pytest.approx(bell(posterior[0], center, precision + 1), abs=0.1)


@pytest.mark.parametrize("name", ["claims", "conflict"])
def test_the_likelihood_is_integrated_over_the_other_parameter(name):
    """Also where the prior has dragged the posterior far from the likelihood."""
    fit = sample(name)
    mu, drawn = fit.plot("update", quantity="mu").axes[0].lines[1].get_data()
    sigma = np.linspace(1.4, 3.2, 200)[:, None, None]
    with np.errstate(divide="ignore"):
        log_p = np.log(np.diff(special.ndtr((np.log(EDGES) - mu[:, None]) / sigma)))
    location, scale = fit.model.priors["sigma"].arguments
    log_prior = stats.lognorm.logpdf(sigma[:, 0], scale, scale=np.exp(location))
    exact = special.logsumexp(log_p @ COUNTS + log_prior, axis=0)
    assert drawn == pytest.approx(np.exp(exact - exact.max()), abs=0.01)
    assert mu[drawn.argmax()] == pytest.approx(5.2759, abs=0.01)


def test_the_predictive_is_wider_than_any_one_draw():
    x, y = sample("wings").plot("predictive").axes[0].lines[-1].get_data()
    precision = len(WINGS) / 1.33**2 + 1
    center = ((precision - 1) * np.mean(WINGS) + 19.5) / precision
    assert y == pytest.approx(stats.norm.pdf(x, center, np.hypot(1.33, precision**-0.5)), abs=0.006)


def test_lorenz_curve_of_the_lognormal():
    fit = sample("claims")
    x, y = fit.plot("lorenz").axes[0].lines[-1].get_data()
    sigma = fit.summary().estimate["sigma"]
    assert y == pytest.approx(special.ndtr(special.ndtri(x) - sigma), abs=0.005)


def test_a_posterior_shows_its_interval_and_its_infinite_share():
    fit = sample("claims")
    _, interval, point = fit.plot("posterior", quantity="median").axes[0].lines
    median = fit.median()
    assert [*interval.get_xdata(), *point.get_xdata()] == [
        median.lower,
        median.upper,
        float(median),
    ]
    fit = sample("partly infinite")
    share = np.isinf(fit.mean().draws).mean()
    assert 0.1 < share < 0.9
    assert f"infinite in {share:.0%} of draws" in words(fit.plot("posterior", quantity="mean"))
    assert "infinite in every draw" in words(sample("infinite").plot("posterior", quantity="mean"))


def test_the_check_marks_counts_outside_the_band():
    fit = sample("conflict")
    figure, frame = fit.plot("check"), fit.check().to_frame()
    outside = frame.observed[~frame.observed.between(frame.lower - 0.5, frame.upper + 0.5)]
    assert len(outside) and list(figure.axes[0].lines[1].get_ydata()) == list(outside)
    assert "does not fit the table (p < 0.001)" in words(figure)


def test_overlay():
    fits = {"_weak": sample("claims"), "$4 to $5": sample("conflict")}
    peaks = [c.get_xdata()[c.get_ydata().argmax()] for c in plots.overlay(fits, "mu").axes[0].lines]
    assert peaks == pytest.approx([f.summary().estimate["mu"] for f in fits.values()], abs=0.03)
    assert r"_weak \$4 to \$5" in words(plots.overlay(fits))
    with pytest.raises(InputError, match="share no axis"):
        plots.overlay({"a": sample("claims"), "b": sample("counts")})
    with pytest.raises(InputError, match="with their labels"):
        plots.overlay(list(fits.values()))


def test_autocorrelation_before_and_after_thinning():
    walks = {
        f"every {thin}": binstan.random_walk_metropolis(lambda x: -x * x / 2, {"x": 0.0}, thin=thin)
        for thin in (1, 10)
    }
    _, *lines = plots.autocorrelation(walks, lags=5).axes[0].lines
    for line, walk in zip(lines, walks.values(), strict=True):
        x = walk["posterior"]["x"].to_numpy()[0]
        assert line.get_ydata()[1] == pytest.approx(np.corrcoef(x[:-1], x[1:])[0, 1], abs=0.01)
    assert [ax.get_title("left") for ax in plots.trace(walks).axes] == ["every 1: x", "every 10: x"]


def test_unpooled_estimates_are_each_groups_own_maximum():
    fit = sample("many groups")
    found, level = Pooling.of(fit, "sd[region]"), fit.default_estimates[0].draws.mean()
    assert fit.default_estimates[0].quantity == "b[Intercept]"
    *groups, _ = (rows for _, rows in survey(45, 450).groupby("region"))
    for rows, (low, peak, high) in zip(groups, found.unpooled, strict=False):
        first, last = np.array([VISITS[label] for label in rows["visits"]]).T

        def deviance(u, first=first, last=last):
            rate = np.exp(level + u)
            return (
                -2 * np.log(stats.poisson.sf(first - 1, rate) - stats.poisson.sf(last, rate)).sum()
            )

        best = optimize.minimize_scalar(deviance, bounds=(-3, 2))
        assert peak == pytest.approx(best.x, abs=1e-4)
        assert [deviance(low), deviance(high)] == pytest.approx([best.fun + 3.8415] * 2, abs=1e-3)
    assert found.unpooled[-1, 1] == INF and np.isfinite(found.pooled).all()
    assert found.pooled[:-1, 1].std() < found.unpooled[:-1, 1].std()


def test_the_effect_curve_has_the_coefficients_slope():
    fit = sample("regression")
    age, mean = fit.plot("effect", covariate="age").axes[0].lines[0].get_data()
    b = fit.summary().loc["b[age]"]
    assert np.polyfit(age, np.log(mean), 1)[0] == pytest.approx(b.estimate, abs=b.sd / 4)
    [ax] = fit.plot("effect", covariate="region", quantity="sd").axes
    groups = fit.groups()
    assert list(ax.lines[0].get_xdata()) == list(groups.estimate[groups.quantity == "sd"])


def test_ranking_shows_each_models_distance_from_the_best():
    comparison = sample("comparison")
    behind, means, _ = comparison.plot().axes
    assert list(behind.lines[0].get_xdata()) == list(comparison.summary().elpd_diff)
    assert [text.get_text() for text in means.texts] == ["∞ in 100% of draws"]


def test_a_row_of_zero_dollars_is_a_pin_beside_the_bars():
    table = pd.DataFrame({"bin": ["$0", "$1-$99", "$100-$499", "$500+"], "count": [60, 10, 20, 10]})
    ax = binstan.fit(table, method="importance").plot().axes[0]
    assert "60% at exactly 0" in ax.texts[0].get_text()
    assert sum(bar.get_width() * bar.get_height() for bar in ax.patches) == pytest.approx(0.4)
