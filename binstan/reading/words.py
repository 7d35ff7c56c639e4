"""What the reader knows as data: languages/*.toml and agencies/*.toml."""

import re
import tomllib
from pathlib import Path
from typing import Any

Data = dict[str, Any]


def _joined(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _joined(item) for key, item in value.items()}
    return re.sub(r"\n *", "", value) if isinstance(value, str) else value


def _load(folder: str) -> dict[str, Data]:
    paths = sorted(Path(__file__).with_name(folder).glob("*.toml"))
    return {path.stem: _joined(tomllib.loads(path.read_text(encoding="utf-8"))) for path in paths}


LANGUAGES, AGENCIES = _load("languages"), _load("agencies")


def in_any_language(section: str, *topics: str) -> str:
    """A regular expression for these entries."""
    found = [language[section].get(topic) for language in LANGUAGES.values() for topic in topics]
    return "|".join(f"(?:{pattern})" for pattern in found if pattern)


# What every language writes alike.
SIGNS = {
    "<=": "at_most", "=<": "at_most", "≤": "at_most", "<": "below", ">=": "at_least",
    "=>": "at_least", "≥": "at_least", ">": "above", "+": "or_more", "-": "to", "~": "to",
    "..": "to", "->": "to", "→": "to", "&": "and", "/": "filler", ",": "filler", ".": "filler",
}  # fmt: skip
VALID = ("valid", "gültig")  # What SPSS writes beside the values that are not missing.

# Cells that stand for no number. Agencies also write a dash for zero, so none is read silently.
BLANKS = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "<na>", "-", "--", "\u2013", "\u2014"])
SUPPRESSED = (
    r"[-.*/#:x…†]+|: ?@?[a-z]{1,3}|[(\[]\w{1,3}[)\]]|[a-z]|np|n\.[apd]\.?|suppressed|<=? ?\d\d?"
)
# Numbers that agencies write where they have none.
NO_NUMBER = re.compile("|".join(x["no_number"] for x in AGENCIES.values() if "no_number" in x))
# A broken formula may have stood for anything, so it is never a blank bound or a non-answer.
FORMULA_ERROR = re.compile(r"#[a-z/0]+[!?]|#+|err:\d+", re.I)
