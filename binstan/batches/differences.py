"""What a rerun found."""

import io
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from binstan.common.errors import InputError
from binstan.common.outputs import sha256
from binstan.engine import read_sources

KEYS = ["dataset", "model", "group", "quantity"]
MOST_SHOWN = 10


@dataclass(frozen=True)
class Rerun:
    """Sentences on what differs from the saved run; each list is empty where nothing does."""

    results: list[str]
    inputs: list[str]
    versions: list[str]

    @property
    def identical(self) -> bool:
        """Whether the results are, to the last digit."""
        return not self.results

    def __str__(self) -> str:
        lines = []
        for title, same, found in [
            ("Results", "identical", self.results),
            ("Inputs", "unchanged", self.inputs),
            ("Versions", "unchanged", self.versions),
        ]:
            lines += [f"{title}:", *(f"  {x}" for x in found)] if found else [f"{title}: {same}"]
        return "\n".join(lines)

    __repr__ = __str__


def in_results(saved: bytes, repeated: bytes) -> list[str]:
    """Between two versions of summary.csv."""
    if saved == repeated:
        return []
    try:
        old, new = _rows(saved), _rows(repeated)
    except ValueError:
        return ["The saved summary.csv cannot be read as a summary."]
    if list(old.columns) != list(new.columns):
        return [f"The columns were {', '.join(old)}, and are now {', '.join(new)}."]
    old, new = old.align(new, axis=0)
    differs = (old != new).any(axis=1)
    if not differs.any():
        return ["summary.csv has the same values, but in another order or format."]
    found = [f"{differs.sum():,} of {len(differs):,} rows differ."]
    for key in differs.index[differs][:MOST_SHOWN]:
        before, after = old.loc[key], new.loc[key]
        if before.isna().any() or after.isna().any():
            change = "is new" if before.isna().any() else "is gone"
        else:
            name = (before != after).idxmax()
            change = f"{name} was {before[name] or 'empty'}, and is now {after[name] or 'empty'}"
        found.append(f"{', '.join(filter(None, key[:-1]))}: {change}")
    return found


def _rows(text: bytes) -> pd.DataFrame:
    frame = pd.read_csv(io.BytesIO(text), dtype=str, na_filter=False)
    keys = [name for name in KEYS if name in frame]
    return frame.set_index([*keys, frame.groupby(keys).cumcount()])


def in_file(path: str | None, digest: str | None) -> list[str]:
    if path is None or digest is None:
        return ["The data did not come from a file, so there is nothing to compare."]
    file = Path(path).expanduser()
    if not file.is_file():
        return [f"{path} is not there to compare."]
    return [] if sha256(file) == digest else [f"{path} has changed since the run."]


def in_program(path: str | Path, sources: dict[str, str]) -> list[str]:
    try:
        is_same = read_sources(path) == sources
    except InputError:
        return [f"{path}, or a file that it includes, is not there to compare."]
    return [] if is_same else [f"{path}, or a file that it includes, has changed since the run."]


def in_versions(saved: dict[str, str], current: dict[str, str]) -> list[str]:
    return [
        f"{name} was {version}, and is now {current.get(name, 'unknown')}."
        for name, version in saved.items()
        if current.get(name) != version
    ]
