"""The one rule for writing a result: a file that is not as binstan left it is kept beside it."""

import hashlib
import itertools
import logging
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from binstan.common.errors import InputError
from binstan.common.settings import cache_dir
from binstan.common.spelling import option

log = logging.getLogger("binstan")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write(path: Path, content: bytes) -> Path:
    """All of it, or none."""
    target = path.expanduser().resolve()
    try:
        if target.exists() and not (target.is_file() or target.is_dir()):  # a pipe or a device
            target.write_bytes(content)
            return path
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".binstan-", dir=target.parent) as scratch:
            (new := Path(scratch, "new")).write_bytes(content)
            make_room(target, digest := sha256(new))
            new.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    with suppress(OSError):  # without the record, the file is only kept needlessly
        _record(digest).parent.mkdir(parents=True, exist_ok=True)
        _record(digest).touch()
    return path


def is_own(path: Path, *digests: str | None) -> bool:
    """Whether the file is as `write` left it, or has one of these digests from a manifest."""
    with suppress(OSError):
        digest = sha256(path)
        return digest in digests or _record(digest).exists()
    return False


def make_room(path: Path, *digests: str | None) -> None:
    if os.path.lexists(path) and not is_own(path, *digests):
        set_aside(path)


def set_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.stem}.kept-{n}{path.suffix}") for n in itertools.count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    log.warning("%s is not as binstan left it, so it is kept as %s.", path.name, kept.name)
    return kept


def require_apart(targets: Iterable[Path], inputs: Iterable[object]) -> None:
    """The same command must find its input again."""
    files = [Path(x).expanduser() for x in inputs if isinstance(x, str | os.PathLike)]
    for target, file in itertools.product(targets, filter(os.path.isfile, files)):
        if target.is_file() and target.samefile(file):
            raise InputError(f"{target} would overwrite the data. Choose another {option('out')}.")


def _record(digest: str) -> Path:
    return cache_dir() / "written" / digest
