"""Among the numeric columns beside the bins: which hold counts, and what each table is called."""

import re
from collections.abc import Iterable

import numpy as np

from binstan.common.errors import InputError, Remedy
from binstan.common.spelling import option
from binstan.reading import sense
from binstan.reading.grid import Grid
from binstan.reading.labels.headings import (
    COUNT_ROLES,
    is_amount,
    is_measure,
    is_only,
    says,
    unit_in,
    without_level,
)
from binstan.reading.labels.meanings import role_of, spoken
from binstan.reading.layout.headers import Header, table_names
from binstan.reading.layout.roles import CountColumn, Margin, measure_of
from binstan.reading.problems import no_counts
from binstan.tables import sizes
from binstan.tables.numbers import Floats, Ints
from binstan.tables.units import CURRENCIES, MEASURED

_IN_MONEY = re.compile(r"\([$€£] ?(?:1,?)?(?:000s?|k|m|bn|millions?|thousands?)\)")


def headed(header: Header, columns: Iterable[int], *roles: str) -> list[int]:
    return [column for column in columns if header.role(column) in roles]


def named_counts(header: Header, names: list[str]) -> list[int]:
    """The columns of `count`. A heading such as "All races" spans means as well as counts."""
    columns = header.find("count", names)
    if len(columns) > len(",".join(names).split(",")):
        columns = headed(header, columns, *COUNT_ROLES) or headed(header, columns, "") or columns
    return columns


def choose_counts(
    grid: Grid, header: Header, columns: list[int], bins: int, rows: Ints, tables: Ints
) -> list[int]:
    """The columns of counts, where the file leaves no doubt. `tables` is the table of each row."""
    cells = {i: grid.columns[i].distinct(rows[:50]) for i in columns}
    first = rows[tables == tables[0]][:200]
    columns = _possible_counts(grid, header, _of_panel(header, columns, bins), bins, first)
    shares = [i for i in columns if any(x.endswith("%") for x in cells[i])]
    if len(columns) == 2 and shares == columns[:1] and not header.name(columns[1]):
        return columns[1:]
    totals = repeated_totals(grid, header, columns, rows, tables)
    columns = [i for i in columns if i not in totals]
    same = [i for i in headed(header, columns, *COUNT_ROLES) if _is_constant(grid, i, rows, tables)]
    if same and any(not _is_constant(grid, i, rows, tables) for i in headed(header, columns, "")):
        raise _question(header, columns)
    named = headed(header, columns, "count") or headed(header, columns, "value")
    plain = [i for i in headed(header, columns, "", "counted") if not says(header.name(i), "key")]
    if len(plain) > 2:  # Among AT, BE and DK, SE is Sweden.
        plain = [i for i in columns if i in plain or len(header.name(i)) == 2]
        named = [i for i in named if i not in plain]
    if len(plain) > 1 and [header.name(i) for i in named] == ["N"]:  # A count, or North?
        raise _question(header, columns)
    groups = [i for i in plain if i > bins and not says(header.name(i), "lower", "upper")]
    if len(named) == 1 < sum(_are_whole(grid, i, rows) for i in groups):
        raise _question(header, sorted(named + plain))  # "Number" may be part of a group's name.
    plain = [i for i in plain if i > bins] or [i for i in plain if header.name(i)]
    original = {*without_derived(grid, columns, bins, first)}
    plain = [i for i in plain if i in original]
    plain = plain[:2] + [i for i in plain[2:] if not is_only(header.name(i), "change")]
    if not named:
        numbers = {i: grid.columns[i].numbers()[first] for i in columns[:50]}
        are_bare = bool(grid.columns[bins].numeric[rows].all())
        _require_no_other_scale(header, plain, numbers, are_bare)
    found = named or plain or headed(header, columns, "percent") or headed(header, columns, "mass")
    running = headed(header, columns, "cumulative")
    found = found or [i for i in running if not says(header.name(i), "percent")] or running
    if not found and len(columns) == 1:
        found = headed(header, columns, "")
    if not found and columns and headed(header, columns, "statistic") == columns:
        raise no_counts(header.listing(columns), "rates or averages", *choices(header, columns))
    if plain and found == plain and _is_titled_otherwise(header, bins):
        raise no_counts(header.listing(found), "what the title names", *choices(header, found))
    mixed = headed(header, columns, "statistic") or _has_running_sum(grid, found, rows)
    if len(found) == 1 or (found and not mixed):
        return found
    raise _question(header, found or columns or totals)


def _of_panel(header: Header, columns: list[int], bins: int) -> list[int]:
    """Where the heading of the bins comes again, those after these bins and before the next."""
    starts = [i for i in range(header.width) if header.name(i) == header.name(bins) != ""]
    end = min((i for i in starts if i > bins), default=header.width)
    return [i for i in columns if len(starts) < 2 or bins < i < end] or columns


def _possible_counts(
    grid: Grid, header: Header, columns: list[int], bins: int, rows: Ints
) -> list[int]:
    """Without the columns of money, of measurements and of the rows' numbers."""
    signed = [
        i for i in columns if any(x in "".join(grid.columns[i].distinct(rows)) for x in CURRENCIES)
    ]
    money = [i for i in columns if i in signed or _states_currency(header.name(i))]
    if len(columns) == 1 and not header.role(columns[0]) and says(header.name(columns[0]), "money"):
        money = columns
    if money and money == columns:
        remedies = choices(header, [i for i in money if i not in signed])
        raise no_counts(header.listing(columns), "money", *remedies)

    def is_other(column: int) -> bool:
        if column < bins and sense.is_index(grid.columns[column].numbers()[rows]):
            return True
        has_unit = not header.role(column) and unit_in(header.name(column))
        return bool(has_unit) and not _are_whole(grid, column, rows)

    rest = [i for i in columns if i not in money]
    measured = [i for i in headed(header, rest, "") if _states_unit(header.name(i))]
    if measured and measured == rest:
        raise no_counts(header.listing(rest), "measurements", *choices(header, rest))
    rest = [i for i in rest if i not in measured]
    return [i for i in rest if not is_other(i)] or rest


def _is_titled_otherwise(header: Header, bins: int) -> bool:
    """As in "Median earnings by age", where the bins are ages and the numbers are no counts."""
    numbers, _, by = spoken(header.title).rpartition(" by ")
    is_by_bins = not {*by.split()}.isdisjoint(spoken(header.name(bins)).split())
    return is_by_bins and says(numbers, "no counts")


def _states_currency(heading: str) -> bool:
    return unit_in(heading) in CURRENCIES or bool(_IN_MONEY.search(heading))


def _states_unit(heading: str) -> bool:
    """In brackets, where "(m)" may be the males, and days may be what is counted."""
    return heading.endswith(")") and unit_in(heading) in MEASURED - {"m"}


def without_derived(grid: Grid, columns: list[int], bins: int, rows: Ints) -> list[int]:
    """Return the columns that are not worked out from another of them."""
    values = grid.columns[bins].numbers()[rows]
    numbers = {i: grid.columns[i].numbers()[rows] for i in columns[:50]}
    derived = {i for i, x in numbers.items() for y in numbers.values() if _follows(x, y, values)}
    return [i for i in columns if i not in derived]


def _follows(numbers: Floats, counts: Floats, values: Floats) -> bool:
    """Whether a column is the shares of other counts or their sums, whatever its heading."""
    if numbers is counts or np.isnan(numbers + counts).any() or not counts.sum() > 0:
        return False
    sums = values * counts
    if (sums > 0).sum() > 2 and np.allclose(numbers[sums > 0], sums[sums > 0]):
        return True
    is_like = np.allclose(numbers / max(numbers.sum(), 1e-9), counts / counts.sum(), atol=0.006)
    return (
        is_like
        and sizes.are_shares(numbers.sum(), numbers)
        and not sizes.are_shares(counts.sum(), counts)
    )


def _require_no_other_scale(
    header: Header, plain: list[int], numbers: dict[int, Floats], are_bare: bool
) -> None:
    """A column in equal steps, or in order beside bare sizes, may be the bins on another scale."""
    ordered = [i for i, x in numbers.items() if len(x) > 3 and sense.direction(x)]
    scales = [i for i in plain if i in ordered]
    others = [i for i in headed(header, numbers, "", "mass") if i not in ordered]
    is_even = any(np.nanstd(np.diff(numbers[i])) == 0 for i in scales)
    if scales and others and (is_even or (are_bare and scales == plain)):
        raise InputError(
            f"Column {header.listing(scales)} runs in order, as the bins on another scale would.",
            *choices(header, others, scales),
        )


def repeated_totals(
    grid: Grid, header: Header, columns: list[int], rows: Ints, tables: Ints
) -> list[int]:
    """Columns with one number for a whole table, such as its size. They are not its counts."""
    same = [
        i for i in headed(header, columns, "", *COUNT_ROLES) if _is_constant(grid, i, rows, tables)
    ]
    if not same or len(rows) < 2 * (tables.max() + 1):
        return []
    others = [i for i in columns if i not in same]
    if headed(header, others, *COUNT_ROLES, "percent", "cumulative"):
        return same
    first = rows[tables == 0]
    wholes = [np.nansum(grid.columns[i].numbers()[first]) for i in headed(header, others, "")]
    shares = np.isclose(np.array(wholes)[:, None], [1, 100], rtol=0.02).any()

    def is_total(column: int) -> bool:
        value = grid.columns[column].numbers()[first[0]]
        by_heading = role_of(header.name(column)) == "total" or says(header.name(column), "base")
        by_number = (shares and value > 100) or value in wholes or (tables.any() and len(first) > 2)
        return by_heading or bool(value > 0 and wholes and by_number)

    return list(filter(is_total, same))


def _question(header: Header, columns: list[int]) -> InputError:
    listing = header.listing(columns)
    question = f"Which column holds the counts? Choose with {option('count')}: {listing}."
    options = [[i] for i in columns] if len(columns) < 4 else [columns[:1], columns]
    if headed(header, columns, "count") == columns:
        options.insert(0, columns)
    return InputError(question, *choices(header, *options))


def choices(header: Header, *columns: list[int]) -> list[Remedy]:
    return [Remedy({"count": header.spelled(x)}) for x in columns if 0 < len(x) < 200]


def _are_whole(grid: Grid, column: int, rows: Ints) -> bool:
    return not (grid.columns[column].numbers()[rows[:50]] % 1).any()


def _is_constant(grid: Grid, column: int, rows: Ints, tables: Ints) -> bool:
    codes = grid.columns[column].codes[rows]
    one_each = np.empty(tables.max() + 1, dtype=np.intp)
    one_each[tables] = codes
    return bool((one_each[tables] == codes).all())


def _has_running_sum(grid: Grid, columns: list[int], rows: Ints) -> bool:
    if len(columns) < 2 or len(rows) < 3:
        return False
    values = np.array([grid.columns[column].numbers()[rows[:50]] for column in columns[:10]])
    sums = values[:-1].cumsum(axis=1)
    grows = (sums[:, 0] < sums[:, -1]) & (sums != values[:-1]).any(axis=1)
    return bool((np.isclose(sums, values[1:]).all(axis=1) & grows).any())


def describe(
    grid: Grid, header: Header, counts: list[int], others: list[int], totals: list[int], rows: Ints
) -> list[CountColumn]:
    """Each column of counts with its name and its margins of error, which are among `others`."""
    margins = [i for i in headed(header, others, "margin", "error") if i not in counts][::-1]
    counted = {*counts}
    owners = [i for i in dict.fromkeys([*counts, *others]) if i not in margins]
    # Of two margins for one column, the absolute one is taken.
    margins.sort(key=lambda i: not says(without_level(header.name(i)), "percent", "relative"))
    margin_of = {header.closest(i, owners): Margin(i, header.name(i)) for i in margins}
    measures = [measure_of(header.name(i), grid.columns[i].distinct(rows)) for i in counts]
    names = _names(header, counts, [i for i in owners if i in counted or i not in totals])
    amounts = [i for i in others if i not in counted and is_amount(header.name(i))]
    peers = [i for i in owners if i in counted or header.role(i) == header.role(counts[0]) != ""]
    total = min(set(totals) - set(counts), default=None)
    return [
        CountColumn(
            column,
            name,
            "",
            margin_of.get(column),
            measure,
            header.role(column) == "cumulative",
            total,
            tuple(i for i in amounts if header.closest(i, peers) == column or len(peers) == 1),
        )
        for column, name, measure in zip(counts, names, measures, strict=True)
    ]


def _names(header: Header, counts: list[int], owners: list[int]) -> list[str]:
    """What each column's table is called; nothing, if the file has only the one."""
    kinds = {i: (header.role(i), says(header.name(i), "percent")) for i in (*owners, *counts)}
    counted = {*counts}
    peers = [i for i in owners if i in counted or kinds[i] == kinds[counts[0]]]
    if len(peers) == 1:
        return [""]
    paths = [tuple(part for part in header.paths[i] if not is_measure(part)) for i in peers]
    short = dict(zip(peers, table_names(paths), strict=True))
    for names in ([short[i] for i in counts], [header.name(i) for i in counts]):
        if len(counts) == 1 or len(set(names) - {""}) == len(names):
            return names
    return [f"column {header.show(i)}" for i in counts]
