"""`binstan.fit`, with every keyword written out for editors and `help`.

A test holds the keywords, their defaults and their descriptions to the command's options.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias

import pandas as pd
from numpy.typing import ArrayLike

from binstan.api.fitting import fit_input
from binstan.api.handles import Fit
from binstan.api.inputs import columns_of, origin_of, read_input, split_options
from binstan.common.errors import InputError
from binstan.common.options import Kind, Method
from binstan.tables import Table

Columns = str | int | list[str | int]
Source: TypeAlias = str | PathLike[str] | pd.DataFrame
Numbers = float | Sequence[float]
Thresholds = float | str | Sequence[float | str]
Ranges = tuple[float, float] | Sequence[tuple[float, float]] | str


def fit(
    table: str | PathLike[str] | pd.DataFrame | pd.Series | Table | None = None,
    /,
    family: str | None = None,
    *,
    # The model
    kind: Kind | None = None,
    flexible: bool = False,
    like: str | PathLike[str] | Table | None = None,
    components: int | None = None,
    discrete: bool = False,
    continuous: bool = False,
    truncate_below: float | str | None = None,
    truncate_above: float | str | None = None,
    trials: int | None = None,
    minimum: float | None = None,
    independent: str | Sequence[str] = (),
    priors: Mapping[str, str] | None = None,
    fix: Mapping[str, float] | None = None,
    formula: str | None = None,
    spread: str | None = None,
    zero: str | None = None,
    stan: str | PathLike[str] | None = None,
    data: Mapping[str, ArrayLike] | str | PathLike[str] | None = None,
    # The method
    method: Method | None = None,
    draws: int | None = None,
    seed: int = 1,
    timeout: float | None = None,
    # What to report
    prob: float = 0.95,
    quantile: Numbers | None = None,
    share_below: Thresholds | None = None,
    share_above: Thresholds | None = None,
    poverty_gap: Thresholds | None = None,
    quantile_ratio: Ranges | None = None,
    top_share: Numbers | None = None,
    mean_between: Ranges | None = None,
    layer: Ranges | None = None,
    tvar: Numbers | None = None,
    theil: bool = False,
    rebin: Sequence[float] | str | None = None,
    untruncated: bool = False,
    effects: bool = False,
    # Reading
    sheet: str | int | None = None,
    bins: Columns | None = None,
    count: Columns | None = None,
    by: Columns | None = None,
    rows: Columns | None = None,
    group: str | int | None = None,
    edges: Literal["upper", "lower", "middle"] | None = None,
    closed: Literal["left", "right"] | None = None,
    quantiles: Mapping[float, str | int] | None = None,
    top_thresholds: Mapping[float, str | int] | None = None,
    shares: Mapping[str, str | int] | None = None,
    cell: Mapping[str, str | float] | None = None,
    cumulative: bool = False,
    per_bin: bool = False,
    variables: str | PathLike[str] | None = None,
    ignore: Columns | None = None,
    label: Mapping[Any, Any] | str | Sequence[str] | None = None,
    n: float | str | None = None,
    deff: float | str | None = None,
    mean: float | str | None = None,
    mean_se: float | str | None = None,
    known: Mapping[str, float | str] | None = None,
    known_se: Mapping[str, float | str] | None = None,
    figures: Source | Sequence[Source] | None = None,
    scale: float | str | PathLike[str] | None = None,
    combine: Source | None = None,
    keep: str | list[str] | None = None,
    bin_means: str | int | None = None,
    bin_totals: str | int | None = None,
    weights: str | int | None = None,
    strata: Columns | None = None,
    cluster: Columns | None = None,
    margins: Literal["use", "ignore"] = "use",
    margin_level: float | None = None,
    blanks: Literal["stop", "zero", "open"] = "stop",
    missing: Literal["stop", "drop"] = "stop",
    decimal: Literal[".", ","] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    **misspelt: Any,
) -> Fit:
    """Estimate the distribution behind a frequency table.

    >>> binstan.fit("data/income_brackets.csv", quantile=0.9).summary()

    Args:
        table: A file as it was downloaded, a DataFrame, a Series or a Table.
        family: A named family. Default: the curve model.
        kind: What the values measure. Default: from the table's words, or any.
        flexible: Centre the curve model on the family; in compare, add that model.
        like: Take the prior from a pooled batch's folder, a saved fit or a file of tables.
        components: Fit a mixture of this many lognormals or normals.
        discrete: Read the values as counts.
        continuous: Read the values as continuous.
        truncate_below: Values under this could never be recorded: a number or a column.
        truncate_above: Values over this could never be recorded: a number or a column.
        trials: The binomial's number of trials.
        minimum: The Pareto's lower bound.
        independent: A known figure that is not from the table's own answers, as mean.
        priors: A prior, as 'mu=normal(0,10)'.
        fix: Hold a parameter constant, as sigma=1.3.
        formula: Covariates of the location, as '~ age + (1 | region)'.
        spread: Covariates of the spread, as '~ sex'.
        zero: Covariates of the share of zeros, as '~ age'.
        stan: Run this Stan program; see `binstan eject`.
        data: Further data for your Stan program, as a JSON file.
        method: Default: importance for the curve model and in a batch; else nuts.
        draws: Draws in all. Default: 4,000; in a batch, 1,000 or 2,000.
        seed: The same seed, the same draws.
        timeout: Seconds that one Stan run may take.
        prob: The probability inside each interval.
        quantile: Report this quantile, as 0.9.
        share_below: Report the share under this: a number, a column, or as 0.6*median.
        share_above: Report the share over this.
        poverty_gap: Report the poverty gap at this line.
        quantile_ratio: Report one quantile over another, as 0.9:0.1.
        top_share: Report what the top 0.1, say, holds.
        mean_between: Report the mean inside LOW:HIGH.
        layer: Report the cost per value of the layer LOW:HIGH.
        tvar: Report the mean beyond this quantile.
        theil: Report the Theil index.
        rebin: Report the counts between new edges, as 0,18,65,inf or 0:90:1.
        untruncated: Report the values before truncation too.
        effects: Of a regression: report the population and average marginal effects.
        sheet: Sheet of a workbook, by name or position.
        bins: Column of labels or values, two columns of bounds (lower,upper), or 'across'.
        count: Column(s) of counts, or 'none' if each row is one respondent.
        by: Column(s) that say which table a row belongs to, or 'none'.
        rows: Rows to read, such as 11-29 or 3-8,12.
        group: The one table to take from a file of several.
        edges: Read single numbers as the upper end, lower end or middle of a bin.
        closed: Which end of a bin holds an edge that two bins share.
        quantiles: The columns or rows that hold quantiles, as 0.1=D1,0.5=MED.
        top_thresholds: The columns or rows with top groups' thresholds, as 0.1=T10.
        shares: The columns or rows with groups' shares of the total, as 0:0.2=Q1.
        cell: What a cell should hold, as B7=120; may be repeated.
        cumulative: The counts are running totals.
        per_bin: The counts are not running totals.
        variables: File with the label of each Census code: variables.json, or the columns name and
            label.
        ignore: Label to leave out; may be repeated.
        label: What a label or code means, as 'LABEL=2-50'; may be repeated.
        n: Sample size behind the bins: a number or a column.
        deff: Design effect, to divide the sample size: number or column.
        mean: Known mean of the whole table: a number or a column.
        mean_se: Standard error of the known mean: a number or a column.
        known: A published figure, as median=52000 or gini=COLUMN; may be repeated.
        known_se: Standard error of a known figure, as median=400 or median=COLUMN.
        figures: File of published figures, joined on the key; may be repeated.
        scale: Multiply the values by this, for prices: a number, a column, or a file by year.
        combine: Add tables into areas: a file with the columns key, area and perhaps weight.
        keep: Column to keep with each table, for a threshold.
        bin_means: Column that holds the mean of each bin.
        bin_totals: Column that holds the sum of each bin's values, or 'none'. Default: by its
            heading.
        weights: Column of weights, where each row is one respondent.
        strata: Column(s) of a survey's strata, where each row is one respondent.
        cluster: Column(s) of a survey's clusters: its primary sampling units.
        margins: Use margins of error to work out the sample size, or not.
        margin_level: Confidence level of the margins of error, as 0.95.
        blanks: Stop at blanks, read blank counts as zero, or read blank bounds as open.
        missing: Stop at rows that lack a covariate, or leave them out.
        decimal: Decimal mark, where 1.000 could be either.
        separator: What separates columns: one or more signs, 'tab' or 'space'.
        encoding: Encoding of a text file, such as cp1250.

    Returns:
        A Fit. With a formula it is a RegressionFit, which has more methods.
    """
    given = dict(locals())
    given |= given.pop("misspelt")  # for an error that suggests the right name
    # Where no table comes first, `data` is the table.
    first = given.pop("table") if table is not None else given.pop("data", None)
    if first is None:
        raise InputError("Give a table: a path, a DataFrame, a Series or a Table.")
    reading, options = split_options(given)
    covariates = columns_of(options)
    result = fit_input(read_input(first, reading, covariates), options)
    result.origin = origin_of(first, reading)
    return result
