"""The effects of a pool's formula, and the spread between its groups and tables."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from binstan.common.arrays import Array, Draws
from binstan.pooling.terms import Terms
from binstan.results.estimates import COLUMNS, Estimate

PARTS = ("location", "spread", "shape")
FAR = 50  # in normal scores: past any that a share can have


def median_and_spread(scores: Array, edges: Array, log_slope: Array) -> Array:
    """Return the median and the log of half the central 68%, from the edges' normal scores.

    Beyond the first and last edges, each table's values rise with their scores at `log_slope`.
    """
    slope, wanted = np.exp(log_slope)[..., None], np.array([-1, 0, 1])
    edges = np.broadcast_to(edges, scores.shape)
    edges, scores = (
        np.concatenate([x[..., :1] - FAR * rise, x, x[..., -1:] + FAR * rise], axis=-1)
        for x, rise in [(edges, slope), (scores, np.ones(1))]
    )
    after = (scores[..., None] < wanted).sum(-2)
    z0, z1, x0, x1 = (np.take_along_axis(x, after - k, -1) for x in (scores, edges) for k in (1, 0))
    low, median, high = np.moveaxis(x0 + (x1 - x0) * (wanted - z0) / (z1 - z0).clip(1e-3), -1, 0)
    return np.stack([median, np.log((high - low).clip(1e-6) / 2)], axis=-1)


class PoolEffects:
    """The effects on the tables' own medians and spreads.

    The program's effects are on the scale of its cuts. So each is corrected by the regression, on
    its term, of the differences between the tables' own figures and their `theta`.
    """

    def __init__(self, terms: Terms, location: Callable[[Array], Array], added: list[str]) -> None:
        """`location` puts a median, on the scale of the edges, on that of the reported effects."""
        self._terms, self._location, self._added = terms, location, added
        self._units = np.array([np.ptp(location(np.array([-0.05, 0.05]))) / 0.1, 1, 1, 1])
        self._draws = defaultdict[tuple[str, ...], list[Array]](list)  # as (draw, term, part)

    def add(self, draws: Draws, own: Array) -> None:
        """`own` has each table's median and spread, as (draw, table, 2)."""
        terms, none = self._terms, np.empty((len(own), 0, 5))
        theta = draws["theta"][..., :4] * self._units
        rest = np.dstack([self._location(own[..., 0]), own[..., 1], theta[..., 2:]])
        gap = rest - theta - (rest - theta).mean(1, keepdims=True)
        correction = terms.columns.T @ gap / len(terms.columns)
        slopes = draws.get("coefficients", none)[..., :4] * self._units + correction
        gap, rest = gap - terms.columns @ correction, rest - terms.columns @ slopes
        self._keep(terms.names, (terms.to_given @ slopes)[..., :2])
        ends, found = np.cumsum([len(x.levels) for x in terms.groupings], dtype=int), {}
        of_groups = np.split(draws.get("effects", none)[..., :4] * self._units, ends, axis=1)
        for (name, _, matrix, unit), effects in zip(terms.groupings, of_groups, strict=False):
            correction = _times(matrix.T, gap) / matrix.power(2).sum(0).clip(1e-9)[:, None]
            gap = gap - _times(matrix, correction)
            rest = rest - _times(matrix, effects + correction)
            found[name] = (effects + correction) / unit
            if np.ptp(matrix.data) == 0:  # no table tells their mean from the intercept
                found[name] -= found[name].mean(1, keepdims=True)
        for name, effects in [*found.items(), ("tables", rest)]:
            sds = effects.std(1, ddof=min(effects.shape[1] - 1, 1), keepdims=True)
            self._keep([f"sd({name})"], np.dstack([sds[..., :2], np.hypot(*sds[..., 2:].T).T]))
        for name, levels, *_ in terms.groupings:
            self._keep([f"{name}[{level}]" for level in levels], found[name][..., :2])
        for name in (name for name in self._added if name in draws):
            places = [[k + 1 for k in at] for at in np.ndindex(draws[name].shape[1:])]
            names = [f"{name}{at}".replace("[]", "") for at in places]
            self._keep(names, draws[name].reshape(len(own), -1, 1))

    def to_frame(self, prob: float) -> pd.DataFrame:
        rows = [
            [name, part, *(getattr(found, column) for column in COLUMNS[:4])]
            for names, chunks in self._draws.items()
            for name, parts in zip(names, np.concatenate(chunks).transpose(1, 2, 0), strict=True)
            for part, draws in zip(PARTS if len(parts) > 1 else [""], parts, strict=False)
            for found in [Estimate.of(name, draws.astype(float), prob)]
        ]
        return pd.DataFrame(rows, columns=["term", "of", *COLUMNS[:4]])

    def _keep(self, names: list[str], draws: Array) -> None:
        self._draws[tuple(names)].append(draws.astype(np.float32))


def _times(matrix: Array, draws: Array) -> Array:
    return np.array([matrix @ draw for draw in draws])
