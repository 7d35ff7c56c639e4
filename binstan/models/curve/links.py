"""The scale g on which the curve is smooth, as in stan/curve/values.stan."""

from typing import NamedTuple

import numpy as np

from binstan.arrays import Array


class Link(NamedTuple):
    """The log above a lower limit, the logit between two limits, and asinh with none."""

    low: float
    high: float
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, low: float, high: float, values: Array, z: Array) -> "Link":
        """`z` are the normal scores of `values`, which say where asinh is to be straight."""
        slope = np.ptp(values) / np.ptp(z) if len(z) > 1 else abs(values[0]) or 1.0
        return cls(low, high, float(np.interp(0, z, values)), 1.5 * float(slope))

    def __call__(self, x: Array) -> Array:
        if np.isinf(self.low) and np.isinf(self.high):
            return np.asarray(np.arcsinh((x - self.centre) / self.unit))
        above = np.log(x - self.low) if np.isfinite(self.low) else 0
        return np.asarray(above - (np.log(self.high - x) if np.isfinite(self.high) else 0))
