"""Predictors that are known only by their brackets, against least squares on the raw values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import binstan
from binstan import InputError

LABELS = np.array(["Under $15", "$15 to $24", "$25 to $39", "$40 to $59", "$60 or more"])
QUICK = {"count": "none", "method": "laplace", "draws": 400}


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(1)
    age = rng.choice([25, 40, 55], 3000)
    income = rng.lognormal(2.6 + 0.02 * age, 0.6)
    y = (1.5 * np.log(income) + 0.03 * age + rng.normal(0, 1, 3000)).round(1)
    return pd.DataFrame(
        {"y": y, "age": age, "income": LABELS[np.digitize(income, [15, 25, 40, 60])]}
    )


@pytest.mark.parametrize("is_binned", [False, True])
def test_the_slopes_are_those_of_the_hidden_values(people, is_binned):
    edges = np.array([-np.inf, 4, 5, 6, 7, 8, np.inf])
    at = np.digitize(people.y, edges)
    rows = people.assign(lower=edges[at - 1], upper=edges[at])
    bins, formula = "lower,upper" if is_binned else "y", "~ log(bracket(income)) + age"
    fit = binstan.fit(rows, "normal", formula=formula, bins=bins, **QUICK)
    found = fit.summary().loc[["b[log(bracket(income))]", "b[age]"]]
    assert (abs(found["estimate"] - [1.5, 0.03]) < stats.norm.ppf(0.9995) * found["sd"]).all()
    assert found["sd"].iloc[0] < 0.15 and fit.status == "ok"


def test_it_is_saved_whole(people, tmp_path):
    fit = binstan.fit(people, "normal", formula="~ bracket(income)", bins="y", **QUICK)
    fit.save(tmp_path)
    pd.testing.assert_frame_equal(binstan.load(tmp_path).summary(), fit.summary())


def test_bad_uses_are_explained(people):
    for formula, message in [
        ("~ exp(bracket(income))", "can stand alone"),
        ("~ log(income)", r"bracket\(income\)"),
    ]:
        with pytest.raises(InputError, match=message):
            binstan.fit(people, "normal", formula=formula, bins="y", **QUICK)
