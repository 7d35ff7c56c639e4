"""A formula's text as a tree. Nothing in it is ever handed to Python to evaluate."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from binstan.common.errors import did_you_mean

ELEMENTWISE = ("log", "log1p", "exp", "sqrt", "abs")
CATEGORICAL = ("C", "T")
FUNCTIONS = (*ELEMENTWISE, *CATEGORICAL, "I", "center", "scale", "poly", "bs", "offset", "bracket")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
EXAMPLE = "Write it as '~ age + sex + (1 | region)', with backticks around a name that has spaces."

# How tightly each operator binds. A sign binds less than a power, so -x**2 is -(x**2).
BINDING = {"|": 1, **dict.fromkeys(COMPARISONS, 2), "+": 3, "-": 3, "*": 4, "/": 4, ":": 5, "**": 7}
SIGN, ATOM = 6, 8
WORDS = {"True": True, "False": False, "None": None}
TOKEN = re.compile(
    r"""(?P<number>(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)
    | (?P<name>[^\W\d][\w.]*(\[[^]]*])?)
    | (?P<column>`[^`]*`)
    | (?P<text>'[^']*'|"[^"]*")
    | (?P<symbol>\*\*|[=!<>]=|\S)""",
    re.VERBOSE,
)


class FormulaError(Exception):
    """The problem and its remedy, before the option that holds the formula is named."""


@dataclass(frozen=True)
class Variable:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Constant:
    value: Any
    text: str = field(compare=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Operation:
    symbol: str
    operands: tuple["Node", ...]  # one for a sign

    def __str__(self) -> str:
        """With the brackets that the tree needs, and no others."""
        *left, right = map(_bracketed, self.operands, _operand_bindings(self))
        return " ".join([*left, self.symbol, right]) if left else self.symbol + right


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...]
    keywords: tuple[tuple[str, "Node"], ...] = ()

    def __str__(self) -> str:
        named = (f"{name}={value}" for name, value in self.keywords)
        return f"{self.function}({', '.join([*map(str, self.arguments), *named])})"


Node = Variable | Constant | Operation | Call


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Operation):
        for inner in node.operands:
            yield from walk(inner)
    if isinstance(node, Call):
        for inner in (*node.arguments, *dict(node.keywords).values()):
            yield from walk(inner)


def columns_in(node: Node) -> set[str]:
    return {inner.name for inner in walk(node) if isinstance(inner, Variable)}


def sides(formula: str) -> tuple[str, str]:
    """What stands before the ~, and what after. A ~ in quotes or backticks does not count."""
    for token in TOKEN.finditer(formula):
        if token[0] == "~":
            return formula[: token.start()].strip(), formula[token.end() :]
    return "", formula


def tree(text: str) -> Node:
    reader = _Reader(text)
    node = reader.expression()
    reader.expect("")
    return node


def _bracketed(node: Node, least: int) -> str:
    binding = ATOM
    if isinstance(node, Operation):
        binding = BINDING[node.symbol] if len(node.operands) == 2 else SIGN
    return str(node) if binding >= least else f"({node})"


def _operand_bindings(node: Operation) -> tuple[int, ...]:
    if len(node.operands) == 1:
        return (SIGN,)
    if node.symbol == "**":
        return ATOM, SIGN
    binding = BINDING[node.symbol]
    return binding + (node.symbol in COMPARISONS), binding + 1


class _Reader:
    """Precedence climbing. The empty token is the end."""

    def __init__(self, text: str) -> None:
        self.tokens = [(str(found.lastgroup), found[0]) for found in TOKEN.finditer(text)]

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[ahead][1] if ahead < len(self.tokens) else ""

    def skip(self, token: str) -> bool:
        if found := self.peek() == token:
            del self.tokens[:1]
        return found

    def expect(self, token: str) -> None:
        if not self.skip(token):
            raise self.stuck()

    def stuck(self) -> FormulaError:
        token = self.peek()
        if token in ("`", "'", '"'):
            mark = "backtick" if token == "`" else "quote"
            return FormulaError(f"it has a {mark} that is not closed. {EXAMPLE}")
        if not token:
            return FormulaError(f"it cannot be read, as it ends too soon. {EXAMPLE}")
        remedy = "A power is written **, as in I(age**2)." if token == "^" else EXAMPLE
        return FormulaError(f"it cannot be read from {token!r} on. {remedy}")

    def expression(self, least: int = BINDING["|"] + 1) -> Node:
        node, compared = self.operand(), False
        while BINDING.get(symbol := self.peek(), 0) >= least:
            if compared and symbol in COMPARISONS:
                raise FormulaError("comparisons cannot be chained. Write (1 < x) * (x < 5).")
            compared = symbol in COMPARISONS
            self.expect(symbol)
            right = self.expression(SIGN if symbol == "**" else BINDING[symbol] + 1)
            node = Operation(symbol, (node, right))
        return node

    def operand(self) -> Node:
        for sign in "+-":
            if self.skip(sign):
                return Operation(sign, (self.expression(SIGN),))
        if self.skip("("):
            node = self.expression(BINDING["|"])
            self.expect(")")
            return node
        if self.skip("{"):
            node = Call("I", (self.expression(),))
            self.expect("}")
            return node
        if not self.tokens or self.tokens[0][0] == "symbol":
            raise self.stuck()
        kind, text = self.tokens.pop(0)
        if kind == "number":
            number = int(text) if text.isdigit() and len(text) < 19 else float(text)
            return Constant(number, str(number))
        if kind == "text":
            return Constant(text[1:-1], text)
        if kind == "column":
            return Variable(text[1:-1])
        if text in WORDS:
            return Constant(WORDS[text], text)
        return self.call(text) if self.skip("(") else Variable(text)

    def call(self, function: str) -> Call:
        if function not in FUNCTIONS:
            raise FormulaError(
                f"there is no function {function!r}.{did_you_mean(function, FUNCTIONS)} "
                f"The functions are {', '.join(FUNCTIONS)}."
            )
        arguments, keywords = [], []
        while not self.skip(")"):
            if self.peek(1) == "=":
                name, self.tokens = self.peek(), self.tokens[2:]
                keywords.append((name, self.expression()))
            else:
                arguments.append(self.expression())
            if self.peek() != ")":
                self.expect(",")
        return Call(function, tuple(arguments), tuple(keywords))
