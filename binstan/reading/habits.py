"""Ways of writing that no single cell shows, but that many cells of a file share."""

import operator
import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np

from binstan.reading.grid import Column, Grid, numbered
from binstan.reading.labels.grammar import MAX_LABEL
from binstan.reading.labels.headings import COUNT_ROLES, role_in
from binstan.reading.labels.meanings import Meanings
from binstan.reading.numerals import NUMERAL, cell_number, is_number
from binstan.tables.numbers import Flags
from binstan.tables.spans import Span

MOST_WORDS = 4  # that labels may share at one end
_SIGNS = frozenset(["<", ">", "<=", ">="])
_WORD_BREAK = re.compile(r"(?<=[^\s_;:])[\s_;:]+")
_RANGE = re.compile(rf"(\D*)({NUMERAL})(\D*?(?:[-–]|to) ?)({NUMERAL})(\D*)")
_WITH_PERCENT = re.compile(r"(\d[\d,. ]*?) ?\( ?<?\d[\d.,]* ?(%?)\)")
_WITH_COUNT = re.compile(r"(\d[\d.,]*) ?(%?) ?\((?:[nN] ?= ?)?(\d+(?:[,. ]\d{3})*)\)")
_COUNT_HEADING = re.compile(r",? ?(?:%|percent\w*) ?\((?:n|no\.?|number|count)\)", re.I)
_PERCENT_HEADING = re.compile(r" ?\( ?[^()\d]*(?:%|percent)[^()]*\)", re.I)


def spellings(grid: Grid, meanings: Meanings) -> dict[str, str]:
    """Return plain words for labels that cannot be read alone, each by a regular expression."""
    tops = [*dict.fromkeys(x for column in grid.columns for x in column.distinct(slice(grid.top)))]
    texts = [x for x in tops if len(x) < MAX_LABEL and not is_number(x)]
    texts = [x for x in texts if re.search(r"\d", x)][:500]
    odd = [x for x in texts if not isinstance(meanings.either(x), Span)]
    found = _without_indents(tops) or _turned_round(odd)
    found = found or (_without_shared_end(texts, meanings) if odd[1:] else {})
    return {re.escape(text): plain.replace("\\", "") for text, plain in found.items()}


def _without_indents(texts: list[str]) -> dict[str, str]:
    """Beside ".Total", the dot of ".18 to 24" is an indent, as the US Census Bureau writes them."""
    dotted = [x for x in texts if re.match(r"\.+\w", x) and not is_number(x)][:500]
    is_indent = any(x.lstrip(".")[0].isalpha() for x in dotted)
    return {x: x.lstrip(".") for x in dotted if is_indent}


def _turned_round(texts: list[str]) -> dict[str, str]:
    """Ranges from large to small, as sieves have, where one ends as the next starts."""
    matches = [x for x in map(_RANGE.fullmatch, texts) if x]
    falling = [x for x in matches if cell_number(x[2]) > cell_number(x[4])]
    if not {x[2] for x in falling} & {x[4] for x in falling}:
        return {}
    return {x[0]: x.expand(r"\1\4\3\2\5") for x in falling}


def _without_shared_end(texts: list[str], meanings: Meanings) -> dict[str, str]:
    """Bins that all start or end alike, as with "Homes with", a year, or a pivot's "SUM 1"."""
    rests: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for text in texts:
        breaks = list(_WORD_BREAK.finditer(text))
        for gap in breaks[::-1][:MOST_WORDS]:
            rests["", text[gap.end() :]][text] = text[: gap.start()]
        if number := re.match(r"\d+ ?[-.:] +", text):  # as a numbered list does
            rests["1", "."][text] = text[number.end() :]
        for gap in breaks[:MOST_WORDS]:
            rests[text[: gap.start()], ""][text] = text[gap.end() :]

    shared = [x for ends, x in rests.items() if len(x) > 2 and not _matters("".join(ends))]
    shared = [x for x in shared if not _make_a_table([*x], meanings)]
    return max((x for x in shared if _make_a_table([*x.values()], meanings)), key=len, default={})


def _matters(words: str) -> bool:
    """Whether they are part of the numbers, or say that these are no counts."""
    is_numeral = re.search(r"^000|minus|negative|below", words, re.I)
    return bool(is_numeral) or role_in(words) not in ("", *COUNT_ROLES)


def _make_a_table(labels: list[str], meanings: Meanings) -> bool:
    """Whether they are bins that follow on, and more than the numbers of "Wave 1" and "Wave 2"."""
    spans = sorted(x[:2] for x in map(meanings.either, labels) if isinstance(x, Span))
    follow_on = all(0 <= b[0] - a[1] <= 1 for a, b in pairwise(spans))
    return len(spans) >= max(3, len(labels) - 2) and follow_on and spans[-1][0] < spans[-1][1]


def with_signs(grid: Grid) -> Grid:
    """Return the grid with any column of < and > joined to the results beside it."""
    for i, column in enumerate(grid.columns):
        if len(column.texts) > 7 or _SIGNS.isdisjoint(column.texts):
            continue
        is_sign, columns = column.where(_SIGNS.__contains__), [*grid.columns]
        for k in (i + 1, i - 1):
            if 0 <= k < len(columns) and _qualifies(is_sign, columns[k].numeric):
                signs = (column[row] if x else "" for row, x in enumerate(is_sign))
                texts = [sign + columns[k][row] for row, sign in enumerate(signs)]
                columns[k] = Column.of(*numbered(texts))
                columns[i] = Column.of(0 * column.codes, [""])
                return with_signs(replace(grid, columns=columns))
    return grid


def _qualifies(is_sign: Flags, is_result: Flags) -> bool:
    """Whether some of the results have a sign. One in every row may stand between two bounds."""
    return bool(is_result[is_sign].all() and not is_sign[is_result].all())


def without_percentages(grid: Grid) -> Grid:
    """Return the grid with only the counts of cells such as "18 (7.2%)", as papers print them."""
    columns = [*grid.columns]
    tops = [column.distinct(slice(grid.top)) for column in columns]
    is_said = any(_PERCENT_HEADING.search(text) for top in tops for text in top)
    are_counts_said = any(_COUNT_HEADING.search(text) for top in tops for text in top)
    for i, top in enumerate(tops):
        pairs = [x for x in map(_WITH_PERCENT.fullmatch, top) if x and (x[2] or is_said)]
        if len(pairs) > 1 or (pairs and pairs[0][2]):
            texts = [
                x[1] if (x := _WITH_PERCENT.fullmatch(text)) else _PERCENT_HEADING.sub("", text)
                for text in columns[i].texts
            ]
        elif _are_counts_in_brackets(top, are_counts_said):
            texts = [
                x[3] if (x := _WITH_COUNT.fullmatch(text)) else _COUNT_HEADING.sub("", text)
                for text in columns[i].texts
            ]
        else:
            continue
        columns[i] = Column.of(columns[i].codes, texts)
    if all(map(operator.is_, columns, grid.columns)):
        return grid
    remarks = (*grid.about.remarks, "Left out: the percentages in the cells of the counts.")
    return replace(grid, columns=columns, about=replace(grid.about, remarks=remarks))


def _are_counts_in_brackets(cells: list[str], is_said: bool) -> bool:
    """As in "7.2% (18)". Bases and standard errors are not in proportion to the percentages."""
    pairs = [x for x in map(_WITH_COUNT.fullmatch, cells) if x and (x[2] or is_said)]
    percentages = np.array([cell_number(x[1]) for x in pairs])
    counts = np.array([float(re.sub(r"\D", "", x[3])) for x in pairs])
    if len(pairs) < 2 or not counts.any():
        return False
    return np.allclose(percentages, counts * percentages.sum() / counts.sum(), atol=0.7)
