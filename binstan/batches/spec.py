"""What a batch is asked to do, from keywords and perhaps a TOML file."""

import os
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from binstan.batches.options import BatchOptions, SetOptions
from binstan.common.errors import InputError, did_you_mean
from binstan.common.options import FitOptions, JointOptions, validated
from binstan.reading import ReadOptions
from binstan.reading.options import CrossOptions, listed

OPTIONS = {*FitOptions.model_fields, *ReadOptions.model_fields, *SetOptions.model_fields, "prior"}
OPTIONS |= {*JointOptions.model_fields, *CrossOptions.model_fields}
WHOLE_RUN = {*BatchOptions.model_fields, "seed", "prob"}


@dataclass(frozen=True)
class BatchRequest:
    """One model for every table of one dataset. Both have names only in a spec."""

    data: Any
    options: dict[str, Any]
    dataset: str = ""
    model: str = ""


@dataclass(frozen=True)
class Plan:
    source: Any  # the data or the spec, as given
    given: dict[str, Any]
    requests: list[BatchRequest]
    settings: BatchOptions


def make_plan(source: Any, options: dict[str, Any]) -> Plan:
    given = {name: value for name, value in options.items() if value is not None}
    for name in sorted(given.keys() - OPTIONS - WHOLE_RUN):
        raise InputError(f"There is no option {name!r}.{did_you_mean(name, OPTIONS | WHOLE_RUN)}")
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml":
        return _from_spec(source, given)
    settings, others = _apart(given)
    return Plan(source, given, [BatchRequest(source, others)], settings)


def _apart(options: dict[str, Any]) -> tuple[BatchOptions, dict[str, Any]]:
    of_batch = {name: value for name, value in options.items() if name in BatchOptions.model_fields}
    return validated(BatchOptions, of_batch), {
        n: v for n, v in options.items() if n not in of_batch
    }


def _from_spec(source: Any, given: dict[str, Any]) -> Plan:
    """Later wins: the top of the file, the dataset, the model, the command."""
    path = Path(source).expanduser()
    try:
        spec = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    top = _section(spec, path, "the top", {*OPTIONS, *WHOLE_RUN, "datasets", "models"})
    datasets = _sections(top.pop("datasets", {}), path, "datasets", OPTIONS - WHOLE_RUN | {"file"})
    models = _sections(top.pop("models", {}), path, "models", OPTIONS - WHOLE_RUN)
    if not datasets:
        raise InputError(f'{path} has no data. Add [datasets.NAME] with file = "table.csv".')
    requests = []
    for dataset, reading in datasets.items():
        if "file" not in reading:
            raise InputError(f'{path}: [datasets.{dataset}] needs a file, as file = "table.csv".')
        file = reading.pop("file")
        for model, fitting in (models or {"default": {}}).items():
            _, options = _apart(top | reading | fitting | _one_spelling(given))
            requests.append(BatchRequest(file, options, dataset, model))
    return Plan(source, given, requests, _apart(top | given)[0])


def _sections(
    tables: Any, path: Path, kind: str, known: Collection[str]
) -> dict[str, dict[str, Any]]:
    if not isinstance(tables, dict) or not all(
        name and isinstance(table, dict) for name, table in tables.items()
    ):
        raise InputError(f"{path}: give each of the {kind} a heading with a name: [{kind}.NAME].")
    return {name: _section(x, path, f"[{kind}.{name}]", known) for name, x in tables.items()}


def _section(
    table: dict[str, Any], path: Path, place: str, known: Collection[str]
) -> dict[str, Any]:
    for key in sorted(table.keys() - set(known)):
        hint = " Move it above the first heading." if key in WHOLE_RUN else did_you_mean(key, known)
        raise InputError(f"{path}: {place} cannot have the key {key!r}.{hint}")
    if {"prior", "priors"} <= table.keys():
        raise InputError(f"{path}: {place} has both prior and priors. Keep one.")
    section = _one_spelling(table)
    if isinstance(section.get("data"), str):
        section["data"] = path.parent / Path(section["data"]).expanduser()
    if isinstance(section.get("scale"), str) and (path.parent / section["scale"]).is_file():
        section["scale"] = str(path.parent / section["scale"])
    paths = {"stan", "variables", "combine", "like", "x_margin", "y_margin"}
    lists = {"figures", "file"} if isinstance(section.get("file"), list) else {"figures"}
    for key in section.keys() & ({*paths, "file"} - lists):
        if not isinstance(section[key], str):
            raise InputError(f"{path}: {key} in {place} must be a path, in quotes.")
        section[key] = path.parent / Path(section[key]).expanduser()
    for key in section.keys() & lists:
        section[key] = [path.parent / Path(x).expanduser() for x in listed(section[key])]
    return section


def _one_spelling(options: dict[str, Any]) -> dict[str, Any]:
    return {"priors" if name == "prior" else name: value for name, value in options.items()}
