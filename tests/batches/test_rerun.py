import pandas as pd
import pytest
from typer.testing import CliRunner

import binstan
from binstan import runs
from binstan.batches.differences import in_results
from binstan.cli import app

QUICK = {"method": "importance", "seed": 9}


@pytest.fixture
def file(make_tables, tmp_path):
    make_tables(["f", "m"]).drop(columns="average").to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


@pytest.mark.parametrize(
    "run",
    [
        lambda file: binstan.fit(file, group="f", quantile=0.9, **QUICK),
        lambda file: binstan.fit(file, "lognormal", group="f", method="nuts"),
        lambda file: binstan.fit(file, "lognormal", formula="~ area", **QUICK),
        lambda file: binstan.fit(file, group="f", stan=binstan.eject("lognormal", file.parent)),
        lambda file: binstan.compare(file, "lognormal,gamma,weibull", group="f", **QUICK),
    ],
    ids=["flexible", "nuts", "regression", "custom", "comparison"],
)
def test_every_kind_of_run_repeats_without_its_files(run, file, tmp_path):
    folder = runs.save(run(file), tmp_path / "run", pictures=False)
    file.unlink()
    (tmp_path / "lognormal.stan").unlink(missing_ok=True)
    found = binstan.rerun(folder)
    assert (found.results, found.versions) == ([], [])
    assert "table.csv is not there" in found.inputs[0]


def test_a_changed_input_is_reported_but_only_results_set_the_exit_status(file, tmp_path):
    fit = binstan.fit(file, "lognormal", group="f", **QUICK)
    folder = runs.save(fit, tmp_path / "run", pictures=False)

    def rerun():
        done = CliRunner().invoke(app, ["rerun", str(folder)])
        return done.exit_code, done.stdout

    assert rerun() == (0, "Results: identical\nInputs: unchanged\nVersions: unchanged\n")
    pd.read_csv(file).assign(count=1).to_csv(file, index=False)
    status, text = rerun()
    assert status == 0
    assert "table.csv has changed" in text
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"seed": 9', '"seed": 10'))
    status, text = rerun()
    assert status == 3
    assert "f, mu: estimate was" in text


def test_rows_that_come_and_go_are_named():
    old = b"group,quantity,estimate\na,mu,1\nb,mu,2\n"
    new = b"group,quantity,estimate\na,mu,1\nb,,\n"
    assert in_results(old, new) == ["2 of 3 rows differ.", "b: is new", "b, mu: is gone"]
    assert "cannot be read" in in_results(b"", new)[0]
