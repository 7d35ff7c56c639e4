"""Does it fit? Observed counts against those that the posterior predicts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from binstan.arrays import Array
from binstan.families import Bins

CHECK_DRAWS = 1000
MISFIT = 0.01  # a p-value under this contradicts the model
NO_PARTITION = (
    "The rows overlap or mix exact values with ranges, so there are no predicted bin counts "
    "and no fit check."
)


def checkable(bins: Bins) -> Bins | None:
    """Bins that hold each possible value once, if the table can be put so."""
    if bins.is_partition:
        return bins.completed()
    return bins.grouped() if bins.exact.all() and len(bins) > 1 else None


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
    predicted: Array
    prob: float

    @classmethod
    def of(cls, bins: Bins, log_p: Array, prob: float, rng: np.random.Generator) -> "Check":
        log_p = np.nan_to_num(log_p, nan=-1e3, neginf=-1e6)
        return cls(bins, log_p, predicted_counts(np.exp(log_p), bins.n, rng), prob)

    @cached_property
    def excess(self) -> Array:
        """For each draw, how much worse it fits the table than a table of its own making."""
        observed, predicted = (deviances(c, self.log_p) for c in (self.bins.counts, self.predicted))
        return np.asarray(observed.sum(1) - predicted.sum(1))

    @property
    def p_value(self) -> float:
        return p_value(self.excess)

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

    def sentence(self, subject: str) -> str:
        p = shown_p_value(self.excess)
        if not self.misfit:
            return f"{subject} is consistent with the table ({p})."
        return f"{subject} does not fit the table ({p}): {self.where()}"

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
            f"--truncate-{side} {edge:.10g}"
            for end, side, edge in ends
            if unlisted[end] and parts[end] > 0.15 * parts.sum()
        ]
        if advice or unlisted[worst]:
            text += " Ranges that the table does not list count as empty."
        if advice:
            text += f" If such values could never be recorded, give {' and '.join(advice)}."
        if len(advice) == 2 and self.bins.discrete and ends[0][2] == 1:
            text += " If they are codes, give their meanings: --label 1=never --label 2=1-2 ..."
        return text

    def __str__(self) -> str:
        return self.to_frame().to_string(float_format=_count)


def p_value(excess: Array) -> float:
    return float((excess <= 1e-9).mean())


def shown_p_value(excess: Array) -> str:
    p = p_value(excess)
    return f"p = {p:.2g}" if p else f"p < {1 / len(excess):.1g}"


def _count(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == round(value) else f"{value:.3g}"
