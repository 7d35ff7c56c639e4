"""The fit of a two-way table: how its variables go together, and each given the other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from binstan.common.arrays import Array, Draws, size_of
from binstan.common.errors import InputError
from binstan.common.names import Name
from binstan.common.notes import Note
from binstan.common.options import FitOptions, JointOptions, ReportOptions, validated
from binstan.common.text import percent
from binstan.distributions import Distribution
from binstan.distributions.named import evaluate
from binstan.inference.run import Posterior
from binstan.models.base import Description, Input, Model
from binstan.models.joint.model import MARGIN_OPTIONS, JointModel
from binstan.models.joint.pairs import Pairs
from binstan.models.joint.ratio import ratio_of
from binstan.results.estimates import COLUMNS, Estimate
from binstan.results.fit import FitResult, Numbers
from binstan.results.loo import Loo
from binstan.results.quantities import requested
from binstan.tables import Table
from binstan.tables.bins import Bins, rebinned_labels

FEWEST_ANSWERS = 5  # at or beyond a condition; with fewer, the relation there is only a guess
LEANS = 1 / 3  # of the covariance, from open bins


@dataclass(eq=False)
class View(Model):
    """One distribution that follows from a joint fit. It is never run or saved."""

    bins: Bins
    title: str
    values: Callable[[Draws], Distribution]
    name = "view"

    def distribution(self, draws: Draws) -> Distribution:
        return self.values(draws)

    def describe(self, draws: Draws, use_prior: bool = True) -> Description:
        return Description(self.title)

    def state(self) -> dict[str, Any]:
        raise InputError("Save the two-way fit itself; this part follows from it.")

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: Any) -> "View":
        raise InputError("A part of a two-way fit is never saved by itself.")


class JointPart(FitResult):
    """A conditional distribution or the ratio. It has the quantities of any fit."""

    def __init__(self, whole: "JointResult", table: Table, model: View) -> None:
        posterior = Posterior(whole.draws, whole.optimum, whole.run)
        options = validated(FitOptions, whole.options.model_dump(include={"prob", "seed"}))
        super().__init__(table, options, model, posterior)
        self.whole, self.source, self.remarks = whole, whole.source, []

    @cached_property
    def status(self) -> str:
        return self.whole.status


class JointResult(FitResult):
    margin_type: type[FitResult] = FitResult

    def __init__(
        self, data: Input, options: FitOptions, model: Model, posterior: Posterior
    ) -> None:
        super().__init__(data, options, model, posterior)
        assert isinstance(model, JointModel)
        self.joint = model

    @property
    def kind(self) -> str:
        return "joint"

    @cached_property
    @np.errstate(all="ignore")
    def pairs(self) -> Pairs:
        return self.joint.pairs(self.draws)

    @cached_property
    def x(self) -> FitResult:
        """The fit of x alone, with the plots, report and checks of any fit."""
        return self._margin("x")

    @cached_property
    def y(self) -> FitResult:
        """The fit of y alone."""
        return self._margin("y")

    @cached_property
    def ratio(self) -> FitResult:
        """The distribution of y / x."""
        return self._part("y", "y / x", ratio_of)

    def y_given(self, low: float, high: float | None = None) -> FitResult:
        """The distribution of y where x is this value, or lies from `low` to `high`.

        >>> joint.y_given(0, 20_000).median()
        """
        return self._given("y", "x", _bounds(low, high))

    def x_given(self, low: float, high: float | None = None) -> FitResult:
        """The distribution of x where y is this value, or lies from `low` to `high`.

        >>> joint.x_given(1500).share_below(30_000)
        """
        return self._given("x", "y", _bounds(low, high))

    def correlation(self, prob: float | None = None) -> Estimate:
        """Pearson's.

        >>> print(joint.correlation())
        """
        return self._relation("correlation", prob)

    def rank_correlation(self, prob: float | None = None) -> Estimate:
        """Spearman's.

        >>> print(joint.rank_correlation())
        """
        return self._relation("rank_correlation", prob)

    def slope(self, prob: float | None = None) -> Estimate:
        """Of the least-squares line of y on x.

        >>> print(joint.slope())
        """
        return self._relation("slope", prob)

    def elasticity(self, prob: float | None = None) -> Estimate:
        """The slope of log y on log x.

        >>> print(joint.elasticity())
        """
        return self._relation("elasticity", prob)

    @np.errstate(all="ignore")
    def table_in(
        self, x: Numbers | str, y: Numbers | str, prob: float | None = None
    ) -> pd.DataFrame:
        """Expected counts in new cells, on the scale of the table's own counts.

        >>> joint.table_in([0, 30_000, float("inf")], [0, 1000, float("inf")])["estimate"].unstack()
        """
        edges = [np.array(validated(ReportOptions, {"rebin": z}).rebin) for z in (x, y)]
        counts = self.table.counts.sum() * self.pairs.shares(*edges).reshape(
            size_of(self.draws), -1
        )
        labels = [
            rebinned_labels(z, curve.bins.discrete)
            for z, curve in zip(edges, self.joint.curves.values(), strict=True)
        ]
        found = [self._estimate("", draws, prob) for draws in counts.T]
        rows = [[getattr(e, column) for column in COLUMNS[:4]] for e in found]
        return pd.DataFrame(rows, pd.MultiIndex.from_product(labels, names=["x", "y"]), COLUMNS[:4])

    @np.errstate(all="ignore")
    def predict(self, size: int = 1000) -> pd.DataFrame:  # type: ignore[override]
        """New pairs of values, from all the draws.

        >>> joint.predict(500).corr()
        """
        return pd.DataFrame(
            dict(zip("xy", self.pairs.sample(size, self.rng("predict")), strict=True))
        )

    def cell_table(self, most: int) -> pd.DataFrame:
        x, y = self.joint.margins.values()
        assert y.cross
        return pd.DataFrame(y.cross.counts, pd.Index(x.labels, name=x.variable), y.labels).map(
            "{:,.6g}".format
        )

    @cached_property
    @np.errstate(all="ignore")
    def quantity_draws(self) -> dict[str, tuple[Array, float | None]]:
        options = self.options
        assert isinstance(options, JointOptions)
        best = self._relations(self.joint.pairs(self.optimum)) if self.optimum else {}
        found = {
            name: (x, float(best[name][0]) if best else None)
            for name, x in self._relations(self.pairs).items()
        }
        ratios = [Name("q", (p,)) for p in options.ratio_quantile]
        ratios += [Name("share_above", (z,)) for z in options.ratio_above]
        ratios += [Name("share_below", (z,)) for z in options.ratio_below]
        for name in ratios:
            found[f"ratio_{name}".replace("share_", "")] = self.ratio._drawn(
                "", partial(evaluate, name)
            )
        parts = [("x_{}", self.x), ("y_{}", self.y)]
        parts += [(f"y_{{}}|x={_range(*z, ':')}", self.y_given(*z)) for z in options.given_x]
        parts += [(f"x_{{}}|y={_range(*z, ':')}", self.x_given(*z)) for z in options.given_y]
        for pattern, part in parts:
            for key, quantity in requested(options, part._values).items():
                draws, optimum = part._drawn("", quantity)
                found[pattern.format(key)] = (
                    draws,
                    self.description.given.get(pattern.format(key), optimum),
                )
        return found

    @cached_property
    @np.errstate(all="ignore")
    def open_bin_notes(self) -> list[Note]:
        is_open = [
            np.isinf(table.upper - table.lower.clip(-np.inf if curve.bins.signed else 0))[
                of_margin.bin
            ]
            for table, curve, of_margin in zip(
                self.joint.margins.values(),
                self.joint.curves.values(),
                self.joint.slices.values(),
                strict=True,
            )
        ]
        parts = np.abs(
            np.median(self.pairs.products(self.pairs.x.means, self.pairs.y.means)[0], axis=0)
        )
        share = parts[is_open[0][:, None] | is_open[1]].sum() / parts.sum()
        text = (
            f"{percent(share)} of the covariance comes from open bins, so the correlation and the "
            "slope rest on how the model extends the tails. The rank correlation does not."
        )
        return [Note("open bins", text, ("correlation", "slope"))] * bool(share > LEANS)

    @cached_property
    def undetermined(self) -> str:
        reasons = [
            f"For {name}: {z.undetermined}"
            for name, z in [("x", self.x), ("y", self.y)]
            if z.undetermined
        ]
        return self.description.undetermined or " ".join(reasons)

    @cached_property
    def out_of_bounds(self) -> str:
        margins = {} if self.options.stan else {"x": self.x, "y": self.y}
        return " ".join(
            f"For {name}: {fit.out_of_bounds}" for name, fit in margins.items() if fit.out_of_bounds
        )

    @property
    def follows_table(self) -> bool:
        return True

    @cached_property
    def _loo(self) -> Loo:
        return Loo.of(self.model, self.draws, self.bins.counts)

    def _relations(self, pairs: Pairs) -> dict[str, Array]:
        x, y = pairs.x, pairs.y
        found = {
            "correlation": pairs.correlation(x.means, y.means),
            "rank_correlation": pairs.correlation(x.ranks, y.ranks),
            "slope": pairs.slope(x.means, y.means),
        }
        if all(np.median(z.quantiles[:, 1:], axis=0).min() > 0 for z in (x, y)):
            logs = (z.average(np.log(z.quantiles.clip(1e-300))) for z in (x, y))
            found["elasticity"] = pairs.slope(*logs)
        return found

    def _relation(self, name: str, prob: float | None) -> Estimate:
        if name not in self.quantity_draws:
            raise InputError(f"The {name} needs an x and a y that are always above zero.")
        draws, optimum = self.quantity_draws[name]
        return self._estimate(name, draws, prob, optimum)

    def _margin(self, name: str) -> FitResult:
        """Its draws are those of the whole, so their estimates keep their dependence."""
        joint, cross, run = self.joint, self.table.cross, self.run
        assert cross and isinstance(self.options, JointOptions)
        shared = self.options.model_dump(include={*MARGIN_OPTIONS, "prob"}, exclude_defaults=True)
        options = validated(FitOptions, shared | {"kind": getattr(self.options, f"{name}_kind")})
        table = cross.finer.get(name, replace(joint.margins[name], cross=None))
        own = replace(run, program="curve.stan", data={"data": run.data.get(name, {})})
        optimum = self.optimum and joint.of_margin(self.optimum, name)
        posterior = Posterior(joint.of_margin(self.draws, name), optimum, own)
        fit = self.margin_type(table, options, joint.curves[name], posterior)
        fit.source = self.source
        return fit

    def _given(self, name: str, other: str, bounds: tuple[float, float]) -> FitResult:
        least_share = FEWEST_ANSWERS / self.joint.counts.sum()

        def values(pairs: Pairs) -> Distribution:
            return (pairs if name == "y" else pairs.turned).y_given(*bounds, least_share)

        return self._part(name, f"{name} where {other} is {_range(*bounds)}", values)

    def _part(self, name: str, title: str, values: Callable[[Pairs], Distribution]) -> FitResult:
        def of(draws: Draws) -> Distribution:
            return values(self.pairs if draws is self.draws else self.joint.pairs(draws))

        view = View(self.joint.curves[name].bins, title, of)
        return JointPart(self, self.joint.margins[name], view)


def _bounds(low: float, high: float | None) -> tuple[float, float]:
    if np.isnan([low, high or 0]).any():
        raise InputError("A value or a range needs numbers, and NaN is none.")
    if high is not None and high < low:
        raise InputError(f"The range {low:g} to {high:g} is reversed. Give its lower end first.")
    return low, low if high is None else high


def _range(low: float, high: float, word: str = " to ") -> str:
    return f"{low:.12g}" if low == high else f"{low:.12g}{word}{high:.12g}"
