"""Messages about bins and cells that cannot be read: the place, the cause and the remedy."""

from collections.abc import Sequence

import numpy as np

from binstan.common.spelling import option
from binstan.reading.grid import is_gap
from binstan.reading.labels.meanings import undo_date
from binstan.reading.words import BLANKS, FORMULA_ERROR, NO_NUMBER
from binstan.tables.numbers import Floats, plain
from binstan.tables.spans import Span


def shorten(items: Sequence[str], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def say_cell() -> str:
    return f"say what a cell should hold, as in {option('cell', 'B7=VALUE')}"


def overlap_advice(labels: Sequence[str], rows: Sequence[int], low: Floats, high: Floats) -> str:
    """Name the first row, in the file's order, that overlaps an earlier one, and the remedy."""
    same = (low[:, None] == low) & (high[:, None] == high)
    clash = np.tril(same | ((low[:, None] < high) & (low < high[:, None])), -1)
    if not clash.any():
        return (
            f"Some bins overlap or repeat. Choose the rows with {option('rows')}, or the tables "
            f"with {option('by')}."
        )
    late, early = np.argwhere(clash)[0]
    pair = f"Rows {rows[early]} ({labels[early]!r}) and {rows[late]} ({labels[late]!r})"
    if is_wide := rows[early] == rows[late]:
        pair = f"The columns {labels[early]!r} and {labels[late]!r}"
    inside = (low[:, None] <= low) & (high <= high[:, None]) & ~same
    parts = inside.sum(axis=1) == 0
    # A subtotal is as wide as the bins inside it, so nothing is lost without it.
    covered = all(
        low[held].min() <= max(low[i], low[low > -np.inf].min(initial=0))
        and high[held].max() == high[i]
        for i in np.flatnonzero(~parts)
        for held in [inside[i] & parts]
    )
    whole = low[:late].min() == low.min() and high[:late].max() == high.max()
    if labels[early].endswith("-") and labels[late].endswith("-"):
        remedy = f"Give {option('edges', 'lower')} if each bin ends where the next starts"
    elif same[late, early] and not is_wide and (same.sum(axis=1) > 1).mean() > 0.5:
        remedy = (
            f"Give {option('by')} if they belong to different tables, or {option('count', 'none')} "
            "if each row is one respondent"
        )
    elif len(set(low)) == 1 or len(set(high)) == 1:
        remedy = f"Give {option('cumulative', True)} if the counts are running totals"
    elif covered and not clash[parts][:, parts].any() and (~parts).sum() <= 12:
        subtotals = list(dict.fromkeys(labels[i] for i in np.flatnonzero(~parts).tolist()))
        remedy = f"Leave out the subtotals with {option('ignore', subtotals)}"
    elif whole and not is_wide and late > 1:
        remedy = (
            f"The rows before cover every value: {option('rows', f'{rows[0]}-{rows[late - 1]}')} "
            "reads them"
        )
    else:
        remedy = (
            f"Choose bins that do not with {option('bins' if is_wide else 'rows')}, or leave "
            f"labels out with {option('ignore')}"
        )
    return f"{pair} overlap. {remedy}."


def unreadable_count(place: str, what: str, text: str, value: float) -> str:
    if not np.isnan(value):
        fault = "negative" if value < 0 else "too large, as the limit is 1e15"
        return f"{place}: the {what} {text} is {fault}. You can {say_cell()}."
    if not is_gap(text):
        return f"{place}: the {what} {text!r} is not a number. You can {say_cell()}."
    found = "blank or missing" if text.lower() in BLANKS else "suppressed"
    return (
        f"{place}: the {what} is {found}{f' ({text!r})' if text else ''}. Give "
        f"{option('blanks', 'zero')} if such cells mean zero, or {say_cell()}."
    )


def unknown_labels(places: Sequence[str], labels: Sequence[str], bins: str) -> str:
    """`bins` is the run of columns that holds the bins of a wide file, if these lie outside it."""
    first = labels[0]
    if FORMULA_ERROR.fullmatch(first) or NO_NUMBER.fullmatch(first) or first == "#N/A":
        return (
            f"{places[0]}: {first!r} stands where a bin or its bound should. You can {say_cell()}."
        )
    more = f" Likewise {shorten([repr(label) for label in labels[1:]])}." if labels[1:] else ""
    return (
        f"{places[0]}: the label {first!r} holds counts but is not a bin that can be read.{more} "
        f"Leave it out with {option('ignore', first)}, or say what it means, as in "
        f"{option('label', first + '=2-50')}."
        + (bins and f" Give {option('bins', bins)} to read only the columns of bins.")
    )


def dates(places: Sequence[str], labels: Sequence[str]) -> str:
    remedy = option("label", [f"{x}={undo_date(x)}" for x in labels[:12]])
    return (
        f"{places[0]}: a spreadsheet seems to have turned ranges into dates: "
        f"{shorten([repr(label) for label in labels])}. Map them back, most likely with {remedy}."
    )


def hole(label: str, following: str, a: Span, b: Span, exact: bool) -> str:
    remedies = [f"{option('blanks', 'zero')} if nobody fell there"]
    if exact or a.single or b.single:
        ends = f"{option('edges', 'lower')} if each single number starts a bin"
        remedies[:0] = [ends, f"{option('edges', 'upper')} if it ends one"]
    if b.low_out and b.high == np.inf and not a.single:
        remedies[:0] = [f"{option('label', f'{following}={plain(b.low)}+')} if that is meant"]
    return f"there is a hole between {label!r} and {following!r}. Give {', or '.join(remedies)}."
