"""The `binstan` command. Each subcommand imports its machinery when it runs."""

import logging
import sys

import typer

from binstan.cli import commands
from binstan.cli.output import FAILED, USAGE, note, spare_narrow_terminals
from binstan.common.errors import BinstanError, FitError
from binstan.common.spelling import as_flags
from binstan.common.termination import tidy_termination

app = typer.Typer(
    help="The distribution behind a frequency table, with Bayesian intervals.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback()(commands.version)
for command in commands.COMMANDS:
    app.command()(command)


def main() -> None:
    spare_narrow_terminals()
    logger = logging.getLogger("binstan")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        with as_flags(), tidy_termination():
            app(prog_name="binstan")
    except (BinstanError, OSError) as error:
        note(f"Error: {error}")
        sys.exit(FAILED if isinstance(error, FitError) else USAGE)
