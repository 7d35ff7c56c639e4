"""A Stan file and everything that it includes, as text."""

import os
import re
from pathlib import Path, PurePosixPath

from binstan.common.errors import InputError
from binstan.common.settings import STAN_DIR

# Comments and strings are matched only to be passed over.
_INCLUDE = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z) | "[^"\n]*"
    | \#include\s+ (?: "(?P<quoted>[^"\n]+)" | <(?P<angled>[^>\n]+)> | (?P<bare>\S+) )""",
    re.VERBOSE | re.DOTALL,
)


def read_sources(path: str | os.PathLike[str]) -> dict[str, str]:
    """Map relative names to text, the file itself first. Needs no CmdStan.

    Includes are looked for in the file's own folder, then in `STAN_DIR`. One that climbs out
    (`../x.stan`, or an absolute path) is renamed, so the result can be written under any folder.
    """
    main = Path(path)
    sources: dict[str, str] = {}

    def add(name: str, file: Path, parents: tuple[str, ...]) -> None:
        def follow(match: re.Match[str]) -> str:
            if not match.lastgroup:
                return match[0]
            written = match[match.lastgroup]
            included = _contained(written)
            if included in (*parents, name):
                raise InputError(f"{file} includes {written} in a circle. Remove that #include.")
            if included not in sources:
                add(included, _locate(written, main.parent, file), (*parents, name))
            same = included == PurePosixPath(written).as_posix()
            return match[0] if same else match[0].replace(written, included)

        sources[name] = ""  # holds its place in the order
        sources[name] = _INCLUDE.sub(follow, _read(file))

    add(main.name, main, ())
    return sources


def write_sources(sources: dict[str, str], folder: Path) -> None:
    for name, text in sources.items():
        file = folder / name
        if not file.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"The Stan source name {name!r} must be relative, without '..'.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")


def _contained(written: str) -> str:
    path = Path(written)
    parts = ("_root", *path.parts[1:]) if path.anchor else path.parts
    return "/".join("_up" if part == ".." else part for part in parts)


def _locate(written: str, folder: Path, includer: Path) -> Path:
    for base in (folder, STAN_DIR):
        if (base / written).is_file():
            return base / written
    raise InputError(
        f"{includer} includes {written}, which is in neither {folder.resolve()} nor {STAN_DIR}. "
        "Correct the #include line."
    )


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read the Stan file {file}: {error.strerror}.") from None
