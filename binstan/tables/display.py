"""A Table as text and as HTML."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

import numpy as np

from binstan.common.spelling import option
from binstan.tables.numbers import show

if TYPE_CHECKING:
    from binstan.tables.table import Table

MAX_ROWS = 200


def headline(table: Table) -> str:
    what = "values" if (table.lower == table.upper).all() else "bins"
    about = ", ".join(filter(None, [table.variable, table.unit]))
    text = f"{len(table.counts):,} {what}, total {show(table.counts.sum())}"
    name = f"{table.name} ({table.title})" if table.title not in ("", table.name) else table.name
    return _printable((f"{name}: " if name else "") + text + (about and f" ({about})"))


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _rows(table: Table) -> list[list[str]]:
    """The header, then a row for each bin."""
    numbers = {"lower": table.lower, "upper": table.upper, "count": table.counts}
    if table.bin_means is not None:
        numbers["mean"] = table.bin_means
    columns = {"label": [_printable(label) for label in table.labels[:MAX_ROWS]]}
    for name, values in numbers.items():
        columns[name] = ["" if np.isnan(value) else show(value) for value in values[:MAX_ROWS]]
    if table.looks_discrete:
        first, last = (ends[:MAX_ROWS] for ends in table.integer_bounds())
        columns["as counts"] = list(map(_whole_numbers, np.maximum(first, 0), last))
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _whole_numbers(first: float, last: float) -> str:
    if first == last:
        return show(first)
    return f"{show(first)} or more" if last == np.inf else f"{show(first)} to {show(last)}"


def _footnotes(table: Table) -> list[str]:
    lines = []
    if len(table.counts) > MAX_ROWS:
        lines.append(
            f"... and {len(table.counts) - MAX_ROWS:,} more; {option('format', 'csv')} lists all."
        )
    for label, count, reason in table.left_out:
        held = "" if count is None else f" ({show(count)})"
        lines.append(f"Left out: {label or '(blank)'}{held}: {reason}.")
    if table.mean is not None:
        error = "" if table.mean_se is None else f", standard error {show(table.mean_se)}"
        lines.append(f"Known mean: {show(table.mean)}{error}.")
    if table.known:
        lines.append(f"Known: {'; '.join(map(str, table.known))}.")
    return [_printable(line) for line in (*lines, *table.notes)]


def as_text(table: Table) -> str:
    rows = _rows(table)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(["", label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for label, *cells in rows
    ]
    return "\n".join([headline(table), *lines, *_footnotes(table)])


def as_html(table: Table) -> str:
    rows = "".join(
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for number, row in enumerate(_rows(table))
        for tag in ["td" if number else "th"]
    )
    notes = "".join(f"<p>{escape(line)}</p>" for line in _footnotes(table))
    # The class stops notebooks from setting the text between two dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<table><caption>{escape(headline(table))}</caption>{rows}</table>{notes}</div>"
    )
