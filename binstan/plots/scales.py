"""Linear and logarithmic axes."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

from binstan.common.arrays import Array
from binstan.families.laws import Value
from binstan.plots.labels import Numbers


@dataclass(frozen=True)
class Scale:
    """Maps values to positions. Counts on a log axis go by log(1 + value), which keeps zero."""

    log: bool = False
    discrete: bool = False

    @classmethod
    def suiting(cls, low: float, high: float) -> "Scale":
        return cls(log=bool(low > 0 and high > 30 * low))

    def position(self, values: Value) -> Array:
        if not self.log:
            return np.asarray(values, float)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log10(np.maximum(np.add(values, self.discrete), 0)))

    def value(self, positions: Value) -> Array:
        positions = np.asarray(positions, float)
        return 10 ** positions.clip(-300, 300) - self.discrete if self.log else positions

    def between(self, low: float, high: float, points: int) -> Array:
        """Values that are evenly spaced on the axis."""
        return self.value(np.linspace(self.position(low), self.position(high), points))

    def apply(
        self, ax: Axes, low: float, high: float, ticks: int = 7, on: Literal["x", "y"] = "x"
    ) -> None:
        axis = ax.xaxis if on == "x" else ax.yaxis
        set_scale = ax.set_xscale if on == "x" else ax.set_yscale
        if low == high:
            low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
        even = MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10], integer=self.discrete)
        axis.set_major_locator(even)
        if self.log:
            if self.discrete:
                set_scale("function", functions=(self.position, self.value))
            else:
                set_scale("log")
            wide = high > 6 * low
            axis.set_major_locator(
                FixedLocator(self._log_ticks(low, high, ticks)) if wide else even
            )
            axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(Numbers())
        (ax.set_xlim if on == "x" else ax.set_ylim)(low, high)

    def _log_ticks(self, low: float, high: float, most: int) -> list[float]:
        most += 2 * (most > 4)  # a narrow panel has no room to spare
        least = max(low, 1) if self.discrete else low
        powers = range(math.floor(math.log10(least)), math.ceil(math.log10(high)) + 1)
        for steps in [range(1, 10), (1, 2, 5), (1, 3), (1,)]:
            ticks = [float(f"{step}e{power}") for power in powers for step in steps]
            ticks = [tick for tick in ticks if low <= tick <= high]
            if len(ticks) <= most:
                break
        return ([0.0] if low <= 0 else []) + ticks[:: math.ceil(len(ticks) / most) or 1]
