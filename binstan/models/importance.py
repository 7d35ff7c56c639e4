"""Pareto-smoothed importance sampling around the modes that Stan finds.

Several models are one target, whose first coordinate is the model. So one set of weights gives
the draws, the models' evidence and one diagnostic.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from binstan import engine
from binstan.arrays import Array
from binstan.errors import FitError
from binstan.models.model import SLOTS, Model
from binstan.models.psis import PROPOSALS, Weights
from binstan.models.ridges import along_ridge

DEGREES_OF_FREEDOM = 4  # tails heavier than the normal's keep the weights bounded
PILOT = 200
RIDGE_ESS = 50  # enough to fit a ridge's curve to
LEAST_WEIGHT = 0.03  # a model with less of the evidence is dropped


@dataclass(frozen=True)
class Frame:
    """Coordinates z in which a model's posterior is near a standard normal."""

    model: Model
    origin: Array
    scale: Array

    def unconstrained(self, z: Array) -> Array:
        u = self.origin + z @ self.scale.T
        return self._widened(u, self.origin, 1)

    def matched_to(self, u: Array, weights: Array) -> "Frame":
        """Moved to the mean and covariance of weighted draws, as far as they can be trusted."""
        trust = 1 / (1 + 10 * (weights @ weights))
        origin = self.origin + trust * (weights @ u - self.origin)
        z = np.linalg.solve(self.scale, (self._widened(u, origin, -1) - origin).T)
        covariance = trust * (z * weights) @ z.T + (1 - trust) * np.eye(len(z))
        return Frame(self.model, origin, self.scale @ np.linalg.cholesky(covariance))

    def _widened(self, u: Array, origin: Array, power: int) -> Array:
        """As in stan/models/flexible.stan."""
        if not self.model.flexible:
            return u
        widen = (self.model.blur(u) / self.model.blur(origin[None])) ** power
        is_own = np.arange(len(origin)) < self.model.family_size
        return np.where(is_own, origin + widen * (u - origin), u)


@dataclass(frozen=True)
class Proposals:
    frame: Frame
    u: Array
    log_ratio: Array  # posterior over proposal, whose mean is the evidence
    stan_data: dict[str, Any]  # of the run that made them

    @cached_property
    def log_evidence(self) -> float:
        peak = self.log_ratio.max()
        return (
            float(peak + np.log(np.exp(self.log_ratio - peak).mean())) if peak > -np.inf else peak
        )

    def better_frame(self) -> Frame:
        weights = np.exp(self.log_ratio - self.log_ratio.max())
        return self.frame.matched_to(self.u[weights > 0], weights[weights > 0] / weights.sum())


def evidence_weights(parts: list[Proposals]) -> Array:
    return np.asarray(special.softmax([part.log_evidence for part in parts]))


def find_modes(
    models: list[Model], rng: np.random.Generator, draws: int, timeout: float | None
) -> list[Proposals]:
    """The models that deserve weight, best first, each with draws around its mode."""
    frames = []
    for model in models:
        start, unit = model.start()
        frames.append(Frame(model, start, np.diag(unit) * min(0.3, model.bins.n**-0.5)))
    parts = _propose(frames, [draws] * len(frames), rng, timeout, search=True)
    parts = [
        part
        for part, model in zip(parts, models, strict=True)
        if not (model.must_fit and model.is_contradicted(part.frame.origin))
    ] or parts
    parts.sort(key=lambda part: -part.log_evidence)
    if not np.isfinite(parts[0].log_evidence):
        raise FitError(
            "Stan found no parameter values that give the table any probability. "
            "Check --prior and --fix, or try another --family."
        )
    return [p for p, w in zip(parts, evidence_weights(parts), strict=True) if w >= LEAST_WEIGHT]


def importance_sample(
    models: list[Model], rng: np.random.Generator, draws: int, timeout: float | None
) -> tuple[list[Proposals], Weights]:
    """Draws from each model that deserves weight, and the weights of all, in that order."""
    total = max(draws, PROPOSALS)
    plain = len(models) == 1 and not models[0].flexible
    parts = find_modes(models, rng, total if plain else PILOT, timeout)
    if plain and (weights := _weigh(parts)).reliable:
        return parts, weights
    for size in (total, 3 * total):
        sizes = np.maximum(evidence_weights(parts) * size, 40).round().astype(int)
        frames = [part.better_frame() for part in parts]
        if plain and weights.ess >= RIDGE_ESS:
            bent = _ridge_draws(rng, size, frames[0], parts[0].u, weights.values)
            parts = _evaluate(frames, [bent], timeout, search=False)
        else:
            parts = _propose(frames, list(sizes), rng, timeout, search=False)
        if (weights := _weigh(parts)).reliable:
            break
    return parts, weights


def _weigh(parts: list[Proposals]) -> Weights:
    return Weights.of(np.concatenate([part.log_ratio - np.log(len(part.u)) for part in parts]))


def _student_draws(rng: np.random.Generator, draws: int, size: int) -> tuple[Array, Array]:
    """Multivariate t draws in mirrored pairs, and their log density."""
    df, half = DEGREES_OF_FREEDOM, (draws + 1) // 2
    z = rng.standard_normal((half, size)) / np.sqrt(rng.chisquare(df, (half, 1)) / df)
    z = np.concatenate([z, -z]).round(5)  # short to write, and Stan sees the same numbers
    constant = special.gammaln((df + size) / 2) - special.gammaln(df / 2)
    constant -= size / 2 * np.log(df * np.pi)
    return z, constant - (df + size) / 2 * np.log1p((z**2).sum(1) / df)


def _ridge_draws(
    rng: np.random.Generator, draws: int, frame: Frame, u: Array, weights: Array
) -> tuple[Array, Array]:
    """As `_student_draws`, but bent to follow these weighted draws."""
    noise, log_q = _student_draws(rng, draws, len(frame.origin))
    held = weights > 1e-12
    offsets, log_jacobian = along_ridge(u[held] - frame.origin, weights[held], noise)
    log_jacobian -= np.linalg.slogdet(frame.scale)[1]
    return np.linalg.solve(frame.scale, offsets.T).T, log_q - log_jacobian


def _padded(arrays: list[Array]) -> Array:
    padded = np.zeros((len(arrays), *[SLOTS] * arrays[0].ndim))
    for slot, array in zip(padded, arrays, strict=True):
        slot[tuple(map(slice, array.shape))] = array
    return padded


def _propose(
    frames: list[Frame],
    sizes: list[int],
    rng: np.random.Generator,
    timeout: float | None,
    search: bool,
) -> list[Proposals]:
    draws = [_student_draws(rng, n, len(f.origin)) for f, n in zip(frames, sizes, strict=True)]
    return _evaluate(frames, draws, timeout, search)


def _evaluate(
    frames: list[Frame], draws: list[tuple[Array, Array]], timeout: float | None, search: bool
) -> list[Proposals]:
    each = [frame.model.stan_data() for frame in frames]
    z = np.concatenate([points.ravel() for points, _ in draws])
    data: dict[str, Any] = each[0] | {
        "flexible": int(frames[0].model.flexible),
        "search": int(search),
        "M": len(frames),
        **{name: np.array([one[name] for one in each]) for name in ("family", "priors", "D")},
        "start": _padded([frame.origin for frame in frames]),
        "start_scale": _padded([frame.scale for frame in frames]),
        "unit": _padded([frame.model.start()[1] for frame in frames]),
        "draws": [len(points) for points, _ in draws],
        "Z": len(z),
        "z": z,
    }
    found = engine.evaluate(engine.builtin("importance"), data, timeout=timeout)
    log_densities = np.split(found["lp"], np.cumsum(data["draws"])[:-1])
    parts = []
    for m, ((points, log_q), lp) in enumerate(zip(draws, log_densities, strict=True)):
        model, size = frames[m].model, points.shape[1]
        frame = Frame(model, found["origin"][m, :size], found["scale"][m, :size, :size])
        log_ratio = lp - log_q + np.linalg.slogdet(frame.scale)[1]
        log_ratio -= model.family_size * np.log(model.blur(frame.origin[None])[0, 0])
        log_ratio += np.log(model.prior_odds) - sum(
            prior.log_mass for prior in model.priors.values()
        )
        log_ratio[~np.isfinite(log_ratio)] = -np.inf
        parts.append(Proposals(frame, frame.unconstrained(points), log_ratio, data))
    return parts
