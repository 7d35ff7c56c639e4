"""An agency's code for "and over", which starts in each table where that table's bins end."""

import math
from dataclasses import replace

import numpy as np

from binstan.reading.assembly.entries import Entry, in_order
from binstan.reading.assembly.records import Records
from binstan.reading.labels.meanings import role_of
from binstan.tables.spans import Span


def with_own_starts(records: Records) -> Records:
    """The blank bins just under it are part of it."""
    entries, meanings = [*records.entries], records.request.meanings
    coded = [
        k
        for k, x in enumerate(entries[: records.bins])
        if meanings.of(x.text) == "rest above" != role_of(x.text)
    ]
    if not coded:
        return records
    entry, is_kept = records.entry.copy(), np.ones(len(records.entry), bool)
    for record in np.flatnonzero((entry == coded[0]) & ~np.isnan(records.count)):
        first = records.starts[np.searchsorted(records.starts, record, "right") - 1]
        for last in first + np.flatnonzero(~np.isnan(records.count[first:record]))[-1:]:
            top = entries[entry[last]].meaning
            assert isinstance(top, Span)
            span = Span(top.high + (not top.high_out), math.inf, unit=top.unit)  # Whole years.
            opened = Entry(entries[coded[0]].text, span)
            entries += [opened] * (opened not in entries)
            entry[record], is_kept[last + 1 : record] = entries.index(opened), False
    ordered, kept = sorted(entries, key=in_order), np.flatnonzero(is_kept)
    rank = np.array([ordered.index(x) for x in entries])
    bins = records.bins + len(entries) - len(records.entries)
    records = replace(records, entries=ordered, entry=rank[entry], bins=bins)
    return records.taken(kept, np.searchsorted(kept, records.starts))
