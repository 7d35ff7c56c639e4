"""Readings that would fit without a fault, but are more likely slips than what the file means."""

import re

import numpy as np

from binstan.common.errors import InputError, Remedy
from binstan.reading.assembly.records import Records
from binstan.tables.integers import WIDE
from binstan.tables.numbers import Ints, plain
from binstan.tables.spans import Span
from binstan.tables.table import Table

_CODE = re.compile(r"-9*[1789]|9+[6789]")  # as surveys write for a missing answer


def require_plausible(table: Table, records: Records, part: Ints, slots: Ints) -> None:
    """`part` are the table's records, and `slots` the bin of each."""
    if len(table.counts) > 1 and len(records.layout.bins) < 2:
        _require_no_cap(table, records, part[slots == len(table.counts) - 1])
    if len(table.counts) < 3:
        return
    if (table.lower == table.upper).all():
        if records.layout.respondents:
            _require_no_code(table, records)
    elif len(records.layout.bins) == 2 and not records.layout.respondents:
        overlapping = np.flatnonzero(table.upper[:-1] > table.lower[1:])
        for k in {*overlapping, *(overlapping + 1)} if len(overlapping) <= 2 else ():
            others = np.delete(np.arange(len(table.counts)), k)
            if (table.upper[others[:-1]] <= table.lower[others[1:]]).all():
                _require_meant(table, k, others, records, int(part[slots == k][0]))


def _require_no_cap(table: Table, records: Records, last: Ints) -> None:
    """One value on the edge at which the ranges end may be a cap, which means "or more"."""
    if not (len(last) and table.counts[-1]) or records.request.options.edges:
        return
    label, span, is_mapped = records.entries[records.entry[last[0]]]
    if is_mapped or not (isinstance(span, Span) and span.single) or "exact" in label.lower():
        return
    if not table.lower[-2] < table.upper[-2] == table.lower[-1]:
        return
    # Among small whole numbers, as in 20-29 and 30, it is the next number and no pile.
    is_next = table.last is not None and table.last[-2] == span.low - 1
    is_next &= table.upper[-2] - table.lower[-2] <= WIDE
    if is_next or (table.unit == "%" and span.low == 100):
        return
    value = plain(span.low)
    raise InputError(
        f"{label!r} is one value, on the edge at which the ranges end.",
        Remedy({"label": f"{label}={value}+"}, "if it is a cap"),
        Remedy({"label": f"{label}={value}"}, "if no value is greater"),
        at=records.place(last[0], False),
    )


def _require_meant(table: Table, k: int, others: Ints, records: Records, record: int) -> None:
    """Row k alone overlaps the others."""
    layout, label = records.layout, records.entries[records.entry[record]].text
    place = records.place(record, False)
    spans_all = table.lower[k] <= table.lower.min() and table.upper[k] >= table.upper.max()
    if spans_all and np.isclose(table.counts[k], table.counts[others].sum(), rtol=0.005):
        raise InputError(
            f"{label} spans all the others and repeats their sum, as a total does.",
            Remedy({"ignore": label}, "to leave it out"),
            at=place,
        )
    cells = [column[records.origin[record] // len(layout.counts)] for column in layout.bins]
    ends = table.lower[others], table.upper[others]
    hole = np.flatnonzero(ends[1][:-1] < ends[0][1:])
    if "" in cells and len(hole) and layout.request.options.blanks == "stop":
        meant = f"{label}={plain(ends[1][hole[0]])}-{plain(ends[0][hole[0] + 1])}"
        raise InputError(
            f"{label} has a blank bound, in the middle of the table.",
            Remedy({"label": meant}, "if it fills the gap there"),
            Remedy({"blanks": "open"}, "if it has no bound"),
            at=place,
        )


def _require_no_code(table: Table, records: Records) -> None:
    """A code is a heap that lies farther from the other values than half their range."""
    values = table.lower
    ends = np.unique(np.r_[:3, -3:0] % len(values))
    coded = [k for k in ends if table.counts[k] > 1 and _CODE.fullmatch(plain(float(values[k])))]
    if len(rest := np.delete(values, coded)) < 5:
        return
    for k in coded:
        text, gap = plain(float(values[k])), max(rest[0] - values[k], values[k] - rest[-1])
        if gap > np.ptp(rest) / 2 and not records.request.meanings.given(text):
            raise InputError(
                f"The value {text} comes {table.counts[k]:,.0f} times, far from all others, as a "
                "code for a missing answer does.",
                Remedy({"ignore": text}, "to leave it out"),
                Remedy({"label": f"{text}={text}"}, "if it is a value"),
            )
