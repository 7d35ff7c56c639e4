"""Several models of one table, ranked."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from binstan.errors import InputError
from binstan.models.posterior import Posterior
from binstan.models.run import Run
from binstan.options import FitOptions
from binstan.results.estimates import Estimate
from binstan.results.fit import Fit
from binstan.results.loo import Loo, stacking_weights
from binstan.results.quantities import extras
from binstan.results.result import Fitted, Result

AVERAGE_DRAWS = 4000


class Comparison(Result):
    """Ranked by leave-one-out predictive density. `comparison[name]` is that model's fit."""

    kind = "comparison"

    def __init__(
        self,
        fits: Mapping[str, Fitted],
        options: FitOptions,
        maxima: Mapping[str, tuple[float, int]],  # greatest log likelihood, and parameters
        failures: Mapping[str, str],
    ) -> None:
        self.options, self.maxima, self.failures = options, dict(maxima), dict(failures)
        self.table = next(iter(fits.values())).table
        _require_same_data(fits)
        loos = {name: Loo.of(fit) for name, fit in fits.items()}
        self.loos = dict(sorted(loos.items(), key=lambda item: -item[1].elpd))
        self.fits = {name: fits[name] for name in self.loos}

    def __getitem__(self, name: str) -> Fitted:
        if name not in self.fits:
            why = self.failures.get(name, f"The models are {', '.join(self.fits)}.")
            raise InputError(f"The comparison has no fit of {name!r}. {why}")
        return self.fits[name]

    @property
    def best(self) -> Fitted:
        return next(iter(self.fits.values()))

    @property
    def title(self) -> str:
        return f"Comparison of {len(self.fits) + len(self.failures)} models"

    @property
    def status(self) -> str:
        return self.best.status

    @cached_property
    def quantities(self) -> list[str]:
        """Those shown side by side: what rests most on the choice of model, and what was asked."""
        best = self.best
        if not isinstance(best, Fit):
            return []
        shown = ["mean", "sd" if best.bins.discrete else "gini", *extras(self.options, best.bins)]
        return [name for name in shown if any(name in e for e in self._estimates.values())]

    def summary(self) -> pd.DataFrame:
        """One row a model, best first; those that failed come last."""
        return self._summary.copy()

    def average(self) -> Fit:
        """The named families together, each with its stacking weight."""
        if self._average is None:
            raise InputError("Only two or more fits of named families can be averaged.")
        return self._average

    def to_frame(self) -> pd.DataFrame:
        frame = self._summary.reset_index()
        frame.insert(0, "group", self.table.name)
        return frame

    def text_frame(self) -> pd.DataFrame:
        """For reading: rounded, each quantity with its interval, and the average last."""
        digits = dict.fromkeys(
            ["elpd_loo", "elpd_diff", "diff_se", "aic", "bic", "log_evidence"], 1
        )
        digits = {**digits, "weight": 2}
        order = ["elpd_loo", "elpd_diff", "diff_se", "weight", "aic", "bic", "log_evidence"]
        frame = pd.DataFrame(
            {c: self._summary[c].map(f"{{:.{digits[c]}f}}".format, "ignore") for c in order}
        ).dropna(axis=1, how="all")
        frame = frame.astype(object)
        estimates = dict(self._estimates)
        if self._average:
            estimates["weighted average"] = _by_name(self._average)
        for model, found in estimates.items():
            for e in (found[name] for name in self.quantities if name in found):
                frame.loc[model, e.quantity] = e.with_interval
        return frame.assign(status=self._summary["status"]).fillna("").rename_axis(None)

    def body(self) -> str:
        n = self.table.sample_counts().sum()
        lines = [self.table.name] if self.table.name else []
        lines += [f"{self.title}, best first; n = {n:,.0f}", "", self.text_frame().to_string()]
        return "\n".join([*lines, "", f"Intervals: {self.options.prob * 100:g}% highest-density"])

    @cached_property
    def notes(self) -> list[str]:
        best, *others = self.fits
        ranks = self._summary
        close = [
            name for name in others if ranks.elpd_diff[name] <= max(2 * ranks.diff_se[name], 2)
        ]
        notes = [f"The table cannot tell {best} from {', '.join(close)}."] if close else []
        if self.best.status != "ok":
            notes.append(f"Even the best, {best}, has a problem. {self.best.notes[0]}")
        for name, found in self._estimates.items():
            caveats = [found[q].caveat for q in self.quantities if q in found and found[q].caveat]
            notes += [f"* {name}: {caveat}" for caveat in caveats]
        notes += [
            f"{name}: leave-one-out is unreliable for {loo.unreliable:g} of the individuals."
            for name, loo in self.loos.items()
            if loo.unreliable
        ]
        notes += [f"{name} failed. {reason}" for name, reason in self.failures.items()]
        return [*notes, *self.table.notes]

    @cached_property
    def _estimates(self) -> dict[str, dict[str, Estimate]]:
        return {name: _by_name(fit) for name, fit in self.fits.items()}

    @cached_property
    def _summary(self) -> pd.DataFrame:
        loos = list(self.loos.values())
        rows: dict[str, dict[str, float | str]] = {}
        for (name, fit), loo, weight in zip(
            self.fits.items(), loos, stacking_weights(loos), strict=True
        ):
            log_likelihood, size = self.maxima.get(name, (np.nan, 0))
            rows[name] = {
                "elpd_loo": loo.elpd,
                "se": loo.standard_error(),
                "elpd_diff": loos[0].elpd - loo.elpd,
                "diff_se": loo.standard_error(loos[0]),
                "weight": weight,
                "aic": 2 * size - 2 * log_likelihood,
                "bic": size * np.log(loo.counts.sum()) - 2 * log_likelihood,
                "log_evidence": fit.run.figures.get("log_evidence", np.nan),
            }
            for e in (self._estimates[name].get(quantity) for quantity in self.quantities):
                if e is not None:
                    parts = {"": e.estimate, "_sd": e.sd, "_lower": e.lower, "_upper": e.upper}
                    rows[name] |= {e.quantity + suffix: value for suffix, value in parts.items()}
        status = {name: fit.status for name, fit in self.fits.items()}
        status |= dict.fromkeys(self.failures, "failed")
        frame = pd.DataFrame.from_dict(rows, orient="index").reindex(list(status))
        return frame.assign(status=pd.Series(status)).rename_axis("model")

    @cached_property
    def _average(self) -> Fit | None:
        fits = {
            name: fit
            for name, fit in self.fits.items()
            if isinstance(fit, Fit)
            and len(fit.posterior.models) == 1
            and not fit.posterior.flexible
        }
        if len(fits) < 2:
            return None
        weights = stacking_weights([self.loos[name] for name in fits])
        kept = [fit for fit, weight in zip(fits.values(), weights, strict=True) if weight > 0]
        rng = kept[0].rng("average")
        which = rng.choice(len(kept), AVERAGE_DRAWS, p=weights[weights > 0])
        theta = np.array([rng.choice(fit.posterior.theta, AVERAGE_DRAWS) for fit in kept])
        models = [fit.posterior.models[0] for fit in kept]
        posterior = Posterior(models, which, theta[which, np.arange(AVERAGE_DRAWS)])
        first = kept[0].run
        run = Run(first.method, cmdstan=first.cmdstan, program=first.program)
        run.notes.append("The families have their stacking weights.")
        for fit in kept:
            run.problems += fit.run.problems
            run.sources |= fit.run.sources
            run.data[fit.posterior.models[0].family.name] = fit.run.data.get("data", {})
        options = self.options.model_copy(update={"family": None, "flexible": False})
        return Fit(self.table, options, posterior, None, run)


def _by_name(fit: Fitted) -> dict[str, Estimate]:
    return {estimate.quantity: estimate for estimate in fit.default_estimates}


def _require_same_data(fits: Mapping[str, Fitted]) -> None:
    (first_name, first), *others = fits.items()
    for name, fit in fits.items():
        if fit.run.at_optimum:
            raise InputError(f"{name} is an optimum. Leave-one-out needs a posterior: use nuts.")
    for name, fit in others:
        a, b = first.table, fit.table
        pairs = [(a.lower, b.lower), (a.upper, b.upper), (a.sample_counts(), b.sample_counts())]
        if not all(np.array_equal(*pair) for pair in pairs):
            raise InputError(
                f"{name} and {first_name} were fitted to different rows, so they cannot be ranked. "
                "To rank formulas, give them to one call: compare(data, family, formula=[...])."
            )
