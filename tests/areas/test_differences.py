"""Arithmetic on estimates, `diff`, and what a batch writes for maps."""

import io
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import binstan
from binstan import Estimate, InputError, Table
from binstan.changes.areas import is_one_area
from binstan.changes.pairs import Pair

DATA = Path(__file__).parents[2] / "scripts" / "data"
YEARS = DATA / "incomes_2022.csv", DATA / "incomes_2023.csv"
QUICK = ["--family", "dagum", "--method", "importance"]


def lognormal(median, edges=(0, 10, 20, 40, 80, np.inf), n=5000, **options):
    counts = n * np.diff(stats.lognorm.cdf(edges, 0.8, scale=median))
    table = Table.from_edges(edges, counts.round())
    return binstan.fit(table, "lognormal", method="importance", **options)


@pytest.fixture(scope="module")
def fit():
    return lognormal(25)


@settings(max_examples=10)
@given(st.integers(2000, 5000), st.integers(2000, 5000))
def test_fits_that_shared_their_random_numbers_are_independent(size, other_size):
    """As runs saved by 0.1.0 did."""
    noise = np.random.default_rng(1).normal(size=(1, 5000))
    a = Estimate.of("a", 10 + 3 * noise[:, :size], 0.9, source="a")
    b = Estimate.of("b", 15 + 4 * noise[:, :other_size], 0.9, source="b")
    assert (b - a).sd == pytest.approx(5, rel=0.06)
    assert (b > a) == pytest.approx(stats.norm.cdf(1), abs=0.03)
    assert ((b - a) + a - b).sd < 1e-12  # each fit's draws stay its own
    assert (a - a).sd == 0


def test_estimates_of_one_fit_keep_their_dependence(fit):
    ratio = fit.quantile(0.9) / fit.quantile(0.1)
    sigma = fit.draws["theta"][:, 1]
    assert ratio.draws.ravel() == pytest.approx(np.exp(2 * stats.norm.ppf(0.9) * sigma))
    assert fit.quantile_ratio(0.9, 0.1).estimate == ratio.estimate
    assert (fit.mean() > fit.median(), fit.mean() <= 0) == (1, 0)
    assert (1 - np.float64(2) * -fit.median()).upper == pytest.approx(1 + 2 * fit.median().upper)
    assert (pickle.loads(pickle.dumps(fit.mean())) - fit.mean()).sd == 0
    with pytest.raises(TypeError, match="probability"):
        bool(fit.median() > 25)


def test_a_threshold_that_follows_the_fit(fit):
    sigma = fit.draws["theta"][:, 1]
    z = np.log(0.6) / sigma
    gap = stats.norm.cdf(z) - np.exp(sigma**2 / 2) / 0.6 * stats.norm.cdf(z - sigma)
    for line in ("0.6*median", 0.6 * fit.median()):
        assert fit.share_below(line).draws.ravel() == pytest.approx(stats.norm.cdf(z))
        assert fit.poverty_gap(line).draws.ravel() == pytest.approx(gap)
    # The line of another, equal population adds its own error.
    assert fit.share_below(lognormal(25, seed=2).median()).sd == pytest.approx(
        np.sqrt(2) * fit.share_below(25).sd, rel=0.1
    )
    with pytest.raises(InputError, match=r"0\.6\*median"):
        fit.share_below("0.6*mode")


def test_a_difference_of_fits_with_other_bins_and_prices(fit, tmp_path):
    later = lognormal(55, (0, 30, 50, 100, 200, np.inf), draws=1000)
    saved = fit.save(tmp_path / "first")
    assert (binstan.load(saved).median() - fit.median()).sd == 0
    changes = binstan.diff(saved, later, scale_first=2, share_below=50, rebin=[0, 50])
    found = changes.summary()
    sd = np.hypot(2 * fit.median().sd, later.median().sd)
    assert found.loc["median", ["estimate", "sd"]].tolist() == pytest.approx([5, sd], rel=0.07)
    assert found.estimate["median_ratio"] == pytest.approx(1.1, abs=0.003)
    fall = stats.lognorm.cdf(50, 0.8, scale=55) - 0.5
    assert found.estimate[["share_below_50", "count_0_50"]].tolist() == pytest.approx(
        [fall, 5000 * fall], rel=0.05
    )
    assert found.prob_rise["median"] > 0.99 and 0.3 < found.prob_rise["gini"] < 0.7
    assert changes.plot().axes[0].lines[-1].get_ydata() == pytest.approx(10, abs=0.6)
    assert binstan.diff(fit, fit).summary().sd["mean"] == pytest.approx(
        2**0.5 * fit.mean().sd, rel=0.1
    )
    with pytest.raises(InputError, match="fitted already"):
        binstan.diff(fit, later, family="gamma")


def test_the_command_matches_files_and_batches_by_key(tmp_path):
    done = run("diff", *YEARS, "--scale-first", 1.04, *QUICK, "--format", "csv", "--out", tmp_path)
    assert done.status == 0 and "Only in the second (1): 0500000US99013" in done.err
    found = pd.read_csv(io.StringIO(done.out))
    assert found.group.nunique() == 6 and (tmp_path / "changes.csv").read_text() == done.out
    assert found.quantity[:4].tolist() == ["mean", "mean_ratio", "median", "median_ratio"]

    binstan.batch(YEARS[0], tmp_path / "batch", family="dagum", scale=1.04, workers=1)
    other = binstan.diff(tmp_path / "batch", YEARS[1], family="dagum").to_frame()
    assert (abs(other.estimate - found.estimate) < 0.2 * found.sd).all()


def test_a_batch_for_a_map(tmp_path):
    frame = pd.read_csv(YEARS[0]).head(3).assign(line=[15_000, 30_000, None])
    frame["NAME"] = ["=Alder", "Birch", "Cedar"]
    asked = {"share_below": ["line", 30_000, "0.6*median"], "quantile_ratio": "0.9:0.1"}
    summary = binstan.batch(frame, tmp_path, family="dagum", workers=1, **asked)
    wide = pd.read_csv(tmp_path / "wide.csv").set_index("key")
    assert wide["name"].tolist() == ["'=Alder", "Birch", "Cedar"]
    assert '"Birch"' in (tmp_path / "report.html").read_text()
    assert wide["status"].iloc[2] == "failed" and wide.iloc[2, 2:].isna().all()
    for row in summary[summary.status != "failed"].itertuples():
        names = [f"{row.quantity}_{x}" for x in ("estimate", "lower", "upper")]
        assert wide.loc[row.group, names].tolist() == pytest.approx(
            [row.estimate, row.lower, row.upper]
        )
    own, fixed = wide["share_below_line_estimate"], wide["share_below_30000_estimate"]
    assert own.iloc[0] < fixed.iloc[0] and own.iloc[1] == fixed.iloc[1]
    assert binstan.rerun(tmp_path, workers=1).identical


def test_many_pairs_run_on_workers_resume_and_get_a_report(tmp_path, monkeypatch):
    alone = binstan.diff(*YEARS, family="gamma").to_frame()
    on_workers = binstan.diff(*YEARS, family="gamma", workers=2, out=tmp_path).to_frame()
    assert on_workers.equals(alone)
    assert "change in the median" in (tmp_path / "changes.html").read_text()
    monkeypatch.setattr(Pair, "change", None)  # so a pair that is fitted again would fail
    assert binstan.diff(*YEARS, family="gamma", out=tmp_path).to_frame().equals(alone)
    with pytest.raises(InputError, match="No pair of tables"):
        binstan.diff(*YEARS, family="gamma", out=tmp_path, scale_first=2)


def test_a_price_index_that_would_adjust_neither_side_is_refused(tmp_path):
    (tmp_path / "cpi.csv").write_text("year,index\n2014,80\n2018,100\n")
    years = (pd.DataFrame({"year": [year], "$0-$9": 4, "$10+": 6}) for year in (2014, 2018))
    with pytest.raises(InputError, match="scale_first"):
        binstan.diff(*years, scale=tmp_path / "cpi.csv")


@pytest.mark.parametrize(
    ("keys", "files", "is_rescaled", "expected"),
    [
        (("", ""), ("incomes_2017.csv", "incomes_2018.csv"), False, True),
        (("", ""), ("2017/incomes.csv", "2018/incomes.csv"), False, True),
        (("", ""), ("wave1.csv", "Wave2.csv"), False, True),
        (("", ""), ("", ""), True, True),
        (("39", "0400000US39"), ("", ""), False, True),
        (("Ohio / 2017", "Ohio / 2018"), ("all.csv", "all.csv"), False, True),
        (("Ohio", "Ohio"), ("download 2017.csv", "acs2018.csv"), False, True),
        (("", ""), ("", ""), False, False),
        (("", ""), ("ohio_2017.csv", "texas_2018.csv"), True, False),
        (("", ""), ("state_39.csv", "state_48.csv"), False, False),
        (("Ohio", "Texas"), ("2017.csv", "2018.csv"), True, False),
        (("Ohio", "Ohio"), ("men.csv", "women.csv"), False, False),
        (("Ohio", "Ohio"), ("men_2021.csv", "women_2022.csv"), False, False),
        (("Ohio", "Ohio"), ("B19001A-2017.csv", "B19001B-2017.csv"), False, False),
    ],
)
def test_names_say_whether_a_pair_is_one_area_at_two_times(keys, files, is_rescaled, expected):
    assert is_one_area(keys, files, is_rescaled) is expected


def test_a_change_says_what_it_assumes_of_the_open_bin():
    """The counts are the same, so they cannot show that the excess over 200 grew by half."""
    law, edges = stats.lognorm(0.8, scale=60), np.array([0, 10, 25, 50, 75, 100, 200, np.inf])
    counts = np.round(1e5 * np.diff(law.cdf(edges)))
    first, second = (Table.from_edges(edges, counts + k) for k in range(2))
    excess = law.expect(lambda x: x - 200, lb=200)
    same, apart = (
        binstan.diff(first, second, areas=x).to_frame().set_index("quantity")
        for x in ("same", None)
    )
    assert apart.lower["mean"] < excess / 2 < apart.upper["mean"]
    assert "free to differ" in apart.message["mean"] and "one shape" in same.message["mean"]
    assert same.upper["mean"] < apart.upper["mean"] / 2
    assert same.open_bin["mean"] == pytest.approx(excess / law.mean(), rel=0.3)
    assert same.open_bin["median"] == 0 and same.message["median"] == ""

    coarser = Table.from_edges(np.delete(edges, 1), [counts[:2].sum(), *counts[2:]])
    unshared = binstan.diff(first, coarser, areas="same").to_frame().set_index("quantity")
    assert "only with the same bins" in unshared.message["mean"]


@pytest.mark.parametrize("sides", ["files", "fits", "a batch's draws"])
def test_rerun_and_report_take_a_folder_of_changes(fit, tmp_path, sides):
    folder, (first, second) = tmp_path / "changes", (shutil.copy(x, tmp_path) for x in YEARS)
    if sides == "fits":
        binstan.diff(fit.save(tmp_path / "fit"), lognormal(55), quantile=0.9).save(folder)
    elif sides == "files":
        binstan.diff(first, second, scale_first=1.04, out=folder)
    else:
        binstan.batch(first, tmp_path / "batch", family="gamma", save_draws=True, workers=1)
        binstan.diff(tmp_path / "batch", second, family="gamma", out=folder)
    Path(second).write_text("changed")
    done = run("rerun", folder)
    assert done.status == 0 and "Results: identical" in done.out
    assert ("has changed since" in done.out) == (sides != "fits")
    assert run("report", folder, "--out", tmp_path / "again.html").status == 0
    assert (tmp_path / "again.html").read_text() == (folder / "changes.html").read_text()

    table = folder / "changes.csv"
    table.write_text(table.read_text().replace(",ok,", ",misfit,", 1))
    assert not binstan.rerun(folder).identical
