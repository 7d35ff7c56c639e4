"""A normal approximation of a regression's posterior, for stan/functions/whitening.stan.

It only shapes the coordinates in which Stan works. A poor one costs time, never accuracy.
"""

import itertools
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from binstan.arrays import Array
from binstan.errors import FitError
from binstan.families import Prior
from binstan.models.regression.linear import Regression

STEP = 1e-3


class Surface:
    """The log posterior in beta: the free scalars but the sds, unconstrained, then the intercepts.

    A pattern's likelihood depends on beta through a few "local" values alone: its location, its
    spread and the family's other free parameters. So few differences give the whole Hessian.
    """

    def __init__(self, model: Regression, use_prior: bool) -> None:
        self.model, self.use_prior = model, use_prior
        self.priors = {n: p for n, p in model.priors.items() if n not in model.factors}
        self.shared = [name for name in self.priors if name in model.slots]
        self.matrix, self.offsets = model.design()
        self.steps = STEP * np.ones(2 + len(self.shared))
        self.steps[0] *= model.own[model.predictors[0].parameter].unit
        self.active = [0, 1][: len(model.predictors)] + list(range(2, len(self.steps)))

    def start(self) -> Array:
        scalars = [
            p.unconstrain(self.model.defaults[name].start) for name, p in self.priors.items()
        ]
        return np.append(scalars, np.zeros(len(self.model.intercept_factor)))

    def value(self, beta: Array, shrink: Array) -> float:
        total = self._log_lik(self._locals(beta)).sum() + self._log_priors(beta).sum()
        return float(np.nan_to_num(total - shrink @ beta**2 / 2, nan=-np.inf, neginf=-np.inf))

    def derivatives(self, beta: Array) -> tuple[Array, sparse.csr_array]:
        """The gradient, and a positive stand-in for minus the Hessian; without the shrinkage."""
        slope, bend = self._local_derivatives(self._locals(beta))
        chain = self._local_jacobian(beta)
        blocks = [[sparse.diags_array(entry) for entry in row] for row in bend.transpose(1, 2, 0)]
        units = [self.model.defaults[name].unit for name in self.priors]
        step = STEP * np.pad(units, (0, len(beta) - len(units)), constant_values=1)
        down, here, up = (self._log_priors(beta + sign * step) for sign in (-1, 0, 1))
        prior_bend = np.abs(2 * here - up - down) / step**2
        prior_bend[: len(units)] += self._ridge()
        precision = chain.T @ sparse.block_array(blocks) @ chain + sparse.diags_array(prior_bend)
        return chain.T @ slope.T.ravel() + (up - down) / (2 * step), sparse.csr_array(precision)

    def _ridge(self) -> Array:
        """Keeps the precision invertible where neither table nor prior bends the surface."""
        defaults = [self.model.defaults[name].prior for name in self.priors]
        widths = [prior.arguments[1] if prior.kind == "normal" else 3.0 for prior in defaults]
        return 1e-2 / np.square(widths)

    def _natural(self, beta: Array, names: list[str]) -> Array:
        free = {n: p.constrain(u) for (n, p), u in zip(self.priors.items(), beta, strict=False)}
        return np.array([free.get(name, self.model.settings.get(name)) for name in names], float)

    def _locals(self, beta: Array) -> Array:
        coefficients = self._natural(beta, self.model.coefficients)
        eta = self.offsets + self.matrix @ np.append(coefficients, beta[len(self.priors) :])
        eta = eta.reshape(2, -1).T
        return np.hstack([eta, np.tile(beta[: len(self.shared)], (len(eta), 1))])

    def _local_jacobian(self, beta: Array) -> sparse.csr_array:
        names, size = self.model.coefficients, len(self.model.patterns)
        up, down = (self._natural(beta + sign * STEP, names) for sign in (1, -1))
        free = np.array([name in self.priors for name in names], bool)
        rates = np.where([self._is_linear(name) for name in names], 1, (up - down) / (2 * STEP))
        intercepts = np.ones(len(self.model.intercept_factor))
        scaled = self.matrix @ sparse.diags_array(np.append(rates, intercepts))
        eta = sparse.csc_array(scaled)[:, np.append(free, intercepts > 0)]
        shared = sparse.kron(sparse.eye_array(len(self.shared)), np.ones((size, 1)))
        return sparse.csr_array(sparse.block_array([[None, eta], [shared, None]]))

    def _is_linear(self, name: str) -> bool:
        return name in self.priors and self.priors[name].bounds[0] == -np.inf

    def _log_priors(self, beta: Array) -> Array:
        values = np.zeros(len(beta))
        for k, prior in enumerate(self.priors.values() if self.use_prior else ()):
            values[k] = prior.free_log_density(beta[k])
        return values

    def _log_lik(self, local: Array) -> Array:
        """Of each pattern."""
        model, cells = self.model, self.model.cells
        local = local[model.pattern]
        shared = dict(zip(self.shared, local.T[2:], strict=True))
        theta = [
            belief.constrain(shared[name]) if isinstance(belief, Prior) else np.array(belief)
            for name in model.slots
            for belief in [model.settings.get(name, model.constant)]
        ]
        law = model.law(theta, local[:, 0], local[:, 1])
        log_p = model.log_probs(law, cells.lower, cells.upper)
        return np.bincount(model.pattern, cells.counts * log_p)

    def _local_derivatives(self, local: Array) -> tuple[Array, Array]:
        size = local.shape[1]
        slope, bend = np.zeros(local.shape), np.zeros((len(local), size, size))
        here, axes = self._log_lik(local), np.diag(self.steps)
        for i in self.active:
            up, down = self._log_lik(local + axes[i]), self._log_lik(local - axes[i])
            slope[:, i], bend[:, i, i] = (up - down) / 2, 2 * here - up - down
        for i, j in itertools.combinations(self.active, 2):
            both = sum(self._log_lik(local + sign * (axes[i] + axes[j])) for sign in (1, -1))
            bend[:, i, j] = bend[:, j, i] = (2 * here - both - bend[:, i, i] - bend[:, j, j]) / 2
        slope = np.nan_to_num(slope, posinf=0, neginf=0) / self.steps
        return slope, np.nan_to_num(bend, posinf=0, neginf=0) / np.outer(self.steps, self.steps)


def _blocks(precision: sparse.csr_array, shrink: Array, groups: int) -> tuple[Array, Array, Array]:
    """A, B and d, mended so that the precision is positive for every value of the group sds."""
    size = precision.shape[0] - groups
    a, b = precision[:size, :size].toarray(), precision[:size, size:].toarray()
    d = np.maximum(precision.diagonal()[size:], 1e-3 * shrink[size:])
    # A group whose own curvature is slight says little of the others, whatever its cross terms.
    b *= precision.diagonal()[size:] > 0.05 * shrink[size:]
    explained = (b / d) @ b.T
    scale = np.sqrt(np.abs(np.diag(a)) + shrink[:size] + np.diag(explained))
    values, vectors = np.linalg.eigh((a - explained) / np.outer(scale, scale))
    rest = (vectors * np.maximum(np.abs(values), 1e-13)) @ vectors.T * np.outer(scale, scale)
    return (rest + explained + (rest + explained).T) / 2, b, d


@np.errstate(all="ignore")
def whitening(model: Regression, use_prior: bool) -> dict[str, Any]:
    """Newton steps on beta, between which each group sd moves to the spread of its groups."""
    surface = Surface(model, use_prior)
    beta, factor, first = surface.start(), model.intercept_factor, len(surface.priors)
    groups = int((factor == factor[-1]).sum()) if len(factor) else 0
    free = np.array([name in model.priors for name in model.factors], bool)
    sds = np.array(
        [
            model.settings[n] if n not in model.priors else model.defaults[n].start
            for n in model.factors
        ],
        float,
    )
    for _ in range(100):
        shrink = np.append(np.zeros(first), sds[factor] ** -2.0)
        slope, precision = surface.derivatives(beta)
        a, b, d = _blocks(precision, shrink, groups)
        whole = sparse.block_array([[sparse.csr_array(a), b], [b.T, sparse.diags_array(d)]])
        pull = slope - shrink * beta
        move = np.atleast_1d(spsolve(sparse.csc_array(whole + sparse.diags_array(shrink)), pull))
        here = surface.value(beta, shrink)
        if not np.isfinite(here) or not np.isfinite(move).all():
            raise FitError(
                "The regression's starting values give the data no probability. Check the priors, "
                "any fixed value and any offset, or try another family."
            )
        squares = beta[first:] ** 2 + 1 / (whole.diagonal() + shrink)[first:]
        new_sds = np.where(free, np.sqrt(np.bincount(factor, squares) / np.bincount(factor)), sds)
        if move @ pull < 1e-2 and np.allclose(new_sds, sds, rtol=0.05, atol=0):
            break
        sizes = (0.5**halvings for halvings in range(30))
        beta = beta + move * next(
            (s for s in sizes if surface.value(beta + s * move, shrink) > here), 0
        )
        sds = new_sds
    sd_origin = [
        model.priors[n].unconstrain(sd)
        for n, sd in zip(model.factors, sds, strict=True)
        if n in model.priors
    ]
    return {
        "G": groups,
        "origin": beta,
        "slope": slope,
        "A": a,
        "B": b,
        "d": d,
        "sd_origin": sd_origin,
    }
