"""Published figures, as stan/curve/known.stan takes them."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from binstan.arrays import Array
from binstan.bins import Bins
from binstan.distributions.piecewise import two_points
from binstan.errors import InputError
from binstan.models.curve import contradictions, sampled
from binstan.models.curve.cells import Cells
from binstan.names import AT_VALUES, OF_TOTAL, Name
from binstan.spelling import option
from binstan.tables import Table
from binstan.tables.figures import Figure, is_fraction
from binstan.tables.lorenz import Lorenz

INF = np.inf
SLACK = 0.03  # of the table's typical size: room for rounding, and for losses in the bottom bin
NARROWEST = 0.02  # of a bin: a figure nearer than this to its edge does not split it
GUESSED_SIZE = 50  # guessed edges count as a sample of at most this size
# In the order of figure_of in stan/curve/figures.stan.
KINDS = (
    *("cells", "mean", "sd", "gini", "theil", "q", "quantile_ratio", "group_share", "group_mean"),
    *("share", "mean_between", "poverty_gap", "layer"),
)


class Row(NamedTuple):
    """One figure, for Stan."""

    kind: str
    value: float
    unit: float
    first: float = 0.0
    second: float = 0.0
    relative: float = 0.0
    side: int = 0
    se: float = 0.0
    shares: Array | None = None  # with which the kind `cells` averages the cells' means


def as_evidence(table: Table) -> Table:
    """Where the edges are guesses they only place the curve, and the figures decide."""
    if table.measure != "groups":
        return table
    return replace(table, n=min(table.sample_counts().sum() / 4, GUESSED_SIZE), deff=None)


def split(bins: Bins, is_own: Array, table: Table) -> tuple[Bins, Array]:
    """An exact quantile is from the same answers as the counts, so it parts its bin's count."""
    if bins.discrete or not bins.is_partition or table.bin_means is not None:
        return bins, is_own
    points = [contradictions.point_of(figure) for figure in table.known if figure.is_exact]
    for x, p in filter(None, points if table.measure != "groups" else []):
        for k in np.flatnonzero((bins.lower < x) & (x < bins.upper) & ~is_own):
            under, gaps = p * bins.n - bins.counts[:k].sum(), [x - bins.lower[k], bins.upper[k] - x]
            width = sum(gaps) if np.isfinite(gaps).all() else bins.moments.spread
            is_clear = NARROWEST < under / max(bins.counts[k], 1e-9) < 1 - NARROWEST
            if is_clear and min(gaps) > NARROWEST * width:
                rows = np.insert(np.arange(len(bins)), k, k)
                bins, is_own = bins.taken(rows), is_own[rows]
                bins.upper[k] = bins.lower[k + 1] = x
                bins.counts[k : k + 2] = under, bins.counts[k] - under
    return bins, is_own


@dataclass
class Known:
    cells: Cells
    bins: Bins
    rows: list[Row] = field(default_factory=list)
    covariance: Array = field(default_factory=lambda: np.zeros((0, 0)))  # of the first rows
    notes: list[str] = field(default_factory=list)
    exact: tuple[Figure, ...] = ()

    @classmethod
    def of(cls, table: Table, bins: Bins, cells: Cells, first: Array, last: Array) -> "Known":
        """`first` and `last` are the cells that each bin holds."""
        known, size = cls(cells, bins), len(cells.pilot)
        if table.known:
            known._add_figures(table)
        least, most = known._attainable()
        observed = np.bincount(first, bins.counts, size) / bins.n
        if table.bin_means is not None:
            if bins.overlap:
                raise InputError(f"{option('bin_means')} needs bins that do not overlap.")
            given = np.where(bins.counts > 0, known._checked(table.bin_means[bins.rows]), 0)
            means = np.bincount(first, given * bins.counts, size) / bins.n / observed
            for k in np.flatnonzero(np.isfinite(means) & (least < most)):
                least[k] = most[k] = np.clip(means[k], least[k], most[k])
                width = np.ptp(cells.bounds[k])
                known._add(most[k], 0, np.eye(size)[k], min(width, known._size + abs(most[k])))
        if table.mean is None:
            return known
        known.rows.append(Row("mean", table.mean, known._size, se=table.mean_se or 0))
        if table.measure == "groups":
            return known
        known._require_possible(table.mean, table.mean_se or 0)
        held = observed > 0
        if table.mean_se is None and (first == last).all() and (least < most)[held].any():
            # A published mean comes from the same answers as the counts, so it is also the mean at
            # the observed shares, but for the chance of where those answers lie in their bins.
            widths = np.nan_to_num(most - least, posinf=0)[held]
            se = np.sqrt(observed[held] @ widths**2 / 12 / bins.n)
            low, high = observed[held] @ least[held], observed[held] @ most[held]
            if low < table.mean < high:
                known._add(table.mean, se, observed, known._size)
            else:
                known.notes.append("The given mean is at the limit of the bins; shares gave way.")
        return known

    def stan_data(self) -> dict[str, Any]:
        rows, size = sorted(self.rows, key=lambda row: row.side != 0), len(self.covariance)
        errors = np.diag([float(row.se) for row in rows])
        if size:
            variances, axes = np.linalg.eigh(self.covariance + errors[:size, :size] ** 2)
            errors[:size, :size] = axes * np.sqrt(variances.clip(0)) @ axes.T
        none = np.zeros(len(self.cells.pilot))
        return self._pieces() | {
            "J": len(rows),
            "known_kind": [KINDS.index(row.kind) for row in rows],
            "known": [[float(x) for x in row[1:7]] for row in rows],
            "known_errors": errors.tolist(),
            "known_shares": [none if row.shares is None else row.shares for row in rows],
        }

    def _pieces(self) -> dict[str, Array]:
        """The segments and the cells of their own, from the lowest values to the highest."""
        cells, inset, tilt = self.cells, 0.5 * self.bins.discrete, self.cells.tilt
        tilt = np.where(np.abs(tilt) < 1e-9, 1e-9, tilt)  # Stan divides by it
        held = cells.bounds[cells.cell] + [inset, -inset]
        is_open = np.isinf(cells.own[:, 0])
        means = np.where(is_open, cells.own[:, 1], cells.own.mean(1))
        own = np.column_stack([np.ones((len(means), 4)), means, means])
        pieces = np.vstack([np.column_stack([cells.parts, tilt, *two_points(tilt), held]), own])
        cell = np.append(cells.cell, cells.size + np.arange(len(means)))
        places = np.column_stack([cell + 1, np.append(np.arange(len(tilt)) + 1, -1 * is_open)])
        order = np.argsort(np.argsort(cells.order)[cell], kind="stable")
        return {"places": places[order], "pieces": pieces[order]}

    def _add_figures(self, table: Table) -> None:
        total, curve = table.counts.sum(), Lorenz.of(table.known)
        figures = [
            x._replace(value=x.value / total, se=x.se / total, step=x.step / total)
            if x.quantity.kind == "count"
            else x
            for x in table.known
        ]
        for name in [x.name for x in figures if x.quantity.kind in ("gini", "theil", *OF_TOTAL)]:
            if self.cells.low < -0.5 * self.bins.discrete:
                raise InputError(
                    f"{option('known')}: {name} needs values that cannot be negative. Leave it out."
                )
        contradictions.require_consistent(figures)
        if table.measure != "groups":
            contradictions.require_possible(figures, self.bins)
        figures = [x for x in figures if not (x in curve.implied and not x.se) and self._moves(x)]
        self.exact = tuple(x for x in figures if x.is_exact)
        if drawn := [x for x in figures if x.sampled and not x.side]:
            n = table.sample_counts().sum()
            self.covariance = sampled.covariance(drawn, curve, self.cells, n)
        self.rows += map(self._row, [*drawn, *(x for x in figures if x not in drawn)])
        self.notes.append(f"Given: {'; '.join(map(str, table.known))}.")

    def _moves(self, figure: Figure) -> bool:
        """Whether the curve has a say: not in a quantile at a pile, or in a share of none."""
        if not (point := contradictions.point_of(figure)):
            return True
        own, (x, p) = self.cells.own, point
        if figure.quantity.level:
            return not ((own[:, 0] <= x) & (x <= own[:, 1])).any()
        return 0 < p < 1 and self.bins.start < x < self.bins.end

    def _row(self, figure: Figure) -> Row:
        name, unit = figure.quantity, abs(figure.value) or self._size
        kind, numbers, step = name.kind, name.numbers, figure.step
        if name.level:  # a count's curve may lie anywhere that rounds to it
            kind, numbers, step = "q", (name.level,), 1.0 if self.bins.discrete else step
            unit = max(unit, self.bins.moments.spread / 10)
        elif kind in (*OF_TOTAL, "group_mean", "tvar"):
            kind, numbers = "group_share" if kind in OF_TOTAL else "group_mean", name.between_levels
        elif kind in AT_VALUES:
            kind, numbers = self._between_values(name)
        if is_fraction(name) or name.kind == "count":
            unit = max(min(figure.value, 1 - figure.value), 1e-3)
        base = Name.parsed(name.of)
        relative = (base.level or 1.0) if base else 0.0
        first, second = (*numbers, 0.0, 0.0)[:2]
        # Rounding is an error that stays within half a step in 95% of draws. With none at all, two
        # figures that say the same would be singular.
        se = np.hypot(figure.se, max(step / 4, 1e-7 * unit))
        return Row(kind, figure.value, unit, first, second, relative, figure.side, se)

    def _between_values(self, name: Name) -> tuple[str, tuple[float, float]]:
        """As the range low < X <= high of the curve, whose values round to any counts."""

        def under(x: float) -> float:
            if name.of or np.isinf(x):
                return x
            return float(np.ceil(x) - 0.5 if self.bins.discrete else x - 1e-12 * self._size)

        def up_to(x: float) -> float:
            return float(np.floor(x) + 0.5) if self.bins.discrete and not name.of else x

        a, b = name.numbers[0], name.numbers[-1]
        return {
            "share_below": ("share", (-INF, under(a))),
            "share_above": ("share", (up_to(a), INF)),
            "count": ("share", (under(a), under(b))),
            "mean_between": ("mean_between", (under(a), up_to(b))),
            "poverty_gap": ("poverty_gap", (-INF, a)),
            "layer": ("layer", (a, b)),
        }[name.kind]

    @property
    def _size(self) -> float:
        moments = self.bins.moments
        return max(abs(moments.center), moments.spread)

    def _add(self, value: float, se: float, shares: Array, unit: float) -> None:
        self.rows.append(Row("cells", value, unit, se=se, shares=shares))

    def _attainable(self) -> tuple[Array, Array]:
        """The range of each cell's mean. Its first and last segments keep it off its ends."""
        cells, inset = self.cells, 0.5 * self.bins.discrete
        least, most = np.add(cells.bounds, [inset, -inset]).T.copy()
        is_open = np.isinf(cells.own[:, 0])
        least[cells.size :] = np.where(is_open, -np.inf, cells.own.mean(1))
        most[cells.size :] = np.where(is_open, cells.own[:, 1], cells.own.mean(1))
        widths = np.nan_to_num(most - least, posinf=0)[: cells.size]
        ends = cells.first_segment
        least[: cells.size] += 0.75 * cells.parts[ends[:-1]] * widths
        most[: cells.size] -= 0.75 * cells.parts[ends[1:] - 1] * widths
        return least, most

    def _checked(self, means: Array) -> Array:
        bins = self.bins
        lower, upper = (bounds[:-1] for bounds in bins.stan_bounds())
        for k in np.flatnonzero(((means < lower) | (means > upper)) & (bins.counts > 0)):
            excess = max(lower[k] - means[k], means[k] - upper[k])
            has_losses = k == 0 and means[k] < lower[k]
            room = self._size * bins.n / bins.counts[k] if has_losses else abs(means[k])
            if excess > SLACK * room:
                raise InputError(
                    f"{option('bin_means')}: the mean of {bins.labels[k]!r} is {means[k]:,.6g}, "
                    "outside that bin. Check the column and its units: means, not totals."
                )
            self.notes.append(
                f"The mean of {bins.labels[k]!r} lies just outside it, and was moved in."
            )
        return means

    def _require_possible(self, mean: float, se: float) -> None:
        held = self.bins.taken(np.flatnonzero(self.bins.counts > 0))
        least, most = (np.average(x[:-1], weights=held.counts) for x in held.stan_bounds())
        if max(least - mean, mean - most) > SLACK * self._size + 3 * se:
            allowed = f"between {least:,.6g} and {most:,.6g}"
            allowed = f"at least {least:,.6g}" if most == np.inf else allowed
            raise InputError(
                f"{option('mean', mean)} is impossible: by the bins it is {allowed}. "
                "Check its units, and that it belongs to this table."
            )
