import io
import json
import logging
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import binstan
from binstan.cli import app
from binstan.common.text import as_csv, file_name

AWKWARD = ["../x", "a/b", "=SUM(A1)", "007", "7", "NA", 'Ünter, "quoted"', "x", "X"]
OPTIONS = {"by": "area", "count": "count", "mean": "average", "quantile": 0.9, "seed": 5}
COLUMNS = "group,quantity,estimate,sd,lower,upper,ess,rhat,status,method,message"


@pytest.fixture(scope="module")
def frame(make_tables):
    frame = make_tables([*AWKWARD, "negative", "empty", "impossible mean"])
    frame.loc[(frame["area"] == "negative") & (frame["lower"] == 20), "count"] = -3
    frame.loc[frame["area"] == "empty", "count"] = 0
    frame.loc[frame["area"] == "impossible mean", "average"] = 1.0
    return frame


@pytest.fixture(scope="module")
def saved(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    frame.to_csv(folder / "tables.csv", index=False)
    binstan.batch(folder / "tables.csv", folder / "out", workers=1, save_draws=True, **OPTIONS)
    return folder


@pytest.fixture
def copy(saved, tmp_path):
    return shutil.copytree(saved / "out", tmp_path / "out")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_bad_tables_fail_with_their_reasons_and_the_others_finish(saved):
    summary = binstan.load(saved / "out")
    assert ",".join(summary.columns) == COLUMNS
    assert list(summary["group"]) == sorted(summary["group"])
    failed = summary[summary["status"] == "failed"].set_index("group")
    assert list(failed.index) == ["empty", "impossible mean", "negative"]
    assert (failed["quantity"] == "").all()
    assert failed["estimate"].isna().all()
    assert "the count -3 is negative" in failed.loc["negative", "message"]
    assert "empty" in failed.loc["empty", "message"]
    assert "mean" in failed.loc["impossible mean", "message"]
    assert set(summary.loc[summary["quantity"] == "q0.9", "group"]) == set(AWKWARD)
    manifest = json.loads((saved / "out" / "manifest.json").read_bytes())
    assert (manifest["kind"], manifest["seed"], manifest["counts"]["failed"]) == ("batch", 5, 3)
    assert sum(manifest["counts"].values()) == 12
    assert (saved / "out" / "report.html").stat().st_size


def test_each_table_gets_the_mean_from_its_own_rows(saved, frame):
    means = binstan.load(saved / "out").query("quantity == 'mean'").set_index("group")["estimate"]
    given = frame.groupby("area")["average"].first()
    np.testing.assert_allclose(means, given[means.index], rtol=0.005)


def test_names_stay_text_in_spreadsheets_and_file_names(saved):
    text = (saved / "out" / "summary.csv").read_text(encoding="utf-8")
    assert text.startswith(COLUMNS + "\n")
    groups = set(pd.read_csv(io.StringIO(text), dtype=str, na_filter=False)["group"])
    assert groups >= set(AWKWARD) - {"=SUM(A1)"} | {"'=SUM(A1)"}
    assert sorted(path.name for path in saved.iterdir()) == ["out", "tables.csv"]
    assert len({path.name.lower() for path in (saved / "out" / "draws").iterdir()}) == len(AWKWARD)
    fit = binstan.load(saved / "out" / "draws" / file_name("../x"))
    rows = binstan.load(saved / "out").query("group == '../x'")
    assert fit.table.name == "../x"
    assert list(fit.summary()["estimate"]) == list(rows["estimate"])


def test_a_table_fitted_alone_gives_its_rows(saved):
    alone = binstan.fit(saved / "tables.csv", group="a/b", method="importance", **OPTIONS)
    rows = binstan.load(saved / "out").query("group == 'a/b'")
    assert as_csv(alone.to_frame()) == as_csv(rows.drop(columns=["method", "message"]))
    assert set(rows["method"]) == {alone.run.method}


def test_the_command_gives_the_same_bytes_for_shuffled_rows_and_more_workers(
    saved, frame, start_batch, tmp_path
):
    frame.sample(frac=1, random_state=1).to_csv(tmp_path / "shuffled.csv", index=False)
    words = [word for name, value in OPTIONS.items() for word in (f"--{name}", value)]
    command = start_batch(tmp_path / "shuffled.csv", *words, "--workers", 3)
    status, notes = command.end()
    assert status == 3
    assert "3 failed" in notes
    assert (command.out / "summary.csv").read_bytes() == (saved / "out/summary.csv").read_bytes()
    command.assert_nothing_left()


def test_estimates_agree_with_scipy(long_batch):
    arguments, text = long_batch
    summary = pd.read_csv(io.BytesIO(text), dtype={"group": str}).set_index(["group", "quantity"])
    tables = pd.read_csv(arguments[0], dtype={"area": str}).groupby("area")
    for key in ("0000", "0121", "0239"):
        table = tables.get_group(key)
        with np.errstate(divide="ignore"):
            bounds = np.log(table[["lower", "upper"]].to_numpy()).repeat(table["count"], axis=0)
        best = stats.norm.fit(stats.CensoredData.interval_censored(*bounds.T))
        for name, value in zip(("mu", "sigma"), best, strict=True):
            row = summary.loc[key, name]
            assert abs(row["estimate"] - value) < 0.2 * row["sd"]


def test_only_what_changed_is_fitted_again_and_edits_are_kept(saved, frame, copy, caplog):
    before = binstan.load(copy).set_index(["group", "quantity"])["estimate"]
    (copy / "summary.csv").write_text("my edits")
    (copy / "notes.txt").write_text("mine")
    (copy / "draws" / "x" / "plot.png").write_text("mine too")
    shutil.rmtree(copy / "draws" / "7")
    changed = frame[frame["area"] != "007"].copy()
    changed.loc[(changed["area"] == "x") & (changed["lower"] == 0), "count"] += 40
    with caplog.at_level(logging.INFO, "binstan"):
        after = binstan.batch(changed, copy, workers=1, save_draws=True, timeout=100, **OPTIONS)
    assert "Tables to fit: 2; already done: 7." in caplog.messages
    after = after.set_index(["group", "quantity"])["estimate"].dropna()
    assert {group for group, _ in after.index[after != before[after.index]]} == {"x"}
    assert (copy / "summary.kept-1.csv").read_text() == "my edits"
    assert (copy / "notes.txt").read_text() == "mine"
    assert (copy / "draws" / "x.kept-1" / "plot.png").read_text() == "mine too"
    assert binstan.load(copy / "draws" / "x").median().estimate == after["x", "median"]
    assert (copy / "draws" / "7").exists()
    assert not (copy / "draws" / "007").exists()


def test_saved_draws_outlive_a_misspelt_prior_and_a_run_without_them(frame, copy):
    before = contents(copy / "draws"), (copy / "summary.csv").read_bytes()
    with pytest.raises(binstan.InputError, match="would outdate"):
        binstan.batch(frame, copy, workers=1, **OPTIONS | {"seed": 99})
    misspelt = OPTIONS | {"priors": {"sigm": "normal(0, 1)"}, "mean": None, "family": "lognormal"}
    with pytest.raises(binstan.InputError, match="No table can be fitted"):
        binstan.batch(frame, copy, workers=1, save_draws=True, **misspelt)
    assert (contents(copy / "draws"), (copy / "summary.csv").read_bytes()) == before


def test_an_option_that_no_table_can_take_leaves_the_results_alone(saved, copy, make_tables):
    with pytest.raises(binstan.InputError, match="No table can be fitted.*sigmo"):
        binstan.batch(
            make_tables("ab"), copy, by="area", count="count", family="lognormal", workers=1,
            save_draws=True, fix={"sigmo": 1},
        )  # fmt: skip
    assert (copy / "summary.csv").read_bytes() == (saved / "out" / "summary.csv").read_bytes()


def test_a_folder_with_someone_elses_summary_is_refused(frame, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(binstan.InputError, match="not from a batch"):
        binstan.batch(frame, tmp_path, **OPTIONS)
    assert contents(tmp_path) == {tmp_path / "summary.csv": b"mine"}


def test_bad_input_leaves_no_folder(frame, tmp_path):
    with pytest.raises(binstan.InputError, match="no column 'aera'"):
        binstan.batch(frame, tmp_path / "out", by="aera")
    assert not list(tmp_path.iterdir())


def test_a_fit_is_never_saved_over_a_batch(copy):
    with pytest.raises(binstan.InputError):
        binstan.load(copy / "draws" / "x").save(copy)


def test_a_script_needs_no_guard_and_without_out_leaves_nothing(saved, tmp_path, monkeypatch):
    script = tmp_path / "script.py"
    script.write_text(
        "import binstan\nprint('started')\n"
        f"summary = binstan.batch({str(saved / 'tables.csv')!r}, group='x', **{OPTIONS!r})\n"
        "print(summary['estimate'].tolist())\n"
    )
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    printed = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
    expected = binstan.load(saved / "out").query("group == 'x'")["estimate"].tolist()
    assert printed == f"started\n{expected}\n"
    assert list(tmp_path.iterdir()) == [script]


def test_rerun_needs_no_input_file_and_reports_each_difference(copy, tmp_path):
    manifest = json.loads((copy / "manifest.json").read_bytes())
    manifest["parts"][0]["input"]["path"] = str(tmp_path / "gone.csv")
    manifest["versions"]["numpy"] = "1.0"
    (copy / "manifest.json").write_text(json.dumps(manifest))
    median = binstan.load(copy).query("group == 'x' and quantity == 'median'")["estimate"].item()
    text = (copy / "summary.csv").read_bytes()
    (copy / "summary.csv").write_bytes(text.replace(f"x,median,{median}".encode(), b"x,median,1"))
    before = contents(copy)
    done = CliRunner().invoke(app, ["rerun", str(copy), "--workers", "1"])
    assert done.exit_code == 3
    assert f"1 of {len(binstan.load(copy))} rows differ" in done.stdout
    assert f"x, median: estimate was 1, and is now {median}" in done.stdout
    assert "gone.csv is not there" in done.stdout
    assert f"numpy was 1.0, and is now {np.__version__}" in done.stdout
    assert contents(copy) == before


def test_rerun_refuses_damaged_tables(copy):
    (copy / "tables.parquet").write_bytes(b"")
    with pytest.raises(binstan.InputError, match="damaged"):
        binstan.rerun(copy)
