"""A benchmark's figures, and those that docs/benchmarks.md states."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"
SEED_NOISE = 0.04  # of a mean error: other seeds move it by up to this part


class Figure(NamedTuple):
    row: str  # the first cell of its row on the page
    column: str
    value: float
    noise: float
    better: Literal["lower", "higher", "nearer zero"] = "lower"

    def is_worse_than(self, stated: float) -> bool:
        losses = {
            "lower": self.value - stated,
            "higher": stated - self.value,
            "nearer zero": abs(self.value) - abs(stated),
        }
        return not losses[self.better] <= self.noise  # a figure that is NaN is worse too


def error(row: str, column: str, value: float, noise: float = SEED_NOISE) -> Figure:
    """A figure whose noise is a part of it, and the rounding of its last digit."""
    return Figure(row, column, value, noise * value + 0.005)


def coverage(row: str, column: str, is_held: pd.Series) -> Figure:
    """The percentage of intervals that hold the truth. Its noise is one standard error at 90%."""
    return Figure(row, column, 100 * is_held.mean(), 30 / np.sqrt(len(is_held)) + 0.5, "higher")


def relative_errors(row: str, estimates: pd.DataFrame, truths: pd.Series) -> list[Figure]:
    """The RMSE, bias and coverage of some estimates, in percent."""
    found = estimates.set_index("group").reindex(truths.index)
    misses = 100 * (found["estimate"] / truths - 1)
    rmse = np.sqrt((misses**2).mean(skipna=False))
    return [
        error(row, "RMSE", rmse),
        Figure(row, "Bias", misses.mean(), SEED_NOISE * rmse + 0.02, "nearer zero"),
        coverage(row, "Coverage", truths.between(found["lower"], found["upper"])),
    ]


def not_ok(row: str, summary: pd.DataFrame) -> Figure:
    """The number of tables whose status is not `ok`. Its noise is a Poisson count's."""
    count = (summary.drop_duplicates("group")["status"] != "ok").sum()
    return Figure(row, "Not `ok`", count, np.sqrt(max(count, 1)))


def stated(heading: str) -> dict[tuple[str, str], float]:
    """Return the numbers in the tables under one heading of the page, by row and column."""
    section = PAGE.read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    found = {}
    for table in re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE):
        columns, _, *rows = (
            [x.strip() for x in row.split("|")[1:-1]] for row in table.splitlines()
        )
        for row, *cells in rows:
            for column, cell in zip(columns[1:], cells, strict=True):
                if number := re.fullmatch(r"([-+]?[\d.]+)%?", cell.replace("−", "-")):
                    found[row, column] = float(number[1])
    return found


def show(figures: list[Figure]) -> None:
    """Print the figures with a line for each row."""
    for row in dict.fromkeys(figure.row for figure in figures):
        print(f"{row}:", ", ".join(f"{x.column} {x.value:.3g}" for x in figures if x.row == row))
