import signal
from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

from binstan.common.spelling import as_flags

matplotlib.use("Agg")

# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "binstan",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("binstan")


@pytest.fixture(scope="session")
def shared():
    """The folder of real tables beside the repository, which is not part of it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared folder beside the repository")
    return folder


@pytest.fixture
def flags():
    """Messages spell options as the command does."""
    with as_flags():
        yield
