"""Records: every count of a file with its table and label, whatever the layout was."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from binstan.common.errors import InputError, Location
from binstan.common.spelling import option
from binstan.reading import effect
from binstan.reading.assembly import margins
from binstan.reading.assembly.designs import SurveyDesign, read_design
from binstan.reading.assembly.entries import Entry, decimal_marks, read_entries
from binstan.reading.assembly.scheme import BinsError, Scheme, make_scheme
from binstan.reading.grid import combine, first_rows, numbered
from binstan.reading.labels.headings import is_only, says
from binstan.reading.layout.roles import Layout
from binstan.reading.problems import shorten
from binstan.reading.request import Request
from binstan.tables.numbers import Flags, Floats, Ints
from binstan.tables.spans import Span

MOST_SHARED_LABELS = 1000


@dataclass(frozen=True)
class Records:
    """Arrays with one item a count, sorted by table and then by entry."""

    layout: Layout
    entries: list[Entry]
    bins: int  # The entries below this are bins.
    codebook: Ints  # Entries that are bins of every table, whether or not anyone chose them.
    names: list[str]
    titles: list[str]  # The name of each table's area, where the key is its GEOID.
    starts: Ints
    entry: Ints
    count: Floats
    origin: Ints  # Position in layout.rows, times the number of count columns, plus the column.
    zeroed: Flags | None
    errors: Floats | None  # Standard errors of the counts.
    settings: dict[str, Floats]
    sources: dict[str, list[int | None]]  # The columns that the settings come from.
    mentions_percent: bool
    design: SurveyDesign | None
    amounts: list[tuple[str, Floats]]  # What may be the sum of each bin's values, by its heading.
    # By table: what to note, and why it cannot be built.
    remarks: dict[str, str] = field(default_factory=dict)
    faults: dict[str, InputError] = field(default_factory=dict)

    @property
    def request(self) -> Request:
        return self.layout.request

    def row(self, record: int) -> int:
        return int(self.layout.rows[self.origin[record] // len(self.layout.counts)])

    def column(self, record: int) -> int | None:
        return self.layout.counts[self.origin[record] % len(self.layout.counts)].column

    @cached_property
    def margin_source(self) -> str:
        return margins.source(self.layout)

    @cached_property
    def are_all_shares(self) -> bool:
        """Whether the bins of every table add up to 100, which counts would not do."""
        totals = np.add.reduceat(np.where(self.entry < self.bins, self.count, 0), self.starts[:-1])
        totals = totals[totals > 0]
        return len(totals) > 1 and bool(np.allclose(totals, 100, atol=2))

    @cached_property
    def whole_scheme(self) -> Scheme | None:
        """The bins of all the file's labels together, if they are ranges that make one table."""
        if len(self.layout.bins) == 2 or self.bins > MOST_SHARED_LABELS:
            return None
        try:
            scheme = make_scheme(self.entries[: self.bins], self.layout, fill=False)
        except BinsError:
            return None
        return None if scheme.bins.first is None or scheme.holes else scheme

    def asides(self) -> Flags:
        """Which tables hold only totals, statistics or notes, as a row for a grand total does."""
        aside = np.array([x.meaning in ("total", "statistic", "note") for x in self.entries])
        return np.logical_and.reduceat(aside[self.entry], self.starts[:-1])

    def only(self, tables: Ints) -> "Records":
        sizes = np.diff(self.starts)[tables]
        starts = np.concatenate([[0], np.cumsum(sizes)])
        kept = np.arange(starts[-1]) + np.repeat(self.starts[tables] - starts[:-1], sizes)
        names, titles = ([x[table] for table in tables] for x in (self.names, self.titles))
        return replace(self.taken(kept, starts), names=names, titles=titles)

    def taken(self, kept: Ints, starts: Ints) -> "Records":
        return replace(
            self,
            starts=starts,
            entry=self.entry[kept],
            count=self.count[kept],
            origin=self.origin[kept],
            zeroed=None if self.zeroed is None else self.zeroed[kept],
            errors=None if self.errors is None else self.errors[kept],
            settings={name: values[kept] for name, values in self.settings.items()},
            amounts=[(heading, values[kept]) for heading, values in self.amounts],
        )

    def cell(self, record: int) -> str:
        column = self.column(record)
        return "" if column is None else self.request.grid.columns[column][self.row(record)]

    def place(self, record: int, in_column: bool = True) -> Location:
        column, row = self.column(record), self.request.grid.number(self.row(record))
        if column is None or not (in_column or not self.layout.bins):
            return Location(row)
        return Location(row, self.layout.header.show(column))


def read_records(layout: Layout) -> Records:
    request = layout.request
    grid, options, counted, rows = request.grid, request.options, layout.counts, layout.rows
    sources = {name: _setting(layout, name) for name in request.setting_columns()}
    margin_columns = [x.margin and x.margin.column for x in counted if options.margins == "use"]
    used = {
        *(x.column for x in counted),
        *margin_columns,
        *(i for x in sources.values() for i in x),
    }
    label_mark, mark = decimal_marks(layout, sorted(i for i in used if i is not None))
    entries, labels, codebook = read_entries(layout, label_mark)

    effect.had(
        *["label"] * any(x.mapped and x.meaning != "ignored" for x in entries),
        *["edges"] * (len(layout.bins) < 2),
        *["margin_level"] * any(says(x, "margin") for x in _mentions(layout)),
        ignored=[x.text for x in entries if x.meaning == "ignored"],
    )

    def gather(columns: list[int | None], absent: float) -> Floats:
        cells = np.full((len(rows), len(counted)), absent)
        for index, column in enumerate(columns):
            if column is not None:
                cells[:, index] = grid.columns[column].numbers(mark)[rows]
        return cells.ravel()

    entry = np.repeat(labels, len(counted)) if layout.bins else np.tile(labels, len(rows))
    count = gather([x.column for x in counted], 1.0)
    names, titles, table = _tables(layout)
    order = np.argsort(key := table * len(entries) + entry, kind="stable")
    if (np.diff(key[order]) == 0).any():  # Sums must not depend on the order of the rows.
        order = np.lexsort((count, key))
    zeroed = None
    if options.blanks == "zero" and counted[0].column is not None:
        gaps = [grid.columns[x.column or 0].gap[rows] for x in counted]
        zeroed = np.column_stack(gaps).ravel()
        count[zeroed], zeroed = 0.0, zeroed[order]
    errors = None
    if any(column is not None for column in margin_columns):
        cells, each = gather(margin_columns, np.nan), len(counted)
        for side, (column, heading) in [(i, x.margin) for i, x in enumerate(counted) if x.margin]:
            of_side = slice(side, None, each)
            cells[of_side] = margins.standard_errors(
                layout, heading, column, cells[of_side], count[of_side]
            )
        errors = cells[order]
    settings: dict[str, Floats] = {}
    for name, columns in sources.items():
        wanted = request.setting_columns()[name]
        in_row = np.array([x.text.casefold() == wanted.casefold() for x in entries])[entry]
        values = gather(columns, np.nan) if columns else np.where(in_row, count, np.nan)
        settings[name] = values[order]
    amounts = [
        (layout.header.name(next(filter(None, columns), 0)), gather(list(columns), np.nan)[order])
        for columns in _amounts(layout, sources)
    ]
    bins = sum(isinstance(x.meaning, Span) for x in entries)
    starts = np.searchsorted(table[order], np.arange(len(names) + 1))
    return Records(
        layout, entries, bins, codebook[codebook < bins], names, titles, starts,
        entry[order], count[order], order, zeroed, errors, settings, sources,
        _mentions_percent(layout, entries), read_design(layout), amounts,
    )  # fmt: skip


def _mentions(layout: Layout) -> list[str]:
    """What could say that there are margins of error, if their level is given."""
    headings = map(layout.header.meaning, range(layout.header.width))
    return [*headings, *layout.texts()] if layout.request.options.margin_level else []


def _amounts(layout: Layout, sources: dict[str, list[int | None]]) -> list[Sequence[int | None]]:
    """Each candidate's column for each column of counts: the one that is named, or all by words."""
    if "bin_totals" in sources:
        return [sources["bin_totals"]]
    if layout.request.options.bin_totals or "bin_means" in sources or layout.request.covariates:
        return []
    return list(zip_longest(*(x.amounts for x in layout.counts)))


def _mentions_percent(layout: Layout, entries: list[Entry]) -> bool:
    """Whether anything but the counts' heading says percent, and not as the unit of the bins."""
    texts = [layout.variable if layout.bins else layout.header.name(0)]
    texts += [x.text for x in entries[:200] if isinstance(x.meaning, Span) or not layout.bins]
    spans = [x.meaning for x in entries[:200] if isinstance(x.meaning, Span)]
    in_percent = layout.in_percent or (layout.bins and any(x.unit == "%" for x in spans))
    is_relative = any(is_only(layout.header.name(x.column or 0), "relative") for x in layout.counts)
    return is_relative or says(
        " ".join([layout.notes(), *([] if in_percent else texts)]), "percent"
    )


def _tables(layout: Layout) -> tuple[list[str], list[str], Ints]:
    """The names and titles of the tables, and the table of each count."""
    keys = combine(np.zeros_like(layout.rows), *(column.codes for column in layout.keys))
    first = first_rows(keys)
    parts = [
        [column.texts[code] for code in column.codes[first].tolist()] for column in layout.keys
    ]
    names = [" / ".join(key) for key in zip(*parts, strict=True)] or [""]
    stems = list(dict.fromkeys(x.table for x in layout.counts))
    if stems != [""]:
        names = [f"{name} / {stem}" if layout.keys else stem for name in names for stem in stems]
    if len(set(names)) < len(names):
        raise InputError(
            f"Two tables have the same name. Name the tables by one column, with {option('by')}."
        )
    stem = numbered([x.table for x in layout.counts])[0]
    titles = [""] * len(first)
    for column in layout.header.only("name") if layout.keys and layout.header.only("area") else ():
        cells = layout.request.grid.columns[column].take(layout.rows)
        if combine(keys, cells.codes).max() == keys.max():
            titles = [cells.texts[code] for code in cells.codes[first].tolist()]
    return names, [x for x in titles for _ in stems], (keys[:, None] * len(stems) + stem).ravel()


def _setting(layout: Layout, name: str) -> list[int | None]:
    """For each column of counts, the column with its mean or the like; empty if a row has it."""
    header, value = layout.header, layout.request.setting_columns()[name]
    name = name.partition(" ")[0]  # As in "known median".
    is_row = layout.bins and value.casefold() in map(str.casefold, layout.bins[0].texts)
    if is_row and not header.named(value) and not name.startswith("bin_"):
        return []
    if name.startswith("bin_") and not layout.bins:
        raise InputError(f"{option(name)} needs a file whose bins run down a column.")
    if name == "keep" and not header.mentioned([value]):
        raise InputError(
            "A threshold is a number, a multiple such as 0.6*median, or a column, and there is no "
            f"column {value!r}. The columns are {header.listing(range(header.width))}."
        )
    columns = header.find(name, value)
    spread = [i for i in columns if says(header.meaning(i), "margin", "error")]
    columns = (
        spread if name.endswith("_se") else [i for i in columns if i not in spread]
    ) or columns
    paired = [
        columns[0] if x.column is None else header.closest(x.column, columns) for x in layout.counts
    ]
    tables = list(dict.fromkeys(x.table for x in layout.counts))
    if len(set(paired)) < len(tables) and name not in ("deff", "keep") and not layout.adds_stems:
        raise InputError(
            f"{option(name, value)} is one column, but there are several tables side by side: "
            f"{shorten(tables)}. Choose one with {option('count')}."
        )
    return list(paired)
