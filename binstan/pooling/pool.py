"""What a pool's posterior leaves for each table, and what it says of them all."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic_core import from_json, to_json
from scipy import special

from binstan import engine
from binstan.common.arrays import Array
from binstan.common.options import FitOptions
from binstan.inference.run import generator
from binstan.pooling.collection import Collection
from binstan.pooling.effects import PoolEffects
from binstan.pooling.gaps import TablePrior
from binstan.pooling.gibbs import Gibbs, State
from binstan.pooling.like import Likeness
from binstan.pooling.sites import Tangent, chunks, site
from binstan.pooling.terms import Terms
from binstan.pooling.whole import whole

OWN_LUMPS_SD = 1.0  # of their log, as in stan/models/pool.stan


class PoolMoments:
    """Of each table's parameters together with the heaps, over the draws."""

    def __init__(self, states: Iterable[State], effects: PoolEffects) -> None:
        sums: dict[str, Any] = {}
        lumps: list[Array] = []
        around = None

        def add(state: State) -> None:
            nonlocal around
            theta, heaps, around = state.theta, state.heaps, state.around
            for name, x in {
                "theta": theta,
                "heaps": heaps,
                "theta theta": theta[..., None] * theta[:, None] + state.covariance,
                "theta heaps": theta[..., None] * heaps,
                "heaps heaps": np.outer(heaps, heaps),
                "own": state.effects[-1],
                "own lumps": np.log(state.own_lumps),
                "between": state.between,
            }.items():
                sums[name] = np.add(sums[name], x, out=sums[name]) if lumps else x.copy()
            lumps.append(np.log([state.common_lumps, state.usual_lumps]))
            effects.add(state)

        deque(map(add, states), maxlen=0)  # a loop would hold each draw while the next is made
        self._means = means = {name: np.divide(x, len(lumps), out=x) for name, x in sums.items()}
        self.theta, self.heaps, self.between = means["theta"], means["heaps"], means["between"]
        self.around: tuple[Array, Array] = around or (self.theta, self.heaps)
        self.table_effects, self.own_lumps = means["own"], np.exp(means["own lumps"])
        (self.common_lumps, self.usual_lumps), self.lumps_sd = (
            np.exp(np.mean(lumps, 0)),
            np.std(lumps, 0)[1],
        )

    def of(self, some: slice) -> tuple[Array, Array]:
        """The mean and the covariance."""
        theta, cross = self.theta[some], self._means["theta heaps"][some]
        mean = np.hstack([theta, np.tile(self.heaps, (len(theta), 1))])
        heaps = np.tile(self._means["heaps heaps"], (len(theta), 1, 1))
        squares = np.block([[self._means["theta theta"][some], cross], [cross.mT, heaps]])
        return mean, squares - mean[..., None] * mean[:, None]


@dataclass(frozen=True, eq=False)
class Pool:
    tables: Collection
    middles: Array  # of each table's prior; see `Borrowed`
    priors: Array  # its mean, then the lower triangle of its root, padded with zeros
    p_values: Array  # of each table's counts, as the others predict them
    likeness: Likeness
    effects: pd.DataFrame
    problems: list[str]

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls,
        tables: Collection,
        terms: Terms,
        options: FitOptions,
        sources: Mapping[str, str] | None = None,
    ) -> Self:
        """With the `sources` of a user's program, by NUTS."""
        rng, effects = generator(options.seed, "pool"), PoolEffects(tables, terms)
        states: Iterable[State] = Gibbs(tables, terms, rng)
        problems, drawn = list[str](), list[TablePrior]()
        if sources and options.stan:
            program = engine.compile_sources(sources, options.stan.name)
            states, drawn, run = whole(tables, terms, program, options, rng)
            problems = run.problems
        with engine.sharing_processes():
            moments = PoolMoments(states, effects)
            del states
            parts = [_of_tables(tables, moments, drawn[some], some) for some in chunks(tables)]
        middles, priors, p_values, ends = map(np.concatenate, zip(*parts, strict=True))
        rest = _likeness(tables, moments, ends), effects.to_frame(options.prob), problems
        return cls(tables, middles, priors, p_values, *rest)

    def save(self, path: Path) -> None:
        rest = [self.likeness.to_dict(), self.effects.to_dict("list"), self.problems]
        text = to_json(rest, inf_nan_mode="constants", fallback=lambda x: x.tolist())
        np.savez(path, self.middles, self.priors, self.p_values, np.frombuffer(text, np.uint8))

    @classmethod
    def loaded(cls, tables: Collection, path: Path) -> Self:
        with np.load(path) as file:
            middles, priors, p_values, text = file.values()
        likeness, effects, problems = from_json(text.tobytes())
        rest = Likeness.from_dict(likeness), pd.DataFrame(effects), problems
        return cls(tables, middles, priors, p_values, *rest)

    def borrowed(self, position: int, note: str) -> dict[str, Any]:
        """For `Table.borrowed`."""
        tables, stored = self.tables, self.priors[position].astype(float)
        size = tables.constants["D"] + tables.cells[tables.scheme[position]] - 1
        root = np.zeros((size, size))
        root[np.tril_indices(size)] = stored[size : size * (size + 3) // 2]
        return self.likeness.borrowed(int(self.middles[position]), stored[:size], root, True, note)


def _of_tables(
    tables: Collection, moments: PoolMoments, drawn: list[TablePrior], some: slice
) -> tuple[Array, ...]:
    """Some tables' priors as `Pool` keeps them, their p-values, and their outer edges' scores."""
    tangent, (means, covariances) = Tangent.of(tables, *moments.around, some), moments.of(some)
    counts, cells, size = (
        tables.counts[some],
        tables.cells[tables.scheme[some]],
        len(moments.between),
    )
    middles, most = np.zeros(len(cells), int), size + tables.cells.max()
    priors = np.zeros((len(cells), most * (most + 3) // 2), np.float32)
    for t, lumps in enumerate(moments.own_lumps[some]):
        of_table = means[t], covariances[t], size
        normal = drawn[t] if drawn else TablePrior.along(tangent, t, cells[t], *of_table)
        middles[t], mean, covariance = normal.without(counts[t, : cells[t]], lumps)
        packed = np.append(mean, np.linalg.cholesky(covariance)[np.tril_indices(len(mean))])
        priors[t, : len(packed)] = packed
    # Chi-squared, were each table's own effect and lumps of the usual size
    design, miss = site(counts, tangent.shares, tangent.slopes, moments.usual_lumps)
    means[:, :size] -= moments.table_effects[some]
    miss, design = miss - np.matvec(design, means - tangent.at), design[..., :size]
    spread = design @ moments.between @ design.mT + np.eye(design.shape[1])
    distance = (miss * np.linalg.solve(spread, miss[..., None])[..., 0]).sum(1)
    ends = np.column_stack([tangent.scores[:, 1], tangent.scores[range(len(cells)), cells - 1]])
    return middles, priors, special.chdtrc(cells - 1, distance), ends


def _likeness(tables: Collection, moments: PoolMoments, ends: Array) -> Likeness:
    """A new table is like a random one of these, and differs the more the fewer they are."""
    size, total, squares = len(tables.keys), 0.0, 0.0
    for some in chunks(tables):
        mean, covariance = moments.of(some)
        total, squares = total + mean.sum(0), squares + covariance.sum(0) + mean.T @ mean
    mean = np.divide(total, size)
    covariance = squares / size - np.outer(mean, mean)
    covariance[: len(moments.between), : len(moments.between)] += 2 * moments.between / size
    lumps = moments.common_lumps, moments.usual_lumps, np.hypot(OWN_LUMPS_SD, moments.lumps_sd)
    reach = [float(np.quantile(ends[:, 0], 0.1)), float(np.quantile(ends[:, 1], 0.9))]
    shared = tables.frame, tables.constants, tables.heaps
    common, usual, sd = map(float, lumps)
    return Likeness(*shared, mean, covariance, common, usual, sd, reach)
