"""Advice is tried before it is given: a message keeps the remedies whose readings make sense."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any

from binstan.common.errors import InputError, Remedy
from binstan.common.spelling import spelled
from binstan.reading import sense
from binstan.reading.assembly.named import NamedTables
from binstan.reading.options import listed
from binstan.tables.table import Table

Options = dict[str, Any]
Reading = tuple[Remedy, str]  # with the rows that it gives, as text

MOST_READS, MOST_STEPS, MOST_SHOWN, ROWS_SHOWN = 12, 3, 2, 5
LONGEST = 2000  # of advice that anyone would type
_is_off = ContextVar("is_off", default=False)


@contextmanager
def untried() -> Iterator[None]:
    """For a caller that reads with options of its own, which advice would not fit."""
    token = _is_off.set(True)
    try:
        yield
    finally:
        _is_off.reset(token)


class Adviser:
    """Of one source. `read` reads it again, with other options."""

    def __init__(self, read: Callable[[Options], NamedTables], given: Options) -> None:
        self._read, self._given, self._is_off = read, given, _is_off.get()
        self._results: dict[str, NamedTables | InputError] = {}

    def advised(self, error: InputError, name: str | None = None) -> InputError:
        """Return the error of the source, or of its table `name`, with the best readings."""
        if self._is_off or not error.remedies:
            return error
        readings = dict(islice(_distinct(self._readings(error, Remedy({}), name)), MOST_SHOWN))
        if not readings:
            return error.replace(remedies=())
        shown = [f"With {spelled(x.options)} it reads{rows}" for rows, x in readings.items()]
        return error.replace(remedies=tuple(readings.values()), shown="\n".join(shown))

    def _readings(
        self, error: InputError, before: Remedy, name: str | None, steps: int = MOST_STEPS
    ) -> Iterator[Reading]:
        """One for each remedy that leads to a table, through any further remedies."""
        given = _merged(self._given, before.options)
        for options, when in error.remedies if steps else ():
            is_new = any(listed(x) != listed(given.get(key)) for key, x in options.items())
            remedy = Remedy(_merged(before.options, options), before.when or when)
            if is_new and len(str(remedy)) < LONGEST:
                table, count = self._table(remedy.options, name)
                if isinstance(table, InputError):
                    yield from islice(self._readings(table, remedy, name, steps - 1), 1)
                elif sense.keeps_counts(table, remedy.options):
                    yield remedy, _rows(table, count)

    def _table(self, added: Options, name: str | None) -> tuple[Table | InputError, int]:
        """That of this name, or else the first; and how many there are."""
        if (key := repr(added)) not in self._results:
            if len(self._results) == MOST_READS:
                return InputError("Too many readings were tried."), 0
            self._results[key] = _attempt(lambda: self._read(_merged(self._given, added)))
        if isinstance(tables := self._results[key], InputError):
            return tables, 0
        chosen = str(name) if name in tables else next(iter(tables))
        return _attempt(lambda: tables[chosen]), len(tables)


def _distinct(readings: Iterator[Reading]) -> Iterator[tuple[str, Remedy]]:
    seen = set()
    for remedy, rows in readings:
        if rows not in seen:
            seen.add(rows)
            yield rows, remedy


def _attempt(work: Callable[[], Any]) -> Any:
    """The result or the error, with nothing logged."""
    log = logging.getLogger("binstan")
    before, log.disabled = log.disabled, True
    try:
        return work()
    except InputError as error:
        return error
    finally:
        log.disabled = before


def _merged(given: Options, added: Options) -> Options:
    merged = given | added
    for name in given.keys() & added.keys() & {"ignore", "label"}:
        old = given[name]
        old = [f"{k}={x}" for k, x in old.items()] if isinstance(old, Mapping) else listed(old)
        merged[name] = old + listed(added[name])
    return merged


def _rows(table: Table, tables: int) -> str:
    """The first and the last, since the ends are where two readings differ."""
    which = f" {tables:,} tables, such as {table.name!r}" * (tables > 1)
    what = {"percentages": "percent", "weights": "weight"}.get(table.measure, "count")
    rows = zip(table.labels, table.lower, table.upper, table.counts, strict=True)
    lines = [f"  {x[:40]}: {a:,.10g} to {b:,.10g}, {what} {n:,.10g}" for x, a, b, n in rows]
    if len(lines) > ROWS_SHOWN:
        lines[ROWS_SHOWN - 2 : -1] = [f"  ... ({len(lines):,} bins in all)"]
    return "\n".join([f"{which}:", *lines])
