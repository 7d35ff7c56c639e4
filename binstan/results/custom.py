"""The fit of a user's own Stan program."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from binstan.arrays import Array
from binstan.errors import InputError
from binstan.families import Bins
from binstan.models.run import Run
from binstan.options import FitOptions
from binstan.results.checks import CHECK_DRAWS, NO_PARTITION, Check, predicted_counts
from binstan.results.estimates import Estimate
from binstan.results.result import Fitted
from binstan.tables import Table

if TYPE_CHECKING:
    from xarray import DataTree

ROUNDING = 1e-12  # relative; more than a constraint loses to floating point
NO_LOG_P = "The program has no `vector[K] log_p`, so there is no fit check and no log likelihood."


class CustomFit(Fitted):
    """Every variable that the program declares, with a fit check if `log_p` is among them."""

    kind = "custom"

    def __init__(
        self,
        table: Table,
        options: FitOptions,
        bins: Bins,
        parameters: list[str],
        draws: dict[str, Array],  # (chain, draw, ...)
        optimum: dict[str, Array] | None,
        run: Run,
    ) -> None:
        self.table, self.options, self.bins, self.run = table, options, bins, run
        self.parameters, self.draws, self.optimum = parameters, draws, optimum

    @property
    def title(self) -> str:
        return f"Stan program {self.run.program}"

    @property
    def priors(self) -> dict[str, str]:
        return {}

    def estimates(self, prob: float | None = None) -> list[Estimate]:
        found = []
        for name, draws in self.draws.items():
            for index in np.ndindex(draws.shape[2:]) if name != "log_p" else ():
                label = f"{name}[{','.join(str(i + 1) for i in index)}]" if index else name
                optimum = float(np.asarray(self.optimum[name])[index]) if self.optimum else None
                found.append(self._estimate(label, draws[:, :, *index], prob, optimum))
        return found

    @property
    def log_p(self) -> Array | None:
        log_p = self.draws.get("log_p")
        usable = log_p is not None and log_p.shape[2:] == (len(self.bins),)
        return log_p.reshape(-1, len(self.bins)) if log_p is not None and usable else None

    @property
    def has_check(self) -> bool:
        return self.log_p is not None and self.bins.is_partition

    def check(self) -> Check:
        """Observed against expected counts, with predictive bands and a p-value."""
        if not self.has_check:
            raise InputError(NO_LOG_P if self.log_p is None else NO_PARTITION)
        return self._check

    @property
    def misfit(self) -> bool:
        return self.has_check and self._check.misfit

    @cached_property
    def undetermined(self) -> str:
        size = sum(_free_values(self.draws[name]) for name in self.parameters)
        if self.bins.determines(size):
            return ""
        return (
            f"Too few bins hold counts to determine the program's {size} parameters: "
            "this result comes partly from its priors."
        )

    @property
    def remarks(self) -> list[str]:
        if self.has_check:
            return [self._check.sentence("The program")]
        return [NO_LOG_P if self.log_p is None else NO_PARTITION]

    def pointwise(self, rows: Array) -> Array:
        if self.log_p is None:
            raise InputError(NO_LOG_P)
        return self.log_p[:, np.searchsorted(self.bins.rows, rows)]

    def build_idata(self) -> "DataTree":
        from binstan.results import idata

        chains = len(next(iter(self.draws.values())))
        coords = {"bin": idata.unique_labels(self.bins.labels)}
        variables: idata.Variables = {}
        for name, draws in self.draws.items():
            dims = tuple(f"{name}_dim_{axis}" for axis in range(draws.ndim - 2))
            by_bin = name == "log_p" and self.log_p is not None
            variables[name] = (("bin",) if by_bin else dims, draws.reshape(-1, *draws.shape[2:]))
        groups = {"posterior": variables}
        if self.log_p is not None:
            pointwise = idata.log_likelihood(self.bins.counts, self.log_p)
            groups["log_likelihood"] = {"counts": (("bin",), pointwise)}
        if self.has_check:
            probs = np.exp(self._with_rest(1)[1])
            counts = predicted_counts(probs, self.bins.n, self.rng("predict"))
            groups["posterior_predictive"] = {"counts": (("bin",), counts[:, : len(self.bins)])}
        datasets = {name: idata.draws_group(g, chains, coords) for name, g in groups.items()}
        return idata.assemble(datasets | idata.table_groups(self.bins), self.run)

    def _with_rest(self, step: int) -> tuple[Bins, Array]:
        """Whatever probability the program puts outside the table becomes one more, empty, bin."""
        assert self.log_p is not None
        bins, log_p = self.bins, self.log_p[::step]
        rest = 1 - np.exp(log_p).sum(1, keepdims=True)
        if rest.max() < 1e-9:
            return bins, log_p
        # Its row is not -1, as --truncate-above is no remedy for a program of one's own.
        extra = {"lower": np.nan, "upper": np.nan, "counts": 0, "rows": len(self.table.counts)}
        parts: dict[str, Any] = {
            name: np.append(getattr(bins, name), value) for name, value in extra.items()
        }
        bins = replace(bins, labels=(*bins.labels, "ranges not listed"), **parts)
        return bins, np.hstack([log_p, np.log(rest.clip(1e-300))])

    @cached_property
    def _check(self) -> Check:
        assert self.log_p is not None
        bins, log_p = self._with_rest(-(-len(self.log_p) // CHECK_DRAWS))
        return Check.of(bins, log_p, self.options.prob, self.rng("check"))


def _free_values(draws: Array) -> int:
    """A simplex or a symmetric matrix has fewer than its entries: the rank of its draws."""
    flat = draws.reshape(len(draws) * draws.shape[1], -1)
    if flat.shape[1] < 2 or not np.isfinite(flat).all():
        return flat.shape[1]
    relative = (flat - flat.mean(0)) / np.abs(flat).max(0).clip(1e-300)
    return int(np.linalg.matrix_rank(relative, ROUNDING * np.sqrt(flat.size)))
