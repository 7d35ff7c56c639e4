import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from regression.made_up import grid
from scipy import sparse

from binstan import InputError
from binstan.common import spelling
from binstan.models.regression.design import Design, covariate_names
from binstan.models.regression.formula import parse
from binstan.runs.migrations import format1

ROWS = grid(age=[20, 30, 45, 50, 70, 85], sex=["m", "f"], zone=["c", "a", "b"])
ROWS = ROWS.assign(pop=100_000 * ROWS.age + np.arange(len(ROWS)) ** 4, **{"a~ b": ROWS.age % 7})


def design(formula, rows=ROWS, state=None):
    return Design(formula, "formula", rows, np.ones(len(rows)), state)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("~ sex/zone", "sex[m]; sex[f]:zone[b]; sex[f]:zone[c]; sex[m]:zone[b]; sex[m]:zone[c]"),
        ("~ sex:age + age", "sex[m]:age; age"),
        ("~ age:sex + sex:age", "age:sex[f]; age:sex[m]"),
        ("~ I((age - 9)**2) + I(age - 9**2)", "I((age - 9) ** 2); I(age - 9 ** 2)"),
        ("~ I((age*2.50)) + {1/`a~ b`**-1}", "I(age * 2.5); I(1 / a~ b ** -1)"),
        ("~ T(zone, ref='b')", "T(zone, ref='b')[a]; T(zone, ref='b')[c]"),
        ("~ C(age > 40) + poly(age)", "C(age > 40)[True]; poly(age)"),
        ("age*sex - age:sex", "age; sex[m]"),
    ],
)
def test_names(formula, names):
    assert design(formula).names == ["Intercept", *names.split("; ")]


@pytest.mark.parametrize("formula", ["~ 0 + sex", "~ sex - 1", "~ -1 + sex", "~ (sex + 0)"])
def test_no_intercept(formula):
    assert design(formula).names == ["sex[f]", "sex[m]"]


def test_signs_and_large_powers():
    matrix = design("~ 0 + exp(-(age/50)**2) + I(pop**3)").matrix
    assert matrix[:, 0] == pytest.approx(np.exp(-np.square(ROWS.age.to_numpy() / 50)))
    assert matrix[:, 1] == pytest.approx([pop**3 for pop in ROWS["pop"].tolist()])


@pytest.mark.parametrize(
    ("term", "levels"), [("zone", "ab"), ("C(zone)", "ab"), ("T(zone, 'a')", "cb")]
)
def test_a_categorical_keeps_its_order_on_new_rows(term, levels):
    built = design(f"~ {term}", ROWS.astype({"zone": pd.CategoricalDtype(list("cxab"))}))
    assert built.names[1:] == [f"{term}[{level}]" for level in levels]
    for zones in (["b"], pd.Categorical(["b"])):
        assert built.on(pd.DataFrame({"zone": zones}))[0].tolist() == [[1, 0, 1]]


def test_a_categorical_compares_in_its_order():
    built = design("~ I(zone > 'a')", ROWS.astype({"zone": pd.CategoricalDtype(list("cab"))}))
    assert built.on(pd.DataFrame({"zone": list("abc")}))[0][:, 1].tolist() == [0, 1, 0]


def test_varying_slopes_are_understood():
    formula = "~ (1 + age | zone/sex) + (0 + log(pop) | zone)"
    found = [(list(map(str, v.terms)), str(v.group)) for v in parse(formula, "formula").varying]
    assert found == [(["1", "age"], "zone"), (["1", "age"], "zone:sex"), (["log(pop)"], "zone")]
    assert covariate_names(formula) == ["age", "pop", "sex", "zone"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ age + 2", r"2 cannot stand there as a term. Arithmetic goes inside I\(\)"),
        ("~ age * 1", "1 cannot stand there"),
        ("~ age^2", r"A power is written \*\*"),
        ("~ age:(1 | zone)", r"1 \| zone cannot stand there"),
        ("~ (1 | log(age))", r"vary by plain columns.*\(1 \| age\)"),
        ("~ sex:offset(age)", "a term of its own"),
        ("~ I(20 < age < 50)", "cannot be chained"),
        ("~ I(log(age - 40) > 1)", r"log\(age - 40\) is not a finite number where.*20"),
        ("~ T(zone, 'd')", "no level 'd'. Choose from a, b, c"),
        ("~ T(zone, sex)", "text in quotes"),
        ("~ bs(age)", r"Write it as bs\(age, df=4"),
        ("~ bs(age, df=2)", "2 must be a whole number from 3"),
        ("~ poly(age, 6)", "needs 7 distinct values, and age has 6"),
        ("~ C(pop):C(age):zone", "limit of 500"),
        ("~ (" + "+".join(f"I(age > {k})" for k in range(40)) + ")**40", "limit of 500"),
        ("~ " + "(" * 2000 + "age" + ")" * 2000, "too deeply nested"),
    ],
    ids=lambda text: text[:24],
)
def test_bad_formulas(formula, message):
    with pytest.raises(InputError, match=message):
        design(formula)


def test_messages_spell_options_for_their_reader():
    with pytest.raises(InputError, match=r"^spread='y ~ age': .* bins='y'"):
        parse("y ~ age", "spread")
    with spelling.as_flags(), pytest.raises(InputError, match=r"^--spread 'y ~ age'.* --bins y"):
        parse("y ~ age", "spread")


LEAVES = st.sampled_from(["age", "sex", "zone", "pop", "0", "1", "4", "1e999", "'a'", "None"])
SHAPES = [f"({{}} {symbol} {{}})" for symbol in ("+", "-", "*", "/", ":", "**", "|", "<", "==")]
SHAPES += [f"{name}({{}})" for name in ("-", "I", "C", "T", "log", "scale", "offset", "poly")]
SHAPES += ["T({}, {})", "poly({}, {})", "bs({}, {})", "bs({}, 4, lower_bound={})", "C(data={})"]


def shaped(inner):
    return st.builds(str.format, st.sampled_from(SHAPES), inner, inner)


@settings(max_examples=400)
@given(st.recursive(LEAVES, shaped, max_leaves=8))
def test_any_formula_gives_a_matrix_or_a_message(text):
    try:
        built = design(text)
    except InputError as error:
        assert str(error).startswith("formula=")
    else:
        assert built.matrix.shape == (len(ROWS), len(built.names))
        assert np.array_equal(built.on(ROWS)[0], built.matrix)


# Recorded from binstan 0.1.0, with each of two versions of the library that it used for formulas
OLD = json.loads((Path(__file__).parent / "designs_of_format_1.json").read_text())


@pytest.mark.parametrize("old", OLD, ids=lambda old: f"{old['formulae']} {old['formula']}")
def test_designs_of_format_1_are_rebuilt(old):
    beliefs = ["b_spread[Intercept]", *(f"b[{name}]" for name in old["names"]), "sigma"]
    manifest = {"beliefs": dict.fromkeys(beliefs), "versions": {"formulae": old["formulae"]}}
    built = design(old["formula"], state=format1.design_state(manifest, ""))
    built = design(old["formula"], state=built.state())
    assert built.names == old["names"]
    assert built.on(pd.DataFrame(old["rows"]))[0] == pytest.approx(np.array(old["matrix"]))


def test_a_run_of_format_1_must_have_been_fitted_to_todays_design():
    with zipfile.ZipFile(Path(__file__).parents[1] / "runs" / "format-1.zip") as runs:
        data = json.loads(runs.read("regression/stan/data.json"))
    parts = data["entries"], np.array(data["columns"]) - 1, np.array(data["row_starts"]) - 1
    matrix = sparse.csr_array(parts)
    assert format1.is_same_design(data, matrix, data["offsets"])
    matrix.data[1] *= -1
    assert not format1.is_same_design(data, matrix, data["offsets"])


@pytest.mark.parametrize("formula", ["~ bs(x, df=6)", "~ poly(x, 3)"])
def test_bases_are_those_of_the_individuals(formula):
    patterns, sizes = pd.DataFrame({"x": np.arange(32.0)}), np.ceil(200 * 0.8 ** np.arange(32))
    everyone = patterns.loc[patterns.index.repeat(sizes)].reset_index(drop=True)
    grouped = Design(formula, "formula", patterns, sizes, None)
    assert grouped.matrix == pytest.approx(design(formula, everyone).on(patterns)[0])
    knots = str(np.quantile(everyone.x, [0.25, 0.5, 0.75]).tolist())[1:-1]
    assert knots in str(grouped.state()) or "poly" in formula
