import pytest


@pytest.fixture(autouse=True)
def spelled_as_flags(flags):
    """As the command does."""


@pytest.fixture
def write(tmp_path):
    """Save text as a file. A "|" in it starts a new line."""

    def save(text, encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes((text.replace("|", "\n") + "\n").encode(encoding))
        return path

    return save


@pytest.fixture
def brief():
    """A table as "lower:upper=count" for each bin."""
    return lambda table: " ".join(
        f"{a:g}:{b:g}={n:g}" for a, b, n in zip(table.lower, table.upper, table.counts, strict=True)
    )
