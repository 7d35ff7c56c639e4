"""The questions that a fit answers."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd

from binstan.common.arrays import Array, size_of, taken
from binstan.common.errors import InputError
from binstan.common.options import ReportOptions, validated
from binstan.distributions import Distribution
from binstan.distributions.named import FORMULAS
from binstan.models.base import HasComponents
from binstan.results import quantities
from binstan.results.across import Outline
from binstan.results.arithmetic import paired
from binstan.results.estimates import Estimate, as_frame
from binstan.results.loo import Loo
from binstan.results.quantities import Quantity
from binstan.results.summarised import Summarised
from binstan.tables.bins import rebinned_labels

if TYPE_CHECKING:
    from xarray import DataTree

Numbers = Sequence[float] | Array
Threshold = float | str | Estimate
NO_DISTRIBUTION = (
    "This fit has no one distribution of values. A regression gives quantities through predict() "
    "and groups(), and a two-way fit through x, y and ratio; "
    "a program of your own needs `cdf` or `quantiles`, as in `binstan eject`."
)


class FitResult(Summarised):
    """Each quantity is an Estimate, with an interval of probability `prob`.

    Given a list of values, a method returns a DataFrame with a row for each.
    """

    @property
    def named_fits(self) -> dict[str, "FitResult"]:
        return {"": self}

    def mean(self, prob: float | None = None) -> Estimate:
        """The mean of the values.

        >>> fit.mean(prob=0.9).upper
        """
        return self._quantity("mean", quantities.USUAL["mean"], prob)

    def median(self, prob: float | None = None) -> Estimate:
        """The median of the values.

        >>> print(fit.median())
        """
        return self._quantity("median", quantities.USUAL["median"], prob)

    def sd(self, prob: float | None = None) -> Estimate:
        """The standard deviation of the values.

        >>> fit.sd().estimate
        """
        return self._quantity("sd", quantities.USUAL["sd"], prob)

    def gini(self, prob: float | None = None) -> Estimate:
        """The Gini coefficient: half the mean difference of two values, over the mean.

        >>> fit.gini().draws.std()
        """
        quantities.require_positive(self._values, "The Gini")
        return self._quantity("gini", quantities.USUAL["gini"], prob)

    def theil(self, prob: float | None = None) -> Estimate:
        """The Theil index: the mean of (X / mean) log(X / mean).

        >>> print(fit.theil())
        """
        return self._asked(prob, theil=True)[0]

    @overload
    def quantile(self, p: float, prob: float | None = None) -> Estimate: ...
    @overload
    def quantile(self, p: Numbers, prob: float | None = None) -> pd.DataFrame: ...
    def quantile(self, p: float | Numbers, prob: float | None = None) -> Estimate | pd.DataFrame:
        """The value that the share `p` lies at or under.

        >>> fit.quantile(0.9).estimate
        >>> fit.quantile([0.1, 0.5, 0.9])
        """
        return _one_or_many(self._asked(prob, quantile=p), p)

    @overload
    def share_below(self, value: Threshold, prob: float | None = None) -> Estimate: ...
    @overload
    def share_below(self, value: Numbers, prob: float | None = None) -> pd.DataFrame: ...
    def share_below(
        self, value: Threshold | Numbers, prob: float | None = None
    ) -> Estimate | pd.DataFrame:
        """P(X < value). The value may follow the fit, or be an Estimate.

        >>> fit.share_below([15_000, 30_000])
        >>> print(fit.share_below("0.6*median"))
        """
        return self._at_threshold("share_below", value, prob)

    @overload
    def share_above(self, value: Threshold, prob: float | None = None) -> Estimate: ...
    @overload
    def share_above(self, value: Numbers, prob: float | None = None) -> pd.DataFrame: ...
    def share_above(
        self, value: Threshold | Numbers, prob: float | None = None
    ) -> Estimate | pd.DataFrame:
        """P(X > value).

        >>> print(fit.share_above(100_000))
        """
        return self._at_threshold("share_above", value, prob)

    @overload
    def poverty_gap(self, value: Threshold, prob: float | None = None) -> Estimate: ...
    @overload
    def poverty_gap(self, value: Numbers, prob: float | None = None) -> pd.DataFrame: ...
    def poverty_gap(
        self, value: Threshold | Numbers, prob: float | None = None
    ) -> Estimate | pd.DataFrame:
        """The mean shortfall from the poverty line `value`, as a part of it; zero for those above.

        >>> print(fit.poverty_gap(0.6 * fit.median()))
        """
        return self._at_threshold("poverty_gap", value, prob)

    def quantile_ratio(self, p: float, other: float, prob: float | None = None) -> Estimate:
        """One quantile over another.

        >>> print(fit.quantile_ratio(0.9, 0.1))
        """
        return self._asked(prob, quantile_ratio=(p, other))[0]

    @overload
    def top_share(self, share: float, prob: float | None = None) -> Estimate: ...
    @overload
    def top_share(self, share: Numbers, prob: float | None = None) -> pd.DataFrame: ...
    def top_share(
        self, share: float | Numbers, prob: float | None = None
    ) -> Estimate | pd.DataFrame:
        """The part of the total that the top `share` holds.

        >>> fit.top_share([0.1, 0.01])
        """
        return _one_or_many(self._asked(prob, top_share=share), share)

    @overload
    def tvar(self, p: float, prob: float | None = None) -> Estimate: ...
    @overload
    def tvar(self, p: Numbers, prob: float | None = None) -> pd.DataFrame: ...
    def tvar(self, p: float | Numbers, prob: float | None = None) -> Estimate | pd.DataFrame:
        """Tail value at risk: the mean beyond the quantile `p`.

        >>> print(fit.tvar(0.99))
        """
        return _one_or_many(self._asked(prob, tvar=p), p)

    @overload
    def mean_between(self, low: float, high: float, prob: float | None = None) -> Estimate: ...
    @overload
    def mean_between(self, low: Numbers, high: Any, prob: float | None = None) -> pd.DataFrame: ...
    def mean_between(
        self, low: float | Numbers, high: float | Numbers, prob: float | None = None
    ) -> Estimate | pd.DataFrame:
        """The mean of the values from `low` to `high`, both included.

        >>> fit.mean_between([0, 50_000], [50_000, 100_000])
        """
        return _one_or_many(self._asked(prob, mean_between=_pairs(low, high)), low, high)

    @overload
    def layer(self, low: float, high: float, prob: float | None = None) -> Estimate: ...
    @overload
    def layer(self, low: Numbers, high: Any, prob: float | None = None) -> pd.DataFrame: ...
    def layer(
        self, low: float | Numbers, high: float | Numbers, prob: float | None = None
    ) -> Estimate | pd.DataFrame:
        """The mean of min(X, high) - min(X, low): what the layer pays, per value.

        >>> print(fit.layer(50_000, 150_000))
        """
        return _one_or_many(self._asked(prob, layer=_pairs(low, high)), low, high)

    def lorenz(self, shares: Numbers = (), prob: float | None = None) -> pd.DataFrame:
        """The part of the total that the bottom shares hold; by default at every 5%.

        >>> fit.lorenz([0.2, 0.5])
        """
        shares = np.atleast_1d(shares).tolist() or [k / 20 for k in range(1, 20)]
        quantities.require_positive(self._values, "The Lorenz curve")
        found = []
        for share in shares:
            if not 0 < share < 1:
                raise InputError(f"Lorenz shares lie between 0 and 1, and {share:g} does not.")
            found.append(self._quantity("", quantities.bottom_share(share), prob))
        return as_frame(found).iloc[:, :4].set_axis(pd.Index(shares, name="share"))

    def rebin(self, edges: Numbers | str, prob: float | None = None) -> pd.DataFrame:
        """Expected counts in [edge, next edge), on the scale of the table's own counts.

        Where the file gives its total a margin of error, the counts carry that too.

        >>> fit.rebin([0, 20_000, 40_000, float("inf")])
        """
        cuts = validated(ReportOptions, {"rebin": edges}).rebin
        labels = rebinned_labels(cuts, self._values.discrete)
        found = [
            Estimate.of(label, draws, prob or self.options.prob, optimum)
            for label, (draws, optimum) in zip(labels, self._counts(cuts).values(), strict=True)
        ]
        return as_frame(found).iloc[:, :4].rename_axis("bin")

    @np.errstate(all="ignore")
    def prob_exceeds(self, other: "FitResult", prob: float | None = None) -> Estimate:
        """The chance that a random value of this table is over one of another. Ties count half.

        >>> print(fit.prob_exceeds(fit))
        """
        draws = Outline.of(self).exceeds(Outline.of(other))[None]
        return Estimate.of("prob_exceeds", draws, prob or self.options.prob)

    @np.errstate(all="ignore")
    def predict(self) -> Array:
        """New values, one from each draw.

        >>> (fit.predict() > 100_000).mean()
        """
        return self._values.quantile(self.rng("predict").random((size_of(self.draws), 1)))[:, 0]

    @np.errstate(all="ignore")
    def components(self, quantile: Numbers = (), prob: float | None = None) -> pd.DataFrame:
        """Of a mixture: each component's weight, mean, median, sd and any quantiles asked for.

        >>> mixture.components(quantile=[0.025, 0.975]).loc[1]
        """
        options = validated(
            ReportOptions, {"quantile": [*self.options.quantile, *np.ravel(quantile)]}
        )
        found = {}
        for number, (weight, part) in enumerate(self._components, 1):
            drawn = {name: of(part) for name, of in quantities.requested(options, part).items()}
            estimates = [
                self._estimate(n, x, prob) for n, x in ({"weight": weight} | drawn).items()
            ]
            found[number] = as_frame(estimates)
        return pd.concat(found, names=["component"])

    @np.errstate(all="ignore")
    def membership(self) -> pd.DataFrame:
        """Of a mixture: the probability that a value in each bin belongs to each component.

        >>> mixture.membership()[2]
        """
        bins = self.bins.taken(np.flatnonzero(~self.bins.is_atom))
        log_parts = np.array(
            [np.log(w) + part.log_prob(bins.lower, bins.upper) for w, part in self._components]
        )
        chances = np.exp(log_parts - np.logaddexp.reduce(log_parts)).mean(1).T
        columns = pd.RangeIndex(1, len(log_parts) + 1, name="component")
        return pd.DataFrame(chances, pd.Index(bins.labels, name="bin"), columns)

    def loo(self) -> Loo:
        """Leave-one-out predictive density, where the unit left out is one individual.

        >>> fit.loo().elpd, fit.loo().se
        """
        return self._loo

    def sensitivity(self) -> pd.DataFrame:
        """ArviZ's power scaling: how much each quantity leans on the prior and on the table.

        >>> fit.sensitivity().loc["mean", "prior"]
        """
        from binstan.results.sensitivity import power_scaling  # ArviZ is slow to import

        return power_scaling(self)

    @cached_property
    def idata(self) -> "DataTree":
        """The draws, for ArviZ."""
        from binstan.results.idata import as_datatree  # xarray is slow to import

        return as_datatree(self)

    def cell_table(self, most: int) -> pd.DataFrame | None:
        """The rows as text, where the table itself would not do. Raw values are grouped, since a
        report is made to be sent on."""
        if not self.bins.exact.any():
            return None
        table, is_raw = self.table, self.table.lower == self.table.upper
        values, counts = table.lower[is_raw], table.counts[is_raw]
        levels = np.linspace(0, 1, np.clip(len(values) // 10, 2, 10) + 1)[1:-1]
        cuts = [-np.inf, *sorted({float(f"{x:.2g}") for x in np.quantile(values, levels)}), np.inf]
        labels = rebinned_labels(cuts, discrete=False)
        grouped = pd.Series(np.histogram(values, cuts, weights=counts)[0], labels)
        ranges = pd.Series(table.counts, table.labels)[~is_raw].groupby(level=0, sort=False).sum()
        return pd.concat([grouped, ranges]).head(most).map("{:,.6g}".format).to_frame("count")

    @cached_property
    def _loo(self) -> Loo:
        return Loo.of(self.model, self.draws, self.table.sample_counts())

    @property
    def _values(self) -> Distribution:
        if self.distribution is None:
            raise InputError(NO_DISTRIBUTION)
        return self.distribution

    @property
    def _components(self) -> list[tuple[Array, Distribution]]:
        if not isinstance(self.model, HasComponents):
            raise InputError("Only a mixture has components. Fit one with components=2.")
        return self.model.components(self.draws)

    def _quantity(self, name: str, quantity: Quantity, prob: float | None) -> Estimate:
        _ = self._values
        draws, optimum = self._drawn(name, quantity)
        return self._estimate(name, draws, prob, optimum)

    @np.errstate(all="ignore")
    def _at_threshold(
        self, kind: str, value: Threshold | Numbers, prob: float | None
    ) -> Estimate | pd.DataFrame:
        if not isinstance(value, Estimate):
            return _one_or_many(self._asked(prob, **{kind: value}), value)
        name, formula, size = f"{kind}_({value.quantity})", FORMULAS[kind], size_of(self.draws)
        best = float(formula(self._at_optimum, float(value))[0, 0]) if self._at_optimum else None
        if value.source == self.source:
            return self._estimate(
                name, formula(self._values, value.draws.reshape(-1, 1)), prob, best
            )
        rows, lines, source = paired(np.arange(size), self.source, value.draws, value.source)
        draws = formula(self.distribution_of(taken(self.draws, rows[0])), lines.T).T
        return Estimate.of(name, draws, prob or self.options.prob, best, source=source)

    def _asked(self, prob: float | None, **option: Any) -> list[Estimate]:
        options = validated(ReportOptions, option)
        asked = quantities.extras(options, self._values, self.table.columns)
        return [self._quantity(name, quantity, prob) for name, quantity in asked.items()]


def _pairs(low: float | Numbers, high: float | Numbers) -> list[tuple[float, float]]:
    try:
        return list(zip(*map(np.ravel, np.broadcast_arrays(low, high)), strict=True))
    except ValueError:
        raise InputError("Give as many lower ends as upper ends, or one for all.") from None


def _one_or_many(found: list[Estimate], *given: Any) -> Estimate | pd.DataFrame:
    return as_frame(found) if any(map(np.ndim, given)) or len(found) != 1 else found[0]
