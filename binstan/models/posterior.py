"""Draws from one model of a table, or from a weighted average of several."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from binstan.arrays import Array
from binstan.distributions import Draws, parametric
from binstan.errors import InputError
from binstan.families import Bins
from binstan.models.inside import Inside
from binstan.models.known_means import KnownMeans
from binstan.models.model import Model


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws run down the rows, one chain after another."""

    models: list[Model]
    which: Array  # each draw's model
    theta: Array
    chains: int = 1
    shares: Array | None = None  # of the flexible model's bins
    tilts: Array | None = None

    @property
    def flexible(self) -> bool:
        return self.models[0].flexible

    @property
    def bins(self) -> Bins:
        """Those of the model with the widest support."""
        return min((model.bins for model in self.models), key=lambda bins: bins.start - bins.end)

    @property
    def weights(self) -> dict[str, float]:
        return {model.family.name: len(rows) / len(self.which) for model, rows in self.parts}

    @cached_property
    def parts(self) -> list[tuple[Model, Array]]:
        rows = [np.flatnonzero(self.which == m) for m in range(len(self.models))]
        return [(model, some) for model, some in zip(self.models, rows, strict=True) if some.size]

    @cached_property
    def insides(self) -> list[tuple[Array, Inside]]:
        return [(rows, Inside(model, self.theta[rows])) for model, rows in self.parts]

    @cached_property
    @np.errstate(all="ignore")
    def distributions(self) -> Draws:
        if self.shares is not None and self.tilts is not None:
            shares, tilts = self.shares, self.tilts
            parts = [(r, inside.distribution(shares[r], tilts[r])) for r, inside in self.insides]
        else:
            parts = [
                (rows, parametric(model.law(self.theta[rows]), model.bins.start, model.bins.end))
                for model, rows in self.parts
            ]
        return Draws(parts, len(self.which))

    def parameters(self) -> dict[str, Array]:
        """The free parameters by name. In an average, only kappa belongs to every draw."""
        model = self.models[0]
        names = model.priors if len(self.models) == 1 else ["kappa"] * self.flexible
        return {name: self.theta[:, model.slots[name]] for name in names}

    def thinned(self, most: int) -> "Posterior":
        """At most this many draws, evenly spaced."""
        step = -(-len(self.which) // most)
        return self if step == 1 else replace(self._taken(slice(None, None, step)), chains=1)

    @np.errstate(all="ignore")
    def log_probs(self, bins: Bins) -> Array:
        """The log likelihood of one observation in each of these bins: (draws, bins)."""
        if self.shares is not None:
            return np.asarray(np.log(self.shares))
        log_p = np.empty((len(self.which), len(bins)))
        for model, rows in self.parts:
            law, start, end = model.law(self.theta[rows]), model.bins.start, model.bins.end
            lower, upper = bins.lower.clip(start, end), bins.upper.clip(start, end)
            log_mass = law.log_prob(np.array([start]), np.array([end]))
            outside = (lower == upper) & ((bins.lower < lower) | (bins.upper > upper))
            log_p[rows] = np.where(outside, -np.inf, law.log_prob(lower, upper) - log_mass)
        return log_p

    @np.errstate(all="ignore")
    def left_out_log_probs(self, rows: Array) -> Array:
        """For each draw, the log probability of one individual in these rows, given the others."""
        bins = self.bins.of_rows(rows)
        log_p = replace(self, shares=None).log_probs(bins)
        if not self.flexible:
            return log_p
        # With the shares integrated out, which keeps leave-one-out stable in bins of one.
        kappa, one = self.theta[:, -1:], np.minimum(bins.counts, 1)
        log_alpha = np.logaddexp(np.log(kappa) + log_p, np.log(bins.counts - one))
        return np.asarray(log_alpha - np.log(kappa + self.bins.n - one))

    def log_likelihood(self) -> Array:
        """Of the whole table, up to a constant; in the flexible model, shares integrated out."""
        bins = self.bins.of_rows(self.bins.rows[self.bins.counts > 0])
        log_p = replace(self, shares=None).log_probs(bins)
        if not self.flexible:
            return np.asarray(log_p @ bins.counts)
        kappa = self.theta[:, -1]
        terms = special.betaln((kappa[:, None] * np.exp(log_p)).clip(1e-300), bins.counts)
        return np.asarray(special.betaln(kappa, bins.n) - terms.sum(1))

    def log_prior(self) -> Array:
        total = np.zeros(len(self.which))
        for model, rows in self.parts:
            for name, prior in model.priors.items():
                total[rows] += prior.log_density(self.theta[rows, model.slots[name]])
        return total

    def prior(self, rng: np.random.Generator, draws: int) -> "Posterior":
        """Draws from the same models before the table was seen."""
        models = [replace(m, bins=replace(m.bins, counts=0 * m.bins.counts)) for m in self.models]
        which = rng.integers(len(models), size=draws)
        theta = np.array([model.prior_theta(rng, draws) for model in models])
        prior = Posterior(models, which, theta[which, np.arange(draws)])
        return prior.with_insides(rng, None) if self.flexible else prior

    @np.errstate(all="ignore")
    def with_insides(self, rng: np.random.Generator, known: KnownMeans | None) -> "Posterior":
        """The flexible model's remaining draws: shares, and where values lie inside bins."""
        posterior = self._with_finite_means() if known else self
        shares, tilts = np.empty((2, len(self.which), len(self.bins)))
        for rows, inside in posterior.insides:
            drawn = inside.draw(rng)
            shares[rows], tilts[rows] = known.impose(inside, *drawn, rng) if known else drawn[:2]
        complete = replace(posterior, shares=shares, tilts=tilts)
        vars(complete)["insides"] = posterior.insides  # keep the cells already worked out
        return complete

    def _with_finite_means(self) -> "Posterior":
        """A known mean rejects draws with an infinite one: each repeats the draw before it."""
        finite = np.ones(len(self.which), bool)
        for rows, inside in self.insides:
            if inside.has_tail:
                finite[rows] = inside.tail.mean[:, 0] != np.inf
        if finite.all():
            return self
        if finite.mean() < 0.05:
            raise InputError(
                "The table's tail is too heavy for this base to have a mean at all. "
                "Name a lighter one, as in --family lognormal --flexible, or give --truncate-above."
            )
        positions = np.where(finite, np.arange(len(finite)), finite.argmax())
        return self._taken(np.maximum.accumulate(positions))

    def _taken(self, rows: Array | slice) -> "Posterior":
        shares, tilts = (None if a is None else a[rows] for a in (self.shares, self.tilts))
        return Posterior(
            self.models, self.which[rows], self.theta[rows], self.chains, shares, tilts
        )
