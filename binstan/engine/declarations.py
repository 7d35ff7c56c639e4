"""What a Stan program declares, from stanc alone: known in a moment, before any compile."""

import functools
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path

from binstan.engine.compiling import stanc
from binstan.engine.sources import write_sources
from binstan.engine.toolchain import ensure_toolchain


def declared(sources: Mapping[str, str], main: str) -> dict[str, list[str]]:
    """The names in `inputs`, `parameters`, `transformed parameters` and `generated quantities`."""
    return _declared(tuple(sources.items()), main)


@functools.lru_cache(maxsize=16)
def _declared(sources: tuple[tuple[str, str], ...], main: str) -> dict[str, list[str]]:
    with tempfile.TemporaryDirectory(prefix="binstan-") as folder:
        write_sources(dict(sources), Path(folder))
        info = json.loads(stanc(ensure_toolchain(), Path(folder), main, "--info"))
    return {block: list(names) for block, names in info.items()}
