"""Design matrices against evaluations that share no code with them."""

import ast
import json
import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from regression.made_up import grid

from binstan.models.regression.design import Design

RNG = np.random.default_rng(0)
ROWS = grid(a=["p", "q"], b=["u", "v", "w"], c=["m", "l"], copy=range(12))
ROWS = ROWS.assign(x=RNG.normal(size=len(ROWS)), n=RNG.integers(1, 9_000_000, len(ROWS)))
SIZES = RNG.integers(1, 9, len(ROWS))


def design(formula, rows=ROWS, state=None):
    return Design(formula, "formula", rows, SIZES[: len(rows)], state)


def same_span(first, second):
    first, second = (m / np.linalg.norm(m, axis=0) for m in (first, second))
    return len({np.linalg.matrix_rank(m) for m in (first, second, np.hstack([first, second]))}) == 1


def compound(inner):
    return st.one_of(
        st.tuples(inner, st.sampled_from(["+", "-", "*", "/"]), inner).map("".join),
        st.tuples(inner, st.sampled_from(["**2", "**3", "**-1", "**2**2"])).map("".join),
        st.tuples(inner, st.sampled_from(["<", ">=", "!="]), inner).map(
            lambda parts: "({}{}{})".format(*parts)
        ),
        st.tuples(st.sampled_from(["", "-", "exp", "abs", "log1p"]), inner).map(
            lambda parts: "{}({})".format(*parts)
        ),
        inner.map("-{}".format),
    )


ARITHMETIC = st.recursive(st.sampled_from(["x", "x", "n", "2.0", ".5"]), compound, max_leaves=6)
FEW = ROWS.head(8)


def by_python(expression):
    """Row by row, with Python's own grammar and floats."""
    functions = {"exp": math.exp, "log1p": math.log1p}
    try:
        rows = FEW[["x", "n"]].astype(float).to_dict("records")
        values = np.array([float(eval(expression, functions, row)) for row in rows])
    except (ArithmeticError, ValueError, TypeError):
        assume(False)
    assume(np.isfinite(values).all() and np.ptp(values) > 1e-200)
    return values


@given(ARITHMETIC)
def test_arithmetic_is_pythons(expression):
    expected = by_python(expression)
    built = design(f"~ 0 + I({expression})", FEW)
    assert built.matrix[:, 0] == pytest.approx(expected, rel=1e-9)
    # The name says the same thing, so two terms with one name are the same term.
    name = ast.parse(built.names[0][1:].replace("0.5", ".5"))
    assert ast.dump(name) == ast.dump(ast.parse(expression))


def crossed(left, right):
    return {first | second for first in left for second in right}


ALGEBRA = {
    "+": lambda left, right: left | right,
    "-": lambda left, right: left - right,
    ":": crossed,
    "*": lambda left, right: left | right | crossed(left, right),
    "/": lambda left, right: left | crossed([frozenset().union(*left)], right),
}


def combined(inner):
    """A formula's text, with the set of its terms."""

    def binary(left, symbol, right):
        return f"({left[0]} {symbol} {right[0]})", ALGEBRA[symbol](left[1], right[1])

    def squared(base):
        return f"({base[0]}**2)", base[1] | {p | q for p, q in combinations(base[1], 2)}

    either = st.builds(binary, inner, st.sampled_from("++::**/-"), inner) | inner.map(squared)
    return either.filter(lambda formula: formula[1])


NAMES = st.sampled_from("abcxn").map(lambda name: (name, {frozenset(name)}))


@given(st.recursive(NAMES, combined, max_leaves=6), st.booleans())
def test_terms_span_all_their_cells_with_no_column_to_spare(formula, has_intercept):
    text, terms = formula
    expected = [np.ones((len(ROWS), 1))] * has_intercept
    for term in terms:
        cell = ROWS[sorted(term & set("abc"))].assign(all="").sum(axis=1)
        product = ROWS[sorted(term & set("xn"))].prod(axis=1).to_numpy()
        expected.append(pd.get_dummies(cell).to_numpy() * product[:, None])
    built = design(f"~ {int(has_intercept)} + {text}")
    assert same_span(built.matrix, np.hstack(expected))
    assert np.linalg.matrix_rank(built.matrix / abs(built.matrix).max(0)) == len(built.names)

    for name, column in zip(built.names, built.matrix.T, strict=True):
        meant = np.ones(len(ROWS))
        for part in set(name.split(":")) - {"Intercept"}:
            meant *= ROWS[part[0]] == part[2] if "[" in part else ROWS[part]
        assert column == pytest.approx(np.asarray(meant))


@given(st.integers(1, 6))
def test_polynomials_are_the_orthonormal_ones(degree):
    q, r = np.linalg.qr(np.vander(ROWS.x.repeat(SIZES), degree + 1, increasing=True))
    expected = (q * np.sign(np.diag(r)))[np.cumsum(SIZES) - 1, 1:]
    assert design(f"~ 0 + poly(x, {degree})").matrix == pytest.approx(expected, abs=1e-9)


@given(st.integers(1, 3), st.integers(0, 4))
def test_splines_are_piecewise_polynomials_that_sum_to_zero(degree, inner):
    built = design(f"~ bs(x, df={degree + inner}, degree={degree})")
    x = np.append(ROWS.x, [-4, 4])[:, None]
    knots = np.quantile(ROWS.x.repeat(SIZES), np.arange(1, inner + 1) / (inner + 1))
    expected = np.hstack([x ** np.arange(degree + 1), (x - knots).clip(0) ** degree])
    found = built.on(pd.DataFrame({"x": x[:, 0]}))[0]
    assert found @ np.linalg.lstsq(found, expected)[0] == pytest.approx(expected, abs=1e-8)
    assert found.shape == expected.shape
    assert SIZES @ built.matrix[:, 1:] == pytest.approx(0, abs=1e-10)


def test_centres_are_over_individuals():
    people = ROWS.x.repeat(SIZES)
    expected = (ROWS.x - people.mean()) / people.std(ddof=0)
    assert design("~ 0 + scale(x)").matrix[:, 0] == pytest.approx(expected.to_numpy())


LEARNING = ["scale(x)", "center(log(n))", "poly(x, 3)", "bs(scale(n), df=5)", "a * T(b, 'w')"]
LEARNING += ["C(x > 0)", "C(copy / 2)", "I(b >= 'v')", "offset(center(x))", "(1 | b/c)"]


@given(st.sampled_from(LEARNING), st.lists(st.integers(0, len(ROWS) - 1), min_size=1))
def test_a_rows_values_depend_on_no_other_row(term, chosen):
    built = design(f"~ {term}")
    matrix, offset = built.on(ROWS.iloc[chosen])
    assert matrix == pytest.approx(built.matrix[chosen])
    assert offset == pytest.approx(built.offset[chosen])


@pytest.mark.parametrize("term", LEARNING)
def test_the_state_holds_all_that_was_taken_from_the_data(term):
    built = design(f"~ {term}")
    state = json.loads(json.dumps(built.state(), allow_nan=False))
    other = ROWS.iloc[5:].assign(x=2 * ROWS.x + 1, n=ROWS.n + 10**6)
    other = other.astype({"b": pd.CategoricalDtype(["w", "u", "v"])})
    rebuilt = design(f"~ {term}", other, state)
    assert rebuilt.state() == state
    for found, expected in zip(rebuilt.on(ROWS), (built.matrix, built.offset), strict=True):
        assert np.array_equal(found, expected)
    for found, expected in zip(rebuilt.factors, built.factors, strict=True):
        assert np.array_equal(found.codes(ROWS), expected.codes(ROWS))
