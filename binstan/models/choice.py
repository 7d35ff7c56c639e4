"""From a table and options to the models worth fitting."""

import math
from dataclasses import replace
from typing import Any

from binstan.errors import InputError
from binstan.families import FAMILIES, Bins, Family, Limit, family_named
from binstan.families.bins import with_thin_bins
from binstan.models.model import Model, constant_of
from binstan.options import FitOptions
from binstan.tables import Table

INF = math.inf
MOST_BINS, MOST_FLEXIBLE_BINS = 200_000, 2000
# The default model's bases and their prior odds; docs/flexible.md gives the reasons.
# The other families are special cases of these, or add a shape that the flexible part supplies.
BASE_ODDS = {
    "lognormal": 10.0,
    "dagum": 1.0,
    "pareto": 1.0,
    "gamma": 1.0,
    "weibull": 1.0,
    "normal": 1.0,
}
# With no family named, a power-law tail has a mean: its index is over 1, and most often 1.5 to 8.
TAIL_INDEX = "shifted_lognormal(0.7, 0.8, 1)"
TAIL_PRIORS = {"dagum": {"a": TAIL_INDEX}, "pareto": {"shape": TAIL_INDEX}}
# A body that looks light-tailed often hides a heavy tail, so these must fit the table as it is.
LIGHT_TAILED, EXACT_FIT = {"gamma", "weibull"}, 1e7


def is_discrete(table: Table, options: FitOptions) -> bool:
    if options.discrete and options.continuous:
        raise InputError("Give --discrete or --continuous, not both.")
    if options.family is None:
        if options.discrete or options.continuous:
            return options.discrete
        return table.looks_discrete or options.trials is not None
    family = family_named(options.family)
    if options.continuous if family.discrete else options.discrete:
        kind, other = (
            ("counts", "--continuous") if family.discrete else ("continuous", "--discrete")
        )
        raise InputError(f"The {family.name} family is for {kind} values. Leave out {other}.")
    return family.discrete


def limits(family: Family, options: FitOptions) -> tuple[Limit, Limit]:
    """The family's support, narrowed by truncation."""
    least, greatest = [Limit(-INF, "")], [Limit(INF, "")]
    if not family.signed:
        which = "negative values" if family.discrete else "values of zero or less"
        remedy = "Correct the row, or choose another --family."
        least.append(Limit(0.0, f"the {family.name} family has no {which}. {remedy}"))
    constant = constant_of(family, options)
    if family.constant and (constant is None or constant <= 0):
        what = "its lower bound" if family.constant == "minimum" else "the number of trials"
        raise InputError(f"The {family.name} family needs {what}: give --{family.constant}.")
    if family.constant == "trials" and constant != round(constant or 0):
        raise InputError("The number of trials must be a whole number.")
    below = {"--truncate-below": options.truncate_below, "--minimum": options.minimum}
    above = {"--truncate-above": options.truncate_above, "--trials": options.trials}
    if family.constant:
        (below if family.constant == "minimum" else above)[f"--{family.constant}"] = constant
    for found, given in [(least, below), (greatest, above)]:
        found += [
            Limit(value, f"{option} {value:g} rules it out. Correct the row or the option.")
            for option, value in given.items()
            if value is not None
        ]
    low = max(least, key=lambda limit: limit.value)
    high = min(greatest, key=lambda limit: limit.value)
    if low.value >= high.value:
        raise InputError(
            f"No values lie between the lower limit {low.value:g} and the upper limit "
            f"{high.value:g}. Check --truncate-below and --truncate-above."
        )
    return low, high


def family_bins(table: Table, family: Family, options: FitOptions, piles: bool = False) -> Bins:
    if len(table.counts) > MOST_BINS:
        raise InputError(
            f"The table has {len(table.counts):,} distinct rows; the limit is {MOST_BINS:,}. "
            "Round the values, or bin them."
        )
    return Bins.of(table, family.discrete, *limits(family, options), piles)


def suitable_families(table: Table, options: FitOptions, piles: bool = False) -> list[Family]:
    """Those of the table's kind whose support holds it, and whose constant is given."""
    discrete = is_discrete(table, options)
    families = [
        family
        for family in FAMILIES.values()
        if family.discrete == discrete
        and (family.constant is None or (constant_of(family, options) or 0) > 0)
    ]
    lower, upper = with_thin_bins(table.lower, table.upper) if piles else (table.lower, table.upper)
    negative = (table.counts > 0) & ((upper <= 0) | (lower < 0) & (lower > -INF))
    if not discrete and negative.any():
        return [family for family in families if family.signed]
    if discrete and (options.truncate_below or 0) > 0:
        return [family for family in families if not family.name.startswith("zi-")]
    return families


def candidates(table: Table, options: FitOptions) -> list[Model]:
    """One model for a named family; otherwise every base that the table can determine."""
    if options.family is not None:
        is_discrete(table, options)
        family = family_named(options.family)
        bins = family_bins(table, family, options, piles=options.flexible)
        if options.flexible and not bins.is_partition:
            raise InputError(
                "--flexible needs bins that do not overlap, and no exact values inside them. "
                "Leave it out, or leave out --family too for an average of families."
            )
        if options.flexible and len(bins) > MOST_FLEXIBLE_BINS:
            raise InputError(f"--flexible takes at most {MOST_FLEXIBLE_BINS:,} bins. Merge some.")
        bins = bins.completed() if options.flexible else bins
        return [Model.build(family, bins, options, options.flexible)]

    for name in sorted((options.priors.keys() | options.fix.keys()) - {"kappa"}):
        raise InputError(f"A prior or value for {name} needs --family, to say whose it is.")
    families = suitable_families(table, options, piles=True)
    # All bases share their bins, so beside positive families the normal is cut at zero too.
    strictest = next((family for family in families if not family.signed), families[0])
    bins = family_bins(table, strictest, options, piles=True)
    flexible = bins.is_partition and len(bins) <= MOST_FLEXIBLE_BINS
    bins = bins.completed() if flexible else bins
    if flexible:  # where a cut normal would only repeat the other bells, and samples badly
        families = [family for family in families if family.signed == strictest.signed]
    models = [
        _base(family, bins, options, flexible)
        for family in families
        if family.discrete or family.name in BASE_ODDS
    ]
    determined = [model for model in models if model.determined]
    # One parameter that fits a lone cut point says nothing of the rest: the priors will decide.
    if not any(model.family_size > 1 for model in determined):
        simple = [model for model in models if model.family_size == 2]
        return [max(simple, key=lambda model: model.prior_odds)]
    return determined


def _base(family: Family, bins: Bins, options: FitOptions, flexible: bool) -> Model:
    update: dict[str, Any] = {"priors": TAIL_PRIORS.get(family.name, {}) | options.priors}
    must_fit = flexible and family.name in LIGHT_TAILED
    if must_fit and "kappa" not in options.priors:
        update["fix"] = {"kappa": EXACT_FIT} | options.fix
    options = options.model_copy(update=update)
    model = Model.build(family, bins, options, flexible)
    return replace(model, prior_odds=BASE_ODDS.get(family.name, 1.0), must_fit=must_fit)
