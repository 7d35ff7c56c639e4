"""Tables: the tables of one file by name, each built when it is asked for."""

from dataclasses import replace
from typing import Any

import numpy as np

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.assembly import tally
from binstan.reading.assembly.amounts import with_amounts
from binstan.reading.assembly.designs import with_cluster_effect, with_design
from binstan.reading.assembly.doubts import require_plausible
from binstan.reading.assembly.entries import Entry
from binstan.reading.assembly.figures import Figures, blank_remarks
from binstan.reading.assembly.named import NamedTables
from binstan.reading.assembly.records import Records
from binstan.reading.assembly.scheme import BinsError, Scheme, make_scheme
from binstan.reading.grid import is_gap
from binstan.reading.labels.headings import unit_in
from binstan.reading.labels.meanings import role_of
from binstan.reading.layout.roles import Layout
from binstan.reading.problems import overlap, shorten
from binstan.tables.numbers import Flags, Ints, pooled_means, sums
from binstan.tables.spans import Span
from binstan.tables.table import Table

_KEPT_SCHEMES = 256


def make_tables(records: Records) -> NamedTables:
    real = ~records.asides()
    for index in np.flatnonzero(np.diff(records.starts) == 1)[-1:]:
        real[index] &= role_of(records.names[index]) != "total"
    real |= ~real.any()
    empty = real & _are_empty(records)
    empty &= (real & ~empty).any()
    places, others = (
        {records.names[i]: i for i in np.flatnonzero(x).tolist()} for x in (real & ~empty, empty)
    )
    return NamedTables(places, _Builder(records).table, records.titles, others)


def table_places(records: Records, name: str) -> tuple[Ints, Ints]:
    """Of one table: its respondents' positions among the layout's rows, and their bins."""
    index = records.names.index(name)
    part = np.arange(*records.starts[index : index + 2])
    part = part[records.entry[part] < records.bins]
    return records.origin[part], scheme_of(records, part, fill=True).slots


def _are_empty(records: Records) -> Flags:
    """Which tables have zeros or blanks in all bins, and no count under a label that may be one."""
    aside = np.array(
        [x.meaning in ("total", "statistic", "non-answer", "ignored") for x in records.entries]
    )
    nothing = (records.count == 0) | aside[records.entry]
    starts = records.starts[:-1]
    found = np.logical_and.reduceat(nothing, starts)
    is_unread = np.logical_and.reduceat(np.isnan(records.count) | aside[records.entry], starts)
    for k in np.flatnonzero(is_unread):
        bins = (i for i in range(*records.starts[k : k + 2]) if not aside[records.entry[i]])
        found[k] = all(is_gap(records.cell(i)) for i in bins)
    return np.asarray(found & (records.entry[starts] < records.bins))


def measured(layout: Layout, name: str) -> tuple[str, str]:
    """What a table measures, and the unit that its heading or its source gives."""
    known = layout.request.grid.about.variables
    found = [known[part] for part in name.split(" / ") if part in known] or list({*known.values()})
    return found[0] if len(found) == 1 else (layout.variable, unit_in(layout.variable))


class _Builder:
    def __init__(self, records: Records) -> None:
        self._records = records
        starts = records.starts[:-1]
        splits = starts + np.add.reduceat(records.entry < records.bins, starts)
        # Where each table's records start, where its bins end, and where the other rows do.
        self._starts, self._splits = records.starts.tolist(), splits.tolist()
        self._plain = tally.plain_tables(records).tolist()
        self._schemes: dict[bytes, Scheme] = {}
        self._numbers = tally.given_numbers(records)
        self._figures = Figures(records)
        self._about = records.request.grid.about
        self._measured = measured(records.layout, "")
        self._remarks = records.layout.remarks + records.layout.left_out + self._about.remarks
        self._closed = records.request.options.closed

    def table(self, index: int) -> Table:
        records, name = self._records, self._records.names[index]
        start, split, stop = self._starts[index], self._splits[index], self._starts[index + 1]
        if name in records.faults:
            raise records.faults[name]
        fields = {} if self._plain[index] else self._checked(name, start, split, stop)
        bins, unit, slots, holes = self._scheme(start, split)
        counts = sums(slots, records.count[start:split], len(bins.labels))
        if fields.get("measure", "counts") != "percentages":
            fields |= tally.standard_errors(records, slice(start, split), stop, slots, len(counts))
        remarks = bins.remarks + ((f"Read as empty: {shorten(holes)}.",) if holes else ())
        remarks += fields.pop("remarks", ()) + self._remarks
        variable, known = (
            measured(records.layout, name) if self._about.variables else self._measured
        )
        table = Table(
            bins.lower, bins.upper, counts, bins.labels, name, unit or known, variable, remarks,
            first=bins.first, last=bins.last, closed=self._closed, title=records.titles[index],
            form=bins.form, **fields,
        )  # fmt: skip
        require_plausible(table, records, np.arange(start, split), slots)
        if records.design:
            members = records.origin[start:split], slots, records.count[start:split]
            table = with_cluster_effect(with_design(table, records.design, *members), members[2])
        if records.amounts:
            totals = [(x, sums(slots, y[start:split], len(counts))) for x, y in records.amounts]
            table = with_amounts(table, totals, "bin_totals" in records.settings)
        if not (records.settings or self._numbers or records.request.options.known):
            return table
        changes: dict[str, Any] = self._numbers | tally.settings(records, start, split, stop)
        if "bin_means" in records.settings:
            means, counts_of_bins = (
                records.settings["bin_means"][start:split],
                records.count[start:split],
            )
            changes["bin_means"] = pooled_means(slots, means, counts_of_bins, len(counts))
        figures, blank = self._figures.known(start, stop), list(records.request.options.known)
        if "mean" in records.settings and "mean" not in changes:
            changes.pop("mean_se", None)
            blank.append("mean")
        table = table.replace(
            **changes, known=figures, columns=self._figures.kept(start, stop) or None
        )
        return replace(table, remarks=table.remarks + blank_remarks(blank, figures))

    def _checked(self, name: str, start: int, split: int, stop: int) -> dict[str, Any]:
        records = self._records
        # An unreadable label explains more than the counts and edges around it.
        found = float(records.count[start:split].sum())
        others = tally.left_out(records, np.arange(split, stop), found)
        tally.check_counts(records, np.arange(start, split))
        if start < split:
            self._scheme(start, split)  # And an overlap explains a total that is exceeded.
        fields, totals = tally.assess(records, name, slice(start, split), others)
        return fields | {"checked": tuple(totals), "remarks": (*totals, *fields.get("remarks", ()))}

    def _scheme(self, start: int, split: int) -> Scheme:
        """The scheme of these records, with a slot for each."""
        records = self._records
        entries = records.entry[start:split]
        key = entries.tobytes()
        if key not in self._schemes:
            if len(self._schemes) >= _KEPT_SCHEMES:
                self._schemes.clear()
            part = np.arange(start, split)
            scheme = scheme_of(records, part, fill=records.layout.respondents)
            distinct, times = np.unique(entries, return_counts=True)
            if times.max() > 1 and not records.layout.respondents:
                scheme = self._with_repeats(scheme, part, distinct[times > 1])
            self._schemes[key] = scheme
        return self._schemes[key]

    def _with_repeats(self, scheme: Scheme, part: Ints, repeated: Ints) -> Scheme:
        records = self._records
        if len(records.layout.bins) == 2:
            remark = (
                f"Rows with the same bounds are added together; {option('by')} keeps tables apart."
            )
            return scheme._replace(
                bins=scheme.bins._replace(remarks=(*scheme.bins.remarks, remark))
            )
        labels = records.layout.bins
        for entry in repeated:
            of_entry = part[records.entry[part] == entry]
            # Two labels may be mapped to one bin; one label may not come twice.
            rows = records.origin[of_entry] // len(records.layout.counts)
            texts = {labels[0][row] for row in rows} if labels else of_entry
            if not records.entries[entry].mapped or len(texts) < len(of_entry):
                raise overlap_error(records, part)
        return scheme


def scheme_of(records: Records, part: Ints, fill: bool) -> Scheme:
    """The bins that these records make, with a slot for each record."""
    distinct = np.union1d(records.entry[part], records.codebook)
    if (shared := _part_of_files_scheme(records, distinct)) is not None:
        return shared._replace(slots=shared.slots[np.searchsorted(distinct, records.entry[part])])
    entries: list[Entry] = [records.entries[entry] for entry in distinct.tolist()]
    try:
        scheme = make_scheme(entries, records.layout, fill)
    except BinsError as error:
        if not error.problem:
            raise overlap_error(records, part) from None
        of_entry = part[records.entry[part] == distinct[error.entry]]
        if len(of_entry):
            raise error.problem.replace(at=records.place(of_entry[0], False)) from None
        raise error.problem.replace(cause=f"{option('label')}: {error.problem.cause}") from None
    for array in scheme.bins:
        if isinstance(array, np.ndarray):
            array.flags.writeable = False  # Many tables share it.
    return scheme._replace(slots=scheme.slots[np.searchsorted(distinct, records.entry[part])])


def _part_of_files_scheme(records: Records, distinct: Ints) -> Scheme | None:
    """A label means one thing in a file, so a table that lists only some has the file's edges.

    Its other bins are empty if blanks are zero. Otherwise it must list a run with no hole.
    """
    if not 0 < len(distinct) < records.bins or (whole := records.whole_scheme) is None:
        return None
    slots = whole.slots[distinct]
    if records.request.options.blanks == "zero":
        remarks = (*whole.bins.remarks, "Read as empty: the bins that only other tables list.")
        return Scheme(whole.bins._replace(remarks=remarks), whole.unit, slots)
    run = slice(slots.min(), slots.max() + 1)
    if len(np.unique(slots)) < run.stop - run.start:
        return None
    fields = ("lower", "upper", "labels", "first", "last")
    cut = {name: getattr(whole.bins, name)[run] for name in fields}
    return Scheme(whole.bins._replace(**cut), whole.unit, slots - run.start)


def overlap_error(records: Records, part: Ints) -> InputError:
    part = part[np.argsort(records.origin[part])]
    if records.layout.respondents:
        part = part[np.sort(np.unique(records.entry[part], return_index=True)[1])]
    entries = [records.entries[entry] for entry in records.entry[part[:2000]]]
    low, high = np.array([x.meaning[:2] for x in entries if isinstance(x.meaning, Span)]).T
    rows = [records.request.grid.number(records.row(record)) for record in part[:2000]]
    return overlap([x.text for x in entries], rows, low, high)
