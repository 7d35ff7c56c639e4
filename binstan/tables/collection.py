"""Tables: the tables of one file by name, each built when it is asked for."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from binstan.errors import InputError
from binstan.tables import checks, tally
from binstan.tables.entries import Entry
from binstan.tables.layout import SETTINGS
from binstan.tables.meanings import role_of
from binstan.tables.numbers import Floats, Ints, cell_number, sums
from binstan.tables.problems import overlap_advice
from binstan.tables.records import Records
from binstan.tables.scheme import BinsError, Scheme, make_scheme
from binstan.tables.spans import Span
from binstan.tables.table import Table

_KEPT_SCHEMES = 256


class Tables(Mapping[str, Table]):
    def __init__(self, records: Records) -> None:
        self._records = records
        options = records.request.options
        starts = records.starts[:-1]
        is_bin = records.entry < records.bins
        self._splits = starts + np.add.reduceat(is_bin, starts)
        # A grand total on a row of its own is not a table.
        aside = np.array([x.meaning in ("total", "statistic", "note") for x in records.entries])
        real = ~np.logical_and.reduceat(aside[records.entry], starts)
        for index in np.flatnonzero(np.diff(records.starts) == 1)[-1:]:
            real[index] &= role_of(records.names[index]) != "total"
        self._index = {records.names[i]: i for i in np.flatnonzero(real | ~real.any()).tolist()}
        self._plain = tally.plain_tables(records)
        self._schemes: dict[bytes, Scheme] = {}
        self._numbers = given_numbers(records)
        self._closed = options.closed

    def __len__(self) -> int:
        return len(self._index)

    def __iter__(self) -> Iterator[str]:
        return iter(self._index)

    def __contains__(self, name: object) -> bool:
        return name in self._index

    def __getitem__(self, name: str) -> Table:
        index = self._index[name]
        try:
            return self._build(name, index)
        except InputError as error:
            raise InputError(f"Table {name!r}: {error}" if name else str(error)) from None

    def _build(self, name: str, index: int) -> Table:
        records, layout = self._records, self._records.layout
        start, stop = records.starts[index : index + 2].tolist()
        split = self._splits.item(index)
        fields: dict[str, Any] = {}
        if not self._plain[index]:
            # An unreadable label explains more than the counts and edges around it.
            found = float(records.count[start:split].sum())
            others = tally.left_out(records, np.arange(split, stop), found)
            tally.check_counts(records, np.arange(start, split))
            if start < split:
                self._scheme(start, split)  # And an overlap explains a total that is exceeded.
            fields = tally.assess(records, name, slice(start, split), others)
        bins, unit, slots = self._scheme(start, split)
        counts = sums(slots, records.count[start:split], len(bins.labels))
        remarks = bins.remarks + layout.remarks + fields.pop("remarks", ())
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
            texts = (
                {labels[0][row] for row in records.origin[own] // len(records.layout.strips)}
                if labels
                else own
            )
            if not records.entries[entry].mapped or len(texts) < len(own):
                raise overlap_error(records, part)
        return scheme


def given_numbers(records: Records) -> dict[str, float]:
    """The settings that the options give as numbers."""
    options = records.request.options
    values = {name: getattr(options, name) for name in SETTINGS if name not in records.settings}
    return {
        name: checks.setting(
            name, cell_number(value, options.decimal or ".") if isinstance(value, str) else value
        )
        for name, value in values.items()
        if value is not None
    }


def scheme_of(records: Records, part: Ints, fill: bool) -> Scheme:
    """The bins that these records make, with a slot for each record."""
    distinct = np.union1d(records.entry[part], records.codebook)
    entries: list[Entry] = [records.entries[entry] for entry in distinct.tolist()]
    try:
        scheme = make_scheme(entries, records.layout, records.request.options, fill)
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
