"""Tables: the tables of one file by name, each built when it is asked for."""

from typing import Any

import numpy as np

from binstan.errors import InputError
from binstan.reading.assembly import tally
from binstan.reading.assembly.entries import Entry
from binstan.reading.assembly.named import NamedTables
from binstan.reading.assembly.records import Records
from binstan.reading.assembly.scheme import BinsError, Scheme, make_scheme
from binstan.reading.labels.meanings import role_of
from binstan.reading.numerals import cell_number
from binstan.reading.problems import overlap_advice, shorten
from binstan.reading.request import SETTINGS
from binstan.tables import checks
from binstan.tables.numbers import Floats, Ints, sums
from binstan.tables.spans import Span
from binstan.tables.table import Table

_KEPT_SCHEMES = 256


def make_tables(records: Records) -> NamedTables:
    real = ~records.asides()
    for index in np.flatnonzero(np.diff(records.starts) == 1)[-1:]:
        real[index] &= role_of(records.names[index]) != "total"
    places = {records.names[i]: i for i in np.flatnonzero(real | ~real.any()).tolist()}
    return NamedTables(places, _Builder(records).table)


class _Builder:
    def __init__(self, records: Records) -> None:
        self._records = records
        starts = records.starts[:-1]
        self._splits = starts + np.add.reduceat(records.entry < records.bins, starts)
        self._plain = tally.plain_tables(records)
        self._schemes: dict[bytes, Scheme] = {}
        self._numbers = given_numbers(records)
        self._closed = records.request.options.closed

    def table(self, index: int) -> Table:
        records, layout, name = self._records, self._records.layout, self._records.names[index]
        start, stop = records.starts[index : index + 2].tolist()
        split = self._splits.item(index)
        fields: dict[str, Any] = {}
        checked: list[str] = []
        if not self._plain[index]:
            # An unreadable label explains more than the counts and edges around it.
            found = float(records.count[start:split].sum())
            others = tally.left_out(records, np.arange(split, stop), found)
            tally.check_counts(records, np.arange(start, split))
            if start < split:
                self._scheme(start, split)  # And an overlap explains a total that is exceeded.
            fields, checked = tally.assess(records, name, slice(start, split), others)
        bins, unit, slots, holes = self._scheme(start, split)
        counts = sums(slots, records.count[start:split], len(bins.labels))
        empty = (f"Read as empty: {shorten(holes)}.",) if holes else ()
        remarks = (*bins.remarks, *empty, *layout.remarks, *checked, *fields.pop("remarks", ()))
        table = Table(
            bins.lower, bins.upper, counts, bins.labels, name, unit, layout.variable, remarks,
            first=bins.first, last=bins.last, closed=self._closed, **fields,
        )  # fmt: skip
        if not (records.settings or self._numbers):
            return table
        changes: dict[str, Any] = self._numbers | tally.settings(records, start, split, stop)
        if "bin_means" in records.settings:
            means = records.settings["bin_means"][start:split]
            changes["bin_means"] = _bin_means(means, records.count[start:split], slots, counts)
        return table.replace(**changes)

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
            remark = "Rows with the same bounds are added together; --by keeps tables apart."
            return scheme._replace(
                bins=scheme.bins._replace(remarks=(*scheme.bins.remarks, remark))
            )
        labels = records.layout.bins
        for entry in repeated:
            own = part[records.entry[part] == entry]
            # Two labels may be mapped to one bin; one label may not come twice.
            rows = records.origin[own] // len(records.layout.counts)
            texts = {labels[0][row] for row in rows} if labels else own
            if not records.entries[entry].mapped or len(texts) < len(own):
                raise overlap_error(records, part)
        return scheme


def given_numbers(records: Records) -> dict[str, float]:
    """The settings that the options give as numbers."""
    options = records.request.options
    given = {x: getattr(options, x) for x in SETTINGS if x not in records.settings}
    given |= {
        k: cell_number(x, options.decimal or ".") for k, x in given.items() if isinstance(x, str)
    }
    return {name: checks.setting(name, x) for name, x in given.items() if x is not None}


def scheme_of(records: Records, part: Ints, fill: bool) -> Scheme:
    """The bins that these records make, with a slot for each record."""
    distinct = np.union1d(records.entry[part], records.codebook)
    entries: list[Entry] = [records.entries[entry] for entry in distinct.tolist()]
    try:
        scheme = make_scheme(entries, records.layout, fill)
    except BinsError as error:
        if not error.problem:
            raise overlap_error(records, part) from None
        own = part[records.entry[part] == distinct[error.entry]]
        place = records.place(own[0], False) if len(own) else "--label"
        raise InputError(f"{place}: {error.problem}") from None
    for array in scheme.bins:
        if isinstance(array, np.ndarray):
            array.flags.writeable = False  # Many tables share it.
    return scheme._replace(slots=scheme.slots[np.searchsorted(distinct, records.entry[part])])


def overlap_error(records: Records, part: Ints) -> InputError:
    part = part[np.argsort(records.origin[part])]
    if records.layout.respondents:
        part = part[np.sort(np.unique(records.entry[part], return_index=True)[1])]
    entries = [records.entries[entry] for entry in records.entry[part[:2000]]]
    low, high = np.array([x.meaning[:2] for x in entries if isinstance(x.meaning, Span)]).T
    rows = [records.request.grid.number(records.row(record)) for record in part[:2000]]
    return InputError(overlap_advice([x.text for x in entries], rows, low, high))


def _bin_means(means: Floats, counts: Floats, slots: Ints, totals: Floats) -> Floats:
    """The mean of each bin, over the rows that were merged into it; NaN where it is empty."""
    held = counts > 0
    weighted = sums(slots[held], means[held] * (counts[held] / totals[slots[held]]), len(totals))
    return np.where(totals > 0, weighted, np.nan)
