"""The record of how a fit was run."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from binstan import engine
from binstan.arrays import Array


def generator(seed: int, key: str, purpose: str = "fit") -> np.random.Generator:
    """Random numbers that depend on the seed and the table's key, and on nothing else."""
    digest = hashlib.sha256(f"{purpose}:{key}".encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16])])


@dataclass
class Run:
    method: str  # the one that ran, which for `importance` may be nuts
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

    def of(self, program: engine.Program, data: dict[str, Any], name: str = "data") -> "Run":
        """Note that this program ran on this data."""
        self.cmdstan, self.program = program.cmdstan_version, program.main
        self.sources |= program.sources
        self.data[name] = data
        return self
