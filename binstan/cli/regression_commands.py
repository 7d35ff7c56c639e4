"""The subcommands for files with one row a respondent."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from binstan.cli.options import given, with_options
from binstan.cli.output import FAILED, UNUSABLE, Format, note, print_frame
from binstan.common.errors import InputError
from binstan.common.options import ModelOptions, SamplerOptions
from binstan.common.spelling import option
from binstan.common.text import as_csv
from binstan.reading import ReadOptions, read_respondents


@with_options(ReadOptions, "Reading")
@with_options(SamplerOptions, "Fitting")
@with_options(ModelOptions, "Fitting")
def impute(
    file: Annotated[str, typer.Argument(help="One row a respondent, or - for standard input.")],
    m: Annotated[int, typer.Option("--m", "-m", help="How many values for each row.")] = 20,
    name: Annotated[str, typer.Option(help="The new columns are NAME_1 and on.")] = "imputed",
    out: Annotated[Path | None, typer.Option(help="A CSV file. Default: standard output.")] = None,
    **options: Any,
) -> None:
    """Add plausible values to each row, inside its own bracket, for multiple imputation."""
    from binstan.api import fit_input, imputing, inputs
    from binstan.common import outputs

    if out and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"{option('out', out)} must be a file in a folder that exists.")
    outputs.require_apart([out] if out else [], [file])
    reading, checked = inputs.split_options(given(options))
    found = read_respondents(file, inputs.columns_of(checked), **reading)
    imputing.new_columns(found.frame, m, name)  # refuses bad ones before any fit
    fits = {}
    for key, data in found.inputs.items():
        fits[key] = fit = fit_input(data, checked)
        note("\n".join([f"{key}: " * bool(key) + fit.title, f"Status: {fit.status}", *fit.notes]))
    frame = imputing.with_plausible_values(found, fits, m, name)
    if out:
        outputs.write(out, as_csv(frame).encode())
    else:
        print_frame(frame, Format.csv)
    raise typer.Exit(FAILED if any(fit.status in UNUSABLE for fit in fits.values()) else 0)


COMMANDS: list[Callable[..., None]] = [impute]
