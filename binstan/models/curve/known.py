"""A table's published figures: which there are, whose they are, and that they can be true."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Self

import numpy as np

from binstan.common.arrays import Array
from binstan.common.errors import InputError, OptionError, did_you_mean
from binstan.common.names import OF_TOTAL
from binstan.common.options import ModelOptions
from binstan.common.spelling import option
from binstan.models.curve import contradictions
from binstan.models.curve.support import Support
from binstan.tables import Table
from binstan.tables.bins import Bins
from binstan.tables.figures import Figure
from binstan.tables.lorenz import Lorenz

NARROWEST = 0.02  # of a bin: a figure nearer than this to its edge does not split it
GUESSED_SIZE = 50  # guessed edges count as a sample of at most this size


def as_evidence(table: Table) -> Table:
    """Where the edges are guesses they only place the curve, and the figures decide."""
    if table.measure != "groups":
        return table
    return replace(table, n=min(table.sample_counts().sum() / 4, GUESSED_SIZE), deff=None)


def last_digit(value: float) -> float:
    """Its place. Zeros before the decimal point count as digits."""
    return float(10.0 ** min(int(Decimal(f"{value:.12g}").as_tuple().exponent), 0))


@dataclass(frozen=True, eq=False)
class Known:
    rows: Bins  # the table's, with each bin split where a figure parts its count
    is_pile: Array
    figures: list[Figure]  # the others
    independent: list[str]  # those that are not from the table's own answers
    bin_means: Array | None  # of the rows
    has_sample: bool  # whether the counts say how the answers lie among the cells
    size: float  # of the sample
    count_step: float  # to which the counts were rounded, as a share; zero for a sample's own
    given: dict[str, float]  # the estimates that stay as they were published
    notes: list[str]

    @classmethod
    def of(cls, table: Table, support: Support, options: ModelOptions) -> Self:
        bins, notes = support.bins, []
        listed = [*table.known]
        if table.mean is not None:
            is_unit = table.measure == "groups" and table.mean == 1  # set by us, and never rounded
            step = 0 if is_unit else last_digit(table.mean)
            listed.append(Figure("mean", table.mean, table.mean_se or 0, step))
        names = [x.name for x in listed] + ["bin_means"] * (table.bin_means is not None)
        for name in sorted(set(options.independent) - set(names)):
            raise OptionError(
                f"{option('independent', name)}: the table has no such figure."
                f"{did_you_mean(name, names)} Give it with {option('known')}."
            )
        for source, is_other in [("from the same answers", False), ("independent", True)]:
            if some := [str(x) for x in listed if (x.name in options.independent) == is_other]:
                notes.append(f"Given, as {source}: {'; '.join(some)}.")
        figures = _checked(listed, table, support, options.independent)
        rows, is_pile, means = bins, support.is_pile, None
        has_sample = table.measure != "groups" and not bins.overlap
        if table.bin_means is not None:
            means, moved = contradictions.inside_bins(table.bin_means[bins.rows], bins)
            notes += ["The means inside bins were given.", *moved]
        elif has_sample and bins.is_partition and not (bins.discrete or "shares" in table.borrowed):
            for figure in [x for x in figures if x.is_exact and x.name not in options.independent]:
                if split := _split(rows, is_pile, figure):
                    rows, is_pile = split
                    figures.remove(figure)
        given = {x.name: x.value for x in listed if x.is_exact}
        if means is not None and np.isfinite(means[bins.counts > 0]).all() and table.mean is None:
            given["mean"] = float(np.nansum(table.bin_means[bins.rows] * bins.counts) / bins.n)  # type: ignore[index]
        size = float(table.sample_counts().sum())
        is_rounded = table.n and table.population and not (table.counts % 1).any()
        sample = has_sample, size, 1 / table.counts.sum() if is_rounded else 0
        return cls(rows, is_pile, figures, options.independent, means, *sample, given, notes)

    @property
    def bears_on_shares(self) -> bool:
        """Whether anything but the counts of the cells says what their shares are."""
        return bool(self.independent or not self.has_sample)


def _checked(
    listed: list[Figure], table: Table, support: Support, independent: list[str]
) -> list[Figure]:
    """Those that say something of the curve, with counts as shares."""
    total, piles = table.counts.sum(), support.bins.taken(np.flatnonzero(support.is_pile))
    figures = [
        x._replace(value=x.value / total, se=x.se / total, step=x.step / total)
        if x.quantity.kind == "count"
        else x
        for x in listed
    ]
    for name in [x.name for x in figures if x.quantity.kind in ("gini", "theil", *OF_TOTAL)]:
        if support.low < -0.5 * support.bins.discrete:
            raise InputError(
                f"{option('known')}: {name} needs values that cannot be negative. Leave it out."
            )
    contradictions.require_consistent(figures)
    if table.measure != "groups":
        contradictions.require_possible(figures, support.bins, independent)
    implied = Lorenz.of(figures).implied if table.known else []
    return [
        x
        for x in figures
        if (x.se or x not in implied)
        and not (x.quantity.level and ((piles.lower <= x.value) & (x.value <= piles.upper)).any())
    ]


def _split(bins: Bins, is_pile: Array, figure: Figure) -> tuple[Bins, Array] | None:
    """A quantile of the same answers as the counts is one more edge, with the counts it implies."""
    if not (point := contradictions.point_of(figure)):
        return None
    x, p = point
    for k in np.flatnonzero((bins.lower < x) & (x < bins.upper) & ~is_pile):
        under, gaps = p * bins.n - bins.counts[:k].sum(), [x - bins.lower[k], bins.upper[k] - x]
        width = sum(gaps) if np.isfinite(gaps).all() else bins.moments.spread
        is_clear = NARROWEST < under / max(bins.counts[k], 1e-9) < 1 - NARROWEST
        if p in (0, 1) or (is_clear and min(gaps) > NARROWEST * width):
            rows, under = np.insert(np.arange(len(bins)), k, k), under.clip(0, bins.counts[k])
            bins, under = bins.taken(rows), bins.counts[k] if p == 1 else under
            bins.upper[k] = bins.lower[k + 1] = x
            bins.counts[k : k + 2] = under, bins.counts[k] - under
            return bins, is_pile[rows]
    return None
