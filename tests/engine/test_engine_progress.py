import logging
import sys
import time

import pytest

from binstan.engine import progress


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)


def work_until(text, shown):
    deadline = time.monotonic() + 60
    with progress.shown("Fitting"):
        progress.report("Sampling", 0.05)
        progress.report("Sampling", 0.25)
        while text not in shown():
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.mark.parametrize("place", ["terminal", "notebook"])
def test_a_bar_shows_and_is_wiped(place, monkeypatch, capsys):
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", object())
    else:
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    work_until("Sampling  25%|", sys.stderr.getvalue)
    out, err = capsys.readouterr()
    assert not out
    assert err.split("\r")[-2].isspace()


def test_a_log_gets_lines(caplog, capsys):
    caplog.set_level(logging.INFO, "binstan")
    work_until("Sampling  25%|", lambda: caplog.text)
    assert "\r" not in capsys.readouterr().err
