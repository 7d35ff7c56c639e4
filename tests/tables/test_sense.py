"""With a sample file's headings blanked or renamed, advice is right or comes with the right one."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from tables.test_misread import keywords

from binstan import InputError, read_tables
from binstan.reading.grid import letters
from binstan.reading.labels.grammar import parse_label

FOLDERS = [Path(__file__).with_name(x) for x in ("misread", "unread", "stops")]
SAMPLES = [
    (folder / case["file"], keywords(case["options"]))
    for folder in FOLDERS
    for case in csv.DictReader((folder / "cases.csv").read_text(encoding="utf-8").splitlines())
    if case["file"].endswith(".csv")
]
NAMES = {
    "blank": lambda k: "",
    "renamed": lambda k: f"Field {letters(k)}",
}


def readings(path, options):
    """The tables that the file gives, or those of each remedy; and whether it stopped."""
    try:
        return [list(read_tables(path, **options).values())], False
    except InputError as stop:
        return [
            list(read_tables(path, **options | x.options).values()) for x in stop.remedies
        ], True


def are_same(first, second):
    edges = [np.append(x.lower, x.upper) for x in (first, second)]
    return np.isclose(first.counts.sum(), second.counts.sum()) and np.array_equal(*edges)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("path", "options"), SAMPLES, ids=[path.name for path, _ in SAMPLES])
def test_no_wrong_reading_is_suggested_without_the_right_one(tmp_path, path, options, name):
    [right, *_], *_ = readings(path, options)[0]
    text = path.read_text(encoding="utf-8")
    separator = max(",;\t", key=text.partition("\n")[0].count)
    first, *rest = csv.reader(io.StringIO(text), delimiter=separator)
    # A heading that is a bin is part of the data.
    first = [x if parse_label(x) else NAMES[name](k) for k, x in enumerate(first)]
    with (changed := tmp_path / path.name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([first, *rest])
    found, has_stopped = readings(changed, {})
    if has_stopped and found:
        assert len(found) <= 2
        assert any(are_same(table, right) for tables in found for table in tables)
