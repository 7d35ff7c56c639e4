"""The prior that a pool gives a table that is not in it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from binstan.common.arrays import Array
from binstan.common.errors import InputError
from binstan.common.options import ModelOptions
from binstan.common.spelling import option
from binstan.models.curve.frame import Borrowed, Frame
from binstan.models.curve.prior import KNOTS
from binstan.pooling.collection import CellScheme, Collection
from binstan.pooling.gaps import TablePrior
from binstan.pooling.sites import Tangent
from binstan.tables import Table

RESOLUTION = 0.5  # the error of log Q' at a knot, by the pool: heaps bend it as a shape would


@dataclass(frozen=True, eq=False)
class Likeness:
    frame: Frame
    constants: dict[str, Any]  # of stan/models/pool.stan
    heaps: list[str]
    mean: Array  # of a curve's parameters, and the heaps
    covariance: Array
    common_lumps: float
    own_lumps: float
    lumps_sd: float  # of the log of the last
    reach: list[float]  # the normal scores between which the tables have edges

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        arrays = {name: np.array(saved[name]) for name in ("mean", "covariance")}
        constants = {name: np.array(x)[()] for name, x in saved["constants"].items()}
        return cls(
            **{**saved, **arrays, "frame": Frame.from_dict(saved["frame"]), "constants": constants}
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"frame": self.frame.to_dict()}

    @np.errstate(all="ignore")
    def lent_to(self, table: Table, options: ModelOptions, source: str) -> Table:
        try:
            names, edges, piles, data, _ = CellScheme.of(table, self.frame, options)
        except InputError as error:
            raise InputError(f"{option('like')}: the table is not like {source}. {error}") from None
        heap_of = np.array([[*self.heaps, name].index(name) for name in names])
        one_table = (
            np.array([data["counts"]]),
            np.zeros(1, int),
            np.array([len(names)]),
            edges[None],
        )
        heaps = heap_of[None], self.heaps, np.ones(len(self.heaps))
        alone = Collection(self.frame, table, [""], *one_table, piles[None], *heaps, self.constants)
        size = self.constants["D"]
        tangent = Tangent.of(alone, self.mean[None, :size], self.mean[size:], slice(None))
        middle, mean, covariance = TablePrior.along(
            tangent, 0, len(names), self.mean, self.covariance, size
        )
        has_heaps, note = bool(heap_of.max() < len(self.heaps)), f"The prior is from {source}."
        root = np.linalg.cholesky(covariance)
        return replace(table, borrowed=self.borrowed(middle, mean, root, has_heaps, note))

    def borrowed(
        self, middle: int, mean: Array, root: Array, has_heaps: bool, note: str
    ) -> dict[str, Any]:
        """For `Table.borrowed`. Where its cells have no heaps, its own lumps stand for them."""
        every = np.hypot(self.own_lumps, self.common_lumps * bool(self.heaps))
        chosen = self.own_lumps if has_heaps else every
        lumps = [float(np.log(chosen)), self.lumps_sd]
        found = Borrowed(
            middle, *self._as_far_as_seen(mean, root), lumps, float(chosen / every) ** 2, note
        )
        return {"frame": self.frame.to_dict(), "prior": found.to_dict()}

    def _as_far_as_seen(self, mean: Array, root: Array) -> tuple[Array, Array]:
        """Many tables would fix every term of the shape, and with them tails that none shows.

        So the pool's shape counts as a measurement between the edges, under the curve's own prior.
        """
        inside = np.minimum(KNOTS - self.reach[0], self.reach[1] - KNOTS)
        shown = (2 * inside + 0.5).clip(0, 1)[:, None] * self.constants["basis"] / RESOLUTION
        unseen, shape = np.zeros(root.shape), slice(2, 2 + shown.shape[1])
        unseen[shape, shape] = np.linalg.inv(shown.T @ shown + np.eye(shown.shape[1]))
        seen = np.eye(len(mean)) - unseen
        return seen @ mean, np.linalg.cholesky(seen @ root @ root.T @ seen + unseen)
