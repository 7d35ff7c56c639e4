"""The fit check of a regression, group by group."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from binstan.common.arrays import Array
from binstan.common.errors import InputError, did_you_mean
from binstan.models.base import partition_of
from binstan.models.regression.design import keys
from binstan.models.regression.linear import Regression
from binstan.models.regression.predictions import Predictions
from binstan.results.checks import MISFIT, Check, p_value, shown_p_value
from binstan.tables.bins import Bins
from binstan.tables.survey import Survey

DRAWS, PATTERNS_AT_ONCE = 500, 200


@dataclass(frozen=True)
class GroupChecks:
    """`checks[name]` is one group's check. There are none where bins overlap."""

    checks: dict[str, Check]

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls,
        model: Regression,
        draws: Array,
        by: list[str],
        prob: float,
        rng: np.random.Generator,
        survey: Survey | None,
    ) -> "GroupChecks":
        predictions = Predictions(model, draws[:: -(-len(draws) // DRAWS)])
        found = _waves(model, by)
        if found is None:
            return cls({})
        columns, schemes = found
        by = list(dict.fromkeys(by + columns))
        waves, cells = keys(model.labelled_patterns, columns), _members(model.listed_covariates, by)
        checks = {}
        for name, patterns in _members(model.labelled_patterns, by).items():
            # On all the bins of its wave: those that it happens to occupy would bias the check.
            of_group = model.listed.taken(cells[name])
            of_group = _at_effective_size(of_group, survey) if survey else of_group
            bins = schemes[waves[patterns[0]]].counting(of_group)
            log_p = np.log(_probs(predictions, patterns, bins))
            checks[name or "all"] = Check.of(bins, log_p, prob, rng.spawn(1)[0])
        return cls(checks)

    def __getitem__(self, name: str) -> Check:
        if name not in self.checks:
            raise InputError(
                f"No group {name!r} was checked.{did_you_mean(str(name), self.checks)}"
            )
        return self.checks[name]

    @property
    def p_value(self) -> float:
        """Of all groups together."""
        return p_value(self.excess) if self.checks else np.nan

    @property
    def shown_p_value(self) -> str:
        return shown_p_value(self.p_value, len(self.excess))

    @property
    def misfit(self) -> bool:
        return self.p_value < MISFIT

    def to_frame(self) -> pd.DataFrame:
        frames = {n: c.to_frame().assign(p_value=c.p_value) for n, c in self.checks.items()}
        return pd.concat(frames, names=["group"]) if frames else pd.DataFrame()

    def sentence(self) -> str:
        if not self.checks:
            return (
                "The bins overlap or mix exact values with ranges, so there is no fit check. "
                "If each wave has its own bins, put the wave's column in the formula."
            )
        verdict = "does not fit" if self.misfit else "is consistent with"
        text = f"The regression {verdict} the data ({self.shown_p_value})."
        if self.misfit:
            name = max(self.checks, key=lambda name: self.checks[name].excess.mean())
            group = f" for {name}" if len(self.checks) > 1 else ""
            text += f" It fails most{group}: {self.checks[name].where()}"
        return text

    def __str__(self) -> str:
        return self.to_frame().to_string(float_format="{:.3g}".format)

    @property
    def excess(self) -> Array:
        return np.sum([check.excess for check in self.checks.values()], axis=0)


def _members(rows: pd.DataFrame, by: list[str]) -> dict[str, Array]:
    names = keys(rows, by)
    return dict(pd.Series(names).groupby(names).indices)


def _waves(model: Regression, by: list[str]) -> tuple[list[str], dict[str, Bins]] | None:
    """The covariates that tell sets of bins apart, if any are needed, and each value's bins."""
    rows = model.listed_covariates
    for columns in [[], *([name] for name in rows.nunique().sort_values().index), by]:
        schemes = {}
        for wave, cells in _members(rows, columns).items():
            listed = model.listed.taken(cells).pooled()
            if len(listed) < 2 or (bins := partition_of(listed)) is None:
                break
            schemes[wave] = bins
        else:
            return columns, schemes
    return None


def _at_effective_size(cells: Bins, survey: Survey) -> Bins:
    """A group's weights and clusters may make it less precise than the whole sample, or more."""
    of_cells = survey.within(cells.rows)
    kish = cells.n**2 / ((cells.counts[of_cells.row] * of_cells.root) ** 2).sum()
    size = (
        kish
        if of_cells.cluster is None
        else min(kish, of_cells.effective_size(cells.counts, cells.lower))
    )
    return replace(cells, counts=cells.counts * size / cells.n)


def _probs(predictions: Predictions, patterns: Array, bins: Bins) -> Array:
    """Bin probabilities of a group: its patterns', weighted by their sizes."""
    total, sizes = np.zeros((len(predictions.draws), len(bins))), predictions.model.sizes
    for first in range(0, len(patterns), PATTERNS_AT_ONCE):
        some = patterns[first : first + PATTERNS_AT_ONCE]
        total += np.array([p @ sizes[some] for p in predictions.of_patterns(some).probs(bins)]).T
    return np.asarray(total / sizes[patterns].sum())
