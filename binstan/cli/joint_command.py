"""The subcommand for two-way tables."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from binstan import batches
from binstan.batches.options import BatchOptions
from binstan.cli.options import given, with_options
from binstan.cli.output import FAILED, UNUSABLE, Format, note, print_frame, say
from binstan.common.deferred import pd
from binstan.common.options import JointOptions, ModelOptions
from binstan.reading import ReadOptions
from binstan.reading.options import OF_ONE_WAY, CrossOptions

_UNUSED = {*ModelOptions.model_fields, "two_way", "rebin", "untruncated", "effects"}


@with_options(ReadOptions, "Reading", without=OF_ONE_WAY)
@with_options(CrossOptions, "The two variables")
@with_options(JointOptions, "Fitting", without=_UNUSED - {"discrete", "continuous", "stan", "data"})
@with_options(BatchOptions, "Running several tables")
def joint(
    file: Annotated[str, typer.Argument(help="A two-way table, or a file of them.")],
    format: Annotated[Format, typer.Option(help="csv and json have full precision.")] = Format.text,
    out: Annotated[Path | None, typer.Option(help="Save the results and a report here.")] = None,
    **options: Any,
) -> None:
    """Estimate the relation behind each two-way table of a file."""
    found = batches.joint(file, out, **given(options))
    is_batch = isinstance(found, pd.DataFrame)
    summary = found if is_batch else found.to_frame()
    if format is not Format.text:
        print_frame(summary, format)
    elif is_batch:
        say(
            str(out / "summary.csv")
            if out
            else summary.iloc[:, [0, 1, 2, 4, 5, 8]].to_string(index=False)
        )
    else:
        say(found.body() + "\n")
    note("\n".join([*([] if is_batch else found.notes), *[f"Open {out}/report.html."] * bool(out)]))
    raise typer.Exit(FAILED if summary["status"].isin(UNUSABLE).any() else 0)
