import json

import pandas as pd
import pytest
from regression.made_up import respondents, survey

import binstan
from binstan import InputError
from binstan.runs import save

pytestmark = pytest.mark.usefixtures("flags")

DATA = survey(5).assign(months=lambda frame: 12 * frame.age, country="X")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ agee", "no column 'agee'.*age"),
        ("~ age + months", "months is collinear with age"),
        ("~ country", "country has only one value"),
        ("~ (1 | country)", "only one group"),
        ("~ (1 | region) + (age | region)", r"two brackets.*\(0 \+ column \| region\)"),
        ("~ age + 1 | region", r"cannot be read from '\|' on"),
        ("~ age sex", "cannot be read from 'sex' on"),
        ("visits ~ age", "--bins visits"),
        ("~ age +", "cannot be read"),
        ("~ `age", "backtick that is not closed"),
        ("~ np.log(age)", "no function 'np.log'. Did you mean 'log'"),
        ("~ log(sex)", "cannot be worked out"),
        ("~ log(age - 20)", "not a finite number where.*20"),
        ("~ age + offset(log(2))", "uses no column"),
        ("~ 0 + offset(age)", "nothing but an offset"),
        ("~ 0 + (1 | region)", "no term outside brackets"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(InputError, match=message):
        binstan.fit(DATA, "poisson", formula=formula, bins="visits", count="count")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"flexible": True}, "leave out --family too"),
        ({"family": None, "formula": "~ age", "method": "mle"}, "keep the curve smooth"),
        ({"family": "normal", "zero": "~ age"}, "cannot be negative"),
        ({"family": "zi-poisson", "zero": "~ age", "spread": "~ sex"}, "Keep one"),
        ({"truncate_below": "sex"}, "must hold a number"),
        ({"truncate_below": "age"}, "'never' where age is 20"),
        ({"untruncated": True}, "needs --truncate-below"),
        ({"formula": None, "zero": "~ age", "effects": True}, "needs a --formula"),
        ({"spread": "~ sex"}, "has no spread parameter"),
        ({"method": "mle"}, "no prior to pool groups with"),
        ({"priors": {"b[agee]": "normal(0, 1)"}}, r"Did you mean 'b\[age\]'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        binstan.fit(survey(5), **{"family": "poisson", "formula": "~ age + (1 | region)"} | options)


def test_a_missing_covariate_names_its_row(tmp_path):
    people = respondents(survey(5)).reset_index(drop=True)
    people.assign(age=people.age.mask(people.index == 7)).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="Row 9 has a missing value for 'age'"):
        binstan.fit(tmp_path / "a.csv", "poisson", formula="~ age")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"age": 30, "sex": "m"}, "need the column 'region'"),
        ({"age": None, "sex": "m", "region": "A"}, "row 0 has no 'age'"),
        ({"age": "old", "sex": "m", "region": "A"}, "'old' for 'age'"),
        ({"age": 30, "sex": "x", "region": "A"}, r"\(x\) in 'sex'"),
        ({"age": [1, 2], "sex": ["m"], "region": "A"}, "do not make a table"),
        ({"age": [], "sex": [], "region": []}, "no new rows"),
    ],
)
def test_bad_new_rows(pooled, rows, message):
    with pytest.raises(InputError, match=message):
        pooled.predict(rows)


def test_bad_questions(pooled):
    with pytest.raises(InputError, match="'town' is not a covariate"):
        pooled.contrast({"town": "A"}, {"town": "B"})
    with pytest.raises(InputError, match="The quantities are mean, median, sd"):
        pooled.contrast({"sex": "m"}, {"sex": "f"}, "gini")


# formulae itself would follow these names from a known function into the rest of Python.
METHODS = [
    "I.__globals__.get('np')",
    "I.__builtins__.get('open')",
    "log(1 + C(sex, contrast=log.__class__.__base__.__subclasses__()))",
    "sex:{log.reduce(age)}",
    "I.__globals__.get['level']('np')",
]


@pytest.mark.parametrize("term", METHODS)
def test_a_formula_reaches_no_other_python(term):
    for option in ("formula", "spread"):
        with pytest.raises(InputError, match="there is no function"):
            binstan.fit(survey(5), "negbin", **{option: f"~ age + {term}"})


def test_saved_runs_and_specs_are_held_to_the_same_functions(pooled, tmp_path):
    formula = f"~ age + {METHODS[0]}"
    path = save(pooled, tmp_path / "run", pictures=False) / "manifest.json"
    manifest = json.loads(path.read_text())
    manifest["options"]["formula"] = formula
    path.write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="there is no function"):
        binstan.load(tmp_path / "run")

    survey(5).to_csv(tmp_path / "survey.csv", index=False)
    spec = f'family = "poisson"\nformula = "{formula}"\n[datasets.a]\nfile = "survey.csv"\n'
    (tmp_path / "spec.toml").write_text(spec)
    with pytest.raises(InputError, match="there is no function"):
        binstan.batch(tmp_path / "spec.toml", workers=1)


def test_a_curve_of_exact_values_has_no_laplace_approximation():
    frame = {"x": [0, 1, 0, 1], "y": [1.5, 2.25, 3.75, 8.5]}
    with pytest.raises(InputError, match="Use nuts"):
        binstan.fit(pd.DataFrame(frame), formula="~ x", bins="y", method="laplace")
