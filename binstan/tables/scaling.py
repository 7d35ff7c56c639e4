"""A table in other units, or at another year's prices."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.tables.numbers import rounded, show

if TYPE_CHECKING:
    from binstan.tables.table import Table


def scaled(table: Table, factor: float) -> Table:
    """The labels stay as they were published."""
    if factor == 1:
        return table
    if table.looks_discrete and table.first is not None:
        raise InputError(f"{option('scale')} is for measurements, and this table holds counts.")
    changes: dict[str, Any] = {
        name: np.array([rounded(x * factor) for x in values])
        for name in ("lower", "upper", "bin_means")
        if (values := getattr(table, name)) is not None
    }
    changes |= {x: y * factor for x in ("mean", "mean_se") if (y := getattr(table, x)) is not None}
    if table.first is not None and table.last is not None:  # Only "$0" still names a whole number.
        is_zero = np.where((table.first == 0) & (table.last == 0), 0, np.nan)
        changes |= {"first": is_zero, "last": is_zero}
    return dataclasses.replace(
        table,
        **changes,
        known=tuple(figure.scaled(factor) for figure in table.known),
        columns={name: value * factor for name, value in table.columns.items()},
        parts=tuple(scaled(part, factor) for part in table.parts),
        remarks=(*table.remarks, f"The values are the labels' times {show(factor)}."),
    )
