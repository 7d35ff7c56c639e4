"""Advice is tried before it is given: a message keeps only the options that then read the file."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from binstan.common.errors import InputError
from binstan.common.spelling import mentions, spelled
from binstan.reading.assembly.named import NamedTables
from binstan.reading.options import ReadOptions, listed
from binstan.tables.table import Table

Options = dict[str, Any]

MOST_READS, MOST_STEPS, MOST_SHOWN, ROWS_SHOWN = 12, 3, 3, 4
LONGEST = 2000  # of advice that anyone would type
_FORM = re.compile(r"=2-50$|\b(?:LABEL|COLUMN|VALUE|LOW-HIGH)\b")  # for the user to fill in
_is_off = ContextVar("is_off", default=False)


class TriedReading(NamedTuple):
    options: Options
    text: str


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
        self._mentioned: dict[str, Options] = {}
        self._results: dict[str, NamedTables | str] = {}

    @contextmanager
    def advising(self, name: str | None = None) -> Iterator[None]:
        """Around the reading of the source, or the building of the table `name`."""
        with mentions(self._mentioned):
            try:
                yield
            except InputError as error:
                message = str(error) if self._is_off else self._tried(str(error), name)
                raise type(error)(re.sub(r"(\S{80})\S{400,}", r"\1...", message)) from None

    def _tried(self, message: str, name: str | None) -> str:
        suggested = self._suggested(message, self._given)
        found = {text: self._follow(x, name, MOST_STEPS) for text, x in suggested.items()}
        direct = {x.text for text, x in found.items() if x and x.options == suggested[text]}
        for text, x in found.items():  # Advice that only leads on to other advice is none.
            found[text] = None if x and x.options != suggested[text] and x.text in direct else x
        message = _without(message, [text for text, x in found.items() if x is None])
        distinct = {x.text: x.options for x in found.values() if x and x.text}
        shown = [f"With {spelled(x)} it reads{text}" for text, x in distinct.items()]
        return "\n".join([message, *shown[:MOST_SHOWN]])

    def _suggested(self, message: str, given: Options) -> dict[str, Options]:
        """In the message's order. An option that was given is the subject, and no advice."""

        def is_new(name: str, value: Any) -> bool:
            is_form = any(_FORM.search(x) for x in listed(value))
            is_given = listed(value) == listed(given.get(name))
            return name in ReadOptions.model_fields and not (is_form or is_given)

        places = {
            text: match.start()
            for text, options in self._mentioned.items()
            if text in message and all(is_new(*x) for x in options.items())
            if len(text) < LONGEST and (match := _mention(text).search(message))
        }
        return {text: self._mentioned[text] for text in sorted(places, key=places.__getitem__)}

    def _follow(self, added: Options, name: str | None, steps: int) -> TriedReading | None:
        """Through any further advice. Past the limit of reads, advice stands without a reading."""
        options, key = _merged(self._given, added), repr(added)
        if key not in self._results:
            if len(self._results) == MOST_READS:
                return TriedReading(added, "")
            self._results[key] = _attempt(lambda: self._read(options))
        found: Any = self._results[key]
        if isinstance(tables := found, NamedTables):
            found = _attempt(lambda: tables[str(name) if name in tables else next(iter(tables))])
            if isinstance(found, Table):
                return TriedReading(added, _first_rows(found, len(tables)))
        further = [*self._suggested(found, options).values()] * (steps > 1)
        # Advice that needs a total to be ignored has just been shown wrong by that total.
        further = [x for x in further if "ignore" not in x or "ignore" in added]
        readings = (self._follow(_merged(added, x), name, steps - 1) for x in further)
        return next(filter(None, readings), None)


def _attempt(work: Callable[[], Any]) -> Any:
    """The result or the message, with nothing logged."""
    log = logging.getLogger("binstan")
    before, log.disabled = log.disabled, True
    try:
        return work()
    except InputError as error:
        return str(error)
    finally:
        log.disabled = before


def _merged(given: Options, added: Options) -> Options:
    merged = given | added
    for name in given.keys() & added.keys() & {"ignore", "label"}:
        old = given[name]
        old = [f"{k}={x}" for k, x in old.items()] if isinstance(old, Mapping) else listed(old)
        merged[name] = old + listed(added[name])
    return merged


def _mention(text: str) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(text)}(?![\w-]|,\S| --)")


def _without(message: str, failed: list[str]) -> str:
    """Without the clauses that give this advice."""
    if not failed:
        return message
    sentences: list[str] = []
    for sentence in re.split(r"(?<=\.) (?=[A-Z])", message):
        clauses = sentence.removesuffix(".").split(", or ")
        if clauses[1:] and ", if " in clauses[-1]:  # The condition is all the clauses'.
            clauses[-1], sign, condition = clauses[-1].partition(", if ")
            sentence_end = f"{sign}{condition}."
        else:
            sentence_end = "."
        kept = [x for x in clauses if not any(_mention(text).search(x) for text in failed)]
        if kept and kept[0] is not clauses[0]:
            is_bare = re.match(r"--|\w+=", kept[0])
            kept[0] = f"Give {kept[0]}" if is_bare else kept[0][0].upper() + kept[0][1:]
        sentences += (
            [", or ".join(kept) + sentence_end] if kept else [] if sentences else [sentence]
        )
    return " ".join(sentences)


def _first_rows(table: Table, tables: int) -> str:
    which = f" {tables:,} tables, such as {table.name!r}" * (tables > 1)
    rows = zip(table.labels, table.lower, table.upper, table.counts, strict=True)
    lines = [f"  {x[:40]}: {a:,.10g} to {b:,.10g}, count {n:,.10g}" for x, a, b, n in rows]
    more = [f"  and {len(lines) - ROWS_SHOWN:,} more"] * (len(lines) > ROWS_SHOWN)
    return "\n".join([f"{which}:", *lines[:ROWS_SHOWN], *more])
