"""A batch over time: each table alone, under any pooled line."""

import json
import re
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from binstan.common.errors import InputError, did_you_mean
from binstan.common.periods import years_and_areas
from binstan.common.text import plain_text
from binstan.plots.canvas import BLUE, GREY, HEIGHT, figure_legend, finish, heading, panels
from binstan.plots.labels import quantity_label
from binstan.results.wording import spoken
from binstan.tables import Table

MOST_PANELS = 6
TIMES = re.compile(r"years?|period|time|wave|month|quarter|jahr|année|año|anno", re.I)


class NoTimeError(InputError):
    """The batch has no column to plot along."""


def trend(
    folder: str | PathLike[str],
    quantity: str = "median",
    x: str | None = None,
    group: str | None = None,
) -> Figure:
    """From the folder of a batch. `x` is a column of its pool's formula; by default, the year.

    Tables that agree in the formula's other columns share a panel. Without a pool, those do whose
    keys differ only in the year. `group` chooses one of them.
    """
    path = Path(folder).expanduser()
    is_batch = (path / "summary.parquet").is_file()
    manifest = json.loads((path / "manifest.json").read_bytes()) if is_batch else {"parts": []}
    if len(manifest["parts"]) != 1:
        raise InputError(f"{path} is not the folder of a batch with one dataset and one model.")
    summary = pd.read_parquet(path / "summary.parquet")
    return of_summary(summary, path, "", manifest["prob"], quantity, x, group)


def of_summary(
    summary: pd.DataFrame,
    folder: Path,
    prefix: str,
    prob: float,
    quantity: str = "median",
    x: str | None = None,
    group: str | None = None,
) -> Figure:
    if is_pooled := (folder / f"{prefix}pooling.csv").is_file():
        about = pd.read_csv(folder / f"{prefix}pooling.csv", dtype=str, keep_default_na=False)
        about = about.map(plain_text).set_index("key").iloc[:, 2:]
    elif dated := years_and_areas({*summary["group"]} - {"(all tables)"}):
        about = pd.DataFrame.from_dict(dated, orient="index", columns=["year", "area"])
    else:
        raise NoTimeError("The key of each table needs a year, as from a file for each year.")
    x = x or next(filter(TIMES.fullmatch, about), None)
    if x not in about or (times := pd.to_numeric(about.pop(x), errors="coerce")).isna().any():
        raise NoTimeError("Name a column of numbers in the pool's formula to plot along, with x=.")
    rows = summary[summary["quantity"] == quantity].set_index("group")
    if rows.empty:
        hint = did_you_mean(quantity, summary["quantity"].unique())
        raise NoTimeError(f"There is no quantity {quantity!r}.{hint}")
    others = [name for name in about if about[name].nunique() <= len(about) / 2 or not is_pooled]
    series = about[others].agg(" / ".join, axis=1) if others else ""
    rows = rows.join(pd.DataFrame({"x": times, "series": series}), how="inner").sort_values("x")
    tables = _tables(folder, {*rows.drop_duplicates("series").index[:2000]})
    found = {}
    for name, of_series in rows.groupby("series"):
        title = tables[of_series.index[0]].title if of_series.index[0] in tables else ""
        if group in (None, name, title):
            found[title or str(name)] = of_series
    if not found:
        raise InputError(f"There is no group {group!r}.{did_you_mean(str(group), rows['series'])}")
    shown, label = [*found][:MOST_PANELS], quantity_label(quantity, next(iter(tables.values())))
    axes = panels(len(shown), 2, HEIGHT if len(shown) == 1 else 2.6)
    for ax, name in zip(axes, shown, strict=True):
        of_series = found[name]
        if is_pooled:
            ends = of_series["alone_lower"], of_series["alone_upper"]
            ax.vlines(of_series["x"], *ends, color=GREY, linewidth=1)
            [alone] = ax.plot(of_series["x"], of_series["alone"], "o", color=GREY, markersize=4)
        band = ax.fill_between(
            of_series["x"], of_series["lower"], of_series["upper"], color=BLUE, alpha=0.2, lw=0
        )
        [line] = ax.plot(
            of_series["x"], of_series["estimate"], "-" if is_pooled else ".-", color=BLUE
        )
        ax.xaxis.set_major_locator(MaxNLocator(7, integer=not (of_series["x"] % 1).any()))
        ax.xaxis.set_major_formatter(
            FuncFormatter(lambda at, _: f"{at:.10g}")
        )  # years have no comma
        finish(ax, name * (len(shown) > 1), str(x), label, 76 if len(shown) == 1 else 36)
    level = f"{prob * 100:g}% interval"
    legend = {f"{'Pooled' if is_pooled else 'Estimate'}, with its {level}": (band, line)}
    figure_legend(axes[0], legend | ({f"Alone, with its {level}": alone} if is_pooled else {}))
    place = (
        shown[0]
        if len(found) == 1
        else f"{len(shown)} of {len(found):,} groups" * (len(found) > len(shown))
    )
    variable = next(iter(tables.values())).variable
    title = ", ".join(filter(None, [place, variable, f"{spoken(quantity)} by {x}"]))
    return heading(axes[0], title[0].upper() + title[1:])


def _tables(folder: Path, keys: set[str]) -> dict[str, Table]:
    """For their titles, and what they measure."""
    found = pq.read_table(folder / "tables.parquet", filters=[("key", "in", [*keys])]).to_pylist()
    return {x["key"]: Table.from_dict(json.loads(x["table"])) for x in found if not x["error"]}
