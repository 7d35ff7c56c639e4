"""Results as users hold them: with plots, a report and a folder. Those load when first used."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from binstan.inference.run import Posterior
from binstan.models.base import Input, Model
from binstan.options import FitOptions
from binstan.results import comparison, fit, regression
from binstan.results.result import Result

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


class Fit(fit.Fit, Presented):
    """The distribution behind a table, by any model. See docs/quantities.md."""


class RegressionFit(regression.RegressionFit, Fit):
    """The fit of a formula. See docs/regression.md."""


class Comparison(comparison.Comparison, Presented):
    """Models of one table, best first. `comparison[name]` is that model's fit."""


def handle(data: Input, options: FitOptions, model: Model, posterior: Posterior) -> Fit:
    return (RegressionFit if model.kind == "regression" else Fit)(data, options, model, posterior)
