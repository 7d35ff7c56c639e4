"""Results as users hold them: with plots, a report and a folder. Those load when first used."""

import math
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from binstan.api import imputing
from binstan.common.notes import Note
from binstan.common.options import FitOptions
from binstan.inference.run import Posterior
from binstan.models.base import Input, Model
from binstan.results import comparison, fit, joint, regression
from binstan.results.estimates import Estimate, as_frame
from binstan.results.result import Result
from binstan.results.untruncated import untruncated_estimates
from binstan.results.wald import likelihood_notes, with_wald_intervals

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Presented(Result):
    def plot(self, kind: str | None = None, **options: Any) -> "Figure":
        """The main plot, or the one named; `binstan.plots.kinds(result)` lists them.

        >>> fit.plot("cdf").savefig("cdf.png")
        """
        from binstan import plots

        return plots.plot(self, kind, **options)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one self-contained HTML page.

        >>> fit.report("report.html")
        """
        from binstan import report

        return report.write(self, path)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write draws, summary, plots, report, Stan source and data; `binstan.load` opens them.

        >>> fit.save("run")
        """
        from binstan import runs

        return runs.save(self, folder)

    def _repr_html_(self) -> str:
        from binstan import report

        return report.notebook_html(self)


class Fit(fit.FitResult, Presented):
    """The distribution behind a table, by any model. See docs/quantities.md."""

    def impute(
        self, m: int = 20, data: Any = None, *, name: str = "imputed", **reading: Any
    ) -> pd.DataFrame:
        """The rows that were fitted, with `m` plausible values inside each one's own bracket.

        Each new column comes from another posterior draw, as Rubin's rules need. `data` and any
        options for reading are for a fit that has lost its file or DataFrame.

        >>> regression.impute(5)["imputed_1"].mean()
        """
        return imputing.impute(self, m, data, name, reading)

    def untruncated(self, prob: float | None = None, **quantities: Any) -> pd.DataFrame:
        """The mean, median, sd, Gini and any quantity asked for, of the values before truncation.

        >>> mixture.untruncated(share_below=17).loc["mean"]
        """
        return as_frame(untruncated_estimates(self, prob, quantities))

    @property
    def log_likelihood(self) -> float:
        """Of a fit by maximum likelihood, without the multinomial constant; otherwise NaN."""
        return self.run.figures.get("log_likelihood", math.nan)

    @property
    def aic(self) -> float:
        """Of a family's fit by maximum likelihood; otherwise NaN."""
        return self.run.figures.get("aic", math.nan)

    @cached_property
    def remarks(self) -> list[Note]:
        return [*super().remarks, *likelihood_notes(self)]

    def _estimates(self, prob: float | None) -> list[Estimate]:
        found = with_wald_intervals(self, super()._estimates(prob))
        before = untruncated_estimates(self, prob, {}) if self.options.untruncated else []
        return found + [replace(e, quantity=f"untruncated_{e.quantity}") for e in before]


class RegressionFit(regression.RegressionResult, Fit):
    """The fit of a formula. See docs/regression.md."""


class JointFit(joint.JointResult, Fit):
    """The fit of a two-way table. See docs/two-way.md."""

    margin_type = Fit


class Comparison(comparison.ComparisonResult, Presented):
    """Models of one table, best first. `comparison[name]` is that model's fit."""


def handle(data: Input, options: FitOptions, model: Model, posterior: Posterior) -> Fit:
    kinds = {"regression": RegressionFit, "joint": JointFit}
    return kinds.get(model.name, Fit)(data, options, model, posterior)
