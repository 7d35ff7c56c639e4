"""Edges from the whole table: 0-4 ends at 5 because 5-9 comes next."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from binstan.tables.numbers import Floats, rounded, show
from binstan.tables.spans import Span, name_bounds, span_of_bounds

if TYPE_CHECKING:
    from binstan.tables.table import Table

Closed = Literal["left", "right"]
Form = Literal["", "half-open", "quantiles"]
Joint = Literal["shared", "step", "hole", "overlap"]

# A gap this small beside the edge is loose wording: "under $5,000", then "$5,001 to $10,000".
_NEGLIGIBLE = 1 / 400


class Bounds(NamedTuple):
    """The fields of a Table that do not depend on its counts."""

    lower: Floats
    upper: Floats
    labels: tuple[str, ...]
    first: Floats | None = None
    last: Floats | None = None
    remarks: tuple[str, ...] = ()
    form: Form = ""


def joints(spans: Sequence[Span]) -> list[Joint]:
    """How each span, in order, meets the next."""
    pairs = list(pairwise(spans))
    found = [_joint(a, b) for a, b in pairs]
    if any(_ranges_touch(a, b) for a, b in pairs):
        # Among 0-1, 1-2, 3-4 the gap is a lost bin and not a way of writing.
        for i, (a, b) in enumerate(pairs):
            if found[i] == "step" and b.low - a.high >= min(a.high - a.low, b.high - b.low) > 0:
                found[i] = "hole"
    return found


def _ranges_touch(a: Span, b: Span) -> bool:
    both_hold_it = not (a.high_out or b.low_out)
    return both_hold_it and -math.inf < a.low < a.high == b.low < b.high < math.inf


def _joint(a: Span, b: Span) -> Joint:
    gap = b.low - a.high
    if gap < 0 or (gap == 0 and a.single and b.single):
        return "overlap"
    if gap == 0:
        return "shared"
    step = min(a.high_step, b.low_step)
    # Weeks and days do not fill a month or a year evenly.
    if not (
        gap < 1.5 * step if a.converted or b.converted else math.isclose(gap, step, rel_tol=1e-4)
    ):
        return "hole"
    return "hole" if (a.high_out or b.low_out) and gap > _NEGLIGIBLE * abs(b.low) else "step"


def _digits(value: float) -> float:
    """Significant digits: the fewer, the rounder. But 10 is rounder than 9."""
    digits = f"{abs(value):.11e}".partition("e")[0].replace(".", "").rstrip("0")
    return len(digits) + 0.5 * (digits == "9")


def _is_completed(gaps: list[tuple[float, float]], unit: str) -> bool:
    """Whether values are rounded down, as ages and small whole numbers (1-5, 6-10) are."""
    small = any(high % 1 == 0 == low % 1 and high % 100 and low % 100 for high, low in gaps)
    return unit == "years" or (small and not unit)


def continuous_edges(
    spans: Sequence[Span], meets: Sequence[Joint], unit: str, closed: Closed | None
) -> tuple[Floats, Floats]:
    """The edges of spans that are in order and do not overlap."""
    lower, upper = [span.low for span in spans], [span.high for span in spans]
    steps = [pair for pair, joint in zip(pairwise(spans), meets, strict=True) if joint == "step"]
    if not steps or all(span.single for span in spans):
        return np.array(lower), np.array(upper)
    least = min(min(a.high_step, b.low_step) for a, b in steps)
    gaps = [(a.high, b.low) for a, b in steps if not (a.single or b.single) and a.high != 0]
    converted = any(span.converted for span in spans)
    closed = closed or ("left" if converted or _is_completed(gaps, unit) else None)
    # Otherwise a gap closes at the rounder number and, between equals, as most of the others do.
    left = closed == "left" if closed else sum(_digits(b) - _digits(a) for a, b in gaps) <= 0
    # A lone "0, then 1 to 10, 10 to 20" does not make the whole table one of whole numbers.
    touching = any(a.high == b.low and not b.low_out for a, b in pairwise(spans))
    # Nor does the gap where the unit changes, as from 4 weeks to 1 month.
    stepped = not touching or any(a.high != 0 and a.converted == b.converted for a, b in steps)
    for i, span in enumerate(spans):
        step = span.high_step if converted else least
        before = meets[i - 1] if i else "hole"
        after = meets[i] if i < len(meets) else "hole"
        if before == "hole" and not (left or span.single or span.low_out):
            lower[i] = min(span.low, rounded(span.low - step), key=_digits)
        if after == "step":
            rounder = 0 if closed else _digits(span.high) - _digits(spans[i + 1].low)
            later = rounder > 0 if rounder else left
            is_nothing = span[:2] == (-math.inf, 0)  # as "No income" is, up to the first dollar
            later = later or span.single or spans[i + 1].single or is_nothing
            upper[i] = lower[i + 1] = spans[i + 1].low if later else span.high
        elif span.single and (after == "hole" or spans[i + 1].low_out):
            upper[i] = rounded(span.high + step)
        elif left and stepped and not span.high_out and (after == "hole" or spans[i + 1].low_out):
            upper[i] = rounded(span.high + step)
            if unit not in ("", "years") and not converted:
                upper[i] = min(upper[i], span.high, key=_digits)
        if after == "shared":
            lower[i + 1] = upper[i]
    return np.array(lower), np.array(upper)


def whole_numbers(spans: Sequence[Span]) -> tuple[Floats, Floats]:
    """The first and last whole number of each span; NaN where two spans claim the same one."""
    # Scaled labels such as 10-19k stop short of their last number, so they stay fractional.
    first = [span.low + span.low_out for span in spans]
    last = [span.high - span.high_out for span in spans]
    if spans[0].low_out and -1 < spans[0].low < 0:  # pandas.cut writes 0 as "(-0.001".
        first[0] = 0
    for i, (a, b) in enumerate(pairwise(spans)):
        if _joint(a, b) == "step" and b.low - a.high >= 1:
            last[i] = first[i + 1] - 1
        elif a.high == b.low and a.high_out == b.low_out:
            if a.single:
                first[i + 1] += 1
            elif b.single and not a.high_out:
                last[i] -= 1
            else:
                last[i] = first[i + 1] = math.nan
    return np.array(first, dtype=float), np.array(last, dtype=float)


def form_of(spans: Sequence[Span]) -> Form:
    """Ranges that leave out an end, as "10 to under 15" does, are how measurements are binned."""
    ranges = [x for x in spans if -math.inf < x.low < x.high < math.inf]
    is_tally = any(x.single and x.low != 0 for x in spans)
    return "half-open" if any(x.low_out or x.high_out for x in ranges) and not is_tally else ""


def hold_upper_edges(table: Table) -> bool:
    """Whether the round numbers end the bins, as in 1-10, 11-20, and do not start them."""
    if table.closed:
        return table.closed == "right"
    if table.first is None or table.last is None:  # bounds such as 5,001 and 10,001
        inner = table.upper[:-1][np.isfinite(table.upper[:-1])]
        return bool(np.mean(inner % 100 == 1) > 0.5) if inner.size > 1 else False
    if table.form == "half-open":
        return bool(np.any(table.last[:-1] == table.upper[:-1]))
    meetings = zip(table.last[:-1], table.first[1:], table.upper[:-1], strict=True)
    votes = [
        1 if last == edge else _digits(first) - _digits(last)
        for last, first, edge in meetings
        if math.isfinite(last + first)
    ]
    return sum(votes) > 0


def bins_from_bounds(lower: Floats, upper: Floats, closed: Closed | None) -> Bounds:
    """Sorted bounds as they stand, unless all of them are written like 0,4 then 5,9."""
    labels = tuple(map(name_bounds, lower.tolist(), upper.tolist()))
    literal = Bounds(lower, upper, labels)
    gaps = lower[1:] - upper[:-1]
    if (lower == upper).all() or not ((gaps >= 0) & (gaps <= 1)).all() or not gaps.any():
        return literal
    spans = list(map(span_of_bounds, lower.tolist(), upper.tolist()))
    meets = joints(spans)
    beside_open_end = np.isinf(lower[:-1]) | np.isinf(upper[1:])
    kinds = np.array(meets)
    if not ((kinds == "step") | ((kinds == "shared") & beside_open_end)).all():
        return literal
    low, high = continuous_edges(spans, meets, "", closed)
    i = meets.index("step")
    remark = (
        f"The bounds leave regular gaps, so on a continuous scale '{labels[i]}' ends at "
        f"{show(high[i])}, where the next bin starts, and likewise the others."
    )
    return Bounds(low, high, labels, *whole_numbers(spans), remarks=(remark,))


def class_width(middles: Sequence[float] | Floats) -> float:
    """Return that of equal classes, of which some empty ones may be left out; or else zero."""
    steps = np.diff(middles) / np.diff(middles).min()
    is_even = np.allclose(steps, steps.round()) and np.isclose(steps, 1).mean() > 0.5
    return float(np.diff(middles).min()) if is_even else 0.0


def spans_from_ends(spans: Sequence[Span], end: str) -> list[Span]:
    """Read sorted single numbers as the upper end, lower end or middle of their bins."""
    cuts = [span.high if end == "upper" else span.low for span in spans]
    if end == "middle" and (half := class_width(cuts) / 2):
        return [
            x._replace(low=rounded(x.low - half), high=rounded(x.low + half), high_out=True)
            for x in spans
        ]
    if end == "upper":
        cuts = [-math.inf if spans[0].single else spans[0].low, *cuts]
    elif end == "lower":
        cuts = [*cuts, math.inf if spans[-1].single else spans[-1].high]
    else:
        inner = [rounded(a / 2 + b / 2) for a, b in pairwise(cuts)]
        cuts = [rounded(2 * cuts[0] - inner[0]), *inner, rounded(2 * cuts[-1] - inner[-1])]
    right = end == "upper"
    return [
        span._replace(low=low, high=high, low_out=right, high_out=not right)
        if span.single or math.isinf(span.high - span.low)
        else span
        for span, (low, high) in zip(spans, pairwise(cuts), strict=True)
    ]
