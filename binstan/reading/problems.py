"""Messages about bins and cells that cannot be read: the place, the cause and the remedy."""

from collections.abc import Sequence

import numpy as np

from binstan.common.errors import InputError, OverlapError, Remedy
from binstan.common.spelling import option
from binstan.reading.grid import is_gap
from binstan.reading.labels.meanings import undo_date
from binstan.reading.words import BLANKS, FORMULA_ERROR, NO_NUMBER
from binstan.tables.numbers import Floats, plain
from binstan.tables.spans import Span

LONGEST_QUOTED = 80
RESPONDENTS = Remedy({"count": "none"}, "if each row is one respondent")
RUNNING_TOTALS = Remedy({"cumulative": True}, "if the counts are running totals")


def shorten(items: Sequence[str], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def cell_hint() -> str:
    return f"You can say what a cell should hold, as in {option('cell', 'B7=VALUE')}."


def quoted(text: str) -> str:
    return repr(text if len(text) <= LONGEST_QUOTED else f"{text[:LONGEST_QUOTED]}...")


def overlap(labels: Sequence[str], rows: Sequence[int], low: Floats, high: Floats) -> OverlapError:
    """Name the first row, in the file's order, that overlaps an earlier one, and the remedy."""
    same = (low[:, None] == low) & (high[:, None] == high)
    clash = np.tril(same | ((low[:, None] < high) & (low < high[:, None])), -1)
    if not clash.any():
        return OverlapError(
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
    if same[late, early] and not is_wide and (same.sum(axis=1) > 1).mean() > 0.5:
        hint = f"If they belong to different tables, name the keys with {option('by')}."
        return OverlapError(f"{pair} overlap.", RESPONDENTS, hint=hint)
    remedies, hint = [], ""
    if labels[early].endswith("-") and labels[late].endswith("-"):
        remedies = [Remedy({"edges": "lower"}, "if each bin ends where the next starts")]
    elif covered and not clash[parts][:, parts].any() and parts.sum() > 1 and (~parts).sum() <= 12:
        subtotals = list(dict.fromkeys(labels[i] for i in np.flatnonzero(~parts).tolist()))
        remedies = [Remedy({"ignore": subtotals}, "to leave out the subtotals")]
    elif whole and not is_wide and late > 1 and len({*low}) > 1 < len({*high}):
        before = {"rows": f"{rows[0]}-{rows[late - 1]}"}
        remedies = [Remedy(before, "to read the rows before, which cover every value")]
    elif (shares_start := len(set(low[high < np.inf])) == 1) or len(set(high[low > -np.inf])) == 1:
        ends = {"edges": "upper" if shares_start else "lower"}
        remedies = [RUNNING_TOTALS, Remedy(ends, "if each bin only reaches to the next")]
    else:
        hint = (
            f"Choose bins that do not with {option('bins' if is_wide else 'rows')}, or leave "
            f"labels out with {option('ignore')}."
        )
    return OverlapError(f"{pair} overlap.", *remedies, hint=hint)


def no_counts(columns: str, what: str, *remedies: Remedy) -> InputError:
    """Return the error of columns that hold something else, with the ways to use them anyway."""
    return InputError(
        f"Column {columns} seems to hold {what}, not counts.",
        *(x._replace(when="if they are counts") for x in remedies),
        RESPONDENTS,
    )


def unreadable_count(what: str, text: str, value: float) -> InputError:
    if not np.isnan(value):
        fault = "negative" if value < 0 else "too large, as the limit is 1e15"
        return InputError(f"the {what} {text} is {fault}.", hint=cell_hint())
    if not is_gap(text):
        return InputError(f"the {what} {quoted(text)} is not a number.", hint=cell_hint())
    found = "blank or missing" if text.lower() in BLANKS else "suppressed"
    return InputError(
        f"the {what} is {found}{f' ({text!r})' if text else ''}.",
        Remedy({"blanks": "zero"}, "if such cells mean zero"),
        hint=cell_hint(),
    )


def unknown_labels(labels: Sequence[str], bins: str) -> InputError:
    """`bins` is the run of columns that holds the bins of a wide file, if these lie outside it."""
    first = labels[0]
    if FORMULA_ERROR.fullmatch(first) or NO_NUMBER.fullmatch(first) or first == "#N/A":
        return InputError(f"{first!r} stands where a bin or its bound should.", hint=cell_hint())
    more = f" Likewise {shorten([quoted(label) for label in labels[1:]])}." if labels[1:] else ""
    remedies = [Remedy({"bins": bins}, "to read only the columns of bins")] * bool(bins)
    leaving = "to leave them out" if labels[1:] else "to leave it out"
    remedies += [Remedy({"ignore": [*labels] if labels[1:] else first}, leaving)]
    example = option("label", f"{first[:LONGEST_QUOTED]}=2-50")
    hint = f"If it is a bin, say what it means, as in {example}."
    if any(map(str.isdigit, first)):  # Then to leave it out is no advice, but may be right.
        hint += f" If it is none, name it in {option('ignore')}."
    return InputError(
        f"the label {quoted(first)} holds counts but is not a bin that can be read.{more}",
        *remedies[:: -1 if len(labels) == 1 else 1],
        hint=hint,
    )


def dates(labels: Sequence[str]) -> InputError:
    return InputError(
        "a spreadsheet seems to have turned ranges into dates: "
        f"{shorten([repr(label) for label in labels])}.",
        Remedy({"label": [f"{x}={undo_date(x)}" for x in labels[:12]]}, "to map them back"),
        hint=f"{option('label')} can give each any other meaning.",
    )


def hole(label: str, following: str, a: Span, b: Span, exact: bool) -> InputError:
    remedies = [Remedy({"blanks": "zero"}, "if nobody fell there")]
    if exact or a.single or b.single:
        starts = Remedy({"edges": "lower"}, "if each single number starts a bin")
        ends = Remedy({"edges": "upper"}, "if each single number ends a bin")
        is_at_most = a.low == -np.inf and not a.high_out  # as the first of a row of dilutions is
        remedies[:0] = [ends, starts] if is_at_most else [starts, ends]
    if b.low_out and b.high == np.inf and not a.single:
        remedies[:0] = [Remedy({"label": f"{following}={plain(b.low)}+"}, "if that is meant")]
    return InputError(f"there is a hole between {label!r} and {following!r}.", *remedies)
