"""wide.csv: a row for each area, to join to a map."""

from pathlib import Path

import pandas as pd

from binstan.common.text import as_csv, plain_text

NUMBERS = ["estimate", "lower", "upper"]


def widened(rows: pd.DataFrame) -> pd.DataFrame:
    """From a summary's rows with their tables' names. A table that failed keeps its row."""
    keys = [name for name in ("group", "dataset", "model") if name in rows]
    areas = rows.drop_duplicates(keys).set_index(keys)[["name", "status"]]
    found = rows[rows["quantity"] != ""].drop_duplicates([*keys, "quantity"])
    numbers = found.pivot(index=keys, columns="quantity", values=NUMBERS).reindex(areas.index)
    order = [(number, name) for name in found["quantity"].unique() for number in NUMBERS]
    numbers = numbers[order].set_axis([f"{name}_{number}" for number, name in order], axis=1)
    return pd.concat([areas, numbers], axis=1).reset_index().rename(columns={"group": "key"})


def write_wide(blocks: list[pd.DataFrame], path: Path) -> None:
    """Tables may differ in their quantities, so the columns are known only at the end."""
    columns = list(dict.fromkeys(name for block in blocks for name in block))
    with path.open("wb") as file:
        for number, block in enumerate(blocks):
            frame = block.reindex(columns=columns)
            file.write(as_csv(frame, header=not number).encode())


def with_names(summary: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """With a column `name`, if the batch's areas have names beside their keys."""
    if not (path := folder / "wide.csv").exists():  # format 1 has none
        return summary
    areas = pd.read_csv(path, usecols=["key", "name"], dtype=str, keep_default_na=False)
    areas = areas.map(plain_text)
    names = areas.query("name != ''").drop_duplicates("key").set_index("key")["name"]
    return summary.assign(name=summary["group"].map(names)) if len(names) else summary
