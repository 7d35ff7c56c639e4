"""Does it fit? Observed counts against those that the posterior predicts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from binstan.common.arrays import Array
from binstan.common.spelling import option
from binstan.distributions import Distribution
from binstan.tables.bins import Bins

DRAWS, FEWER_DRAWS = 1000, 400  # where values are imputed, or the model follows the table
IMPUTED_BINS, ROWS_AT_ONCE = 12, 1000
MISFIT = 0.01  # a p-value under this contradicts the model
NO_CHECK = (
    "There is no fit check: it needs the program's `cdf` or `quantiles`, or its `log_p` and rows "
    "that do not overlap."
)


def predicted_counts(probs: Array, n: float, rng: np.random.Generator) -> Array:
    """New tables of the same size, one a draw."""
    probs = np.nan_to_num(probs) + 1e-300
    return rng.multinomial(max(round(n), 1), probs / probs.sum(1, keepdims=True))


def deviances(counts: Array, log_p: Array) -> Array:
    """Each bin's part of G-squared, which is never negative."""
    n = counts.sum(-1, keepdims=True)
    fitted = counts * np.maximum(log_p, -1e300 / n)
    return np.asarray(2 * (special.xlogy(counts, counts / n) - fitted - counts + n * np.exp(log_p)))


@dataclass(frozen=True, eq=False)
class Check:
    """A posterior predictive check, with G-squared as the measure of misfit."""

    bins: Bins
    log_p: Array  # (draws, bins)
    rng: np.random.Generator  # for the predicted tables alone
    prob: float
    observed: Array  # the counts; or where they are imputed, a row for each draw
    free_parameters: int | None = None

    @classmethod
    def of(
        cls,
        bins: Bins,
        log_p: Array,
        prob: float,
        rng: np.random.Generator,
        free: int | None = None,
    ) -> "Check":
        log_p = np.nan_to_num(log_p, nan=-1e3, neginf=-1e6)
        return cls(bins, log_p, rng, prob, bins.counts, free)

    @classmethod
    def imputed(
        cls, rows: Bins, values: Distribution, prob: float, rng: np.random.Generator
    ) -> "Check":
        """Of rows that overlap: each draw places their values, which are then counted in new bins.

        If the model is right, those values are a sample of the draw's own distribution.
        """
        cuts = np.median(values.quantile(np.arange(1, IMPUTED_BINS) / IMPUTED_BINS), axis=0)
        bins = rows.cut_at(np.floor(cuts) + 0.5 if rows.discrete else _round_numbers(cuts))
        reached = np.pad(values.prob(-np.inf, bins.half_open[1]), [(0, 0), (1, 0)])
        observed = np.zeros((len(reached), len(bins)))
        for first in range(0, len(rows), ROWS_AT_ONCE):
            some = rows.taken(np.arange(first, min(first + ROWS_AT_ONCE, len(rows))))
            low, high = (values.prob(-np.inf, bounds)[..., None] for bounds in some.half_open)
            chances = np.diff(reached[:, None].clip(low, high)).clip(0)
            chances[:, range(len(some)), bins.holding(some)] += 1e-200  # all, for an exact value
            whole = np.ceil(some.counts).astype(int).clip(1)
            placed = rng.multinomial(whole, chances / chances.sum(2, keepdims=True))
            observed += (some.counts / whole) @ placed
        bins = replace(bins, counts=observed.mean(0))
        return replace(cls.of(bins, np.log(np.diff(reached)), prob, rng), observed=observed)

    @cached_property
    def predicted(self) -> Array:
        return predicted_counts(np.exp(self.log_p), self.bins.n, self.rng)

    @cached_property
    def _deviance(self) -> Array:
        return np.asarray(deviances(self.observed, self.log_p).sum(1))

    @cached_property
    def excess(self) -> Array:
        """For each draw, how much worse it fits the table than a table of its own making."""
        return np.asarray(self._deviance - deviances(self.predicted, self.log_p).sum(1))

    @property
    def is_saturated(self) -> bool:
        """Whether the model has a parameter for every count, so that it cannot be contradicted."""
        cells = (self.expected > 1e-9).sum()
        return self.free_parameters is not None and self.free_parameters >= cells - 1

    @cached_property
    def p_value(self) -> float:
        """No tables are drawn where none could fit as badly as this one."""
        is_hopeless = tail_bound(self._deviance.min(), len(self.bins)) < 1e-10
        return 0.0 if is_hopeless else p_value(self.excess)

    @property
    def shown_p_value(self) -> str:
        return shown_p_value(self.p_value, len(self.log_p))

    @property
    def misfit(self) -> bool:
        return self.p_value < MISFIT

    @cached_property
    def expected(self) -> Array:
        return np.asarray(self.bins.n * np.exp(self.log_p).mean(0))

    def to_frame(self) -> pd.DataFrame:
        """Observed and expected counts, and the central band of predicted ones."""
        lower, upper = np.quantile(self.predicted, [0.5 - self.prob / 2, 0.5 + self.prob / 2], 0)
        columns = {"observed": self.bins.counts, "expected": self.expected}
        index = pd.Index(self.bins.labels, name="bin")
        return pd.DataFrame(columns | {"lower": lower, "upper": upper}, index=index)

    def sentence(self, subject: str = "The model") -> str:
        p = self.shown_p_value
        if self.misfit:
            return f"{subject} does not fit the table ({p}): {self.where()}"
        if self.is_saturated:
            return (
                "The fit check has no degrees of freedom: with as many parameters as free counts, "
                "the model could match any table on these bins."
            )
        return f"{subject} is consistent with the table ({p})."

    def where(self) -> str:
        """The bin that fits worst, and truncation as the remedy if that is one."""
        parts = deviances(self.bins.counts, np.log(self.expected / self.bins.n + 1e-300))
        worst, unlisted = int(parts.argmax()), self.bins.rows < 0
        text = (
            f"{self.bins.labels[worst]!r} holds {_count(self.bins.counts[worst])} "
            f"where it expects {_count(self.expected[worst])}."
        )
        inset = 0.5 * self.bins.discrete
        ends = [
            (0, "below", self.bins.upper[0] + inset),
            (-1, "above", self.bins.lower[-1] - inset),
        ]
        advice = [
            option(f"truncate_{side}", float(edge))
            for end, side, edge in ends
            if unlisted[end] and parts[end] > 0.15 * parts.sum()
        ]
        if advice or unlisted[worst]:
            text += " Ranges that the table does not list count as empty."
        if advice:
            text += f" If such values could never be recorded, give {' and '.join(advice)}."
        if len(advice) == 2 and self.bins.discrete and ends[0][2] == 1:
            text += f" If they are codes, give their meanings with {option('label')}."
        return text

    def __str__(self) -> str:
        return self.to_frame().to_string(float_format=_count)


def p_value(excess: Array) -> float:
    return float((excess <= 1e-9).mean())


def shown_p_value(p: float, draws: int) -> str:
    return f"p = {p:.2g}" if p else f"p < {1 / draws:.1g}"


def tail_bound(deviance: float, bins: int) -> float:
    """At least the chance that a multinomial's G-squared reaches this, whatever n and the shares.

    Agrawal (2020), Finite-sample concentration of the multinomial in relative entropy.
    """
    degrees = max(bins - 1, 1)
    ratio = float(np.clip(deviance / (2 * degrees), 1, 1e300))
    return float(np.exp(-degrees * (ratio - 1 - np.log(ratio))))


def _round_numbers(cuts: Array) -> Array:
    """Rounded as far as keeps them distinct."""
    unit = 10 ** np.floor(np.log10(np.gradient(cuts).clip(1e-300) / 2))
    return np.where(unit > 1e-299, np.round(cuts / unit) * unit, cuts)


def _count(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == round(value) else f"{value:.3g}"
