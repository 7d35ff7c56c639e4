"""One table's counts, checked: what is left out, whether the rest adds up, and its sample size."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from binstan.common.errors import EmptyTableError, InputError, NoCountsError, Remedy
from binstan.common.spelling import option
from binstan.reading import problems
from binstan.reading.assembly import margins
from binstan.reading.assembly.records import Records
from binstan.reading.grid import is_gap, letters
from binstan.reading.labels.headings import COUNT_ROLES, role_in, sample_size_in, says
from binstan.reading.numerals import NUMERAL, cell_number, is_number
from binstan.reading.problems import shorten
from binstan.reading.request import SETTINGS
from binstan.tables import checks, sizes
from binstan.tables.numbers import Flags, Floats, Ints, plain, show, sums
from binstan.tables.spans import Span
from binstan.tables.table import LeftOut, Reason

Others = list[LeftOut]

_REASONS = {
    "total": Reason.TOTAL,
    "statistic": Reason.STATISTIC,
    "non-answer": Reason.NON_ANSWER,
    "note": Reason.NOTE,
    "ignored": Reason.IGNORED,
}


def plain_tables(records: Records) -> Flags:
    """The tables that have nothing to check or note, as in most large files."""
    layout, starts = records.layout, records.starts[:-1]
    sound = (records.entry < records.bins) & _is_count(records.count)
    totals = np.add.reduceat(records.count, starts)
    may_be_shares = (totals < 2) | (np.abs(totals - 100) <= 5)
    extras = records.errors is not None or records.zeroed is not None or bool(records.remarks)
    extras |= any(x.measure != "counts" for x in layout.counts) or says(layout.context, "thousands")
    extras |= says(layout.context, "per")
    may_be_rates = np.array(["per" in name.lower() for name in records.names])  # `assess` decides
    return np.logical_and.reduceat(sound, starts) & ~(may_be_shares | may_be_rates) & (not extras)


def _is_count(values: Floats) -> Flags:
    return (values >= 0) & (values <= checks.MAX_COUNT)


def check_counts(records: Records, part: Ints) -> None:
    """Raise for the first of these records whose count is not a number from zero up."""
    bad = unread = part[~_is_count(records.count[part])]
    if len(bad):
        # By bin and not by row, so that a batch gives the same reason whatever the rows' order.
        bad = bad[records.entry[bad] == records.entry[bad].min()]
        record = min(bad[np.argsort(records.origin[bad])], key=records.cell)
        what = "weight" if records.layout.respondents else "count"
        cell, value = records.cell(record), records.count[record]
        error = problems.unreadable_count(what, cell, value).replace(at=records.place(record))
        if not all(is_gap(records.cell(x)) for x in unread):
            raise error
        if len(unread) == len(part) > 1:
            raise NoCountsError(
                "this and every other count are blank or suppressed, so nothing can be fitted.",
                at=error.at,
            )
        raise NoCountsError(error.cause, *error.remedies, at=error.at, hint=error.hint)


def left_out(records: Records, indices: Ints, found: float) -> Others:
    """The reason and count of each label that is no bin. `found` is the sum of the bins."""
    rows, stuck = [], {}
    indices = indices[np.argsort(records.entry[indices], kind="stable")]
    cuts = np.flatnonzero(np.diff(records.entry[indices])) + 1
    for run in np.split(indices, cuts) if len(indices) else ():
        text, role, _ = records.entries[records.entry[run[0]]]
        counts = records.count[run]
        if role == "unknown" and len(run) == 1 and counts[0] == found >= 200:
            role = "total"  # Such as "Occupied units paying rent".
        if role not in _REASONS and (np.nansum(np.abs(counts)) > 0 or "<" in records.cell(run[0])):
            stuck[text] = (role, records.place(run[np.argmin(records.origin[run])], False))
        apart = role in ("total", "statistic") and not records.layout.respondents
        for held in counts if apart else [counts.sum()]:
            reason = _REASONS.get(str(role), Reason.EMPTY)
            rows.append(LeftOut(text, None if np.isnan(held) else float(held), reason))
    dates = {text: place for text, (role, place) in stuck.items() if role == "date"}
    if dates:
        raise problems.dates(list(dates)).replace(at=next(iter(dates.values())))
    if stuck:
        _, place = next(iter(stuck.values()))
        error = problems.unknown_labels(list(stuck), _run_of_bins(records, stuck))
        if tops := _open_tops(records, stuck):
            error = error.replace(remedies=(Remedy({"label": tops}, "if it is the open top"),))
        raise error.replace(at=place)
    return rows


def _open_tops(records: Records, strays: Collection[str]) -> list[str]:
    """The meaning of each label whose one number is where the bins end, as with pop_90_p."""
    spans = (x.meaning for x in records.entries[: records.bins] if isinstance(x.meaning, Span))
    end = max((span.high for span in spans), default=np.inf)
    found = {x: re.findall(NUMERAL, x) for x in strays}
    starts = {x: cell_number(numbers[0]) for x, numbers in found.items() if len(numbers) == 1}
    return [f"{x}={plain(start)}+" for x, start in starts.items() if 0 <= start - end <= 1]


def _run_of_bins(records: Records, strays: Collection[str]) -> str:
    """A wide file's columns from its first bin to its last, unless a stray is among them."""
    labels = {x.column or 0: x.label for x in records.layout.counts}
    spans = {i: records.request.meanings.either(label) for i, label in labels.items()}
    bins = [i for i, span in spans.items() if isinstance(span, Span)]
    if len(bins) < 3 or all(is_number(labels[i].rstrip("%")) for i in bins):
        return ""  # Bare numbers in headings are bins only if the user says so.
    if any(min(bins) < i < max(bins) for i in labels if labels[i] in strays):
        return ""
    return f"{letters(min(bins))}:{letters(max(bins))}"


def assess(
    records: Records, name: str, part: slice, others: Others
) -> tuple[dict[str, Any], list[str]]:
    """The fields of a Table other than its bins (`part`), and what the check of its total says."""
    layout, counts = records.layout, records.count[part]
    found = float(counts.sum())
    if not found > 0:
        raise EmptyTableError(
            "The table is empty: it needs at least one bin with a count above zero."
        )
    side = layout.counts[records.origin[part.start] % len(layout.counts)]
    fields: dict[str, Any] = {"left_out": tuple(others), "measure": side.measure}
    if layout.respondents:
        return fields | (sizes.kish(counts) if side.measure == "weights" else {}), []

    everyone = found + _held(others, Reason.NON_ANSWER) + _held(others, Reason.IGNORED)
    shares = sizes.are_shares(found, counts) or sizes.are_shares(everyone, counts)
    bases = [x.count or 0 for x in others if says(x.label, "base") or x.label in ("n", "N")]
    stated = _stated_size(records, name, side.column or 0)
    if stated and stated not in (found, everyone) and 95 <= everyone <= 105:
        fields["measure"] = "percentages"
    other_base = bool(bases) and not {found, everyone} & set(bases)
    heading = layout.header.name(side.column or 0)
    # A heading as short as "f" or "fi" is a textbook's, whose samples are often of 100.
    is_named = len(heading if layout.bins else name) > 2
    is_lone_100 = len(records.names) == 1 and is_named and not bases and abs(everyone - 100) <= 1
    are_unlike_counts = role_in(heading) not in COUNT_ROLES and (
        is_lone_100 or records.are_all_shares
    )
    is_said = records.mentions_percent or other_base or says(name, "percent")
    if shares and (is_said or are_unlike_counts):
        fields["measure"] = "percentages"
    if says(f"{name} {layout.context}", "per") and sizes.adds_up(1000, everyone, counts, True):
        fields["measure"] = "weights"
    elif says(name, "per") and not layout.request.options.n:
        raise InputError(
            "its name shows rates, not counts. If they are in proportion to the counts, give "
            f"{option('n')}."
        )
    checked, remarks = _check_total(others, counts, fields, records.are_all_shares), []
    if fields["measure"] == "percentages":
        if stated and not layout.request.options.n:
            fields["n"] = stated * found / everyone
            remarks.append(f"The sample size comes from the file's n of {show(stated)}.")
        if not shares:
            remarks.append(f"The percentages add up to {show(everyone)}, not 100.")
        if records.errors is not None:
            errors, source = records.errors[part], records.margin_source
            population = max((x.count or 0 for x in others if x.reason is Reason.TOTAL), default=0)
            fields |= sizes.from_margins_of_shares(counts, errors, source, population)
    else:
        if says(layout.context, "thousands"):
            remarks.append(
                "The file mentions thousands. The counts are used as they stand: give "
                f"{option('n')} if the sample size is known."
            )
        if records.errors is not None:
            fields |= (
                size := sizes.from_margins(counts, records.errors[part], records.margin_source)
            )
            remarks += [] if size else ["The margins of error hold no number, so are not used."]
    if records.zeroed is not None and records.zeroed[part].any():
        labels = [records.entries[i].text for i in records.entry[part][records.zeroed[part]]]
        remarks.append(f"Blank or suppressed, and read as zero: {shorten(labels)}.")
    remarks += [records.remarks[name]] if name in records.remarks else []
    return fields | {"remarks": tuple(remarks)}, checked


def _stated_size(records: Records, name: str, column: int) -> float:
    """The n in a table's heading or key; or, for a file's only table, in its title or notes."""
    layout = records.layout
    key = name if "(" in name else ""  # A bare n=100 may be the size of a benchmark's input.
    own = sample_size_in(f"{layout.header.name(column)} {key}")
    if own or len(records.names) > 1:
        return own
    return sample_size_in(f"{layout.variable} {layout.notes()}")


def standard_errors(
    records: Records, bins: slice, stop: int, slots: Ints, size: int
) -> dict[str, Any]:
    """Of each bin's count and of their total, whose own margin is used where the file has one."""
    if records.errors is None or np.isnan(records.errors[bins]).all():
        return {}
    errors, found = np.sqrt(sums(slots, records.errors[bins] ** 2, size)), records.count[bins].sum()
    total_se = np.sqrt(np.nansum(errors**2))
    for i in range(bins.stop, stop):
        if records.entries[records.entry[i]].meaning == "total" and records.count[i] > 0.5 * found:
            # A total that is controlled to a census has a code in place of its margin.
            total_se = np.nan_to_num(records.errors[i]) * min(found / records.count[i], 1)
    return {"errors": errors, "total_se": float(total_se)}


def _held(others: Others, reason: Reason) -> float:
    return sum(row.count or 0 for row in others if row.reason is reason)


def _check_total(
    rows: Others, counts: Floats, fields: dict[str, Any], are_all_shares: bool
) -> list[str]:
    """Compare with the file's totals, which may or may not hold the rows left out."""
    totals = [row for row in rows if row.reason is Reason.TOTAL and row.count is not None]
    if not totals:
        return []
    found = float(counts.sum())
    missing, ignored = _held(rows, Reason.NON_ANSWER), _held(rows, Reason.IGNORED)
    shares = fields["measure"] == "percentages"
    candidates = [found, found + missing + ignored, found + missing, found + ignored]
    pairs = [(row.count or 0.0, x) for row in totals for x in candidates]
    total, nearest = min(pairs, key=lambda pair: abs(pair[0] - pair[1]))
    if sizes.adds_up(total, nearest, counts, shares):
        return [sizes.total_remark(total, nearest, nearest != found)]
    if any(sizes.are_shares(x, counts) for x in candidates) and (
        shares or are_all_shares or (counts % 1).any() or total > 1000
    ):
        fields["measure"] = "percentages"
        return [f"The bins are percentages of the file's total of {show(total)}."]
    label = next(row.label for row in totals if (row.count or 0.0) == total)
    raise InputError(
        f"The bins add up to {show(found)}, but the file's {label!r} is {show(total)}: "
        f"{show(abs(total - nearest))} {'are missing' if total > nearest else 'too many'}.",
        Remedy({"ignore": label}, "if that is not their total"),
        hint=f"Check the rows and {option('count')}.",
    )


def settings(records: Records, start: int, split: int, stop: int) -> dict[str, float]:
    """This table's n, deff, mean and mean_se, where the options name a column or row for them."""
    found = {}
    for name, values in records.settings.items():
        if name == "bin_means" or name not in SETTINGS:
            continue
        of_table = values[start:stop]
        totals = [
            i for i in range(split, stop) if records.entries[records.entry[i]].meaning == "total"
        ]
        distinct = np.unique(of_table[~np.isnan(of_table)])
        if len(distinct) > 1 and name == "n" and not np.isnan(values[start:split]).any():
            distinct = values[start:split].sum(keepdims=True)  # Each bin has its own n.
        elif len(distinct) > 1 and len(totals) == 1 and not np.isnan(values[totals[0]]):
            distinct = values[totals]
        column = records.request.setting_columns()[name]
        if not len(distinct) and name.startswith("mean") and not np.isnan(values).all():
            continue  # Blank for this table alone.
        if len(distinct) != 1:
            fault = "differs from row to row" if len(distinct) else "holds no number"
            hint = f" For a mean of each bin, use {option('bin_means')}." * (
                name == "mean" and len(distinct) > 1
            )
            raise InputError(
                f"{option(name, column)} {fault}. Give it one value for each table.{hint}",
                at=records.place(start, False),
            )
        found[name] = float(distinct[0])
    if "mean_se" in found:  # The column or row may hold a margin of error.
        layout, mean = records.layout, found.get("mean", given_numbers(records).get("mean", 0))
        columns = records.sources["mean_se"]
        index = columns[records.origin[start] % len(columns)] if columns else None
        heading = (
            str(records.request.options.mean_se) if index is None else layout.header.meaning(index)
        )
        error = margins.standard_errors(layout, heading, index, np.array(found["mean_se"]), mean)
        found["mean_se"] = float(error)
    return found


def given_numbers(records: Records) -> dict[str, float]:
    """The settings that the options give as numbers."""
    options = records.request.options
    given = {x: getattr(options, x) for x in SETTINGS if x not in records.settings}
    given |= {
        k: cell_number(x, options.decimal or ".") for k, x in given.items() if isinstance(x, str)
    }
    return {name: checks.setting(name, x) for name, x in given.items() if x is not None}
