"""A predictor that is known only by its bracket.

Its value is latent, with a curve regression on the other covariates. The outcome's regression takes
the expected value of its term, given the bracket and those covariates, which leaves the slope
unbiased (regression calibration; Carroll and others, 2006). Fits under other draws of the first
regression add its uncertainty.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from binstan.api.handles import Fit, handle
from binstan.common.arrays import Array, size_of, taken
from binstan.common.errors import InputError
from binstan.common.options import FitOptions
from binstan.common.spelling import option
from binstan.inference.run import Posterior
from binstan.models.regression.formula import parse
from binstan.models.regression.syntax import Call, Node, Operation, Variable
from binstan.models.support import chance_of_counts
from binstan.tables import Cells, Table

DRAWS, REFITS = 40, 8
SCORES = np.linspace(-2.7, 2.7, 19)  # of the values inside a bracket, to average over
INVERSES = {"log": (np.log, np.exp), "log1p": (np.log1p, np.expm1), "sqrt": (np.sqrt, np.square)}
FitOne = Callable[[Cells, FitOptions], Fit]


def brackets_in(cells: Cells, options: FitOptions) -> dict[str, str]:
    """The columns that hold labels, each with the function that the formula puts around it."""
    found: dict[str, str] = {}
    for formula in filter(None, (options.formula, options.spread, options.zero)):
        parsed = parse(formula, "formula")
        terms = [*parsed.terms, *(term for varying in parsed.varying for term in varying.terms)]
        for name, around in (x for term in terms for part in term.parts for x in _found(part, "")):
            if found.setdefault(name, around) != around or around not in ("", *INVERSES):
                raise InputError(
                    f"{option('formula')}: bracket({name}) can stand alone, or in one of log, "
                    "log1p and sqrt, and in the same way throughout."
                )
    return {name: x for name, x in found.items() if cells.covariates[name].dtype.kind != "f"}


def fit_with_brackets(cells: Cells, options: FitOptions, fit_one: FitOne) -> Fit:
    brackets = brackets_in(cells, options)
    drawn = {name: _expected(cells, name, x, options, fit_one) for name, x in brackets.items()}

    def with_values(some: slice) -> Cells:
        ways = {name: INVERSES.get(x, (np.positive,) * 2)[1] for name, x in brackets.items()}
        values = {name: ways[name](x[some].mean(0)) for name, x in drawn.items()}
        return replace(cells, covariates=cells.covariates.assign(**values))

    fit = fit_one(with_values(slice(None)), options)
    quick = options.model_copy(update={"method": "map", "draws": 400})
    peaks = np.vstack(
        [
            (fit_one(with_values(slice(k, k + 1)), quick).optimum or {})["values"]
            for k in range(REFITS)
        ]
    )
    shifts, regression = peaks - peaks.mean(0), fit.regression  # type: ignore[attr-defined]
    values, columns = (
        fit.draws["values"].copy(),
        regression.effect_columns[: len(regression.coefficients)],
    )
    noise = fit.rng("brackets").standard_normal((size_of(fit.draws), REFITS)) / np.sqrt(REFITS - 1)
    values[:, columns] += noise @ shifts[:, columns]
    fit.run.notes.append(
        f"The value of {' and '.join(brackets)} is latent inside its bracket, given the other "
        "covariates. The outcome's spread includes what the brackets hide."
    )
    return handle(
        fit.data, fit.options, fit.model, Posterior({"values": values}, fit.optimum, fit.run)
    )


def _found(node: Node, around: str) -> Iterator[tuple[str, str]]:
    match node:
        case Call("bracket", (Variable(name),)):
            yield name, around
        case Call("bracket"):
            raise InputError(f"{option('formula')}: {node} needs one column, as bracket(income).")
        case Call(function, inner) | Operation(function, inner):
            for x in inner:
                yield from _found(x, function if not around else "several")


@np.errstate(all="ignore")
def _expected(cells: Cells, name: str, around: str, options: FitOptions, fit_one: FitOne) -> Array:
    """Of the term, in each cell, for some draws of the predictor's own regression."""
    texts, counts = cells.covariates[name].astype(str), cells.table.sample_counts()
    totals = texts.to_frame().assign(count=counts).groupby(name)["count"].sum()
    try:
        table_of_brackets = Table.from_labels(totals.index, totals, n=float(totals.sum()))
        rows = np.array([table_of_brackets.labels.index(text) for text in texts])
    except (InputError, ValueError) as error:
        raise InputError(
            f"bracket({name}) needs a column of labels, such as 10-19, in every row. {error}"
        ) from None
    columns = {x: getattr(table_of_brackets, x) for x in ("lower", "upper", "first", "last")}
    picked: dict[str, Any] = {
        x: None if values is None else values[rows] for x, values in columns.items()
    }
    table = replace(
        table_of_brackets, **picked, counts=counts, labels=tuple(texts), variable=name, remarks=()
    )
    parsed, others = parse(options.formula or "1", "formula"), cells.covariates.drop(columns=name)
    groups = {str(part) for varying in parsed.varying for part in varying.group.parts}
    terms = [f"(1 | `{x}`)" if x in groups else f"`{x}`" for x in others if x in parsed.columns]
    given: dict[str, Any] = {
        "method": "laplace",
        "draws": 400,
        "seed": options.seed,
        "truncate_below": 0 if around else None,
    }
    # The options for counts and measurements are the outcome's, so the predictor cannot ask.
    given["continuous"] = chance_of_counts(table, FitOptions(**given)) < 1
    fit = fit_one(Cells(others, table), FitOptions(formula=" + ".join(["~ 1", *terms]), **given))
    draws, held = taken(fit.draws, slice(DRAWS)), np.flatnonzero(counts > 0)
    bins, weights = fit.bins.of_rows(held), special.softmax(-(SCORES**2) / 2)
    function, found = INVERSES.get(around, (np.positive,) * 2)[0], np.zeros((DRAWS, len(counts)))
    for weight, level in zip(weights, special.ndtr(SCORES), strict=True):
        levels = np.full((DRAWS, len(held)), level)
        found[:, held] += weight * function(fit.plausible_values(draws, bins, levels))
    if not np.isfinite(found).all():
        raise InputError(
            f"{around}(bracket({name})) needs values above zero. Use log1p, or drop those rows."
        )
    return found
