"""The laws of counts. The whole number k occupies the range from k - 1/2 to k + 1/2."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from binstan.common.arrays import Array
from binstan.families.laws import Law, Value

LARGEST = 2.0**52


class CountLaw(Law):
    discrete = True

    @abstractmethod
    def whole_tails(self, k: Array) -> tuple[Array, Array]:
        """`tails` at whole numbers from zero up."""

    @abstractmethod
    def weighted(self) -> tuple[Array, "CountLaw"]:
        """The mean, and the law of X - 1 when each value is weighted by its size."""

    def tails(self, x: Value) -> tuple[Array, Array]:
        k = np.floor(x)
        below, above = self.whole_tails(np.clip(k, 0, LARGEST))
        outside, beyond = (k < 0) | (k > LARGEST), k > 0
        return np.where(outside, beyond, below), np.where(outside, ~beyond, above)

    def quantile(self, below: Value, above: Value) -> Array:
        def reached(k: Array) -> Array:
            at_most, over = self.tails(k)
            return np.where(np.less(below, 0.5), at_most >= below, over <= above) | (k >= LARGEST)

        high = np.ceil(self.weighted()[0] + np.zeros_like(below)).clip(1, LARGEST)
        while not (enough := reached(high)).all():
            high = np.where(enough, high, 2 * high)
        low = np.full_like(high, -1)
        while (high - low > 1).any():
            middle = np.ceil((low + high) / 2)
            enough = reached(middle)
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return high

    def moment(self, k: Value, low: Value, high: Value) -> Array:
        mean, weighted = self.weighted()
        rest = weighted.prob(low - 1, high - 1)
        return mean * (rest if k == 1 else rest + weighted.moment(1, low - 1, high - 1))


@dataclass(frozen=True)
class Poisson(CountLaw):
    rate: Array

    def whole_tails(self, k: Array) -> tuple[Array, Array]:
        return special.pdtr(k, self.rate), special.pdtrc(k, self.rate)

    def log_density(self, x: Value) -> Array:
        return np.asarray(stats.poisson.logpmf(x, self.rate))

    def weighted(self) -> tuple[Array, CountLaw]:
        return self.rate, self


@dataclass(frozen=True)
class NegativeBinomial(CountLaw):
    mu: Array
    phi: Array

    def whole_tails(self, k: Array) -> tuple[Array, Array]:
        total = self.mu + self.phi
        below = special.betainc(self.phi, k + 1, self.phi / total)
        return below, special.betainc(k + 1, self.phi, self.mu / total)

    def log_density(self, x: Value) -> Array:
        return np.asarray(stats.nbinom.logpmf(x, self.phi, self.phi / (self.mu + self.phi)))

    def weighted(self) -> tuple[Array, CountLaw]:
        return self.mu, NegativeBinomial(self.mu * (1 + 1 / self.phi), self.phi + 1)


@dataclass(frozen=True)
class Binomial(CountLaw):
    p: Array
    trials: Array

    def whole_tails(self, k: Array) -> tuple[Array, Array]:
        failures = self.trials - k
        below = np.where(failures > 0, special.betainc(failures, k + 1, 1 - self.p), 1.0)
        return below, np.where(failures > 0, special.betainc(k + 1, failures, self.p), 0.0)

    def log_density(self, x: Value) -> Array:
        return np.asarray(stats.binom.logpmf(x, self.trials, self.p))

    def weighted(self) -> tuple[Array, CountLaw]:
        return self.p * self.trials, Binomial(self.p, np.maximum(self.trials - 1, 0))


@dataclass(frozen=True)
class ZeroInflated(CountLaw):
    base: CountLaw
    zero: Array

    def whole_tails(self, k: Array) -> tuple[Array, Array]:
        below, above = self.base.whole_tails(k)
        return self.zero + (1 - self.zero) * below, (1 - self.zero) * above

    def log_density(self, x: Value) -> Array:
        extra = np.where(np.equal(x, 0), np.log(self.zero), -np.inf)
        return np.asarray(np.logaddexp(extra, np.log1p(-self.zero) + self.base.log_density(x)))

    def weighted(self) -> tuple[Array, CountLaw]:
        mean, weighted = self.base.weighted()
        return (1 - self.zero) * mean, weighted
