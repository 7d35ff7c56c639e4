"""The differences as users hold them."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from binstan.changes import record
from binstan.changes.record import TABLE, Planned
from binstan.common import outputs
from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.common.text import as_csv
from binstan.reading.problems import shorten
from binstan.results import open_bins
from binstan.results.change import CHANGE_COLUMNS, Change
from binstan.results.estimates import COLUMNS, as_text_frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Changes:
    """Second minus first under each quantity's name, and second over first as NAME_ratio."""

    changes: list[Change]
    unmatched: dict[str, list[str]]  # the keys that only the "first" or the "second" has
    prob: float
    inputs: tuple[Any, ...] = ()  # the paths of the two sides
    command: str = ""  # that repeats it, if both are paths
    pairs: list[Planned] = field(default_factory=list)  # with `files`, what `rerun` needs
    files: list[dict[str, str | None]] = field(default_factory=list)

    def to_frame(self) -> pd.DataFrame:
        """A summary's columns; `prob_rise`, the probability that the second is the greater; and
        `open_bin`, the part of the quantity that comes from beyond the last edge.

        >>> changes.to_frame().query("quantity == 'median' and prob_rise > 0.95")
        """
        return pd.DataFrame([row for x in self.changes for row in x.rows()], columns=CHANGE_COLUMNS)

    def summary(self) -> pd.DataFrame:
        """The numbers by quantity; of several tables, by key and quantity.

        >>> changes.summary()["prob_rise"]
        """
        index = ["group", "quantity"] if len(self.changes) > 1 else ["quantity"]
        return self.to_frame().set_index(index)[[*COLUMNS, "prob_rise"]]

    def plot(self, group: str | None = None, quantity: str = "median", **options: Any) -> "Figure":
        """Of one table, the change at each quantile. Of several, each one's change in `quantity`.

        >>> changes.plot(quantity="gini").savefig("areas.png")
        """
        from binstan.plots import change

        found = [x for x in self.changes if group in (None, x.key, x.title)]
        if not found:
            keys = shorten([x.key for x in self.changes])
            raise InputError(f"{option('group')}: there is no table {group!r}. They are {keys}.")
        if len(found) == 1:
            return change.by_quantile(found[0], self.prob, **options)
        return change.by_area(found, quantity, self.prob, **options)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write changes.csv, changes.png and changes.html, and what `rerun` needs.

        >>> changes.save("changed")
        """
        from binstan.plots.canvas import png
        from binstan.report import write_batch

        path = Path(folder).expanduser()
        outputs.require_apart([path / TABLE], self.inputs)
        outputs.write(path / TABLE, as_csv(self.to_frame()).encode())
        outputs.write(path / "changes.png", png(self.plot()))
        about = {"prob": self.prob, "command": self.command, "notes": self.notes[:50]}
        about |= {"kind": "changes", "files": self.files}
        record.write(path, about, self.pairs)
        write_batch(self.to_frame(), about, path / "changes.html")
        return path

    @property
    def unmatched_notes(self) -> list[str]:
        """`unmatched` in sentences, which `diff` logs as warnings."""
        return [
            f"Only in the {side} ({len(keys):,}): {shorten(keys, 100)}."
            for side, keys in self.unmatched.items()
            if keys
        ]

    @property
    def notes(self) -> list[str]:
        """The tables that have no match, and what there is to know of the others."""
        found = self.unmatched_notes
        for change in self.changes:
            texts = [change.message, *(change.notes if len(self.changes) == 1 else ())]
            found += [f"{change.key}: " * (len(self.changes) > 1) + x for x in texts if x]
        # Many pairs say the same of their open bins.
        return [*found, *dict.fromkeys(x.open_note for x in self.changes if x.open_note)]

    def body(self) -> str:
        blocks = []
        for change in self.changes:
            lines = [" ".join(filter(None, [change.key, change.title]))]
            if change.estimates:
                frame = as_text_frame([estimate for estimate, _ in change.estimates])
                rises = [f"{rise:.3f}" for _, rise in change.estimates]
                frame["prob_rise"], shares = rises, change.open_shares
                if shares:
                    frame["open bin"] = [
                        f"{shares[x]:.0%}" if x in shares else "" for x in frame.index
                    ]
                lines.append(frame.to_string())
            blocks.append("\n".join(filter(None, [*lines, f"Status: {change.status}"])))
        meanings = [f"Second minus first. Intervals: {self.prob * 100:g}% highest-density"]
        meanings += [open_bins.MEANING] * any(x.open_shares for x in self.changes)
        return "\n\n".join([*blocks, "\n".join(meanings)])

    def __str__(self) -> str:
        return "\n".join([self.body(), *self.notes])

    __repr__ = __str__
