"""Unadjusted Langevin dynamics, for a program with too many parameters for NUTS.

The BAOAB scheme (Leimkuhler and Matthews, 2013) draws from a normal density exactly, and from a
smooth one with a small bias. It rejects no step, so its steps need not shrink as a program grows.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
from arviz_stats.base import array_stats

from binstan import engine
from binstan.common.arrays import Array, Draws
from binstan.engine import Density, Task
from binstan.engine.failures import failure
from binstan.engine.files import Data
from binstan.inference.blocks import BlockedDensity
from binstan.inference.modes import given_starts
from binstan.inference.run import Run

CHAINS = 2
STEP, FRICTION = 0.35, 0.4  # in units of each parameter's sd, given the others
STRONGEST = 6.0  # of a force in those units, so that a steep wall flings no chain away
# Stretches of the warm-up, in steps. The units are measured again before each. The first is
# repeated while the chain still falls towards the posterior, which heats it.
FALL, MOST_FALLS, FALLING_HEAT, WARMUP = 40, 10, 1.5, (100, 180)
THIN, ROUND = 5, 100  # steps for each draw, and a chain's draws between checks
# The fewest and the most rounds, by the number of parameters: a small program can afford more.
SIZES, FEWEST_ROUNDS, MOST_ROUNDS = (800, 2500), (6, 2), (80, 16)
WORST_RHAT, LEAST_ESS, HOTTEST = 1.05, 100, 1.3
DENSE = 400  # the smallest parameters, up to this many numbers, are also made uncorrelated
JUDGED = 100  # numbers of each variable that must converge
NUDGE, LEAST_CURVATURE = 1e-5, 1.0
NUDGES = 8  # at once, which share the loading of each block's data
FIRST_WEIGHT = 10  # in steps, of the curvature with which a stretch of the warm-up starts
AT_ONCE = 200_000  # numbers of the parameters whose variables are worked out together


def langevin(
    task: Task,
    rng: np.random.Generator,
    run: Run,
    watched: Callable[[Draws], list[Array]],
    blocks: Sequence[Data] = (),
) -> Iterator[Draws]:
    """Yield the draws a few at a time, until they have converged.

    Args:
        task: The program, its data, and a start at which most parameters have an sd near 1.
        rng: The source of all random numbers.
        run: Gets the diagnostics, and any problems, once the last draws are taken.
        watched: Gives the variables that must converge.
        blocks: The data in parts, as `BlockedDensity` takes it. The task's is then an empty part.
    """
    with ThreadPoolExecutor(CHAINS) as threads, ExitStack() as stack:
        chains = []
        for own_rng in rng.spawn(CHAINS):
            density = stack.enter_context(engine.density(task.program, task.data))
            whole = BlockedDensity(density, blocks) if blocks else density
            chains.append(Chain(whole, given_starts(task, whole.names)[0], own_rng))
        list(threads.map(Chain.warm_up, chains))
        size = max(n for n in (1, 2, 5, 10, 25, ROUND) if n == 1 or n * chains[0].size < AT_ONCE)
        fewest, most = (np.interp(chains[0].size, SIZES, x) for x in (FEWEST_ROUNDS, MOST_ROUNDS))
        judged: list[list[Array]] = []
        for rounds in range(1, int(most) + 1):
            for _ in range(ROUND // size):
                found = list(threads.map(Chain.draws, chains, [size] * CHAINS))
                judged.append([_judged(watched(draws)) for draws in found])
                yield from found
            _diagnose(np.concatenate(judged, axis=1), run)
            if (heat := max(chain.heat for chain in chains)) > HOTTEST:
                run.problems.append(f"the steps are too long (a temperature of {heat:.2f}, for 1)")
            if rounds >= fewest and not run.problems:
                break


class Chain:
    def __init__(
        self, density: Density | BlockedDensity, start: Array, rng: np.random.Generator
    ) -> None:
        self._density, self._point, self._rng = density, start, rng
        self.size = len(start)
        self._dense = _smallest_parameters(density.names)
        self._steps = FIRST_WEIGHT
        self._curvature, self._axes = np.ones(self.size), np.eye(len(self._dense))
        self._velocity = rng.standard_normal(self.size)
        self._gradient, self._heats = self._gradients_at(start[None])[0], list[float]()
        if not np.isfinite(self._gradient).all():
            raise failure(density.program, f"Initialization failed. {density.rejection}")

    @property
    def heat(self) -> float:
        """The mean squared velocity of the dense parameters, which exact steps keep at 1."""
        return float(np.mean(self._heats))

    def warm_up(self) -> None:
        for _ in range(MOST_FALLS):
            self._stretch(FALL)
            if self.heat < FALLING_HEAT:
                break
        for steps in WARMUP:
            self._stretch(steps)
        self._heats = []

    def draws(self, size: int) -> Draws:
        points = []
        for _ in range(size):
            for _ in range(THIN):
                self._step(FRICTION)
            points.append(self._point)
        return self._density.variables(np.array(points), int(self._rng.integers(2**31)))

    def _stretch(self, steps: int) -> None:
        self._axes, self._heats = self._curved_axes(), []
        self._curvature[self._dense], self._steps = 1, FIRST_WEIGHT
        for _ in range(steps):
            self._step(friction=1.0)

    def _step(self, friction: float) -> None:
        force = self._along_axes(self._gradient)
        units = self._curvature.clip(LEAST_CURVATURE) ** -0.5
        kicked = self._velocity + STEP * (units * force).clip(-STRONGEST, STRONGEST)
        kept, noise = np.exp(-friction * STEP), self._rng.standard_normal(self.size)
        self._velocity = kept * kicked + np.sqrt(1 - kept**2) * noise
        move = units * STEP * (kicked + self._velocity) / 2
        move[self._dense] = self._axes @ move[self._dense]
        gradient = self._gradients_at((self._point + move)[None])[0]
        if np.isfinite(gradient).all():
            self._learn_curvature(self._along_axes(gradient) - force)
            self._point, self._gradient = self._point + move, gradient
        else:  # it rebounds from where the program has no density
            self._velocity = -self._velocity
        self._heats.append(float(np.mean(self._velocity[self._dense] ** 2)))

    def _along_axes(self, gradient: Array) -> Array:
        force = gradient.copy()
        force[self._dense] = force[self._dense] @ self._axes
        return force

    def _learn_curvature(self, change: Array) -> None:
        """From the change in the force over a step. So where a step is too long, it shrinks.

        The force itself would not do: far from the posterior it is large, and would stop the chain.
        """
        self._steps += 1
        squares = np.minimum((change / STEP) ** 2, 10 * STRONGEST**2 * self._curvature)
        self._curvature += (squares - self._curvature) / self._steps

    def _curved_axes(self) -> Array:
        """Return axes along which the dense parameters have a curvature of 1 at this point."""
        rows = []
        for positions in np.split(self._dense, range(NUDGES, len(self._dense), NUDGES)):
            nudged = np.tile(self._point, (len(positions), 1))
            nudged[range(len(positions)), positions] += NUDGE
            rows.append(self._gradients_at(nudged)[:, self._dense])
        bend = (self._gradient[self._dense] - np.vstack(rows)) / NUDGE
        curvature, directions = np.linalg.eigh(np.nan_to_num(bend + bend.T) / 2)
        return np.asarray(directions / np.sqrt(np.abs(curvature).clip(LEAST_CURVATURE)))

    def _gradients_at(self, points: Array) -> Array:
        log_p, gradients = self._density.gradient(points)
        return np.where(np.isfinite(log_p[:, None]), gradients, np.nan)


def _smallest_parameters(names: list[str]) -> Array:
    """Return their positions. The largest parameter is never among them."""
    owners = [name.partition(".")[0] for name in names]
    ordered, sizes = zip(*Counter(owners).most_common()[:0:-1], strict=True)
    return np.flatnonzero(np.isin(owners, np.array(ordered)[np.cumsum(sizes) <= DENSE]))


def _judged(variables: list[Array]) -> Array:
    """Return a few evenly spaced numbers of each variable, as (draw, number)."""
    flat = [x.reshape(len(x), -1) for x in variables]
    return np.hstack([x[:, :: 1 + x.shape[1] // JUDGED] for x in flat])


def _diagnose(draws: Array, run: Run) -> None:
    """From draws as (chain, draw, number)."""
    draws = np.moveaxis(draws[..., np.ptp(draws, axis=(0, 1)) > 0], 2, 0)
    rhat, ess = float(np.max(array_stats.rhat(draws))), float(np.min(array_stats.ess(draws)))
    run.figures, run.problems = {"rhat": rhat, "ess": ess, "draws": draws[0].size}, []
    if not rhat <= WORST_RHAT:
        run.problems.append(f"R-hat is {rhat:.3f}, over {WORST_RHAT}")
    if not ess >= LEAST_ESS:
        run.problems.append(f"the effective sample size is {ess:.0f}, under {LEAST_ESS}")
