"""The fit check of a regression, group by group."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from binstan.arrays import Array
from binstan.families import Bins
from binstan.models.regression.design import keys
from binstan.results.checks import MISFIT, Check, checkable, p_value, shown_p_value

if TYPE_CHECKING:
    from binstan.results.regression import RegressionFit

DRAWS, PATTERNS_AT_ONCE = 500, 500


@dataclass(frozen=True)
class GroupChecks:
    """`checks[name]` is one group's check."""

    checks: dict[str, Check]
    skipped: list[str]  # groups whose bins overlap

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, fit: "RegressionFit", by: list[str]) -> "GroupChecks":
        model, rng = fit.model, fit.rng("check")
        draws = fit.draws[:: -(-len(fit.draws) // DRAWS)]

        def members(rows: pd.DataFrame) -> dict[str, Array]:
            names = keys(rows, by) if by else pd.Index(["all"] * len(rows))
            return dict(pd.Series(names).groupby(names).indices)

        # Where all share their bins, a group is checked on them all, seen in it or not.
        common = model.listed.pooled()
        cells, checks, skipped = members(model.listed_covariates), {}, []
        for name, patterns in members(model.patterns).items():
            own = model.listed.taken(cells[name])
            bins = checkable(own.pooled_onto(common) if common.is_partition else own.pooled())
            if bins is None:
                skipped.append(name)
            else:
                probs = _probs(fit, patterns, bins, draws)
                checks[name] = Check.of(bins, np.log(probs), fit.options.prob, rng)
        return cls(checks, skipped)

    def __getitem__(self, name: str) -> Check:
        return self.checks[name]

    @property
    def p_value(self) -> float:
        """Of all groups together."""
        return p_value(self.excess) if self.checks else np.nan

    @property
    def misfit(self) -> bool:
        return self.p_value < MISFIT

    def to_frame(self) -> pd.DataFrame:
        frames = {n: c.to_frame().assign(p_value=c.p_value) for n, c in self.checks.items()}
        return pd.concat(frames, names=["group"]) if frames else pd.DataFrame()

    def sentence(self) -> str:
        text = ""
        if self.checks:
            verdict = "does not fit" if self.misfit else "is consistent with"
            text = f"The regression {verdict} the data ({shown_p_value(self.excess)})."
        if self.misfit:
            name = max(self.checks, key=lambda name: self.checks[name].excess.mean())
            group = f" for {name}" if len(self.checks) > 1 else ""
            text += f" It fails most{group}: {self.checks[name].where()}"
        if self.skipped:
            text += (
                f" {len(self.skipped)} group(s) have overlapping bins and were not checked; "
                "check(by=...) takes the column that tells their bins apart."
            )
        return text.strip()

    def __str__(self) -> str:
        return self.to_frame().to_string(float_format="{:.3g}".format)

    @property
    def excess(self) -> Array:
        return np.sum([check.excess for check in self.checks.values()], axis=0)


def _probs(fit: "RegressionFit", patterns: Array, bins: Bins, draws: Array) -> Array:
    """Bin probabilities of a group: its patterns', weighted by their sizes."""
    model, total = fit.model, np.zeros((len(draws), len(bins)))
    for first in range(0, len(patterns), PATTERNS_AT_ONCE):
        some = patterns[first : first + PATTERNS_AT_ONCE]
        law = fit.law(model.patterns.iloc[some], draws)
        weights = model.sizes[some] / law.prob(bins.start, bins.end)
        for k, bounds in enumerate(zip(bins.lower, bins.upper, strict=True)):
            total[:, k] += (law.prob(*bounds) * weights).sum(1)
    return np.asarray(total / model.sizes[patterns].sum())
