"""The labels of a table's numbered lines: those that are shipped, or those in a user's file."""

import json
import re
from typing import NamedTuple

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.grid import Heading
from binstan.reading.labels.grammar import parse_label
from binstan.reading.labels.meanings import role_of
from binstan.reading.options import ReadOptions
from binstan.reading.source.files import load, read_bytes
from binstan.reading.words import Data


class Codebook(NamedTuple):
    title: str
    lines: dict[int, Heading]  # Empty, if the table has no bins.
    years: str = ""


def shipped(agency: Data, table: str) -> list[Codebook]:
    """Every edition of a table, the latest first."""
    return [
        Codebook(
            x["title"], _headings(dict(enumerate(x.get("labels") or _nested(x), 1))), x["years"]
        )
        for x in agency["tables"]
        if re.fullmatch(x["code"], table)
    ]


def _nested(table: Data) -> list[str]:
    lines = [[x, *(f"{x}!!{y}" for y in table["inner"])] for x in table["outer"]]
    return ["Total", *(line for group in lines for line in group)]


def supplied(path: str, agency: Data, tables: set[str]) -> dict[str, Codebook]:
    labels: dict[str, dict[int, str]] = {}
    titles = {}
    for name, label, concept in _entries(path):
        code = re.fullmatch(agency["signature"], name)
        if code and (table := code[1].upper()) in tables and (code[3] or "E").upper() == "E":
            labels.setdefault(table, {})[int(code[2])] = label
            # "Sex by age (White alone)" is a table of ages.
            titles[table] = re.sub(r"(?i).* by | \(.*", "", concept).capitalize()
    return {table: Codebook(titles[table], _headings(x)) for table, x in labels.items()}


def _entries(path: str) -> list[tuple[str, str, str]]:
    """The name, label and concept of each variable."""
    try:
        if (data := read_bytes(path)).lstrip().startswith(b"{"):
            items = json.loads(data)["variables"].items()
            return [(name, x["label"], x.get("concept", "")) for name, x in items]
        grid = load(path, ReadOptions())
        headings = [cell.lower() for cell in grid.row(0)]
        rows = (dict(zip(headings, grid.row(i), strict=True)) for i in range(1, grid.height))
        return [(x["name"], x["label"], x.get("concept", "")) for x in rows]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(
            f"{option('variables')}: {path} lists no labels. Give the API's variables.json, or a "
            "table with the columns name and label."
        ) from None


def _headings(labels: dict[int, str]) -> dict[int, Heading]:
    """Each line's place in the tree of "Total!!Male!!Under 5 years". Inner lines are totals."""
    paths = {}
    for line, label in labels.items():
        parts = [part.strip(" :") for part in label.removeprefix("Estimate!!").split("!!")]
        paths[line] = tuple(part for part in parts if part != "Total")
    inner = {path[:depth] for path in paths.values() for depth in range(len(path))}
    found = {}
    for line, path in paths.items():
        stem, label = (path, "Total") if path in inner or not path else (path[:-1], path[-1])
        is_bin = role_of(label) == "unknown" and bool(parse_label(label))
        found[line] = Heading(stem, label, "", is_bin)
    stems = {x.stem for x in found.values() if x.is_bin}
    # With one set of bins, "No cash rent" and the grand total belong to it.
    named = {line: x._replace(stem=()) for line, x in found.items()} if len(stems) == 1 else found
    return {line: x for line, x in named.items() if len(stems) == 1 or x.stem in stems}
