"""What editors and `help` show of the Python interface."""

import doctest
import inspect
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
import typer.main
from commands import run

import binstan
from binstan import InputError, Table, cli
from binstan.common.options import FitOptions
from binstan.common.spelling import flag
from binstan.reading import ReadOptions

ROOT = Path(__file__).parents[2]
FIELDS = FitOptions.model_fields | ReadOptions.model_fields
# Methods that binstan itself calls, and that the manual does not show.
INTERNAL = {"body", "rows", "rng", "distribution_of", "new_counts", "text_frame", "reported"}
INTERNAL |= {"grouping", "intercept_estimates", "cell_table", "group_table", "text_tables"}
INTERNAL |= {"plausible_values", "open_shares_of"}
CALLABLES = {
    **{
        name: getattr(binstan, name)
        for name in ("fit", "compare", "batch", "load", "rerun", "eject")
    },
    **{
        f"{kind.__name__}.{name}": member
        for kind in (binstan.Fit, binstan.RegressionFit, binstan.Comparison)
        for name, member in inspect.getmembers(kind, inspect.isfunction)
        if not name.startswith("_") and name not in INTERNAL
    },
}


def test_fit_shows_every_option_of_the_command_with_its_type_default_and_meaning():
    keywords = dict(inspect.signature(binstan.fit).parameters)
    del keywords["table"], keywords["misspelt"]
    options = {param.opts[0] for param in typer.main.get_command(cli.app).commands["fit"].params}
    assert set(map(flag, keywords)) == options - {"file", "--format", "--out"}
    text = " ".join(binstan.fit.__doc__.split())
    for name, keyword in keywords.items():
        assert keyword.annotation is not inspect.Parameter.empty
        assert (keyword.default or None) == (FIELDS[name].default or None)
        assert f"{name}: {FIELDS[name].description}" in text
    assert inspect.signature(binstan.fit).return_annotation is binstan.Fit


def test_every_public_method_has_an_example_that_runs(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "scripts" / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    quick = {"method": "importance", "draws": 400}
    visits = {"bins": "visits", "label": {1: "never", 2: "1-2", 3: "3-4", 4: "5+"}}
    incomes, formula = "data/income_brackets.csv", "~ age + sex + (1 | region)"
    names = {
        "binstan": binstan,
        "fit": binstan.fit(incomes, **quick),
        "mixture": binstan.fit(
            "data/commute_minutes.csv", "lognormal", components=2, group="Harbour", **quick
        ),
        "ranked": binstan.compare(incomes, ["dagum", "gamma"]),
        "regression": binstan.fit(
            "data/survey_visits.csv",
            "poisson",
            formula=formula,
            method="laplace",
            draws=400,
            **visits,
        ),
    }
    examples = {
        name: doctest.DocTestParser().get_examples(inspect.getdoc(f) or "")
        for name, f in CALLABLES.items()
    }
    assert [name for name, found in examples.items() if not found] == []
    for source in dict.fromkeys(example.source for found in examples.values() for example in found):
        exec(source, names)


def test_messages_name_keywords_in_python_and_flags_in_the_command(tmp_path):
    (tmp_path / "t.csv").write_text("lower,upper,count\n0,10,5\n10,20,6\n20,inf,7\n")
    with pytest.raises(InputError, match="truncate_below=15 rules it out"):
        binstan.fit(tmp_path / "t.csv", truncate_below=15)
    assert (
        "--truncate-below 15 rules it out"
        in run("fit", tmp_path / "t.csv", "--truncate-below", 15).err
    )
    with pytest.raises(InputError, match="Did you mean 'quantile'"):
        binstan.fit(tmp_path / "t.csv", quantiles=0.9)


def test_the_table_may_still_be_named_data():
    table = Table.from_edges([0, 10, 20, 40], [5, 6, 7])
    assert binstan.fit(data=table, family="gamma", method="map").table is table


def test_no_message_outside_the_command_spells_a_flag_by_hand():
    flags = "|".join(map(flag, FIELDS))
    written = [
        f"{path.name}: {line.strip()}"
        for path in (ROOT / "binstan").rglob("*.py")
        if "cli" not in path.parts
        for line in path.read_text().splitlines()
        if re.search(rf'(?<!")"(?!")[^"`]*(?<![\w-])({flags})\b', line)
        and path.name != "spelling.py"
        and "0.1.0" not in line
    ]
    assert written == []


def test_no_two_classes_share_a_name():
    sources = [path.read_text() for path in (ROOT / "binstan").rglob("*.py")]
    names = Counter(
        name for text in sources for name in re.findall(r"^class ([A-Z]\w*)", text, re.M)
    )
    assert [name for name, times in names.items() if times > 1] == []
