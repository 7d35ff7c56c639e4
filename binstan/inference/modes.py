"""The modes of a log density, by Newton's method from several starts at once."""

from typing import NamedTuple, Self

import numpy as np
from scipy import optimize

from binstan.common.arrays import Array
from binstan.engine import Density, Task
from binstan.engine.failures import failure

RANDOM_STARTS, MOST_STEPS = 8, 150
NUDGE = 1e-4  # in posterior sds, of the differences of gradients that give the Hessian
LEAST_CURVATURE = 0.04  # so that no axis grows more than fivefold in a step
STEP_SIZES = np.array([2, 1, 1 / 2, 1 / 6, 1 / 30, 1 / 300])  # and at most one sd, and one unit
MANY = 50  # parameters, past which L-BFGS gets near a mode for less than Newton's Hessians


class Modes(NamedTuple):
    points: Array  # (modes, parameters)
    log_p: Array
    axes: Array  # (modes, parameters, axes): the normal approximation is point + axes @ noise
    converged: Array

    @property
    def log_mass(self) -> Array:
        """By Laplace's method, up to a constant."""
        return np.asarray(self.log_p + np.linalg.slogdet(self.axes.mT @ self.axes)[1] / 2)

    def taken(self, positions: Array) -> Self:
        return type(self)(*(x[positions] for x in self))


def starts_of(task: Task, density: Density, rng: np.random.Generator) -> Array:
    """The task's own, or else as Stan would choose them."""
    if not task.starts:
        points = rng.uniform(-2, 2, (100, len(density.names)))
        return points[np.argsort(np.isinf(density.log_p(points)), kind="stable")[:RANDOM_STARTS]]
    return given_starts(task, density.names)


def given_starts(task: Task, names: list[str]) -> Array:
    """Return the task's own starts, as points whose coordinates have these names."""
    owners = np.array([name.partition(".")[0] for name in names])
    points = np.zeros((max(map(len, task.starts.values())), len(owners)))
    for name, values in task.starts.items():
        points[:, owners == name] = values
    return points


def modes_of(task: Task, density: Density, starts: Array, tolerance: float = 1e-3) -> Modes:
    """The distinct ones, by falling mass. If no search converged, where the best one ended."""
    if len(density.names) > MANY:
        starts = np.array([_near_mode(density, start) for start in starts])
    axes = np.tile(0.1 * np.eye(starts.shape[1]), (len(starts), 1, 1))
    found = climb(density, starts, axes, tolerance)
    if not found.converged.any():
        return found.taken(found.log_p.argmax(0, keepdims=True))
    found = found.taken(np.flatnonzero(found.converged))
    distinct: list[int] = []
    for m in np.argsort(-found.log_mass):
        same = task.relabelled(found.points[[m]])[:, 0] if task.relabelled else found.points[[m]]
        gaps = (np.linalg.solve(found.axes[k], (same - found.points[k]).T) for k in distinct)
        if all(np.linalg.norm(gap, axis=0).min() > 1 for gap in gaps):
            distinct.append(m)
    return found.taken(np.array(distinct))


def climb(density: Density, starts: Array, axes: Array, tolerance: float) -> Modes:
    """Along the axes, until the squared distance to the mode, in sds, is under the tolerance.

    Each step rescales the axes to the curvature, so any units and any counts will do.
    """
    points, axes, log_p = starts.copy(), axes.copy(), density.log_p(starts)
    if np.isinf(log_p).all():
        raise failure(density.program, f"Initialization failed. {density.rejection}")
    converged, active = np.zeros(len(points), bool), np.flatnonzero(np.isfinite(log_p))
    for _ in range(MOST_STEPS):
        slope, bend = _derivatives(density, points[active], axes[active])
        is_usable = np.isfinite(bend).all((1, 2))
        axes[active[~is_usable]] /= 8
        curvature, directions = np.linalg.eigh(bend[is_usable])
        here, stretch = active[is_usable], np.maximum(np.abs(curvature), LEAST_CURVATURE) ** -0.5
        rescaling = directions * stretch[:, None]
        axes[here] = axes[here] @ rescaling
        distance = rescaling.mT @ slope[is_usable, :, None]
        move, squared = (axes[here] @ distance)[..., 0], (distance**2).sum((1, 2))
        is_peak = ((curvature > 0.4) & (curvature < 2.5)).all(1)

        short = (1e8 + squared) ** -0.5, 1 / np.abs(move).max(1, initial=300)
        sizes = np.column_stack([np.tile(STEP_SIZES, (len(here), 1)), *short])
        tried = points[here, None] + sizes[..., None] * move[:, None]
        heights = density.log_p(tried.reshape(-1, points.shape[1])).reshape(tried.shape[:2])
        # So near a mode, rounding hides the gain, and the whole step is right.
        is_near = is_peak & (squared < 1e-3) & np.isfinite(heights[:, 1])
        best = np.arange(len(here)), np.where(is_near, 1, heights.argmax(1))
        moves = is_near | (heights[best] > log_p[here])
        points[here[moves]], log_p[here[moves]] = tried[best][moves], heights[best][moves]
        converged[here] = is_peak & ((squared < tolerance) | (~moves & (squared < 1)))
        is_lost = np.abs(axes).max((1, 2)) > 1e30  # the density is flat
        if not (active := active[~(converged | is_lost)[active]]).size:
            break
    return Modes(points, log_p, axes, converged)


def _derivatives(density: Density, points: Array, axes: Array) -> tuple[Array, Array]:
    """Along the axes: the gradient, and minus the Hessian."""
    near = np.concatenate([points[:, None], points[:, None] + NUDGE * axes.mT], axis=1)
    log_p, gradients = density.gradient(near.reshape(-1, points.shape[1]))
    gradients[np.isinf(log_p)] = np.nan
    slopes = gradients.reshape(near.shape) @ axes
    bend = (slopes[:, :1] - slopes[:, 1:]) / NUDGE
    return slopes[:, 0], (bend + bend.mT) / 2


def _near_mode(density: Density, start: Array) -> Array:
    def loss(point: Array) -> tuple[float, Array]:
        log_p, gradient = density.gradient(point[None])
        return min(-log_p[0], 1e300), -np.nan_to_num(gradient[0])

    return np.asarray(optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x)
