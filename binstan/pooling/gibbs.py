"""Draws of pool.stan's posterior by Gibbs sampling, with each likelihood made normal.

NUTS on the whole program takes hours for thousands of tables. With normal likelihoods every effect
has a normal conditional, and the tables' own effects integrate out of the others'. The scaled
inverse Wishart mixes well whether the tables differ much or little (Gelman and others, 2008).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg, special, stats

from binstan.common.arrays import Array
from binstan.pooling.collection import Collection
from binstan.pooling.sites import Tangent, chunks, log_likelihoods, site
from binstan.pooling.terms import Terms

WORK, FEWEST, MOST = 300_000, 200, 1000  # tables times steps; and the limits of the steps
FIRST_STEPS, ROUNDS = 8, 5  # of the warm-up: single steps from afar, and then rounds of steps
UPDATES = 8  # of the tables' lumps, after the warm-up
PAIRS = 1000  # of draws to expand at, over all the tables
REACH = 0.25  # of the intercept's prior sd: how far any of a table's parameters moves at once
OWN_ROUGHNESS = np.arange(-8.0, 9.0, 1.0)  # a grid for the log lumps, less their prior mean
ROUGHNESS = np.linspace(-3, 3, 61)


class State(NamedTuple):
    """One draw. The tables' parameters may be given by their conditional mean and covariance."""

    around: tuple[Array, Array] | None  # theta and the heaps, where the likelihoods were expanded
    theta: Array
    covariance: Array | float
    heaps: Array
    effects: list[Array]  # by batch
    between: Array  # the scale matrix of the tables' own effects
    common_lumps: float
    own_lumps: Array
    usual_lumps: float  # the median of their prior


class EffectBatch:
    """Effects that share a covariance: scale[part] * unscaled * scale[part]' over their weights."""

    def __init__(self, size: int, constants: dict[str, Array], rng: np.random.Generator) -> None:
        self._constants, self._rng, self._part = constants, rng, constants["part"] - 1
        self.effects, self.weights = np.zeros((size, len(self._part))), np.ones(size)
        self.scale, self.unscaled = constants["scale_sd"] / 2, np.eye(len(self._part))

    @property
    def root(self) -> Array:
        return np.asarray(self.scale[self._part, None] * np.linalg.cholesky(self.unscaled))

    def conditional(self, information: Array) -> Array:
        """A root of each effect's covariance, given this information about it."""
        root, weights = self.root, self.weights[:, None, None]
        precision = root.T @ information @ root + weights * np.eye(len(root))
        return np.asarray(root @ np.linalg.inv(np.linalg.cholesky(precision)).mT)

    def rescale(self, added: Array, information: Array, pull: Array) -> None:
        """A regression on what the effects add to the tables, given their pull as they stand."""
        parts = (self._part[:, None] == np.arange(4)) / self.scale
        inner = parts.T @ np.einsum("td,tde,te->de", added, information, added) @ parts
        precision = inner + np.diag(self._constants["scale_sd"] ** -2.0)
        scale = _normal(precision, (added * pull).sum(0) @ parts + inner @ self.scale, self._rng)
        self.effects, self.scale = self.effects * (scale / self.scale)[self._part], scale

    def update_spread(self) -> None:
        tail, degrees = (self._constants[f"{x}_degrees"] for x in ("tail", "wishart"))
        x, size, rng = self.effects / self.scale[self._part], len(self._part), self._rng
        distance = (x @ np.linalg.inv(self.unscaled) * x).sum(1)
        self.weights = rng.gamma((tail + size) / 2, 2 / (tail + distance))
        squares = (x.T * self.weights) @ x + (degrees - size - 1) * np.eye(size)
        unscaled = stats.invwishart.rvs(degrees + len(x), squares, random_state=rng)
        # The scale again, now with the covariance held, which moves it when the effects cannot.
        inverse = np.bincount(self._part, np.linalg.inv(unscaled).diagonal(), 4) / self.scale**2
        rate = (self._constants["scale_sd"] ** -2.0 + (degrees - size - 1) * inverse) / 2
        scale = np.sqrt(rng.gamma((degrees * np.bincount(self._part, None, 4) + 1) / 2, 1 / rate))
        ratio = (self.scale / scale)[self._part]
        self.scale, self.unscaled = scale, unscaled * np.outer(ratio, ratio)


class Gibbs:
    def __init__(self, tables: Collection, terms: Terms, rng: np.random.Generator) -> None:
        self._tables, self._terms, self._rng = tables, terms, rng
        self._constants = constants = tables.constants
        self._batches = [EffectBatch(size, constants, rng) for size in terms.sizes]
        self._size, self._heaps = constants["D"], np.zeros(len(tables.heaps))
        self._intercept, self._roughness = np.zeros(self._size), np.zeros(2)  # less its prior mean
        self._own_lumps = np.full(len(tables.keys), self._lumps(0.0))
        self._is_near = self._is_warm = False
        width = self._size + len(self._heaps)
        # The normal equations. Of the heaps' own rows, only the sum over the tables is needed.
        self._information = np.empty((len(tables.keys), self._size, width))
        self._score = np.empty((len(tables.keys), width))
        self._of_heaps = np.empty((len(self._heaps), len(self._heaps)))

    def __iter__(self) -> Iterator[State]:
        steps = int(np.clip(WORK // len(self._tables.keys), FEWEST, MOST))
        centre, offsets, heaps = self._warm_up(steps // 5 // ROUNDS)
        self._is_warm = True
        for step in range(steps - steps // 5):
            if not step % (steps // UPDATES):
                self._update_lumps(self._expand(centre + offsets, heaps))
            theta, covariance = self._step()
            covariance = covariance @ covariance.mT
            effects, between = [x.effects for x in self._batches], self._batches[-1].root
            common, usual = self._lumps(self._constants["lumps_sd"] * self._roughness)
            rest = effects, between @ between.T, common, self._own_lumps, usual
            yield State((centre, heaps), theta, covariance, self._heaps, *rest)
            del covariance  # a kilobyte a table, which the next step needs

    def _warm_up(self, steps: int) -> tuple[Array, Array, Array]:
        """Where to expand: a centre, draws around it, and the heaps. What all tables share only
        climbs meanwhile, as its draws would wander far along what no table shows."""
        centre, heaps = self._tables.rough_theta(), self._heaps
        offsets, pairs = np.zeros((1, *centre.shape)), int(np.clip(PAIRS // len(centre), 1, 4))
        for size in [1] * FIRST_STEPS + [steps] * ROUNDS:
            self._is_near = size > 1
            likelihoods = self._expand(centre + offsets, heaps)
            if self._is_near:
                self._update_lumps(likelihoods)
            means, draws = zip(
                *((self._step()[0], self._theta()) for _ in range(size)), strict=True
            )
            move = np.mean(means, axis=0) - centre
            reach = np.abs(move / self._constants["intercept_sd"]).max(1) / REACH
            centre = centre + move / reach.clip(1)[:, None]
            heaps = heaps + (self._heaps - heaps).clip(-1, 1)
            offsets = np.array(draws[:: -max(size // pairs, 1)][:pairs]) - np.mean(means, axis=0)
            offsets = np.vstack([offsets, -offsets])
        return centre, offsets, heaps

    def _theta(self) -> Array:
        return np.asarray(self._constants["intercept_mean"] + self._intercept + sum(self._added()))

    def _lumps(self, log_excess: Array | float) -> Array:
        usual = np.exp(self._constants["lumps_mean"] + log_excess)
        return np.asarray(np.hypot(self._constants["least_lumps"], usual))

    def _added(self) -> list[Array]:
        return [self._terms.spread(k, x.effects) for k, x in enumerate(self._batches)]

    def _expand(self, thetas: Array, heaps: Array) -> Array:
        """On average over draws of the tables' own effects: at their means, a curve that is more
        sensitive to them would seem likelier than it is. Gives the likelihoods of their lumps."""
        size, tables, found = self._size, self._tables, []
        self._information[:], self._score[:], self._of_heaps[:] = 0, 0, 0
        origin = np.append(self._constants["intercept_mean"], 0 * heaps)
        drawn = self._with_heaps_beside(self._theta())
        for some in chunks(tables):
            tangents = [Tangent.of(tables, theta, heaps, some) for theta in thetas]
            at = np.mean([tangent.at for tangent in tangents], axis=0)
            for _, shares, slopes, *_ in tangents:
                design, residuals = site(tables.counts[some], shares, slopes, self._own_lumps[some])
                observed = residuals + np.matvec(design, at - origin)
                information = design.mT @ design / len(thetas)
                self._information[some] += information[:, :size]
                self._of_heaps += information[:, size:, size:].sum(0)
                self._score[some] += np.vecmat(observed, design) / len(thetas)
            shares = np.mean([tangent.shares_at(drawn[some]) for tangent in tangents], axis=0)
            found.append(log_likelihoods(tables.counts[some], shares, self._lumps(OWN_ROUGHNESS)))
        return np.asarray(special.softmax(np.vstack(found), 1))

    def _with_heaps_beside(self, theta: Array) -> Array:
        return np.hstack([theta, np.broadcast_to(self._heaps, (len(theta), len(self._heaps)))])

    def _update_lumps(self, likelihood: Array) -> None:
        centres = self._constants["lumps_sd"] * ROUGHNESS
        prior = special.softmax(-((OWN_ROUGHNESS - centres[:, None]) ** 2) / 2, 1)
        log_p = np.log(likelihood @ prior.T).sum(0) - ROUGHNESS**2 / 2
        chosen = self._rng.choice(len(ROUGHNESS), p=special.softmax(log_p))
        self._roughness[1], posterior = ROUGHNESS[chosen], likelihood * prior[chosen]
        self._own_lumps = np.exp(posterior @ np.log(self._lumps(OWN_ROUGHNESS)) / posterior.sum(1))

    def _step(self) -> tuple[Array, Array]:
        """All the effects and their scales. Gives each table's conditional mean and root."""
        size, of_tables, raw = self._size, self._batches[-1], self._information
        root = of_tables.conditional(raw[..., :size])
        # With the tables' own effects integrated out. By chunks, as each array is 2 KB a table.
        information, score, of_heaps = raw.copy(), self._score.copy(), self._of_heaps.copy()
        for some in chunks(self._tables):
            taken = root[some].mT @ raw[some]
            information[some] -= taken[..., :size].mT @ taken
            score[some] -= np.vecmat(np.vecmat(self._score[some, :size], root[some]), taken)
            of_heaps -= np.tensordot(taken[..., size:], taken[..., size:], ((0, 1), (0, 1)))
        for batch in range(1, len(self._batches) - 1) or [0]:
            self._update_shared(batch, information, score, of_heaps)

        def pull(of: Array, towards: Array, theta: Array) -> Array:
            return np.asarray(towards[:, :size] - np.matvec(of, self._with_heaps_beside(theta)))

        for k, shared in enumerate(self._batches[:-1]):
            added = self._added()[:-1]
            rest = pull(information, score, self._intercept + sum(added))
            shared.rescale(added[k], information[..., :size], rest)
        centre = self._intercept + np.sum(self._added()[:-1], axis=0)
        mean = np.vecmat(pull(raw, self._score, centre), root)
        of_tables.effects = np.matvec(root, mean + self._rng.standard_normal(mean.shape))
        of_tables.rescale(
            of_tables.effects, raw[..., :size], pull(raw, self._score, centre + of_tables.effects)
        )
        for each in self._batches:
            each.update_spread()
        return self._constants["intercept_mean"] + centre + np.matvec(root, mean), root

    def _update_shared(self, batch: int, information: Array, score: Array, of_heaps: Array) -> None:
        """The intercept, the covariates' effects, the heaps and one grouping, all together."""
        size, terms, fixed = self._size, self._terms, self._batches[0]
        others = [x for k, x in enumerate(self._added()[:-1]) if k not in (0, batch)]
        score = score - np.vecmat(np.sum(others, axis=0), information) if others else score
        x = np.column_stack([np.ones(len(score)), terms.columns])

        def crossed(weights: Array) -> Array:
            """Weighted sums of the information between theta and each shared coordinate."""
            flat = information.reshape(len(x), -1)
            sums = [(weights * column) @ flat for column in x.T]
            blocks = [y.reshape(-1, *information.shape[1:]) for y in sums]
            return np.concatenate([*(y[..., :size] for y in blocks), blocks[0][..., size:]], axis=2)

        top = np.concatenate(crossed(x.T))
        precision = np.vstack([top, np.hstack([top[:, len(top) :].T, of_heaps])])
        linear = np.append(x.T @ score[:, :size], score[:, size:].sum(0))
        if batch:
            matrix, grouping = terms.groupings[batch - 1].matrix, self._batches[batch]
            by_group = (matrix.power(2) @ information.reshape(len(x), -1)).reshape(
                -1, *information.shape[1:]
            )
            root = grouping.conditional(by_group[..., :size])
            taken, taken_score = (
                root.mT @ crossed(matrix),
                np.vecmat(matrix @ score[:, :size], root),
            )
            flat = taken.reshape(-1, len(linear))
            precision, linear = precision - flat.T @ flat, linear - taken_score.ravel() @ flat
        roots = [
            np.diag(self._constants["intercept_sd"]),
            *(fixed.root / w**0.5 for w in fixed.weights),
        ]
        found = self._draw_shared(linalg.block_diag(*roots), precision, linear)
        effects, self._heaps = found[: len(top)].reshape(-1, size), found[len(top) :]
        self._intercept, fixed.effects = effects[0], effects[1:]
        if batch:
            noise = self._rng.standard_normal(taken_score.shape)
            grouping.effects = np.matvec(root, taken_score - taken @ found + noise)

    def _draw_shared(self, root: Array, precision: Array, linear: Array) -> Array:
        """A Metropolis step for the heaps' roughness with all these integrated out; then a draw."""
        tried = self._roughness[0] + np.array([0, self._rng.normal(0, 0.5) * self._is_near])
        found, log_p = [], -(tried**2) / 2
        for k, lumps in enumerate(self._lumps(self._constants["lumps_sd"] * tried)):
            whole = linalg.block_diag(root, np.diag(lumps / self._tables.usual_share**0.5))
            lower = np.linalg.cholesky(whole.T @ precision @ whole + np.eye(len(whole)))
            mean = linalg.solve_triangular(lower, linear @ whole, lower=True)
            log_p[k] += mean @ mean / 2 - np.log(lower.diagonal()).sum()
            found.append((whole, lower, mean))
        chosen = int(np.log(self._rng.random()) * self._is_warm < log_p[1] - log_p[0])
        self._roughness[0], (whole, lower, mean) = tried[chosen], found[chosen]
        noise = self._rng.standard_normal(len(mean)) * self._is_warm
        return np.asarray(whole @ linalg.solve_triangular(lower.T, mean + noise))


def _normal(precision: Array, linear: Array, rng: np.random.Generator) -> Array:
    noise = np.linalg.cholesky(precision) @ rng.standard_normal(len(linear))
    return np.linalg.solve(precision, linear + noise)
