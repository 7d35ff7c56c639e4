"""Tables added over the keys that `by` leaves out."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.reading.assembly.named import NamedTables
from binstan.reading.assembly.records import Records
from binstan.reading.labels.meanings import role_of
from binstan.reading.problems import shorten
from binstan.tables import sizes
from binstan.tables.adding import added
from binstan.tables.numbers import Floats, show
from binstan.tables.table import Table

Key = tuple[str, ...]
UNLIKELY = 1000  # to 1, against a sum by chance
_BOTH = re.compile(
    r"both(?: sexes)?|persons|people|t|_t|(?:men|males?) and (?:women|females?)", re.I
)


def over_the_rest(records: Records, tables: NamedTables) -> NamedTables:
    layout, options = records.layout, records.request.options
    if not (layout.added_keys or layout.adds_stems):
        return tables
    groups: defaultdict[str, dict[Key, str]] = defaultdict(dict)
    titles: dict[str, str] = {}
    for name, title, start in zip(records.names, records.titles, records.starts, strict=False):
        if name in tables:
            whole, rest = parted_key(records, start)
            groups[whole][rest] = name
            titles[whole] = title if titles.get(whole, title) == title else ""
    names = list(groups)
    given = [x for x in ("n", "deff", "mean", "mean_se", "known") if getattr(options, x)]

    def build(index: int) -> Table:
        parts = {key: tables[name] for key, name in groups[names[index]].items()}
        used = without_subtotals(parts)
        whole = sum_of([parts[key] for key in used], None, given)
        listed = [shorten([" / ".join(x) for x in keys]) for keys in (used, parts.keys() - used)]
        remarks = [f"Added together: {listed[0]}." if len(used) > 1 else ""]
        remarks += [f"Left out, so that nobody is counted twice: {listed[1]}." * bool(listed[1])]
        return dataclasses.replace(
            whole,
            name=names[index],
            title=titles[names[index]],
            remarks=(*filter(None, remarks), *whole.remarks),
        )

    return NamedTables({name: i for i, name in enumerate(names)}, build, list(titles.values()))


def parted_key(records: Records, record: int) -> tuple[str, Key]:
    """The name of the sum that a record belongs to, and the keys that are added over."""
    layout = records.layout
    row, side = divmod(int(records.origin[record]), len(layout.counts))
    keys, stem = [column[row] for column in layout.keys], layout.counts[side].table
    kept = len(keys) - layout.added_keys
    parts_of_key = [*keys[:kept], *[stem] * bool(stem and not layout.adds_stems)]
    return " / ".join(parts_of_key), (*keys[kept:], *[stem] * layout.adds_stems)


def sum_of(
    tables: Sequence[Table], weights: Sequence[float] | None, shared: Collection[str]
) -> Table:
    """A `shared` setting that all the tables have alike is the whole's, not each part's."""
    if len(tables) == 1 and not weights:
        return tables[0]
    common: dict[str, Any] = {
        name: getattr(tables[0], name)
        for name in ({*shared, "mean", "mean_se"} if "known" in shared else shared)
        if all(getattr(x, name) == getattr(tables[0], name) for x in tables)
    }
    if "mean" not in common:
        common.pop("mean_se", None)
    blank: dict[str, Any] = {name: () if name == "known" else None for name in common}
    if any(table.population is None for table in tables):
        blank.pop("n", None)
        if common.pop("n", None):
            raise InputError(
                "Percentages can be added only at their groups' own sizes. Give each its size, in "
                "a column for n."
            )
    return added([dataclasses.replace(x, **blank) for x in tables], weights).replace(**common)


def without_subtotals(parts: dict[Key, Table]) -> list[Key]:
    """The parts that hold everyone once. A published total is better than a sum, so it stays."""
    keys = list(parts)
    for position in reversed(range(len(keys[0]))):
        families: defaultdict[Key, list[Key]] = defaultdict(list)
        for key in keys:
            families[key[:position]].append(key)
        keys = [key for family in families.values() for key in _once(family, position, parts)]
    return keys


def _once(keys: list[Key], position: int, parts: dict[Key, Table]) -> list[Key]:
    """Of keys that first differ at this position."""
    size: defaultdict[str, float] = defaultdict(float)
    for key in keys:
        size[key[position]] += parts[key].population or parts[key].n or 0
    named = [x for x in size if not x or role_of(x) == "total" or _BOTH.fullmatch(x)]
    # A lone total may sum the first rows, as Men and Women, and still be that of them all.
    if sums := _sums_of_runs(keys, position, parts) - set(named if len(named) == 1 else ()):
        return _once([key for key in keys if key[position] not in sums], position, parts)
    details = [x for x in size if x not in named and role_of(x) != "statistic"]
    covered = sum(size[x] for x in details)
    counts = np.concatenate([parts[key].counts for key in keys])
    largest = max(size, key=size.__getitem__)
    rest = covered - size[largest] * (largest in details)
    is_sum = sizes.adds_up(size[largest], rest, counts)
    is_total = largest in named and (is_sum or (largest and size[largest] >= rest))
    if is_total or (
        is_sum and len(details) > 2 and _is_sum(largest, keys, position, parts, details)
    ):
        return [key for key in keys if key[position] == largest]
    subtotals = sum(size[x] for x in named)
    if [x for x in named if x] == [largest] and subtotals < 0.98 * covered:
        raise InputError(
            f"The parts add up to {show(covered)}, more than their {largest!r} of "
            f"{show(subtotals)}, so some overlap. Leave out {option('by')} and choose one table "
            f"with {option('group')}, or choose the parts with {option('rows')}."
        )
    return [key for key in keys if key[position] in details or not key[position] or not details]


def _sums_of_runs(keys: list[Key], position: int, parts: dict[Key, Table]) -> set[str]:
    """Parts that sum some of those just before or after them in each bin, as regions do."""
    counts = [parts[key].counts for key in keys]
    if len({key[position] for key in keys}) < max(len(keys), 4) or len({*map(len, counts)}) > 1:
        return set()
    running = np.cumulative_sum(counts, axis=0, include_initial=True)
    places = {x.tobytes(): k for k, x in enumerate(running)}
    half = places.get((running[-1] / 2).tobytes(), 0)
    if 1 < half < len(keys) - 1 and _is_no_chance(running[half], len(keys)):
        return {key[position] for key in keys[:half]}  # They divide the same people another way.
    found = set()
    for k, own in enumerate(counts):
        ends = (places.get(x.tobytes()) for x in (running[k] - own, running[k + 1] + own))
        runs = [counts[end:k] or counts[k + 1 : end] for end in ends if end is not None]
        is_sum = any(sum(map(np.any, run)) > 1 and len(run) < len(keys) - 1 for run in runs)
        if is_sum and _is_no_chance(own, len(keys)):
            found.add(keys[k][position])
    if not found:
        return found
    # Among such subtotals, that of a single part repeats it.
    pairs = zip(keys[1:], counts, counts[1:], strict=False)
    return found | {key[position] for key, a, b in pairs if a.any() and (a == b).all()}


def _is_no_chance(counts: Floats, parts: int) -> bool:
    """Whether these are too large for some run of so many parts to sum to them by chance."""
    return bool(np.log1p(counts).sum() > np.log(UNLIKELY * parts))


def _is_sum(
    level: str, keys: list[Key], position: int, parts: dict[Key, Table], details: list[str]
) -> bool:
    """Whether a part without a total's name, such as a country, is the others' sum in each bin."""
    whole = added([parts[key] for key in keys if key[position] == level])
    rest = added([parts[key] for key in keys if key[position] in set(details) - {level}])
    return len(whole.counts) == len(rest.counts) and bool(
        np.allclose(whole.counts, rest.counts, rtol=0.01, atol=sizes.rounding(rest.counts))
    )
