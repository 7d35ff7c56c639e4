"""The subcommand for differences."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from binstan.cli.options import given, with_options
from binstan.cli.output import FAILED, UNUSABLE, Format, note, print_frame, say
from binstan.common.options import FitOptions
from binstan.reading import ReadOptions

Side = Annotated[str, typer.Argument(help="A file of tables, or a saved fit or batch.")]


@with_options(ReadOptions, "Reading")
@with_options(FitOptions, "Fitting")
def diff(
    first: Side,
    second: Side,
    scale_first: Annotated[
        float, typer.Option(help="Multiply the first's values by this, as for prices.")
    ] = 1.0,
    areas: Annotated[
        Literal["same", "different"] | None,
        typer.Option(help="Whether a pair is one area at two times. Default: by their names."),
    ] = None,
    format: Annotated[Format, typer.Option(help="csv and json have full precision.")] = Format.text,
    out: Annotated[
        Path | None, typer.Option(help="The folder for the results, and for resuming.")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Processes. Default: one a core.")] = None,
    **options: Any,
) -> None:
    """Second minus first, and their ratio, for each table that both have."""
    from binstan import changes

    found = changes.diff(
        first,
        second,
        scale_first=scale_first,
        areas=areas,
        workers=workers,
        out=out,
        **given(options),
    )
    if format is Format.text:
        say(found.body())
    else:
        print_frame(found.to_frame(), format)
    for text in found.notes[len(found.unmatched_notes) :]:  # those were logged
        note(text)
    if out:
        note(f"Saved to {out}; open changes.html there.")
    raise typer.Exit(FAILED if any(x.status in UNUSABLE for x in found.changes) else 0)
