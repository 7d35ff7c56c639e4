"""Reading: source -> grid -> layout -> records -> tables, or cells for regression."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from binstan.errors import InputError
from binstan.options import validated
from binstan.tables import checks
from binstan.tables.cells import Cells, make_cells
from binstan.tables.collection import Tables
from binstan.tables.finding import find_layout
from binstan.tables.headers import locate, shorten, top_header
from binstan.tables.layout import Request
from binstan.tables.meanings import Meanings
from binstan.tables.named import NamedTables
from binstan.tables.options import ReadOptions
from binstan.tables.records import Records, read_records
from binstan.tables.regressions import Regressions
from binstan.tables.sources import load
from binstan.tables.table import Table


def read_tables(source: Any, **options: Any) -> NamedTables:
    """Every table of a path, "-" (standard input), DataFrame, Series or Table, by name.

    The options are the fields of `ReadOptions`. A table is built when it is looked up, and a
    fault that is only in one table raises InputError then.
    """
    if isinstance(source, Table):
        defaults = ReadOptions().model_dump()
        given = {
            k: v for k, v in options.items() if not (isinstance(v, str) and v == defaults.get(k))
        }
        return NamedTables({source.name: source.replace(**given)})
    parsed = validated(ReadOptions, options)
    return NamedTables(_chosen(Tables(_records(source, parsed)), parsed.group))


def _chosen(tables: Mapping[str, Any], group: str | int | None) -> Mapping[str, Any]:
    if group is None:
        return tables
    wanted = " ".join(str(group).split())
    names = (
        [wanted] if wanted in tables else [x for x in tables if x.casefold() == wanted.casefold()]
    )
    if len(names) != 1:
        raise InputError(
            f"--group: there is no table {wanted!r}. The tables are {_names(tables)}. "
            "--by names them by another column."
        )
    return {names[0]: tables[names[0]]}


def read_table(source: Any, **options: Any) -> Table:
    """The one table of a source, or the one that `group` names. See `read_tables`."""
    tables = read_tables(source, **options)
    if len(tables) > 1:
        raise InputError(
            f"The file holds {len(tables):,} tables: {_names(tables)}. Choose one with --group."
        )
    return next(iter(tables.values()))


def read_cells(source: Any, covariates: Sequence[str], **options: Any) -> Cells:
    """The outcome's bins and counts for each combination of these columns."""
    if isinstance(source, Table):
        raise InputError("A Table has no covariates. Give the file or DataFrame that it came from.")
    parsed = validated(ReadOptions, options)
    if parsed.group is not None:
        raise InputError("--group does not apply to a regression, which reads every group.")
    names = tuple(dict.fromkeys(covariates))
    return make_cells(_records(source, parsed, names), names)


def read_regressions(source: Any, covariates: Sequence[str], **options: Any) -> Mapping[str, Cells]:
    """The cells of each group of `by`, by name; without `by`, those of the whole file."""
    parsed = validated(ReadOptions, options)
    if parsed.by is None or isinstance(source, Table):
        return {"": read_cells(source, covariates, **options)}
    records = _records(source, parsed, tuple(dict.fromkeys(covariates)))
    return _chosen(Regressions(records), parsed.group)


def bins_frame(tables: Mapping[str, Table]) -> pd.DataFrame:
    """The columns group, lower, upper and count. A counted value k is the bin from k to k + 1."""
    lower, upper, counts = [], [], []
    for table in tables.values():
        exact = table.lower[0] == table.upper[0] and (table.lower == table.upper).all()
        lower.append(table.lower)
        upper.append(table.upper + 1 if exact and table.looks_discrete else table.upper)
        counts.append(table.counts)
    group = pd.Index(list(tables)).repeat(list(map(len, counts)))
    columns = {"lower": lower, "upper": upper, "count": counts}
    return pd.DataFrame({"group": group} | {name: np.concatenate(x) for name, x in columns.items()})


def read_columns(columns: dict[str, Any], options: dict[str, Any]) -> Table:
    """A table from arrays, each keyed by the option that would name it in a file."""
    described = {name: options.pop(name, None) for name in ("name", "unit", "variable")}
    if np.ndim(options.get("bin_means", "")):
        columns["bin_means"] = options.pop("bin_means")
    arrays = {name: x if hasattr(x, "dtype") else list(x) for name, x in columns.items()}
    if len(set(map(len, arrays.values()))) > 1:
        sizes = " and ".join(f"{len(x)} in {name}" for name, x in arrays.items())
        raise InputError(f"The lists differ in length: {sizes}. Give one of each for every row.")
    if "weights" in arrays:
        arrays["weights"] = checks.floats(arrays["weights"], "weights")
    frame = pd.DataFrame({name: pd.Series(x).array for name, x in arrays.items()})
    named = {"count": "none", "by": "none"} | {name: name for name in arrays}
    return read_table(frame, **(options | named)).replace(**described)


def _records(source: Any, options: ReadOptions, covariates: tuple[str, ...] = ()) -> Records:
    request = Request(load(source, options), options, Meanings(options), covariates)
    for name in covariates:
        if name != "group" and not locate(request.grid, name):
            header = top_header(request.grid)
            columns = header.listing(range(header.width))
            raise InputError(f"There is no column {name!r}. The columns are {columns}.")
    return read_records(request, find_layout(request))


def _names(tables: Mapping[str, Any]) -> str:
    return shorten([repr(name) for name in tables], 20)
