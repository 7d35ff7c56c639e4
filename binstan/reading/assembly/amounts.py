"""The sum of the values in each bin, as tax offices publish it, as the bins' means."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.tables.numbers import Flags, Floats, show
from binstan.tables.table import Table

# Counts may be in thousands too, so the brackets tell the unit better than a heading does.
FACTORS = (1, 1e3, 1e6, 1e9, 1e-3, 1e5, 1e7, 1e2, 1e4, 1e-2)
SLACK = 0.03  # of a mean, for rounded counts and amounts


def with_amounts(table: Table, candidates: Sequence[tuple[str, Floats]], is_named: bool) -> Table:
    """With the first of these columns, by its heading, that puts every mean inside its bin."""
    with np.errstate(all="ignore"):
        ratios = [(x, np.where(table.counts > 0, y / table.counts, np.nan)) for x, y in candidates]
    ratios = [(heading, x) for heading, x in ratios if np.isfinite(x).any()]
    for heading, ratio in ratios:
        for factor in FACTORS:
            if not _outside(table, factor * ratio).any():
                times = f", times {show(factor)}" * (factor != 1)
                remark = f"The means of the bins are from the amounts in {heading!r}{times}."
                remarks = *table.remarks, remark, *_unused(ratios, heading)
                table = replace(table, bin_means=factor * ratio, remarks=remarks)
                return table if is_named else replace(table, amounts_remark=remark)
    for heading, ratio in ratios[:1]:
        means = min((x * ratio for x in FACTORS), key=lambda x: _outside(table, x).sum())
        k = _outside(table, means).argmax()
        fault = f"would give {table.labels[k]!r} a mean of {means[k]:,.6g}"
        if is_named:
            raise InputError(f"{option('bin_totals', heading)} {fault}. Check the column.")
        remark = f"The amounts in {heading!r} are not used, as they {fault}."
        return replace(table, remarks=(*table.remarks, remark, *_unused(ratios, heading)))
    return table


def _unused(ratios: list[tuple[str, Floats]], heading: str) -> list[str]:
    others = [x for x, _ in ratios if x != heading]
    return [f"Columns left out as other amounts: {', '.join(others)}."] * bool(others)


def _outside(table: Table, means: Floats) -> Flags:
    """The first bin may hold losses, whatever its label says."""
    lower = np.where((table.lower == table.lower.min()) & (means < 0), -np.inf, table.lower)
    return np.maximum(lower - means, means - table.upper) > SLACK * np.abs(means)
