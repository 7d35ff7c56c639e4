"""From draws to an estimate with its interval."""

import math
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.spelling import option
from binstan.common.text import percent
from binstan.results.arithmetic import Probability, paired, source_of

COLUMNS = ["estimate", "sd", "lower", "upper", "ess", "rhat"]
SIGNS = {np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/", np.power: "**"}
COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal)
LONGEST_NAME = 80
NEGLIGIBLE = 1e-6  # of its interval's width: a bound nearer to zero is shown as 0
WILD = 2  # widths of that interval: 10 sds from the middle of a normal


def hdi(ordered: Array, prob: float) -> tuple[float, float]:
    """ArviZ's highest-density interval of sorted draws, which here may be infinite."""
    if not 0 < prob < 1:
        raise InputError(
            f"{option('prob', prob)}: give a probability between 0 and 1, such as 0.95."
        )
    span = int(prob * len(ordered))
    with np.errstate(invalid="ignore"):
        widths = np.fmin(ordered[span:] - ordered[: -span or None], np.inf)  # NaN too is infinite
    # Of intervals that tie, as whole numbers and infinities do, the most central.
    shortest = np.flatnonzero(widths == widths.min())
    first = shortest[np.abs(shortest - (len(widths) - 1) / 2).argmin()]
    return float(ordered[first]), float(ordered[first + span])


def _sd(ordered: Array) -> float:
    """Winsorised far outside the 95% interval, where one wild draw would otherwise decide it."""
    low, high = ordered[[len(ordered) // 40, -1 - len(ordered) // 40]]
    reach = WILD * (high - low) or np.inf
    return float(ordered.clip(low - reach, high + reach).std(ddof=1))


@dataclass(frozen=True)
class Estimate:
    """The posterior median (or the optimum), its sd and its highest-density interval.

    Arithmetic and NumPy's functions work draw by draw and give an Estimate; `<` and `>` give a
    probability. Estimates of one fit keep their dependence, and those of different fits are
    independent.

    >>> print(fit.quantile(0.9) / fit.quantile(0.1), fit.mean() > fit.median())
    """

    quantity: str
    estimate: float
    sd: float
    lower: float
    upper: float
    prob: float
    draws: Array = field(repr=False, compare=False)  # (chain, draw)
    ess: float = field(default=math.nan, compare=False)
    rhat: float = field(default=math.nan, compare=False)
    source: str = field(default="", repr=False, compare=False)  # the fit that the draws are from
    at_optimum: bool = field(default=False, repr=False, compare=False)

    @classmethod
    def of(
        cls,
        quantity: str,
        draws: Array,
        prob: float,
        optimum: float | None = None,
        ess: float = math.nan,
        source: str = "",
    ) -> "Estimate":
        """Draws in several chains get their own ESS and R-hat."""
        ordered = np.sort(draws[~np.isnan(draws)])
        if len(ordered) < 2:
            return cls(quantity, math.nan, math.nan, math.nan, math.nan, prob, draws, source=source)
        rhat = math.nan
        if draws.ndim == 2 and len(draws) > 1 and ordered[0] < ordered[-1]:
            with warnings.catch_warnings(action="ignore"):  # from ties, in whole numbers
                finite = np.nan_to_num(draws, posinf=1e300, neginf=-1e300)
                ess, rhat = float(array_stats.ess(finite)), float(array_stats.rhat(finite))
        with np.errstate(over="ignore"):
            sd = _sd(ordered) if np.isfinite(ordered[[0, -1]]).all() else math.inf
        sd = sd if ordered[0] < ordered[-1] or sd == math.inf else 0.0
        estimate = float(ordered[(len(ordered) - 1) // 2]) if optimum is None else optimum
        origin = source, optimum is not None
        return cls(quantity, estimate, sd, *hdi(ordered, prob), prob, draws, ess, rhat, *origin)

    @property
    def infinite_share(self) -> float:
        return float(np.count_nonzero(np.isinf(self.draws)) / self.draws.size)

    @cached_property
    def caveat(self) -> str:
        """A sentence on draws that are infinite, undefined or at a limit; or nothing."""
        if self.infinite_share:
            return f"The {self.quantity} is infinite in {percent(self.infinite_share)} of draws."
        if self.quantity == "gini" and (ones := float((self.draws == 1).mean())):
            return f"The gini is 1 in {percent(ones)} of draws, whose mean is infinite."
        if undefined := float(np.isnan(self.draws).mean()):
            return f"The {self.quantity} is undefined in {percent(undefined)} of draws."
        return ""

    def shown(self, value: float) -> str:
        """A number rounded to suit this estimate's uncertainty."""
        width = self.upper - self.lower
        value = 0.0 if abs(value) < NEGLIGIBLE * width < math.inf else value
        return rounded(value, width / 4 if math.isfinite(width) else abs(value) / 10)

    @property
    def with_interval(self) -> str:
        """As a table cell. A star marks a quantity that is infinite in some draws."""
        estimate, lower, upper = map(self.shown, (self.estimate, self.lower, self.upper))
        return f"{estimate} ({lower} to {upper})" + "*" * (self.infinite_share > 0)

    def __array_ufunc__(self, function: np.ufunc, method: str, *given: Any, **options: Any) -> Any:
        """NumPy's functions, such as `np.log`, work draw by draw too."""
        if method != "__call__" or options or function.nout > 1 or len(given) > 2:
            return NotImplemented
        given = tuple(x[()] if isinstance(x, np.ndarray) else x for x in given)  # NumPy's scalars
        if function in COMPARISONS:
            return _chance(given[0], function, given[1])
        return _worked_out(function, *given)

    def __pow__(self, other: "Estimate | float") -> "Estimate":
        return _worked_out(np.power, self, other)

    def __abs__(self) -> "Estimate":
        return _worked_out(np.absolute, self)

    def __add__(self, other: "Estimate | float") -> "Estimate":
        return _worked_out(np.add, self, other)

    def __radd__(self, other: float) -> "Estimate":
        return _worked_out(np.add, other, self)

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        return _worked_out(np.subtract, self, other)

    def __rsub__(self, other: float) -> "Estimate":
        return _worked_out(np.subtract, other, self)

    def __mul__(self, other: "Estimate | float") -> "Estimate":
        return _worked_out(np.multiply, self, other)

    def __rmul__(self, other: float) -> "Estimate":
        return _worked_out(np.multiply, other, self)

    def __truediv__(self, other: "Estimate | float") -> "Estimate":
        return _worked_out(np.divide, self, other)

    def __rtruediv__(self, other: float) -> "Estimate":
        return _worked_out(np.divide, other, self)

    def __neg__(self) -> "Estimate":
        return -1 * self

    def __lt__(self, other: "Estimate | float") -> float:
        return _chance(self, np.less, other)

    def __le__(self, other: "Estimate | float") -> float:
        return _chance(self, np.less_equal, other)

    def __gt__(self, other: "Estimate | float") -> float:
        return _chance(self, np.greater, other)

    def __ge__(self, other: "Estimate | float") -> float:
        return _chance(self, np.greater_equal, other)

    def __float__(self) -> float:
        return self.estimate

    def __str__(self) -> str:
        interval = f"{self.shown(self.lower)} to {self.shown(self.upper)}"
        text = f"{self.quantity}: {self.shown(self.estimate)} ({self.prob * 100:g}% HDI {interval})"
        return f"{text}. {self.caveat}" if self.caveat else text


def _draws(first: Any, second: Any) -> tuple[Any, Any, str]:
    """Of two operands, either of which may be a number, and the source of the result."""
    sides = [
        (x.draws, x.source or source_of({"": x.draws})) if isinstance(x, Estimate) else (x, "")
        for x in (first, second)
    ]
    for value, source in sides:
        if not source and not isinstance(value, Real):
            raise TypeError(f"An estimate goes with a number or an estimate, not {type(value)}.")
    (a, source), (b, other) = sides
    return paired(a, source, b, other) if source and other else (a, b, source or other)


@np.errstate(all="ignore")
def _worked_out(operation: np.ufunc, *operands: Estimate | float) -> Estimate:
    given = [x for x in operands if isinstance(x, Estimate)]
    *drawn, source = _draws(*operands) if operands[1:] else (given[0].draws, given[0].source)
    optimum = float(operation(*map(float, operands))) if all(x.at_optimum for x in given) else None
    names = [x.quantity if isinstance(x, Estimate) else f"{float(x):.10g}" for x in operands]
    name = f"{operation.__name__}({', '.join(names)})"
    if operation in SIGNS:
        name = f" {SIGNS[operation]} ".join(f"({x})" if " " in x else x for x in names)
    draws = operation(*drawn).astype(float)
    ess = float(np.minimum(np.min([x.ess for x in given]), draws.size))
    name = name if len(name) <= LONGEST_NAME else "result"
    return Estimate.of(name, draws, given[0].prob, optimum, ess, source)


def _chance(first: Estimate, comparison: np.ufunc, second: Estimate | float) -> float:
    a, b, _ = _draws(first, second)
    holds = comparison(a, b)[~(np.isnan(a) | np.isnan(b))]
    return Probability(holds.mean() if holds.size else math.nan)


def rounded(value: float, uncertainty: float) -> str:
    """With two digits of the uncertainty, and at least three of the value."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else f"{value}"
    size = math.floor(math.log10(abs(value))) if value else 0
    known = math.isfinite(uncertainty) and uncertainty > 1e-13 * abs(value)
    digits = min(max(size - math.floor(math.log10(uncertainty)) + 2, 3), 10) if known else 6
    if not -5 <= size < 13:
        return f"{value:.{min(digits, 6)}g}"
    decimals = 0 if value == round(value) and abs(value) < 1e6 else max(digits - 1 - size, 0)
    return f"{value:,.{decimals}f}"


def as_frame(estimates: list[Estimate]) -> pd.DataFrame:
    index = pd.Index([e.quantity for e in estimates], name="quantity")
    rows = [[getattr(e, column) for column in COLUMNS] for e in estimates]
    return pd.DataFrame(rows, index=index, columns=COLUMNS)


def as_text_frame(estimates: list[Estimate]) -> pd.DataFrame:
    """For reading: rounded, and without columns that the method does not fill."""
    frame = pd.DataFrame(
        {
            "estimate": [e.shown(e.estimate) for e in estimates],
            "sd": [rounded(e.sd, e.sd) for e in estimates],
            "lower": [e.shown(e.lower) for e in estimates],
            "upper": [e.shown(e.upper) for e in estimates],
            "ess": [f"{e.ess:.0f}".replace("nan", "") for e in estimates],
            "rhat": [f"{e.rhat:.3f}".replace("nan", "") for e in estimates],
        },
        index=[e.quantity for e in estimates],
    )
    return frame.loc[:, (frame != "").any()]
