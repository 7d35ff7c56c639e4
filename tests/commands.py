"""Run the `binstan` command in this process, which saves the time of its imports."""

import contextlib
import io
import logging
import sys
from typing import NamedTuple
from unittest import mock

from binstan import cli


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments):
    out, err, status = io.StringIO(), io.StringIO(), 0
    logger = logging.getLogger("binstan")
    with (
        mock.patch.object(sys, "argv", ["binstan", *map(str, arguments)]),
        mock.patch.multiple(logger, handlers=[], propagate=True, level=logger.level),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            cli.main()
        except SystemExit as stop:
            status = stop.code or 0
    return Outcome(status, out.getvalue(), err.getvalue())
