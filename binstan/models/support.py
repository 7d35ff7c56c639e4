"""Which values a model allows: counts or continuous ones, and between which limits."""

import math
from dataclasses import replace

import numpy as np

from binstan.common.errors import InputError, OptionError
from binstan.common.options import ModelOptions
from binstan.common.spelling import option
from binstan.families import Family, family_named
from binstan.models.kinds import kind_in_words, says_counts, says_measured
from binstan.tables import Table, integers, units
from binstan.tables.bins import Bins, Limit, point_masses

INF = math.inf


def is_discrete(table: Table, options: ModelOptions) -> bool:
    """Return whether the values are counts, for a model that cannot allow for both."""
    chance = chance_of_counts(table, options)
    if 0 < chance < 1:
        raise OptionError(
            f"Nothing says whether {table.labels[0]!r} and the other rows hold counts or "
            f"measurements. Give {option('discrete', True)} or {option('continuous', True)}."
        )
    return bool(chance)


def chance_of_counts(table: Table, options: ModelOptions) -> float:
    """Return 1 if the values are counts, 0 if they are measurements, and 0.5 if either may be."""
    if options.discrete and options.continuous:
        both = option("discrete", True), option("continuous", True)
        raise InputError("Give {} or {}, not both.".format(*both))
    if options.family is None:
        if options.discrete or options.continuous:
            return float(options.discrete)
        return 1.0 if options.trials is not None else _chance_by_form(table, options)
    family = family_named(options.family)
    if options.continuous if family.discrete else options.discrete:
        kind, other = ("counts", "continuous") if family.discrete else ("continuous", "discrete")
        raise InputError(
            f"The {family.name} family is for {kind} values. Leave out {option(other, True)}."
        )
    return float(family.discrete)


def _chance_by_form(table: Table, options: ModelOptions) -> float:
    if table.looks_discrete:
        return 1.0
    if table.unit in units.MEASURED or options.kind or says_measured(table):
        return 0.0
    if not integers.are_whole_labels(table):  # counts in 0-2, 2-4 need to be told which holds 2
        return float(says_counts(table) and integers.has_narrow_whole_bins(table))
    if table.form == "half-open":
        return 0.5 if says_counts(table) else 0.0
    return 1.0 if says_counts(table) else 0.5


def constant_of(family: Family, options: ModelOptions) -> float | None:
    """The value that the user gave for the family's constant, by any of its routes."""
    if family.constant == "trials":
        return options.fix.get("trials", options.trials)
    if family.constant == "minimum":
        return options.fix.get("minimum", options.minimum or number(options.truncate_below))
    return None


def number(limit: float | str | None) -> float | None:
    """A limit that all rows share; None for a column of them."""
    return None if isinstance(limit, str) else limit


def limits(options: ModelOptions, least: Limit, **constant: float) -> tuple[Limit, Limit]:
    """A support that starts at `least`, narrowed by truncation."""
    given = options.model_dump(include={"truncate_below", "truncate_above", "minimum", "trials"})
    found = {
        name: Limit(x, f"{option(name, x)} rules it out. Correct the row or the option.")
        for name, x in (given | constant).items()
        if number(x) is not None
    }
    below = [least, *(found[name] for name in ("truncate_below", "minimum") if name in found)]
    above = [Limit(INF), *(found[name] for name in ("truncate_above", "trials") if name in found)]
    low, high = max(below, key=lambda x: x.value), min(above, key=lambda x: x.value)
    if low.value >= high.value:
        raise InputError(
            f"No values lie between the lower limit {low.value:g} and the upper limit "
            f"{high.value:g}. Check {option('truncate_below')} and {option('truncate_above')}."
        )
    return low, high


def family_bins(table: Table, family: Family, options: ModelOptions, hurdle: bool = True) -> Bins:
    """With `hurdle`, exact zeros are a point mass beside a positive family."""
    least, constant = Limit(-INF), {}
    if not family.signed:
        which = "negative values" if family.discrete or hurdle else "values of zero or less"
        remedy = f"Correct the row, or choose another {option('family')}."
        if not (family.discrete or hurdle):
            remedy += f" Exact zeros can have their own share, with {option('zero', '~ 1')}."
        least = Limit(0.0, f"the {family.name} family has no {which}. {remedy}")
    if family.constant:
        value = constant[family.constant] = constant_of(family, options) or 0
        if value <= 0:
            what = "its lower bound" if family.constant == "minimum" else "the number of trials"
            raise InputError(
                f"The {family.name} family needs {what}: give {option(family.constant)}."
            )
        if family.discrete and value != round(value):
            raise InputError("The number of trials must be a whole number.")
    low, high = limits(options, least, **constant)
    table = with_exact_zero(table, options) if hurdle and not family.signed else table
    has_zeros = (table.counts[(table.lower == 0) & (table.upper == 0)] > 0).any()
    atoms = [0.0] * bool(hurdle and has_zeros and not family.signed and low.value == 0)
    return Bins.of(table, family.discrete, low, high, atoms)


def free_bins(table: Table, discrete: bool, options: ModelOptions, signed: bool) -> Bins:
    """For a model with no support of its own. Unless `signed`, an open bottom starts at zero."""
    least = Limit(-INF if signed else 0.0, "counts cannot be negative. Correct the row.")
    low, high = limits(options, least)
    table = with_exact_zero(table, options)
    atoms = [x for x in point_masses(table) if low.value <= x <= high.value]
    return Bins.of(table, discrete, low, high, atoms)


def with_exact_zero(table: Table, options: ModelOptions) -> Table:
    """`$0` and `0 hours` are exactly zero, though read as 0 to 1. An age of 0 is the first year."""
    is_age = (options.kind or kind_in_words(table)) == "age"
    if table.first is None or table.last is None or is_age or table.form == "half-open":
        return table
    if table.unit not in units.MEASURED and (table.closed or integers.are_whole_labels(table)):
        return table  # 0 is the first of some completed units
    is_zero = (table.first == 0) & (table.last == 0)
    follows = np.isin(table.lower, table.upper[is_zero])
    return replace(
        table, lower=np.where(follows, 0, table.lower), upper=np.where(is_zero, 0, table.upper)
    )


def has_negative_values(table: Table) -> bool:
    lower, upper = table.lower[table.counts > 0], table.upper[table.counts > 0]
    return bool(((lower < 0) & ((upper <= 0) | (lower > -INF))).any())


def truncation(options: ModelOptions, constant: str | None = None) -> str:
    """For titles. A minimum or trials truncates every family but the one whose constant it is."""
    below = [options.truncate_below, None if constant == "minimum" else options.minimum]
    above = [options.truncate_above, None if constant == "trials" else options.trials]
    said = []
    for side, tightest, given in [("below", max, below), ("above", min, above)]:
        if numbers := [x for limit in given if (x := number(limit)) is not None]:
            said.append(f"{side} {tightest(numbers):,.10g}")
        said += [f"{side} {column}" for column in given if isinstance(column, str)]
    return f", truncated {' and '.join(said)}" if said else ""


def require_no_hurdle(has_hurdle: bool) -> None:
    if has_hurdle:
        raise InputError(
            "The share of zeros is that among the recorded values, so those before truncation "
            "cannot be described. Fit the values above zero alone."
        )


def too_few_bins() -> str:
    return (
        "The table cannot determine the answer, as too few bins hold counts: this result comes "
        f"from the priors. Use finer bins, or name a {option('family')} and add what you know "
        f"with {option('fix')} or {option('priors')}."
    )
