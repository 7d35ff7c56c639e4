"""The scale g on which the curve is smooth."""

from typing import NamedTuple

import numpy as np
from scipy import special

from binstan.common.arrays import Array


class Link(NamedTuple):
    """The log above a lower limit, the logit between two limits, and asinh with none."""

    low: float
    high: float
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, low: float, high: float, values: Array, z: Array) -> "Link":
        """`z` are the normal scores of `values`, which say where asinh is to be straight."""
        # A table's edges span an sd or more, whatever a thin bin between them suggests.
        slope = np.ptp(values) / max(np.ptp(z), 1) if len(z) > 1 else abs(values[0]) or 1.0
        return cls(low, high, float(np.interp(0, z, values)), 1.5 * float(slope))

    def __call__(self, x: Array) -> Array:
        """Infinite at and beyond a limit."""
        if np.isinf(self.low) and np.isinf(self.high):
            return np.asarray(np.arcsinh((x - self.centre) / self.unit))
        x = np.clip(x, self.low, self.high)
        above = np.log(x - self.low) if np.isfinite(self.low) else 0
        return np.asarray(above - (np.log(self.high - x) if np.isfinite(self.high) else 0))

    def inverse(self, t: Array) -> Array:
        if np.isinf(self.low):
            return (
                self.centre + self.unit * np.sinh(t)
                if np.isinf(self.high)
                else self.high - np.exp(-t)
            )
        if np.isinf(self.high):
            return np.asarray(self.low + np.exp(t))
        return np.asarray(self.low + (self.high - self.low) * special.expit(t))
