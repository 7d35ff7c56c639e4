"""Text for people and files. Users' own stays text wherever it is written."""

from __future__ import annotations

import hashlib
import re

from binstan.common.deferred import pd

# With any apostrophes in front, so that two texts never become one.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_HARMLESS = re.compile(r"[+-][\d.,]+|\+\d[\w .]*")  # numbers, and telephone numbers
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)")


def file_name(key: str) -> str:
    """A name that is safe on any file system, and differs for keys that differ only in case."""
    plain = re.sub(r"[^a-z0-9_]+", "-", key.lower()).strip("-")[:60]
    if plain == key and key and not _DEVICE.fullmatch(key):
        return key
    return f"{plain or 'table'}-{hashlib.sha256(key.encode()).hexdigest()[:10]}"


def spreadsheet_text(value: object) -> object:
    """With an apostrophe in front, where a spreadsheet would otherwise run it as a formula."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not _HARMLESS.fullmatch(value)
    return f"'{value}" if risky else value


def plain_text(text: str) -> str:
    """The inverse of `spreadsheet_text`."""
    return text[1:] if spreadsheet_text(text[1:]) == text else text


def as_csv(frame: pd.DataFrame, header: bool = True) -> str:
    """At full precision, and the same bytes on every platform."""
    guarded = frame.rename(columns=spreadsheet_text)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            guarded.isetitem(position, frame.iloc[:, position].map(spreadsheet_text))
    return str(guarded.to_csv(index=False, header=header, lineterminator="\n"))


def terminal_text(text: str) -> str:
    """Without control characters, which could move the cursor or recolour the screen."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def percent(share: float) -> str:
    if 0.99 < share < 1:
        return "over 99%"
    return f"{share * 100:.2g}%" if share < 0.1 else f"{share:.0%}"
