"""What a regression says in words, beside its coefficients."""

from typing import TYPE_CHECKING

import pandas as pd

from binstan.arrays import Array
from binstan.models.regression.fitting import vague_coefficients
from binstan.models.regression.model import Regression
from binstan.options import FitOptions
from binstan.results.explain import truncation
from binstan.results.profiles import held_values

if TYPE_CHECKING:
    from binstan.results.regression import RegressionFit

GROUPS_SHOWN = 30
PRIOR_DRIVEN = 0.45  # of the prior's sd; a prior cut in half by the data keeps 0.6
NOT_RATIOS = {
    "normal": "the mean",
    "binomial": "the log odds",
    "pareto": "minus the log of the shape",
}
# The summary that stays proportional to the location while the spread changes.
STEADY = {"lognormal": "medians", "loglogistic": "medians", "gamma": "means", "negbin": "means"}


def undetermined(model: Regression, draws: Array) -> str:
    free = sum(name in model.priors for name in model.slots)
    names = vague_coefficients(model, draws, PRIOR_DRIVEN)
    if not model.pooled.determines(free + len(model.predictors)):
        names = ["the family's parameters"]
    return f"The data cannot determine {', '.join(names)}: the priors decide." if names else ""


def meaning(model: Regression, options: FitOptions) -> str:
    """What the coefficients act on."""
    family = model.family
    ratios = "means" if family.discrete else "means and of medians"
    if options.spread:
        ratios = STEADY.get(family.name, f"values of {family.location}")
    scale = NOT_RATIOS.get(family.name, f"the log scale, so exp(b) is a ratio of {ratios}")
    truncated = bool(truncation(options, family.constant))
    return f"Coefficients b act on {scale}{', before truncation' * truncated}."


def group_lines(fit: "RegressionFit") -> list[str]:
    """A table of each group's quantities; nothing where there are no groups."""
    groups, by = fit.group_estimates, fit.grouping(None)
    if not groups:
        return []
    shown = {
        group: {e.quantity: e.with_interval for e in estimates if e.quantity != "sd"}
        for group, estimates in list(groups.items())[:GROUPS_SHOWN]
    }
    held = held_values(fit.profiles.of_groups())
    heading = (f"By {', '.join(by)}" if by else "Quantities") + (f", at {held}" if held else "")
    more = len(groups) - len(shown)
    rest = [f"and {more:,} more: see --format csv"] if more else []
    return ["", heading, pd.DataFrame.from_dict(shown, orient="index").to_string(), *rest]
