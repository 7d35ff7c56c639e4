"""The words of labels and headings. Each language is a file in languages/; en.toml explains."""

import re
import tomllib
from pathlib import Path
from typing import Any

Language = dict[str, Any]


def _joined(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _joined(item) for key, item in value.items()}
    return re.sub(r"\n *", "", value) if isinstance(value, str) else value


LANGUAGES: list[Language] = [
    _joined(tomllib.loads(path.read_text(encoding="utf-8")))
    for path in sorted(Path(__file__).with_name("languages").glob("*.toml"))
]

# What every language writes alike.
SIGNS = {
    "<=": "at_most", "=<": "at_most", "≤": "at_most", "<": "below", ">=": "at_least",
    "=>": "at_least", "≥": "at_least", ">": "above", "+": "or_more", "-": "to", "~": "to",
    "..": "to", "&": "and", "/": "filler", ",": "filler", ".": "filler",
}  # fmt: skip
VALID = ("valid", "gültig")  # What SPSS writes beside the values that are not missing.

# Cells that stand for no number. Agencies also write a dash for zero, so none is read silently.
BLANKS = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "<na>", "-", "--", "\u2013", "\u2014"])
SUPPRESSED = r"[-.*/#:x…†]+|[(\[]\w{1,3}[)\]]|[a-z]|np|n\.[apd]\.?|suppressed|<=? ?\d\d?"
