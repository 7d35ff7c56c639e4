"""The Table: bins, their counts, and what is known about the sample behind them."""

from __future__ import annotations

import dataclasses
import importlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from binstan.common.deferred import pd
from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.tables import adding, checks, display, integers, published, scaling, sizes
from binstan.tables.cross import Cross
from binstan.tables.edges import Closed, Form, bins_from_bounds
from binstan.tables.figures import Figure, figures_of
from binstan.tables.numbers import Floats, pooled_means, show, sums
from binstan.tables.spans import name_bounds
from binstan.tables.survey import Survey

_ARRAYS = ("lower", "upper", "counts", "bin_means", "first", "last", "errors", "zero_errors")
_RARE = [*_ARRAYS[-2:], "checked", "total_se"]
_RARE += ["known", "columns", "parts", "amounts_remark", "borrowed", "form"]


def reader(name: str) -> Any:
    """A name of `binstan.reading`, imported on first use.

    The reader builds on tables, yet users reach it through `Table.from_labels` and
    `binstan.tables.read_tables`. This is the one place where tables hand over to it.
    """
    return getattr(importlib.import_module("binstan.reading"), name)


class Reason(StrEnum):
    """Why a row is left out. The values are how it is shown and saved."""

    TOTAL = "a total"
    STATISTIC = "a statistic, not a count"
    NON_ANSWER = "a non-answer"
    NOTE = "a note"
    IGNORED = "ignored on request"
    EMPTY = "no bin, and no count"
    MISSING_COVARIATE = "a missing covariate"

    @classmethod
    def _missing_(cls, value: object) -> Reason | None:
        return cls.IGNORED if value == "named by --ignore" else None  # As 0.1.0 saved it.


class LeftOut(NamedTuple):
    """A row of the file that is not a bin."""

    label: str
    count: float | None  # type: ignore[assignment]
    reason: Reason


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A frequency table. Make one with `read_table` or a `from_` method, which check their input.

    `lower` and `upper` are the edges on a continuous scale, infinite at an open end and equal
    for an exact value. `counts` are as the file has them; fit `sample_counts()`.
    `name` is its key among the tables of a file, and `title` the name of the area behind a GEOID.
    `variable` and `unit` say what is measured, where the file does.
    """

    lower: Floats
    upper: Floats
    counts: Floats
    labels: tuple[str, ...]
    name: str = ""
    unit: str = ""
    variable: str = ""
    remarks: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    mean: float | None = None
    mean_se: float | None = None
    bin_means: Floats | None = None
    # The whole numbers that labels give each bin: NaN where `closed` must decide.
    first: Floats | None = None
    last: Floats | None = None
    closed: Closed | None = None
    measure: Literal["counts", "percentages", "weights", "groups"] = "counts"
    n: float | None = None
    deff: float | None = None
    # What `deff` was worked out from, if the user did not give it.
    deff_source: str = ""
    title: str = ""
    # Of respondents with weights, strata or clusters. It refers to the rows by their positions.
    survey: Survey | None = None
    checked: tuple[str, ...] = ()  # Those of the remarks that are on the check of its total.
    # Standard errors of the counts and of their total, where the file gives margins.
    errors: Floats | None = None
    total_se: float | None = None
    zero_errors: Floats | None = None  # Of a sum: the part of `errors` from counts of zero.
    amounts_remark: str = ""  # Where `bin_means` were found unasked: the remark that says so.
    known: tuple[Figure, ...] = ()  # Published figures, other than the mean.
    columns: Mapping[str, float] = field(default_factory=dict)  # Numbers kept for thresholds.
    borrowed: Mapping[str, Any] = field(default_factory=dict)  # The prior that other tables give.
    cross: Cross | None = None  # Of a two-way table, of which this is the margin of y.
    parts: tuple[Table, ...] = ()  # Of a sum of tables whose bins differ: those to be fitted.
    form: Form = ""  # Whether the bins were written as half-open ranges, or come from quantiles.

    @classmethod
    def from_edges(cls, edges: ArrayLike, counts: ArrayLike, **options: Any) -> Table:
        """Bins between consecutive edges. The options are those of `replace`.

        >>> Table.from_edges([0, 25, 50, np.inf], [114, 76, 599])
        <Table 3 bins, total 789>
        """
        cuts = checks.floats(edges, "edges")
        values = checks.counts(counts)
        checks.edges(cuts, len(values))
        lower, upper = cuts[:-1], cuts[1:]
        labels = tuple(map(name_bounds, lower.tolist(), upper.tolist()))
        return cls(lower, upper, values, labels).replace(**options)

    @classmethod
    def from_bounds(
        cls, lower: ArrayLike, upper: ArrayLike, counts: ArrayLike, **options: Any
    ) -> Table:
        """Bins with their own bounds, which may overlap or be equal.

        A missing bound is open. Rows with the same bounds are added together.

        >>> Table.from_bounds([0, 5, 5], [10, None, None], [4, 1, 2]).counts
        array([4., 3.])
        """
        values = checks.counts(counts)
        low, high = checks.bounds(lower, upper, len(values))
        pairs, slots = np.unique(np.column_stack([low, high]) + 0.0, axis=0, return_inverse=True)
        bins = bins_from_bounds(pairs[:, 0].copy(), pairs[:, 1].copy(), options.get("closed"))
        slots = slots.ravel()
        if options.get("bin_means") is not None:
            means = checks.bin_means(options["bin_means"], len(values))
            options["bin_means"] = pooled_means(slots, means, values, len(pairs))
        return cls(counts=sums(slots, values), **bins._asdict()).replace(**options)

    @classmethod
    def from_labels(cls, labels: Iterable[Any], counts: ArrayLike, **options: Any) -> Table:
        """Bins written as text. Takes the options of `read_tables`.

        >>> Table.from_labels(["Under 18", "18-64", "65+"], [22, 61, 17]).upper
        array([18., 65., inf])
        """
        return reader("read_columns")({"bins": labels, "count": counts}, options)

    @classmethod
    def from_codes(
        cls,
        codes: Iterable[Any],
        codebook: Mapping[Any, Any],
        weights: ArrayLike | None = None,
        **options: Any,
    ) -> Table:
        """One code a respondent. The codebook gives each a label or a (lower, upper) pair.

        >>> Table.from_codes([1, 2, 2], {1: "never", 2: "1 or 2", 3: (3, None)}).counts
        array([1., 2., 0.])
        """
        columns = {"bins": codes} if weights is None else {"bins": codes, "weights": weights}
        return reader("read_columns")(columns, {**options, "label": dict(codebook)})

    @classmethod
    def from_values(cls, values: ArrayLike, **options: Any) -> Table:
        """Raw observations, with ties merged.

        >>> Table.from_values([16.4, 18.2, 18.2])
        <Table 2 values, total 3>
        """
        distinct, counts = np.unique(checks.values(values), return_counts=True)
        labels = tuple(map(name_bounds, distinct.tolist(), distinct.tolist()))
        return cls(distinct, distinct, counts.astype(float), labels).replace(**options)

    @classmethod
    def from_quantiles(cls, quantiles: Mapping[float, float], **options: Any) -> Table:
        """The values at some levels, from a sample of `n`.

        >>> Table.from_quantiles({0.1: 12, 0.5: 30, 0.9: 75}, n=2000).counts
        array([10., 40., 40., 10.])
        """
        named = {f"q{level:.12g}": value for level, value in dict(quantiles).items()}
        return cls.from_figures(named, **options)

    @classmethod
    def from_shares(cls, shares: ArrayLike, **options: Any) -> Table:
        """The parts of the total that equal groups hold, from the lowest, in a sample of `n`.

        >>> Table.from_shares([5, 10, 15, 22, 48], n=2000, mean=30_000).known[-1].value
        0.48
        """
        values = checks.floats(shares, "shares")
        levels, unit = np.linspace(0, 1, len(values) + 1), "%" * bool(values.sum() > 2)
        names = [f"group_share_{a:.12g}_{b:.12g}" for a, b in pairwise(levels)]
        named = {name: f"{x:.12g}{unit}" for name, x in zip(names, values, strict=True)}
        return cls.from_figures(named, **options)

    @classmethod
    def from_figures(cls, figures: Mapping[str, Any] | Sequence[Figure], **options: Any) -> Table:
        """A table without bins: quantiles or shares, under the names of a summary's rows.

        >>> Table.from_figures({"q0.25": 18, "median": 30, "q0.75": 52, "mean": 41}, n=2000)
        <Table 4 bins, total 100>
        """
        given, errors = options.pop("known", None) or {}, options.pop("known_se", None) or {}
        if isinstance(figures, Mapping):
            figures, given = figures_of({**figures, **given}, errors), {}
        found = [*figures, *figures_of(given, errors if given else {})]
        if (mean := options.pop("mean", None)) is not None:
            se = checks.setting("mean_se", options.pop("mean_se", None) or 0)
            found = [x for x in found if x.name != "mean"]
            found.append(Figure("mean", checks.setting("mean", mean), se))
        fields, rest = published.fields_of(found)
        if options.get("n") is None:
            fields |= published.size_from_errors(found, fields)
        return cls(**fields).replace(**options, known=rest)

    def __add__(self, other: Table) -> Table:
        """Both populations together. Margins of error combine as the US Census Bureau advises.

        >>> (Table.from_edges([0, 5, 9], [1, 2]) + Table.from_edges([0, 5, 9], [3, 4])).counts
        array([4., 6.])
        """
        return adding.added([self, other]) if isinstance(other, Table) else NotImplemented

    def __radd__(self, other: int) -> Table:
        return self if other == 0 else NotImplemented  # As `sum` starts.

    def replace(self, **options: Any) -> Table:
        """A copy with other settings.

        They are n, deff, closed, mean, mean_se, bin_means, known, known_se, name, title, unit and
        variable; and scale, which multiplies the values and the figures.

        >>> Table.from_edges([0, 10, 20], [3, 5]).replace(variable="Wait", unit="minutes")
        <Table 2 bins, total 8 (Wait, minutes)>
        """
        known, errors, factor = (options.pop(x, None) for x in ("known", "known_se", "scale"))
        changes = checks.changes(options, len(self.counts))
        if known or errors:
            is_read = not isinstance(known, Mapping | None)
            figures = known if is_read else figures_of(known or {}, errors or {})
            changes |= self._with_figures(figures, changes.get("mean"))
        if self.parts and (name := max(changes.keys() & checks.OF_ONE_SAMPLE, default="")):
            raise InputError(
                f"These tables have different bins, so each is fitted alone, and {option(name)} "
                "cannot be of their sum. Give it to each before they are added."
            )
        if "bin_means" in changes and not np.isfinite(changes["bin_means"]).any():
            raise InputError(
                f"{option('bin_means')} holds no number. Give the mean of at least one bin."
            )
        if self.deff_source and changes.keys() & {"n", "deff"}:
            changes = {"deff": None, "deff_source": "", **changes}
        if "bin_means" in changes:
            changes["amounts_remark"] = ""
        if self.survey and changes.keys() & {"n", "deff"}:
            changes["survey"] = None
        table = dataclasses.replace(self, **changes) if changes else self
        if table.mean_se is not None and table.mean is None:
            raise InputError(
                f"{option('mean_se')} is the standard error of a known mean. Give {option('mean')} "
                "too."
            )
        return table if factor is None else scaling.scaled(table, checks.setting("scale", factor))

    def without_amounts(self) -> Table:
        """For a model that takes no means of bins: a copy without those that nobody asked for.

        >>> table = Table.from_edges([0, 10, 20], [3, 5], bin_means=[4, 14])
        >>> table.without_amounts() == table
        True
        """
        if not self.amounts_remark:
            return self
        unused = "The file's amounts are not used: only the curve model takes them."
        remarks = tuple(unused if x == self.amounts_remark else x for x in self.remarks)
        parts = tuple(part.without_amounts() for part in self.parts)
        changes: dict[str, Any] = {"bin_means": None, "amounts_remark": "", "parts": parts}
        return dataclasses.replace(self, **changes, remarks=remarks)

    def _with_figures(self, figures: Sequence[Figure], mean: float | None) -> dict[str, Any]:
        """A mean or a total becomes `mean`, unless it is only a bound."""
        changes: dict[str, Any] = {}
        known = {x.name: x for x in (*self.known, *figures)}
        if total := known.pop("total", None):
            if not self.population:
                raise InputError(
                    f"{option('known')}: a total needs counts, and the table holds percentages. "
                    f"Give {option('mean')} instead."
                )
            as_mean = total.scaled(1 / self.population)._replace(name="mean")
            mean = known["mean"].value if "mean" in known else mean
            known["mean"] = as_mean
        if "mean" in known and not known["mean"].side:
            found = known.pop("mean")
            if mean is not None and abs(found.value - mean) > 0.005 * abs(mean) + 3 * found.se:
                raise InputError(
                    f"The mean is given as {show(mean)}, but {total or found} makes it "
                    f"{found.value:,.6g}. Give one."
                )
            changes = {"mean": found.value} | ({"mean_se": found.se} if found.se else {})
        return changes | ({"known": tuple(known.values())} if known else {})

    @property
    def population(self) -> float | None:
        """How many the table stands for; None for percentages of an unknown total.

        >>> Table.from_edges([0, 10, 20], [3, 5], n=4).population
        8.0
        """
        if self.measure in ("counts", "weights"):
            is_shares = not self.is_sample and sizes.are_shares(self.counts.sum(), self.counts)
            return None if is_shares and self.measure == "counts" else float(self.counts.sum())
        totals = [x.count for x in self.left_out if x.reason is Reason.TOTAL and x.count]
        return max((x for x in totals if not sizes.are_shares(x, self.counts)), default=None)

    @property
    def is_sample(self) -> bool:
        """Whether the counts could be numbers of observations.

        >>> Table.from_edges([0, 1, 2], [0.25, 0.75]).is_sample
        False
        """
        return not self._not_a_sample()

    def total_draws(self, rng: np.random.Generator, size: int) -> Floats:
        """What the total may be, by its margin of error: a gamma with that mean and sd.

        >>> Table.from_edges([0, 10, 20], [3, 5]).total_draws(np.random.default_rng(1), 2)
        array([8., 8.])
        """
        total = float(self.counts.sum())
        if not self.total_se:
            return np.full(size, total)
        return rng.gamma((total / self.total_se) ** 2, self.total_se**2 / total, size)

    @property
    def uncounted(self) -> tuple[LeftOut, ...]:
        """The rows left out that hold observations, unlike totals and statistics.

        >>> table = Table.from_labels(["0-4", "5+", "Refused", "Total"], [3, 5, 2, 10])
        >>> [(row.label, row.count) for row in table.uncounted]
        [('Refused', 2.0)]
        """
        summaries = (Reason.TOTAL, Reason.STATISTIC)
        return tuple(row for row in self.left_out if row.count and row.reason not in summaries)

    def integer_bounds(self) -> tuple[Floats, Floats]:
        """The first and last whole number of each bin, for a count family.

        >>> Table.from_labels(["never", "1-2", "3+"], [4, 3, 1]).integer_bounds()
        (array([0., 1., 3.]), array([ 0.,  2., inf]))
        """
        return integers.bounds(self)

    @cached_property
    def looks_discrete(self) -> bool:
        """Whether the table shows that its values are counts rather than measurements.

        >>> Table.from_labels(["never", "1-2", "3+"], [4, 3, 1]).looks_discrete
        True
        """
        return integers.look_like_counts(self)

    def sample_counts(self) -> Floats:
        """The counts, scaled to the effective sample size.

        >>> Table.from_edges([0, 1, 2], [0.25, 0.75], n=400, deff=2).sample_counts()
        array([ 50., 150.])
        """
        if self.n is None and (what := self._not_a_sample()):
            raise InputError(
                f"The table holds {what}, which do not say how many were observed. Give the sample "
                f"size with {option('n')} (a number or a column).",
                table=self.name,
            )
        scale = 1.0 if self.n is None else self.n / self.counts.sum()
        return self.counts * (scale / (self.deff or 1.0))

    def _not_a_sample(self) -> str:
        if self.measure != "counts":
            return "weights or masses" if self.measure == "weights" else "percentages"
        whole = np.abs(self.counts - np.round(self.counts)).max() < 1e-9
        return "" if whole else "fractional counts"

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the results should know about this table, as sentences.

        >>> Table.from_edges([0, 1, 2], [0.25, 0.75], n=400).notes
        ('The bins are scaled to a sample size of 400.',)
        """
        if self.n is None and (what := self._not_a_sample()):
            return (
                *self.remarks,
                f"The table holds {what}: a fit needs the sample size, {option('n')}.",
            )
        if self.n is None and self.deff is None:
            return self.remarks
        size = float(self.sample_counts().sum())
        if self.deff is not None and abs(size * (self.deff - 1)) < 0.5:
            implied = f"The sample size is {size:,.0f}, from {self.deff_source}."
            return (
                *self.remarks,
                *[implied] * (self.measure == "percentages" and bool(self.deff_source)),
            )
        if self.deff is None:
            return (*self.remarks, f"The bins are scaled to a sample size of {show(size)}.")
        nominal = show(size * self.deff)
        source = f", from {self.deff_source}" if self.deff_source else ""
        return (
            *self.remarks,
            f"The effective sample size is {show(round(size, 1 if size < 100 else 0))}, not "
            f"{nominal}: a design effect of {self.deff:.3g}{source}.",
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data for strict JSON: infinities are "inf" and "-inf", and NaN is None.

        >>> Table.from_edges([0, 10, np.inf], [3, 5]).to_dict()["upper"]
        [10.0, 'inf']
        """
        data = {x.name: getattr(self, x.name) for x in dataclasses.fields(self)}
        for name in _ARRAYS:
            if data[name] is not None:
                data[name] = [_plain(value) for value in data[name].tolist()]
        data |= {"known": [x._asdict() for x in self.known], "columns": dict(self.columns)}
        data["checked"] = [*self.checked]
        data["parts"] = [part.to_dict() for part in self.parts]
        for name in _RARE:
            if data[name] in (
                None,
                [],
                {},
                "",
            ):  # Most tables have none, and batches store millions.
                del data[name]
        for name in ("survey", "cross"):
            if part := data.pop(name):
                data[name] = part.to_dict()
        left_out = [row._asdict() | {"reason": str(row.reason)} for row in self.left_out]
        return data | {"labels": [*self.labels], "remarks": [*self.remarks], "left_out": left_out}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Table:
        """The inverse of `to_dict`.

        >>> table = Table.from_edges([0, 10, 20], [3, 5])
        >>> Table.from_dict(table.to_dict()) == table
        True
        """
        fields = dict(data)
        for name in _ARRAYS:
            if fields.get(name) is not None:
                fields[name] = np.array([np.nan if x is None else float(x) for x in fields[name]])
        fields["labels"] = tuple(fields["labels"])
        fields["remarks"] = tuple(fields.get("remarks", ()))
        fields["left_out"] = tuple(
            LeftOut(x["label"], x["count"], Reason(x["reason"])) for x in fields.get("left_out", ())
        )
        fields["checked"] = tuple(fields.get("checked", ()))
        fields["known"] = tuple(Figure(**x) for x in fields.get("known", ()))
        fields["parts"] = tuple(map(cls.from_dict, fields.get("parts", ())))
        if "survey" in fields:
            fields["survey"] = Survey.from_dict(fields["survey"])
        if "cross" in fields:
            fields["cross"] = Cross.from_dict(fields["cross"], cls.from_dict)
        return cls(**fields)

    def to_frame(self) -> pd.DataFrame:
        """A row for each bin.

        >>> Table.from_edges([0, 10], [3]).to_frame()
             label  lower  upper  count
        0  0 to 10    0.0   10.0    3.0
        """
        return pd.DataFrame(
            {"label": self.labels, "lower": self.lower, "upper": self.upper, "count": self.counts}
        )

    def describe(self) -> str:
        """How the table was understood, as plain text.

        >>> print(Table.from_edges([0, 10, 20], [3, 5]).describe())
        2 bins, total 8
          label     lower  upper  count
          0 to 10       0     10      3
          10 to 20     10     20      5
        """
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def __repr__(self) -> str:
        return f"<Table {display.headline(self)}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.name, self.labels))


@dataclass(frozen=True, eq=False)
class Cells:
    """For a regression: row i of `covariates` goes with row i of `table`, whose bins repeat."""

    covariates: pd.DataFrame
    table: Table


def _plain(value: float) -> float | str | None:
    if value != value:
        return None
    return str(value) if abs(value) == np.inf else value
