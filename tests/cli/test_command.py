import io
import json
import shlex
import subprocess
import sys

import pandas as pd
import pytest
from claims import CSV
from commands import run

import binstan

HEADER = "lower,upper,count\n"
QUICK = ("--family", "lognormal", "--method", "importance")


@pytest.fixture(autouse=True)
def claims(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "claims.csv").write_text(CSV)


def test_help_imports_neither_arviz_nor_matplotlib():
    command = [sys.executable, "-X", "importtime", "-m", "binstan", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "compare" in done.stdout and "typer" in done.stderr
    assert "arviz" not in done.stderr and "matplotlib" not in done.stderr


def test_reading_a_small_file_imports_neither_pandas_nor_scipy():
    command = [sys.executable, "-X", "importtime", "-m", "binstan", "read", "claims.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    packages = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "9 bins" in done.stdout and packages & {"numpy", "pandas", "scipy"} == {"numpy"}


def test_a_table_comes_from_standard_input():
    command = [sys.executable, "-m", "binstan", "read", "-", "--format", "csv"]
    lines = subprocess.check_output(command, input=CSV, text=True).splitlines()
    assert lines[0] == "group,lower,upper,count"
    assert [float(cell) for cell in lines[-1].split(",")[1:]] == [5000, float("inf"), 42]


def test_csv_and_json_have_the_numbers_of_python_in_full():
    expected = binstan.fit("claims.csv", "lognormal", method="importance", quantile=0.9).summary()
    status, out, err = run("fit", "claims.csv", *QUICK, "--quantile", 0.9, "--format", "csv")
    assert status == 0 and "Priors: mu ~ normal" in err
    assert out.startswith("group,quantity,estimate,sd,lower,upper,ess,rhat,status\n")
    frame = pd.read_csv(io.StringIO(out), index_col="quantity", dtype=str)
    assert frame["estimate"].map(float).to_dict() == expected["estimate"].to_dict()
    rows = json.loads(run("fit", "claims.csv", *QUICK, "--quantile", 0.9, "--format", "json").out)
    assert {row["quantity"]: row["upper"] for row in rows} == expected["upper"].to_dict()


def test_the_saved_command_repeats_the_fit():
    options = ["--prior", "mu=normal(0, 10)", "--fix", "sigma=2", "--layer", "100:500", "--n", 500]
    first = run("fit", "claims.csv", *QUICK, *options, "--share-below", 20, "--out", "run")
    words = shlex.split(binstan.load("run").command)
    assert first.status == 0 and run(*words[1:]).out == first.out
    assert run("report", "run", "--out", "page.html").status == 0


def test_rebin_adds_a_count_for_each_new_bin():
    out = run("fit", "claims.csv", *QUICK, "--rebin", "0,10,20,inf", "--format", "csv").out
    frame = pd.read_csv(io.StringIO(out), index_col="quantity")
    expected = binstan.fit("claims.csv", "lognormal", method="importance").rebin([0, 10, 20, 1e99])
    found = frame.loc[["count_0_10", "count_10_20", "count_20_inf"], "estimate"]
    assert found.to_numpy() == pytest.approx(expected["estimate"].to_numpy())


def test_counts_that_are_left_out_are_said(tmp_path):
    (tmp_path / "t.csv").write_text("age,n\n0-9,5\n10-19,9\n20-49,7\n50+,2\nRefused,4\nTotal,27\n")
    for command in ("fit", "compare"):
        assert "Left out: 'Refused' (4; a non-answer).\n" in run(command, "t.csv", *QUICK).err


def test_a_codebook_of_pairs_survives_in_the_command(tmp_path):
    (tmp_path / "codes.csv").write_text("code,count\n1,40\n2,35\n3,15\n4,10\n")
    codebook = {1: (0, 0), 2: (1, 2), 3: (3, 4), 4: (5, None)}
    fit = binstan.fit("codes.csv", "poisson", label=codebook, method="mle")
    assert run(*shlex.split(fit.command)[1:]).out.strip() == fit.body()


def test_one_table_that_lacks_a_quantity_does_not_stop_the_rest(tmp_path):
    rows = [
        f"{key},{low + 10 * k},{low + 10 * k + 10},{count}\n"
        for key, low in [("a", -20), ("b", 0)]
        for k, count in enumerate([5, 20, 30, 8])
    ]
    (tmp_path / "two.csv").write_text("town,lower,upper,count\n" + "".join(rows))
    status, out, err = run("fit", "two.csv", "--theil", "--method", "importance", "--format", "csv")
    assert status == 2 and "Error in a: --theil" in err and "b,theil," in out


def test_several_tables_are_not_saved_under_an_earlier_run(tmp_path):
    (tmp_path / "two.csv").write_text("town,0-9,10-19,20-49,50+\na,5,20,30,8\nb,9,25,20,3\n")
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "manifest.json").write_text("{}")
    assert "holds a run" in run("fit", "two.csv", *QUICK, "--out", "run").err


def test_a_prior_driven_result_exits_with_3(tmp_path):
    (tmp_path / "top.csv").write_text(HEADER + "0,10,0\n10,inf,50\n")
    status, out, err = run("fit", "top.csv", *QUICK)
    assert status == 3 and "Status: prior-driven" in out and "cannot determine" in err


def test_each_table_of_a_file_is_fitted_and_saved_under_a_safe_name(tmp_path):
    (tmp_path / "two.csv").write_text("town,0-9,10-19,20-49,50+\n../x,5,20,30,8\n=A1,9,25,20,3\n")
    status, out, _ = run("fit", "two.csv", *QUICK, "--format", "csv", "--out", "runs")
    assert status == 0 and set(pd.read_csv(io.StringIO(out))["group"]) == {"../x", "'=A1"}
    names = {binstan.load(folder).table.name for folder in (tmp_path / "runs").iterdir()}
    assert names == {"../x", "=A1"}


@pytest.mark.parametrize(
    ("rows", "options", "named"),
    [
        ("0,10,5\n10,20,-3\n20,inf,4\n", [], "-3"),
        ("0,10,5\n10,20,\n20,inf,4\n", [], "ow 3"),
        ("0,10,5\n10,20,many\n20,inf,4\n", [], "many"),
        ("0,10,5\n20,10,3\n20,inf,4\n", [], "ow 3"),
        ("", [], "is empty"),
        ("0,10,0\n10,20,0\n", [], "zero"),
        ("0,10,0.5\n10,20,0.3\n20,inf,0.2\n", [], "--n"),
        ("-10,0,5\n0,20,3\n20,inf,4\n", ["--family", "lognormal"], "-10 to 0"),
        ("0,2,5\n2,4,3\n4,inf,4\n", ["--family", "poisson"], "--closed"),
        (None, ["--family", "lognorml"], "Did you mean 'lognormal'"),
        (None, ["--family", "gamma", "--prior", "mu=normal(0,1)"], "shape, rate"),
        (None, ["--family", "gamma", "--prior", "rate=gauss(0,1)"], "--prior rate"),
        (None, ["--family", "gamma", "--fix", "rate=-1"], "--fix rate"),
        (None, ["--prob", "95"], "--prob"),
        (None, ["--components", "2"], "--family"),
        (None, ["--method", "vi"], "--method"),
        (None, ["--rebin", "5,1"], "--rebin"),
        (None, ["--stan", "none.stan"], "none.stan"),
        (None, ["--out", "claims.csv"], "claims.csv"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(rows, options, named, tmp_path):
    (tmp_path / "bad.csv").write_text(CSV if rows is None else HEADER + rows)
    status, out, err = run("fit", "bad.csv", *options)
    assert (status, out) == (2, "")
    message, _, reading = err.partition("\n")
    assert message.startswith("Error: ") and named in message
    assert not reading or reading.startswith("With --")  # what the advice leads to


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--family gamma --family lomax", "gamma and lomax. Give one; `binstan compare`"),
        ("--n 100 --n 200", "--n is given as 100 and 200"),
        ("--truncate-below 1,000", "'1,000'. Write a plain number"),
    ],
)
def test_a_slip_in_the_options_is_named(options, message):
    status, out, err = run("fit", "claims.csv", *options.split())
    assert (status, out) == (2, "") and message in err


def test_batches_and_comparisons_say_what_rests_on_an_open_bin(tmp_path):
    asked = (*QUICK, "--quantile", 0.99, "--quantile", 0.25)
    assert "decides the q0.99:" in run("compare", "claims.csv", *asked).err
    run("batch", "claims.csv", *asked, "--out", "all", "--workers", 1)
    messages = binstan.load("all").set_index("quantity")["message"]
    assert sorted(messages.index[messages.str.contains("open bin")]) == [
        "gini",
        "mean",
        "q0.99",
        "sd",
    ]
    assert (tmp_path / "all/report.html").read_text().count("decides the q0.99:") == 1
