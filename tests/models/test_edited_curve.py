"""The ejected curve, with edits that users make."""

import re
import zipfile
from pathlib import Path

import cmdstanpy
import numpy as np
import pytest
from scipy import stats

import binstan
from binstan import InputError, Table, engine
from binstan.runs import saving

EDGES = np.array([0, 10, 20, 30, 45, 60, 90, 130, np.inf])
TRUE = np.diff(stats.lognorm.cdf(EDGES, 0.7, scale=35))
TICKED = TRUE - 0.3 * np.diff(TRUE[:-1], prepend=0, append=0)
TABLE = Table.from_edges(EDGES, np.round(20_000 * TICKED))
METHODS = ["nuts", "importance", "laplace", "map"]
# Each edit has a switch in the data, so that one compile serves them all.
EDITS = {
    "data {\n": "data {\n  real shape_sd;\n  vector[2] tick_prior;\n",
    "\nparameters {\n": "\nparameters {\n  real<lower=0, upper=1> tick;\n",
    "vector[K] expected = smooth;": "vector[K] moved = append_row(tick * smooth[:K - 1], 0);\n"
    "  vector[K] expected = smooth - moved + append_row(0, moved[:K - 1]);",
    "normal_lpdf(shape | 0, 1)": "normal_lpdf(shape | 0, shape_sd)"
    " + beta_lpdf(tick | tick_prior[1], tick_prior[2])",
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = binstan.eject("curve", tmp_path_factory.mktemp("curve"))
    text = path.read_text()
    for old, new in EDITS.items():
        assert text.count(old) == 1
        text = text.replace(old, new)
    path.write_text(text)
    return path


def edited(program, shape_sd=1, tick=(2, 1e5), table=TABLE, **options):
    data = {"shape_sd": shape_sd, "tick_prior": tick}
    return binstan.fit(table, stan=program, data=data, kind="money", **options)


def test_it_is_short_and_stands_alone(tmp_path):
    text = binstan.eject("curve", tmp_path).read_text()
    assert "#include" not in text and len(text.splitlines()) <= 355
    assert re.search(r"\nparameters \{.*\ngenerated", text, re.S)[0].count("\n") <= 47


def test_edits_that_are_switched_off_leave_the_built_in_model(program, tmp_path):
    table = TABLE.replace(mean=54)
    own = edited(program, table=table, method="importance", draws=16_000)
    usual = binstan.fit(table, kind="money", method="importance", draws=16_000).summary()
    found = own.summary().drop(index=[x for x in own.summary().index if x not in usual.index])
    assert (abs(found["estimate"] - usual["estimate"]) <= 0.15 * usual["sd"]).all()
    assert str(binstan.load(saving.save(own, tmp_path / "run", pictures=False))) == str(own)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_honours_a_tighter_prior(program, method):
    table = Table.from_edges([0, 20, 45, np.inf], [4000, 8000, 8000])
    usual, tight = (edited(program, sd, table=table, method=method) for sd in (1, 0.05))
    assert tight.quantile(0.99).sd < 0.7 * usual.quantile(0.99).sd


@pytest.mark.parametrize("method", METHODS)
def test_every_method_honours_a_share_who_tick_the_next_bracket(program, method):
    naive, fit = (edited(program, tick=x, method=method) for x in [(2, 1e5), (300, 700)])
    # At an edge, where no heap inside a bin could explain the miss.
    assert naive.share_below(30).upper < TRUE[:3].sum()
    assert fit.share_below(30).lower < TRUE[:3].sum() < fit.share_below(30).upper
    assert fit.median().lower < 35 < fit.median().upper
    assert fit.summary().loc["tick", "estimate"] == pytest.approx(0.3, abs=0.02)
    assert fit.status == "ok"


def test_the_check_and_loo_use_the_edited_likelihood(program):
    fit = edited(program, tick=(300, 700), method="importance")
    assert fit.check().to_frame()["expected"].to_numpy() == pytest.approx(TABLE.counts, rel=0.03)
    # The true shares would lose 20,000 times their divergence from the ticked ones: over 500.
    assert fit.loo().elpd == pytest.approx(TABLE.counts @ np.log(TICKED), abs=15)


def test_it_samples_under_plain_cmdstanpy(tmp_path):
    fit = binstan.fit(TABLE, kind="money", method="importance")
    folder = saving.save(fit, tmp_path / "run", pictures=False)
    [data] = (folder / "stan").glob("*.json")
    model = cmdstanpy.CmdStanModel(exe_file=engine.builtin("curve").exe)
    drawn = model.sample(str(data), chains=2, seed=1, show_progress=False, output_dir=tmp_path)
    assert drawn.method_variables()["divergent__"].mean() < 0.01
    slopes = drawn.stan_variable("log_slope")
    assert (abs(slopes.mean(0) - fit.draws["log_slope"].mean(0)) < 0.25 * slopes.std(0)).all()


def test_a_copy_from_an_earlier_release_says_to_eject_again(tmp_path):
    zipfile.ZipFile(Path(__file__).parents[1] / "runs" / "format-2.zip").extractall(tmp_path)
    folder = tmp_path / "curve" / "stan"
    with pytest.raises(InputError, match="binstan eject curve"):
        binstan.fit(TABLE, stan=next(folder.rglob("curve.stan")).rename(folder / "mine.stan"))
