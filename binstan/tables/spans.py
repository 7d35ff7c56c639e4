"""A Span: what one label says on its own, before its neighbours settle the edges."""

import math
from typing import NamedTuple

from binstan.tables.numbers import plain, rounded


class Span(NamedTuple):
    low: float
    high: float
    # Whether the label leaves the number itself out, as "under 5" and "(0, 5]" do.
    low_out: bool = False
    high_out: bool = False
    # The place value of the last digit written: 0.1 for 24.9, and 1000 for 19k.
    low_step: float = 1.0
    high_step: float = 1.0
    unit: str = ""
    # Words that the grammar does not know, such as "employees". The table must agree on them.
    words: frozenset[str] = frozenset()
    # The decimal mark that goes with the label's language or currency.
    decimal: str = ""
    # Whether a number was written in another unit, so that steps differ from bin to bin.
    converted: bool = False

    @property
    def single(self) -> bool:
        return self.low == self.high

    def scaled(self, factor: float, unit: str) -> "Span":
        low, high = rounded(self.low * factor), rounded(self.high * factor)
        steps = self.low_step * factor, self.high_step * factor
        return Span(low, high, *self[2:4], *steps, unit, self.words, self.decimal, True)


def name_bounds(lower: float, upper: float) -> str:
    """A label for a bin that came without one."""
    if lower == upper:
        return plain(lower)
    if upper == math.inf:
        return "any value" if lower == -math.inf else f"{plain(lower)}+"
    return f"up to {plain(upper)}" if lower == -math.inf else f"{plain(lower)} to {plain(upper)}"


def span_of_bounds(lower: float, upper: float) -> Span:
    step = _step(lower)
    return Span(lower, upper, False, False, step, step if upper == lower else _step(upper))


def _step(value: float) -> float:
    text = plain(value)
    return 0.0 if "e" in text else 10.0 ** -len(text.partition(".")[2])
