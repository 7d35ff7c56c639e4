"""A Scheme: the bins that one table's labels make. Tables with the same labels share it."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.assembly.entries import Entry
from binstan.reading.labels.headings import unit_in
from binstan.reading.layout.roles import Layout
from binstan.reading.problems import cell_hint, hole
from binstan.tables import edges
from binstan.tables.edges import Bounds
from binstan.tables.numbers import Ints, plain, show
from binstan.tables.spans import Span
from binstan.tables.units import ratio

_NEGATIVE = (-math.inf, 0, False, True)
_NO_INCOME = (-math.inf, 0, False, False)


class Scheme(NamedTuple):
    bins: Bounds
    unit: str
    slots: Ints  # The bin of each entry.
    holes: tuple[str, ...] = ()  # Bins that no label lists.


class BinsError(Exception):
    """Labels that make no table. `entry` is the position of the one to point at."""

    def __init__(self, entry: int, problem: InputError | None = None) -> None:
        self.entry, self.problem = entry, problem  # No problem stands for an overlap.


def make_scheme(entries: Sequence[Entry], layout: Layout, fill: bool) -> Scheme:
    """`entries` are distinct and in order. With `fill`, a hole is a bin that nobody was in."""
    written, unit = in_one_unit(entries)
    written = _above_nothing(written, entries) if len(layout.bins) < 2 else written
    order = sorted(range(len(entries)), key=lambda index: written[index][:2])
    spans: list[Span] = []
    labels: list[str] = []
    slots = np.zeros(len(entries), dtype=np.intp)
    for index in order:
        span, (text, _, mapped) = written[index], entries[index]
        if spans and spans[-1][:4] == _NEGATIVE and span[:4] == _NO_INCOME and not _has_digit(text):
            span = span._replace(low=0)  # Beside "Negative income", "Nil income" is just 0.
        if span.low > span.high or span.low == math.inf or span.high == -math.inf:
            cause = f"the edges are reversed, {show(span.low)} to {show(span.high)}."
            hint = f"Name the lower bound first in {option('bins')}. {cell_hint()}"
            raise BinsError(index, InputError(cause, hint=hint))
        if not (spans and span[:4] == spans[-1][:4] and (mapped or layout.respondents)):
            spans.append(span)
            labels.append(text)
        slots[index] = len(spans) - 1
    if len(layout.bins) == 2:
        lower, upper = np.array([span[:2] for span in spans]).T.copy()
        return Scheme(
            edges.bins_from_bounds(lower, upper, layout.request.options.closed), "", slots
        )
    try:
        unit = unit or ("years" if unit_in(layout.variable) == "years" else "")
        scheme = _bins(spans, labels, unit, layout, fill)
    except BinsError as error:
        raise BinsError(int(np.argmax(slots == error.entry)), error.problem) from None
    if unit == "hours" and ":" in "".join(labels) and unit_in(layout.variable) == "minutes":
        unit = "minutes"  # 4:30 is 4.5 of either.
    remarks = (f"The edges are converted to {unit}.",) * any(span.converted for span in spans)
    bins = scheme.bins._replace(remarks=remarks + scheme.bins.remarks)
    return Scheme(bins, unit, scheme.slots[slots], scheme.holes)


def _above_nothing(spans: list[Span], entries: Sequence[Entry]) -> list[Span]:
    """Beside "None", "$0" or "No income", "Under $10,000" starts above zero."""
    named = zip(spans, entries, strict=True)
    if not any(x.high == 0 and (x.single or not _has_digit(entry.text)) for x, entry in named):
        return spans
    return [
        x._replace(low=0, low_out=True) if x.low == -math.inf < 0 < x.high else x for x in spans
    ]


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def in_one_unit(entries: Sequence[Entry]) -> tuple[list[Span], str]:
    """The spans in the unit that most labels have; of two, the larger."""
    spans = [entry.meaning for entry in entries if isinstance(entry.meaning, Span)]
    units = [span.unit for span in spans if span.unit] or [""]
    unit = max(dict.fromkeys(units), key=lambda x: (units.count(x), ratio(x, units[0]) or 0))
    factors = [ratio(span.unit, unit) or 1 for span in spans]
    if mixed := any(factor != 1 for factor in factors):
        spans = [x if by == 1 else x.scaled(by, unit) for x, by in zip(spans, factors, strict=True)]
    said = [span.words | {span.unit} - {""} for span in spans]
    fullest = max(range(len(spans)), key=lambda index: len(said[index]), default=0)
    for index, span in enumerate(spans):
        if not said[index] <= said[fullest] or (mixed and not span.unit and span.high != 0):
            raise BinsError(
                index,
                InputError(
                    f"{entries[index].text!r} and {entries[fullest].text!r} do not measure the "
                    f"same thing in the same unit. Write them alike with {option('label')}."
                ),
            )
    return spans, unit


def _are_censored(spans: list[Span]) -> bool:
    """Whether they are measurements, of which some are only known to be under or over a limit."""
    closed = [span for span in spans if math.isfinite(span.high - span.low)]
    values = np.array([span.low for span in closed])
    are_apart = len(values) > 4 and np.median(np.diff(values)) > 1  # unlike the answers 0, 1, 2, 3+
    return all(span.single for span in closed) and bool(are_apart or (values % 1).any())


def _bins(spans: list[Span], labels: list[str], unit: str, layout: Layout, fill: bool) -> Scheme:
    """The bins, and where each span is among them once holes are filled."""
    options = layout.request.options
    remarks: tuple[str, ...] = ()
    if options.edges:
        if options.edges == "middle" and (len(spans) < 2 or not all(x.single for x in spans)):
            cause = f"{option('edges')} middle needs two or more labels, each a single number."
            raise BinsError(0, InputError(cause))
        spans = edges.spans_from_ends(spans, options.edges)
        for index in [index for index, span in enumerate(spans) if span.low >= span.high][:1]:
            raise BinsError(index)
    exact = all(span.single for span in spans)
    whole = exact and all(span.low % 1 == 0 for span in spans)
    if exact and whole and unit == "years" and not layout.respondents and len(spans) > 1:
        spans = [span._replace(high=span.high + 1, high_out=True) for span in spans]
        remarks = ("Ages are read as completed years: 20 runs from 20 to 21.",)
        # Years that nobody has are empty; but 0, 1, 5, 10 and 20, 30, 40 are starts of groups.
        starts = [b.low for a, b in pairwise(spans) if a.high < b.low]
        fill = 2 * len(spans) > spans[-1].high - spans[0].low and any(x % 5 for x in starts)
    elif exact:
        values = np.array([span.low for span in spans])
        for index in np.flatnonzero(np.diff(values) == 0)[:1]:
            raise BinsError(int(index))
        if not layout.respondents and not (
            whole and values[0] <= 1 and values[-1] < 3 * len(values)
        ):
            remarks = (
                (
                    "Single numbers are read as exact values. If each stands for a bin, give "
                    f"{option('edges', 'upper')}, lower or middle."
                ),
            )
        return Scheme(
            Bounds(values, values, tuple(labels), remarks=remarks), unit, np.arange(len(spans))
        )
    if layout.respondents and _are_censored(spans):
        lower, upper = np.array([span[:2] for span in spans]).T.copy()
        return Scheme(Bounds(lower, upper, tuple(labels)), unit, np.arange(len(spans)))
    meets = edges.joints(spans)
    if "overlap" in meets:
        raise BinsError(meets.index("overlap"))
    holes = [i for i, joint in enumerate(meets) if joint == "hole"]
    for index in holes:
        a, b = spans[index : index + 2]
        # A lone 99 beyond the ranges is more likely a code than an answer.
        stray = (a.single or b.single) and b.low - a.high > 5
        is_mark = any(x.single and x.low % 1 for x in (a, b))  # Such as a sieve's size.
        if is_mark or (options.blanks != "zero" and (stray or not fill)):
            raise BinsError(index + 1, hole(labels[index], labels[index + 1], a, b, exact))
    # A unit settles the edges alike in the labels and in a heading such as "Minutes waited".
    said = unit or unit_in(layout.variable) or unit_in(layout.variable.partition(" ")[0])
    lower, upper = edges.continuous_edges(spans, meets, said, options.closed)
    first, last = edges.whole_numbers(spans)
    if edges.form_of(spans) and unit != "years":  # Among such ranges, "0" is exactly that.
        for i in [i for i, span in enumerate(spans[:-1]) if span.single and meets[i] != "hole"]:
            upper[i] = lower[i + 1] = 0
    holes = [i for i in holes if upper[i] < lower[i + 1]]
    after = np.array(holes, dtype=np.intp) + 1
    names = tuple(f"{plain(upper[i])} to {plain(lower[i + 1])}" for i in holes)
    labels = np.insert(
        np.array(labels, object), after, [f"({x}, not listed)" for x in names]
    ).tolist()
    lower, upper = np.insert(lower, after, upper[holes]), np.insert(upper, after, lower[after])
    first, last = np.insert(first, after, last[holes] + 1), np.insert(last, after, first[after] - 1)
    kept = np.arange(len(spans)) + np.searchsorted(after, np.arange(len(spans)), side="right")
    bins = Bounds(lower, upper, tuple(labels), first, last, remarks, edges.form_of(spans))
    return Scheme(bins, unit, kept, names)
