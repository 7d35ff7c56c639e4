"""The Census Bureau's keys of areas. Some downloads give 0400000US39, and others only 39."""

import re

_SUMMARY_LEVEL = re.compile(r"^\d\w*?US(?=\w)")


def area_code(key: str) -> str:
    """Return a key without the summary level that starts a GEOID. Other keys stay as they are."""
    return _SUMMARY_LEVEL.sub("", key)
