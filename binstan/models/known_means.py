"""Bring the flexible model's draws into line with a published mean, or a mean for each bin.

A published mean comes from the same answers as the table. So it first says where values lie inside
their bins, at the observed shares; then each draw, with its own shares, is given that mean.
Everything moves in proportion to its variance and its effect, as in conditioning a normal.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from binstan.arrays import Array
from binstan.errors import InputError
from binstan.families import Bins
from binstan.models.inside import Inside
from binstan.tables import Table

SLACK = 0.03  # of the table's typical size: room for rounding, and for losses in the bottom bin
MARGIN = 0.02  # of a range: how close to its end a mean is allowed to sit


@dataclass(frozen=True)
class KnownMeans:
    mean: float | None
    se: float
    in_bins: Array  # NaN where unknown
    attainable: float  # the mean, moved inside what the observed shares allow
    notes: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, bins: Bins) -> "KnownMeans | None":
        if table.mean is None and table.bin_means is None:
            return None
        inset = 0.5 * bins.discrete
        lower, upper = bins.lower + inset, bins.upper - inset
        size = max(abs(bins.sketch.center), bins.sketch.spread)
        margin = MARGIN * np.subtract(*bins.closed_bounds[::-1]) * (lower < upper)
        given = np.full(len(bins), np.nan)
        if table.bin_means is not None:
            given = np.where(
                (bins.rows >= 0) & (bins.counts > 0), table.bin_means[bins.rows], given
            )
        notes = []
        shares = bins.counts / bins.n
        for k in np.flatnonzero((given < lower) | (given > upper)):
            excess = max(lower[k] - given[k], given[k] - upper[k])
            has_losses = k == 0 and given[k] < lower[k] and shares[k] * excess <= SLACK * size
            if excess > max(margin[k], SLACK * abs(given[k])) and not has_losses:
                raise InputError(
                    f"--bin-means: the mean of {bins.labels[k]!r} is {given[k]:,.6g}, outside that "
                    "bin. Check the column and its units; it must hold means, not totals."
                )
            notes.append(f"The mean of {bins.labels[k]!r} lies just outside it, and was moved in.")
        in_bins = given.clip(lower + margin, upper - margin)
        if table.mean is None:
            return cls(None, 0.0, in_bins, np.nan, tuple(notes))

        held = shares > 0
        least, most, room = (
            float(shares[held] @ np.where(np.isnan(in_bins), bound, value)[held])
            for bound, value in [(lower, in_bins), (upper, in_bins), (margin, np.zeros(len(bins)))]
        )
        se = table.mean_se or 0.0
        if max(least - table.mean, table.mean - most) > SLACK * size + 3 * se:
            allowed = f"between {least:,.6g} and {most:,.6g}"
            allowed = f"at least {least:,.6g}" if most == np.inf else allowed
            raise InputError(
                f"--mean {table.mean:,.6g} is impossible: by the bins it is {allowed}. "
                "Check its units, and that it belongs to this table."
            )
        if not least - room <= table.mean <= most + room and np.isnan(in_bins[held]).any():
            notes.append("The given mean is just outside what the bins allow; shares gave way.")
        attainable = min(max(table.mean, least + room), most - room)
        return cls(table.mean, se, in_bins, attainable, tuple(notes))

    def impose(
        self, inside: Inside, shares: Array, tilts: Array, sd: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        known = ~np.isnan(self.in_bins)
        if known.any():

            def gaps(shift: Array) -> tuple[Array, Array]:
                means, slopes = inside.bin_means(tilts + shift)
                return np.where(known, means - self.in_bins, 0.0), slopes

            tilts = tilts + _solve(gaps, np.zeros_like(tilts))
        if self.mean is None:
            return shares, tilts

        noise = self.se * rng.standard_normal((len(tilts), 1))
        bins, variance = inside.model.bins, sd**2 * ~known
        observed = np.broadcast_to(bins.counts / bins.n, shares.shape)
        _, tilts = _moved(inside, observed, tilts, 0.0, variance, self.attainable + noise)
        return _moved(inside, shares, tilts, 1 / bins.n, variance, self.mean + noise)


def _moved(
    inside: Inside, shares: Array, tilts: Array, give: float, variance: Array, target: Array
) -> tuple[Array, Array]:
    """Shares and tilts with the target mean. `give` is one over the shares' sample size."""
    means, slopes = inside.bin_means(tilts)
    lean = give * (means - (shares * means).sum(1, keepdims=True))
    lean, tilt = np.split(_unit_rows(np.hstack([lean, variance * shares * slopes])), 2, axis=1)

    def leaned(step: Array) -> Array:
        weights = shares * np.exp(step * lean)
        return np.asarray(weights / weights.sum(1, keepdims=True))

    def gap(step: Array) -> tuple[Array, Array]:
        weights, (means, slopes) = leaned(step), inside.bin_means(tilts + step * tilt)
        mean = (weights * means).sum(1, keepdims=True)
        slope = (weights * ((means - mean) * lean + slopes * tilt)).sum(1, keepdims=True)
        return mean - target, slope

    step = _solve(gap, np.zeros_like(target))
    return leaned(step), tilts + step * tilt


def _unit_rows(values: Array) -> Array:
    return np.asarray(np.nan_to_num(values / np.abs(values).max(1, keepdims=True)))


def _solve(gap_and_slope: Callable[[Array], tuple[Array, Array]], x: Array) -> Array:
    """Newton's method on increasing functions, with bounded steps."""
    for _ in range(60):
        gap, slope = gap_and_slope(x)
        step = np.where(slope > 0, np.nan_to_num(gap / slope), 0.0)
        limit = 1 + np.abs(x) / 4
        moved = (x - step.clip(-limit, limit)).clip(-300, 300)
        if np.abs(moved - x).max() < 1e-4:
            return np.asarray(moved)
        x = moved
    return x
