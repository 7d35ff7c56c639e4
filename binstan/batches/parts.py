"""A batch's parts, one for each dataset and model, and the stored tables that they fit."""

import gc
import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from binstan import engine
from binstan.api.inputs import columns_of, origin_of, read_inputs, split_options
from binstan.batches.jobs import Job, Model, encode
from binstan.batches.remarks import Remarks
from binstan.batches.spec import Request
from binstan.errors import InputError
from binstan.models.base import Input
from binstan.options import FitOptions, validated
from binstan.reading import ReadOptions
from binstan.reading.assembly.named import Named
from binstan.text import file_name

TIMEOUT = 300.0
TABLES_PER_GROUP = 2000
SCHEMA = pa.schema({"key": "string", "table": "binary", "covariates": "binary", "error": "string"})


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

    @classmethod
    def of(cls, request: Request) -> "Part":
        with naming(request):
            reading, options = split_options(request.options)
            validated(ReadOptions, reading)
            sources = engine.read_sources(options.stan) if options.stan else None
        defaults = {"method": "nuts" if options.is_regression else "importance", "timeout": TIMEOUT}
        given = defaults | json.loads(options.model_dump_json(exclude_defaults=True))
        path = str(options.stan.absolute()) if options.stan else None
        return cls(
            request.dataset, request.model, given, sources, path, {"read_options": {**reading}}
        )

    @property
    def fit_options(self) -> FitOptions:
        return FitOptions(**self.options)

    def jobs(
        self, tables: Path, environment: dict[str, str], save_draws: bool = False
    ) -> Iterator[Job | Unreadable]:
        """In the order of their keys."""
        model = Model(self.fit_options, self.sources)
        # Neither the time allowed nor the place of the Stan file changes a finished result.
        options = model.options.model_dump(exclude={"timeout", "stan"})
        shared = hashlib.sha256(json.dumps([options, self.sources, environment]).encode())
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
def naming(part: Request | Part) -> Iterator[None]:
    """Say which part of a spec an error is about."""
    try:
        yield
    except InputError as error:
        if not part.dataset:
            raise
        raise InputError(f"Dataset {part.dataset!r}, model {part.model!r}: {error}") from None


def store_tables(requests: list[Request], parts: list[Part], path: Path) -> list[str]:
    """Read each dataset into the file, and tell the parts where. Returns the reader's notes."""
    stored: dict[str, Part] = {}
    notes: list[str] = []
    groups = 0
    with pq.ParquetWriter(path, SCHEMA, compression="zstd", use_dictionary=False) as writer:
        for request, part in zip(requests, parts, strict=True):
            reading, options = part.input["read_options"], part.fit_options
            covariates = columns_of(options)
            first = stored.setdefault(repr([part.dataset, reading, covariates]), part)
            if first is not part:
                part.input, part.row_groups = first.input, first.row_groups
                continue
            remarks = Remarks(part.dataset)
            with naming(part):
                for group in _groups(read_inputs(request.data, reading, covariates), remarks):
                    writer.write_table(group)
                    part.row_groups.append(groups)
                    groups += 1
            origin = origin_of(request.data, reading)
            part.input |= origin.to_dict() | {"read_options": reading}
            if origin.sha256:
                part.input["path"] = str(Path(request.data).expanduser().absolute())
            notes += remarks.sentences()
    gc.collect()  # give back what reading took, before more workers start
    pa.default_memory_pool().release_unused()
    return list(dict.fromkeys(notes))


def _groups(inputs: Mapping[str, Input], remarks: Remarks) -> Iterator[pa.Table]:
    def record(key: str) -> tuple[Any, ...]:
        try:
            data = inputs[key]
        except InputError as error:
            remarks.add_fault(str(error))
            title = inputs.title(key) if isinstance(inputs, Named) else ""  # in the table's place
            return (
                key,
                title.encode(),
                None,
                _without_rows(str(error).removeprefix(f"Table {key!r}: ")),
            )
        remarks.add(data)
        return key, *encode(data), None

    keys = sorted([*inputs, *getattr(inputs, "empty", ())])  # an empty table gets its failed row
    for start in range(0, len(keys), TABLES_PER_GROUP):
        records = map(record, keys[start : start + TABLES_PER_GROUP])
        yield pa.table(list(zip(*records, strict=True)), schema=SCHEMA)


def _without_rows(message: str) -> str:
    """The reader's message, without what depends on the order of the file's rows."""
    if re.match(r"Rows \d+ .* overlap", message):
        return "Some bins overlap or repeat. `binstan read` with --group names the rows."
    return re.sub(r"^Row \d+ ", "A row ", re.sub(r"^Row \d+[,:] ", "", message))
