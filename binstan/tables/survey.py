"""The design of a survey: what the sampling variance of a weighted total depends on."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from binstan.common.deferred import pd
from binstan.tables.numbers import Floats, Ints

CLASSES = 10  # of the values, whose shares give the mean design effect


@dataclass(frozen=True, eq=False)
class Survey:
    """The respondents of a table, in parts that share a row, a stratum and any cluster.

    Weights are held as shares of their row's count, so they stay right when the counts are scaled.
    """

    row: Ints
    stratum: Ints
    cluster: Ints | None  # None where each respondent was drawn alone.
    share: Floats  # The sum of the part's weights.
    root: Floats  # The root of their sum of squares.
    units: Ints  # Clusters or respondents in each stratum, with those that other tables hold.
    degrees: int  # Of freedom: the table's own units less its strata.

    @classmethod
    def of(
        cls, row: Ints, weights: Floats, stratum: Ints, cluster: Ints | None, units: Ints
    ) -> Self:
        """From arrays with an item for each respondent; `units` has one for each stratum."""
        keys = np.array([stratum, 0 * row if cluster is None else cluster, row])
        order = np.lexsort((weights, *keys[::-1]))
        order = order[weights[order] > 0]
        keys, weights = keys[:, order], weights[order]
        shares = weights / np.bincount(keys[2], weights)[keys[2]]
        starts = np.flatnonzero(np.diff(keys, prepend=-1).any(0))
        strata, stratum = np.unique(keys[0, starts], return_inverse=True)
        if cluster is not None:
            cluster = np.unique(keys[1, starts], return_inverse=True)[1]
        drawn = len(weights) if cluster is None else int(cluster.max()) + 1
        share, squares = np.add.reduceat(shares, starts), np.add.reduceat(shares**2, starts)
        degrees = drawn - len(strata)
        return cls(keys[2, starts], stratum, cluster, share, squares**0.5, units[strata], degrees)

    def variance(self, totals: Floats) -> Floats:
        """The covariance of the column sums of `totals`, which has a row for each of the table's.

        Units count as drawn with replacement. One that is alone in its stratum is compared with
        zero, which overstates the variance of scores.
        """
        parts, stratum = totals[self.row], self.stratum
        by_stratum = _summed(parts * self.share[:, None], stratum)
        if self.cluster is None:
            by_unit = parts * self.root[:, None]
        else:
            by_unit = _summed(parts * self.share[:, None], self.cluster)
            stratum = stratum[np.unique(self.cluster, return_index=True)[1]]
        others = (self.units - 1).clip(1)
        within = (by_unit.T * (self.units / others)[stratum]) @ by_unit
        return np.asarray(within - (by_stratum.T * ((self.units > 1) / others)) @ by_stratum)

    def effective_size(self, counts: Floats, places: Floats) -> float:
        """The size of a simple random sample whose shares are as precise (Rao and Scott, 1981).

        `places` put the table's rows in order of their values. With a count of zero outside a
        group, this is the group's. It is infinite where the design tells nothing.
        """
        shares, rank = counts / counts.sum(), np.unique(places, return_inverse=True)[1]
        held = np.bincount(rank, shares)
        classes = ((held.cumsum() - held / 2) * CLASSES).astype(int)[rank]
        members = classes[:, None] == np.unique(classes[counts > 0])
        p = shares @ members
        spread = float((np.diag(self.variance(shares[:, None] * (members - p))) / p).sum())
        return (len(p) - 1) / spread if spread > 1e-14 else np.inf

    def within(self, rows: Ints) -> Self:
        """The design of these rows alone, which are then numbered from zero."""
        place = pd.Index(rows).get_indexer(pd.Index(self.row))
        kept = place >= 0
        strata, stratum = np.unique(self.stratum[kept], return_inverse=True)
        cluster = None if self.cluster is None else pd.factorize(self.cluster[kept], sort=True)[0]
        parts = self.share[kept], self.root[kept], self.units[strata]
        return type(self)(place[kept], stratum, cluster, *parts, self.degrees)

    def to_dict(self) -> dict[str, Any]:
        return {name: np.asarray(x).tolist() for name, x in dataclasses.asdict(self).items()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        fields: dict[str, Any] = {
            name: np.array(x) if isinstance(x, list) else x for name, x in data.items()
        }
        return cls(**fields)


def _summed(values: Floats, groups: Ints) -> Floats:
    """By group. The parts of a group are neighbours."""
    return np.add.reduceat(values, np.flatnonzero(np.diff(groups, prepend=-1)))
