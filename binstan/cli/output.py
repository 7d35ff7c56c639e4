"""Results go to standard output; progress and notes to standard error."""

from __future__ import annotations

import codecs
import io
import json
import math
import sys
import unicodedata
from enum import StrEnum
from typing import Any

from binstan.common.deferred import pd
from binstan.common.text import as_csv, terminal_text

USAGE, FAILED = 2, 3
UNUSABLE = {"prior-driven", "unconverged", "failed"}
_PLAIN = {"≥": ">=", "≤": "<=", "±": "+/-", "×": "x", "€": "EUR", "£": "GBP", "ß": "ss", "∞": "inf"}
_PLAIN |= dict.fromkeys("–—−", "-") | dict.fromkeys("“”„", '"') | dict.fromkeys("‘’", "'")


class Format(StrEnum):
    text = "text"
    csv = "csv"
    json = "json"


def spare_narrow_terminals() -> None:
    """Where the encoding lacks a character, such as ≥ or é, write the nearest that ASCII has."""
    codecs.register_error("binstan.nearest", _nearest)
    for stream in (sys.stdout, sys.stderr):
        _reconfigure(stream, errors="binstan.nearest")


def _nearest(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    parts = unicodedata.normalize("NFKD", character)
    # Only a letter can spare its marks: ≠ is = with a stroke.
    bare = "".join(x for x in parts if not (character.isalpha() and unicodedata.combining(x)))
    plain = _PLAIN.get(character, bare)
    return plain if plain.isascii() else ascii(character)[1:-1], error.start + 1


def _reconfigure(stream: object, **settings: Any) -> None:
    if isinstance(stream, io.TextIOWrapper):  # a caller may have put any object in its place
        stream.reconfigure(**settings)


def say(text: str) -> None:
    print(terminal_text(text), flush=True)


def note(text: str) -> None:
    print(terminal_text(text), file=sys.stderr, flush=True)


def print_frame(frame: pd.DataFrame, format: Format) -> None:
    """Data keep every character, so they are UTF-8 whatever the terminal's encoding."""
    _reconfigure(sys.stdout, encoding="utf-8", errors="backslashreplace", newline="\n")
    if format is Format.csv:
        sys.stdout.write(as_csv(frame))
        return
    records = [{k: _strict(v) for k, v in row.items()} for row in frame.to_dict("records")]
    print("[\n" + ",\n".join(json.dumps(record, ensure_ascii=False) for record in records) + "\n]")


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
