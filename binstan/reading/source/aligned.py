"""Text aligned with spaces, as R, pandas and Stata print it. Labels hold spaces of their own."""

import re
from bisect import bisect
from collections import Counter

from binstan.reading.grid import is_gap
from binstan.reading.labels.grammar import parse_label
from binstan.reading.numerals import is_number

_WORD = re.compile(r'"[^"]*"|\S+')
_WIDE_SPACE = re.compile(r" {2,}|\t")
_CHUNK = re.compile(r"\S+(?: \S+)*")
# A ruled line, or the types under a tibble's heading.
_RULE = re.compile(r"[-+= ]*[-=]{4}[-+= ]*|(?: +<\w+>)+ *")


def has_columns(text: str) -> bool:
    """Whether spaces part cells. "0 to 4" and "10 000" are one cell each, but "0 229" is two."""
    lines = [line for line in text[:100_000].split("\n")[:500] if re.search(r"\d", line)]
    spaced = [line for line in lines if _ends_in_number(line)]
    labels = sum(bool(parse_label(line.strip().strip('"'))) for line in lines)
    apart = any(re.fullmatch(r" *0 +\d+ *", x) or "  " in x.strip() for x in spaced)
    return 2 * len(spaced) >= len(lines) > 0 and (labels < len(spaced) or apart)


def _ends_in_number(line: str) -> bool:
    words = _WORD.findall(line)
    return len(words) > 1 and _is_cell(words[-1])


def _is_cell(word: str) -> bool:
    return is_number(word) or is_gap(word) or word.lower().endswith("inf")


def split(text: str) -> list[list[str]]:
    """Cells of aligned text: parted by wide spaces, or else a label followed by numbers."""
    placed = ["" if _RULE.fullmatch(line[:300]) else line for line in text.split("\n")]
    lines = [line.strip() for line in placed]
    data = [line for line in lines[:500] if _ends_in_number(line)]
    wide = Counter(len(_WIDE_SPACE.split(line)) for line in data)
    runs = Counter(len(_peel(line, len(line))) for line in data)
    by_gaps = wide.most_common(1)[0][0] if wide and wide[1] <= len(data) / 10 else 0
    full = [x for x in placed[:500] if _ends_in_number(x) and _fills(x, by_gaps)]
    if by_gaps and "\t" not in text and len(starts := _column_starts(full)) >= by_gaps:
        return [_by_position(line, starts, by_gaps) for line in placed]
    # A label may end in a number, so the true count of numbers is the least that is common.
    width = min((n for n, times in runs.items() if times >= len(data) / 10), default=1)
    worded = sum(bool(re.search(r"(?:[a-z]|\d -) [\d.,]+ ", x)) for x in data)
    if width > 2 and worded > len(data) / 2:
        width -= all(parse_label(_peel(line, width - 1)[0]) for line in data[1:-1])
    rows = []
    for line in lines:
        cells = _WIDE_SPACE.split(line)
        if not by_gaps or (len(cells) < by_gaps and width >= by_gaps and _ends_in_number(line)):
            cells = _peel(line, width)
        if len(cells) == 1 and len(_WORD.findall(line)) == (by_gaps or width):
            cells = _WORD.findall(line)
        rows.append([cell.strip('"') for cell in cells])
    return rows


def _fills(line: str, width: int) -> bool:
    return len(_CHUNK.findall(line)) >= max(width - 1, 2)


def _column_starts(lines: list[str]) -> list[int]:
    """Where columns start: at a gutter down all the lines, which is some line's wide space."""
    inked = {i for line in lines for i, sign in enumerate(line) if sign != " "}
    ink = "".join("x" if i in inked else " " for i in range(max(inked, default=0) + 1))
    gutters = [match.span() for match in re.finditer("(?<=x) +", ink)]
    starts = {0}
    for line in lines:
        for gap in re.finditer(r"(?<=\S) {2,}(?=\S)", line):
            inside = [a for a, b in gutters if gap.start() <= a and b <= gap.end()]
            if len(inside) == 1:  # Of two, one may be the space in "1 250".
                starts.add(inside[0] + 1)
    return sorted(starts)


def _by_position(line: str, starts: list[int], width: int) -> list[str]:
    """Each word in the column that it stands in, so that a blank cell stays where it is."""

    def places(pattern: re.Pattern[str]) -> list[tuple[int, str]]:
        found = pattern.finditer(line)
        return [(bisect(starts, (x.start() + x.end() - 1) // 2) - 1, x[0]) for x in found]

    words, chunks = places(_WORD), places(_CHUNK)
    one_each = len({column for column, _ in words}) == len(words) >= len(starts) - 1
    is_data = _ends_in_number(line) and _fills(line, width)
    if not (one_each or is_data) and len(chunks) == 1 and line[0] != " ":
        return [line]
    cells = [""] * len(starts)
    for column, text in words if one_each or is_data else chunks:
        cells[column] += f" {text}"
    return [cell.strip().strip('"') for cell in cells]


def _peel(line: str, width: int) -> list[str]:
    """At most `width` cells: the numbers at the end of the line, and what comes before them."""
    words = _WORD.findall(line)
    if line.startswith('"'):  # Quotes already show where each cell ends.
        return list(words)
    keep = len(words)
    while keep > 1 and len(words) - keep < width - 1 and _is_cell(words[keep - 1]):
        if words[keep - 1] == "-" and keep == 2:
            break
        keep -= 1
    return [" ".join(words[:keep]), *words[keep:]]
