"""All that a result depends on, other than its table and options."""

import functools
import hashlib
from pathlib import Path

import binstan
from binstan.engine import STAN_DIR, cmdstan_version


@functools.cache
def environment() -> dict[str, str]:
    from binstan.runs.manifest import versions

    return versions(cmdstan_version()) | {"code": code_hash()}


@functools.cache
def code_hash() -> str:
    """Of binstan's Python, priors and Stan source, which can change while its version does not."""
    digest, package = hashlib.sha256(), Path(binstan.__file__).parent
    python_files = [(package, pattern) for pattern in ("*.py", "*.json", "*.hpp")]
    for root, pattern in [*python_files, (STAN_DIR, "*.stan")]:
        for path in sorted(root.rglob(pattern), key=Path.as_posix):
            digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:16]
