"""What every kind of result can do."""

import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from binstan.arrays import Array
from binstan.models.run import Run, generator
from binstan.options import FitOptions, flag
from binstan.results.estimates import COLUMNS, Estimate, as_frame, as_text_frame
from binstan.tables import Table
from binstan.tables.spans import name_bounds

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import DataTree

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
    "ok": "No check found a problem.",
}
SUMMARY_COLUMNS = ["group", "quantity", *COLUMNS, "status"]


@dataclass(frozen=True)
class Origin:
    """Where the table came from, for the manifest and for the command that repeats a run."""

    path: str | None = None
    sha256: str | None = None
    read_options: dict[str, Any] = field(default_factory=dict)


class Result(ABC):
    """Something to print, plot, save and report. Plots and files are loaded when first used."""

    kind: str
    table: Table
    options: FitOptions
    origin = Origin()

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def status(self) -> str: ...

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """What a reader must know to judge the result, problems first."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The rows of `--format csv` and of summary.csv."""

    @abstractmethod
    def body(self) -> str:
        """The result as text, without the notes."""

    @property
    def table_notes(self) -> list[str]:
        """How the table was read, and the counts that no bin holds."""
        rows = [f"{label!r} ({count:,.10g}; {why})" for label, count, why in self.table.uncounted]
        return [f"Left out: {', '.join(rows)}."] * bool(rows) + [*self.table.notes]

    @property
    def command(self) -> str | None:
        """The command that repeats this, if the table came from a file."""
        if self.origin.path is None:
            return None
        given = self.origin.read_options | self.options.model_dump(exclude_defaults=True)
        verb = "compare" if self.kind == "comparison" else "fit"
        path = self.origin.path
        words = ["binstan", verb, f"./{path}" if path.startswith("-") and path != "-" else path]
        return shlex.join(words + [w for item in given.items() for w in option_words(*item)])

    def plot(self, kind: str | None = None, **options: Any) -> "Figure":
        """The main plot, or the one named; see docs/plots.md."""
        from binstan import plots

        return plots.plot(self, kind, **options)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one self-contained HTML page."""
        from binstan import report

        return report.write(self, path)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write draws, summary, plots, report, Stan source and data; `binstan.load` opens them."""
        from binstan import runs

        return runs.save(self, folder)

    def _repr_html_(self) -> str:
        from binstan import report

        return report.notebook_html(self)

    def __str__(self) -> str:
        return "\n".join([self.body(), *(["", *self.notes] if self.notes else [])])

    __repr__ = __str__


def option_words(name: str, value: Any) -> list[str]:
    """An option as the command line has it."""
    if isinstance(value, bool):
        return [flag(name)] * value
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


class Fitted(Result):
    """One model's posterior."""

    run: Run

    @abstractmethod
    def estimates(self, prob: float | None = None) -> list[Estimate]: ...

    @property
    @abstractmethod
    def priors(self) -> dict[str, str]:
        """Each parameter's prior, or its constant value, as text."""

    @property
    @abstractmethod
    def undetermined(self) -> str:
        """Why the table cannot determine the answer; empty if it can."""

    @property
    @abstractmethod
    def misfit(self) -> bool: ...

    @property
    @abstractmethod
    def remarks(self) -> list[str]:
        """The notes that are particular to this kind of fit."""

    @abstractmethod
    def pointwise(self, rows: Array) -> Array:
        """The log likelihood of one individual in each of these rows of the table, by draw."""

    @abstractmethod
    def build_idata(self) -> "DataTree": ...

    @cached_property
    def idata(self) -> "DataTree":
        """The draws, for ArviZ."""
        return self.build_idata()

    def summary(self, prob: float | None = None) -> pd.DataFrame:
        """One row a quantity: estimate, sd, the highest-density interval, ESS and R-hat."""
        return as_frame(self.estimates(prob))

    @cached_property
    def default_estimates(self) -> list[Estimate]:
        return self.estimates()

    @property
    def status(self) -> str:
        if self.undetermined:
            return "prior-driven"
        return "unconverged" if self.run.problems else "misfit" if self.misfit else "ok"

    @cached_property
    def notes(self) -> list[str]:
        problems = self.run.problems
        unconverged = f"Not converged: {'; '.join(problems)}. Do not rely on this result."
        caveats = [estimate.caveat for estimate in self.default_estimates]
        notes = [self.undetermined, unconverged if problems else "", *self.remarks, *caveats]
        return [note for note in [*notes, *self.run.notes, *self.table_notes] if note]

    def rows(self) -> list[tuple[Any, ...]]:
        """`to_frame`, without the cost of a DataFrame."""
        name, status = self.table.name, self.status
        return [
            (name, e.quantity, *(getattr(e, column) for column in COLUMNS), status)
            for e in self.default_estimates
        ]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows(), columns=SUMMARY_COLUMNS)

    def body(self) -> str:
        n = self.table.sample_counts().sum()
        lines = [self.table.name] if self.table.name else []
        lines += [
            f"{self.title}; n = {n:,.0f}; by {METHOD_NAMES[self.run.method]}, "
            f"seed {self.options.seed}",
            "",
            as_text_frame(self.default_estimates).to_string(),
            "",
            f"Intervals: {self.options.prob * 100:g}% highest-density",
        ]
        if self.priors:
            lines += ["Priors:", *(f"  {name} {text}" for name, text in self.priors.items())]
        return "\n".join([*lines, f"Status: {self.status}"])

    def rng(self, purpose: str) -> np.random.Generator:
        return generator(self.options.seed, self.table.name, purpose)

    def _estimate(
        self, name: str, draws: Array, prob: float | None, optimum: float | None = None
    ) -> Estimate:
        ess = self.run.figures.get("ess", np.nan)
        chains = len(self.run.stats.get("lp", [0]))
        prob = self.options.prob if prob is None else prob
        return Estimate.of(name, draws.reshape(chains, -1), prob, optimum, ess)
