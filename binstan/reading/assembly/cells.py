"""Cells for regression: each combination of covariates and bin, with its count."""

import dataclasses
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from binstan.common.deferred import pd
from binstan.common.errors import InputError, Location, Remedy
from binstan.common.spelling import option
from binstan.reading.assembly import tally
from binstan.reading.assembly.designs import with_design
from binstan.reading.assembly.records import Records
from binstan.reading.assembly.tables import measured, scheme_of
from binstan.reading.grid import MISSING, Column, combine, first_rows, is_gap
from binstan.reading.labels.meanings import role_of
from binstan.reading.layout.keys import filled_down
from binstan.reading.numerals import doubt, is_padded, shown_marks
from binstan.reading.problems import cell_hint, shorten
from binstan.tables import sizes
from binstan.tables.edges import Form
from binstan.tables.integers import literal
from binstan.tables.numbers import Flags, Floats, Ints, sums
from binstan.tables.table import Cells, LeftOut, Reason, Table

_MOST_WAVES = 200


def make_cells(records: Records) -> Cells:
    return placed_cells(records)[0]


def placed_cells(records: Records) -> tuple[Cells, Ints, Ints]:
    """The cells; the origin of each record that they hold; and its row among them."""
    layout, names = records.layout, records.request.covariates
    for name in ("bin_means", "mean", "mean_se"):
        if getattr(records.request.options, name) is not None:
            raise InputError(f"{option(name)} does not apply to a regression.")
    for name in [name for name in records.names if name in records.faults][:1]:
        raise records.faults[name].replace(table=name)
    records, suppressed = _without_suppressed(records)
    is_bin = records.entry < records.bins
    part = np.flatnonzero(is_bin)
    rows = tally.left_out(records, np.flatnonzero(~is_bin), -1)
    rows = [x for x in rows if x.reason not in (Reason.TOTAL, Reason.STATISTIC)]
    tally.check_counts(records, part)
    if not records.count[part].any():
        raise InputError("The table is empty: it needs at least one bin with a count above zero.")
    columns = {name: covariate(records, name, part) for name in names}
    kept, incomplete = _complete(records, columns, part)
    counts, fields = _sample(records, part, kept)
    part, columns = part[kept], {name: column.take(kept) for name, column in columns.items()}
    values = pd.DataFrame(
        {name: _typed(records, name, x, part) for name, x in columns.items()},
        index=range(len(part)),
    )
    bins, labels, unit, form, remarks = _edges(records, part, list(columns.values()))

    # Sorted by covariates and edges, so that the order of the file's rows does not matter.
    ranks = [
        pd.factorize(x, sort=True, use_na_sentinel=False)[0]
        for x in (*(values[name] for name in names), *bins)
    ]
    order = np.lexsort((counts, *ranks[::-1]))
    cell = combine(*(rank[order] for rank in ranks))
    first = order[first_rows(cell)]
    variable, known_unit = measured(layout, "")
    table = Table(
        bins[0][first], bins[1][first], sums(cell, counts[order]), tuple(labels[first]),
        unit=unit or known_unit, variable=variable, closed=records.request.options.closed,
        left_out=(*rows, *incomplete), form=form,
        first=bins[2][first] if len(bins) > 2 else None,
        last=bins[3][first] if len(bins) > 2 else None,
        remarks=(*suppressed, *remarks, *layout.left_out, *fields.pop("remarks", ())), **fields,
    )  # fmt: skip
    if "n" not in fields or table.deff_source:
        table = table.replace(**tally.given_numbers(records))
    origins = records.origin[part[order]]
    table = with_design(table, records.design, origins, cell, counts[order])
    return Cells(values.iloc[first].reset_index(drop=True), table), origins, cell


def _without_suppressed(records: Records) -> tuple[Records, list[str]]:
    """Where missing values are to be dropped, the tables that lack a count; and a remark."""
    lacks = np.isnan(records.count) & (records.entry < records.bins)
    lacks[lacks] = [is_gap(records.cell(k)) for k in np.flatnonzero(lacks).tolist()]
    is_lacking = np.logical_or.reduceat(lacks, records.starts[:-1])
    if records.request.options.missing == "stop" or is_lacking.all() or not is_lacking.any():
        return records, []
    names = shorten([records.names[k] for k in np.flatnonzero(is_lacking)])
    remark = f"Left out, as counts are blank or suppressed: {names}."
    return records.only(np.flatnonzero(~is_lacking)), [remark]


def covariate(records: Records, name: str, part: Ints) -> Column:
    """A covariate's text for each record. Tables side by side are the covariate "group"."""
    layout = records.layout
    row, side = np.divmod(records.origin[part], len(layout.counts))
    found = layout.header.named(name)
    if not found and name == "group" and len({x.table for x in layout.counts}) > 1:
        return Column.of(side, [x.table for x in layout.counts]).take(slice(None))
    if len(found) != 1:
        raise InputError(
            f"There is {'more than one' if found else 'no'} column {name!r}. The columns are "
            f"{layout.header.listing(range(layout.header.width))}."
        )
    if found[0] in layout.outcome:
        raise InputError(f"{name!r} is the outcome, so it cannot be a covariate too. Leave it out.")
    column = records.request.grid.columns[found[0]].take(layout.rows)
    if not (layout.respondents or records.request.grid.names) and layout.bins:
        filled = filled_down(column)
        column = filled if column.filled.mean() <= 0.5 else column
    return column.take(row)


def _complete(
    records: Records, columns: dict[str, Column], part: Ints
) -> tuple[Flags, list[LeftOut]]:
    """Which records have every covariate, and what the others hold."""
    kept, left_out = np.ones(len(part), dtype=bool), []
    for name, column in columns.items():
        lacking = column.where(MISSING.__contains__)
        missing = part[kept & lacking]
        if not len(missing):
            continue
        if records.request.options.missing == "stop":
            rows = records.origin[missing] // len(records.layout.counts)
            first = records.request.grid.number(records.row(missing[rows.argmin()]))
            more = f" ({len(set(rows)):,} rows in all)" if len(set(rows)) > 1 else ""
            raise InputError(
                f"Row {first} has a missing value for {name!r}{more}.",
                Remedy({"missing": "drop"}, "to leave such rows out"),
                hint=cell_hint(),
            )
        left_out.append(
            LeftOut(name, float(records.count[missing].sum()), Reason.MISSING_COVARIATE)
        )
        kept &= ~lacking
    if not records.count[part[kept]].any():
        raise InputError("Every row with a count lacks a covariate. Leave one out of the formula.")
    return kept, left_out


def _typed(records: Records, name: str, column: Column, part: Ints) -> Any:
    """Numbers if every cell is one; but 01001 is a name."""
    if column.declared:
        used = [text for text in column.declared if text in set(column.texts)]
        return pd.Categorical(np.array(column.texts, dtype=object)[column.codes], categories=used)
    padded = is_padded(column.texts)
    if padded or not column.numeric.all():
        if not padded and column.numeric.mean() > 0.9 and len(column.texts) > 10:
            odd = int(np.argmin(column.numeric))
            raise InputError(
                f"Row {records.request.grid.number(records.row(part[odd]))} has {column[odd]!r} "
                f"for {name!r}, which is a number in other rows.",
                hint=cell_hint(),
            )
        return np.array(column.texts, dtype=object)[column.codes]
    shown, doubtful = shown_marks(column.texts)
    mark = records.request.options.decimal or (min(shown) if len(shown) == 1 else "")
    if doubtful and not mark and (records.request.grid.separator == ";" or "." in doubtful):
        raise doubt(doubtful, Location(column=repr(name)))
    numbers = column.numbers(mark or ".")
    whole = not (numbers % 1).any() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if whole else numbers


def _edges(
    records: Records, part: Ints, covariates: list[Column]
) -> tuple[list[Floats], Any, str, Form, tuple[str, ...]]:
    """Each record's bounds and label, from the largest sets of rows whose bins fit together."""
    problem, pooled = None, None
    half_open = records.request.options.closed is not None
    for waves in _waves(records, part, covariates):
        bins = np.full((4, len(part)), np.nan)
        labels = np.empty(len(part), dtype=object)
        order = np.argsort(waves, kind="stable")
        members = np.split(order, np.flatnonzero(np.diff(waves[order])) + 1)
        try:
            schemes = [scheme_of(records, part[wave], fill=True) for wave in members]
        except InputError as error:
            problem = problem or error
            continue
        for wave, (found, _, slots, _) in zip(members, schemes, strict=True):
            whole = found[3:5] if found.first is not None else literal(*found[:2], half_open)
            bins[:, wave] = np.array([found.lower, found.upper, *whole])[:, slots]
            labels[wave] = np.array(found.labels, dtype=object)[slots]
        if len(units := {scheme.unit for scheme in schemes} - {""}) > 1:
            raise InputError(
                f"The bins have different units: {', '.join(sorted(units))}. Unify with "
                f"{option('label')}."
            )
        stated = any(scheme.bins.first is not None for scheme in schemes)
        remarks = tuple(dict.fromkeys(x for scheme in schemes for x in scheme.bins.remarks))
        unit, form = max(units, default=""), max(scheme.bins.form for scheme in schemes)
        result = list(bins if stated else bins[:2]), labels, unit, form, remarks
        if not any((x.bins.lower[1:] < x.bins.upper[:-1]).any() for x in schemes):
            return result
        pooled = pooled or result  # Explicit bounds may overlap, if no column parts them.
    if pooled:
        return pooled
    assert problem is not None
    raise problem


def _waves(records: Records, part: Ints, covariates: list[Column]) -> Iterator[Ints]:
    """Ways to part the records into sets that may each have their own bins, coarsest first."""
    layout = records.layout
    yield np.zeros(len(part), dtype=np.intp)
    row = records.origin[part] // len(layout.counts)
    columns = covariates + [key.take(row) for key in layout.keys]
    if layout.respondents:  # Nobody is counted twice, so any column may be the wave.
        columns += [column.take(layout.rows[row]) for column in records.request.grid.columns]
    for column in sorted(columns, key=lambda column: len(column.texts)):
        # A column that only restates the label, as its code does, is no wave.
        levels = len(column.texts)
        if 1 < levels <= _MOST_WAVES and levels <= combine(column.codes, records.entry[part]).max():
            yield column.codes
    if not layout.respondents:
        yield np.searchsorted(records.starts, part, side="right")


def _sample(records: Records, part: Ints, kept: Flags) -> tuple[Floats, dict[str, Any]]:
    """The counts of the kept records, and the fields that say what sample they stand for."""
    layout, counts = records.layout, records.count[part[kept]]
    if layout.respondents and not records.settings:
        if layout.counts[0].column is None:
            return counts, {}
        return counts, {"measure": "weights", **sizes.kish(counts)}
    for key in [*layout.keys, Column.of([0], [x.table for x in layout.counts])]:
        if len(key.texts) > 1 and (totals := [x for x in key.texts if role_of(x) == "total"]):
            raise InputError(
                f"{totals[0]!r} is a total of other rows, so a regression would count them twice. "
                f"Choose the rest with {option('rows')} or {option('count')}."
            )
    nothing_to_check = np.all(tally.plain_tables(records) | (np.diff(records.starts) == 1))
    only_counts = all(x.measure == "counts" for x in layout.counts) and not records.settings
    if nothing_to_check and only_counts:
        return counts, {}
    tables = list(_each_table(records))
    remarks = tuple(dict.fromkeys(x for table in tables for x in table.remarks))
    if any(row.reason is Reason.TOTAL and row.count for x in tables for row in x.left_out):
        remarks += ("The bins of each group agree with the file's total for it.",)
    measure = max((table.measure for table in tables), key=lambda x: x != "counts")
    given = tally.given_numbers(records)
    from_margins = any(table.deff_source for table in tables)
    shares = measure == "percentages"
    if not (
        records.settings or (shares and "n" in given) or (from_margins and (shares or not given))
    ):
        return counts, {"measure": measure, "remarks": remarks}
    each = [x.replace(**given).sample_counts() if x.counts.any() else x.counts for x in tables]
    scaled = np.concatenate(each)[kept]
    remarks += ("Each group's counts are scaled to its own effective sample size.",)
    return scaled, {"n": float(scaled.sum()), "remarks": remarks}


def _each_table(records: Records) -> Iterator[Table]:
    """Each group's counts and sample size, without edges."""
    for name, (start, stop) in zip(records.names, pairwise(records.starts), strict=True):
        split = start + int((records.entry[start:stop] < records.bins).sum())
        counts = records.count[start:split]
        table = Table(counts, counts, counts, (), name)
        try:
            if counts.any():
                others = tally.left_out(records, np.arange(split, stop), float(counts.sum()))
                fields, _ = tally.assess(records, name, slice(start, split), others)
                table = dataclasses.replace(table, **fields)
                table = table.replace(**tally.settings(records, start, split, stop))
        except InputError as error:
            raise error.replace(table=name) from None
        yield table
