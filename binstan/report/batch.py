"""The report of a batch. Its rows travel as JSON, and the browser draws a page at a time."""

import math
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from binstan.common.arrays import Array
from binstan.report.pages import destination, publish, render
from binstan.results.result import STATUSES
from binstan.results.wording import has_units, spoken

KEYS = ("dataset", "model", "name", "group")
MOST_QUANTITIES = 12


def write_batch(
    summary: pd.DataFrame, manifest: Mapping[str, Any], path: str | PathLike[str]
) -> Path:
    """`summary` has the rows of a batch's summary.csv, and may have a column `name`."""
    path = destination(path)
    keys = [name for name in KEYS if name in summary]
    texts = summary.reindex(columns=[*keys, "status", "method", "message", "quantity"])
    texts = texts.astype(object).fillna("").astype(str).reset_index(drop=True)
    row = texts.groupby(keys, sort=False).ngroup().to_numpy()
    tables = texts.iloc[np.unique(row, return_index=True)[1]]
    tables = tables.assign(message=_messages(texts["message"], row, len(tables)))
    names = _quantities(texts["quantity"])
    quantities = [
        _numbers(name, summary[chosen], row[chosen], len(tables))
        for name in names[:MOST_QUANTITIES]
        for chosen in [(texts["quantity"] == name).to_numpy()]
    ]
    columns = {name: _coded(tables[name]) for name in [*keys, "status", "method", "message"]}
    is_change = manifest.get("kind") == "changes"
    for x in quantities if is_change else ():
        words = spoken(name := x["name"].removesuffix("_ratio"))
        x["words"] = f"change in the {words}" if name == x["name"] else f"ratio of the {words}"
    # A regression is one result, though each of its groups has a row.
    counts = manifest.get("counts") or tables["status"].value_counts().to_dict()
    page = render(
        "batch.html",
        data={"keys": keys, "texts": columns, "quantities": quantities, "statuses": [*STATUSES]},
        size=sum(counts.values()),
        counts={status: counts[status] for status in STATUSES if status in counts},
        left_out=names[MOST_QUANTITIES:],
        level=f"{manifest.get('prob', 0.95) * 100:g}%",
        manifest=manifest,
        is_change=is_change,
        rows_file="changes.csv" if is_change else "summary.csv",
    )
    return publish(page, path)


def _quantities(column: pd.Series) -> list[str]:
    """Answers before parameters."""
    names = [name for name in column.unique() if name]
    return sorted(
        names, key=lambda name: spoken(x := name.removesuffix("_ratio")) == x and not has_units(x)
    )


def _messages(messages: pd.Series, places: Array, size: int) -> list[str]:
    """For each table, what any of its rows says, each sentence once."""
    joined = [""] * size
    for place, message in zip(places.tolist(), messages, strict=True):
        if message not in joined[place]:
            new = [x for x in re.split(r"(?<=\.) ", message) if x not in joined[place]]
            joined[place] = " ".join([joined[place], *new]).strip()
    return joined


def _coded(column: pd.Series) -> dict[str, list[Any]]:
    codes, values = pd.factorize(column)
    return {"values": values.tolist(), "codes": codes.tolist()}


def _numbers(name: str, rows: pd.DataFrame, places: Array, size: int) -> dict[str, Any]:
    values = np.full((size, 4), np.nan)
    values[places] = rows[["estimate", "lower", "upper", "sd"]].to_numpy(float)
    estimate, lower, upper = ([_short(x) for x in column] for column in values.T[:3].tolist())
    return {
        "name": name,
        "words": spoken(name),
        "estimate": estimate,
        "lower": lower,
        "upper": upper,
        "infinite": np.flatnonzero(np.isinf(values[:, 3])).tolist(),  # in some draws
    }


def _short(value: float) -> float | str:
    """JSON has no infinity or NaN; JavaScript's `Number` reads these words."""
    if math.isfinite(value):
        return float(f"{value:.8g}")
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
