"""An estimate as a sentence, in the table's own units."""

import math

from binstan.results.estimates import Estimate, rounded
from binstan.results.wording import has_units, is_share, spoken, with_unit
from binstan.tables import Table

RARE = 0.01  # of the draws


def sentence(estimate: Estimate, table: Table, is_given: bool = False) -> str:
    name = estimate.quantity
    is_named = spoken(name) != name or has_units(name)
    subject = f"The {spoken(name)}" if is_named else name
    if table.variable and name in ("mean", "median"):
        subject += f" of “{table.variable}”"
    if math.isnan(estimate.estimate):
        return f"{subject} is undefined."
    if estimate.infinite_share == 1:
        return f"{subject} is infinite."
    value = amount(estimate, estimate.estimate, table)
    value += ", as given" * is_given
    if estimate.sd == 0:
        return f"{subject} is {value}."
    value = "probably infinite" if estimate.estimate == math.inf else value
    said = f"{subject} is {value} {interval(estimate, table)}."
    if 0 < estimate.infinite_share < RARE:  # the notes say it
        return said
    return f"{said} {estimate.caveat.replace(name, spoken(name), 1)}".strip()


def interval(estimate: Estimate, table: Table) -> str:
    low, high = (amount(estimate, end, table) for end in (estimate.lower, estimate.upper))
    ends = f"{low} or more" if estimate.upper == math.inf else f"{low} to {high}"
    return f"({estimate.prob * 100:g}% interval: {low if low == high else ends})"


def amount(estimate: Estimate, value: float, table: Table) -> str:
    if math.isinf(value):
        return "infinity" if value > 0 else "minus infinity"
    if is_share(estimate.quantity):
        return rounded(100 * value, 25 * (estimate.upper - estimate.lower)) + "%"
    return with_unit(estimate.shown(value), table.unit if has_units(estimate.quantity) else "")
