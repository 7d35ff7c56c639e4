"""The scale g on which the curve is smooth."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from binstan.common.arrays import Array

SCORE_SD = 0.2  # of a central edge's normal score around a line; chosen on the signed populations


class Link(NamedTuple):
    """The log above a lower limit, the logit between two limits, and asinh with none."""

    low: float
    high: float
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, low: float, high: float, values: Array, z: Array) -> "Link":
        """Return the scale for these limits. `z` are the normal scores of `values`."""
        # A table's edges span an sd or more, whatever a thin bin between them suggests.
        slope = np.ptp(values) / max(np.ptp(z), 1) if len(z) > 1 else abs(values[0]) or 1.0
        usual = cls(low, high, float(np.interp(0, z, values)), 1.5 * float(slope))
        is_asinh = np.isinf(low) and np.isinf(high)
        return usual._straightened(values, z) if is_asinh and len(z) > 2 else usual

    def _straightened(self, values: Array, z: Array) -> "Link":
        """Return the asinh on which the values are more nearly normal, as in Johnson's SU.

        Net worth is lognormal but for its debts, so its asinh must turn into a log far under the
        median. The unit never grows: the curve itself can make a tail lighter.
        """
        weights = np.exp(-(z**2) / 8) / SCORE_SD

        def moved(shift: float, log_shrinkage: float) -> Link:
            centre, unit = self.centre + shift * self.unit, self.unit * np.exp(-log_shrinkage)
            return self._replace(centre=float(centre), unit=float(unit))

        def residuals(change: Array) -> Array:
            t = moved(*change)(values)
            line = np.polyval(np.polyfit(t, z, 1, w=weights), t)
            return np.append(weights * (z - line), change)  # the change has a standard normal prior

        return moved(*optimize.least_squares(residuals, [0, 0.1], bounds=([-np.inf, 0], np.inf)).x)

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
