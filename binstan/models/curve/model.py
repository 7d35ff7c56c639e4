"""The curve model on one table."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from binstan import engine
from binstan.arrays import Array, Draws, taken, thinned
from binstan.bins import Bins
from binstan.distributions import Distribution
from binstan.errors import InputError
from binstan.models import kinds
from binstan.models.base import Input, Model, Tuning, partition_of, shares_of
from binstan.models.curve import prior
from binstan.models.curve.cells import Cells
from binstan.models.curve.contradictions import is_missed
from binstan.models.curve.known import Known, as_evidence, split
from binstan.models.curve.support import support_of
from binstan.models.support import too_few_bins, truncation
from binstan.notes import Note
from binstan.options import Method, ModelOptions
from binstan.spelling import option
from binstan.tables import Table
from binstan.tables.figures import Figure
from binstan.text import percent

KEPT = ("kind", "share", "node", "mean_loss", "log_prior")
UNMET = 1e-4  # of a known figure's unit


@dataclass(eq=False)
class CurveModel(Model):
    bins: Bins
    cells: Cells
    kinds: list[str]  # of the prior's components
    options: ModelOptions
    facts: dict[str, Any]  # what the result says of the model; saved with it
    data: dict[str, Any] = dataclasses.field(default_factory=dict)  # for Stan; not saved
    exact: tuple[Figure, ...] = ()  # that the draws must meet; not saved
    name = "curve"

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, table: Table, options: ModelOptions, family: Distribution | None = None) -> Self:
        """`family` is the named one at its estimates, which then supplies the mean curve."""
        kind = options.kind or kinds.kind_in_words(table)
        bins, is_own, low, high = support_of(as_evidence(table), options)
        has_means = table.bin_means is not None
        rows, is_own_row = split(bins, is_own, table)
        cells = Cells.of(rows, is_own_row, low, high, fine=has_means)
        if family is None:
            components = prior.learned(cells, kind, bins.discrete, kinds.could_be_people(table))
        else:
            components = [prior.from_family(cells, str(options.family), family)]
        first, last = cells.held(rows, is_own_row)
        known = Known.of(table, rows, cells, first, last)
        held = rows.taken(np.flatnonzero((rows.counts > 0) & ~is_own_row))
        edges = np.append(held.lower, held.upper)
        facts = {
            "kind": kind,
            "is_determined": bool(len(held)) and held.determines(2),
            "follows_rows": bool(np.isin(edges, cells.bounds).all() and not held.exact.any()),
            "mean": table.mean,
            "mean_se": table.mean_se,
            "given": {x.name: x.value for x in table.known if x.is_exact},
            "figures": [x.name for x in table.known]
            + ["mean"] * (table.mean is not None)
            + ["the means of bins"] * has_means,
            "has_bin_means": has_means,
            "notes": known.notes,
        }
        data = _table_data(cells, first, last, rows.counts) | known.stan_data()
        data |= prior.prior_data(cells, components)
        return cls(bins, cells, [c.name for c in components], options, facts, data, known.exact)

    @property
    def tuning(self) -> Tuning:
        knots = self.cells.knots
        finest = np.diff(knots).min(initial=np.inf) / np.abs(knots).max(initial=1e-300)
        digits = int(np.clip(5 - np.log10(min(finest, 0.1)), 7, 17))
        # The choice of component makes steps in the density, which would defeat adaptation.
        # Seven steps nearly cross a standard normal; the next eight would be thrown away.
        return Tuning(warmup=50, step_size=0.35, max_depth=3, digits=digits, importance_draws=1000)

    @property
    def title(self) -> str:
        around = f" around the {self.options.family}" if self.options.family else ""
        return f"Curve model{around}"

    def described(self, draws: Draws) -> str:
        shares = [f"{name} {percent(x)}" for name, x in self.weights(draws).items() if x >= 0.05]
        kind = self.facts["kind"] if self.cells.low > -np.inf else "signed"
        measured = f" of kind {kind}" if kind else f" over kinds: {', '.join(shares)}"
        values = "counts" if self.bins.discrete else "continuous values"
        limits = truncation(self.options)
        return f"{self.title}{measured * (not self.options.family)}{limits}; {values}"

    def program(self) -> engine.Program:
        return engine.builtin("curve")

    def stan_data(self, method: Method) -> dict[str, Any]:
        if method == "mle" and not self._has_maximum():
            raise InputError(
                "The curve has no maximum-likelihood estimate where a range between or beyond the "
                f"bins is empty. Use {option('method', 'map')}, or name a {option('family')}."
            )
        at_peak = method in ("mle", "map", "laplace")
        return self.data | {"use_prior": int(method != "mle"), "effort": 0, "whole_curve": at_peak}

    def kept(self, output: Draws) -> Draws:
        """A draw that failed to meet the figures gives way to the next that did."""
        draws, size = {name: output[name] for name in KEPT}, len(output["unmet"])
        met = np.flatnonzero(output["unmet"] < UNMET)
        if not size / 2 < len(met) < size:
            return draws
        return taken(draws, met[np.searchsorted(met, np.arange(size)) % len(met)])

    def distribution(self, draws: Draws) -> Distribution:
        signed = self.cells.low < -0.5 * self.bins.discrete
        curve = self.cells.distribution(draws["share"], draws["node"], draws["mean_loss"], signed)
        return curve.rounded() if self.bins.discrete else curve

    def log_probs(self, draws: Draws, bins: Bins) -> Array | None:
        """Where the bins are the cells, as in most tables, the draws hold their shares."""
        order = self.cells.order
        if np.array_equal(self.cells.bounds[order].T, [bins.lower, bins.upper]):
            return np.log(draws["share"][:, order] / draws["share"].sum(1, keepdims=True))
        return super().log_probs(draws, bins)

    def partition(self, draws: Draws) -> Bins | None:
        """Of very many rows, the cells: inside those the curve does not follow the rows."""
        if self.bins.is_partition and not self.facts["follows_rows"]:
            return self.bins.cut_at(self.cells.bounds.ravel()[: 2 * self.cells.size]).counting(
                self.bins
            )
        return partition_of(self.bins)

    def prior_texts(self, use_prior: bool) -> dict[str, str]:
        around = " or ".join(dict.fromkeys(self.kinds))
        return {"log Q'": f"~ Gaussian process around the curve of {around}"}

    def log_prior(self, draws: Draws) -> Array:
        return draws["log_prior"]

    def prior_draws(self, rng: np.random.Generator, size: int) -> Draws:
        nothing = {"counts": 0 * self.data["counts"], "J": 0}
        nothing |= {name: [] for name in self.data if name.startswith("known")}
        data = self.stan_data("importance") | nothing | {"effort": 8}
        return engine.simulate(self.program(), data, draws=size, seed=int(rng.integers(2**31)))

    def undetermined(self, draws: Draws) -> str:
        return "" if self.facts["is_determined"] else too_few_bins()

    def problems(self, output: Draws) -> list[str]:
        unmet, names = float((~(output["unmet"] < UNMET)).mean()), ", ".join(self.facts["figures"])
        if unmet > 0.02:
            return [f"{percent(unmet)} of the draws miss what was given ({names})"]
        values = self.distribution(thinned(output, 200)) if self.exact else None
        missed = ", ".join(str(x) for x in self.exact if values and is_missed(x, values))
        return [f"the draws miss {missed}: the bins and {names} cannot all hold"] * bool(missed)

    def notes(self, draws: Draws) -> list[Note]:
        options, facts, texts = self.options, self.facts, []
        if not (options.family or options.discrete or options.continuous):
            taken, other = (
                ("counts", "continuous") if self.bins.discrete else ("continuous", "discrete")
            )
            texts.append(f"The values were taken as {taken}; {option(other, True)} overrides that.")
        if not (options.family or options.kind) and self.cells.low > -np.inf:
            how = f"The table's words gave the kind {facts['kind']}"
            how = how if facts["kind"] else "The kinds of quantity were weighed by their evidence"
            texts.append(f"{how}; {option('kind')} overrides that.")
        if facts["mean"] is not None:
            error = (
                f", with a standard error of {facts['mean_se']:,.6g}" if facts["mean_se"] else ""
            )
            texts.append(f"The mean was given as {facts['mean']:,.10g}{error}.")
        texts += ["The means inside bins were given."] * facts["has_bin_means"]
        return [Note("model", text) for text in [*texts, *facts["notes"]]]

    def weights(self, draws: Draws) -> dict[str, float]:
        return shares_of(draws["kind"] - 1, self.kinds)

    @property
    def given(self) -> Mapping[str, float]:
        is_exact = self.facts["mean"] is not None and not self.facts["mean_se"]
        given = self.facts.get("given", {}) | ({"mean": self.facts["mean"]} if is_exact else {})
        medians = [given[name] for name in ("median", "q0.5") if name in given]
        return dict.fromkeys(["median", "q0.5"] * len(medians), *medians[:1]) | dict(given)

    @property
    def log_prior_mass(self) -> float:
        return 0.0 if self.facts["follows_rows"] and self.data.get("J") == 0 else math.nan

    def state(self) -> dict[str, Any]:
        bins, cells = dataclasses.asdict(self.bins), self.cells.to_dict()
        return {"bins": bins, "cells": cells, "kinds": self.kinds, "facts": self.facts}

    @classmethod
    def restored(cls, state: dict[str, Any], data: Input, options: ModelOptions) -> Self:
        bins, cells = Bins.from_dict(state["bins"]), Cells.from_dict(state["cells"])
        return cls(bins, cells, state["kinds"], options, state["facts"])

    def _has_maximum(self) -> bool:
        alone = self.data["first"][self.data["first"] == self.data["last"]]
        return len(np.unique(alone)) == len(self.cells.pilot)


def _table_data(cells: Cells, first: Array, last: Array, counts: Array) -> dict[str, Any]:
    """Rows that hold the same cells are one row to Stan, which counts from 1."""
    place, held = np.argsort(cells.order) + 1, counts > 0
    rows, same = np.unique(np.c_[place[first], place[last]][held], axis=0, return_inverse=True)
    middle, curve = int(np.abs(cells.z).argmin()), cells.pilot[: cells.size].sum()
    odds = np.log(cells.pilot[cells.size :] / curve)
    return {
        "K": cells.size,
        "A": len(cells.own),
        "knots": cells.knots,
        "middle": middle + 1,
        "order": cells.order + 1,
        "R": len(rows),
        "first": rows[:, 0],
        "last": rows[:, 1],
        "counts": np.bincount(same.ravel(), counts[held]),
        "pilot": [*np.log(np.diff(cells.z)), cells.z[middle], *odds],
        "G": len(cells.middles),
        "grid": cells.grid,
        "first_segment": cells.first_segment + 1,
    }
