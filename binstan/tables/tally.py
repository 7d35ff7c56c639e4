"""One table's counts, checked: what is left out, whether the rest adds up, and its sample size."""

from typing import Any

import numpy as np

from binstan.errors import InputError
from binstan.tables import checks, problems, sizes
from binstan.tables.headers import says, shorten
from binstan.tables.numbers import Floats, show
from binstan.tables.options import flag
from binstan.tables.records import Records
from binstan.tables.table import LeftOut

REASONS = {
    "total": "a total",
    "statistic": "a statistic, not a count",
    "non-answer": "a non-answer",
    "note": "a note",
    "ignored": "named by --ignore",
}


def check_counts(records: Records, part: Any) -> None:
    """Raise for the first of these records whose count is not a number from zero up."""
    counts = records.count[part]
    bad = ~((counts >= 0) & (counts <= checks.MAX_COUNT))
    if bad.any():
        record = (
            min(np.arange(len(records.count))[part][bad], key=records.origin.__getitem__)
            if isinstance(part, np.ndarray)
            else part.start + int(np.argmax(bad))
        )
        problem = problems.unreadable_count(
            records.place(record), records.cell(record), records.count[record]
        )
        raise InputError(
            problem.replace("count", "weight", 1) if records.layout.respondents else problem
        )


def left_out(records: Records, others: Any, found: float) -> list[tuple[str, LeftOut]]:
    """The role and count of each label that is no bin. `found` is the sum of the bins."""
    rows, stuck = [], {}
    indices = np.arange(others.start, others.stop) if isinstance(others, slice) else others
    for entry in np.unique(records.entry[indices]):
        own = indices[records.entry[indices] == entry]
        text, role, _ = records.entries[entry]
        counts = records.count[own]
        if role == "unknown" and len(own) == 1 and counts[0] == found >= 200:
            role = "total"  # Such as "Occupied units paying rent".
        if role not in REASONS and np.nansum(np.abs(counts)) > 0:
            stuck[text] = (role, records.place(own[np.argmin(records.origin[own])], False))
        apart = role in ("total", "statistic") and not records.layout.respondents
        for held in counts if apart else [counts.sum()]:
            reason = REASONS.get(str(role), "no bin, and no count")
            rows.append((str(role), LeftOut(text, None if np.isnan(held) else float(held), reason)))
    dates = {text: place for text, (role, place) in stuck.items() if role == "date"}
    if dates:
        raise InputError(problems.dates(list(dates.values()), list(dates)))
    if stuck:
        raise InputError(problems.unknown_labels([x[1] for x in stuck.values()], list(stuck)))
    return rows


def assess(records: Records, name: str, start: int, split: int, stop: int) -> dict[str, Any]:
    """The fields of a Table other than its bins. The bins' records end at `split`."""
    layout, part = records.layout, slice(start, split)
    counts = records.count[part]
    found = float(counts.sum())
    rows = left_out(records, slice(split, stop), found) if split < stop else []
    if not found > 0:
        raise InputError("The table is empty: it needs at least one bin with a count above zero.")
    strips = np.unique(records.origin[part] % len(layout.strips))
    measure = min(
        (layout.strips[strip].measure for strip in strips),
        key=("percentages", "weights", "counts").index,
    )
    others = sum(row.count or 0 for role, row in rows if role in ("non-answer", "ignored"))
    if (
        measure == "counts"
        and not layout.respondents
        and says(f"{layout.context} {name}", "percent")
    ):
        if sizes.are_shares(found, counts) or sizes.are_shares(found + others, counts):
            measure = "percentages"
    fields: dict[str, Any] = {"left_out": tuple(row for _, row in rows), "measure": measure}
    remarks = [] if layout.respondents else _check_total(rows, counts, fields)
    if fields["measure"] == "percentages" and not (
        sizes.are_shares(found, counts) or sizes.are_shares(found + others, counts)
    ):
        remarks.append(f"The percentages add up to {show(found + others)}, not 100.")
    if (
        fields["measure"] != "percentages"
        and says(layout.context, "thousands")
        and not layout.respondents
    ):
        remarks.append(
            "The file mentions thousands. The counts are used as they stand: give --n if the "
            "sample size is known."
        )
    if records.zeroed is not None and records.zeroed[part].any():
        labels = [
            records.entries[entry].text for entry in records.entry[part][records.zeroed[part]]
        ]
        remarks.append(f"Blank or suppressed, and read as zero: {shorten(labels)}.")
    if layout.respondents and measure == "weights":
        fields["n"], fields["deff"] = sizes.kish(counts)
        fields["deff_source"] = "the weights (Kish)"
    elif records.errors is not None and fields["measure"] != "percentages":
        deff = sizes.design_effect(counts, records.errors[part])
        if deff is None:
            remarks.append("The margins of error hold no usable number, so they are not used.")
        else:
            whole = measure == "counts" and not (counts % 1).any()
            fields |= {"deff": max(deff, 1.0), "deff_source": "the margins of error"}
            fields |= {} if whole else {"n": found}
    return fields | {"remarks": tuple(remarks)}


def _check_total(
    rows: list[tuple[str, LeftOut]], counts: Floats, fields: dict[str, Any]
) -> list[str]:
    """Compare with the file's totals, which may or may not hold the rows left out."""
    totals = [row for role, row in rows if role == "total" and row.count is not None]
    if not totals:
        return []
    found = float(counts.sum())
    missing, ignored = (
        sum(row.count or 0 for x, row in rows if x == role) for role in ("non-answer", "ignored")
    )
    shares = fields["measure"] == "percentages"
    sums = [found, found + missing + ignored, found + missing, found + ignored]
    pairs = [(row.count or 0.0, x) for row in totals for x in sums]
    total, nearest = min(pairs, key=lambda pair: abs(pair[0] - pair[1]))
    if sizes.adds_up(total, nearest, counts, shares):
        return [sizes.total_remark(total, nearest, nearest != found)]
    if any(sizes.are_shares(x, counts) for x in sums) and (
        shares or (counts % 1).any() or total > 1000
    ):
        fields["measure"] = "percentages"
        return [f"The bins are percentages of the file's total of {show(total)}."]
    label = next(row.label for row in totals if (row.count or 0.0) == total)
    raise InputError(
        f"The bins add up to {show(found)}, but the file's {label!r} is {show(total)}: "
        f"{show(abs(total - nearest))} {'are missing' if total > nearest else 'too many'}. Check "
        f"the rows and --count, or give --ignore {label!r} if that is not their total."
    )


def settings(records: Records, start: int, split: int, stop: int) -> dict[str, float]:
    """This table's n, deff, mean and mean_se, where the options name a column or row for them."""
    found = {}
    for name, values in records.settings.items():
        if name == "bin_means":
            continue
        own = values[start:stop]
        totals = [
            i for i in range(split, stop) if records.entries[records.entry[i]].meaning == "total"
        ]
        distinct = np.unique(own[~np.isnan(own)])
        if len(distinct) > 1 and name == "n" and not np.isnan(values[start:split]).any():
            distinct = values[start:split].sum(keepdims=True)  # Each bin has its own n.
        elif len(distinct) > 1 and len(totals) == 1 and not np.isnan(values[totals[0]]):
            distinct = values[totals]
        column = records.request.setting_columns()[name]
        if len(distinct) != 1:
            fault = "differs from row to row" if len(distinct) else "holds no number"
            hint = (
                " For a mean of each bin, use --bin-means."
                if name == "mean" and len(distinct)
                else ""
            )
            raise InputError(
                f"{records.place(start, False)}: {flag(name)} {column} {fault}. Give it one value "
                f"for each table.{hint}"
            )
        found[name] = float(distinct[0])
    return found
