"""The continuous laws. Weighting one by x^k leaves it in its class, which gives its moments."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from binstan.common.arrays import Array
from binstan.families.laws import Law, Value

LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


def _log(x: Value) -> Array:
    return np.asarray(np.log(np.maximum(x, 0.0)))


def _minus_log(p: Value, complement: Value) -> Array:
    return -np.where(np.less(p, 0.5), np.log(p), np.log1p(np.negative(complement)))


def _normal_tails(z: Array) -> tuple[Array, Array]:
    small = special.ndtr(-np.abs(z))
    large, is_low = 1 - small, z < 0
    return np.where(is_low, small, large), np.where(is_low, large, small)


def _normal_score(below: Value, above: Value) -> Array:
    return np.asarray(np.sign(np.subtract(above, below)) * special.ndtri(np.minimum(below, above)))


@dataclass(frozen=True)
class Normal(Law):
    mu: Array
    sigma: Array
    signed = True

    def tails(self, x: Value) -> tuple[Array, Array]:
        return _normal_tails((x - self.mu) / self.sigma)

    def log_density(self, x: Value) -> Array:
        return -0.5 * ((x - self.mu) / self.sigma) ** 2 - _log(self.sigma) - LOG_ROOT_TWO_PI

    def quantile(self, below: Value, above: Value) -> Array:
        return self.mu + self.sigma * _normal_score(below, above)

    def moment(self, k: Value, low: Value, high: Value) -> Array:
        def boundary(x: Value) -> Array:
            height = np.exp(self.log_density(x))
            return np.where(height > 0, height * (x + self.mu) ** (k - 1), 0.0)

        whole = self.mu if k == 1 else self.mu**2 + self.sigma**2
        return whole * self.prob(low, high) + self.sigma**2 * (boundary(low) - boundary(high))


class PositiveLaw(Law):
    @abstractmethod
    def weighted(self, k: Value) -> tuple[Array, Law]:
        """The log of E[X^k], and the law whose density is proportional to x^k f(x)."""

    def moment(self, k: Value, low: Value, high: Value) -> Array:
        log_moment, weighted = self.weighted(k)
        part = np.exp(log_moment + np.log(weighted.prob(low, high)))
        return np.where(log_moment == np.inf, np.inf, part)


@dataclass(frozen=True)
class Lognormal(PositiveLaw):
    mu: Array
    sigma: Array

    def tails(self, x: Value) -> tuple[Array, Array]:
        return _normal_tails((_log(x) - self.mu) / self.sigma)

    def log_density(self, x: Value) -> Array:
        return Normal(self.mu, self.sigma).log_density(_log(x)) - _log(x)

    def quantile(self, below: Value, above: Value) -> Array:
        return np.asarray(np.exp(self.mu + self.sigma * _normal_score(below, above)))

    def weighted(self, k: Value) -> tuple[Array, Law]:
        shift = k * self.sigma**2
        return k * (self.mu + shift / 2), Lognormal(self.mu + shift, self.sigma)

    def gini(self) -> Array:
        return np.asarray(special.erf(self.sigma / 2))


@dataclass(frozen=True)
class GeneralizedGamma(PositiveLaw):
    """(X / b)^a is gamma(p): the gamma has a = 1, the Weibull p = 1."""

    a: Value
    b: Array
    p: Value

    def tails(self, x: Value) -> tuple[Array, Array]:
        y, p = np.broadcast_arrays((np.maximum(x, 0.0) / self.b) ** self.a, self.p)
        below = special.gammainc(p, y)
        above = 1 - below
        far = above < 1e-4
        above[far] = special.gammaincc(p[far], y[far])
        return below, above

    def log_density(self, x: Value) -> Array:
        ratio = x / self.b
        kernel = special.xlogy(self.a * self.p - 1, ratio) - ratio**self.a
        return np.asarray(kernel + np.log(self.a / self.b) - special.gammaln(self.p))

    def quantile(self, below: Value, above: Value) -> Array:
        p, below, above, _ = np.broadcast_arrays(self.p, below, above, self.b)
        left, y = below < 0.5, np.empty(p.shape)
        y[left] = special.gammaincinv(p[left], below[left])
        y[~left] = special.gammainccinv(p[~left], above[~left])
        return self.b * y ** (1 / self.a)

    def weighted(self, k: Value) -> tuple[Array, Law]:
        p = self.p + k / self.a
        log_moment = k * np.log(self.b) + special.gammaln(p) - special.gammaln(self.p)
        return log_moment, GeneralizedGamma(self.a, self.b, p)


class Gamma(GeneralizedGamma):
    def gini(self) -> Array:
        return np.asarray(special.beta(self.p + 0.5, 0.5) / np.pi)


class Weibull(GeneralizedGamma):
    def tails(self, x: Value) -> tuple[Array, Array]:
        hazard = np.exp(self.a * (_log(x) - np.log(self.b)))
        return -np.expm1(-hazard), np.exp(-hazard)

    def quantile(self, below: Value, above: Value) -> Array:
        return self.b * _minus_log(above, below) ** (1 / self.a)

    def gini(self) -> Array:
        return np.asarray(1 - 0.5 ** (1 / self.a))


@dataclass(frozen=True)
class GB2(PositiveLaw):
    """(X / b)^a is the odds of a beta(p, q): the Dagum has q = 1, the Singh-Maddala p = 1."""

    a: Value
    b: Array
    p: Value
    q: Value

    def log_odds(self, x: Value) -> Array:
        return np.asarray(self.a * (_log(x) - np.log(self.b)))

    def tails(self, x: Value) -> tuple[Array, Array]:
        z = self.log_odds(x)
        # Work from the nearer end of the beta, where its argument keeps its digits.
        p, q = np.where(z < 0, self.p, self.q), np.where(z < 0, self.q, self.p)
        w = special.expit(-np.abs(z))
        near = special.betainc(p, q, w)
        rest = 1 - near
        far = rest < 1e-4
        rest[far] = special.betaincc(p[far], q[far], w[far])
        return np.where(z < 0, near, rest), np.where(z < 0, rest, near)

    def log_density(self, x: Value) -> Array:
        kernel = special.xlogy(self.a * self.p - 1, x / self.b)
        kernel -= (self.p + self.q) * np.logaddexp(0, self.log_odds(x))
        return np.asarray(kernel + np.log(self.a / self.b) - special.betaln(self.p, self.q))

    def quantile(self, below: Value, above: Value) -> Array:
        left = below < self.tails(self.b)[0]
        p, q = np.where(left, self.p, self.q), np.where(left, self.q, self.p)
        near, rest = np.where(left, below, above), np.where(left, above, below)
        w, far = np.empty(p.shape), rest < 1e-4
        w[~far] = special.betaincinv(p[~far], q[~far], near[~far])
        w[far] = special.betainccinv(p[far], q[far], rest[far])
        return np.asarray(self.b * np.exp(np.where(left, 1, -1) * special.logit(w) / self.a))

    def weighted(self, k: Value) -> tuple[Array, Law]:
        p, q = self.p + k / self.a, self.q - k / self.a
        log_moment = k * np.log(self.b) + special.betaln(p, q) - special.betaln(self.p, self.q)
        finite = np.greater(q, 0)
        return np.where(finite, log_moment, np.inf), GB2(self.a, self.b, p, np.where(finite, q, 1))


def _softplus(z: Array) -> Array:
    """log(1 + e^z), several times faster than np.logaddexp."""
    return np.asarray(np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))))


def _inverse_softplus(y: Array) -> Array:
    return np.asarray(y + np.log(-np.expm1(-y)))


class Dagum(GB2):
    def tails(self, x: Value) -> tuple[Array, Array]:
        log_below = -self.p * _softplus(-self.log_odds(x))
        return np.exp(log_below), -np.expm1(log_below)

    def quantile(self, below: Value, above: Value) -> Array:
        z = -_inverse_softplus(_minus_log(below, above) / self.p)
        return np.asarray(self.b * np.exp(z / self.a))


class SinghMaddala(GB2):
    def tails(self, x: Value) -> tuple[Array, Array]:
        log_above = -self.q * _softplus(self.log_odds(x))
        return -np.expm1(log_above), np.exp(log_above)

    def quantile(self, below: Value, above: Value) -> Array:
        z = _inverse_softplus(_minus_log(above, below) / self.q)
        return np.asarray(self.b * np.exp(z / self.a))


@dataclass(frozen=True)
class Pareto(PositiveLaw):
    shape: Array
    minimum: Array

    def tails(self, x: Value) -> tuple[Array, Array]:
        log_above = -self.shape * np.log(np.maximum(x / self.minimum, 1.0))
        return -np.expm1(log_above), np.exp(log_above)

    def log_density(self, x: Value) -> Array:
        inside = np.log(self.shape / self.minimum) - (self.shape + 1) * _log(x / self.minimum)
        return np.where(x >= self.minimum, inside, -np.inf)

    def quantile(self, below: Value, above: Value) -> Array:
        return np.asarray(self.minimum * np.exp(_minus_log(above, below) / self.shape))

    def weighted(self, k: Value) -> tuple[Array, Law]:
        shape = np.where(self.shape > k, self.shape - k, 1.0)
        log_moment = k * np.log(self.minimum) + np.log(self.shape / shape)
        return np.where(self.shape > k, log_moment, np.inf), Pareto(shape, self.minimum)
