"""A survey's weights, strata and clusters: from the file's columns to each table's Survey."""

import dataclasses
from typing import NamedTuple

import numpy as np

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.grid import MISSING
from binstan.reading.layout.roles import Layout
from binstan.reading.problems import cell_hint
from binstan.tables import sizes
from binstan.tables.numbers import Floats, Ints
from binstan.tables.survey import Survey
from binstan.tables.table import Table

LEAST_DEGREES = 3


class SurveyDesign(NamedTuple):
    """Of the whole file: the stratum and cluster of each of the layout's rows."""

    stratum: Ints
    cluster: Ints | None
    units: Ints  # Clusters or respondents, by stratum.


def read_design(layout: Layout) -> SurveyDesign | None:
    """None without weights, strata or clusters, and where the user gives the sample size."""
    request = layout.request
    named = [name for name in ("strata", "cluster") if request.value(name)]
    sized = [name for name in ("n", "deff") if getattr(request.options, name) is not None]
    if named and not layout.respondents:
        raise InputError(
            f"{option(named[0])} is for one row a respondent. For a table of counts, give the "
            f"design effect with {option('deff')}."
        )
    if named and sized:
        raise InputError(
            f"{option(named[0])} works out the sample's precision, and {option(sized[0])} states "
            "it. Keep one."
        )
    if sized or not (named or (layout.respondents and layout.counts[0].column is not None)):
        return None
    stratum = _codes(layout, "strata", np.zeros(len(layout.rows), dtype=np.intp))
    if "cluster" not in named:
        return SurveyDesign(stratum, None, np.bincount(stratum))
    cluster = _codes(layout, "cluster", stratum)  # Many files number clusters within each stratum.
    return SurveyDesign(
        stratum, cluster, np.bincount(stratum[np.unique(cluster, return_index=True)[1]])
    )


def with_design(
    table: Table, design: SurveyDesign | None, respondents: Ints, rows: Ints, weights: Floats
) -> Table:
    """`respondents` are positions among the layout's rows, and `rows` their rows of the table."""
    if design is None:
        return table
    cluster = None if design.cluster is None else design.cluster[respondents]
    survey = Survey.of(rows, weights, design.stratum[respondents], cluster, design.units)
    if survey.degrees < LEAST_DEGREES:
        if cluster is None and len(design.units) == 1:
            return table  # Of three respondents, Kish's factor says all that can be said.
        unit, name = ("respondents", "strata") if cluster is None else ("clusters", "cluster")
        raise InputError(
            f"{option(name)}: the design has {survey.degrees} degrees of freedom ({unit} less "
            f"strata), and a variance needs {LEAST_DEGREES}. Check the column, or merge strata."
        )
    return dataclasses.replace(table, survey=survey)


def with_cluster_effect(table: Table, weights: Floats) -> Table:
    """A single table's size allows for clusters. A regression's does not: it may model them."""
    if table.survey is None or table.survey.cluster is None:
        return table
    size = sizes.kish(weights)
    deff = size["n"] / table.survey.effective_size(table.counts, table.lower)
    if deff > size["deff"]:
        size |= {"deff": deff, "deff_source": "the clusters (Rao and Scott)"}
    return dataclasses.replace(table, **size)


def _codes(layout: Layout, name: str, outer: Ints) -> Ints:
    """Each row's combination of `outer` and the option's columns, whatever the rows' order."""
    grid, codes = layout.request.grid, outer
    for index in layout.header.find(name, layout.request.value(name)):
        column = grid.columns[index].take(layout.rows)
        for row in layout.rows[column.where(MISSING.__contains__)][:1]:
            raise InputError(
                f"Row {grid.number(row)} has no value in column {layout.header.show(index)}. "
                f"{option(name)} needs one for every respondent.",
                hint=cell_hint(),
            )
        ranks = np.argsort(np.argsort(column.texts))[column.codes]
        codes = np.unique(codes * len(column.texts) + ranks, return_inverse=True)[1]
    return codes
