"""Checks of the arrays and settings that a Table is made from."""

import math
from typing import Any

import numpy as np

from binstan.common.deferred import pd
from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.tables.numbers import Floats, show

MAX_COUNT = 1e15  # Past this, a float no longer holds every whole number.
OF_ONE_SAMPLE = {"n", "deff", "mean", "mean_se", "bin_means", "known"}


def floats(data: Any, what: str) -> Floats:
    """A fresh one-dimensional array, with NaN for missing values."""
    if np.ndim(data) != 1:
        raise InputError(f"The {what} must be a flat list of numbers.")
    if isinstance(data, np.ndarray) and data.dtype.kind in "iuf":
        return np.ma.filled(data.astype(float), np.nan)
    given = pd.Series(data).reset_index(drop=True)
    result = np.array(pd.to_numeric(given, errors="coerce").astype(float))
    for row in np.flatnonzero(np.isnan(result) & given.notna())[:1]:
        raise InputError(f"Row {row + 1} of the {what} is {given[row]!r}. Give a number.")
    return result


def counts(data: Any) -> Floats:
    result = floats(data, "counts")
    for row in np.flatnonzero(~((result >= 0) & (result <= MAX_COUNT)))[:1]:
        found = "missing" if np.isnan(result[row]) else show(result[row])
        raise InputError(f"The count in row {row + 1} is {found}. Give a number from 0 to 1e15.")
    if not result.any():
        raise InputError("The table is empty: it needs at least one count above zero.")
    return result


def values(data: Any) -> Floats:
    result = floats(data, "values")
    for row in np.flatnonzero(~np.isfinite(result))[:1]:
        raise InputError(
            f"The value in row {row + 1} is missing or infinite. Remove or correct it."
        )
    if not len(result):
        raise InputError("The table is empty: it needs at least one value.")
    return result


def edges(cuts: Floats, bins: int) -> None:
    if len(cuts) != bins + 1:
        raise InputError(
            f"{bins} counts need {bins + 1} edges, not {len(cuts)}. An open end is inf or -inf."
        )
    for row in np.flatnonzero(~(cuts[:-1] < cuts[1:]))[:1]:
        raise InputError(
            f"Bin {row + 1} runs from {show(cuts[row])} to {show(cuts[row + 1])}. "
            "Give the edges in increasing order."
        )


def bounds(lower: Any, upper: Any, bins: int) -> tuple[Floats, Floats]:
    low, high = floats(lower, "lower bounds"), floats(upper, "upper bounds")
    if not len(low) == len(high) == bins:
        raise InputError(
            f"There are {len(low)} lower bounds, {len(high)} upper bounds and {bins} counts. "
            "Give one of each for every bin."
        )
    low[np.isnan(low)], high[np.isnan(high)] = -np.inf, np.inf
    for row in np.flatnonzero((low > high) | (low == np.inf) | (high == -np.inf))[:1]:
        raise InputError(
            f"Row {row + 1} has reversed edges, {show(low[row])} to {show(high[row])}. "
            "Put the lower bound first."
        )
    return low, high


def bin_means(data: Any, bins: int) -> Floats:
    if isinstance(data, str) or np.ndim(data) != 1 or len(data) != bins:
        raise InputError(
            f"{option('bin_means')} needs one number for each of the table's {bins} bins."
        )
    result = floats(data, "bin means")
    if np.isinf(result).any():
        raise InputError(f"{option('bin_means')} must be finite. Leave an unknown mean blank.")
    return result


def setting(name: str, value: Any) -> float:
    """The value of n, deff, scale, mean or mean_se."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(f"{option(name)} must be a number here, not {value!r}.") from None
    allowed, need = {
        "mean": (math.isfinite(number), "a finite number"),
        "mean_se": (0 <= number < math.inf, "zero or more"),
    }.get(name, (0 < number <= MAX_COUNT, "above zero and at most 1e15"))
    if not allowed:
        raise InputError(f"{option(name)} must be {need}, not {show(number)}.")
    return number


def changes(options: dict[str, Any], bins: int) -> dict[str, Any]:
    """The fields that `Table.replace` sets."""
    result: dict[str, Any] = {}
    for name, value in options.items():
        if value is None:
            continue
        if name in ("n", "deff", "mean", "mean_se"):
            result[name] = setting(name, value)
        elif name == "bin_means":
            result[name] = bin_means(value, bins)
        elif name == "columns":
            result[name] = {str(key): float(x) for key, x in value.items()}
        elif name == "closed" and value not in ("left", "right"):
            raise InputError(f"{option('closed')} must be left or right, not {value!r}.")
        elif name in ("closed", "name", "title", "unit", "variable"):
            result[name] = str(value)
        else:
            raise InputError(
                f"{option(name)} does not apply to a table that is already read. These do: "
                f"{option('n')}, {option('deff')}, {option('closed')}, {option('mean')}, "
                f"{option('mean_se')}, {option('bin_means')}, {option('known')}, {option('scale')}."
            )
    return result
