"""Cells that hold published figures, and the figures that they make, with their errors."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from binstan.common.errors import InputError
from binstan.common.names import Name
from binstan.common.spelling import option
from binstan.reading.assembly import margins
from binstan.reading.assembly.figures import FigureTexts, siblings
from binstan.reading.grid import TOP
from binstan.reading.labels.groups import Group, figure_coded
from binstan.reading.labels.headings import says
from binstan.reading.layout.counts import headed
from binstan.reading.layout.headers import Header
from binstan.reading.layout.roles import Layout
from binstan.reading.numerals import cell_number
from binstan.reading.request import Request, is_literal
from binstan.tables.figures import Figure, is_fraction, quantity_named

Label = Name | Group
KINDS = {  # what a group's number is, by the words of its heading
    "group_share": r"share|percent of|% of|^%|\(%\)",
    "lower": r"lower|\bfrom\b|minimum",
    "upper": r"upper|limit|cut|threshold|maximum|bound|\b(?:to|tc|top of)\b",
    "group_mean": r"mean|average",
}


class Place(NamedTuple):
    label: Label
    row: int
    column: int
    heading: str
    table: str = ""  # where each column is a table of its own

    @property
    def figure(self) -> tuple[Label, str, int]:
        """What tells it from the other places of its table."""
        return self.label, kind_in(self.heading) * isinstance(self.label, Group), self.column


def coded_rows(request: Request, header: Header, rows: list[int]) -> list[Place]:
    """A row for each figure, with its code in one column, as tidycensus gives them."""
    values = headed(header, range(header.width), "count", "value")
    for column in request.grid.columns if values else ():
        if any(map(figure_coded, column.distinct(rows[:TOP]))):
            coded = [(figure_coded(column[row]), row) for row in rows]
            return [Place(label, row, values[0], column[row]) for label, row in coded if label]
    return []


def with_named(request: Request, header: Header, labels: list[Label | None]) -> list[Label | None]:
    """The label of each column: none for margins, and what the options say where they name it."""
    labels = [None if header.role(i) in ("margin", "error") else x for i, x in enumerate(labels)]
    for key, column in request.setting_columns().items():
        for index in header.mentioned([column]):
            keyword, _, name = key.partition(" ")
            labels[index] = quantity_named(name) if keyword == "known" else None
    return labels


def places_across(
    request: Request, header: Header, rows: list[int], labels: Sequence[Label | None]
) -> list[Place]:
    labelled = {i: label for i, label in enumerate(labels) if label}
    return [
        Place(label, row, i, header.name(i))
        for row in rows
        if any(request.grid.columns[i].numeric[row] for i in labelled)
        for i, label in labelled.items()
    ]


class Reader:
    """Of the figures at some places of one file."""

    def __init__(self, request: Request, header: Header, rows: list[int]) -> None:
        self._request, self._header = request, header
        self._layout = Layout(request, header, np.array(rows), [], [], [], context=header.title)
        self._siblings: dict[int, tuple[int | None, int | None]] = {}
        self._errors: Mapping[str, float | str | None] = {
            str(quantity_named(name)): x for name, x in request.options.known_se.items()
        }

    def figures(self, places: list[Place]) -> list[Figure]:
        grid, decimal = self._request.grid, self._request.options.decimal
        is_down = len({x.row for x in places}) > 1
        series: defaultdict[object, list[tuple[Place, str]]] = defaultdict(list)
        for place in places:  # Figures of one kind are read together: all in percent, or none.
            label, text = place.label, grid.columns[place.column][place.row]
            kind = kind_in(place.heading) if isinstance(label, Group) else label.kind
            series[kind, place.column * is_down].append((place, text))
        found: dict[str, Figure] = {}
        for of_series in series.values():
            cells = FigureTexts([text for _, text in of_series], decimal, of_series[0][0].heading)
            groups = {
                x.label: cells.number(text) for x, text in of_series if isinstance(x.label, Group)
            }
            kind = _kind_of(groups, of_series[0][0].heading, self._header.title) if groups else ""
            for place, text in of_series:
                label = place.label
                name = of_group(label, kind) if isinstance(label, Group) else label
                one = name and self._figure(str(name), cells, text, place)
                if one and found.setdefault(one.name, one).value != one.value:
                    raise InputError(
                        f"Row {grid.number(place.row)} gives a second {one.name}, in column "
                        f"{self._header.show(place.column)}. Choose with {option('count')}."
                    )
        return list(found.values())

    def _figure(self, name: str, cells: FigureTexts, text: str, place: Place) -> Figure | None:
        header, options = self._header, self._request.options
        if place.column not in self._siblings:
            self._siblings[place.column] = siblings(header, place.column)
        (margin, annotation), given = self._siblings[place.column], self._errors.get(name)
        margin = margin if is_literal(given) else header.find("known_se", given)[0]
        first, second = (
            "" if i is None else self._request.grid.columns[i][place.row]
            for i in (margin, annotation)
        )
        se = cell_number(str(given)) if is_literal(given) else math.nan
        if math.isnan(se) and margin is not None and options.margins == "use":
            # The margin of a share is in its own percent, and not in percent of it.
            is_own = is_fraction(quantity_named(name)) and not says(header.name(margin), "relative")
            error = np.array(cells.number(first)), 100 if is_own else cells.number(text)
            heading = re.sub(r"^\w+_\d+M$", "Margin of error", header.name(margin))
            se = float(margins.standard_errors(self._layout, heading, margin, *error))
        return cells.figure(name, text, se, (first, second))


def kind_in(heading: str) -> str:
    return next((kind for kind, words in KINDS.items() if re.search(words, heading, re.I)), "")


def _kind_of(groups: dict[Group, float], heading: str, title: str) -> str:
    """By the heading; or else by the numbers; or else by the file's title."""
    is_top = all(group.high == 1 for group in groups)  # their thresholds are lower limits
    if kind := kind_in(heading):
        return "lower" if kind == "upper" and is_top else kind
    numbers = {group: x for group, x in groups.items() if not math.isnan(x)}
    if all(group.high < 1 for group in numbers):
        return "upper"  # The top group has a share and a mean, but no limit.
    width = max(round(group.high - group.low, 9) for group in numbers)
    total = sum(x for group, x in numbers.items() if math.isclose(group.high - group.low, width))
    if 0.97 < total < 1.03 or 97 < total < 103:
        return "group_share"
    if title := re.sub(r"(?i)\b(from|to)\b", "", title):
        return _kind_of(groups, title, "")
    raise InputError(
        "The groups' numbers may be means or upper limits. If they are limits, say which with "
        f"{option('quantiles', '0.2=LABEL,0.4=LABEL')}. If they are means, name their columns as "
        f"in {option('known', 'group_mean_0_0.2=COLUMN')}."
    )


def of_group(group: Group, kind: str) -> Name | None:
    if kind in ("lower", "upper"):
        level = group.low if kind == "lower" else group.high
        return Name("q", (level,)) if 0 < level < 1 else None
    if kind == "group_share" and group.high == 1:
        return Name("top_share", (round(1 - group.low, 10),))
    return Name(kind, group)
