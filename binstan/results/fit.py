"""The fit of one table."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from binstan.arrays import Array
from binstan.errors import InputError
from binstan.families import Bins, Prior
from binstan.families.bins import range_label
from binstan.models.posterior import Posterior
from binstan.models.run import Run
from binstan.options import FitOptions, validated
from binstan.results import explain
from binstan.results.checks import CHECK_DRAWS, NO_PARTITION, Check, checkable
from binstan.results.estimates import Estimate, as_frame
from binstan.results.quantities import Quantity, extras, requested, require_positive
from binstan.results.result import Fitted
from binstan.tables import Table

if TYPE_CHECKING:
    from xarray import DataTree


class Fit(Fitted):
    """The distribution behind a table: one family, an average of several, or the flexible model."""

    kind = "fit"

    def __init__(
        self,
        table: Table,
        options: FitOptions,
        posterior: Posterior,
        optimum: Posterior | None,
        run: Run,
    ) -> None:
        self.table, self.options, self.run = table, options, run
        self.posterior, self.optimum = posterior, optimum

    @property
    def bins(self) -> Bins:
        return self.posterior.bins

    @property
    def families(self) -> dict[str, float]:
        """Each family's share of the draws."""
        return dict(sorted(self.posterior.weights.items(), key=lambda item: -item[1]))

    @property
    def title(self) -> str:
        return explain.title(self.families, self.posterior.flexible, self.bins, self.options)

    @property
    def priors(self) -> dict[str, str]:
        texts = {}
        for model in self.posterior.models:
            for name, belief in model.beliefs.items():
                shared = len(self.posterior.models) == 1
                if not isinstance(belief, Prior) or self.run.method != "mle":
                    texts[name if shared else f"{model.family.name}.{name}"] = explain.belief(
                        belief
                    )
        return texts

    def estimates(self, prob: float | None = None) -> list[Estimate]:
        at_optimum = self.optimum.parameters() if self.optimum else {}
        # With no family named, the bases differ from table to table, and idata has their draws.
        parameters = self.posterior.parameters() if self.options.family else {}
        found = [
            self._estimate(name, draws, prob, float(at_optimum[name][0]) if at_optimum else None)
            for name, draws in parameters.items()
        ]
        for name, (draws, optimum) in self.quantity_draws.items():
            found.append(self._estimate(name, draws, prob, optimum))
        return found

    @cached_property
    def quantity_draws(self) -> dict[str, tuple[Array, float | None]]:
        quantities = requested(self.options, self.bins)
        for low, high in pairwise(self.options.rebin):
            quantities[f"count_{low:.12g}_{high:.12g}"] = self._count(low, high)
        return {name: self._draws(quantity) for name, quantity in quantities.items()}

    def mean(self, prob: float | None = None) -> Estimate:
        return self._quantity("mean", lambda d: d.mean, prob)

    def median(self, prob: float | None = None) -> Estimate:
        return self._quantity("median", lambda d: d.quantile(0.5), prob)

    def sd(self, prob: float | None = None) -> Estimate:
        return self._quantity("sd", lambda d: d.sd(), prob)

    def gini(self, prob: float | None = None) -> Estimate:
        require_positive(self.bins, "The Gini")
        return self._quantity("gini", lambda d: d.gini(), prob)

    def theil(self, prob: float | None = None) -> Estimate:
        return self._extra(prob, theil=True)

    def quantile(self, p: float, prob: float | None = None) -> Estimate:
        return self._extra(prob, quantile=p)

    def share_below(self, value: float, prob: float | None = None) -> Estimate:
        """P(X < value)."""
        return self._extra(prob, share_below=value)

    def share_above(self, value: float, prob: float | None = None) -> Estimate:
        """P(X > value)."""
        return self._extra(prob, share_above=value)

    def top_share(self, share: float, prob: float | None = None) -> Estimate:
        """The part of the total that the top `share` holds."""
        return self._extra(prob, top_share=share)

    def mean_between(self, low: float, high: float, prob: float | None = None) -> Estimate:
        """The mean of the values from low to high."""
        return self._extra(prob, mean_between=[(low, high)])

    def layer(self, low: float, high: float, prob: float | None = None) -> Estimate:
        """The mean of min(X, high) - min(X, low): what the layer pays, per value."""
        return self._extra(prob, layer=[(low, high)])

    def tvar(self, p: float, prob: float | None = None) -> Estimate:
        """Tail value at risk: the mean beyond the quantile p."""
        return self._extra(prob, tvar=p)

    def lorenz(self, shares: Sequence[float] = (), prob: float | None = None) -> pd.DataFrame:
        """The part of the total that the bottom shares hold; by default at every 5%."""
        shares = np.atleast_1d(shares).tolist() or [k / 20 for k in range(1, 20)]
        require_positive(self.bins, "The Lorenz curve")
        found = []
        for share in shares:
            if not 0 < share < 1:
                raise InputError(f"Lorenz shares lie between 0 and 1, and {share:g} does not.")
            found.append(self._quantity("", _bottom_share(share), prob))
        return as_frame(found).iloc[:, :4].set_axis(pd.Index(shares, name="share"))

    def rebin(self, edges: Sequence[float], prob: float | None = None) -> pd.DataFrame:
        """Expected counts in [edge, next edge), on the scale of the table's own counts."""
        cuts = validated(FitOptions, {"rebin": edges}).rebin
        found = []
        for low, high in pairwise(cuts):
            label = range_label(self._cut(low), self._cut(high), self.bins.discrete)
            draws, optimum = self._draws(self._count(low, high))
            found.append(Estimate.of(label, draws, prob or self.options.prob, optimum))
        return as_frame(found).iloc[:, :4].rename_axis("bin")

    def predict(self) -> Array:
        """New values, one from each draw."""
        return self.posterior.distributions.random(self.rng("predict"))

    def check(self) -> Check:
        """Observed against expected counts, with predictive bands and a p-value."""
        if self._check is None:
            raise InputError(NO_PARTITION)
        return self._check

    @property
    def has_check(self) -> bool:
        return self._check is not None

    def sensitivity(self) -> pd.DataFrame:
        """ArviZ's power scaling: how much each quantity leans on the prior and on the table."""
        from binstan.results.sensitivity import power_scaling

        return power_scaling(self)

    @property
    def misfit(self) -> bool:
        return self._check is not None and self._check.misfit

    @cached_property
    def undetermined(self) -> str:
        models = self.posterior.models
        named = self.options.family is not None
        if all(m.determined for m in models) and (named or self.bins.determines(2)):
            return ""
        return (
            "The table cannot determine the answer, as too few bins hold counts: this result "
            "comes from the priors. Use finer bins, or add what you know with --fix or --prior."
        )

    @property
    def remarks(self) -> list[str]:
        return explain.remarks(self)

    @cached_property
    def open_bin_notes(self) -> dict[str, list[str]]:
        return explain.open_bin_notes(self)

    def pointwise(self, rows: Array) -> Array:
        return self.posterior.left_out_log_probs(rows)

    def build_idata(self) -> "DataTree":
        from binstan.results.idata import fit_idata

        return fit_idata(self)

    @cached_property
    def _check(self) -> Check | None:
        bins = checkable(self.bins)
        if bins is None:
            return None
        log_p = self.posterior.thinned(CHECK_DRAWS).log_probs(bins)
        return Check.of(bins, log_p, self.options.prob, self.rng("check"))

    def _cut(self, edge: float) -> float:
        """Where the bin that starts with this value starts on the real line."""
        return float(np.ceil(edge) - 0.5) if self.bins.discrete else edge

    def _count(self, low: float, high: float) -> Quantity:
        return lambda d: self.table.counts.sum() * d.prob(self._cut(low), self._cut(high))

    def _draws(self, quantity: Quantity) -> tuple[Array, float | None]:
        optimum = float(self.optimum.distributions.each(quantity)[0, 0]) if self.optimum else None
        return self.posterior.distributions.each(quantity)[:, 0], optimum

    def _quantity(self, name: str, quantity: Quantity, prob: float | None) -> Estimate:
        draws, optimum = self._draws(quantity)
        return self._estimate(name, draws, prob, optimum)

    def _extra(self, prob: float | None, **option: Any) -> Estimate:
        asked = extras(validated(FitOptions, option), self.bins)
        if len(asked) != 1:
            raise InputError("Give one value here. binstan.fit takes a list, for the summary.")
        [(name, quantity)] = asked.items()
        return self._quantity(name, quantity, prob)


def _bottom_share(share: float) -> Quantity:
    return lambda d: 1 - d.top_share(1 - share)
