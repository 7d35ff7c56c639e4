"""What the reader says about thousands of tables, in a few lines."""

import logging
import re
from collections import Counter

from binstan.common.text import terminal_text
from binstan.models.base import Input, table_of

log = logging.getLogger("binstan")
MOST_KINDS, MOST_FAULTS = 20, 5
_DIGITS = re.compile(r"\d[\d.,]*")


class Remarks:
    """Remarks that differ only in their numbers are counted as one, with an example."""

    def __init__(self, dataset: str) -> None:
        self._prefix = f"{dataset}: " if dataset else ""
        self._times: Counter[str] = Counter()
        self._examples: dict[str, tuple[str, str]] = {}
        self._faults = 0

    def add(self, data: Input) -> None:
        table = table_of(data)
        left_out = [
            f"Left out {row.label!r}, which holds {row.count:,.10g}: {row.reason}."
            for row in table.left_out
            if row.count
        ]
        kinds = {_DIGITS.sub("", text): text for text in (*left_out, *table.notes)}
        self._times.update(kinds.keys())
        for kind, text in kinds.items():
            self._examples.setdefault(kind, (table.name, text))

    def add_fault(self, message: str) -> None:
        """Said at once, and with the row numbers that the summary leaves out."""
        self._faults += 1
        if self._faults <= MOST_FAULTS:
            log.info("%s", terminal_text(self._prefix + message))

    def sentences(self) -> list[str]:
        found = []
        for kind, times in self._times.most_common(MOST_KINDS):
            name, text = self._examples[kind]
            where = name and f"{name}: "
            if others := times - 1:
                subject = "tables have" if others > 1 else "table has"
                text += f" {others:,} more {subject} such a note."
            found.append(self._prefix + where + text)
        if len(self._times) > MOST_KINDS:
            found.append(f"{self._prefix}There are more remarks: `binstan read` shows them all.")
        return found
