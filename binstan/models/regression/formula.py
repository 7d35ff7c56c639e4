"""A formula as a list of terms: what +, -, :, *, / and ** mean outside a function."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import combinations

from binstan.common import spelling
from binstan.common.errors import InputError
from binstan.models.regression import syntax
from binstan.models.regression.syntax import Call, Constant, FormulaError, Node, Operation, Variable

MOST_COEFFICIENTS = 500
TOO_MANY = (
    f"it has more than the limit of {MOST_COEFFICIENTS} coefficients. A column of many groups "
    "belongs in (1 | column), and a column of numbers must hold nothing but numbers."
)


@dataclass(frozen=True)
class Term:
    """A product of columns and calls. Their order shows in names, but a:b is b:a."""

    parts: tuple[Node, ...] = field(compare=False)
    members: frozenset[Node]

    @classmethod
    def of(cls, *parts: Node) -> "Term":
        return cls(tuple(dict.fromkeys(parts)), frozenset(parts))

    def __str__(self) -> str:
        return ":".join(map(str, self.parts)) or "1"


@dataclass(frozen=True)
class Varying:
    """(terms | group). The terms hold the intercept unless a 0 takes it out."""

    terms: tuple[Term, ...]
    group: Term


@dataclass(frozen=True)
class Formula:
    terms: tuple[Term, ...]
    varying: tuple[Varying, ...]

    @property
    def columns(self) -> list[str]:
        inner = (term for varying in self.varying for term in (*varying.terms, varying.group))
        parts = (part for term in (*self.terms, *inner) for part in term.parts)
        return sorted({name for part in parts for name in syntax.columns_in(part)})


INTERCEPT = Term.of()
_NO_INTERCEPT = Term.of(Constant(0, "0"))
_Sum = list[Term | Varying]


@contextmanager
def located(formula: str, option: str) -> Iterator[None]:
    """Put the option and its formula before any problem with it."""
    place = spelling.option(option.removeprefix("--"), formula)
    try:
        yield
    except FormulaError as error:
        raise InputError(f"{place}: {error}") from None
    except RecursionError:
        raise InputError(f"{place}: it is too long or too deeply nested. Simplify it.") from None


def parse(formula: str, option: str) -> Formula:
    with located(formula, option):
        left, right = syntax.sides(formula)
        if left:
            raise FormulaError(
                "leave out what stands before the ~. The outcome is the table's bins; name their "
                f"column with {spelling.option('bins', left.strip('`'))}."
            )
        items = _after([INTERCEPT], syntax.tree(right))
    return Formula(
        tuple(item for item in items if isinstance(item, Term) and item != _NO_INTERCEPT),
        tuple(item for item in items if isinstance(item, Varying)),
    )


def _after(start: _Sum, node: Node) -> _Sum:
    """A sum that is read from left to right, onto these terms."""
    match node:
        case Operation("+", (left, right)):
            return _plus(_after(start, left), _expanded(right))
        case Operation("-", (left, right)):
            return _minus(_after(start, left), _expanded(right))
        case Operation("+", (right,)):
            return _after(start, right)
        case Operation("-", (right,)):
            return _minus(start, _expanded(right))
    return _plus(start, _expanded(node))


def _plus(left: _Sum, right: _Sum) -> _Sum:
    undone = [_opposite(item) for item in right if item in (INTERCEPT, _NO_INTERCEPT)]
    items = list(dict.fromkeys([item for item in left if item not in undone] + right))
    if len(items) > 2 * MOST_COEFFICIENTS:  # before a product of sums takes all the memory
        raise FormulaError(TOO_MANY)
    return items


def _minus(left: _Sum, right: _Sum) -> _Sum:
    switched: _Sum = [_opposite(item) for item in right if item in (INTERCEPT, _NO_INTERCEPT)]
    return _plus([item for item in left if item not in right], switched)


def _opposite(item: Term | Varying) -> Term:
    return _NO_INTERCEPT if item == INTERCEPT else INTERCEPT


def _expanded(node: Node) -> _Sum:
    match node:
        case Variable() | Call():
            return [Term.of(node)]
        case Constant(value) if value in (0, 1):
            return [INTERCEPT if value else _NO_INTERCEPT]
        case Operation("+" | "-"):
            return _after([], node)
        case Operation(":", (left, right)):
            return _crossed(_factors(left), _factors(right))
        case Operation("*", (left, right)):
            first, second = _factors(left), _factors(right)
            return _plus([*first, *second], _crossed(first, second))
        case Operation("/", (left, right)):
            outer = _factors(left)
            return _plus([*outer], _crossed([_joined(*outer)], _factors(right)))
        case Operation("**", (left, Constant(int(order)))) if order > 0:
            return _power(_factors(left), order)
        case Operation("|", (left, right)):
            terms = [item for item in _after([INTERCEPT], left) if item != _NO_INTERCEPT]
            if terms and all(isinstance(term, Term) for term in terms):
                varied = tuple(term for term in terms if isinstance(term, Term))
                return [Varying(varied, group) for group in _factors(right)]
            raise FormulaError(f"({node}) has no term that can vary. Write (1 | {right}).")
    raise _not_a_term(node)


def _factors(node: Node) -> list[Term]:
    """Terms that can be multiplied."""
    items = _expanded(node)
    terms = [x for x in items if isinstance(x, Term) and x not in (INTERCEPT, _NO_INTERCEPT)]
    if not terms or terms != items:
        raise _not_a_term(node)
    return terms


def _not_a_term(node: Node) -> FormulaError:
    return FormulaError(
        f"{node} cannot stand there as a term. Arithmetic goes inside I(), as in I(age + 2); "
        "0, 1 and (1 | group) are only added or taken away; and a column's name may need backticks."
    )


def _joined(*terms: Term) -> Term:
    return Term.of(*(part for term in terms for part in term.parts))


def _crossed(left: list[Term], right: list[Term]) -> _Sum:
    return _plus([], [_joined(first, second) for first in left for second in right])


def _power(terms: list[Term], order: int) -> _Sum:
    """All interactions of up to `order` terms."""
    items: _Sum = [*terms]
    for size in range(2, min(order, len(terms)) + 1):
        items = _plus(items, [_joined(*chosen) for chosen in combinations(terms, size)])
    return items
