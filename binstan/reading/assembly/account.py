"""Nothing vanishes: each row and column that holds numbers is used, or named with the reason."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.assembly.records import Records
from binstan.reading.grid import Column
from binstan.reading.labels.headings import COUNT_ROLES, is_only, says
from binstan.reading.layout.counts import choices
from binstan.reading.layout.headers import Header
from binstan.reading.layout.keys import filled_down
from binstan.reading.numerals import is_padded
from binstan.reading.problems import shorten
from binstan.reading.request import Request
from binstan.tables.numbers import Ints
from binstan.tables.spans import Span

MOST_NAMED = 60
_BY_ROLE = {
    "percent": "percentages",
    "cumulative": "running totals",
    "statistic": "statistics",
    "margin": "margins of error",
    "error": "standard errors",
    "mass": "weights",
}


def accounted(records: Records) -> Records:
    layout, request = records.layout, records.request
    used = {*layout.outcome, *(i for columns in records.sources.values() for i in columns)}
    for x in layout.counts:
        used |= {x.column, x.total, *x.amounts * bool(records.amounts)}
        used |= {x.margin.column} if x.margin and records.errors is not None else set()
    unused = unused_columns(request, layout.header, layout.rows, used, layout.keys)
    if not (layout.respondents or request.value("count") or len(request.value("bins")) > 2):
        _require_no_counts(records, unused)
    remarks = left_out(request, layout.header, layout.rows, unused, layout.keys, layout.respondents)
    if (asides := np.flatnonzero(records.asides())).size not in (0, len(records.names)):
        names = shorten([records.names[k] for k in asides], MOST_NAMED)
        remarks += (f"Left out, as they hold only totals, statistics or notes: {names}.",)
    return replace(records, layout=replace(layout, left_out=remarks))


def unused_columns(
    request: Request, header: Header, rows: Ints, used: Collection[object], keys: Sequence[Column]
) -> list[int]:
    """Those that hold numbers in these rows."""
    named = [*request.constants, *request.covariates, *request.setting_columns().values()]
    named += [x for name in ("by", "strata", "cluster") for x in request.value(name)]
    given = header.mentioned([*named, *(part for x in named for part in x.split(","))])
    names = [{*key.texts} - {""} for key in keys]
    return [
        i
        for i, column in enumerate(request.grid.columns)
        if i not in used and i not in (*given, *request.grid.joined) and column.numeric[rows].any()
        if {*filled_down(column.take(rows)).texts} - {""} not in names
    ]


def left_out(
    request: Request,
    header: Header,
    rows: Ints,
    columns: list[int],
    keys: Sequence[Column],
    are_respondents: bool = False,
) -> tuple[str, ...]:
    """Sentences on these columns, and on the rows with numbers that are not among `rows`."""
    grid, found = request.grid, defaultdict[str, list[str]](list)
    for i in columns:
        if are_respondents:
            reason = "Columns that no option names, and so are not used"
        elif role := _BY_ROLE.get(header.role(i)):
            reason = f"Columns left out as {role}"
        elif says(header.name(i), "key") or is_padded(grid.columns[i].distinct(rows[:50])):
            reason = "Columns left out as codes"
        else:
            reason = f"Not read as counts ({option('count')} chooses)"
        found[reason].append(header.name(i) or f"column {i + 1}")
    for names in found.values():
        names.sort()
    is_unread = grid.has_number.copy()
    is_unread[rows], is_unread[header.rows], is_unread[: grid.names] = False, False, False
    allowed, titles = grid.select(request.options.rows), {x for key in keys for x in key.texts}
    for row in np.flatnonzero(is_unread & allowed).tolist():
        first = next(filter(None, (column[row] for column in grid.columns)))
        if grid.fill[row] > 1 or first not in titles:
            reason = "above the headings" if row < rows.min() else "as they hold no count of a bin"
            found[f"Rows left out, {reason}"].append(f"{grid.number(row)} ({first[:40]})")
    if outside := int((is_unread & ~allowed).sum()):
        found[f"Rows left out by {option('rows')}"].append(f"{outside:,} that hold numbers")
    return tuple(f"{reason}: {shorten(names, MOST_NAMED)}." for reason, names in found.items())


def _require_no_counts(records: Records, unused: list[int]) -> None:
    """Where headings name groups, a word such as "rate" or "share" may be part of a name."""
    layout, header = records.layout, records.layout.header
    chosen = [x.column for x in layout.counts if x.column is not None]
    is_headed = all(header.role(i) in COUNT_ROLES for i in chosen[:100])
    if layout.request.grid.about.headings or (is_headed and len(chosen) == 1):
        return
    doubtful = [i for i in unused if _looks_like_counts(records, i, chosen[0])]
    if doubtful and (layout.bins or len(doubtful) > 1):
        raise InputError(
            f"Column {header.listing(doubtful)} looks like counts of the same bins, though its "
            "heading says otherwise.",
            *choices(header, sorted(chosen + doubtful), chosen),
        )


def _looks_like_counts(records: Records, column: int, chosen: int) -> bool:
    """Whole numbers that do not bear their heading out."""
    layout, header = records.layout, records.layout.header
    role, name = header.role(column), header.name(column)
    if role not in ("percent", "cumulative", "statistic", "mass") or is_only(name, role):
        return False
    first_table = np.arange(*records.starts[:2])
    first_table = first_table[records.entry[first_table] < records.bins]
    spans = [records.entries[k].meaning for k in records.entry[first_table]]
    rows = layout.rows[records.origin[first_table] // len(layout.counts)]
    if not layout.bins:  # then the column is one bin's, by its heading
        spans = [*map(layout.request.meanings.either, header.paths[column])]
        spans, rows = [x for x in spans if isinstance(x, Span)][-1:], layout.rows[:50]
    x, counts = (layout.request.grid.columns[i].numbers()[rows] for i in (column, chosen))
    if not spans or not ((x >= 0) & (x % 1 == 0)).all() or (len(x) > 1 and not np.ptp(x)):
        return False
    low, high = np.array([span[:2] for span in spans if isinstance(span, Span)]).T
    borne_out = {
        "percent": x.max() <= 100,
        "cumulative": not layout.bins or len({*np.sign(np.diff(x))} - {0}) < 2,
        "statistic": ((low <= x) & (x <= high + 1)).all() or np.allclose(x, high - low, atol=1),
        "mass": x.sum() > 20 * np.nansum(counts),
    }
    return not borne_out[role]
