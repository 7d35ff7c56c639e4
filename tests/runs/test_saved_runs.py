import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from claims import CSV
from plot_samples import sample

import binstan
from binstan import InputError, plots
from binstan.runs import saving

KINDS = ["nuts", "flexible", "mle", "overlap", "pile", "counts", "markup", "infinite"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def saved(tmp_path):
    return saving.save(sample("claims"), tmp_path / "run", pictures=False)


@pytest.mark.parametrize("name", [*KINDS, "custom", "comparison", "regression"])
def test_a_result_comes_back_whole(name, tmp_path):
    result = sample(name)
    loaded = binstan.load(saving.save(result, tmp_path / "run", pictures=False))
    pd.testing.assert_frame_equal(loaded.to_frame(), result.to_frame(), check_exact=True)
    assert str(loaded) == str(result) and loaded.table == result.table
    assert name == "comparison" or loaded.idata.equals(result.idata)


def test_the_folder_holds_the_source_data_and_manifest(tmp_path):
    (tmp_path / "claims.csv").write_text(CSV)
    fit = binstan.fit(tmp_path / "claims.csv", "lognormal", seed=7)
    folder = fit.save(tmp_path / "run")
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["seed"]) == (4, 7)
    assert len(manifest["input"]["sha256"]) == 64 and manifest["versions"]["cmdstan"]
    wanted = {"draws.nc", "summary.csv", "report.html", "plots/density.png", "stan/data.json"}
    assert wanted <= set(manifest["files"])
    assert "table_log_lik" in (folder / "stan" / manifest["run"]["program"]).read_text()


def test_loading_needs_no_cmdstan(saved, tmp_path):
    code = f"import binstan; print(binstan.load({str(saved)!r}).quantile(0.3).estimate)"
    bare = {"BINSTAN_CACHE": str(tmp_path / "none"), "BINSTAN_NO_DOWNLOAD": "1", "CMDSTAN": ""}
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | bare)
    assert float(printed) == sample("claims").quantile(0.3).estimate
    assert not (tmp_path / "none").exists()


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match="not a saved fit"):
        sample("claims").save(tmp_path)
    assert contents(tmp_path) == {tmp_path / "summary.csv": b"mine"}


def test_saving_again_keeps_added_files_and_edits(saved):
    (saved / "notes.txt").write_text("mine")
    saving.save(sample("counts"), saved, pictures=False)
    assert (saved / "notes.txt").read_text() == "mine" and binstan.load(saved).bins.discrete
    (saved / "summary.csv").write_text("edited")
    saving.save(sample("claims"), saved, pictures=False)
    assert (saved / "summary.kept-1.csv").read_text() == "edited"
    assert (saved / "notes.txt").read_text() == "mine" and not binstan.load(saved).bins.discrete


def test_an_interrupted_save_leaves_the_earlier_run(saved, monkeypatch):
    def interrupt(result):
        raise KeyboardInterrupt

    before = contents(saved.parent)
    monkeypatch.setattr(plots, "images", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sample("counts").save(saved)
    assert contents(saved.parent) == before


def test_damage_and_later_formats_are_named(saved):
    (saved / "draws.nc").write_bytes(b"")
    with pytest.raises(InputError, match="draws.nc is damaged"):
        binstan.load(saved)
    (saved / "manifest.json").write_text('{"format": "binstan", "format_version": 99}')
    with pytest.raises(InputError, match="Upgrade binstan"):
        binstan.load(saved)


def test_a_manifest_without_a_key_is_named(saved):
    manifest = json.loads((saved / "manifest.json").read_text())
    del manifest["run"]
    (saved / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="manifest.json"):
        binstan.load(saved)


def test_a_damaged_summary_of_a_batch_is_named(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), tmp_path)
    (tmp_path / "batch" / "summary.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match="summary.parquet"):
        binstan.load(tmp_path / "batch")


IN_BOTH = ["regression", "custom", "comparison", "batch"]
ARCHIVED = {
    1: ["flexible", *IN_BOTH],
    2: ["curve", "known", "family", "mixture", "curve-regression", *IN_BOTH],
    3: ["curve", "like", "joint", "pooled", "family", "curve-regression", *IN_BOTH[1:]],
}


@pytest.mark.parametrize(("version", "name"), [(v, x) for v in ARCHIVED for x in ARCHIVED[v]])
def test_runs_of_released_formats_keep_opening(version, name, tmp_path):
    """Never write these archives again: they stand for what users have on their disks."""
    shutil.unpack_archive(Path(__file__).with_name(f"format-{version}.zip"), tmp_path)
    loaded = binstan.load(tmp_path / name)
    found = loaded if name in ("batch", "pooled") else loaded.to_frame()
    stored = pd.read_csv(tmp_path / name / "summary.csv", dtype={"group": str})
    number = "elpd_loo" if name == "comparison" else "estimate"
    assert np.allclose(found[number], stored[number], rtol=1e-9, equal_nan=True)
    assert list(found["status"]) == list(stored["status"])


def test_like_takes_a_pool_of_format_3(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-3.zip"), tmp_path)
    town = replace(binstan.load(tmp_path / "like").table, borrowed={})
    fit, alone = (binstan.fit(town, like=like) for like in (tmp_path / "pooled", None))
    assert fit.status == "ok" and "The prior is from pooled" in str(fit)
    assert alone.median().lower < fit.median().estimate < alone.median().upper


def test_an_average_of_families_from_format_3_keeps_opening(tmp_path):
    """Release 0.4.0 wrote it, with 200 draws. Later formats name each model's kind."""
    shutil.unpack_archive(Path(__file__).with_name("format-3-average.zip"), tmp_path)
    loaded, stored = binstan.load(tmp_path), pd.read_csv(tmp_path / "summary.csv")
    assert set(loaded.families) == {"lognormal", "lomax"}
    assert np.allclose(loaded.to_frame()["estimate"], stored["estimate"], rtol=1e-9)
