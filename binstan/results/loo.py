"""Leave-one-out predictive density, where the unit left out is one individual, or one cluster.

The individuals of a row share one term, so each row is worked out once and weighted by its count.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, special

from binstan.common.arrays import Array, Draws
from binstan.common.errors import InputError
from binstan.inference.psis import WORST_KHAT, Weights
from binstan.models.base import Model
from binstan.tables.survey import Survey

ROWS_AT_ONCE = 500


@dataclass(frozen=True, repr=False)
class Loo:
    counts: Array
    terms: Array
    khat: Array

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, model: Model, draws: Draws, counts: Array) -> "Loo":
        """`counts` are those of the table's rows."""
        rows = np.flatnonzero(counts > 0)
        terms, khat = [], []
        left_out = getattr(model, "left_out", model.log_probs)  # some have it in closed form
        for first in range(0, len(rows), ROWS_AT_ONCE):
            some = rows[first : first + ROWS_AT_ONCE]
            if (pointwise := left_out(draws, model.bins.of_rows(some))) is None:
                raise InputError("Leave-one-out needs the program's `log_p`, `cdf` or `quantiles`.")
            for log_p, count in zip(pointwise.clip(-1e6).T, counts[some], strict=True):
                weights = Weights.of(-min(count, 1) * log_p)
                terms.append(special.logsumexp(log_p, b=weights.values))
                khat.append(weights.khat)
        return cls(counts[rows], np.array(terms), np.array(khat))

    @classmethod
    @np.errstate(all="ignore")
    def of_clusters(cls, model: Model, draws: Draws, counts: Array, survey: Survey) -> "Loo":
        """Whole clusters are left out, since their members predict each other."""
        assert survey.cluster is not None
        parts = counts[survey.row] * survey.share, (survey.cluster, survey.row)
        held, terms, khat = sparse.csr_array(parts), [], []
        for of_row in (held[[k]] for k in range(held.shape[0])):
            log_p = (
                np.asarray(model.log_probs(draws, model.bins.of_rows(of_row.indices))) @ of_row.data
            )
            weights = Weights.of(-log_p.clip(-1e6))
            terms.append(special.logsumexp(log_p, b=weights.values))
            khat.append(weights.khat)
        return cls(np.ones(len(terms)), np.array(terms), np.array(khat))

    @property
    def elpd(self) -> float:
        return float(self.counts @ self.terms)

    @property
    def se(self) -> float:
        return self.standard_error()

    def __repr__(self) -> str:
        return f"elpd_loo: {self.elpd:,.1f} (standard error {self.se:,.1f})"

    @property
    def unreliable(self) -> float:
        """How many individuals or clusters are too influential for importance sampling."""
        return float(self.counts[self.khat > WORST_KHAT].sum())

    def standard_error(self, other: "Loo | None" = None) -> float:
        """Of the total, or of its difference from another's."""
        terms = self.terms - (other.terms if other else 0)
        squares = self.counts @ (terms - np.average(terms, weights=self.counts)) ** 2
        n = self.counts.sum()
        return float(np.sqrt(n * squares / max(n - 1, 1)))


def stacking_weights(loos: list[Loo]) -> Array:
    """The mixture of the models with the best leave-one-out density (Yao and others, 2018)."""
    terms, counts = np.array([loo.terms for loo in loos]), loos[0].counts
    density = np.exp(terms - terms.max(0)).clip(1e-100)
    # Scaled so that the optimiser's tolerance suits both close and distant rivals.
    scale = max(np.median(counts @ -np.log(density).T), 1.0)

    def loss(weights: Array) -> tuple[float, Array]:
        mixed = weights.clip(0) @ density + 1e-300
        return -counts @ np.log(mixed) / scale, -density @ (counts / mixed) / scale

    size = len(loos)
    found = optimize.minimize(
        loss,
        np.full(size, 1 / size),
        jac=True,
        method="SLSQP",
        bounds=[(1e-12, 1)] * size,
        constraints=optimize.LinearConstraint(np.ones(size), 1, 1),
        options={"ftol": 1e-12, "maxiter": 500},
    )
    weights = np.where(found.x > 1e-6, found.x, 0.0)
    return np.asarray(weights / weights.sum())
