"""What a folder of differences holds beside its results, so that it can be repeated."""

import gzip
import json
from pathlib import Path
from typing import Any

from binstan.batches.environment import environment
from binstan.batches.jobs import encode
from binstan.changes.pairs import FitSource, Pair, Unfitted
from binstan.common import outputs
from binstan.common.errors import InputError
from binstan.common.options import ReportOptions, fit_options
from binstan.results.change import Change
from binstan.runs.manifest import FORMAT_VERSION, MANIFEST, require_known_format, to_json

TABLE, RECORD = "changes.csv", "changes.json.gz"
Planned = Pair | Change  # a change that stands in for its pair has failed


def holds_changes(folder: Path) -> bool:
    return (folder / TABLE).is_file() and not (folder / MANIFEST).exists()


def write(folder: Path, about: dict[str, Any], pairs: list[Planned]) -> None:
    record = about | {"format_version": FORMAT_VERSION, "versions": environment()}
    record["pairs"] = [_to_dict(pair) for pair in pairs]
    outputs.write(folder / RECORD, gzip.compress(to_json(record, None), 6, mtime=0))


def read(folder: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(gzip.decompress((folder / RECORD).read_bytes()))
    except (OSError, EOFError, ValueError):
        raise InputError(
            f"{folder} has no readable {RECORD}, which `binstan diff` writes from release 0.5.0 "
            "on. Run its command again."
        ) from None
    require_known_format(folder, record["format_version"])
    return record


def pairs_in(record: dict[str, Any]) -> list[Planned]:
    return [_from_dict(pair) for pair in record["pairs"]]


def _to_dict(pair: Planned) -> dict[str, Any]:
    if isinstance(pair, Change):
        return {"key": pair.key, "failure": pair.message}
    return {
        "key": pair.key,
        "sides": [_side_to_dict(side) for side in (pair.first, pair.second)],
        "report": pair.report.model_dump(mode="json", exclude_defaults=True),
        "factor": pair.factor,
        "is_one_area": pair.is_one_area,
    }


def _from_dict(saved: dict[str, Any]) -> Planned:
    if "failure" in saved:
        return Change(saved["key"], "failed", saved["failure"])
    first, second = map(_side_from_dict, saved["sides"])
    report = ReportOptions(**saved["report"])
    return Pair.of(saved["key"], first, second, report, saved["factor"], saved["is_one_area"])


def _side_to_dict(side: FitSource) -> dict[str, Any]:
    """A batch's saved fits may be thousands, so they are named and not copied."""
    if isinstance(side, Path):
        return {"folder": str(side.absolute())}
    if not isinstance(side, Unfitted):
        side = Unfitted(*encode(side.data), side.options, side.run.sources)
    return {
        "table": side.table.decode(),
        "options": json.loads(side.options.model_dump_json(exclude_defaults=True)),
        "sources": side.sources if side.options.stan else None,
    }


def _side_from_dict(saved: dict[str, Any]) -> FitSource:
    if "folder" in saved:
        return Path(saved["folder"])
    return Unfitted(saved["table"].encode(), None, fit_options(saved["options"]), saved["sources"])
