"""A hierarchical program's density, added up over blocks of its data.

Stan keeps every step of a gradient in memory. With one block at a time, that memory does not grow
with the data.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from binstan.common.arrays import Array, Draws
from binstan.engine import Density
from binstan.engine.files import Data


class BlockedDensity:
    """The blocks must be independent, given the parameters that they share.

    Each block's density holds the prior of those. So it is taken off again for all blocks but one.
    """

    def __init__(self, density: Density, blocks: Sequence[Data]) -> None:
        """`density` has the data of an empty block, and so only the shared parameters."""
        self._density, self._blocks = density, [density.data, *blocks]
        self.program, self.names = density.program, [*density.names]
        shared = {*self.names}
        self._positions = [np.arange(len(shared))]  # of each block's parameters, in a whole point
        for data in blocks:
            density.load(data)
            is_own = np.array([name not in shared for name in density.names])
            own = len(self.names) + is_own.cumsum() - 1
            self._positions.append(np.where(is_own, own, (~is_own).cumsum() - 1))
            self.names += [name for name in density.names if name not in shared]

    @property
    def rejection(self) -> str:
        return self._density.rejection

    def gradient(self, points: Array) -> tuple[Array, Array]:
        """Return the log density and its gradient."""
        log_p, gradient = np.zeros(len(points)), np.zeros(points.shape)
        for block, (data, positions) in enumerate(zip(self._blocks, self._positions, strict=True)):
            self._density.load(data)
            of_block = self._density.gradient(points[:, positions])
            times = 1 if block else 2 - len(self._blocks)
            log_p += times * of_block[0]
            gradient[:, positions] += times * of_block[1]
        return log_p, gradient

    def variables(self, points: Array, seed: int = 0) -> Draws:
        """Return the shared variables, and the blocks' own joined along their first index."""
        found, seeds = [], np.random.default_rng(seed).integers(2**31, size=len(self._blocks))
        for data, positions, own_seed in zip(self._blocks, self._positions, seeds, strict=True):
            self._density.load(data)
            found.append(self._density.variables(points[:, positions], int(own_seed)))
        own = defaultdict[str, list[Array]](list)
        for draws in found[1:]:
            for name in draws.keys() - found[0].keys():
                own[name].append(draws[name])
        return found[0] | {name: np.concatenate(parts, axis=1) for name, parts in own.items()}
