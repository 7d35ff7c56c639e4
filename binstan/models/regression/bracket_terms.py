"""The bracket() terms of a regression's formulas, and the labels in their columns."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.options import ModelOptions
from binstan.common.spelling import option
from binstan.models.readings import readings
from binstan.models.regression.brackets import Brackets
from binstan.models.regression.formula import located, parse
from binstan.models.regression.syntax import Call, Constant, FormulaError, Node, Operation, Variable
from binstan.models.regression.values import ARITHMETIC, as_text
from binstan.models.support import chance_of_counts, free_bins, has_negative_values
from binstan.reading import ReadOptions
from binstan.reading.advice import untried
from binstan.reading.labels.meanings import Meanings
from binstan.reading.problems import shorten
from binstan.tables import Table
from binstan.tables.bins import Bins
from binstan.tables.spans import Span

OF_POSITIVES = {"log", "log1p", "sqrt"}
SMOOTH = {*OF_POSITIVES, *ARITHMETIC, "I", "offset"}  # quadrature suits these functions
MOST_BRACKETS = 100


def brackets_of(options: ModelOptions, rows: pd.DataFrame, sizes: Array) -> list[Brackets]:
    """Of each bracketed predictor, from rows that stand for `sizes` individuals."""
    return [
        Brackets.of(name, _bins(_table(rows[name], sizes), **said))
        for name, said in sorted(_terms(options).items())
    ]


def _terms(options: ModelOptions) -> dict[str, dict[str, bool]]:
    """The columns in bracket(), and what the formulas say of their values."""
    found, plain = dict[str, dict[str, bool]](), set[str]()
    for name in ("formula", "spread", "zero"):
        formula = getattr(options, name) or "1"
        parsed = parse(formula, name)
        varied = (term for varying in parsed.varying for term in (*varying.terms, varying.group))
        with located(formula, name):
            for part in (part for term in (*parsed.terms, *varied) for part in term.parts):
                for column, said in _uses(part, set()):
                    if said is None:
                        plain.add(column)
                    else:
                        found.setdefault(column, {}).update(said)
            for column in sorted(found.keys() & plain):
                raise FormulaError(f"{column} stands both in bracket() and outside it. Keep one.")
    return found


def _uses(node: Node, around: set[str]) -> Iterator[tuple[str, Mapping[str, Any] | None]]:
    """Each column, with None if it stands outside bracket()."""
    match node:
        case Variable(name):
            yield name, None
        case Call("bracket") if around - SMOOTH:
            raise FormulaError(f"{node} can stand alone, in arithmetic, or in log, log1p or sqrt.")
        case Call("bracket", (Variable(name),), () | (("discrete", Constant(bool())),) as given):
            said = {key: x.value for key, x in given if isinstance(x, Constant)}
            yield name, said | ({"is_positive": True} if around & OF_POSITIVES else {})
        case Call("bracket"):
            raise FormulaError(f"write {node} as bracket(income), or bracket(cars, discrete=True).")
        case Call(function, inner) | Operation(function, inner):
            for x in inner:
                yield from _uses(x, around | {function})


def _table(column: pd.Series, counts: Array) -> Table:
    totals = pd.Series(counts).groupby(column.map(as_text).to_numpy(object)).sum()
    name, meanings = str(column.name), Meanings(ReadOptions())
    if odd := [x for x in totals.index if not isinstance(meanings.either(x), Span)]:
        raise InputError(
            f"bracket({name}) needs a label such as 10-19 in every row, but some have "
            f"{shorten(odd)}. Correct them, or empty those cells and give "
            f"{option('missing', 'drop')}."
        )
    try:
        with untried():
            table = Table.from_labels(totals.index, totals, n=float(totals.sum()))
    except InputError:
        raise InputError(
            f"The labels of bracket({name}) must make one set of brackets, with no overlap and no "
            f"hole: {shorten(list(totals.index))}. Correct them in the data."
        ) from None
    return table.replace(variable=name)


def _bins(table: Table, discrete: bool | None = None, is_positive: bool = False) -> Bins:
    """The column's name and its labels say what the values are, as a table's heading would."""
    name, said = table.variable, {"discrete": discrete is True, "continuous": discrete is False}
    options = ModelOptions.model_validate(said)
    if 0 < (counted := chance_of_counts(table, options)) < 1:
        raise InputError(
            f"Nothing says whether {table.labels[0]!r} and the other labels of {name} hold counts "
            f"or measurements. Write bracket({name}, discrete=True) for counts, or discrete=False."
        )
    may_be_signed = not is_positive and any(x.signed for x in readings(table, options))
    signed = not counted and (may_be_signed or has_negative_values(table))
    bins = free_bins(table, bool(counted), options, signed)
    least, most = bins.possible_values
    if (least == most).all():
        raise InputError(
            f"Each row of {name} is one number, so there is no bracket. If they are codes, replace "
            f"them by their labels, such as 10-19. If they are the values, write {name} alone."
        )
    if not 3 <= len(bins) <= MOST_BRACKETS or not (bins.lower < bins.upper)[1:-1].any():
        raise InputError(
            f"bracket({name}) needs from 3 to {MOST_BRACKETS} brackets that hold someone, to learn "
            f"how the values spread. Write {name} alone to take its labels as categories."
        )
    return bins
