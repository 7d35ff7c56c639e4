"""What a table's form leaves open. Where two readings are plausible, both are fitted."""

from typing import NamedTuple

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.common.options import ModelOptions
from binstan.common.spelling import option
from binstan.families import family_named
from binstan.models import kinds
from binstan.models.support import chance_of_counts, has_negative_values, is_discrete, number
from binstan.tables import Table

INF = np.inf
MONEY = ("income", "money", "size")
# Between the two shares, one reading's weight passes to the other, so that no answer tips a result.
FEW_LOSSES = (0.01, 0.04)  # of the counts lie under zero
FADED = (0.1, 0.15)  # of a normal through the first two edges would lie under zero
CLIFF = (0.005, 0.02)  # of the densest bin's count lie under it


class Reading(NamedTuple):
    discrete: bool  # whether the values are counts
    signed: bool  # whether an open bottom reaches under zero
    has_losses: bool  # whether the rows under zero lie apart from a curve of positive values
    floor: float = -INF  # the edge of a limit, under which the few answers lie apart too


COUNTS = Reading(discrete=True, signed=False, has_losses=False)


def readings(table: Table, options: ModelOptions) -> dict[Reading, float]:
    """Return each plausible reading of the table, with its weight. Measurements come first."""
    counted, (floor, is_limit) = chance_of_counts(table, options), cliff(table)
    measured = _bottoms(table, options) if counted < 1 else {}
    of_values = {reading: (1 - counted) * weight for reading, weight in measured.items()}
    found: dict[Reading, float] = {}
    for reading, weight in (of_values | {COUNTS: counted}).items():
        limited = reading._replace(has_losses=False, floor=floor)
        found[reading] = weight * (1 - is_limit)
        found[limited] = found.get(limited, 0) + weight * is_limit
    return {reading: float(weight) for reading, weight in found.items() if weight > 0}


def sole_reading(table: Table, options: ModelOptions) -> Reading:
    """Return the reading for a model that can take only one, such as a pool of tables."""
    return COUNTS if is_discrete(table, options) else _as_measurements(table, options)


def doubts(fitted: list[Reading]) -> list[str]:
    """Return a sentence for each way in which these readings differ."""
    measured, texts = [reading for reading in fitted if not reading.discrete], []
    if measured and any(reading.discrete for reading in fitted):
        texts.append(
            "Nothing says whether the values are counts or measurements, which lie about half a "
            "unit higher, so the intervals allow for both. To narrow them, give "
            f"{option('discrete', True)} or {option('continuous', True)}."
        )
    if len({reading.has_losses for reading in measured}) > 1:
        texts.append(
            "The few values under zero may be losses among positive amounts, or the tail of "
            "values on both sides of zero. The intervals allow for both."
        )
    if len({reading.signed for reading in measured}) > 1:
        texts.append(
            "Nothing says whether the open bottom bin reaches under zero, so the intervals allow "
            f"for both. If it does not, give {option('kind')} or {option('truncate_below', 0)}."
        )
    if len(floors := {reading.floor for reading in fitted}) > 1:
        texts.append(
            f"Few values lie under {max(floors):,.10g}, which may be a limit. The intervals allow "
            "for that, and for a curve that goes on under it."
        )
    return texts


def loss_rows(table: Table) -> Array:
    """Return which rows hold losses alone, if the table keeps those apart from its other values."""
    is_loss = ((table.upper <= 0) & (table.lower < table.upper)) | _has_negative_mean(table)
    is_apart = (table.lower[~is_loss] >= table.upper[is_loss].max(initial=-INF)).all()
    is_apart &= (table.lower[~is_loss] >= 0).all() and table.counts[~is_loss].any()
    return np.asarray(is_loss & is_apart)


def _bottoms(table: Table, options: ModelOptions) -> dict[Reading, float]:
    """The readings of measurements, which differ in what lies under zero."""
    plain = _as_measurements(table, options)
    if plain.signed and not plain.has_losses and loss_rows(table).any():
        share = table.counts[loss_rows(table)].sum() / table.counts.sum()
        other, weight = plain._replace(has_losses=True), np.interp(share, FEW_LOSSES, [1, 0])
    elif plain.signed and not _is_known_signed(table, options):
        other, weight = plain._replace(signed=False), np.interp(_under_zero(table), FADED, [1, 0])
    else:
        return {plain: 1.0}
    return {plain: float(1 - weight), other: float(weight)}


def cliff(table: Table) -> tuple[float, float]:
    """The densest bin's lower edge, and the chance that it is a limit, as a deductible is.

    No smooth curve falls from its peak to nearly nothing. So a table whose first rows are nearly
    empty is read as it would be without them.
    """
    widths = table.upper - table.lower
    if (table.lower[1:] < table.upper[:-1]).any() or table.measure == "groups":
        return -INF, 0.0
    if table.looks_discrete:
        widths = np.maximum(widths, 1)
    counts = table.sample_counts()
    peak = int(np.divide(counts, widths, out=np.zeros(len(counts)), where=widths > 0).argmax())
    if peak == 0 or table.lower[peak] <= 0 or not widths[:peak].all():
        return -INF, 0.0
    ratio = (counts[:peak].sum() + 1) / counts[peak]
    return float(table.lower[peak]), float(np.interp(ratio, CLIFF, [1, 0]))


def _as_measurements(table: Table, options: ModelOptions) -> Reading:
    kind = options.kind or kinds.kind_in_words(table)
    is_positive = _says_positive(table, options) or _under_zero(table) <= FADED[0]
    signed = _is_known_signed(table, options) or not is_positive
    is_money = kind in MONEY or _has_negative_mean(table).any()
    return Reading(False, signed, bool(signed and is_money and loss_rows(table).sum() == 1))


def _says_positive(table: Table, options: ModelOptions) -> bool:
    if options.kind:
        return True
    if options.family:
        return not family_named(options.family).signed
    return bool(kinds.kind_in_words(table) or table.unit) and not kinds.says_signed(table)


def _is_known_signed(table: Table, options: ModelOptions) -> bool:
    if table.lower.min() == -INF and (number(options.truncate_below) or 0) < 0:
        return True
    return has_negative_values(table) or bool(_has_negative_mean(table).any())


def is_cut_at_zero(table: Table, options: ModelOptions) -> bool:
    """Whether an open bottom starts at zero by its words alone, though its counts do not fade."""
    is_chosen = options.kind or options.family or options.truncate_below is not None
    is_positive = not _as_measurements(table, options).signed
    return not is_chosen and is_positive and _under_zero(table) > FADED[1]


def _has_negative_mean(table: Table) -> Array:
    """Of each row: whether it is an open bottom, such as "under $1", whose mean shows losses."""
    means = np.full(len(table.counts), np.nan) if table.bin_means is None else table.bin_means
    return np.asarray((table.lower == -INF) & (means < 0) & (table.counts > 0))


def _under_zero(table: Table) -> float:
    """The share that a normal through an open bottom's edge and the next would put under zero."""
    edges, reached = table.upper[:2], table.counts.cumsum()[:2] / table.counts.sum()
    if table.lower.min() > -INF or len(edges) < 2 or not 0 < edges[0] < edges[1] < INF:
        return 0.0
    z = special.ndtri(reached)
    with np.errstate(invalid="ignore"):
        at_zero = z[0] - edges[0] * (z[1] - z[0]) / (edges[1] - edges[0])
    return float(np.nan_to_num(special.ndtr(at_zero)))
