"""Cells that come as values rather than text: rows, a DataFrame or a Series, as a Grid."""

from __future__ import annotations

import datetime
import re
from collections.abc import Collection
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from binstan.common.deferred import pd
from binstan.common.errors import InputError
from binstan.reading.grid import Column, Grid, limit_shape
from binstan.reading.labels.grammar import parse_label
from binstan.reading.numerals import typed


def from_rows(rows: list[list[Any]], separator: str = "") -> Grid:
    limit_shape(len(rows), max(map(len, rows), default=0))
    columns = zip_longest(*rows, fillvalue="")
    return Grid([_column((), pd.Series(cells, dtype=object)) for cells in columns], separator)


def frame_of_series(series: pd.Series) -> pd.DataFrame:
    """Counts by label, as from value_counts(), or else one value a respondent."""
    index = series.index
    labels = () if pd.api.types.is_numeric_dtype(index) else map(cell_text, index[:50])
    by_label = (series.name is None and any(index.names)) or any(map(parse_label, labels))
    if series.name in ("count", "proportion") or (
        pd.api.types.is_numeric_dtype(series) and by_label
    ):
        named = series.rename_axis([name or "bin" for name in index.names])
        return named.to_frame(series.name or "count")
    may_be_tally = series.name is None and pd.api.types.is_integer_dtype(series) and len(index) < 50
    if may_be_tally and not index.equals(pd.RangeIndex(len(index))):
        raise InputError(
            "The Series could hold counts by value, or raw values. Call .rename('count') on it "
            "for the first, or .reset_index(drop=True) for the second."
        )
    return pd.DataFrame({series.name or "value": series.array})


def from_frame(frame: pd.DataFrame, undeclared: Collection[str] = ()) -> Grid:
    """The categories of the `undeclared` columns are only a way to store them."""
    limit_shape(*frame.shape)
    depth = frame.columns.nlevels
    unnamed = isinstance(frame.columns, pd.RangeIndex)
    columns = [
        _column(("",) if unnamed else name if depth > 1 else (name,), cells)
        for name, cells in frame.items()
    ]
    columns = [
        replace(x, declared=()) if name in undeclared else x
        for name, x in zip(frame, columns, strict=True)
    ]
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        columns[:0] = [_column((*[""] * (depth - 1), x.name), x.to_series()) for x in levels]
    return Grid(columns, names=depth)


def _column(heading: tuple[Any, ...], cells: pd.Series) -> Column:
    try:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    except TypeError:  # Cells that hold lists.
        codes, distinct = pd.factorize(cells.map(str))
    names = [re.sub(r"^Unnamed: \d.*", "", cell_text(name)) for name in heading]
    categories = cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else ()
    return Column.of(
        np.concatenate([np.arange(len(names)), codes + len(names)]),
        [*names, *map(cell_text, distinct)],
        tuple(" ".join(cell_text(category).split()) for category in categories),
    )


def cell_text(value: Any) -> str:
    """A value as the text that a file would have for it."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        return typed(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, pd.Interval):
        ends = f"{cell_text(value.left)}, {cell_text(value.right)}"
        return f"{'[' if value.closed_left else '('}{ends}{']' if value.closed_right else ')'}"
    if isinstance(value, datetime.date):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
