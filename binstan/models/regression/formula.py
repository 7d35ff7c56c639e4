"""The text of a formula: parsed by formulae, and held to a short list of functions."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from formulae.parser import Parser
from formulae.resolver import Resolver
from formulae.scanner import Scanner
from formulae.terms.call_resolver import LazyCall

from binstan.errors import InputError, did_you_mean

ELEMENTWISE = {"log": np.log, "log1p": np.log1p, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs}
CATEGORICAL = ("C", "T")
FUNCTIONS = (*ELEMENTWISE, *CATEGORICAL, "I", "center", "scale", "poly", "bs", "offset")
EXAMPLE = "Write it as '~ age + sex + (1 | region)', with backticks around a name that has spaces."


def parse(formula: str, option: str) -> Any:
    """formulae's description of the terms, none of which has been evaluated."""
    left, _, right = formula.rpartition("~")
    if left.strip():
        raise InputError(
            f"{option} {formula!r}: leave out what stands before the ~. The outcome is the "
            f"table's bins; name their column with --bins {left.strip()}."
        )
    if _has_open_backtick(right):
        raise InputError(f"{option} {formula!r} has a backtick that is not closed. {EXAMPLE}")
    try:
        parser = Parser(Scanner(f"binstan_outcome ~ {right}").scan())
        description = Resolver(parser.parse()).resolve()
    except Exception as error:  # the parser has no error class of its own
        problem = str(error).rstrip(".")
        raise InputError(f"{option} {formula!r} cannot be read: {problem}. {EXAMPLE}") from None
    if not parser.at_end():  # formulae would drop the rest, as of `~ age + 1 | region`
        rest = parser.peek().lexeme
        raise InputError(f"{option} {formula!r} cannot be read from {rest!r} on. {EXAMPLE}")
    description.response = None
    # formulae follows a dotted name to any Python object, and saved runs and specs get passed on.
    for name in (call.callee for call in calls(description) if call.callee not in FUNCTIONS):
        raise InputError(
            f"{option} {formula!r}: there is no function {name!r}.{did_you_mean(name, FUNCTIONS)} "
            f"The functions are {', '.join(FUNCTIONS)}."
        )
    return description


def columns_of(description: Any) -> list[str]:
    return sorted(description.var_names - {""})  # formulae's name for a constant, as in x**2


def calls(description: Any) -> Iterator[LazyCall]:
    """Every function call outside the varying intercepts, which are never evaluated."""

    def within(node: Any) -> Iterator[LazyCall]:
        if isinstance(node, LazyCall):
            yield node
        for argument in (*getattr(node, "args", ()), *getattr(node, "kwargs", {}).values()):
            yield from within(argument)

    for term in description.common_terms:
        for component in getattr(term, "components", ()):
            yield from within(getattr(component, "call", None))


def _has_open_backtick(text: str) -> bool:
    """On which formulae's scanner never returns. A backtick inside quotes does not count."""
    return "`" in re.sub(r"""`[^`]*`|['"][^'"]*['"]""", "", text)
