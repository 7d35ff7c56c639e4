"""The record of how a fit was run."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from binstan import engine
from binstan.common.arrays import Array, Draws


def generator(seed: int, stream: str, purpose: str = "fit") -> np.random.Generator:
    """Random numbers that depend on these three, and on nothing else."""
    digest = hashlib.sha256(f"{purpose}:{stream}".encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16])])


@dataclass
class Run:
    method: str  # the one that ran, which for `importance` may be nuts
    stream: str = ""  # of its random numbers
    problems: list[str] = field(default_factory=list)  # why the result has not converged
    notes: list[str] = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)  # khat, ess, log_evidence and so on
    cmdstan: str = ""
    program: str = ""  # the main one among the sources
    sources: dict[str, str] = field(default_factory=dict)
    data: dict[str, dict[str, Any]] = field(default_factory=dict)  # Stan's input, for each model
    stats: dict[str, Array] = field(default_factory=dict)  # the sampler's, as (chain, draw)

    @property
    def at_optimum(self) -> bool:
        return self.method in ("mle", "map")

    @property
    def chains(self) -> int:
        return len(self.stats.get("lp", [0]))

    def of(self, task: engine.Task) -> "Run":
        """Note which program ran on which data."""
        self.cmdstan, self.program = task.program.cmdstan_version, task.program.main
        self.sources |= task.program.sources
        self.data["data"] = task.data
        return self


class Posterior(NamedTuple):
    draws: Draws
    optimum: Draws | None  # one row, where it is the estimate
    run: Run
