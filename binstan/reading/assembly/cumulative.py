"""Running totals, rising or falling, as each bin's own count."""

import dataclasses
import math
from itertools import pairwise

import numpy as np

from binstan.common.errors import InputError, Remedy
from binstan.common.spelling import option
from binstan.reading.assembly.entries import Entry, in_order
from binstan.reading.assembly.records import Records
from binstan.reading.assembly.scheme import BinsError, in_one_unit
from binstan.reading.labels.headings import is_only, says
from binstan.reading.numerals import cell_number
from binstan.reading.problems import RUNNING_TOTALS, cell_hint
from binstan.reading.words import BLANKS
from binstan.tables import edges, sizes
from binstan.tables.numbers import Flags, Floats, Ints, rounded, show
from binstan.tables.spans import Span, name_bounds

Rows = list[tuple[Entry, float, int]]  # The entry, the count, and the record that it comes from.


def undo_running_totals(records: Records) -> Records:
    layout, options = records.layout, records.request.options
    if options.cumulative and (layout.respondents or options.per_bin):
        raise InputError(
            f"{option('cumulative', True)} needs a column of counts, and no "
            f"{option('per_bin', True)}. Leave it out."
        )
    if layout.respondents:
        return records
    told = options.cumulative or is_only(layout.variable, "at most")
    sides = np.array([(told or x.cumulative) and not options.per_bin for x in layout.counts])
    said = sides[records.origin[records.starts[:-1]] % len(sides)]
    # Among many tables, a few rise or fall throughout by chance.
    monotone = _monotone(records)
    doubtful = monotone & (2 * monotone.sum() >= (np.diff(records.starts) > 2).sum())
    doubtful |= _with_several_open(records)
    found: dict[int, Rows] = {}
    remarks, faults = {}, {}
    for index in np.flatnonzero(said | doubtful).tolist():
        try:
            table = _Table(records, index)
            if table.is_cumulative(said[index]):
                found[index] = table.differences()
                remarks[records.names[index]] = _REMARK
        except InputError as error:
            faults[records.names[index]] = error
        except BinsError:
            continue  # Building the table says what is wrong with its labels.
    records = dataclasses.replace(records, remarks=remarks, faults=faults)
    return _with_rows(records, found) if found else records


_REMARK = "The file's numbers are running totals, so the counts are their differences."
_PER_BIN = Remedy({"per_bin": True}, "if each count is its bin's own")


def _monotone(records: Records) -> Flags:
    """Which tables have three or more bins, whose counts only rise or only fall."""
    starts = records.starts[:-1]
    inner = records.entry < records.bins
    inner[starts] = False
    change = np.diff(records.count, prepend=0)
    rises, falls = (np.logical_or.reduceat(inner & x, starts) for x in (change > 0, change < 0))
    return (rises != falls) & (np.add.reduceat(inner, starts) > 1)


def _with_several_open(records: Records) -> Flags:
    """Which tables have two labels that are open at the same end, and so hold one another."""
    spans = [x.meaning if isinstance(x.meaning, Span) else Span(0, 0) for x in records.entries]
    is_open = np.isinf([span[:2] for span in spans])[records.entry]
    several = np.add.reduceat(is_open, records.starts[:-1]).max(1) > 1
    return np.asarray(several & (np.diff(records.starts) > 2) & (len(records.layout.bins) < 2))


def _complement(spans: list[Span]) -> int | None:
    """The position of "under 10" before "10+" and "25+", or of "25+" after "<10" and "<25"."""
    first, last = spans[0], spans[-1]
    if len(spans) > 2 and first.high < math.inf and all(x.high == math.inf for x in spans[1:]):
        return 0 if 0 <= spans[1].low - first.high <= 1 else None
    if len(spans) > 2 and last.low > -math.inf and all(x.low == -math.inf for x in spans[:-1]):
        return -1 if 0 <= last.low - spans[-2].high <= 1 else None
    return None


class _Table:
    def __init__(self, records: Records, index: int) -> None:
        self.records, self.options = records, records.request.options
        of_table = np.arange(*records.starts[index : index + 2])
        bins, self.others = (
            of_table[x]
            for x in (
                records.entry[of_table] < records.bins,
                records.entry[of_table] >= records.bins,
            )
        )
        spans, _ = in_one_unit([records.entries[entry] for entry in records.entry[bins]])
        order = sorted(range(len(spans)), key=lambda i: spans[i][:2])
        self.rest = 0.0  # The count of a bin that is no running total.
        if (at := _complement([spans[i] for i in order])) is not None:
            record = bins[order.pop(at)]
            self.rest, self.others = records.count[record], np.append(self.others, record)
        self.bins: Ints = bins[order]
        self.spans = [spans[i] for i in order]
        self.values: Floats = records.count[self.bins]
        self.side = records.layout.counts[records.origin[of_table[0]] % len(records.layout.counts)]

    def is_cumulative(self, said: bool) -> bool:
        """Raises if the numbers could as well be running totals as not."""
        if len({span[:2] for span in self.spans}) < max(len(self.spans), 2):
            return False
        if said or self.options.per_bin:
            return bool(said)
        # With `edges`, labels that hold one another may as well name the ends of separate bins.
        nested = self._labels_accumulate()
        if len({*np.sign(np.diff(self.values))} - {0}) > 1:
            return False
        if nested and not self.options.edges:
            return True
        peak, found = self.values.max(), self.values.sum()
        if not found > peak:
            return False
        whole, shares = self._whole(), self.side.measure == "percentages"
        if whole and sizes.adds_up(whole, found, self.values, shares):
            return False
        if peak == whole and (shares or self._total()):
            return True
        sizes_given = (100, self.options.n and cell_number(str(self.options.n)))
        ends_whole = self.values[-1] == peak and (peak in sizes_given or peak == whole)
        # Percentile ranks level off just short of 100.
        steps = np.diff(self.values)
        ends_whole |= (
            len(steps) > 3 and 95 <= self.values[-1] < 100 and 0 <= steps[-1] < steps.max()
        )
        layout = self.records.layout
        headings = f"{layout.variable} {layout.header.name(self.side.column or 0)}"
        titled = says(layout.notes(), "cumulative") or says(headings, "surviving")
        if nested or ends_whole or titled or (shares and whole and found > 1.06 * whole):
            raise InputError(
                f"the counts {'rise to' if self.values[-1] == peak else 'fall from'} {show(peak)}, "
                "as running totals do.",
                RUNNING_TOTALS,
                _PER_BIN,
                at=self.records.place(self.bins[self.values.argmax()]),
            )
        return False

    def differences(self) -> Rows:
        rising = self._rises()
        way = 1 if rising else -1
        counts = np.diff(self.values[::way], prepend=0)[::way]
        for at in np.flatnonzero(~(counts >= 0))[::way][:1]:
            raise InputError(
                f"{self.records.cell(self.bins[at])!r} cannot be a running total, which only rises "
                "or only falls.",
                _PER_BIN,
                at=self.records.place(self.bins[at]),
                hint=cell_hint(),
            )
        for record in self.others[self.records.count[self.others] > 0]:
            if self.records.entries[self.records.entry[record]].text.lower() in BLANKS:
                place = self.records.place(record, False)
                raise InputError(
                    "the running total has no bin, such as Inf.", at=place, hint=cell_hint()
                )
        for name in self.records.settings.keys() & {"bin_means", "bin_totals"}:
            raise InputError(f"{option(name)} does not apply to running totals. Leave it out.")
        spans = self._disjoint(rising)
        rows = [
            (self._entry(new, old, record), rounded(count), record)
            for new, old, count, record in zip(spans, self.spans, counts, self.bins, strict=True)
        ]
        # What the running total does not reach lies beyond the last edge.
        left = rounded((self._whole() or 0) - self._held("non-answer", "ignored") - self.rest)
        rest, end = left - self.values.max(), spans[-1] if rising else spans[0]
        if rising:
            beyond = end._replace(
                low=end.high, high=math.inf, low_out=not end.high_out, high_out=False
            )
        else:
            beyond = end._replace(
                low=-math.inf, high=end.low, low_out=False, high_out=not end.low_out
            )
        if rest > 1e-9 * left and beyond.low < beyond.high:
            rows.append((Entry(name_bounds(*beyond[:2]), beyond), round(rest, 10), self.bins[0]))
        return rows + [
            (self.records.entries[self.records.entry[i]], self.records.count[i], i)
            for i in self.others
        ]

    def _labels_accumulate(self) -> bool:
        """Not so explicit bounds, which may be censored values, nor `5-`, which starts a bin."""
        records = self.records
        labels = (records.entries[entry].text for entry in records.entry[self.bins])
        starts = any(label.endswith("-") for label in labels)
        return bool(self._nested()) and len(records.layout.bins) < 2 and not starts

    def _nested(self) -> str:
        """The end that all the labels share, as "under 10" and "under 20" share the lower."""
        if len({span.low for span in self.spans}) == 1:
            return "lower"
        return "upper" if len({span.high for span in self.spans}) == 1 else ""

    def _rises(self) -> bool:
        if is_only(
            self.records.layout.variable, "at most"
        ) or self.records.request.grid.about.options.get("cumulative"):
            return True
        return self._nested() == "lower" if self._nested() else not self.values[0] > self.values[-1]

    def _disjoint(self, rising: bool) -> list[Span]:
        spans, pairs = self.spans, list(pairwise(self.spans))
        if self._nested() == "lower":
            if all(not a.high_out and a.high % 5 == 4 for a, _ in pairs):  # 0-9, 0-19, 0-29
                return [spans[0], *(b._replace(low=a.high + 1, low_out=False) for a, b in pairs)]
            return [spans[0], *(b._replace(low=a.high, low_out=not a.high_out) for a, b in pairs)]
        if self._nested():
            return [*(a._replace(high=b.low, high_out=not b.low_out) for a, b in pairs), spans[-1]]
        if self.options.edges in ("upper", "lower"):
            return edges.spans_from_ends(spans, str(self.options.edges))
        counted = rising and all(a.low % 1 == 0 and b.low - a.low == 1 for a, b in pairs)
        if self.options.edges or counted or not all(span.single for span in spans):
            return spans
        return edges.spans_from_ends(spans, "upper" if rising else "lower")

    def _entry(self, new: Span, old: Span, record: int) -> Entry:
        entry = self.records.entries[self.records.entry[record]]
        return entry if new == old else Entry(name_bounds(new.low, new.high), new)

    def _held(self, *roles: str) -> float:
        records = self.records
        matching = [i for i in self.others if records.entries[records.entry[i]].meaning in roles]
        return float(np.nansum(records.count[matching]))

    def _total(self) -> float:
        """The file's own total, in a row or repeated in a column; else 0."""
        if self.side.total is None:
            return self._held("total")
        column = self.records.request.grid.columns[self.side.total]
        return cell_number(column[self.records.row(self.bins[0])], self.options.decimal or ".")

    def _whole(self) -> float:
        """What all the bins add up to, if that is known; else 0."""
        fractions = self.values.max() <= 1 and (self.values % 1).any()
        if fractions or self.side.measure == "percentages":
            return 1 if fractions else 100
        return self._total()


def _with_rows(records: Records, found: dict[int, Rows]) -> Records:
    """The records, with new rows for these tables."""
    rows: Rows = []
    starts = [0]
    for index, (start, stop) in enumerate(pairwise(records.starts.tolist())):
        old = ((records.entries[records.entry[i]], records.count[i], i) for i in range(start, stop))
        rows += sorted(found.get(index, old), key=lambda row: in_order(row[0]))
        starts.append(len(rows))
    entries = sorted({entry for entry, _, _ in rows}, key=in_order)
    rank = {entry: index for index, entry in enumerate(entries)}
    kept = np.array([record for _, _, record in rows])
    return dataclasses.replace(
        records,
        entries=entries,
        amounts=[],
        bins=sum(isinstance(entry.meaning, Span) for entry in entries),
        starts=np.array(starts),
        entry=np.array([rank[entry] for entry, _, _ in rows]),
        count=np.array([count for _, count, _ in rows]),
        origin=records.origin[kept],
        zeroed=None if records.zeroed is None else records.zeroed[kept],
        errors=None,  # Those of running totals say little about a bin.
        settings={name: values[kept] for name, values in records.settings.items()},
    )
