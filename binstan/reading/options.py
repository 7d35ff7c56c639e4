"""The options that say how to read a file. The command line and batch files are built from them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from binstan.common.deferred import pd
from binstan.common.options import assignments

Columns = str | int | list[str | int] | None
NumberOrColumn = float | str | None
Meaning = str | float | list[float | None]


def _option(description: str) -> Any:
    return Field(default=None, description=description)


def _path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def crosswalk_rows(value: Any) -> Any:
    """A path as it is. A DataFrame, or a mapping from keys to areas, as plain rows."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        return value[0]
    if isinstance(value, pd.DataFrame):
        named = [x for x in ("key", "area", "weight") if x in value]
        columns = value[named] if named[:2] == ["key", "area"] else value
        return columns.astype(object).where(columns.notna(), None).to_numpy().tolist()
    if isinstance(value, Mapping | pd.Series):
        return [[str(key), str(area)] for key, area in value.items()]
    return _path(value)


def figure_sources(value: Any) -> list[Any]:
    """Paths as text, and DataFrames as plain columns, which a saved run can hold."""
    return [
        x.astype(object).where(x.notna(), None).to_dict("list")
        if isinstance(x, pd.DataFrame)
        else _path(x)
        for x in (value if isinstance(value, list | tuple) else [value])
    ]


def _levels(value: Any) -> Any:
    parts = [x for text in listed(value) for x in text.split(",")]
    if not isinstance(value, Mapping) and not all("=" in x for x in parts):
        raise ValueError("It names columns, as 0.5=MED. Did you mean 'quantile', to report one")
    return assignments(value if isinstance(value, Mapping) else parts)


def _group(text: str) -> str:
    low, _, high = text.partition(":")
    if not (high and 0 <= float(low) < float(high) <= 1):
        raise ValueError("Give a group by its two levels, as 0:0.2 for the lowest fifth")
    return text


Probability = Annotated[float, Field(gt=0, lt=1)]
Levels = Annotated[str, AfterValidator(_group)]
Figures = Annotated[dict[str, float | str | None], BeforeValidator(assignments)]


class ReadOptions(BaseModel):
    """How to read a file. A column is given by its name, its position from 1, or its letter."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    sheet: str | int | None = _option("Sheet of a workbook, by name or position.")
    bins: Columns = _option(
        "Column of labels or values, two columns of bounds (lower,upper), or 'across'."
    )
    count: Columns = _option("Column(s) of counts, or 'none' if each row is one respondent.")
    by: Columns = _option("Column(s) that say which table a row belongs to, or 'none'.")
    rows: str | int | list[str | int] | None = _option("Rows to read, such as 11-29 or 3-8,12.")
    group: str | int | None = _option("The one table to take from a file of several.")
    edges: Literal["upper", "lower", "middle"] | None = _option(
        "Read single numbers as the upper end, lower end or middle of a bin."
    )
    closed: Literal["left", "right"] | None = _option(
        "Which end of a bin holds an edge that two bins share."
    )
    quantiles: Annotated[dict[Probability, str | int], BeforeValidator(_levels)] = Field(
        default={}, description="The columns or rows that hold quantiles, as 0.1=D1,0.5=MED."
    )
    top_thresholds: Annotated[dict[Probability, str | int], BeforeValidator(_levels)] = Field(
        default={}, description="The columns or rows with top groups' thresholds, as 0.1=T10."
    )
    shares: Annotated[dict[Levels, str | int], BeforeValidator(_levels)] = Field(
        default={}, description="The columns or rows with groups' shares of the total, as 0:0.2=Q1."
    )
    cell: Annotated[dict[str, str | float], BeforeValidator(assignments)] = Field(
        default={}, description="What a cell should hold, as B7=120; may be repeated."
    )
    cumulative: bool = Field(default=False, description="The counts are running totals.")
    per_bin: bool = Field(default=False, description="The counts are not running totals.")
    variables: Annotated[str | None, BeforeValidator(_path)] = _option(
        "File with the label of each Census code: variables.json, or the columns name and label."
    )
    ignore: str | int | list[str | int] | None = _option("Label to leave out; may be repeated.")
    label: str | list[str] | dict[str | int | float, Meaning] | None = _option(
        "What a label or code means, as 'LABEL=2-50'; may be repeated."
    )
    n: NumberOrColumn = _option("Sample size behind the bins: a number or a column.")
    deff: NumberOrColumn = _option("Design effect, to divide the sample size: number or column.")
    mean: NumberOrColumn = _option("Known mean of the whole table: a number or a column.")
    mean_se: NumberOrColumn = _option("Standard error of the known mean: a number or a column.")
    known: Figures = Field(
        default={},
        description="A published figure, as median=52000 or gini=COLUMN; may be repeated.",
    )
    known_se: Figures = Field(
        default={}, description="Standard error of a known figure, as median=400 or median=COLUMN."
    )
    figures: Annotated[list[Any], BeforeValidator(figure_sources)] = Field(
        default=[], description="File of published figures, joined on the key; may be repeated."
    )
    scale: Annotated[float | str | None, BeforeValidator(_path)] = _option(
        "Multiply the values by this, for prices: a number, a column, or a file by year."
    )
    combine: Annotated[str | list[Any] | None, BeforeValidator(crosswalk_rows)] = _option(
        "Add tables into areas: a file with the columns key, area and perhaps weight."
    )
    keep: str | list[str] | None = _option("Column to keep with each table, for a threshold.")
    bin_means: str | int | None = _option("Column that holds the mean of each bin.")
    bin_totals: str | int | None = _option(
        "Column that holds the sum of each bin's values, or 'none'. Default: by its heading."
    )
    weights: str | int | None = _option("Column of weights, where each row is one respondent.")
    strata: Columns = _option("Column(s) of a survey's strata, where each row is one respondent.")
    cluster: Columns = _option("Column(s) of a survey's clusters: its primary sampling units.")
    margins: Literal["use", "ignore"] = Field(
        default="use", description="Use margins of error to work out the sample size, or not."
    )
    margin_level: float | None = Field(
        default=None, ge=0.5, lt=1, description="Confidence level of the margins of error, as 0.95."
    )
    blanks: Literal["stop", "zero", "open"] = Field(
        default="stop",
        description="Stop at blanks, read blank counts as zero, or read blank bounds as open.",
    )
    missing: Literal["stop", "drop"] = Field(
        default="stop", description="Stop at rows that lack a covariate, or leave them out."
    )
    decimal: Literal[".", ","] | None = _option("Decimal mark, where 1.000 could be either.")
    separator: str | None = _option("What separates columns: one or more signs, 'tab' or 'space'.")
    encoding: str | None = _option("Encoding of a text file, such as cp1250.")

    @field_validator("separator")
    @classmethod
    def _signs(cls, given: str) -> str:
        signs = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
        is_sign = [x.isascii() and not x.isalnum() and x not in '"\n\r' for x in signs]
        if not (signs and all(is_sign)) or (" " in signs and len(signs) > 1):
            raise ValueError("Give one or more signs, 'tab' or 'space'")
        return signs


OF_ONE_WAY = ["bins", "mean", "mean_se", "known", "known_se", "figures", "bin_means", "bin_totals"]
OF_ONE_WAY += ["scale", "combine", "keep"]


class CrossOptions(BaseModel):
    """How to read a two-way table, beyond how to read any."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    x: Columns = _option("Column of x's labels, two columns of its bounds, or 'across'.")
    y: Columns = _option("Column of y's labels, two columns of its bounds, or 'across'.")
    scale_x: float | None = _option("Multiply x by this.")
    scale_y: float | None = _option("Multiply y by this, as by 12 for a monthly rent.")
    x_margin: Annotated[Any, BeforeValidator(_path)] = _option(
        "File with a finer table of x alone."
    )
    y_margin: Annotated[Any, BeforeValidator(_path)] = _option(
        "File with a finer table of y alone."
    )
    x_known: Figures = Field({}, description="A published figure of x, as median=52000.")
    y_known: Figures = Field({}, description="A published figure of y, as mean=910.")


def listed(value: Any) -> list[str]:
    """An option that takes one value or several, as a list of text."""
    if value is None:
        return []
    return [str(item) for item in (value if isinstance(value, list) else [value])]
