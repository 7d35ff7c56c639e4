"""Results go to standard output; progress and notes to standard error."""

import json
import math
import sys
from enum import StrEnum
from typing import Any

import pandas as pd

from binstan.text import as_csv, terminal_text

USAGE, FAILED = 2, 3
UNUSABLE = {"prior-driven", "unconverged", "failed"}


class Format(StrEnum):
    text = "text"
    csv = "csv"
    json = "json"


def say(text: str) -> None:
    print(terminal_text(text), flush=True)


def note(text: str) -> None:
    print(terminal_text(text), file=sys.stderr, flush=True)


def print_frame(frame: pd.DataFrame, format: Format) -> None:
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
