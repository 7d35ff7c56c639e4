"""The subcommands for batches and for repeating a run."""

from pathlib import Path
from typing import Annotated, Any

import typer

from binstan import batches
from binstan.batches.options import BatchOptions, SetOptions, WorkerOptions
from binstan.cli.options import given, with_options
from binstan.cli.output import FAILED, UNUSABLE, Format, note, print_frame, say
from binstan.common.options import FitOptions
from binstan.reading import ReadOptions


@with_options(ReadOptions, "Reading")
@with_options(FitOptions, "Fitting")
@with_options(SetOptions, "Across tables")
@with_options(BatchOptions, "Running")
def batch(
    files: Annotated[list[str], typer.Argument(help="Files of tables, or one TOML spec.")],
    out: Annotated[Path, typer.Option(help="The folder for the results, and for resuming.")],
    format: Annotated[Format, typer.Option(help="csv and json print the summary.")] = Format.text,
    **options: Any,
) -> None:
    """Fit thousands of tables. After any interruption, the same command resumes."""
    summary = batches.batch(files if files[1:] else files[0], out, **given(options))
    if format is Format.text:
        say(str(out / "summary.csv"))
        note(f"For an overview, open {out / 'report.html'}.")
    else:
        print_frame(summary, format)
    if summary["status"].isin(UNUSABLE).any():
        note("Some tables have no usable result: the summary's message column says why.")
        raise typer.Exit(FAILED)


@with_options(WorkerOptions, "Running a batch")
def rerun(
    folder: Annotated[Path, typer.Argument(help="A saved fit, comparison, batch or diff.")],
    **options: Any,
) -> None:
    """Repeat a saved run from what it stored, and show what differs."""
    from binstan import changes

    found = changes.rerun(folder, **given(options))
    say(str(found))
    raise typer.Exit(0 if found.identical else FAILED)
