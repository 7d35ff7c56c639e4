"""A batch's parts, one for each dataset and model, and the stored tables that they fit."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from binstan import engine
from binstan.api.inputs import split_options
from binstan.api.lending import require_curve
from binstan.batches.jobs import FitSettings, Job
from binstan.batches.options import SetOptions
from binstan.batches.spec import BatchRequest
from binstan.common.errors import InputError
from binstan.common.options import FitOptions, JointOptions, fit_options, validated
from binstan.common.spelling import option
from binstan.common.text import file_name
from binstan.models.custom import Source
from binstan.models.regression.design import covariate_names
from binstan.reading import ReadOptions

TIMEOUT = 300.0


class Unreadable(NamedTuple):
    key: str
    reason: str
    title: str = ""


@dataclass
class Part:
    """As the manifest has it."""

    dataset: str
    model: str
    options: dict[str, Any]
    sources: dict[str, str] | None  # of the user's own Stan program
    stan_path: str | None  # where that was read
    input: dict[str, Any] = field(default_factory=dict)
    row_groups: list[int] = field(default_factory=list)  # of the file of tables
    together: dict[str, Any] = field(default_factory=dict)  # the SetOptions that were given

    @classmethod
    def of(cls, request: BatchRequest) -> "Part":
        with naming(request):
            given = dict(request.options)
            together = {x: given.pop(x) for x in SetOptions.model_fields if x in given}
            asked, (reading, options) = validated(SetOptions, together), split_options(given)
            _require_tables(asked, options)
            validated(
                ReadOptions, {x: reading[x] for x in reading.keys() & ReadOptions.model_fields}
            )
            sources = engine.read_sources(options.stan) if options.stan else None
        defaults = {"method": "nuts" if options.is_regression else "importance", "timeout": TIMEOUT}
        given = defaults | json.loads(options.model_dump_json(exclude_defaults=True))
        path = str(options.stan.absolute()) if options.stan else None
        names, recorded = (request.dataset, request.model), {"read_options": {**reading}}
        return cls(
            *names, given, sources, path, recorded, [], asked.model_dump(exclude_defaults=True)
        )

    @property
    def fit_options(self) -> FitOptions:
        return fit_options(self.options)

    @cached_property
    def model_of_tables(self) -> FitSettings:
        """A user's edit of the pool's program has done its part before the tables are fitted."""
        options, asked = self.fit_options, SetOptions(**self.together)
        if (
            asked.pool
            and self.sources
            and options.stan
            and Source(self.sources, options.stan.name).is_pool
        ):
            return FitSettings(options.model_copy(update={"stan": None, "data": {}}), None, asked)
        return FitSettings(options, self.sources, asked)

    @property
    def prefix(self) -> str:
        """Of the names of its own files."""
        return "".join(f"{file_name(name)}-" for name in (self.dataset, self.model) if name)

    def jobs(
        self, tables: Path, environment: dict[str, str], save_draws: bool = False
    ) -> Iterator[Job | Unreadable]:
        """In the order of their keys."""
        model = self.model_of_tables
        # Neither the time allowed nor the place of the Stan file changes a finished result.
        options = model.options.model_dump(exclude={"timeout", "stan"})
        shared = hashlib.sha256(
            json.dumps([options, self.sources, self.together, environment]).encode()
        )
        folder = "".join(f"{file_name(name)}/" for name in (self.dataset, self.model) if name)
        for key, table, covariates, error in self._records(tables):
            if error is not None:
                yield Unreadable(key, error, (table or b"").decode())
                continue
            digest = shared.copy()
            digest.update(table + (covariates or b""))
            place = folder + file_name(key) if save_draws else None
            yield Job(digest.hexdigest()[:32], key, table, covariates, model, place)

    def _records(self, tables: Path) -> Iterator[tuple[Any, ...]]:
        with pq.ParquetFile(tables) as file:
            for number in self.row_groups:
                columns = file.read_row_group(number, use_threads=False).to_pydict()
                yield from zip(*columns.values(), strict=True)


@contextmanager
def naming(part: BatchRequest | Part) -> Iterator[None]:
    """Say which part of a spec an error is about."""
    try:
        yield
    except InputError as error:
        if not part.dataset:
            raise
        raise InputError(f"Dataset {part.dataset!r}, model {part.model!r}: {error}") from None


def _require_tables(asked: SetOptions, options: FitOptions) -> None:
    is_other = options.is_regression or isinstance(options, JointOptions)
    for name in asked.model_dump(exclude_defaults=True) if is_other else ():
        raise InputError(f"{option(name)} is for one-way tables, without a formula. Leave it out.")
    if asked.pool:
        require_curve(options, "pool")
        covariate_names(asked.pool, "pool")
        if options.like:
            raise InputError(f"Give {option('pool')} or {option('like')}: each is a prior.")
