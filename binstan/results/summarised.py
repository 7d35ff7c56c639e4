"""A model's draws as estimates, with a status and notes: what the fits of all models share."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from binstan.common.arrays import Array, Draws, size_of, taken, thinned
from binstan.common.errors import InputError
from binstan.common.names import OF_TOTAL, Name
from binstan.common.notes import Note
from binstan.common.options import FitOptions, ReportOptions
from binstan.common.spelling import option
from binstan.distributions import Distribution
from binstan.inference.run import Posterior, generator
from binstan.models.base import Description, HasPrior, Input, Model, table_of
from binstan.results import bounds, checks, open_bins
from binstan.results.arithmetic import source_of
from binstan.results.checks import Check
from binstan.results.estimates import COLUMNS, Estimate, as_frame, as_text_frame, hdi, rounded
from binstan.results.quantities import Quantity, asked, extras, requested, scaled, shares_between
from binstan.results.result import METHOD_NAMES, SUMMARY_COLUMNS, Result
from binstan.results.sentences import sentence
from binstan.results.wording import has_units, spoken
from binstan.tables.bins import Bins

OPEN_RATIO = 100  # between the ends of a 95% interval: two orders of magnitude
SLIVER = 0.05  # of the table's range: an interval this narrow is an answer, even next to zero


class Summarised(Result):
    def __init__(
        self, data: Input, options: FitOptions, model: Model, posterior: Posterior
    ) -> None:
        self.data, self.options, self.model = data, options, model
        self.table = table_of(data)
        self.draws, self.optimum, self.run = posterior

    @property
    def kind(self) -> str:
        return "custom" if self.options.stan else "fit"

    @cached_property
    def description(self) -> Description:
        return self.model.describe(self.draws, self.run.method != "mle")

    @property
    def bins(self) -> Bins:
        """The table as the model sees it."""
        return self.model.bins

    @property
    def title(self) -> str:
        return self.description.title

    @property
    def priors(self) -> dict[str, str]:
        """Each parameter's prior, or its constant value, as text."""
        return self.description.priors

    @property
    def families(self) -> dict[str, float]:
        """Each family's share of the draws; of the curve model, each kind of quantity's."""
        return self.description.weights

    @cached_property
    def distribution(self) -> Distribution | None:
        """Of the values, for each draw."""
        return self.distribution_of(self.draws)

    @np.errstate(all="ignore")
    def distribution_of(self, draws: Draws) -> Distribution | None:
        """Of the values, for each of these draws."""
        return self.model.distribution(draws)

    def summary(self, prob: float | None = None) -> pd.DataFrame:
        """One row a quantity: estimate, sd, the highest-density interval, ESS and R-hat.

        >>> fit.summary(prob=0.9).loc["mean", "upper"]
        """
        return as_frame(self.default_estimates if prob is None else self._estimates(prob))

    @cached_property
    def default_estimates(self) -> list[Estimate]:
        return self._estimates(None)

    @cached_property
    def quantity_draws(self) -> dict[str, tuple[Array, float | None]]:
        """The draws of each quantity of the summary, and its value at the optimum."""
        if self.distribution is None:
            return {}
        wanted = requested(self.options, self.distribution, self.table.columns)
        drawn = {name: self._drawn(name, quantity) for name, quantity in wanted.items()}
        return drawn | self._counts(self.options.rebin)

    def reported(self, options: ReportOptions, factor: float, usual: bool) -> list[Estimate]:
        """The quantities of other options than the fit's own, of its values times a factor."""
        assert self.distribution
        columns = {name: x * factor for name, x in self.table.columns.items()}
        wanted = (requested if usual else extras)(options, self.distribution, columns)
        drawn = {
            name: self._drawn(name, of) if factor == 1 else self._drawn("", scaled(of, factor))
            for name, of in wanted.items()
        }
        counts = self._counts([edge / factor for edge in options.rebin]).values()
        drawn |= dict(zip(shares_between(options.rebin), counts, strict=True))
        return [self._estimate(name, x, options.prob, best) for name, (x, best) in drawn.items()]

    @cached_property
    def source(self) -> str:
        """What tells this fit's estimates from those of other fits."""
        return source_of(self.draws)

    def check(self) -> Check:
        """Observed against expected counts, with predictive bands and a p-value.

        >>> fit.check().p_value
        """
        if self._check is None:
            raise InputError(checks.NO_CHECK)
        return self._check

    @property
    def has_check(self) -> bool:
        return self._check is not None

    @property
    def predicted_bins(self) -> Bins:
        """Those of a new table: the check's."""
        return self._check.bins if self._check else self.bins

    def new_counts(self, draws: Draws, rng: np.random.Generator) -> Array | None:
        """A new table from each of these draws, if the model can make one."""
        log_p = self.model.log_probs(draws, self._check.bins) if self._check else None
        return None if log_p is None else checks.predicted_counts(np.exp(log_p), self.bins.n, rng)

    def plausible_values(self, draws: Draws, bins: Bins, levels: Array) -> Array:
        """For each draw and bin, this quantile of the values inside the bin: (draws, bins)."""
        values, inset = np.empty(levels.shape), 0.5 * bins.discrete
        for k, level in enumerate(levels):
            if (distribution := self.model.smoothed(taken(draws, slice(k, k + 1)))) is None:
                raise InputError("Plausible values need the program's `cdf` or `quantiles`.")
            below, up_to = (distribution.prob(-np.inf, bound)[0] for bound in bins.half_open)
            values[k] = distribution.quantile(
                (below + level * (up_to - below)).clip(1e-16, 1 - 1e-16)
            )
        return np.asarray(values.clip(bins.lower + inset, bins.upper - inset))

    @cached_property
    @np.errstate(all="ignore")
    def log_prior(self) -> Array | None:
        """At each draw, if the model can tell."""
        return self.model.log_prior(self.draws) if isinstance(self.model, HasPrior) else None

    @property
    def misfit(self) -> bool:
        # An edited pool may set the values apart from the counts, and only it knows how.
        if self.table.borrowed.get("is_edited"):
            return bool(self.description.contradiction)
        is_off = self._check is not None and self._check.misfit
        return is_off or bool(self.description.contradiction or self.out_of_bounds)

    @cached_property
    def out_of_bounds(self) -> str:
        """A sentence on an estimate that the bins rule out; empty if there is none."""
        # These describe other values than the bins': guessed edges, or an edit's true values.
        if self.table.measure == "groups" or self.table.parts or self.options.stan:
            return ""
        if self.distribution is None or self.options.independent:
            return ""
        names = {x: Name(x) for x in ("mean", "median")} | asked(self.options, self.table.columns)
        return bounds.breach(self.bins, self.default_estimates, names)

    @property
    def follows_table(self) -> bool:
        """Whether the model bends to any counts, so that its check says little."""
        is_flexible = self.description.free_parameters is None
        return is_flexible and bool(self.distribution) and self.bins.is_partition

    @property
    def verdict(self) -> str:
        """Whether the model fits, in a sentence."""
        is_family = self.options.family and not (self.options.flexible or self.options.components)
        subject = f"The {self.options.family if is_family else 'model'}"
        if self.description.contradiction:
            return self.description.contradiction
        if self.out_of_bounds and not (self._check and self._check.misfit):
            return self.out_of_bounds
        return self._check.sentence(subject) if self._check else checks.NO_CHECK

    @cached_property
    def undetermined(self) -> str:
        """Why the table cannot determine the answer; empty if it can."""
        if reason := self.description.undetermined:
            return reason
        if self.distribution and self.distribution.signed:  # whose zero is no scale
            return ""
        sliver = SLIVER * np.ptp(self.bins.closed_bounds)
        vague = [
            f"the {spoken(name)} open from {rounded(low, low)} to {rounded(high, high)}"
            for name, (draws, _) in self.quantity_draws.items()
            if has_units(name) and name != "sd" and not name.startswith("layer")
            for low, high in [hdi(np.sort(draws), 0.95)]
            if 0 < OPEN_RATIO * low < high < np.inf and high - low > sliver
            if high > OPEN_RATIO**0.5 * np.median(draws)  # or values may only pile near zero
        ]
        if not vague:
            return ""
        return (
            f"The table leaves {' and '.join(vague)}, so the prior decides. Use finer bins, or add "
            f"what you know, such as {option('mean')} or a limit to the values."
        )

    @cached_property
    def status(self) -> str:
        if self.undetermined:
            return "prior-driven"
        if self.run.problems or self.table.borrowed.get("problems"):
            return "unconverged"
        return self.table.borrowed.get("status") or ("misfit" if self.misfit else "ok")

    @cached_property
    def remarks(self) -> list[Note]:
        problems = [*self.run.problems, *self.table.borrowed.get("problems", ())]
        unconverged = f"Not converged: {'; '.join(problems)}. Do not rely on this result."
        narrow = (
            f"Its intervals are too narrow; without {option('family')} the fit follows the table."
        )
        notes = [
            Note("priors", self.undetermined),
            Note("convergence", unconverged * bool(problems)),
            Note("fit", "" if self.follows_table and not self.misfit else self.verdict),
            Note(
                "model", narrow * (self.misfit and bool(self.options.family and self.distribution))
            ),
            *self.description.notes,
            *self.open_bin_notes,
            *(Note("model", e.caveat, (e.quantity,)) for e in self.default_estimates),
            *(Note("model", text) for text in self.run.notes),
            *self.table_notes,
        ]
        return [note for note in notes if note.text]

    @cached_property
    def open_bin_notes(self) -> list[Note]:
        if self.distribution is None:
            return []
        is_pinned = self.table.mean is not None or self.table.bin_means is not None
        is_pinned |= any(x.quantity.kind in (*OF_TOTAL, "gini", "tvar") for x in self.table.known)
        draws = {name: values for name, (values, _) in self.quantity_draws.items()}
        names = {"median": Name("median")} | asked(self.options, self.table.columns)
        names = {row: name for row, name in names.items() if row not in self.description.given}
        return open_bins.notes(self.bins, names, draws, None if is_pinned else self.open_share)

    @cached_property
    def open_share(self) -> float:
        """The part of the mean that comes from the open top bin; zero where there is none."""
        return open_bins.share_of_mean(self.bins, self.distribution)

    @cached_property
    def open_bin_shares(self) -> dict[str, float]:
        """The part of each quantity that would go if open bins' values lay on their edges."""
        return self.open_shares_of(self.options)

    def open_shares_of(self, options: ReportOptions, factor: float = 1.0) -> dict[str, float]:
        """Return those parts for the quantities of these options, of the values times a factor."""
        values = self.distribution and self.distribution_of(thinned(self.draws, 200))
        if not values or self.table.measure == "groups":
            return {}
        columns = {name: x * factor for name, x in self.table.columns.items()}
        wanted = requested(options, values, columns)
        wanted = {name: scaled(x, factor) for name, x in wanted.items()} if factor != 1 else wanted
        return open_bins.shares_of(wanted, self.bins, values)

    def rows(self) -> list[tuple[Any, ...]]:
        """`to_frame`, without the cost of a DataFrame."""
        return [
            (group, e.quantity, *(getattr(e, column) for column in COLUMNS), self.status)
            for group, e in self.grouped_estimates
        ]

    @property
    def grouped_estimates(self) -> list[tuple[str, Estimate]]:
        return [(self.table.name, estimate) for estimate in self.default_estimates]

    def to_frame(self) -> pd.DataFrame:
        """The summary with the table's key and the status, as `--format csv` prints it.

        >>> fit.to_frame().to_csv("summary.csv", index=False)
        """
        return pd.DataFrame(self.rows(), columns=SUMMARY_COLUMNS)

    def text_tables(self) -> list[pd.DataFrame]:
        frame = as_text_frame(self.default_estimates)
        if shares := self.open_bin_shares:
            frame["open bin"] = [f"{shares[x]:.0%}" if x in shares else "" for x in frame.index]
        return [frame]

    def body(self) -> str:
        n = self.table.sample_counts().sum()
        lines = [self.heading] if self.heading else []
        leading = [x for x in self.default_estimates if x.quantity in ("mean", "median")]
        given, level = self.description.given, f"{self.options.prob * 100:g}%"
        lines += [sentence(x, self.table, x.quantity in given) for x in leading]
        lines += [""] * bool(lines) + [Summarised.text_tables(self)[0].to_string(), ""]
        lines += [f"Intervals: {level} highest-density"]
        lines += [open_bins.MEANING] * bool(self.open_bin_shares)
        method = METHOD_NAMES[self.run.method]
        lines += [f"{self.title}; n = {n:,.0f}; by {method}, seed {self.options.seed}"]
        if self.priors:
            lines += ["Priors:", *(f"  {name} {text}" for name, text in self.priors.items())]
        return "\n".join([*lines, f"Status: {self.status}"])

    def rng(self, purpose: str) -> np.random.Generator:
        """Random numbers that are the same whenever this fit is asked for this purpose."""
        return generator(self.options.seed, self.run.stream, purpose)

    @cached_property
    @np.errstate(all="ignore")
    def _check(self) -> Check | None:
        size = checks.FEWER_DRAWS if self.follows_table else checks.DRAWS
        draws, rng = thinned(self.draws, size), self.rng("check")
        free = self.description.free_parameters
        bins = self.model.partition(draws)
        if bins is not None and (log_p := self.model.log_probs(draws, bins)) is not None:
            return Check.of(bins, log_p, self.options.prob, rng, free)
        distribution = self.distribution_of(thinned(draws, checks.FEWER_DRAWS))
        return (
            Check.imputed(self.bins, distribution, self.options.prob, rng) if distribution else None
        )

    def _estimates(self, prob: float | None) -> list[Estimate]:
        at_optimum = self.model.parameters(self.optimum) if self.optimum else {}
        found = {
            name: (draws, float(at_optimum[name][0]) if at_optimum else None)
            for name, draws in self.model.parameters(self.draws).items()
        }
        found |= {name: x for name, x in self.quantity_draws.items() if name not in found}
        return [self._estimate(name, draws, prob, best) for name, (draws, best) in found.items()]

    @cached_property
    def _at_optimum(self) -> Distribution | None:
        return self.distribution_of(self.optimum) if self.optimum else None

    @np.errstate(all="ignore")
    def _drawn(self, name: str, quantity: Quantity) -> tuple[Array, float | None]:
        assert self.distribution
        draws = quantity(self.distribution)[:, 0]
        if name in self.description.given:
            return draws, self.description.given[name]
        return draws, float(quantity(self._at_optimum)[0, 0]) if self._at_optimum else None

    def _counts(self, edges: list[float]) -> dict[str, tuple[Array, float | None]]:
        """Between these edges. A total that was itself estimated adds its own error."""
        total, found = float(self.table.counts.sum()), {}
        totals = self.table.total_draws(self.rng("total"), size_of(self.draws)) if edges else total
        for name, share in shares_between(edges).items():
            draws, optimum = self._drawn("", share)
            found[name] = totals * draws, None if optimum is None else total * optimum
        return found

    def _estimate(
        self, name: str, draws: Array, prob: float | None, optimum: float | None = None
    ) -> Estimate:
        ess, prob = self.run.figures.get("ess", np.nan), self.options.prob if prob is None else prob
        return Estimate.of(
            name, draws.reshape(self.run.chains, -1), prob, optimum, ess, self.source
        )
