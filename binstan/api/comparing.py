"""Fit several models to the same data, and rank them."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from binstan.api.fitting import fit_input
from binstan.api.handles import Comparison
from binstan.api.inputs import columns_of, origin_of, read_input, split_options
from binstan.common.errors import FitError, InputError
from binstan.common.options import FitOptions, validated
from binstan.common.spelling import option
from binstan.families import family_named
from binstan.inference.importance import log_evidence
from binstan.inference.optimum import highest
from binstan.models.base import Input, table_of
from binstan.models.choice import suitable_families
from binstan.models.family import without_zeros
from binstan.models.regression.design import covariate_names
from binstan.models.support import family_bins
from binstan.results.comparison import require_comparable
from binstan.results.fit import FitResult
from binstan.results.quantities import QUANTITY_OPTIONS
from binstan.tables import Cells, Table

log = logging.getLogger("binstan")
Names = str | Sequence[str] | None


def compare(
    data: Any,
    family: Names = None,
    *,
    formula: Names = None,
    components: int | Sequence[int] | None = None,
    **options: Any,
) -> Comparison:
    """Rank families, formulas, mixtures or finished fits by leave-one-out predictive density.

    With no family, every one that suits the table is fitted; `flexible=True` adds the curve
    model. `components` lists numbers of components; one number n stands for 1 to n. `data` may
    instead be fits of one table, in a list or in a dict by name. Other keywords are those of `fit`.

    >>> binstan.compare("data/income_brackets.csv", ["lognormal", "gamma"]).best
    """
    fits = data.values() if isinstance(data, Mapping) else data
    if (
        isinstance(data, Mapping | list | tuple)
        and data
        and all(isinstance(f, FitResult) for f in fits)
    ):
        if family or formula or components or options:
            raise InputError("Finished fits are ranked as they are, with no other option.")
        return rank(dict(data) if isinstance(data, Mapping) else _named(data), {})
    reading, checked = split_options(options)
    formulas = _listed(formula)
    source = read_input(data, reading, columns_of(checked, formulas))
    models: dict[str, Any] = {
        "family": family_names(family),
        "formula": formulas,
        "components": sizes(components),
    }
    result = compare_input(source, checked, **models)
    result.origin = origin_of(data, reading | models)
    return result


def family_names(family: Names) -> list[str]:
    """From names, lists of them, or both separated by commas."""
    names = [name for item in _listed(family) for name in item.split(",")]
    return list(dict.fromkeys(family_named(name).name for name in names))


def sizes(components: Any) -> list[int]:
    """Numbers of components, from numbers or texts. One alone stands for all up to it."""
    items = [part for item in np.ravel(components or []) for part in str(item).split(",")]
    found = [validated(FitOptions, {"components": item}).components or 1 for item in items]
    return list(range(1, found[0] + 1)) if len(found) == 1 else sorted(set(found))


def compare_input(
    data: Input, options: FitOptions, family: list[Any], formula: list[Any], components: list[Any]
) -> Comparison:
    if options.method in ("mle", "map") or options.stan:
        raise InputError(
            f"compare needs posteriors of built-in models: leave out {option('stan')}, and "
            f"{option('method', 'mle')} or map. In Python, compare([fit, other]) ranks finished "
            "fits of your own programs too."
        )
    if components and not family:
        raise InputError(f"Mixtures need a named {option('family')}.")
    for name in ("untruncated", "effects", *(QUANTITY_OPTIONS if isinstance(data, Cells) else ())):
        if getattr(options, name):
            what = "Formulas" if isinstance(data, Cells) else "Models"
            raise InputError(f"{what} are only ranked. Give {option(name)} to a fit of the best.")
    table = table_of(data)
    if table.parts:
        raise InputError(
            "These added tables differ in their bins. Compare the models of each alone."
        )
    table.sample_counts()  # a table that needs --n stops here, not once for each family
    method = options.method or ("nuts" if isinstance(data, Cells) else "importance")
    if not family and isinstance(data, Cells):
        options = options.model_copy(update={"flexible": True})
    elif not family:
        family = _worth_fitting(table, options)
    plans = _plans(family, formula, options)
    plans |= {
        f"{name} x{size}": plan.model_copy(update={"components": size})
        for name, plan in plans.items()
        for size in components
        if size > 1 and plan.family
    }
    for name in family if components and 1 not in components else ():
        del plans[name]
    fits: dict[str, FitResult] = {}
    failures = {}
    for name, plan in plans.items():
        log.info("Fitting %s", name)
        try:
            fit = fit_input(data, plan.model_copy(update={"method": method}))
            require_comparable(fits | {name: fit})
        except (InputError, FitError) as error:
            failures[name] = str(error)
        else:
            fits[name] = fit
    if not fits:
        raise InputError(f"No model could be fitted. {next(iter(failures.values()))}")
    return rank(fits, failures, options)


def _worth_fitting(table: Table, options: FitOptions) -> list[str]:
    """The families that suit the table, less those with more shapes than it can determine."""
    names = []
    for family in suitable_families(table, options):
        size = len(set(family.parameter_names) - options.fix.keys())
        if size <= 2 or without_zeros(family_bins(table, family, options)).determines(size):
            names.append(family.name)
        else:
            log.info("Leaving out %s: too few bins hold counts.", family.name)
    return names


def _plans(families: list[str], formulas: list[str], options: FitOptions) -> dict[str, FitOptions]:
    """Each model's options. A prior or fixed value goes to the models with that parameter."""
    models: dict[str, tuple[str | None, str | None]] = {}
    for family in families:
        prefix = f"{family} " if len(families) + options.flexible > 1 else ""
        for formula in formulas:
            models[prefix + formula] = family, formula
        if not formulas:
            models[family] = family, None
    for formula in formulas if options.flexible else ():
        models["flexible " * bool(families) + formula] = None, formula
    if options.flexible and not formulas:
        models["flexible"] = None, None
    named = [*options.priors, *options.fix]
    owned = {model: _parameters(*model, named) for model in models.values()}

    def plan(family: str | None, formula: str | None) -> FitOptions:
        others = set().union(*owned.values()) - owned[family, formula]
        priors = {name: text for name, text in options.priors.items() if name not in others}
        fix = {name: value for name, value in options.fix.items() if name not in others}
        model: dict[str, Any] = {"family": family, "formula": formula, "priors": priors, "fix": fix}
        model["kind"] = None if family else options.kind
        return options.model_copy(update=model | {"flexible": False})

    return {name: plan(*model) for name, model in models.items()}


def _parameters(family: str | None, formula: str | None, named: list[str]) -> set[str]:
    """The family's own, and those of the `named` coefficients whose columns the formula has."""
    if family is None and formula is None:
        return set()
    columns = {"Intercept", *covariate_names(formula)}
    terms = {
        name
        for name in named
        if (term := re.fullmatch(r"(?:b|sd)\[(.*)\]", name))
        and {part.partition("[")[0] for part in term[1].split(":")} <= columns
    }
    if family is None:
        return {"sigma", *terms}
    record = family_named(family)
    return {
        *record.parameter_names,
        record.constant or "",
        *terms,
        *(["zero"] * (not record.discrete)),
    }


@np.errstate(all="ignore")
def rank(
    fits: dict[str, FitResult], failures: dict[str, str], options: FitOptions | None = None
) -> Comparison:
    maxima = {}
    for name, fit in fits.items():
        try:
            task = fit.model.task("importance") if fit.kind == "fit" else None
        except InputError:  # it has no run of its own
            continue
        if task is None or task.log_prior_mass is None:
            continue
        if "log_evidence" not in fit.run.figures:
            fit.run.figures["log_evidence"] = log_evidence(task, fit.options, fit.rng("evidence"))
        if task.parameters:
            likelihood = replace(task, data=task.data | {"use_prior": 0})
            try:
                peak = highest(likelihood, fit.options, fit.rng("maximum"), jacobian=False)
                maxima[name] = float(peak.log_p[0]), task.parameters
            except FitError as error:
                log.info("%s has no AIC or BIC: %s", name, error)
    return Comparison(fits, options or next(iter(fits.values())).options, maxima, failures)


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


def _named(fits: Sequence[FitResult]) -> dict[str, FitResult]:
    named: dict[str, FitResult] = {}
    for fit in fits:
        plain = fit.kind == "fit" and not (fit.options.flexible or fit.options.components)
        name = fit.options.family or "default" if plain else fit.title
        named[f"{name} ({len(named) + 1})" if name in named else name] = fit
    return named
