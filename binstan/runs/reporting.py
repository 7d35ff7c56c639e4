"""The report of a saved run."""

from pathlib import Path

from binstan import report
from binstan.runs.loading import load
from binstan.runs.manifest import read_manifest


def write_report(folder: Path, path: Path | None = None) -> Path:
    path, manifest = path or folder / "report.html", read_manifest(folder)
    if manifest["kind"] == "batch":
        return report.write_batch(load(folder), manifest, path)
    return report.write(load(folder), path)
