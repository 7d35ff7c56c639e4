"""The values of a formula's columns, arithmetic and functions, on some rows."""

import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from binstan.common.arrays import Array
from binstan.models.regression import bases
from binstan.models.regression.bases import Learned
from binstan.models.regression.formula import MOST_COEFFICIENTS
from binstan.models.regression.syntax import (
    CATEGORICAL,
    Call,
    Constant,
    FormulaError,
    Node,
    Operation,
    Variable,
    columns_in,
)

SIGNS = {"+": np.positive, "-": np.negative}
ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power}
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARISONS = {"==": operator.eq, "!=": operator.ne, **ORDERINGS}
ELEMENTWISE = {"log": np.log, "log1p": np.log1p, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs}
USAGE = {"T": "T(region, 'Coast')", "poly": "poly(age, 2)", "bs": "bs(age, df=4, degree=3)"}
NO, YES, ONE, THREE = (Constant(value, str(value)) for value in (False, True, 1, 3))


def as_text(value: Any) -> str:
    """In which 2 and 2.0 are the same."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


class Values:
    """Every value has one row for each of `rows`, and is of floats, of truths or of text.

    `learned` holds what calls and categories took from the data, by their text. What it lacks is
    taken from these rows and added to it, so later rows are treated as the first were.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        learned: dict[str, Learned],
        sizes: Array | None = None,
        splines: str = "",
    ) -> None:
        self.rows, self.learned, self.splines = rows, learned, splines or "centered"
        self.sizes = np.ones(len(rows)) if sizes is None else sizes
        # Only format 1 names its splines. Its bases took every row as one individual.
        self.basis_sizes = np.ones(len(rows)) if splines else self.sizes

    def of(self, node: Node) -> Array:
        match node:
            case Variable(name):
                if name not in self.rows:
                    raise FormulaError(f"there is no column {name!r}. Add it to the rows.")
                is_number = self.rows[name].dtype.kind in "iufb"
                return np.asarray(self.rows[[name]].to_numpy(float if is_number else object))
            case Constant(value) if value is not None:
                return np.full((len(self.rows), 1), value, object if type(value) is str else float)
            case Operation(symbol, (operand,)):
                return np.asarray(SIGNS[symbol](self.numbers(operand)))
            case Operation(symbol, operands) if symbol in ARITHMETIC:
                return np.asarray(ARITHMETIC[symbol](*map(self.numbers, operands)))
            case Operation(symbol) if symbol in COMPARISONS:
                return self._compared(node)
            case Call(function) if function not in (*CATEGORICAL, "offset"):
                return self._called(node)
        raise _failed(node, "it cannot stand there. Make it a term of its own, or leave it out")

    def numbers(self, node: Node) -> Array:
        """Always floats, since whole numbers would overflow without a word."""
        values = self.of(node)
        if values.dtype == object:
            remedy = f"Use numbers there, or bracket({node}) for labels such as 10-19"
            raise _failed(node, f"it holds text, such as {values.flat[0]!r}. {remedy}")
        return values.astype(float)

    def offset(self, call: Call) -> Array:
        return self._single(self.numbers, _bound(call, lambda x: x))

    def is_category(self, node: Node) -> bool:
        is_declared = isinstance(node, Call) and node.function in CATEGORICAL
        return is_declared or self.of(node).dtype == object

    def category(self, node: Node) -> tuple[Array, list[str], int]:
        """Each row's position among the levels, their names, and the reference's position."""
        inner, reference = node, None
        if isinstance(node, Call) and node.function in CATEGORICAL:
            inner, reference = _bound(node, _treated if node.function == "T" else _plain)
        values = self._single(self.of, inner)
        if values.dtype == float:
            self._require_finite(inner, values)
        levels = self._learn(node, lambda: {"levels": self._levels(inner, values)})["levels"]
        texts = list(map(as_text, levels))
        codes = self._positions(node, values, texts)
        wanted = texts[0] if reference is None else as_text(self._setting(reference))
        if wanted not in texts:
            raise FormulaError(f"{inner} has no level {wanted!r}. Choose from {_some(texts)}.")
        return codes, list(map(str, levels)), texts.index(wanted)

    def _learn(self, node: Node, learn: Callable[[], Learned]) -> Learned:
        if str(node) not in self.learned:
            self.learned[str(node)] = learn()
        return self.learned[str(node)]

    def _single(self, evaluate: Callable[[Node], Array], node: Node) -> Array:
        values = evaluate(node)
        if values.shape[1] > 1:
            raise _failed(node, "it has several columns. Use one there")
        return values[:, 0]

    def _require_finite(self, node: Node, values: Array) -> None:
        require_finite(str(node), values, self.rows[sorted(columns_in(node))])

    def _setting(self, node: Node) -> Any:
        """An argument that is the same for all rows."""
        if isinstance(node, Constant):
            return node.value
        if names := columns_in(node):
            raise FormulaError(f"{min(names)} must be a number there, or text in quotes.")
        return self._single(self.of, node)[:1].tolist()[0]

    def _declared(self, node: Node) -> list[Any]:
        """A pandas Categorical's own order."""
        if isinstance(node, Call) and node.function == "I":
            return self._declared(_bound(node, lambda x: x))
        if isinstance(node, Variable) and self.rows[node.name].dtype == "category":
            return list(self.rows[node.name].cat.remove_unused_categories().cat.categories.tolist())
        return []

    def _levels(self, node: Node, values: Array) -> list[Any]:
        if values.dtype == float and not (values % 1).any():
            return [int(value) for value in np.unique(values)]
        found = self._declared(node) or sorted(set(values.tolist()))
        return list({as_text(level): level for level in found}.values())

    def _positions(self, node: Node, values: Array, texts: list[str]) -> Array:
        codes, distinct = pd.factorize(values + 0 if values.dtype == float else values)  # no -0
        found = pd.Index(map(as_text, distinct.tolist()))
        if len(unknown := found.difference(texts)):
            raise FormulaError(
                f"the levels ({_some(list(unknown))}) in {str(node)!r} are not in the data. "
                f"Choose from {_some(texts)}."
            )
        return np.asarray(pd.Index(texts).get_indexer(found)[codes])

    def _compared(self, node: Operation) -> Array:
        sides = [self.of(operand) for operand in node.operands]
        if node.symbol in ORDERINGS and any(side.dtype == object for side in sides):
            first, second = node.operands
            order = self._learn(
                node, lambda: {"order": self._declared(first) or self._declared(second)}
            )["order"]
            if order:
                texts = list(map(as_text, order))
                sides = [self._positions(node, side[:, 0], texts)[:, None] for side in sides]
        if len({side.dtype == object for side in sides}) > 1:
            if node.symbol in ORDERINGS:
                raise _failed(node, "it orders text against numbers. Compare like with like")
            sides = [np.frompyfunc(as_text, 1, 1)(side) for side in sides]
        for operand, side in zip(node.operands, sides, strict=True):
            if side.dtype == float:  # NaN would pass for false
                self._require_finite(operand, np.where(np.isnan(side), side, 0))
        return np.asarray(COMPARISONS[node.symbol](*sides), bool)

    def _called(self, call: Call) -> Array:
        if call.function == "I":
            return self.of(_bound(call, lambda x: x))
        if call.function == "bracket":  # by now the column holds values inside the brackets
            return self.numbers(call.arguments[0])
        if call.function == "poly":
            return self._polynomial(call, *_bound(call, _poly))
        if call.function == "bs":
            return self._spline(call)
        inner = _bound(call, lambda x: x)
        x = self.numbers(inner)
        if call.function in ELEMENTWISE:
            return np.asarray(ELEMENTWISE[call.function](x))
        self._require_finite(inner, x)
        found = self._learn(call, lambda: bases.moments(x, self.sizes))
        return np.asarray((x - found["mean"]) / (found["sd"] if call.function == "scale" else 1))

    def _whole(self, call: Call, node: Node, least: int) -> int:
        value = self._setting(node)
        if value not in range(least, MOST_COEFFICIENTS + 1):
            raise _failed(
                call, f"{node} must be a whole number from {least} to {MOST_COEFFICIENTS}"
            )
        return int(value)

    def _curved(self, call: Call, node: Node, least: int) -> Array:
        """The argument of a basis, which the data must give enough distinct values."""
        x = self._single(self.numbers, node)
        self._require_finite(node, x)
        if str(call) not in self.learned and (found := len(np.unique(x))) < least:
            raise _failed(
                call, f"it needs {least} distinct values, and {node} has {found}. Ask for less"
            )
        return x

    def _polynomial(self, call: Call, inner: Node, degree: Node, raw: Node) -> Array:
        highest = self._whole(call, degree, 1)
        if self._setting(raw):
            return self._single(self.numbers, inner)[:, None] ** np.arange(1, highest + 1)
        x = self._curved(call, inner, highest + 1)
        return bases.polynomials(
            x, **self._learn(call, lambda: bases.recurrence(x, self.basis_sizes, highest))
        )

    def _spline(self, call: Call) -> Array:
        inner, df, power, intercept, center, bounds = _bound(call, _bs)
        is_whole = bool(self._setting(intercept) or not self._setting(center))
        degree = self._whole(call, power, 0)
        size = self._whole(call, df, max(degree + is_whole, 1)) + (not is_whole)
        x = self._curved(call, inner, max(size, 2))

        def learn() -> Learned:
            low, high = (
                float(end(x) if bound is None else self._single(self.numbers, bound)[0])
                for bound, end in zip(bounds, (np.min, np.max), strict=True)
            )
            inside = bases.quantiles(
                x, self.basis_sizes, np.linspace(0, 1, size - degree + 1)[1:-1]
            )
            if not (np.isfinite([low, high]).all() and low < high):
                raise _failed(call, "its lower bound must be below its upper. Correct them")
            if ((inside < low) | (inside > high)).any():
                raise _failed(call, "it has knots outside its bounds. Widen them")
            knots = np.sort([*[low, high] * (degree + 1), *inside]).tolist()
            return bases.spline(
                x, self.basis_sizes, knots, degree, "all" if is_whole else self.splines
            )

        return bases.splines(x, **self._learn(call, learn))


def require_finite(name: str, values: Array, rows: pd.DataFrame) -> None:
    for row in np.nonzero(~np.isfinite(values))[0][:1]:
        raise FormulaError(
            f"{name} is not a finite number where {rows.iloc[[row]].to_dict('index').popitem()[1]}"
            ". Correct those rows, or the term."
        )


def _bound(call: Call, signature: Callable[..., Any]) -> Any:
    """The call's arguments, as one of the signatures below orders them."""
    try:
        inspect.signature(signature).bind(*call.arguments, **dict(call.keywords))
    except TypeError as error:
        usage = USAGE.get(call.function, f"{call.function}(x)")
        raise _failed(call, f"{error}. Write it as {usage}") from None
    return signature(*call.arguments, **dict(call.keywords))


def _plain(data: Node) -> tuple[Node, None]:
    return data, None


def _treated(data: Node, ref: Node | None = None) -> tuple[Node, Node | None]:
    return data, ref


def _poly(x: Node, degree: Node = ONE, raw: Node = NO) -> tuple[Node, ...]:
    return x, degree, raw


def _bs(
    x: Node,
    df: Node,
    *,
    degree: Node = THREE,
    intercept: Node = NO,
    center: Node = YES,
    lower_bound: Node | None = None,
    upper_bound: Node | None = None,
) -> tuple[Any, ...]:
    return x, df, degree, intercept, center, (lower_bound, upper_bound)


def _failed(node: Node, why: str) -> FormulaError:
    return FormulaError(f"{node} cannot be worked out: {why}.")


def _some(texts: list[str]) -> str:
    return ", ".join(texts[:10]) + (", ..." if len(texts) > 10 else "")
