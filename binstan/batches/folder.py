"""A batch's folder: one run at a time, whole files only, and never over a file of the user's."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from binstan.batches.jobs import Job
from binstan.common.errors import InputError
from binstan.common.outputs import is_own, make_room, set_aside, sha256
from binstan.runs.folder import CLUTTER, files_in
from binstan.runs.manifest import MANIFEST, read_manifest, to_json

TABLES, REPORT, DRAWS, RESUME = "tables.parquet", "report.html", "draws", ".binstan-resume"
OUTPUTS = (TABLES, "summary.parquet", "summary.csv", "wide.csv")


class BatchFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = path / RESUME / "fits.sqlite"
        self.staged = path / RESUME / "staged"  # files are written here, then moved into place

    def publish(self, manifest: dict[str, Any]) -> None:
        """The manifest moves last, so it never describes files that are still to come."""
        manifest["outputs"] = {
            x.name: sha256(x) for x in sorted(self.staged.iterdir()) if x.is_file()
        }
        (self.staged / MANIFEST).write_bytes(to_json(manifest))
        before = _manifest(self.path, "batch")
        for name, digest in manifest["outputs"].items():
            make_room(self.path / name, digest, before.get("outputs", {}).get(name))
        if (self.path / MANIFEST).exists() and not before:
            set_aside(self.path / MANIFEST)
        for name, digest in before.get("outputs", {}).items():  # such as an earlier pool's effects
            if name not in manifest["outputs"] and Path(name).name == name:
                make_room(self.path / name, digest)
                (self.path / name).unlink(missing_ok=True)
        make_room(self.path / REPORT)
        (self.path / REPORT).unlink(missing_ok=True)
        for name in (*manifest["outputs"], MANIFEST):
            with (self.staged / name).open("r+b") as file:
                os.fsync(file.fileno())
            (self.staged / name).replace(self.path / name)

    def has_draws(self, job: Job) -> bool:
        folder = self.path / DRAWS / str(job.draws_at)
        saved = _manifest(folder)
        is_whole = all((folder / name).exists() for name in saved.get("files", ()))
        return is_whole and saved.get("batch_job") == job.id

    def save_draws(self, job: Job, files: dict[str, bytes]) -> None:
        new, target = self.staged / "new", self.path / DRAWS / str(job.draws_at)
        marked = to_json(json.loads(files[MANIFEST]) | {"batch_job": job.id})
        for name, content in (files | {MANIFEST: marked}).items():
            if not (new / name).resolve().is_relative_to(new.resolve()):
                raise InputError(f"A worker sent a file named {name!r}, outside its folder.")
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(content)
        if target.exists():
            self.discard(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        new.rename(target)

    def stale_draws(self, jobs: Iterable[Job]) -> list[Path]:
        """Saved fits that would stand beside a summary that they no longer match."""
        places = [manifest.parent for manifest in (self.path / DRAWS).rglob(MANIFEST)]
        current = {None, *(job.id for job in jobs)} if places else set()
        places = [place for place in places if ".kept" not in place.name]
        return [place for place in places if _manifest(place).get("batch_job") not in current]

    def discard(self, folder: Path) -> None:
        saved = _manifest(folder)
        names = set(files_in(folder)) - {MANIFEST} - CLUTTER
        if "batch_job" in saved and all(is_own(folder / n, saved["files"].get(n)) for n in names):
            shutil.rmtree(folder.rename(self.staged / "old"))
        else:
            set_aside(folder)


@contextmanager
def claim(path: Path) -> Iterator[BatchFolder]:
    """Other files in the folder stay as they are."""
    is_new = not path.exists()
    if not (path / RESUME).is_dir() and not _manifest(path, "batch"):
        for name in (*OUTPUTS, MANIFEST, REPORT, DRAWS):
            if os.path.lexists(path / name):
                raise InputError(f"{path / name} is not from a batch. Choose another --out.")
    folder = BatchFolder(path)
    try:
        (path / RESUME).mkdir(parents=True, exist_ok=True)
        lock = FileLock(path / RESUME / "lock", timeout=0).acquire()
    except Timeout:
        raise InputError(
            f"Another batch is running in {path}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}. Check --out.") from None
    with lock:
        try:
            shutil.rmtree(folder.staged, ignore_errors=True)
            folder.staged.mkdir()
            yield folder
        finally:
            shutil.rmtree(folder.staged, ignore_errors=True)
            if not folder.journal.exists() and not any(folder.journal.parent.glob("pool-*")):
                shutil.rmtree(path / RESUME, ignore_errors=True)
                if is_new and not any(path.iterdir()):
                    path.rmdir()


def stored_tables(folder: Path, manifest: dict[str, Any]) -> Path:
    tables = folder / TABLES
    if not tables.is_file() or sha256(tables) != manifest["outputs"][TABLES]:
        raise InputError(f"{tables} is missing or damaged. Restore it, or run the batch again.")
    return tables


def _manifest(folder: Path, kind: str | None = None) -> dict[str, Any]:
    """Empty where there is none of that kind."""
    try:
        manifest = read_manifest(folder)
    except InputError:
        return {}
    return manifest if kind in (None, manifest["kind"]) else {}
