"""A normal approximation of a regression's posterior, for stan/regression/whitening.stan.

It only shapes the coordinates in which Stan works. A poor one costs time, never accuracy. So a
bracketed predictor is taken at its typical values here.
"""

import itertools
from typing import Any

import numpy as np
from scipy import sparse

from binstan.common.arrays import Array
from binstan.common.errors import FitError
from binstan.families import Prior
from binstan.models.regression.linear import Regression

STEP = 1e-3


class Surface:
    """The log posterior in beta: the free scalars but the sds, unconstrained, then the intercepts.

    A pattern's likelihood depends on beta through a few "local" values alone: its linear
    predictors and the family's other free parameters. So few differences give the whole Hessian.
    """

    def __init__(self, model: Regression, use_prior: bool) -> None:
        self.model, self.use_prior = model, use_prior
        self.priors = {n: p for n, p in model.priors.items() if n not in model.factors}
        self.shared = [name for name in self.priors if name in model.slots]
        self.matrix, self.offsets = (
            model.design(model.patterns) if model.latent else model.fitted_design
        )
        self.steps = STEP * np.ones(len(model.predictors) + len(self.shared))
        self.steps[0] *= model.family_parameters[model.predictors[0].parameter].unit
        self.limits = [limit[model.pattern] for limit in model.limits(model.patterns)]

    def start(self) -> Array:
        scalars = [
            p.unconstrain(self.model.defaults[name].start) for name, p in self.priors.items()
        ]
        return np.append(scalars, np.zeros(len(self.model.intercept_factor)))

    def value(self, beta: Array, shrink: sparse.csr_array) -> float:
        total = self._log_lik(self._locals(beta)).sum() + self._log_priors(beta).sum()
        total -= beta @ shrink @ beta / 2
        return float(total) if np.isfinite(total) else -np.inf

    def derivatives(self, beta: Array, by_scores: bool) -> tuple[Array, sparse.csr_array]:
        """The gradient, and a positive stand-in for minus the Hessian; without the shrinkage."""
        local = self._locals(beta)
        slope, bend = self._by_scores(local) if by_scores else self._local_derivatives(local)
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
        eta = eta.reshape(len(self.model.predictors), -1).T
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
        return np.bincount(self.model.pattern, self.model.cells.counts * self._log_probs(local))

    def _log_probs(self, local: Array) -> Array:
        model, cells = self.model, self.model.cells
        formulas = len(model.predictors)
        shared = dict(zip(self.shared, local[0, formulas:], strict=True))
        theta = [
            belief.constrain(shared[name]) if isinstance(belief, Prior) else np.array(belief)
            for name in model.slots
            for belief in [model.settings.get(name, model.constant)]
        ]
        outcome = model.outcome(theta, local.T[:formulas, model.pattern], *self.limits)
        return outcome.log_prob(cells.lower, cells.upper)

    def _by_scores(self, local: Array) -> tuple[Array, Array]:
        """With the scores' outer product for the bend: cheap, and positive far from the peak."""
        changes = [
            self._log_probs(local + x) - self._log_probs(local - x) for x in np.diag(self.steps)
        ]
        scores = np.nan_to_num(np.array(changes).T, posinf=0, neginf=0) / (2 * self.steps)
        weighted = self.model.cells.counts[:, None] * scores
        starts = np.flatnonzero(np.diff(self.model.pattern, prepend=-1))
        products = weighted[:, :, None] * scores[:, None]
        return np.add.reduceat(weighted, starts), np.add.reduceat(products, starts)

    def _local_derivatives(self, local: Array) -> tuple[Array, Array]:
        size = local.shape[1]
        here, axes = self._log_lik(local), np.diag(self.steps)
        up, down = (np.array([self._log_lik(local + sign * x) for x in axes]) for sign in (1, -1))
        bend = np.zeros((len(local), size, size))
        bend[:, range(size), range(size)] = (2 * here - up - down).T
        for i, j in itertools.combinations(range(size), 2):
            both = sum(self._log_lik(local + sign * (axes[i] + axes[j])) for sign in (1, -1))
            bend[:, i, j] = bend[:, j, i] = (2 * here - both - bend[:, i, i] - bend[:, j, j]) / 2
        slope = np.nan_to_num((up - down).T / 2, posinf=0, neginf=0) / self.steps
        return slope, np.nan_to_num(bend, posinf=0, neginf=0) / np.outer(self.steps, self.steps)


class VaryingTerms:
    """The terms that vary by group: where they lie in beta, and a guess at their covariance."""

    def __init__(self, model: Regression, first: int) -> None:
        self.model, self.size = model, first + len(model.intercept_factor)
        names, columns = list(model.factors), model.intercept_columns
        self.places = [first + np.arange(columns[n].start, columns[n].stop) for n in names]
        self.is_free = np.array([name in model.priors for name in names], bool)
        starts = [
            model.defaults[n].start if n in model.priors else model.settings[n] for n in names
        ]
        self.sds, self.correlations = np.array(starts, float), np.eye(len(names))
        self.informed = np.zeros(len(names))  # how many groups' worth the data say of each
        runs = itertools.groupby(columns, lambda name: model.factors[name].columns)
        self.last = [[], *([names.index(name) for name in run] for _, run in runs)][-1]
        self.groups = len(self.places[self.last[0]]) if self.last else 0

    @property
    def precision(self) -> Array:
        return np.asarray(np.linalg.inv(self.correlations) / np.outer(self.sds, self.sds))

    def shrink(self) -> sparse.csr_array:
        """The prior precision of beta that comes from these terms."""
        total, precision = sparse.csr_array((self.size, self.size)), self.precision
        for s, t in (pair for b in self.model.brackets for pair in itertools.product(b, b)):
            entries = np.full(len(self.places[t]), precision[s, t])
            total += sparse.csr_array((entries, (self.places[s], self.places[t])), total.shape)
        return total

    def update(self, beta: Array, variances: Array, last_covariances: Array) -> bool:
        """A step of EM, to the spread of the groups. Says whether little has changed."""
        before = self.sds.copy(), self.correlations.copy()
        for bracket in self.model.brackets:
            places, block = np.array([self.places[t] for t in bracket]), np.ix_(bracket, bracket)
            doubt, groups = np.diag(variances[places].sum(1)), places.shape[1]
            if bracket[0] in self.last:
                positions = [self.last.index(t) for t in bracket]
                doubt = last_covariances.sum(0)[np.ix_(positions, positions)]
            reliability = (1 - variances[places] / self.sds[bracket, None] ** 2).clip(0)
            self.informed[bracket] = (reliability**2).sum(1)
            squares = beta[places] @ beta[places].T + doubt
            roots = np.sqrt(np.diag(squares))
            self.sds[bracket] = np.where(
                self.is_free[bracket], roots / groups**0.5, self.sds[bracket]
            )
            pulled = groups * squares / np.outer(roots, roots) + 3 * np.eye(len(bracket))
            self.correlations[block] = pulled / (groups + 3)
        is_steady = np.allclose(self.sds, before[0], rtol=0.03, atol=0)
        return is_steady and np.allclose(self.correlations, before[1], atol=0.02)

    def hyperparameters(self) -> dict[str, Any]:
        """The origin and scale of the free sds and of the partial correlations, unconstrained."""
        model, root = self.model, np.linalg.cholesky(self.correlations)
        found = [
            (model.priors[name].unconstrain(self.sds[t]), (2 * self.informed[t] + 2) ** -0.5)
            for t, name in enumerate(model.factors)
            if self.is_free[t]
        ]
        for s, t in model.correlations.values():
            partial = root[t, s] / np.sqrt(1 - root[t, :s] @ root[t, :s])
            found.append((np.arctanh(partial), (self.informed[[s, t]].min() + 3) ** -0.5))
        origin, scale = np.reshape(found, (-1, 2)).T
        return {"H": len(found), "hyper_origin": origin, "hyper_scale": scale}


def _blocks(precision: sparse.csr_array, terms: VaryingTerms) -> tuple[Array, Array, Array]:
    """A, then B and D by group, mended so that the precision is positive under any prior."""
    count, groups, prior = len(terms.last), terms.groups, terms.shrink().diagonal()
    size = terms.size - count * groups
    a = precision[:size, :size].toarray()
    b = precision[:size, size:].toarray().reshape(size, count, groups).transpose(2, 0, 1)
    d = np.zeros((groups, count, count))
    for (i, s), (j, t) in itertools.product(enumerate(terms.last), repeat=2):
        d[:, i, j] = precision[terms.places[s], terms.places[t]]
    sds = terms.sds[terms.last]
    values, vectors = np.linalg.eigh(d * np.outer(sds, sds))
    d = (vectors * values.clip(1e-3)[:, None]) @ vectors.swapaxes(1, 2) / np.outer(sds, sds)
    # A group whose own curvature is slight says little of the others, whatever its cross terms.
    b = ((b * sds) @ vectors * (values > 0.05)[:, None]) @ vectors.swapaxes(1, 2) / sds
    explained = _through(b, np.linalg.inv(d))
    scale = np.sqrt(np.abs(np.diag(a)) + prior[:size] + np.diag(explained))
    values, vectors = np.linalg.eigh((a - explained) / np.outer(scale, scale))
    rest = (vectors * np.maximum(np.abs(values), 1e-13)) @ vectors.T * np.outer(scale, scale)
    return (rest + explained + (rest + explained).T) / 2, b, d


def _through(b: Array, inverses: Array) -> Array:
    """The sum over groups of B D^-1 B'."""
    return np.tensordot(b @ inverses, b, ([0, 2], [0, 2]))


def _solved(a: Array, b: Array, inverses: Array, pull: Array) -> Array:
    """Solves [A, B; B', D] x = pull, given the inverse of each group's block of D."""
    by_group = pull[len(a) :].reshape(inverses.shape[1::-1]).T[..., None]
    rest = pull[: len(a)] - (b @ inverses @ by_group).sum((0, 2))
    shared = np.linalg.solve(a - _through(b, inverses), rest)
    return np.append(shared, (inverses @ (by_group - (shared @ b)[..., None])).T)


@np.errstate(all="ignore")
def whitening(model: Regression, use_prior: bool) -> dict[str, Any]:
    """Newton steps on beta, between which the varying terms' covariance follows their groups."""
    surface = Surface(model, use_prior)
    beta, terms = surface.start(), VaryingTerms(model, len(surface.priors))
    if not np.isfinite(surface.value(beta, terms.shrink())):
        raise FitError(
            "The regression's starting values give the data no probability. Check the priors, "
            "any fixed value and any offset, or try another family."
        )
    for _ in range(100):
        origin, shrink = beta, terms.shrink()
        slope, precision = surface.derivatives(beta, by_scores=bool(model.curve))
        a, b, d = _blocks(precision, terms)
        shrunk = a + shrink[: len(a), : len(a)].toarray()
        inverses = np.linalg.inv(d + terms.precision[np.ix_(terms.last, terms.last)])
        pull = slope - shrink @ beta
        move, here = _solved(shrunk, b, inverses, pull), surface.value(beta, shrink)
        sizes = (0.5**halvings for halvings in range(30))
        size = next((s for s in sizes if surface.value(beta + s * move, shrink) > here), 0)
        beta = beta + size * move if size else beta
        variances = np.append(1 / np.diag(shrunk), inverses.diagonal(0, 1, 2).T)
        if terms.update(beta, variances, inverses) and not size * move @ pull > 1e-2:
            break
    if model.curve and model.factors:  # the scores of a small group say little of its bend
        slope, precision = surface.derivatives(origin, by_scores=False)
        a, b, d = _blocks(precision, terms)
    return terms.hyperparameters() | {
        "F": len(surface.priors),
        "M": len(terms.last),
        "G": terms.groups,
        "last_terms": [term + 1 for term in terms.last],
        "origin": origin,
        "slope": slope,
        "A": a,
        "B": b.transpose(2, 1, 0),
        "D": d.transpose(1, 2, 0),
    }
