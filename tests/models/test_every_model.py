"""What every model must do, whichever it is."""

import atexit
import shutil
import tempfile
from functools import cache, partial
from pathlib import Path

import arviz_plots
import arviz_stats
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from claims import CLAIMS
from plot_samples import survey
from scipy import integrate, special, stats

import binstan
from binstan import Table, engine
from binstan.models.choice import MODELS
from binstan.runs import saving

INF = np.inf
HUMPS = Table.from_edges([0, 8, 10, 12, 14, 16, 18, 21, INF], [7, 150, 140, 35, 70, 60, 35, 3])
ZEROS = Table.from_bounds([0, 0, 10, 20, 40], [0, 10, 20, 40, INF], [60, 100, 120, 130, 80])
VISITS = {"family": "poisson", "formula": "~ age + sex", "bins": "visits"}
OTHER_BINS = Table.from_edges([0, 40, 150, 400, 2000, INF], [170, 200, 160, 150, 90])
UNSETTLED = Table.from_labels(["0-9", "10-19", "20-39", "40-59", "60+"], [90, 210, 280, 90, 20])
RENTS = Path(__file__).parents[2] / "scripts/data/rent_by_income.csv"


@cache
def ejected_curve():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return binstan.eject("curve", Path(folder, "curve.stan"))


def average(**options):
    return binstan.compare(CLAIMS, ["lognormal", "loglogistic"], **options).average()


CASES = {
    "family": partial(binstan.fit, CLAIMS, "lognormal"),
    "hurdle": partial(binstan.fit, ZEROS, "gamma"),
    "mixture": partial(binstan.fit, HUMPS, "lognormal", components=2),
    "curve": partial(binstan.fit, CLAIMS),
    "curve with zeros": partial(binstan.fit, ZEROS, continuous=True, truncate_above=200),
    "edited curve": lambda **options: binstan.fit(CLAIMS, stan=ejected_curve(), **options),
    "custom": partial(binstan.fit, CLAIMS, stan=engine.STAN_DIR / "starters" / "lognormal.stan"),
    "regression": partial(binstan.fit, survey(5, 200), **VISITS),
    "average": average,
    "readings": partial(binstan.fit, UNSETTLED),
    "populations": partial(binstan.fit, CLAIMS + OTHER_BINS, "lognormal"),
    "joint": partial(binstan.joint, RENTS),
}
WITH_ONE_DISTRIBUTION = [name for name in CASES if name not in ("regression", "joint")]
# An average needs posteriors, and a two-way table its prior.
REFUSED = [("average", "map"), ("average", "mle"), ("joint", "mle")]


@cache
def fitted(name, method="importance"):
    return CASES[name](method=method)


def test_these_cases_hold_every_model():
    assert {fitted(name).model.name for name in CASES} == {model.name for model in MODELS}


def with_methods(*methods):
    return [(name, x) for name in CASES for x in methods if (name, x) not in REFUSED]


@pytest.mark.parametrize(("name", "method"), REFUSED)
def test_a_method_that_a_model_lacks_is_refused(name, method):
    with pytest.raises(binstan.InputError, match="method='mle'"):
        fitted(name, method)


@pytest.mark.parametrize(("name", "method"), with_methods("importance", "laplace", "map", "mle"))
def test_every_method_agrees_with_nuts(name, method):
    fit, reference = fitted(name, method), fitted(name, "nuts")
    found, expected = fit.summary(), reference.summary()
    spread = (expected["upper"] - expected["lower"]) / 4
    assert fit.run.method == method and fit.status == reference.status != "unconverged"
    allowed = 0.25 if method == "importance" else 1  # an optimum is not a median
    is_near = abs(found["estimate"] - expected["estimate"]) < allowed * spread
    if name in ("curve", "edited curve") and method in (
        "map",
        "mle",
    ):  # few draws have the optimum's whole tail
        is_near["sd"] = expected["lower"]["sd"] < found["estimate"]["sd"] < expected["upper"]["sd"]
    if (name, method) == ("readings", "map"):  # the optimum has no heap in the median's bin
        median, of_nuts = fit.median(), reference.median()
        is_near["median"] = abs(median.estimate - of_nuts.estimate) < of_nuts.sd
    assert is_near.all()


@pytest.mark.parametrize("name", CASES)
def test_the_same_seed_gives_the_same_draws(name):
    same, other = (CASES[name](method="importance", seed=s) for s in (1, 2))
    pd.testing.assert_frame_equal(same.summary(), fitted(name).summary(), check_exact=True)
    assert not other.summary().equals(same.summary())


@pytest.mark.parametrize("name", WITH_ONE_DISTRIBUTION)
def test_quantities_equal_integrals_of_the_quantile_function(name):
    fit = fitted(name)
    # The integrals end at z = 7.5, which is too soon for the sd of a heavy tail.
    rows = np.argsort(fit.sd().draws.ravel())[[50, 150, 250]]
    values = fit.distribution_of({key: draws[rows] for key, draws in fit.draws.items()})
    z = np.linspace(-6, 7.5, 27001)
    with np.errstate(all="ignore"):
        p, x = special.ndtr(z), values.quantile(special.ndtr(z))

        def average(terms):
            return integrate.trapezoid(terms * stats.norm.pdf(z), z)[:, None]

        mean = average(x)
        pairs = [
            (values.mean, mean),
            (values.gini(), average(x * (2 * p - 1)) / mean),
            (values.theil(), average(special.xlogy(x / mean, x / mean))),
            (values.layer(11, 30), average(x.clip(11, 30) - 11)),
            (values.top_share(0.5), average(x * np.heaviside(z, 0.5)) / mean),
            (values.share_below(13.0), average(x < 13)),
        ]
        for found, integral in pairs:
            assert found == pytest.approx(integral, rel=2e-3)
        assert values.sd() == pytest.approx(np.sqrt(average((x - mean) ** 2)), rel=1e-2)


@pytest.mark.parametrize("name", WITH_ONE_DISTRIBUTION)
def test_the_check_and_the_quantities_are_of_one_distribution(name):
    fit = fitted(name)
    check = fit.check()
    assert check.expected.sum() == pytest.approx(fit.table.counts.sum())
    over = 1 - fit.share_below(check.bins.lower[-1]).draws.mean()
    assert check.expected[-1] == pytest.approx(over * fit.table.counts.sum(), rel=0.02)
    listed = fit.quantile([0.6, 0.9])
    assert listed["estimate"].to_dict() == {f"q{p}": fit.quantile(p).estimate for p in (0.6, 0.9)}


@pytest.mark.parametrize("name", CASES)
def test_leave_one_out_is_just_under_the_fitted_density(name):
    fit = fitted(name, "nuts")
    log_lik = fit.idata["log_likelihood"]["counts"].sum("bin").to_numpy()
    # The gap counts effective parameters. A two-way table's bins are its cells.
    bins = fit.table.cross.counts.size if fit.table.cross else len(fit.table.counts)
    assert 0.2 < log_lik.mean() - fit.loo().elpd < bins


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CASES)
def test_arviz_takes_the_draws(name):
    idata = fitted(name, "nuts").idata
    assert np.isfinite(arviz_stats.loo(idata).elpd)
    for plot in (
        arviz_plots.plot_forest,
        arviz_plots.plot_ppc_dist,
        arviz_plots.plot_ppc_rootogram,
    ):
        assert plot(idata, backend="matplotlib").viz["figure"].item().axes
    plt.close("all")


@pytest.mark.parametrize(("name", "method"), with_methods("importance", "mle"))
def test_a_saved_fit_comes_back_whole(name, method, tmp_path):
    fit = fitted(name, method)
    loaded = binstan.load(saving.save(fit, tmp_path / "run", pictures=False))
    pd.testing.assert_frame_equal(loaded.to_frame(), fit.to_frame(), check_exact=True)
    assert str(loaded) == str(fit) and type(loaded) is type(fit)
    assert loaded.check().p_value == fit.check().p_value


@pytest.mark.parametrize("options", [{}, {"family": "lognormal"}])
def test_the_draws_of_two_tables_are_independent(options):
    first, second = (
        binstan.fit(
            Table.from_edges([0, 10, 20, 40, INF], counts, name="Ohio"),
            method="importance",
            **options,
        )
        for counts in ([300, 500, 400, 100], [301, 498, 402, 100])
    )
    assert abs(np.corrcoef(first.median().draws, second.median().draws)[0, 1]) < 0.12
