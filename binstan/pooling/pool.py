"""What a pool's posterior leaves for each table, and what it says of them all."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic_core import from_json, to_json
from scipy import special

from binstan.common.arrays import Array
from binstan.common.options import FitOptions
from binstan.inference.run import generator
from binstan.models.curve.borrowed import PooledShares
from binstan.models.curve.knots import normal_scores
from binstan.models.custom import Source
from binstan.pooling.collection import Collection
from binstan.pooling.effects import PoolEffects, median_and_spread
from binstan.pooling.sampling import sampled
from binstan.pooling.terms import Terms
from binstan.tables import Table

SHOWN_SIZE = 300  # answers, to which a small table is filled up to show its curve the pool's shape


class ShareMoments:
    """Running sums of `PooledShares.coordinates`, for tables with one number of cells."""

    def __init__(self, scores: Array) -> None:
        self.middle = np.abs(scores.mean(0)).argmin(1)
        _, tables, edges = scores.shape
        self._draws, self._own, self._sums = 0, np.zeros((tables, 2)), np.zeros((tables, edges))
        self._squares = np.zeros((tables, edges, edges))

    def add(self, scores: Array, own: Array) -> None:
        self._own += own.sum(0)
        points = PooledShares.coordinates(scores, self.middle).transpose(1, 2, 0)
        self._draws, self._sums = self._draws + len(scores), self._sums + points.sum(2)
        self._squares += points @ points.mT

    def packed(self) -> Array:
        """Return each table's median, log spread, middle edge, mean, and root's triangle."""
        mean = self._sums / self._draws
        covariance = self._squares / self._draws + 1e-11 * np.eye(mean.shape[1])
        covariance -= mean[..., None] * mean[:, None]
        root = np.linalg.cholesky(covariance)
        triangle = root[:, *np.tril_indices(mean.shape[1])]
        return np.column_stack([self._own / self._draws, self.middle, mean, triangle])


@dataclass(frozen=True, eq=False)
class Pool:
    tables: Collection
    shares: list[Array]  # of each table, as `ShareMoments.packed` gives them
    p_values: Array  # of each table's distance from what the formula expects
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
        """Run the built-in program, or the user's `sources` of `options.stan`."""
        source = Source(sources, options.stan.name) if sources and options.stan else None
        effects = PoolEffects(terms, tables.location, source.added if source else [])
        chunks, run = sampled(tables, terms, options, source)
        blocks, moments = [*tables.by_width()], dict[int, ShareMoments]()
        size, log_p = 0, np.zeros(len(tables.keys))
        for draws in chunks:
            own = np.empty((*draws["theta"].shape[:2], 2))
            for block, (some, cells, edges) in enumerate(blocks):
                scores = normal_scores(draws["share"][:, cells].clip(1e-300))
                moments[block] = moments.get(block) or ShareMoments(scores)
                own[:, some] = median_and_spread(scores, edges, draws["theta"][:, some, 1])
                moments[block].add(scores, own[:, some])
            effects.add(draws, own)
            # Against a normal with the variance of the program's Student t
            log_p += np.log(special.chdtrc(5, draws["distance"] * 6 / 8).clip(1e-99)).sum(0)
            size += len(own)
        shares = {
            table: row
            for (some, *_), block in zip(blocks, moments.values(), strict=True)
            for table, row in zip(some, block.packed().astype(np.float32), strict=True)
        }
        ordered = [shares[table] for table in range(len(shares))]
        p_values = np.exp(log_p / size)
        return cls(tables, ordered, p_values, effects.to_frame(options.prob), run.problems)

    def save(self, path: Path) -> None:
        text = to_json([self.effects.to_dict("list"), self.problems], inf_nan_mode="constants")
        ends = np.cumsum([len(x) for x in self.shares])[:-1]
        np.savez(
            path, np.concatenate(self.shares), ends, self.p_values, np.frombuffer(text, np.uint8)
        )

    @classmethod
    def loaded(cls, tables: Collection, path: Path) -> Self:
        with np.load(path) as file:
            shares, ends, p_values, text = file.values()
        effects, problems = from_json(text.tobytes())
        return cls(tables, np.split(shares, ends), p_values, pd.DataFrame(effects), problems)

    def lent_to(self, table: Table, position: int, seed: int, **marks: Any) -> Table:
        """Return the table at this position with its pooled shares, and these marks."""
        edges = int(np.diff(self.tables.first_cell[position : position + 2]).item()) - 1
        median, log_spread, middle, *numbers = self.shares[position].tolist()
        bulk = self.tables.unit * (median + np.exp(log_spread) * np.array([-1, 1]))
        shares = {
            "bulk": self.tables.link.inverse(self.tables.centre + bulk).tolist(),
            "middle": int(middle),
            "mean": numbers[:edges],
            "root": numbers[edges:],
            "size": min(self.tables.total, SHOWN_SIZE),
            "seed": int(generator(seed, table.name, "pool").integers(2**31)),
        }
        problems = [f"in the pool, {problem}" for problem in self.problems]
        lent = {"frame": self.tables.frame.to_dict(), "shares": shares, "problems": problems}
        return replace(table, borrowed=lent | {"shows_spread": self.tables.shows_spread} | marks)
