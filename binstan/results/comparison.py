"""Several models of one table, ranked."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from binstan.common.errors import InputError
from binstan.common.notes import Note
from binstan.common.options import FitOptions
from binstan.common.spelling import option
from binstan.common.text import percent
from binstan.results.average import averageable, credible, stacked
from binstan.results.estimates import Estimate
from binstan.results.fit import FitResult
from binstan.results.loo import stacking_weights
from binstan.results.result import Result

AVERAGE = "weighted average"
DECIMALS = {
    "elpd_loo": 1,
    "elpd_diff": 1,
    "diff_se": 1,
    "weight": 2,
    "aic": 1,
    "bic": 1,
    "log_evidence": 1,
}


class ComparisonResult(Result):
    """Ranked by leave-one-out predictive density. `comparison[name]` is that model's fit."""

    def __init__(
        self,
        fits: Mapping[str, FitResult],
        options: FitOptions,
        maxima: Mapping[str, tuple[float, int]],  # greatest log likelihood, and parameters
        failures: Mapping[str, str],
    ) -> None:
        self.options, self.maxima, self.failures = options, dict(maxima), dict(failures)
        self.table = next(iter(fits.values())).table
        require_comparable(fits)
        loos = {name: fit.loo() for name, fit in fits.items()}
        self.loos = dict(sorted(loos.items(), key=lambda item: -item[1].elpd))
        self.fits = {name: fits[name] for name in self.loos}

    def __getitem__(self, name: str) -> FitResult:
        if name not in self.fits:
            why = self.failures.get(name, f"The models are {', '.join(self.fits)}.")
            raise InputError(f"The comparison has no fit of {name!r}. {why}")
        return self.fits[name]

    @property
    def kind(self) -> str:
        return "comparison"

    @property
    def best(self) -> FitResult:
        """The fit that predicts best."""
        return self.main_fit

    @property
    def named_fits(self) -> dict[str, FitResult]:
        return self.fits

    @property
    def title(self) -> str:
        size = len(self.fits) + len(self.failures)
        return f"Comparison of {size} model{'s' * (size > 1)}"

    @cached_property
    def status(self) -> str:
        return self.best.status

    @cached_property
    def quantities(self) -> list[str]:
        """Those shown side by side: what rests most on the choice of model, and what was asked."""
        fits = [fit for fit in self.fits.values() if fit.distribution]
        names = dict.fromkeys(name for fit in fits for name in fit.quantity_draws)
        asked = [name for name in names if name not in ("mean", "median", "sd", "gini")]
        return ["mean", "gini" if "gini" in names else "sd", *asked] if fits else []

    def summary(self) -> pd.DataFrame:
        """One row a model, best first; those that failed come last.

        >>> ranked.summary()["elpd_diff"]
        """
        return self._frame.drop(AVERAGE, errors="ignore")

    def average(self) -> FitResult:
        """The families that fit the table (all, if none does), each with its stacking weight.

        >>> print(ranked.average().mean())
        """
        if self._average is None:
            raise InputError(
                "An average needs two or more fits of built-in models, of the same values."
            )
        return self._average

    def to_frame(self) -> pd.DataFrame:
        """The summary, and last the weighted average.

        >>> ranked.to_frame().to_csv("ranking.csv", index=False)
        """
        frame = self._frame.reset_index()
        frame.insert(0, "group", self.table.name)
        return frame

    def text_frame(self) -> pd.DataFrame:
        """For reading: rounded, each quantity with its interval, and the average last."""
        ranks = self.summary()
        columns = {c: ranks[c].map(f"{{:.{n}f}}".format, "ignore") for c, n in DECIMALS.items()}
        frame = pd.DataFrame(columns).dropna(axis=1, how="all")
        frame = frame.assign(status=ranks["status"]).reindex(self._frame.index)
        for quantity in self.quantities:
            frame[quantity] = pd.Series({m: _cell(e) for m, e in self._across(quantity).items()})
        return frame.astype(object).fillna("").rename_axis(None)

    def text_tables(self) -> list[pd.DataFrame]:
        """It is too wide for one."""
        frame, names = self.text_frame(), self.quantities
        ranks = frame[frame["status"] != ""].drop(columns=names)
        return [ranks, *(frame[names[k : k + 2]] for k in range(0, len(names), 2))]

    def body(self) -> str:
        n, frame = self.table.sample_counts().sum(), self.text_frame()
        lines = [self.heading] if self.heading else []
        lines += [f"{self.title}, best first; n = {n:,.0f}", ""]
        lines += [frame.drop(index=AVERAGE, columns=self.quantities, errors="ignore").to_string()]
        if self.quantities:
            answers = frame.drop(list(self.failures))[self.quantities]
            lines += ["", answers.to_string(line_width=120), ""]
            lines += [f"Intervals: {self.options.prob * 100:g}% highest-density"]
        return "\n".join(lines)

    @cached_property
    def remarks(self) -> list[Note]:
        best, *others = self.fits
        notes = []
        if self.best.status != "ok":
            notes.append(f"Even the best, {best}, has a problem. {self.best.notes[0]}")
        ranks = self._frame
        if close := [m for m in others if ranks.elpd_diff[m] <= max(2 * ranks.diff_se[m], 2)]:
            notes.append(f"The table cannot tell {best} from {', '.join(close)}.")
        if ranks.weight.idxmax() != best:
            notes.append(
                "The weights give the mixture that predicts best, in which weaker models that err "
                f"in opposite ways can stand in for {best}."
            )
        notes += self._infinity_notes()
        notes += self._average_notes()
        notes += [
            f"{name}: leave-one-out is unreliable for {loo.unreliable:g} of the individuals."
            for name, loo in self.loos.items()
            if loo.unreliable
        ]
        notes += [f"{name} failed. {reason}" for name, reason in self.failures.items()]
        return [
            *(Note("model", text) for text in notes),
            *self.best.open_bin_notes,
            *self.table_notes,
        ]

    def _average_notes(self) -> list[str]:
        """Its own weights, where they are not those of the ranking."""
        left_out = self._frame.weight.drop(list(credible(averageable(self.fits)))).dropna()
        if self._average is None or left_out.sum() < 0.005:
            return []
        names = ", ".join(left_out.index[left_out > 0])
        parts = ", ".join(f"{name} {percent(w)}" for name, w in self._average.families.items())
        return [f"The {AVERAGE} leaves out {names}, and stacks the rest again: {parts}."]

    def _infinity_notes(self) -> list[str]:
        notes = []
        for quantity in self.quantities:
            found = self._across(quantity).items()
            shares = [f"{m} {percent(e.infinite_share)}" for m, e in found if e.infinite_share]
            if shares:
                limit = " There the gini is 1." * (quantity == "mean" and "gini" in self.quantities)
                notes.append(
                    f"* The {quantity} is infinite in a share of draws: {', '.join(shares)}.{limit}"
                )
            notes += [f"{m}: {e.caveat}" for m, e in found if e.caveat and not e.infinite_share]
        return notes

    @cached_property
    def _average(self) -> FitResult | None:
        fits = averageable(self.fits)
        return stacked(credible(fits)) if len(fits) > 1 else None

    @property
    def _with_average(self) -> dict[str, FitResult]:
        return self.fits | ({AVERAGE: self._average} if self._average else {})

    def _across(self, quantity: str) -> dict[str, Estimate]:
        """This quantity under each model that has it."""
        fits = self._with_average.items()
        return {m: e for m, fit in fits for e in fit.default_estimates if e.quantity == quantity}

    @cached_property
    def _frame(self) -> pd.DataFrame:
        loos = list(self.loos.values())
        rows: dict[str, dict[str, float]] = {name: {} for name in self._with_average}
        for name, loo, weight in zip(self.fits, loos, stacking_weights(loos), strict=True):
            log_likelihood, size = self.maxima.get(name, (np.nan, 0))
            rows[name] = {
                "elpd_loo": loo.elpd,
                "se": loo.standard_error(),
                "elpd_diff": loos[0].elpd - loo.elpd,
                "diff_se": loo.standard_error(loos[0]),
                "weight": weight,
                "aic": 2 * size - 2 * log_likelihood,
                "bic": size * np.log(loo.counts.sum()) - 2 * log_likelihood,
                "log_evidence": self.fits[name].run.figures.get("log_evidence", np.nan),
            }
        for quantity in self.quantities:
            for name, e in self._across(quantity).items():
                parts = {"": e.estimate, "_sd": e.sd, "_lower": e.lower, "_upper": e.upper}
                parts["_infinite"] = e.infinite_share
                rows[name] |= {quantity + suffix: value for suffix, value in parts.items()}
        status = {name: fit.status for name, fit in self.fits.items()}
        status |= dict.fromkeys(self.failures, "failed")
        status |= {AVERAGE: self._average.status} if self._average else {}
        frame = pd.DataFrame.from_dict(rows, orient="index").reindex(list(status))
        return frame.assign(status=pd.Series(status)).rename_axis("model")


def _cell(estimate: Estimate) -> str:
    """An interval of no width, such as that of the exponential's Gini, is left out."""
    if not math.isclose(estimate.lower, estimate.upper):
        return estimate.with_interval
    return f"{estimate.estimate:,.7g}" + "*" * (estimate.infinite_share > 0)


def require_comparable(fits: Mapping[str, FitResult]) -> None:
    (first_name, first), *others = fits.items()
    for name, fit in fits.items():
        if fit.run.at_optimum:
            raise InputError(f"{name} is an optimum. Leave-one-out needs a posterior: use nuts.")
    for name, fit in others:
        if fit.options.prob != first.options.prob:
            raise InputError(
                f"{name} and {first_name} differ in {option('prob')}. Fit them with the same."
            )
        a, b = first.table, fit.table
        pairs = [(a.lower, b.lower), (a.upper, b.upper), (a.sample_counts(), b.sample_counts())]
        if not all(np.array_equal(*pair) for pair in pairs):
            raise InputError(
                f"{name} and {first_name} were fitted to different rows, so they cannot be ranked. "
                "To rank formulas, give them to one call: compare(data, family, formula=[...])."
            )
        if first.distribution and fit.distribution and _exact(first) != _exact(fit):
            raise InputError(
                f"Of {name} and {first_name}, one gives single values a probability and the other "
                "a density, so they cannot be ranked together."
            )


def _exact(fit: FitResult) -> float:
    return float(fit.bins.counts[fit.bins.exact].sum())
