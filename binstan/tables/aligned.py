"""Where a line of text parts into cells, given that labels hold commas and spaces of their own."""

import csv
import re
from bisect import bisect
from collections import Counter

from binstan.errors import InputError
from binstan.tables.grid import is_gap
from binstan.tables.labels import parse_label
from binstan.tables.numbers import is_number

_WORD = re.compile(r'"[^"]*"|\S+')
_WIDE_SPACE = re.compile(r" {2,}|\t")
_CHUNK = re.compile(r"\S+(?: \S+)*")
_RULE = re.compile(
    r"[-+= ]*[-=]{4}[-+= ]*|(?: +<\w+>)+ *"
)  # Or the types under a tibble's heading.


def separator(text: str, given: str | None) -> str:
    """The character between cells, where " " stands for text aligned with spaces.

    A general sniffer takes the commas of "$10,000 to $14,999;1,316" for separators.
    """
    if given is not None:
        given = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
        if len(given) != 1 or not given.isascii() or given.isalnum() or given in '"\n\r':
            raise InputError(f"--separator cannot be {given!r}. Give a sign, 'tab' or 'space'.")
        return given
    head = re.sub(r'"[^"]*"', "Q", text[:100_000])
    lines = [line for line in head.split("\n")[:500] if line.strip()]
    if lines and re.fullmatch("sep=[,;|\t]", lines[0]):
        return lines[0][-1]
    numeric = [line for line in lines if re.search(r"\d", line)]
    if all(re.fullmatch(r"Q|[(\[].*[)\]]", line.strip()) for line in numeric):
        numeric = lines
    bare = [re.sub(r"[(\[][-+\w. ]+[,;] *[-+\w.]+[)\]]", "Q", line) for line in numeric]
    parted = Counter(sign for line in bare for sign in "\t;|," if sign in line)
    for sign in "\t;|":
        if parted[sign] > max(parted[","] / 2, len(bare) / 4):
            return sign
    if parted[","] and _commas_part_cells(lines, bare):
        return ","
    labels = sum(bool(parse_label(line.strip())) for line in numeric)
    spaced = [line for line in numeric if _ends_in_number(line)]
    # "0 to 4" and "10 000" are one cell each; "0 229" is two, if the heading has two words too.
    if (
        2 * len(spaced) >= len(numeric)
        and spaced
        and (labels < len(spaced) or _is_two_columns(spaced))
    ):
        return " "
    return "\t"


def _commas_part_cells(lines: list[str], numeric: list[str]) -> bool:
    inside_number = r"(?<=\d),(?=\d)"
    outside = sum("," in re.sub(inside_number, "", line) for line in numeric)
    with_comma = sum("," in line for line in numeric)
    if outside > with_comma / 2 and with_comma > len(numeric) / 4:
        return True
    if (
        sum(bool(re.search(r"\S {2,}[\d.,%]+$", line.rstrip())) for line in numeric)
        > with_comma / 2
    ):
        return False
    headings = [line for line in lines[:20] if not re.search(inside_number, line)]
    if any(re.search(r",\S|,$", line) for line in headings):
        return True
    # Without a heading to show it, the commas must come once in every line and not be in labels.
    widths = {len(row) for row in csv.reader(numeric[1:])}
    if len(widths) > 1 or widths == {1}:
        return False
    return "," in lines[0] or not all(parse_label(line) for line in numeric[1:])


def _ends_in_number(line: str) -> bool:
    words = _WORD.findall(line)
    return len(words) > 1 and _is_cell(words[-1])


def _is_two_columns(lines: list[str]) -> bool:
    return any(re.fullmatch(r" *0 +\d+ *", line) or "  " in line.strip() for line in lines)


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
    if (
        width > 2
        and sum(bool(re.search(r"(?:[a-z]|\d -) [\d.,]+ ", x)) for x in data) > len(data) / 2
    ):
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
