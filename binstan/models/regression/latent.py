"""Bracketed predictors as latent variables, as in stan/regression/latent.stan.

Each pattern of covariates becomes several rows, one for each node of the quadrature over its
bracket. A second bracketed predictor is modelled given the first, and splits each row again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from binstan.common.arrays import Array, log_sums, runs
from binstan.common.errors import InputError
from binstan.models.regression.brackets import Brackets
from binstan.models.regression.design import Design
from binstan.models.regression.pilot import Pilot
from binstan.models.regression.probit import Probit
from binstan.models.regression.separation import separated
from binstan.tables.bins import Bins

MOST_ROWS = 2_000_000
LATENT_ARRAYS = (
    *("span", "spans_before", "open_end"),
    *("latent_mean", "latent_root", "latent_origin", "latent_scale"),
    *("piece", "shifts", "stretches", "group_shift", "rough_shift", "nodes", "place", "log_rule"),
)
NO_LATENT = dict.fromkeys(LATENT_ARRAYS, np.empty(0)) | {"S": 0, "Y": 0, "I": 0, "effects": [0, 0]}


class _Nodes(NamedTuple):
    row: Array  # that each one splits
    values: Array
    scores: Array


class Latent:
    """`rows` holds the covariates at the nodes, and `pattern` says whose each row is."""

    def __init__(
        self,
        brackets: Sequence[Brackets],
        patterns: pd.DataFrame,
        designs: Sequence[Design],
        cells: Bins,
        pattern_of_cell: Array,
        saved: Mapping[str, Any] | None = None,
    ) -> None:
        """`patterns` holds the labels. With a `saved` state, nothing is learned from the cells."""
        columns = _columns(brackets, patterns, designs)
        groups = {f.name: f.codes(patterns) for design in designs for f in design.factors}
        self.n, sizes = cells.n, np.bincount(pattern_of_cell, cells.counts)
        self.basis = np.array(saved["basis"]) if saved else _orthonormal(columns, sizes / self.n)
        others = at_nodes = columns @ self.basis
        self.separated: set[str] = set()  # covariates that vary only in end brackets
        names = np.array(["", *(name for x in designs for name in (*x.names, ""))])  # of `columns`
        for each in brackets:
            is_inner = each.is_inner[each.codes(patterns)]
            self.separated |= {*names[separated(columns, others[:, 1:], sizes, is_inner)]} - {""}
        self.rows, self.pattern = patterns, np.arange(len(patterns))
        self.probits: list[Probit] = []
        self.node = np.empty((len(patterns), 0), int)  # each row's, for each predictor
        for k, each in enumerate(brackets):
            scores = each.mean_scores[each.codes(patterns)]
            if saved:
                pilot = Pilot.from_dict(saved["pilots"][k])
            else:
                codes = {name: x[pattern_of_cell] for name, x in groups.items()}
                pilot = Pilot.of(scores[pattern_of_cell], others[pattern_of_cell], codes, cells)
            offsets = sum((pilot.groups[x][codes] for x, codes in groups.items()), 0 * scores)
            nodes = self._add(each, pilot, at_nodes, offsets[self.pattern] / pilot.sd)
            self.rows = self.rows.iloc[nodes.row].assign(**{each.name: nodes.values})
            self.pattern = self.pattern[nodes.row]
            self.node = np.column_stack([self.node[nodes.row], np.arange(len(nodes.row))])
            others = np.column_stack([others, scores])
            at_nodes = np.column_stack([at_nodes[nodes.row], nodes.scores])
        self.rows, self.counts = self.rows.reset_index(drop=True), np.bincount(self.pattern)
        self._require_room(self.counts[pattern_of_cell].sum())

    @property
    def names(self) -> list[str]:
        """Of its parameters, in Stan's order."""
        return [f"latent[{k + 1}]" for k in range(len(self._order))]

    def state(self) -> dict[str, Any]:
        return {
            "brackets": [asdict(probit.brackets) for probit in self.probits],
            "pilots": [asdict(probit.pilot) for probit in self.probits],
            "basis": self.basis,
        }

    def log_weights(self, draws: Array, rows: Array) -> Array:
        """The log probability of each of these rows' nodes, given its other covariates."""
        stops = np.cumsum([sum(probit.sizes) for probit in self.probits])
        of_probits = np.hsplit(draws[:, np.argsort(self._order)], stops[:-1])
        parts = zip(self.probits, of_probits, self.node[rows].T, strict=True)
        return np.asarray(sum(probit.log_weights(own, nodes) for probit, own, nodes in parts))

    def log_shares(self, draws: Array, patterns: Array) -> tuple[Array, Array, Array]:
        """These patterns' rows, whose each is, and its log share of that pattern in each draw."""
        rows, owner = runs(self.counts, patterns)
        log_weights = self.log_weights(draws, rows)
        return rows, owner, log_weights - log_sums(log_weights, owner)[:, owner]

    def log_probs(self, draws: Array, patterns: Array) -> Array:
        """Of these patterns' brackets, given their other covariates."""
        rows, owner = runs(self.counts, patterns)
        return log_sums(self.log_weights(draws, rows), owner)

    def log_prior(self, draws: Array) -> Array:
        """Up to a constant."""
        mean, root = self.prior
        return np.asarray(-0.5 * (np.linalg.solve(root, (draws - mean).T) ** 2).sum(0))

    @cached_property
    def prior(self) -> tuple[Array, Array]:
        """The mean, and the Cholesky factor of the covariance."""
        means, covariances = zip(*(probit.prior() for probit in self.probits), strict=True)
        covariance = linalg.block_diag(*covariances)[np.ix_(self._order, self._order)]
        return np.concatenate(means)[self._order], np.linalg.cholesky(covariance)

    @property
    def stan_nodes(self) -> Array:
        """Each row's nodes, among those of all the predictors."""
        return self.node + np.cumsum([0, *(len(probit.places) for probit in self.probits[:-1])])

    def stan_input(self) -> dict[str, Any]:
        """The data of stan/regression/latent_data.stan."""
        probits = self.probits
        stops = np.cumsum([0, *(len(probit.brackets.spans) for probit in probits)])
        origin, scale = np.hstack([probit.guess(self.n) for probit in probits])[:, self._order]
        piece = np.concatenate([x.piece + k + 1 for x, k in zip(probits, stops, strict=False)])
        shifts = linalg.block_diag(*(probit.others for probit in probits))
        stretches = linalg.block_diag(*(probit.others[:, 1:] for probit in probits))
        return {
            "S": stops[-1],
            "span": np.concatenate([probit.brackets.spans for probit in probits]),
            "spans_before": linalg.block_diag(*(probit.spans_before for probit in probits)),
            "open_end": np.vstack([probit.open_ends for probit in probits]),
            "effects": [shifts.shape[1], stretches.shape[1]],
            "Y": len(origin),
            "latent_mean": self.prior[0],
            "latent_root": self.prior[1],
            "latent_origin": origin,
            "latent_scale": scale,
            "I": len(piece),
            "piece": piece,
            "shifts": shifts,
            "stretches": stretches,
            "rough_shift": np.concatenate([probit.rough_shift for probit in probits]),
            "group_shift": np.concatenate([probit.group_shift for probit in probits]),
            "nodes": np.concatenate([probit.nodes for probit in probits]),
            "place": np.concatenate([probit.places for probit in probits]),
            "log_rule": np.concatenate([probit.log_rule for probit in probits]),
        }

    @cached_property
    def _order(self) -> Array:
        """Stan has the log slopes of all the predictors first, then all their bends, and so on."""
        kinds = [np.repeat(range(5), probit.sizes) for probit in self.probits]
        return np.argsort(np.concatenate(kinds), kind="stable")

    def _add(self, brackets: Brackets, pilot: Pilot, others: Array, offsets: Array) -> _Nodes:
        """Add one predictor's probit, with an integral for each present row and each piece."""
        rules = [brackets.rule(k, pilot.sd_given_outcome) for k in range(len(brackets.spans))]
        sizes = np.array([len(rule.values) for rule in rules])
        piece, row = runs(brackets.parts, brackets.codes(self.rows))
        self._require_room(sizes[piece].sum())
        node, integral = runs(sizes, piece)
        values, places, weights = (np.concatenate(x)[node] for x in zip(*rules, strict=True))
        integrals = piece, others[row], offsets[row], sizes[piece]
        self.probits.append(Probit(brackets, pilot, *integrals, places, np.log(weights)))
        scores = np.interp(piece[integral] + places, range(len(brackets.scores)), brackets.scores)
        return _Nodes(row[integral], values, scores)

    @staticmethod
    def _require_room(rows: int) -> None:
        if rows > MOST_ROWS:
            raise InputError(
                f"Summing over the predictors' brackets takes {rows:,} terms; the limit is "
                f"{MOST_ROWS:,}. Round the other covariates, or take one bracketed column as "
                "categories."
            )


def _columns(
    brackets: Sequence[Brackets], patterns: pd.DataFrame, designs: Sequence[Design]
) -> Array:
    """All that the formulas know of each pattern but its brackets, after a column of ones."""
    held = patterns.assign(**{each.name: each.upper[-1] for each in brackets})
    return np.column_stack([np.ones(len(held)), *(x for each in designs for x in each.on(held))])


def _orthonormal(columns: Array, weights: Array) -> Array:
    """The combinations of the columns that give a constant, and uncorrelated covariates of sd 1."""
    means = weights @ columns
    sizes = np.abs(columns).max(0).clip(1e-300)
    _, sds, axes = linalg.svd(np.sqrt(weights)[:, None] * (columns - means) / sizes, False)
    basis = (axes[sds > 1e-9] / sds[sds > 1e-9, None] / sizes).T
    basis[0] -= means @ basis
    return np.column_stack([np.eye(len(means))[0], basis])
