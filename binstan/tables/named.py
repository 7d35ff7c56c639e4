"""What `read_tables` returns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from binstan.tables.numbers import show
from binstan.tables.table import Table


class NamedTables(Mapping[str, Table]):
    """Tables by name, in the order of the file."""

    def __init__(self, tables: Mapping[str, Table]) -> None:
        self._tables = tables

    def __getitem__(self, name: str) -> Table:
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __contains__(self, name: object) -> bool:
        return name in self._tables  # Without building the table, which may raise.

    def __repr__(self) -> str:
        return f"<{len(self):,} tables>"

    def left_out_summary(self) -> list[str]:
        """A sentence for each label that is not a bin, however many tables have it."""
        names: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        counts: defaultdict[tuple[str, str], float] = defaultdict(float)
        for name, table in self.items():
            for label, count, reason in table.left_out:
                names[label, reason].add(name)
                counts[label, reason] += count or 0
        sentences = []
        for (label, reason), own in names.items():
            held = show(counts[label, reason]) if len(own) == 1 else f"in {len(own):,} tables"
            sentences.append(f"Left out: {label!r} ({held}): {reason}.")
        return sentences
