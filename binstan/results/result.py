"""What every kind of result can say."""

import json
import re
import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from binstan.common.notes import Note
from binstan.common.options import FitOptions
from binstan.common.spelling import flag
from binstan.results.estimates import COLUMNS
from binstan.tables import Reason, Table
from binstan.tables.spans import name_bounds

if TYPE_CHECKING:
    from binstan.results.fit import FitResult

METHOD_NAMES = {
    "nuts": "NUTS",
    "importance": "importance sampling",
    "laplace": "the Laplace approximation",
    "map": "the posterior mode",
    "mle": "maximum likelihood",
}
STATUSES = {  # the gravest first
    "failed": "There is no result.",
    "prior-driven": "The table cannot determine the answer: these numbers come from the priors.",
    "unconverged": "The computation did not converge. Do not rely on these numbers.",
    "misfit": "The model contradicts the table, so these numbers may be off by more than their "
    "intervals say.",
    "predicted": "The table has no counts: these numbers are predicted from the other tables.",
    "ok": "No check found a problem.",
}
_YEAR = re.compile(r"(?<![^\W_])(?:19|20)\d\d(?!\d)")
SUMMARY_COLUMNS = ["group", "quantity", *COLUMNS, "status"]


@dataclass(frozen=True)
class Origin:
    """Where the table came from, for the manifest and for the command that repeats a run."""

    path: str | None = None
    sha256: str | None = None
    read_options: dict[str, Any] = field(default_factory=dict)
    frame: Any = field(default=None, repr=False, compare=False)  # the user's own, for impute

    def to_dict(self) -> dict[str, Any]:
        return {"path": self.path, "sha256": self.sha256, "read_options": self.read_options}


class Result(ABC):
    """A fit or a comparison."""

    table: Table
    options: FitOptions
    origin = Origin()

    @property
    @abstractmethod
    def kind(self) -> str:
        """`fit`, `regression`, `custom`, `joint` or `comparison`."""

    @property
    @abstractmethod
    def title(self) -> str:
        """The model, in a line."""

    @cached_property
    @abstractmethod
    def status(self) -> str:
        """`ok`, `misfit`, `unconverged` or `prior-driven`; see docs/checks.md."""

    @cached_property
    @abstractmethod
    def remarks(self) -> list[Note]:
        """The notes with their topics, problems first."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The rows of `--format csv` and of summary.csv."""

    @abstractmethod
    def body(self) -> str:
        """The result as text, without the notes."""

    @abstractmethod
    def text_tables(self) -> list[pd.DataFrame]:
        """The estimates as a page shows them."""

    @property
    @abstractmethod
    def named_fits(self) -> dict[str, "FitResult"]:
        """The fits that it is made of, best first."""

    @property
    def main_fit(self) -> "FitResult":
        return next(iter(self.named_fits.values()))

    def group_table(self) -> pd.DataFrame | None:
        """Each group's quantities as text, if there are groups."""
        return None

    @property
    def notes(self) -> list[str]:
        """What a reader must know to judge the result, problems first."""
        return [note.text for note in self.remarks]

    @property
    def heading(self) -> str:
        """The table's key, and its name if that is another."""
        return " ".join(filter(None, [self.table.name, self.table.title]))

    @property
    def subject(self) -> str:
        """The place, the quantity and the year, as far as they are known."""
        table = self.table
        what = table.variable or (self.options.kind or "").capitalize()
        parts = [x for x in table.name.split(" / ") if x]
        parts[:1] = [table.title] if table.title else parts[:1]
        years = [x for x in parts if _YEAR.fullmatch(x)]
        parts = [x for x in parts if x not in years]
        in_file = _YEAR.findall(Path(self.origin.path or "").name)
        years = years or in_file * (len(in_file) == 1 and not _YEAR.search(table.name + what))
        what = what[0].lower() + what[1:] if parts and what[1:].islower() else what
        return ", ".join(filter(None, [*parts, what, *years]))

    @property
    def table_notes(self) -> list[Note]:
        """How the table was read, and the counts that no bin holds."""
        held = [x for x in self.table.left_out if x.count and x.reason is not Reason.TOTAL]
        rows = [f"{label!r} ({count:,.10g}; {why})" for label, count, why in held]
        left_out = [Note("model", f"Left out: {', '.join(rows)}.")] * bool(rows)
        return left_out + [Note("table", text) for text in self.table.notes]

    @property
    def command(self) -> str | None:
        """The command that repeats this, if the table came from a file."""
        if self.origin.path is None:
            return None
        given = self.origin.read_options | self.options.model_dump(exclude_defaults=True)
        verb = {"comparison": "compare", "joint": "joint"}.get(self.kind, "fit")
        given.pop("two_way", None)
        path = self.origin.path
        words = ["binstan", verb, f"./{path}" if path.startswith("-") and path != "-" else path]
        return shlex.join(words + [w for item in given.items() for w in option_words(*item)])

    def __str__(self) -> str:
        return "\n".join([self.body(), *(["", *self.notes] if self.notes else [])])

    __repr__ = __str__


def option_words(name: str, value: Any) -> list[str]:
    """An option as the command line has it."""
    if isinstance(value, bool):
        return [flag(name)] * value
    if isinstance(value, dict) and name in ("like", "x_margin", "y_margin"):
        return [flag(name), "REFERENCE"]
    if isinstance(value, dict) and name == "data":
        value = json.dumps(value, default=lambda array: array.tolist())
    if isinstance(value, dict):
        value = [f"{key}={_meaning(item)}" for key, item in value.items()]
    items = value if isinstance(value, list) else [value]
    texts = [":".join(map(str, item)) if isinstance(item, tuple) else str(item) for item in items]
    return [w for t in texts for w in ([f"{flag(name)}={t}"] if t[:1] == "-" else [flag(name), t])]


def _meaning(item: Any) -> Any:
    """A codebook's pair of bounds as a label. Written as (0, 2), it would lose its ends."""
    if not isinstance(item, list | tuple):
        return item
    low, high = (end * np.inf if pd.isna(x) else x for end, x in zip((-1, 1), item, strict=True))
    return name_bounds(low, high)
