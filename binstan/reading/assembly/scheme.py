"""A Scheme: the bins that one table's labels make. Tables with the same labels share it."""

import math
import shlex
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from binstan.reading.assembly.entries import Entry
from binstan.reading.layout.headers import says
from binstan.reading.layout.roles import Layout
from binstan.tables import edges
from binstan.tables.edges import Bins
from binstan.tables.numbers import Ints, plain, show
from binstan.tables.spans import Span

_NEGATIVE = (-math.inf, 0, False, True)
_NO_INCOME = (-math.inf, 0, False, False)


class Scheme(NamedTuple):
    bins: Bins
    unit: str
    slots: Ints  # The bin of each entry.
    holes: tuple[str, ...] = ()  # Bins that no label lists.


class BinsError(Exception):
    """Labels that make no table. `entry` is the position of the one to point at."""

    def __init__(self, entry: int, problem: str = "") -> None:
        self.entry, self.problem = entry, problem  # No problem stands for an overlap.


def make_scheme(entries: Sequence[Entry], layout: Layout, fill: bool) -> Scheme:
    """`entries` are distinct and in order. With `fill`, a hole is a bin that nobody was in."""
    spans: list[Span] = []
    labels: list[str] = []
    slots = []
    for index, (text, span, mapped) in enumerate(entries):
        assert isinstance(span, Span)
        if spans and spans[-1][:4] == _NEGATIVE and span[:4] == _NO_INCOME and not _has_digit(text):
            span = span._replace(low=0)  # Beside "Negative income", "Nil income" is just 0.
        if span.low > span.high or span.low == math.inf or span.high == -math.inf:
            raise BinsError(
                index,
                f"the edges are reversed, {show(span.low)} to {show(span.high)}. "
                "Put the lower bound first.",
            )
        if not (spans and span[:4] == spans[-1][:4] and (mapped or layout.respondents)):
            spans.append(span)
            labels.append(text)
        slots.append(len(spans) - 1)
    if len(layout.bins) == 2:
        lower, upper = np.array([span[:2] for span in spans]).T.copy()
        return Scheme(
            edges.bins_from_bounds(lower, upper, layout.request.options.closed), "", np.array(slots)
        )
    try:
        unit = _unit(spans, labels) or ("years" if says(layout.variable, "age") else "")
        scheme = _bins(spans, labels, unit, layout, fill)
    except BinsError as error:
        raise BinsError(slots.index(error.entry), error.problem) from None
    return scheme._replace(slots=scheme.slots[slots])


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _unit(spans: list[Span], labels: list[str]) -> str:
    """The unit that the labels agree on."""
    said = [span.words | {span.unit} - {""} for span in spans]
    fullest = max(range(len(spans)), key=lambda index: len(said[index]))
    for index in [index for index, words in enumerate(said) if not words <= said[fullest]][:1]:
        raise BinsError(
            index,
            f"{labels[index]!r} and {labels[fullest]!r} do not measure the same thing in the same "
            "unit. Write them alike with --label, as in --label '6 months or less=0-0.5'.",
        )
    return max(span.unit for span in spans)


def _bins(spans: list[Span], labels: list[str], unit: str, layout: Layout, fill: bool) -> Scheme:
    """The bins, and where each span is among them once holes are filled."""
    options = layout.request.options
    remarks: tuple[str, ...] = ()
    if options.edges:
        if options.edges == "middle" and (len(spans) < 2 or not all(x.single for x in spans)):
            raise BinsError(0, "--edges middle needs two or more labels, each a single number.")
        spans = edges.spans_from_ends(spans, options.edges)
        for index in [index for index, span in enumerate(spans) if span.low >= span.high][:1]:
            raise BinsError(index)
    exact = all(span.single for span in spans)
    whole = exact and all(span.low % 1 == 0 for span in spans)
    if exact and whole and unit == "years" and not layout.respondents and len(spans) > 1:
        spans = [span._replace(high=span.high + 1, high_out=True) for span in spans]
        remarks = ("Ages are read as completed years: 20 runs from 20 to 21.",)
        fill = any(a.high == b.low for a, b in pairwise(spans))  # 20, 30, 40 are not single years.
    elif exact:
        values = np.array([span.low for span in spans])
        for index in np.flatnonzero(np.diff(values) == 0)[:1]:
            raise BinsError(int(index))
        if not layout.respondents and not (
            whole and values[0] <= 1 and values[-1] < 3 * len(values)
        ):
            remarks = (
                "Single numbers are read as exact values. If each stands for a bin, give "
                "--edges upper, lower or middle.",
            )
        return Scheme(
            Bins(values, values, tuple(labels), remarks=remarks), unit, np.arange(len(spans))
        )
    meets = edges.joints(spans)
    if "overlap" in meets:
        raise BinsError(meets.index("overlap"))
    holes = [i for i, joint in enumerate(meets) if joint == "hole"]
    for index in holes:
        a, b = spans[index : index + 2]
        # A lone 99 beyond the ranges is more likely a code than an answer.
        stray = (a.single or b.single) and b.low - a.high > 5
        if options.blanks != "zero" and (stray or not fill):
            hint = ""
            if exact or a.single or b.single:
                hint = ", or give --edges upper or lower if single numbers are ends of bins"
            elif b.low_out and b.high == math.inf:
                hint = " " + shlex.quote(f"{labels[index + 1]}={plain(b.low)}+")
            raise BinsError(
                index + 1,
                f"there is a hole between {labels[index]!r} and {labels[index + 1]!r}. Give "
                f"--blanks zero if nobody fell there, or correct a label with --label{hint}.",
            )
    lower, upper = edges.continuous_edges(spans, meets, unit, options.closed)
    first, last = edges.whole_numbers(spans)
    holes = [i for i in holes if upper[i] < lower[i + 1]]
    after = np.array(holes, dtype=np.intp) + 1
    names = tuple(f"{plain(upper[i])} to {plain(lower[i + 1])}" for i in holes)
    labels = np.insert(
        np.array(labels, object), after, [f"({x}, not listed)" for x in names]
    ).tolist()
    lower, upper = np.insert(lower, after, upper[holes]), np.insert(upper, after, lower[after])
    first, last = np.insert(first, after, last[holes] + 1), np.insert(last, after, first[after] - 1)
    kept = np.arange(len(spans)) + np.searchsorted(after, np.arange(len(spans)), side="right")
    return Scheme(Bins(lower, upper, tuple(labels), first, last, remarks), unit, kept, names)
