"""The tables of a batch, read into the one file from which they are fitted."""

import gc
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from binstan.api.inputs import columns_of, origin_of, read_inputs
from binstan.api.lending import POOL, lender
from binstan.batches.folder import TABLES, BatchFolder
from binstan.batches.jobs import encode
from binstan.batches.options import SetOptions
from binstan.batches.parts import Part, naming
from binstan.batches.remarks import Remarks
from binstan.batches.spec import BatchRequest
from binstan.batches.workers import Workers
from binstan.common.errors import InputError, OverlapError
from binstan.common.periods import require_no_overlap
from binstan.common.spelling import as_flags, option
from binstan.common.text import as_csv
from binstan.models.base import Input
from binstan.models.regression.design import covariate_names
from binstan.reading import read_collection
from binstan.reading.assembly.named import Named
from binstan.reading.assembly.several import with_files
from binstan.reading.problems import shorten
from binstan.results.result import Origin
from binstan.runs.manifest import to_json

TABLES_PER_GROUP = 2000
SCHEMA = pa.schema({"key": "string", "table": "binary", "covariates": "binary", "error": "string"})


def store_tables(
    requests: list[BatchRequest], parts: list[Part], folder: BatchFolder, workers: Workers
) -> list[str]:
    """Read each dataset into the file, and tell the parts where. Returns the reader's notes."""
    stored: dict[str, Part] = {}
    notes: list[str] = []
    groups, path = 0, folder.staged / TABLES
    with pq.ParquetWriter(path, SCHEMA, compression="zstd", use_dictionary=False) as writer:
        for request, part in zip(requests, parts, strict=True):
            reading, options = part.input["read_options"], part.fit_options
            decisive = part.model if options.like or part.together else columns_of(options)
            first = stored.setdefault(repr([part.dataset, reading, decisive]), part)
            if first is not part:
                part.input, part.row_groups = first.input, first.row_groups
                continue
            remarks = Remarks(part.dataset)
            with naming(part):
                inputs = _inputs(request, part, folder, workers, notes)
                for group in _groups(inputs, remarks):
                    writer.write_table(group)
                    part.row_groups.append(groups)
                    groups += 1
            del inputs
            files = request.data if isinstance(request.data, list | tuple) else [request.data]
            origins = [_absolute(origin_of(x, reading)) for x in files]
            part.input |= origins[0] | ({"others": origins[1:]} if origins[1:] else {})
            part.input["read_options"] = reading
            notes += remarks.sentences()
    _release_memory()
    return list(dict.fromkeys(notes))


def _release_memory() -> None:
    """Give back what reading took, before workers need it."""
    gc.collect()
    pa.default_memory_pool().release_unused()


def _absolute(origin: Origin) -> dict[str, Any]:
    path = str(Path(str(origin.path)).expanduser().absolute()) if origin.sha256 else origin.path
    return {"path": path, "sha256": origin.sha256}


def _inputs(
    request: BatchRequest, part: Part, folder: BatchFolder, workers: Workers, notes: list[str]
) -> Mapping[str, Input]:
    """With any priors that they borrow. A pool leaves its own files among the staged ones."""
    reading, options, model = part.input["read_options"], part.fit_options, part.model_of_tables
    if not (formula := model.together.pool):
        inputs = read_inputs(request.data, reading, columns_of(options))
        _require_keys(model.together, inputs)
        if options.like and isinstance(inputs, Named):
            inputs = inputs.each(lender(options))
        if model.together.is_of_whole_set and isinstance(inputs, Named):
            from binstan.batches.pooling import with_shares_of_set

            return with_shares_of_set(inputs, options, workers, folder.journal.parent)
        return inputs
    from binstan.batches.pooling import Pooled

    tables, covariates = read_collection(request.data, covariate_names(formula, "pool"), **reading)
    _require_keys(model.together, tables)
    require_no_overlap(with_files(tables, request.data))
    _release_memory()
    sources = None if model.sources else part.sources
    pooled = Pooled(tables, covariates, formula, options, sources, workers, folder.journal.parent)
    notes += pooled.notes
    for name, content in {
        "effects.csv": as_csv(pooled.pool.effects).encode(),
        "pooling.csv": as_csv(pooled.to_frame()).encode(),
        POOL: to_json({"references": [x.to_dict() for x in pooled.references()]}, indent=None),
    }.items():
        (folder.staged / f"{part.prefix}{name}").write_bytes(content)
    return pooled


def _require_keys(asked: SetOptions, inputs: Mapping[str, Input]) -> None:
    for key in [key for key in asked.versus if key not in inputs][:1]:
        raise InputError(
            f"{option('versus', key)} is no table's key. They are {shorten([*inputs])}."
        )


def _groups(inputs: Mapping[str, Input], remarks: Remarks) -> Iterator[pa.Table]:
    @as_flags()  # so that a summary is the same, from Python or the command
    def record(key: str) -> tuple[Any, ...]:
        try:
            data = inputs[key]
        except InputError as error:
            remarks.add_fault(str(error))
            title = inputs.title(key) if hasattr(inputs, "title") else ""  # in the table's place
            return key, title.encode(), None, _without_rows(error)
        remarks.add(data)
        return key, *encode(data), None

    keys = sorted([*inputs, *getattr(inputs, "empty", ())])  # an empty table gets its failed row
    for start in range(0, len(keys), TABLES_PER_GROUP):
        records = map(record, keys[start : start + TABLES_PER_GROUP])
        yield pa.table(list(zip(*records, strict=True)), schema=SCHEMA)


def _without_rows(error: InputError) -> str:
    """The reader's message, without what depends on the order of the file's rows."""
    if isinstance(error, OverlapError):
        return "Some bins overlap or repeat. `binstan read` with --group names the rows."
    return str(error.replace(at=error.at._replace(row=None), table="", shown=""))
