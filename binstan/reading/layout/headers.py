"""The headings of the columns, and finding a column by name."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.grid import TOP, Grid, letters, position_of
from binstan.reading.labels.groups import figure_label
from binstan.reading.labels.headings import is_only, is_unit_row, role_in, without_level, words_for
from binstan.reading.labels.meanings import spoken
from binstan.reading.numerals import is_number
from binstan.reading.options import listed
from binstan.reading.problems import shorten
from binstan.reading.request import Request

Path = tuple[str, ...]


class Header:
    """The rows above the data. Each column has a path, such as ("All races", "Number")."""

    def __init__(self, grid: Grid, rows: Sequence[int], needed: Iterable[int], depth: int = 1):
        """Use as few of the last `rows` as tell the `needed` columns apart."""
        needed = list(needed)
        above = [grid.row(row) for row in rows[-12:]]
        self.width, self._about = len(grid.columns), grid.about
        self.paths: list[Path] = [()] * self.width
        wide = [cells for cells in above[:-1] if any(cells[1:])] + above[-1:]
        if depth == 1 and len(needed) > 1 < len(wide) and sum(map(bool, wide[-1])) == 1:
            wide.pop()  # A unit for all the columns, such as "Persons".
        elif depth == 1 and len(wide) > 1 and is_unit_row(wide[-1]) and not is_unit_row(wide[-2]):
            depth = 1 + all(name for name, unit in zip(*wide[-2:], strict=True) if unit)
        used: list[list[str]] = []
        for count in range(min(depth, len(wide)) or 1, len(wide) + 1):
            paths = _paths(wide[-count:], min(1, *needed) if needed else 1)
            names = {paths[column] for column in needed} - {()}
            if not used or len(names) > len({self.paths[column] for column in needed} - {()}):
                self.paths, used = paths, wide[-count:]
            if len(names) == len(needed):
                break
        self.rows = [row for row, cells in zip(rows[-12:], above, strict=True) if cells in used]
        self.title = " ".join(
            cell for cells in above if cells not in used for cell in cells if cell
        )
        self._names = [
            {_name(text) for text in (*path, self.name(column), *(row[column] for row in wide))}
            for column, path in enumerate(self.paths)
        ]

    def name(self, column: int) -> str:
        return " / ".join(self.paths[column])

    def show(self, column: int) -> str:
        return f"{column + 1} ({self.name(column)})" if self.paths[column] else str(column + 1)

    def listing(self, columns: Iterable[int]) -> str:
        return shorten([self.show(column) for column in columns])

    def spelled(self, columns: list[int]) -> str:
        """As an option names them: by their headings where that is plain, or else by letters."""
        names = [self.name(i) for i in columns]
        is_plain = all(
            self.named(x) == [i] and "," not in x for x, i in zip(names, columns, strict=True)
        )
        return ",".join(names if is_plain and len(names) < 6 else map(letters, columns))

    def role(self, column: int) -> str:
        return role_in(self.meaning(column))

    def meaning(self, column: int) -> str:
        """The heading or, if that is an agency's code, what kind of number it stands for."""
        heading = self._about.headings.get(column)
        return heading.measure if heading else self.name(column)

    def only(self, topic: str) -> list[int]:
        """The first column, if any, that has just such a word in some row of its heading."""
        return [i for i, x in enumerate(self._names) if any(is_only(y, topic) for y in x)][:1]

    def known_keys(self) -> list[int]:
        """Columns that are keys whatever the other rows are: a GEOID, and what an agency adds."""
        return [*self.only("area"), *self._about.keys]

    def named(self, name: str) -> list[int]:
        """Columns with this whole heading or, failing that, with it as a part."""
        key = _name(name)
        found = [column for column, names in enumerate(self._names) if key and key in names]
        whole = [column for column in found if _name(self.name(column)) == key]
        last = [column for column in found if key in map(_name, self.paths[column][-1:])]
        return [column for column in whole if self.name(column) == name] or whole or last or found

    def mentioned(self, names: Iterable[str]) -> list[int]:
        """Like `find`, for names that need not be columns."""
        return [i for name in names for i in self.named(name) or positions(name, self.width)]

    def find(self, keyword: str, value: Any) -> list[int]:
        """The columns that an option names."""
        columns = []
        for item in listed(value):
            for name in [item] if self.named(item) else item.split(","):
                named, placed = self.named(name), positions(name, self.width)
                if named and placed and named != placed and name.strip().isdigit():
                    raise InputError(
                        f"{option(keyword, name)} could be a name or a position. Give the column's "
                        "letter instead: A for the first, B for the second, and so on."
                    )
                if not (named or placed):
                    raise InputError(
                        f"{option(keyword)}: there is no column {name.strip()!r}. "
                        f"The columns are {self.listing(range(self.width))}."
                    )
                columns += named or placed
        return list(dict.fromkeys(columns))

    def closest(self, column: int, candidates: Sequence[int]) -> int:
        """The candidate whose heading is most like this column's; of equals, the nearest."""
        terms = _terms(self.name(column))

        def distance(other: int) -> tuple[int, int, float]:
            words = _terms(self.name(other))
            shared = len(terms & words)
            return -shared, len(words - terms) * bool(shared), abs(other - column + 0.1)

        return min(candidates, key=distance)


def _terms(heading: str) -> set[str]:
    return set(words_for("percent").sub("%", spoken(without_level(heading))).split())


def _name(text: str) -> str:
    return re.sub(r"\s*(?:!!|/)\s*", "/", " ".join(text.casefold().split())).rstrip(":")


def _paths(rows: list[list[str]], first: int) -> list[Path]:
    """A heading spreads right over blank cells, as far as the heading above it does."""
    paths: list[Path] = [()] * len(rows[0])
    for depth, cells in enumerate(rows):
        parents, carried = list(paths), ""
        for column, cell in enumerate(cells):
            spreads = first < column and parents[column] == parents[column - 1]
            carried = cell or (carried if spreads and depth < len(rows) - 1 else "")
            paths[column] += tuple(filter(None, map(str.strip, carried.split("!!"))))
    return paths


def positions(name: str, width: int) -> list[int]:
    """The columns meant by 3, C, 3-12 or C:L."""
    match = re.fullmatch(r"(\d+|[A-Z]{1,2})(?:[-:](\d+|[A-Z]{1,2}))?", name.strip())
    if not match:
        return []
    start, stop = (
        int(x) if x.isdigit() else position_of(x) for x in (match[1], match[2] or match[1])
    )
    return list(range(start - 1, stop)) if 1 <= start <= stop <= width else []


def header_of(request: Request) -> Header:
    """Return the headings as they are known before the bins are found."""
    grid, blocks = request.grid, request.blocks
    rows = [x for x in heading_rows(request) if x in blocks.head or _has_text(grid, x)]
    # An index or a corner has no heading, and a title above is none for it.
    has_corner = bool(rows and grid.columns[0][rows[-1]])
    return Header(grid, rows, [i for i in blocks.numeric if i or has_corner])


def _has_text(grid: Grid, row: int) -> bool:
    """And none that is like the next row's, as data would be."""
    pairs = zip(grid.row(row), grid.row(min(row + 1, grid.height - 1)), strict=True)
    texts = [(x, y) for x, y in pairs if x and (not is_number(x) or "%" in {*x} - {*y})]
    are_alike = (x == y or (figure_label(x) and figure_label(y)) for x, y in texts)
    return bool(texts) and not any(are_alike)


def heading_rows(request: Request) -> list[int]:
    """Return the rows that may hold headings."""
    blocks = request.blocks
    return [*blocks.head, *blocks.body[: not blocks.is_headed].tolist()][-TOP:]


def locate(request: Request, value: Any) -> list[int]:
    """Like `Header.find`, for names that may be in any of those rows, or in none."""
    grid, names = request.grid, listed(value)
    top = [grid.row(row) for row in heading_rows(request)] if names else []
    top = sorted(top, key=lambda cells: not any(cells[1:]))  # A title may repeat a heading.

    def named(name: str) -> list[int]:
        for cells in top if not re.fullmatch(r"[\d,-]+", name) else ():
            found = [i for i, cell in enumerate(cells) if cell and _name(cell) == _name(name)]
            if found:
                return found[:1]
        return []

    parts = [part for item in names for part in ([item] if named(item) else item.split(","))]
    return [column for x in parts for column in named(x) or positions(x, len(grid.columns))]


def table_names(paths: Sequence[Path]) -> list[str]:
    """Names for tables that lie side by side: the parts of their headings that differ."""
    common = set(paths[0]).intersection(*paths)
    return [" / ".join(part.rstrip(":") for part in path if part not in common) for path in paths]
