"""The pipeline: source -> Request -> Layout -> Records -> Tables, or Cells for regression."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from binstan.common.deferred import pd
from binstan.common.errors import InputError
from binstan.common.options import validated
from binstan.common.spelling import option
from binstan.reading import effect
from binstan.reading.advice import Adviser
from binstan.reading.assembly.account import accounted
from binstan.reading.assembly.cells import make_cells, placed_cells
from binstan.reading.assembly.constants import Constants, constants_of, typed
from binstan.reading.assembly.crosswalks import combined
from binstan.reading.assembly.cumulative import undo_running_totals
from binstan.reading.assembly.figure_files import FigureFile, with_figures
from binstan.reading.assembly.named import NamedTables
from binstan.reading.assembly.open_ends import with_own_starts
from binstan.reading.assembly.prices import Prices
from binstan.reading.assembly.published import figure_tables
from binstan.reading.assembly.records import Records, read_records
from binstan.reading.assembly.regressions import make_regressions, regression_places
from binstan.reading.assembly.respondents import Respondents, frame_of
from binstan.reading.assembly.several import (
    OF_FILE,
    OF_TABLE,
    figures_of_files,
    file_keys,
    implied_columns,
    joined,
    whole_geoids,
)
from binstan.reading.assembly.sums import over_the_rest
from binstan.reading.assembly.tables import make_tables, table_places
from binstan.reading.layout.finding import find_layout
from binstan.reading.layout.headers import locate
from binstan.reading.opening import opened
from binstan.reading.options import ReadOptions
from binstan.reading.problems import shorten
from binstan.reading.request import Request
from binstan.reading.source.files import readable_again
from binstan.tables import checks
from binstan.tables.figures import require_known
from binstan.tables.numbers import Ints
from binstan.tables.table import Cells, Table

_KNOWN = ("known", "known_se")


def read_tables(source: Any, **options: Any) -> NamedTables:
    """Every table of a path, "-" (standard input), DataFrame, Series or Table, by name.

    The options are the fields of `ReadOptions`. A table is built when it is looked up, and a
    fault that is only in one table raises InputError then.

    >>> towns = pd.DataFrame({"town": ["Ash", "Elm"], "0-17": [4, 2], "18+": [9, 7]})
    >>> read_tables(towns)["Elm"].counts
    array([2., 7.])
    """
    if isinstance(source, Table):
        defaults = ReadOptions().model_dump()
        given = {
            k: v
            for k, v in options.items()
            if not (isinstance(v, str | bool) and v == defaults.get(k)) and k != "keep"
        }
        if figures := {k: given[k] for k in _KNOWN if given.get(k)}:
            given |= validated(ReadOptions, figures).model_dump(include=set(figures))
        return NamedTables({source.name: 0}, [source.replace(**given)].__getitem__)
    tables, _ = _advised(source, (), options)
    if tables.empty:
        names = shorten([repr(name) for name in tables.empty])
        logging.getLogger("binstan").warning("Left out, as no bin holds a count: %s.", names)
    return tables


def read_collection(
    source: Any, constants: Sequence[str], as_text: bool = False, **options: Any
) -> tuple[NamedTables, pd.DataFrame]:
    """The tables of a source or a list of files, and each one's value in these columns."""
    tables, found = _advised(source, constants, options)
    texts = pd.DataFrame(found, index=[*tables, *tables.empty], columns=[*constants], dtype=object)
    return tables, texts if as_text else typed(texts, options.get("decimal"))


def _advised(
    source: Any, constants: Sequence[str], options: dict[str, Any]
) -> tuple[NamedTables, Constants]:
    source = readable_again(source)
    adviser = Adviser(lambda tried: _collection(source, constants, tried)[0], options)
    try:
        tables, found = _collection(source, constants, options)
    except InputError as error:
        raise adviser.advised(error) from None
    return tables.with_errors(adviser.advised), found


def _collection(
    source: Any, constants: Sequence[str], options: dict[str, Any]
) -> tuple[NamedTables, Constants]:
    parsed = validated(ReadOptions, options)
    require_known(parsed.known, parsed.known_se)
    prices = Prices(parsed)
    wanted = [*dict.fromkeys([*constants, *filter(None, [prices.column])])]
    with effect.required(parsed):
        if isinstance(source, list | tuple) and len(source) > 1:
            files, figures = {}, figures_of_files(parsed.figures, file_keys(source))
            for (key, own), file in zip(figures.items(), source, strict=True):
                files[key] = _of_file(file, parsed.model_copy(update={"figures": own}), wanted, key)
            tables, texts = joined(files)
        else:
            source = source[0] if isinstance(source, list | tuple) and source else source
            tables, texts = _of_file(source, parsed, wanted, "")
    for column, cells in texts.items():
        geoids = whole_geoids(cells.values())
        texts[column] = {name: geoids.get(cell, cell) for name, cell in cells.items()}
    if parsed.scale is not None:
        factors = prices.factors([*tables, *tables.empty], texts)
        tables = tables.each(lambda table: table.replace(scale=factors[table.name]))
    return tables.only(parsed.group), texts


def _of_file(
    source: Any, options: ReadOptions, constants: list[str], key: str
) -> tuple[NamedTables, Constants]:
    """`key` tells the file from others that are read with it."""
    files = [FigureFile(x, options) for x in options.figures]
    elsewhere = {name for file in files for name in file.known}
    in_this_file = {
        x: {k: v for k, v in getattr(options, x).items() if k not in elsewhere} for x in _KNOWN
    }
    try:
        request = _request(source, options.model_copy(update=in_this_file))
        implied = [
            x for x in constants if x.casefold() in OF_TABLE + OF_FILE and not locate(request, x)
        ]
        request = request._replace(constants=tuple(x for x in constants if x not in implied))
        if (found := figure_tables(request)) is None:
            records = _records_of(request)
            texts = constants_of(records) if request.constants else {}
            found = over_the_rest(records, make_tables(records)), texts
    except InputError as error:
        raise error.replace(at=error.at._replace(file=str(source) if key else "")) from None
    tables, texts = found
    if files:
        effect.had("margin_level")
        tables = with_figures(tables, files)
    if options.combine is not None:
        if request.constants:
            raise InputError(
                f"The areas of {option('combine')} have no column {request.constants[0]!r}. Use "
                "only their key."
            )
        tables = combined(tables, options)
    return tables, texts | implied_columns([*tables, *tables.empty], implied, key)


def read_table(source: Any, **options: Any) -> Table:
    """The one table of a source, or the one that `group` names. See `read_tables`.

    >>> read_table(pd.DataFrame({"age": ["0-17", "18+"], "count": [4, 9]}))
    <Table 2 bins, total 13 (age, years)>
    """
    tables = read_tables(source, **options)
    if len(tables) > 1:
        raise InputError(
            f"The file holds {len(tables):,} tables: {tables.listing()}. Choose one with "
            f"{option('group')}."
        )
    return next(iter(tables.values()))


def read_cells(source: Any, covariates: Sequence[str], **options: Any) -> Cells:
    """The outcome's bins and counts for each combination of these columns.

    >>> people = pd.DataFrame({"sex": ["f", "f", "m"], "visits": ["0-4", "0-4", "5+"]})
    >>> cells = read_cells(people, ["sex"])
    >>> list(cells.covariates.sex), cells.table.counts
    (['f', 'm'], array([2., 1.]))
    """
    if isinstance(source, Table):
        raise InputError("A Table has no covariates. Give the file or DataFrame that it came from.")
    parsed = validated(ReadOptions, options)
    if parsed.group is not None:
        raise InputError(
            f"{option('group')} does not apply to a regression, which reads every group."
        )
    return make_cells(_records(source, parsed, covariates))


def read_regressions(source: Any, covariates: Sequence[str], **options: Any) -> Mapping[str, Cells]:
    """The cells of each group of `by`, by name; without `by`, those of the whole file.

    >>> people = pd.DataFrame({"city": ["A", "A", "B"], "age": [20, 30, 40], "y": ["0-4"] * 3})
    >>> list(read_regressions(people, ["age"], by="city"))
    ['A', 'B']
    """
    parsed = validated(ReadOptions, options)
    if parsed.by is None or isinstance(source, Table):
        return {"": read_cells(source, covariates, **options)}
    return make_regressions(_records(source, parsed, covariates)).only(parsed.group)


def read_respondents(source: Any, covariates: Sequence[str] | None, **options: Any) -> Respondents:
    """A source's own rows, with the tables that they make; with covariates, the regressions.

    >>> people = pd.DataFrame({"sex": ["f", "f", "m"], "visits": ["5+", "0-4", "5+"]})
    >>> read_respondents(people, None, count="none").places("")
    (array([1, 0, 2]), array([0, 1, 1]))
    """
    parsed = validated(ReadOptions, options)
    records = None if isinstance(source, Table) else _records(source, parsed, covariates)
    if records is None or not records.layout.respondents:
        raise InputError(
            "This needs a file or DataFrame with one row a respondent, not counts. If it is one, "
            f"give {option('count', 'none')}."
        )
    frame, positions = frame_of(source, records.layout)
    inputs: Mapping[str, Table | Cells]
    if covariates is None:
        inputs, placed = make_tables(records).only(parsed.group), partial(table_places, records)
    elif parsed.by is None:
        cells, *found = placed_cells(records)
        inputs, placed = {"": cells}, {"": found}.__getitem__  # type: ignore[assignment]
    else:
        inputs = make_regressions(records).only(parsed.group)
        placed = partial(regression_places, records)

    def places(name: str) -> tuple[Ints, Ints]:
        origins, rows = placed(name)
        return positions[origins], rows

    return Respondents(frame, inputs, places)


def read_columns(columns: dict[str, Any], options: dict[str, Any]) -> Table:
    """A table from arrays, each keyed by the option that would name it in a file."""
    described = {name: options.pop(name, None) for name in ("name", "title", "unit", "variable")}
    if np.ndim(options.get("bin_means", "")):
        columns["bin_means"] = options.pop("bin_means")
    arrays = {name: x if hasattr(x, "dtype") else list(x) for name, x in columns.items()}
    if len(set(map(len, arrays.values()))) > 1:
        sizes = " and ".join(f"{len(x)} in {name}" for name, x in arrays.items())
        raise InputError(f"The lists differ in length: {sizes}. Give one of each for every row.")
    if "weights" in arrays:
        arrays["weights"] = checks.floats(arrays["weights"], "weights")
    frame = pd.DataFrame({name: pd.Series(x).array for name, x in arrays.items()})
    named = {"count": "none", "by": "none", "per_bin": not options.get("cumulative")} | {
        name: name for name in arrays
    }
    return read_table(frame, **(options | named)).replace(**described)


def _records(source: Any, options: ReadOptions, covariates: Sequence[str] | None) -> Records:
    """For a regression or for respondents' own rows, where no tables are added or changed."""
    single = ("combine", "scale", *_KNOWN, "figures", "bin_totals", "keep")
    for name in single if covariates is not None else ():
        if getattr(options, name):
            what = "A threshold from a column" if name == "keep" else option(name)
            raise InputError(
                f"{what} is for single tables, and not for a regression. Leave it out."
            )
    with effect.required(options):
        return _records_of(_request(source, options, covariates or ()))


def _request(source: Any, options: ReadOptions, covariates: Sequence[str] = ()) -> Request:
    return opened(source, options)._replace(covariates=tuple(dict.fromkeys(covariates)))


def _records_of(request: Request) -> Records:
    return accounted(undo_running_totals(with_own_starts(read_records(find_layout(request)))))
