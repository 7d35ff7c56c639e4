"""Messages about bins and cells that cannot be read: the place, the cause and the remedy."""

import shlex
from collections.abc import Sequence

import numpy as np

from binstan.reading.grid import is_gap
from binstan.reading.labels.meanings import undo_date
from binstan.reading.words import BLANKS
from binstan.tables.numbers import Floats


def shorten(items: Sequence[str], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def overlap_advice(labels: Sequence[str], rows: Sequence[int], low: Floats, high: Floats) -> str:
    """Name the first row, in the file's order, that overlaps an earlier one."""
    for late in range(1, len(labels)):
        same = (low[:late] == low[late]) & (high[:late] == high[late])
        crossing = (low[:late] < high[late]) & (low[late] < high[:late])
        for early in np.flatnonzero(same | crossing).tolist():
            if rows[early] == rows[late]:
                return (
                    f"The columns {labels[early]!r} and {labels[late]!r} overlap. Leave a subtotal "
                    "out with --ignore LABEL, or choose the columns with --bins, as in --bins 3-12."
                )
            pair = f"Rows {rows[early]} ({labels[early]!r}) and {rows[late]} ({labels[late]!r})"
            if labels[early].endswith("-") and labels[late].endswith("-"):
                return f"{pair} overlap. Give --edges lower if each bin ends where the next starts."
            if late == 1 and not same[early] and (np.isinf(low).all() or np.isinf(high).all()):
                return (
                    f"{pair} overlap, and the table looks cumulative. Take differences, so that "
                    "each row has one bin and its own count."
                )
            clean = f"{rows[0]}-{rows[late - 1]}"
            other = (
                "--by if they belong to different tables, or --count none if each row is one "
                "respondent"
                if same[early]
                else "or leave a label out with --ignore LABEL"
            )
            return (
                f"{pair} overlap, as subtotals and cumulative rows do. Choose the rows with --rows "
                f"(there is no overlap in {clean}), {other}."
            )
    return "Some bins overlap or repeat. Choose the rows with --rows, or the tables with --by."


def unreadable_count(place: str, what: str, text: str, value: float) -> str:
    if not np.isnan(value):
        fault = "negative" if value < 0 else "too large"
        return f"{place}: the {what} {text} is {fault}. Correct it to a number from 0 to 1e15."
    if not is_gap(text):
        return f"{place}: the {what} {text!r} is not a number. Correct the cell."
    found = "blank or missing" if text.lower() in BLANKS else "suppressed"
    return (
        f"{place}: the {what} is {found}{f' ({text!r})' if text else ''}. Fill it in, or give "
        "--blanks zero if such cells mean zero."
    )


def unknown_labels(places: Sequence[str], labels: Sequence[str]) -> str:
    first = labels[0]
    more = f" Likewise {shorten([repr(label) for label in labels[1:]])}." if labels[1:] else ""
    return (
        f"{places[0]}: the label {first!r} holds counts but is not a bin that can be read.{more} "
        f"Leave it out with --ignore {shlex.quote(first)}, or say what it means, as in "
        f"--label {shlex.quote(first + '=2-50')}."
    )


def dates(places: Sequence[str], labels: Sequence[str]) -> str:
    remedy = " ".join(f"--label {shlex.quote(f'{x}={undo_date(x)}')}" for x in labels[:12])
    return (
        f"{places[0]}: a spreadsheet seems to have turned ranges into dates: "
        f"{shorten([repr(label) for label in labels])}. Map them back, most likely with {remedy}."
    )
