"""Wide tables: bins across the header, and one table a row."""

import logging
import re

import numpy as np

from binstan.common.errors import InputError, Remedy
from binstan.common.spelling import option
from binstan.reading.grid import Column, Heading, combine, some_of
from binstan.reading.labels.headings import (
    is_amount,
    is_measure,
    is_only,
    role_in,
    says,
    without_level,
)
from binstan.reading.labels.meanings import WITH_KIND, Meanings, role_of
from binstan.reading.layout import keys
from binstan.reading.layout.headers import Header, Path, table_names
from binstan.reading.layout.roles import CountColumn, Layout, Margin, measure_of
from binstan.reading.numerals import is_padded
from binstan.reading.problems import no_counts, shorten
from binstan.reading.request import Request
from binstan.tables.numbers import Ints
from binstan.tables.spans import Span

_SUFFIX = re.compile(
    r"(.*?[^ _])[ _]+\(?((?:moe|margin of error|r?se)[ _(]*(?:\d\d)? ?%?|estimate|count|n|pct|"
    r"percent|(?<=\()%)\)?",
    re.I,
)
_PERCENT_OF = re.compile(r"^(?:%|percent)|(?:%\)?|percent)$", re.I)
_SEX = re.compile(r"(?:fe)?males?:?|(?:wo)?men:?|boys|girls", re.I)


def across(request: Request, label_row: int, only: list[int]) -> Layout:
    grid, options, meanings = request[:3]
    if options.weights is not None:
        raise InputError(
            f"{option('weights')} is for one row a respondent, but here the bins run across."
        )
    cells = grid.row(label_row)
    bins = only or [i for i, cell in enumerate(cells) if isinstance(meanings.either(cell), Span)]
    if not bins:
        raise InputError(f"Row {grid.number(label_row)} has no bin labels. Check {option('bins')}.")
    header, rows = _header_and_rows(request, label_row, bins)
    known, in_percent = grid.about.headings, _is_binned_in_percent(request, header, bins, rows)
    headings = [
        known.get(i) or _take_apart(path, meanings, in_percent)
        for i, path in enumerate(header.paths)
    ]
    by = header.find("by", request.value("by"))
    by += [i for name in request.covariates for i in header.named(name)[:1]]
    by += [] if options.by else [i for i in header.known_keys() if i not in by]
    settings = header.mentioned(request.setting_columns().values())
    figures = header.mentioned(x for key, x in request.setting_columns().items() if " " in key)
    constants = header.mentioned(request.constants)
    text: list[int] = []
    ids: list[int] = []
    counts: list[int] = []
    for index, column in enumerate(grid.columns):
        sampled = column.take(some_of(rows))
        total = role_of(headings[index].label) == "total" and index not in figures
        if (
            index in by
            or (index in settings and not total)
            or (index in known and index not in bins)
        ):
            continue
        is_text = sampled.numeric.sum() <= (~sampled.gap).sum() / 2
        if index in constants:
            ids.append(index)
        elif index in bins or (
            headings[index].is_bin and not only and (not is_text or sampled.gap.all())
        ):
            counts.append(index)
        elif is_text:
            text += [index] if sampled.filled.any() else []
        elif (index > bins[0] and is_only(header.name(index), "key")) or (
            index < bins[0]
            and not total
            and (
                _is_id(header, index, sampled, not (text or ids or by))
                or _holds_a_range(sampled, meanings)
            )
        ):
            ids.append(index)
        elif not only or total:
            counts.append(index)
    wanted = header.find("count", request.value("count"))
    counted = _count_columns(request, headings, counts, rows, wanted)
    if wanted:
        counted = [x for x in counted if x.column in wanted]
    elif not (options.bins or known):
        _require_no_rates(header, [x.column or 0 for x in counted if x.column in bins], meanings)
    columns = _keys(request, rows, by, text, ids, len({x.table for x in counted}) > 1)
    adds_stems = request.adds and not request.value("count") and _are_parts(request, counted, rows)
    sides = [*dict.fromkeys(x.table for x in counted)]
    is_idle = request.adds and by == header.known_keys() and len(columns) == len(by)
    if is_idle and len(sides) > 1 and not (adds_stems or wanted or options.group):
        raise InputError(
            f"{option('by', options.by)} has no effect: the tables side by side ({shorten(sides)}) "
            f"are not parts of one whole, so they are not added. Leave it out, and choose one with "
            f"{option('group')} or {option('count')}."
        )
    return Layout(
        request, header, rows, counted, [], columns, context=header.title, in_percent=in_percent,
        added_keys=(len(columns) - len(by)) * request.adds, adds_stems=adds_stems,
    )  # fmt: skip


def _require_no_rates(header: Header, bins: list[int], meanings: Meanings) -> None:
    """The column rate_0_14 may hold the rate at those ages, or count the rates from 0 to 14."""
    spans = [meanings.either(header.paths[i][-1]) for i in bins]
    is_of_rates = any(isinstance(x, Span) and x.unit == "%" for x in spans)
    if bins and not is_of_rates and all(says(header.paths[i][-1], "rate") for i in bins):
        raise no_counts(header.listing(bins[:3]), "rates or averages", Remedy({"bins": "across"}))


def _are_parts(request: Request, counted: list[CountColumn], rows: Ints) -> bool:
    """Whether tables side by side are parts of one population, and not two years or two questions.

    They are if they are the sexes, or if some other column is their total.
    """
    stems = {x.table for x in counted}
    if len(stems) < 2 or any(x.measure != "counts" for x in counted):
        return False
    if (
        sum(bool(_SEX.fullmatch(x)) for x in stems)
        == 2
        == sum(role_of(x) != "total" for x in stems)
    ):
        return True
    columns, some = request.grid.columns, rows[:50]
    bins = [x.column or 0 for x in counted if role_of(x.label) != "total"]
    whole = np.nansum([columns[i].numbers()[some] for i in bins], axis=0)
    others = (column for i, column in enumerate(columns) if i not in {x.column for x in counted})
    return any(np.allclose(column.numbers()[some], whole, rtol=1e-3) for column in others)


def _header_and_rows(request: Request, label_row: int, bins: list[int]) -> tuple[Header, Ints]:
    grid = request.grid
    cells = [grid.columns[i] for i in bins]
    number = np.any([column.numeric for column in cells], axis=0)
    filled = np.any([column.filled for column in cells], axis=0)
    heading = sorted({*request.blocks.head, label_row})
    rows = request.blocks.body[request.blocks.body > label_row]
    needed = [i for i in range(bins[0], bins[-1] + 1) if grid.columns[i].numeric[rows].any()]
    header = Header(grid, heading, needed, depth=len(heading) - heading.index(label_row))
    allowed = np.isin(np.arange(grid.height), rows, kind="table")
    repeated = np.all([column.codes == column.codes[label_row] for column in cells], axis=0)
    inside = np.arange(grid.height) < np.flatnonzero(number).max(initial=0)
    named = grid.fill > np.count_nonzero([column.filled & column.gap for column in cells], axis=0)
    named &= np.any([column.filled for column in grid.columns[: bins[0] or None]], axis=0)
    marked = named & filled & np.all([column.gap for column in cells], axis=0)
    data = number | marked | (inside & named & (grid.fill > 1)) | (grid.names > 0)
    if label_row == 0:  # A file with no title above has none inside: such a row is a table.
        data |= inside & named
    rows = np.flatnonzero(allowed & data & ~(repeated & ~cells[-1].numeric))
    for row in np.flatnonzero(allowed & inside & ~repeated & ~number & filled)[:1000]:
        found = [request.meanings.either(column[row]) for column in cells if not column.gap[row]]
        ranges = sum(isinstance(x, Span) and not x.single for x in found)
        if ranges > 1 and row > label_row and (allowed & number)[row:].any():
            raise InputError(
                f"Row {grid.number(row)} starts a table with other bins.",
                Remedy({"rows": f"1-{grid.number(row) - 1}"}, "to read the first table"),
                Remedy({"rows": f"{grid.number(row)}-"}, "to read the next"),
            )
    titles = np.flatnonzero(allowed & inside & (grid.fill == 1) & ~data)
    if len(titles):
        names = shorten([max(grid.row(row)) for row in titles])
        logging.getLogger("binstan").info("Rows with no counts were read as titles: %s", names)
    if not len(rows):
        raise InputError("The table is empty: there are no counts under the bins.")
    return header, rows


def _is_binned_in_percent(request: Request, header: Header, bins: list[int], rows: Ints) -> bool:
    """Whether "10 to 15 percent" is a range of percentages, and not the share of 10 to 15."""
    spans = [request.meanings.either(part) for i in bins for part in header.paths[i]]
    if not all(x.unit == "%" or x.high == 0 for x in spans if isinstance(x, Span)):
        return False
    found = np.nansum([request.grid.columns[i].numbers()[rows[:50]] for i in bins], axis=0).max()
    inside = any(not _PERCENT_OF.search(header.name(i)) for i in bins)
    return inside or not (0.8 <= found <= 1.06 or 80 <= found <= 106)


def _take_apart(path: Path, meanings: Meanings, in_percent: bool) -> Heading:
    parts = list(path)
    if parts and (match := _SUFFIX.fullmatch(parts[-1])) and meanings.either(match[1]) != "unknown":
        parts[-1:] = parts[-1:] if in_percent and match[2].lower() == "percent" else match.groups()
    if parts and (match := WITH_KIND.fullmatch(parts[-1])):
        parts[-1:] = match.groups()
    measure = [part for part in parts if _is_kind(part)]
    rest = [part for part in parts if part not in measure] or measure[-1:] or [""]
    spans = [part for part in rest if isinstance(meanings.either(part), Span)]
    label = (spans or rest)[-1]
    stem = tuple(part for part in rest if part != label and role_of(part) != "total")
    return Heading(stem, label, " ".join(measure), bool(spans))


def _is_kind(part: str) -> bool:
    return is_measure(part) or (is_amount(part) and not any(map(str.isdigit, part)))


def _is_id(header: Header, index: int, column: Column, first: bool) -> bool:
    """Whether numbers to the left of the bins name the row, rather than count anything."""
    name = header.name(index)
    if is_padded(column.texts) or says(name, "key") or not name:
        return True
    one_word = role_of(name) == "unknown" and not role_in(name) and " " not in name
    return first and index == 0 and one_word and len(column.codes) > 1


def _holds_a_range(column: Column, meanings: Meanings) -> bool:
    """As 0, 1, 2, 3+ does: those are the bins of another variable, and no counts."""
    spans = (meanings.either(column[row]) for row in np.flatnonzero(~column.gap & ~column.numeric))
    return any(isinstance(x, Span) and x.high == np.inf for x in spans)


def _count_columns(
    request: Request, headings: list[Heading], columns: list[int], rows: Ints, wanted: list[int]
) -> list[CountColumn]:
    # Means and annotations by bin are headed like the counts, with one more word.
    known = request.grid.about.headings
    columns = [
        i
        for i in columns
        if i in known or i in wanted or not says(" ".join(headings[i].stem), "statistic")
    ]
    stems = list(dict.fromkeys(headings[i].stem for i in columns if headings[i].is_bin))
    if not stems:
        raise InputError(
            f"The columns under the bin labels hold no counts. Choose with {option('bins')}."
        )
    names = dict(zip(stems, table_names(stems), strict=True))
    cells: dict[tuple[Path, str], dict[str, list[int]]] = {}
    for index in columns:
        stem, label, measure, is_bin = headings[index]
        if not is_bin and (*stem, label) in stems:  # "Male:" heads "Male: Under 5 years".
            stem, label = (*stem, label), "Total"
        elif not is_bin and is_measure(label) and role_in(label) == "count":
            label = "Total"
        if len(stems) == 1 and not is_bin and not (stem and stems[0]):
            stem = stems[0]
        role = role_in(measure)
        kind = "margin" if role in ("margin", "error") else "percent" if role == "percent" else ""
        kind = "amount" if is_amount(measure) else kind
        if kind == "margin" and says(without_level(measure), "percent"):
            kind = "percent margin"
        if stem in names:
            cells.setdefault((stem, label), {}).setdefault(kind, []).append(index)
    counted = []
    for (stem, label), found in cells.items():
        # Beside a percentage, a margin in percent is that percentage's.
        is_of_percent = "percent" in found and "" in found
        margins = found.get("margin") or (not is_of_percent and found.get("percent margin"))
        for index in found.get("") or found.get("percent", []):
            texts = request.grid.columns[index].distinct(rows[:300])
            words = " ".join([*stem * (index not in known), headings[index].measure])
            margin = Margin(margins[0], headings[margins[0]].measure) if margins else None
            measure, running = measure_of(words, texts), says(words, "cumulative")
            column = CountColumn(index, names[stem], label, margin, measure, running)
            counted.append(column._replace(amounts=tuple(found.get("amount", ()))))
    return counted


def _keys(
    request: Request, rows: Ints, by: list[int], text: list[int], ids: list[int], stems: bool
) -> list[Column]:
    grid = request.grid
    cells = {i: grid.columns[i].take(rows) for i in (*by, *text, *ids)}
    given = [keys.filled_down(cells[i]) for i in by]
    if request.options.by and not request.adds:
        return given
    base = combine(np.zeros_like(rows), *(column.codes for column in given))
    tiers = [{i: cells[i] for i in tier} for tier in (text, ids)]
    found, left = keys.find_keys(
        tiers, lambda x: keys.repeats(combine(base, x)), len(rows), len(rows)
    )
    if request.adds and left:
        return given or [_row_names(request, rows)]
    if len(rows) == 1 and not (stems or given):
        names = [
            i for i in text + ids if not is_measure(cells[i][0]) or says(cells[i][0], "percent")
        ]
        found = sorted(names, key=lambda i: keys.code_likeness(cells[i]))[:1]
    if left and not (found or text or ids):
        return [*given, _row_names(request, rows)]
    return given + [keys.filled_down(cells[i]) for i in found]


def _row_names(request: Request, rows: Ints) -> Column:
    return Column(np.arange(len(rows)), [f"row {request.grid.number(row)}" for row in rows])
