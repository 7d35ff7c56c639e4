"""What a pool's posterior leaves for each table, and what it says of them all."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic_core import from_json, to_json
from scipy import special

from binstan import engine
from binstan.arrays import Array
from binstan.inference.run import generator
from binstan.models.curve.frame import Borrowed
from binstan.options import FitOptions
from binstan.pooling.collection import Collection
from binstan.pooling.effects import Effects
from binstan.pooling.gibbs import Gibbs, State
from binstan.pooling.like import Likeness
from binstan.pooling.sites import Sites, chunks
from binstan.pooling.terms import Terms
from binstan.pooling.whole import whole

MOST_OWN = 0.99  # of the posterior's precision, in any direction, is put down to the table itself
OWN_LUMPS_SD = 1.0  # of their log, as in stan/models/pool.stan


class Moments:
    """Of each table's parameters together with the heaps, over the draws."""

    def __init__(self, states: Iterable[State], effects: Effects) -> None:
        sums: dict[str, Any] = {}
        lumps: list[Array] = []
        for state in states:
            theta, heaps = state.theta, state.heaps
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
        self._means = means = {name: np.divide(x, len(lumps), out=x) for name, x in sums.items()}
        self.theta, self.heaps, self.between = means["theta"], means["heaps"], means["between"]
        self.predicted, self.own_lumps = self.theta - means["own"], np.exp(means["own lumps"])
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
    means: Array  # of each table's prior, for its parameters and all the heaps
    roots: Array  # the lower triangles of the Cholesky factors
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
        rng, effects = generator(options.seed, "pool"), Effects(tables, terms)
        states: Iterable[State] = Gibbs(tables, terms, rng)
        problems: list[str] = []
        if sources and options.stan:
            program = engine.compile_sources(sources, options.stan.name)
            states, run = whole(tables, terms, program, options, rng)
            problems = run.problems
        with engine.sharing_processes():
            moments = Moments(states, effects)
            del states
            parts = [_cavities(tables, moments, some) for some in chunks(tables)]
            p_values = np.concatenate([_p_values(tables, moments, some) for some in chunks(tables)])
        means, roots = map(np.concatenate, zip(*parts, strict=True))
        likeness = _likeness(tables, moments)
        return cls(
            tables, means, roots, p_values, likeness, effects.to_frame(options.prob), problems
        )

    def save(self, path: Path) -> None:
        rest = [self.likeness.to_dict(), self.effects.to_dict("list"), self.problems]
        text = to_json(rest, inf_nan_mode="constants", fallback=np.ndarray.tolist)
        np.savez(path, self.means, self.roots, self.p_values, np.frombuffer(text, np.uint8))

    @classmethod
    def loaded(cls, tables: Collection, path: Path) -> Self:
        with np.load(path) as file:
            means, roots, p_values, text = file.values()
        likeness, effects, problems = from_json(text.tobytes())
        rest = Likeness.from_dict(likeness), pd.DataFrame(effects), problems
        return cls(tables, means, roots, p_values, *rest)

    def borrowed(self, position: int, note: str) -> dict[str, Any]:
        """For `Table.borrowed`."""
        tables, mean = self.tables, self.means[position]
        root, scheme = np.zeros((len(mean), len(mean))), tables.scheme[position]
        root[np.tril_indices(len(mean))] = self.roots[position]
        heap_of = tables.heap_of[scheme, : tables.cells[scheme]]
        found: Borrowed = self.likeness.for_cells(mean, root @ root.T, heap_of, note)
        return {"frame": tables.frame.to_dict(), "prior": found.to_dict()}


def _cavities(tables: Collection, moments: Moments, some: slice) -> tuple[Array, Array]:
    """The posterior with the table's own counts taken out again, as in expectation propagation."""
    mean, covariance = moments.of(some)
    sites = Sites.of(tables, moments.theta, moments.heaps, moments.own_lumps, some)
    root = np.linalg.cholesky(covariance)
    slopes = sites.slopes @ root
    own, directions = np.linalg.eigh(slopes.mT @ slopes)
    axes = root @ directions / np.sqrt(1 - own.clip(0, MOST_OWN))[:, None]
    covariance = axes @ axes.mT
    pull = np.vecmat(sites.observed - np.matvec(sites.slopes, mean), sites.slopes)
    lower = np.linalg.cholesky(covariance)[:, *np.tril_indices(mean.shape[1])]
    return mean - np.matvec(covariance, pull), lower.astype(np.float32)


def _p_values(tables: Collection, moments: Moments, some: slice) -> Array:
    """Chi-squared, were the table's own effect and lumps of the usual size."""
    lumps, size = np.full(len(tables.keys), moments.usual_lumps), moments.theta.shape[1]
    sites = Sites.of(tables, moments.theta, moments.heaps, lumps, some)
    slopes = sites.slopes[..., :size]
    miss = sites.observed - sites.slopes[..., size:] @ moments.heaps
    miss -= np.matvec(slopes, moments.predicted[some])
    covariance = slopes @ moments.between @ slopes.mT + np.eye(slopes.shape[1])
    distance = (miss * np.linalg.solve(covariance, miss[..., None])[..., 0]).sum(1)
    return np.asarray(special.chdtrc(tables.cells[tables.scheme[some]] - 1, distance))


def _likeness(tables: Collection, moments: Moments) -> Likeness:
    """A new table is like a random one of these, and differs the more the fewer they are."""
    size, total, squares = len(tables.keys), 0.0, 0.0
    for some in chunks(tables):
        mean, covariance = moments.of(some)
        total, squares = total + mean.sum(0), squares + covariance.sum(0) + mean.T @ mean
    mean = np.divide(total, size)
    covariance = squares / size - np.outer(mean, mean)
    covariance[: len(moments.between), : len(moments.between)] += 2 * moments.between / size
    lumps = moments.common_lumps, moments.usual_lumps, np.hypot(OWN_LUMPS_SD, moments.lumps_sd)
    return Likeness(tables.frame, tables.heaps, mean, covariance, *map(float, lumps))
