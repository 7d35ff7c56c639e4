from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import binstan
from binstan.batches.folder import BatchFolder
from binstan.batches.parts import Part
from binstan.batches.spec import make_plan
from binstan.batches.storing import store_tables

pytestmark = pytest.mark.usefixtures("flags")

SPEC = """
seed = 3
method = "importance"
[datasets.survey]
file = "data/survey.csv"
count = "count"
[models.own]
stan = "lognormal.stan"
by = ["area", "sex"]
[models.by_sex]
family = "lognormal"
formula = "~ sex"
by = "area"
"""


def test_a_spec_with_a_program_and_a_regression_for_each_group(make_tables, tmp_path):
    frame = pd.concat(
        make_tables(["north", "south", "west"], seed).assign(sex=sex)
        for seed, sex in enumerate("fm")
    ).drop(columns="average")
    frame.iloc[-1, frame.columns.get_loc("count")] = -1
    (tmp_path / "data").mkdir()
    frame.to_csv(tmp_path / "data" / "survey.csv", index=False)
    program = binstan.eject("lognormal", tmp_path)
    (tmp_path / "spec.toml").write_text(SPEC)
    summary = binstan.batch(tmp_path / "spec.toml", tmp_path / "out", workers=1)
    assert list(summary.columns[-4:]) == ["method", "message", "dataset", "model"]
    failed = summary.query("status == 'failed'")
    assert list(zip(failed["model"], failed["group"], strict=True)) == [
        ("own", "west / m"),
        ("by_sex", "west"),
    ]

    # Each group's coefficient is the gap between that group's two tables, fitted apart.
    mu = summary.query("model == 'own' and quantity == 'mu'").set_index("group")["estimate"]
    for area in ("north", "south"):
        rows = summary.query("model == 'by_sex' and group == @area")
        [effect] = rows.loc[rows["quantity"].str.contains("sex"), "estimate"]
        assert effect == pytest.approx(mu[f"{area} / m"] - mu[f"{area} / f"], abs=0.02)
    options = {"by": "area", "formula": "~ sex", "method": "importance", "seed": 3}
    alone = binstan.fit(frame, "lognormal", group="south", **options)
    assert list(alone.summary()["estimate"]) == list(rows["estimate"])

    program.write_text("not Stan any more")
    (tmp_path / "data" / "survey.csv").write_text("changed")
    found = binstan.rerun(tmp_path / "out", workers=1)
    assert found.identical
    assert not found.versions
    assert [Path(text.split()[0].rstrip(",")).name for text in found.inputs] == [
        "survey.csv",
        "lognormal.stan",
    ]
    assert all("has changed" in text for text in found.inputs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('seeed = 1\n[datasets.a]\nfile = "a.csv"', "'seeed'. Did you mean 'seed'"),
        ('[dataset.a]\nfile = "a.csv"', "Did you mean 'datasets'"),
        ('[datasets.a]\nfiel = "a.csv"', r"\[datasets.a\].*Did you mean 'file'"),
        ('[datasets.a]\nfile = "a.csv"\n[models.m]\nfamly = "gamma"', "Did you mean 'family'"),
        ('[datasets.a]\nfile = "a.csv"\n[models.m]\nseed = 2', "above the first heading"),
        ('[datasets.a]\nfile = "a.csv"\n[models.m]\nfamily = "gama"', "model 'm'.*'gamma'"),
        ('[datasets.a]\nfile = "a.csv"\nblanks = "no"', "Dataset 'a'.*--blanks"),
        ('[datasets.a]\nfile = "a.csv"', "Cannot read .*a.csv"),
        ('[[datasets]]\nfile = "a.csv"', r"\[datasets.NAME\]"),
        ('[datasets.a]\nby = "x"', "needs a file"),
        ("[datasets.a]\nfile = 3", "must be a path"),
        ('workers = 0\n[datasets.a]\nfile = "a.csv"', "--workers cannot be 0"),
        ("", "has no data"),
        ("seed = ", "not valid TOML"),
    ],
)
def test_mistakes_in_a_spec_are_named(text, message, tmp_path):
    (tmp_path / "spec.toml").write_text(text)
    with pytest.raises(binstan.InputError, match=message):
        binstan.batch(tmp_path / "spec.toml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_overrides_the_model_which_overrides_the_dataset(tmp_path):
    (tmp_path / "spec.toml").write_text(
        'draws = 500\ntimeout = 1\nfamily = "gamma"\nprior = ["mu=normal(0,1)"]\n'
        '[datasets.a]\nfile = "a.csv"\ndraws = 600\ntimeout = 2\n[models.m]\ndraws = 700'
    )
    [request] = make_plan(tmp_path / "spec.toml", {"priors": {}, "workers": 1}).requests
    assert request.options == {"draws": 700, "timeout": 2, "family": "gamma", "priors": {}}
    assert request.data == tmp_path / "a.csv"


def jobs(folder, data, environment=(), **options):
    requests = make_plan(data, {"by": "area", "count": "count", **options}).requests
    [part] = parts = [Part.of(request) for request in requests]
    (folder := BatchFolder(folder)).staged.mkdir(parents=True, exist_ok=True)
    store_tables(requests, parts, folder, workers=None)
    return list(part.jobs(folder.staged / "tables.parquet", dict(environment)))


def test_a_result_is_reused_only_while_all_that_decides_it_is_the_same(make_tables, tmp_path):
    frame, program = make_tables(["a"]), tmp_path / "own.stan"

    def identity(data=frame, **options):
        return jobs(tmp_path, data, **options)[0].id

    program.write_text('#include "part.stan"')
    (tmp_path / "part.stan").write_text("// one")
    found = [identity(), identity(stan=program)]
    (tmp_path / "part.stan").write_text("// two")
    found += [identity(stan=program), identity(environment={"cmdstan": "3"})]
    found += [identity(frame.assign(area="b")), identity(frame.assign(count=frame["count"] + 1))]
    for change in ({"seed": 2}, {"prob": 0.9}, {"n": 99}, {"mean": "average"}, {"method": "nuts"}):
        found.append(identity(**change))
    assert len(set(found)) == len(found)
    assert identity(timeout=5, workers=3, method="importance", seed=1) == found[0]


@settings(max_examples=25)
@given(st.permutations(range(24)))
def test_neither_tables_nor_their_faults_depend_on_the_order_of_rows(tmp_path_factory, order):
    labels = ["Under 10", "10-19", "20-49", "50 or more"]
    frame = pd.DataFrame(
        {"area": sorted("abcdef" * 4), "income": labels * 6, "count": list(map(str, range(5, 29)))}
    )
    frame.loc[[4, 6], "count"] = ["-1", "many"]
    frame.loc[[8, 10], "income"] = ["apples", "pears"]
    frame.loc[12, "income"] = "10-19"
    frame.loc[16, "income"] = "5-15"
    folder = tmp_path_factory.getbasetemp()
    expected = jobs(folder, frame)
    assert [hasattr(job, "reason") for job in expected] == [False, True, True, True, True, False]
    assert jobs(folder, frame.iloc[order]) == expected
