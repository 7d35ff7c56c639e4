"""No command replaces a file of the user's, and damaged files give no traceback."""

import io

import pandas as pd
import pytest
from commands import run
from hypothesis import given
from hypothesis import strategies as st

import binstan
from binstan.common.text import as_csv, plain_text, spreadsheet_text

QUICK = ["--family", "lognormal", "--method", "map"]
TABLE = "lower,upper,count\n0,10,30\n10,20,50\n20,40,30\n40,inf,10\n"
KEYS = ["=SUM(1,2)", "'=SUM(1,2)", "a b", "a\nb"]


@pytest.fixture
def table(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)
    return tmp_path / "table.csv"


@pytest.fixture
def batch(tmp_path):
    frame = pd.DataFrame({"area": KEYS, "0-9": 30, "10-19": [50, 60, 70, 80], "20+": 40})
    frame.to_csv(tmp_path / "areas.csv", index=False)
    command = ["batch", tmp_path / "areas.csv", *QUICK, "--workers", 1, "--out", tmp_path / "batch"]
    assert run(*command).status == 0
    return command


def test_diff_keeps_its_input_and_any_other_file(table, tmp_path):
    (tmp_path / "changes.csv").write_text(TABLE)
    refused = run("diff", tmp_path / "changes.csv", table, *QUICK, "--out", tmp_path)
    assert refused.status == 2 and "overwrite the data" in refused.err
    for seed in (1, 2):  # the second run replaces only what the first wrote
        assert run("diff", table, table, *QUICK, "--seed", seed, "--out", tmp_path).status == 0
    assert [x.read_text() for x in tmp_path.glob("*.kept*")] == [TABLE]


def test_impute_keeps_another_file_and_guards_only_what_could_run(tmp_path):
    rows = pd.DataFrame({"wage": ["0-9", "10-19", "20+"] * 9, "=head": "+44 x", "note": "=1+1"})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "out.csv").write_text("mine")
    assert run("impute", tmp_path / "rows.csv", *QUICK, "--out", tmp_path / "out.csv").status == 0
    assert (tmp_path / "out.kept-1.csv").read_text() == "mine"
    assert pd.read_csv(tmp_path / "out.csv").loc[0, ["'=head", "note"]].tolist() == [
        "+44 x",
        "'=1+1",
    ]


def test_an_edited_report_is_kept_by_every_command(table, batch, tmp_path):
    fit = ["fit", table, *QUICK, "--out", tmp_path / "fit"]
    assert run(*fit).status == 0
    for command in [fit, ["report", tmp_path / "fit"], batch]:
        page = command[-1] / "report.html"
        page.write_text(edited := f"{page.read_text()} {command[0]}")
        assert run(*command).status == 0 == run(*command).status
        assert [x.read_text() for x in sorted(page.parent.glob("*.kept*"))][-1] == edited


@pytest.mark.parametrize("lost", [20, 5000])
def test_a_journal_that_lost_its_end_is_fitted_again(batch, tmp_path, lost):
    journal, summary = (
        tmp_path / "batch" / x for x in (".binstan-resume/fits.sqlite", "summary.csv")
    )
    before, content = summary.read_bytes(), journal.read_bytes()
    for damaged in (content[:-lost], content[: 8192 - lost] + bytes(lost) + content[8192:]):
        journal.write_bytes(damaged)
        assert run(*batch).status == 0 and summary.read_bytes() == before


def test_half_a_file_of_tables_is_named(batch, tmp_path):
    tables = tmp_path / "batch" / "tables.parquet"
    tables.write_bytes(tables.read_bytes()[:500])
    with pytest.raises(binstan.InputError, match="missing or damaged"):
        binstan.diff(tmp_path / "batch", tmp_path / "batch")


def test_keys_that_differ_stay_apart(batch, tmp_path):
    for name, column in [("summary.csv", "group"), ("wide.csv", "key")]:
        keys = pd.read_csv(tmp_path / "batch" / name)[column].unique()
        assert sorted(map(plain_text, keys)) == sorted(KEYS)


@given(st.text("'=+-@ 1a(", max_size=6))
def test_guarding_a_text_can_be_undone(text):
    assert plain_text(spreadsheet_text(text)) == text
    [[heading, cell]] = pd.read_csv(
        io.StringIO(as_csv(pd.DataFrame({text: [text], "x": 1}))),
        header=None,
        dtype=str,
        na_filter=False,
        usecols=[0],
    ).T.to_numpy()
    assert heading == cell and not cell.lstrip().startswith(("=", "@"))
