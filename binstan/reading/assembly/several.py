"""The tables of several files as one set, such as a file for each year."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.assembly.constants import Constants
from binstan.reading.assembly.named import NamedTables

OF_FILE, OF_TABLE = ("file", "year", "period"), ("key", "area")  # where a file has no such column
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


def file_keys(sources: Sequence[Any]) -> list[str]:
    """What tells the files' names apart: the year, if each has its own."""
    if not all(isinstance(x, str | os.PathLike) for x in sources):
        raise InputError(
            "A list must name files. Give several tables as one DataFrame with a column of keys, "
            "and numbers to Table.from_edges or Table.from_values."
        )
    paths = [Path(x).absolute().with_suffix("") for x in sources]
    years = [_YEAR.findall(x.name) for x in paths]
    words = [re.findall(r"[^\W_]+", str(x)) for x in paths]
    common = set(words[0]).intersection(*words)
    for keys in (
        [x[-1] if x else "" for x in years],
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
        for name, parts in ((name, name.split(" / ")) for name in names):
            if len(years := [*filter(_YEAR.fullmatch, parts)]) != 1:
                raise InputError(
                    f"There is no column {column!r}, and no year in the name of each table. Give "
                    f"one file for each year; or, for prices, a number as {option('scale')}."
                )
            periods[name], areas[name] = years[0], " / ".join(x for x in parts if x not in years)
    return {x: periods if x.casefold() in OF_FILE else areas for x in columns}


def joined(files: dict[str, tuple[NamedTables, Constants]]) -> tuple[NamedTables, Constants]:
    """A table's name ends in its file's key, unless no two files have the same name for one."""
    every = [(key, name) for key, (x, _) in files.items() for name in (*x, *x.empty)]
    are_apart = len({name for _, name in every} - {""}) == len(every)

    def named(key: str, name: str) -> str:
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
            raise type(error)(str(error).removeprefix(f"Table {name!r}: ")) from None

    titles = [files[key][0].title(name) for key, name in every]
    constants: Constants = {}
    for key, (_, of_file) in files.items():
        for column, cells in of_file.items():
            constants.setdefault(column, {}).update({named(key, x): cells[x] for x in cells})
    return NamedTables(places, build, titles, empty), constants
