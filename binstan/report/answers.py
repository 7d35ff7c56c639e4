"""A result's answer in plain sentences."""

import math
from dataclasses import replace
from functools import singledispatch

import numpy as np

from binstan.models.regression.design import keys
from binstan.models.support import truncation
from binstan.results.comparison import ComparisonResult
from binstan.results.estimates import Estimate
from binstan.results.fit import FitResult
from binstan.results.regression import RegressionResult
from binstan.results.result import Result
from binstan.results.sentences import amount, interval, sentence

MOST_SENTENCES = 8  # of coefficients or a program's variables; the table under them has all


@singledispatch
def answer(result: Result) -> list[str]:
    return _quantities(result.main_fit)


def _quantities(result: FitResult) -> list[str]:
    estimates = result.default_estimates
    answers = [e for e in estimates if e.quantity in result.quantity_draws]
    shown = answers or estimates[:MOST_SENTENCES]
    return [sentence(e, result.table, e.quantity in result.description.given) for e in shown]


@answer.register
def _comparison(comparison: ComparisonResult) -> list[str]:
    ranks, (best, *others) = comparison.summary(), comparison.fits
    said = [f"Of {len(comparison.fits)} fitted, the model that predicts the data best is {best}."]
    for name in others[:1]:
        said.append(
            f"Next is {name}, behind by {ranks.elpd_diff[name]:,.1f} in leave-one-out log "
            f"predictive density (standard error {ranks.diff_se[name]:,.1f})."
        )
    if comparison.best.kind == "regression":
        said += answer(comparison.best)
    # The best stays in even as a misfit: its answer is the one that is quoted.
    fits = [fit for fit in comparison.fits.values() if fit is comparison.best or not fit.misfit]
    for quantity in comparison.quantities:
        found = [e for fit in fits for e in fit.default_estimates if e.quantity == quantity]
        if all(e.quantity != quantity for e in comparison.best.default_estimates):
            continue
        text = sentence(found[0], comparison.table)
        said.append(f"Under {best}, {text[0].lower()}{text[1:]}")
        ordered = sorted((e for e in found if not math.isnan(e.estimate)), key=float)
        if len(ordered) > 1 and not comparison.best.misfit:
            low, high = (amount(e, e.estimate, comparison.table) for e in (ordered[0], ordered[-1]))
            said[-1] += f" Among the models that fit the table, it runs from {low} to {high}."
    return said


@answer.register
def _regression(fit: RegressionResult) -> list[str]:
    model, table = fit.regression, fit.table
    terms = [name for name in model.predictors[0].coefficients if name != "b[Intercept]"]
    found = [e for e in fit.default_estimates if e.quantity in terms]
    said = [_effect(fit, estimate) for estimate in found[:MOST_SENTENCES]]
    quantity = "mean" if model.family.discrete else "median"
    groups = [(name, e) for name, es in fit.group_estimates.items() for e in es]
    groups = sorted((g for g in groups if g[1].quantity == quantity), key=lambda g: g[1].estimate)
    if len(groups) > 1:
        low, high = (
            f"{amount(e, e.estimate, table)} for “{name}” {interval(e, table)}"
            for name, e in (groups[0], groups[-1])
        )
        by = " and ".join(fit.grouping(None))
        said.append(f"By {by}, the {quantity} runs from {low} to {high}.")
    return said or [sentence(e, table) for e in fit.default_estimates[:MOST_SENTENCES]]


def _effect(fit: RegressionResult, b: Estimate) -> str:
    """A coefficient, as a change in the outcome where it is one."""
    term, family = b.quantity[2:-1], fit.regression.family
    names = fit.regression.predictors[0].design.names
    column = term.partition("[")[0]
    interacts = any(":" in name and column in name for name in names)
    truncated = truncation(fit.options, family.constant)
    plain = "Intercept" in names and column in fit.covariates and not interacts
    if not plain or truncated or len(fit.regression.predictors) > 1 or family.name == "pareto":
        return sentence(b, fit.table)
    change = f"One more unit of {term}"
    if column != term:
        levels = keys(fit.regression.patterns, [column]).unique()
        others = [level for level in levels if f"{column}[{level}]" not in names]
        reference = f"“{others[0]}”" if len(others) == 1 else "the reference level"
        change = f"Against {reference}, {column} “{term[len(column) + 1 : -1]}”"
    if family.signed:
        shift = replace(b, quantity="mean")
        by = amount(shift, b.estimate, fit.table)
        return f"{change} goes with a difference in the mean of {by} {interval(shift, fit.table)}."
    with np.errstate(over="ignore"):
        ratio = Estimate.of(term, np.exp(b.draws.ravel()), b.prob, float(np.exp(b.estimate)))
    outcome = "odds" if family.name == "binomial" else "mean" if family.discrete else "median"
    ends = interval(replace(ratio, quantity=""), fit.table)
    return f"{change} goes with {ratio.shown(ratio.estimate)} times the {outcome} {ends}."
