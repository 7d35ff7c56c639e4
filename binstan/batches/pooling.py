"""The stage of a batch that pools its tables, before each is fitted."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import joblib
import numpy as np
import pandas as pd

from binstan.api.lending import evenly
from binstan.batches.workers import Workers
from binstan.common.errors import EmptyTableError, InputError, NoCountsError, SetupError
from binstan.common.options import FitOptions
from binstan.common.spelling import option
from binstan.engine import progress
from binstan.pooling.collection import Collection
from binstan.pooling.pool import Pool
from binstan.pooling.terms import Terms
from binstan.pooling.usual import blank, require_own_counts
from binstan.reading.assembly.named import Named, NamedTables
from binstan.reading.problems import shorten
from binstan.tables import Table

SURPRISE = 0.001  # a p-value under this names a table as badly predicted
LARGE = 1000  # answers, from which such a table needs no others, and may need its own reading


class Pooled(Mapping[str, Table]):
    """The tables, each with the prior that the others give it."""

    def __init__(
        self,
        tables: NamedTables,
        covariates: pd.DataFrame,
        formula: str,
        options: FitOptions,
        sources: dict[str, str] | None,
        workers: Workers,
        kept: Path,
    ) -> None:
        """`kept` is a folder for the result, from which a later run resumes."""
        self._tables, self._keys, self._formula = tables, sorted([*tables, *tables.empty]), formula
        self._absent, self._seed = dict[str, str](), options.seed
        self._is_edited = bool(sources)
        size = sum(1 for _ in self._readable())
        if size < 2:
            raise InputError(
                f"{option('pool')} needs two or more tables with counts, and there "
                f"{'is one' if size else 'are none'}. Part the file with {option('by')}, or take "
                f"a prior from elsewhere with {option('like')}."
            )
        collection, self._alone = Collection.of(self._readable, [*self._absent], options)
        self._covariates = covariates.loc[collection.keys]
        terms = Terms.of(formula, self._covariates)
        self.pool = _run((collection, terms, options, sources), workers, kept)
        self._places = {key: place for place, key in enumerate(collection.keys)}

    def __getitem__(self, key: str) -> Table:
        if key in self._alone:
            return replace(
                self._tables[key], borrowed={"remark": f"Not pooled. {self._alone[key]}"}
            )
        note = f"Pooled with {len(self._places) - 1:,} other tables, by {self._formula}."
        marks = {"note": note, "is_edited": self._is_edited}
        if key in self._absent:
            table = blank(self.pool.tables.usual, key, self._tables.title(key))
            remark = f"Predicted from the other tables, as {self._absent[key]}."
            marks |= {"status": "predicted", "remark": remark}
        else:
            table = self._tables[key]
            if self.pool.p_values[self._places[key]] < SURPRISE:
                remark = "The other tables predict this one badly"
                # An edit's likelihood must reach every table.
                if table.sample_counts().sum() >= LARGE and not self._is_edited:
                    return replace(table, borrowed={"remark": f"{remark}, so it is fitted alone."})
                marks["remark"] = f"{remark}, so it borrows less."
        return self.pool.lent_to(table, self._places[key], self._seed, **marks)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def title(self, key: str) -> str:
        return self._tables.title(key)

    @property
    def notes(self) -> list[str]:
        order = np.argsort(self.pool.p_values, kind="stable")
        odd = [self.pool.tables.keys[k] for k in order if self.pool.p_values[k] < SURPRISE]
        lists = {"Predicted badly by the others": odd, "Not pooled": [*self._alone]}
        lists["Without counts, and only predicted"] = [*self._absent]
        return [f"{what} ({len(x):,}): {shorten(x, 30)}." for what, x in lists.items() if x]

    def references(self) -> list[Table]:
        """Return a few of the pooled tables, from which `like` takes their shape."""
        is_usual = self.pool.p_values >= SURPRISE
        usual = [x for x, k in self._places.items() if is_usual[k] and x not in self._absent]
        return [self[key] for key in evenly(usual)]

    def to_frame(self) -> pd.DataFrame:
        """Each table's covariates, and how well the others predict it."""
        identity = {
            "key": self.pool.tables.keys,
            "sample_size": self.pool.tables.sizes.round(3),
        }
        found = pd.DataFrame(identity).assign(p_value=self.pool.p_values)
        found.loc[found["key"].isin(self._absent), "p_value"] = np.nan
        others = self._covariates.reset_index(drop=True).drop(columns=[*found], errors="ignore")
        return pd.concat([found, others], axis=1).sort_values("key")

    def _readable(self) -> Iterator[Table]:
        for key in self._keys:
            try:
                yield self._tables[key]
            except NoCountsError as error:
                self._absent[key] = (
                    "it is empty" if isinstance(error, EmptyTableError) else "counts are missing"
                )
            except InputError:
                continue  # it gets its row of failure when it is stored


def with_shares_of_set(
    tables: Named[Table], options: FitOptions, workers: Workers, kept: Path
) -> Named[Table]:
    """Return the tables, each with its pooled shares for the measures of the whole set alone.

    Without them, the noise of small samples would count as a difference between the tables.
    """

    def readable() -> Iterator[Table]:
        for key in sorted(tables):
            with suppress(InputError):
                require_own_counts(table := tables[key])
                yield table

    if len([*islice(readable(), 2)]) < 2:
        return tables
    options = options.model_copy(update={"method": None, "data": {}})
    collection, _ = Collection.of(readable, [], options)
    terms = Terms.of("~ 1", pd.DataFrame(index=collection.keys))
    pool = _run((collection, terms, options, None), workers, kept)
    places = {key: place for place, key in enumerate(collection.keys)}

    def with_shares(table: Table) -> Table:
        if table.name not in places:
            return table
        lent = pool.lent_to(table, places[table.name], options.seed).borrowed
        return replace(table, borrowed={**table.borrowed, "of_set": lent})

    return tables.each(with_shares)


def _run(arguments: tuple[Any, ...], workers: Workers, kept: Path) -> Pool:
    collection, terms, options, sources = arguments
    chosen = options.model_dump(include={"seed", "prob", "data", "method"})
    inputs = [
        collection.stan_data(range(len(collection.keys))),
        collection.keys,
        terms,
        chosen,
        sources,
        workers.environment(),
    ]
    path = kept / f"pool-{joblib.hash(inputs)}.npz"
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):
        return Pool.loaded(collection, path)
    with progress.shown("Pooling"):
        try:
            pool: Pool = workers.submit(Pool.of, *arguments).result()
        except workers.death as error:
            raise SetupError(f"The worker that pooled the tables died: {error}") from None
    pool.save(path)
    return pool
