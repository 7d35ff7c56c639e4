"""Files that name each bin by a code, as in B19001_002E: across the header, or down a column."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from binstan.common.spelling import option
from binstan.reading.agencies.codebooks import Codebook, shipped, supplied
from binstan.reading.grid import About, Column, Grid, Heading, combine, first_rows, letters
from binstan.reading.labels.groups import figure_coded
from binstan.reading.labels.meanings import Meanings
from binstan.reading.options import ReadOptions
from binstan.reading.problems import shorten
from binstan.reading.words import Data


class _Code(NamedTuple):
    table: str
    line: int
    measure: str  # Empty for an annotation or a percentage.


def with_labels(grid: Grid, options: ReadOptions, agency: Data) -> tuple[Grid, dict[str, str]]:
    """The grid with what its codes stand for, and a meaning for the codes that are no counts."""
    row, column = _first_code(grid, agency)
    across, down = _parse(grid.row(row), agency), grid.columns[column]
    is_wide = len(across) > 1 or down.numeric[row + 1 :].any()
    codes = across if is_wide else _parse(down.texts, agency)
    head = row if is_wide else max(row - 1, 0)
    grid = _with_geoid(grid, head, agency)
    tables = {code.table for code in codes.values()}
    labels = grid.row(min(row + 1, grid.height - 1))
    if is_wide and any("!!" in cell for cell in labels):  # as data.census.gov has under its codes
        if not _codes_say_more(agency, codes, dict(zip(grid.row(row), labels, strict=True))):
            titles = {x.title for table in tables for x in shipped(agency, table)[:1]}
            titles |= {agency["titles"][table] for table in tables & agency["titles"].keys()}
            variables = {title: (title, "") for title in titles if len(tables) == 1}
            return dataclasses.replace(grid, about=About(variables=variables)), {}
        cells = [f"{letters(i)}{grid.number(row + 1)}" for i in range(len(labels))]
        grid = grid.with_cells(dict.fromkeys(cells, ""))
    if any(map(Meanings(options).given, codes)) and options.label:
        return grid, {}

    cells = grid.row(row) if is_wide else [down.texts[code] for code in down.codes.tolist()]
    times = Counter({codes[cell]: n for cell, n in Counter(cells).items() if cell in codes})
    books, about = _codebooks(options.variables, agency, times)
    headings = {}
    for text, (table, line, measure) in codes.items():
        heading = books[table].lines.get(line) if table in books and measure else None
        stem = (table,) * (len(books) > 1) + heading.stem if heading else ()
        headings[text] = (heading or Heading((), "", "", False))._replace(
            stem=stem, measure=measure
        )
    if is_wide:
        by_column = {i: headings[cell] for i, cell in enumerate(cells) if cell in codes}
        about = dataclasses.replace(about, headings=by_column, code_row=row)
        return dataclasses.replace(grid, about=about), {}
    if not books:
        return dataclasses.replace(grid, about=about), {}
    unread = "|".join(text for text, x in headings.items() if not x.label)
    return _relabel(grid, column, headings, about), {unread: "other statistic"} if unread else {}


def _codes_say_more(agency: Data, codes: dict[str, _Code], labels: dict[str, str]) -> bool:
    """Than the labels under them: those of figures, and of two-way tables whose bins are known."""
    table, *others = {code.table for code in codes.values()}
    if all(figure_coded(f"{x}_001") for x in (table, *others)):
        return True
    is_two_way = any("rows" in x and re.fullmatch(x["code"], table) for x in agency["tables"])
    lines = shipped(agency, table)[0].lines if is_two_way and not others else {}
    said = {code.line: labels[text] for text, code in codes.items() if code.measure == "Estimate"}
    agree = [said.get(k, "").endswith(x.label) for k, x in lines.items() if x.is_bin]
    return bool(agree) and all(agree)


def _parse(texts: Iterable[str], agency: Data) -> dict[str, _Code]:
    signature = re.compile(agency["signature"])
    matches = {x: signature.fullmatch(re.sub(r"_([EM])(\d+)$", r"_\2\1", x)) for x in texts}
    return {
        text: _Code(x[1].upper(), int(x[2]), agency["suffixes"].get((x[3] or "").upper(), ""))
        for text, x in matches.items()
        if x
    }


def _first_code(grid: Grid, agency: Data) -> tuple[int, int]:
    return next(
        (row, grid.row(row).index(text))
        for row in range(grid.top)
        for text in _parse(grid.row(row), agency)
    )


def _with_geoid(grid: Grid, head: int, agency: Data) -> Grid:
    """With a column GEOID, where the file has the area only in parts."""
    names = [cell.lower() for cell in grid.row(head)]
    kinds = [x for x in agency["area"] if x in names]
    kinds = [x for x in kinds if x in agency["across_states"]] or kinds
    parts = [(grid.columns[names.index(x)], agency["area"][x]) for x in kinds]
    # The API ends each row with its area. ZZ is the part of a state that no district holds.
    is_whole = names[-1] in agency["area"] or not kinds or names.index(kinds[-1]) != len(names) - 2
    is_whole |= bool(_parse(grid.row(head)[-1:], agency)) or names[-1] in ("name", "year", "")
    coded = (x.where(lambda text: text.isdigit() or {*text} == {"Z"}) for x, _ in parts)
    numbered = is_whole and all((x | (grid.fill == 0))[head + 1 :].all() for x in coded)
    if not parts or not numbered or {"geo_id", "geoid"} & set(names):
        return grid
    codes = combine(*(column.codes for column, _ in parts))
    texts = ["".join(x[row].zfill(digits) for x, digits in parts) for row in first_rows(codes)]
    texts = [x if grid.fill[row] else "" for x, row in zip(texts, first_rows(codes), strict=True)]
    texts[codes[head]] = "GEOID"
    return dataclasses.replace(
        grid, columns=[*grid.columns, Column.of(codes, texts)], joined=(*map(names.index, kinds),)
    )


def _codebooks(
    path: str | None, agency: Data, times: Counter[_Code]
) -> tuple[dict[str, Codebook], About]:
    """The tables that can be read, and what there is to say of them and of the others."""
    tables = sorted({code.table for code in times})
    given = supplied(path, agency, set(tables)) if path else {}
    books, remarks, problems = {}, [], []
    for table in tables:
        lines = {
            x.line: n for x, n in times.items() if x.table == table and x.measure == "Estimate"
        }
        editions = shipped(agency, table)
        if table in given:
            title = given[table].title or "".join(x.title for x in editions[:1])
            editions = [given[table]._replace(title=title)]
        if book := _edition(editions, lines):
            books[table] = book
            remarks += [f"The labels are those of {table} from {book.years}."] * bool(book.years)
        elif table in agency["statistics"] or (editions and not editions[0].lines):
            what = agency["statistics"].get(table, "something else")
            problems.append(
                f"{table} holds {what}, not counts by bin. Give a table such as B19001."
            )
        elif editions and (lacking := _lacking(editions[0], lines)) and table not in given:
            problems.append(
                f"{table} lacks the lines {shorten([f'{x:03}' for x in lacking])}. Download the "
                "whole table or, if it had other lines that year, give its labels with "
                f"{option('variables')}."
            )
        else:
            problems.append(
                f"The labels of {table} are not known for these lines. Give {option('variables')} "
                "the API's variables.json for that year, or a table with the columns name and "
                "label."
            )
    if unread := [x for x in tables if x not in books and x not in agency["statistics"]]:
        remarks.append(f"Not read, for want of lines or labels: {shorten(unread)}.")
    variables = {table: (book.title, "") for table, book in books.items()}
    if not books:
        return {}, About(problem=problems[0])
    return books, About(variables=variables, remarks=tuple(remarks))


def _lacking(book: Codebook, lines: dict[int, int]) -> list[int]:
    """The bins that the file leaves out of a set that it has in part."""
    stems = {
        book.lines[line].stem for line in lines if line in book.lines and book.lines[line].is_bin
    }
    wanted = [i for i, x in book.lines.items() if x.is_bin and (x.stem in stems or not stems)]
    return [line for line in wanted if line not in lines]


def _edition(editions: list[Codebook], lines: dict[int, int]) -> Codebook | None:
    """Where a table has changed, a code may be either of two bins, so the lines must show which."""
    for book in editions:
        if not book.lines or _lacking(book, lines):
            continue
        # In a file of several years, the lines that an edition added come less often.
        even = len({lines[i] for i, x in book.lines.items() if x.is_bin and i in lines}) == 1
        if len(editions) == 1 or (even and (book is editions[0] or set(lines) == set(book.lines))):
            return book
    return None


def _relabel(grid: Grid, column: int, headings: dict[str, Heading], about: About) -> Grid:
    """Labels in place of a column's codes, and a new column for which table each is of."""
    columns, old = list(grid.columns), grid.columns[column]
    found = [headings.get(text, Heading((), "", "", False)) for text in old.texts]
    columns[column] = Column.of(
        old.codes, [x.label or y for x, y in zip(found, old.texts, strict=True)]
    )
    about = dataclasses.replace(about, options={"bins": column + 1})
    if len({x.stem for x in found if x.is_bin}) > 1:
        about = dataclasses.replace(about, keys=(len(columns),))
        columns.append(Column.of(old.codes, [" / ".join(x.stem) for x in found]))
    return dataclasses.replace(grid, columns=columns, about=about)
