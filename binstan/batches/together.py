"""A summary's rows that depend on all the tables: ranks, comparisons, and the whole set's."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from binstan.batches.options import SetOptions
from binstan.common.arrays import Array
from binstan.common.periods import years_and_areas
from binstan.results import across
from binstan.results.across import Outline
from binstan.results.estimates import COLUMNS, Estimate

ALL = "(all tables)"
Arrays = Mapping[str, Array]


class Together:
    """`fits` goes through each table's key and arrays, as often as is needed."""

    def __init__(
        self, asked: SetOptions, prob: float, fits: Callable[[], Iterator[tuple[str, Arrays]]]
    ) -> None:
        self._asked, self._prob, self._fits = asked, prob, fits
        self._ranks: dict[str, dict[str, Array]] = {}
        for name in asked.rank:
            drawn = {key: x[f"rank {name}"] for key, x in fits() if f"rank {name}" in x}
            self._ranks[f"{name}_rank"] = {}
            for keys in _rivals([*drawn]):
                ranks = across.ranks(np.reshape([drawn[key] for key in keys], (-1, across.DRAWS)))
                self._ranks[f"{name}_rank"] |= zip(keys, ranks, strict=True)
        others = fits() if asked.versus else ()
        self._versus = {
            key: _outline(x) for key, x in others if key in asked.versus and "size" in x
        }

    def rows_of(self, key: str, arrays: Arrays) -> list[list[Any]]:
        found = {name: ranks[key] for name, ranks in self._ranks.items() if key in ranks}
        for name, other in self._versus.items() if "size" in arrays else ():
            found |= (
                {f"prob_exceeds_{name}": _outline(arrays).exceeds(other)} if name != key else {}
            )
        return [row_of(key, x) for x in self._estimates(found)]

    def estimates_of_all(self) -> list[Estimate]:
        def outlines() -> Iterator[Outline]:
            fits = (x for _, x in self._fits() if "size" in x)
            return (_outline(x, "pooled " if "pooled size" in x else "") for x in fits)

        if not self._asked.is_of_whole_set or not any(outlines()):
            return []
        found = across.decomposition(outlines()) if self._asked.decompose else {}
        found |= {"segregation": across.segregation(outlines)} if self._asked.segregation else {}
        return self._estimates(found)

    def _estimates(self, drawn: dict[str, Array]) -> list[Estimate]:
        return [Estimate.of(name, x[None], self._prob) for name, x in drawn.items()]


def row_of(key: str, estimate: Estimate) -> list[Any]:
    return [key, estimate.quantity, *(getattr(estimate, column) for column in COLUMNS)]


def _rivals(keys: list[str]) -> list[list[str]]:
    """Several areas in several years are ranked within each year."""
    dated, of_year = years_and_areas(keys), defaultdict[str, list[str]](list)
    for key, (year, _) in dated.items():
        of_year[year].append(key)
    return [*of_year.values()] if len({area for _, area in dated.values()}) > 1 else [keys]


def _outline(arrays: Arrays, prefix: str = "") -> Outline:
    size, *rest = (arrays[prefix + name] for name in Outline._fields)
    return Outline(float(size), *rest)
