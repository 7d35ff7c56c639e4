"""The tables of several files as one set, such as a file for each year."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from binstan.common.errors import InputError
from binstan.common.geoids import area_code
from binstan.common.periods import year_of_file, years_and_areas
from binstan.common.spelling import option
from binstan.reading.assembly.constants import Constants
from binstan.reading.assembly.named import NamedTables
from binstan.reading.problems import shorten

OF_FILE, OF_TABLE = ("file", "year", "period"), ("key", "area")  # where a file has no such column


def file_keys(sources: Sequence[Any]) -> list[str]:
    """What tells the files' names apart: the year, if each has its own."""
    if not all(isinstance(x, str | os.PathLike) for x in sources):
        raise InputError(
            "A list must name files. Give several tables as one DataFrame with a column of keys, "
            "and numbers to Table.from_edges or Table.from_values."
        )
    paths = [Path(x).absolute().with_suffix("") for x in sources]
    words = [re.findall(r"[^\W_]+", str(x)) for x in paths]
    common = set(words[0]).intersection(*words)
    for keys in (
        [year_of_file(x.name) for x in paths],
        [" ".join(y for y in x if y not in common) for x in words],
        [x.name for x in paths],
    ):
        if len(set(keys) - {""}) == len(keys):
            return keys
    raise InputError("Two of the files have the same name. Give each once.")


def implied_columns(names: Sequence[str], columns: list[str], key: str) -> Constants:
    """Of OF_FILE and OF_TABLE. With one file, which has no key, the year is part of each name."""
    periods, areas = dict.fromkeys(names, key), {name: name for name in names}
    for column in [x for x in columns if x.casefold() in OF_FILE and not key][:1]:
        if not (found := years_and_areas(names)):
            raise InputError(
                f"There is no column {column!r}, and no year in the name of each table. Give "
                f"one file for each year; or, for prices, a number as {option('scale')}."
            )
        for name in names:
            periods[name], areas[name] = found[name]
    return {x: periods if x.casefold() in OF_FILE else areas for x in columns}


def whole_geoids(keys: Iterable[str]) -> dict[str, str]:
    """Return the whole GEOID, such as 0400000US39, of each key that is only its code, 39."""
    distinct, whole = set(keys), defaultdict[int, list[str]](list)
    for key in distinct:
        if (code := area_code(key)) != key and code.isdecimal():
            whole[int(code)].append(key)
    codes = {key: whole[int(key)] for key in distinct if key.isdecimal()}
    return {key: found[0] for key, found in codes.items() if len(found) == 1}


def figures_of_files(figures: Sequence[Any], keys: list[str]) -> dict[str, list[Any]]:
    """Return, for each file's key, the files of figures that have it in their names."""
    found: dict[str, list[Any]] = {key: [] for key in keys}
    for source in figures:
        name = Path(source).stem if isinstance(source, str) else ""
        year = year_of_file(name)
        words = {year} if year in keys else {*re.findall(r"[^\W_]+", name), year}
        if len(owners := [key for key in keys if words >= {*key.split()}]) != 1:
            raise InputError(
                f"{option('figures')}: {name or 'a DataFrame'} could belong to any of the files. "
                f"Give each a file of figures whose name has its key: {shorten(keys)}."
            )
        found[owners[0]].append(source)
    return found


def joined(files: dict[str, tuple[NamedTables, Constants]]) -> tuple[NamedTables, Constants]:
    """A table's name ends in its file's key, unless no two files have the same name for one."""
    every = [(key, name) for key, (x, _) in files.items() for name in (*x, *x.empty)]
    geoids = whole_geoids(name for _, name in every)
    if len({(key, geoids.get(name, name)) for key, name in every}) < len(every):
        geoids = {}  # one file tells the two spellings apart
    are_apart = len({geoids.get(name, name) for _, name in every} - {""}) == len(every)

    def named(key: str, name: str) -> str:
        name = geoids.get(name, name)
        return name if are_apart else " / ".join(filter(None, [name, key]))

    places, empty = (
        {named(*x): i for i, x in enumerate(every) if (x[1] in files[x[0]][0]) == is_held}
        for is_held in (True, False)
    )

    def build(place: int) -> Any:
        key, name = every[place]
        try:
            return files[key][0][name].replace(name=named(key, name))
        except InputError as error:
            raise error.replace(table="") from None

    titles = [files[key][0].title(name) for key, name in every]
    constants: Constants = {}
    for key, (_, of_file) in files.items():
        for column, cells in of_file.items():
            constants.setdefault(column, {}).update({named(key, x): cells[x] for x in cells})
    return NamedTables(places, build, titles, empty), constants


def with_files(names: Iterable[str], source: Any) -> list[tuple[str, str]]:
    """Return each table's name without its file's key, and that file's name, if it has one."""
    files = list(source) if isinstance(source, list | tuple) else [source]
    if len(files) == 1:
        file = os.fspath(files[0]) if isinstance(files[0], str | os.PathLike) else ""
        return [(name, file) for name in names]
    by_key = dict(zip(file_keys(files), files, strict=True))
    parted = (name.rpartition(" / ") for name in names)
    return [(rest, str(by_key[key])) for rest, _, key in parted if key in by_key]
